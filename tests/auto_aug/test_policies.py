"""Who gets which augmentation."""

import importlib
import inspect
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.check import DALI, assert_close, check_operator
from support.pipelines import Data, feed, run
from support.samples import images, ints, noise

import stoker
import stoker.dynamic as ndd
from stoker import fn, types
from stoker._graph.graph import reachable
from stoker.auto_aug import augmentations as a
from stoker.auto_aug.auto_augment import apply_auto_augment, auto_augment, auto_augment_image_net
from stoker.auto_aug.core import Policy, _Augmentation, augmentation, select, signed_bin
from stoker.auto_aug.rand_augment import apply_rand_augment, get_rand_augment_suite, rand_augment
from stoker.auto_aug.trivial_augment import apply_trivial_augment, trivial_augment_wide

FIXTURE = Path(__file__).parents[1] / "fixtures" / "auto-aug-pipeline-v1.json"
GRAY = np.full((1, 1, 3), 100, np.uint8)
MANY = Data([noise((9 + i % 4, 12 - i % 3, 3), seed=i) // 2 for i in range(40)], "HWC")
SCHEMES = {
    "rand": lambda x, **k: rand_augment(x, n=3, m=20, shape=[9, 12], **k),
    "rand, not monotonic": lambda x, **k: rand_augment(x, 1, 2, 5, monotonic_mag=False, max_translate_abs=(3, 5), **k),
    "trivial": lambda x, **k: trivial_augment_wide(x, excluded=["identity"], fill_value=None, **k),
    "image_net": lambda x, **k: auto_augment_image_net(x, interp_type=types.INTERP_NN, **k),
    "reduced_image_net": lambda x, **k: auto_augment(x, "reduced_image_net", **k),
    "svhn": lambda x, **k: auto_augment(x, "svhn", max_translate_abs=4, **k),
    "reduced_cifar10": lambda x, **k: auto_augment(x, "reduced_cifar10", shape=(9, 12), max_translate_rel=0.3, **k),
}


@augmentation(mag_range=(0, 20), randomly_negate=True, mag_to_param=lambda m: np.uint8(m % 256), param_device="auto")
def add(data, amount, more=0):
    return data + amount + types.Constant(more, types.UINT8)


def levels(graph, count=2000, mode="pipeline"):
    """What a gray pixel becomes, in each of many samples."""
    if mode == "dynamic":
        return np.asarray(graph(ndd.Batch.broadcast(GRAY, count), ndd.random.RNG(1)))[:, 0, 0, 0].tolist()
    (output,) = run(lambda api, x: graph(x, None), [GRAY], batch_size=count)
    return [int(sample[0, 0, 0]) for sample in output.samples]


def assert_shares(found, shares):
    counts = Counter(found)
    assert counts.keys() == shares.keys()
    for value, share in shares.items():
        assert abs(counts[value] - share * len(found)) < 4.5 * (share * (1 - share) * len(found)) ** 0.5, value


@pytest.mark.parametrize("name", SCHEMES)
def test_schemes_give_the_same_bytes_every_way(name):
    (output,) = check_operator(lambda api, x: SCHEMES[name](x), MANY, dali=None)
    assert sum((ours != given).any() for ours, given in zip(output.samples, MANY.samples, strict=True)) > 20


def test_a_videos_frames_share_their_augmentations():
    videos = Data([np.stack([image, image]) for image in MANY.samples], "FHWC")
    (output,) = check_operator(lambda api, x: rand_augment(x, 2, 20, shape=x.shape()[1:]), videos, dali=None)
    (single,) = run(lambda api, x: rand_augment(x, 2, 20, shape=x.shape()), MANY)
    assert_close([output], [Data([np.stack([image, image]) for image in single.samples], "FHWC")])


def test_a_mixed_batch_equals_its_branches():
    class Branching(_Augmentation):
        pass

    suite = get_rand_augment_suite(max_translate_abs=4)
    branching = [item.augmentation(augmentation_cls=Branching) for item in suite]
    half = [*suite[:7], *branching[7:]]
    graphs = [
        lambda api, x, chosen=chosen: apply_trivial_augment(chosen, x, seed=3) for chosen in (suite, branching, half)
    ]
    together, *apart = (run(graph, MANY) for graph in graphs)
    for outputs in apart:
        assert_close(outputs, together, DALI)


def test_built_in_policies_make_no_branches():
    nodes = reachable([rand_augment(feed(MANY), 4, 9, shape=[9, 12])._edge.node])
    assert sorted(node.operator.operator_name for node in nodes) == ["_augment", "_draw_augmentations", "_test_feed"]


@pytest.mark.parametrize("mode", ["pipeline", "dynamic"])
def test_distributions(mode):
    def rand(x, seed):
        return apply_rand_augment([a.invert, add], x, n=2, m=1, num_magnitude_bins=3, seed=seed)

    def trivial(x, seed):
        return apply_trivial_augment([a.brightness.augmentation((0.3, 0.5)), add], x, 2, seed, more=1)

    def auto(x, seed):
        policy = Policy("test", 3, [[(a.invert, 0.2, None), (add, 1, 2)], [(a.solarize_add, 0.6, 2)], []])
        return apply_auto_augment(policy, x, seed)

    assert_shares(levels(rand, mode=mode), {100: 3 / 8, 165: 1 / 4, 145: 1 / 4, 120: 1 / 16, 80: 1 / 16})
    assert_shares(levels(trivial, mode=mode), dict.fromkeys([130, 70, 150, 50, 121, 81], 1 / 8) | {101: 1 / 4})
    assert_shares(levels(auto, mode=mode), {175: 1 / 30, 135: 1 / 30, 120: 4 / 30, 80: 4 / 30, 210: 0.2, 100: 14 / 30})


def test_seeds():
    def outputs(pipeline_seed, **given):
        return [
            s.tobytes() for s in run(lambda api, x: rand_augment(x, 2, 9, **given), MANY, seed=pipeline_seed)[0].samples
        ]

    assert outputs(1, seed=5) == outputs(2, seed=5) != outputs(1, seed=6)
    assert outputs(1) == outputs(1) != outputs(2)


@pytest.mark.parametrize("name", ["rand", "trivial", "svhn"])
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_dynamic_mode(name, device):
    def outputs(data, seed):
        return [np.asarray(sample.cpu()).tobytes() for sample in SCHEMES[name](data, seed=seed)]

    batch, rng = ndd.batch(MANY.samples, layout="HWC"), ndd.random.RNG(4)
    first = outputs(batch.to_device(device), rng)
    second = outputs(batch, rng)
    assert first != second
    for default_seed in (1, 2):
        ndd.random.set_seed(default_seed)
        assert [outputs(batch, 4), outputs(batch, 4)] == [first, second]
    assert SCHEMES[name](MANY.samples[0], seed=4).shape == MANY.samples[0].shape


def test_an_unchanged_sample_is_not_shared_with_the_caller():
    batch = ndd.batch([GRAY] * 20)
    for chosen in ([a.identity], [a.identity, a.invert]):
        for sample in apply_trivial_augment(chosen, batch, seed=1):
            np.asarray(sample)[...] = 0
        assert (np.asarray(batch) == 100).all()


def test_custom_augmentations_may_branch_and_run_on_the_gpu():
    @augmentation(mag_range=np.array([0, 1]))
    def maybe_flip(data, flips):
        if flips:
            data = fn.flip(data)
        return data

    def graph(api, x):
        return apply_trivial_augment([maybe_flip, a.identity], x, 2)

    (output,) = check_operator(graph, MANY, dali=None)
    flipped = [(ours != given).any() for ours, given in zip(output.samples, MANY.samples, strict=True)]
    assert 0 < sum(flipped) < 20
    for ours, given, flips in zip(output.samples, MANY.samples, flipped, strict=True):
        np.testing.assert_array_equal(ours, given[:, ::-1] if flips else given)


def test_select_and_signed_bins():
    def graph(api, x, index, bins, signs):
        return select(
            [add, a.invert, lambda x, **_: x], index, x, magnitude_bin=signed_bin(bins, signs), num_magnitude_bins=3
        )

    inputs = [GRAY] * 5, ints(0, 1, 0, 2, 0), ints(1, 0, 2, 0, 2), ints(1, 0, 0, 0, 1)
    expected = [90, 155, 120, 100, 80]
    assert [sample[0, 0, 0] for sample in run(graph, *inputs)[0].samples] == expected
    assert np.asarray(graph(None, *map(ndd.batch, inputs)))[:, 0, 0, 0].tolist() == expected


@pytest.mark.parametrize("mode", ["pipeline", "dynamic"])
def test_a_signed_bin_is_drawn_once(mode):
    def graph(x, seed):
        signed = signed_bin(1, seed=seed, shape=(2,))
        for stage in (0, 0, 1):
            x = add(x, magnitude_bin=signed[stage], num_magnitude_bins=3)
        return x

    assert_shares(levels(graph, 400, mode), dict.fromkeys([70, 90, 110, 130], 1 / 4))


def stored_pipeline():
    @stoker.pipeline_def(batch_size=64, num_threads=1, seed=1)
    def pipeline():
        image = types.Constant(np.arange(48, dtype=np.uint8).reshape(4, 4, 3) * 5)
        suite = [*get_rand_augment_suite(True), a.translate_x_no_shape, a.invert, a.solarize_add, add]
        return apply_rand_augment(suite, image, 2, 1, 31, shape=(4, 4))

    return pipeline()


def test_serialized_pipelines_keep_their_results():
    expected = np.array(stored_pipeline().run()[0].as_array())
    for text in (stored_pipeline().serialize(), FIXTURE.read_bytes()):
        np.testing.assert_array_equal(stoker.Pipeline.deserialize(text).run()[0].as_array(), expected)


def described(item):
    parameters = [np.asarray(item.mag_to_param(np.float32(m)), float).round(5).tolist() for m in (0, 0.6, 2.5, 7.6)]
    return item.name, item.op.__name__, item.mag_range, item.randomly_negate, item.param_device, parameters


@pytest.mark.parametrize("module", ["augmentations", "auto_augment", "rand_augment", "trivial_augment", "core"])
def test_names_suites_and_policies_are_dalis(module):
    def signature(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    def contents(made):
        if isinstance(made, list):
            return list(map(described, made))
        rows = [[(described(item), *rest) for item, *rest in row] for row in made.sub_policies]
        return made.name, made.num_magnitude_bins, list(made.augmentations), rows

    theirs, ours = (
        pytest.importorskip(f"nvidia.dali.auto_aug.{module}"),
        importlib.import_module(f"stoker.auto_aug.{module}"),
    )
    for name, value in vars(theirs).items():
        if type(value).__name__ == "Augmentation":
            assert described(getattr(ours, name)) == described(value)
            assert signature(getattr(ours, name).op) == signature(value.op)
        elif name[0] != "_" and getattr(value, "__module__", "").startswith(theirs.__name__):
            assert signature(getattr(ours, name)) == signature(value), name
            if name.startswith("get_"):
                for given in [(), (True,), (False, (3, 5)), (True, None, 0.2)] if signature(value) else [()]:
                    assert contents(getattr(ours, name)(*given)) == contents(value(*given))


def test_variants_that_share_a_name_are_numbered():
    policy = Policy("test", 3, [[(a.rotate, 1, 2), (a.rotate.augmentation((0, 3)), 1, 1)], [(a.rotate, 1, 0)]])
    assert {name: item.mag_range for name, item in policy.augmentations.items()} == {
        "0__rotate": (0, 30),
        "1__rotate": (0, 3),
    }


@pytest.mark.parametrize(
    ("call", "saying"),
    [
        (lambda x: rand_augment(x, -1, 3), "'n' must be"),
        (lambda x: rand_augment(x, 1, 31), "'m' must be a whole number from 0 to 30"),
        (lambda x: rand_augment(x, 1, 3, excluded=["blur"]), "cannot exclude 'blur'"),
        (lambda x: rand_augment(x, 1, 3, max_translate_rel=0.3), "a share of 'shape'"),
        (lambda x: rand_augment(x, 1, 3, shape=[1, 2], max_translate_abs=3), "cannot be used with a shape"),
        (lambda x: rand_augment(x, 1, 3, shape=[1]), "a height and a width"),
        (lambda x: rand_augment(x, 1, 3, interp_type=types.INTERP_CUBIC), "'interp_type' must be one of"),
        (lambda x: rand_augment(x * 1.0, 1, 3), "must be uint8"),
        (lambda x: rand_augment(x[:, :, :2], 1, 3), "3 channels, or 1"),
        (lambda x: rand_augment(x[0], 1, 3), "must hold images"),
        (lambda x: apply_rand_augment([], x, 1, 3), "no augmentations"),
        (lambda x: apply_rand_augment([a.rotate], x, 1, 3, fill=1), "no augmentation takes the argument 'fill'"),
        (lambda x: apply_rand_augment([a.translate_x], x, 1, 3), "needs the argument 'shape'"),
        (lambda x: apply_rand_augment([a.rotate.augmentation(np.ones(2))], x, 1, 3), "2 magnitudes, but there are 31"),
        (lambda x: auto_augment(x, "mnist"), "'policy_name' must be one of"),
        (lambda x: Policy("test", 3, [[(a.rotate, 1, None)]]), "the magnitude bin of rotate"),
        (lambda x: Policy("test", 3, [[(a.rotate, 2, 1)]]), "the chance of rotate"),
        (lambda x: a.rotate(x, magnitude_bin=3), "'num_magnitude_bins' must be"),
        (lambda x: a.solarize(x, magnitude_bin=x.shape()[0], num_magnitude_bins=10), "0 to 9, but sample 1 has 14"),
        (lambda x: select([a.invert] * 2, x.shape()[2], x), "from 0 to 1, but sample 0 has 3"),
        (lambda x: augmentation(lambda data: data), "the data and a parameter"),
    ],
)
def test_refusals_name_the_users_line(call, saying):
    with pytest.raises(RuntimeError, match=rf"\(test_policies\.py:\d+\): .*{saying}"):
        run(lambda api, x: call(x), images())
