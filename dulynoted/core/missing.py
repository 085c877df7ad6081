"""How files and other programs write that there is no number."""

NO_NUMBER = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
"""In lower case. The last is the `\\N` of database dumps."""
