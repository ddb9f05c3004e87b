"""Checkpoints from when every label was an int32."""

import numpy as np

from stoker import fn, pipeline_def


def test_whole_float_labels_are_the_data_set_that_their_class_numbers_were(tmp_path):
    files = [tmp_path / f"{number}.bin" for number in range(6)]
    for file in files:
        file.write_bytes(b"x")

    @pipeline_def(batch_size=2, num_threads=1, enable_checkpointing=True)
    def labelled(dtype):
        return fn.readers.file(files=files, labels=np.arange(6, dtype=dtype))[1]

    with labelled(np.int32) as old:
        old.run()
        saved = old.checkpoint()
    with labelled(np.float32, checkpoint=saved) as new:
        assert new.run()[0].as_array().tolist() == [[2], [3]]
