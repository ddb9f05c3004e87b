"""Decoding sound, and turning it into features."""
