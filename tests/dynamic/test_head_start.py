"""A reader indexes JPEG scans ahead of a plain loop that decodes on the GPU."""

import numpy as np
import pytest
from support import jpegs

import stoker.dynamic as ndd
from stoker import _native
from stoker._operators.image import encoded


@pytest.mark.skipif(not _native.HAS_LIBJPEG, reason="built without libjpeg-turbo")
def test_pixels_are_the_same_with_an_index_made_ahead(tmp_path, monkeypatch):
    options = [{}, {"subsampling": "4:4:4"}, {"progressive": True}, {"restart_marker_blocks": 3}]
    for number, chosen in enumerate(options * 10):
        (tmp_path / f"{number}.jpg").write_bytes(jpegs.encode(jpegs.picture(70 + number, 90, seed=number), **chosen))
    offered, head_start = [], encoded.head_start
    monkeypatch.setattr(encoded, "head_start", lambda *given: offered.append(head_start(*given)) or offered[-1])

    reader = ndd.readers.File(file_root=str(tmp_path))
    for _ in range(2):
        for files, _ in reader.next_epoch(batch_size=4):
            for place in (0.9, 0.1):
                window = {"crop": [30, 40], "crop_pos_y": place, "crop_pos_x": place}
                on_gpu = ndd.as_tensor(ndd.decoders.image_crop(files, device="gpu", **window)).cpu()
                np.testing.assert_array_equal(on_gpu, ndd.as_tensor(ndd.decoders.image_crop(files, **window)))
    assert any(offered)
