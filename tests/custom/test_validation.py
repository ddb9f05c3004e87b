"""Each fault is proved by an operator that has it."""

import itertools

import numpy as np
import pytest
from support.plugins import EXAMPLE, build_plugin
from support.programs import run_python

from stoker import custom, fn, plugin_manager
from stoker._device import driver
from stoker._device.compiler import Text
from stoker.testing import ValidationError, validate_operator

SAMPLES = [np.random.default_rng(n).integers(1, 100, n, np.int32) for n in (7, 1, 300)]
LOOP = "__device__ void run(const Sample& s) { for (long long i = s.thread; i < %s; i += s.threads) %s; }"


def fails(fault, message, operator, samples=SAMPLES, **options):
    with pytest.raises(ValidationError, match=message) as caught:
        validate_operator(operator, samples, **options)
    assert caught.value.fault == fault


def copying(end="s.data.size", statement="s.out[i] = s.data[i]"):
    return custom.operator(lambda data: data, name="copying", output=lambda data: data, cuda=LOOP % (end, statement))


def test_a_sound_operator_passes():
    report = validate_operator(copying(), SAMPLES, reference=lambda data: data, dtype=np.int32)
    assert {"gpu: stream order", "cpu: guard bands", "the GPU agrees with the CPU"} <= set(report.passed)
    assert report.skipped == [] and "no fault found" in repr(report)


def test_built_in_random_and_stateful_operators_pass():
    images = [np.arange(n * 6, dtype=np.uint8).reshape(n, 2, 3) for n in (1, 4)]
    assert not validate_operator(fn.flip, images, layout="HWC", reference=lambda image: image[:, ::-1]).skipped

    @custom.operator(state={"seen": 0})
    def noisy(data, rng, state):
        state["seen"] += 1
        return data + rng.random() + state["seen"]

    for _ in range(2):
        assert validate_operator(noisy, SAMPLES).skipped == ["values: there is no reference"]


def test_the_reference_is_given_the_defaults_that_it_needs():
    @custom.operator
    def raised(data, by=3):
        return data + by

    for given in ({}, {"arguments": {"by": 1}}, {"per_sample": {"by": range(len(SAMPLES))}}):
        assert not validate_operator(raised, SAMPLES, reference=lambda data, by: data + by, **given).skipped


def test_a_missing_registration():
    class Nameless(custom.Operator):
        pass

    def undecorated(data):
        return data

    copying()
    fails("registration", "no operator 'coppying'. Did you mean 'copying'", "coppying")
    fails("registration", "load_library", "never_loaded")
    fails("registration", "Declare it with name=", Nameless)
    fails("registration", "plain function", undecorated)
    fails("registration", "not registered for device='gpu'", custom.operator(undecorated), devices="gpu")
    with pytest.warns(UserWarning):
        fails("registration", "ndd.tensor is missing", custom.operator(undecorated, name="tensor"))


@pytest.mark.parametrize(
    ("end", "statement", "fault", "message"),
    [
        ("s.data.size + 2", "s.out[i] = 1", "shape", "GPU: it wrote up to 8 bytes past the end of output 0"),
        ("s.data.size", "s.out[i - 1] = 1", "shape", "4 bytes before the start"),
        ("s.data.size - 1", "s.out[i] = s.data[i]", "shape", r"1 of the 7 elements .* never written .* \[6\]"),
        ("s.data.size", "s.out[i] += s.data[i]", "shape", "outputs that it has not cleared"),
        ("s.data.size", "s.out[i] = s.data[i + 1] / 2", "shape", "reads past its inputs"),
        ("s.data.size", "s.out[i] = const_cast<int&>(s.data[i])++", "inputs", "wrote to input 0"),
        ("s.data.size", "s.out[i] = s.data[i] + (i == 5)", "devices", r"sample 0 has \d+ at \[5\]"),
    ],
)
def test_a_faulty_kernel(end, statement, fault, message):
    fails(fault, message, copying(end, statement))


def leaves_the_last(data, out):
    out[:-1] = data[:-1]


def sorts_in_place(data):
    data.sort()
    return data


def sorts_by_force(data):
    data.flags.writeable = True
    return sorts_in_place(data)


COUNTER = itertools.count()


@pytest.mark.parametrize(
    ("body", "output", "fault", "message"),
    [
        (lambda data: data[1:], lambda data: data, "shape", "declared with shape"),
        (leaves_the_last, lambda data: data, "shape", "never written"),
        (lambda data: data[1:], None, "shape", r"against the reference.*shape \(6,\), not \(7,\)"),
        (lambda data: data / 1, lambda data: data, "dtype", "declared as int32"),
        (lambda data: data / 1, None, "dtype", "against the reference.*float64, not int32"),
        (sorts_in_place, None, "inputs", "read-only"),
        (sorts_by_force, None, "inputs", "wrote to input 0"),
        (lambda data: data + next(COUNTER), None, "determinism", "second run"),
        (lambda data: data + 1, None, "values", "7 of 7 elements differ"),
        (lambda data: {}[0], None, "error", "KeyError"),
    ],
)
def test_a_faulty_numpy_body(body, output, fault, message):
    fails(fault, message, custom.operator(body, name="faulty", output=output), reference=lambda data: data)


def test_the_dtype_and_the_tolerance_can_be_given():
    halved = custom.operator(lambda data: np.float32(data / 2), name="halved")
    fails("dtype", "float32, not int32", halved, dtype=np.int32)
    validate_operator(halved, SAMPLES, dtype=np.float32, reference=lambda data: data // 2, atol=0.5)
    fails("values", "reference", halved, dtype=np.float32, reference=lambda data: data // 2, atol=0.4)


def load_example_with(tmp_path, old, new, compiler):
    source = (EXAMPLE / "naive_histogram.c").read_text()
    assert old in source
    plugin_manager.load_library(build_plugin(source.replace(old, new), tmp_path / "faulty.so", compiler=compiler))
    return [sample.astype(np.uint8) for sample in SAMPLES]


def test_a_native_operator_that_declares_a_narrower_type(tmp_path):
    samples = load_example_with(tmp_path, "= STOKER_INT32", "= STOKER_INT16", "cc")
    fails("shape", r"48 bytes past the end of output 0.* int16 \(24,\).*size of the type", "naive_histogram", samples)


COPY = Text("copy.cu", 'extern "C" __global__ void copy(int* to, const int* from, long long n) {'
            "for (long long i = threadIdx.x; i < n; i += blockDim.x) to[i] = from[i]; }")  # fmt: skip


def declare_copy(choose_stream):
    class Copy(custom.Operator, name="copy_on"):
        inputs = (custom.Input("data", "int32."),)
        devices = ("gpu",)

        def execute(self, call, data):
            out, lane = call.allocate(data.shapes, data.dtype), call.lane
            stream, kernel = choose_stream(lane), lane.gpu.kernel(COPY, "copy")
            with lane.borrow_stream():
                for row in zip(out.addresses.tolist(), data.addresses.tolist(), data.volumes.tolist(), strict=True):
                    stream.launch(kernel, 1, 32, row).run_here()
            return out

    return Copy


def test_a_kernel_on_the_lanes_stream_passes():
    report = validate_operator(declare_copy(lambda lane: lane.stream), SAMPLES, reference=lambda data: data)
    assert "gpu: stream order" in report.passed


@pytest.mark.gpu
def test_a_kernel_on_another_stream():
    stream, handle, event = driver.get_gpu(0).open_stream(spins=False)
    fails("stream", "when its inputs come late", declare_copy(lambda lane: stream))
    driver.get_gpu(0).close_stream(handle, event)


@pytest.mark.gpu
def test_a_native_operator_on_the_default_stream(tmp_path):
    samples = load_example_with(tmp_path, "= (cudaStream_t)handle", "= 0", "nvcc")
    fails("stream", "when its inputs come late", "naive_histogram", samples)


def test_with_no_gpu_the_report_says_what_was_skipped():
    program = f"""
import numpy as np, stoker.testing
stoker.plugin_manager.load_library({str(EXAMPLE / "naive_histogram.py")!r})
print(stoker.testing.validate_operator("naive_histogram", [np.zeros(3, np.uint8)]))
"""
    output = run_python("-c", program, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0").stdout
    assert "skipped  everything on the GPU" in output and "passed   cpu: guard bands" in output
