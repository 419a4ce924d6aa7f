"""One deliberation, and what must be weighed again."""
