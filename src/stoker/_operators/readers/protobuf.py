"""Protobuf fields, for a whole batch of messages at once."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._operators.readers.pieces import Records, new_pieces


class FieldKind(IntEnum):
    """As in protobuf.cpp."""

    STRINGS = 1  # repeated: the first is found
    FLOATS = 2
    VARINTS = 3
    DOUBLES = 4
    BYTES = 5


_KINDS = {DALIDataType.FLOAT: FieldKind.FLOATS, DALIDataType.FLOAT64: FieldKind.DOUBLES}


def survey(messages: np.ndarray, schema: Mapping[int, FieldKind]) -> dict[int, np.ndarray]:
    """A piece for each field number and message. A message that is malformed gets a fault."""
    kinds = np.zeros(max(schema) + 1, np.uint8)
    kinds[list(schema)] = list(schema.values())
    fields = new_pieces(len(messages), len(kinds))
    _native.survey_fields(messages, kinds, fields)
    return {number: fields[:, number] for number in schema}


def find_members(messages: np.ndarray, wanted: int) -> np.ndarray:
    """The first `wanted` strings or messages in field 1 of each message, whose `count` becomes how many it has."""
    members = new_pieces(len(messages), wanted)
    _native.find_members(messages, wanted, members)
    return members


def decode_numbers(records: Records, fields: np.ndarray, number: int, target: Batch) -> Batch:
    """Fills the start of each sample with a field's values. The caller has made sure that they fit."""
    kind = _KINDS.get(target.dtype, FieldKind.VARINTS)
    step = _native.decode_numbers(np.ascontiguousarray(fields), number, int(kind), target.itemsize, target.addresses)
    records.call.lane.submit_small(step)
    return target


def read_numbers(records: Records, fields: np.ndarray, number: int, dtype: DALIDataType) -> Batch:
    """All of a field's values, in one dimension."""
    return decode_numbers(records, fields, number, records.allocate(fields["count"], dtype))
