# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker import types as _types
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def caffe(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dont_use_mmap: _k.Bool | None = False, image_available: _k.Bool | None = True, indices: _Any = None,
    initial_fill: _k.Int | None = 1024, label_available: _k.Bool | None = True, lazy_init: _k.Bool | None = False,
    num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False, path: _k.Paths,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the bytes of each image in LMDBs of Caffe Datum messages, and its label as one int32."""

def caffe2(
    *, device: str | None = None, name: str | None = None, additional_inputs: _k.Int | None = 0,
    bbox: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    dont_use_mmap: _k.Bool | None = False, image_available: _k.Bool | None = True, indices: _Any = None,
    initial_fill: _k.Int | None = 1024, label_type: _k.Int | None = 0, lazy_init: _k.Bool | None = False,
    num_labels: _k.Int | None = 1, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    path: _k.Paths, prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the tensors in LMDBs of Caffe2 TensorProtos messages: the image, the label, further inputs, and a
    box."""

def coco(
    *, device: str | None = None, name: str | None = None, annotations_file: _k.Path | None = '',
    avoid_class_remapping: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    check_boxes: _k.Bool | None = True, dont_use_mmap: _k.Bool | None = False, file_root: _k.Path,
    image_ids: _k.Bool | None = False, images: _k.Paths | None = None, include_iscrowd: _k.Bool | None = True,
    indices: _Any = None, initial_fill: _k.Int | None = 1024, labelled_as: str | None = 'auto',
    lazy_init: _k.Bool | None = False, ltrb: _k.Bool | None = False, masks: _k.Bool | None = False,
    num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False, pixelwise_masks: _k.Bool | None = False,
    polygon_masks: _k.Bool | None = False, prefetch_queue_depth: _k.Int | None = 1,
    preprocessed_annotations: _k.Path | None = '', preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, ratio: _k.Bool | None = False, read_ahead: _k.Bool | None = False,
    sampler: _Any = None, save_preprocessed_annotations: _k.Bool | None = False,
    save_preprocessed_annotations_dir: _k.Path | None = '', seed: _k.Int | None = -1, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    size_threshold: _k.Float | None = 0.1, skip_cached_images: _k.Bool | None = False,
    skip_empty: _k.Bool | None = False, stick_to_shard: _k.Bool | None = False,
    tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None, meta_files_path: _k.Path | None = None,
    dump_meta_files: _k.Bool | None = None, dump_meta_files_path: _k.Path | None = None,
    save_img_ids: _k.Bool | None = None
) -> _Any:
    """Reads a data set in COCO's format, in the order of its image ids."""

def file(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    case_sensitive_filter: _k.Bool | None = False, dir_filters: str | _Sequence[str] | None = None,
    dont_use_mmap: _k.Bool | None = False, file_filters: str | _Sequence[str] | None = None,
    file_list: _k.Path | None = None, file_root: _k.Path | None = None, files: _k.Paths | None = None,
    indices: _Any = None, initial_fill: _k.Int | None = 1024, labels: _Any = None,
    lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the bytes of each file, and its label, which for a class number is one int32."""

def mxnet(
    *, device: str | None = None, name: str | None = None, allow_partial_index: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., dont_use_mmap: _k.Bool | None = False,
    index_path: _k.Paths | None = None, indices: _Any = None, initial_fill: _k.Int | None = 1024,
    lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    path: _k.Paths, prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the bytes of each image in MXNet RecordIO files, and its labels as float32."""

def nemo_asr(
    *, device: str | None = None, name: str | None = None, allow_truncated: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., dont_use_mmap: _k.Bool | None = False,
    downmix: _k.Bool | None = True, dtype: _k.DataType | None = ..., indices: _Any = None,
    initial_fill: _k.Int | None = 1024, lazy_init: _k.Bool | None = False, manifest_filepaths: _k.Paths,
    max_duration: _k.Float | None = 0.0, min_duration: _k.Float | None = 0.0,
    normalize_text: _k.Bool | None = False, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False, quality: _Any = 50.0,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, read_idxs: _k.Bool | None = False,
    read_sample_rate: _k.Bool | None = True, read_text: _k.Bool | None = True, sample_rate: _k.Float | None = -1.0,
    sampler: _Any = None, seed: _k.Int | None = -1, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, stick_to_shard: _k.Bool | None = False,
    tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the decoded utterances that NeMo manifests list, followed by their rates, texts and indices if
    wanted."""

def numpy(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    cache_header_information: _k.Bool | None = False, dont_use_mmap: _k.Bool | None = False,
    file_filter: str | None = '*.npy', file_list: _k.Path | None = None, file_root: _k.Path | None = None,
    files: _k.Paths | None = None, fill_value: _k.Float | None = 0.0, indices: _Any = None,
    initial_fill: _k.Int | None = 1024, lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1,
    out_of_bounds_policy: str | None = 'error', pad_last_batch: _k.Bool | None = False,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False,
    register_buffers: _k.Bool | None = True, rel_roi_end: _k.Floats | _DataNode | None = None,
    rel_roi_shape: _k.Floats | _DataNode | None = None, rel_roi_start: _k.Floats | _DataNode | None = None,
    roi_axes: _k.Ints | None = ..., roi_end: _k.Ints | _DataNode | None = None,
    roi_shape: _k.Ints | _DataNode | None = None, roi_start: _k.Ints | _DataNode | None = None,
    sampler: _Any = None, seed: _k.Int | None = -1, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, stick_to_shard: _k.Bool | None = False,
    tensor_init_bytes: _k.Int | None = 1048576, use_o_direct: _k.Bool | None = False, weights: _Any = None
) -> _DataNode:
    """Gives the array in each .npy file, or a region of it."""

def sequence(
    *, device: str | None = None, name: str | None = None, adjust_orientation: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    dir_filters: str | _Sequence[str] | None = None, dont_use_mmap: _k.Bool | None = False,
    file_filters: str | _Sequence[str] | None = None, file_root: _k.Path,
    image_type: _types.DALIImageType | None = ..., indices: _Any = None, initial_fill: _k.Int | None = 1024,
    lazy_init: _k.Bool | None = False, natural_order: _k.Bool | None = True, num_shards: _k.Int | None = 1,
    pad_last_batch: _k.Bool | None = False, pad_sequences: _k.Bool | None = True,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, sequence_length: _k.Int, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, step: _k.Int | None = 1, stick_to_shard: _k.Bool | None = False,
    stride: _k.Int | None = 1, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _DataNode:
    """Gives clips, as uint8 FHWC frames, of videos that are stored as one image file for each frame."""

def tfrecord(
    *, device: str | None = None, name: str | None = None, allow_partial_index: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., dont_use_mmap: _k.Bool | None = False, features: _Any,
    index_path: _k.Paths | None = None, indices: _Any = None, initial_fill: _k.Int | None = 1024,
    lazy_init: _k.Bool | None = False, num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False,
    path: _k.Paths, prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, shard_id: _k.Int | None = 0, shuffle_after_epoch: _k.Bool | None = False,
    shuffle_after_epoch_seed: _k.Int | None = 0, skip_cached_images: _k.Bool | None = False,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576,
    use_o_direct: _k.Bool | None = False, weights: _Any = None
) -> _Any:
    """Gives a dict with a batch for each of `features`, from TFRecord files of tf.train.Example messages."""

def video(
    *, device: str | None = None, name: str | None = None, additional_decode_surfaces: _k.Int | None = 2,
    adjust_orientation: _k.Bool | None = True, allow_truncated: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., channels: _k.Int | None = 3,
    dir_filters: str | _Sequence[str] | None = None, dont_use_mmap: _k.Bool | None = False,
    dtype: _k.DataType | None = ..., enable_frame_num: _Any = 'none', enable_timestamps: _k.Bool | None = False,
    file_filters: str | _Sequence[str] | None = None, file_list: _k.Path | None = '',
    file_list_frame_num: _k.Bool | None = False, file_list_include_preceding_frame: _k.Bool | None = False,
    file_root: _k.Path | None = '', filenames: _k.Paths | None = ..., image_type: _types.DALIImageType | None = ...,
    indices: _Any = None, initial_fill: _k.Int | None = 1024, labels: _k.Ints | None = None,
    lazy_init: _k.Bool | None = False, normalized: _k.Bool | None = False, num_shards: _k.Int | None = 1,
    pad_last_batch: _k.Bool | None = False, pad_sequences: _k.Bool | None = None,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False, sampler: _Any = None,
    seed: _k.Int | None = -1, sequence_length: _k.Int, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, skip_vfr_check: _k.Bool | None = False, step: _k.Int | None = -1,
    stick_to_shard: _k.Bool | None = False, stride: _k.Int | None = 1, tensor_init_bytes: _k.Int | None = 1048576,
    weights: _Any = None
) -> _Any:
    """Gives clips of videos as FHWC frames; then labels, frame numbers and float32 times, if there are any."""

def video_resize(
    *, device: str | None = None, name: str | None = None, additional_decode_surfaces: _k.Int | None = 2,
    adjust_orientation: _k.Bool | None = True, allow_truncated: _k.Bool | None = False,
    antialias: _k.Bool | None = True, bytes_per_sample_hint: _k.Ints | None = ..., channels: _k.Int | None = 3,
    dir_filters: str | _Sequence[str] | None = None, dont_use_mmap: _k.Bool | None = False,
    dtype: _k.DataType | None = ..., enable_frame_num: _Any = 'none', enable_timestamps: _k.Bool | None = False,
    file_filters: str | _Sequence[str] | None = None, file_list: _k.Path | None = '',
    file_list_frame_num: _k.Bool | None = False, file_list_include_preceding_frame: _k.Bool | None = False,
    file_root: _k.Path | None = '', filenames: _k.Paths | None = ..., image_type: _types.DALIImageType | None = ...,
    indices: _Any = None, initial_fill: _k.Int | None = 1024,
    interp_type: _types.DALIInterpType | _DataNode | None = ..., labels: _k.Ints | None = None,
    lazy_init: _k.Bool | None = False, mag_filter: _types.DALIInterpType | _DataNode | None = ...,
    max_size: _k.Floats | None = None, min_filter: _types.DALIInterpType | _DataNode | None = ...,
    minibatch_size: _k.Int | None = 32, mode: str | None = 'default', normalized: _k.Bool | None = False,
    num_shards: _k.Int | None = 1, pad_last_batch: _k.Bool | None = False, pad_sequences: _k.Bool | None = None,
    prefetch_queue_depth: _k.Int | None = 1, preserve: _k.Bool | None = False,
    random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False,
    resize_longer: _k.Float | _DataNode | None = 0.0, resize_shorter: _k.Float | _DataNode | None = 0.0,
    resize_x: _k.Float | _DataNode | None = 0.0, resize_y: _k.Float | _DataNode | None = 0.0,
    resize_z: _k.Float | _DataNode | None = 0.0, roi_end: _k.Floats | _DataNode | None = None,
    roi_relative: _k.Bool | None = False, roi_start: _k.Floats | _DataNode | None = None, sampler: _Any = None,
    seed: _k.Int | None = -1, sequence_length: _k.Int, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    size: _k.Floats | _DataNode | None = None, skip_cached_images: _k.Bool | None = False,
    skip_vfr_check: _k.Bool | None = False, step: _k.Int | None = -1, stick_to_shard: _k.Bool | None = False,
    stride: _k.Int | None = 1, subpixel_scale: _k.Bool | None = True, temp_buffer_hint: _k.Int | None = 0,
    tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """`readers.video`, followed by `resize` on every frame."""

def webdataset(
    *, device: str | None = None, name: str | None = None, allow_partial_index: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., case_sensitive_extensions: _k.Bool | None = False,
    dont_use_mmap: _k.Bool | None = False, dtypes: _k.DataTypes | None = None, ext: str | _Sequence[str],
    index_paths: _k.Paths | None = None, indices: _Any = None, initial_fill: _k.Int | None = 1024,
    lazy_init: _k.Bool | None = False, missing_component_behavior: str | None = '', num_shards: _k.Int | None = 1,
    pad_last_batch: _k.Bool | None = False, paths: _k.Paths, prefetch_queue_depth: _k.Int | None = 1,
    preserve: _k.Bool | None = False, random_shuffle: _k.Bool | None = False, read_ahead: _k.Bool | None = False,
    sampler: _Any = None, seed: _k.Int | None = -1, shard_id: _k.Int | None = 0,
    shuffle_after_epoch: _k.Bool | None = False, shuffle_after_epoch_seed: _k.Int | None = 0,
    skip_cached_images: _k.Bool | None = False, skip_metadata: _k.Bool | None = True,
    stick_to_shard: _k.Bool | None = False, tensor_init_bytes: _k.Int | None = 1048576, weights: _Any = None
) -> _Any:
    """Gives the contents of the files in WebDataset tar archives: an output for each of `ext`."""

def __getattr__(name: str) -> _Any: ...
