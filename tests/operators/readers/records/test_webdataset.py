import bz2
import gzip
import lzma
import os
import shutil
import subprocess
import tarfile
import warnings

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.records import dali_tool, failures, outputs_of, read_all, reading, tar_bytes, write

from stoker import Pipeline, fn, types
from stoker._storage.formats import tar

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SAMPLES = [(bytes([number]) * (300 * number + 1), b"%d" % number) for number in range(5)]
MEMBERS = {f"d/{n}.{ext}": data for n, row in enumerate(SAMPLES) for ext, data in zip(("jpg", "cls"), row, strict=True)}
BOTH = {"ext": ["jpg", "cls"]}
ODD_KEYS = ["a b 1 2 c", "日本語/é", "x" * 120 + "1", "x" * 120 + "2", "f" * 90 + "/" + "g" * 60, "v1.0/plain"]
ODD = {f"{key}.{ext}": f"{ext} {n}".encode() for n, key in enumerate(ODD_KEYS) for ext in ("jpg", "cls")}
ODD_SAMPLES = [(b"jpg %d" % n, b"cls %d" % n) for n in range(len(ODD_KEYS))]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("behavior", ["empty", "SKIP"])
def test_against_dali(tmp_path, indexed, behavior):
    warnings.filterwarnings("ignore", ".*several files")
    more = {"a.left.png": b"1234", "a.png": b"5", "a.jpg": b"6", "a.cls": b"7", "b.PNG": b"8", "c.txt": b""}
    paths = [write(tmp_path / f"{n}.tar", tar_bytes(members)) for n, members in enumerate([MEMBERS, more])]
    arguments = {"paths": paths, "ext": ["jpg;png", "cls"], "case_sensitive_extensions": False}
    arguments["missing_component_behavior"] = behavior
    if indexed:
        arguments["index_paths"] = [dali_tool("wds2idx", path, f"{path}.idx") for path in paths]
    check_operator(lambda api: outputs_of(api, "webdataset", **arguments), batch_size=9, dali=EXACT)
    rest = [(b"8", b""), (b"", b"")] if behavior == "empty" else []
    assert read_all("webdataset", **arguments) == [*SAMPLES, (b"5", b"7"), *rest]


def test_shards_that_the_webdataset_library_wrote(tmp_path):
    library = pytest.importorskip("webdataset")
    with library.TarWriter(path := str(tmp_path / "a.tar")) as writer:
        for number, (image, _) in enumerate(SAMPLES):
            writer.write({"__key__": f"s{number}", "jpg": image, "cls": number})
    assert read_all("webdataset", paths=path, **BOTH) == SAMPLES
    check_operator(lambda api: outputs_of(api, "webdataset", paths=path, **BOTH), batch_size=5, dali=EXACT)


@pytest.mark.parametrize("style", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_and_unusual_names(tmp_path, style):
    path = write(tmp_path / "a.tar", tar_bytes(ODD, style))
    assert read_all("webdataset", paths=path, **BOTH) == ODD_SAMPLES
    with reading("webdataset", 6, paths=path, ext="jpg") as pipe:
        sources = [sample.source_info() for sample in pipe.run()[0]]
    with tarfile.open(path) as archive:
        assert sources == [f"{path}:{m.offset_data}:{m.name}" for m in archive if m.name.endswith("jpg")]


def test_wds2idx_is_believed_only_where_it_is_right(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes(ODD))
    assert (
        read_all("webdataset", paths=path, index_paths=dali_tool("wds2idx", path, f"{path}.i"), **BOTH) == ODD_SAMPLES
    )
    path = write(tmp_path / "b.tar", tar_bytes(ODD, tarfile.GNU_FORMAT))
    index = write(tmp_path / "b.idx", b"v1.2 1\njpg 4608 5 " + b"x" * 120 + b"1.jpg\n")  # the name's offset
    with pytest.raises(ValueError, match=r"b\.idx' is stale.* offset 4608"):
        read_all("webdataset", paths=path, index_paths=index, **BOTH)


@pytest.mark.skipif(not shutil.which("tar"), reason="needs tar")
@pytest.mark.parametrize("style", ["gnu", "pax", "ustar", "v7"])
def test_a_folder_that_tar_packed(tmp_path, style):
    members = ODD if style in ("gnu", "pax") else MEMBERS
    for name, data in (members | {"._junk.jpg": b"?", "z.jpg": b"z"}).items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    os.link(tmp_path / "in/z.jpg", tmp_path / "in/z.cls")
    os.symlink("z.jpg", tmp_path / "in/link.jpg")
    subprocess.run(["tar", f"--format={style}", "-cf", "a.tar", "-C", "in", "."], cwd=tmp_path, check=True)
    expected = [*(ODD_SAMPLES if members is ODD else SAMPLES), (b"z", b"z")]
    assert sorted(read_all("webdataset", paths=tmp_path / "a.tar", **BOTH)) == sorted(expected)


@pytest.mark.parametrize("indexed", [False, True])
def test_members_in_any_order(tmp_path, indexed):
    path = write(tmp_path / "a.tar", tar_bytes(dict(sorted(MEMBERS.items(), key=lambda item: item[0][-3:]))))
    index = dali_tool("wds2idx", path, f"{path}.idx") if indexed else None
    assert read_all("webdataset", paths=path, index_paths=index, **BOTH) == SAMPLES


def test_joined_archives_keep_their_repeated_keys_apart(tmp_path):
    assert read_all("webdataset", paths=write(tmp_path / "a.tar", tar_bytes(MEMBERS) * 2), **BOTH) == SAMPLES * 2


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_archives(tmp_path, compress):
    data = tar_bytes(MEMBERS | {"z.jpg": bytes(3 << 20), "z.cls": b"z"})
    path = write(tmp_path / "a.tar.z", compress(data[:999]) + compress(data[999:]) + bytes(40))
    with pytest.warns(UserWarning, match="are expanded into"):
        assert read_all("webdataset", paths=path, **BOTH) == [*SAMPLES, (bytes(3 << 20), b"z")]
    assert read_all("webdataset", paths=path, **BOTH)[:5] == SAMPLES
    write(tmp_path / "a.tar.z", compress(data[:9999])[:-9])
    with pytest.raises(ValueError, match=r"a\.tar\.z.* cut short at offset \d+"):
        read_all("webdataset", paths=path, **BOTH)


def from_the_library(path, *extensions):
    library = pytest.importorskip("webdataset.tariterators")
    with open(path, "rb") as file:
        members = ({**member, "__url__": path} for member in library.tar_file_iterator(file))
        return [tuple(sample[name] for name in extensions) for sample in library.group_by_keys(members)]


def test_extensions_match_in_any_case(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes({"a.JPG": b"1", "a.cls": b"3", "b.jpg": b"2", "b.Cls": b"4"}))
    for ext in (["jpg", "cls"], ["JPG", "CLS"]):
        assert read_all("webdataset", paths=path, ext=ext) == from_the_library(path, "jpg", "cls")
    strict = {"case_sensitive_extensions": True, "missing_component_behavior": "empty"}
    assert read_all("webdataset", paths=path, ext="jpg", **strict) == [(b"",), (b"2",)]
    with pytest.warns(UserWarning, match="no file has the extension '.jpg'. The archives have 'JPG', 'cls', 'jpg'"):
        assert list(failures("webdataset", 2, paths=path, ext=".jpg")) == [0, 1]


def test_a_missing_component_is_a_bad_sample(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes({"README": b"", "odd.jpg": b"1"} | MEMBERS))
    bad = failures("webdataset", 6, paths=path, **BOTH)
    assert list(bad) == [0]
    assert "odd.jpg: its sample has no file for 'cls'" in bad[0] and "missing_component_behavior" in bad[0]
    with (pipe := Pipeline(6, 1, None, on_error="skip")), warnings.catch_warnings(action="ignore"):
        pipe.set_outputs(*fn.readers.webdataset(paths=path, **BOTH))
        assert [np.array(label).tobytes() for label in pipe.run()[1]] == [label for _, label in SAMPLES]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("behavior", ["", "empty", "skip", "error"])
def test_metadata_is_no_sample(tmp_path, indexed, behavior):
    members = {"README": b"?", "__meta__/a.jpg": b"?", "__meta__/a.cls": b"?", "__index__": b"?", **MEMBERS}
    members |= {"d/LICENSE": b"?", "readme.jpg": b"r", "readme.cls": b"1", "d/__x__.jpg": b"x", "d/__x__.cls": b"2"}
    expected = from_the_library(write(tmp_path / "plain.tar", tar_bytes(members)), "jpg", "cls")
    assert expected == [*SAMPLES, (b"r", b"1"), (b"x", b"2")]
    path = write(tmp_path / "a.tar", tar_bytes(members | {"README.md": b"?", "./__meta__.json": b"?"}))
    index = dali_tool("wds2idx", path, f"{path}.idx") if indexed else None
    arguments = {"paths": path, "index_paths": index, "missing_component_behavior": behavior}
    assert read_all("webdataset", **arguments, **BOTH) == expected


def test_a_repeated_name_is_a_bad_sample(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes({"a.jpg": b"1", "b.jpg": b"2", "b.JPG": b"3"}))
    with pytest.raises(ValueError, match="duplicate file name"):
        from_the_library(path, "jpg")
    bad = failures("webdataset", 2, paths=path, ext="jpg")
    assert list(bad) == [1] and "b.JPG: its sample has an earlier file" in bad[1]


def test_a_missing_component_can_be_an_error(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes(MEMBERS | {"odd.jpg": b"1"}))
    with pytest.raises(ValueError, match=r"odd\.jpg' has no file for 'cls'"):
        read_all("webdataset", paths=path, missing_component_behavior="error", **BOTH)


def test_a_member_that_tar_updated_is_a_bad_sample(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes(MEMBERS) + tar_bytes({"d/1.cls": b"9"}))
    assert list(failures("webdataset", 6, paths=path, **BOTH)) == [5]
    assert read_all("webdataset", paths=path, missing_component_behavior="skip", **BOTH) == SAMPLES


def test_types(tmp_path):
    members = {"a.x": np.float32([1, 2]).tobytes(), "a.y": b"12", "b.x": b"", "b.y": b"1234", "c.x": b"123"}
    arguments = {"ext": ["x", "y"], "dtypes": [types.FLOAT, types.INT16], "missing_component_behavior": "empty"}
    bad = failures("webdataset", 3, paths=write(tmp_path / "a.tar", tar_bytes(members)), **arguments)
    assert list(bad) == [2] and "c.x" in bad[2] and "3 bytes" in bad[2]
    members.popitem()
    arguments["paths"] = write(tmp_path / "b.tar", tar_bytes(members))
    assert read_all("webdataset", **arguments)[0] == ([1, 2], [0x3231])

    def graph(api):
        dtypes = [api.types.FLOAT, api.types.INT16]
        return outputs_of(api, "webdataset", **arguments | {"dtypes": dtypes})

    check_operator(graph, batch_size=2, dali=EXACT)


@pytest.mark.parametrize("behavior", ["empty", "skip", "error"])
@pytest.mark.parametrize("past_the_start", [100, 1536 + 100, 2048 + 100])  # in the image, a header, and padding
def test_a_cut_archive_fails_in_its_last_sample(tmp_path, behavior, past_the_start):
    data = tar_bytes(MEMBERS)
    start = data.index(SAMPLES[4][0])
    path = write(tmp_path / "a.tar", data[: start + past_the_start])
    with pytest.warns(UserWarning, match=r"a\.tar' is cut short"):
        bad = failures("webdataset", 5, paths=path, missing_component_behavior=behavior, **BOTH)
    assert list(bad) == [4] and path in bad[4] and "cut short" in bad[4] and "offset" in bad[4]


def test_damage_is_named(tmp_path):
    data = tar_bytes(MEMBERS)
    for damaged, problem in [
        (data[:2048] + b"?" + data[2049:], "offset 2048: a tar header is damaged"),
        (data[:2048] + bytes(512) + data[2560:], "offset 2560: a tar header is damaged"),
        (data[:2048] + bytes(1024) + data[3072:].replace(b"d/1", b"d/?"), "damaged here, and more members follow"),
        (b"<html>" * 200, "not a tar archive"),
        (b"", "not a tar archive"),
        (bytes(10240), "no samples"),
    ]:
        with pytest.raises(ValueError, match=problem):
            read_all(
                "webdataset",
                paths=write(tmp_path / f"{len(problem)}{len(damaged)}{damaged[2048:2049]!r}", damaged),
                **BOTH,
            )
    with pytest.warns(UserWarning, match="goes on after its end marker"):
        assert read_all("webdataset", paths=write(tmp_path / "a.tar", data + b"signed"), **BOTH) == SAMPLES


@pytest.mark.parametrize("index_of", [None, "whole", "cut"])
def test_an_archive_that_is_cut_between_samples_is_refused(tmp_path, index_of):
    data = tar_bytes(MEMBERS)
    paths = {"whole": write(tmp_path / "whole", data), "cut": write(tmp_path / "cut", data[:2048])}
    index = index_of and dali_tool("wds2idx", paths[index_of], tmp_path / "index")
    with pytest.raises(ValueError, match=r"cut' has no end marker.* offset 2048.*1024 zero bytes"):
        read_all("webdataset", paths=paths["cut"], index_paths=index, **BOTH)
    assert read_all("webdataset", paths=write(tmp_path / "mended", data[:2048] + bytes(1024)), **BOTH) == SAMPLES[:1]


@pytest.mark.parametrize("renamed", ["d/0.", "d/2.", "d/4.", "d/2.jpg"])
def test_an_index_whose_names_do_not_match_is_refused(tmp_path, renamed):
    path = write(tmp_path / "a.tar", tar_bytes(MEMBERS))
    index = dali_tool("wds2idx", path, f"{path}.idx")
    write(tmp_path / "a.tar", tar_bytes({name.replace(renamed, "e" + renamed[1:]): d for name, d in MEMBERS.items()}))
    with pytest.raises(ValueError, match=r"idx' is stale.*it lists 'd/.\.jpg' at offset \d+, where 'e/.\.jpg' is"):
        pipe = Pipeline(5, 1, None, on_error="skip")
        with pipe:
            pipe.set_outputs(*fn.readers.webdataset(paths=path, index_paths=index, **BOTH))
        pipe.run()


@pytest.mark.parametrize("style", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_checking_an_indexs_names_takes_no_scan(tmp_path, monkeypatch, style):
    members = {f"{key}.jpg": b"1" for key in ("日本語/é", "a b", "./c?", "é")}
    path = write(tmp_path / "a.tar", tar_bytes(members, style))
    index = dali_tool("wds2idx", path, f"{path}.idx")
    monkeypatch.delattr(tar, "scan")
    assert read_all("webdataset", paths=path, index_paths=index, ext="jpg") == [(b"1",)] * 4


def test_names_that_wds2idx_escapes_still_match(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes({"a.jpg": b"1", "b\\c.jpg": b"2", "d\te.jpg": b"3", "f.jpg": b"4"}))
    index = dali_tool("wds2idx", path, f"{path}.idx")
    assert read_all("webdataset", paths=path, index_paths=index, ext="jpg") == from_the_library(path, "jpg")


def test_an_index_of_version_1_1(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes({"a.jpg": b"1", "a.cls": b"22", "b.jpg": b"333"}))
    index = write(tmp_path / "a.idx", b"v1.1 2\njpg 512 1 cls 1536 2\njpg 2560 3\n")
    found = read_all("webdataset", paths=path, index_paths=index, missing_component_behavior="empty", **BOTH)
    assert found == [(b"1", b"22"), (b"333", b"")]


def test_a_member_that_changed_since_it_was_indexed_fails_alone(tmp_path):
    path = write(tmp_path / "a.tar", tar_bytes(MEMBERS))
    index = dali_tool("wds2idx", path, f"{path}.idx")
    write(tmp_path / "a.tar", tar_bytes(MEMBERS | {"d/2.cls": b"22"}))
    bad = failures("webdataset", 5, paths=path, index_paths=index, **BOTH)
    assert list(bad) == [2] and "d/2.cls" in bad[2] and "stale" in bad[2]
