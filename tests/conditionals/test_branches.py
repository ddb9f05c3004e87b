"""Traced conditions, against plain Python on each sample and against DALI."""

import functools
import importlib

import numpy as np
import pytest
from support.check import HAS_DALI, assert_close
from support.pipelines import Data, collect, environment, feed, run

import stoker
from stoker import fn, types

XS = [np.arange(n, dtype=np.int32) + 10 * n for n in (1, 2, 3, 4, 2, 5)]
KEYS = [np.int32(key) for key in (0, 3, 1, 2, 5, 0)]


def if_else(x, k):
    if k > 1:  # noqa: SIM108
        y = x * 2
    else:
        y = x[:1] - k
    return y, k


def no_else(x, k):
    if k:
        x = x + 100
    return x


def chain(x, k):
    if k == 0:
        y, step = x, 1
    elif k == 1:
        y, step = -x, 2
    elif k == 77:
        y, step = x * x, 3
    else:
        y, step = x[::-1], 4
    return y * step


def nested(x, k):
    doubled = x * 2
    if k > 0:
        x = x + 1
        if k > 2:
            x = x + doubled
            if k > 100:
                x = x * 0
    return x + doubled


def logic(x, k):
    a, b = k > 0, k < 3
    if (a and b) or not k < 5:
        x = x + 1
    return x, a and b, a or b, not k


def right_side_sees_only_its_samples(x, k):
    long = k == 5
    return long and x[1] == 21


def ternary(x, k):
    return x + 1 if k > 2 else x * 3


def early_return(x, k):
    if k == 0:
        return x
    x = x + 5
    if k > 1:
        if k > 2:
            return x * 2
        x = x * 3
    return x - 1


def in_a_loop(x, k):
    for bound in range(4):
        if bound == 2:
            continue
        if k > bound:
            x = x * 2 + bound
    return x


class Scale:
    def __init__(self, factor):
        self.__factor = factor

    def apply(self, x, k):
        if k > 1:
            x = x * self.__factor
        return x

    def __call__(self, x, k):
        return self.apply(x, k)


class Shift(Scale):
    def __call__(self, x, k):
        return super().__call__(x, k) + 1 if k < 5 else x


def callables(x, k):
    def local(x, *, amount=7):
        if k == 1:
            x = x + amount
        return x

    steps = [Scale(2), Shift(3), Scale(5).apply, lambda x, k: -x if k > 2 else x, functools.partial(no_else)]
    for step in steps:
        x = step(x, k)
    return local(x)


class Negate:
    def __call__(self, x, k):
        if k > 2:
            return -x
        return x


def called_object(x, k):
    negate = Negate()
    return negate(no_else(x, k), k)


class Record:
    pass


def attributes_and_entries(x, k):
    record, sample = Record(), {"x": x, "k": k}
    record.x = x
    if k > 1:
        record.x = record.x + 1
        sample["x"] = sample["x"] * 2
    else:
        sample["k"] = k - 9
    return record.x, sample["x"], sample["k"]


def list_elements(x, k):
    items = [x, x + 1, k]
    for i in range(2):
        if k > i:
            items[i] = items[i] * 2
    if k == 2:
        items[0], items[1] = items[1], items[0]
    return tuple(items)


def appending_in_both(x, k):
    outputs = [k]
    if k > 1:
        scratch = []
        scratch.append(x * 2)
        outputs.extend(scratch)
    else:
        outputs.append(x)
    return tuple(outputs)


class Slotted:
    __slots__ = ("gain", "x")

    def double(self):
        self.x, self.gain = self.x * 2, 3


def changed_by_callees(x, k):
    state, total = Slotted(), k
    state.x, state.gain = x, 1

    def count():
        nonlocal total
        total = total + 1

    if k > 1:
        state.double()
        count()
    return state.x * state.gain, total


SETTINGS = {}


def set_gain(gain):
    SETTINGS["gain"] = gain


def changed_global(x, k):
    set_gain(1)
    if k > 1:
        set_gain(4)
    return x * SETTINGS.pop("gain")


def aliases(x, k):
    first, second = [x], [x + 1]
    if k > 1:
        first[0] = x * 5
        chosen = first
    else:
        chosen = second
    return chosen[0], first[0]


def unused_values_need_not_merge(x, k):
    if k > 1:
        note, scratch, only_here = "big", x * 0.5, x
        x = only_here + len(note)
    else:
        note, scratch = "small", x  # noqa: F841
    return x


def mixed_truths(x, k):
    if k and x[0] > 20 and True:
        x = -x
    return (*map(no_else, [x], [k]), (k - 3) or x[0])


LIKE_DALI = [if_else, no_else, chain, nested, logic, right_side_sees_only_its_samples, attributes_and_entries]
LIKE_DALI += [called_object]
BEYOND_DALI = [in_a_loop, list_elements, appending_in_both, changed_by_callees, changed_global, aliases]
BEYOND_DALI += [unused_values_need_not_merge, mixed_truths, ternary, early_return, callables]


def in_python(program):
    rows = [program(x, k) for x, k in zip(XS, KEYS, strict=True)]
    columns = zip(*(row if isinstance(row, tuple) else (row,) for row in rows), strict=True)
    return [Data([np.asarray(sample) for sample in column]) for column in columns]


def traced(graph, *inputs, **options):
    return run(graph, *inputs, enable_conditionals=True, **options)


@pytest.mark.parametrize("program", LIKE_DALI + BEYOND_DALI)
def test_each_sample_gets_what_python_would_give(program):
    expected = in_python(program)
    assert_close(traced(lambda api, x, k: program(x, k), XS, KEYS), expected)
    assert_close(traced(lambda api, x, k: program(x.gpu(), k), XS, KEYS), expected, what="on the GPU")
    assert_close(traced(lambda api, x, k: program(x, k), XS, KEYS, batch_size=1, batches=6), expected, what="alone")
    with environment(DALI_OPTIMIZE_GRAPH=0):
        assert_close(traced(lambda api, x, k: program(x, k), XS, KEYS), expected, what="without rewrites")


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize("program", LIKE_DALI)
def test_against_dali(program):
    dali = importlib.import_module("nvidia.dali")

    @dali.pipeline_def(batch_size=len(XS), num_threads=1, device_id=None, enable_conditionals=True)
    def pipeline():
        x, k = (dali.fn.external_source([list(map(np.asarray, samples))], cycle=True) for samples in (XS, KEYS))
        return program(x, k)

    assert_close(traced(lambda api, x, k: program(x, k), XS, KEYS), collect(pipeline().run()))


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("keys", [[0, 0, 0], [1, 1, 1], [0, 1, 1]])
def test_image_operators_in_full_and_empty_branches(device, keys):
    rng = np.random.default_rng(0)
    images = Data([rng.integers(0, 256, (h, 9, 3), np.uint8) for h in (6, 8, 7)], "HWC")

    def augment(x):
        return fn.flip(fn.random_resized_crop(x, size=(4, 5), seed=3), horizontal=fn.random.coin_flip(seed=4))

    def graph(api, x, k):
        x = x.gpu() if device == "gpu" else x
        return augment(x) if k else x

    (everywhere,) = run(lambda api, x: augment(x), images)
    expected = [new if key else old for key, new, old in zip(keys, everywhere.samples, images.samples, strict=True)]
    assert_close(traced(graph, images, list(map(np.int32, keys))), [Data(expected, "HWC")])


def test_draws_keep_their_place_in_the_stream():
    def graph(api, k):
        return fn.random.uniform(seed=5) if k > 1 else fn.random.uniform(seed=5) + 0

    assert_close(traced(graph, KEYS, batches=2), run(lambda api, k: fn.random.uniform(seed=5), KEYS, batches=2))


def test_equal_operators_in_different_branches_stay_apart():
    def graph(api, k):
        outside = types.Constant([1, 2]) * 2
        inside = types.Constant([1, 2]) * 2 + k if k > 1 else types.Constant([1, 2]) * 2
        return inside - outside

    assert [sample[0] for sample in traced(graph, KEYS)[0].samples] == [0, 3, 0, 2, 5, 0]


def test_a_source_in_a_branch_stays_in_step_and_names_survive(tmp_path):
    names = [f"{i}.bin" for i in range(6)]
    for i, name in enumerate(names):
        (tmp_path / name).write_bytes(bytes([i]))

    def graph(api, k):
        data, _ = fn.readers.file(file_root=tmp_path, files=names[::-1])
        if k > 1:
            data, _ = fn.readers.file(file_root=tmp_path, files=names)
        return data, data.source_info()

    data, sources = traced(graph, KEYS)
    assert [int(sample[0]) for sample in data.samples] == [5, 1, 3, 3, 4, 0]
    assert [sample.tobytes()[-5:-4] for sample in sources.samples] == [b"5", b"1", b"3", b"3", b"4", b"0"]


def test_a_python_function_sees_only_its_branch():
    seen = []

    def note(k):
        seen.append(int(k))
        return k

    traced(lambda api, k: fn.python_function(k, function=note) if k > 1 else k, KEYS, batch_size=2, batches=4)
    assert seen[:4] == [3, 2, 5, 3]


def test_splitting_and_merging_copy_nothing():
    from stoker._graph.operator import Input, Operator
    from stoker._graph.tracing import trace

    class Addresses(Operator):
        operator_name, inputs = "addresses", (Input("data", ""),)

        def execute(self, call, data):
            return type(data).from_dense(data.addresses.copy())

    def graph(api, x, k):
        merged = fn.reshape(x, shape=[-1]) if k > 1 else x
        return trace(Addresses, [x], {}, "before"), trace(Addresses, [merged], {}, "after")

    before, after = traced(graph, XS, KEYS)
    assert_close([after], [before])


def test_conditions_on_the_gpu_or_with_one_element():
    (found,) = traced(lambda api, k: 1 if k.gpu()[None] * 0.5 else 2, KEYS)
    assert list(map(int, found.samples)) == [2, 1, 1, 1, 1, 2]


def test_a_branching_pipeline_can_be_serialised():
    @stoker.pipeline_def(batch_size=16, seed=1, enable_conditionals=True)
    def pipeline():
        k = fn.random.uniform(range=(0, 6), dtype=types.INT32)
        return chain(types.Constant([1, 2, 3]), k), early_return(k[None], k)

    assert_close(collect(stoker.Pipeline.deserialize(pipeline().serialize()).run()), collect(pipeline().run()))


def test_debug_mode_shows_a_branch_its_own_samples(capsys):
    @stoker.pipeline.experimental.pipeline_def(batch_size=6, enable_conditionals=True, debug=True)
    def pipeline():
        k = feed(KEYS)
        if k > 1:
            k = k + 10
            print(len(k.get()))
        if k > 99:
            print(len((k + 1).get()))
        return k

    assert list(map(int, collect(pipeline().run())[0].samples)) == [0, 13, 1, 12, 15, 0]
    assert capsys.readouterr().out.split() == ["3", "0"]
