"""Delivery: real servers, real outages, real processes."""
