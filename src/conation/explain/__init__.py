"""Why, remedies, what if, and tracing."""
