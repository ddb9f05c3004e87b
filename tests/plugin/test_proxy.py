import dataclasses
import pickle
from collections import namedtuple

import numpy as np
import pytest
from support.numbered import write_numbered

from stoker import fn, pipeline_def
from stoker.errors import StokerError

torch = pytest.importorskip("torch")
proxy = pytest.importorskip("stoker.plugin.pytorch.experimental.proxy")
collate = torch.utils.data.default_collate

FORKED = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 100}


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def reading(on_gpu=False):
    numbers = fn.reinterpret(fn.io.file.read(fn.external_source(name="paths", no_copy=True)), dtype=np.int32)
    return (numbers.gpu() if on_gpu else numbers) + 0, fn.random.uniform()


@pipeline_def(batch_size=4, num_threads=1)
def arithmetic():
    a, b = fn.external_source(name="a"), fn.external_source(name="b")
    return a + b, a - b


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, transform):
        self.paths, self.transform = paths, transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        number, draw = self.transform(self.paths[index])
        return {"number": number, "draw": draw, "label": index}


def epoch(files, on_gpu=False, **options):
    with proxy.DALIServer(reading(on_gpu, device_id=0 if on_gpu else None)) as server:
        dataset = Files(files, pickle.loads(pickle.dumps(server.proxy)))
        return list(proxy.DataLoader(server, dataset, batch_size=4, **options))


def joined(batches, key):
    return torch.cat([batch[key].flatten() for batch in batches]).tolist()


def test_outputs_stay_with_their_labels_and_workers_change_nothing(tmp_path):
    files = write_numbered(tmp_path, 22)
    alone, shared = epoch(files), epoch(files, **FORKED)
    assert joined(shared, "number") == joined(shared, "label") == list(range(22))
    assert joined(shared, "draw") == joined(alone, "draw") and len(set(joined(alone, "draw"))) == 22


@pytest.mark.gpu
def test_gpu_outputs_with_workers_and_pinning(tmp_path):
    batches = epoch(write_numbered(tmp_path, 22), True, pin_memory=True, shuffle=True, **FORKED)
    assert batches[0]["number"].is_cuda and joined(batches, "number") == joined(batches, "label")


def test_a_break_or_a_bad_batch_does_not_shift_later_ones(tmp_path):
    files = write_numbered(tmp_path, 16)
    files[5], files[9] = "missing.bin", None
    server = proxy.DALIServer(reading())
    loader = proxy.DataLoader(server, Files(files, server.proxy), batch_size=4)
    next(iter(loader))
    batches = iter(loader)
    assert joined([next(batches)], "number") == [0, 1, 2, 3]
    with pytest.raises(StokerError, match=r"missing\.bin"):
        next(batches)
    with pytest.raises(TypeError, match="'paths' takes"):
        next(batches)
    assert joined(list(batches), "number") == [12, 13, 14, 15]


Pair = namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Holder:
    value: object


def test_produce_data_looks_everywhere_and_in_any_order():
    server = proxy.DALIServer(arithmetic())
    early, late = (collate([server.proxy(a=np.int32(a), b=np.int32(b)) for a in (5, 7)]) for b in (1, 2))
    found = server.produce_data({"late": Holder(Pair(*late)), "text": "kept"})
    assert [tensor.tolist() for tensor in found["late"].value] == [[7, 9], [3, 5]] and found["text"] == "kept"
    assert [tensor.tolist() for tensor in server.produce_data(early)] == [[6, 8], [4, 6]]


def test_ragged_outputs_and_samples_that_were_not_collated():
    server = proxy.DALIServer(arithmetic())
    sums = [server.proxy(a=torch.ones(length), b=[1.0])[0] for length in (1, 2, 0)]
    for references in (sums, pickle.loads(pickle.dumps(collate(sums)))):
        assert [tensor.tolist() for tensor in server.produce_data(references)] == [[2], [2, 2], []]
    assert server.produce_data(sums[1]).tolist() == [2, 2]


def test_a_refused_input_leaves_the_others_in_step():
    server = proxy.DALIServer(arithmetic())
    with pytest.raises(StokerError):
        server.produce_data(collate([server.proxy(a=100, b=b) for b in (1, [1, 2])]))
    assert server.produce_data(collate([server.proxy(a=3, b=1)]))[0].tolist() == [4]


def test_mistakes_are_named():
    server = proxy.DALIServer(arithmetic())
    with pytest.raises(TypeError, match="by name"):
        server.proxy(1, 2)
    with pytest.raises(TypeError, match="same output"):
        collate(server.proxy(a=1, b=2))
    with pytest.raises(StokerError, match="batch"):
        server.produce_data(collate([server.proxy(a=1, b=2) for _ in range(5)]))
    with pytest.raises(ValueError, match="labels"):
        proxy.DALIServer(arithmetic(on_error="skip"))
    with pytest.raises(TypeError, match="DALIServer first"):
        proxy.DataLoader([1, 2])


@pytest.mark.parametrize("buffer", [np.zeros(1, np.uint8), torch.zeros(1), bytearray(1)])
def test_a_dataset_may_reuse_its_buffer(buffer):
    with proxy.DALIServer(arithmetic()) as server:
        samples = []
        for index in range(4):
            buffer[0] = index
            samples.append(server.proxy(a=buffer, b=buffer)[0])
        assert server.produce_data(collate(samples)).flatten().tolist() == [0, 2, 4, 6]
