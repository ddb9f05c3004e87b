"""fn.readers.file: which files it reads, and with which labels."""

import os

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import run

from stoker import fn, pipeline_def
from stoker.errors import InvalidValue, MissingFile, SampleError

NAMES = ["ant/10.jpg", "ant/2.jpg", "ant/B.PNG", "ant/a b.png", "ant/notes.txt", "bee/x.jpeg", "cow/é.wav"]


def contents(name):
    return os.fsencode(name) * len(name)


def write(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(contents(name))
    return str(root)


@pytest.fixture
def root(tmp_path):
    return write(tmp_path, NAMES)


def check_reader(expected, dali=True, **arguments):
    """`expected` has the name and the label of each sample of one epoch."""
    options = {} if dali else {"dali": None}
    files, labels = check_operator(
        lambda api: tuple(api.fn.readers.file(**arguments)), batch_size=len(expected) + 1, **options
    )
    found = [(data.tobytes(), label.item()) for data, label in zip(files.samples, labels.samples, strict=True)]
    assert found == [(contents(name), label) for name, label in [*expected, expected[0]]]


@pytest.mark.parametrize(
    ("arguments", "places", "labels"),
    [
        ({}, [0, 1, 2, 3, 5, 6], [0, 0, 0, 0, 1, 2]),
        ({"case_sensitive_filter": True}, [0, 1, 3, 5, 6], [0, 0, 0, 1, 2]),
        ({"file_filters": ["*.txt", "?.jp*"]}, [1, 4, 5], [0, 0, 1]),
        ({"file_filters": "*.png"}, [2, 3], [0, 0]),
        ({"dir_filters": ["B*", "cow"]}, [5, 6], [0, 1]),
        ({"dir_filters": ["B*", "cow"], "case_sensitive_filter": True}, [6], [0]),
        ({"lazy_init": True}, [0, 1, 2, 3, 5, 6], [0, 0, 0, 0, 1, 2]),
        ({"read_ahead": True, "dont_use_mmap": True, "tensor_init_bytes": 4}, [0, 1, 2, 3, 5, 6], [0, 0, 0, 0, 1, 2]),
        ({"initial_fill": 2, "prefetch_queue_depth": 3}, [0, 1, 2, 3, 5, 6], [0, 0, 0, 0, 1, 2]),
        ({"skip_cached_images": True, "preserve": True, "seed": 4}, [0, 1, 2, 3, 5, 6], [0, 0, 0, 0, 1, 2]),
    ],
    ids=str,
)
def test_a_folder_of_classes(root, arguments, places, labels):
    check_reader([(NAMES[i], label) for i, label in zip(places, labels, strict=True)], file_root=root, **arguments)


def test_given_files(root):
    names = [NAMES[5], NAMES[4], NAMES[5]]
    check_reader(list(zip(names, [7, 0, 3], strict=True)), file_root=root, files=names, labels=[7, 0, 3])
    check_reader(list(zip(names, range(3), strict=True)), files=[f"{root}/{name}" for name in names])


@pytest.mark.parametrize("folder", ["", "lists"])
def test_a_file_list_starts_at_its_own_folder_or_at_the_root(tmp_path, root, folder):
    listing = tmp_path / folder / "train.txt"
    listing.parent.mkdir(exist_ok=True)
    listing.write_text("bee/x.jpeg 12\nant/a b.png 0\n")
    check_reader([(NAMES[5], 12), (NAMES[3], 0)], file_list=str(listing), **({"file_root": root} if folder else {}))


def test_a_file_list_as_windows_saves_it(tmp_path, root):
    (tmp_path / "train.txt").write_bytes("\ufeffcow/é.wav\t1\r\n\r\nant/a b.png  2 \r\n".encode())
    check_reader([(NAMES[6], 1), (NAMES[3], 2)], dali=False, file_list=tmp_path / "train.txt")


def test_a_folder_as_people_keep_it(tmp_path):
    clutter = [".ipynb_checkpoints/a.jpg", "__MACOSX/a/._1.jpg", "a/._1.jpg"]
    write(tmp_path, ["a/1.jpg", "b/2020/may/2.jpg", "b/\udcff.jpg", *clutter])
    check_reader([("a/1.jpg", 0), ("b/2020/may/2.jpg", 1), ("b/\udcff.jpg", 1)], dali=False, file_root=tmp_path)
    check_reader([("a/1.jpg", 0)], dali=False, file_root=tmp_path / "a")


@pytest.mark.filterwarnings("ignore:Skipping")
def test_videos_are_listed_if_they_are_the_main_kind(tmp_path):
    write(tmp_path, ["a/1.mov", "b/2.MP4", "b/cover.jpg"])
    check_reader([("a/1.mov", 0), ("b/2.MP4", 1)], dali=False, file_root=tmp_path)


def test_empty_files_and_files_far_larger_than_the_rest(tmp_path):
    sizes = [0, 3, 5_000_001, 1, 0, 700_000, 2, 2]
    data = [np.random.default_rng(size).bytes(size) for size in sizes]
    for number, content in enumerate(data):
        (tmp_path / f"{number}.jpg").write_bytes(content)
    files, _ = run(lambda api: api.fn.readers.file(file_root=tmp_path), batch_size=2, batches=8)
    assert [sample.tobytes() for sample in files.samples] == data * 2


@pipeline_def(batch_size=1, num_threads=2)
def reader(**arguments):
    return fn.readers.file(name="reader", **arguments)


def read_past_the_prefetched_batches(pipe):
    return [pipe.run()[0].at(0).tobytes() for _ in range(200)][-1]  # they may come in groups of 32


def test_a_file_is_read_afresh_each_time(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes(b"first")
    with reader(file_root=tmp_path) as pipe:
        assert read_past_the_prefetched_batches(pipe) == b"first"
        before = path.stat()
        with path.open("r+b") as file:
            file.write(b"again")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert read_past_the_prefetched_batches(pipe) == b"again"
        (tmp_path / "new").write_bytes(b"a longer replacement")
        (tmp_path / "new").replace(path)
        assert read_past_the_prefetched_batches(pipe) == b"a longer replacement"


@pytest.mark.parametrize("arguments", [{"file_root": "bee"}, {"files": ["bee/x.jpeg"]}], ids=str)
def test_changing_directory_does_not_change_the_files(root, monkeypatch, arguments):
    monkeypatch.chdir(root)
    with reader(**arguments) as pipe:
        pipe.build()
        monkeypatch.chdir("ant")
        assert read_past_the_prefetched_batches(pipe) == contents("bee/x.jpeg")


def test_a_lazy_reader_lists_its_folder_when_it_is_first_needed(tmp_path):
    with reader(file_root=tmp_path / "later", lazy_init=True) as pipe:
        pipe.build()
        with pytest.raises(MissingFile, match=r"test_file.py:\d+.*later"):
            pipe.run()
        with pytest.raises(MissingFile, match=r"test_file.py:\d+.*later"):
            pipe.epoch_size("reader")
        write(tmp_path, ["later/1.jpg", "later/2.jpg"])
        assert pipe.epoch_size("reader") == 2
        assert pipe.run()[0].at(0).tobytes() == contents("later/1.jpg")


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path, root):
    os.mkfifo(tmp_path / "pipe")
    with reader(file_root=root, files=["ant", "pipe", "gone"], batch_size=3) as pipe:  # noqa: SIM117
        with pytest.raises(SampleError) as caught:
            pipe.run()
    assert caught.value.failures == (
        (0, "ant", "it is a folder"),
        (1, "pipe", "it is not a regular file"),
        (2, "gone", f"there is no such file in {root}"),
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say where the files are"),
        ({"files": []}, "'files' is empty"),
        ({"files": ["a"], "file_list": "b"}, "'files' and 'file_list' cannot be used together"),
        ({"files": ["a"], "labels": [1, 2]}, "2 'labels' for 1 'files'"),
        ({"file_root": ".", "labels": [1]}, "'labels' goes with 'files'"),
        ({"files": ["a"], "labels": ["cat"]}, "'labels' must be numbers"),
        ({"files": ["a"], "shard_id": 1}, "'shard_id' is 1"),
        ({"files": ["a"], "num_shards": 2}, "cannot fill 2 shards"),
        ({"files": ["a"], "shuffle_after_epoch": True, "random_shuffle": True}, "cannot both be True"),
        ({"files": ["a"], "shuffle_after_epoch": True, "stick_to_shard": True}, "cannot both be True"),
        ({"files": ["a"], "device": "gpu"}, "device must be 'cpu'"),
    ],
    ids=str,
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InvalidValue, match=rf"fn.readers.file \(test_file.py:\d+\): .*{message}"):
        reader(**arguments).build()


def test_a_filter_with_nothing_to_filter_is_reported():
    with pytest.warns(UserWarning, match=r"test_file.py:\d+.*'file_filters' has no effect"):
        reader(files=["a.jpg"], file_filters="*.png")


def test_a_seed_for_deals_that_are_not_made_warns():
    with pytest.warns(UserWarning, match="'shuffle_after_epoch_seed' has no effect"):
        fn.readers.file(files=["a"], shuffle_after_epoch_seed=3)
