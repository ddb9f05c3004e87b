"""Writers of record files. Messages are encoded by the protobuf library, from the formats' published schemas."""

import functools
import io
import re
import struct
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import stoker

RECORDIO_MAGIC = struct.pack("<I", 0xCED7230A)

# Each field is "name number type", then * if it is repeated, or + if it is also packed.
_SCHEMAS = {
    "BytesList": ["value 1 bytes *"],
    "FloatList": ["value 1 float +"],
    "Int64List": ["value 1 int64 +"],
    "Feature": ["bytes_list 1 BytesList", "float_list 2 FloatList", "int64_list 3 Int64List"],
    "Entry": ["key 1 string", "value 2 Feature"],
    "Features": ["feature 1 Entry *"],
    "Example": ["features 1 Features"],
    "Datum": [
        *("channels 1 int32", "height 2 int32", "width 3 int32", "data 4 bytes", "label 5 int32"),
        *("float_data 6 float *", "encoded 7 bool"),
    ],
    "TensorProto": [
        *("dims 1 int64 *", "data_type 2 int32", "float_data 3 float +", "int32_data 4 int32 +", "byte_data 5 bytes"),
        *("string_data 6 bytes *", "name 7 string", "double_data 9 double +", "int64_data 10 int64 +"),
    ],
    "TensorProtos": ["protos 1 TensorProto *"],
}


@functools.cache
def _messages(packed):
    pytest.importorskip("google.protobuf")
    from google.protobuf import descriptor_pb2, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="records.proto")
    for name, fields in _SCHEMAS.items():
        declared = file.message_type.add(name=name)
        for field_name, number, kind, *marks in map(str.split, fields):
            label = kinds.LABEL_REPEATED if marks else kinds.LABEL_OPTIONAL
            field = declared.field.add(name=field_name, number=int(number), label=label)
            if kind in _SCHEMAS:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if marks == ["+"]:
                field.options.packed = packed
    return message_factory.GetMessages([file])


def message(kind, packed=True, **fields):
    return _messages(packed)[kind](**fields).SerializeToString()


def example(features, packed=True):
    """A tf.train.Example. Each value is bytes, a number, a list of them, or a Feature's fields."""

    def feature(value):
        if isinstance(value, dict):
            return value
        values = value if isinstance(value, list) else [value]
        return {{bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]: {"value": values}}

    entries = [{"key": key, "value": feature(value)} for key, value in features.items()]
    return message("Example", packed, features={"feature": entries})


def tfrecord_bytes(payloads):
    crc32c = pytest.importorskip("google_crc32c").value

    def with_checksum(data):
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    return b"".join(with_checksum(struct.pack("<Q", len(data))) + with_checksum(data) for data in payloads)


def recordio_record(image, label):
    """As MXNet writes it: a record is cut wherever the magic number lies at a multiple of 4."""
    if isinstance(label, list):
        data = struct.pack(f"<IfQQ{len(label)}f", len(label), 0, 0, 0, *label) + image
    else:
        data = struct.pack("<IfQQ", 0, label, 0, 0) + image
    cuts = [found.start() for found in re.finditer(re.escape(RECORDIO_MAGIC), data) if found.start() % 4 == 0]
    parts = [data[begin + 4 : end] for begin, end in zip([-4, *cuts], [*cuts, len(data)], strict=True)]
    flags = [1, *[2] * (len(parts) - 2), 3] if cuts else [0]
    return b"".join(
        RECORDIO_MAGIC + struct.pack("<I", flag << 29 | len(part)) + part + bytes(-len(part) % 4)
        for flag, part in zip(flags, parts, strict=True)
    )


def tar_bytes(members, style=tarfile.PAX_FORMAT):
    """`members` maps names to contents."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=style) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def write_lmdb(path, values, **options):
    lmdb = pytest.importorskip("lmdb")
    with lmdb.open(str(path), map_size=1 << 32, sync=False, **options) as database, database.begin(write=True) as work:
        for number, value in enumerate(values):
            work.put(b"%08d" % number, value)
    return str(path)


def write(path, data):
    path.write_bytes(data)
    return str(path)


def outputs_of(api, reader, **arguments):
    outputs = getattr(api.fn.readers, reader)(**arguments)
    return tuple(outputs.values() if isinstance(outputs, dict) else outputs if isinstance(outputs, list) else [outputs])


def reading(reader, batch_size, **arguments):
    pipe = stoker.Pipeline(batch_size, 1, None, exec_async=False, exec_pipelined=False, prefetch_queue_depth=1)
    with pipe:
        pipe.set_outputs(*outputs_of(stoker, reader, name="reader", **arguments))
    pipe.build()
    return pipe


def read_all(reader, **arguments):
    """One epoch, as a tuple for each sample: bytes for rows of uint8, and otherwise lists."""
    with reading(reader, 1, **arguments) as pipe:
        epoch = [[np.array(output[0]) for output in pipe.run()] for _ in range(pipe.epoch_size("reader"))]
    return [tuple(a.tobytes() if (a.dtype, a.ndim) == (np.uint8, 1) else a.tolist() for a in row) for row in epoch]


def failures(reader, batch_size, **arguments):
    """What is said of each bad sample of the first batch."""
    with reading(reader, batch_size, **arguments) as pipe, pytest.raises(stoker.errors.SampleError) as caught:
        pipe.run()
    return {failure.sample: f"{failure.source}: {failure.cause}" for failure in caught.value.failures}


def dali_tool(name, *arguments):
    tool = Path(sys.executable).with_name(name)
    if not tool.exists():
        pytest.skip(f"DALI's {name} is not installed")
    subprocess.run([tool, *arguments], check=True, capture_output=True)
    return str(arguments[-1])
