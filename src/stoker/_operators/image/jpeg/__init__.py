"""JPEG decoding: the kernels, and their launch."""
