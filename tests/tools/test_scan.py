"""`stoker scan`, on a folder with one of everything."""

import json
import wave

import numpy as np
import pytest
from PIL import Image
from support.image_files import save
from typer.testing import CliRunner

from stoker._tools.cli import app


def scan(*arguments):
    return CliRunner().invoke(app, ["scan", *map(str, arguments)])


def jpeg(height=20, width=30, **options):
    return save(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8), "JPEG", **options)


@pytest.fixture
def data(tmp_path):
    files = {f"cats/{number:02}.jpg": jpeg() for number in range(20)} | {
        "cats/large.jpg": jpeg(100, 200),
        "cats/cut.jpg": jpeg(100, 200)[:5000],
        "cats/notes.txt": b"",
        "dogs/progressive.jpg": jpeg(progressive=True),
        "dogs/really_png.jpg": save(np.zeros((2, 3, 3), np.uint8), "PNG"),
        "dogs/[red]\x1b.jpg": b"<html></html>",
    }
    for name, content in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(content)
    Image.new("CMYK", (30, 20)).save(tmp_path / "data/dogs/inks.jpg")
    (tmp_path / "data/dogs/link.jpg").symlink_to("nowhere")
    return tmp_path / "data"


def test_it_finds_the_bad_and_the_slow_files(data, tmp_path):
    result = scan(data, "--report", tmp_path / "report.json")
    assert result.exit_code == 1
    for line in (
        "27 in",
        "24 are readable",
        "2, of 5 to 22 files",
        "1 .txt",
        "21 JPEG",
        "from 3x2 to 200x100, median 30x20",
    ):
        assert line in result.output
    assert r"dogs/[red]\x1b.jpg: it is an HTML page" in result.output
    report = json.loads((tmp_path / "report.json").read_text())
    assert list(report["unreadable"]) == ["cats/cut.jpg", "dogs/[red]\x1b.jpg", "dogs/link.jpg"]
    slow = {"CMYK JPEG": "inks", "progressive JPEG": "progressive", "PNG": "really_png"}
    assert report["slow"] == {kind: [f"dogs/{name}.jpg"] for kind, name in slow.items()}


def test_a_folder_of_good_files_exits_with_zero(data):
    result = scan(data, "--filter", "0*.jpg")
    assert (result.exit_code, "Slow" in result.output, "Formats  10 JPEG" in result.output) == (0, False, True)


def test_audio(tmp_path):
    pytest.importorskip("soundfile")
    for seconds in (1, 2):
        with wave.open(str(tmp_path / f"{seconds}.wav"), "wb") as file:
            file.setparams((seconds, 2, 8000, 0, "NONE", ""))
            file.writeframes(bytes(2 * 8000 * seconds**2))
    (tmp_path / "bad.wav").write_bytes(b"RIFF")
    output = scan(tmp_path).output
    assert "2 WAV at 8,000 Hz" in output
    assert "3.0 s in all; from 1.00 s to 2.00 s" in output
    assert "Bad      bad.wav" in output


@pytest.mark.parametrize("name", ["missing", "."])
def test_no_data_is_a_plain_error(tmp_path, name):
    result = scan(tmp_path / name)
    assert result.exit_code == 1
    assert result.output.startswith("Error")
