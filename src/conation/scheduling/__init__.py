"""Locks, rounds, and the threads and event loop in which actions work."""
