"""Follows values through a program without running it. Whatever is in doubt is unknown."""
