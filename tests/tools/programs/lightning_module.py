"""A data module in Lightning's manner: the pipeline is a method, and its hooks hand the iterator to a trainer."""

from types import SimpleNamespace

from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy


class Photos:
    def __init__(self, side):
        self.hparams = SimpleNamespace(side=side, batch_size=4)

    @pipeline_def
    def graph(self, is_training):
        jpegs, labels = fn.readers.file(file_root=self.root, name="Reader", shard_id=self.trainer.global_rank)
        images = self.prepare(fn.decoders.image(jpegs, device=self.decode_on))
        if is_training:
            images = fn.flip(images, horizontal=fn.random.coin_flip(probability=self.chance))
        return images, fn.cast(labels, dtype=types.INT64)

    def prepare(self, images):
        return fn.resize(images, size=[self.hparams.side] * 2) / 255 + fn.random.uniform(values=[1.0])

    def setup(self, stage):
        self.root, self.decode_on, self.chance = "photos", "mixed", 1.0
        self.pipes = {mode: self.graph(mode, batch_size=self.hparams.batch_size, seed=3) for mode in (True, False)}
        self.chance = 0.0

    def dataloader(self, is_training):
        policy = LastBatchPolicy.DROP if is_training else LastBatchPolicy.PARTIAL
        return DALIGenericIterator(self.pipes[is_training], ["x", "y"], reader_name="Reader", last_batch_policy=policy)


def fit(module):
    module.trainer = SimpleNamespace(global_rank=0)
    module.setup("fit")
    for loader in map(module.dataloader, (True, False)):
        for _ in range(2):
            print([(batch["x"][:, 0, 0].sum().item(), batch["y"].dtype) for (batch,) in loader])


fit(Photos(6))
