"""Finding the spatial axes of images, frames and volumes."""

from collections.abc import Sequence
from typing import NamedTuple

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


def find_spatial(layout: str, ndim: int, defaults: Sequence[str]) -> Spatial:
    """A batch with no layout gets the one of `defaults` that has its rank."""
    layout = layout or next((default for default in defaults if len(default) == ndim), "")
    letters = "DHW" if "D" in layout else "HW"
    if letters not in layout:
        found = f"the layout '{layout}'" if layout else f"{ndim} dimension(s) and no layout"
        raise ValueError(f"the input must hold images or volumes, such as 'HWC', 'CHW' or 'DHWC', but has {found}.")
    return Spatial(layout, slice(layout.index(letters), layout.index(letters) + len(letters)))
