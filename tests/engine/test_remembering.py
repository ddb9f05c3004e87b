"""Remembered plans, and the short ways of planning, give what plain evaluation gives."""

import random

import numpy as np
import pytest

from stoker import fn, pipeline_def, types
from stoker._graph import remembering
from stoker._operators.image.resampling import Resampler
from stoker._operators.tensor.gather import Gather

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])
MOST_SAMPLES = 4


def between(low, high):
    return fn.random.uniform(range=[float(low), float(high)])


def if_heads(step):
    def apply(images):
        if fn.random.coin_flip(probability=0.6):
            images = step(images)
        return images

    return apply


def finish(images, **options):
    return fn.crop_mirror_normalize(images, mean=[1.0, 2.0, 3.0], output_layout="HWC", dtype=types.UINT8, **options)


STEPS = [
    lambda x: fn.resize(x, size=[12, 14]),
    lambda x: fn.random_resized_crop(x, size=[11, 9], interp_type=types.INTERP_CUBIC),
    lambda x: fn.crop(x, crop=[8, 7]),
    lambda x: fn.crop(x, crop=[8, 9], crop_pos_x=between(0, 1)),
    lambda x: fn.crop(x, crop_h=between(8, 10), crop_w=9, rounding="truncate"),
    lambda x: fn.crop(x, crop=[15, 16], out_of_bounds_policy="pad", fill_values=7),
    lambda x: fn.crop(x, crop=[13, 9], out_of_bounds_policy="pad", fill_values=[1, 2, 3], crop_pos_y=between(0, 1)),
    lambda x: fn.crop(x, crop=[13, 9], out_of_bounds_policy="trim_to_shape"),
    lambda x: fn.slice(x, start=[-1, 2], shape=[10, 11], axes=[0, 1], out_of_bounds_policy="pad"),
    lambda x: fn.slice(x, rel_start=between(0, 0.3), axes=[0]),
    lambda x: fn.pad(x, axes=[0, 1], align=4),
    lambda x: finish(x, mirror=fn.random.coin_flip()),
    lambda x: finish(x, crop=[12, 12], out_of_bounds_policy="pad", std=between(1, 2)),
    lambda x: fn.hsv(x, saturation=0.5, hue=10),
    lambda x: fn.color_twist(x, hue=between(-20, 20), contrast=1.2),
    lambda x: fn.brightness_contrast(x, contrast=0.5, brightness_shift=0.1),
]


def changing_batches(seed):
    """Runs of alike batches, so that plans are used again. Some are ragged, too small, or of other channels."""
    rng = np.random.default_rng(seed)
    while True:
        count, channels = rng.choice([1, 3, MOST_SAMPLES]), rng.choice([3, 3, 3, 3, 1, 2])
        sizes = [(10, 12), (12, 10), (16, 16), (5, 20)]
        picks = rng.integers(len(sizes), size=count if rng.random() < 0.25 else 1)
        for _ in range(rng.integers(1, 4)):
            yield [rng.integers(0, 256, (*sizes[pick], channels), np.uint8) for pick in np.resize(picks, count)]


@pipeline_def(batch_size=MOST_SAMPLES, num_threads=1, seed=3, enable_conditionals=True)
def random_graph(device, number):
    draws = random.Random(number)
    images = fn.external_source(changing_batches(number), layout="HWC")
    nodes = [images.gpu() if device == "gpu" else images]
    for step in (STEPS[number], *draws.choices(STEPS, k=2)):
        nodes.append((if_heads(step) if draws.random() < 0.3 else step)(nodes[-1]))
    return nodes[-1], draws.choice(nodes)


def outcomes(pipe, count):
    results = []
    with pipe:
        for _ in range(count):
            try:
                batches = [batch.as_cpu() if hasattr(batch, "as_cpu") else batch for batch in pipe.run()]
                results.append([[(np.array(one).shape, np.array(one).tobytes()) for one in batch] for batch in batches])
            except ValueError as error:
                results.append(str(error))
    return results


@DEVICES
@pytest.mark.parametrize("number", range(len(STEPS)))
def test_random_graphs_give_what_plain_evaluation_gives(monkeypatch, device, number):
    count = 40 if device == "cpu" else 12
    found = outcomes(random_graph(device, number), count)
    monkeypatch.setattr(remembering, "_key", lambda parts, facts: None)
    monkeypatch.setattr(Resampler, "stretching", lambda self, size: None)
    assert found == outcomes(random_graph(device, number), count)
    assert any(isinstance(result, list) for result in found)


def test_a_plan_is_made_once_for_each_shape(monkeypatch):
    made, plan = [], Gather.plan
    monkeypatch.setattr(Gather, "plan", lambda self, *rest, **named: made.append(1) or plan(self, *rest, **named))

    @pipeline_def(batch_size=2, num_threads=1, device_id=None, prefetch_queue_depth=1)
    def padded():
        images = fn.external_source([np.ones((2, side, side, 3), np.uint8) for side in (4, 5)] * 3, layout="HWC")
        return fn.crop(images, crop=[8, 8], out_of_bounds_policy="pad")

    with padded() as pipe:
        assert [pipe.run()[0].as_array().sum() for _ in range(6)] == [96, 150] * 3
    assert len(made) == 2


@pytest.mark.parametrize("dtype", [None, types.FLOAT16, types.UINT8, types.FLOAT64, types.BOOL])
@pytest.mark.parametrize("draw", [fn.random.uniform, fn.random.normal, fn.random.coin_flip])
def test_a_lone_draw_equals_the_first_of_several(draw, dtype):
    @pipeline_def(batch_size=70, num_threads=1, device_id=None)
    def draws():
        return draw(seed=5, dtype=dtype), draw(seed=5, dtype=dtype, shape=[2])

    with draws() as pipe:
        for lone, several in [pipe.run() for _ in range(5)]:
            assert lone.as_array().tobytes() == several.as_array()[:, 0].tobytes()


@DEVICES
@pytest.mark.parametrize("shape", [(5, 4, 6, 3), (3, 1, 30, 3), (2, 0, 4, 1)])
def test_small_samples_that_are_padded_as_one_job(device, shape):
    data = np.random.default_rng(0).integers(0, 256, shape, np.uint8)

    @pipeline_def(batch_size=len(data), num_threads=1)
    def padded():
        images = fn.external_source(lambda: data, layout="HWC")
        window = {"start": [-2, 1], "shape": [shape[1] + 3, shape[2] + 1], "axes": [0, 1]}
        images = images.gpu() if device == "gpu" else images
        return fn.slice(images, **window, out_of_bounds_policy="pad", fill_values=9).cpu()

    expected = np.pad(data[:, :, 1:], [(0, 0), (2, 1), (0, 2), (0, 0)], constant_values=9)
    with padded() as pipe:
        for _ in range(3):
            np.testing.assert_array_equal(pipe.run()[0].as_array(), expected)
