"""Finding the spatial axes of images, frames and volumes, and the layout of those that come with none."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.call import describe_sample

FRAMES_FIRST = ("HW", "HWC", "FHWC", "FDHWC")
VOLUMES_FIRST = ("HW", "HWC", "DHWC", "FDHWC")
MOST_COLORS = 4  # a last axis up to this long is channels
MOST_BANDS = 16  # and one up to this long may well be, as in a satellite's images
_TRANSPOSE = " Move its channels last with fn.transpose."


class Spatial(NamedTuple):
    layout: str
    axes: slice | list[int]  # of H and W, or of D, H and W; a list only where they are not neighbours

    @property
    def ndim(self) -> int:
        return len(self.axes) if isinstance(self.axes, list) else self.axes.stop - self.axes.start

    @property
    def first(self) -> int:
        return self.axes[0] if isinstance(self.axes, list) else self.axes.start


@lru_cache
def find_spatial(layout: str, ndim: int) -> Spatial:
    letters = "DHW" if "D" in layout else "HW"
    if letters not in layout:
        found = _describe(layout, ndim)
        remedy = " If these are files, decode them first." if ndim == 1 else ""
        raise ValueError(
            f"the input must hold images or volumes, such as 'HWC', 'CHW' or 'DHWC', but has {found}.{remedy}"
        )
    return Spatial(layout, slice(layout.index(letters), layout.index(letters) + len(letters)))


def guess_layout(shapes: np.ndarray, defaults: Sequence[str] = FRAMES_FIRST, has_depth: bool = False) -> str:
    """The first of `defaults` that has the rank, unless the shapes speak against its channels being last.

    Then it is the layout that they make plain, or else "". `has_depth` says that the call's arguments are a volume's.
    """
    ndim = shapes.shape[1]
    usual = "DHWC" if has_depth and ndim == 4 else next((name for name in defaults if len(name) == ndim), "")
    if len(usual) < 3 or shapes[:, -1].max(initial=0) <= MOST_COLORS or not len(shapes := shapes[shapes.all(axis=1)]):
        return usual
    if has_depth and ndim == 3:
        return "DHW"
    outer, middle, last = shapes[:, -3:].T
    is_wide, side = last.max() > MOST_BANDS, np.minimum(middle, last)
    if outer.max() <= MOST_COLORS < side.max() and (is_wide or (outer % 2).all()):
        return "FCHW"[-ndim:] if ndim <= 4 else ""
    if not is_wide:
        return usual
    if ndim > 3 and shapes[:, -4].max() <= MOST_COLORS:  # channels, before either frames or depth
        return "FCDHW"[-ndim:] if has_depth or ndim == 5 else ""
    return "" if (outer < side).all() or (last != last[0]).any() else usual


def labelled(images: Batch, defaults: Sequence[str] = FRAMES_FIRST, has_depth: bool = False) -> Batch:
    """The batch with a layout, if it has one or `defaults` has one of its rank."""
    if images.layout or images.ndim not in map(len, defaults):
        return images
    if not (layout := guess_layout(images.shapes, defaults, has_depth)):
        raise unclear_layout(images)
    return images.replace(layout=layout)


def unclear_layout(images: Batch) -> ValueError:
    index = int(images.shapes[:, -1].argmax())
    examples = {3: "'HWC', 'CHW' or 'DHW'", 4: "'FHWC', 'FCHW', 'CFHW' or 'CDHW'"}.get(images.ndim, "'FDHWC'")
    return ValueError(
        f"the input has no layout, and the shape {tuple(images.shapes[index].tolist())} of "
        f"{describe_sample(index, images.source(index))} does not show which axes are height and width. Name them, "
        f"such as {examples}, with layout= where the data comes in, or with fn.reshape(data, layout=...)."
    )


def with_layout(images: Batch, layouts: Sequence[str], has_depth: bool = False) -> Batch:
    """Refuses any other layout. A batch with none gets one as `labelled` says."""
    named = labelled(images, layouts, has_depth)
    if named.layout not in layouts:
        found = _describe(images.layout, images.ndim)
        if named is not images:
            found = f"no layout, and its shape {tuple(images.shapes[0].tolist())} reads as '{named.layout}'"
        remedy = _TRANSPOSE * ("C" in named.layout[:-1])
        raise ValueError(f"the input's layout must be one of {', '.join(layouts)}, but it has {found}.{remedy}")
    return named


def channel_axis(data: Batch) -> int:
    """The axis that values for each channel go along: the last, if nothing says otherwise."""
    return (data.layout or guess_layout(data.shapes)).find("C") % data.ndim


def require_channels_last(layout: str) -> None:
    if not layout.endswith("C"):
        remedy = _TRANSPOSE * ("C" in layout)
        raise ValueError(f"the input must have channels last, as in 'HWC', but its layout is '{layout}'.{remedy}")


def _describe(layout: str, ndim: int) -> str:
    return f"the layout '{layout}'" if layout else f"{ndim} dimension(s) and no layout"
