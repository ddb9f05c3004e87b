import os

import pytest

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


def test_loose_files_are_skipped_with_one_warning(tmp_path):
    make(tmp_path, "cat/1.jpg", "a.jpg", "b.jpg")
    with pytest.warns(UserWarning, match=r"2 file.*'a\.jpg'") as caught:
        assert listed(tmp_path) == [("cat/1.jpg", 0)]
    assert len(caught) == 1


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
