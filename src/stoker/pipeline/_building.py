"""Takes a pipeline from its definition to its runner, when either is first needed."""

import weakref
from collections.abc import Callable
from typing import Any

from stoker._engine.runner import Runner
from stoker._graph.tracing import TRACES
from stoker.pipeline._core import Core, Frame, as_outputs


class Definable:
    """The methods of `Pipeline` that are for subclasses to override."""

    _pipeline_core: Core

    def define_graph(self) -> Any:
        """A subclass may call operators here, and return the outputs."""
        raise NotImplementedError("Override define_graph, or define the pipeline with pipeline_def or set_outputs.")

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` here, or raise StopIteration. It is called before each batch starts."""


# These are functions, so that no name in a subclass can replace them.


def defined_core(pipeline: Definable, define_graph: Callable[[], Any] | None = None) -> Core:
    core = pipeline._pipeline_core
    with core.lock:
        if core.outputs is None and (define_graph or overrides(pipeline, "define_graph")):
            traced_before = len(core.nodes)
            TRACES.stack.append(Frame(pipeline, core.nodes))
            try:
                if outputs := as_outputs((define_graph or pipeline.define_graph)()):
                    core.set_outputs(outputs)
            except BaseException:
                del core.nodes[traced_before:]
                raise
            finally:
                TRACES.stack.pop()
    return core


def built_runner(pipeline: Definable) -> Runner:
    core = pipeline._pipeline_core
    with core.lock:
        core.check_usable()
        if core.runner:
            return core.runner
        weak: Any = weakref.proxy(pipeline)
        return defined_core(pipeline).build((lambda: weak.iter_setup()) if overrides(pipeline, "iter_setup") else None)


def overrides(pipeline: Definable, method: str) -> bool:
    return getattr(getattr(pipeline, method), "__func__", None) is not getattr(Definable, method)
