"""A subclass of the iterator that looks like a DataLoader, and uses the attributes that such subclasses lean on."""

import math
from importlib import import_module
from importlib.util import find_spec

import torch
from recording import FILES, record

if find_spec("nvidia") is None or find_spec("nvidia.dali") is None:
    raise SystemExit("DALI is needed")
dali = import_module("nvidia.dali")
plugin = import_module("nvidia.dali.plugin.pytorch")
assert tuple(map(int, dali.__version__.split(".")[:2])) >= (1, 30)


class Loader(plugin.DALIGenericIterator):
    def __init__(self, pipe, **options):
        super().__init__([pipe], ["views", "small", "index"], reader_name="files", **options)

    def __len__(self):
        rounding = math.floor if self._last_batch_policy == plugin.LastBatchPolicy.DROP else math.ceil
        return rounding(self._size / (self._num_gpus * self.batch_size))

    def __next__(self):
        batch = super().__next__()[0]
        return (batch["views"], batch["small"]), batch["index"].flatten().long()

    def reset(self):
        super().reset()
        self.carried_over = self._counter % self._pipes[0].max_batch_size


def two_views(folded):
    pipe = dali.Pipeline(batch_size=4, num_threads=2, device_id=None)
    with pipe:
        jpegs, index = dali.fn.readers.file(files=FILES, labels=list(range(len(FILES))), name="files")
        image = dali.fn.decoders.image(jpegs)
        corners = [dali.fn.crop(image, crop=[16, 16], crop_pos_x=place, crop_pos_y=place) for place in (0.0, 1.0)]
        views = dali.fn.flip(corners, horizontal=int(folded))
        pipe.set_outputs(dali.fn.stack(*views), image[:8:2, :8:2], index)
    return pipe


for policy in plugin.LastBatchPolicy:
    loader = Loader(two_views(folded=True), last_batch_policy=policy)
    for _epoch in range(2):
        record("length", len(loader))
        for (views, small), index in loader:
            assert isinstance(views, torch.Tensor)
            record(policy.name, views, small, index)
        loader.reset()
        record("carried over", loader.carried_over)
