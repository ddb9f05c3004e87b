"""A wrapper that gives an iterator a DataLoader's ways, with one pipeline for each shard in a list."""

from nvidia.dali import fn, pipeline_def, types
from nvidia.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy


@pipeline_def
def classification(root, shard_id, num_shards, batch_size, seed=-1):
    jpegs, labels = fn.readers.file(file_root=root, shard_id=shard_id, num_shards=num_shards, name="Reader")
    images = fn.resize(fn.decoders.image(jpegs, device="mixed"), size=[8, 8])
    mirror = fn.random.coin_flip(probability=1.0, seed=seed)
    return fn.crop_mirror_normalize(images, dtype=types.FLOAT, mirror=mirror), labels * batch_size


class Wrapper:
    def __init__(self, pipes):
        self.inner = DALIGenericIterator(
            pipes, ["x", "y"], reader_name="Reader", last_batch_policy=LastBatchPolicy.PARTIAL
        )

    def __len__(self):
        return len(self.inner)

    def __iter__(self):
        for parts in self.inner:
            yield from ((part["x"], part["y"]) for part in parts)
        self.inner.reset()


loader = Wrapper([classification("photos", shard, 2, batch_size=3, num_threads=1) for shard in range(2)])
for _ in range(3):
    print(len(loader), [(x[..., 0].sum().item(), y.tolist()) for x, y in loader])
