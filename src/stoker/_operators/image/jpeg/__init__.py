"""The CUDA JPEG decoder's kernels, which device_decoder.cpp launches in this order."""

KERNELS = tuple(
    (f"_operators/image/jpeg/{file}.cu", f"jpeg_{name}")
    for file, names in (("unstuff", "tables measure unstuff"), ("index", "index"), ("reconstruct", "blocks color"))
    for name in names.split()
)
