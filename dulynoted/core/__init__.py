"""Errors, times, names, values, predicates and aggregates. Nothing here does I/O."""
