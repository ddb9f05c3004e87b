"""Video: indexing frames, decoding them on the CPU or on NVDEC, and the operators that give clips."""
