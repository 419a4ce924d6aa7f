"""Terms, unification, indexed beliefs and compiled queries."""

from conation.logic import spelling

__all__ = ["spelling"]
