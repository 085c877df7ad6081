"""Count-min sketches: how often each item was seen, estimated in a fixed amount of memory."""
