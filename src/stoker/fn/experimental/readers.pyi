# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker import types as _types
from stoker.fn import _kinds as _k

def fits(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dont_use_mmap: _k.Bool | None = False, dtypes: _k.DataTypes | None = None, file_filter: str | None = '*.fits',
    file_list: _k.Path | None = None, file_root: _k.Path | None = None, files: _k.Paths | None = None,
    hdu_indices: _k.Ints | None = ..., indices: _Any = None, initial_fill: _k.Int | None = 1024,
    lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives images from FITS files: one output for each of `hdu_indices`."""

def video(
    *, device: str | None = None, name: str | None = None, adjust_orientation: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    dir_filters: str | _Sequence[str] | None = None, dont_use_mmap: _k.Bool | None = False,
    enable_frame_num: _Any = 'none', enable_timestamps: _k.Bool | None = False,
    file_filters: str | _Sequence[str] | None = None, file_list: _k.Path | None = '',
    file_list_format: str | None = 'timestamps', file_list_include_end: _k.Bool | None = True,
    file_list_rounding: str | None = 'start_down_end_up', file_root: _k.Path | None = '',
    filenames: _k.Paths | None = ..., fill_value: _k.Ints | None = ...,
    image_type: _types.DALIImageType | None = ..., indices: _Any = None, initial_fill: _k.Int | None = 1024,
    labels: _k.Ints | None = None, lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1,
    pad_last_batch: _k.Bool | None = False, pad_mode: str | None = None, prefetch_queue_depth: _k.Int | None = 1,
    preserve: _k.Bool | None = False, random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False,
    sampler: _Any = None, seed: _k.Int | None = -1, sequence_length: _k.Int, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, step: _k.Int | None = -1, stick_to_shard: _k.Bool | None = False,
    stride: _k.Int | None = 1, tensor_init_bytes: _k.Int | None = 1048576, uniform_sample: _k.Bool | None = False,
    weights: _Any = None
) -> _Any:
    """Gives clips of videos as uint8 FHWC frames; then labels, frame numbers and float64 times, if there are
    any."""

def __getattr__(name: str) -> _Any: ...
