"""The commands explain a mistake in their own terms."""

import sys

import pytest
from typer.testing import CliRunner

from stoker import compat
from stoker._tools.cli import app


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan", "missing"], "'missing' is not a folder."),
        (["scan", "clips"], "named as images or sounds. It has only other files (1 .mp4)."),
        (["scan", "clips", "--filter", "*.png"], "no files found in 'clips' that match *.png."),
        (["demo", "clips", "-o", "sheet.png"], "It has only other files (1 .mp4)."),
    ],
)
def test_a_folder_with_no_samples(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/walk.mp4").touch()
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert "file_" not in result.output


@pytest.mark.parametrize("command", ["preview", "profile"])
def test_a_scripts_own_error_has_its_line(tmp_path, monkeypatch, command):
    monkeypatch.setattr(compat, "install", lambda: None)  # it would outlast the test
    for name in ("argv", "path"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))
    script = tmp_path / f"fails_in_{command}.py"
    script.write_text("def train():\n    return int('many')\n")
    result = CliRunner().invoke(app, [command, f"{script}:train"])
    assert result.exit_code == 1
    assert f"ValueError at {script.name}:2: return int('many')" in result.output
