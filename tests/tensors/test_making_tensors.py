"""Tensors and lists that the user makes, and the methods that change them in place."""

import copy
import ctypes
import gc
import pickle
import sys

import numpy as np
import pytest
from support.check import HAS_DALI

from stoker import backend, types
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors import TensorCPU, TensorGPU, TensorListCPU, TensorListGPU

ARRAY = np.arange(12, dtype=np.int32).reshape(2, 1, 2, 3)
DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])


def tensor(array, layout=None, device="cpu"):
    made = TensorCPU(array, layout)
    return made._as_gpu() if device == "gpu" else made


def values(made):
    if hasattr(made, "is_dense_tensor"):
        return [values(sample) for sample in made]
    return np.array(made.as_cpu()).tolist()


def changed(made, method, *arguments):
    return getattr(made, method)(*arguments), made


def described(result):
    if isinstance(result, tuple):
        return list(map(described, result))
    if not hasattr(result, "as_cpu"):
        return result
    samples = [result[i] for i in range(len(result))] if hasattr(result, "is_dense_tensor") else [result]
    is_dense = getattr(result, "is_dense_tensor", bool)()
    return type(result).__name__, int(result.dtype), result.layout(), result.shape(), is_dense, *map(values, samples)


CASES = {
    "array": lambda b: b.TensorCPU(ARRAY, "ABCD", False),
    "keyword": lambda b: b.TensorCPU(b=ARRAY, layout="ABCD"),
    "bytes": lambda b: b.TensorCPU(b"abc"),
    "capsule": lambda b: b.TensorCPU(ARRAY.__dlpack__(), "ABCD"),
    "scalar": lambda b: b.TensorCPU(np.array(2.5)),
    "squeeze": lambda b: changed(b.TensorCPU(ARRAY[:1], "ABCD"), "squeeze"),
    "squeeze one": lambda b: changed(b.TensorCPU(ARRAY[:1], "ABCD"), "squeeze", -3),
    "squeeze nothing": lambda b: changed(b.TensorCPU(ARRAY, "ABCD"), "squeeze", 0),
    "reinterpret": lambda b: changed(b.TensorCPU(ARRAY), "reinterpret", b.types.FLOAT),
    "properties": lambda b: tuple(map(b.TensorCPU(ARRAY, "ABCD").get_property, ["layout", "source_info", "other"])),
    "dense list": lambda b: b.TensorListCPU(ARRAY, "BCD", False),
    "list capsule": lambda b: b.TensorListCPU(ARRAY.__dlpack__()),
    "list of list": lambda b: b.TensorListCPU(tl=b.TensorListCPU(ARRAY, "BCD")),
    "tensors": lambda b: b.TensorListCPU([b.TensorCPU(ARRAY, "ABCD")] * 2),
    "tensors apart": lambda b: b.TensorListCPU([b.TensorCPU(ARRAY, "ABCD")] * 2, "WXYZ", False),
    "ragged": lambda b: b.TensorListCPU(list_of_tensors=[b.TensorCPU(ARRAY), b.TensorCPU(ARRAY[:1])]),
    "dlpack list": lambda b: b.TensorListCPU.from_dlpack_list([ARRAY, ARRAY], "ABCD"),
    "broadcast": lambda b: b.TensorListCPU.broadcast(b.TensorCPU(ARRAY, "ABCD"), 3),
    "reshaped": lambda b: b.TensorListCPU(ARRAY, "BCD").as_reshaped_tensor([3, 4]),
    "to numpy": lambda b: np.array(b.TensorListCPU(ARRAY)).tolist(),
}


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize("case", CASES)
def test_results_are_dalis(case):
    from nvidia.dali import backend as theirs

    assert described(CASES[case](backend)) == described(CASES[case](theirs))


def test_arrays_are_viewed_and_lists_are_copied():
    array = ARRAY.copy()
    views = TensorCPU(array), TensorListCPU(array)[0], TensorListCPU([array], contiguous=False)[0]
    assert all(view.__array_interface__["data"][0] == array.ctypes.data for view in views)
    copied, kept = TensorListCPU([array]), np.asarray(TensorCPU(array + 1))
    array[:] = 0
    gc.collect()
    assert (values(copied), kept.tolist()) == ([ARRAY.tolist()], (ARRAY + 1).tolist())


def test_numpy_sees_bfloat16_and_empty_tensors():
    for array in ARRAY.astype(types.to_numpy_type(types.BFLOAT16)), ARRAY[:0]:
        np.testing.assert_array_equal(np.asarray(TensorCPU(array)), array, strict=True)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python classes have no buffer protocol before 3.12")
def test_the_buffer_protocol():
    assert memoryview(TensorCPU(ARRAY)).tolist() == ARRAY.tolist()


@DEVICES
def test_samples_that_lie_apart_become_one_tensor(device):
    kind = TensorListGPU if device == "gpu" else TensorListCPU
    parts = [tensor(ARRAY[1], "BCD", device), tensor(ARRAY[0], "BCD", device)]
    for batch in kind(parts), kind(parts, None, False), kind(kind(parts)), kind.from_dlpack_list(parts):
        assert (values(batch.as_tensor()), batch.layout()) == (ARRAY[::-1].tolist(), "BCD")
        assert values(batch.as_reshaped_tensor([12])) == ARRAY[::-1].ravel().tolist()
    assert values(kind.broadcast(parts[0], 2).as_tensor()) == [ARRAY[1].tolist()] * 2


@DEVICES
def test_an_empty_list_has_no_type(device):
    emptied = TensorListCPU(ARRAY)._as_gpu() if device == "gpu" else TensorListCPU(ARRAY)
    sample = emptied[1]
    emptied.reset()
    for batch in emptied, TensorListGPU() if device == "gpu" else TensorListCPU([]):
        assert (len(batch), batch.dtype, batch.shape(), batch.data_ptr()) == (0, types.NO_TYPE, [], 0)
        assert len(batch.as_cpu()) == 0 and "num_samples=0" in str(batch)
    assert values(sample) == ARRAY[1].tolist()


def test_printing_a_list_shows_its_first_and_last_samples():
    text = str(TensorListCPU(np.arange(100, 110)[:, None])._as_gpu())
    assert "[100]" in text and "[109]" in text and "[105]" not in text


class Interface:
    def __init__(self, owner):
        self.owner, self.__cuda_array_interface__ = owner, owner.__cuda_array_interface__


class Exporter:
    def __init__(self, owner):
        self.__dlpack__, self.__dlpack_device__ = owner.__dlpack__, owner.__dlpack_device__


@pytest.mark.parametrize("present", [Interface, Exporter, TensorGPU.__dlpack__])
def test_gpu_memory_of_other_libraries_is_viewed(present):
    original = tensor(ARRAY, device="gpu")
    address = original.data_ptr()
    one, many = TensorGPU(present(original), "ABCD", 0), TensorListGPU(present(original), "BCD", 0)
    listed = TensorListGPU.from_dlpack_list([present(original)])
    del original
    gc.collect()
    assert [made.data_ptr() for made in (one, many, listed)] == [address] * 3
    assert (values(one), values(many), values(listed)[0]) == (ARRAY.tolist(),) * 3
    assert (one.layout(), many.layout(), one.device_id(), many.stream) == ("ABCD", "BCD", 0, None)


@pytest.mark.gpu
def test_torch_tensors_on_the_gpu_are_viewed():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        source = torch.from_numpy(ARRAY).cuda() + 1
        batch = TensorListGPU(source)
    assert (batch.data_ptr(), values(batch)) == (source.data_ptr(), (ARRAY + 1).tolist())
    target = torch.empty_like(source)
    batch.copy_to_external(ctypes.c_void_p(target.data_ptr()))
    assert torch.equal(target, source)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: TensorGPU(ARRAY), InvalidType, "not on a GPU"),
        (lambda: TensorListGPU(ARRAY.__dlpack__()), InvalidType, "not on a GPU"),
        (lambda: TensorCPU(tensor(ARRAY, device="gpu")), InvalidType, "is on the GPU"),
        (lambda: TensorListCPU(tensor(ARRAY, device="gpu").__dlpack__()), InvalidType, "is on the GPU"),
        (lambda: TensorGPU(tensor(ARRAY, device="gpu"), device_id=3), InvalidValue, "device_id is 3"),
        (lambda: TensorCPU(ARRAY, b=ARRAY), InvalidType, "given 2 times"),
        (lambda: TensorListCPU([tensor(ARRAY, "ABCD"), tensor(ARRAY, "ABCE")]), InvalidValue, "share a layout"),
        (lambda: TensorListCPU([ARRAY, ARRAY[0]]), ValueError, "number of dimensions"),
        (lambda: TensorListCPU(ARRAY).as_reshaped_tensor([-3, -4]), InvalidValue, "has 12 elements"),
        (lambda: TensorListCPU([]).as_tensor(), InvalidValue, "empty"),
        (lambda: TensorListGPU.broadcast(tensor(ARRAY), 2), InvalidType, "takes a TensorGPU"),
        (lambda: TensorCPU(ARRAY).squeeze(4), InvalidValue, "no dimension 4"),
        (lambda: TensorCPU(ARRAY).reinterpret(types.UINT8), InvalidValue, "4 byte"),
    ],
)
def test_what_cannot_be_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@DEVICES
def test_a_deep_copy_has_memory_of_its_own(device):
    original = tensor(ARRAY.copy(), "FHWC", device)
    copied = copy.deepcopy(original)
    assert copied.data_ptr() != original.data_ptr() == copy.copy(original).data_ptr()
    del original
    assert (values(copied), copied.layout()) == (ARRAY.tolist(), "FHWC")


@pytest.mark.parametrize("samples", [[], [ARRAY[0], ARRAY[1, :, :1]], [np.float16(2), np.float16(3)]])
def test_lists_are_pickled_by_value(samples):
    original = TensorListCPU([np.array(sample) for sample in samples])
    loaded = pickle.loads(pickle.dumps(original))
    for sample in original:
        np.asarray(sample)[...] = 0
    assert (type(loaded), loaded.dtype) == (TensorListCPU, original.dtype)
    assert values(loaded) == [sample.tolist() for sample in samples]


def test_a_tensor_is_pickled_with_its_layout_and_only_on_the_cpu():
    loaded = pickle.loads(pickle.dumps(tensor(ARRAY, "FHWC")))
    assert (type(loaded), values(loaded), loaded.layout()) == (TensorCPU, ARRAY.tolist(), "FHWC")
    with pytest.raises(InvalidType, match="as_cpu"):
        pickle.dumps(tensor(ARRAY, device="gpu"))
