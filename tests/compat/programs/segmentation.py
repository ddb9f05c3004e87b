"""Images with masks from a generator, padded to a common size, with a checkpoint of a second pipeline's reader."""

import numpy as np
from nvidia.dali import Pipeline, fn, newaxis, pipeline_def, types
from nvidia.dali.tensors import TensorCPU, TensorListCPU
from recording import FILES, record


def pairs():
    for start in range(0, 12, 4):
        masks = [(np.indices((9 + i, 14 - i // 2)).sum(0) % 5).astype(np.uint8) for i in range(start, start + 4)]
        images = [TensorCPU(np.dstack([mask * 50, mask * 20, 255 - mask]), "HWC") for mask in masks]
        yield TensorListCPU(images), masks


pipe = Pipeline(batch_size=4, num_threads=2, device_id=None)
with pipe:
    images, masks = fn.external_source(pairs, num_outputs=2, cycle="raise", layout=["HWC", "HW"])
    masks = masks[:, :, newaxis("C")]
    mirror = fn.cast(masks.shape()[0] > 12, dtype=types.INT32)
    images, masks = fn.flip([images, masks], horizontal=mirror)
    images = fn.pad(fn.cast(images, dtype=types.FLOAT) / 128 - 1, axis_names="HW", align=8)
    masks = fn.pad(fn.squeeze(masks, axis_names="C"), align=8, fill_value=255)
    pipe.set_outputs(images, masks)
for _epoch in range(2):
    try:
        while True:
            images, masks = pipe.run()
            record("batch", images.as_array(), masks.as_array(), masks.shape())
    except StopIteration:
        pipe.reset()


@pipeline_def(batch_size=4, num_threads=1, device_id=None, enable_checkpointing=True)
def numbers():
    return fn.readers.file(files=FILES)[1]


first = numbers()
record("before the checkpoint", first.run()[0].as_array(), first.run()[0].as_array())
resumed = numbers(checkpoint=first.checkpoint())
record("after it", first.run()[0].as_array(), resumed.run()[0].as_array())
