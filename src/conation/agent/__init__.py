"""The agent: the cycle that joins norms, motives, commitment and execution, and its Python front."""
