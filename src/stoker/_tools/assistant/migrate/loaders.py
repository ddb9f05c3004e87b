"""The PyTorch iterators. The converted pipeline takes their place, and gives the same lists of dictionaries."""

from functools import partial
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import LOOPS, Flow
from stoker._tools.assistant.migrate.outputs import function_given, is_harmless
from stoker._tools.assistant.migrate.plan import Epochs, Plan
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    atom,
    expression,
    find,
    named_arguments,
    only,
    text,
    walk,
)

LOADER = "an iterator"
_PLUGIN = "stoker.plugin.pytorch."
_GENERIC, _CLASSIFICATION = f"{_PLUGIN}DALIGenericIterator", f"{_PLUGIN}DALIClassificationIterator"
_LATER = "size reader_name auto_reset fill_last_batch dynamic_shape last_batch_padded last_batch_policy"
_WRAPPERS = ("builtins.enumerate", "tqdm.tqdm", "tqdm.auto.tqdm", "rich.progress.track")
_CUT_SHORT = ("builtins.zip", "builtins.iter", "itertools.islice")


def iterator_given(flow: Flow, use: Any) -> cst.Call | None:
    parent = flow.parents[use]
    if isinstance(parent, cst.Element) and len(flow.parents[parent].elements) == 1:  # type: ignore[attr-defined]
        parent = flow.parents[flow.parents[parent]]
    call = flow.parents.get(parent)
    is_ours = isinstance(call, cst.Call) and flow.names.resolve(call.func) in (_GENERIC, _CLASSIFICATION)
    return call if is_ours else None  # type: ignore[return-value]


def convert_iterator(plan: Plan, call: cst.Call, pipe: Any) -> None:
    flow = plan.flow
    is_generic = flow.names.resolve(call.func) == _GENERIC
    order = ["pipelines", *["output_map"] * is_generic, *_LATER.split()]
    given = named_arguments(call, order)
    constant = partial(flow.constant, given)
    policy = {None: "FILL", True: "FILL", False: "PARTIAL"}[constant("fill_last_batch", None)]
    if "last_batch_policy" in given and constant("fill_last_batch", None) is None:
        policies = {flow.names.resolve(each) or "" for each in flow.origins(given["last_batch_policy"])}
        owner, _, policy = policies.pop().rpartition(".")
        if policies or not owner.endswith("LastBatchPolicy"):
            raise Unsafe(
                given["last_batch_policy"], "the policy must be a constant, since it decides the loop's shape."
            )
    reader_name = constant("reader_name", None)
    size = "shard" if reader_name else None
    if not reader_name and "size" in given:
        origin, *others = flow.origins(given["size"])
        if (
            isinstance(origin, cst.Call)
            and text(origin.func) == f"{text(pipe)}.epoch_size"
            and origin.args
            and not others
        ):
            size, (reader_name, *_) = "data set", flow.values(origin.args[0].value)
        elif (count := constant("size", -1)) > 0:
            size = str(count)
    keys = tuple(constant("output_map", ["data", "label"]))
    epochs = Epochs(keys, policy if size else "FILL", size, reader_name, bool(constant("last_batch_padded", False)))
    if plan.epochs not in (None, epochs):
        raise Unsafe(call, "the iterators of this pipeline differ in their names, sizes or policies. Make them alike.")
    plan.epochs = epochs
    plan.iterators.append(call)
    if constant("auto_reset", False) in (True, "yes"):
        plan.wants.setdefault("timely reset", call)

    def change(new: cst.Call) -> Any:
        pipes = named_arguments(new, order)["pipelines"]
        return pipes.elements[0].value if isinstance(pipes, cst.List | cst.Tuple) else pipes

    plan.edits.set(call, "iterator", change)
    _skip_variable(plan, call, pipe)
    _follow(plan, call)


def _skip_variable(plan: Plan, call: cst.Call, pipe: Any) -> None:
    """`pipe = make(); pipe.build(); loader = Iterator(pipe)` becomes `loader = Make()`."""
    flow = plan.flow
    binders = flow.binders(pipe) if isinstance(pipe, cst.Name) else []
    creation = flow.assigned(binders[0]) if len(binders) == 1 and isinstance(binders[0], cst.Name) else None
    if creation not in plan.definition.creations or plan.definition.is_block:
        return
    first, last = (flow.enclosing(each, cst.SimpleStatementLine) for each in (creation, call))
    siblings = list(flow.parents[first].body) if first and only(first) else []  # type: ignore[attr-defined]
    if last not in siblings or getattr(only(last), "value", None) is not call or len(only(first).targets) > 1:
        return
    between = siblings[siblings.index(first) + 1 : siblings.index(last)]
    is_used = any(not any(flow.is_inside(use, each) for each in (call, *between)) for use in flow.readers(binders[0]))
    if not is_used and all(only(line) and text(only(line)) == f"{pipe.value}.build()" for line in between):
        plan.edits.remove(only(first))
        plan.edits.changes[call] = "iterator", lambda new: plan.edits.rewritten(creation)


def _follow(plan: Plan, call: cst.Call) -> None:
    flow = plan.flow
    plan.supplies.add((call, LOADER))
    passes = []
    for use in flow.destinations(call):
        parent: Any = flow.parents[use]
        function = function_given(flow, use)
        if is_harmless(flow, use):
            continue
        if isinstance(parent, cst.Attribute):
            plan.demands.append((use, LOADER))
            _attribute(plan, parent)
        elif function == "builtins.len":
            plan.wants.setdefault("length", use)
        elif function == "builtins.next":
            plan.demands.append((use, LOADER))
            plan.edits.set(parent, "iter", lambda new: new.with_changes(value=expression("iter(IT)", IT=new.value)))
            passes.append((use, False))
        else:
            passes.append((use, _is_whole_pass(plan, use)))
    for use, is_whole in passes:
        check_errors_end_it(plan, use)
        if not is_whole and (len(passes) > 1 or _may_repeat(flow, use, call)):
            raise Unsafe(
                use, "this can stop in mid-epoch. The iterator would then go on, where next_epoch starts afresh."
            )


def _attribute(plan: Plan, node: cst.Attribute) -> None:
    name, call = node.attr.value, plan.flow.call_of(node)
    if name == "reset" and call:
        plan.wants.setdefault("timely reset", call)
        plan.edits.remove(call)
    elif name in ("size", "_size") and not plan.flow.is_target(node):
        plan.wants.setdefault("size", node)
        plan.edits.set(node, "size", lambda new: new.with_changes(attr=cst.Name(plan.attribute("epoch_size"))))
    elif name == "batch_size":
        plan.edits.set(node, "size", lambda new: new.with_changes(attr=cst.Name(plan.attribute("batch_size"))))
    else:
        raise Unsafe(node, f"dynamic mode has no counterpart of an iterator's .{name}.")


def _is_whole_pass(plan: Plan, use: Any) -> bool:
    flow = plan.flow
    parent: Any = flow.parents[use]
    outer: Any = flow.parents[parent]
    function = (flow.names.resolve(outer.func) or "") if isinstance(parent, cst.Arg) else ""
    if function in _WRAPPERS:
        if function != "builtins.enumerate":
            plan.wants.setdefault("length for a progress bar", use)
        later = [each for each in flow.destinations(outer) if not isinstance(flow.parents[each], cst.Attribute)]
        return all(_is_whole_pass(plan, each) for each in later)
    if function in _CUT_SHORT:
        later = list(flow.destinations(outer))
        if function == "builtins.iter" and any(function_given(flow, each) != "builtins.next" for each in later):
            raise Unsafe(use, "this iterator is used in ways that cannot be followed.")
        return False
    if isinstance(parent, cst.CompFor) or function == "builtins.list":
        return not isinstance(outer, cst.GeneratorExp) or function_given(flow, outer) in (
            "builtins.sum",
            "builtins.list",
        )
    if not (isinstance(parent, cst.For) and parent.iter is use):
        raise Unsafe(use, f"the iterator goes where it cannot be followed, in {flow.quoted_around(use)}.")
    breaks = [each for each in find(parent.body, cst.Break) if flow.enclosing(each, cst.For, cst.While) is parent]
    return not breaks and not any(isinstance(each, cst.Return | cst.Yield) for each in walk(parent.body))


def _may_repeat(flow: Flow, use: Any, made: cst.Call, depth: int = 0) -> bool:
    """Whether this place can be reached twice for one iterator."""
    for outer in flow.names.ancestors(use):
        if flow.is_inside(made, outer):
            return False
        if isinstance(outer, LOOPS) and not (hasattr(outer, "iter") and flow.is_inside(use, outer.iter)):
            return True
        if isinstance(outer, cst.BaseComp) and not flow.is_inside(use, outer.for_in.iter):
            return True
        if isinstance(outer, cst.FunctionDef | cst.Lambda):
            calls = flow.callers(outer) if isinstance(outer, cst.FunctionDef) else None
            return not calls or len(calls) > 1 or depth > 8 or _may_repeat(flow, calls[0], made, depth + 1)
    return False


def check_errors_end_it(plan: Plan, node: Any) -> None:
    """A pipeline goes on after an error, and a generator does not. Nor would the error be raised at this line."""
    for outer in plan.flow.names.ancestors(node):
        if isinstance(outer, cst.Try) and plan.flow.is_inside(node, outer.body):
            for handler in outer.handlers:
                caught = text(atom(handler.type)) if handler.type else ""
                ends = isinstance(only(handler.body.body[-1]) or handler.body.body[-1], cst.Raise)
                if caught not in ("StopIteration", "KeyboardInterrupt") and not ends:
                    raise Unsafe(
                        handler, "this goes on after a failed batch. Dynamic mode raises later, at its first use."
                    )
