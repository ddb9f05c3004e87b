"""Finding, and describing, the first difference between two runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker.testing._report import Fault, ValidationError
from stoker.testing._runs import Result

_DEFAULT_TOLERANCES = {2: 1e-2, 4: 1e-5, 8: 1e-9}  # by the size of a floating-point type


class Tolerance(NamedTuple):
    rtol: float | None
    atol: float | None


EXACT = Tolerance(0, 0)


class Difference(NamedTuple):
    fault: Fault
    detail: str


def first_difference(
    found: Sequence[Result], wanted: Sequence[Result], tolerance: Tolerance, any_dtype: bool = False
) -> Difference | None:
    if len(found) != len(wanted):
        return Difference("shape", f"there are {len(found)} output(s), not {len(wanted)}")
    for output, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
        for sample, (a, b) in enumerate(zip(ours.samples, theirs.samples, strict=True)):
            where = f"output {output} of sample {sample}"
            if a.dtype != b.dtype and not any_dtype:
                return Difference("dtype", f"{where} is {a.dtype}, not {b.dtype}")
            if a.shape != b.shape:
                return Difference("shape", f"{where} has shape {a.shape}, not {b.shape}")
            if (wrong := ~_close(a, b, tolerance)).any():
                at = _first(wrong)
                detail = f"{where} has {a[at]} at {list(at)}, not {b[at]} ({wrong.sum()} of {a.size} elements differ)"
                return Difference("values", detail)
        if ours.layout != theirs.layout:
            return Difference("values", f"output {output} has the layout {ours.layout!r}, not {theirs.layout!r}")
    return None


def check_written(runs: Sequence[Sequence[Result]], poisons: Sequence[int]) -> None:
    """No value equals both poisons, so an element that follows the poison was never written."""
    for output, results in enumerate(zip(*runs, strict=True)):
        for sample, arrays in enumerate(zip(*(result.samples for result in results), strict=True)):
            if arrays[0].shape != arrays[1].shape:
                continue
            left = np.logical_and(*map(_holds, arrays, poisons))
            if left.any():
                raise ValidationError(
                    "shape",
                    f"{left.sum()} of the {left.size} elements of output {output} were never written for sample "
                    f"{sample}, beginning at {list(_first(left))}. It is {arrays[0].dtype} {arrays[0].shape}.",
                )


def _holds(array: np.ndarray, poison: int) -> np.ndarray:
    return np.asarray(array.view(f"u{array.itemsize}") == int.from_bytes(bytes([poison]) * array.itemsize))


def _first(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def _close(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    is_whole = a.dtype.kind in "iub"
    rtol, atol = ((0 if is_whole else _DEFAULT_TOLERANCES[a.itemsize]) if t is None else t for t in tolerance)
    if is_whole and not (rtol or atol):
        return np.asarray(a == b)
    return np.asarray(np.isclose(a.astype(np.float64), b.astype(np.float64), rtol, atol, equal_nan=True))
