"""The paths that DALI calls experimental."""
