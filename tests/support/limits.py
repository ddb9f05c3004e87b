"""Input just past the limits in docs/limits.md. `python -m support.limits` prints each refusal, its time and memory."""

import functools
import importlib.util
import io
import json
import shutil
import struct
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from support import image_files, jpegs, plugins, records, sounds

import stoker
import stoker.dynamic as ndd
from stoker import fn, plugin_manager, tfrecord, types

PIXELS = np.zeros((4, 4, 3), np.uint8)
SIGNAL = np.zeros(64, np.float32)
TOO_LARGE = struct.pack(">II", 16385, 16384)
SCRATCH = tempfile.TemporaryDirectory()
PLUGIN = """
#include <stoker_plugin.h>
static const char* describe(const StokerSample* s) { s->outputs[0] = s->inputs[0], s->outputs[0].ndim = 9; return 0; }
static const StokerOperator operators[] = {{NAME, "", INPUTS, OUTPUTS, 0, 0, 0, describe, describe, 0}};
STOKER_PLUGIN(operators)
"""


def image():
    return ndd.tensor(PIXELS, layout="HWC")


def zeros(*shape, layout=None):
    return ndd.as_tensor(np.zeros(shape, np.uint8), layout=layout)


def on_huge(operator, *shape, layout="HWC", **arguments):
    """The input takes no memory, since nothing writes to it. Dynamic mode would copy it."""
    batch = [np.zeros(shape, np.uint8)] * 2
    return in_pipeline(lambda: operator(fn.external_source(lambda: batch, layout=layout, no_copy=True), **arguments))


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


def read_deep_lmdb():
    meta = struct.pack("<16xII16xI44x4xHH24xQQ8xQ", 0xBEEFC0DE, 1, 4096, 0, 33, 1, 2, 1)
    return ndd.readers.Caffe(path=written("a.mdb", meta.ljust(4096, b"\0") * 3))()


def read_past_tfrecord():
    path = written("a.tfrecord", bytes.fromhex("0000000000000000 29039807 d8ea82a2"))  # one empty record
    features = {"a": tfrecord.FixedLenFeature([], tfrecord.int64, 0)}
    return ndd.readers.TFRecord(path=path, index_path=written("a.idx", b"0 17\n"), features=features)()


def read_past_recordio():
    data = records.recordio_record(b"abcd", 0)
    index = written("b.idx", b"0\t0\n1\t%d\n" % (len(data) + 1))
    return ndd.readers.MXNet(path=written("b.rec", data), index_path=index)()


def read_past_tar():
    data = records.tar_bytes({"a.jpg": b"x"})
    index = written("c.idx", b"v1.2 1\njpg 512 %d a.jpg\n" % (len(data) - 511))
    return ndd.readers.Webdataset(paths=written("c.tar", data), index_paths=index, ext=["jpg"])()


def saved(format, *replaced):
    return image_files.save(jpegs.picture(19, 21), format).replace(*replaced)


def flac(frames, padding=0):
    """Its header claims `frames`, or else one more than its size allows."""
    import soundfile

    soundfile.write(file := io.BytesIO(), SIGNAL, 16000, format="FLAC")
    data = file.getvalue() + bytes(padding)
    fields = int.from_bytes(data[18:26]) >> 36 << 36 | (frames or 8192 * len(data) + 1)
    return as_bytes(data[:18] + fields.to_bytes(8) + data[26:])


@functools.cache
def video_file():
    from support import videos

    return videos.write_video(Path(SCRATCH.name, "a.mp4"), count=2)


def large_video():
    from support import videos

    data = Path(videos.write_video(Path(SCRATCH.name, "a.avi"), "mjpeg", count=1)).read_bytes()
    data = data.replace(struct.pack("<II", 96, 64), struct.pack("<II", 16384, 16385))
    return as_bytes(image_files.with_jpeg_size(data, 16385, 16384))


def decode_video(**arguments):
    return ndd.decoders.video(as_bytes(Path(video_file()).read_bytes()), **arguments)


def read_video(**arguments):
    return ndd.readers.Video(filenames=[video_file()], **{"sequence_length": 1} | arguments)()


def run_numba(threads):
    from stoker.plugin.numba.fn import numba_function

    kinds = {"in_types": [types.UINT8], "out_types": [types.UINT8], "ins_ndim": [1], "outs_ndim": [1]}
    return numba_function(fn.ones(shape=[1]), run_fn=print, blocks=[1] * 3, threads_per_block=threads, **kinds)


def native_operator(name, inputs=1, outputs=1):
    flags = f'-DNAME="{name}"', f"-DINPUTS={inputs}", f"-DOUTPUTS={outputs}"
    plugin_manager.load_library(plugins.build_plugin(PLUGIN, Path(SCRATCH.name, f"{name}.so"), *flags))
    return getattr(ndd, name)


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
    "memory_limit": ("memory_limit", lambda: in_pipeline(lambda: fn.ones(shape=[2**29]), memory_limit="2G")),
    "batch bytes": ("no memory can hold", lambda: ndd.ones(shape=[2**23, 2**21 + 1])),
    "JPEG pixels": ("268,435,456", lambda: decode(image_files.with_jpeg_size(jpegs.encode(PIXELS), 16385, 16384))),
    "PNG pixels": ("268,435,456", lambda: decode(image_files.rgb_png(16385, 16384, b""))),
    "BMP pixels": ("268,435,456", lambda: decode(image_files.bmp(16385, 16384, 24, bytes(64)))),
    "PNM pixels": ("268,435,456", lambda: decode(b"P5 16385 16384 255 abc")),
    "GIF pixels": ("268,435,456", lambda: decode(saved("GIF", b"\x15\0\x13\0", struct.pack("<HH", 16385, 16384)))),
    "JPEG 2000 pixels": ("268,435,456", lambda: decode(saved("JPEG2000", struct.pack(">II", 21, 19), TOO_LARGE))),
    "AVIF pixels": ("268,435,456", lambda: decode(saved("AVIF", struct.pack(">II", 21, 19), TOO_LARGE))),
    "TIFF tile": (
        "each of its tiles",
        lambda: decode(image_files.tiff({256: 1, 257: 1, 258: 8, 262: 1, 322: 16400, 323: 16384}, b"0")),
    ),
    "TIFF channels": (
        "268,435,456",
        lambda: decode(image_files.tiff({256: 16384, 257: 16384, 258: 8, 262: 1, 277: 5}, b"0")),
    ),
    "JPEG scans": ("256", lambda: decode(jpeg_with_scans(257))),
    "PNM maximum": ("65535", lambda: decode(b"P2 1 1 65536 0")),
    "NumPy dimensions": ("32 dimensions", lambda: read_npy((1,) * 33)),
    "NumPy size": ("a.npy", lambda: read_npy((2**33,))),
    "tar extension": ("16 MiB", read_long_tar_extension),
    "LMDB depth": ("33 levels", read_deep_lmdb),
    "TFRecord index": ("is stale", read_past_tfrecord),
    "RecordIO index": ("is stale", read_past_recordio),
    "WebDataset index": ("is stale", read_past_tar),
    "LZ4 block": ("more bytes than 'shape'", lambda: ndd.decoders.inflate(as_bytes(b"\x50abcde"), shape=[4])),
    "COCO mask": ("2**28", read_large_mask),
    "TFRecord feature": ("2**28", lambda: tfrecord.FixedLenFeature([2**28 + 1], tfrecord.int64, 0)),
    "Caffe2 inputs": ("1024", lambda: ndd.readers.Caffe2(path=SCRATCH.name, additional_inputs=1025)),
    "Caffe2 labels": ("16777216", lambda: ndd.readers.Caffe2(path=SCRATCH.name, num_labels=2**24 + 1)),
    "resize": ("2**28", lambda: ndd.resize(image(), size=[2**28, 1])),
    "shrinking": ("1048576", lambda: ndd.resize(zeros(1, 2**20 + 1, 1, layout="HWC"), size=[1, 1])),
    "crop": ("2**28", lambda: ndd.crop(image(), crop=[2**28, 1], out_of_bounds_policy="pad")),
    "warp side": ("2**23", lambda: ndd.warp_affine(image(), matrix=[1, 0, 0, 0, 1, 0], size=[2**23 + 1, 1])),
    "warp pixels": ("2**31", lambda: ndd.warp_affine(image(), matrix=[1, 0, 0, 0, 1, 0], size=[2**16, 2**15])),
    "warp input": ("2**23", lambda: ndd.rotate(zeros(1, 2**23 + 1, 1, layout="HWC"), angle=1.0, size=[1, 1])),
    "paste canvas": ("2**31", lambda: ndd.paste(zeros(2, 1, 1, layout="HWC"), ratio=2.0**15, fill_value=0)),
    "multi_paste canvas": ("2**31", lambda: ndd.multi_paste(image(), output_size=[2**16, 2**15])),
    "paste ratio": ("2**24", lambda: ndd.paste(image(), ratio=2.0**24, fill_value=0)),
    "JPEG distortion": ("2**30", lambda: on_huge(fn.jpeg_compression_distortion, 1, 2**30, 3)),
    "gaussian_blur": ("8191", lambda: ndd.gaussian_blur(image(), window_size=8193)),
    "laplacian": ("23", lambda: ndd.laplacian(image(), window_size=25)),
    "median_blur": ("255", lambda: ndd.experimental.median_blur(image(), window_size=257)),
    "clahe": ("65536", lambda: ndd.clahe(image(), tiles_x=257, tiles_y=256, clip_limit=2.0)),
    "clahe tile": ("2**31", lambda: on_huge(fn.clahe, 2**16, 2**15, 1, tiles_x=1, tiles_y=1, clip_limit=2.0)),
    "equalize": ("4096", lambda: ndd.equalize(ndd.tensor(np.zeros((1, 1, 4097), np.uint8), layout="HWC"))),
    "equalize side": ("2**23", lambda: ndd.equalize(zeros(1, 2**23 + 1, 1, layout="HWC"))),
    "equalize pixels": ("2**31", lambda: on_huge(fn.equalize, 2**16, 2**15, 1)),
    "lookup_table": ("65535", lambda: ndd.lookup_table(image(), keys=[65536], values=[1.0])),
    "transforms": ("64", lambda: ndd.transforms.scale(scale=[1.0] * 65)),
    "coord_transform": ("256", lambda: ndd.coord_transform(np.zeros((1, 257), np.float32), T=[1.0])),
    "erase": ("dimensions", lambda: ndd.erase(np.zeros((1,) * 7), anchor=[0], shape=[1], axes=[0])),
    "slice": ("6 dimensions", lambda: ndd.slice(np.zeros((3,) * 7), start=[1] * 7, shape=[2] * 7, axes=list(range(7)))),
    "pad": ("6 dimensions", lambda: ndd.pad(np.zeros((2,) * 7), shape=[3] * 7)),
    "flip": ("6 dimensions", lambda: ndd.flip(zeros(*[2] * 7, layout="ANFDHWC"))),
    "broadcasting": ("repeated and full axes", lambda: zeros(*(2,) * 9) + zeros(*(2, 1) * 4, 2)),
    "subscript": ("6 dimensions", lambda: zeros(*(3,) * 7)[(slice(None, None, 2),) * 7]),
    "transpose": ("8 runs", lambda: ndd.transpose(np.zeros((2,) * 9), perm=list(range(9))[::-1])),
    "random_object_bbox": ("1 to 6", lambda: ndd.segmentation.random_object_bbox(np.zeros((1,) * 7, np.int32))),
    "random_bbox_crop": (
        "2**24",
        lambda: ndd.random_bbox_crop(
            np.zeros((1, 4), np.float32), input_shape=[2**24, 8], crop_shape=[4, 4], bbox_layout="xyXY"
        ),
    ),
    "mixup": ("16777216", lambda: ndd.mixup(image(), 0, num_classes=2**24 + 1)),
    "cutmix": ("16777216", lambda: ndd.cutmix(image(), 0, num_classes=2**24 + 1)),
    "WAV rate": ("10,000,000", lambda: ndd.decoders.audio(as_bytes(sounds.wav(SIGNAL, 10_000_001)))),
    "upsampling": ("256 times", lambda: ndd.decoders.audio(as_bytes(sounds.wav(SIGNAL, 100)), sample_rate=25601.0)),
    "decoded values": (
        "1,073,741,824",
        lambda: ndd.decoders.audio(
            as_bytes(sounds.wav(np.zeros(2**22 + 1, np.float32), 100, "u1")), sample_rate=25600.0
        ),
    ),
    "clip length": ("1073741824", lambda: ndd.audio_resample(SIGNAL, out_length=2**30 + 1)),
    "spectrogram": ("4194304", lambda: ndd.spectrogram(SIGNAL, nfft=2**22 + 1)),
    "window_length": ("4194304", lambda: ndd.spectrogram(SIGNAL, window_length=2**22 + 1)),
    "window_step": ("1073741824", lambda: ndd.spectrogram(SIGNAL, window_step=2**30 + 1)),
    "power_spectrum": ("1073741824", lambda: ndd.power_spectrum(SIGNAL, nfft=2**30 + 1)),
    "nonsilent_region": ("2147483647", lambda: on_huge(lambda clips: fn.nonsilent_region(clips)[0], 2**31, layout="")),
    "optical_flow": ("32766", lambda: ndd.optical_flow(zeros(2, 1, 32767, 3, layout="FHWC"))),
    "mel_filter_bank": ("65536", lambda: ndd.mel_filter_bank(np.zeros((9, 2), np.float32), nfilter=65537)),
    "mfcc": ("2**26", lambda: ndd.mfcc(np.zeros((8193, 1), np.float32), n_mfcc=8192)),
}
if importlib.util.find_spec("soundfile"):
    CASES |= {
        "claimed frames": ("bytes cannot hold", lambda: ndd.decoders.audio(flac(None))),
        "FLAC values": ("1,073,741,824", lambda: ndd.decoders.audio(flac(2**30 + 1, padding=2**17))),
    }
if importlib.util.find_spec("av"):
    CASES |= {
        "video padding": ("65536", lambda: decode_video(sequence_length=65539, pad_mode="edge")),
        "video pixels": ("268435456", lambda: ndd.decoders.video(large_video())),
        "frame number": ("2147483647", lambda: decode_video(frames=[2**31])),
        "start_frame": ("2147483647", lambda: decode_video(start_frame=2**31)),
        "end_frame": ("2147483647", lambda: decode_video(end_frame=2**31)),
        "decoder's stride": ("2147483647", lambda: decode_video(stride=2**31)),
        "reader's stride": ("2147483647", lambda: read_video(stride=2**31)),
        "reader's step": ("2147483647", lambda: read_video(step=2**31)),
        "reader's sequence_length": ("65536", lambda: read_video(sequence_length=65537)),
        "video input": (
            "65536",
            lambda: in_pipeline(lambda: fn.experimental.inputs.video(name="a", sequence_length=65537)),
        ),
    }
if importlib.util.find_spec("numba"):
    CASES["numba block"] = ("1024", lambda: in_pipeline(lambda: run_numba([1025, 1, 1])))
if shutil.which("cc"):
    CASES |= {
        "plugin inputs": ("257 inputs", lambda: native_operator("many_inputs", inputs=257)),
        "plugin outputs": ("257 outputs", lambda: native_operator("many_outputs", outputs=257)),
        "plugin input dimensions": ("at most 8", lambda: native_operator("deep_input")(zeros(*[1] * 9))),
        "plugin output dimensions": ("0 to 8", lambda: native_operator("deep_output")(zeros(1))),
    }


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
