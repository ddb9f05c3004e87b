"""fn.readers.caffe2."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._operators.ragged import flat_values
from stoker._operators.readers import protobuf
from stoker._operators.readers.caffe import LmdbReader, image_shapes
from stoker._operators.readers.pieces import Fault, Records
from stoker._operators.readers.protobuf import FieldKind

_SINGLE, _SPARSE, _DENSE, _WEIGHTED, _NO_LABEL = range(5)
_DIMS, _DATA_TYPE, _BYTE_DATA, _STRING_DATA = 1, 2, 5, 6
_FLOAT, _INT32, _BYTE, _STRING, _INT64, _DOUBLE = 1, 2, 3, 4, 10, 13
_TYPE_NAMES = {_FLOAT: "FLOAT", _INT32: "INT32", _BYTE: "BYTE", _STRING: "STRING", _INT64: "INT64", _DOUBLE: "DOUBLE"}
# For each of Caffe2's types of number: the field that holds them, and our type.
_NUMBERS = {
    _FLOAT: (3, DALIDataType.FLOAT),
    _INT32: (4, DALIDataType.INT32),
    _DOUBLE: (9, DALIDataType.FLOAT64),
    _INT64: (10, DALIDataType.INT64),
}
_TENSOR = dict.fromkeys((_DIMS, _DATA_TYPE, 4, 10), FieldKind.VARINTS) | {
    3: FieldKind.FLOATS,
    9: FieldKind.DOUBLES,
    _BYTE_DATA: FieldKind.BYTES,
    _STRING_DATA: FieldKind.STRINGS,
}
_MOST_TENSORS, _MOST_LABELS = 1024, 1 << 24


class Caffe2(LmdbReader, name="readers.caffe2"):
    """Gives the tensors in LMDBs of Caffe2 TensorProtos messages: the image, the label, further inputs, and a box.

    An image is the bytes of a file, or raw pixels of shape (height, width, channels). The others have one dimension.
    """

    label_type = Arg(
        int,
        _SINGLE,
        "0: one number. 1: the places of ones, in a vector of `num_labels`. 2: a whole vector. "
        "3: places, and then a tensor of the float weights to put there. 4: no label.",
        choices=range(5),
    )
    num_labels = Arg(int, 1, "The length of the vector, for label types 1 and 3.", minimum=1)
    additional_inputs = Arg(int, 0, "How many more tensors follow the label. Each is an output.", minimum=0)
    bbox = Arg(bool, False, "Whether four int32 values come last, which are then the last output.")

    @property
    def output_count(self) -> int:
        return self.image_available + (self.label_type != _NO_LABEL) + self.additional_inputs + self.bbox

    def check(self) -> None:
        super().check()
        for name, most in (("additional_inputs", _MOST_TENSORS), ("num_labels", _MOST_LABELS)):
            if getattr(self, name) > most:
                raise ValueError(f"'{name}' must be at most {most}, not {getattr(self, name)}.")

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        records = self.read_records(call, indices, "a Caffe2 TensorProtos message")
        wanted = self.output_count + (self.label_type == _WEIGHTED)
        members = protobuf.find_members(records.pieces, wanted)
        counts = records.pieces["count"]
        records.refuse(counts < wanted, lambda row: f"has {counts[row]} tensor(s), but the arguments need {wanted}")
        tensors = (_Tensors(records, np.ascontiguousarray(column)) for column in members.T)

        outputs = [next(tensors).images()] if self.image_available else []
        if self.label_type != _NO_LABEL:
            labels = next(tensors).numbers("label", count=1 if self.label_type == _SINGLE else None)
            if self.label_type in (_SPARSE, _WEIGHTED):
                weights = next(tensors).numbers("weights", (_FLOAT,)) if self.label_type == _WEIGHTED else None
                labels = self._spread(records, labels, weights)
            outputs.append(labels)
        outputs += [next(tensors).numbers("additional input") for _ in range(self.additional_inputs)]
        if self.bbox:
            outputs.append(next(tensors).numbers("box", (_INT32,), count=4))
        records.raise_if_bad()
        return outputs

    def _spread(self, records: Records, labels: Batch, weights: Batch | None) -> Batch:
        counts, places = labels.shapes[:, 0], flat_values(records.call, labels)
        rows = np.repeat(np.arange(len(labels)), counts)
        is_outside = ~((places >= 0) & (places < self.num_labels) & (places == np.floor(places)))
        problem = f"has a label that is not a whole number below num_labels={self.num_labels}"
        records.refuse(np.bincount(rows[is_outside], minlength=len(labels)) > 0, problem)
        if weights is not None:
            records.refuse(weights.shapes[:, 0] != counts, "does not have one weight for each label")
        if records.causes():
            return labels
        vectors = records.allocate(
            np.full(len(labels), self.num_labels), (labels if weights is None else weights).dtype
        )
        (values := vectors.dense()).fill(0)
        values[rows, places.astype(np.int64)] = 1 if weights is None else flat_values(records.call, weights)
        return vectors


class _Tensors:
    """One TensorProto of each record."""

    def __init__(self, records: Records, messages: np.ndarray) -> None:
        self._records, self._fields = records, protobuf.survey(messages, _TENSOR)
        is_malformed = messages["fault"] != 0
        records.pieces["fault"][is_malformed] = Fault.MALFORMED
        for field in self._fields.values():
            field["count"][is_malformed] = 0
        stated = self._fields[_DATA_TYPE]
        self._types = np.where(stated["count"], stated["value"], _FLOAT)

    def _require_type(self, role: str, allowed: tuple[int, ...]) -> None:
        self._records.refuse(
            (self._types[:, None] != allowed).all(axis=1),
            lambda row: (
                f"has {_describe_type(self._types[row])} for its {role}, "
                f"not {' or '.join(map(_TYPE_NAMES.__getitem__, allowed))}"
            ),
        )

    def images(self) -> Batch:
        records, dims, is_raw = self._records, self._fields[_DIMS].copy(), self._types == _BYTE
        self._require_type("image", (_STRING, _BYTE))
        data = np.where(is_raw, self._fields[_BYTE_DATA], self._fields[_STRING_DATA])
        records.refuse(~is_raw & (data["count"] != 1), lambda row: f"has {data['count'][row]} images, not one")
        extents = np.ones((len(data), 3), np.int64)
        if is_raw.any():
            is_flat_or_deep = (dims["count"] < 2) | (dims["count"] > 3)
            records.refuse(is_raw & is_flat_or_deep, "has raw pixels that do not have 2 or 3 dimensions")
            dims["count"][is_flat_or_deep] = 0
            records.call.readable(protobuf.decode_numbers(records, dims, _DIMS, Batch.from_dense(extents)))
        return records.view(data["data"], image_shapes(records, is_raw, extents, data["size"]))

    def numbers(self, role: str, allowed: tuple[int, ...] = tuple(_NUMBERS), count: int | None = None) -> Batch:
        self._require_type(role, allowed)
        number, dtype = _NUMBERS.get(self._records.commonest(self._types, _describe_type), _NUMBERS[_FLOAT])
        counts = self._fields[number]["count"]
        if count is not None:
            self._records.refuse(counts != count, lambda row: f"has {counts[row]} value(s) for its {role}, not {count}")
        return protobuf.read_numbers(self._records, self._fields[number], number, dtype)


def _describe_type(code: int) -> str:
    return f"a tensor of type {_TYPE_NAMES.get(code, code)}"
