"""Standing queries: a SELECT over each window of a metric's new events."""
