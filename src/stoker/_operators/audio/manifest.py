"""Reads NeMo's manifests: one JSON object for each utterance."""

import filecmp
import json
import math
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from stoker import _storage
from stoker._storage.files import FileFinder
from stoker._storage.paths import missing_path_remedy
from stoker._storage.text import NOT_UTF8, NotText, read_text

_KEYS = ("audio_filepath", "offset", "duration", "text")
_BETWEEN_ENTRIES = re.compile(r"[\s,\[\]\ufeff\x1a]*")  # so that an array of entries, or joined files, work too
_PATHS_TRIED = 16


class Utterance(NamedTuple):
    path: str
    offset: float
    duration: float  # infinite if the manifest does not say
    text: bytes


def read_manifest(path: str) -> list[Utterance]:
    """The paths in the result are absolute."""
    text, utterances = _read_text(path), []
    decode, place = json.JSONDecoder(object_pairs_hook=_fields).raw_decode, 0
    while (place := _BETWEEN_ENTRIES.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        try:
            entry, end = decode(text, place)
            utterances.append(_utterance(entry))
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, place) + 1
            cause = f"it is not JSON ({error}). Write one object a line" if hasattr(error, "pos") else error
            raise ValueError(f"the manifest {path!r}, line {line}: {cause}.") from None
        place = end
    if not utterances:
        raise ValueError(f"the manifest {path!r} lists no audio. Write one JSON object a line.")
    root = _root_for(path, (utterance.path for utterance in utterances))
    return [Utterance(_storage.join(root, name), *rest) for name, *rest in utterances]  # type: ignore[arg-type]


def _read_text(path: str) -> str:
    try:
        text = read_text(path)
    except FileNotFoundError:
        raise FileNotFoundError(f"the manifest {path!r} does not exist. {missing_path_remedy(path)}") from None
    except IsADirectoryError:
        raise ValueError(f"the manifest {path!r} is a folder. Name the JSON file in it.") from None
    except NotText as error:
        raise ValueError(f"the manifest {path!r}, {error}. Save it as UTF-8.") from None
    if stray := NOT_UTF8.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        raise ValueError(f"the manifest {path!r}, line {line}: it is not UTF-8 text. Save it as UTF-8.")
    return text


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key in _KEYS:
            if any(name == key and value != fields[key] for name, value in pairs):
                raise ValueError(f"'{key}' is given twice, with different values. Keep one")
    return fields


def _utterance(entry: Any) -> Utterance:
    if not isinstance(entry, dict):
        raise ValueError(f'an entry must be an object such as {{"audio_filepath": "a.wav"}}, not {entry!r:.40}')
    for name in entry.keys() - _KEYS:
        if (meant := name.strip().lower()) in _KEYS and meant not in entry:
            raise ValueError(f"the key {name!r} would be passed over. Write it as '{meant}'")
    path, text = entry.get("audio_filepath"), entry.get("text")
    if not isinstance(path, str) or not path or b"\0" in os.fsencode(path):
        raise ValueError(f"each entry needs a path as its 'audio_filepath', but this one has {path!r:.60}")
    if not isinstance(text, str | None):
        raise ValueError(f"'text' must be a string, not {text!r:.40}")
    offset, duration = _seconds(entry, "offset"), _seconds(entry, "duration")
    if offset < 0:
        raise ValueError(f"'offset' must not be negative, but it is {offset}")
    return Utterance(path, offset, duration if duration > 0 else math.inf, (text or "").encode())


def _seconds(entry: dict[str, Any], key: str) -> float:
    value = entry.get(key)
    try:
        seconds = 0.0 if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        seconds = math.nan
    if isinstance(value, bool) or not math.isfinite(seconds):
        raise ValueError(f"'{key}' must be a number of seconds, not {value!r:.40}")
    return seconds


def _root_for(manifest: str, paths: Iterator[str]) -> str:
    """Where relative paths start: in the working directory if the files are there, or else beside the manifest."""
    roots, finder = (os.getcwd(), os.path.dirname(_storage.anchored(manifest))), FileFinder()
    relative = (path for path in paths if not (os.path.isabs(path) or _storage.is_remote(path)))
    for path, _ in zip(relative, range(_PATHS_TRIED), strict=False):
        here, beside = (_storage.join(root, path) for root in roots)
        if os.path.isfile(here) and os.path.isfile(beside) and not filecmp.cmp(here, beside, shallow=False):
            raise ValueError(
                f"the manifest {manifest!r} lists {path!r}, which may be {here!r} or {beside!r}, and they differ. "
                "Write absolute paths in it, or run from another folder."
            )
        for root, candidate in zip(roots, (here, beside), strict=True):
            if finder.exists(candidate):
                return root
    return roots[1]
