"""`Agent`, `connect`, and what they hand out."""
