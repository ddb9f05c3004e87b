"""fn.experimental.readers.fits.

Plain images are found here, since astropy takes over ten times as long (benchmarks/fits_parsers.py). It decodes
the rest.
"""

import gzip
import io
import math
import zlib
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, host_array
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._device.transfer import copy_batch
from stoker._extras import require_module
from stoker._failures import raise_if_machine_failed
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._operators.arrays.array_reader import ArrayReader
from stoker._operators.arrays.npy import require_one_kind
from stoker._operators.arrays.pieces import copy_swapped
from stoker._operators.tensor.gather import convert

_BLOCK, _CARD = 2880, 80
_KEYWORDS = {word.ljust(8) for word in b"XTENSION BITPIX PCOUNT GCOUNT GROUPS BZERO BSCALE BLANK ZIMAGE".split()}
_SCALING = ((b"BZERO", b"0"), (b"BSCALE", b"1"))
_TYPES = {  # by BITPIX and BZERO. The other signedness is stored with half the range taken off.
    **{
        (bits, 0): np.dtype(name)
        for bits, name in {8: "u1", 16: "i2", 32: "i4", 64: "i8", -32: "f4", -64: "f8"}.items()
    },
    **{(bits, 2 ** (bits - 1)): np.dtype(f"u{bits // 8}") for bits in (16, 32, 64)},
    (8, -128): np.dtype("i1"),
}


class _FitsImage(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype
    swap_width: int
    flips_sign: bool
    owner: Any
    has_blank: bool = False  # its integers became floats, so that undefined pixels can be NaN


class _Unit(NamedTuple):
    size: int  # of its data, in bytes
    is_image: bool
    shape: tuple[int, ...]
    dtype: np.dtype | None  # None unless it is stored plainly
    flips_sign: bool


class _Unreadable(Exception):
    pass


class FitsReader(ArrayReader, name="experimental.readers.fits"):
    """Gives images from FITS files: one output for each of `hdu_indices`.

    With `file_root` alone, it reads the matching files in that folder and then those beneath it. BZERO and BSCALE are
    applied. An image that declares a BLANK value comes as floats, with NaN for those pixels. Files may be compressed
    with gzip, and images by tiles.
    """

    file_filter = Arg(
        str,
        "*.fits",
        "A glob pattern for the names to list. If none is given, .fit, .fts, .fits.gz and .fits.fz are listed too, "
        "in any case.",
    )
    suffixes = rb"\.(fits?|fts)(\.[gf]z)?\Z"
    hdu_indices = Arg(int, (2,), "The header-data units to read. The primary one is 1.", many=True, minimum=1)
    dtypes = Arg(DALIDataType, None, "A type to convert each output to. By default, it has the files'.", many=True)

    @property
    def output_count(self) -> int:
        return len(self.hdu_indices)

    def check(self) -> None:
        super().check()
        if not self.hdu_indices:
            raise ValueError("'hdu_indices' is empty. Give at least one.")
        if self.dtypes is not None and len(self.dtypes) != len(self.hdu_indices):
            raise ValueError(f"there are {len(self.dtypes)} 'dtypes' for {len(self.hdu_indices)} 'hdu_indices'.")

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        files = self.contents.read(call, indices, self.sources(indices))
        if not len(files):
            return [call.allocate(files.shapes, files.dtype) for _ in self.hdu_indices]
        found = [self._find(files.sample(i), _plain_images) for i in range(len(files))]
        if left := [i for i, images in enumerate(found) if images is None]:
            for i, images in zip(
                left, call.lane.map(lambda i: self._find(files.sample(i), _decode), left), strict=True
            ):
                found[i] = images
        if causes := {i: cause for i, cause in enumerate(found) if isinstance(cause, str)}:
            raise call.fail("read", causes, files.sources)
        call.lane.keep(found)
        dtypes = self.dtypes or [None] * self.output_count
        return [
            _stack(call, images, dtype, files) for images, dtype in zip(zip(*found, strict=True), dtypes, strict=True)
        ]

    def _find(self, file: np.ndarray, finder: Any) -> Any:
        """What `finder` gives, or why the file cannot be read."""
        try:
            return finder(file, self.hdu_indices)
        except _Unreadable as error:
            return str(error)


def _stack(call: Call, images: tuple[_FitsImage, ...], dtype: DALIDataType | None, files: Batch) -> Batch:
    if any(image.has_blank for image in images):
        images = _with_room_for_nan(call, images, dtype, files)
    addresses, shapes, types, widths, flips, *_ = zip(*images, strict=True)
    if len(set(types)) > 1 or len(set(map(len, shapes))) > 1:
        kinds = [f"a {len(image.shape)}-dimensional image of {image.dtype}" for image in images]
        require_one_kind(call, "read", kinds, files.sources)
    batch = call.lane.allocate(np.array(shapes), dali_dtype(types[0]), "", "pinned" if call.on_gpu else "host")
    copy_swapped(call.lane, batch.addresses, np.array(addresses), batch.sample_bytes, np.array(widths), np.array(flips))
    if call.on_gpu:
        batch = copy_batch(call.lane, batch, to_gpu=True)
    if dtype not in (None, batch.dtype):
        batch = convert(call, batch, dtype)
    batch.sources = files.sources
    return batch


def _with_room_for_nan(
    call: Call, images: tuple[_FitsImage, ...], dtype: DALIDataType | None, files: Batch
) -> tuple[_FitsImage, ...]:
    """Writers declare BLANK only where they need it, so the batch's other integer images become floats too."""
    if dtype is not None and numpy_dtype(dtype).kind in "biu":
        cause = f"it has BLANK pixels, which {numpy_dtype(dtype)} cannot mark. Put a float type in 'dtypes'"
        if causes := {i: cause for i, image in enumerate(images) if image.has_blank and np.isnan(image.owner).any()}:
            raise call.fail("read", causes, files.sources)
    floats = tuple(map(_as_floats, images))
    call.lane.keep(floats)
    return floats


def _as_floats(image: _FitsImage) -> _FitsImage:
    if image.dtype.kind == "f":
        return image
    values = host_array(image.address, image.shape, image.dtype, image.owner)
    if image.swap_width > 1:
        values = values.byteswap()
    if image.flips_sign:
        values = values ^ np.array(1 << 8 * values.itemsize - 1).astype(values.dtype)
    return _decoded(values.astype(np.result_type(values, np.float32)))


def _decoded(array: np.ndarray, has_blank: bool = False) -> _FitsImage:
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    dali_dtype(array.dtype)  # raises for a type that tensors lack
    return _FitsImage(_native.address_of(array), array.shape, array.dtype, 1, False, array, has_blank)


def _read_header(file: memoryview, start: int, number: int) -> tuple[tuple[bytes, ...], int]:
    """The cards that describe the data, and where the data starts."""
    if start >= len(file):
        raise _Unreadable(f"it has only {number - 1} HDU(s). The primary one is read with hdu_indices=[1]")
    cards = []
    for block_start in range(start, len(file), _BLOCK):
        block = file[block_start : block_start + _BLOCK].tobytes()
        for card in range(0, len(block), _CARD):
            keyword = block[card : card + 8]
            if keyword in _KEYWORDS or keyword[:5] == b"NAXIS":
                cards.append(block[card : card + _CARD])
            elif keyword == b"END     ":
                return tuple(cards), block_start + _BLOCK
    raise _Unreadable(f"it ends within the header of HDU {number}, which starts at offset {start}")


@lru_cache(maxsize=4096)
def _describe(cards: tuple[bytes, ...]) -> _Unit | None:
    """None if the cards make no sense."""
    header = {card[:8].rstrip(): card[9:].partition(b"/")[0].strip(b" '") for card in cards}
    try:
        bits, more, groups = int(header[b"BITPIX"]), int(header.get(b"PCOUNT", 0)), int(header.get(b"GCOUNT", 1))
        shape = tuple(int(header[b"NAXIS%d" % axis]) for axis in range(int(header[b"NAXIS"]), 0, -1))
        zero, scale = (float(header.get(key, unset).replace(b"D", b"E")) for key, unset in _SCALING)
    except (KeyError, ValueError):
        return None
    has_groups = header.get(b"GROUPS") == b"T"
    is_array = bool(shape) and not has_groups and header.get(b"XTENSION", b"IMAGE") == b"IMAGE"
    if (bits, 0) not in _TYPES or not all(0 <= count < 2**40 for count in (*shape, more, groups)):
        return None
    if is_array and (more, groups) != (0, 1):
        return None
    size = groups * (more + math.prod(shape[: len(shape) - has_groups])) * abs(bits) // 8 if shape else 0
    is_plain = is_array and scale == 1 and (bits < 0 or b"BLANK" not in header)
    dtype = _TYPES.get((bits, zero)) if is_plain else None
    return _Unit(size, is_array or header.get(b"ZIMAGE") == b"T", shape, dtype, zero != 0)


def _plain_images(file: np.ndarray, wanted: tuple[int, ...]) -> list[_FitsImage] | None:
    """None if anything needs decoding."""
    view, images, start = file.data, {}, 0
    if view[:2] == b"\x1f\x8b":
        return None
    if view[:6] != b"SIMPLE":
        raise _Unreadable("it is not a FITS file")
    for number in range(1, max(wanted) + 1):
        cards, start = _read_header(view, start, number)
        if (unit := _describe(cards)) is None:
            raise _Unreadable(f"the header of HDU {number} is damaged")
        if unit.size > max(len(view) - start, 0):
            raise _Unreadable(f"it is cut short: HDU {number} needs {unit.size} bytes from offset {start}")
        if number in wanted and not unit.is_image:
            raise _Unreadable(f"HDU {number} holds no image. Choose another with 'hdu_indices'")
        if number in wanted and unit.dtype is not None:
            address = _native.address_of(file) + start
            images[number] = _FitsImage(address, unit.shape, unit.dtype, unit.dtype.itemsize, unit.flips_sign, file)
        start += -(-unit.size // _BLOCK) * _BLOCK
    return [images[number] for number in wanted] if images.keys() >= set(wanted) else None


def _decode(file: np.ndarray, wanted: tuple[int, ...]) -> list[_FitsImage]:
    if file.data[:2] == b"\x1f\x8b":
        try:
            file = np.frombuffer(gzip.decompress(file.data), np.uint8)
        except (OSError, EOFError, zlib.error) as error:
            raise _Unreadable(f"its gzip compression is damaged ({error})") from None
        if images := _plain_images(file, wanted):
            return images
    fits = require_module("astropy.io.fits", "fits", "Reading FITS images that are scaled, tiled or have BLANK")

    def decode(unit: Any, number: int) -> _FitsImage:
        if "BLANK" not in unit.header:
            return _decoded(unit.data)
        # With uint=True, astropy keeps some offset integers as integers, which have no NaN.
        return _decoded(fits.getdata(io.BytesIO(file.data), number - 1, memmap=False, uint=False), has_blank=True)

    try:
        with fits.open(io.BytesIO(file.data), memmap=False) as units:
            return [decode(units[number - 1], number) for number in wanted]
    except MemoryError:
        raise
    except Exception as error:
        raise_if_machine_failed(getattr(error, "errno", None))  # it may load a part of itself only now
        raise _Unreadable(f"astropy cannot decode it ({error})") from None
