"""Holds `functional`, at the path that torchvision gives it."""
