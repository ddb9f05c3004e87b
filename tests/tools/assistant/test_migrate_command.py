"""`stoker migrate` on files: what it prints, writes and verifies."""

import codecs
import json
from pathlib import Path

import pytest
from support.migration import converted, with_photos  # noqa: F401
from typer.testing import CliRunner

from stoker._tools.assistant.migrate.verify import Script, VerificationError, verify
from stoker._tools.cli import app

pytestmark = pytest.mark.usefixtures("with_photos")

PROGRAM = """\
import sys
from nvidia.dali import fn, pipeline_def

@pipeline_def(batch_size=4)
def graph(root):
    jpegs, labels = fn.readers.file(file_root=root)  # café
    return labels + 1, fn.random.uniform(shape=[2])

pipe = graph(sys.argv[1])
while True:
    labels, noise = pipe.run()
"""


def migrate(*arguments):
    return CliRunner().invoke(app, ["migrate", *map(str, arguments)])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM, "utf-8")
    return tmp_path / "train.py"


def test_by_default_it_only_prints_a_diff(path):
    result = migrate(path)
    assert result.exit_code == 0
    assert "\n+    reader = ndd.readers.File(file_root=root)  # café\n" in result.stdout
    assert (list(path.parent.iterdir()), path.read_text("utf-8")) == ([path], PROGRAM)


def test_write_keeps_every_backup(path):
    assert migrate(path, "--write").exit_code == 0
    dynamic = path.read_text("utf-8")
    assert dynamic == converted(PROGRAM)
    assert "nothing to migrate" in migrate(path, "--write").output
    assert migrate(path, "--write", "--to", "stoker").exit_code == 0
    assert [Path(f"{path}{end}").read_text("utf-8") for end in (".bak", ".bak.1")] == [PROGRAM, dynamic]


def test_output_is_never_the_file_itself(path):
    assert migrate(path, "--output", path).exit_code == 2
    assert path.read_text("utf-8") == PROGRAM


@pytest.mark.parametrize(
    "saved",
    [
        lambda code: codecs.BOM_UTF8 + code.encode(),
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: code.replace("    ", "\t").encode(),
        lambda code: f"# coding: latin-1\n{code}".encode("latin-1"),
    ],
    ids=["BOM", "CRLF", "tabs", "latin-1"],
)
def test_a_file_keeps_its_format(path, saved):
    path.write_bytes(saved(PROGRAM))
    assert migrate(path, "--output", path.with_name("new.py")).exit_code == 0
    assert path.with_name("new.py").read_bytes() == saved(converted(PROGRAM))


def test_a_notebook_keeps_its_cells(tmp_path):
    sources = ["%time 1\n" + PROGRAM.split("\n\n")[0], *PROGRAM.split("\n\n")[1:]]
    path = tmp_path / "train.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": each} for each in sources]}))
    assert migrate(path, "--write").exit_code == 0
    first, second, third = (cell["source"] for cell in json.loads(path.read_text())["cells"])
    assert first.startswith("%time 1\n")
    assert "ndd.readers.File" in second
    assert "next(pipe)" in third


def test_a_syntax_error_is_reported_and_the_file_kept(path):
    path.write_text("def (:\n")
    result = migrate(path, "--write")
    assert (result.exit_code, path.read_text()) == (2, "def (:\n")
    assert "train.py:1" in result.output


def test_what_is_left_is_reported_with_its_line(path):
    path.write_text(PROGRAM.replace("=4", "=4, on_error='skip'"), "utf-8")
    result = migrate(path)
    assert result.exit_code == 1
    assert "train.py:4:" in result.output


def test_verify_stops_an_endless_program_after_its_first_batches(path):
    result = migrate(path, "--verify", "--", "photos")
    assert result.exit_code == 0, result.output
    assert "first 3 batches, 6 outputs are equal." in result.output


def test_verify_finds_a_difference(path):
    wrong = converted(PROGRAM).replace("labels + 1", "labels + 3")
    with pytest.raises(VerificationError, match="output 0 of batch 0 differs: sample 0 is off by up to 2"):
        verify(Script(path, ["photos"], 1, 120), PROGRAM, wrong)


def test_verify_finds_a_difference_in_random_values(path):
    wrong = converted(PROGRAM).replace("shape=[2]", "shape=[2], range=[0, 1]")
    with pytest.raises(VerificationError, match="output 1 of batch 0 differs"):
        verify(Script(path, ["photos"], 1, 120), PROGRAM, wrong)


@pytest.mark.parametrize("name", ["auto_augment", "checkpoints"])
def test_verify_gives_both_versions_the_same_draws(name):
    result = migrate(Path(__file__).parents[1] / "programs" / f"{name}.py", "--verify")
    assert "6 outputs are equal." in result.output


def test_nothing_is_written_if_verification_fails(path):
    result = migrate(path, "--verify", "--write")
    assert (result.exit_code, path.read_text("utf-8")) == (2, PROGRAM)
    assert "IndexError" in result.output


def test_verify_ends_a_program_that_hangs(path):
    with pytest.raises(VerificationError, match="Raise --timeout"):
        Script(path, [], 1, 0.2).run("original", "import time; time.sleep(600)")
