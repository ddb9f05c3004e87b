"""Batches that are planned together, or on the caller's thread, hold what plain evaluation gives."""

import random
import shutil

import numpy as np
import pytest
from support.photos import train, write_photos

import stoker
from stoker import fn, pipeline_def, types
from stoker._device.usage import Usage
from stoker._engine import computing, grouping
from stoker.errors import StokerError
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
            except StokerError as error:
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


def ones(*shape):
    return lambda: np.ones(shape, np.int32)


def noise(*shape, dtype=np.float32, scale=1):
    return lambda: (np.random.default_rng(shape).random(shape) * scale).astype(dtype)


def as_image(data):
    return fn.reshape(data, layout="HWC")


def pixels(*shape):
    return noise(*shape, dtype=np.uint8, scale=255)


# An operator that chooses once for a whole batch; and two kinds of sample, for which it chooses differently.
CHOICES = {
    "one_hot": (lambda x: fn.one_hot(x, num_classes=4), ones(1), ones(2)),
    "salt_and_pepper": (lambda x: fn.noise.salt_and_pepper(x, prob=0.5), noise(50, 2), noise(50, 8)),
    "blur": (lambda x: fn.gaussian_blur(x, sigma=1.0), pixels(20, 30, 3), pixels(40, 40, 40)),
    "flip": (fn.flip, pixels(3, 50, 50), pixels(50, 50, 3)),
    "resize": (lambda x: fn.resize(as_image(x), size=[13, 17]), pixels(30, 40, 3), pixels(30, 40, 7)),
    "tensor_resize": (
        lambda x: fn.tensor_resize(x, sizes=[16, 12], interp_type=types.INTERP_GAUSSIAN),
        *(noise(16, 30), noise(20, 30)),
    ),
    "normalize": (
        lambda x: fn.normalize(x, mean=fn.reductions.mean(x, axes=[1], keep_dims=True)),
        noise(1, 9),
        noise(2, 9),
    ),
    "hsv": (lambda x: fn.hsv(as_image(x)), noise(9, 9, 3), noise(9, 9, 3, scale=255)),
    "coord_transform": (lambda x: fn.coord_transform(x, M=2.0), noise(0, 0), noise(3, 2)),
    "bbox_crop": (lambda x: fn.random_bbox_crop(x)[0], noise(0, 4), lambda: np.float32([[0.1] * 3 + [0.9] * 3])),
    "crop_generator": (
        lambda x: fn.random_crop_generator(x)[1],
        lambda: np.int32([3, 50, 60]),
        lambda: np.int32([50, 60, 3]),
    ),
    "squeeze": (lambda x: fn.squeeze(fn.zeros(shape=[1, 1, 3], layout="HWC"), axes=x), ones(1), lambda: np.int32([0])),
}


@pytest.mark.parametrize("name", CHOICES)
def test_a_choice_for_a_whole_batch_does_not_see_its_neighbours(tmp_path, monkeypatch, name):
    operator, first, second = CHOICES[name]
    for number, make in enumerate([first, first, second, second]):
        np.save(tmp_path / f"{number}.npy", make())
    graph = pipeline_def(lambda: operator(fn.readers.numpy(file_root=tmp_path)), batch_size=2, seed=1)
    plain, grouped = plain_and_grouped(monkeypatch, lambda: outcomes(graph(), 6))
    assert grouped == plain
    assert not isinstance(plain[0][1], str)


def test_groups_are_given_up_when_the_samples_grow(tmp_path, monkeypatch, groups):
    monkeypatch.setattr(grouping, "_BOUND_BY_PLANNING", 0)
    monkeypatch.setattr(grouping, "_MOST_HOST_BYTES", 1 << 20)
    for name, size in ("small", 8), ("large", 1 << 19):
        np.save(tmp_path / f"{name}.npy", np.ones(size, np.uint8))
    sizes = [8] * 400 + [1 << 19] * 300
    files = [str(tmp_path / ("small.npy" if size == 8 else "large.npy")) for size in sizes]
    with pipeline_def(lambda: fn.readers.numpy(files=files) * 2, batch_size=1)() as pipe:
        pool, peak = built(pipe).executor.resources.pools["host"], 0
        for size in sizes:
            assert pipe.run()[0].shape() == [(size,)]
            peak = max(peak, pool.reserved_bytes)
    assert max(groups) > 8
    assert peak < 32 << 20


@DEVICES
def test_a_graph_with_no_source(monkeypatch, groups, device):
    monkeypatch.setattr(computing, "_BRIEF_SECONDS", 60)
    graph = pipeline_def(lambda: fn.random.uniform(device=device), batch_size=3, seed=1)
    plain, grouped = plain_and_grouped(monkeypatch, lambda: outcomes(graph(), 40))
    assert grouped == plain
    assert len(groups) > 10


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
    [(0.9, 64, 1000, 16), (0.9, 32, 50 << 20, 3), (0.9, 1024, 1000, 1), (0.1, 32, 1000, 1)],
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
            group_size.observe(samples, Usage(host_bytes=size, native_seconds=0.01 * (1 - cpu_share)), 0.01)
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
