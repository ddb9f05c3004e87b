"""The CUDA JPEG decoder's kernels, which device_decoder.cpp launches in this order."""

_FILES = {"unstuff": "tables measure unstuff", "index": "index", "reconstruct": "blocks", "upsample": "color"}
KERNELS = tuple(
    (f"_operators/image/jpeg/{file}.cu", f"jpeg_{name}") for file, names in _FILES.items() for name in names.split()
)
