"""Operators that mix each sample with another of its batch."""
