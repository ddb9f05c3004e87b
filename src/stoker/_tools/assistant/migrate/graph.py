"""Converting the step, and the helpers that it calls. Its code ran once, so it must give the same for every batch."""

from dataclasses import replace
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate import branches, calls, feeds
from stoker._tools.assistant.migrate.building import atom, with_arguments, with_parameter
from stoker._tools.assistant.migrate.kinds import BATCH, PLAIN, SEVERAL, Kinds, operands
from stoker._tools.assistant.migrate.operators import operator_called
from stoker._tools.assistant.migrate.plan import Conversion, StepFrame
from stoker._tools.assistant.migrate.step import check_not_mutated, later_store, reached
from stoker._tools.assistant.migrate.syntax import Unsafe, brief, is_own_attribute, text

_USED_UP = [f"builtins.{name}" for name in ("zip", "map", "iter", "enumerate", "filter", "reversed")]
_RAN_ONCE = (cst.While, cst.Try, cst.With, cst.Match, cst.Del, cst.Global, cst.ClassDef, cst.Lambda, cst.NamedExpr)
_DEEPEST = 16


class StepConverter:
    def __init__(self, plan: Conversion) -> None:
        self.plan, self.flow = plan, plan.flow
        self.kinds = Kinds(self.flow, [node for node in reached(self.flow, plan.step) if isinstance(node, cst.Call)])

    def visit(self, node: Any, frame: StepFrame) -> None:
        children = node.children
        if isinstance(node, _RAN_ONCE):
            raise Unsafe(node, "this ran once, and would run for each batch. Move it above the operators.")
        if isinstance(node, cst.FunctionDef | cst.Raise):  # a function is converted where it is called
            return
        if isinstance(node, cst.Name | cst.Attribute | cst.Subscript) and self.flow.is_target(node):
            self._check_target(node, frame)
            children = []
        elif isinstance(node, cst.Name | cst.Attribute):
            children = self._variable(node, frame)
        elif isinstance(node, cst.Call):
            children = self._call(node, frame)
        elif isinstance(node, cst.If):
            frame = branches.convert(self.plan, self.kinds, node, frame)
        elif isinstance(node, cst.For | cst.BaseSimpleComp | cst.DictComp):
            self._check_iterable(node.iter if isinstance(node, cst.For) else node.for_in.iter, frame)
            frame = replace(frame, repeats=True)
        elif isinstance(node, cst.Subscript):
            self._subscript(node, frame)
        elif isinstance(node, cst.IfExp | cst.CompIf | cst.Assert) and self.kinds.of(node.test) - {PLAIN}:
            raise Unsafe(node.test, f"{brief(node.test)} differs from sample to sample. Use it in an `if` statement.")
        elif parts := [node.target, node.value] if isinstance(node, cst.AugAssign) else operands(node):
            self._arithmetic(node, parts, frame)
        for child in children:
            self.visit(child, frame)

    def _is_local(self, node: Any, frame: StepFrame) -> bool:
        """Whether it is a variable that is made anew for each batch."""
        binders = self.flow.binders(node) if isinstance(node, cst.Name) else [None]
        return all(isinstance(b, cst.Name) and self.flow.is_inside(b, *self.plan.step, frame.function) for b in binders)

    def _check_target(self, node: Any, frame: StepFrame) -> None:
        """define_graph often keeps its nodes on self, where nothing else looks."""
        is_allowed = isinstance(node, cst.Name) or (
            isinstance(node, cst.Subscript) and self._is_local(node.value, frame)
        )
        if is_own_attribute(node) and not isinstance(self.flow.parents[node], cst.AugAssign):
            graph = frame.function or self.plan.definition.node
            is_allowed = all(self.flow.is_inside(use, graph) for use in self.flow.readers(node))
        if not is_allowed:
            raise Unsafe(node, f"{brief(node)} was set once, and would be set again for each batch.")

    def _check_iterable(self, node: Any, frame: StepFrame) -> None:
        for origin in self.flow.origins(node):
            is_call = isinstance(origin, cst.Call) and self.flow.resolve(origin.func) in _USED_UP
            if (
                (is_call or isinstance(origin, cst.GeneratorExp))
                and origin is not node
                and not self._is_local(node, frame)
            ):
                raise Unsafe(node, f"{brief(node)} would be used up by the first batch. Make it a list.")
            if isinstance(origin, cst.Dict | cst.DictComp) and SEVERAL in self.kinds.of(node):
                raise Unsafe(node, f"{brief(node)} is a dictionary of nodes. Loop over its .values().")

    def _variable(self, node: Any, frame: StepFrame) -> list[Any]:
        """Gives what is left to visit."""
        flow, plan, is_name = self.flow, self.plan, isinstance(node, cst.Name)
        if flow.resolve(node) or (is_name and not flow.is_read(node)):
            return []
        if not is_name and self.kinds.of(node.value) - {PLAIN}:
            raise Unsafe(node, f"dynamic mode has no counterpart of .{node.attr.value} on a node.")
        if is_name and all(flow.is_inside(each, plan.definition.node, frame.function) for each in flow.binders(node)):
            return []
        for origin in (each for each in flow.origins(node) if self.kinds.of(each) - {PLAIN}):
            if not flow.is_inside(origin, plan.definition.node, frame.function):
                raise Unsafe(origin, "this node is made outside the graph. Make it where it is used.")
        check_not_mutated(plan, node)
        if self.kinds.of(node) == {PLAIN} and (store := later_store(plan, node)):
            if frame.function:
                raise Unsafe(store, f"{text(node)} changes here, and dynamic code would see the change.")
            feeds.remember(plan, node, getattr(node, "attr", node).value.lower())
            return []
        return [] if is_name else [node.value]

    def _arithmetic(self, node: Any, parts: list[Any], frame: StepFrame) -> None:
        is_logical = isinstance(node, cst.BooleanOperation) or isinstance(getattr(node, "operator", None), cst.Not)
        kinds = self.kinds.of_any(parts)
        if is_logical and BATCH in kinds and not frame.per_sample:
            raise Unsafe(node, f"{brief(node)} differs from sample to sample. Use it in an `if` statement.")
        for part in () if is_logical else parts:
            is_result = any(isinstance(each, cst.Call) for each in self.flow.origins(part))
            if self.kinds.of(part) == {SEVERAL} and is_result:
                raise Unsafe(node, "several outputs are a list in a pipeline and a tuple in dynamic mode. Unpack them.")
            if BATCH in kinds and not self.flow.is_target(part):
                calls.keep_type(self.plan, self.kinds, part)

    def _subscript(self, node: cst.Subscript, frame: StepFrame) -> None:
        kinds = self.kinds.of(node.value)
        if BATCH in kinds and len(kinds) > 1:
            raise Unsafe(node, f"{brief(node.value)} is not always a batch, so this index could mean two things.")

        def sliced(new: cst.Subscript) -> cst.Subscript:
            return new.with_changes(value=cst.Attribute(atom(new.value), cst.Name("slice")))

        is_sliced = BATCH in kinds and not frame.per_sample
        self.plan.edits.set(node, is_sliced, sliced if is_sliced else None)

    def _call(self, call: Any, frame: StepFrame) -> list[Any]:
        """Gives what is left to visit."""
        plan, called = self.plan, operator_called(self.flow, call)
        plan.traced.add(call)
        if called and called.is_feed:
            feeds.convert_feed(plan, call, called, frame)
            return []
        arguments = [each.value for each in call.args if not (called and text(each.keyword or each) == "function")]
        if call is plan.definition.set_outputs:
            return arguments
        if called:
            calls.convert_operator(plan, self.kinds, call, called, frame)
        elif function := self.flow.callee(call):
            self._helper(call, function, frame)
        elif calls.ran_once(self.flow, self.kinds, call, self._is_local(getattr(call.func, "value", None), frame)):
            self._remember_result(call, frame)
            return []
        elif isinstance(call.func, cst.Attribute) and not self.flow.resolve(call.func):
            calls.convert_method(plan, self.kinds, call)
            return [call.func.value, *arguments]
        else:
            calls.convert_function(plan, self.kinds, call, frame)
        return arguments

    def _remember_result(self, call: cst.Call, frame: StepFrame) -> None:
        """Only for an operator's argument: any other result could be an iterator, or hold nodes."""
        argument: Any = self.flow.parents[call]
        user: Any = self.flow.parents[argument]
        if frame.function or not (getattr(argument, "keyword", None) and operator_called(self.flow, user)):
            remedy = "Call it before the operators, and keep its result in a variable."
            raise Unsafe(call, f"{brief(call)} ran once, and would run for each batch. {remedy}")
        feeds.remember(self.plan, call, argument.keyword.value)

    def _helper(self, call: cst.Call, function: cst.FunctionDef, frame: StepFrame) -> None:
        plan, flow = self.plan, self.flow
        has_stars = isinstance(function.params.star_arg, cst.Param) or function.params.star_kwarg
        is_decorated = any(flow.resolve(each.decorator) != "builtins.staticmethod" for each in function.decorators)
        is_odd = has_stars or is_decorated or flow.is_generator(function) or frame.depth > _DEEPEST
        if is_odd or any(each.star for each in call.args):
            raise Unsafe(call, f"this call of {function.name.value} cannot be followed. Pass it plain arguments.")
        is_inner = flow.is_inside(function, *plan.step)
        if frame.per_sample and is_inner:
            raise Unsafe(call, f"{function.name.value} sees whole batches, and is called under a per-sample `if`.")
        inner = StepFrame(function, not is_inner, frame.per_sample, repeats=frame.repeats, depth=frame.depth + 1)
        self.visit(function.body, inner)
        if not is_inner:
            plan.changed_helpers.add(function)
        if function in plan.sized_helpers:
            name, size = plan.batch_size(inner), plan.batch_size(frame)
            plan.edits.set(function, name, lambda new: with_parameter(new, name))
            plan.edits.set(call, size, lambda new: with_arguments(new, (), **{name: size}))
