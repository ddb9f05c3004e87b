"""A batch of image files: their sizes now, and the pixels of any region of them later."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from stoker import _codecs, _native, _settings
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._device.transfer import copy_batch, upload_in_place
from stoker._graph.call import Call
from stoker._operators.image.jpeg.device import launch_decoder

T = TypeVar("T")

NOT_JPEG, HOST_JPEG, DEVICE_JPEG = range(3)  # JpegRoute
_RGB, _BGR, _GRAY = range(3)  # PixelFormat
_COLORS = {DALIImageType.BGR: "bgr", DALIImageType.GRAY: "gray", DALIImageType.ANY_DATA: "any"}


class EncodedImages:
    """8-bit JPEG is decoded natively, and only where it is needed. Other formats use the Python codecs, whole."""

    def __init__(self, call: Call, files: Batch, color: DALIImageType, adjust_orientation: bool) -> None:
        if files.dtype != DALIDataType.UINT8 or files.ndim != 1:
            raise TypeError(
                "the input must be the bytes of image files (one-dimensional uint8), "
                f"not {files.ndim}-dimensional {files.dtype}."
            )
        self._call, self._files = call, call.readable(files)
        self._color, self._adjust_orientation = color, adjust_orientation
        self._sizes = np.ascontiguousarray(files.shapes[:, 0])
        self._headers = headers = np.empty(len(files), _native.JPEG_HEADER)
        _native.parse_jpeg_headers(headers, np.ascontiguousarray(files.addresses), self._sizes)
        if not _native.HAS_LIBJPEG:
            headers["route"] = NOT_JPEG
        if not adjust_orientation:
            headers["orientation"] = 1

        self.shapes = np.empty((len(files), 3), np.int64)
        swapped = headers["orientation"] > 4
        self.shapes[:, 0] = np.where(swapped, headers["width"], headers["height"])
        self.shapes[:, 1] = np.where(swapped, headers["height"], headers["width"])
        if color == DALIImageType.ANY_DATA:
            headers["route"][headers["components"] == 4] = NOT_JPEG
            self.shapes[:, 2] = headers["components"]
        else:
            self.shapes[:, 2] = 1 if color == DALIImageType.GRAY else 3
        self.decoded: dict[int, np.ndarray] = {}

    def measure_others(self) -> None:
        """Completes `shapes` from headers alone."""
        for index, header in self._through_codecs(_codecs.read_header, self._others(), "read the header of").items():
            swapped = self._adjust_orientation and header.orientation > 4
            self.shapes[index, :2] = (header.width, header.height) if swapped else (header.height, header.width)
            if self._color == DALIImageType.ANY_DATA:
                self.shapes[index, 2] = header.channels

    def decode_others(self, dtype: DALIDataType) -> None:
        """Completes `shapes` by decoding into `decoded`, and refuses every file that is past a limit."""
        max_pixels, max_scans = _settings.MAX_IMAGE_PIXELS.get(), _settings.MAX_JPEG_SCANS.get()
        # The codecs refuse these too, before they allocate, so each limit is worded in one place.
        self._headers["route"][
            (self.shapes[:, 0] * self.shapes[:, 1] > max_pixels) | (self._headers["scans"] > max_scans)
        ] = NOT_JPEG

        def decode(data: np.ndarray) -> np.ndarray:
            return _codecs.decode(
                data,
                color=_COLORS.get(self._color, "rgb"),
                dtype=numpy_dtype(dtype),
                adjust_orientation=self._adjust_orientation,
                max_pixels=max_pixels,
                max_scans=max_scans,
            )

        self.decoded = self._through_codecs(decode, self._others(), "decode")
        for index, pixels in self.decoded.items():
            self.shapes[index] = pixels.shape

    def _others(self) -> list[int]:
        return np.flatnonzero(self._headers["route"] == NOT_JPEG).tolist()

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

    def locate(self, call: Call, jobs: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """See PixelSource."""
        regions = np.empty((len(jobs), 4), np.int32)
        _native.find_source_regions(jobs, regions)
        jobs["top"], jobs["left"] = regions[:, 0], regions[:, 1]
        regions[:, :2] += corners
        decodes = np.zeros(len(jobs), _native.DECODE_JOB)
        decodes["file"], decodes["file_size"], decodes["region"] = self._files.addresses, self._sizes, regions
        decodes["orientation"] = self._headers["orientation"]
        decodes["format"] = np.where(self.shapes[:, 2] == 1, _GRAY, _BGR if self._color == DALIImageType.BGR else _RGB)
        call.lane.keep(self._files.owners, self.decoded)
        if call.on_gpu:
            self._decode_for_gpu(call, jobs, decodes)
            return None
        for index, pixels in self.decoded.items():
            top, left = regions[index, :2].tolist()
            jobs["source"][index] = _native.address_of(pixels) + (top * pixels.shape[1] + left) * pixels.shape[2]
            jobs["pitch"][index], decodes["file"][index] = pixels.shape[1] * pixels.shape[2], 0
        self._report_failures(decodes, np.arange(len(jobs)))
        return decodes, self._headers

    def _decode_for_gpu(self, call: Call, jobs: np.ndarray, decodes: np.ndarray) -> None:
        lane, regions = call.lane, decodes["region"]
        # Rows start on words, which the renderer reads four bytes at a time.
        jobs["pitch"] = decodes["pitch"] = pitches = (regions[:, 3] * self.shapes[:, 2] + 3) & -4
        sizes = pitches * regions[:, 2]
        suits_gpu = self._headers["route"] == DEVICE_JPEG
        on_gpu, on_cpu = np.flatnonzero(suits_gpu & (sizes > 0)), np.flatnonzero(~suits_gpu & (sizes > 0))

        if len(on_gpu):
            offsets, total = offsets_of(sizes[on_gpu])
            jobs["source"][on_gpu] = decodes["output"][on_gpu] = offsets + lane.take(total, "device").address
            mine, headers = take_rows(decodes, on_gpu), take_rows(self._headers, on_gpu)
            verdicts = launch_decoder(lane, mine, headers, upload_in_place(lane, self._files.select(on_gpu)))
        if len(on_cpu):  # while those kernels run
            jobs["source"][on_cpu] = self._decode_and_upload(call, decodes, on_cpu, sizes[on_cpu])
            lane.resources.count("images_decoded_on_cpu", len(on_cpu))
        if len(on_gpu):
            lane.enqueue(_native.redo_doubted_jpegs(mine, headers, verdicts, lane.stream))

            def count_fallbacks() -> None:
                doubted = int(np.count_nonzero(verdicts["damaged"] | (verdicts["complete"] == 0)))
                lane.resources.count("images_decoded_on_gpu", len(on_gpu) - doubted)
                lane.resources.count("images_decoded_on_cpu", doubted)

            lane.check_later(count_fallbacks)
            self._report_failures(mine, on_gpu)

    def _decode_and_upload(self, call: Call, decodes: np.ndarray, indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        staged = call.lane.allocate(sizes[:, None], DALIDataType.UINT8, place="pinned")
        decodes["output"][indices] = staged.addresses
        for place, index in enumerate(indices.tolist()):
            if index in self.decoded:
                top, left, height, width = decodes["region"][index].tolist()
                region = self.decoded[index][top : top + height, left : left + width].reshape(height, -1)
                staged.sample(place).reshape(height, -1)[:, : region.shape[1]] = region
        jpegs = indices[self._headers["route"][indices] == HOST_JPEG]
        mine = take_rows(decodes, jpegs)
        call.lane.submit(_native.decode_jpegs(mine, take_rows(self._headers, jpegs)))
        self._report_failures(mine, jpegs)
        return copy_batch(call.lane, staged, to_gpu=True).addresses

    def _report_failures(self, decodes: np.ndarray, indices: np.ndarray) -> None:
        def find_causes() -> dict[int, str]:
            return {
                int(indices[i]): decodes["cause"][i].decode(errors="replace") for i in decodes["failed"].nonzero()[0]
            }

        self._call.check_later("decode", find_causes, self._files.sources)


def take_rows(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Indexing a structured array copies only its named fields, and these tables have others that Python never sees."""
    if len(indices) == len(table):
        return table
    return table.view(np.uint8).reshape(len(table), -1)[indices].reshape(-1).view(table.dtype)
