"""Decides which samples come next. `feed.py` has the contract that every feed keeps."""
