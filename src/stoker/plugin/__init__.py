"""Iterators that hand the batches of a pipeline to a training framework."""
