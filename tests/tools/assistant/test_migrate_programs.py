"""Whole programs migrate, pass `stoker check`, and print what the originals print."""

import io
import re
import tokenize
from collections import Counter
from pathlib import Path

import pytest
from support.migration import converted, printed, with_photos  # noqa: F401
from typer.testing import CliRunner

from stoker._tools.cli import app

PROGRAMS = sorted((Path(__file__).parents[1] / "programs").glob("*.py"))
pytestmark = pytest.mark.usefixtures("with_photos")


def comments(code):
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    return Counter(token.string for token in tokens if token.type == tokenize.COMMENT)


def test_there_are_enough_programs():
    assert len(PROGRAMS) >= 20


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_gives_the_same_results_in_dynamic_mode(program, tmp_path):
    old = program.read_text()
    if "torch" in old:
        pytest.importorskip("torch")
    new = converted(old)
    assert not re.search(r"\bfn\.|\bops\.|pipeline_def\b[^ ]|\bdefine_graph|set_outputs", new)
    assert not comments(old) - comments(new)
    expected = printed(old)
    assert expected
    assert printed(new) == expected

    (tmp_path / "new.py").write_text(new)
    result = CliRunner().invoke(app, ["check", str(tmp_path / "new.py")])
    assert result.exit_code == 0, result.output
