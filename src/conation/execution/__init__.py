"""Running plans: the compiler, intentions, and internal actions."""
