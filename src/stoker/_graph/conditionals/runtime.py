"""What rewritten functions call. On plain values, everything here does what Python would."""

import functools
import re
import sys
import threading
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, TypeVar

from stoker._graph.conditionals.merging import Merger, Unmergeable
from stoker._graph.conditionals.rewrite import PREFIX, RESULT
from stoker._graph.conditionals.source import rewritten
from stoker._graph.conditionals.state import Holder, find_holders, same_contents
from stoker._graph.conditionals.user_code import is_third_party, is_user_code
from stoker._graph.node import CallSite, Edge
from stoker._graph.tracing import TRACES, DataNode, as_edge, internal_node, moved
from stoker.errors import InvalidValue

F = TypeVar("F", bound=Callable[..., Any])
_OPTED_OUT = "_stoker_do_not_convert"


class _Unbound(threading.local):
    """Variables that could not be merged are unbound, since most are never read again. This has the reasons."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}


_UNBOUND = _Unbound()


def with_conditionals(function: Callable[..., Any]) -> Callable[..., Any]:
    """A pipeline's function, made able to branch on DataNodes."""

    def define(*args: Any, **kwargs: Any) -> Any:
        outer = TRACES.branch, _UNBOUND.reasons
        TRACES.branch, _UNBOUND.reasons = None, {}
        try:
            outputs = convert(function)(*args, **kwargs)
            _require_branch(None)
            return outputs
        except NameError as error:
            name = re.search(r"variable '(\w+)'", str(error))
            if name and name[1] in _UNBOUND.reasons:
                raise InvalidValue(_UNBOUND.reasons[name[1]]) from error
            raise
        finally:
            TRACES.branch, _UNBOUND.reasons = outer

    return define


def do_not_convert(func: F | None = None) -> Any:
    """Marks a function that `enable_conditionals=True` must leave as it is, along with whatever it calls."""
    if func is None:
        return do_not_convert
    try:
        setattr(func, _OPTED_OUT, True)
    except (AttributeError, TypeError):
        return functools.wraps(func)(lambda *args, **kwargs: func(*args, **kwargs))
    return func


def convert(target: Any) -> Any:
    """What to call in place of `target`."""
    kind = type(target)
    if kind is FunctionType:
        if _OPTED_OUT in vars(target):
            return target
        if is_user_code(target):
            return rewritten(target, sys.modules[__name__])
        return functools.partial(_call_library, target) if is_third_party(target) else target
    if kind is MethodType:
        return MethodType(convert(target.__func__), target.__self__)
    if kind is functools.partial and _OPTED_OUT not in vars(target):
        return functools.partial(convert(target.func), *target.args, **target.keywords)
    if target is map or target is functools.reduce:
        return lambda function, *rest, **options: target(convert(function), *rest, **options)
    if target is locals or target is vars:
        return lambda *of: target(*of) if of else _own_variables(sys._getframe(1).f_locals)
    call = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    if type(call) is FunctionType and (is_user_code(call) or is_third_party(call)):
        opted_out = hasattr(kind, _OPTED_OUT) or _OPTED_OUT in getattr(target, "__dict__", ())
        return target if opted_out else MethodType(convert(call), target)
    return target


def _call_library(function: FunctionType, /, *args: Any, **kwargs: Any) -> Any:
    """A library that is handed a node may pass it on to the user's code, as torch.nn.Module does to `forward`."""
    if _holds_node([*args, *kwargs.values()], depth=3):
        function = rewritten(function, sys.modules[__name__], calls_only=True)
    return function(*args, **kwargs)


def _holds_node(value: Any, depth: int) -> bool:
    kind = type(value)
    if depth and issubclass(kind, list | tuple | dict):
        return any(_holds_node(item, depth - 1) for item in (value.values() if issubclass(kind, dict) else value))
    return kind is DataNode


def _own_variables(variables: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if not name.startswith(PREFIX)}


class If:
    """One run of an `if` statement. On a DataNode it enters both branches, each from the state before the `if`."""

    def __init__(self, test: Any, mentions: Callable[[], Any], exit_keyword: str | None) -> None:
        self._branches: _Branches | None = None
        if not isinstance(test, DataNode):
            self._holds = bool(test)
            return
        if exit_keyword:
            where = " inside a loop, `with` or `try`" * (exit_keyword == "return")
            message = (
                f"`{exit_keyword}`{where} cannot depend on a DataNode, since every sample must reach the end of the "
                "`if`. Assign to a variable in the branches instead."
            )
            raise InvalidValue(CallSite.here("if").locate(message))
        self._branches = _Branches(test, "if", mentions)

    def enter_true(self) -> bool:
        return self._branches is not None or self._holds

    def enter_false(self) -> bool:
        if self._branches is None:
            return not self._holds
        self._branches.switch()
        return True

    def leave(self) -> None:
        if self._branches is not None:
            self._branches.merge()


def choose(test: Any, if_true: Callable[[], Any], if_false: Callable[[], Any], spelling: str = "if") -> Any:
    if not isinstance(test, DataNode):
        return if_true() if test else if_false()
    branches = _Branches(test, spelling, if_true, if_false)
    first = if_true()
    branches.switch()
    return branches.merge(first, if_false())


def and_(left: Any, right: Callable[[], Any], as_test: bool) -> Any:
    """With `as_test` only the result's truth matters, so the operands need not share a type."""
    if not isinstance(left, DataNode):
        return right() if left else False if as_test else left
    return _logical(left, right, "and", as_test)


def or_(left: Any, right: Callable[[], Any], as_test: bool) -> Any:
    if not isinstance(left, DataNode):
        return (True if as_test else left) if left else right()
    return _logical(left, right, "or", as_test)


def not_(value: Any) -> Any:
    return choose(value, lambda: False, lambda: True, "not")


def _logical(left: DataNode, right: Callable[[], Any], keyword: str, as_test: bool) -> Any:
    def evaluated() -> Any:
        return choose(right(), lambda: True, lambda: False, keyword) if as_test else right()

    def skipped() -> Any:
        return keyword == "or" if as_test else left

    evaluated.__wrapped__ = right  # type: ignore[attr-defined]  # so that what it changes is found
    if_true, if_false = (evaluated, skipped) if keyword == "and" else (skipped, evaluated)
    return choose(left, if_true, if_false, keyword)


class _Branches:
    """Traces the true side, then after `switch` the false side, and then merges what they changed."""

    def __init__(self, test: DataNode, spelling: str, *code: Callable[[], Any]) -> None:
        self._site = site = CallSite.here(spelling)
        self._split = internal_node("_branch", "cpu", [moved(as_edge(test, site), "cpu", site)], site)
        self._holders = find_holders(code)
        self._before = self._if_true = self._read()
        TRACES.branch = Edge(self._split, 0)

    def switch(self) -> None:
        _require_branch(Edge(self._split, 0))
        self._if_true = self._read()
        for holder, before, after in zip(self._holders, self._before, self._if_true, strict=True):
            if not same_contents(before, after):
                holder.write(before)
        TRACES.branch = Edge(self._split, 1)

    def merge(self, true_result: Any = None, false_result: Any = None) -> Any:
        _require_branch(Edge(self._split, 1))
        TRACES.branch = self._split.branch
        outcomes = list(zip(self._holders, self._if_true, self._read(), strict=True))
        merger = Merger(
            self._split, {holder.container: (a, b) for holder, a, b in reversed(outcomes) if holder.container}
        )
        try:
            for holder, a, b in outcomes:
                if not same_contents(a, b):
                    holder.write(self._merge_holder(merger, holder, a, b))
            return merger.merge(true_result, false_result, "the value")
        except Unmergeable as error:
            raise InvalidValue(self._site.locate(str(error))) from None

    def _merge_holder(self, merger: Merger, holder: Holder, a: Any, b: Any) -> Any:
        if holder.is_variable and holder.label == RESULT:
            return {RESULT: merger.merge(a[RESULT], b[RESULT], "the returned value")}
        try:
            return merger.merge_items(a, b, holder.label, holder.prefix)
        except Unmergeable as error:
            if not holder.is_variable:
                raise
            reason = self._site.locate(str(error))
            if a and b:
                _UNBOUND.reasons[holder.label] = reason
            else:  # an inner `if` may have unbound it, and knows better why
                _UNBOUND.reasons.setdefault(holder.label, reason)
            return {}

    def _read(self) -> list[Any]:
        return [holder.read() for holder in self._holders]


def _require_branch(expected: Edge | None) -> None:
    if TRACES.branch is not None and TRACES.branch != expected:
        message = "an exception left one of its branches, and was caught. Catch it inside the branch, or not at all."
        raise InvalidValue(TRACES.branch.node.locate(message))
