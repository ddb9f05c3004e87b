"""Operators that change the colour of each pixel where it is."""
