"""Running plans: the compiler, intentions, the gate, and internal actions."""
