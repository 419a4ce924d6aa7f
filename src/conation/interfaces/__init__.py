"""The ways in from outside Python. Each is a thin layer over the public API."""
