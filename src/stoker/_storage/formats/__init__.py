"""Finds the records in container files, and reads and writes their indices."""
