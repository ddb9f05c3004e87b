"""fn.readers.sequence."""

import numpy as np
import pytest
from PIL import Image
from support.check import check_operator
from support.pipelines import run

from stoker import fn


@pytest.fixture
def frame_folders(tmp_path):
    for folder, count in enumerate((6, 2, 5)):
        (tmp_path / str(folder)).mkdir()
        for number in range(count):
            picture = np.full((4 + folder, 5, 3), (10 * folder + number, 7, 9), np.uint8)
            Image.fromarray(picture).save(tmp_path / str(folder) / f"{number}.png")
    return tmp_path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sequences_of_images(frame_folders):
    arguments = {"file_root": str(frame_folders), "sequence_length": 2, "stride": 2, "step": 2}
    Image.new("RGB", (5, 5), 12).save(frame_folders / "1/2.png")
    (output,) = check_operator(lambda api: api.fn.readers.sequence(**arguments, image_type=api.types.BGR), batch_size=5)
    assert [clip[:, 0, 0, 2].tolist() for clip in output.samples] == [[0, 2], [2, 4], [10, 12], [20, 22], [22, 24]]


def test_a_bad_image_costs_only_its_sequences(frame_folders):
    (frame_folders / "0/3.png").write_text("<html>")
    Image.new("RGB", (9, 9)).save(frame_folders / "2/4.png")

    def graph(api):
        return fn.readers.sequence(file_root=frame_folders, sequence_length=3)

    with pytest.raises(RuntimeError, match=r"starts with 0/1.png \(sample 1\): its frame '0/3.png' is bad"):
        run(graph, batch_size=7)
    assert [clip[0, 0, 0, 0] for clip in run(graph, batch_size=8, on_error="skip")[0].samples] == [0, 10, 20, 21]


def first_pixels(root, **arguments):
    (clips,) = run(lambda api: fn.readers.sequence(file_root=root, sequence_length=5, **arguments), batch_size=4)
    return [clip[:, 0, 0, 0].tolist() for clip in clips.samples]


def test_only_the_images_in_a_folder_are_its_frames(frame_folders):
    (frame_folders / "0/sound.wav").write_bytes(b"RIFF")
    (frame_folders / "1").rename(frame_folders / "0/masks")
    with pytest.warns(UserWarning, match="left out, such as '0/masks/0.png'"):
        assert first_pixels(frame_folders) == [list(range(first, first + 5)) for first in (0, 1, 20, 0)]


def test_a_sequence_never_spans_the_videos_of_a_class(frame_folders):
    (frame_folders / "class").mkdir()
    for name in "012":
        (frame_folders / name).rename(frame_folders / "class" / name)
    with pytest.raises(ValueError, match=r"lie too deep, such as 'class/0/0\.png'"):
        first_pixels(frame_folders)


def test_a_folder_of_folders_beside_videos_is_not_passed_over(frame_folders):
    (frame_folders / "class").mkdir()
    (frame_folders / "1").rename(frame_folders / "class/1")
    with pytest.raises(ValueError, match=r"lie too deep, such as 'class/1/0\.png'.*dir_filters"):
        first_pixels(frame_folders)
    assert [clip[0] for clip in first_pixels(frame_folders, dir_filters="[0-9]")] == [0, 1, 20, 0]


def test_a_flat_folder_and_its_sub_folder_are_two_videos(frame_folders):
    (frame_folders / "1").rename(frame_folders / "0/more")
    assert first_pixels(frame_folders / "0")[1:3] == [[1, 2, 3, 4, 5], [10, 11, 11, 11, 11]]


def test_frames_are_decoded_as_the_arguments_say(tmp_path):
    (tmp_path / "video").mkdir()
    path, exif = tmp_path / "video/0.jpg", Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)).save(path, exif=exif)
    path.write_bytes(path.read_bytes()[:-200])

    def shape(**arguments):
        (clips,) = run(
            lambda api: fn.readers.sequence(file_root=tmp_path, sequence_length=1, **arguments), batch_size=1
        )
        return clips.samples[0].shape

    with pytest.raises(RuntimeError, match=r"0\.jpg"):
        shape()
    assert shape(allow_truncated=True) == (1, 48, 32, 3)
    assert shape(allow_truncated=True, adjust_orientation=False) == (1, 32, 48, 3)


def test_a_short_video_gives_one_clip(frame_folders):
    assert first_pixels(frame_folders)[1:] == [[1, 2, 3, 4, 5], [10, 11, 11, 11, 11], [20, 21, 22, 23, 24]]
    assert first_pixels(frame_folders, stride=2)[:3] == [[0, 2, 4, 5, 5], [10, 11, 11, 11, 11], [20, 22, 24, 24, 24]]
    with pytest.warns(UserWarning, match="too short for a clip and are left out, such as '1'"):
        assert [clip[0] for clip in first_pixels(frame_folders, pad_sequences=False)] == [0, 1, 20, 0]


@pytest.mark.parametrize(
    "names",
    [
        "1 2 9 10 100",
        "frame_8 frame_9 frame_10 frame_011 frame_12",
        "1_9 1_10 2_1 9_10 10_9",
        "take1.1 take1.2 take1.9 take1.10 take1.11",
        "0.25 0.5 0.75 2.0 10.125",
        "8 8.5 9 9.5 10",
        "a a1 a2 a10 b",
    ],
)
def test_frames_are_in_the_order_of_their_numbers(tmp_path, names):
    (tmp_path / "video").mkdir()
    for place, name in enumerate(names.split()):
        Image.new("RGB", (2, 2), place).save(tmp_path / "video" / f"{name}.png")
    assert first_pixels(tmp_path)[0] == [0, 1, 2, 3, 4]
    by_bytes = np.argsort([f"{name}.png" for name in names.split()]).tolist()
    assert first_pixels(tmp_path, natural_order=False)[0] == by_bytes
