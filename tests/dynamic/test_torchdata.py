"""The nodes of ndd.pytorch."""

import pytest

import stoker.dynamic as ndd

torchdata = pytest.importorskip("torchdata.nodes")


def loader(photos, prefetch):
    nodes = ndd.pytorch.nodes
    source = nodes.Reader(ndd.readers.File, batch_size=4, file_root=photos, random_shuffle=True)
    images = nodes.DictMapper(source, lambda jpegs: ndd.random_resized_crop(ndd.decoders.image(jpegs), size=[4, 4]))
    tensors = nodes.ToTorch(images)
    return torchdata.Loader(torchdata.Prefetcher(tensors, 2) if prefetch else tensors)


def plain(batch):
    return [tensor.tolist() for tensor in batch]


def test_an_epoch(photos):
    batches = list(loader(photos, prefetch=False))
    assert [(images.shape, labels.shape) for images, labels in batches] == [((4, 4, 4, 3), (4, 1))] * 3
    assert sorted(label for _, labels in batches for label in labels.ravel().tolist()) == sorted([0, 1, 2] * 4)


@pytest.mark.parametrize("prefetch", [False, True])
def test_resuming_at_every_step(photos, prefetch):
    first = loader(photos, prefetch)
    steps = [(plain(batch), first.state_dict()) for _ in range(3) for batch in first]
    for done, (_, state) in enumerate(steps[:6], 1):
        resumed = loader(photos, prefetch)
        resumed.load_state_dict(state)
        assert [plain(batch) for _ in range(done // 3, 3) for batch in resumed] == [batch for batch, _ in steps[done:]]
