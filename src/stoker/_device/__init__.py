"""Threads, memory, CUDA streams and kernels: everything that work runs on."""
