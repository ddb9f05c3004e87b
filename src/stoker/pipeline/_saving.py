"""The methods of `Pipeline` that write its state or its definition, and read a definition back."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from stoker._engine.checkpoint import write_atomically
from stoker._graph.rewrites import optimize
from stoker.errors import InvalidValue, StokerError
from stoker.pipeline import _serialization
from stoker.pipeline._building import Definable, built_runner, defined_core
from stoker.pipeline._dot import to_dot

FileName = str | os.PathLike[str]


class Saving(Definable):
    build: Callable[..., None]

    def checkpoint(self, filename: FileName | None = None) -> bytes:
        """The state after the last batch that the caller took, as JSON. `filename` gets a copy, atomically."""
        return _written(self._checkpoint_at(before_last=False), filename)

    def _checkpoint_at(self, before_last: bool) -> bytes:
        """`before_last` is for an iterator that has taken a batch which its caller has not had."""
        core = self._pipeline_core
        if not core.options.enable_checkpointing:
            raise StokerError("Checkpointing is off. Pass enable_checkpointing=True to the pipeline.")
        runner = built_runner(self)
        moment = runner.consumed_before if before_last else runner.consumed
        assert core.checkpointer and moment
        return core.checkpointer.save(moment).encode()

    def serialize(self, define_graph: Callable[[], Any] | None = None, filename: FileName | None = None) -> bytes:
        """The definition and any given seed, as JSON for `deserialize`. It needs neither a GPU nor the data."""
        if define_graph is not None and self._pipeline_core.outputs is not None:
            raise InvalidValue("The pipeline already has its outputs. Leave define_graph out.")
        return _written(_serialization.serialize(defined_core(self, define_graph)), filename)

    @classmethod
    def deserialize(
        cls, serialized_pipeline: str | bytes | None = None, filename: FileName | None = None, **kwargs: Any
    ) -> Self:
        """A built pipeline from what `serialize` gave, or wrote. `kwargs` are `Pipeline`'s, and replace saved ones."""
        if (serialized_pipeline is None) == (filename is None):
            raise InvalidValue("deserialize takes either serialized_pipeline or filename. Give exactly one of them.")
        pipeline = cls(**kwargs)
        pipeline.deserialize_and_build(Path(filename).read_bytes() if filename else serialized_pipeline or b"")
        return pipeline

    def deserialize_and_build(self, serialized_pipeline: str | bytes) -> None:
        """Gives this new pipeline a serialized definition, and the saved arguments that it was not given itself."""
        core, own = self._pipeline_core, self._pipeline_core.options
        if core.outputs is not None:
            raise StokerError("This pipeline is already defined. Use Pipeline.deserialize.")
        saved, core.nodes, core.outputs = _serialization.load(serialized_pipeline)
        missing = [name for name in saved if name in own.unset or getattr(own, name) is None]
        changes: dict[str, Any] = dict.fromkeys(own.unset) | {name: saved[name] for name in missing}
        core.options = dataclasses.replace(own, **changes).checked()
        self.build()

    def save_graph_to_dot_file(
        self, filename: FileName, *, show_tensors: bool = False, show_ids: bool | None = None, use_colors: bool = False
    ) -> None:
        """Writes the operators that will run, for Graphviz. `show_ids` has no effect."""
        write_atomically(filename, to_dot(optimize(defined_core(self).trace()), show_tensors, use_colors))


def _written(text: bytes, filename: FileName | None) -> bytes:
    if filename is not None:
        write_atomically(filename, text)
    return text
