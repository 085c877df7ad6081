"""What the library does, each operation written once as a generator of Redis calls."""
