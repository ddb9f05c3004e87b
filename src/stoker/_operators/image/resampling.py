"""The arguments that choose a filter, and the passes that apply it."""

from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources, offsets_of
from stoker._data.dtypes import DALIDataType, DALIInterpType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered, writable
from stoker._operators.checks import count_given, is_set
from stoker._operators.class_ids import KeepsIds, filter_for_ids
from stoker._operators.image.resize_geometry import ResizeMapping
from stoker._operators.image_view import MAX_CHANNELS, ImageView, Stretching
from stoker._operators.layouts import Spatial, find_spatial, labelled

RESAMPLE = ElementKernel(_native.resample, Kernel("_operators/image/resample.cu", "resample"), tile_size=8192)
_LINEAR = DALIInterpType.INTERP_LINEAR
WIDEST_FILTER = 1 << 20
_NEAREST_BY_PRODUCT, _NEAREST_BY_SUM = 6, 7  # Filter in filters.h


class Resampler(KeepsIds):
    inputs = (Input("images", "Images, frames or volumes, with channels first or last."),)
    defers_output = accepts_deferred = True

    interp_type = Arg(DALIInterpType, _LINEAR, "The filter. For class ids, it is always nearest.", per_sample=True)
    min_filter = Arg(
        DALIInterpType, _LINEAR, "The filter for axes that shrink, instead of `interp_type`.", per_sample=True
    )
    mag_filter = Arg(
        DALIInterpType, _LINEAR, "The filter for axes that grow, instead of `interp_type`.", per_sample=True
    )
    antialias = Arg(bool, True, "Widens the filter when shrinking, so that every pixel counts. Nearest never does.")
    dtype = Arg(DALIDataType, None, "The output's type: the input's, which is the default, or FLOAT.")
    minibatch_size = hint(int, 32, "one launch covers the batch")
    temp_buffer_hint = hint(int, 0)

    def with_layout(self, call: Call, images: Any) -> Any:
        return images if images.layout else labelled(call.concrete(images), has_depth=self.asks_for_depth(call))

    def asks_for_depth(self, call: Call) -> bool:
        return any(count_given(call, name) == 3 for name in ("size", "roi_start")) or is_set(call, "resize_z")

    def spatial(self, images: Any) -> tuple[Spatial, np.ndarray]:
        """The spatial axes, and the samples' extents along them."""
        shapes = images.shapes
        spatial = find_spatial(images.layout, shapes.shape[1])
        return spatial, shapes[:, spatial.axes]

    def stretching(self, size: tuple[int, int] | None) -> Stretching | None:
        """How an ImageView resamples to a constant size, if the other arguments leave nothing to plan."""
        kernel = self.only_filter
        if size is None or kernel in (None, DALIInterpType.INTERP_NN) or self.dtype not in (None, DALIDataType.UINT8):
            return None
        return Stretching(*size, int(kernel or 0), self.antialias, WIDEST_FILTER)

    def resample(self, call: Call, images: Any, spatial: Spatial, mapping: ResizeMapping) -> Any:
        kernel = self.filter_for(call, images)
        return self.resample_axes(call, images, spatial, self.axes_of(call, mapping, kernel, images.sources), kernel)

    def filter_for(self, call: Call, images: Any) -> DALIInterpType | None:
        return filter_for_ids(call, *self._filter_arguments) if images.holds_ids else self.only_filter

    def resample_axes(
        self, call: Call, images: Any, spatial: Spatial, axes: np.ndarray, kernel: DALIInterpType | None
    ) -> Any:
        dtype = images.dtype if self.dtype is None else self.dtype
        if dtype not in (images.dtype, DALIDataType.FLOAT):
            raise ValueError(
                f"'dtype' must be FLOAT or the input's type, {images.dtype}, not {dtype}. Use fn.cast afterwards."
            )
        if dtype == images.dtype and numpy_dtype(dtype).itemsize > 2 and kernel == DALIInterpType.INTERP_NN:
            return _pick_words(call, call.concrete(images), spatial, axes)
        if dtype != DALIDataType.UINT8 or spatial.ndim != 2:
            return _resample_floats(call, call.concrete(images), spatial, axes, dtype)
        images = ImageView.of(call, images, to_resample=True)
        if isinstance(images, ImageView):
            return images.resample(axes)
        channels = images.shapes[:, spatial.first + 2 :].prod(axis=1)
        if not len(images) or not 0 < channels.min() <= channels.max() <= MAX_CHANNELS or images.shapes.max() >> 28:
            return _resample_floats(call, images, spatial, axes, dtype)
        return _resample_planes(call, images, spatial, axes)

    @property
    def only_filter(self) -> DALIInterpType | None:
        """The filter, if it is the same for every axis of every sample."""
        shrinking, growing = (
            self.constants.get(name, None if name in self.given else _LINEAR) for name in self._filter_arguments
        )
        return shrinking if shrinking == growing else None

    @property
    def _filter_arguments(self) -> list[str]:
        """The argument for axes that shrink, and the one for axes that grow."""
        return [name if name in self.given else "interp_type" for name in ("min_filter", "mag_filter")]

    def axes_of(
        self, call: Call, mapping: ResizeMapping, kernel: DALIInterpType | None, sources: Sources | None
    ) -> np.ndarray:
        """With no `kernel`, the arguments choose a filter for each axis."""
        sizes, start, end = mapping
        axes = np.zeros(sizes.shape, _native.AXIS)
        scales = (end - start) / np.maximum(sizes, 1)
        shrinkage = np.abs(scales)
        filters: Any = kernel
        if kernel is None:
            shrinking, growing = map(call.scalars, self._filter_arguments)
            filters = np.where(shrinkage > 1, shrinking[:, None], growing[:, None])
            require(
                (filters >= 0) & (filters < len(DALIInterpType)), "a filter must be a types.DALIInterpType", filters
            )
        if kernel in (None, DALIInterpType.INTERP_NN):
            filters, scales = _round_as_dali(filters, scales, mapping)
        if self.antialias and shrinkage.max(initial=0) > WIDEST_FILTER:
            require(
                shrinkage <= WIDEST_FILTER,
                f"an axis can shrink by a factor of {WIDEST_FILTER} at most",
                shrinkage,
                sources,
            )
        axes["origin"], axes["scale"], axes["count"], axes["filter"] = start, scales, sizes, filters
        axes["stretch"] = np.maximum(shrinkage, 1) if self.antialias else 1
        return axes


def _round_as_dali(filters: np.ndarray, scales: np.ndarray, mapping: ResizeMapping) -> tuple[np.ndarray, np.ndarray]:
    """Nearest neighbours are chosen in float32, unless an axis is so long that this could drift by a pixel."""
    sizes, start, end = (values.astype(np.float32) for values in mapping)
    chosen = (filters == DALIInterpType.INTERP_NN) & (sizes * np.maximum(np.abs(start), np.abs(end)) <= 1 << 24)
    kinds = [_NEAREST_BY_SUM] * (sizes.shape[1] - 1) + [_NEAREST_BY_PRODUCT]
    return np.where(chosen, kinds, filters), np.where(chosen, (end - start) / np.maximum(sizes, 1), scales)


def _resample_planes(call: Call, images: Batch, spatial: Spatial, axes: np.ndarray) -> Batch:
    """Each frame or channel plane is an image of its own, so uint8 gives the same values in every layout."""
    shapes, (first, last) = images.shapes, (spatial.first, spatial.first + 2)
    counts = shapes[:, :first].prod(axis=1)
    if not counts.any():
        return _resample_floats(call, images, spatial, axes, images.dtype)
    samples, firsts = np.arange(len(images)).repeat(counts), offsets_of(counts)[0]
    plane_shapes = np.c_[shapes[:, spatial.axes], shapes[:, last:].prod(axis=1)][samples]
    addresses = images.addresses[samples] + (np.arange(len(samples)) - firsts[samples]) * plane_shapes.prod(axis=1)
    view = ImageView.of(call, Batch(addresses, plane_shapes, images.dtype, "HWC", images.gpu, images.owners))
    assert isinstance(view, ImageView)
    planes = view.resample(axes[samples]).materialize(call)
    shapes = shapes.copy()
    shapes[:, spatial.axes] = axes["count"]
    return planes.replace(
        addresses=planes.addresses[firsts.clip(max=len(samples) - 1)], shapes=shapes, layout=spatial.layout
    )


def _pick_words(call: Call, images: Batch, spatial: Spatial, axes: np.ndarray) -> Batch:
    """Moves wide elements as 16-bit words, which float32 holds exactly, so that large labels come through unchanged."""
    shapes = np.c_[images.shapes, np.full(len(images), images.itemsize // 2)]
    words = images.replace(shapes=shapes, dtype=DALIDataType.UINT16)
    words = _resample_floats(call, words, spatial, axes, DALIDataType.UINT16)
    return words.replace(shapes=words.shapes[:, :-1].copy(), dtype=images.dtype)


def _resample_floats(call: Call, images: Batch, spatial: Spatial, axes: np.ndarray, dtype: DALIDataType) -> Batch:
    """One axis at a time, outermost first, in float32, with nothing rounded until the last."""
    words = np.ascontiguousarray(axes).view(np.int64)
    for jobs, shapes, written in _float_passes(call, images, spatial.first, words, dtype):
        output, jobs = call.allocate(shapes, written, spatial.layout), writable(jobs)
        jobs["source"], jobs["output"] = images.addresses, output.addresses
        RESAMPLE.run(call.lane, jobs, call.on_gpu)
        images = output
    return images


@remembered
def _float_passes(
    call: Call, images: Batch, first_axis: int, words: np.ndarray, dtype: DALIDataType
) -> tuple[tuple[np.ndarray, np.ndarray, DALIDataType], ...]:
    """Each one's jobs, and its output's shapes and type. The axes come as `words`, which a plan can be known by."""
    axes, passes = words.view(_native.AXIS), []
    for place in range(axes.shape[1]):
        axis, shapes = first_axis + place, images.shapes.copy()
        shapes[:, axis] = axes["count"][:, place]
        output = images.replace(shapes=shapes, dtype=dtype if place == axes.shape[1] - 1 else DALIDataType.FLOAT)
        jobs = np.zeros(len(images), _native.RESAMPLE_JOB)
        jobs["axis"] = axes[:, place]
        jobs["axis"]["size"], jobs["axis"]["step"] = images.shapes[:, axis], 1
        jobs["count"], jobs["inner"] = output.volumes * (images.volumes > 0), shapes[:, axis + 1 :].prod(axis=1)
        jobs["source_type"], jobs["output_type"] = kernel_type(images.dtype), kernel_type(output.dtype)
        passes.append((jobs, shapes, output.dtype))
        images = output
    return tuple(passes)
