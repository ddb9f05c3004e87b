"""Batches that are planned together, or on the caller's thread, hold what plain evaluation gives."""

import random
import shutil

import numpy as np
import pytest
from support.photos import train, write_photos

import stoker
from stoker import fn, pipeline_def, types
from stoker._engine import computing, grouping
from stoker.errors import SampleError
from stoker.pipeline._pipeline import built

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


def between(low, high):
    return fn.random.uniform(range=[float(low), float(high)])


def if_heads(step):
    def apply(images):
        if fn.random.coin_flip(probability=0.3):
            images = step(images)
        return images

    return apply


STEPS = [
    lambda x: fn.resize(x, size=[20, 24]),
    lambda x: fn.resize(x, resize_shorter=between(16, 30)),
    lambda x: fn.random_resized_crop(x, size=18),
    lambda x: fn.crop(x, crop=[22, 17], crop_pos_x=between(0, 1), out_of_bounds_policy="pad"),
    lambda x: fn.flip(x, horizontal=fn.random.coin_flip()),
    lambda x: fn.rotate(x, angle=between(-30, 30), fill_value=0),
    lambda x: fn.color_twist(x, hue=between(-20, 20), contrast=between(0.5, 1.5)),
    lambda x: fn.gaussian_blur(x, sigma=between(0.2, 1.5)),
    lambda x: fn.noise.gaussian(x, stddev=5.0),
    lambda x: fn.cast(x * between(0.5, 1), dtype=types.UINT8),
    lambda x: fn.pad(x),
    lambda x: fn.permute_batch(x, indices=fn.batch_permutation()),
    lambda x: fn.normalize(x, batch=True, scale=40, shift=128, epsilon=1, dtype=types.UINT8),
    if_heads(lambda x: fn.hsv(x, saturation=0.0)),
    if_heads(lambda x: fn.resize(x, size=[9, 31])),
    if_heads(lambda x: fn.pad(x)),
]


@pipeline_def(num_threads=2, seed=3, enable_conditionals=True)
def random_graph(root, device, number):
    draws = random.Random(number)
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True, name="reader")
    nodes = [fn.decoders.image(jpegs, device="mixed" if device == "gpu" else "cpu")]
    for _ in range(draws.randint(2, 6)):
        nodes.append(draws.choice(STEPS)(draws.choice(nodes[-2:])))
    return nodes[-1], draws.choice(nodes), labels


def contents(outputs):
    batches = [batch.as_cpu() if hasattr(batch, "as_cpu") else batch for batch in outputs]
    return [
        [
            (sample.source_info(), sample.layout(), np.array(sample).shape, np.array(sample).tobytes())
            for sample in batch
        ]
        for batch in batches
    ]


def outcomes(pipe, count):
    results = []
    with pipe:
        for _ in range(count):
            try:
                results.append(contents(pipe.run()))
            except SampleError as error:
                results.append(str(error))
    return results, pipe.errors


@pytest.fixture
def groups(monkeypatch):
    """The sizes of the groups that were computed as one."""
    sizes = []

    def record(stacked, lane, steps):
        outputs = grouping.evaluate_together(stacked, lane, steps)
        sizes.append(len(outputs))
        return outputs

    monkeypatch.setattr(computing, "evaluate_together", record)
    return sizes


def plain_and_grouped(monkeypatch, run):
    results = []
    for batches in ("1", "3"):
        monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", batches)
        results.append(run())
    return results


@pytest.mark.parametrize(("device", "number"), [("cpu", n) for n in range(40)] + [("gpu", n) for n in range(40, 46)])
def test_random_graphs(photos, monkeypatch, device, number):
    size = (1, 2, 5, 13)[number % 4]
    plain, grouped = plain_and_grouped(
        monkeypatch, lambda: outcomes(random_graph(photos, device, number, batch_size=size), 7)
    )
    assert grouped == plain


@pytest.mark.parametrize("number", range(6))
@pytest.mark.parametrize("policy", ["raise", "skip", "replace"])
def test_a_bad_file_touches_only_its_own_batch(photos, tmp_path, monkeypatch, policy, number):
    root = shutil.copytree(photos, tmp_path / "photos")
    (root / "cats" / "1.jpg").write_bytes(b"not a picture")
    plain, grouped = plain_and_grouped(
        monkeypatch, lambda: outcomes(random_graph(root, "cpu", number, batch_size=2, on_error=policy), 14)
    )
    assert grouped == plain
    assert len(plain[1]) == 1


def test_a_loaders_short_batches_and_epochs(photos, monkeypatch, groups):
    def epochs():
        with stoker.Loader(train(photos), ["images", "labels"], framework="numpy") as loader:
            return [[(batch["images"].tobytes(), batch["labels"].tolist()) for batch in loader] for _ in range(4)]

    plain, grouped = plain_and_grouped(monkeypatch, epochs)
    assert grouped == plain
    assert [len(labels) for _, labels in plain[0]] == [5, 5, 2]
    assert 3 in groups


def test_a_checkpoint_from_inside_a_group(photos, monkeypatch, groups):
    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "4")
    with train(photos, enable_checkpointing=True) as pipe:
        pipe.run()
        state, expected = pipe.checkpoint(), [contents(pipe.run()) for _ in range(6)]
    assert outcomes(train(photos, checkpoint=state), 6)[0] == expected
    assert 4 in groups


def test_writing_to_a_batch_leaves_its_neighbours(photos, monkeypatch):
    def run():
        results = []
        with train(photos, size=7) as pipe:
            for _ in range(6):
                outputs = pipe.run()
                results.append(contents(outputs))
                for batch in outputs:
                    array = np.from_dlpack(batch.as_tensor())
                    assert array.ctypes.data % 16 == 0
                    array[...] = 0
        return results

    plain, grouped = plain_and_grouped(monkeypatch, run)
    assert grouped == plain


def test_the_users_code_sees_single_batches(photos, monkeypatch, groups):
    sizes = set()

    @pipeline_def(batch_size=3)
    def graph():
        _, labels = fn.readers.file(file_root=photos)
        return fn.python_function(labels, function=lambda batch: sizes.add(len(batch)) or batch, batch_processing=True)

    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "4")
    outcomes(graph(), 6)
    assert (sizes, groups) == ({3}, [])


@pytest.mark.parametrize(
    ("cpu_share", "samples", "size", "batches"),
    [(0.9, 64, 1000, 16), (0.9, 32, 20 << 20, 3), (0.9, 1024, 1000, 1), (0.1, 32, 1000, 1)],
    ids=["bound by planning", "large samples", "large batches", "bound by something else"],
)
def test_the_size_of_a_group(photos, monkeypatch, cpu_share, samples, size, batches):
    with train(photos) as pipe:
        resources = built(pipe).executor.resources
        clock = [0.0]
        monkeypatch.setattr(grouping, "perf_counter", lambda: clock[0])
        group_size = grouping.GroupSize(resources, 3, True)
        for _ in range(30):
            clock[0] += 0.01
            group_size.observe(samples, size, 0.01 * cpu_share)
    assert group_size.batches == batches


@DEVICES
@pytest.mark.parametrize("number", range(6))
def test_requests_on_the_callers_thread(device, number):
    """Shapes and batch sizes change, and some requests fail. A timeout keeps the work on the lanes' threads."""
    rng = np.random.default_rng(number)
    requests = [
        [
            rng.integers(0, 256, (*rng.integers(20, 40, 2), 3) if step % 5 != 3 else (4, 4, 4, 4, 3), np.uint8)
            for _ in range(size)
        ]
        for step, size in enumerate(rng.integers(1, 5, 12))
    ]

    @pipeline_def(batch_size=4, seed=2, prefetch_queue_depth=1, enable_conditionals=True)
    def graph():
        draws, images = random.Random(number), fn.external_source(name="request", device=device)
        images = fn.reshape(images, layout="HWC")
        for _ in range(3):
            images = draws.choice(STEPS)(images)
        return images

    def answers(**options):
        results = []
        with graph(**options) as pipe:
            for request in requests:
                try:
                    results.append(contents(pipe.run(request=request)))
                except Exception as error:
                    results.append(str(error))
        return results

    assert answers() == answers(timeout=60)
