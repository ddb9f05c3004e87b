"""fn.paste and fn.multi_paste."""

from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, LONGEST_RUN, ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered, writable
from stoker._operators.checks import count_given
from stoker._operators.class_ids import JoinsIds, KeepsIds
from stoker._operators.frames import Frames, is_sequence
from stoker._operators.layouts import with_layout
from stoker._operators.ragged import listed_argument, places_within
from stoker._operators.table_arguments import table

PASTE = ElementKernel(_native.paste, Kernel("_operators/geometry/paste.cu", "paste"), ELEMENTS_PER_TEAM_TILE)


class Regions(NamedTuple):
    """Those of all the canvases, in order. Anchors and sizes are (y, x), and must lie inside source and canvas."""

    counts: np.ndarray  # for each canvas
    sources: Batch  # an HWC image for each region
    source_anchors: np.ndarray
    anchors: np.ndarray
    sizes: np.ndarray


class PastePlan(NamedTuple):
    """The canvases, and the kernel's tables without the addresses."""

    shapes: np.ndarray
    dtype: DALIDataType
    jobs: np.ndarray
    regions: np.ndarray
    fill: np.ndarray  # bytes; none for zeros

    def run(self, call: Call, sources: Batch) -> Batch:
        output = call.allocate(self.shapes, self.dtype, "HWC")
        jobs, regions = writable(self.jobs), writable(self.regions)
        regions["source"][: len(sources)] += sources.addresses
        jobs["count"], jobs["output"] = output.volumes, output.addresses
        jobs["regions"] += call.table(regions)
        jobs["fill"] = call.table(self.fill) if len(self.fill) else 0
        PASTE.run(call.lane, jobs, call.on_gpu)
        return output


def plan_paste(shapes: np.ndarray, dtype: DALIDataType, regions: Regions, fill: np.ndarray) -> PastePlan:
    """`fill` is a pixel of the output's type, or one element for all."""
    pixels = shapes[:, :2].prod(axis=1, dtype=np.float64)
    require(pixels < 2**31, "the canvas must have fewer than 2**31 pixels", shapes[:, :2])
    sources = regions.sources
    channels = sources.shapes[:, 2]
    rows = np.zeros(max(len(sources), 1), _native.PASTE_REGION)
    placed = rows[: len(sources)]
    placed["pitch"] = sources.shapes[:, 1] * channels
    first = regions.source_anchors[:, 0] * placed["pitch"] + regions.source_anchors[:, 1] * channels
    placed["source"] = first * sources.itemsize
    placed["top"], placed["left"] = regions.anchors[:, 0], regions.anchors[:, 1] * channels
    placed["height"], placed["width"] = regions.sizes[:, 0], regions.sizes[:, 1] * channels

    jobs = np.zeros(len(shapes), _native.PASTE_JOB)
    jobs["width"], jobs["channels"] = shapes[:, 1] * shapes[:, 2], shapes[:, 2]
    jobs["regions"], jobs["region_count"] = offsets_of(regions.counts)[0] * rows.itemsize, regions.counts
    jobs["source_type"], jobs["output_type"] = kernel_type(sources.dtype), kernel_type(dtype)
    # The GPU copies the fill like a region.
    repeats = (LONGEST_RUN + int(shapes[:, 2].max(initial=0))) // len(fill) + 1
    is_needed = bool(sources.gpu is not None or fill.any())
    return PastePlan(shapes, dtype, jobs, rows, np.tile(fill, repeats * is_needed).view(np.uint8))


class Paste(KeepsIds, name="paste"):
    """Places each image on a larger canvas of one colour."""

    inputs = (Input("input", "uint8 images, with channels last."),)
    ratio = Arg(float, REQUIRED, "The canvas's size over the image's: at least 1.", per_sample=True)
    min_canvas_size = Arg(float, 0.0, "The least height and width of the canvas.", per_sample=True)
    paste_x = Arg(float, 0.5, "Where the image goes, from 0 at the left to 1 at the right.", per_sample=True)
    paste_y = Arg(float, 0.5, "Where the image goes, from 0 at the top to 1 at the bottom.", per_sample=True)
    fill_value = Arg(int, REQUIRED, "The canvas's colour: a value for each channel, or one for all.", many=True)
    n_channels = Arg(int, 3, "How many values `fill_value` has, if more than one.", minimum=1)

    def check(self) -> None:
        if not (self.fill_value and all(0 <= value <= 255 for value in self.fill_value)):
            raise ValueError(f"'fill_value' must have values from 0 to 255, not {list(self.fill_value)}.")
        if "n_channels" in self.given and len(self.fill_value) not in (1, self.n_channels):
            raise ValueError(f"'fill_value' has {len(self.fill_value)} values, but 'n_channels' is {self.n_channels}.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        images = with_layout(inputs[0], ("HWC",))
        return self._plan(call, images, call.on_gpu).run(call, images)

    @remembered
    def _plan(self, call: Call, images: Batch, on_gpu: bool) -> PastePlan:
        if images.dtype != DALIDataType.UINT8:
            raise TypeError(f"the input must be uint8, not {images.dtype}. Convert it with fn.cast first.")
        extents, channels = images.shapes[:, :2], images.shapes[:, 2]
        if len(set(self.fill_value)) > 1:
            rule = f"'fill_value' is for images with {len(self.fill_value)} channels"
            require(channels == len(self.fill_value), rule, channels, images.sources)
        ratios, least = call.vectors("ratio", 1), call.vectors("min_canvas_size", 1)
        places = np.column_stack([call.scalars("paste_y"), call.scalars("paste_x")])
        require((ratios >= 1) & (ratios < 2**24), "'ratio' must be at least 1, and below 2**24", ratios)
        require((least >= 0) & (least < 2**31), "'min_canvas_size' must be at least 0, and below 2**31", least)
        require((places >= 0) & (places <= 1), "'paste_y' and 'paste_x' must be between 0 and 1", places)
        sizes = np.maximum(np.maximum(ratios * extents.astype(np.float32), least).astype(np.int64), extents)
        margins = sizes - extents
        anchors = np.minimum((places * margins.astype(np.float32)).astype(np.int64), margins)
        regions = Regions(np.ones(len(images), np.int64), images, np.zeros_like(extents), anchors, extents)
        return plan_paste(
            np.column_stack([sizes, channels]), images.dtype, regions, np.array(self.fill_value, np.uint8)
        )


def _pairs(kind: type, doc: str) -> Arg:
    argument: Arg = table(kind, None, f"{doc} It may vary by frame.")
    return argument


class MultiPaste(JoinsIds, name="multi_paste"):
    """Pastes rectangles from several images on a black canvas, later ones on top.

    Each sample gets one from its own place in every input, or, with `in_ids`, from the listed samples of one input.
    """

    mixes_samples = True
    inputs = (Input("input_0", "One or more batches of images or sequences, of one type, with channels last."),)
    variadic = True
    in_ids = Arg(int, None, "The samples of the batch to paste from.", many=True, per_sample=True)
    in_anchors = _pairs(int, "Each region's first (y, x) in its source. By default, (0, 0).")
    in_anchors_rel = _pairs(float, "The same, as a share of the source's size, rounded down.")
    out_anchors = _pairs(int, "Each region's first (y, x) on the canvas. By default, (0, 0).")
    out_anchors_rel = _pairs(float, "The same, as a share of the canvas's size, rounded down.")
    shapes = _pairs(int, "Each region's (height, width). By default, it reaches the end of its source.")
    shapes_rel = _pairs(float, "The same, as a share of the source's size, rounded up.")
    output_size = Arg(
        int,
        None,
        "The canvas's (height, width[, channels]). By default, the one that all inputs share.",
        True,
        per_sample=True,
    )
    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")

    def check(self) -> None:
        for name in ("in_anchors", "out_anchors", "shapes"):
            self.exclusive(name, f"{name}_rel")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        batches = [with_layout(batch, ("HWC", "FHWC")) for batch in inputs]
        if len({(batch.dtype, batch.layout) for batch in batches}) > 1:
            found = ", ".join(f"{batch.dtype} '{batch.layout}'" for batch in batches)
            raise TypeError(f"the inputs must share a type and a layout, but are {found}.")
        pool = batches[0].replace(
            addresses=np.concatenate([batch.addresses for batch in batches]),
            shapes=np.concatenate([batch.shapes for batch in batches]),
            sources=None,
        )
        counts, picks = self._picks(call, len(batches))
        if not is_sequence(pool):
            if framed := [name for name, values in call.per_sample.items() if is_sequence(values)]:
                raise ValueError(
                    f"'{framed[0]}' has a value for each frame, but the input's layout has no leading 'F'."
                )
            return self._paste(call, pool, counts, picks)
        lengths = pool.shapes[:, 0]
        frames, pooled = Frames(call, lengths[: call.batch_size]), Frames(call, lengths)
        owners = np.repeat(np.arange(call.batch_size), counts)
        _require(lengths[picks] == lengths[owners], "have as many frames as its sample", lengths[picks], counts)
        by_frame = frames.of_samples(counts)
        own = np.repeat(frames.of_samples(offsets_of(counts)[0]), by_frame) + places_within(by_frame)[1]
        picks = pooled.firsts[picks[own]] + np.repeat(frames.numbers, by_frame)
        return frames.fold(self._paste(frames.unfolded_call(), pooled.unfold(pool), by_frame, picks))

    def _picks(self, call: Call, input_count: int) -> tuple[np.ndarray, np.ndarray]:
        """How many regions each sample has, and the source of each, counting through all the inputs."""
        size = call.batch_size
        if "in_ids" not in self.given:
            return np.full(size, input_count), np.arange(input_count * size).reshape(input_count, size).T.ravel()
        if input_count > 1:
            raise ValueError(f"with 'in_ids' it takes one input, not {input_count}.")
        picks, counts = listed_argument(call, "in_ids")
        is_sample = (picks >= 0) & (picks < size) & (picks == np.floor(picks))
        _require(is_sample, f"come from one of the batch's {size} samples ('in_ids')", picks, counts)
        return counts, picks.astype(np.int64)

    def _pixels(
        self, call: Call, name: str, counts: np.ndarray, extents: np.ndarray, default: np.ndarray
    ) -> np.ndarray:
        """A (y, x) for each region, from the argument `name` or from its relative form."""
        spelling = name if name in self.given else f"{name}_rel"
        if spelling not in self.given:
            return default
        values, lengths = listed_argument(call, spelling)
        require(lengths == 2 * counts, f"'{spelling}' must have two values for each region", lengths)
        values = values.reshape(-1, 2)
        if spelling == name:
            is_whole = (values >= 0) & (values < 2**31) & (values == np.floor(values))
            _require(is_whole, f"have whole '{name}' that are not negative", values, counts)
            return values.astype(np.int64)
        _require((values >= 0) & (values <= 1), f"have '{spelling}' between 0 and 1", values, counts)
        scaled = values.astype(np.float32) * extents.astype(np.float32)
        return (np.ceil(scaled) if name == "shapes" else scaled).astype(np.int64)

    def _canvases(self, call: Call, pool: Batch) -> np.ndarray:
        if "output_size" in self.given:
            sizes = call.vectors("output_size", max(count_given(call, "output_size"), 2))[:, :2]
            require(sizes >= 0, "'output_size' must not be negative", sizes)
            return sizes
        if (pool.shapes[:, :2] != pool.shapes[:1, :2]).any():
            raise ValueError("the inputs differ in size, so give the canvas's as 'output_size'.")
        return pool.shapes[: call.batch_size, :2]

    def _paste(self, call: Call, pool: Batch, counts: np.ndarray, picks: np.ndarray) -> Batch:
        sources, canvases = pool.select(picks), self._canvases(call, pool)
        channels = pool.shapes[: call.batch_size, 2].copy()
        channels[counts > 0] = sources.shapes[offsets_of(counts)[0][counts > 0], 2]
        found = sources.shapes[:, 2]
        _require(found == np.repeat(channels, counts), "have as many channels as the first", found, counts)

        extents, room = sources.shapes[:, :2], np.repeat(canvases, counts, axis=0)
        starts = self._pixels(call, "in_anchors", counts, extents, np.zeros_like(extents))
        anchors = self._pixels(call, "out_anchors", counts, room, np.zeros_like(extents))
        sizes = self._pixels(call, "shapes", counts, extents, np.maximum(extents - starts, 0))
        for corner, limit, what in ((starts, extents, "source"), (anchors, room, "canvas")):
            if not (fits := corner + sizes <= limit).all():
                _require(fits, f"fit its {what} (anchor, shape, {what})", np.stack([corner, sizes, limit], 1), counts)
        dtype = pool.dtype if self.dtype is None else self.dtype
        regions = Regions(counts, sources, starts, anchors, sizes)
        return plan_paste(np.column_stack([canvases, channels]), dtype, regions, np.zeros(1, numpy_dtype(dtype))).run(
            call, sources
        )


def _require(holds: np.ndarray, rule: str, values: np.ndarray, counts: np.ndarray) -> None:
    if not holds.all():
        region = int(holds.reshape(len(holds), -1).all(axis=1).argmin())
        samples, numbers = places_within(counts)
        where = f"region {numbers[region]} of sample {samples[region]}"
        raise ValueError(f"each region must {rule}, but {where} has {values[region].tolist()}.")
