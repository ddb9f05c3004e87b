"""Element-wise arithmetic, and how a chain of it becomes one pass."""
