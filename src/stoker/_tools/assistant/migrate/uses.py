"""Rewriting a `run` and what takes its results, where all of that is in view. Its TensorLists become batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.plan import Conversion
from stoker._tools.assistant.migrate.syntax import method, text

_OUTPUTS, _BATCH, _TENSOR = "a run's outputs", "a batch", "a tensor"
_ITEMS = {_OUTPUTS: _BATCH, _BATCH: _TENSOR}
_METHODS = {
    (_BATCH, "as_cpu"): ("DATA.cpu()", _BATCH),
    (_TENSOR, "as_cpu"): ("DATA.cpu()", _TENSOR),
    (_BATCH, "shape"): ("DATA.shape", None),
    (_TENSOR, "shape"): ("list(DATA.shape)", None),
    **{(kind, "layout"): ('(DATA.layout or "")', None) for kind in (_BATCH, _TENSOR)},
}


def convert_runs(plan: Conversion) -> None:
    flow, definition = plan.flow, plan.definition
    if any(method(each, name) for each in flow.relatives(definition.node) for name in ("run", "__next__")):
        return
    for call in filter(None, map(flow.call_of, flow.attributes["run"])):
        pipe = call.func.value  # type: ignore[attr-defined]
        if not call.args and set(flow.origins(pipe)) <= set(definition.creations):
            results = _RunResults(plan)
            if results.follow(call, _OUTPUTS) and results.are_never_anything_else():
                plan.edits.template(call, "next(PIPE)", PIPE=lambda new: new.func.value)
                for edit in results.edits:
                    edit()


class _RunResults:
    def __init__(self, plan: Conversion) -> None:
        self.plan, self.flow = plan, plan.flow
        self.edits: list[Callable[[], None]] = []
        self._kinds: dict[cst.CSTNode, str] = {}

    def are_never_anything_else(self) -> bool:
        uses = [(use, kind) for use, kind in self._kinds.items() if self.flow.is_read(use)]
        return all(self._kinds.get(each) == kind for use, kind in uses for each in self.flow.binders(use))

    def follow(self, node: Any, kind: str) -> bool:
        """Whether all that happens to it is in view, and has a counterpart."""
        if node in self._kinds:
            return True
        self._kinds[node] = kind
        flow, edits = self.flow, self.plan.edits
        parent: Any = flow.parents[node]
        outer: Any = flow.parents[parent]
        if isinstance(node, cst.Tuple | cst.List):
            return kind in _ITEMS and all(self.follow(each.value, _ITEMS[kind]) for each in node.elements)
        if flow.is_target(node):
            is_variable = isinstance(node, cst.Name) and not isinstance(parent, cst.StarredElement | cst.AugAssign)
            return is_variable and all(self.follow(use, kind) for use in flow.readers(node))
        if isinstance(parent, cst.Assign):
            return all(self.follow(each.target, kind) for each in parent.targets)
        if isinstance(parent, cst.For | cst.CompFor) and kind in _ITEMS:
            return self.follow(parent.target, _ITEMS[kind])
        if isinstance(parent, cst.Subscript) and kind in _ITEMS and isinstance(parent.slice[0].slice, cst.Index):
            self.edits += [partial(edits.wrapped.update, {node: "THIS.tensors"})] * (kind == _BATCH)
            return self.follow(parent, _ITEMS[kind])
        if isinstance(parent, cst.Attribute) and flow.call_of(parent):
            return self._method(outer, parent.attr.value, kind)
        function = flow.resolve(outer.func) if isinstance(outer, cst.Call) and len(outer.args) == 1 else None
        if (function, kind) == ("builtins.len", _BATCH):
            self.edits.append(partial(edits.template, outer, "DATA.batch_size", DATA=lambda new: new.args[0].value))
        return function in (("numpy.array", "numpy.asarray") if kind == _TENSOR else ("builtins.len",))

    def _method(self, call: Any, name: str, kind: str) -> bool:
        change = partial(self.plan.edits.template, call, DATA=lambda new: new.func.value)
        if (kind, name) in _METHODS and not call.args:
            template, result = _METHODS[kind, name]
            self.edits.append(partial(change, template))
            return result is None or self.follow(call, result)
        data = "DATA" if text(call.func.value).endswith(".as_cpu()") else "DATA.cpu()"
        numpy = partial(self.plan.name_for, "numpy", "np")
        if (kind, name, len(call.args)) == (_BATCH, "as_array", 0):
            self.edits.append(lambda: change(f"{numpy()}.array({data})"))
            return True
        self.edits.append(lambda: change(f"{numpy()}.array({data}.tensors[N])", N=lambda new: new.args[0].value))
        # On the GPU, `at` gives a tensor and not an array.
        is_tensor = any(text(self.flow.parents[use]).endswith(".as_cpu") for use in self.flow.destinations(call))
        return (kind, name, len(call.args)) == (_BATCH, "at", 1) and not is_tensor
