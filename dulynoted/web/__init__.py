"""The dashboard and the HTTP interface."""
