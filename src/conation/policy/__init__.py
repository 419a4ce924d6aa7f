"""The gate, the norms and advice in force, and audits. It needs no plans, goals or scheduler."""
