"""Keeps an image that has an orientation tag the way up that it was labelled.

Annotations are never moved. A file that was labelled as stored has its tag cleared in the reader's output, so it agrees
with them whether or not its decoder turns images.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from stoker import _storage
from stoker._data.batch import Batch
from stoker._graph.call import Call
from stoker._operators.doubted_turns import with_doubts
from stoker._operators.readers.coco.orientation_tags import clear_orientation, read_orientations
from stoker._operators.readers.coco.tables import Annotations

_SURVEYED_FILES, _SURVEYED_BYTES = 1024, 1 << 18
_REMEDY = 'Give the reader labelled_as="upright" if the labelling tool showed such images turned, or "stored" if not'


class _Fit(IntEnum):
    """Which of an image's two sizes is the listed one."""

    NEITHER = 0
    STORED = 1
    UPRIGHT = 2
    EITHER = 3


def _fits(found: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """`found` is from `read_orientations`. An image that was scaled after it was labelled keeps its proportions."""
    stored, listed = found[:, 1:].astype(np.float64), listed.astype(np.float64)
    sizes = np.stack([stored, np.where(found[:, :1] > 4, stored[:, ::-1], stored)], axis=1)
    is_equal = (sizes == listed[:, None]).all(axis=2)
    products = sizes * listed[:, None, ::-1]
    is_like = np.isclose(products[..., 0], products[..., 1], rtol=0.02) | ~listed.all(axis=1, keepdims=True)
    return np.where(is_equal.any(axis=1, keepdims=True), is_equal, is_like) @ np.array([_Fit.STORED, _Fit.UPRIGHT])


class Turns:
    """Lanes race on what this remembers, harmlessly: each would find the same."""

    def __init__(self, data: Annotations, path_of: Callable[[int], str], is_stored: bool, uses_sizes: bool) -> None:
        """`is_stored` is the user's word for all the images. `uses_sizes` says that outputs depend on listed sizes."""
        assert data.sizes is not None
        self._data, self._path_of, self._is_stored, self._uses_sizes = data, path_of, is_stored, uses_sizes
        self._listed, self._needs_a_look = data.sizes, np.ones(len(data.sizes), bool)
        self._habit: int | None = None

    def settle(self, call: Call, indices: np.ndarray, files: Batch) -> Batch:
        samples = np.flatnonzero(self._needs_a_look[indices])
        if not len(samples):
            return files
        images, found = indices[samples], read_orientations(files.select(samples))
        listed, is_turned, has_boxes = self._listed[images], found[:, 0] > 1, self._data.labels.counts[images] > 0
        is_swapped = (found[:, 0] <= 4) & (listed == found[:, :0:-1]).all(axis=1) & (listed[:, 0] != listed[:, 1])
        is_swapped &= has_boxes & self._uses_sizes
        if not (is_turned | is_swapped).any():
            self._needs_a_look[images] = False
            return files

        fits = np.full(len(images), _Fit.STORED) if self._is_stored else self._decide(call, images, found)
        to_clear = is_turned & (fits == _Fit.STORED)
        is_doubted = is_turned & has_boxes & np.isin(fits, (_Fit.NEITHER, _Fit.EITHER))
        self._needs_a_look[images] = to_clear | is_doubted | is_swapped
        causes = {
            int(samples[row]): (
                f"it is {found[row, 1]}x{found[row, 2]} but listed as {found[row, 2]}x{found[row, 1]}, and no tag "
                "turns it so. Correct its 'width' and 'height', or turn the file as it was labelled"
            )
            for row in np.flatnonzero(is_swapped)
        }
        for sample in samples[to_clear].tolist():
            if not clear_orientation(files.sample(sample)):
                causes[sample] = "it was labelled as stored, but its turn cannot be undone. Save it as PNG or JPEG"
        if causes:
            raise call.fail("read", causes, files.sources)
        if to_clear.any():  # new addresses disown any headers that were read ahead for the GPU
            files = files.replace(addresses=files.addresses.copy())
        doubts = {int(samples[row]): self._explain(images[row], found[row]) for row in np.flatnonzero(is_doubted)}
        return with_doubts(files, doubts) if doubts else files

    def _decide(self, call: Call, images: np.ndarray, found: np.ndarray) -> np.ndarray:
        fits = _fits(found, self._listed[images])
        fits[(fits == _Fit.STORED) & self._boxes_lie_across(images)] = _Fit.NEITHER
        is_open = (fits == _Fit.EITHER) & (found[:, 0] > 1) & (self._data.labels.counts[images] > 0)
        if is_open.any():
            if self._habit is None:
                self._habit = self._survey(call)
            fits[is_open] = self._habit
        return fits

    def _boxes_lie_across(self, images: np.ndarray) -> np.ndarray:
        return np.zeros(len(images), bool) if self._data.lies_across is None else self._data.lies_across[images]

    def _survey(self, call: Call) -> int:
        """How the data set's images were labelled where their sizes tell, if all alike. Else EITHER."""

        def read(image: int) -> np.ndarray:
            try:
                with _storage.open_binary(self._path_of(image)) as file:
                    start = file.read(_SURVEYED_BYTES)
            except FileNotFoundError:
                start = b""
            return read_orientations(Batch.from_samples([np.frombuffer(start, np.uint8)]))[0]

        oblong = np.flatnonzero(self._listed[:, 0] != self._listed[:, 1])
        images = oblong[:: len(oblong) // _SURVEYED_FILES + 1]
        found = np.array(call.lane.map(read, images.tolist()), np.int32).reshape(-1, 3)
        fits = _fits(found, self._listed[images])
        fits[self._boxes_lie_across(images)] = _Fit.UPRIGHT
        seen = set(fits[found[:, 0] > 4].tolist()) & {_Fit.STORED, _Fit.UPRIGHT}
        return seen.pop() if len(seen) == 1 else _Fit.EITHER

    def _explain(self, image: int, found: np.ndarray) -> str:
        (orientation, *stored), listed = found.tolist(), self._listed[image].tolist()
        if not all(listed):
            why = "its annotations have no 'width' and 'height'"
        elif (fit := _fits(found[None], np.array([listed]))[0]) == _Fit.NEITHER:
            why = f"it is {stored[0]}x{stored[1]} as stored, but listed as {listed[0]}x{listed[1]}"
        elif fit == _Fit.STORED:
            why = "it is listed at its stored size, but its boxes fit only the upright one"
        else:
            why = "its size is the same either way, and the data set's other images do not settle it"
        return f"it has the orientation tag {orientation}, and may have been labelled either way up: {why}. {_REMEDY}"
