"""Inputs for operators' tests, and a short way to write a graph of one operator."""

import functools
from enum import Enum

import numpy as np
import pytest
from support.pipelines import Data, run

LAYOUTS = ("HWC", "CHW", "FHWC", "FCHW", "CFHW", "DHWC", "CDHW", "FDHWC", "FCDHW", "CFDHW")
_EXTENTS = {"F": (2, 3, 2), "D": (4, 3, 5), "H": (9, 14, 7), "W": (12, 8, 17)}


def noise(shape, dtype="uint8", seed=0):
    """Integers span their type, and floats 0 to 255."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return generator.random(shape) < 0.5 if dtype.kind == "b" else (generator.random(shape) * 255).astype(dtype)


def images(layout="HWC", dtype="uint8", channels=3):
    """Three samples, of 9x12, 14x8 and 7x17 pixels."""
    shapes = zip(*(_EXTENTS.get(letter, [channels] * 3) for letter in layout), strict=True)
    return Data([noise(shape, dtype, seed) for seed, shape in enumerate(shapes)], layout)


def floats(*values):
    return [np.array(value, np.float32) for value in values]


def ints(*values):
    return [np.array(value, np.int32) for value in values]


def calling(name, *per_sample, **constants):
    """The graph that calls `fn.<name>`. Its last inputs go to the arguments named in `per_sample`."""

    def graph(api, *nodes):
        count = len(nodes) - len(per_sample)
        arguments = {key: getattr(api.types, v.name) if isinstance(v, Enum) else v for key, v in constants.items()}
        arguments.update(zip(per_sample, nodes[count:], strict=True))
        if name.startswith(("decoders.", "random.")):
            arguments["device"] = api.decoder_device if name.startswith("decoders.") else api.device
        result = functools.reduce(getattr, name.split("."), api.fn)(*nodes[:count], **arguments)
        return tuple(result) if isinstance(result, list) else result

    return graph


def assert_refused(graph, *inputs, saying, batch_size=None):
    """The error must name the operator and the caller's line, and match `saying`."""
    with pytest.raises(RuntimeError, match=rf"(?s)^fn\.[\w.]+ \(\w+\.py:\d+\): .*{saying}"):
        run(graph, *inputs, batch_size=batch_size)
