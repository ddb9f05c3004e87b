import inspect
import itertools
import threading
from typing import Literal

import numpy as np
import pytest
from support.pipelines import Data, run
from support.programs import run_python

import stoker
import stoker.dynamic as ndd
from stoker import custom, fn, ops, types
from stoker.custom import Arg, Spec
from stoker.errors import InvalidType, InvalidValue, StokerError
from stoker.types import DALIDataType

SAMPLES = [np.arange(n * 2, dtype=np.float32).reshape(n, 2) for n in (3, 0, 1, 5)]


def apply(function, *inputs, **arguments):
    return run(lambda api, *nodes: function(*nodes, **arguments), *inputs)


def same(found, wanted):
    assert len(found) == len(wanted)
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(a), b, strict=True)


def declare_scale():
    @custom.operator(name="mine.scale_by")
    def scale(data, factor=Arg(float, 2, "What to multiply by.", minimum=0, per_sample=True), mode="a"):  # noqa: B008
        """Multiplies."""
        return data * factor

    return scale


def test_it_appears_in_every_api_with_its_help():
    returned = declare_scale()
    wanted = [sample * 3 for sample in SAMPLES]
    for function in (returned, fn.mine.scale_by):
        (output,) = apply(function, Data(SAMPLES, "AB"), factor=3)
        same(output.samples, wanted)
        assert output.layout == "AB"
    same(apply(ops.mine.ScaleBy(factor=3), SAMPLES)[0].samples, wanted)
    same(ndd.mine.scale_by(ndd.batch(SAMPLES), factor=3).tensors, wanted)
    same([ndd.mine.scale_by(SAMPLES[0])], [SAMPLES[0] * 2])
    for documented in (fn.mine.scale_by, ops.mine.ScaleBy, ndd.mine.scale_by):
        assert "Multiplies." in documented.__doc__ and "What to multiply by." in documented.__doc__
    assert inspect.signature(fn.mine.scale_by).parameters["factor"].default == 2


def test_arguments_are_checked_and_may_vary():
    scale = declare_scale()
    factors = np.float32([1, 2, 3, 4])
    (output,) = run(lambda api, x, f: scale(x, factor=f), SAMPLES, factors)
    same(output.samples, [sample * factor for sample, factor in zip(SAMPLES, factors, strict=True)])
    with pytest.raises(InvalidValue, match="sample 2: 'factor' must be at least 0"):
        run(lambda api, x, f: scale(x, factor=f), SAMPLES, np.float32([1, 2, -3, 4]))
    with pytest.raises(InvalidType, match=r"test_declaring.py:\d+.*Did you mean 'factor'"):
        apply(scale, SAMPLES, factr=1)
    with pytest.raises(InvalidType, match="'mode' must be a string"):
        apply(scale, SAMPLES, mode=1)
    with pytest.raises(InvalidValue, match="device must be 'cpu'"):
        apply(scale, SAMPLES, device="gpu")


def test_plain_parameters_give_their_kinds():
    seen = []

    @custom.operator
    def kinds(a, b=None, *, need: int, size=(1, 2.5), flag=False, extra=None, how=types.INTERP_NN):
        seen.append((b is None, need, size, flag, extra, how))
        return 1.5

    assert apply(kinds, SAMPLES[:1], need=2.0, size=3)[0].samples[0].dtype == np.float32
    apply(kinds, SAMPLES[:1], SAMPLES[:1], need=1, extra={"a": 1}, flag=1)
    assert [seen[0], seen[-1]] == [(True, 2, (3.0,), False, None, 0), (False, 1, (1.0, 2.5), True, {"a": 1}, 0)]
    with pytest.raises(InvalidType, match="'need' is required"):
        apply(kinds, SAMPLES)


def test_several_inputs_and_outputs():
    @custom.operator(num_outputs=2, output=lambda *parts: [parts[0], Spec((), types.INT16)])
    def total(*parts, out):
        out[0][...], out[1][...] = sum(parts), len(parts)

    sums, counts = apply(total, SAMPLES, SAMPLES, SAMPLES)
    same(sums.samples, [sample * 3 for sample in SAMPLES])
    same(counts.samples, [np.int16(3)] * 4)


@pytest.mark.parametrize("output", [None, lambda data: data])
def test_a_batch_may_have_no_samples(output):
    custom.operator(lambda data: data, name="unchanged", output=output)
    result = ndd.unchanged(ndd.as_batch(np.zeros((0, 2), np.int16)))
    assert (len(result.tensors), result.dtype, result.ndim) == (0, ndd.int16, 1)


def test_samples_run_in_parallel():
    barrier, calls = threading.Barrier(2, timeout=60), itertools.count()
    # The next batch is cancelled part of the way, which could leave one of its samples waiting.
    meet = custom.operator(lambda data: barrier.wait() if next(calls) < 4 else 0, name="meet")
    assert sorted(apply(meet, SAMPLES)[0].samples) == [0, 0, 1, 1]


def test_draws_follow_the_seed_and_the_position_alone():
    draw = custom.operator(lambda rng: rng.random(2), name="draw")

    def draws(batch_size, **options):
        graph = lambda api: (draw(), draw())  # noqa: E731
        return np.array([o.samples for o in run(graph, batch_size=batch_size, batches=8 // batch_size, **options)])

    first = draws(4)
    assert len(np.unique(first)) == first.size
    assert np.array_equal(first, draws(2, num_threads=1))
    assert not np.isin(first, draws(4, seed=8)).any()
    a, b = (np.asarray(ndd.draw(rng=ndd.random.RNG(1))) for _ in range(2))
    assert np.array_equal(a, b) and not np.array_equal(a, np.asarray(ndd.draw(rng=ndd.random.RNG(2))))


def write_to_input(data):
    data += 1


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (lambda x: x.astype(int), {"output": lambda x: x}, "sample 0: output 0 is declared as float32.*returned int64"),
        (lambda x: x.T, {"output": lambda x: x}, r"declared with shape \(3, 2\).*returned shape \(2, 3\)"),
        (lambda x: 1.5, {"output": Spec((), np.int32)}, "declared as int32"),
        (lambda x: (x, x), {}, "num_outputs is 1, but the body returned 2"),
        (lambda x: None, {}, "returned None"),
        (lambda x: "text", {}, "must be an array"),
        (lambda x: x if len(x) else x.astype(int), {}, "float32 for sample 0 and int64 for sample 1"),
        (lambda x: x if len(x) else x.ravel(), {}, "must share a number of dimensions"),
        (lambda x: x, {"output": Spec((-1,), np.uint8)}, "negative extent"),
        (lambda x: x, {"output": Spec((2**40, 2**40), np.uint8)}, "no memory can hold"),
        (lambda x: x, {"output": Spec((1.5,), np.uint8)}, "whole numbers"),
        (lambda x: x, {"output": Spec((1,), np.uint8, "HW")}, "layout 'HW' does not fit"),
        (lambda x: x, {"output": lambda x: x.shape}, "must give a custom.Spec"),
        (lambda x: 1 // len(x), {}, "sample 1: ZeroDivisionError"),
        (lambda x: next(iter(())), {}, "sample 0: StopIteration"),
        (write_to_input, {}, "read-only. Inputs are shared"),
    ],
)
def test_a_wrong_result_is_explained(body, options, message):
    with pytest.raises(StokerError, match=f"fn.faulty .*{message}"):
        apply(custom.operator(body, name="faulty", **options), SAMPLES)


@pytest.mark.parametrize("dtype", [DALIDataType.FLOAT, np.float32])
def test_a_type_is_not_taken_for_an_output_function(dtype):
    with pytest.raises(TypeError, match="'output' is a type alone"):
        custom.operator(lambda x: x, name="faulty", output=dtype)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (lambda x: x, {"name": "resize"}, "already exists: it is built in"),
        (lambda x: x, {"name": "coin_flip"}, "already exists: it is built in"),
        (lambda x: x, {"name": "readers"}, "clashes with"),
        (lambda x: x, {"name": "resize.more"}, "clashes with"),
        (lambda x: x, {"name": None}, "Python names"),
        (lambda x: x, {"name": "_hidden"}, "underscore"),
        (lambda x, out: x, {}, "Give 'output'"),
        (lambda out, x: x, {"output": Spec((), int)}, "must come before"),
        (lambda x, device="cpu": x, {}, "no argument can be called 'device'"),
        (lambda x, **more: x, {}, "does not say which arguments"),
        (lambda x, state: x, {}, "or neither"),
        (lambda x, state: x, {"state": {"f": print}}, "cannot be saved"),
        (lambda x, n=1: x, {"output": lambda x, *, m: x}, "no argument 'm'"),
    ],
)
def test_a_wrong_declaration_is_refused(body, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        custom.operator(body, **{"name": "faulty"} | options)


def test_a_name_that_one_api_has_taken_is_reported():
    with pytest.warns(UserWarning, match="dynamic.as_batch is something else"):
        custom.operator(lambda x: x, name="as_batch")


def test_declaring_again_replaces_only_the_same_function():
    for number in (1, 2):

        @custom.operator
        def again(data, number=number):
            return number

        assert apply(fn.again, SAMPLES)[0].samples[0] == apply(ops.Again(), SAMPLES)[0].samples[0] == number
        assert ndd.again(SAMPLES[0]).item() == number
    with pytest.raises(ValueError, match=r"already exists, in .*test_declaring\.py"):
        custom.operator(lambda data: data, name="again")


def test_a_notebook_may_rename_the_function_and_needs_no_gpu():
    program = """
import numpy as np, stoker
from stoker import custom
custom.operator(lambda: 1, name="cell")
@custom.operator(name="cell", output=custom.Spec((), np.int32), cuda="never compiled")
def renamed(): return 2
import stoker.dynamic as ndd
print(ndd.cell(device="gpu").cpu().item())
"""
    assert run_python("-c", program, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0").stdout == "2\n"


def test_it_is_serialized_by_name_and_runs_under_a_condition():
    scale = declare_scale()

    @stoker.pipeline_def(batch_size=8, num_threads=1, seed=1, enable_conditionals=True)
    def pipeline():
        flag = fn.random.coin_flip()
        value = types.Constant(np.float32([1]))
        if flag:
            value = scale(value, factor=5)
        return flag, value

    flags, values = (output.as_array() for output in stoker.Pipeline.deserialize(pipeline().serialize()).run())
    assert values[:, 0].tolist() == (1 + 4 * flags).tolist() and 0 < flags.sum() < 8


def test_the_base_class_declares_a_whole_batch_operator():
    class Sizes(custom.Operator, name="sizes"):
        """Counts elements."""

        inputs = (custom.Input("data", "Any batch."),)
        devices = ("cpu",)

        def execute(self, call, data):
            return custom.Batch.from_dense(data.volumes)

    assert "sizes" in dir(fn)
    assert apply(fn.sizes, SAMPLES)[0].samples == [6, 0, 2, 10]


def test_annotations_give_optional_kinds_and_choices():
    @custom.operator
    def limited(data, *, top: float | None = None, low: "int | None" = None, mode: Literal["a", "b"] = "a"):
        return data if top is None else np.minimum(data, top)

    same(apply(limited, SAMPLES)[0].samples, SAMPLES)
    same(apply(limited, SAMPLES, top=2, mode="b")[0].samples, [np.minimum(sample, 2) for sample in SAMPLES])
    for arguments, message in (({"top": "2"}, "a number"), ({"low": 0.5}, "whole"), ({"mode": "c"}, "one of 'a', 'b'")):
        with pytest.raises(StokerError, match=message):
            apply(limited, SAMPLES, **arguments)


def test_annotations_give_the_kind_of_a_sequence():
    @custom.operator
    def shifted(data, by: tuple[float, float] = (0, 0), *, rows: "Sequence[int] | None" = None):  # noqa: F821
        return data + np.float32(by)

    same(apply(shifted, SAMPLES, by=[0.5, 0.5])[0].samples, [sample + 0.5 for sample in SAMPLES])
    with pytest.raises(InvalidType, match="'rows' must be a whole number"):
        apply(shifted, SAMPLES, rows=[0.5])


def test_a_list_argument_stays_a_list():
    @custom.operator(num_outputs=3)
    def picked(data, rows=[1, 0], place=(1, 0), *, more: list[int]):  # noqa: B006
        return data[rows], data[place], data[more]

    data = SAMPLES[0]
    results = ndd.picked(data, more=ndd.batch([[2, 1]]))
    same([np.array(result.tensors[0]) for result in results], [data[[1, 0]], data[1, 0], data[[2, 1]]])


def test_the_decorated_name_refuses_a_dynamic_batch():
    @custom.operator
    def halved(data):
        return data / 2

    with pytest.raises(InvalidType, match=r"fn.halved .* batch of dynamic mode. Use .* ndd"):
        halved(ndd.batch([1, 2]))


def test_an_input_that_was_meant_as_an_argument():
    @custom.operator
    def total(data, axis, weights=None):
        return data.sum(axis)

    for call in (lambda: apply(total, SAMPLES, axis=0), lambda: ndd.total(SAMPLES[0], axis=0)):
        with pytest.raises(InvalidType, match=r"'axis' is an input.*\*, axis"):
            call()


def test_a_numpy_type_as_an_argument_survives_serializing():
    @custom.operator
    def retyped(data, dtype=np.float32):
        return data.astype(dtype)

    pipe = stoker.pipeline_def(batch_size=1, num_threads=1)(lambda: retyped(fn.ones(), dtype=np.int16))()
    assert stoker.Pipeline.deserialize(pipe.serialize()).run()[0].dtype == types.INT16


@pytest.mark.parametrize(
    ("body", "layout"),
    [
        (lambda image: image[:3, :4], "HWC"),
        (lambda image: image[..., :1], "HWC"),
        (lambda image: image.transpose(2, 0, 1), ""),
        (lambda image: image[:4, :4].transpose(2, 0, 1), ""),
    ],
)
def test_a_layout_is_not_inherited_once_the_channels_have_moved(body, layout):
    (output,) = apply(custom.operator(body, name="reshaping"), Data([np.zeros((6, 8, 3), np.uint8)], "HWC"))
    assert output.layout == layout
