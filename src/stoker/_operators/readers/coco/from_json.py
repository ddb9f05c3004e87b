"""Reading and checking a COCO annotation file."""

import gzip
import os
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stoker import _storage
from stoker._imports import import_on_use
from stoker._operators.readers.coco import box_forms
from stoker._operators.readers.coco.tables import Annotations, Groups, Outlines
from stoker._storage.text import as_utf8

if TYPE_CHECKING:
    from stoker._operators.readers.coco.parsing import Tables

_INT32 = np.iinfo(np.int32)


@dataclass(frozen=True)
class CocoOptions:
    """The reader's arguments of these names."""

    images: Sequence[str] | None
    ltrb: bool
    ratio: bool
    size_threshold: float
    skip_empty: bool
    include_iscrowd: bool
    avoid_class_remapping: bool
    check_boxes: bool


def read_json(path: str, options: CocoOptions, polygons: bool, runs: bool) -> Annotations:
    parse = import_on_use("stoker._operators.readers.coco.parsing").parse  # it loads msgspec
    try:
        return _AnnotationFile(path, parse(_read_text(path), polygons, runs)).arrange(options, polygons, runs)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read the annotations in {path!r}: {str(error).rstrip('.')}.") from None


def _read_text(path: str) -> bytes | memoryview:
    """As UTF-8, with no byte order mark."""
    with _storage.open_binary(path) as file:
        text = file.read()
    if text.startswith(b"\x1f\x8b"):
        try:
            text = gzip.decompress(text)
        except (OSError, EOFError, zlib.error) as error:
            raise ValueError(f"it is a damaged gzip file ({error})") from None
    return as_utf8(text)


def _places(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` first is in `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = keys.argsort(kind="stable")
    places = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


class _AnnotationFile:
    def __init__(self, path: str, tables: "Tables") -> None:
        self.path, self.tables, self.texts = path, tables, tables.texts
        self.image_ids, self.annotations, self.categories = tables.image_ids, tables.annotations, tables.categories
        blob = np.frombuffer(tables.names, np.uint8)
        self.names = Groups(blob, np.diff(np.flatnonzero(blob == 0), prepend=-1))
        if not len(self.image_ids):
            raise ValueError("it lists no 'images'")
        for name, ids in (("images", self.image_ids), ("categories", self.categories)):
            if (repeats := np.flatnonzero(_places(ids, ids) != np.arange(len(ids)))).size:
                raise ValueError(f"{name}[{repeats[0]}] repeats the id {self.show(ids[repeats[0]])}. Give each its own")

    def show(self, key: int) -> str:
        return repr(self.texts[key].decode(errors="replace")) if key in self.texts else str(key)

    def arrange(self, options: CocoOptions, polygons: bool, runs: bool) -> Annotations:
        ids, labels = self._output_ids(), self._labels(options.avoid_class_remapping)
        owners, has_mended_boxes = self._owners(), False
        if options.check_boxes:
            self._check_boxes(np.flatnonzero(owners >= 0), self.tables.sizes[owners[owners >= 0]])
            has_mended_boxes = box_forms.mend_backward(self.annotations["box"])
        by_image = self._annotations_by_image(owners, options)
        chosen = ids.argsort(kind="stable") if options.images is None else self._named(options.images)
        if options.skip_empty:
            chosen = chosen[by_image.counts[chosen] > 0]
            if not len(chosen):
                raise ValueError("no image has a box, so skip_empty=True leaves nothing to read")
        kept, sizes = by_image.take(chosen), self.tables.sizes[chosen]
        if (options.ratio or runs) and not sizes.all():
            index = chosen[sizes.all(axis=1).argmin()]
            raise ValueError(f"images[{index}] has no 'width' or 'height', which 'ratio' and 'pixelwise_masks' need")

        boxes = self.annotations["box"][kept.rows]
        lies_across = kept.totals(box_forms.lie_across(boxes, kept.spread(sizes))) > 0
        if options.ltrb:
            boxes[:, 2:] += boxes[:, :2]
        if options.ratio:
            boxes /= kept.spread(np.tile(sizes, 2).astype(np.float32))
        names = self.names.take(chosen).rows.tobytes()
        result = Annotations(
            names, Groups(boxes, kept.counts), Groups(labels[kept.rows], kept.counts), ids[chosen], sizes
        )
        result.lies_across, result.has_mended_boxes = lies_across, has_mended_boxes
        if polygons and not runs:
            self._require_polygons(kept.rows)
        if polygons:
            result.polygons = _outlines(kept, self.tables.polygon_lengths, self.tables.vertices)
            if options.ratio and not runs:
                result.polygons.values.rows /= result.polygons.values.spread(sizes.astype(np.float32))
        if runs:
            self._check_mask_sizes(kept.rows, kept.spread(sizes))
            counts = self.tables.runs.counts
            result.runs = _outlines(kept, Groups(counts[counts > 0], counts > 0), self.tables.runs)
        return result

    def _output_ids(self) -> np.ndarray:
        """In the first of int32, int64 and uint64 that holds them all, or else as text."""
        ids = self.image_ids
        if not self.texts or self.texts.keys().isdisjoint(ids.tolist()):
            return ids.astype(np.int32 if ids.min() >= _INT32.min and ids.max() <= _INT32.max else np.int64)
        texts = [self.texts.get(key, b"%d" % key) for key in ids.tolist()]
        if all(text.isdigit() and len(text) <= 20 and b"%d" % (int(text) % 2**64) == text for text in texts):
            return np.array(list(map(int, texts)), np.uint64)
        if max(map(len, texts)) > 1024:
            raise ValueError("an image's id is over 1024 characters long")
        return np.array(texts, np.bytes_)

    def _labels(self, keeps_ids: bool) -> np.ndarray:
        ids = self.annotations["category"]
        places = _places(self.categories, ids)
        if (places < 0).any() and (len(self.categories) or not keeps_ids):
            index = places.argmin()
            raise ValueError(
                f"annotations[{index}] has the category {self.show(ids[index])}, which is not in 'categories'. "
                "Add it there, or remove the annotation"
            )
        labels = (ids if keeps_ids else places + 1).astype(np.int32)
        if keeps_ids and (labels != ids).any():
            found = self.show(ids[labels != ids][0])
            raise ValueError(f"the category {found} cannot be an int32 label. Leave out 'avoid_class_remapping'")
        return labels

    def _owners(self) -> np.ndarray:
        """The place of each annotation's image, or -1."""
        owners = _places(self.image_ids, self.annotations["image"])
        if (strays := np.flatnonzero(owners < 0)).size:
            first = f"annotations[{strays[0]}] has the image_id {self.show(self.annotations['image'][strays[0]])}"
            if len(strays) == len(owners):
                raise ValueError(f"no annotation belongs to any of its 'images': {first}")
            message = f"{len(strays)} annotation(s) in {self.path!r} are passed over, for want of an image: {first}."
            warnings.warn(message, stacklevel=1)
        return owners

    def _annotations_by_image(self, owners: np.ndarray, options: CocoOptions) -> Groups:
        """The indices of those that are wanted, in the file's order within each image."""
        wanted = (owners >= 0) & (self.annotations["box"][:, 2:] >= np.float32(options.size_threshold)).all(axis=1)
        if not options.include_iscrowd:
            wanted &= self.annotations["is_crowd"] == 0
        indices, owners = np.flatnonzero(wanted), owners[wanted]
        return Groups(indices[owners.argsort(kind="stable")], np.bincount(owners, minlength=len(self.image_ids)))

    def _check_boxes(self, indices: np.ndarray, sizes: np.ndarray) -> None:
        boxes = self.annotations["box"][indices]
        if (first := box_forms.find_fractions(boxes, sizes)) is not None:
            form, remedy = "fractions of their images", "Multiply them by the images' widths and heights"
        elif (first := box_forms.find_corners(boxes, sizes, self.annotations["area"][indices])) is not None:
            form, remedy = "corners, [left, top, right, bottom]", "Subtract the first two values from the last two"
        else:
            return
        values, size = ", ".join(f"{value:g}" for value in boxes[first]), sizes[first]
        raise ValueError(
            f"its boxes look like {form}: annotations[{indices[first]}] has [{values}]"
            + f" in an image of {size[0]}x{size[1]}" * bool(size.all())
            + f". A 'bbox' must be [left, top, width, height] in pixels, whatever 'ratio' and 'ltrb' ask for. "
            f"{remedy}, or pass check_boxes=False to take them as they are"
        )

    def _require_polygons(self, indices: np.ndarray) -> None:
        """COCO's crowds have run lengths, and programs that ask for polygons expect to go without those."""
        is_lost = self.tables.mask_sizes[indices].all(axis=1) & ~self.annotations["is_crowd"][indices]
        if is_lost.any():
            raise ValueError(
                f"annotations[{indices[is_lost.argmax()]}] has a run-length mask, which has no polygons to give. "
                "Use pixelwise_masks=True, or convert the masks to polygons"
            )

    def _named(self, names: Sequence[str]) -> np.ndarray:
        places = {name: place for place, name in enumerate(self.tables.names.split(b"\0")[:-1])}
        try:
            return np.array([places[os.fsencode(name)] for name in names])
        except KeyError as error:
            raise ValueError(
                f"'images' names {os.fsdecode(error.args[0])!r}, which is no image's 'file_name'"
            ) from None

    def _check_mask_sizes(self, indices: np.ndarray, sizes: np.ndarray) -> None:
        found = self.tables.mask_sizes[indices]
        wrong = np.flatnonzero((self.tables.runs.counts[indices] > 0) & (found != sizes).any(axis=1))
        if wrong.size:
            raise ValueError(
                f"annotations[{indices[wrong[0]]}] has a mask of size {found[wrong[0], ::-1].tolist()}, but its "
                f"image's height and width are {sizes[wrong[0], ::-1].tolist()}"
            )


def _outlines(kept: Groups, lengths: Groups, values: Groups) -> Outlines:
    """`kept` lists each image's annotations. The other two have a group for each annotation of the file."""
    lengths, values = lengths.take(kept.rows), values.take(kept.rows)
    values = Groups(values.rows, kept.totals(values.counts))
    parts = Groups(np.empty((len(lengths.rows), 3), np.int32), kept.totals(lengths.counts))
    parts.rows[:, 0] = lengths.spread(np.arange(len(kept.rows)) - kept.spread(kept.starts))
    parts.rows[:, 2] = lengths.rows.cumsum(dtype=np.int64) - parts.spread(values.starts)
    parts.rows[:, 1] = parts.rows[:, 2] - lengths.rows
    return Outlines(parts, values)
