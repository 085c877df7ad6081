"""The `dulynoted` command."""
