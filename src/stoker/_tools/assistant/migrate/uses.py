"""The code that uses a pipeline: its runs, its PyTorch iterators, and whatever takes their results."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate import loaders, outputs
from stoker._tools.assistant.migrate.plan import Plan
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    atom,
    expression,
    find,
    is_own_attribute,
    method,
    named_arguments,
    text,
)

PIPE = "a pipeline"
_NOT_NEEDED = ("build", "start_py_workers", "close")
_SIZES = {"epoch_size": '["epoch_size_padded"]', "reader_meta": ""}


def convert_uses(plan: Plan) -> None:
    for creation in plan.definition.creations:
        _follow(plan, creation)
    if plan.epochs and "run" in plan.wants:
        raise Unsafe(plan.wants["run"], "the pipeline is both run directly and given to an iterator.")
    if not plan.epochs and "run" not in plan.wants:
        raise Unsafe(plan.definition.creations[0], "nothing in this file runs it, so its users cannot be converted.")
    if plan.epochs and "checkpoint" in plan.wants:
        raise Unsafe(plan.wants["checkpoint"], "an iterator's place in its epoch is not converted. Use ndd.checkpoint.")


def _follow(plan: Plan, start: Any) -> None:
    flow = plan.flow
    plan.supplies.add((start, PIPE))
    for use in flow.destinations(start):
        parent: Any = flow.parents[use]
        if use in plan.definition.own_uses or outputs.is_harmless(flow, use):
            continue
        if (
            plan.definition.is_block
            and isinstance(parent, cst.WithItem)
            and flow.parents[parent] is plan.definition.node
        ):
            continue
        plan.demands.append((use, PIPE))
        if isinstance(parent, cst.Attribute):
            _attribute(plan, parent)
        elif isinstance(parent, cst.WithItem):
            block = f"{plan.imports.name_for('contextlib', plan.definition.header)}.closing(THIS)"
            plan.edits.set(parent, block, lambda new, block=block: _closing(new, block))  # type: ignore[misc]
            plan.wants.setdefault("close", use)
            if parent.asname:
                _follow(plan, parent.asname.name)
        elif iterator := loaders.iterator_given(flow, use):
            loaders.convert_iterator(plan, iterator, use)
        else:
            raise Unsafe(use, f"the pipeline goes where it cannot be followed, in {flow.quoted_around(use)}.")
    if plan.definition.is_block and start is plan.definition.header:
        item = plan.definition.node.items[0]
        if item.asname:
            _follow(plan, item.asname.name)


def _closing(item: Any, template: str) -> Any:
    return item.with_changes(item=expression(template, THIS=item.item))


def _attribute(plan: Plan, node: cst.Attribute) -> None:
    flow, name, definition = plan.flow, node.attr.value, plan.definition
    call = flow.call_of(node)
    if call and name in _NOT_NEEDED:
        plan.edits.remove(call)
    elif call and name == "run":
        _run(plan, call)
    elif call and name == "reset":
        _reset(plan, call)
    elif call and name in _SIZES:
        reader = named_arguments(call, ["name"]).get("name")
        if reader is None:
            raise Unsafe(call, f"give {name} the name of a reader.")
        plan.named_readers.append((call, reader))
        plan.wants.setdefault("attributes", call)
        template = f"PIPE.{{}}.get_metadata(){_SIZES[name]}"
        change = lambda new: expression(  # noqa: E731
            template.format(plan.reader_named(reader).variable.removeprefix("self.")), PIPE=new.func.value
        )
        plan.edits.set(call, (name, definition), change)
    elif call and name == "checkpoint":
        plan.wants.setdefault("checkpoint", call)
        plan.wants.setdefault("checkpoint file" if call.args else "checkpoint", call)
    elif name in ("batch_size", "max_batch_size") and not flow.is_target(node):
        plan.wants.setdefault("attributes", node)
        plan.edits.set(node, "size", lambda new: new.with_changes(attr=cst.Name(plan.attribute("batch_size"))))
    elif definition.is_class and name not in ("define_graph", "__init__") and _is_its_own(plan, name):
        if any(
            flow.is_target(each) and text(each) == f"self.{name}"
            for s in definition.body
            for each in find(s, cst.Attribute)
        ):
            raise Unsafe(node, f"{name} is a node of the graph, which dynamic mode does not have.")
    else:
        raise Unsafe(node, f"dynamic mode has no counterpart of a pipeline's .{name}.")


def _is_its_own(plan: Plan, name: str) -> bool:
    node, flow = plan.definition.node, plan.flow
    stores = [each for each in flow.attributes[name] if is_own_attribute(each) and flow.is_target(each)]
    return bool(method(node, name)) or any(flow.is_inside(each, node) for each in stores)


def _run(plan: Plan, call: cst.Call) -> None:
    flow = plan.flow
    if call.args:
        raise Unsafe(call, "in dynamic mode, pass the data to the operators yourself.")
    loaders.check_errors_end_it(plan, call)
    if isinstance(flow.parents[call], cst.Expr):
        plan.notes.setdefault(
            "a batch that nothing looks at is no longer computed, so this line measures nothing.", call
        )
    plan.wants.setdefault("run", call)
    plan.edits.template(call, "next(PIPE)", PIPE=lambda new: new.func.value)
    outputs.follow(plan, call, outputs.OUTPUTS)


def _reset(plan: Plan, call: cst.Call) -> None:
    """It acts only once a source has ended, so that has to be certain."""
    flow = plan.flow
    if not plan.source_count:
        plan.edits.remove(call)
        return
    line = flow.enclosing(call, cst.SimpleStatementLine, cst.SimpleStatementSuite)
    siblings = list(getattr(flow.parents[line], "body", [])) if isinstance(line, cst.SimpleStatementLine) else []
    earlier = siblings[siblings.index(line) - 1] if line in siblings[1:] else None
    handler = flow.enclosing(call, cst.ExceptHandler, cst.FunctionDef)
    exits = [flow.enclosing(each, cst.ExceptHandler) for each in find(earlier, cst.Break)] if earlier else []
    is_after_loop = isinstance(earlier, cst.While) and text(earlier.test) == "True" and all(map(_ends_epoch, exits))
    if not (_ends_epoch(handler) or is_after_loop):
        raise Unsafe(call, "reset acts only after a source has ended. Call it where StopIteration is caught.")
    plan.wants.setdefault("reset", call)


def _ends_epoch(handler: Any) -> bool:
    return (
        isinstance(handler, cst.ExceptHandler)
        and handler.type is not None
        and text(atom(handler.type)) == "StopIteration"
    )
