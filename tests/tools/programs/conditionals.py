"""Branches that decide for each sample, here and in a helper."""

from stoker import fn, pipeline_def, types


def darken_some(images, labels):
    if labels[0] == 2:
        images = fn.cast(images // 2, dtype=types.UINT8)
    return images


@pipeline_def(batch_size=5, enable_conditionals=True)
def branching(flip_all):
    jpegs, labels = fn.readers.file(file_root="photos")
    images = darken_some(fn.decoders.image(jpegs), labels)
    width = images.shape()[1]
    # Wide pictures are cut, and count for less.
    if width > 70 and not labels[0] == 1:  # noqa: SIM201
        images = images[:, :20]
        weight = 0.5
    elif fn.random.coin_flip(probability=1.0):
        images = fn.flip(images, vertical=1)
        weight = 1.0
    else:
        weight = 2.0
    if flip_all:
        images = fn.flip(images)
    return images, weight * labels


pipe = branching(True)
for _ in range(3):
    images, weights = pipe.run()
    print(images.shape(), images.layout(), [images.at(i)[0, 0].tolist() for i in range(5)])
    print(weights.as_array().dtype, weights.as_array().ravel())
