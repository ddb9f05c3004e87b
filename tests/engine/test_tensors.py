"""What `run` gives: TensorListCPU, TensorListGPU, their tensors, and DLPack."""

import numpy as np
import pytest
from support.pipelines import Data, feed

from stoker import pipeline_def, types
from stoker.errors import InvalidValue
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])
DENSE = np.arange(3 * 4 * 5, dtype=np.int16).reshape(3, 4, 5)
RAGGED = [DENSE[0], DENSE[1, :2], DENSE[2, :0]]
TYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


def output(samples, device="cpu", layout="HW"):
    @pipeline_def(batch_size=len(samples), num_threads=1)
    def graph():
        node = feed(Data(list(samples), layout))
        return node.gpu() if device == "gpu" else node

    with graph() as pipe:
        return pipe.run()[0]


@DEVICES
def test_a_uniform_batch_is_one_tensor(device):
    batch = output(DENSE, device)
    assert (len(batch), batch.dtype, batch.layout(), batch.shape()) == (3, types.INT16, "HW", [(4, 5)] * 3)
    assert batch.is_dense_tensor()
    tensor = batch.as_tensor()
    assert type(tensor) is (TensorGPU if device == "gpu" else TensorCPU)
    assert (tensor.shape(), tensor.layout(), tensor.data_ptr()) == ([3, 4, 5], "NHW", batch.data_ptr())
    for array in (batch.as_array(), batch.as_cpu().as_array(), np.asarray(tensor.as_cpu())):
        np.testing.assert_array_equal(array, DENSE, strict=True)


@DEVICES
def test_a_ragged_batch_gives_its_samples_but_no_one_tensor(device):
    batch = output(RAGGED, device)
    assert not batch.is_dense_tensor()
    for index, (sample, expected) in enumerate(zip(batch, RAGGED, strict=True)):
        for found in (sample.as_cpu(), batch[index - 3].as_cpu(), batch.as_cpu().at(index)):
            np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
    for whole in (batch.as_array, batch.as_tensor, batch.__dlpack__):
        with pytest.raises(InvalidValue, match=r"sample 0 is \(4, 5\) and sample 1 is \(2, 5\)"):
            whole()
    for index in (3, -4):
        with pytest.raises(IndexError, match=f"no sample {index} in a batch of 3"):
            batch[index]


@DEVICES
def test_a_batch_of_scalars(device):
    batch = output(np.float32([1.5, 2.5]), device, layout="")
    assert (batch.shape(), batch.as_array().tolist(), np.asarray(batch[1].as_cpu()).item()) == (
        [()] * 2,
        [1.5, 2.5],
        2.5,
    )


def test_a_gpu_batch_reaches_numpy_only_as_a_copy():
    batch = output(DENSE, "gpu")
    assert type(batch) is TensorListGPU and batch.__dlpack_device__() == (2, batch.device_id())
    assert batch[1].__cuda_array_interface__["data"][0] == batch.data_ptr() + DENSE[0].nbytes
    with pytest.raises(TypeError, match="as_cpu"):
        np.asarray(batch[0])
    np.testing.assert_array_equal(np.from_dlpack(batch, device="cpu"), DENSE, strict=True)


def test_lists_and_tensors_wrap_arrays():
    assert np.shares_memory(TensorListCPU(DENSE, "HW").as_tensor(), DENSE)
    assert TensorListCPU(RAGGED).shape() == [(4, 5), (2, 5), (0, 5)]
    np.testing.assert_array_equal(TensorListCPU([DENSE[2], DENSE[0]]).as_tensor(), DENSE[[2, 0]])
    np.testing.assert_array_equal(TensorCPU(DENSE[:, ::2]), DENSE[:, ::2])
    with pytest.raises(ValueError, match="'HWC' does not fit samples of 2 dimensions"):
        TensorListCPU(DENSE, "HWC")


@DEVICES
def test_printing_shows_the_type_and_the_shapes(device):
    batch = output(DENSE, device)
    assert all(part in repr(batch) for part in (f"TensorList{device.upper()}", "INT16", '"HW"', "(4, 5)"))
    assert "59" in repr(batch[2])


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", TYPES)
def test_dlpack_shares_the_memory(library, dtype):
    from_dlpack = pytest.importorskip(library).from_dlpack
    expected = DENSE.astype(dtype)
    batch = output(expected)
    for exported, part in ((batch, expected), (batch.as_tensor(), expected), (batch[1], expected[1])):
        array = np.asarray(from_dlpack(exported))
        np.testing.assert_array_equal(array, part, strict=True)
        assert np.shares_memory(array, batch.as_tensor())


def test_dlpack_copies_on_request():
    batch = output(DENSE)
    copied = np.from_dlpack(batch, copy=True)
    np.testing.assert_array_equal(copied, DENSE)
    assert not np.shares_memory(copied, batch.as_tensor())


@DEVICES
def test_arrays_are_copies_and_tensors_are_views_as_in_dali(device):
    batch = output(DENSE, device)
    on_cpu = batch.as_cpu()
    for copy in (batch.as_array(), on_cpu.as_array(), on_cpu.at(1), np.asarray(on_cpu)):
        copy[...] = -1
    np.testing.assert_array_equal(batch.as_array(), DENSE)
    np.testing.assert_array_equal(on_cpu.as_array(), DENSE)
    for view in (np.asarray(on_cpu[1]), np.asarray(on_cpu.as_tensor()), np.asarray(on_cpu, copy=False)):
        assert np.shares_memory(view, on_cpu[1])


def test_torch_takes_bfloat16():
    torch = pytest.importorskip("torch")
    tensor = torch.from_dlpack(output(DENSE.astype(types.to_numpy_type(types.BFLOAT16))))
    assert (tensor.dtype, tensor.tolist()) == (torch.bfloat16, DENSE.tolist())


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", TYPES)
def test_torch_views_gpu_memory(dtype):
    torch = pytest.importorskip("torch")
    batch = output(DENSE.astype(dtype), "gpu")
    tensor = torch.from_dlpack(batch)
    assert tensor.is_cuda and tensor.data_ptr() == batch.data_ptr()
    del batch
    np.testing.assert_array_equal(tensor.cpu().numpy(), DENSE.astype(dtype), strict=True)
