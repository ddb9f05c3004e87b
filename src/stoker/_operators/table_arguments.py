"""Arguments that may be given as rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._graph.arguments import Arg


class Table(Arg):
    """An argument whose constant may be given as rows. It is kept flat."""

    def convert(self, value: Any) -> Any:
        rows = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(rows, Sequence) and rows and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
            if len({len(row) for row in rows}) > 1:
                raise ValueError(f"the rows of '{self.name}' must be equally long.")
            rows = [entry for row in rows for entry in row]
        return super().convert(rows)


def table(kind: type, default: Any, doc: str) -> Any:
    return Table(kind, default, doc, many=True, per_sample=True)
