"""Pipelines over files whose label is their index, built alike in stoker and in DALI."""

from importlib import import_module


class Library:
    def __init__(self, name, folder):
        self.module = import_module(name)
        self.plugin = import_module(f"{name}.plugin.pytorch")
        self.files = [folder / f"{i}.bin" for i in range(12)]
        for i, file in enumerate(self.files):
            file.write_bytes(bytes([i]))

    def pipeline(self, samples=10, batch_size=4, checkpoint=None, checkpointing=False, **reader):
        pipe = self.module.Pipeline(
            batch_size, 1, None, seed=1, enable_checkpointing=checkpointing, checkpoint=checkpoint
        )
        with pipe:
            pipe.set_outputs(
                *self.module.fn.readers.file(files=list(map(str, self.files[:samples])), name="r", **reader)
            )
        return pipe

    def external(self, batches, batch_size=2):
        pipe = self.module.Pipeline(batch_size, 1, None)
        with pipe:
            node = self.module.fn.external_source(batches, cycle="raise")
            pipe.set_outputs(node, node)
        return pipe

    def iterator(self, pipes, policy="FILL", **arguments):
        policy = self.plugin.LastBatchPolicy[policy]
        return self.plugin.DALIClassificationIterator(pipes, last_batch_policy=policy, **arguments)


def labels(batch):
    return [outputs["label"].flatten().tolist() for outputs in batch]


def epochs(iterator, count=3):
    """All that a training loop sees."""
    return [
        (len(iterator), iterator.size, int(iterator._counter), list(map(labels, iterator)), iterator.reset())
        for _ in range(count)
    ]


def play(iterator, steps):
    """The labels that a string of n(ext), r(eset) and i(ter) calls gives."""
    seen = []
    for step in steps:
        try:
            if step == "n":
                seen.append(labels(next(iterator)))
            else:
                {"r": iterator.reset, "i": iterator.__iter__}[step]()
        except StopIteration:
            seen.append("stop")
    return seen
