"""Terms, unification, indexed beliefs and compiled queries."""
