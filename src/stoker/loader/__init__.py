"""`stoker.Loader`, the iterator to train with."""

from stoker.loader._loader import Loader

__all__ = ["Loader"]
