import numpy as np
import pytest
from support.numbered import write_numbered

from stoker import Loader, Pipeline, fn

BOXES = [np.full((count, 4), count, np.float32) for count in (1, 0, 3, 2, 2, 2, 0, 0, 0)]
DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])


def loader(tmp_path, device, **options):
    with Pipeline(3, 1) as pipe:
        data, boxes = fn.readers.file(files=write_numbered(tmp_path, 9), labels=BOXES)
        pipe.set_outputs(*((data.gpu(), boxes.gpu()) if device == "gpu" else (data, boxes)))
    return Loader(pipe, ["data", "boxes"], **options)


@DEVICES
@pytest.mark.parametrize("framework", ["torch", "jax", "numpy"])
def test_outputs_are_the_frameworks_own_and_ragged_ones_are_lists(tmp_path, framework, device):
    module = pytest.importorskip(framework)
    kind = getattr(module, {"torch": "Tensor", "jax": "Array", "numpy": "ndarray"}[framework])
    ragged, uniform, empty = loader(tmp_path, device, framework=framework, mark_padding=True)
    assert all(isinstance(array, kind) for array in (ragged["data"], ragged["padding"], *ragged["boxes"]))
    assert [boxes.tolist() for boxes in ragged["boxes"]] == [boxes.tolist() for boxes in BOXES[:3]]
    assert uniform["data"][:, 0].tolist() == [3, 4, 5]
    assert (tuple(uniform["boxes"].shape), tuple(empty["boxes"].shape)) == ((3, 2, 4), (3, 0, 4))
    if framework != "numpy":
        assert ("cuda" in str(uniform["data"].device)) == (device == "gpu") or (framework, device) == ("jax", "cpu")


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_padding(tmp_path, device):
    first, second, _ = loader(tmp_path, device, framework="numpy", ragged={"boxes": "pad"}, pad_value=-1)
    assert first["boxes"][..., 0].tolist() == [[1, -1, -1], [-1, -1, -1], [3, 3, 3]]
    assert first["boxes_shape"].tolist() == [[1, 4], [0, 4], [3, 4]] and second["boxes_shape"].tolist() == [[2, 4]] * 3
    assert next(iter(loader(tmp_path, device, framework="numpy", ragged="pad")))["boxes"].shape == (3, 3, 4)


def test_a_named_output_is_a_list_in_every_batch(tmp_path):
    assert all(
        isinstance(batch["boxes"], list)
        for batch in loader(tmp_path, "cpu", framework="numpy", ragged={"boxes": "list"})
    )
