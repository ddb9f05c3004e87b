"""Runs graphs, several batches ahead of the caller."""
