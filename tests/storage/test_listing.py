import os

import pytest
from support.buckets import faulty_bucket

from stoker._storage import list_directory


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(name))


def listed(root, file_filters=None, dir_filters=None, case_sensitive=False):
    table, labels = list_directory(
        str(root), file_filters=file_filters, dir_filters=dir_filters, case_sensitive=case_sensitive
    )
    assert labels.dtype == "int32"
    return [(table.name(i), label) for i, label in enumerate(labels.tolist())]


@pytest.mark.filterwarnings("ignore:Skipping")
@pytest.mark.parametrize("case_sensitive", [False, True])
@pytest.mark.parametrize(
    "filters",
    [{}]
    + [{"dir_filters": patterns} for patterns in (["[a-z]*"], ["9", "link", "A*"], "?")]
    + [{"file_filters": [p]} for p in ("*", "[^ab]*", "[!ab]*", r"\[x*", "[[:digit:]]*", "?.jpg", "[]z[]*", "a[-.]*")],
    ids=str,
)
def test_order_and_labels_equal_dalis(tmp_path, filters, case_sensitive):
    dali = pytest.importorskip("nvidia.dali")
    make(tmp_path, "B/x.jpg", "a-b/1.jpg", "10/1.wav", "9/1.jpg", "É/1.png", "text/1.txt", "loose.jpg")
    make(tmp_path / "a", "Z.JPG", "b.jpg", "10.jpg", "9.jpg", "éé.jpg", "a-b.jpg", "a.jpg", "t.txt", "[x].jpg")
    (tmp_path / "C empty").mkdir()
    (tmp_path / "link").symlink_to("B")
    (tmp_path / "a/link.jpg").symlink_to("../B/x.jpg")
    pipe = dali.Pipeline(1, 1, None)
    with pipe:
        pipe.set_outputs(
            *dali.fn.readers.file(file_root=str(tmp_path), case_sensitive_filter=case_sensitive, name="r", **filters)
        )
    pipe.build()
    expected = []
    for _ in range(pipe.epoch_size("r")):
        content, label = pipe.run()
        expected.append((content.at(0).tobytes(), label.at(0).item()))
    found = listed(tmp_path, case_sensitive=case_sensitive, **filters)
    assert [((tmp_path / name).read_bytes(), label) for name, label in found] == expected


@pytest.mark.filterwarnings("error")
def test_flat_folder_has_label_zero_even_beside_folders_without_samples(tmp_path):
    make(tmp_path, "b.gif", "a.AVIF", "c.j2k", "notes.txt")
    expected = [("a.AVIF", 0), ("b.gif", 0), ("c.j2k", 0)]
    assert listed(tmp_path) == expected
    make(tmp_path, "annotations/a.xml", "docs/b.txt")
    assert listed(tmp_path) == expected


def test_nested_folders_belong_to_their_class_and_loops_are_not_followed(tmp_path):
    root = tmp_path / "root"
    make(root, "cat/1.jpg", "cat/x/y/2.jpg", "dog/d.jpg/3.jpg")
    make(tmp_path, "elsewhere/4.jpg", "outside.jpg")
    links = {"cat/self": ".", "cat/x/up": "..", "cat/root": "..", "cat/above": "../..", "cat/knot": "knot"}
    for link, target in {**links, "dog/more": "../../elsewhere", "../elsewhere/back": "../root/dog"}.items():
        (root / link).symlink_to(target)
    assert listed(root) == [("cat/1.jpg", 0), ("cat/x/y/2.jpg", 0), ("dog/d.jpg/3.jpg", 1), ("dog/more/4.jpg", 1)]


def test_hidden_and_system_entries_are_neither_samples_nor_classes(tmp_path):
    root = tmp_path / ".cache"
    make(root, ".ipynb_checkpoints/1.jpg", "__MACOSX/cat/1.jpg", "cat/._1.jpg", "cat/.thumbs/1.jpg", "._x.jpg")
    make(root, "cat/1.jpg", "cat/@eaDir/1.jpg/thumb.jpg", "dog/1.jpg", "dog/__MACOSX/1.jpg")
    os.mkfifo(root / "dog/pipe.jpg")
    assert listed(root) == [("cat/1.jpg", 0), ("dog/1.jpg", 1)]


@pytest.mark.parametrize("formats", ["aac aifc aiff au caf m4a mp3 oga opus rf64 w64 wav", "heic heif jxl", "webm"])
def test_every_format_that_is_decoded_is_listed(tmp_path, formats):
    suffixes = formats.split()
    make(tmp_path, *(f"c/1.{suffix.upper()}" for suffix in suffixes), "c/1.txt", "c/1.npy")
    assert listed(tmp_path) == [(f"c/1.{suffix.upper()}", 0) for suffix in suffixes]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("loose", "stray"), [(1, 1), (2, 1), (10, 5)])
def test_a_stray_folder_does_not_hide_a_flat_folders_files(tmp_path, loose, stray):
    names = [*(f"{n}.jpg" for n in range(loose)), *(f"old/{n}.jpg" for n in range(stray))]
    make(tmp_path, *names, "docs/a.txt")
    assert listed(tmp_path) == [(name, 0) for name in names]


@pytest.mark.parametrize(("previews", "samples"), [(1, 1), (2, 90), (5, 10), (3, 150)])
def test_previews_beside_class_folders_are_skipped_with_one_warning(tmp_path, previews, samples):
    expected = [(f"{label}/{n:03}.jpg", label) for label in range(2) for n in range(samples)]
    make(tmp_path, *(name for name, _ in expected), *(f"preview{n}.png" for n in range(previews)))
    with pytest.warns(UserWarning, match=rf"{previews} file.*'preview0\.png'") as caught:
        assert listed(tmp_path) == expected
    assert len(caught) == 1


def test_notes_beside_class_folders_are_no_samples(tmp_path):
    make(tmp_path, "cat/1.npy", "dog/1.npy", "README.md", "LICENSE", "labels.csv")
    with pytest.warns(UserWarning, match="Skipping 3"):
        assert listed(tmp_path, file_filters="*") == [("cat/1.npy", 0), ("dog/1.npy", 1)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("labelled", [["cat/1.jpg", "dog/1.jpg"], ["masks/a.png", "masks/b.png", "masks/c.png"]])
def test_files_beside_class_folders_are_not_lost_unasked(tmp_path, labelled):
    make(tmp_path, "a.jpg", "b.jpg", "c.jpg", *labelled)
    with pytest.raises(ValueError, match=r"3 files of its own, such as 'a\.jpg'.*dir_filters='\*'"):
        listed(tmp_path)
    assert [name for name, _ in listed(tmp_path, dir_filters="*")] == labelled


def test_keys_under_a_doubled_slash_are_not_lost_unasked():
    with faulty_bucket("s3") as bucket:
        for key in ["set/a/1.jpg", "set//b/1.jpg", "set//b/2.jpg"]:
            bucket.put(key, b"1")
        with pytest.raises(ValueError, match="2 files lie in a folder that has no name"):
            listed(f"{bucket.url}/set")
        assert listed(f"{bucket.url}/set", dir_filters="*") == [("a/1.jpg", 0)]


def test_broken_links_do_not_vanish(tmp_path):
    make(tmp_path, "dog/1.jpg")
    (tmp_path / "dog/2.jpg").symlink_to("gone")
    (tmp_path / "cat").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match="cat' is a broken link"):
        listed(tmp_path)
    assert listed(tmp_path, dir_filters=["dog"]) == [("dog/1.jpg", 0), ("dog/2.jpg", 0)]


def test_nothing_found_says_what_was_looked_for(tmp_path):
    make(tmp_path, "cat/1.npy")
    with pytest.raises(FileNotFoundError, match=r"for \*\.jpg, .*file_filters=\['\*\.npy'\]"):
        listed(tmp_path)
    make(tmp_path, "loose.jpg")
    with pytest.raises(FileNotFoundError, match=r"0 folder.*dir_filters=\['dog'\]"):
        listed(tmp_path, dir_filters=["dog"])


def test_bad_arguments(tmp_path):
    make(tmp_path, "a.jpg")
    with pytest.raises(FileNotFoundError, match="nowhere' does not exist"):
        listed(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="is a file"):
        listed(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match="file_filters is empty"):
        listed(tmp_path, file_filters=[])
    with pytest.raises(ValueError, match=r"dir_filters has '\[z-a\]'"):
        listed(tmp_path, dir_filters=["[z-a]"])


def twenty(suffix):
    return [f"{label}/{n}.{suffix}" for label in "ab" for n in range(10)]


@pytest.mark.parametrize(
    ("samples", "others"),
    [
        (twenty("jpg"), ["a/stray.webm"]),
        (twenty("jpg"), ["a/stray.MP3", "b/stray.wav"]),
        (twenty("wav"), twenty("mp4")),
        (twenty("wav"), twenty("webm")),
        (twenty("wav"), ["a/cover.jpg"]),
        (twenty("mp4"), ["a/cover.jpg"]),
        ([f"{n}.mp4" for n in range(20)], ["thumbs/a.jpg"]),
        ([*twenty("mp4"), "a/x.webm"], []),
        ([*twenty("m4a"), "a/x.webm"], []),
        (twenty("jpg") + twenty("wav"), []),
        ([*twenty("jpg"), "c/1.wav"], []),
    ],
)
def test_the_main_kind_of_media_is_listed(tmp_path, recwarn, samples, others):
    make(tmp_path, *samples, *others)
    table, labels = list_directory(
        str(tmp_path), file_filters=None, dir_filters=None, case_sensitive=False, videos_as_sounds=True
    )
    assert [table.name(i) for i in range(len(table))] == sorted(samples)
    assert labels.tolist() == [max("abc".find(name[0]), 0) for name in sorted(samples)]
    assert len(recwarn) == bool(others)
