import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from support.check import check_operator
from support.mutations import mutations
from support.pipelines import run

import stoker.dynamic as ndd
from stoker.errors import SampleError

devices = pytest.mark.parametrize("device", ["cpu", "gpu"])


def pack(array):
    return np.frombuffer(imagecodecs.lz4_encode(array.tobytes(), header=False), np.uint8)


def patterns(size, seed=0):
    """Literals and repeats, short and long, near and far."""
    rng = np.random.default_rng(seed)
    runs = [np.resize(rng.integers(256, size=p), p + n) for p in (1, 2, 3, 7, 16, 31, 33, 300) for n in (5, 19, 280)]
    return np.resize(np.concatenate([runs[i] for i in rng.permutation(len(runs))]), size).astype("u1")


def inflate(data, device, **arguments):
    def graph(api, x):
        return api.fn.decoders.inflate(x.gpu() if device == "gpu" else x, **arguments)

    return run(graph, data, device=device)[0].samples


def test_one_block_for_each_sample():
    arrays = [patterns(4 * rows * 5, rows).view("i4").reshape(rows, 5) for rows in (500, 1, 0, 37)]
    shapes = [np.array(array.shape) for array in arrays]
    expected = {pack(array).tobytes(): array for array in arrays}
    outputs = check_operator(
        lambda api, x, shape: api.fn.decoders.inflate(x, shape=shape, dtype=api.types.INT32, layout="HW"),
        list(map(pack, arrays)),
        shapes,
        reference=lambda x, shape: expected[x.tobytes()],
        dali=None,  # it has only the GPU form
        empty="not an LZ4 block",
    )
    assert outputs[0].layout == "HW"


@pytest.mark.parametrize("names", [["chunk_sizes"], ["chunk_offsets"], ["chunk_offsets", "chunk_sizes"]])
def test_chunks_are_stacked(names):
    videos = [patterns(count * 600, count).reshape(count, 20, 30) for count in (3, 0, 1, 2)]
    sizes = [np.array([len(pack(frame)) for frame in video], "i4") for video in videos]
    data = [np.concatenate([np.zeros(0, "u1"), *map(pack, video)]) for video in videos]
    lists = {"chunk_sizes": sizes, "chunk_offsets": [row.cumsum() - row for row in sizes]}
    if len(names) == 2:
        lists, videos = {name: [row[::-1] for row in rows] for name, rows in lists.items()}, [v[::-1] for v in videos]
    expected = {row.tobytes(): video for row, video in zip(data, videos, strict=True)}

    def graph(api, x, *values):
        chunks = dict(zip(names, values, strict=True))
        return api.fn.decoders.inflate(x, shape=[20, 30], layout="HW", sequence_axis_name="D", **chunks)

    inputs = [lists[name] for name in names]
    outputs = check_operator(
        graph, data, *inputs, reference=lambda x, *_: expected[x.tobytes()], dali=None, empty="within"
    )
    assert outputs[0].layout == "DHW"


@devices
def test_a_block_cut_anywhere_is_a_bad_sample(device):
    block = pack(patterns(120))
    cuts = ndd.batch([block[:size] for size in range(len(block) + 1)], device=device)
    with pytest.raises(SampleError) as caught:
        ndd.decoders.inflate(cuts, shape=[120]).evaluate()
    assert [failure.sample for failure in caught.value.failures] == list(range(len(block)))


@devices
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shape": 499}, "sample 0: chunk 0 holds more bytes"),
        ({"shape": 501}, "sample 0: chunk 0 holds fewer bytes than 'shape'"),
        ({"shape": 500, "chunk_sizes": [3]}, "chunk 0 is damaged"),
        ({"shape": 500, "chunk_sizes": [3, 2**63 - 1]}, "chunk 1, .* is not within"),
        ({"shape": 500, "chunk_offsets": [4, 2]}, "is not within"),
        ({"shape": 500, "chunk_offsets": [0], "chunk_sizes": [1, 2]}, "equally long"),
        ({"shape": [-1]}, "negative"),
        ({"shape": [2**40, 2**40]}, "no memory can hold"),
        ({"shape": 500, "layout": "HW"}, "1 dimension"),
        ({"shape": 500, "algorithm": "zstd"}, "LZ4"),
    ],
)
def test_refusals(device, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        inflate([pack(patterns(500))], device, **arguments)


@settings(max_examples=100)
@given(mutations(pack(patterns(700)).tobytes()))
def test_a_mutated_block_is_refused_or_inflated_alike_on_both_devices(block):
    outcomes = []
    for device in ("cpu", "gpu"):
        try:
            tensor = ndd.decoders.inflate(ndd.tensor(np.frombuffer(block, np.uint8), device=device), shape=[700])
            outcomes.append(np.asarray(tensor.cpu()).tobytes())
        except SampleError as error:
            outcomes.append(error.failures)
    assert outcomes[0] == outcomes[1]
