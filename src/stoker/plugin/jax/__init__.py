"""Iterators that give a pipeline's batches as JAX arrays, and JAX functions as operators."""

from stoker.plugin.jax import fn, integration, iterator
from stoker.plugin.jax.iterator import DALIGenericIterator, data_iterator

__all__ = ["DALIGenericIterator", "data_iterator", "fn", "integration", "iterator"]
