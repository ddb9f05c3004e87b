"""Tensors and batches: what they share, what they copy, and what they refuse."""

import copy
import operator
import pickle

import numpy as np
import pytest
import torch
from support.programs import run_python

import stoker.dynamic as ndd
from stoker import tensors, types
from stoker.errors import InvalidType, InvalidValue


def test_tensor_copies_and_as_tensor_wraps(pixels):
    copies = [ndd.tensor(pixels), ndd.batch([pixels]).tensors[0], ndd.tensor(ndd.as_tensor(pixels))]
    views = [ndd.as_tensor(pixels), ndd.as_batch([pixels]).tensors[0], ndd.as_tensor(ndd.as_batch(pixels))]
    pixels[0, 0, 0] = 77
    assert [tensor[0, 0, 0].item() for tensor in copies + views] == [0, 0, 0, 77, 77, 77]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12).reshape(3, 4).T,
        np.arange(6, dtype=">i4"),
        np.frombuffer(b"abcd", np.uint8),
        np.empty((0, 3), np.float32),
        np.float64(0.1),
        torch.arange(24).reshape(2, 3, 4).permute(2, 0, 1)[1:],
        torch.ones(1, 3).expand(2, 3),
        torch.tensor(3),
    ],
)
def test_awkward_arrays(array):
    np.testing.assert_array_equal(np.asarray(ndd.as_tensor(array)), np.asarray(array))
    np.testing.assert_array_equal(np.asarray(ndd.copy(array)), np.asarray(array))


def test_torch_round_trip_shares_memory():
    source = torch.tensor([1.5, -2], dtype=torch.bfloat16, requires_grad=True)
    tensor = ndd.as_tensor(source)
    assert tensor.dtype == ndd.bfloat16
    assert tensor.torch().data_ptr() == source.data_ptr() != tensor.torch(copy=True).data_ptr()
    assert ndd.cast(tensor, dtype=ndd.float32).torch().tolist() == [1.5, -2]


def test_batch_to_torch(pixels):
    uniform = ndd.flip(ndd.batch([pixels, pixels]))
    assert uniform.torch().data_ptr() == uniform.torch(copy=False).data_ptr() != uniform.torch(copy=True).data_ptr()
    with pytest.raises(InvalidValue, match="must be copied"):
        uniform.tensors[::-1].torch(copy=False)
    ragged = ndd.batch([[1, 2, 3], [4]])
    with pytest.raises(InvalidValue, match=r"test_data.py.*sample 1 is \(1,\).*pad=True"):
        ragged.torch()
    assert ragged.torch(pad=True).tolist() == [[1, 2, 3], [4, 0, 0]]


def test_picking_samples():
    batch = ndd.batch([[1], [2, 2], [3, 3, 3]])
    picks = [batch.tensors[::-1], batch.tensors[[1, -1, 1]], batch.select(slice(1)), batch.tensors[np.array([2])]]
    assert [[sample[0].item() for sample in ndd.copy(pick)] for pick in picks] == [[3, 2, 1], [2, 3, 2], [1], [3]]
    assert batch.tensors[1:][0].shape == (2,)
    assert ndd.cast(batch.tensors[3:], dtype=ndd.int8).shape == []


def test_pipeline_outputs_are_taken(pixels):
    outputs = tensors.TensorListCPU([pixels, pixels[:2]], "HWC")
    assert ndd.flip(outputs).shape == ndd.as_batch(outputs).shape == [(6, 8, 3), (2, 8, 3)]
    assert ndd.as_tensor(outputs[1]).layout == "HWC"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda data: pickle.loads(pickle.dumps(data))])
def test_duplicates_hold_their_own_values(duplicate):
    original = ndd.batch([[1, 2], [3]], layout="W") + 1
    twin, on_gpu = duplicate(original), duplicate(original.tensors[0].gpu())
    np.asarray(original.tensors[0])[:] = 0
    assert (twin.layout, twin.torch(pad=True).tolist()) == ("W", [[2, 3], [4, 0]])
    assert (on_gpu.device, np.array(on_gpu.cpu()).tolist()) == (ndd.Device("gpu"), [2, 3])


def test_python_conversions():
    assert [bool(ndd.tensor(0)), int(ndd.tensor([3])), float(ndd.tensor(0.5))] == [False, 3, 0.5]
    assert [row.item() for row in ndd.tensor([4, 5])] == [4, 5]
    assert ndd.tensor(types.INTERP_CUBIC).item() is types.INTERP_CUBIC
    assert ndd.tensor(2**40).item() == 2**40
    assert ndd.float16([1]).dtype == ndd.dtype("float16") == ndd.dtype(torch.float16) == types.FLOAT16
    assert "dtype=i32" in repr(ndd.tensor(1))
    assert "num_samples=9" in repr(ndd.batch(range(9)))


def test_the_device_follows_the_inputs(pixels):
    on_gpu = ndd.tensor(pixels, device="gpu")
    results = [ndd.flip(on_gpu), ndd.flip(pixels, device="gpu"), ndd.stack(pixels[:, ::-1], on_gpu)[0]]
    for result in results:
        assert result.device == ndd.Device("gpu", 0) == ndd.device("cuda:0")
        np.testing.assert_array_equal(np.asarray(result.cpu()), pixels[:, ::-1])
    assert on_gpu.gpu() is on_gpu is not on_gpu.to_device("gpu", force_copy=True)
    assert on_gpu.__cuda_array_interface__["shape"] == (6, 8, 3)
    assert not hasattr(on_gpu.cpu(), "__cuda_array_interface__")
    assert np.array(ndd.as_batch([on_gpu, pixels[:2]]).cpu().tensors[1]).tolist() == pixels[:2].tolist()


def test_an_array_on_the_left_of_a_gpu_tensor():
    left, right = np.array([7, 2], np.int32), np.array([2, 2], np.int32)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "xor", "lshift", "lt", "ge", "ne"):
        function = getattr(operator, name)
        result = function(left, ndd.tensor(right, device="gpu"))
        assert (result.device, np.array(result.cpu()).tolist()) == (ndd.Device("gpu"), function(left, right).tolist())
    with pytest.raises(InvalidType, match=r"\.cpu\(\)"):
        np.sum(ndd.tensor(right, device="gpu"))


def test_lists_of_numbers_settle_on_a_type_that_loses_nothing():
    found = [ndd.batch(samples) for samples in ([[], [1]], [[1, 2], [2.5]], [[1], [2**40]], [np.ones(1, "u1"), []])]
    assert [batch.dtype for batch in found] == [ndd.int32, ndd.float32, ndd.int64, ndd.uint8]
    assert found[1].torch(pad=True).tolist() == [[1, 2], [2.5, 0]]
    assert np.array(ndd.tensor([(1, 2), (3,)], pad=True)).tolist() == [[1, 2], [3, 0]]
    with pytest.raises(InvalidValue, match=r"sample 1 is FLOAT.*'dtype'"):
        ndd.batch([np.ones(1, "i4"), [0.5]])


def test_a_strided_cuda_array(pixels):
    on_gpu = ndd.tensor(pixels[0], device="gpu")

    class Transposed:
        __cuda_array_interface__ = on_gpu.__cuda_array_interface__ | {"shape": (3, 8), "strides": (1, 3)}

    np.testing.assert_array_equal(np.asarray(ndd.as_tensor(Transposed()).cpu()), pixels[0].T)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: ndd.batch([1])[0], TypeError, r"batch.tensors\[i\].*batch.slice"),
        (lambda: ndd.batch([1]).tensors[1], IndexError, "no sample 1"),
        (lambda: ndd.batch([1]).tensors[[True]], InvalidType, "not by a mask"),
        (lambda: ndd.batch([[1, 2], [3, 4]]).tensors[0, 1], InvalidType, r"one index.*\.slice"),
        (lambda: ndd.flip([np.ones((1, 1)), np.ones((2, 1))]), InvalidValue, r"^ndd.flip \S+ a list.*ndd.batch"),
        (lambda: ndd.decoders.image([b"a", b"bc"]), InvalidValue, "a list is taken as one tensor.*ndd.batch"),
        (lambda: ndd.cat([ndd.batch([[1]])] * 2), InvalidType, r"Unpack it"),
        (lambda: bool(ndd.batch([1])), InvalidType, "truth value"),
        (lambda: ndd.batch([]), InvalidValue, "Give 'dtype'"),
        (lambda: ndd.batch([np.ones(1), np.ones((1, 1))]), InvalidValue, r"sample 1 is FLOAT64 \(1, 1\)"),
        (lambda: ndd.tensor("text"), InvalidType, r"ndd.tensor \(test_data.py.*not 'text'"),
        (lambda: ndd.tensor([300], dtype=ndd.uint8), InvalidValue, "300"),
        (lambda: ndd.tensor([1], layout="HW"), InvalidValue, "does not fit 1 dimensions"),
        (lambda: ndd.tensor([1, 2]).item(), InvalidValue, "not one value"),
        (lambda: np.asarray(ndd.tensor(1).gpu()), InvalidType, r"\.cpu\(\)"),
        (lambda: ndd.decoders.image(np.ones(1, "u1"), device="mixed"), InvalidValue, 'device="gpu"'),
        (lambda: ndd.readers.file, AttributeError, r"ndd.readers.File\("),
        (lambda: ndd.resise, AttributeError, "Did you mean 'resize'"),
        (lambda: ndd.flip(ndd.batch([1]), batch_size=2), InvalidValue, "batch sizes of 2 and 1"),
        (lambda: ndd.flip(1, vertical=ndd.tensor(1).gpu()), InvalidValue, "'vertical' is on the GPU"),
        (lambda: ndd.random.normal(seed=1), InvalidType, "rng="),
        (lambda: ndd.tensor([1], layout=1), InvalidType, "'layout' must be a string"),
        (lambda: ndd.EvalContext(thread_pool=2), InvalidType, "must be an ndd.ThreadPool"),
        (lambda: ndd.readers.File(files=["a"]).next_epoch(2, True), InvalidType, "must be an ndd.EvalContext"),
        (lambda: ndd.set_num_threads(0), InvalidValue, "at least 1"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_a_program_with_streams_runs_with_no_gpu():
    program = """
import stoker.dynamic as ndd
stream = ndd.stream()
ndd.set_current_stream(stream)
with ndd.EvalContext(cuda_stream=stream) as context:
    result = ndd.tensor([1, 2], device="gpu") * 2
context.cuda_stream.synchronize()
ndd.get_current_stream().synchronize()
print(result[1].item())
"""
    result = run_python("-c", program, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0")
    assert (result.stdout, result.stderr.count("No GPU can be used")) == ("4\n", 1)


def test_a_batch_from_a_generator_that_fills_one_array():
    def samples(buffer):
        for number in range(3):
            buffer[:] = number
            yield buffer

    assert np.asarray(ndd.batch(samples(np.zeros(2, int)))).tolist() == [[0, 0], [1, 1], [2, 2]]
