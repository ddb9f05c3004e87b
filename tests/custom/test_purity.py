"""A user's operator may give another result at each call, unless it is declared pure."""

import itertools

import numpy as np
import pytest
from support.numbered import write_numbered

import stoker
import stoker.dynamic as ndd
from stoker import custom, fn, types
from stoker.pipeline import experimental


def counting(**options):
    calls = itertools.count()
    return custom.operator(lambda data: np.int32(next(calls)), name="counting", **options)


def two_views(apply):
    def graph():
        data = types.Constant([1])
        return apply(data), apply(data)

    return [output.as_array().tolist() for output in stoker.pipeline_def(graph)(batch_size=1, num_threads=1).run()]


@pytest.mark.parametrize("pure", [False, True])
def test_two_calls_are_merged_only_if_pure(pure):
    first, second = two_views(counting(pure=pure))
    assert (first == second) == pure


def test_a_class_says_for_itself_whether_it_is_pure():
    calls = itertools.count()

    class Pure(custom.Operator, name="pure"):
        inputs, is_pure = (custom.Input("data", ""),), True

        def execute(self, call, data):
            return custom.Batch.from_dense(np.int32([next(calls)]))

    class Derived(Pure, name="derived"):
        pass

    assert [first == second for first, second in map(two_views, (fn.pure, fn.derived))] == [True, False]


def test_dynamic_mode_calls_it_once_and_at_once():
    counting()
    data = ndd.tensor([1])
    first, second = ndd.counting(data), ndd.counting(data)
    assert [(second - first).item(), second.item(), first.item()] == [1, 1, 0]


def test_a_capturing_loop_does_not_run_it_ahead(tmp_path):
    counting()
    reader = ndd.readers.File(files=write_numbered(tmp_path, 12))
    steps = [
        [np.asarray(ndd.counting(data)).item() for _ in range(2)]
        for data, _ in reader.next_epoch(batch_size=1, capture=True)
    ]
    assert steps == np.arange(24).reshape(12, 2).tolist()


def test_debug_mode_shows_the_value_that_it_gives():
    apply, seen = counting(), []

    @experimental.pipeline_def(batch_size=1, debug=True)
    def inspected():
        node = apply(types.Constant([1]))
        seen.append(node.get().at(0))
        return node

    assert [inspected().run()[0].at(0)] == seen
