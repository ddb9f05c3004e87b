"""Bad files, arguments and settings: what the error says, and that the pipeline carries on."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support.image_files import HEIGHT, WIDTH, damaged_files, ordinary_files
from support.photos import train, write_photos
from support.pipelines import environment
from support.programs import run_python

from stoker import Pipeline, fn, pipeline_def
from stoker.errors import InvalidType, InvalidValue, MissingFile, SampleError, StokerError

DEVICES = pytest.mark.parametrize("device", ["cpu", "mixed"])
GOOD = ordinary_files()["jpeg_420.jpg"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "STOKER_REQUIRE_GPU": "0"}


def place_of(text):
    """How an error names the first line of this file that holds `text`."""
    lines = Path(__file__).read_text().splitlines()
    return f"(test_errors.py:{next(number for number, line in enumerate(lines, 1) if text in line)})"


@pipeline_def(batch_size=2, num_threads=2, seed=1)
def load(root, contents, device="cpu", crop=False):
    """`contents` has the bytes of each file, or None for a missing one."""
    names = [f"{number}.jpg" for number in range(len(contents))]
    for name, data in zip(names, contents, strict=True):
        if data is not None:
            (root / name).write_bytes(data)
    files, labels = fn.readers.file(file_root=root, files=names)
    images = (fn.decoders.image_crop if crop else fn.decoders.image)(files, device=device, **(crop or {}))
    return fn.resize(images, size=[8, 8]), labels


def next_labels(pipe):
    return pipe.run()[1].as_array().ravel().tolist()


def failure_between_good_batches(pipe):
    """The error of the second batch of three, which must come again in the next epoch."""
    with pipe:
        for _ in range(2):
            assert next_labels(pipe) == [0, 1]
            with pytest.raises(SampleError) as caught:
                pipe.run()
            assert next_labels(pipe) == [4, 5]
    return caught.value


@DEVICES
@pytest.mark.parametrize("kind", damaged_files())
def test_a_damaged_file_is_named_with_its_cause_and_costs_one_batch(tmp_path, device, kind):
    data, cause = damaged_files()[kind]
    error = failure_between_good_batches(load(tmp_path, [GOOD, GOOD, GOOD, data, GOOD, GOOD], device))
    assert str(error).startswith(f"fn.decoders.image {place_of('images = (fn')}: cannot decode 3.jpg (sample 1): ")
    assert re.search(cause, str(error))
    assert [failure[:2] for failure in error.failures] == [(1, "3.jpg")]


@DEVICES
def test_a_missing_file_is_named_and_costs_one_batch(tmp_path, device):
    error = failure_between_good_batches(load(tmp_path, [GOOD, GOOD, None, GOOD, GOOD, GOOD], device))
    assert str(error).startswith(f"fn.readers.file {place_of('files, labels = fn')}: cannot read 2.jpg (sample 0): ")
    assert f"there is no such file in {tmp_path}" in str(error)


@DEVICES
def test_truncation_is_noticed_outside_the_crop(tmp_path, device):
    corner = {"crop": [4, 4], "crop_pos_x": 0.0, "crop_pos_y": 0.0}
    pipe = load(tmp_path, [GOOD, GOOD, GOOD[:-40], GOOD, GOOD, GOOD], device, corner)
    assert re.search(r"2\.jpg .*truncated", str(failure_between_good_batches(pipe)))


@DEVICES
def test_the_batch_after_a_failure_is_what_it_would_have_been(tmp_path, device):
    def batches():
        with train(tmp_path, "gpu" if device == "mixed" else "cpu", batch_size=4) as pipe:
            for _ in range(6):
                try:
                    yield pipe.run()[0].as_array().tobytes()
                except SampleError:
                    yield None

    victim = write_photos(tmp_path) / "cats/0.jpg"
    clean = list(batches())
    victim.write_bytes(victim.read_bytes()[:-200])
    assert [after for before, after in zip(clean, batches(), strict=True) if after != before] == [None, None]


def test_many_failures_are_counted_in_the_message_and_all_listed_in_the_error(tmp_path):
    with load(tmp_path, [b""] * 8, batch_size=8) as pipe, pytest.raises(SampleError, match="3 more samples") as caught:
        pipe.run()
    assert [failure.source for failure in caught.value.failures] == [f"{number}.jpg" for number in range(8)]


@DEVICES
@pytest.mark.parametrize(
    ("variable", "name", "needed"),
    [
        ("DALI_MAX_JPEG_SCANS", "jpeg_progressive.jpg", 10),
        ("STOKER_MAX_IMAGE_PIXELS", "jpeg_420.jpg", HEIGHT * WIDTH),
        ("STOKER_MAX_IMAGE_PIXELS", "png_rgb.png", HEIGHT * WIDTH),
    ],
)
def test_a_limit_admits_a_file_that_just_fits_and_no_larger(tmp_path, device, variable, name, needed):
    contents = [ordinary_files()[name]] * 2
    with environment(**{variable: needed}), load(tmp_path, contents, device) as pipe:
        assert next_labels(pipe) == [0, 1]
    refused = pytest.raises(SampleError, match=rf"0\.jpg .*limit of {needed - 1:,} .*{variable}")
    with environment(**{variable: needed - 1}), load(tmp_path, contents, device) as pipe, refused:
        pipe.run()


@pytest.mark.parametrize(
    ("variable", "value", "allowed"),
    [
        ("DALI_OPTIMIZE_GRAPH", "off", "0 or 1"),
        ("DALI_ENABLE_CSE", "2", "0 or 1"),
        ("DALI_MAX_JPEG_SCANS", "0", "a whole number of at least 1"),
        ("DALI_NUM_THREADS", "-2", "a whole number of at least 1"),
        ("STOKER_MAX_IMAGE_PIXELS", "many", "a whole number of at least 1"),
        ("STOKER_INSTRUCTION_SET", "mmx", "portable or avx2"),
    ],
)
def test_a_bad_setting_is_named_with_what_it_may_be(tmp_path, variable, value, allowed):
    message = f"{variable} is set to '{value}', but must be {allowed}"
    with environment(**{variable: value}), pytest.raises(ValueError, match=message):
        load(tmp_path, [GOOD], num_threads=None).run()


def test_the_default_thread_count_can_be_set():
    with environment(DALI_NUM_THREADS=3):
        assert (Pipeline(1).num_threads, Pipeline(1, num_threads=2).num_threads) == (3, 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("batch_size", None),
        ("batch_size", 2.5),
        ("num_threads", 0),
        ("prefetch_queue_depth", 0),
        ("seed", "one"),
        ("device_id", "cuda:0"),
    ],
)
def test_a_bad_pipeline_argument_is_named(name, value):
    with pytest.raises((InvalidValue, InvalidType), match=rf"Pipeline \(test_errors.py:\d+\): .*{name}"):
        Pipeline(**{"batch_size": 1, name: value}).build()


def test_a_misspelt_argument_fails_on_its_own_line():
    with pytest.raises(InvalidType) as caught:
        line = sys._getframe().f_lineno + 1
        fn.resize(np.zeros((2, 2, 3), np.uint8), resize_xx=4)
    message = "unknown argument 'resize_xx'. Did you mean 'resize_x'?"
    assert str(caught.value) == f"fn.resize (test_errors.py:{line}): {message}"


def test_a_missing_folder_fails_the_build_which_can_be_tried_again(tmp_path):
    with train(tmp_path / "photos") as pipe:
        with pytest.raises(MissingFile, match=r"fn.readers.file \(photos.py:\d+\): .*photos' does not exist"):
            pipe.build()
        write_photos(tmp_path / "photos")
        assert len(pipe.run()[0]) == 5


def test_a_pipeline_needs_outputs():
    with pytest.raises(StokerError, match="no outputs"):
        pipeline_def(lambda: None)(batch_size=1).build()


def test_without_a_gpu_there_is_one_warning_and_the_cpu_s_result(tmp_path):
    program = """
import sys
from support.photos import train
results = [train(sys.argv[1], device).run()[0] for device in ("cpu", "gpu", "gpu")]
print({type(images).__name__ for images in results}, len({images.as_array().tobytes() for images in results}))
"""
    result = run_python("-W", "always", "-c", program, write_photos(tmp_path), **NO_GPU)
    assert result.stdout == "{'TensorListCPU'} 1\n"
    assert len(re.findall(r"NoGpuWarning: No GPU can be used: \w.* run on the CPU", result.stderr)) == 1


def test_a_gpu_can_be_required_of_the_pipelines_that_ask_for_one(tmp_path):
    program = """
import sys
from support.photos import train
for device in ("cpu", "gpu"):
    train(sys.argv[1], device, device_id=0).build()
    print("built for", device)
"""
    result = run_python("-c", program, write_photos(tmp_path), status=1, **NO_GPU | {"STOKER_REQUIRE_GPU": "1"})
    assert result.stdout == "built for cpu\n"
    assert "StokerError: STOKER_REQUIRE_GPU=1 is set, and no GPU can be used: " in result.stderr
