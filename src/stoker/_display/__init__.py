"""Draws samples and graphs, for `stoker preview` and for notebooks."""
