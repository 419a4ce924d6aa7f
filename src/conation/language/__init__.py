"""The grammar, the syntax tree, the checks made at load, and `Program`."""
