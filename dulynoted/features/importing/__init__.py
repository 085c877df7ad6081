"""Copies a file's rows into a metric, each once however often the file is imported."""
