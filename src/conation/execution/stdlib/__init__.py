"""The internal actions. Importing this package registers them."""

from conation.execution.stdlib import acting, beliefs, numbers

__all__ = ["acting", "beliefs", "numbers"]
