"""Look-ahead: the ways to a goal, with their deeds, effects and costs. It has no side effects."""
