# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def read(
    filepaths: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dont_use_mmap: _k.Bool | None = False,
    preserve: _k.Bool | None = False, use_o_direct: _k.Bool | None = False
) -> _DataNode:
    """Gives the bytes of the file that each sample names."""

def __getattr__(name: str) -> _Any: ...
