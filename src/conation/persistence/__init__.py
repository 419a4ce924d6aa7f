"""Records, saving them, and bringing them to a new format or a new program."""
