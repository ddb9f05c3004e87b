"""`stoker demo`, run as a user runs it."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.image_files import damaged_files, save
from support.photos import train, write_photos
from support.programs import run_python

import stoker
from stoker._tools.commands import demo as command
from stoker._tools.terminal import Terminal


def demo(folder, *arguments, **options):
    return run_python("-m", "stoker", "demo", "--seconds", 0, *arguments, cwd=folder, **options)


def tiles(path):
    sheet = np.array(Image.open(path))
    return sheet[8:, 8:].reshape(4, 232, 6, 232, 3)[:, :224, :, :224].swapaxes(1, 2).reshape(24, 224, 224, 3)


def test_generated_images_with_no_gpu(tmp_path):
    result = demo(tmp_path, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0")
    for line in (r"Images +48 generated", r"Note +No GPU", r"Device +CPU", r"Speed +[\d,]+ images/s \(1,024 in"):
        assert re.search(f"^{line}", result.stdout, re.MULTILINE)
    assert result.stderr == ""
    assert [path.name for path in tmp_path.iterdir()] == ["stoker-demo.png"]
    assert len({tile.tobytes() for tile in tiles(tmp_path / "stoker-demo.png")}) == 24


def test_one_file_is_enough_and_the_sheet_has_its_colours(tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one/flat.png").write_bytes(save(np.full((9, 7, 3), [255, 3, 130], np.uint8), "PNG"))
    demo(tmp_path, "one", "--output", "sheet.png")
    assert (tiles(tmp_path / "sheet.png") == [255, 3, 130]).all()


def test_bad_files_are_named_once_each_and_the_rest_are_used(tmp_path):
    photos = write_photos(tmp_path / "photos")
    for name, (data, _) in damaged_files().items():
        (photos / "cats" / name).write_bytes(data)
    (photos / "dogs/link.jpg").symlink_to("nowhere")
    (photos / "dogs/[red]\x1b[2J\udcff.jpg").touch()
    printed = demo(tmp_path, "photos").stdout
    expected = {f"cats/{name}": cause for name, (_, cause) in damaged_files().items()}
    expected |= {"dogs/link.jpg": "no such file", r"dogs/[red]\x1b[2J\udcff.jpg": "empty"}
    skipped = re.findall(r"^Skipped +(.*?): (.*)", printed, re.MULTILINE)
    assert [name for name, _ in skipped] == sorted(expected)
    assert all(re.search(expected[name], cause) for name, cause in skipped)
    assert f"12 of {12 + len(expected)} in photos" in printed and "images/s" in printed


def test_large_pictures_get_smaller_batches_and_large_folders_are_sampled(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.jpg").write_bytes(save(np.zeros((4096, 4096), np.uint8), "JPEG"))
    printed = demo(tmp_path, ".", "--max-files", 2).stdout
    assert "2 of 3 in ." in printed and "batches of 8\n" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "'missing' is not a folder"),
        (["empty"], "no files found in 'empty'"),
        (["bad"], "None of the 1 file(s) tried in 'bad' is a readable image"),
        (["--output", "missing/sheet.png"], "no folder 'missing' to write"),
    ],
)
def test_a_mistake_gets_one_line_and_no_traceback(tmp_path, arguments, message):
    for folder in ("empty", "bad"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bad/1.jpg").touch()
    (line,) = demo(tmp_path, *arguments, status=1).stderr.splitlines()
    assert line.startswith("Error") and message in line


def test_only_the_batches_delivered_while_the_clock_runs_are_counted(tmp_path, monkeypatch):
    with train(write_photos(tmp_path)) as pipe:
        monkeypatch.setattr(command, "time", SimpleNamespace(perf_counter=lambda: pipe.stats()["batches"] / 2))
        assert command._measure(Terminal(), pipe, seconds=3) == (6 * pipe.max_batch_size, 3)


def test_help_and_version():
    assert "demo" in run_python("-m", "stoker", "--help").stdout
    assert run_python("-m", "stoker", "--version").stdout == f"stoker {stoker.__version__}\n"
