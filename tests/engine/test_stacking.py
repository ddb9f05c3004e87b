"""Outputs that are made alike are computed as one stack, and hold what plain evaluation gives."""

import random

import numpy as np
import pytest
from support.photos import write_photos

from stoker import fn, pipeline_def, types
from stoker._engine import computing, grouping

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture
def stacks(monkeypatch):
    """For each group that succeeds, the number of outputs that were computed."""
    counts = []

    def record(stacked, lane, steps):
        outputs = grouping.evaluate_together(stacked, lane, steps)
        counts.append(len(stacked.graph.outputs))
        return outputs

    monkeypatch.setattr(computing, "evaluate_together", record)
    return counts


def between(low, high):
    return fn.random.uniform(range=[float(low), float(high)])


def if_heads(step, otherwise=lambda images: images):
    def apply(images):
        if fn.random.coin_flip(probability=0.4):  # noqa: SIM108 - the statement is what is traced
            images = step(images)
        else:
            images = otherwise(images)
        return images

    return apply


def twist(images):
    return fn.color_twist(images, hue=between(-20, 20), brightness=between(0.5, 1.5), contrast=between(0.5, 1.5))


def random_crop(images):
    return fn.random_resized_crop(images, size=[14, 10])


STEPS = [
    random_crop,
    twist,
    lambda x: fn.resize(x, resize_shorter=between(12, 20)),
    lambda x: fn.flip(x, horizontal=fn.random.coin_flip()),
    lambda x: fn.cast(x * between(0.5, 1) + 3, dtype=types.UINT8),
    lambda x: fn.cast(x + fn.random.normal(x, stddev=between(1, 9)), dtype=types.UINT8),
    lambda x: fn.gaussian_blur(x, sigma=fn.random.uniform(values=[0.5, 1.0])),
    if_heads(twist),
    if_heads(if_heads(random_crop, twist), lambda x: fn.hsv(x, saturation=0.0)),
]


@pipeline_def(batch_size=3, num_threads=2, seed=3, enable_conditionals=True)
def views(root, device, define):
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.resize(fn.decoders.image(jpegs, device="mixed" if device == "gpu" else "cpu"), resize_shorter=24)
    return (*define(images), labels)


def outcomes(pipe, count=6):
    results = []
    with pipe:
        for _ in range(count):
            try:
                batches = [batch.as_cpu() if hasattr(batch, "as_cpu") else batch for batch in pipe.run()]
            except ValueError as error:
                results.append(str(error))
                continue
            samples = [sample for batch in batches for sample in batch]
            results.append([(one.source_info(), np.array(one).shape, np.array(one).tobytes()) for one in samples])
    return results


def compare(monkeypatch, photos, device, define):
    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "1")
    plain = outcomes(views(photos, device, define))
    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "2")
    assert outcomes(views(photos, device, define)) == plain
    return plain


@DEVICES
@pytest.mark.parametrize("number", range(len(STEPS)))
def test_random_views_give_what_plain_evaluation_gives(monkeypatch, photos, stacks, device, number):
    draws = random.Random(number)
    one, other = [STEPS[number], *draws.choices(STEPS, k=2)], draws.choices(STEPS, k=4)

    def define(images):
        outputs = []
        for steps in (one, other, one, one, other):
            view = images
            for step in steps:
                view = step(view)
            outputs.append(view)
        return outputs

    compare(monkeypatch, photos, device, define)
    assert set(stacks) == {3}


def with_their_draws(images):
    flips = [fn.random.coin_flip(seed=seed) for seed in range(3)]
    return *(fn.flip(images, horizontal=flip) for flip in flips), *flips


def with_a_part_of_one(images):
    crops = [random_crop(images) for _ in range(2)]
    return *(twist(crop) for crop in crops), crops[1]


def the_same_twice(images):
    return [twist(images)] * 2


def under_one_condition(images):
    heads, outputs = fn.random.coin_flip(), []
    for _ in range(2):
        view = images
        if heads:
            view = twist(view)
        outputs.append(view)
    return outputs


def with_one_key_for_the_batch(images):
    return [fn.noise.shot(images) for _ in range(2)]


@pytest.mark.parametrize(
    "define", [with_their_draws, with_a_part_of_one, the_same_twice, under_one_condition, with_one_key_for_the_batch]
)
def test_views_that_share_nodes_or_cannot_be_stacked(monkeypatch, photos, stacks, define):
    compare(monkeypatch, photos, "cpu", define)
    assert set(stacks) == {3}


def test_an_error_names_the_sample_of_its_own_batch(monkeypatch, photos):
    def define(images):
        return [fn.crop(images, crop=[8, 8], crop_pos_x=between(0, 1.1)) for _ in range(3)]

    assert {type(result) for result in compare(monkeypatch, photos, "cpu", define)} == {str, list}


def test_a_stack_is_timed_as_its_first_view(monkeypatch, photos, stacks):
    monkeypatch.setenv("STOKER_BATCHES_PER_PLAN", "2")
    with views(photos, "cpu", lambda images: [if_heads(twist)(random_crop(images)) for _ in range(2)]) as pipe:
        for _ in range(24):
            pipe.run()
        assert any(stage["seconds"] for stage in pipe.stats()["stages"] if "color_twist" in stage["name"])
    assert set(stacks) == {2}
