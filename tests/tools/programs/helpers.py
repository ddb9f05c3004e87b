"""Several views from helper functions, with constants and operators that have no input."""

import numpy as np

from stoker import fn, pipeline_def, types


def certainly():
    return fn.random.coin_flip(probability=1.0)


def view(images, side):
    options = {"crop": [side, side], "crop_pos_x": 0.0}
    return fn.flip(fn.crop(images, **options), horizontal=certainly())


@pipeline_def(batch_size=3, seed=5)
def views(count, decode_on="mixed"):
    jpegs, _ = fn.readers.file(file_root="photos")
    images = fn.decoders.image(jpegs, device=decode_on)
    made = []
    for side in range(4, 4 + count):
        made.append(view(images, side))
    shift = fn.transforms.translation(offset=[1.0, 2.0])
    return *made, shift, types.Constant([1, 2, 3]), fn.zeros(shape=[2])


pipe = views(2)
for _ in range(2):
    for output in pipe.run():
        array = output.as_cpu().as_array()
        print(array.shape, array.dtype, np.sum(array * np.arange(array.shape[-1])))
