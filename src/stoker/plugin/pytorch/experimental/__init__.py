"""The parts of the PyTorch plugin that DALI calls experimental."""
