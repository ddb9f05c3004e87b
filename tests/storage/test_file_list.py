import csv
import io
import os
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker._storage import file_list, read_file_list
from stoker._storage.clip_list import read_clip_list
from stoker._storage.list_lines import LineParser

ENTRIES = [("cat/1.jpg", 0), ("dog/old café 2.jpg", 17), ("dog/a,b.jpg", 1000)]
PLAIN = "".join(f"{name} {label}\n" for name, label in ENTRIES)


@pytest.fixture
def read(tmp_path):
    def read(content, files=tuple(name for name, _ in ENTRIES)):
        for name in files:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        (tmp_path / "list.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        table, labels = read_file_list(str(tmp_path / "list.txt"), None)
        assert labels.dtype == "int32"
        assert len(table) == len(labels)
        return [(table.name(i), label) for i, label in enumerate(labels.tolist())]

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n", "\n \t\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(read, encoding, newline):
    assert read(PLAIN.replace("\n", newline).encode(encoding)) == ENTRIES


@pytest.mark.parametrize(
    "line",
    [
        *[
            "{}\t{}",
            "{}    {}  ",
            "  {} {}",
            "{}\u00a0{}",
            "\ufeff{} {}",
            "{} 00{}",
            "{} {}.0",
            "{} {:.18e}",
            "{}\t{}\t\t",
        ],
        *['"{}" {}', "'{}' {}", "\u201c{}\u201d {}", '"{}",{}', '"{}","{}"', '"{}", {}', "{};{};;", "{} | {}"],
    ],
)
def test_ways_to_write_a_line(read, line):
    assert read("\n".join(line.format(*entry) for entry in ENTRIES)) == ENTRIES


@pytest.mark.parametrize(
    "extra", ["", "filename,label", "sep=;", "Image Path\tclass_id", "# made in 2024", ",,", "\x1a"]
)
def test_lines_that_hold_no_entry(read, extra):
    assert read(f"{extra}\n{PLAIN}{extra}") == ENTRIES


def test_the_text_alone_decides_what_a_line_means(read):
    text = "cat\\1.jpg 0\n# 1.jpg 1\n#no entry\nx.jpg, 2\n"
    for files in ([], ["cat\\1.jpg", "# 1.jpg", "x.jpg,"]):
        assert read(text, files) == [("cat/1.jpg", 0), ("x.jpg", 2)]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("#2.jpg", "may be a comment"),
        ("take.a 2", "more than two columns"),
        ("Total", "summary row"),
        ("caf\udce9.jpg", "not UTF-8.*Save the list as UTF-8"),  # as in Windows' code page 1252
        (unicodedata.normalize("NFD", "é.jpg"), "accents are separate"),
    ],
    ids=ascii,
)
def test_a_doubtful_name_is_read_as_it_is_written_or_refused_with_the_cause(read, name, cause):
    text = f"{name} 3\n".encode(errors="surrogateescape")
    with pytest.raises(ValueError, match=f"line 1.*{cause}"):
        read(text, ["2.jpg", "take.a", "café.jpg", "é.jpg"])
    assert read(text, [name]) == [(name, 3)]


def table(titles, **dialect):
    """As the csv module writes it, and so pandas."""
    text = io.StringIO()
    writer = csv.writer(text, **dialect)
    writer.writerow(titles)
    for number, (name, label) in enumerate(ENTRIES):
        others = {
            "": number,
            "Unnamed: 0": number,
            "id": number,
            "width": 640,
            "class": "cat",
            "class_name": "cat",
        }
        others |= {"caption": 'A "cat", or;\n\n# a dog', "split": "train", "mask_path": "m.png"}
        values = others | dict.fromkeys(["label", "Class ID", "target"], label)
        writer.writerow([values.get(title, name) for title in titles])
    return text.getvalue()


@pytest.mark.parametrize("dialect", [{}, {"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}], ids=str)
@pytest.mark.parametrize(
    "titles",
    [
        "label,path",
        ",path,label",
        "Unnamed: 0,label,filename",
        "id,name,label",
        "Image Path,width,Class ID",
        "mask_path,image_path,target,caption",
        "class,caption,file,label,split",
        "class_name,class,Class ID,image",
        "label,scan",
        "path,label,split",
    ],
)
def test_the_header_decides(read, titles, dialect):
    text = table(titles.split(","), **dialect)
    assert read(text, files=[]) == ENTRIES
    assert read(f"# made today\n\n{text}\n{text}".encode("utf-16")) == ENTRIES * 2


@pytest.mark.parametrize(
    ("header", "row"),
    [("label path", "{1} {0}"), ("path label split", "{0}  {1} val"), (" path label", '0 "{0}" {1}')],
)
def test_a_table_that_blanks_separate(read, header, row):
    assert read("\n".join([header, *(row.format(*entry) for entry in ENTRIES)])) == ENTRIES


def test_a_spreadsheets_column_of_row_numbers(read):
    assert read("#,file,label\n1,a.jpg,7\n") == [("a.jpg", 7)]


def test_names_that_look_like_titles_are_no_header(read):
    assert read("image label 1.jpg 3\nclass 2\n") == [("image label 1.jpg", 3), ("class", 2)]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (",path\n0,a.jpg", "line 1.*no column is known as the labels"),
        ("path,width,height\na.jpg,1,2", "line 1.*no column is known as the labels"),
        ("path,class,category\na.jpg,1,2", "line 1.*2 columns may hold the labels"),
        ("file,filename,label\na,b,1", "line 1.*2 columns may hold the paths"),
        ("path,label,target\na.jpg,NaN,1", "line 2.*'NaN' is not a plain whole number"),
        ("label,path\ncat,a.jpg", "line 2.*'cat' is not a plain whole number"),
        ("label,path\n1,a.jpg\n2,a,b.jpg", "line 3.*has more"),
        ("label,path\n1,a.jpg\n2,", "line 3.*name is missing"),
        ("label,path\n1,a.jpg\n2,Total", "line 3.*summary row"),
        ('label,path,note\n1,a.jpg,"5 inch\n2,b.jpg,x', "line 2.*quotes do not pair up"),
    ],
)
def test_a_table_that_is_unclear(read, text, problem):
    with pytest.raises(ValueError, match=problem):
        read(text)


def test_the_header_decides_in_a_list_of_clips(tmp_path):
    (path := tmp_path / "list.csv").write_text(",time_end,label,video,time_start\n0,4,7,a 1.mp4,1.5\n1,2,8,b.mp4,\n")
    paths, labels, bounds = read_clip_list(os.fspath(path), None)
    assert [paths.name(0), paths.name(1), *labels] == ["a 1.mp4", "b.mp4", 7, 8]
    np.testing.assert_array_equal(bounds, [[1.5, 4], [np.nan, 2]])
    path.write_text("file,label,start,duration\na.mp4,1,2,3\n")
    with pytest.raises(ValueError, match=r"line 1.*duration is not read"):
        read_clip_list(os.fspath(path), None)


def test_label_range(read):
    assert read("a 0\nb -1\nc 2147483647\nd 999999999") == [("a", 0), ("b", -1), ("c", 2**31 - 1), ("d", 999999999)]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("cat/1.jpg", "label is missing"),
        ("cat/1.jpg cat", "'cat' is not a plain whole number"),
        ("cat/1.jpg 1.5", "whole number"),
        ("cat/1.jpg 1.000", "whole number"),
        ("cat/1.jpg 1,000", "'1,000' is not a plain whole number"),
        ("cat/1.jpg 1 2", "more than two columns"),
        ("7\tcat/1.jpg\t2", "more than two columns"),
        ("7,cat/1.jpg,2", "expected two columns"),
        ("0 cat/1.jpg", "number comes first"),
        ("cat/1.jpg 2147483648", "32 bits"),
        ("12", "expected two columns"),
        ("a\0b 1", "NUL"),
        ("\udcff.jpg 1", "Save the list as UTF-8"),
    ],
)
def test_refusals_name_the_line(read, monkeypatch, line, problem):
    monkeypatch.setattr(file_list, "_BLOCK_BYTES", 40)
    with pytest.raises(ValueError, match=rf"list\.txt', line 11\b.*{problem}"):
        read(f"{PLAIN * 3}\n{line}\n{PLAIN}".encode(errors="surrogateescape"))


def test_unusable_files(read, tmp_path):
    with pytest.raises(ValueError, match="lists no files"):
        read("\n \n")
    with pytest.raises(ValueError, match=r"line 2.*is not a plain whole number"):
        read("cat/1.jpg,0\ncat/1.jpg,about 1\ncat/1.jpg,2\n")
    with pytest.raises(ValueError, match=r"line 4.*summary row"):
        read(PLAIN + "Total\t1017\n")
    with pytest.raises(ValueError, match="UTF-16 is damaged or cut short"):
        read(PLAIN.encode("utf-16")[:-3])
    with pytest.raises(FileNotFoundError, match=r"gone\.txt"):
        read_file_list(str(tmp_path / "gone.txt"), None)
    with pytest.raises(ValueError, match="is a folder"):
        read_file_list(str(tmp_path), None)


def test_names_are_relative_to_the_root_or_else_to_the_list(read, tmp_path):
    read("1.jpg 0\n/abs/2.jpg 1")
    assert read_file_list(tmp_path / "list.txt", None)[0].path(0) == f"{tmp_path}/1.jpg"
    table, _ = read_file_list(tmp_path / "list.txt", tmp_path / "cat")
    assert [table.path(0), table.path(1)] == [f"{tmp_path}/cat/1.jpg", "/abs/2.jpg"]


def test_plain_lines_take_the_array_path():
    names, labels = file_list._parse_plain(f"\n{PLAIN} \nx \t 5 \n".encode())
    assert names.decode().split("\0") == [name for name, _ in ENTRIES] + ["x", ""]
    assert labels.tolist() == [0, 17, 1000, 5]


@settings(deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.text("ab1. /é,", max_size=6), st.text(" \t", max_size=2), st.text("019 ")), max_size=3))
def test_the_array_path_agrees_with_the_line_parser(lines):
    block = "".join("".join(line) + "\n" for line in lines).encode() + b"\n"
    plain = file_list._parse_plain(block)
    if plain is not None:
        names, labels = LineParser("list").parse(block.decode(), 1)
        assert (plain[0], plain[1].tolist()) == (names, labels.tolist())
