"""Measures dulynoted beside hand-written Redis code. Run `python -m benchmarks --help`."""
