# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker import types as _types
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k
from stoker.fn import decoders as decoders
from stoker.fn import experimental as experimental
from stoker.fn import io as io
from stoker.fn import noise as noise
from stoker.fn import random as random
from stoker.fn import readers as readers
from stoker.fn import reductions as reductions
from stoker.fn import segmentation as segmentation
from stoker.fn import transforms as transforms

def audio_decoder(
    input: _Any, /, *, device: str | None = None, name: str | None = None, allow_truncated: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., downmix: _k.Bool | None = False, dtype: _k.DataType | None = ...,
    on_error: str | None = 'raise', preserve: _k.Bool | None = False, quality: _Any = 50.0,
    sample_rate: _k.Float | _DataNode | None = 0.0
) -> _Any:
    """Decodes sound files, and the sound of videos. Gives each waveform, and its rate in hertz as a float32."""

def audio_resample(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    in_rate: _k.Float | _DataNode | None = None, out_length: _k.Int | _DataNode | None = None,
    out_rate: _k.Float | _DataNode | None = None, preserve: _k.Bool | None = False, quality: _Any = 50.0,
    scale: _k.Float | _DataNode | None = None
) -> _DataNode:
    """Changes a waveform's rate with a windowed sinc filter. Give both rates, or `scale`, or `out_length`."""

def batch_permutation(
    *, device: str | None = None, name: str | None = None, allow_repetitions: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., no_fixed_points: _k.Bool | None = False,
    preserve: _k.Bool | None = False, seed: _k.Int | None = -1
) -> _DataNode:
    """Gives each sample the number of a sample of the batch, at random, for `permute_batch`."""

def bb_flip(
    boxes: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., horizontal: _k.Int | _DataNode | None = 1,
    ltrb: _k.Bool | None = False, preserve: _k.Bool | None = False, vertical: _k.Int | _DataNode | None = 0
) -> _DataNode:
    """Mirrors boxes, to go with fn.flip."""

def bbox_paste(
    boxes: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., ltrb: _k.Bool | None = False,
    paste_x: _k.Float | _DataNode | None = 0.5, paste_y: _k.Float | _DataNode | None = 0.5,
    preserve: _k.Bool | None = False, ratio: _k.Float | _DataNode
) -> _DataNode:
    """Moves boxes with an image that fn.paste puts on a larger canvas."""

def bbox_rotate(
    bboxes: _Any, labels: _Any = None, /, *, device: str | None = None, name: str | None = None,
    angle: _k.Float | _DataNode, bbox_layout: str | None = 'xyXY', bbox_normalized: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., input_shape: _k.Ints | _DataNode,
    keep_size: _k.Bool | None = False, mode: str | None = 'expand', preserve: _k.Bool | None = False,
    remove_threshold: _k.Float | None = 0.1, shape_layout: str | None = 'HW',
    size: _k.Floats | _DataNode | None = None
) -> _Any:
    """Moves boxes with an image that fn.rotate turns. Give both the same `angle`, and `keep_size` or `size`."""

def box_encoder(
    boxes: _Any, labels: _Any, /, *, device: str | None = None, name: str | None = None, anchors: _k.Floats,
    bytes_per_sample_hint: _k.Ints | None = ..., criteria: _k.Float | None = 0.5, means: _k.Floats | None = ...,
    offset: _k.Bool | None = False, preserve: _k.Bool | None = False, scale: _k.Float | None = 1.0,
    stds: _k.Floats | None = ...
) -> _Any:
    """Makes SSD's training targets: a box (centre x, centre y, width, height) and an int32 label for each
    anchor."""

def brightness(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    brightness: _k.Float | _DataNode | None = 1.0, brightness_shift: _k.Float | _DataNode | None = 0.0,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False
) -> _DataNode:
    """Scales and shifts every value: `brightness * input + brightness_shift * white`."""

def brightness_contrast(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    brightness: _k.Float | _DataNode | None = 1.0, brightness_shift: _k.Float | _DataNode | None = 0.0,
    bytes_per_sample_hint: _k.Ints | None = ..., contrast: _k.Float | _DataNode | None = 1.0,
    contrast_center: _k.Float | _DataNode | None = None, dtype: _k.DataType | None = None,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Changes the contrast as `contrast` does, and then the brightness as `brightness` does, rounding only once."""

def caffe2_reader(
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

def caffe_reader(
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

def cast(
    data: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType, preserve: _k.Bool | None = False
) -> _DataNode:
    """Converts to another element type."""

def cast_like(
    input_0: _Any, input_1: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Converts to the element type of another batch, as `cast` does."""

def cat(
    *inputs: _Any, device: str | None = None, name: str | None = None, axis: _k.Int | None = 0,
    axis_name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Joins the inputs' samples along an axis that they have. Their other extents must be equal."""

def clahe(
    input: _Any, /, *, device: str | None = None, name: str | None = None, bins: _k.Int | None = 256,
    bytes_per_sample_hint: _k.Ints | None = ..., clip_limit: _k.Float, luma_only: _k.Bool | None = True,
    preserve: _k.Bool | None = False, tiles_x: _k.Int, tiles_y: _k.Int
) -> _DataNode:
    """Raises local contrast as OpenCV's CLAHE does: equalises each tile's clipped histogram, and blends the
    tiles."""

def coco_reader(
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

def coin_flip(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False,
    probability: _k.Float | _DataNode | None = 0.5, seed: _k.Int | None = -1,
    shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Draws ones and zeros, as int32 by default."""

def color_space_conversion(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., image_type: _types.DALIImageType,
    output_type: _types.DALIImageType, preserve: _k.Bool | None = False
) -> _DataNode:
    """Converts between RGB, BGR, gray and YCbCr (ITU-R BT.601, with luma from 16 to 235)."""

def color_twist(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    brightness: _k.Float | _DataNode | None = 1.0, bytes_per_sample_hint: _k.Ints | None = ...,
    contrast: _k.Float | _DataNode | None = 1.0, dtype: _k.DataType | None = None,
    hue: _k.Float | _DataNode | None = 0.0, image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | None = False, saturation: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Changes hue, saturation, contrast and brightness, in that order, rounding only once."""

def constant(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = None, fdata: _k.Floats | None = None, idata: _k.Ints | None = None,
    layout: str | None = '', preserve: _k.Bool | None = False, shape: _k.Ints | None = None
) -> _DataNode:
    """Gives the same tensor for every sample: by default, a vector. `types.Constant` also takes arrays."""

def contrast(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., contrast: _k.Float | _DataNode | None = 1.0,
    contrast_center: _k.Float | _DataNode | None = None, dtype: _k.DataType | None = None,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Scales each value's distance from a centre: `contrast_center + contrast * (input - contrast_center)`."""

def coord_flip(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., center_x: _k.Float | _DataNode | None = 0.5,
    center_y: _k.Float | _DataNode | None = 0.5, center_z: _k.Float | _DataNode | None = 0.5,
    flip_x: _k.Int | _DataNode | None = 1, flip_y: _k.Int | _DataNode | None = 0,
    flip_z: _k.Int | _DataNode | None = 0, layout: str | None = '', preserve: _k.Bool | None = False
) -> _DataNode:
    """Mirrors points about a centre, giving floats."""

def coord_transform(
    input: _Any, /, *, device: str | None = None, name: str | None = None, M: _Any = None, MT: _Any = None,
    T: _Any = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ...,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives M @ point + T for each point, computed in float32. Points may be positions, vectors or colours."""

def copy(
    data: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Copies a batch into new memory."""

def crop(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., crop: _k.Floats | _DataNode | None = None,
    crop_d: _k.Float | _DataNode | None = 0.0, crop_h: _k.Float | _DataNode | None = 0.0,
    crop_pos_x: _k.Float | _DataNode | None = 0.5, crop_pos_y: _k.Float | _DataNode | None = 0.5,
    crop_pos_z: _k.Float | _DataNode | None = 0.5, crop_w: _k.Float | _DataNode | None = 0.0,
    dtype: _k.DataType | None = None, fill_values: _k.Floats | None = ...,
    image_type: _types.DALIImageType | None = None, out_of_bounds_policy: str | None = 'error',
    preserve: _k.Bool | None = False, rounding: str | None = 'round', output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Cuts a window out of each image."""

def crop_mirror_normalize(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., crop: _k.Floats | _DataNode | None = None,
    crop_d: _k.Float | _DataNode | None = 0.0, crop_h: _k.Float | _DataNode | None = 0.0,
    crop_pos_x: _k.Float | _DataNode | None = 0.5, crop_pos_y: _k.Float | _DataNode | None = 0.5,
    crop_pos_z: _k.Float | _DataNode | None = 0.5, crop_w: _k.Float | _DataNode | None = 0.0,
    dtype: _k.DataType | None = ..., fill_values: _k.Floats | None = ...,
    image_type: _types.DALIImageType | None = None, mean: _k.Floats | _DataNode | None = ...,
    mirror: _k.Int | _DataNode | None = 0, out_of_bounds_policy: str | None = 'error',
    output_layout: str | None = 'CHW', pad_output: _k.Bool | None = False, preserve: _k.Bool | None = False,
    rounding: str | None = 'round', scale: _k.Float | None = 1.0, shift: _k.Float | None = 0.0,
    std: _k.Floats | _DataNode | None = ..., output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Crops, mirrors, normalises, converts and transposes in one pass: scale * (input - mean) / std + shift."""

def cutmix(
    images: _Any, labels: _Any, /, *, device: str | None = None, name: str | None = None,
    alpha: _k.Float | _DataNode | None = 1.0, bytes_per_sample_hint: _k.Ints | None = ...,
    label_smoothing: _k.Float | None = 0.0, num_classes: _k.Int | None = None, preserve: _k.Bool | None = False,
    probability: _k.Float | _DataNode | None = 1.0, seed: _k.Int | None = -1
) -> _Any:
    """Fills a random box of each image from the one before it in the batch, and mixes their labels by area."""

def debayer(
    input: _Any, /, *, device: str | None = None, name: str | None = None, algorithm: str | None = 'bilinear_ocv',
    blue_position: _k.Ints | _DataNode, bytes_per_sample_hint: _k.Ints | None = ...,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Makes RGB images, as HWC or FHWC, from the readings of a sensor with a Bayer filter."""

def dl_tensor_python_function(
    *inputs: _Any, device: str | None = None, name: str | None = None, batch_processing: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., function: _Any, num_outputs: _k.Int | None = 1,
    output_layouts: _Any = None, preserve: _k.Bool | None = False, synchronize_stream: _k.Bool | None = True
) -> _Any:
    """Like `python_function`, with DLPack capsules for samples."""

def dump_image(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., input_layout: str | None = 'HWC', preserve: _k.Bool | None = False,
    suffix: str | None = ''
) -> _DataNode:
    """Passes images on, and writes each to `<place in the batch>-<suffix>-<GPU's number, or 0>.ppm`, for
    debugging."""

def element_extract(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., element_map: _k.Ints, preserve: _k.Bool | None = False
) -> _Any:
    """Gives some frames of each sequence as separate outputs, without copying them."""

def equalize(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Spreads the levels of each channel, in each frame, so that their histogram is as flat as it can be."""

def erase(
    input: _Any, /, *, device: str | None = None, name: str | None = None, anchor: _Any = ...,
    axes: _k.Ints | None = None, axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    centered_anchor: _k.Bool | None = False, fill_value: _k.Floats | _DataNode | None = ...,
    normalized: _k.Bool | None = False, normalized_anchor: _k.Bool | None = False,
    normalized_shape: _k.Bool | None = False, preserve: _k.Bool | None = False, shape: _Any = ...
) -> _DataNode:
    """Fills boxes with a value. Samples may have different numbers of boxes, and boxes may reach outside."""

def expand_dims(
    data: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints,
    bytes_per_sample_hint: _k.Ints | None = ..., new_axis_names: str | None = '', preserve: _k.Bool | None = False
) -> _DataNode:
    """Inserts axes of extent 1."""

def external_source(
    source: _Any = None, num_outputs: _k.Int | None = None, *, device: str | None = 'cpu', name: str | None = None,
    batch: _k.Bool | None = True, batch_info: _k.Bool | None = False, blocking: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Int | None = None, cuda_stream: _Any = None, cycle: _Any = False, dtype: _Any = None,
    layout: _Any = None, ndim: _Any = None, no_copy: _k.Bool | None = False, parallel: _k.Bool | None = False,
    prefetch_queue_depth: _k.Int | None = None, preserve: _k.Bool | None = False,
    repeat_last: _k.Bool | None = False, use_copy_kernel: _k.Bool | None = False
) -> _Any:
    """Brings in data from Python: from `source`, or else from `Pipeline.feed_input`."""

def fast_resize_crop_mirror(
    images: _Any, /, *, device: str | None = None, name: str | None = None, antialias: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., crop: _k.Floats | _DataNode | None = None,
    crop_d: _k.Float | _DataNode | None = 0.0, crop_h: _k.Float | _DataNode | None = 0.0,
    crop_pos_x: _k.Float | _DataNode | None = 0.5, crop_pos_y: _k.Float | _DataNode | None = 0.5,
    crop_pos_z: _k.Float | _DataNode | None = 0.5, crop_w: _k.Float | _DataNode | None = 0.0,
    dtype: _k.DataType | None = None, interp_type: _types.DALIInterpType | _DataNode | None = ...,
    mag_filter: _types.DALIInterpType | _DataNode | None = ..., max_size: _k.Floats | None = None,
    min_filter: _types.DALIInterpType | _DataNode | None = ..., minibatch_size: _k.Int | None = 32,
    mirror: _k.Int | _DataNode | None = 0, mode: str | None = 'default', preserve: _k.Bool | None = False,
    resize_longer: _k.Float | _DataNode | None = 0.0, resize_shorter: _k.Float | _DataNode | None = 0.0,
    resize_x: _k.Float | _DataNode | None = 0.0, resize_y: _k.Float | _DataNode | None = 0.0,
    resize_z: _k.Float | _DataNode | None = 0.0, roi_end: _k.Floats | _DataNode | None = None,
    roi_relative: _k.Bool | None = False, roi_start: _k.Floats | _DataNode | None = None,
    rounding: str | None = 'round', size: _k.Floats | _DataNode | None = None,
    subpixel_scale: _k.Bool | None = True, temp_buffer_hint: _k.Int | None = 0
) -> _DataNode:
    """Resizes, crops and flips, computing only the pixels inside the window."""

def file_reader(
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

def filter(
    data: _Any, filter: _Any, fill_value: _Any = None, /, *, device: str | None = None, name: str | None = None,
    anchor: _k.Ints | _DataNode | None = ..., border: str | None = 'reflect_101',
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, mode: str | None = 'same',
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Slides a filter over each channel and sums the products, in float32. The filter is not flipped."""

def flip(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., depthwise: _k.Int | _DataNode | None = 0,
    horizontal: _k.Int | _DataNode | None = 1, preserve: _k.Bool | None = False,
    vertical: _k.Int | _DataNode | None = 0
) -> _DataNode:
    """Reverses the chosen spatial axes."""

def full(
    fill_value: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., layout: str | None = '', preserve: _k.Bool | None = False,
    shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Repeats a value to fill a shape, which by default is its own. The output has the value's type."""

def full_like(
    data_like: _Any, fill_value: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Repeats a value to fill the shape of another batch, and converts it to that batch's type."""

def gaussian_blur(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False,
    sigma: _k.Floats | _DataNode | None = ..., window_size: _k.Ints | _DataNode | None = ...
) -> _DataNode:
    """Blurs with a Gaussian window. Edges are mirrored, without repeating the outermost pixel."""

def get_property(
    data: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., key: str, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives a fact about each sample, as the bytes of a string."""

def grid_mask(
    input: _Any, /, *, device: str | None = None, name: str | None = None, angle: _k.Float | _DataNode | None = 0.0,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False,
    ratio: _k.Float | _DataNode | None = 0.5, shift_x: _k.Float | _DataNode | None = 0.0,
    shift_y: _k.Float | _DataNode | None = 0.0, tile: _k.Int | _DataNode | None = 100
) -> _DataNode:
    """Zeroes a square in each tile of a grid (Chen et al., 'GridMask Data Augmentation')."""

def hsv(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ...,
    hue: _k.Float | _DataNode | None = 0.0, preserve: _k.Bool | None = False,
    saturation: _k.Float | _DataNode | None = 1.0, value: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Changes hue, saturation and value in one linear map of RGB, which is close to the same change made in HSV."""

def hue(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    hue: _k.Float | _DataNode | None = 0.0, image_type: _types.DALIImageType | None = ...,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Shifts the hue, by a rotation of the chroma plane of YIQ."""

def image_decoder(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    cache_batch_copy: _k.Bool | None = True, cache_debug: _k.Bool | None = False, cache_size: _k.Int | None = 0,
    cache_threshold: _k.Int | None = 0, cache_type: str | None = '',
    device_memory_padding: _k.Int | None = 16777216, device_memory_padding_jpeg2k: _k.Int | None = 0,
    dtype: _k.DataType | None = ..., host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, split_stages: _k.Bool | None = False,
    use_chunk_allocator: _k.Bool | None = False, use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes JPEG, PNG, BMP, GIF, TIFF, WebP, AVIF, HEIC, JPEG XL, JPEG 2000 and PNM files to HWC images."""

def image_decoder_crop(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    crop: _k.Floats | _DataNode | None = None, crop_d: _k.Float | _DataNode | None = 0.0,
    crop_h: _k.Float | _DataNode | None = 0.0, crop_pos_x: _k.Float | _DataNode | None = 0.5,
    crop_pos_y: _k.Float | _DataNode | None = 0.5, crop_pos_z: _k.Float | _DataNode | None = 0.5,
    crop_w: _k.Float | _DataNode | None = 0.0, device_memory_padding: _k.Int | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | None = 0, dtype: _k.DataType | None = ...,
    host_memory_padding: _k.Int | None = 8388608, host_memory_padding_jpeg2k: _k.Int | None = 0,
    hw_decoder_load: _k.Float | None = 0.65, hybrid_huffman_threshold: _k.Int | None = 1000000,
    jpeg_fancy_upsampling: _k.Bool | None = False, memory_stats: _k.Bool | None = False,
    on_error: str | None = 'raise', output_type: _types.DALIImageType | None = ...,
    palette_indices: _k.Bool | None = False, preallocate_height_hint: _k.Int | None = 0,
    preallocate_width_hint: _k.Int | None = 0, preserve: _k.Bool | None = False, rounding: str | None = 'round',
    split_stages: _k.Bool | None = False, use_chunk_allocator: _k.Bool | None = False,
    use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a window of each image: the same pixels as `decoders.image` and then `crop`."""

def image_decoder_random_crop(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    device_memory_padding: _k.Int | None = 16777216, device_memory_padding_jpeg2k: _k.Int | None = 0,
    dtype: _k.DataType | None = ..., host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, num_attempts: _k.Int | None = 10, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, random_area: _k.Floats | None = ...,
    random_aspect_ratio: _k.Floats | None = ..., seed: _k.Int | None = -1, split_stages: _k.Bool | None = False,
    use_chunk_allocator: _k.Bool | None = False, use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a window of each image, of random area, shape and place."""

def image_decoder_slice(
    encoded: _Any, anchor: _Any = None, shape_input: _Any = None, /, *, device: str | None = None,
    name: str | None = None, adjust_orientation: _k.Bool | None = True, affine: _k.Bool | None = True,
    allow_truncated: _k.Bool | None = False, axes: _k.Ints | _DataNode | None = ..., axis_names: str | None = 'WH',
    bytes_per_sample_hint: _k.Ints | None = ..., device_memory_padding: _k.Int | None = 16777216,
    device_memory_padding_jpeg2k: _k.Int | None = 0, dtype: _k.DataType | None = ...,
    end: _k.Ints | _DataNode | None = None, host_memory_padding: _k.Int | None = 8388608,
    host_memory_padding_jpeg2k: _k.Int | None = 0, hw_decoder_load: _k.Float | None = 0.65,
    hybrid_huffman_threshold: _k.Int | None = 1000000, jpeg_fancy_upsampling: _k.Bool | None = False,
    memory_stats: _k.Bool | None = False, normalized_anchor: _k.Bool | None = True,
    normalized_shape: _k.Bool | None = True, on_error: str | None = 'raise',
    output_type: _types.DALIImageType | None = ..., palette_indices: _k.Bool | None = False,
    preallocate_height_hint: _k.Int | None = 0, preallocate_width_hint: _k.Int | None = 0,
    preserve: _k.Bool | None = False, rel_end: _k.Floats | _DataNode | None = None,
    rel_shape: _k.Floats | _DataNode | None = None, rel_start: _k.Floats | _DataNode | None = None,
    shape: _k.Ints | _DataNode | None = None, split_stages: _k.Bool | None = False,
    start: _k.Ints | _DataNode | None = None, use_chunk_allocator: _k.Bool | None = False,
    use_fast_idct: _k.Bool | None = False
) -> _DataNode:
    """Decodes a slice of each image, given by two inputs or by named arguments, in (x, y) order by default."""

def jitter(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., fill_value: _k.Float | None = 0.0,
    interp_type: _types.DALIInterpType | None = ..., mask: _k.Int | _DataNode | None = 1,
    nDegree: _k.Int | None = 2, preserve: _k.Bool | None = False, seed: _k.Int | None = -1
) -> _DataNode:
    """Replaces each pixel with a random one near it. The frames of a sequence are all moved alike."""

def jpeg_compression_distortion(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False,
    quality: _k.Int | _DataNode | None = 50
) -> _DataNode:
    """Gives the pixels that saving as JPEG and decoding again would, with libjpeg-turbo's defaults (4:2:0
    chroma)."""

def laplacian(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    normalized_kernel: _k.Bool | None = False, preserve: _k.Bool | None = False,
    scale: _k.Floats | _DataNode | None = ..., smoothing_size: _k.Ints | _DataNode | None = None,
    window_size: _k.Ints | _DataNode | None = ...
) -> _DataNode:
    """Sums the second derivatives along the spatial axes, each smoothed along the other axes, with Sobel's
    windows."""

def lookup_table(
    data: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., default_value: _k.Float | None = 0.0,
    dtype: _k.DataType | None = ..., keys: _k.Ints | None = ..., preserve: _k.Bool | None = False,
    values: _k.Floats | None = ..., output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Replaces each element by the value that goes with it in a table."""

def mel_filter_bank(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., freq_high: _k.Float | None = 0.0, freq_low: _k.Float | None = 0.0,
    mel_formula: str | None = 'slaney', nfilter: _k.Int | None = 128, normalize: _k.Bool | None = True,
    preserve: _k.Bool | None = False, sample_rate: _k.Float | None = 44100.0
) -> _DataNode:
    """Sums a spectrogram's frequencies through triangular filters that are evenly spaced on the mel scale."""

def mfcc(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axis: _k.Int | None = 0,
    bytes_per_sample_hint: _k.Ints | None = ..., dct_type: _k.Int | None = 2, lifter: _k.Float | None = 0.0,
    n_mfcc: _k.Int | None = 20, normalize: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives mel-frequency cepstral coefficients: the first terms of a cosine transform along one axis."""

def mixup(
    images: _Any, labels: _Any, /, *, device: str | None = None, name: str | None = None,
    alpha: _k.Float | _DataNode | None = 1.0, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = None, label_smoothing: _k.Float | None = 0.0, num_classes: _k.Int | None = None,
    preserve: _k.Bool | None = False, probability: _k.Float | _DataNode | None = 1.0, seed: _k.Int | None = -1
) -> _Any:
    """Blends each sample with the one before it in the batch, and their labels in the same proportion."""

def multi_paste(
    *input_0: _Any, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = None, in_anchors: _Any = None, in_anchors_rel: _Any = None,
    in_ids: _k.Ints | _DataNode | None = None, out_anchors: _Any = None, out_anchors_rel: _Any = None,
    output_size: _k.Ints | _DataNode | None = None, preserve: _k.Bool | None = False, shapes: _Any = None,
    shapes_rel: _Any = None
) -> _DataNode:
    """Pastes rectangles from several images on a black canvas, later ones on top."""

def mxnet_reader(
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

def nemo_asr_reader(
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

def nonsilent_region(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., cutoff_db: _k.Float | None = -60.0,
    preserve: _k.Bool | None = False, reference_power: _k.Float | None = 0.0, reset_interval: _k.Int | None = 8192,
    window_length: _k.Int | None = 2048
) -> _Any:
    """Gives the start and the length, as int32, of what lies between a clip's leading and trailing silence."""

def normal_distribution(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    mean: _k.Float | _DataNode | None = 0.0, preserve: _k.Bool | None = False, seed: _k.Int | None = -1,
    shape: _k.Ints | _DataNode | None = None, stddev: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Draws from a normal distribution."""

def normalize(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, batch: _k.Bool | None = False, bytes_per_sample_hint: _k.Ints | None = ...,
    ddof: _k.Int | None = 0, dtype: _k.DataType | None = ..., epsilon: _k.Float | None = 0.0, mean: _Any = None,
    preserve: _k.Bool | None = False, scale: _k.Float | None = 1.0, shift: _k.Float | None = 0.0,
    stddev: _Any = None
) -> _DataNode:
    """Gives `scale * (input - mean) / stddev + shift`, with the mean and deviation given or measured along some
    axes."""

def numpy_reader(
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

def one_hot(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axis: _k.Int | None = -1,
    axis_name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ...,
    num_classes: _k.Int | None = 0, off_value: _k.Float | None = 0.0, on_value: _k.Float | None = 1.0,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Adds an axis with a place for each class. A number that is no class, such as 255 in a mask, turns none on."""

def ones(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = ..., layout: str | None = '', preserve: _k.Bool | None = False,
    shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Gives ones: by default, one for each sample."""

def ones_like(
    data_like: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives ones in the shape of another batch."""

def optical_flow(
    frames: _Any, hints: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., enable_external_hints: _k.Bool | None = False,
    enable_temporal_hints: _k.Bool | None = False, hint_grid: _k.Int | None = 4,
    image_type: _types.DALIImageType | None = ..., output_grid: _k.Int | None = 4, preserve: _k.Bool | None = False,
    preset: _k.Float | None = 0.0, output_format: _k.Int | None = None
) -> _DataNode:
    """Estimates how the picture moves from each frame to the next, with OpenCV's Dense Inverse Search."""

def pad(
    data: _Any, /, *, device: str | None = None, name: str | None = None, align: _k.Ints | _DataNode | None = 1,
    axes: _k.Ints | _DataNode | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., fill_value: _k.Float | _DataNode | None = 0.0,
    preserve: _k.Bool | None = False, shape: _k.Ints | _DataNode | None = -1
) -> _DataNode:
    """Extends samples at the end of some axes: by default, to the largest extent in the batch."""

def paste(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., fill_value: _k.Ints,
    min_canvas_size: _k.Float | _DataNode | None = 0.0, n_channels: _k.Int | None = 3,
    paste_x: _k.Float | _DataNode | None = 0.5, paste_y: _k.Float | _DataNode | None = 0.5,
    preserve: _k.Bool | None = False, ratio: _k.Float | _DataNode
) -> _DataNode:
    """Places each image on a larger canvas of one colour."""

def peek_image_shape(
    encoded: _Any, /, *, device: str | None = None, name: str | None = None,
    adjust_orientation: _k.Bool | None = True, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = ..., image_type: _types.DALIImageType | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the (height, width, channels) that decoding would, from the header alone."""

def per_frame(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False, replace: _k.Bool | None = False
) -> _DataNode:
    """Marks the first axis as frames, so that an operator on sequences takes a value from it for each frame."""

def permute_batch(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., indices: _k.Ints | _DataNode, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the samples in another order, without copying them. They may be repeated or left out."""

def power_spectrum(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axis: _k.Int | None = -1,
    bytes_per_sample_hint: _k.Ints | None = ..., nfft: _k.Int | None = None, power: _k.Int | None = 2,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the spectrum along one axis, with no window: `nfft // 2 + 1` frequencies."""

def preemphasis_filter(
    input: _Any, /, *, device: str | None = None, name: str | None = None, border: str | None = 'clamp',
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ...,
    preemph_coeff: _k.Float | _DataNode | None = 0.97, preserve: _k.Bool | None = False
) -> _DataNode:
    """Lifts the high frequencies: `y[t] = x[t] - preemph_coeff * x[t - 1]`."""

def python_function(
    *inputs: _Any, device: str | None = None, name: str | None = None, batch_processing: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., function: _Any, num_outputs: _k.Int | None = 1,
    output_layouts: _Any = None, preserve: _k.Bool | None = False
) -> _Any:
    """Calls a function on NumPy arrays, or on the GPU on CuPy arrays."""

def random_bbox_crop(
    boxes: _Any, labels: _Any = None, /, *, device: str | None = None, name: str | None = None,
    all_boxes_above_threshold: _k.Bool | None = True, allow_no_crop: _k.Bool | None = True,
    aspect_ratio: _k.Floats | None = ..., bbox_layout: str | None = '',
    bbox_prune_threshold: _k.Float | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    crop_shape: _k.Ints | _DataNode | None = None, input_shape: _k.Ints | _DataNode | None = None,
    ltrb: _k.Bool | None = True, num_attempts: _k.Int | None = 1, output_bbox_indices: _k.Bool | None = False,
    preserve: _k.Bool | None = False, quiet: _k.Bool | None = False, scaling: _k.Floats | None = ...,
    seed: _k.Int | None = -1, shape_layout: str | None = '', threshold_type: str | None = 'iou',
    thresholds: _k.Floats | None = ..., total_num_attempts: _k.Int | None = -1
) -> _Any:
    """Draws a window that overlaps a sample's boxes well enough, and moves the boxes into it."""

def random_crop_generator(
    shapes: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., num_attempts: _k.Int | None = 10, preserve: _k.Bool | None = False,
    random_area: _k.Floats | None = ..., random_aspect_ratio: _k.Floats | None = ..., seed: _k.Int | None = -1
) -> _Any:
    """Draws a window of random area and aspect ratio. Gives its int32 anchor (y, x) and shape (height, width)."""

def random_resized_crop(
    images: _Any, /, *, device: str | None = None, name: str | None = None, antialias: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    interp_type: _types.DALIInterpType | _DataNode | None = ...,
    mag_filter: _types.DALIInterpType | _DataNode | None = ...,
    min_filter: _types.DALIInterpType | _DataNode | None = ..., minibatch_size: _k.Int | None = 32,
    num_attempts: _k.Int | None = 10, preserve: _k.Bool | None = False, random_area: _k.Floats | None = ...,
    random_aspect_ratio: _k.Floats | None = ..., seed: _k.Int | None = -1, size: _k.Ints,
    temp_buffer_hint: _k.Int | None = 0
) -> _DataNode:
    """Resizes a window of random area, shape and place. The filter reads real pixels beyond the window's edge."""

def reinterpret(
    data: _Any, shape_input: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, layout: str | None = None,
    preserve: _k.Bool | None = False, rel_shape: _k.Floats | _DataNode | None = None,
    shape: _k.Ints | _DataNode | None = None, src_dims: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Reads the same bytes as another type. Unless a shape is given, the last extent changes to suit."""

def reshape(
    data: _Any, shape_input: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., layout: str | None = None, preserve: _k.Bool | None = False,
    rel_shape: _k.Floats | _DataNode | None = None, shape: _k.Ints | _DataNode | None = None,
    src_dims: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Gives samples another shape or layout, with their elements in the same order."""

def resize(
    images: _Any, /, *, device: str | None = None, name: str | None = None, antialias: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    image_type: _types.DALIImageType | None = None, interp_type: _types.DALIInterpType | _DataNode | None = ...,
    mag_filter: _types.DALIInterpType | _DataNode | None = ..., max_size: _k.Floats | None = None,
    min_filter: _types.DALIInterpType | _DataNode | None = ..., minibatch_size: _k.Int | None = 32,
    mode: str | None = 'default', preserve: _k.Bool | None = False,
    resize_longer: _k.Float | _DataNode | None = 0.0, resize_shorter: _k.Float | _DataNode | None = 0.0,
    resize_x: _k.Float | _DataNode | None = 0.0, resize_y: _k.Float | _DataNode | None = 0.0,
    resize_z: _k.Float | _DataNode | None = 0.0, roi_end: _k.Floats | _DataNode | None = None,
    roi_relative: _k.Bool | None = False, roi_start: _k.Floats | _DataNode | None = None,
    save_attrs: _k.Bool | None = False, size: _k.Floats | _DataNode | None = None,
    subpixel_scale: _k.Bool | None = True, temp_buffer_hint: _k.Int | None = 0
) -> _Any:
    """Resizes images or volumes, or a region of them. Pixels beyond the edge repeat the edge."""

def resize_crop_mirror(
    images: _Any, /, *, device: str | None = None, name: str | None = None, antialias: _k.Bool | None = True,
    bytes_per_sample_hint: _k.Ints | None = ..., crop: _k.Floats | _DataNode | None = None,
    crop_d: _k.Float | _DataNode | None = 0.0, crop_h: _k.Float | _DataNode | None = 0.0,
    crop_pos_x: _k.Float | _DataNode | None = 0.5, crop_pos_y: _k.Float | _DataNode | None = 0.5,
    crop_pos_z: _k.Float | _DataNode | None = 0.5, crop_w: _k.Float | _DataNode | None = 0.0,
    dtype: _k.DataType | None = None, interp_type: _types.DALIInterpType | _DataNode | None = ...,
    mag_filter: _types.DALIInterpType | _DataNode | None = ..., max_size: _k.Floats | None = None,
    min_filter: _types.DALIInterpType | _DataNode | None = ..., minibatch_size: _k.Int | None = 32,
    mirror: _k.Int | _DataNode | None = 0, mode: str | None = 'default', preserve: _k.Bool | None = False,
    resize_longer: _k.Float | _DataNode | None = 0.0, resize_shorter: _k.Float | _DataNode | None = 0.0,
    resize_x: _k.Float | _DataNode | None = 0.0, resize_y: _k.Float | _DataNode | None = 0.0,
    resize_z: _k.Float | _DataNode | None = 0.0, roi_end: _k.Floats | _DataNode | None = None,
    roi_relative: _k.Bool | None = False, roi_start: _k.Floats | _DataNode | None = None,
    rounding: str | None = 'round', size: _k.Floats | _DataNode | None = None,
    subpixel_scale: _k.Bool | None = True, temp_buffer_hint: _k.Int | None = 0
) -> _DataNode:
    """Resizes, crops and flips, computing only the pixels inside the window."""

def roi_random_crop(
    data: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., crop_shape: _k.Ints | _DataNode,
    in_shape: _k.Ints | _DataNode | None = None, preserve: _k.Bool | None = False,
    roi_end: _k.Ints | _DataNode | None = None, roi_shape: _k.Ints | _DataNode | None = None,
    roi_start: _k.Ints | _DataNode, seed: _k.Int | None = -1
) -> _DataNode:
    """Places a window of a fixed shape at random, so that it covers as much of a region as it can. Gives its
    anchor."""

def rotate(
    input: _Any, /, *, device: str | None = None, name: str | None = None, angle: _k.Float | _DataNode,
    axis: _k.Floats | _DataNode | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = None, fill_value: _k.Float | None = None,
    interp_type: _types.DALIInterpType | None = ..., keep_size: _k.Bool | None = False,
    preserve: _k.Bool | None = False, size: _k.Floats | _DataNode | None = ...,
    output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Rotates about the centre. By default the canvas grows to hold the result, or all the frames of a sequence."""

def saturation(
    images: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    image_type: _types.DALIImageType | None = ..., preserve: _k.Bool | None = False,
    saturation: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Makes colours stronger or weaker, and keeps their luma."""

def sequence_reader(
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

def sequence_rearrange(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., new_order: _k.Ints | _DataNode, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives each sequence's frames in another order. They may be repeated or left out."""

def shapes(
    data: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ..., preserve: _k.Bool | None = False,
    type: _k.DataType | None = None
) -> _DataNode:
    """Gives each sample's shape, as a vector."""

def slice(
    data: _Any, anchor: _Any = None, shape_input: _Any = None, /, *, device: str | None = None,
    name: str | None = None, axes: _k.Ints | _DataNode | None = ..., axis_names: str | None = 'WH',
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    end: _k.Ints | _DataNode | None = None, fill_values: _k.Floats | None = ...,
    image_type: _types.DALIImageType | None = None, normalized_anchor: _k.Bool | None = True,
    normalized_shape: _k.Bool | None = True, out_of_bounds_policy: str | None = 'error',
    preserve: _k.Bool | None = False, rel_end: _k.Floats | _DataNode | None = None,
    rel_shape: _k.Floats | _DataNode | None = None, rel_start: _k.Floats | _DataNode | None = None,
    shape: _k.Ints | _DataNode | None = None, start: _k.Ints | _DataNode | None = None,
    output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Cuts a box out of each sample."""

def spectrogram(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., center_windows: _k.Bool | None = True, layout: str | None = 'ft',
    nfft: _k.Int | None = None, power: _k.Int | None = 2, preserve: _k.Bool | None = False,
    reflect_padding: _k.Bool | None = True, window_fn: _k.Floats | None = None, window_length: _k.Int | None = 512,
    window_step: _k.Int | None = 256
) -> _DataNode:
    """Gives the spectrum of each window of a waveform: `nfft // 2 + 1` frequencies for each frame."""

def sphere(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., fill_value: _k.Float | None = 0.0,
    interp_type: _types.DALIInterpType | None = ..., mask: _k.Int | _DataNode | None = 1,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Magnifies the middle of the image, as if it were drawn on a ball."""

def squeeze(
    data: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | _DataNode | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Removes axes of extent 1."""

def ssd_random_crop(
    images: _Any, boxes: _Any, labels: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., num_attempts: _k.Int | None = 1, preserve: _k.Bool | None = False,
    seed: _k.Int | None = -1
) -> _Any:
    """Crops images and their boxes as SSD's training does. Gives the images, boxes and labels."""

def stack(
    *inputs: _Any, device: str | None = None, name: str | None = None, axis: _k.Int | None = 0,
    axis_name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False
) -> _DataNode:
    """Joins the inputs' samples along a new axis. Their shapes must be equal."""

def tensor_resize(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    alignment: _k.Floats | _DataNode | None = ..., antialias: _k.Bool | None = True, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    interp_type: _types.DALIInterpType | _DataNode | None = ...,
    mag_filter: _types.DALIInterpType | _DataNode | None = ..., max_size: _k.Floats | None = None,
    min_filter: _types.DALIInterpType | _DataNode | None = ..., minibatch_size: _k.Int | None = 32,
    mode: str | None = 'default', preserve: _k.Bool | None = False, roi_end: _k.Floats | _DataNode | None = None,
    roi_relative: _k.Bool | None = False, roi_start: _k.Floats | _DataNode | None = None,
    scales: _k.Floats | _DataNode | None = None, size_rounding: str | None = 'round',
    sizes: _k.Floats | _DataNode | None = None, subpixel_scale: _k.Bool | None = True,
    temp_buffer_hint: _k.Int | None = 0
) -> _DataNode:
    """Resizes along any axes, whatever the layout."""

def tfrecord_reader(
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

def to_decibels(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., cutoff_db: _k.Float | None = -200.0,
    multiplier: _k.Float | None = 10.0, preserve: _k.Bool | None = False, reference: _k.Float | None = 0.0
) -> _DataNode:
    """Gives `multiplier * log10(input / reference)`, but never less than `cutoff_db`."""

def transform_translation(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., offset: _k.Floats | _DataNode, preserve: _k.Bool | None = False,
    reverse_order: _k.Bool | None = False
) -> _DataNode:
    """Gives the matrix of a shift."""

def transpose(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., output_layout: str | None = None, perm: _k.Ints | None = None,
    preserve: _k.Bool | None = False, transpose_layout: _k.Bool | None = True
) -> _DataNode:
    """Puts the axes in another order."""

def uniform(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False,
    range: _k.Floats | _DataNode | None = ..., seed: _k.Int | None = -1, shape: _k.Ints | _DataNode | None = None,
    values: _k.Floats | _DataNode | None = None
) -> _DataNode:
    """Draws evenly from a range, or from a list of values."""

def video_reader(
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

def video_reader_resize(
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

def warp_affine(
    data: _Any, mtx: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    fill_value: _k.Float | None = None, interp_type: _types.DALIInterpType | None = ...,
    inverse_map: _k.Bool | None = True, matrix: _Any = ..., preserve: _k.Bool | None = False,
    size: _k.Floats | _DataNode | None = ..., output_dtype: _k.DataType | None = None
) -> _DataNode:
    """Applies an affine transform. Points are (x, y[, z]), and (0, 0) is the outer corner of the first pixel."""

def water(
    input: _Any, /, *, device: str | None = None, name: str | None = None, ampl_x: _k.Float | None = 10.0,
    ampl_y: _k.Float | None = 10.0, bytes_per_sample_hint: _k.Ints | None = ..., fill_value: _k.Float | None = 0.0,
    freq_x: _k.Float | None = 0.04908738521234052, freq_y: _k.Float | None = 0.04908738521234052,
    interp_type: _types.DALIInterpType | None = ..., mask: _k.Int | _DataNode | None = 1,
    phase_x: _k.Float | None = 0.0, phase_y: _k.Float | None = 0.0, preserve: _k.Bool | None = False
) -> _DataNode:
    """Ripples the image: each row is shifted by a sine of its y, and each column by a cosine of its x."""

def zeros(
    *, device: str | None = None, name: str | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    dtype: _k.DataType | None = ..., layout: str | None = '', preserve: _k.Bool | None = False,
    shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Gives zeros: by default, one for each sample."""

def zeros_like(
    data_like: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives zeros in the shape of another batch."""
