"""An agent's tables and their change log. Every row is plain data."""
