"""Pillow, NumPy and torch inside a pipeline that runs step by step."""

import numpy as np
import nvidia.dali as dali
import nvidia.dali.plugin.pytorch as dalitorch
import torch
from PIL import Image, ImageOps
from recording import ROOT, record


def posterize(image):
    return np.array(ImageOps.posterize(Image.fromarray(image), 3)), np.bincount(image.ravel() // 64, minlength=4)


def rank_by_size(images):
    return [np.int32([place]) for place in np.argsort([image.size for image in images], kind="stable")]


def channels_first(capsule):
    return torch.utils.dlpack.to_dlpack(torch.from_dlpack(capsule).permute(2, 0, 1).contiguous())


pipe = dali.Pipeline(5, 1, None, exec_async=False, exec_pipelined=False, prefetch_queue_depth=1)
with pipe:
    images = dali.fn.decoders.image(dali.fn.readers.file(file_root=str(ROOT))[0])
    posters, histograms = dali.fn.python_function(images, function=posterize, num_outputs=2, output_layouts=["HWC"])
    order = dali.ops.PythonFunction(rank_by_size, batch_processing=True)(images)
    small = dali.fn.crop(posters, crop=[10, 14])
    planes = dali.fn.dl_tensor_python_function(small, function=channels_first, batch_processing=False)
    sums = dali.fn.python_function(small, function=lambda image: image.sum((0, 1), np.int64))
    pipe.set_outputs(planes, histograms, order, sums)
for _ in range(3):
    planes, *others = pipe.run()
    tensor = torch.empty(planes.as_tensor().shape(), dtype=dalitorch.to_torch_type[planes.dtype])
    dalitorch.feed_ndarray(planes.as_tensor(), tensor)
    record("batch", tensor, *(batch.as_array() for batch in others))
