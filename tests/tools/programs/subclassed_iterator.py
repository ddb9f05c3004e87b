"""An iterator's subclass that is left in mid-epoch, and one that is saved and resumed."""

from nvidia.dali import fn, pipeline_def
from nvidia.dali.plugin.pytorch import DALIClassificationIterator


@pipeline_def(batch_size=4, enable_checkpointing=True)
def noisy(shuffle):
    jpegs, labels = fn.readers.file(file_root="photos", random_shuffle=shuffle, name="Reader")
    return fn.random.uniform(shape=[2]) + fn.random.normal(seed=5) + fn.peek_image_shape(jpegs)[0], labels


class Pairs(DALIClassificationIterator):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, reader_name="Reader", auto_reset=True, **options)

    def __next__(self):
        (batch,) = super().__next__()
        return batch["data"].tolist(), batch["label"].flatten().tolist()


loader = Pairs(noisy(False))
print(next(loader)[1], [[labels for _, labels in loader] for _ in range(2)])

for taken in (0, 2):
    loader = Pairs(noisy(True))
    for _ in range(taken):
        next(loader)
    resumed = Pairs(noisy(True, checkpoint=loader.checkpoints()[0]))
    print([list(resumed) == list(loader) for _ in range(2)])
