"""`stoker index`: writes the index files that DALI's readers, and ours, take."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, BinaryIO

import typer

from stoker import _storage
from stoker._files import replace_file
from stoker._storage.formats import recordio, tar, tfrecord, webdataset
from stoker._storage.formats.container import Container, Index, Warn, open_container
from stoker._tools.terminal import Terminal

_FORMATS = {"WebDataset": webdataset, "TFRecord": tfrecord, "RecordIO": recordio}
_SUFFIXES = (".tar", ".tgz", ".rec", ".tfrecord", ".tfrecords")
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zz", ".zlib")


def index(
    files: Annotated[list[str], typer.Argument(help="WebDataset, TFRecord or RecordIO files, local or in a bucket.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the indices; or, for one file, the index's own path."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace indices that exist and differ.")] = False,
) -> None:
    """Write an index in DALI's format beside each file: train.idx for train.tar. Readers also work without them."""
    terminal = Terminal()
    with terminal.reporting_problems():
        targets = _choose_targets(files, output)
        with terminal.progress() as progress:
            task = progress.add_task("Indexing", total=len(files), note="")
            for done, (name, target) in enumerate(zip(files, targets, strict=True)):
                progress.update(task, completed=done, note=f"file {done + 1} of {len(files)}")

                def report(share: float, done: int = done) -> None:
                    progress.update(task, completed=done + share)

                _write_index(terminal, name, target, force, report)


def _index_name(name: str) -> str:
    """Only suffixes that name the format are dropped, since others may number the shards."""
    for suffixes in (_COMPRESSED_SUFFIXES, _SUFFIXES):
        stem, suffix = os.path.splitext(name)
        name = stem if suffix.lower() in suffixes else name
    return f"{name}.idx"


def _choose_targets(files: list[str], output: Path | None) -> list[Path]:
    if output is None:
        if remote := next(filter(_storage.is_remote, files), None):
            raise ValueError(f"Nothing is written beside {remote!r}. Give a local folder with --output.")
        targets = [Path(_index_name(name)) for name in files]
    elif str(output).startswith(("s3:/", "gs:/")):
        raise ValueError("--output must be a local path. Copy the indices to the bucket afterwards.")
    elif len(files) == 1 and not output.is_dir() and output.suffix:
        targets = [output]
    else:
        targets = [output / _index_name(os.path.basename(name)) for name in files]
    taken = {os.path.realpath(name) for name in files}
    for name, target in zip(files, targets, strict=True):
        if os.path.realpath(target) in taken:
            raise ValueError(f"The index of {name!r} would replace {str(target)!r}. Give it another --output.")
        taken.add(os.path.realpath(target))
    return targets


def _write_index(terminal: Terminal, name: str, target: Path, force: bool, report: Callable[[float], None]) -> None:
    note = partial(terminal.say, "Note")
    container = open_container(name, lambda head: bool(_identify(head)), note)
    if (kind := _identify(container.head) if container.size else "TFRecord") is None:
        raise ValueError(f"{name!r} is not a tar, TFRecord or RecordIO file. To name an index, use --output.")
    found = _scan(_FORMATS[kind], container, report, note)
    text = _FORMATS[kind].index_text(found)
    # An index may be the only record of a subset, or of MXNet's keys.
    if target.exists() and not force and (target.stat().st_size != len(text) or target.read_bytes() != text):
        raise ValueError(f"{str(target)!r} exists, and is not the index of {name!r} as it is now. Pass --force.")
    target.parent.mkdir(parents=True, exist_ok=True)
    replace_file(target, text)
    count = text.count(b"\n") - (kind == "WebDataset")
    terminal.say("Wrote", f"{target}: {count:,} {kind} sample{'s' * (count != 1)}")


def _identify(head: bytes) -> str | None:
    return next((kind for kind, module in _FORMATS.items() if module.is_plain(head)), None)


def _scan(module: ModuleType, container: Container, report: Callable[[float], None], note: Warn) -> Index:
    with container.open() as file:
        found: Index = module.scan(container, _Watched(file, container.size, report))
    if "ending" in found and found["ending"][0] == tar.CUT:
        raise container.error(int(found["ending"][1]), "the archive is cut short in this member")
    if "ending" in found:
        tar.check_ending(container, found, note)
    if (is_cut := found["offsets"] + found["sizes"] > container.size).any():
        raise container.error(int(found["offsets"][is_cut][0]), "the file is cut short in this record")
    return found


class _Watched:
    """A file that reports how far a scan has come, in steps of a hundredth."""

    def __init__(self, file: BinaryIO, size: int, report: Callable[[float], None]) -> None:
        self.read, self._file, self._size, self._report, self._next = file.read, file, max(size, 1), report, 0

    def seek(self, offset: int) -> int:
        if offset >= self._next:
            self._report(min(offset / self._size, 1))
            self._next = offset + self._size // 100
        return self._file.seek(offset)


def add_to(app: typer.Typer) -> None:
    app.command(no_args_is_help=True)(index)
