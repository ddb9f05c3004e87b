"""The type stub of the extension, from the signatures that nanobind records."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker import _native
from stoker._tools.generate.stubs import NOTICE

_START = f'''{NOTICE}
# ruff: noqa
# fmt: off
from collections.abc import Callable, Iterable, Sequence
from mmap import mmap
from typing import Any, Protocol, TypeAlias, overload
import numpy as np

Array: TypeAlias = np.ndarray
JobTable: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
Bytes: TypeAlias = np.ndarray | bytes | bytearray | memoryview | mmap
class Operand(Protocol):
    """What `name_call` reads of a tensor or a batch. Each of `memories` has a bool `exposed`."""
    count: int
    gpu: int | None
    memories: Any
'''


def native_stub() -> str:
    lines = "\n".join([_START, *_declare_members(_native), ""])
    return re.sub(r"\b(stoker\._native|collections\.abc)\.", "", lines)


def _declare_members(owner: Any) -> Iterator[str]:
    for name, member in sorted(vars(owner).items()):
        if name.startswith("_") and not (name == "__init__" and hasattr(member, "__nb_signature__")):
            continue
        if isinstance(member, type):
            yield f"class {name}:"
            yield from (f"    {line}" for line in _declare_members(member))
        elif isinstance(member, property):
            yield f"{name}: {_signatures(member.fget)[0].rpartition(' -> ')[2]}"
        elif callable(member):
            for signature in (overloads := _signatures(member)):
                yield from ["@overload"] * (len(overloads) > 1)
                yield f"{signature}: ..."
        else:
            yield f"{name}: {'np.dtype[np.void]' if isinstance(member, np.dtype) else type(member).__name__}"


def _signatures(function: Any) -> list[str]:
    return [signature for signature, *_ in function.__nb_signature__]
