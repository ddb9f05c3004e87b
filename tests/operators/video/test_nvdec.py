from types import SimpleNamespace

import numpy as np
import pytest
from support.pipelines import run
from support.videos import av, numbers_in, write_video

import stoker
from stoker import _native, fn
from stoker._operators.video import nvdec, planes

SIZE = (144, 176)  # NVDEC has a least size for each codec


def read(paths, device, shuffle=True):
    @stoker.pipeline_def(batch_size=2, num_threads=2, seed=3)
    def pipeline():
        arguments = {"sequence_length": 3, "stride": 2, "step": 5, "random_shuffle": shuffle}
        return tuple(fn.readers.video(filenames=paths, device=device, enable_frame_num="sequence", **arguments))

    with pipeline() as pipe:
        batches = [[np.array(output.as_cpu().as_array()) for output in pipe.run()] for _ in range(4)]
        counters = pipe.stats()["counters"]
    clips, numbers = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    assert [numbers_in(clip) for clip in clips] == numbers.tolist()
    return clips, counters


def compare_devices(paths, shuffle=True):
    clips, counters = read(paths, "gpu", shuffle)
    np.testing.assert_array_equal(clips, read(paths, "cpu", shuffle)[0])
    return counters["video_frames_decoded_on_gpu"], counters["video_frames_decoded_on_cpu"]


@pytest.mark.gpu
@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize(
    ("name", "pixels"),
    [("h264.mp4", None), ("h264-open.mkv", None), ("hevc.mp4", None), ("hevc.mkv", "yuv420p10le"), ("vp9.webm", None)],
)
def test_nvdec_decodes_to_the_cpus_bytes(tmp_path, name, pixels, shuffle):
    if not nvdec.is_installed():
        pytest.skip("libnvcuvid.so.1 is not installed")
    codec = name.partition(".")[0]
    paths = [write_video(tmp_path / f"{count}{name}", codec, count, SIZE, pixels=pixels) for count in (30, 24)]
    on_gpu, on_cpu = compare_devices(paths, shuffle)
    assert on_gpu > 0 and on_cpu == 0


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "turn", "tags"), [("h264.mp4", (90, True), None), ("vp8.webm", None, (5, 2))])
def test_nvdec_follows_what_only_the_container_says(tmp_path, name, turn, tags):
    path = write_video(tmp_path / name, name.partition(".")[0], 6, SIZE, turn=turn, tags=tags)

    def clip(device):
        (output,) = run(lambda api: fn.readers.video(filenames=path, sequence_length=6, device=device), batch_size=1)
        return output.samples[0]

    np.testing.assert_array_equal(clip("gpu"), clip("cpu"))


@pytest.mark.parametrize(("name", "size"), [("mjpeg.avi", SIZE), ("vp9.webm", (65, 99)), ("h264.mp4", (16, 32))])
def test_what_nvdec_does_not_serve_is_counted(tmp_path, name, size):
    on_gpu, on_cpu = compare_devices([write_video(tmp_path / name, name.partition(".")[0], 30, size)])
    assert on_gpu == 0 and on_cpu > 0


def test_av1_is_right_whether_or_not_the_gpu_has_it(tmp_path):
    assert sum(compare_devices([write_video(tmp_path / "video.mp4", "av1", 20, SIZE)])) > 0


@pytest.mark.parametrize("fault", ["no decoder", "wrong frames", "errors"])
def test_any_failure_of_nvdec_falls_back_and_is_not_repeated_for_ever(tmp_path, monkeypatch, fault):
    attempts = []

    def create(self, container):
        attempts.append(container)
        if fault == "no decoder":
            raise RuntimeError("no such engine")
        decoder = av.CodecContext.create("h264" if fault == "wrong frames" else "vp9", "r")
        decoder.extradata = container.decoder.extradata
        return decoder

    monkeypatch.setattr(nvdec, "is_installed", lambda: True)
    monkeypatch.setattr(nvdec.Nvdec, "_create", create)
    on_gpu, on_cpu = compare_devices([write_video(tmp_path / "video.mp4")])
    assert on_gpu == 0 and on_cpu > 0 and 1 <= len(attempts) <= 4


@pytest.mark.parametrize(("planar", "interleaved"), [("yuv420p", "nv12"), ("yuv420p10le", "p010le")])
@pytest.mark.parametrize("turn", [0, 3, 5, 6])
def test_nvdecs_layouts_give_the_same_pixels(planar, interleaved, turn):
    noise = np.random.default_rng(0).integers(0, 256, (34, 50, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(noise, format="rgb24").reformat(format=planar)
    outputs = np.zeros((2, *noise.shape), np.uint8)
    for output, source in zip(outputs, (frame, frame.reformat(format=interleaved)), strict=True):
        planes.convert_here(planes.Picture(source, 34, 50, False, turn), [_native.address_of(output)])
    assert outputs.std() > 20
    np.testing.assert_array_equal(*outputs)


def test_decoders_are_reused_and_many_kinds_do_not_churn_them(monkeypatch):
    made = []
    monkeypatch.setattr(nvdec.Nvdec, "_create", lambda self, container: made.append(container) or object())
    engine = nvdec.Nvdec(None, most_spare=2)

    def decode(widths):
        for width in widths:
            traits, decoder = SimpleNamespace(pixel_format="yuv420p"), SimpleNamespace(extradata=b"")
            container = SimpleNamespace(
                codec="h264", extents=(64, width), colors=(2, 0), traits=traits, decoder=decoder
            )
            if hardware := engine.take(container):
                engine.give_back(container, hardware)

    decode([64, 66] * 10)
    assert len(made) == 2
    decode(range(100, 300, 2))
    assert 4 <= len(made) <= 6
