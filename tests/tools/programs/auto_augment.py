"""RandAugment, in a block that closes the pipeline. One seed must give one result."""

from stoker import fn, pipeline_def
from stoker.auto_aug import rand_augment


@pipeline_def(batch_size=4, enable_conditionals=True)
def augmented(size):
    jpegs, labels = fn.readers.file(file_root="photos")
    images = fn.resize(fn.decoders.image(jpegs), size=[size, size])
    return rand_augment.rand_augment(images, n=2, m=9, shape=[size, size]), labels


def first_batches(seed):
    with augmented(16, seed=seed) as pipe:
        return [pipe.run()[0].as_array() for _ in range(2)]


first, again, other = first_batches(1), first_batches(1), first_batches(2)
print(first[0].shape, first[0].dtype, (first[1] == again[1]).all(), (first[1] == other[1]).all())
