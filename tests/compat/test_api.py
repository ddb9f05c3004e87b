"""stoker has all of DALI's public API, except what docs/compatibility.md lists."""

import re
from fnmatch import fnmatchcase
from operator import attrgetter
from pathlib import Path

import pytest
from support.dali_api import gaps

import stoker
import stoker.dynamic
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import REGISTRY

PAGE = (Path(__file__).parents[2] / "docs/compatibility.md").read_text()


def listed(heading):
    """The names in the last column of a section's table."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\|.*\|(.*)\|$", section, re.MULTILINE)
    return set(re.findall(r"`([^`]+)`", " ".join(cells)))


def matches(gap, pattern):
    return fnmatchcase(gap, pattern) or fnmatchcase(gap.replace("backend_impl.", "backend."), pattern)


@pytest.fixture(scope="module")
def dali():
    pytest.importorskip("torch")
    return pytest.importorskip("nvidia.dali")


@pytest.fixture(scope="module")
def missing(dali):
    return set(gaps())


def test_the_page_lists_all_that_is_missing_and_nothing_else(missing):
    patterns = listed("DALI's internals")
    assert sorted(gap for gap in missing if not any(matches(gap, pattern) for pattern in patterns)) == []
    assert sorted(pattern for pattern in patterns if not any(matches(gap, pattern) for gap in missing)) == []


def test_the_walk_notices_a_missing_method_parameter_and_operator(dali, monkeypatch):
    monkeypatch.delattr(stoker.tensors.TensorListCPU, "at")
    monkeypatch.setattr(stoker.tensors.TensorListCPU, "from_dlpack_list", lambda list_of_objects, layout: None)
    monkeypatch.delattr(stoker.fn.random, "normal")
    assert {"tensors.TensorListCPU.at", "tensors.TensorListCPU.from_dlpack_list(contiguous)"} <= set(gaps("tensors"))
    assert "fn.random.normal" in gaps("fn.random")


def test_the_catalogues_names_are_dalis(dali):
    for name in (*OLD_NAMES, *OLD_NAMES.values()):
        assert callable(attrgetter(name)(dali.fn)) and callable(attrgetter(class_name(name))(dali.ops))


def test_every_name_takes_the_arguments_that_dali_no_longer_shows(dali):
    names = {name: name for name in REGISTRY} | {old: new for old, new in OLD_NAMES.items() if new in REGISTRY}
    refused = []
    for name, current in names.items():
        try:
            schema = dali.backend.GetSchema(attrgetter(f"{name}._schema_name")(dali.fn))
        except AttributeError:
            continue
        taken = {*REGISTRY[current].arguments, *REGISTRY[current].renamed, "seed"}
        old = filter(schema.IsDeprecatedArg, schema.GetArgumentNames(True))
        refused += [f"{name}({argument})" for argument in old if argument not in taken]
    assert refused == []


def test_the_page_has_every_operator_argument_that_has_no_effect():
    hints = {name for operator in REGISTRY.values() for name, arg in operator.arguments.items() if arg.is_hint}
    assert hints - listed("Arguments with no effect") == set()
