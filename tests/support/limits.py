"""Input just past the limits in docs/limits.md. `python -m support.limits` prints each refusal, its time and memory."""

import importlib.util
import json
import struct
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from support import image_files, jpegs, sounds

import stoker
import stoker.dynamic as ndd
from stoker import tfrecord

PIXELS = np.zeros((4, 4, 3), np.uint8)
SIGNAL = np.zeros(64, np.float32)
SCRATCH = tempfile.TemporaryDirectory()


def image():
    return ndd.tensor(PIXELS, layout="HWC")


def as_bytes(data):
    return np.frombuffer(data, np.uint8)


def decode(data):
    return ndd.decoders.image(as_bytes(data))


def written(name, data):
    (path := Path(SCRATCH.name, name)).write_bytes(data)
    return str(path)


def jpeg_with_scans(count):
    data = jpegs.encode(jpegs.picture(8, 8), progressive=True)
    return data[:-2] + data[data.rindex(b"\xff\xda") : -2] * (count - data.count(b"\xff\xda")) + data[-2:]


def read_npy(shape):
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    path = written("a.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + b"\0")
    return ndd.readers.Numpy(files=[path])()


def read_long_tar_extension():
    member = tarfile.TarInfo("a")
    member.type, member.size = tarfile.XHDTYPE, 2**24 + 1
    path = written("a.tar", member.tobuf(tarfile.USTAR_FORMAT) + bytes(2**24 + 2048))
    return ndd.readers.Webdataset(paths=[path], ext=["jpg"])()


def read_large_mask():
    listed = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 16385, "height": 16384}],
        "categories": [{"id": 1}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 2], "segmentation": [[0, 0, 2, 0, 2, 2]]}],
    }
    written("a.jpg", b"x")
    path = written("coco.json", json.dumps(listed).encode())
    return ndd.readers.COCO(file_root=SCRATCH.name, annotations_file=path, pixelwise_masks=True)()


def video():
    from support import videos

    return as_bytes(Path(videos.write_video(Path(SCRATCH.name, "a.mp4"), count=2)).read_bytes())


def in_pipeline(define, **options):
    with stoker.pipeline_def(define)(batch_size=2, num_threads=1, **options) as pipe:
        return pipe.run()


# What the message must hold, and the call.
CASES = {
    "batch_size": ("16777216", lambda: stoker.Pipeline(2**24 + 1)),
    "num_threads": ("4096", lambda: stoker.Pipeline(1, 4097)),
    "prefetch_queue_depth": ("4096", lambda: stoker.Pipeline(1, prefetch_queue_depth=4097)),
    "py_num_workers": ("1024", lambda: stoker.Pipeline(1, py_num_workers=1025)),
    "dynamic threads": ("100 for each core", lambda: ndd.set_num_threads(100 * stoker._settings.usable_cores() + 1)),
    "memory_limit": ("memory_limit", lambda: in_pipeline(lambda: stoker.fn.ones(shape=[2**29]), memory_limit="2G")),
    "batch bytes": ("no memory can hold", lambda: ndd.ones(shape=[2**23, 2**21 + 1])),
    "JPEG pixels": ("268,435,456", lambda: decode(image_files.with_jpeg_size(jpegs.encode(PIXELS), 16385, 16384))),
    "PNG pixels": ("268,435,456", lambda: decode(image_files.rgb_png(16385, 16384, b""))),
    "BMP pixels": ("268,435,456", lambda: decode(image_files.bmp(16385, 16384, 24, bytes(64)))),
    "PNM pixels": ("268,435,456", lambda: decode(b"P5 16385 16384 255 abc")),
    "TIFF channels": (
        "268,435,456",
        lambda: decode(image_files.tiff({256: 16384, 257: 16384, 258: 8, 262: 1, 277: 5}, b"0")),
    ),
    "JPEG scans": ("256", lambda: decode(jpeg_with_scans(257))),
    "PNM maximum": ("65535", lambda: decode(b"P2 1 1 65536 0")),
    "NumPy dimensions": ("32 dimensions", lambda: read_npy((1,) * 33)),
    "NumPy size": ("a.npy", lambda: read_npy((2**33,))),
    "tar extension": ("extended tar header", read_long_tar_extension),
    "COCO mask": ("too large for a mask", read_large_mask),
    "TFRecord feature": ("cannot have the shape", lambda: tfrecord.FixedLenFeature([2**28 + 1], tfrecord.int64, 0)),
    "Caffe2 inputs": ("1024", lambda: ndd.readers.Caffe2(path=SCRATCH.name, additional_inputs=1025)),
    "Caffe2 labels": ("16777216", lambda: ndd.readers.Caffe2(path=SCRATCH.name, num_labels=2**24 + 1)),
    "resize": ("count of pixels", lambda: ndd.resize(image(), size=[2**28, 1])),
    "crop": ("count of pixels", lambda: ndd.crop(image(), crop=[2**28, 1], out_of_bounds_policy="pad")),
    "warp side": ("2**23", lambda: ndd.warp_affine(image(), matrix=[1, 0, 0, 0, 1, 0], size=[2**23 + 1, 1])),
    "warp pixels": ("2**31", lambda: ndd.warp_affine(image(), matrix=[1, 0, 0, 0, 1, 0], size=[2**16, 2**15])),
    "gaussian_blur": ("8191", lambda: ndd.gaussian_blur(image(), window_size=8193)),
    "laplacian": ("23", lambda: ndd.laplacian(image(), window_size=25)),
    "median_blur": ("255", lambda: ndd.experimental.median_blur(image(), window_size=257)),
    "clahe": ("65536", lambda: ndd.clahe(image(), tiles_x=257, tiles_y=256, clip_limit=2.0)),
    "equalize": ("4096", lambda: ndd.equalize(ndd.tensor(np.zeros((1, 1, 4097), np.uint8), layout="HWC"))),
    "lookup_table": ("65535", lambda: ndd.lookup_table(image(), keys=[65536], values=[1.0])),
    "transforms": ("64", lambda: ndd.transforms.scale(scale=[1.0] * 65)),
    "coord_transform": ("256", lambda: ndd.coord_transform(np.zeros((1, 257), np.float32), T=[1.0])),
    "erase": ("dimensions", lambda: ndd.erase(np.zeros((1,) * 7), anchor=[0], shape=[1], axes=[0])),
    "slice": ("6 dimensions", lambda: ndd.slice(np.zeros((3,) * 7), start=[1] * 7, shape=[2] * 7, axes=list(range(7)))),
    "transpose": ("8 runs", lambda: ndd.transpose(np.zeros((2,) * 9), perm=list(range(9))[::-1])),
    "random_object_bbox": ("1 to 6", lambda: ndd.segmentation.random_object_bbox(np.zeros((1,) * 7, np.int32))),
    "WAV rate": ("10,000,000", lambda: ndd.decoders.audio(as_bytes(sounds.wav(SIGNAL, 10_000_001)))),
    "upsampling": ("256 times", lambda: ndd.decoders.audio(as_bytes(sounds.wav(SIGNAL, 100)), sample_rate=25601.0)),
    "clip length": ("1073741824", lambda: ndd.audio_resample(SIGNAL, out_length=2**30 + 1)),
    "spectrogram": ("4194304", lambda: ndd.spectrogram(SIGNAL, nfft=2**22 + 1)),
    "mel_filter_bank": ("65536", lambda: ndd.mel_filter_bank(np.zeros((9, 2), np.float32), nfilter=65537)),
    "mfcc": ("too large a matrix", lambda: ndd.mfcc(np.zeros((8193, 1), np.float32), n_mfcc=8192)),
}
if importlib.util.find_spec("av"):
    CASES["video padding"] = ("65536", lambda: ndd.decoders.video(video(), sequence_length=65539, pad_mode="edge"))


def refusal(call):
    try:
        result = call()
        for output in result if isinstance(result, tuple) else [result]:
            output.evaluate()
    except (RuntimeError, ValueError, MemoryError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    for name, (_, call) in CASES.items():
        start, start_cpu = time.perf_counter(), time.process_time()
        message = refusal(call)
        seconds = {"wall": round(time.perf_counter() - start, 3), "cpu": round(time.process_time() - start_cpu, 3)}
        status = Path("/proc/self/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) >> 10
        print(json.dumps({"name": name, **seconds, "peak_mb": peak, "message": message}), flush=True)
