"""A line's checks are remembered, so each test makes one line's call again with something changed."""

import numpy as np
import pytest

import stoker.dynamic as ndd
from stoker.dynamic import _checks


def test_a_tensor_that_is_read_as_a_constant_is_read_each_time(pixels):
    image = ndd.tensor(pixels)
    for order in ([0, 1, 2], [1, 0, 2], [2, 1, 0]):
        np.testing.assert_array_equal(ndd.transpose(image, perm=ndd.tensor(order)), pixels.transpose(order))


def test_tensors_in_a_list_are_read_each_time(pixels):
    image = ndd.tensor(pixels, layout="HWC")
    assert [ndd.resize(image, size=[ndd.tensor(float(side)), 5]).shape[0] for side in (2, 3, 4)] == [2, 3, 4]


def test_an_input_that_has_been_exported_since_is_copied():
    source, results = ndd.tensor([1, 2]), []
    for step in range(4):
        results.append(source + 1)
        if step:
            np.asarray(source)[:] = 10 * step
    assert [np.array(result).tolist() for result in results] == [[2, 3], [2, 3], [11, 11], [21, 21]]


def test_batch_sizes_are_followed_and_checked():
    def add(left, right):
        return ndd.batch([1] * left) + ndd.batch([2] * right)

    assert [np.array(add(size, size)).tolist() for size in (2, 2, 3)] == [[3, 3], [3, 3], [3, 3, 3]]
    with pytest.raises(ValueError, match="batch sizes of 2 and 3"):
        add(2, 3)
    assert [ndd.random.uniform(batch_size=size).batch_size for size in (2, 2, 3)] == [2, 2, 3]


def test_a_batch_of_one_is_not_a_tensor():
    kinds = [type(-data) for data in (ndd.tensor(1), ndd.batch([1]), ndd.tensor(1))]
    assert kinds == [ndd.Tensor, ndd.Batch, ndd.Tensor]


def test_devices_are_followed():
    asked = ["cpu", "gpu", None, "gpu", "cpu"]
    made = [ndd.zeros(shape=[1], device=device) for device in asked]
    assert [str(tensor.device) for tensor in made] == ["cpu", "gpu:0", "cpu", "gpu:0", "cpu"]
    assert [(tensor + 1).device for tensor in made] == [tensor.device for tensor in made]


def test_a_plain_gpu_follows_the_current_one():
    for number in (0, 1, 0):  # nothing is computed, so the second need not exist
        with ndd.Device("gpu", number):
            assert ndd.zeros(shape=[1], device="gpu").device.device_id == number


def test_a_bad_call_fails_each_time():
    for _ in range(2):
        with pytest.raises(TypeError, match="sise"):
            ndd.resize(ndd.tensor([[1]]), sise=[2, 2])


@pytest.mark.parametrize("with_arrays", [0, 5])
def test_changing_arguments_cost_a_steady_call_nothing(with_arrays):
    """Capture knows a call by its form, so that must outlast any number of others."""
    source, forms = ndd.tensor(1), set()
    for step in range(1500):
        with ndd.EvalMode.deferred:
            steady, _ = source * 2, source + step
        for extra in range(with_arrays):  # these are never remembered
            ndd.full(np.ones(1), shape=[with_arrays * step + extra])
        forms.add(steady._value.source.form)
    assert len(forms) == 1
    assert len(_checks._KNOWN.verdicts) <= _checks._MOST_FRESH_CHECKS
