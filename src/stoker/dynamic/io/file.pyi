# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.fn import _kinds as _k

def read(
    filepaths: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dont_use_mmap: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    use_o_direct: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the bytes of the file that each sample names."""

def __getattr__(name: str) -> _Any: ...
