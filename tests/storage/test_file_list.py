import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker._storage import file_list, read_file_list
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
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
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


def test_an_existing_file_decides_between_readings(read):
    assert read(PLAIN.replace("/", "\\")) == ENTRIES
    assert read("#cat/1.jpg 0\n#2.jpg 1\nx.jpg, 2") == [("#2.jpg", 1), ("x.jpg", 2)]
    odd = ["a\\b.jpg", "# 1.jpg", '"q"', "x.jpg,", "take.a 2"]
    assert read("".join(f"{name} 3\n" for name in odd), odd) == [(name, 3) for name in odd]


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
    with pytest.raises(ValueError, match=r"line 2.*'about 1' is not a plain whole number"):
        read("cat/1.jpg,0\ncat/1.jpg,about 1\ncat/1.jpg,2\n")
    with pytest.raises(ValueError, match=r"line 4.*summary row"):
        read(PLAIN + "Total\t1017\n")
    with pytest.raises(ValueError, match=r"line 3.*cut short"):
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
        names, labels = LineParser("list", "").parse(block, 1)
        assert (plain[0], plain[1].tolist()) == (names, labels.tolist())
