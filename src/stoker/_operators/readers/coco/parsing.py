"""Turns the text of a COCO annotation file into flat tables, in the file's order."""

import json
import re
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np

from stoker import _native
from stoker._operators.readers.coco.tables import Groups

_CHUNK = 1024  # entries that are Python objects at one time
_FIRST_TEXT = -(2**63)  # an id that is no int64 becomes this plus its place among such ids
_NUMBERS = range(_FIRST_TEXT + 2**32, 2**63)
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")
_FLAGS = {"true": 1, "True": 1, "false": 0, "False": 0, "1": 1, "0": 0, "1.0": 1, "0.0": 0, None: 0}

_Id = int | float | str
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _Category(msgspec.Struct, gc=False):
    id: _Id


class _Image(_Category):
    file_name: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z")]
    width: _Count | None = None
    height: _Count | None = None


class _Mask(msgspec.Struct, gc=False):
    size: tuple[_Count, _Count] | None = None


class _MaskWithRuns(_Mask):
    counts: str | list[Annotated[int, msgspec.Meta(ge=0, lt=2**32)]] = []


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | float | str | None = None
    area: Any = None


class _AnnotationWithPolygons(_Annotation):
    segmentation: list[float | list[float]] | _Mask | None = None


class _AnnotationWithRuns(_Annotation):
    segmentation: list[float | list[float]] | _MaskWithRuns | None = None


_ROW = np.dtype([("image", "i8"), ("category", "i8"), ("box", "f4", 4), ("area", "f8"), ("is_crowd", "?")])


class Tables:
    """Sizes are (width, height), and zero if not given. Polygons and runs are read only on request."""

    def __init__(self, sections: Any, polygons: bool, runs: bool) -> None:
        """`sections` holds JSON that is yet to be decoded, or what Python's json made of it."""
        if not isinstance(sections, dict):
            raise ValueError("a COCO file, unlike a list of results, must be an object, in { and }")
        self._keys: dict[str, int] = {}
        self._vertices, self._runs = bytearray(), bytearray()
        self._lengths, self._polygon_counts, self._run_counts, self._mask_sizes = (array("i") for _ in range(4))
        kind = _AnnotationWithRuns if runs else _AnnotationWithPolygons if polygons else _Annotation
        rows = [np.empty(0, _ROW)]
        for start, chunk in _chunks(sections, "annotations", kind):
            rows.append(self._annotation_rows(start, chunk))
            if polygons:
                self._add_masks(start, chunk)
        images = [image for _, chunk in _chunks(sections, "images", _Image) for image in chunk]
        categories = [category.id for _, chunk in _chunks(sections, "categories", _Category) for category in chunk]
        self.image_ids = self._ids("images", 0, [image.id for image in images])
        self.categories = self._ids("categories", 0, categories)
        self.texts = {key: _encode(text) for text, key in self._keys.items()}
        self.sizes = np.array([(image.width or 0, image.height or 0) for image in images], np.int32)
        self.names = _encode("".join([image.file_name + "\0" for image in images]))
        self.annotations = np.concatenate(rows)
        # With a group or a row for each annotation.
        self.polygon_lengths = Groups(np.array(self._lengths) // 2, np.array(self._polygon_counts))
        vertices = np.frombuffer(self._vertices, np.float32).reshape(-1, 2)
        self.vertices = Groups(vertices, self.polygon_lengths.totals(self.polygon_lengths.rows))
        self.runs = Groups(np.frombuffer(self._runs, np.uint32), np.array(self._run_counts))
        self.mask_sizes = np.array(self._mask_sizes).reshape(-1, 2)[:, ::-1]

    def _ids(self, section: str, start: int, ids: list[Any]) -> np.ndarray:
        """7, 7.0 and "7" are one id. "007" is another."""
        if set(map(type, ids)) == {int} and min(ids) in _NUMBERS and max(ids) in _NUMBERS:
            return np.array(ids, np.int64)
        keys = []
        for index, value in enumerate(ids, start):
            if isinstance(value, float) and not (value.is_integer() and abs(value) < 2**53):
                raise ValueError(f"{section}[{index}]: an id must be a whole number or a string, not {value}")
            text = str(int(value) if isinstance(value, float) else value)
            is_number = _WHOLE.fullmatch(text) and int(text) in _NUMBERS
            keys.append(int(text) if is_number else self._keys.setdefault(text, _FIRST_TEXT + len(self._keys)))
        return np.array(keys, np.int64)

    def _annotation_rows(self, start: int, entries: list[Any]) -> np.ndarray:
        rows = np.empty(len(entries), _ROW)
        rows["image"] = self._ids("annotations", start, [entry.image_id for entry in entries])
        rows["category"] = self._ids("annotations", start, [entry.category_id for entry in entries])
        rows["box"] = _floats([entry.bbox for entry in entries]).reshape(-1, 4)
        _require(np.isfinite(rows["box"]).all(axis=1), start, "a value of 'bbox' must be finite")
        rows["area"] = [
            entry.area if type(entry.area) in (int, float) and abs(entry.area) < 1e30 else 0 for entry in entries
        ]
        flags = [_FLAGS.get(entry.iscrowd, entry.iscrowd) for entry in entries]
        _require(
            [type(flag) is not str and flag == flag for flag in flags], start, "'iscrowd' must be 0, 1, true or false"
        )
        rows["is_crowd"] = flags
        return rows

    def _add_masks(self, start: int, entries: list[Any]) -> None:
        parts, counts = [], []
        for index, entry in enumerate(entries, start):
            mask, outlines, size, run_count = entry.segmentation, [], None, 0
            if isinstance(mask, _Mask):
                size, run_count = mask.size, self._add_runs(index, mask) if isinstance(mask, _MaskWithRuns) else 0
            elif mask:
                outlines = _polygons(index, mask)
            parts += outlines
            counts.append(len(outlines))
            self._run_counts.append(run_count)
            self._mask_sizes.extend(size or (0, 0))
        lengths, coordinates = list(map(len, parts)), _floats(parts)
        if not (is_finite := np.isfinite(coordinates)).all():
            index = start + np.arange(len(entries)).repeat(counts).repeat(lengths)[is_finite.argmin()]
            raise ValueError(f"annotations[{index}]: a polygon's coordinate must be finite")
        self._vertices += coordinates.data
        self._lengths.extend(lengths)
        self._polygon_counts.extend(counts)

    def _add_runs(self, index: int, mask: _MaskWithRuns) -> int:
        if isinstance(mask.counts, list):
            runs = np.array(mask.counts, np.uint32)
        elif (expanded := _native.expand_runs(_encode(mask.counts))) is not None:
            runs = np.frombuffer(expanded, np.uint32)
        else:
            raise ValueError(f"annotations[{index}]: a mask's compressed 'counts' are damaged")
        if (mask.size or len(runs)) and not (mask.size and mask.size[0] * mask.size[1] == runs.sum()):
            raise ValueError(
                f"annotations[{index}]: a mask's 'counts' total {runs.sum()}, which must be the product of its 'size'"
            )
        self._runs += runs.data
        return len(runs)


def parse(text: bytes | memoryview, polygons: bool, runs: bool) -> Tables:
    """`text` is UTF-8."""
    try:
        return Tables(msgspec.json.decode(text, type=dict[str, msgspec.Raw] | list[msgspec.Raw]), polygons, runs)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Tables(_load_loosely(text), polygons, runs)


def _load_loosely(text: bytes | memoryview) -> Any:
    """Python writes what is not strictly JSON: NaN, and file names that are not UTF-8.

    Its own reader is several times slower, but takes those, and says where other text goes wrong.
    """
    if not bytes(text[-4096:]).rstrip().endswith((b"}", b"]")):
        raise ValueError("it does not end with the } of a JSON object: it is cut short, or is not JSON")
    try:
        return json.loads(str(text, "utf-8", "surrogateescape"), strict=False)
    except json.JSONDecodeError as error:
        problem = "there is more text after the JSON object" if error.msg == "Extra data" else error.msg
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            problem = "the file ends too soon; it may be cut short"
        raise ValueError(f"line {error.lineno}, column {error.colno}: {problem}") from None


def _chunks(sections: dict[str, Any], name: str, kind: type) -> Iterator[tuple[int, list[Any]]]:
    """A section's entries, as instances of `kind`, with the place of each chunk's first."""
    section: Any = sections.get(name)
    load: Callable[[Any], Any] = partial(msgspec.convert, type=kind, strict=False)
    if isinstance(section, msgspec.Raw):
        is_list = memoryview(section)[:1] == b"["
        section = msgspec.json.decode(section, type=list[msgspec.Raw] if is_list else Any)
        load = msgspec.json.Decoder(kind, strict=False).decode
    if section is None:
        return
    if not isinstance(section, list):
        raise ValueError(f"'{name}' must be a list")
    for start in range(0, len(section), _CHUNK):
        chunk: list[Any] = []
        try:
            chunk.extend(map(load, section[start : start + _CHUNK]))
        except msgspec.ValidationError as error:
            raise ValueError(f"{name}[{start + len(chunk)}]{_reword(str(error))}") from None
        yield start, chunk


def _reword(message: str) -> str:
    """One of msgspec's, to follow the name of an entry."""
    problem, _, path = message.replace("`", "'").partition(" - at '$")
    if field := problem.partition("missing required field ")[2]:
        return f" has no {field}"
    if path == ".bbox'":
        return ": 'bbox' must be four numbers, [x, y, width, height]"
    if path == ".file_name'":
        return ": 'file_name' must be a string that is not empty, and has no NUL"
    return f"{path[:-1]}: {problem[0].lower()}{problem[1:]}"


def _polygons(index: int, mask: list[Any]) -> list[list[float]]:
    """`mask` is a list of polygons, or as some tools write it, the coordinates of just one."""
    if type(mask[0]) is float and list not in map(type, mask):
        mask = [mask]
    for part in mask:
        if type(part) is float or len(part) % 2:
            raise ValueError(f"annotations[{index}]: a polygon must be a list with an x and a y for each vertex")
    return mask if all(mask) else list(filter(None, mask))


def _floats(lists: list[Any]) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.fromiter(chain.from_iterable(lists), np.float32)


def _require(holds: Any, start: int, problem: str) -> None:
    if not np.all(holds):
        raise ValueError(f"annotations[{start + np.argmin(holds)}]: {problem}")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
