"""SplitMix64, for random bits that follow from a place and a key alone."""

import numpy as np


def splitmix(places: np.ndarray, key: int) -> np.ndarray:
    """A uint64 for each place."""
    bits = (places.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(key)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
