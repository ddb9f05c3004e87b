"""Each function takes what DALI's function of the same name does."""

import functools
import inspect

import pytest

import stoker
from stoker._graph.operator import REGISTRY

dali = pytest.importorskip("nvidia.dali")


def find(package, name):
    return functools.reduce(lambda found, part: getattr(found, part, None), name.split("."), package.fn)


def keywords(function):
    return {name for name, p in inspect.signature(function).parameters.items() if p.kind == p.KEYWORD_ONLY}


@pytest.mark.parametrize("name", [name for name in REGISTRY if hasattr(find(dali, name), "_schema_name")])
def test_every_argument_is_taken(name):
    theirs, declared = find(dali, name), REGISTRY[name]
    assert keywords(theirs) - keywords(find(stoker, name)) - set(declared.renamed) == set()
    schema = dali.backend.GetSchema(theirs._schema_name)
    varying = [key for key in schema.GetArgumentNames() if schema.IsTensorArgument(key)]
    varying = [key for key in varying if key != "pad_mode"]  # it is a string, which no batch can hold
    assert [key for key in varying if not declared.arguments[declared.renamed.get(key, key)].per_sample] == []
    assert declared.variadic or len(declared.inputs) >= schema.MaxNumInput()
