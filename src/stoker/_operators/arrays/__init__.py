"""Arrays in files: .npy, FITS and LZ4."""
