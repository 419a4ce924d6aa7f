"""External actions: their signatures, and the values that they take and give."""
