"""Sequences and per-frame arguments, through an operator that only scales."""

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, noise

from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg
from stoker._graph.call import require
from stoker._graph.operator import Input
from stoker._graph.tracing import trace
from stoker._operators.frames import FrameOperator
from stoker._operators.image_view import Normalization
from stoker._operators.tensor.gather import Gather


class Gain(FrameOperator, name="_test_gain"):
    inputs = (Input("images", ""), Input("other", "", optional=True))
    gain = Arg(float, 1.0, "", per_sample=True)
    trim = Arg(int, 0, "", per_sample=True)

    def compute(self, call, images, other=None):
        gain, shapes = call.vectors("gain", 1), images.shapes.copy()
        require(gain > 0, "'gain' must be positive", gain)
        shapes[:, 0] -= call.scalars("trim")
        window = Gather.of(images).window(shapes * 0, shapes)
        return window.compute(call, DALIDataType.FLOAT, images.layout, normalization=Normalization(gain * 0, gain, 0))


def giving(name):
    return lambda api, data, values: trace(Gain, [data], {name: values}, "fn.gain")


def scaled(frames, gains):
    return frames * gains.reshape(-1, 1, 1, 1)


@pytest.mark.parametrize(
    "gains",
    [Data(floats([1, 2], [3, 4, 5], [6, 7]), "F"), Data(floats([2], [3, 4, 5], [6]), "F"), Data(floats(2, 3, 4))],
)
def test_arguments_vary_by_frame_or_by_sample(gains):
    (output,) = check_operator(giving("gain"), images("FHWC"), gains, reference=scaled, dali=None)
    assert output.layout == "FHWC"


@pytest.mark.parametrize("lengths", [(0, 2, 0, 1), (0, 0)])
def test_a_sequence_with_no_frames_keeps_its_shape(lengths):
    sequences = Data([noise((length, 4, 5 + i, 3)) for i, length in enumerate(lengths)], "FHWC")
    gains = Data([np.full(length, 2, np.float32) for length in lengths], "F")
    check_operator(giving("gain"), sequences, gains, reference=scaled, dali=None)


def test_mistakes_are_refused():
    pairs = Data(floats([1, 2], [1, 2], [1, 2]), "F")
    assert_refused(giving("gain"), images("FHWC"), pairs, saying="one for each frame.*sample 1 has 2")
    assert_refused(giving("gain"), images("HWC"), pairs, saying="'gain' has a value for each frame")
    assert_refused(
        lambda api, *nodes: trace(Gain, nodes, {}, "fn.gain"),
        images("HWC"),
        pairs,
        saying="input 1 has a value for each",
    )
    trims = Data(floats([0, 0], [0, 0, 1], [0, 0]), "F")
    assert_refused(giving("trim"), images("FHWC"), trims, saying=r"sample 1 would have .* \(13, 8, 3\) for frame 2")


@pytest.mark.parametrize(
    ("layout", "replace", "marked"), [("", False, "F**"), ("FHW", False, "FHW"), ("DHW", True, "FHW")]
)
def test_per_frame_changes_only_the_layout(layout, replace, marked):
    (output,) = check_operator(
        calling("per_frame", replace=replace), Data(images().samples, layout), reference=lambda x: x
    )
    assert output.layout == marked


def test_per_frame_refuses_scalars_and_other_layouts():
    assert_refused(calling("per_frame"), floats(1, 2), saying="scalars")
    assert_refused(calling("per_frame"), images(), saying="replace=True")
    assert run(calling("per_frame"), floats([1], [2, 3]))[0].layout == "F"
