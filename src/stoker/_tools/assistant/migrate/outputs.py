"""What takes a run's results, which were TensorLists and are now batches."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.plan import Plan
from stoker._tools.assistant.migrate.syntax import Unsafe, atom, expression, text

OUTPUTS, BATCH, TENSOR = "a run's outputs", "a batch", "a tensor"
_TAKE_ARRAYS = ("numpy.array", "numpy.asarray", "numpy.ascontiguousarray")
_TAKE_DLPACK = ("numpy.from_dlpack", "torch.from_dlpack", "torch.utils.dlpack.from_dlpack", "jax.dlpack.from_dlpack")
_FEED = "stoker.plugin.pytorch.feed_ndarray"
_METHODS = {
    (BATCH, "shape"): "DATA.shape",
    (BATCH, "is_dense_tensor"): "(len(set(DATA.shape)) <= 1)",
    (TENSOR, "shape"): "list(DATA.shape)",
    **{(kind, "layout"): '(DATA.layout or "")' for kind in (BATCH, TENSOR)},
    **{(kind, "ndim"): "DATA.ndim" for kind in (BATCH, TENSOR)},
}


def is_harmless(flow: Flow, use: Any) -> bool:
    parent: Any = flow.parents[use]
    if isinstance(parent, cst.Comparison):
        return all(isinstance(each.operator, cst.Is | cst.IsNot) for each in parent.comparisons)
    return isinstance(parent, cst.Expr | cst.Del)


def function_given(flow: Flow, use: Any) -> str:
    """The name of what is called with it as the first argument."""
    argument: Any = flow.parents[use]
    call: Any = flow.parents[argument]
    is_first = isinstance(call, cst.Call) and call.args[:1] == (argument,) and not argument.star
    return (flow.names.resolve(call.func) or "") if is_first else ""


def follow(plan: Plan, start: Any, kind: str) -> None:
    flow = plan.flow
    if (start, kind) in plan.supplies:
        return
    plan.supplies.add((start, kind))
    for use in flow.destinations(start):
        if not is_harmless(flow, use):
            plan.demands.append((use, kind))
            if not (_as_container(plan, use, kind) or (kind != OUTPUTS and _as_data(plan, use, kind))):
                raise Unsafe(
                    use,
                    f"{flow.quoted_around(use)} takes {kind}, whose methods differ in dynamic mode. "
                    "Convert it first, as .as_cpu().as_array() does.",
                )


def _as_container(plan: Plan, use: Any, kind: str) -> bool:
    flow = plan.flow
    parent: Any = flow.parents[use]
    item, function = BATCH if kind == OUTPUTS else TENSOR, function_given(flow, use)
    call = flow.parents.get(parent)
    if isinstance(parent, cst.Arg) and isinstance(call, cst.Call) and flow.names.resolve(call.func) == "builtins.print":
        plan.notes.setdefault("a batch prints in another form.", use)
    elif kind == TENSOR:
        return False
    elif isinstance(use, cst.Tuple | cst.List):
        for each in use.elements:
            is_rest = isinstance(each, cst.StarredElement)
            if is_rest and kind != OUTPUTS:
                return False
            follow(plan, each.value, kind if is_rest else item)
    elif isinstance(parent, cst.For | cst.CompFor) and parent.iter is use:
        follow(plan, parent.target, item)
    elif function == "builtins.enumerate":
        loop: Any = flow.parents[flow.parents[parent]]
        if len(getattr(getattr(loop, "target", None), "elements", ())) != 2 or not hasattr(loop, "iter"):
            return False
        follow(plan, loop.target.elements[1].value, item)
    elif function == "builtins.len":
        if kind == BATCH:
            plan.edits.template(flow.parents[parent], "DATA.batch_size", DATA=lambda new: atom(new.args[0].value))
    elif isinstance(parent, cst.Subscript) and not flow.is_target(parent):
        is_slice = isinstance(parent.slice[0].slice, cst.Slice)
        if kind == BATCH:
            picked = lambda new: new.with_changes(value=cst.Attribute(new.value, cst.Name("tensors")))  # noqa: E731
            plan.edits.set(parent, "tensors", picked)
        follow(plan, parent, kind if is_slice else item)
    else:
        return False
    return True


def _as_data(plan: Plan, use: Any, kind: str) -> bool:
    flow, edits = plan.flow, plan.edits
    parent: Any = flow.parents[use]
    function = function_given(flow, use)
    if function in _TAKE_ARRAYS or function in (*_TAKE_DLPACK, _FEED):
        if kind == BATCH and function not in _TAKE_ARRAYS:
            joined = f"{plan.ndd}.as_tensor(DATA)"
            edits.set(parent, joined, lambda new: new.with_changes(value=expression(joined, DATA=new.value)))
        return True
    if not isinstance(parent, cst.Attribute):
        return False
    name, call = parent.attr.value, flow.call_of(parent)
    data = {"DATA": lambda new: new.func.value}
    if name == "dtype" and not call:
        edits.template(parent, "THIS.type_id")
    elif not call:
        return False
    elif name == "as_cpu":
        edits.set(parent, "cpu", lambda new: new.with_changes(attr=cst.Name("cpu")))
        follow(plan, call, kind)
    elif (kind, name) in _METHODS:
        template = _METHODS[kind, name]
        is_alone = isinstance(flow.parents[call], cst.Arg | cst.Assign | cst.Return)
        edits.template(call, template[1:-1] if is_alone and template[0] == "(" else template, **data)
    elif (kind, name) == (BATCH, "as_tensor"):
        edits.template(call, f"{plan.ndd}.as_tensor(DATA)", **data)
        follow(plan, call, TENSOR)
    elif (kind, name) == (BATCH, "as_array"):
        is_on_cpu = not plan.uses_gpu or text(use).endswith(".as_cpu()")
        edits.template(call, _as_array(plan, call, "DATA" if is_on_cpu else "DATA.cpu()"), **data)
    elif (kind, name) == (BATCH, "at") and len(call.args) == 1:
        # On the CPU it gave an array, and on the GPU a tensor. NumPy refuses the latter, so no mistake is silent.
        is_tensor = getattr(getattr(flow.parents[call], "attr", None), "value", None) == "as_cpu"
        sample = "DATA.tensors[INDEX]"
        template = sample if is_tensor else _as_array(plan, call, sample)
        edits.template(call, template, INDEX=lambda new: new.args[0].value, **data)
        if is_tensor:
            follow(plan, call, TENSOR)
    else:
        raise Unsafe(parent, f"dynamic mode has no counterpart of .{name} on {kind}.")
    return True


def _as_array(plan: Plan, call: cst.Call, template: str) -> str:
    if function_given(plan.flow, call) in _TAKE_ARRAYS:
        return template
    return f"{plan.imports.name_for('np', plan.definition.header)}.array({template})"
