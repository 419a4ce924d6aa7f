"""The SQLite file in which an agent is kept."""
