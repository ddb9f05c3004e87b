import sys
from unittest import mock

import numpy as np
import pytest
from support.pipelines import run

from stoker import custom
from stoker._device import compiler, driver
from stoker.custom import Spec
from stoker.custom._arrays import CupyArrays
from stoker.testing import validate_operator

SHAPES = [(70, 90), (0, 3), (1, 1), (5, 2)]
AFFINE = """
__device__ void run(const Sample& s) {
  using Element = decltype(s.out0)::Element;
  for (long long i = s.thread; i < s.data.size; i += s.threads) {
    float value = stoker::convert<float>(s.data[i]) * s.gain + s.offsets[i % s.data.shape[1] % s.offsets.size];
    s.out0[i] = stoker::convert<Element>(s.doubles ? 2 * value : value);
  }
  if (s.thread == 0) s.out1[0] = s.data.ndim + s.extra;
}
"""


def samples(dtype):
    return [np.random.default_rng(0).integers(0, 20, shape).astype(dtype) for shape in SHAPES]


def declare_affine():
    @custom.operator(num_outputs=2, output=lambda data: [data, Spec((), np.int64)], cuda=AFFINE)
    def affine(data, gain=1.0, offsets=(0,), doubles=False, extra=0, note=""):
        value = data * gain + np.resize(offsets, data.shape[1])
        return (value * (1 + doubles)).astype(data.dtype), data.ndim + extra

    return affine


@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_a_kernel_gets_every_kind_of_argument(dtype, monkeypatch):
    gpu, sources = driver.get_gpu(0), set()
    kernel = gpu.kernel
    monkeypatch.setattr(gpu, "kernel", lambda source, name: sources.add(source) or kernel(source, name))
    varying = {"gain": [1.0, 2.0, 3.0, 4.0], "offsets": [[1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 1, 0]]}
    arguments = {"doubles": True, "extra": -(2**40)}
    report = validate_operator(declare_affine(), samples(dtype), arguments=arguments, per_sample=varying)
    assert "the GPU agrees with the CPU" in report.passed
    (text,) = (source for source in sources if isinstance(source, compiler.Text))
    assert compiler.compile_binary(text, 90).startswith(b"\x7fELF")


def test_a_kernel_gets_a_seed_for_each_sample():
    cuda = "__device__ void run(const Sample& s) { if (!s.thread) s.out[0] = s.seed; }"
    seeds = custom.operator(lambda rng: 0, name="seeds", output=Spec((), np.uint64), cuda=cuda)

    def draws(batch_size, seed):
        return run(lambda api: seeds(device="gpu"), batch_size=batch_size, batches=4 // batch_size, seed=seed)[
            0
        ].samples

    assert draws(4, 1) == draws(2, 1)
    assert len(set(map(int, draws(4, 1) + draws(4, 2)))) == 8


@pytest.mark.gpu
def test_a_mistake_in_a_kernel_is_reported_with_its_line():
    broken = custom.operator(lambda: 0, name="broken", output=Spec((), int), cuda="\n\nnonsense;")
    with pytest.raises(RuntimeError, match=r"(?s)fn\.broken .*did not compile.*broken\.cu\(3\)"):
        run(lambda api: broken(device="gpu"), batch_size=1)


@pytest.mark.gpu
@pytest.mark.parametrize("style", ["returns", "declares", "fills"])
def test_a_cupy_body(style):
    pytest.importorskip("cupy")

    def returns(data, gain=2):
        return data.T * gain, data.sum(dtype="int32")

    def fills(data, out, gain=2):
        out[0][...], out[1][...] = returns(data, gain)

    def output(data):
        return Spec(data.shape[::-1], data.dtype), Spec((), np.int32)

    options = {"name": "turned", "num_outputs": 2, "cupy": True, "output": None if style == "returns" else output}
    turned = custom.operator(fills if style == "fills" else returns, **options)
    report = validate_operator(turned, samples(np.int32), per_sample={"gain": [1, 2, 3, 4]}, reference=returns)
    assert "the GPU agrees with the CPU" in report.passed


@pytest.mark.parametrize("version", [13, 14])
def test_cupy_is_lent_the_stream_in_the_way_that_its_version_wants(version, monkeypatch):
    cuda = mock.MagicMock()
    if version < 14:
        del cuda.Stream.from_external
    monkeypatch.setitem(sys.modules, "cupy", mock.Mock(cuda=cuda))
    call = mock.MagicMock()
    call.lane.borrow_stream().__enter__.return_value = 77
    with CupyArrays().using(call):
        if version < 14:
            cuda.ExternalStream.assert_called_once_with(77)
        else:
            assert cuda.Stream.from_external.call_args.args[0].__cuda_stream__() == (0, 77)
            cuda.ExternalStream.assert_not_called()
