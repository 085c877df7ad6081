"""One numbered module for each step that brings an older store up to date.

runner.py applies them, and docs/upgrades.md says how to write the next.
"""
