"""What a branch assigns in a library's object is merged or refused, as in a plain dict or object."""

import collections
import dataclasses
import logging
import pathlib
import queue
import threading

import numpy as np
import pytest

import stoker
from stoker import fn
from stoker._graph.conditionals.state import find_holders


class Sample(collections.UserDict):
    pass


def module():
    return pytest.importorskip("torch").nn.Module()


def values(program):
    def graph():
        return program(fn.external_source(lambda: list(np.arange(4, dtype=np.int32))))

    with stoker.pipeline_def(graph, batch_size=4, num_threads=1, enable_conditionals=True)() as pipe:
        return pipe.run()[0].as_array().tolist()


@pytest.mark.parametrize(
    "make", [collections.UserDict, collections.ChainMap, Sample, lambda: collections.UserList([0])]
)
def test_items(make):
    def program(x):
        held = make()
        held[0] = 0
        if x < 2:
            held[0] = 100
        return x + held[0]

    assert values(program) == [100, 101, 2, 3]


@pytest.mark.parametrize("make", [module, threading.local, lambda: dataclasses.make_dataclass("Record", ["v"])(0)])
def test_attributes(make):
    def program(x):
        held = make()
        held.v = x
        if x < 2:
            held.v = held.v + 100
            held.new = x
        else:
            held.new = x * 2
        return held.v + held.new

    assert values(program) == [100, 102, 6, 9]


def test_a_module_within_a_module():
    def program(x):
        outer = module()
        outer.inner = module()
        outer.inner.v = x
        if x < 2:
            outer.inner.v = x + 100
        return outer.inner.v

    assert values(program) == [100, 101, 2, 3]


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (collections.UserDict, lambda held: held.update(v=1)),
        (module, lambda held: setattr(held, "v", 1)),
        (queue.Queue, lambda held: held.put(1)),
    ],
)
def test_a_change_on_one_side_is_refused(make, change):
    def program(x):
        held = make()
        if x < 2:
            change(held)
        return x

    with pytest.raises(ValueError, match=r"only one branch|in both branches"):
        values(program)


def test_a_librarys_caches_are_left_alone():
    log, path = logging.getLogger("branches"), pathlib.Path("a/b")

    def program(x):
        if x < 2:
            log.warning(str(path))
            x = x + 100
        return x

    assert values(program) == [100, 101, 2, 3]


def test_a_huge_graph_is_not_crawled():
    chain = None
    for _ in range(50_000):
        chain = collections.UserDict(next=chain)
    assert len(find_holders([lambda: chain])) < 5_000
