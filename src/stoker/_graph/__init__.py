"""Operator declarations, and the graph that calls to them build."""
