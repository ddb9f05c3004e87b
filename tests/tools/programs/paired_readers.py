"""Two readers and two random crops that stay in step because they share seeds."""

from nvidia.dali import fn, pipeline_def, types

SEED = 42


@pipeline_def(batch_size=4, num_threads=2, device_id=None)
def pairs():
    images, labels = fn.readers.file(file_root="photos", random_shuffle=True, seed=SEED)
    masks, _ = fn.readers.file(file_root="photos", random_shuffle=True, seed=SEED)
    images = fn.decoders.image_random_crop(images, seed=SEED + 1)
    masks = fn.decoders.image_random_crop(masks, output_type=types.GRAY, seed=SEED + 1)
    return images, masks, labels


pipe = pairs()
seen = set()
for _ in range(8):
    images, masks, labels = pipe.run()
    seen.add(tuple(images.shape()))
    print([a[:2] == b[:2] for a, b in zip(images.shape(), masks.shape(), strict=True)], labels.as_array().ravel())
print(len(seen))
