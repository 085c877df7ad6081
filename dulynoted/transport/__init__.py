"""Gets script calls to Redis and their replies back, exactly once."""
