import functools

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.samples import calling, images, noise

import stoker
from stoker import dynamic as ndd
from stoker import fn, ops, types
from stoker._graph.catalogue import class_name

SAMPLE = noise((3, 4, 2))
CALLS = {
    "normalize": {"mean": np.float32([1, 2]), "axes": [0, 1]},
    "reductions.rms": {"axes": 1},
    "slice": {"start": [-1], "end": [5], "axes": [1], "out_of_bounds_policy": "wrap"},
    "transpose": {},
    "erase": {"anchor": [1], "shape": [1], "axes": [0]},
    "grid_mask": {"tile": 2},
    "reinterpret": {"dtype": types.INT16},
    "one_hot": {"num_classes": 200},
    "full": {"shape": [2, 3, 4, 2]},
    "ones_like": {},
    "permute_batch": {"indices": [1, 0]},
    "element_extract": {"element_map": [1]},
    "sequence_rearrange": {"new_order": [2, 0]},
    "tensor_resize": {"scales": 2},
}


def find(module, name):
    return functools.reduce(getattr, name.split("."), module)


@pytest.mark.parametrize(("name", "arguments"), CALLS.items())
def test_functions_classes_dynamic_calls_and_saved_pipelines_agree(name, arguments):
    @stoker.pipeline_def(batch_size=2, num_threads=1)
    def pipeline():
        x = types.Constant(SAMPLE)
        return find(fn, name)(x, **arguments), find(ops, class_name(name))(**arguments)(x)

    expected = np.array(find(ndd, name)(ndd.batch([SAMPLE, SAMPLE]), **arguments).tensors[1])
    for output in stoker.Pipeline.deserialize(pipeline().serialize()).run():
        np.testing.assert_array_equal(np.array(output[1]), expected, strict=True)


def test_copy():
    check_operator(calling("copy"), images("FHWC", "i2"), reference=lambda x: x, dali=EXACT)
