"""A checkpoint holds a digest of the labels, which takes whole floats as int32."""

from pathlib import Path

import numpy as np
import pytest

from stoker import fn, pipeline_def

CHECKPOINT = (Path(__file__).parents[2] / "fixtures/float-labels-checkpoint-v1.json").read_text()


def resumed(folder, labels):
    names = [f"{number}.bin" for number in range(5)]
    for name in names:
        (folder / name).write_bytes(b"x")

    @pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1, checkpoint=CHECKPOINT)
    def define():
        return fn.readers.file(file_root=folder, files=names, labels=labels)[1]

    return define().run()[0].as_array()


def test_a_stored_checkpoint_of_whole_float_labels_resumes(tmp_path):
    labels = resumed(tmp_path, np.arange(5, dtype=np.float32))
    assert labels.dtype == np.float32 and labels.tolist() == [[2], [3]]


def test_it_is_refused_for_labels_that_only_truncate_to_the_same(tmp_path):
    with pytest.raises(ValueError, match="labels differ"):
        resumed(tmp_path, np.arange(5, dtype=np.float32) + 0.5)
