import numpy as np
import pytest
from support import jpegs
from support.check import assert_close
from support.pipelines import collect

import stoker
from stoker import fn
from stoker.errors import SampleError

SIDES = (100, 400, 300, 380, 60, 200)  # 30, 480, 270, 433, 11 and 120 kB when decoded
on_both_devices = pytest.mark.parametrize("device", ["cpu", "mixed"])


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{index}.jpg" for index in range(len(SIDES))]
    for path, side in zip(paths, SIDES, strict=True):
        path.write_bytes(jpegs.encode(jpegs.picture(side, side, noise=0), quality=30, progressive=side == 200))
    return paths


@stoker.pipeline_def(batch_size=len(SIDES), num_threads=2, exec_async=False)
def decoding(files, device, **options):
    return fn.decoders.image(fn.readers.file(files=files)[0], device=device, **options)


@on_both_devices
@pytest.mark.parametrize(
    ("options", "hits"),
    [
        ({"cache_size": 2}, 6),
        ({"cache_size": 1}, 5),
        ({"cache_size": 2, "cache_type": "threshold", "cache_threshold": 200_000}, 3),
        ({"cache_size": 1, "cache_type": "largest"}, 4),
    ],
)
def test_cached_images_equal_decoded_ones(files, device, options, hits, capfd):
    with decoding(files, "cpu") as plain, decoding(files, device, cache_debug=True, **options) as pipe:
        expected = collect(plain.run())
        for _ in range(5):
            outputs = pipe.run()
            assert_close(collect(outputs), expected)
            if device == "cpu":
                np.asarray(outputs[0][0])[:] = 0  # the caller's to spoil
        assert pipe.stats()["counters"]["images_from_cache"] >= hits
    assert f"{hits} of 6 hit" in capfd.readouterr().err.splitlines()[-1]


@on_both_devices
def test_a_file_that_changes_size_is_decoded_again_and_keeps_its_place_in_errors(files, device):
    with decoding(files, device, cache_size=2) as pipe:
        for _ in range(3):
            pipe.run()
        files[4].write_bytes(b"<html></html>")
        with pytest.raises(SampleError, match=r"4\.jpg \(sample 4\)"):
            for _ in range(3):
                pipe.run()
