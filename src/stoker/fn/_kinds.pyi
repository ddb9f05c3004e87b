"""The types that the generated stubs give to operators' arguments."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from stoker._data.dtypes import DALIDataType

Array: TypeAlias = np.ndarray[Any, Any]
Bool: TypeAlias = bool | int | np.bool_
Int: TypeAlias = int | np.integer[Any]
Float: TypeAlias = float | np.floating[Any] | np.integer[Any]
Path: TypeAlias = str | bytes | PathLike[Any]
DataType: TypeAlias = DALIDataType | np.dtype[Any] | type

Bools: TypeAlias = Bool | Sequence[Bool] | Array
Ints: TypeAlias = Int | Sequence[Int] | Array
Floats: TypeAlias = Float | Sequence[Float] | Array
Paths: TypeAlias = Path | Sequence[Path] | Array
DataTypes: TypeAlias = DataType | Sequence[DataType]
