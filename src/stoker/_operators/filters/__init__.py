"""Operators whose output pixels depend on their neighbours."""
