"""Batches, element types and DLPack."""
