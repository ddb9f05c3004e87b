"""Training and validation from one definition, with shards, epochs and a device for each rank."""

import torch
from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.plugin.pytorch import DALIClassificationIterator, LastBatchPolicy


@pipeline_def
def create_pipeline(data_dir, crop, shard_id, num_shards, is_training=True):
    images, labels = fn.readers.file(
        file_root=data_dir, shard_id=shard_id, num_shards=num_shards, pad_last_batch=True, name="Reader"
    )
    if is_training:
        images = fn.decoders.image_random_crop(
            images,
            device="mixed",
            random_area=[0.1, 1.0],  # as in Inception
        )
        mirror = fn.random.coin_flip(probability=0.5)
    else:
        images = fn.decoders.image(images, device="mixed")
        mirror = False
    images = fn.resize(images, resize_x=crop, resize_y=crop)
    images = fn.crop_mirror_normalize(images, dtype=types.FLOAT, mean=[124.0], std=[58.0], mirror=mirror)
    return images, labels.gpu()


def make_loader(is_training, rank, local_rank):
    pipe = create_pipeline(
        "photos", 12, rank, 2, is_training, batch_size=3, num_threads=2, device_id=local_rank, seed=12 + rank
    )
    pipe.build()
    return DALIClassificationIterator(
        pipe, reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL, auto_reset=True
    )


def train(loader, weights):
    for i, data in enumerate(loader):
        images, target = data[0]["data"].cpu(), data[0]["label"].cpu().squeeze(-1).long()
        torch.nn.functional.cross_entropy(images.mean((2, 3)) * weights, target).backward()
        print(f"{i}/{len(loader)}", tuple(images.shape), target.tolist())


def validate(loader):
    print([round(data[0]["data"].sum().item(), 2) for data in loader])


local_rank = int("0")
train_loader, val_loader = make_loader(True, 1, local_rank), make_loader(False, 0, local_rank)
weights = torch.zeros(3, requires_grad=True)
for _epoch in range(3):
    train(train_loader, weights)
    validate(val_loader)
