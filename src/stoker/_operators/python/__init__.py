"""Operators that run the user's Python: sources of data, and functions of batches."""
