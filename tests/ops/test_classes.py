"""Operators as classes, their old names, and Compose."""

import inspect
import pickle
from operator import attrgetter

import numpy as np
import pytest
from support.pipelines import Data, run

from stoker import Pipeline, fn, ops, types
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import REGISTRY, Input, Operator
from stoker.errors import InvalidType, InvalidValue

IMAGE = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)
IMAGES = Data([IMAGE, IMAGE + 100], "HWC")


def first_samples(graph, *inputs, **options):
    return [output.samples[0] for output in run(lambda api, *nodes: graph(*nodes), *inputs or [IMAGES], **options)]


def assert_equal(found, expected):
    for ours, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, wanted, strict=True)


def test_every_operator_has_a_class_under_each_of_its_names():
    names = {name: name for name in REGISTRY if not name.startswith("_")}
    for name, current in (names | {old: new for old, new in OLD_NAMES.items() if new in names}).items():
        made = attrgetter(class_name(name))(ops)
        assert made._declaration is REGISTRY[current]
        assert made.__doc__ == attrgetter(name)(fn).__doc__
        assert pickle.loads(pickle.dumps(made)) is made
    assert "resize_x" in inspect.signature(ops.Resize).parameters


def test_an_operator_that_is_declared_later_appears():
    class Twin(Operator, name="late.twin_copy"):
        inputs = (Input("data", "Any batch."),)

        def execute(self, call, batch):
            return batch

    try:
        assert_equal(first_samples(lambda x: (ops.late.TwinCopy()(x), fn.late.twin_copy(x))), [IMAGE, IMAGE])
    finally:
        del REGISTRY["late.twin_copy"]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_one_object_serves_many_calls_and_pipelines(device):
    window = [2, 4]
    crop = ops.Crop(crop=window, crop_pos_y=0, device=device)
    window[0] = 1
    for _ in range(2):
        found = first_samples(lambda x: (crop(x, crop_pos_x=0), crop(x, crop_pos_x=fn.random.uniform(values=[1.0]))))
        assert_equal(found, [IMAGE[:2, :4], IMAGE[:2, 2:]])
    assert (crop.device, crop.preserve, ops.Crop().device) == (device, False, "cpu")


def test_a_required_argument_may_wait_for_the_call_and_old_names_count_as_new():
    assert first_samples(lambda x: ops.Cast()(x, dtype=types.INT16))[0].dtype == np.int16
    old = ops.Crop(crop=[4, 6], output_dtype=types.FLOAT)
    assert first_samples(old)[0].dtype == np.float32
    with pytest.raises(InvalidValue, match=r"ops.Crop \(test_classes.py:\d+\): 'dtype' was already given"):
        first_samples(lambda x: old(x, dtype=types.UINT8))


def test_calls_draw_apart_unless_they_share_a_seed():
    free, seeded = ops.Uniform(shape=[8]), ops.random.Uniform(shape=[8], seed=3)
    a, b, c, d = first_samples(lambda x: (free(), free(), seeded(), seeded()))
    assert (a != b).all() and (c == d).all()


def test_a_name_belongs_to_one_call():
    named = ops.CoinFlip(name="coin")
    with pytest.raises(InvalidValue, match="the name 'coin' is taken"):
        first_samples(lambda x: (named(), named()))


def test_a_node_from_before_the_pipeline_may_be_a_constructors_argument():
    flip = ops.Flip(horizontal=ops.CoinFlip(probability=1)())
    assert_equal(first_samples(flip), [IMAGE[:, ::-1]])


def test_a_subclass_has_its_own_attributes_and_signature():
    class UpsideDown(ops.Flip):
        def __init__(self, times):
            self._arguments = self.name = self.times = times
            super().__init__(horizontal=0)

        def __call__(self, images):
            return super().__call__(images, vertical=self.times % 2)

    assert_equal(first_samples(UpsideDown(3)), [IMAGE[::-1]])
    assert list(inspect.signature(UpsideDown).parameters) == ["times"]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ops.Resize(resize_xx=1), InvalidType, r"ops.Resize \(test_classes.py:\d+\).*Did you mean 'resize_x'"),
        (lambda: ops.FileReader(num_shards="two"), InvalidType, "ops.FileReader .*must be a whole number"),
        (lambda: ops.decoders.Image(device="gpu"), InvalidValue, "ops.decoders.Image .*'cpu' or 'mixed'"),
        (lambda: fn.coin_flip(chance=1), InvalidType, "fn.coin_flip .*unknown argument"),
        (lambda: ops.Compose([ops.Flip]), InvalidType, "entry 0 must be an operator object"),
        (lambda: ops.Rezise, AttributeError, "no operator 'Rezise'. Did you mean 'Resize'"),
    ],
)
def test_mistakes_are_reported_where_they_are_made(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_compose_chains_operators_across_devices():
    inner = ops.Compose([ops.Flip(device="gpu"), lambda x: (x, x[::-1]), ops.Cat(axis=0)])
    whole = ops.Compose([ops.Crop(crop=[2, 6]), inner])
    top = IMAGE[:2, ::-1]
    assert_equal(first_samples(lambda x: whole(x, crop_pos_y=0)), [np.concatenate([top, top[::-1]])])
    assert_equal(first_samples(ops.Compose([])), [IMAGE])


def test_compose_keeps_the_members_of_a_list_apart():
    chain = ops.Compose([ops.Flip(), ops.Cat(axis=0)])
    assert_equal(first_samples(lambda x: chain([x, x[::-1]])), [IMAGE[:, ::-1], IMAGE[::-1, ::-1]])


def test_one_external_source_object_makes_several_named_inputs():
    source = ops.ExternalSource(name="a", layout="X")
    with Pipeline(1, 1, prefetch_queue_depth=1) as pipe:
        (listed,) = ops.ExternalSource(lambda: [[np.int32([3])]], 1)()
        pipe.set_outputs(source(), source(name="b"), listed)
    pipe.feed_input("a", [np.int32([1])])
    pipe.feed_input("b", [np.int32([2])])
    assert [(batch.at(0).item(), batch.layout()) for batch in pipe.run()] == [(1, "X"), (2, "X"), (3, "")]


def test_python_functions_take_arguments_by_position():
    torch = pytest.importorskip("torch")
    from stoker.plugin.pytorch import TorchPythonFunction

    both = ops.PythonFunction(lambda x: (x[0], x[1]), 2)
    capsules = ops.DLTensorPythonFunction(lambda x: torch.from_dlpack(x) + 1, 1, "cpu", True, False)
    tensors = TorchPythonFunction(lambda batch: [x.flip(0) for x in batch], 1, "cpu", True)
    found = first_samples(lambda x: (*both(x), capsules(x), tensors(x)))
    assert_equal(found, [IMAGE[0], IMAGE[1], IMAGE + 1, IMAGE[::-1]])
