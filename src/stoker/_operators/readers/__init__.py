"""Operators that read data sets and files."""
