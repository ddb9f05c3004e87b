"""Takes an output's values back to the range of a picture."""

from collections.abc import Callable, Sequence

import numpy as np

from stoker._graph.node import Edge

Undo = Callable[[np.ndarray], np.ndarray]
"""Works on float32 values whose last axis is the channels."""

_DEVIATIONS = {"crop_mirror_normalize": "std", "normalize": "stddev"}
_KEEPING_VALUES = frozenset(
    "_move cast copy crop erase expand_dims flip pad reshape resize rotate slice squeeze transpose warp_affine".split()  # noqa: SIM905
)


def find_undo(edge: Edge) -> Undo | None:
    """The inverse of the operator that normalised `edge` with constants, if one did."""
    node = edge.node
    while node.operator.operator_name in _KEEPING_VALUES:
        node = node.inputs[0].node
    deviation = _DEVIATIONS.get(node.operator.operator_name)
    if deviation is None or not node.per_sample.keys().isdisjoint(("mean", deviation)):
        return None
    mean, std, scale, shift = (getattr(node.operator, name) for name in ("mean", deviation, "scale", "shift"))
    if mean is None or std is None or not scale:
        return None

    def undo(values: np.ndarray) -> np.ndarray:
        if max(np.size(mean), np.size(std)) > values.shape[-1]:
            return values
        means, stds = (np.resize(np.array(terms, np.float32), values.shape[-1]) for terms in (mean, std))
        return (values - shift) * stds / scale + means

    return undo


def finite_range(arrays: Sequence[np.ndarray]) -> tuple[float, float]:
    finite = [values for array in arrays if (values := array[np.isfinite(array)]).size]
    return min((float(v.min()) for v in finite), default=0.0), max((float(v.max()) for v in finite), default=0.0)


def stretched(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """From 0 to 1."""
    return np.clip(np.nan_to_num((values.astype(np.float64) - low) / (high - low or 1)), 0, 1)


def as_pixels(samples: Sequence[np.ndarray], undo: Undo | None) -> tuple[list[np.ndarray], str]:
    """uint8 samples, all scaled alike, and a note of what was done to them."""
    if undo is None and samples[0].dtype == np.uint8 and max(sample.max(initial=0) for sample in samples) > 15:
        return list(samples), ""
    values = [sample.astype(np.float32) for sample in samples]
    notes = []
    if undo:
        values, notes = list(map(undo, values)), ["normalisation undone"]
    low, high = finite_range(values)
    if low >= -0.02 and high <= 1.02:
        low, high = 0, 1
    elif low >= -4 and high <= 259 and (undo or high > 15):
        low, high = 0, 255
    else:
        notes.append(f"stretched from {low:.3g} to {high:.3g}")
    return [np.rint(255 * stretched(v, low, high)).astype(np.uint8) for v in values], ", ".join(notes)
