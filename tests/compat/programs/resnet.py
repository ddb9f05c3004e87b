"""Image classification: one pipeline_def for training and validation, shards, and the classification iterator."""

import nvidia.dali.fn as fn
import nvidia.dali.types as types
import torch
from nvidia.dali.pipeline import pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy
from recording import ROOT, record

MEAN, STD = [0.485 * 255, 0.456 * 255, 0.406 * 255], [0.229 * 255, 0.224 * 255, 0.225 * 255]


@pipeline_def
def classification(folder, crop, size, rank, world_size, training):
    jpegs, labels = fn.readers.file(
        file_root=folder, shard_id=rank, num_shards=world_size, pad_last_batch=True, name="Reader"
    )
    if training:
        images = fn.decoders.image_random_crop(
            jpegs,
            output_type=types.RGB,
            device_memory_padding=0,
            host_memory_padding=0,
            preallocate_width_hint=0,
            random_aspect_ratio=[0.8, 1.25],
            random_area=[0.1, 1.0],
            num_attempts=100,
        )
        images = fn.resize(images, resize_x=crop, resize_y=crop, interp_type=types.INTERP_TRIANGULAR)
        mirror = fn.random.coin_flip(probability=0.5)
    else:
        images = fn.decoders.image(jpegs, output_type=types.RGB)
        images = fn.resize(images, size=size, mode="not_smaller", interp_type=types.INTERP_TRIANGULAR)
        mirror = False
    images = fn.crop_mirror_normalize(
        images, dtype=types.FLOAT, output_layout="CHW", crop=(crop, crop), mean=MEAN, std=STD, mirror=mirror
    )
    return images, labels


def loader(training):
    pipe = classification(str(ROOT), 24, 32, 1, 2, training, batch_size=4, num_threads=2, device_id=None, seed=13)
    pipe.build()
    return DALIClassificationIterator(
        pipe, reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL, auto_reset=True
    )


train_loader, val_loader = loader(True), loader(False)
weights = torch.zeros(3, requires_grad=True)
for _epoch in range(2):
    record("steps", train_loader._size, len(train_loader))
    for data in train_loader:
        images, target = data[0]["data"], data[0]["label"].squeeze(-1).long()
        torch.nn.functional.cross_entropy(images.mean((2, 3)) * weights, target).backward()
        record("train", images.shape, target)
    for data in val_loader:
        pixels = data[0]["data"].permute(0, 2, 3, 1) * torch.tensor(STD) + torch.tensor(MEAN)
        record("validation labels", data[0]["label"])
        record("validation pixels", pixels.round().int(), resampled=True)
