"""Every operator, as a function to call while defining a pipeline."""

import typing as _typing

from stoker._graph.namespace import populate as _populate
from stoker.external_source import external_source as _external_source
from stoker.fn._function import make_function as _make_function

_populate(__name__, _make_function)
globals()["external_source"] = _external_source  # it takes `source` by position

if _typing.TYPE_CHECKING:  # the functions are made on first use, where a type checker cannot see them
    from stoker.fn._signatures import *  # noqa: F403

    def __getattr__(name: str) -> _typing.Any: ...
