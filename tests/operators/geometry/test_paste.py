"""fn.paste and fn.multi_paste."""

import numpy as np
import pytest
from support.check import EXACT, HAS_DALI, assert_close, check_operator
from support.pipelines import Data, run, run_dali
from support.samples import assert_refused, calling, floats, images, ints, noise

from stoker.types import DALIDataType


@pytest.mark.parametrize(("channels", "fill"), [(1, 9), (3, 9), (3, (9, 80, 255)), (4, (1, 2, 3, 4))])
def test_paste(channels, fill):
    def reference(image, ratio, x):
        height, width = image.shape[:2]
        canvas = np.full((max(int(height * ratio), 10), max(int(width * ratio), 10), channels), fill, np.uint8)
        top, left = (len(canvas) - height) // 2, int(x * (canvas.shape[1] - width))
        canvas[top : top + height, left : left + width] = image
        return canvas

    graph = calling("paste", "ratio", "paste_x", fill_value=fill, n_channels=channels, min_canvas_size=10.7)
    arguments = floats(1.9, 1, 3.3), floats(0.9, 1, 0)
    check_operator(graph, images(channels=channels), *arguments, reference=reference, dali=EXACT, empty=False)


def test_paste_of_an_empty_image():
    check_operator(calling("paste", ratio=2, fill_value=1), images(), dali=EXACT)


@pytest.mark.parametrize(("source", "target"), [("uint8", "UINT8"), ("uint8", "FLOAT"), ("float32", "INT16")])
def test_later_inputs_are_pasted_on_top(source, target):
    dtype = DALIDataType[target]

    def reference(below, above, anchors):
        canvas = np.zeros((20, 25, 3))
        for image, (y, x) in zip((below, above), anchors, strict=True):
            canvas[y : y + image.shape[0], x : x + image.shape[1]] = image
        return np.floor(canvas + 0.5).astype({"FLOAT": "float32"}.get(target, target.lower()))

    first = images(dtype=source)
    check_operator(
        calling("multi_paste", "out_anchors", output_size=(20, 25), dtype=dtype),
        first,
        Data(first.samples[::-1], "HWC"),
        ints([[0, 0], [3, 4]], [[6, 17], [0, 0]], [[2, 2], [2, 2]]),
        reference=reference,
        dali=EXACT,
        empty=False,
    )


def test_relative_regions():
    shares = floats([[0.39, 0.45]], [[0, 0.1]], [[0.3, 0.25]])
    graph = calling("multi_paste", "in_anchors_rel", "out_anchors_rel", "shapes_rel", "output_size")
    check_operator(graph, images(), shares, shares, shares, ints([9, 12], [5, 5], [30, 9]), dali=EXACT, empty=False)


def test_regions_by_frame():
    def reference(below, above, anchors):
        canvas = np.zeros((len(below), 14, 17, 3), np.uint8)
        for frame, corners in enumerate(anchors):
            for frames, (y, x) in zip((below, above), corners, strict=True):
                region = frames[frame, y:, x:]
                canvas[frame, : region.shape[0], : region.shape[1]] = region
        return canvas

    anchors = Data([np.int32([[[frame, 1], [0, 2 * frame]] for frame in range(count)]) for count in (2, 3, 2)], "F**")
    graph = calling("multi_paste", "in_anchors", output_size=(14, 17))
    check_operator(graph, images("FHWC"), images("FHWC"), anchors, reference=reference, dali=None, empty=False)


@pytest.mark.parametrize("layout", ["HWC", "FHWC"])
def test_in_ids_pastes_from_other_samples(layout):
    """Samples depend on their batch here, so the shared check does not apply."""
    samples = [noise((2, 6, 8, 3)[-len(layout) :], seed=seed) for seed in range(3)]
    ids, shapes = ints([2, 0], [], [1]), [np.int32(s).reshape(-1, 2) for s in ([6, 8, 2, 3], [], [4, 4])]
    expected = [samples[2].copy(), np.zeros_like(samples[1]), np.zeros_like(samples[2])]
    expected[0][..., :2, :3, :], expected[2][..., :4, :4, :] = samples[0][..., :2, :3, :], samples[1][..., :4, :4, :]

    def graph(api, x, ids, shapes):
        return api.fn.multi_paste(x.gpu() if api.device == "gpu" else x, in_ids=ids, shapes=shapes)

    inputs = Data(samples, layout), ids, shapes
    for device in ("cpu", "gpu"):
        assert_close(run(graph, *inputs, device=device), [Data(expected, layout)])
    if HAS_DALI and layout == "HWC":  # its CPU operator fails on sequences
        assert_close(run_dali(graph, *inputs), [Data(expected, layout)])


@pytest.mark.parametrize(
    ("graph", "saying"),
    [
        (calling("paste", ratio=0.5, fill_value=0), "at least 1"),
        (calling("paste", ratio=1e6, fill_value=0), "fewer than"),
        (calling("paste", ratio=2, fill_value=0, paste_x=1.5), "between 0 and 1"),
        (calling("paste", ratio=2, fill_value=(1, 2)), "with 2 channels"),
        (calling("multi_paste"), "give the canvas's"),
        (calling("multi_paste", output_size=(9, 17)), "fit its canvas.*region 0 of sample 1"),
        (calling("multi_paste", output_size=(20, 20), shapes=[[9, 9]]), "fit its source"),
        (calling("multi_paste", output_size=(20, 20), in_anchors=[[50, 0]]), "fit its source"),
        (calling("multi_paste", output_size=(20, 20), out_anchors=[[-1, 0]]), "not negative"),
        (calling("multi_paste", output_size=(20, 20), in_ids=[0, 3]), "batch's 3 samples"),
        (calling("multi_paste", output_size=(20, 20), in_ids=[0, 1], shapes=[[1, 1]]), "two values for each region"),
    ],
)
def test_mistakes_are_refused(graph, saying):
    assert_refused(graph, images(), saying=saying)


def test_sources_must_match():
    graph = calling("multi_paste", output_size=(20, 20))
    assert_refused(graph, images(), images(channels=1), saying="as many channels")
    assert_refused(graph, images(), images(dtype="int16"), saying="share a type")
    assert_refused(graph, images("FHWC"), Data([noise((2, 4, 4, 3))] * 3, "FHWC"), saying="as many frames")


def test_the_canvas_may_be_given_as_an_images_shape():
    graph = calling("multi_paste", output_size=[15, 18, 3])
    check_operator(
        graph,
        images(),
        reference=lambda x: np.pad(x, [(0, 15 - len(x)), (0, 18 - x.shape[1]), (0, 0)]),
        dali=EXACT,
        empty=False,
    )
    shapes = ints(*(sample.shape for sample in images().samples))
    check_operator(
        calling("multi_paste", "output_size"), images(), shapes, reference=lambda x, _: x, dali=EXACT, empty=False
    )
