"""Finding the spatial axes of images, frames and volumes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from stoker._data.batch import Batch

FRAMES_FIRST = ("HW", "HWC", "FHWC", "FDHWC")
VOLUMES_FIRST = ("HW", "HWC", "DHWC", "FDHWC")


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
def find_spatial(layout: str, ndim: int, defaults: tuple[str, ...]) -> Spatial:
    """A batch with no layout gets the one of `defaults` that has its rank."""
    layout = _or_default(layout, ndim, defaults)
    letters = "DHW" if "D" in layout else "HW"
    if letters not in layout:
        found = _describe(layout, ndim)
        remedy = " If these are files, decode them first." if ndim == 1 else ""
        raise ValueError(
            f"the input must hold images or volumes, such as 'HWC', 'CHW' or 'DHWC', but has {found}.{remedy}"
        )
    return Spatial(layout, slice(layout.index(letters), layout.index(letters) + len(letters)))


def with_layout(images: Batch, layouts: Sequence[str]) -> Batch:
    """Refuses any other layout. A batch with none gets the first that has its rank."""
    layout = _or_default(images.layout, images.ndim, layouts)
    if layout not in layouts:
        found = _describe(layout, images.ndim)
        raise ValueError(f"the input's layout must be one of {', '.join(layouts)}, but it has {found}.")
    return images if images.layout else images.replace(layout=layout)


def _or_default(layout: str, ndim: int, defaults: Sequence[str]) -> str:
    return layout or next((default for default in defaults if len(default) == ndim), "")


def _describe(layout: str, ndim: int) -> str:
    return f"the layout '{layout}'" if layout else f"{ndim} dimension(s) and no layout"
