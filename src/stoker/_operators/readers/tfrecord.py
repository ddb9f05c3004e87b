"""fn.readers.tfrecord."""

import math
from pathlib import Path

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, host_array
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call
from stoker._operators.ragged import places_within
from stoker._operators.readers import protobuf
from stoker._operators.readers.containers import IndexedReader
from stoker._operators.readers.features import FLOAT32, INT64, STRING, TYPE_NAMES, Feature, Features
from stoker._operators.readers.pieces import Records, new_pieces
from stoker._operators.readers.protobuf import FieldKind
from stoker._storage.formats import tfrecord

_LISTS = {STRING: FieldKind.STRINGS, FLOAT32: FieldKind.FLOATS, INT64: FieldKind.VARINTS}
_LIST_NAMES = {kind: TYPE_NAMES[dtype] for dtype, kind in _LISTS.items()}
_VALUES_FIELD = 1


class TFRecord(IndexedReader, name="readers.tfrecord"):
    """Gives a dict with a batch for each of `features`, from TFRecord files of tf.train.Example messages.

    Both checksums of every record are verified. A string comes as its bytes, and a VarLenFeature of strings has a row
    for each, padded with zeros to the record's longest. Where a record lacks a feature, a FixedLenFeature has its
    default value and a VarLenFeature is empty.
    """

    path = Arg(Path, REQUIRED, "The TFRecord files, which may be compressed with GZIP or ZLIB.", many=True)
    index_path = Arg(Path, None, "An index for each, from `stoker index`. By default, built and cached.", many=True)
    features = Features(object, REQUIRED, "The features to give, by name.")
    use_o_direct = hint(bool, False, "records are read through the system's cache")

    @property
    def output_count(self) -> int:
        return len(self.features)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self.features)

    def check(self) -> None:
        super().check()
        self.check_paths("path", "index_path")

    def open(self) -> int:
        self._features = {name: Feature(*fields) for name, fields in self.features.items()}
        self._keys = tuple(name.encode() for name in self.features)
        containers = self.open_files(self.path, tfrecord.is_plain)
        return self.set_records(self.load_indices(tfrecord.load, containers, self.index_path))

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        found = new_pieces(len(indices), len(self._keys))

        def parse(reads: np.ndarray, pieces: np.ndarray) -> list[object]:
            return [_native.unwrap_tfrecords(reads, pieces), _native.find_features(pieces, self._keys, found)]

        records = self.read_records(call, indices, "a tf.train.Example", parse)
        columns = list(zip(self._features.items(), found.T, strict=True))
        for (name, feature), values in columns:
            _check(records, name, feature, values)
        records.raise_if_bad()
        for (name, feature), values in columns:
            self._warn_if_absent(call, name, feature, values)
        return [
            (_numbers if feature.dtype != STRING else _string if feature.is_fixed else _string_rows)(
                records, feature, values
            )
            for (_, feature), values in columns
        ]

    def _warn_if_absent(self, call: Call, name: str, feature: Feature, values: np.ndarray) -> None:
        if feature.is_fixed and len(values) > 1 and not values["value"].any():
            message = f"no record of a batch has the feature {name!r}, so all get its default. Check its name."
            self.warn_once(call, f"no {name}", message)


def _check(records: Records, name: str, feature: Feature, values: np.ndarray) -> None:
    counts, kinds, volume = values["count"], values["value"], math.prod(feature.shape)
    records.refuse(
        (counts > 0) & (kinds != int(_LISTS[feature.dtype])),
        lambda row: f"holds {name!r} as {_LIST_NAMES[kinds[row]]}, not as {TYPE_NAMES[feature.dtype]}",
    )
    if feature.is_fixed and feature.default_value is None and volume:
        records.refuse(counts == 0, f"lacks {name!r}, which has no default value")
    if feature.dtype == STRING and feature.is_fixed:
        records.refuse(
            counts > 1,
            lambda row: f"has {counts[row]} strings for {name!r}, not one. Read them with VarLenFeature(string, '')",
        )
    elif feature.dtype != STRING:
        shape = list(feature.shape if feature.is_fixed else ("any", *feature.shape))
        records.refuse(
            (counts > 0) & (counts != volume) if feature.is_fixed else counts % volume != 0,
            lambda row: f"has {counts[row]} value(s) for {name!r}, which does not fit the shape {shape}",
        )


def _string(records: Records, feature: Feature, values: np.ndarray) -> Batch:
    is_missing, strings = values["count"] == 0, protobuf.find_members(values.copy(), 1)[:, 0]
    if not is_missing.any():
        return records.detached_if_small(records.view(strings["data"], strings["size"]))
    default = np.frombuffer(feature.default_value or b"", np.uint8).copy()
    addresses = np.where(is_missing, _native.address_of(default), strings["data"])
    batch = records.view(addresses, np.where(is_missing, len(default), strings["size"]))
    return batch.replace(owners=(default, batch.owners)) if len(default) else records.detached_if_small(batch)


def _string_rows(records: Records, feature: Feature, values: np.ndarray) -> Batch:
    counts = values["count"]
    strings = protobuf.find_members(values.copy(), int(counts.max(initial=0)))
    widths = strings["size"].max(axis=1, initial=0)
    batch = records.allocate(np.c_[counts, widths], DALIDataType.UINT8)
    if total := int(batch.volumes.sum()):
        host_array(int(batch.addresses[0]), (total,), np.dtype(np.uint8), batch.owners).fill(0)
        rows, places = places_within(counts)
        found, targets = strings[rows, places], batch.addresses[rows] + places * widths[rows]
        records.call.lane.submit(_native.copy_samples(targets, found["data"].copy(), found["size"].copy()))
        records.call.lane.keep(records.raw)
    return batch


def _numbers(records: Records, feature: Feature, values: np.ndarray) -> Batch:
    shapes = np.empty((len(values), len(feature.shape) + (not feature.is_fixed)), np.int64)
    shapes[:] = feature.shape if feature.is_fixed else (0, *feature.shape)
    if not feature.is_fixed:
        shapes[:, 0] = values["count"] // math.prod(feature.shape)
    batch = records.allocate(shapes, DALIDataType.INT64 if feature.dtype == INT64 else DALIDataType.FLOAT)
    if feature.is_fixed and feature.default_value is not None and not values["count"].all():
        batch.dense().reshape(len(batch), math.prod(feature.shape))[:] = feature.default_value
    return protobuf.decode_numbers(records, values, _VALUES_FIELD, batch)
