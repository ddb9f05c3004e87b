"""The one check that every operator's tests go through, and the tolerances that it uses."""

import importlib.util
from typing import NamedTuple

import numpy as np
import pytest
from support.pipelines import Data, as_data, environment, run, run_dali

HAS_DALI = importlib.util.find_spec("nvidia") is not None and importlib.util.find_spec("nvidia.dali") is not None


class Tolerance(NamedTuple):
    levels: int  # for integers
    share: float  # for floats, of the range of the expected values


EXACT = Tolerance(0, 0.0)
ROUNDING = Tolerance(0, 1e-6)
DALI = Tolerance(1, 1e-4)


def assert_close(found, expected, tolerance=EXACT, what="results"):
    """Compares lists of Data: layouts, types and shapes exactly, and values within the tolerance."""
    assert len(found) == len(expected), what
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        assert ours.layout == theirs.layout, f"{what}: layout of output {number}"
        for index, (a, b) in enumerate(zip(ours.samples, theirs.samples, strict=True)):
            where = f"{what}: output {number}, sample {index}"
            assert (a.dtype, a.shape) == (b.dtype, b.shape), f"{where}: {a.dtype} {a.shape}, not {b.dtype} {b.shape}"
            if a.tobytes() == b.tobytes():
                continue
            if a.dtype.kind in "iub":
                error = (
                    np.abs(a.astype(object) - b.astype(object)).max()
                    if a.itemsize == 8
                    else np.abs(a.astype(np.int64) - b).max()
                )
                assert error <= tolerance.levels, f"{where}: off by {error}"
                continue
            # A narrow float cannot be closer than its own spacing.
            spacing = {"float16": 2.0**-10, "bfloat16": 2.0**-7}.get(a.dtype.name, 0) if tolerance.share else 0
            a, b = a.astype(np.float64), b.astype(np.float64)
            span = np.abs(b[np.isfinite(b)]).max(initial=0)
            np.testing.assert_allclose(a, b, rtol=spacing, atol=tolerance.share * span, err_msg=where)


def check_operator(
    graph,
    *inputs,
    reference=None,
    dali=DALI,
    tolerance=EXACT,
    across_devices=EXACT,
    empty=True,
    batch_size=None,
    on_host=False,
    alone=True,
):
    """Runs `graph(api, *nodes)` every way that must agree, and gives its outputs.

    Each input is a list of samples, or a Data. The first is moved to the device under test, unless it holds bytes
    or `on_host` is set.

    `reference(*samples)` gives a sample's expected output, to within `tolerance`. `dali` is the tolerance against DALI,
    or None if DALI cannot be compared. With `empty`, the first input's samples must be ragged, and an empty sample is
    tried among them: True expects empty output for it, and a string is the error that it must give instead.
    """
    stays_on_host = (
        on_host or not inputs or isinstance((inputs[0].samples if isinstance(inputs[0], Data) else inputs[0])[0], bytes)
    )
    inputs = [as_data(value) for value in inputs]
    originals = [Data([sample.copy() for sample in samples], layout) for samples, layout in inputs]
    count = batch_size or len(inputs[0].samples)

    def placed(api, *nodes):
        return graph(api, *nodes) if api.device == "cpu" or stays_on_host else graph(api, nodes[0].gpu(), *nodes[1:])

    outputs = run(placed, *inputs, batch_size=count)
    if reference is not None:
        expected = [reference(*(data.samples[index] for data in inputs)) for index in range(count)]
        columns = zip(*(value if isinstance(value, tuple) else (value,) for value in expected), strict=True)
        expected = [
            Data(list(map(np.asarray, column)), ours.layout) for column, ours in zip(columns, outputs, strict=True)
        ]
        assert_close(outputs, expected, tolerance, "against the reference")
    if dali is not None and HAS_DALI:
        assert_close(outputs, run_dali(graph, *inputs, batch_size=count), dali, "against DALI")

    on_gpu = run(placed, *inputs, batch_size=count, device="gpu")
    assert_close(on_gpu, outputs, across_devices, "GPU against CPU")
    with environment(DALI_OPTIMIZE_GRAPH=0):
        assert_close(run(placed, *inputs, batch_size=count), outputs, what="unfused against fused")
        assert_close(
            run(placed, *inputs, batch_size=count, device="gpu"), on_gpu, what="unfused against fused, on the GPU"
        )
    with environment(STOKER_INSTRUCTION_SET="portable"):
        assert_close(run(placed, *inputs, batch_size=count), outputs, what="portable against vector code")
    if alone:  # False for operators that mix the samples of a batch
        assert_close(run(placed, *inputs, batch_size=1, batches=count), outputs, what="one by one against the batch")
    if inputs and empty:
        _check_empty_sample(placed, inputs, outputs, empty, across_devices)
    assert_close(inputs, originals, what="inputs after the run against before")
    return outputs


def _check_empty_sample(graph, inputs, outputs, outcome, across_devices):
    samples, layout = inputs[0]
    assert len({sample.shape for sample in samples}) > 1, "give ragged samples"
    shape = [0 if letter in "DHW" else extent for letter, extent in zip(layout, samples[0].shape, strict=False)]
    blank = np.zeros(shape if 0 in shape else (0, *samples[0].shape[1:]), samples[0].dtype)
    extended = [Data([*samples, blank], layout), *(Data([*others, others[0]], name) for others, name in inputs[1:])]
    for device, tolerance in (("cpu", EXACT), ("gpu", across_devices)):
        if isinstance(outcome, str):
            with pytest.raises(RuntimeError, match=outcome):
                run(graph, *extended, device=device)
            continue
        found = run(graph, *extended, device=device)
        assert found[0].samples[-1].size == 0
        assert_close([Data(s[:-1], name) for s, name in found], outputs, tolerance, "beside an empty sample")
