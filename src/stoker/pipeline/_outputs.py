"""What the caller declared about a pipeline's outputs."""

from collections.abc import Sequence
from typing import Any

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg
from stoker._graph.node import CallSite
from stoker.errors import InvalidValue
from stoker.pipeline._options import Options

_DECLARATIONS = {"dtype": (DALIDataType, None), "ndim": (int, 0), "layout": (str, None)}


def declared(options: Options, attribute: str, count: int) -> list[Any]:
    """`output_<attribute>` for each of `count` outputs. None allows anything."""
    name = f"output_{attribute}"
    given, (kind, minimum) = getattr(options, name), _DECLARATIONS[attribute]
    values = list(given) if isinstance(given, list | tuple) else [given] * count
    convert = Arg(kind, None, "", minimum=minimum, name=name).convert
    try:
        if len(values) != count:
            raise ValueError(f"'{name}' has {len(values)} entries, for {count} output(s). Give one for each, or None.")
        return [None if value is None else convert(value) for value in values]
    except (TypeError, ValueError) as error:
        raise CallSite.here("Pipeline").blame(error) from None


def expectations(options: Options, count: int) -> list[tuple[int, str, Any]]:
    return [
        (index, attribute, value)
        for attribute in _DECLARATIONS
        for index, value in enumerate(declared(options, attribute, count))
        if value not in (None, "")
    ]


def check_outputs(outputs: Sequence[Batch], expected: Sequence[tuple[int, str, Any]]) -> None:
    for index, attribute, value in expected:
        found = getattr(outputs[index], attribute)
        if found != value:
            show = repr if attribute == "layout" else str
            raise InvalidValue(
                f"Output {index} has {attribute} {show(found)}, but output_{attribute} says {show(value)}. "
                "Change the pipeline or the declaration."
            )
