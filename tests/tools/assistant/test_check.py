"""`stoker check`, as a command."""

import codecs
import json
import re
import textwrap
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stoker._tools.cli import app

ROOT = Path(__file__).parents[3]
WRONG = """\
import stoker.dynamic as ndd
reader = ndd.readers.file(file_root="café")  # kept
for jpegs, labels in reader.next_epoch(batch_size=4):
\timages = ndd.decoders.image(jpegs, device = 'mixed')
\tfor i in range(images.batch_size):
\t\timages[i], ndd.decoders.image(jpegs, device="mixed")[..., 0], images.tensors[..., ::-1]
\tlabels[0], images[:, 1]
a, b = ndd.readers.file(file_root="a")
"""
FIXED = (
    WRONG.replace("readers.file", "readers.File", 1)
    .replace("mixed", "gpu")
    .replace("images[i]", "images.tensors[i]")
    .replace(")[...", ").slice[...")
    .replace(".tensors[...", ".slice[...")
)


def check(*arguments, status):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_notebook(code):
    first, rest = code.split("\n", 1)
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in (f"!ls\n{first}", f"%%time\n{rest}")]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()


def test_findings_are_printed_and_nothing_is_run_or_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").write_text(code := f"open('ran', 'w')\n{WRONG}")
    Path("b.ipynb").write_bytes(as_notebook(WRONG))
    (hidden := Path(".venv")).mkdir()
    (hidden / "c.py").write_text("(")
    lines = check(".", status=1).stdout.splitlines()
    assert lines[0].startswith("a.py:3:10 STK103 ") and lines[-1].startswith("b.ipynb:cell 2:8:8 STK103 ")
    records = json.loads(check(".", "--format", "json", status=1).stdout)
    assert len(records) == len(lines)
    assert records[0].pop("message") in lines[0]
    assert records[0] == {"file": "a.py", "line": 3, "column": 10, "cell": None, "code": "STK103", "fixable": True}
    assert not Path("ran").exists() and Path("a.py").read_text() == code


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.py", lambda code: codecs.BOM_UTF8 + code.replace("\n", "\r\n").encode()),
        ("a.py", lambda code: f"# coding: latin-1\n{code}".encode("latin-1")),
        ("a.ipynb", as_notebook),
    ],
    ids=["bom and crlf", "latin-1", "notebook"],
)
def test_only_what_is_certain_is_fixed_and_only_once(name, encode, tmp_path):
    (path := tmp_path / name).write_bytes(encode(WRONG))
    for _ in range(2):
        assert re.findall(r"STK\d+", check(path, "--fix", status=1).stdout) == ["STK201", "STK201", "STK103"]
        assert path.read_bytes() == encode(FIXED)


def test_a_file_that_is_wholly_fixed_is_clean(tmp_path):
    (path := tmp_path / "a.py").write_text('import stoker.dynamic as d\nd.imread("a", device="mixed")\n')
    assert "1 fixed" in check(path, "--fix", status=0).stderr
    assert check(path, status=0).output == ""


def test_unreadable_files_do_not_stop_the_others(tmp_path):
    (tmp_path / "a.py").write_text(broken := f"{WRONG}def f(:\n")
    (tmp_path / "b.py").write_text("import stoker.dynamic as d\nx = " + "1 + " * 900 + "1")
    (tmp_path / "c.py").write_text(WRONG)
    result = check(tmp_path, tmp_path / "missing.py", "--fix", "--format", "json", status=2)
    errors = [Path(record["file"]).name for record in json.loads(result.stdout) if record["code"] == "STK000"]
    assert errors == ["a.py", "b.py", "missing.py"]
    assert "a.py:9:7: syntax error" in result.stderr
    assert (tmp_path / "a.py").read_text() == broken and (tmp_path / "c.py").read_text() == FIXED


def test_our_examples_and_docs_are_clean(tmp_path):
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"^( *)```python\n(.*?)^\1```", page.read_text(), re.MULTILINE | re.DOTALL)
        (tmp_path / f"{page.stem}.py").write_text("".join(textwrap.dedent(code) for _, code in blocks))
    assert check(ROOT / "examples", ROOT / "tests/compat/programs", tmp_path, status=0).output == ""
