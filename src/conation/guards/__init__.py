"""Putting an agent's rules in front of the tools of LLM frameworks. Each module needs the extra of its name."""
