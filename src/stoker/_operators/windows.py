"""The arguments that choose a window of an image, shared by the operators that crop."""

import warnings

import numpy as np

from stoker import _native
from stoker._data.batch import Sources
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Operator, RandomOperator
from stoker._graph.remembering import remembered
from stoker._operators.checks import count_given, is_set
from stoker._operators.layouts import MOST_COLORS

Window = tuple[np.ndarray, np.ndarray]
"""Anchors and sizes, each int64 (N, spatial axes)."""

LARGEST_EXTENT = 1 << 28


def round_half_away(values: np.ndarray) -> np.ndarray:
    return (values + np.copysign(0.5, values, dtype=np.float64)).astype(np.int64)


def whole_window(extents: np.ndarray) -> Window:
    return np.zeros(extents.shape, np.int64), extents


def is_inside(window: Window, extents: np.ndarray) -> np.ndarray:
    anchors, sizes = window
    return (anchors >= 0) & (anchors + sizes <= extents)


def all_inside(window: Window, extents: np.ndarray) -> bool:
    return bool(_native.find_outside(*window, extents) < 0)


def require_inside(window: Window, extents: np.ndarray, sources: Sources | None, remedy: str) -> None:
    if (index := _native.find_outside(*window, extents)) >= 0:
        anchor, size, extent = (table[index].tolist() for table in (*window, extents))
        sample = describe_sample(index, sources(index) if sources else "")
        raise ValueError(
            f"a window of size {size} at {anchor} is out of bounds for {sample}, whose size is {extent}. {remedy}"
        )


def warn_of_unused_depth(call: Call, what: str) -> None:
    """DALI accepts a depth for flat images, but it is more likely a count of channels, or a missing layout."""
    message = f"{what} has no effect, as the input holds flat images. A volume needs a layout such as 'DHWC'."
    warnings.warn(call.node.locate(message), stacklevel=1)


class CropWindow(Operator):
    crop = Arg(float, None, "The window's (height, width), or (depth, height, width).", many=True, per_sample=True)
    crop_w = Arg(float, 0.0, "The window's width, instead of `crop`. Zero or less keeps it all.", per_sample=True)
    crop_h = Arg(float, 0.0, "The window's height, likewise.", per_sample=True)
    crop_d = Arg(float, 0.0, "The window's depth in a volume, likewise.", per_sample=True)
    crop_pos_x = Arg(float, 0.5, "Where the window sits, from 0 (far left) to 1 (far right).", per_sample=True)
    crop_pos_y = Arg(float, 0.5, "Where the window sits, from 0 (top) to 1 (bottom).", per_sample=True)
    crop_pos_z = Arg(float, 0.5, "Where the window sits in a volume, from 0 (front) to 1 (back).", per_sample=True)
    rounding = Arg(str, "round", "How that place becomes a whole pixel.", choices=("round", "truncate"))

    def check(self) -> None:
        super().check()
        self.exclusive("crop", ("crop_w", "crop_h", "crop_d"))
        self.crops = not self.given.isdisjoint(("crop", "crop_w", "crop_h", "crop_d"))

    def crops_depth(self, call: Call) -> bool:
        return is_set(call, "crop_d") or count_given(call, "crop") == 3

    def crop_window(self, call: Call, extents: np.ndarray) -> Window:
        """The window may reach outside `extents`."""
        if not self.crops:
            return whole_window(extents)
        sizes, slack = self._sizes_and_slack(call, extents)
        anchors = self._places(call, extents.shape[1]) * slack
        return round_half_away(anchors) if self.rounding == "round" else anchors.astype(np.int64), sizes

    @remembered
    def _sizes_and_slack(self, call: Call, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted = self._wanted_sizes(call, extents.shape[1])
        sizes = np.where(wanted > 0, wanted, extents)
        return sizes, (extents - sizes).astype(np.float64)

    @remembered
    def _wanted_sizes(self, call: Call, ndim: int) -> np.ndarray:
        """Zero or less keeps an axis whole."""
        if "crop" in self.given:
            wanted = call.vectors("crop")
            wanted = wanted.repeat(2, axis=1) if wanted.shape[1] == 1 else wanted
        else:
            names = ("crop_d", "crop_h", "crop_w") if "crop_d" in self.given else ("crop_h", "crop_w")
            wanted = np.stack([call.scalars(name) for name in names], axis=1)
        if wanted.shape[1] not in (2, 3):
            raise ValueError(f"'crop' must be (height, width) or (depth, height, width), not {wanted.shape[1]} values.")
        require(np.abs(wanted) < LARGEST_EXTENT, "a window's size must be a count of pixels, under 2**28", wanted)
        if "crop" not in self.constants or min(self.crop) < 1:
            require((wanted <= 0) | (wanted >= 1), "a window's size must be a count of pixels, not a share", wanted)
        if wanted.shape[1] > ndim:
            is_shape = (wanted[:, 2] > 0) & (wanted[:, 2] <= MOST_COLORS) & (wanted[:, 0] > MOST_COLORS)
            require(~is_shape, "the window must be (height, width), without the channels", wanted)
            if (wanted[:, 0] > 1).any():
                warn_of_unused_depth(call, "the window's depth")
            wanted = wanted[:, 1:]
        sizes = np.zeros((len(wanted), ndim), np.int64)
        sizes[:, ndim - wanted.shape[1] :] = wanted
        return sizes

    @remembered
    def _places(self, call: Call, ndim: int) -> np.ndarray:
        places = np.empty((call.batch_size, ndim), np.float32)
        for axis, name in enumerate(("crop_pos_z", "crop_pos_y", "crop_pos_x")[-ndim:]):
            places[:, axis] = call.scalars(name)
        require(
            (places >= 0) & (places <= 1), "'crop_pos_x', 'crop_pos_y' and 'crop_pos_z' must be between 0 and 1", places
        )
        return places


class RandomWindow(RandomOperator):
    keys_may_vary = True
    random_area = Arg(float, (0.08, 1.0), "The range of the window's share of the area, drawn evenly.", many=True)
    random_aspect_ratio = Arg(
        float, (3 / 4, 4 / 3), "The range of its width over its height, drawn evenly in the logarithm.", many=True
    )
    num_attempts = Arg(int, 10, "Draws to try before settling for the largest valid window.", minimum=0)

    def check(self) -> None:
        super().check()
        for name in ("random_area", "random_aspect_ratio"):
            limits = getattr(self, name)
            if len(limits) not in (1, 2) or not 0 <= limits[0] <= limits[-1] < np.inf:
                raise ValueError(f"'{name}' must be a lower and an upper limit, neither negative, not {list(limits)}.")
        if not self.random_aspect_ratio[0] or not self.random_area[-1]:
            raise ValueError("'random_aspect_ratio' and the upper limit of 'random_area' must be above zero.")

    def random_window(self, call: Call, extents: np.ndarray) -> Window:
        windows = self.draw_windows(call, extents)
        return windows[:, :2], windows[:, 2:]

    def draw_windows(self, call: Call, extents: np.ndarray) -> np.ndarray:
        """Each window's top, left, height and width."""
        extents, windows = np.asarray(extents, np.int64), np.empty((len(extents), 4), np.int64)
        area, aspect = self.random_area, self.random_aspect_ratio
        _native.draw_windows(
            extents, call.positions, call.keys, area[0], area[-1], aspect[0], aspect[-1], self.num_attempts, windows
        )
        return windows
