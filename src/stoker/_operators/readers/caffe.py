"""fn.readers.caffe, and what it shares with fn.readers.caffe2."""

from pathlib import Path

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.readers import protobuf
from stoker._operators.readers.containers import ContainerReader
from stoker._operators.readers.pieces import Records
from stoker._operators.readers.protobuf import FieldKind
from stoker._storage.formats import lmdb


class LmdbReader(ContainerReader):
    path = Arg(Path, REQUIRED, "The LMDB folders, or their data files.", many=True)
    image_available = Arg(bool, True, "Whether the records hold images, which are then the first output.")

    def check(self) -> None:
        super().check()
        self.check_paths("path")
        if not self.output_count:
            raise ValueError("with neither images nor labels, there is nothing to read.")

    def open(self) -> int:
        containers = self.open_files(list(map(lmdb.data_file, self.path)), lmdb.is_plain)
        indices = self.for_each_file(lambda container, warn: lmdb.load(container), containers)
        self._keys = np.concatenate([index["keys"] for index in indices])
        self._key_bounds = np.concatenate([[0], *(index["key_sizes"] for index in indices)]).cumsum()
        return self.set_records(indices)

    def describe_record(self, row: int) -> str:
        key = self._keys[self._key_bounds[row] : self._key_bounds[row + 1]].tobytes()
        return f"{self.path[self.files_of(row)]} at key {key.decode(errors='backslashreplace')}"


def image_shapes(records: Records, is_raw: np.ndarray, extents: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`extents` for a batch of raw pixels, or `sizes` for one of encoded files."""
    fills = (extents >= 0).all(axis=1) & (extents.prod(axis=1, dtype=np.float64) == sizes)
    records.refuse(is_raw & ~fills, lambda row: f"has {sizes[row]} bytes for pixels of shape {extents[row].tolist()}")
    return extents if records.commonest(is_raw, ("an encoded image", "raw pixels").__getitem__) else sizes


_CHANNELS, _HEIGHT, _WIDTH, _DATA, _LABEL, _FLOAT_DATA, _ENCODED = range(1, 8)
_DATUM = dict.fromkeys(range(1, 8), FieldKind.VARINTS) | {_DATA: FieldKind.BYTES, _FLOAT_DATA: FieldKind.FLOATS}


class Caffe(LmdbReader, name="readers.caffe"):
    """Gives the bytes of each image in LMDBs of Caffe Datum messages, and its label as one int32.

    A datum of raw pixels has the shape (channels, height, width), as Caffe stores them, and the layout "CHW". One with
    no label gives an empty array.
    """

    label_available = Arg(bool, True, "Whether to give the labels.")

    @property
    def output_count(self) -> int:
        return self.image_available + self.label_available

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        records = self.read_records(call, indices, "a Caffe Datum")
        datum, outputs = protobuf.survey(records.pieces, _DATUM), []
        if self.image_available:
            data, encoded = datum[_DATA], datum[_ENCODED]
            has_floats = (datum[_FLOAT_DATA]["count"] > 0) & (data["size"] == 0)
            records.refuse(has_floats, "holds float_data, and only bytes can be read")
            extents = np.stack([datum[field]["value"] for field in (_CHANNELS, _HEIGHT, _WIDTH)], axis=1)
            # Writers of raw pixels often leave `encoded` out, and so do some writers of files.
            fills = (extents.prod(axis=1) == data["size"]) & (data["size"] > 0)
            is_raw = np.where(encoded["count"] > 0, encoded["value"] == 0, fills)
            images = records.view(data["data"], image_shapes(records, is_raw, extents, data["size"]))
            outputs.append(images.replace(layout="CHW") if images.ndim == 3 else images)
        records.raise_if_bad()
        if self.label_available:
            is_labelled = datum[_LABEL]["count"] > 0
            outputs.append(labels := records.allocate(is_labelled.astype(np.int64), DALIDataType.INT32))
            if is_labelled.any():
                _native.write_at(int(labels.addresses[0]), datum[_LABEL]["value"][is_labelled].astype(np.int32))
        return outputs
