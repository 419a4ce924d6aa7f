"""`conation serve`: a live page for the user, and the JSON API behind it."""
