"""fn.readers.coco."""

import dataclasses
import os
import zlib
from pathlib import Path
from typing import ClassVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.node import warn
from stoker._operators.readers.coco import from_json, preprocessed
from stoker._operators.readers.coco.tables import Annotations, Groups
from stoker._operators.readers.coco.turns import Turns
from stoker._operators.readers.contents import Contents
from stoker._operators.readers.reader import Reader
from stoker._storage.files import FileFinder
from stoker._storage.paths import PathTable, checked_root
from stoker._storage.urls import join

_MOST_MASK_PIXELS = 1 << 28
_JSON_OPTIONS = [field.name for field in dataclasses.fields(from_json.CocoOptions)]


class Coco(Reader, name="readers.coco"):
    """Reads a data set in COCO's format, in the order of its image ids.

    The outputs are each image's file as bytes, its float32 boxes (N, 4) and their int32 labels (N,). Then, if asked
    for, come its polygons and vertices or its map of labels, and last its id.
    """

    renamed: ClassVar[dict[str, str]] = {
        "meta_files_path": "preprocessed_annotations",
        "dump_meta_files": "save_preprocessed_annotations",
        "dump_meta_files_path": "save_preprocessed_annotations_dir",
        "save_img_ids": "image_ids",
    }

    file_root = Arg(Path, REQUIRED, "The folder where the images' names start.")
    annotations_file = Arg(Path, "", "The JSON file, which may be gzipped.")
    images = Arg(Path, None, "Reads just the images with these names, in this order.", many=True)
    ltrb = Arg(bool, False, "Gives boxes as (left, top, right, bottom), instead of (left, top, width, height).")
    ratio = Arg(bool, False, "Gives boxes and vertices as fractions of the image, instead of pixels.")
    size_threshold = Arg(float, 0.1, "Leaves out boxes narrower or lower than this many pixels.")
    include_iscrowd = Arg(bool, True, "Keeps the annotations that are marked as crowds.")
    check_boxes = Arg(
        bool,
        True,
        "Refuses a file whose boxes are plainly fractions or corners, and mends those with a negative width or height.",
    )
    labelled_as = Arg(
        str,
        "auto",
        'Which way up images with an orientation tag were labelled: "stored" or "upright". By default their listed '
        "sizes tell. An image that was labelled as stored has its tag cleared, so that no decoder turns it.",
        choices=("auto", "stored", "upright"),
    )
    skip_empty = Arg(bool, False, "Leaves out images that have no boxes.")
    avoid_class_remapping = Arg(
        bool, False, "Labels are the category ids. By default they count from 1, in the order of the file's categories."
    )
    polygon_masks = Arg(
        bool,
        False,
        "Also gives int32 polygons (P, 3), each a box's index, a first vertex and the one past its last; and float32 "
        "vertices (V, 2). Run-length masks have no polygons.",
    )
    masks = Arg(bool, False, "Deprecated: like `polygon_masks`, but the ranges count coordinates, two to a vertex.")
    pixelwise_masks = Arg(
        bool, False, "Also gives an int32 map (H, W, 1) of labels: 0 for no object, and the larger where two overlap."
    )
    image_ids = Arg(
        bool,
        False,
        "Also gives each image's id, with shape (1,): as int32 if all fit, else 64 bits. Ids that are not numbers come "
        "as the bytes of their text.",
    )
    save_preprocessed_annotations = Arg(bool, False, "Saves the annotations in a form that loads faster.")
    save_preprocessed_annotations_dir = Arg(Path, "", "The folder to save them in.")
    preprocessed_annotations = Arg(Path, "", "A folder of saved annotations, to read instead of `annotations_file`.")

    @property
    def _gives_polygons(self) -> bool:
        return bool(self.polygon_masks or self.masks)

    @property
    def output_count(self) -> int:
        return 3 + 2 * self._gives_polygons + self.pixelwise_masks + self.image_ids

    def check(self) -> None:
        super().check()
        if bool(self.annotations_file) == bool(self.preprocessed_annotations):
            raise ValueError("give one of 'annotations_file' and 'preprocessed_annotations'.")
        if self.polygon_masks + self.masks + self.pixelwise_masks > 1:
            raise ValueError("only one of 'polygon_masks', 'masks' and 'pixelwise_masks' can be True.")
        if self.masks:
            warn("fn.readers.coco", "'masks' is deprecated. Use 'polygon_masks'.", DeprecationWarning)
        if self.images == ():
            raise ValueError("'images' is empty. Give at least one name, or None for all.")
        if self.save_preprocessed_annotations and not self.save_preprocessed_annotations_dir:
            raise ValueError("'save_preprocessed_annotations' needs 'save_preprocessed_annotations_dir' too.")
        for name in (*_JSON_OPTIONS, "save_preprocessed_annotations") if self.preprocessed_annotations else ():
            if getattr(self, name) == self.arguments[name].default:
                continue
            message = f"'{name}' does not apply to 'preprocessed_annotations'. Give it when they are saved."
            if name not in ("include_iscrowd", "avoid_class_remapping"):  # DALI lets these two pass
                raise ValueError(message)
            warn("fn.readers.coco", message)

    def open(self) -> int:
        root, data = checked_root(self.file_root), self._read_annotations()
        self._data, self.paths = data, PathTable(_as_stored(data.names, root), root)
        self._contents = Contents(self.paths)
        self._turns = Turns(data, self._contents.path, self.labelled_as == "stored", self.ratio or self.pixelwise_masks)
        if self.masks and data.polygons:
            data.polygons.parts.rows = data.polygons.parts.rows * np.array([1, 2, 2], np.int32)
        if self.pixelwise_masks and data.sizes is not None:
            largest = int(data.sizes.prod(axis=1, dtype=np.int64).argmax())
            width, height = data.sizes[largest].tolist()
            if width * height > _MOST_MASK_PIXELS:
                raise ValueError(
                    f"{self.paths.name(largest)!r} is listed as {width}x{height}, too large for a mask, "
                    "which may have 2**28 pixels."
                )
        if self.image_ids and data.ids is not None:
            self._ids = _id_samples(data.ids)
        return len(self.paths)

    def _read_annotations(self) -> Annotations:
        polygons, runs = self._gives_polygons or self.pixelwise_masks, self.pixelwise_masks
        if self.preprocessed_annotations:
            return preprocessed.load(self.preprocessed_annotations, self.image_ids, polygons, runs)
        options = from_json.CocoOptions(*(getattr(self, name) for name in _JSON_OPTIONS))
        data = from_json.read_json(self.annotations_file, options, polygons, runs)
        if self.save_preprocessed_annotations:
            preprocessed.save(self.save_preprocessed_annotations_dir, data, self.image_ids, self.ratio)
        return data

    def fingerprint(self) -> str:
        labels = self._data.labels
        return f"{self.paths.fingerprint()}-{zlib.crc32(labels.rows.data, zlib.crc32(labels.counts.data)):08x}"

    def listing_remedy(self) -> str:
        if not self._data.has_mended_boxes:
            return ""
        return "Boxes with a negative width or height are mended and kept. To leave them out, pass check_boxes=False."

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        data = self._data
        files = self._contents.read(call, indices, self.paths.names_of(indices))
        if self.labelled_as != "upright":
            files = self._turns.settle(call, indices, files)
        outputs = [data.boxes.batch(indices), data.labels.batch(indices)]
        if self.pixelwise_masks:
            outputs.append(self._paint(call, indices))
        elif data.polygons:
            outputs += [table.batch(indices) for table in data.polygons]
        if self.image_ids:
            outputs.append(self._ids.batch(indices))
        for output in outputs:
            output.sources = files.sources
        return [files, *outputs]

    def _paint(self, call: Call, indices: np.ndarray) -> Batch:
        data = self._data
        assert data.sizes is not None and data.polygons and data.runs
        shapes = np.ones((len(indices), 3), np.int64)
        shapes[:, :2] = data.sizes[indices, ::-1]
        output = call.allocate(shapes, DALIDataType.INT32, "HWC")
        output.holds_ids = True
        jobs = np.zeros(len(indices), _native.PAINT_MASKS_JOB)
        jobs["output"], jobs["height"], jobs["width"] = output.addresses, shapes[:, 0], shapes[:, 1]
        tables = (data.labels, *data.polygons, *data.runs)
        for field, table in zip(("labels", "polygons", "vertices", "run_masks", "runs"), tables, strict=True):
            jobs[field] = table.addresses(indices)
        jobs["polygon_count"], jobs["run_mask_count"] = (
            data.polygons.parts.counts[indices],
            data.runs.parts.counts[indices],
        )
        call.lane.keep(data)
        call.lane.submit(_native.paint_masks(jobs))
        return output


def _as_stored(names: bytes, root: str) -> bytes:
    """Undoes the backslashes of tools on Windows, unless the first file that has one is really named so."""
    if (place := names.find(b"\\")) < 0:
        return names
    first = names[names.rfind(b"\0", 0, place) + 1 : names.index(b"\0", place)]
    return names if FileFinder().exists(join(root, os.fsdecode(first))) else names.replace(b"\\", b"/")


def _id_samples(ids: np.ndarray) -> Groups:
    if ids.dtype.kind != "S":
        return Groups(ids, np.ones(len(ids)))
    lengths = np.strings.str_len(ids)
    return Groups(ids.view(np.uint8).reshape(len(ids), -1)[np.arange(ids.itemsize) < lengths[:, None]], lengths)
