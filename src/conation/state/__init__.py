"""An agent's tables and who depends on them. Every row is plain data."""
