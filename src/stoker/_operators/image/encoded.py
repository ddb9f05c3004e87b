"""A batch of image files: their sizes now, and the pixels of any region of them later."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker import _codecs, _native, _settings
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._device.early_upload import addresses_on_gpu, head_start, upload_later_batches
from stoker._device.kernels import functions_of
from stoker._device.lane import Lane
from stoker._device.memory import Buffer
from stoker._graph.call import Call, describe_sample
from stoker._operators.checks import require_bytes
from stoker._operators.doubted_turns import refuse_doubted_turns
from stoker._operators.image.decoder_log import BATCHES, FALLBACKS, FILES, log
from stoker._operators.image.jpeg import KERNELS
from stoker._operators.image.jpeg.engines import decode_on_engines

T = TypeVar("T")

SCRATCH_BYTES = 512 << 20  # on the GPU, for each batch in flight; enough images at a time to fill it
FILES_IN_A_REQUEST = 8
_NO_ADDRESSES = np.empty(0, np.int64)
_FORMATS = {DALIImageType.BGR: 1, DALIImageType.GRAY: 2, DALIImageType.ANY_DATA: -1}  # DecodeOptions::format
_COLORS = {DALIImageType.BGR: "bgr", DALIImageType.GRAY: "gray", DALIImageType.ANY_DATA: "any"}


class EncodedImages:
    """8-bit JPEG is decoded natively, and only where it is needed. Other formats use the Python codecs, whole."""

    def __init__(
        self, call: Call, files: Batch, color: DALIImageType, adjust_orientation: bool, allow_truncated: bool = False
    ) -> None:
        require_bytes(files, "image files")
        if adjust_orientation:
            refuse_doubted_turns(call, files)
        self._call, self._files = call, call.readable(files)
        self._color, self._adjust_orientation, self._allow_truncated = color, adjust_orientation, allow_truncated
        self._limits = _limits()
        self._native = _native.ImageFiles(
            files.addresses, files.shapes, _FORMATS.get(color, 0), adjust_orientation, allow_truncated, *self._limits
        )
        self._index: _Index | None = head_start(call.lane, files)
        if self._index:
            self._native.copy_headers(self._index.files)
        else:
            _read_headers(call.lane, self._native)
        self._addresses_on_gpu: np.ndarray | None = None
        self.shapes = np.empty((len(files), 3), np.int64)
        self._others: list[int] = self._native.find_shapes(self.shapes)
        self.decoded: dict[int, np.ndarray] = {}

    def measure_others(self) -> None:
        """Completes `shapes` from headers alone."""
        for index, header in self._through_codecs(_codecs.read_header, self._others, "read the header of").items():
            swapped = self._adjust_orientation and header.orientation > 4
            self.shapes[index, :2] = (header.width, header.height) if swapped else (header.height, header.width)
            if self._color == DALIImageType.ANY_DATA:
                self.shapes[index, 2] = header.channels

    def decode_others(self, dtype: DALIDataType, as_indices: bool = False) -> None:
        """Completes `shapes` by decoding into `decoded`, and refuses every file that is past a limit."""
        max_pixels, max_scans = self._limits

        def decode(data: np.ndarray) -> np.ndarray:
            return _codecs.decode(
                data,
                color="indices" if as_indices else _COLORS.get(self._color, "rgb"),
                dtype=numpy_dtype(dtype),
                adjust_orientation=self._adjust_orientation,
                max_pixels=max_pixels,
                max_scans=max_scans,
                allow_truncated=self._allow_truncated,
            )

        # JPEG has no indices, which it is left to the codecs to say.
        chosen = list(range(len(self._files))) if as_indices else self._others
        self.decoded = self._through_codecs(decode, chosen, "decode") if chosen else {}
        for index, pixels in self.decoded.items():
            self.shapes[index] = pixels.shape
            self._native.supply(index, pixels, *pixels.shape)
        if log(BATCHES, self._describe_batch):
            log(FILES, self._describe_files)

    def _through_codecs(self, function: Callable[[np.ndarray], T], indices: list[int], verb: str) -> dict[int, T]:
        def attempt(index: int) -> Any:
            try:
                return function(self._files.sample(index))
            except _codecs.ImageError as error:
                return str(error)

        if not indices:
            return {}
        results = dict(zip(indices, self._call.lane.map(attempt, indices), strict=True))
        if causes := {index: result for index, result in results.items() if isinstance(result, str)}:
            raise self._call.fail(verb, causes, self._files.sources)
        return results

    def start_early(self) -> None:
        """For a few files that someone waits for, the GPU indexes the scans while the next operators are planned."""
        lane = self._call.lane
        is_request = self._call.on_gpu and lane.is_callers and len(self._files) <= FILES_IN_A_REQUEST
        if is_request and not self._index and not _settings.JPEG_ENGINE_SHARE.get():
            self._index = _queue_index(lane, self._native, partial(self._upload, lane))
            lane.flush()

    def _upload(self, lane: Lane) -> np.ndarray:
        if self._addresses_on_gpu is None:
            self._addresses_on_gpu = addresses_on_gpu(lane, self._files)
        return self._addresses_on_gpu

    def supply_cpu(self, call: Call, jobs: Any) -> Any:
        """See PixelSource."""
        self._watch(call.lane)
        return self._native.decode_and_render(jobs)

    def supply_gpu(self, call: Call, jobs: Any) -> Iterator[tuple[int, int]]:
        """See PixelSource. Large images are decoded a few at a time, in the same scratch memory."""
        lane = call.lane
        assert lane.gpu is not None
        if share := _settings.JPEG_ENGINE_SHARE.get():
            self._decode_on_engines(lane, share)
        # A caller who waits for this lane is spared the longest kernel if the reader has run it already.
        upload_later_batches(lane, self._files, _index_scans)
        index, bounds, decoders = self._index and self._index.decoder, [0], list[Any]()
        while not decoders or bounds[-1] < len(self._files):
            decoders.append(_native.DeviceDecoder(self._native, jobs, index, bounds[-1], SCRATCH_BYTES))
            bounds.append(decoders[-1].end)
        files, kernels = _NO_ADDRESSES, []
        if any(decoder.for_kernels for decoder in decoders):
            files, kernels = self._upload(lane), functions_of(lane.gpu, KERNELS)
        needs = [decoder.gpu_memory() for decoder in decoders]
        scratch = lane.take(max(device for _, device in needs), "device").address
        for decoder, (pinned, _), part in zip(decoders, needs, pairwise(bounds), strict=True):
            lane.enqueue(decoder.step(lane.stream, kernels, files, lane.take(pinned, "pinned").address, scratch))
            yield part
        lane.check_later(partial(_count_fallbacks, lane.resources.count, decoders))
        self._watch(lane)

    def _watch(self, lane: Lane) -> None:
        lane.keep(self._files.owners)
        self._call.check_later("decode", partial(self._native.failures, _codecs.IN_PART_REMEDY), self._files.sources)

    def _decode_on_engines(self, lane: Lane, share: float) -> None:
        places = np.array(self._native.suit_engines()[: round(share * len(self._files))], np.int64)
        as_bgr = self._color == DALIImageType.BGR
        if len(places) and (images := decode_on_engines(lane, self._files.select(places), self.shapes[places], as_bgr)):
            self._native.supply_on_gpu(places, images.addresses, images.shapes[:, 1])
            lane.resources.count("images_decoded_on_engines", len(places))

    def _describe_batch(self) -> str:
        return f"a batch of {len(self._files)} file(s), {len(self._others)} of them not 8-bit JPEG"

    def _describe_files(self) -> str:
        return "; ".join(
            f"{describe_sample(i, self._files.source(i))} is {tuple(shape)}"
            for i, shape in enumerate(self.shapes.tolist())
        )


def _count_fallbacks(count: Callable[[str, int], None], decoders: list[Any]) -> None:
    unsuited, redone = sum(decoder.for_cpu for decoder in decoders), sum(decoder.redone for decoder in decoders)
    count("images_decoded_on_gpu", sum(decoder.for_kernels for decoder in decoders) - redone)
    count("images_decoded_on_cpu", unsuited + redone)
    if unsuited or redone:
        others = f"{unsuited} file(s) that are not sequential JPEG"
        log(FALLBACKS, lambda: f"the CPU decoded {others}, and {redone} that seemed damaged or had to be read in order")


def _read_headers(lane: Lane, files: Any) -> None:
    """As a step, so that other lanes can plan meanwhile."""
    lane.submit(files.read_headers())
    lane.flush()


class _Index(NamedTuple):
    files: Any
    decoder: Any
    memory: Buffer


def _index_scans(lane: Lane, files: Batch) -> _Index | None:
    _read_headers(lane, parsed := _native.ImageFiles(files.addresses, files.shapes, 0, False, False, *_limits()))
    return _queue_index(lane, parsed, partial(addresses_on_gpu, lane, files))


def _queue_index(lane: Lane, parsed: Any, upload: Callable[[], np.ndarray]) -> _Index | None:
    assert lane.gpu is not None
    index = _native.DeviceDecoder(parsed)
    if not index.for_kernels:
        return None
    staging, memory = lane.take(index.gpu_memory()[0], "pinned"), lane.take(index.gpu_memory()[1], "device")
    kernels = functions_of(lane.gpu, KERNELS)
    lane.enqueue(index.step(lane.stream, kernels, upload(), staging.address, memory.address))
    return _Index(parsed, index, memory)


def _limits() -> tuple[int, int]:
    return min(_settings.MAX_IMAGE_PIXELS.get(), 2**62), min(_settings.MAX_JPEG_SCANS.get(), 2**62)
