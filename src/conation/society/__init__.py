"""Many agents that run together and exchange messages."""
