"""Warps, affine transforms of coordinates, and pasting."""
