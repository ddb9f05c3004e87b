"""fn.decoders.image, its cropping forms, and fn.peek_image_shape."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators import blanks
from stoker._operators.class_ids import KeepsIds
from stoker._operators.image.color_space import convert_colors, full_scale, to_wide_ycbcr
from stoker._operators.image.decoder_cache import DecoderCache
from stoker._operators.image.encoded import EncodedImages
from stoker._operators.image_view import MAX_CHANNELS, ImageView, Normalization
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.slice_window import SLICE_INPUTS, SliceWindow
from stoker._operators.windows import CropWindow, RandomWindow, Window, require_inside, whole_window

_ENCODED = Input("encoded", "The bytes of image files. The format is told from the content.")
_SAME_PIXELS = "both devices always give libjpeg-turbo's default pixels"
_TYPES = [
    DALIDataType[name]
    for name in ("UINT8", "INT8", "UINT16", "INT16", "UINT32", "INT32", "FLOAT16", "FLOAT", "FLOAT64")
]


class Decoder(KeepsIds):
    inputs: ClassVar[tuple[Input, ...]] = (_ENCODED,)
    devices = ("cpu", "mixed")
    defers_output = True

    output_type = Arg(DALIImageType, DALIImageType.RGB, "The colour space. Alpha is dropped, except with ANY_DATA.")
    dtype = Arg(
        DALIDataType,
        DALIDataType.UINT8,
        "The output's type. Values span its range, or 0 to 1 for floats. A TIFF's measurements keep their values.",
        choices=_TYPES,
    )
    adjust_orientation = Arg(bool, True, "Turns images upright as their metadata says: EXIF, XMP or the format's own.")
    allow_truncated = Arg(
        bool, False, "Gives the part that can be read of a cut or damaged file, with the rest filled as Pillow does."
    )
    palette_indices = Arg(
        bool, False, "Gives one channel, unscaled: a palette PNG's indices or a gray PNG's levels. Refuses other files."
    )
    on_error = blanks.on_error("a black image", " It prevents fusion.")

    use_fast_idct = hint(bool, False, _SAME_PIXELS)
    jpeg_fancy_upsampling = hint(bool, False, _SAME_PIXELS)
    hw_decoder_load = hint(float, 0.65, _SAME_PIXELS)
    hybrid_huffman_threshold = hint(int, 1_000_000)
    affine = hint(bool, True)
    device_memory_padding = hint(int, 1 << 24)
    device_memory_padding_jpeg2k = hint(int, 0)
    host_memory_padding = hint(int, 1 << 23)
    host_memory_padding_jpeg2k = hint(int, 0)
    preallocate_width_hint = hint(int, 0)
    preallocate_height_hint = hint(int, 0)
    memory_stats = hint(bool, False)
    split_stages = hint(bool, False)
    use_chunk_allocator = hint(bool, False)

    def check(self) -> None:
        super().check()
        is_color = self.output_type not in (DALIImageType.GRAY, DALIImageType.ANY_DATA)
        if self.palette_indices and is_color and "output_type" in self.given:
            raise ValueError(f"'palette_indices' gives one channel, not {self.output_type.name}. Omit 'output_type'.")

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        return bool(self.palette_indices)

    def window(self, call: Call, extents: np.ndarray, inputs: Sequence[Batch]) -> Window:
        return whole_window(extents)

    def execute(self, call: Call, *inputs: Batch) -> Any:
        files, *others = inputs
        if self.on_error == "raise":
            return self.decode(call, files, others)

        def decode(_: Call, attempt: Batch) -> list[Batch]:  # a blank keeps its own window
            return [call.concrete(self.decode(call, attempt, others))]

        def all_blank() -> list[Batch]:
            return decode(call, blanks.black_image_files(len(files)))

        return blanks.decode_or_blank(call, files, decode, all_blank)

    def decode(self, call: Call, files: Batch, others: Sequence[Batch]) -> Any:
        to_ycbcr = self.output_type == DALIImageType.YCbCr
        dtype = DALIDataType.FLOAT if to_ycbcr and self.dtype != DALIDataType.UINT8 else self.dtype
        images = EncodedImages(call, files, self.output_type, self.adjust_orientation, self.allow_truncated)
        images.decode_others(dtype, self.palette_indices)
        extents = images.shapes[:, :2]
        window = self.window(call, extents, others)
        require_inside(
            window, extents, files.sources, "Decode the whole image, then resize it or crop it with padding."
        )
        if dtype != DALIDataType.UINT8 or (images.decoded and images.shapes[:, 2].max() > MAX_CHANNELS):
            pixels = _decode_to_any_type(call, images, window, dtype)
            return to_wide_ycbcr(call, pixels, self.dtype) if to_ycbcr else pixels
        view = ImageView(images, images.shapes, files.sources).crop(*window)
        if not to_ycbcr:
            images.start_early()
            return view
        return convert_colors(call, view.materialize(call), DALIImageType.RGB, DALIImageType.YCbCr)


def _range_scaling(dtype: DALIDataType) -> Normalization:
    scale = np.float32(full_scale(dtype)) / np.float32(255)
    return Normalization(np.zeros((1, 1), np.float32), np.full((1, 1), scale), 0.0)


def _decode_to_any_type(call: Call, images: EncodedImages, window: Window, dtype: DALIDataType) -> Batch:
    """JPEG files have 8 bits to scale up; the codecs have already given the others at their full depth."""
    anchors, sizes = window
    output = call.allocate(np.c_[sizes, images.shapes[:, 2]], dtype, "HWC")
    is_jpeg = np.ones(len(sizes), bool)
    is_jpeg[list(images.decoded)] = False
    if is_jpeg.any():
        # The others get empty windows, so that a failure is reported under the file's place in the whole batch.
        pixels = ImageView(images, images.shapes, None).crop(anchors, sizes * is_jpeg[:, None]).materialize(call)
        indices = np.flatnonzero(is_jpeg)
        Gather.of(pixels.select(indices)).write(call, output.select(indices), normalization=_range_scaling(dtype))
    if images.decoded:
        indices = np.array(list(images.decoded))
        bounds = zip(images.decoded.values(), anchors[indices], (anchors + sizes)[indices], strict=True)
        pixels = Batch.from_samples([image[top:bottom, left:right] for image, (top, left), (bottom, right) in bounds])
        Gather.of(copy_batch(call.lane, pixels, True) if call.on_gpu else pixels).write(call, output.select(indices))
    return output


class Image(Decoder, name="decoders.image"):
    """Decodes JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF, HEIC, JPEG XL, JPEG 2000 and PNM files to HWC images.

    With device="mixed" the output is on the GPU, and sequential JPEG is decoded there, to the same pixels. If a resize
    or a crop follows, only the part that it reads is decoded.
    """

    cache_size = Arg(int, 0, "Megabytes of decoded images to keep, by file name, for later epochs.", minimum=0)
    cache_type = Arg(
        str,
        "",
        'Which images are kept: those that come first ("threshold", or ""), or, from the second epoch, the "largest".',
        choices=("", "threshold", "largest"),
    )
    cache_threshold = Arg(int, 0, "Images of at most this many bytes are not kept.", minimum=0)
    cache_debug = Arg(bool, False, "Prints each batch's cache hits.")
    cache_batch_copy = hint(bool, True, "cached images are read where they are")

    def decode(self, call: Call, files: Batch, others: Sequence[Batch]) -> Any:
        decode = super().decode
        if not self.cache_size or files.ndim != 1:
            return decode(call, files, others)
        options = (self.cache_size << 20, self.cache_threshold, self.cache_type == "largest", self.cache_debug)
        cache = call.lane.resources.shared(self, lambda: DecoderCache(call, *options))
        return cache.fetch(call, files, lambda missing: call.concrete(decode(call, missing, others)))


class ImageCrop(Decoder, CropWindow, name="decoders.image_crop"):
    """Decodes a window of each image: the same pixels as `decoders.image` and then `crop`."""

    def window(self, call: Call, extents: np.ndarray, inputs: Sequence[Batch]) -> Window:
        return self.crop_window(call, extents)


class ImageRandomCrop(Decoder, RandomWindow, name="decoders.image_random_crop"):
    """Decodes a window of each image, of random area, shape and place."""

    def window(self, call: Call, extents: np.ndarray, inputs: Sequence[Batch]) -> Window:
        return self.random_window(call, extents)


class ImageSlice(Decoder, SliceWindow, name="decoders.image_slice"):
    """Decodes a slice of each image, given by two inputs or by named arguments, in (x, y) order by default."""

    inputs = (_ENCODED, *SLICE_INPUTS)

    def window(self, call: Call, extents: np.ndarray, inputs: Sequence[Batch]) -> Window:
        return self.slice_window(call, extents, "HW", inputs)


class PeekImageShape(Operator, name="peek_image_shape"):
    """Gives the (height, width, channels) that decoding would, from the header alone."""

    inputs = (_ENCODED,)
    devices = ("cpu",)
    adjust_orientation = Decoder.arguments["adjust_orientation"]
    image_type = Arg(DALIImageType, DALIImageType.RGB, "The colour space, which decides the number of channels.")
    dtype = Arg(DALIDataType, DALIDataType.INT64, "The output's type.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        images = EncodedImages(call, inputs[0], self.image_type, self.adjust_orientation)
        images.measure_others()
        with np.errstate(over="ignore"):
            shapes = images.shapes.astype(numpy_dtype(self.dtype))
        require(shapes == images.shapes, f"the shape must fit {self.dtype}", images.shapes, inputs[0].sources)
        return Batch.from_dense(shapes)
