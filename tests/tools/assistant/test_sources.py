"""Users' files are read whatever their form, and written back with only the edits changed."""

import codecs
import json

import pytest

from stoker._tools.assistant.sources import Place, SourceError, read_source

PROGRAM = "# café\nif x:\n\told = 1\n\ntry:\n\tpass\nexcept E :\n\tpass\n"
FORMS = {
    "plain": PROGRAM.encode(),
    "bom": codecs.BOM_UTF8 + PROGRAM.encode(),
    "crlf": PROGRAM.replace("\n", "\r\n").encode(),
    "cr": PROGRAM.replace("\n", "\r").encode(),
    "mixed ends": PROGRAM.replace("1\n", "1\r\n").encode(),
    "no last end": b"x = 1\r\nold = 2",
    "form feed": b"x = 1\n\x0c\nold = '\xe2\x80\xa8'\n",
    "latin-1": f"#!/usr/bin/python\n# -*- coding: latin-1 -*-\n{PROGRAM}".encode("latin-1"),
    "cp932, which has two codes for a letter": b"# coding: cp932\n# \x87\x90\nold = 1\n",
}


def notebook(*cells, **options):
    cells = [{"cell_type": "code", "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    document = {"cells": [{"cell_type": "markdown", "source": ["é"]}, *cells], "metadata": {}, "nbformat": 4}
    return json.dumps(document, **options).encode()


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_only_the_edit_changes(data, tmp_path):
    (path := tmp_path / "a.py").write_bytes(data)
    path.chmod(0o751)
    (link := tmp_path / "link.py").symlink_to(path)
    source = read_source(link)
    assert "\r" not in source.code
    source.write(source.code.replace("old", "new"))
    assert path.read_bytes() == data.replace(b"old", b"new")
    assert path.stat().st_mode & 0o777 == 0o751
    assert sorted(tmp_path.iterdir()) == [path, link]


@pytest.mark.parametrize("options", [{}, {"indent": 1, "ensure_ascii": False}, {"indent": "\t"}])
def test_a_notebook_keeps_its_magics_and_layout(options, tmp_path):
    cells = [
        "%matplotlib inline\n!pip install a \\\n  b\nfiles = !ls\nold = 'é'\nold?\n",
        "%%bash\necho it's\n",
        "",
        "%%time\nfor i in x:\n    !echo it's {i}\n    old = (i\n% 2)\ns = '''\n!kept\n'''",
        "pip install stoker",
    ]
    (path := tmp_path / "a.ipynb").write_bytes(data := notebook(*cells, **options))
    source = read_source(path)
    assert "!kept" in source.code and "% 2" in source.code
    assert source.place(source.code.split("\n").index("old = 'é'") + 1) == Place(5, 1, cell=2)
    source.write(source.code.replace("old =", "new ="))
    assert path.read_bytes() == data.replace(b"old =", b"new =")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.py", b"x = 1\ndef f(:\n", r"a.py:2:7: syntax error"),
        ("a.py", b"x = 1\n# caf\xe9\n", r"a.py:2:1: it is not valid utf-8"),
        ("a.py", b"# coding: nonsense\n", "unknown encoding"),
        ("a.py", b"# coding: hex\n", "not a text encoding"),
        ("a.py", "x = 1".encode("utf-16"), "UTF-16"),
        ("a.py", b"(" * 5000 + b")" * 5000, "too many nested"),
        ("a.ipynb", b"{", "JSON is damaged"),
        ("a.ipynb", b"[]", "no list of cells"),
        ("a.ipynb", notebook("x = 1", "\ny = = 2"), "a.ipynb:cell 3:2:5: syntax error"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_explained(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(SourceError, match=message):
        read_source(tmp_path / name)


def test_a_write_that_would_do_damage_is_refused(tmp_path):
    (path := tmp_path / "a.py").write_bytes(data := b"# coding: ascii\nx = 1\n")
    source = read_source(path)
    for code, message in [("x = (", "syntax error"), ("x = 'é'", "cannot hold")]:
        with pytest.raises(SourceError, match=message):
            source.write(code)
    path.chmod(0o444)
    with pytest.raises(SourceError, match="read-only"):
        source.write("x = 2\n")
    assert path.read_bytes() == data
    path.chmod(0o644)
    path.write_text("y = 1\n")
    with pytest.raises(SourceError, match="meanwhile"):
        source.write("x = 2\n")
