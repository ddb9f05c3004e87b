"""fn.crop and fn.crop_mirror_normalize."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._graph.arguments import Arg, flag, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.class_ids import KeepsIds
from stoker._operators.image_view import RENDER_TYPES, ImageView, Normalization
from stoker._operators.layouts import VOLUMES_FIRST, Spatial, find_spatial, labelled
from stoker._operators.tensor.borders import BORDERS, extend, pad_window, warn_of_unused_fill
from stoker._operators.tensor.fills import checked_fill, clamped
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.region import Region, reshaped
from stoker._operators.windows import CropWindow, Window, all_inside, require_inside, whole_window

_ZERO = np.zeros(1, np.float32)


class Cropper(CropWindow, KeepsIds):
    inputs = (Input("images", "Images, frames or volumes, with channels first or last."),)
    defers_output = accepts_deferred = True
    renamed: ClassVar = {"output_dtype": "dtype"}

    out_of_bounds_policy = Arg(
        str,
        "error",
        'For a window that reaches outside: "error", "pad" (or "constant"), or "trim_to_shape" to cut it short.',
        choices=("error", "pad", "constant", "trim_to_shape"),
    )
    fill_values = Arg(
        float, (0.0,), 'With "pad", the value of padding in the output, or one for each channel.', many=True
    )
    image_type = hint(DALIImageType, None)

    def check(self) -> None:
        super().check()
        warn_of_unused_fill(self.fill_values, self.out_of_bounds_policy)

    def with_layout(self, call: Call, images: Any) -> Any:
        if images.layout:
            return images
        return reshaped(call, images, lambda batch: labelled(batch, VOLUMES_FIRST, self.crops_depth(call)))

    @remembered
    def bounded_window(self, call: Call, images: Any) -> tuple[Spatial, Window, bool]:
        """The window over the spatial axes, and whether it needs padding."""
        shapes = images.shapes
        spatial = find_spatial(images.layout, shapes.shape[1])
        if spatial.layout.startswith(("F", "CF")) and spatial.ndim == 2 and self.crops_depth(call):
            spatial = _frames_as_depth(spatial)
        extents = shapes[:, spatial.axes]
        anchors, sizes = window = self.crop_window(call, extents)
        if not self.crops or all_inside(window, extents):
            return spatial, window, False
        if self.out_of_bounds_policy == "error":
            require_inside(window, extents, images.sources, 'Resize it first, or pass out_of_bounds_policy="pad".')
        if self.out_of_bounds_policy != "trim_to_shape":
            return spatial, window, True
        starts = anchors.clip(0, extents)
        return spatial, (starts, (anchors + sizes).clip(0, extents) - starts), False

    def fill_for(self, channels: np.ndarray, dtype: DALIDataType, sources: Sources | None) -> np.ndarray:
        if self.out_of_bounds_policy not in ("pad", "constant") or not self.fill_values:
            return _ZERO
        count = len(self.fill_values)
        if count != 1:
            rule = f"'fill_values' has {count} values, so the output must have that many channels"
            require(channels == count, rule, channels, sources)
        return checked_fill("fill_values", self.fill_values, numpy_dtype(dtype))


def _frames_as_depth(spatial: Spatial) -> Spatial:
    layout = spatial.layout
    return Spatial(layout, [layout.index(letter) for letter in "FHW"])


def _on_all_axes(batch: Batch | Region, spatial: Spatial, window: Window) -> Window:
    anchors, sizes = np.zeros_like(batch.shapes), batch.shapes.copy()
    anchors[:, spatial.axes], sizes[:, spatial.axes] = window
    return anchors, sizes


def _narrowed(region: Region, spatial: Spatial, window: Window) -> tuple[Region, Window]:
    """The region with only the window left to read, and where the window then lies."""
    return region.crop(*_on_all_axes(region, spatial, window)), whole_window(window[1])


def _gather_window(batch: Batch, spatial: Spatial, window: Window, channels: np.ndarray | None = None) -> Gather:
    anchors, sizes = _on_all_axes(batch, spatial, window)
    if channels is not None and "C" in spatial.layout:
        sizes[:, spatial.layout.index("C")] = channels
    return Gather.of(batch).window(anchors, sizes)


def _channel_counts(shapes: np.ndarray, layout: str) -> np.ndarray:
    return shapes[:, layout.index("C")] if "C" in layout else np.ones(len(shapes), np.int64)


def _channel_axis(layout: str) -> int | None:
    return layout.index("C") if "C" in layout else None


class Crop(Cropper, name="crop"):
    """Cuts a window out of each image."""

    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")
    out_of_bounds_policy = Arg(
        str,
        "error",
        'For a window that reaches outside: "error", "pad" (or "constant"), "trim_to_shape" to cut it short, or '
        "one of the borders that `slice` has.",
        choices=("error", "pad", "constant", "trim_to_shape", *BORDERS),
    )

    def execute(self, call: Call, *inputs: Any) -> Any:
        images = self.with_layout(call, inputs[0])
        spatial, window, pads = self.bounded_window(call, images)
        dtype = images.dtype if self.dtype is None else self.dtype
        if not pads and isinstance(images, Region):
            images, window = _narrowed(images, spatial, window)
            if dtype == images.dtype:
                return images
        if not pads:
            images = ImageView.of(call, images)
            if isinstance(images, ImageView) and dtype == images.dtype:
                return images.crop(*window)
            if isinstance(images, ImageView) and images.can_cast(dtype):
                return images.crop(*window).cast(dtype)
        elif self.out_of_bounds_policy in BORDERS:
            images = call.concrete(images)
            return extend(call, images, _on_all_axes(images, spatial, window), dtype, self.out_of_bounds_policy)
        fill, element = self._padding(call, images, dtype) if pads else (_ZERO, _ZERO)
        images = call.concrete(images)
        if pads and len(fill) == 1:
            return pad_window(call, images, _on_all_axes(images, spatial, window), dtype, element)
        gather = _gather_window(images, spatial, window)
        return gather.compute(call, dtype, spatial.layout, channel_axis=_channel_axis(spatial.layout), fill=fill)

    @remembered
    def _padding(self, call: Call, images: Any, dtype: DALIDataType) -> tuple[np.ndarray, np.ndarray]:
        """The fill values, and the same as a row of elements."""
        fill = self.fill_for(_channel_counts(images.shapes, images.layout), dtype, images.sources)
        return fill, clamped(fill[None], numpy_dtype(dtype))


class CropMirrorNormalize(Cropper, name="crop_mirror_normalize"):
    """Crops, mirrors, normalises, converts and transposes in one pass: scale * (input - mean) / std + shift."""

    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type.", choices=sorted(RENDER_TYPES))
    mirror = flag(0, "Swaps left and right if it is not zero.")
    mean = Arg(float, (0.0,), "What to subtract: one value, or one for each channel.", many=True, per_sample=True)
    std = Arg(float, (1.0,), "What to divide by, likewise.", many=True, per_sample=True)
    scale = Arg(float, 1.0, "A factor on the result, for integer outputs.")
    shift = Arg(float, 0.0, "An offset on the result, for unsigned outputs.")
    output_layout = Arg(str, "CHW", "The order of the output's axes. \"\" keeps the input's.")
    pad_output = Arg(
        bool,
        False,
        "Adds channels until their number is a power of two: zeros, or `fill_values` if the policy is to pad.",
    )

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        if not super().gives_ids(call, inputs) or (self.given - self.constants.keys()) & {"mean", "std"}:
            return False
        return all(term % 1 == 0 for term in (*self.mean, self.shift)) and all(std == self.scale for std in self.std)

    def execute(self, call: Call, *inputs: Any) -> Any:
        images = self.with_layout(call, inputs[0])
        spatial, window, pads = self.bounded_window(call, images)
        layout, padded, normalization, fill = self._conversion(call, images, pads)
        mirrored = call.scalars("mirror")

        if not pads and isinstance(images, Region):
            images, window = _narrowed(images, spatial, window)
        if not pads and layout in ("HWC", "CHW"):
            images = ImageView.of(call, images, to_normalize=True)
            if isinstance(images, ImageView):
                view = images.crop(*window) if self.crops else images
                if "mirror" in self.given:
                    view = view.mirror(mirrored)
                return view.normalize(normalization, self.dtype, layout, padded, fill.item(-1))

        gather = _gather_window(call.concrete(images), spatial, window, padded)
        gather = gather.flip((mirrored != 0)[:, None] & np.array([letter == "W" for letter in spatial.layout]))
        gather = gather.transpose([spatial.layout.index(letter) for letter in layout])
        width = int(padded.max(initial=1))
        mean, scale = (
            np.pad(v, ((0, 0), (0, max(width - v.shape[1], 0)))) if v.shape[1] > 1 else v for v in normalization[:2]
        )
        normalization = Normalization(mean, scale, normalization.shift)
        return gather.compute(
            call, self.dtype, layout, channel_axis=_channel_axis(layout), normalization=normalization, fill=fill
        )

    @remembered
    def _conversion(self, call: Call, images: Any, pads: bool) -> tuple[str, np.ndarray, Normalization, np.ndarray]:
        """The output's layout, its counts of channels, the arithmetic, and the value of padding."""
        layout = _layout_for(images.layout, self.output_layout, "output_layout" in self.given)
        channels = padded = _channel_counts(images.shapes, images.layout)
        if self.pad_output:
            padded = (channels > 0) << np.ceil(np.log2(np.maximum(channels, 1))).astype(np.int64)
        normalization = self._normalization(call, channels, padded, images)
        needs_fill = pads or (self.pad_output and (padded != channels).any())
        fill = self._padded_fill(channels, padded, images.sources) if needs_fill else _ZERO
        return layout, padded, normalization, fill

    def _padded_fill(self, channels: np.ndarray, padded: np.ndarray, sources: Sources | None) -> np.ndarray:
        """Values for only the input's channels leave the added ones zero."""
        count = len(self.fill_values)
        if count > 1 and (channels == count).all():
            fill = self.fill_for(channels, self.dtype, sources)
            return np.pad(fill, (0, int(padded.max(initial=count)) - count)) if len(fill) > 1 else fill
        return self.fill_for(padded, self.dtype, sources)

    def _normalization(self, call: Call, channels: np.ndarray, padded: np.ndarray, images: Any) -> Normalization:
        terms = self._find_terms(call)
        for name, count in (("mean", terms.mean.shape[1]), ("std", terms.scale.shape[1])):
            fits = count == 1 or _native.all_between(channels, count, count + 1)
            if not (fits or (self.pad_output and (padded == count).all())):
                rule = f"'{name}' has {count} values, so there must be that many channels"
                require(channels == count, rule, channels, images.sources)
        return terms

    @remembered
    def _find_terms(self, call: Call) -> Normalization:
        mean, std = call.vectors("mean"), call.vectors("std")
        require(std != 0, "'std' cannot be zero", std)
        scale = np.float32(self.scale) / std
        rows = None if "mean" in call.per_sample or "std" in call.per_sample else 1
        return Normalization(mean[:rows], scale[:rows], self.shift)


@lru_cache
def _layout_for(source: str, wanted: str, is_given: bool) -> str:
    if sorted(wanted) == sorted(source):
        return wanted
    if wanted == "" or (not is_given and "C" not in source):
        return source
    if not is_given:  # channels first within each frame
        return "".join(sorted(source, key="FCDHW".find))
    raise ValueError(f"'output_layout' is '{wanted}', which is not an order of the input's '{source}'.")
