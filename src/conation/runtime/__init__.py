"""One agent's loop: it applies commands, and moves calls on. It does no I/O."""
