"""The skill is well formed and true, and installing it loses nothing."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.photos import write_photos
from support.programs import run_python
from typer.testing import CliRunner

import stoker
from stoker._tools.assistant import skill
from stoker._tools.assistant.review import findings_in
from stoker._tools.assistant.sources import Source
from stoker._tools.cli import app

ROOT = Path(__file__).parents[3]
FOLDER = ROOT / "skills" / skill.NAME
TEXT = (FOLDER / "SKILL.md").read_text()
CASES = [case for case in json.loads((FOLDER / "evals/evals.json").read_text())["evals"] if case["files"]]


def codes_in(code):
    return [finding.code for finding in findings_in(Source(Path("a.py"), code.encode()))]


def install(*arguments, status=0):
    result = CliRunner().invoke(app, ["skill", "install", *map(str, arguments)])
    assert result.exit_code == status, result.output
    return result.output


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def test_the_front_matter_follows_the_agent_skills_format():
    header = pytest.importorskip("yaml").safe_load(TEXT.split("---\n")[1])
    assert header.keys() == {"name", "description", "license", "compatibility", "metadata"}
    assert header["name"] == FOLDER.name
    assert len(header["description"]) <= 1024 and len(header["compatibility"]) <= 500 and TEXT.count("\n") < 500
    assert all(isinstance(value, str) for value in header["metadata"].values())
    assert header["metadata"]["version"] == stoker.__version__


def test_every_code_block_and_reference_answer_runs_and_passes_check(tmp_path):
    pytest.importorskip("torch")
    languages, blocks = zip(*re.findall(r"^ *```(\w*)\n(.*?)^ *```", TEXT, re.MULTILINE | re.DOTALL), strict=True)
    assert set(languages) == {"python"}
    programs = ["\n".join(blocks), *((FOLDER / case["answer"]).read_text() for case in CASES)]
    assert [codes_in(program) for program in programs] == [[]] * len(programs)
    write_photos(tmp_path / "photos")
    run_python("-c", "import sys\nfor program in sys.argv[1:]: exec(program, {})", *programs, cwd=tmp_path)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["answer"])
def test_an_evaluation_has_the_mistakes_that_it_says(case):
    assert codes_in((FOLDER / case["files"][0]).read_text()) == case["findings"]


@pytest.mark.parametrize(("present", "used"), [("src", ".agents"), (".claude", ".claude")])
def test_install_copies_everything_once(present, used, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / present).mkdir()
    assert "Added" in install()
    copied = contents(target := tmp_path / used / "skills" / skill.NAME)
    assert copied.pop(skill.RECORD) and copied == contents(FOLDER)
    assert "Current" in install() and "Current" in install(target)


@pytest.fixture
def old_copy(tmp_path):
    (target := tmp_path / skill.NAME).mkdir()
    shutil.copy(ROOT / "tests/fixtures/skill-record-v1.json", target / skill.RECORD)
    for name in ("SKILL.md", "dropped.md", "mine.md"):
        (target / name).write_bytes(b"old\r\n")
    return target


def test_an_old_copy_is_updated_and_added_files_are_kept(old_copy):
    assert "Updated" in install(old_copy.parent)
    assert contents(old_copy).keys() == contents(FOLDER).keys() | {skill.RECORD, "mine.md"}
    assert (old_copy / "SKILL.md").read_text() == TEXT


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("SKILL.md", "my notes", "edited: SKILL.md"),
        ("dropped.md", "my notes", "edited: dropped.md"),
        (skill.RECORD, "[", "no record"),
        (skill.RECORD, '{"version": 2, "files": {}}', "newer stoker"),
    ],
)
def test_an_edited_copy_is_left_alone(old_copy, name, text, message):
    (old_copy / name).write_text(text)
    before = contents(old_copy)
    assert message in install(old_copy.parent, status=1)
    assert contents(old_copy) == before


def test_a_file_in_the_way_is_explained(tmp_path):
    (tmp_path / "skills").touch()
    assert "is a file" in install(tmp_path / "skills", status=1)
