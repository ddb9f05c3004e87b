"""Preprocessed annotations, in DALI's format, so that either library reads what the other saved.

Each .dat file is a uint32 count, then that many little-endian entries. The exceptions are filenames.dat, with a name on
each line, and masks_rles.dat, whose entries are a uint64 height, width and count, then that many uint32 run lengths.
Image ids that do not fit in original_ids.dat, which is int32, are in original_ids.npy instead.
DALI saves widths.dat and heights.dat only with masks. We always do: they tell which way up an image was labelled.
"""

import io
import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np

from stoker import _storage
from stoker._files import replace_file
from stoker._operators.readers.coco.tables import Annotations, Groups, Outlines

_TYPES = {
    **dict.fromkeys(("boxes", "vertices"), "<f4"),
    **dict.fromkeys(("labels", "offsets", "counts", "original_ids", "widths", "heights", "masks_rles_idx"), "<i4"),
    **dict.fromkeys(("polygon_offset", "polygons_count", "vertices_offset", "vertices_count"), "<i8"),
    **dict.fromkeys(("masks_offset", "mask_count"), "<i8"),
    "polygon_data": "<i4",
}
_COLUMNS = {"vertices": 2, "polygon_data": 3}
_WIDE_IDS = "original_ids.npy"
_RUNS = "masks_rles.dat"
_RUNS_HEADER = struct.Struct("<3Q")


def save(folder: str, data: Annotations, saves_ids: bool, is_relative: bool) -> None:
    if _storage.is_remote(folder):
        raise ValueError(
            f"preprocessed annotations are saved to a local folder, not {folder!r}. Upload them afterwards."
        )
    if b"\n" in data.names:
        raise ValueError("preprocessed annotations cannot hold a file name with a line break.")
    assert data.ids is not None and data.sizes is not None
    arrays = {"boxes": data.boxes.rows.ravel(), "labels": data.labels.rows}
    arrays |= {"offsets": data.labels.starts, "counts": data.labels.counts}
    arrays |= {"widths": data.sizes[:, 0], "heights": data.sizes[:, 1]}
    files = {"filenames.dat": data.names.replace(b"\0", b"\n")}
    if saves_ids and data.ids.dtype == np.int32:
        arrays["original_ids"] = data.ids
    elif saves_ids:
        np.save(buffer := io.BytesIO(), data.ids)
        files[_WIDE_IDS] = buffer.getvalue()
    if data.polygons:
        parts, vertices = data.polygons
        arrays |= {"polygon_data": parts.rows, "polygon_offset": parts.starts, "polygons_count": parts.counts}
        arrays |= {"vertices": vertices.rows, "vertices_offset": vertices.starts, "vertices_count": vertices.counts}
        if data.runs and is_relative:
            arrays["vertices"] = vertices.rows / vertices.spread(data.sizes.astype(np.float32))
    if data.runs:
        parts = data.runs.parts
        arrays |= {"masks_rles_idx": parts.rows[:, 0], "masks_offset": parts.starts, "mask_count": parts.counts}
        files[_RUNS] = _pack_runs(data.runs, data.sizes)
    for name, array in arrays.items():
        files[f"{name}.dat"] = struct.pack("<I", len(array)) + array.astype(_TYPES[name]).tobytes()

    os.makedirs(folder, exist_ok=True)
    for name in {_WIDE_IDS, _RUNS, *(f"{name}.dat" for name in _TYPES)} - files.keys():
        Path(folder, name).unlink(missing_ok=True)  # left by an earlier save, it would be read with these
    for name, contents in files.items():
        replace_file(Path(folder, name), contents)  # every rank may be saving at once


def _pack_runs(runs: Outlines, sizes: np.ndarray) -> bytes:
    ranges = runs.parts.rows[:, 1:] + runs.parts.spread(runs.values.starts)[:, None]
    pieces = [struct.pack("<I", len(ranges))]
    for (start, end), (width, height) in zip(ranges.tolist(), runs.parts.spread(sizes).tolist(), strict=True):
        pieces += [_RUNS_HEADER.pack(height, width, end - start), runs.values.rows[start:end].tobytes()]
    return b"".join(pieces)


def load(folder: str, ids: bool, polygons: bool, runs: bool) -> Annotations:
    saved = _Folder(folder)
    labels = saved.groups(saved.array("labels"), "offsets", "counts")
    boxes = saved.array("boxes")
    saved.expect(len(boxes) == 4 * len(labels.rows), "boxes.dat")
    data = Annotations(saved.names, Groups(boxes.reshape(-1, 4), labels.counts), labels)
    if ids:
        data.ids = saved.ids()
    if polygons:
        data.polygons = Outlines(
            saved.groups(saved.array("polygon_data"), "polygon_offset", "polygons_count"),
            saved.groups(saved.array("vertices"), "vertices_offset", "vertices_count"),
        )
        saved.check_parts(data.polygons, labels, "polygon_data.dat")
    data.sizes = saved.sizes(needed=runs)
    if runs:
        data.runs = saved.runs(data.sizes)
        saved.check_parts(data.runs, labels, "masks_rles_idx.dat")
        # The format does not record ratio=True, but no data set in pixels keeps to the corner pixel of its images.
        if data.polygons and np.abs(boxes).max(initial=0) < 2 < data.sizes.max():
            vertices = data.polygons.values
            vertices.rows = vertices.rows * vertices.spread(data.sizes.astype(np.float32))
    return data


class _Folder:
    def __init__(self, path: str) -> None:
        self._path = path
        lines = self._read("filenames.dat").replace(b"\r\n", b"\n")
        self.expect(lines.endswith(b"\n") and b"\0" not in lines, "filenames.dat")
        self.names, self._image_count = lines.replace(b"\n", b"\0"), lines.count(b"\n")

    def expect(self, holds: bool | np.bool_, name: str) -> None:
        if not holds:
            raise ValueError(f"{name} in {self._path!r} is damaged, or belongs to other annotations. Save them again.")

    def _read(self, name: str) -> bytes:
        try:
            with _storage.open_binary(os.path.join(self._path, name)) as file:
                return file.read()
        except FileNotFoundError:
            raise FileNotFoundError(
                f"there is no {name} in {self._path!r}. Save preprocessed annotations there, with the same "
                "'image_ids', 'polygon_masks' and 'pixelwise_masks' as they are read with."
            ) from None

    def array(self, name: str) -> np.ndarray:
        contents, dtype, columns = self._read(f"{name}.dat"), np.dtype(_TYPES[name]), _COLUMNS.get(name)
        count = int.from_bytes(contents[:4], "little")
        self.expect(len(contents) in (0, 4 + count * dtype.itemsize * (columns or 1)), f"{name}.dat")
        values = np.frombuffer(memoryview(contents)[4:], dtype)
        return values.reshape(-1, columns) if columns else values

    def for_each_image(self, name: str) -> np.ndarray:
        values = self.array(name)
        self.expect(len(values) == self._image_count, f"{name}.dat")
        return values

    def groups(self, rows: np.ndarray, starts: str, counts: str) -> Groups:
        groups = Groups(rows, self.for_each_image(counts))
        fit = ((groups.counts >= 0) & (groups.counts <= len(rows))).all() and groups.counts.sum() == len(rows)
        self.expect(fit and (groups.starts == self.for_each_image(starts)).all(), f"{starts}.dat or {counts}.dat")
        return groups

    def check_parts(self, outlines: Outlines, labels: Groups, name: str) -> None:
        parts = outlines.parts
        box, start, end = parts.rows.T
        self.expect(((box >= 0) & (box < parts.spread(labels.counts))).all(), name)
        self.expect(((start >= 0) & (start <= end) & (end <= parts.spread(outlines.values.counts))).all(), name)

    def ids(self) -> np.ndarray:
        with suppress(FileNotFoundError):
            ids = np.load(io.BytesIO(self._read(_WIDE_IDS)), allow_pickle=False)
            self.expect(ids.shape == (self._image_count,) and ids.dtype.kind in "iuS", _WIDE_IDS)
            return ids
        return self.for_each_image("original_ids")

    def sizes(self, needed: bool) -> np.ndarray:
        """Zeros if they were not saved."""
        if not needed:
            with suppress(FileNotFoundError, PermissionError):  # a bucket that cannot be listed gives the latter
                if len(self.array("widths")):
                    return self.sizes(needed=True)
            return np.zeros((self._image_count, 2), np.int32)
        sizes = np.stack([self.for_each_image("widths"), self.for_each_image("heights")], axis=1)
        self.expect((sizes >= 0).all(), "widths.dat or heights.dat")
        return sizes

    def runs(self, sizes: np.ndarray) -> Outlines:
        boxes = self.groups(self.array("masks_rles_idx"), "masks_offset", "mask_count")
        contents, offset, masks = self._read(_RUNS), 4, []
        for size in boxes.spread(sizes).tolist():
            self.expect(offset + _RUNS_HEADER.size <= len(contents), _RUNS)
            height, width, count = _RUNS_HEADER.unpack_from(contents, offset)
            offset += _RUNS_HEADER.size + 4 * count
            self.expect(offset <= len(contents) and [width, height] == size, _RUNS)
            masks.append(np.frombuffer(contents, "<u4", count, offset - 4 * count))
            self.expect(masks[-1].sum() == width * height, _RUNS)
        lengths = np.array(list(map(len, masks)), np.int64)
        values = Groups(np.concatenate([np.empty(0, np.uint32), *masks]), boxes.totals(lengths))
        ends = lengths.cumsum() - boxes.spread(values.starts)
        return Outlines(
            Groups(np.stack([boxes.rows, ends - lengths, ends], axis=1).astype(np.int32), boxes.counts), values
        )
