"""DLPack's read-only and copied flags, with NumPy's as the reference."""

import ctypes

import numpy as np
import pytest
from pipeline.driving import make, values

import stoker
import stoker.dynamic as ndd
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU

READ_ONLY, COPIED = 1, 2
pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def flags(tensor, **options):
    capsule = tensor.__dlpack__(max_version=(1, 0), **options)
    return ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor_versioned") + 24).value


def array(writeable):
    made = np.arange(6).reshape(2, 3)
    made.flags.writeable = writeable
    return made


class OnlyDlpack:
    def __init__(self, data):
        self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__


class OnlyEarlierDlpack(OnlyDlpack):
    def __init__(self, data):
        super().__init__(data)
        self.__dlpack__ = lambda stream=None: data.__dlpack__()


WRAPPERS = {
    "tensor": TensorCPU,
    "foreign": lambda data: TensorCPU(OnlyDlpack(data)),
    "capsule": lambda data: TensorCPU(data.__dlpack__(max_version=(1, 0))),
    "list": TensorListCPU,
    "sample": lambda data: TensorListCPU(list(data), contiguous=False)[1],
}


@pytest.mark.parametrize("copy", [None, False, True])
@pytest.mark.parametrize("writeable", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_the_flags_are_numpys(wrapper, writeable, copy):
    data = array(writeable)
    tensor = WRAPPERS[wrapper](data)
    assert flags(tensor, copy=copy) == flags(data, copy=copy)
    assert np.shares_memory(np.from_dlpack(tensor, copy=copy), data) == (not copy)
    assert np.asarray(tensor, copy=False).flags.writeable == writeable


def test_read_only_memory_is_not_lent_without_the_flag():
    data = b"abc"
    assert TensorCPU(TensorCPU(data).__dlpack__()).data_ptr() != TensorCPU(data).data_ptr()
    with pytest.raises(BufferError, match="read-only"):
        TensorCPU(data).__dlpack__(copy=False)


def test_samples_that_lie_apart_are_exported_as_a_copy():
    batch = TensorListCPU(list(array(False))[::-1], contiguous=False)
    assert flags(batch) == flags(batch, copy=True) == COPIED
    with pytest.raises(BufferError, match="lie apart"):
        flags(batch, copy=False)


def test_copies_of_a_tensor_on_the_gpu():
    tensor = TensorCPU(array(False))._as_gpu()
    assert [flags(tensor), flags(tensor, copy=True), flags(tensor, dl_device=(1, 0))] == [0, COPIED, COPIED]
    copy = TensorGPU(tensor.__dlpack__(copy=True))
    assert copy.data_ptr() != tensor.data_ptr()
    np.testing.assert_array_equal(copy.as_cpu(), array(False))


def test_read_only_memory_on_the_gpu():
    owner = TensorCPU(array(True))._as_gpu()

    class Lent:
        __cuda_array_interface__ = owner.__cuda_array_interface__ | {"data": (owner.data_ptr(), True)}

    tensor = TensorGPU(Lent())
    assert flags(tensor) == READ_ONLY and tensor.__cuda_array_interface__["data"] == (owner.data_ptr(), True)
    assert ndd.as_tensor(Lent()).__cuda_array_interface__["data"][0] != owner.data_ptr()


@pytest.mark.parametrize(("kind", "writeable"), [(OnlyDlpack, False), (OnlyEarlierDlpack, True)])
def test_sources_and_dynamic_mode_take_either_version(kind, writeable):
    data = array(writeable)
    assert values(make(stoker, lambda fn: fn.external_source(lambda: kind(data))).run()) == [data.tolist()]
    for given in (kind(data), TensorCPU(data)):
        shown = np.asarray(ndd.as_tensor(given))
        assert shown.tolist() == data.tolist() and np.shares_memory(shown, data) == writeable
