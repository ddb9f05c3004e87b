"""`stoker preview`, and the ways of naming a pipeline, run as a user runs them."""

import numpy as np
import pytest
from PIL import Image
from support.programs import run_python

SCRIPT = """
import argparse
import numpy as np
from nvidia.dali import fn, pipeline_def

argparse.ArgumentParser().parse_args()

@pipeline_def
def flat(color, size=16):
    images = fn.external_source(lambda info: np.full((size, size, 3), color, np.uint8), batch=False, layout="HWC")
    return fn.crop_mirror_normalize(images, mean=[124, 116, 104], std=[58, 57, 57], scale=2, shift=1)

def factory(batch_size):
    return flat((200, 100, 50), batch_size=batch_size)

ready = factory(2)

@pipeline_def
def numbers():
    return fn.random.uniform()

if __name__ == "__main__":
    raise SystemExit("training has started")
"""


def preview(folder, *arguments, status=0):
    (folder / "script.py").write_text(SCRIPT)
    return run_python("-m", "stoker", "preview", *arguments, cwd=folder, status=status)


@pytest.mark.parametrize(
    "arguments",
    [
        ["script.py:flat", "--arg", "color=[200,100,50]", "--batch-size", 2],
        ["script:factory", "--samples", 2],
        ["script.py:ready"],
    ],
)
def test_normalization_is_undone_however_the_pipeline_is_named(tmp_path, arguments):
    assert "normalisation undone" in preview(tmp_path, *arguments).stdout
    sheet = np.array(Image.open(tmp_path / "stoker-preview.png"))
    assert sheet.shape == (272, 536, 3)
    assert (sheet[8:264, 8:264] == [200, 100, 50]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["script.py"], "as in script.py:train"),
        (["script.py:flatt"], "Did you mean 'flat'?"),
        (["script.py:flat"], "missing a required argument: 'color'. Use --arg"),
        (["script.py:ready", "--seed", 1], "seed cannot be set"),
        (["script.py:numbers"], "No output is an image"),
    ],
)
def test_mistakes_get_a_remedy(tmp_path, arguments, message):
    assert message in preview(tmp_path, *arguments, status=1).stderr
