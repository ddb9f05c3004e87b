"""A custom operator for the CPU and the GPU. Import this file, or pass it to plugin_manager.load_library."""

import numpy as np

from stoker import custom

KERNEL = """
__device__ void run(const Sample& sample) {
  for (long long i = sample.thread; i < sample.image.size; i += sample.threads)
    atomicAdd(&sample.out[sample.image[i] % sample.n_bins], 1);
}
"""
N_BINS = custom.Arg(int, 24, "How many bins there are.", minimum=1, per_sample=True)


def histogram_of(image, n_bins):
    if image.dtype != np.uint8:
        raise TypeError(f"the image must be uint8, not {image.dtype}.")
    return custom.Spec((n_bins,), np.int32, layout="")


@custom.operator(output=histogram_of, zeroed=True, cuda=KERNEL)
def naive_histogram(image, out, n_bins=N_BINS):
    """Counts the pixels of a gray image. A pixel of value v goes in bin v % n_bins."""
    out[:] = np.bincount(image.ravel() % np.int64(n_bins), minlength=n_bins)
