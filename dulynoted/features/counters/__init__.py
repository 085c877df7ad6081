"""Dated counters: exact running totals, one for each label and interval."""
