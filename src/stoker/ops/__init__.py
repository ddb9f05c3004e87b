"""Every operator, as a class. Give arguments to the constructor, to the call, or some to each."""

import typing as _typing

from stoker._graph.namespace import populate as _populate
from stoker.ops._base import make_class as _make_class
from stoker.ops._compose import Compose as Compose
from stoker.ops._python import DLTensorPythonFunction as DLTensorPythonFunction
from stoker.ops._python import ExternalSource as ExternalSource
from stoker.ops._python import PythonFunction as PythonFunction

_populate(__name__, _make_class)

if _typing.TYPE_CHECKING:  # the classes are made on first use, where a type checker cannot see them

    def __getattr__(name: str) -> _typing.Any: ...
