import os
from pathlib import Path

import numpy as np
import pytest
from support.buckets import faulty_bucket
from support.check import HAS_DALI, assert_close, check_operator
from support.pipelines import collect, run
from support.videos import numbers_in, write_video
from support.waiting import settle

import stoker
import stoker.dynamic as ndd
from stoker import fn, ops, types
from stoker._operators.video import collection, container, scan
from stoker._storage.formats import cache

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Ten frames, in a codec that DALI decodes on the CPU."""
    return write_video(tmp_path_factory.mktemp("video") / "ten.mp4", "vp9", 10)


def epoch(reader, package=stoker, **arguments):
    """A list of samples for each output."""
    pipe = package.Pipeline(1, 1, None)
    with pipe:
        outputs = reader(name="clips", **arguments)
        pipe.set_outputs(*(outputs if isinstance(outputs, list) else [outputs]))
    pipe.build()
    batches = [collect(pipe.run()) for _ in range(pipe.epoch_size("clips"))]
    return [[part.samples[0] for part in parts] for parts in zip(*batches, strict=True)]


def shown(reader, **arguments):
    return [numbers_in(clip) for clip in epoch(reader, **arguments)[0]]


def check_experimental(expected, **arguments):
    arguments |= {"enable_frame_num": "sequence", "enable_timestamps": True}
    clips, *_, numbers, _ = ours = epoch(fn.experimental.readers.video, **arguments)
    assert [numbers_in(clip) for clip in clips] == [n.tolist() for n in numbers] == expected
    if HAS_DALI:
        import nvidia.dali as dali

        theirs = epoch(dali.fn.experimental.readers.video, dali, **arguments)
        for found, wanted in zip(ours, theirs, strict=True):
            assert found[0].dtype == wanted[0].dtype
            np.testing.assert_allclose(np.array(found, float), wanted, atol=1 if found is clips else 1e-9)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ({"stride": 3, "step": 1}, [[0, 3, 6], [1, 4, 7]]),
        ({"pad_mode": "constant", "step": 4, "fill_value": [1, 2, 3]}, [[0, 1, 2], [4, 5, 6], [8, 9, -1]]),
        ({"pad_mode": "edge", "stride": 2}, [[0, 2, 4], [6, 8, 9]]),
        ({"pad_mode": "reflect", "stride": 7}, [[0, 7, 4]]),
        ({"pad_mode": "symmetric", "stride": 7}, [[0, 7, 5]]),
        ({"uniform_sample": True}, [[0, 5, 9]]),
    ],
)
def test_the_experimental_readers_clips(video, arguments, expected):
    check_experimental(expected, filenames=[video], labels=[7], sequence_length=3, **arguments)


@pytest.mark.parametrize(
    ("span", "arguments", "expected"),
    [
        ("0.1 0.26", {}, range(2, 7)),
        ("0.1 0.26", {"file_list_rounding": "start_up_end_down"}, range(3, 6)),
        ("0.1 0.26", {"file_list_rounding": "all_up"}, range(3, 7)),
        ("0.1 0.26", {"file_list_rounding": "all_down"}, range(2, 6)),
        ("0.1 0.26", {"file_list_rounding": "all_down", "file_list_include_end": False}, range(2, 6)),
        ("2 6", {"file_list_format": "frames"}, range(2, 6)),
        ("2 6", {"file_list_format": "frames", "file_list_include_end": False}, range(2, 6)),
        ("-4 -1", {"file_list_format": "frames"}, range(6, 9)),
        ("7 60", {"file_list_format": "frames"}, range(7, 10)),
    ],
)
def test_the_experimental_readers_spans(video, tmp_path, span, arguments, expected):
    (tmp_path / "list.txt").write_text(f"{video} 3 {span}\n")
    check_experimental([[n] for n in expected], file_list=str(tmp_path / "list.txt"), sequence_length=1, **arguments)


@pytest.mark.parametrize(
    ("span", "arguments", "expected"),
    [
        ("", {}, range(10)),
        ("0.2", {}, range(5, 10)),
        ("0.12 0.28", {}, range(3, 7)),
        ("0.1 0.26", {}, range(3, 6)),
        ("0.1 0.26", {"file_list_include_preceding_frame": True}, range(2, 7)),
        ("-0.12 0", {}, range(7, 10)),
        ("1.5 -2", {"file_list_frame_num": True}, range(2, 8)),
    ],
)
def test_the_main_readers_spans(video, tmp_path, span, arguments, expected):
    (tmp_path / "list.txt").write_text(f"{video} 3 {span}\n")
    found = shown(fn.readers.video, file_list=tmp_path / "list.txt", sequence_length=1, **arguments)
    assert found == [[n] for n in expected]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# clips\r\nmy clip 2.mp4 3 0.12 0.2\r\n\r\n",
        'file,label,start,end\n"my clip 2.mp4",3.0,0.12,0.2\n,,,\n',
        "my clip 2.mp4\t3\t1.2e-1\t.2",
    ],
)
def test_lists_as_people_save_them(video, tmp_path, text):
    os.link(video, tmp_path / "my clip 2.mp4")
    (tmp_path / "list.txt").write_bytes(text.encode())
    clips, labels = epoch(fn.readers.video, file_list=tmp_path / "list.txt", sequence_length=2)
    assert ([numbers_in(clip) for clip in clips], np.ravel(labels).tolist()) == ([[3, 4]], [3])


@pytest.mark.parametrize(
    "line", ["file,label,start,duration", "a.mp4", "a.mp4 cat", "a.mp4 1 0,5 2,5", "a.mp4 1 0 2 5", "a.mp4 1 0:10 0:20"]
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "list.txt").write_text(f"a.mp4 0\n{line}\n")
    with pytest.raises(RuntimeError, match="line 2"):
        epoch(fn.readers.video, file_list=tmp_path / "list.txt", sequence_length=2)


def test_padding_labels_and_types_on_both_devices(video):
    def graph(api):
        arguments = {"pad_sequences": True, "enable_frame_num": True, "enable_timestamps": True, "normalized": True}
        return tuple(
            api.fn.readers.video(
                filenames=[video], labels=[], sequence_length=3, stride=2, step=4, dtype=types.FLOAT, **arguments,
                device=api.device,
            )
        )  # fmt: skip

    clips, labels, numbers, times = (np.array(o.samples) for o in check_operator(graph, batch_size=3, dali=None))
    assert [numbers_in(clip * 255) for clip in clips] == [[0, 2, 4], [4, 6, 8], [8, -1, -1]]
    assert clips.dtype == times.dtype == np.float32 and not clips[2, 1:].any()
    assert (labels.tolist(), numbers.tolist()) == ([[0]] * 3, [[0], [4], [8]])
    np.testing.assert_allclose(times[2], [0.32, -1, -1])


@pytest.mark.parametrize("dtype", [types.UINT8, types.FLOAT])
def test_video_resize_is_the_reader_and_then_resize(video, dtype):
    reading = {"filenames": video, "sequence_length": 2}

    def resized(api):
        side = api.fn.random.uniform(values=[20.0])
        return api.fn.readers.video_resize(**reading, resize_shorter=side, dtype=dtype, device=api.device)

    expected = run(lambda api: fn.resize(fn.readers.video(**reading), resize_shorter=20, dtype=dtype), batch_size=2)
    assert expected[0].samples[0].shape == (2, 20, 30, 3)
    assert_close(check_operator(resized, batch_size=2, dali=None), expected)


@pytest.fixture
def classes(tmp_path):
    for name, count in [("run/a.MP4", 4), ("skip/b.mkv", 2), ("walk/c.avi", 9)]:
        (tmp_path / "data" / name).parent.mkdir(parents=True)
        write_video(tmp_path / "data" / name, count=count)
    (tmp_path / "data/run/notes.txt").write_text("not a video")
    return tmp_path / "data"


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("reader", [fn.readers.video, fn.experimental.readers.video])
def test_a_video_that_is_too_short_gives_one_clip(classes, reader, device):
    outputs = {"enable_frame_num": "sequence", "enable_timestamps": True, "device": device}
    clips, labels, numbers, times = epoch(reader, file_root=classes, sequence_length=4, **outputs)
    expected = [[0, 1, 2, 3], [0, 1, 1, 1], [0, 1, 2, 3], [4, 5, 6, 7]]
    assert list(map(numbers_in, clips)) == np.array(numbers).tolist() == expected
    assert np.ravel(labels).tolist() == [0, 1, 2, 2]
    np.testing.assert_allclose(times, np.array(expected) / 25)
    assert shown(reader, file_root=classes, sequence_length=4, stride=3) == [[0, 3, 3, 3], [0, 1, 1, 1], [0, 3, 6, 8]]


def test_short_videos_in_other_forms(classes):
    arguments = {"filenames": [classes / "skip/b.mkv"], "sequence_length": 3}
    assert shown(fn.readers.video_resize, **arguments, resize_x=48) == [[0, 1, 1]]
    assert shown(fn.experimental.readers.video, **arguments, fill_value=9) == [[0, 1, -1]]
    assert [numbers_in(clip) for (clip,) in ndd.readers.Video(**arguments).next_epoch()] == [[0, 1, 1]]


@pytest.mark.parametrize(
    ("reader", "arguments"),
    [(fn.readers.video, {"pad_sequences": False}), (fn.experimental.readers.video, {"pad_mode": "none"})],
)
def test_a_program_may_leave_short_videos_out(classes, reader, arguments):
    with pytest.warns(UserWarning, match=r"1 video\(s\) are too short.*skip/b.mkv"):
        _, labels = epoch(reader, file_root=classes, sequence_length=4, **arguments)
    assert np.ravel(labels).tolist() == [0, 2, 2]
    with pytest.raises(RuntimeError, match="every video is too short"):
        epoch(reader, file_root=classes, sequence_length=10, **arguments)


def test_a_span_without_frames_is_a_bad_sample(video, tmp_path):
    (tmp_path / "list.txt").write_text(f"{video} 0\n{video} 1 50 60\n")
    with pytest.raises(RuntimeError, match=r"ten\.mp4.*none of its 10 frame.*0\.4 s"):
        epoch(fn.readers.video, file_list=tmp_path / "list.txt", sequence_length=10)


def test_rarer_suffixes_and_filters(classes):
    write_video(classes / "run/d.vob", "mpeg2", 4)
    write_video(classes / "walk/e.asf", "wmv2", 4)

    def labels(**filters):
        return np.ravel(epoch(fn.readers.video, file_root=classes, sequence_length=9, **filters)[1]).tolist()

    assert (labels(), labels(file_filters="*.vob"), labels(dir_filters="w*")) == ([0, 0, 1, 2, 2], [0], [0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filenames": []}, "say where"),
        ({"file_root": "videos"}, "cannot be used together"),
        ({"file_filters": "*.mp4"}, "chooses what to list"),
        ({"labels": [1, 2]}, "2 'labels' for 1"),
        ({"normalized": True}, "needs dtype"),
        ({"enable_frame_num": "all"}, "'enable_frame_num' must be"),
        ({"stride": 2**40}, "at most"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        fn.readers.video(**{"filenames": "a.mp4", "sequence_length": 2} | arguments)


def test_ops_dynamic_mode_serialising_and_checkpoints(video):
    arguments = {"filenames": [video], "sequence_length": 2, "random_shuffle": True, "seed": 5}
    options = {"batch_size": 2, "num_threads": 1, "enable_checkpointing": True}
    pipeline = stoker.pipeline_def(lambda: ops.readers.Video(**arguments)(), **options)

    def next_batch(pipe):
        return [numbers_in(clip) for clip in pipe.run()[0].as_array()]

    with pipeline() as pipe:
        first, saved, second = next_batch(pipe), pipe.checkpoint(), next_batch(pipe)
    assert next_batch(stoker.Pipeline.deserialize(pipeline().serialize())) == first
    assert next_batch(pipeline(checkpoint=saved)) == second != first
    clips = [numbers_in(clip) for (clip,) in ndd.readers.Video(**arguments).next_epoch()]
    assert clips[:4] == first + second and sorted(clips) == [[n, n + 1] for n in range(0, 10, 2)]


def test_a_bucket(video):
    with faulty_bucket("s3") as bucket:
        bucket.put("videos/walk/a.mp4", Path(video).read_bytes())
        found = shown(fn.readers.video, file_root=f"{bucket.url}/videos", sequence_length=2, stride=4, step=5)
    assert found == [[0, 4], [5, 9]]


def test_open_files_are_bounded_and_then_closed(video, tmp_path):
    def open_files():
        return sum(os.path.realpath(link).startswith(str(tmp_path / "v")) for link in Path("/proc/self/fd").iterdir())

    paths = [tmp_path / f"v{number}.mp4" for number in range(30)]
    for path in paths:
        os.link(video, path)
    with stoker.pipeline_def(lambda: fn.readers.video(filenames=paths, sequence_length=10))(
        batch_size=10, num_threads=2
    ) as pipe:
        for _ in range(3):
            pipe.run()
            settle()
            assert 0 < open_files() <= 8
    assert open_files() == 0


def test_the_index_is_cached_until_the_file_changes(tmp_path, monkeypatch):
    path, scans, real = write_video(tmp_path / "a.mp4", count=4), [], scan.scan
    monkeypatch.setattr(scan, "scan", lambda file: scans.append(1) or real(file))
    for _ in range(2):
        assert shown(fn.readers.video, filenames=path, sequence_length=4) == [[0, 1, 2, 3]]
    assert len(scans) == 1
    write_video(path, count=8)
    assert shown(fn.readers.video, filenames=path, sequence_length=4) == [[0, 1, 2, 3], [4, 5, 6, 7]]


@pytest.mark.parametrize(("version", "added"), [(1, {"spoilt", "has_true_keys", "turn", "cut"}), (2, set())])
def test_the_stored_index_keeps_its_meaning(version, added):
    entry = (FIXTURES / f"video-index-v{version}.bin").read_bytes()
    stored = cache.loads(entry, f"video index {version}: fixture")
    scanned = scan.scan(lambda: (FIXTURES / "video-index-v1.mp4").open("rb"))
    assert {name: (column.dtype, column.tolist()) for name, column in stored.items()} == {
        name: (column.dtype, column.tolist()) for name, column in scanned.items() if name not in added
    }
    assert (stored["key_frames"].tolist(), stored["packets"][:5].tolist()) == ([0, 10], [0, 3, 2, 4, 1])
    assert (cache.loads(entry, collection.identity("fixture")) is None) == bool(added)  # and so it is made again


def test_reading_in_order_does_not_go_back_to_the_key_frame(tmp_path, monkeypatch):
    path, seeks, seek = write_video(tmp_path / "a.webm", "vp9", g="100"), [], container.VideoContainer.seek
    monkeypatch.setattr(container.VideoContainer, "seek", lambda *arguments: seeks.append(1) or seek(*arguments))
    pipeline = stoker.pipeline_def(lambda: fn.readers.video(filenames=path, sequence_length=4))
    with pipeline(batch_size=1, num_threads=1, exec_async=False, exec_pipelined=False) as pipe:
        assert [n for _ in range(8) for n in numbers_in(pipe.run()[0].at(0))] == list(range(32))
    assert not seeks
