# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker import types as _types
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._readers import DynamicReader as _Reader
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.dynamic._types import DType as _DType
from stoker.fn import _kinds as _k

class Fits(_Reader):
    """Gives images from FITS files: one output for each of `hdu_indices`."""
    def __init__(
        self, *, device: _DeviceLike | None = None,
        bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
        dont_use_mmap: _k.Bool | _Tensor | None = False, dtypes: _k.DataTypes | _DType | None = None,
        file_filter: str | None = '*.fits', file_list: _k.Path | None = None, file_root: _k.Path | None = None,
        files: _k.Paths | None = None, hdu_indices: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
        indices: _Any = None, initial_fill: _k.Int | _Tensor | None = 1024, lazy_init: _k.Bool | _Tensor | None = False,
        num_shards: _k.Int | _Tensor | None = 1, pad_last_batch: _k.Bool | _Tensor | None = False,
        prefetch_queue_depth: _k.Int | _Tensor | None = 1, preserve: _k.Bool | _Tensor | None = False,
        random_shuffle: _k.Bool | _Tensor | None = False, read_ahead: _k.Bool | _Tensor | None = False,
        sampler: _Any = None, seed: _k.Int | _Tensor | None = -1, shard_id: _k.Int | _Tensor | None = 0,
        shuffle_after_epoch: _k.Bool | _Tensor | None = False, shuffle_after_epoch_seed: _k.Int | _Tensor | None = 0,
        skip_cached_images: _k.Bool | _Tensor | None = False, stick_to_shard: _k.Bool | _Tensor | None = False,
        tensor_init_bytes: _k.Int | _Tensor | None = 1048576, weights: _Any = None, batch_size: _k.Int | None = None,
        name: str | None = None, enable_checkpointing: bool | None = None, max_batch_size: _k.Int | None = None
    ) -> None: ...

class Video(_Reader):
    """Gives clips of videos as uint8 FHWC frames; then labels, frame numbers and float64 times, if there are
    any."""
    def __init__(
        self, *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
        allow_truncated: _k.Bool | _Tensor | None = False,
        bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
        dir_filters: str | _Sequence[str] | None = None, dont_use_mmap: _k.Bool | _Tensor | None = False,
        enable_frame_num: _Any = 'none', enable_timestamps: _k.Bool | _Tensor | None = False,
        file_filters: str | _Sequence[str] | None = None, file_list: _k.Path | None = '',
        file_list_format: str | None = 'timestamps', file_list_include_end: _k.Bool | _Tensor | None = True,
        file_list_rounding: str | None = 'start_down_end_up', file_root: _k.Path | None = '',
        filenames: _k.Paths | None = ..., fill_value: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
        image_type: _types.DALIImageType | None = ..., indices: _Any = None,
        initial_fill: _k.Int | _Tensor | None = 1024,
        labels: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None,
        lazy_init: _k.Bool | _Tensor | None = False, num_shards: _k.Int | _Tensor | None = 1,
        pad_last_batch: _k.Bool | _Tensor | None = False, pad_mode: str | None = None,
        prefetch_queue_depth: _k.Int | _Tensor | None = 1, preserve: _k.Bool | _Tensor | None = False,
        random_shuffle: _k.Bool | _Tensor | None = False, read_ahead: _k.Bool | _Tensor | None = False,
        sampler: _Any = None, seed: _k.Int | _Tensor | None = -1, sequence_length: _k.Int | _Tensor,
        shard_id: _k.Int | _Tensor | None = 0, shuffle_after_epoch: _k.Bool | _Tensor | None = False,
        shuffle_after_epoch_seed: _k.Int | _Tensor | None = 0, skip_cached_images: _k.Bool | _Tensor | None = False,
        step: _k.Int | _Tensor | None = -1, stick_to_shard: _k.Bool | _Tensor | None = False,
        stride: _k.Int | _Tensor | None = 1, tensor_init_bytes: _k.Int | _Tensor | None = 1048576,
        uniform_sample: _k.Bool | _Tensor | None = False, weights: _Any = None, batch_size: _k.Int | None = None,
        name: str | None = None, enable_checkpointing: bool | None = None, max_batch_size: _k.Int | None = None
    ) -> None: ...

def __getattr__(name: str) -> _Any: ...
