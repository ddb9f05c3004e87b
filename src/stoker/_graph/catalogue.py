"""DALI's names for operators. Each is dotted, as it is under `fn`."""

OLD_NAMES = {
    "audio_decoder": "decoders.audio",
    "caffe2_reader": "readers.caffe2",
    "caffe_reader": "readers.caffe",
    "coco_reader": "readers.coco",
    "coin_flip": "random.coin_flip",
    "experimental.audio_resample": "audio_resample",
    "experimental.debayer": "debayer",
    "experimental.decoders.image": "decoders.image",
    "experimental.decoders.image_crop": "decoders.image_crop",
    "experimental.decoders.image_random_crop": "decoders.image_random_crop",
    "experimental.decoders.image_slice": "decoders.image_slice",
    "experimental.decoders.video": "decoders.video",
    "experimental.equalize": "equalize",
    "experimental.filter": "filter",
    "experimental.inflate": "decoders.inflate",
    "experimental.peek_image_shape": "peek_image_shape",
    "experimental.resize": "resize",
    "experimental.tensor_resize": "tensor_resize",
    "fast_resize_crop_mirror": "resize_crop_mirror",
    "file_reader": "readers.file",
    "image_decoder": "decoders.image",
    "image_decoder_crop": "decoders.image_crop",
    "image_decoder_random_crop": "decoders.image_random_crop",
    "image_decoder_slice": "decoders.image_slice",
    "mxnet_reader": "readers.mxnet",
    "nemo_asr_reader": "readers.nemo_asr",
    "normal_distribution": "random.normal",
    "numpy_reader": "readers.numpy",
    "sequence_reader": "readers.sequence",
    "tfrecord_reader": "readers.tfrecord",
    "transform_translation": "transforms.translation",
    "uniform": "random.uniform",
    "video_reader": "readers.video",
    "video_reader_resize": "readers.video_resize",
}
"""Each appears as soon as the operator that it stands for is declared."""

NOT_BUILT = frozenset(
    """
    audio_resample batch_permutation bb_flip bbox_paste bbox_rotate box_encoder brightness brightness_contrast cast_like
    clahe color_twist contrast coord_flip coord_transform debayer decoders.audio decoders.inflate decoders.numpy
    decoders.video dump_image element_extract equalize erase experimental.dilate experimental.erode
    experimental.inputs.video experimental.median_blur experimental.readers.fits experimental.readers.video
    experimental.remap experimental.warp_perspective filter full full_like gaussian_blur grid_mask hsv hue jitter
    jpeg_compression_distortion laplacian lookup_table mel_filter_bank mfcc multi_paste noise.gaussian
    noise.salt_and_pepper noise.shot nonsilent_region normalize one_hot ones ones_like optical_flow paste per_frame
    permute_batch power_spectrum preemphasis_filter random.beta random.choice random_bbox_crop random_crop_generator
    readers.caffe readers.caffe2 readers.coco readers.mxnet readers.nemo_asr readers.numpy readers.sequence
    readers.tfrecord readers.video readers.video_resize readers.webdataset reductions.max reductions.mean
    reductions.mean_square reductions.min reductions.rms reductions.std_dev reductions.sum reductions.variance
    reinterpret roi_random_crop rotate saturation segmentation.random_mask_pixel segmentation.random_object_bbox
    segmentation.select_masks sequence_rearrange slice spectrogram sphere ssd_random_crop tensor_resize to_decibels
    transforms.combine transforms.crop transforms.rotation transforms.scale transforms.shear transforms.translation
    transpose warp_affine water zeros zeros_like
    """.split()  # noqa: SIM905 - a list would take a line for each name
)
"""DALI has these, and asking for one says that stoker does not yet. Take a name out when its operator is declared."""

_CAPITALS = {"bbox": "BBox", "mxnet": "MXNet", "tfrecord": "TFRecord"} | {
    word: word.upper() for word in ("coco", "dl", "mfcc", "rms", "roi", "ssd")
}


def class_name(name: str) -> str:
    """What `ops` calls an operator: readers.COCO for readers.coco."""
    path, dot, last = name.rpartition(".")
    return path + dot + "".join(_CAPITALS.get(word) or word.capitalize() for word in last.split("_"))


def is_not_built(name: str) -> bool:
    """Whether it names a missing operator, as a function or a class, or a module that holds some."""
    missing = [*NOT_BUILT, *(old for old, new in OLD_NAMES.items() if new in NOT_BUILT)]
    return any(name in (known, class_name(known)) or known.startswith(f"{name}.") for known in missing)
