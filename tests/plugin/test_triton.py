from types import ModuleType

import pytest

from stoker import Pipeline, fn, pipeline_def
from stoker.plugin.triton import autoserialize, invoke_autoserialize


def marked(factor):
    return autoserialize(pipeline_def(lambda: fn.external_source(name="x") * factor, batch_size=2))


def test_the_one_marked_pipeline_is_saved(tmp_path):
    model, inner = ModuleType("model"), ModuleType("model.inner")
    with pytest.raises(ValueError, match="must have one function"):
        invoke_autoserialize(model, tmp_path / "saved")

    vars(model).update(inner=inner, unmarked=pipeline_def(lambda: 1), other_library=pytest)
    inner.pipe = inner.alias = marked(3)
    invoke_autoserialize(model, tmp_path / "saved")
    (tripled,) = Pipeline.deserialize(filename=tmp_path / "saved", prefetch_queue_depth=1).run(x=[1, 2])
    assert tripled.as_array().tolist() == [3, 6]

    model.second = marked(4)
    with pytest.raises(ValueError, match="must have one function"):
        invoke_autoserialize(model, tmp_path / "saved")


def test_only_a_pipeline_def_can_be_marked():
    with pytest.raises(TypeError, match="above @pipeline_def"):
        autoserialize(lambda: None)
