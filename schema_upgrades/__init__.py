"""One numbered module for each step that brings an older store up to date."""
