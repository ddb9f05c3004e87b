"""Preprocessing for a server: the pipeline is saved to a file, loaded again, and fed requests of any size."""

import ctypes
import tempfile

import numpy as np
import nvidia.dali as dali
from recording import FILES, record


@dali.pipeline_def(batch_size=8, num_threads=2, device_id=None, output_dtype=[dali.types.FLOAT, dali.types.INT64])
def preprocessing():
    encoded = dali.fn.external_source(name="INPUT_0", dtype=dali.types.UINT8, ndim=1)
    images = dali.fn.experimental.decoders.image(encoded)
    images = dali.fn.crop_mirror_normalize(images, crop=(32, 40), output_layout="HWC", scale=1 / 256)
    return images, dali.fn.peek_image_shape(encoded)


with tempfile.NamedTemporaryFile(suffix=".dali") as model:
    preprocessing().serialize(filename=model.name)
    pipe = dali.Pipeline.deserialize(filename=model.name, device_id=None, prefetch_queue_depth=1)
pipe.build()
for request in (FILES[:3], FILES[3:11], FILES[11:12]):
    pipe.feed_input("INPUT_0", [np.fromfile(path, np.uint8) for path in request])
    pipe.schedule_run()
    images, shapes = pipe.share_outputs()
    response = np.empty(images.as_tensor().shape(), np.float32)
    images.copy_to_external(ctypes.c_void_p(response.ctypes.data))
    record("response", response, shapes.as_array())
    pipe.release_outputs()
