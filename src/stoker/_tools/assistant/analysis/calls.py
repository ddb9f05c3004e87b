"""The values of calls. A function of the same file is followed with its caller's arguments."""

from dataclasses import dataclass, field

import libcst as cst
from libcst.helpers import get_full_name_for_node

from stoker._tools.assistant.analysis import declarations, library
from stoker._tools.assistant.analysis.expressions import Expressions
from stoker._tools.assistant.analysis.values import (
    PLAIN,
    UNKNOWN,
    Arguments,
    FlowState,
    Identity,
    Kind,
    KnownValue,
    constant,
    join_all,
    merge,
)
from stoker._tools.assistant.names import DYNAMIC, FN, OPS, Names, canonical, is_under

Function = cst.FunctionDef | cst.Lambda
_DEEPEST_CALL = 6
_TRANSPARENT_DECORATORS = ("torch.no_grad", "torch.inference_mode", "builtins.staticmethod")
_TYPE_TESTS = ("builtins.isinstance", "builtins.hasattr", "builtins.type", "builtins.getattr")
_PURE = ("builtins.str", "builtins.len", "builtins.print", "os.path", "os.fspath", "pathlib.Path", "stoker")
_NUMERIC = ("builtins.int", "builtins.float", "builtins.min", "builtins.max", "builtins.round")
_WRAPPERS = (
    "builtins.iter",
    "itertools.islice",
    "tqdm.tqdm",
    "tqdm.auto.tqdm",
    "tqdm.notebook.tqdm",
    "rich.progress.track",
)
COUNTERS = ("builtins.range", "itertools.count", "tqdm.trange", "tqdm.auto.trange")
_ANNOTATIONS = {f"{DYNAMIC}.Batch": Kind.BATCH, f"{DYNAMIC}.Tensor": Kind.TENSOR}
_NUMBER = PLAIN.but(shape=())


@dataclass
class Frame:
    function: Function
    returns: list[tuple[KnownValue, FlowState]] = field(default_factory=list)
    yields: list[KnownValue] = field(default_factory=list)


def decorators_of(names: Names, function: Function | cst.ClassDef) -> list[str | None]:
    expressions = [one.decorator for one in getattr(function, "decorators", ())]
    return [names.resolve(one.func if isinstance(one, cst.Call) else one) for one in expressions]


class Calls(Expressions):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self.frames: list[Frame] = []
        self.followed: set[cst.CSTNode] = set()
        self._uses_dynamic = any(is_under(canonical(name), DYNAMIC) for name in names.imported)
        self._own_methods = {node.name.value for node in names.parents if isinstance(node, cst.FunctionDef)}

    def run_body(self, function: Function) -> None:
        raise NotImplementedError

    def follow(self, function: Function, arguments: Arguments, call: cst.CSTNode) -> KnownValue:
        self.followed.add(function)
        self._bind(function.params, arguments)
        frame, context, facts = Frame(function), self.context, dict(self.state.facts)
        self.frames.append(frame)
        self.context += (call,)
        before = self.state.copy()
        self.run_body(function)
        frame.returns.append((constant(None), self.state))
        self.frames.pop()
        returns = [(value, state) for value, state in frame.returns if state.is_reached]
        self.state, self.context = merge([state for _, state in returns] or [before]), context
        scope = self.names.scopes.get(function.params)
        self.state.variables = {key: value for key, value in self.state.variables.items() if key[0] is not scope}
        if frame.yields:
            self.state.facts = facts  # a generator has not run yet
            return KnownValue(Kind.STREAM, items=(join_all(frame.yields),))
        return join_all(value for value, _ in returns)

    def instantiate(self, definition: cst.ClassDef, arguments: Arguments, call: cst.CSTNode) -> KnownValue:
        instance = KnownValue(Kind.INSTANCE, identity=Identity(call, self.context), source=definition)
        self._call_method(instance, "__init__", arguments, call)
        return instance

    def _call_method(self, instance: KnownValue, name: str, arguments: Arguments, call: cst.CSTNode) -> KnownValue:
        assert isinstance(instance.source, cst.ClassDef)
        for method in instance.source.body.body:
            if isinstance(method, cst.FunctionDef) and method.name.value == name:
                return self._call_own(KnownValue(Kind.FUNCTION, source=method, items=(instance,)), arguments, call)
        return UNKNOWN

    def _bind(self, parameters: cst.Parameters, arguments: Arguments) -> None:
        positional = [*parameters.posonly_params, *parameters.params]
        given = dict(zip(positional, arguments.positional, strict=False))
        for parameter in (*positional, *parameters.kwonly_params):
            value = given.get(parameter) or arguments.named.get(parameter.name.value)
            if value is None:
                is_literal = isinstance(parameter.default, cst.BaseNumber | cst.SimpleString | cst.Tuple)
                is_literal |= getattr(parameter.default, "value", None) in ("None", "True", "False")
                value = (
                    self.evaluate(parameter.default)
                    if parameter.default and is_literal and not arguments.is_open
                    else UNKNOWN
                )
                value = PLAIN if value is UNKNOWN and isinstance(parameter.default, cst.BaseNumber) else value
            if value.kind in (Kind.UNKNOWN, Kind.DATA) and parameter.annotation:
                value = self.annotated(value, parameter.annotation)
            self.store(parameter.name, value)
        for rest in (parameters.star_arg, parameters.star_kwarg):
            if isinstance(rest, cst.Param):
                self.store(rest.name, KnownValue(depends_on=self.loops))

    def annotated(self, value: KnownValue, annotation: cst.Annotation) -> KnownValue:
        name = self.names.resolve(annotation.annotation)
        if name in ("builtins.int", "builtins.float"):
            return value.but(kind=Kind.PLAIN)
        return value.but(kind=_ANNOTATIONS.get(name or "", value.kind))

    def _of_Yield(self, node: cst.Yield) -> KnownValue:
        if isinstance(node.value, cst.From):
            value = self.member_of(self.evaluate(node.value.item))
        else:
            value = self.evaluate(node.value) if node.value else UNKNOWN
        if self.frames:
            self.frames[-1].yields.append(value)
        return UNKNOWN

    def _of_Call(self, node: cst.Call) -> KnownValue:
        callee, arguments = self.evaluate(node.func), Arguments([], {})
        for argument in node.args:
            value = self.evaluate(argument.value)
            arguments.is_open |= bool(argument.star)
            if argument.keyword:
                arguments.named[argument.keyword.value] = value
            elif not arguments.is_open:
                arguments.positional.append(value)
        name = self.names.resolve(node.func)
        if callee.kind is Kind.FUNCTION:
            result = self._call_own(callee, arguments, node)
        elif callee.kind is Kind.CLASS and isinstance(callee.source, cst.ClassDef):
            result = self.instantiate(callee.source, arguments, node)
        elif callee.kind is Kind.INSTANCE:
            result = self._call_method(callee, "__call__", arguments, node)
        elif callee.kind is Kind.READER and not arguments.is_open:
            self.history.begin(callee.identity, self.state)
            result = self.history.item(callee, arguments.get("batch_size"), is_call=True)
        elif name:
            result = self._call_library(name, arguments, node)
        elif isinstance(node.func, cst.Attribute):
            result = self._call_attribute(node.func, arguments, node)
        else:
            result = UNKNOWN
        if not any(is_under(name, pure) for pure in (*_PURE, *_NUMERIC)):
            is_shuffle = (get_full_name_for_node(node.func) or "").endswith("shuffle")
            for given in (argument.value for argument in node.args):
                if is_shuffle or (isinstance(given, cst.Name) and self.latest[given].kind is Kind.SEQUENCE):
                    self.may_change(given)
            if result.kind is Kind.UNKNOWN:
                result = result.but(depends_on=self.loops)
        return result

    def _call_own(self, callee: KnownValue, arguments: Arguments, call: cst.CSTNode) -> KnownValue:
        function = callee.source
        if not isinstance(function, Function) or getattr(function, "asynchronous", None):
            return UNKNOWN
        decorators = decorators_of(self.names, function)
        if "stoker.pipeline_def" in decorators:
            return KnownValue(Kind.PIPELINE)
        is_too_deep = len(self.frames) > _DEEPEST_CALL or any(frame.function is function for frame in self.frames)
        if is_too_deep or any(decorator not in _TRANSPARENT_DECORATORS for decorator in decorators):
            return UNKNOWN
        bound = [] if "builtins.staticmethod" in decorators else list(callee.items)
        return self.follow(function, Arguments(bound + arguments.positional, arguments.named, arguments.is_open), call)

    def _call_library(self, name: str, arguments: Arguments, call: cst.Call) -> KnownValue:
        found, identity = declarations.find(name), Identity(call, self.context)
        first = arguments.positional[0] if arguments.positional else UNKNOWN
        if found and found.root == DYNAMIC and found.is_reader:
            return self.history.make_reader(identity, arguments, self.state)
        if found and found.root != OPS:
            return library.operator_result(found, arguments, call)
        if name.startswith(f"{DYNAMIC}.readers."):  # misspelled, or unknown
            return self.history.make_reader(identity, arguments, self.state)
        if name == f"{DYNAMIC}.checkpoint.Checkpoint":
            return self.history.make(Kind.CHECKPOINT, identity, self.state)
        if is_under(name, FN):
            return KnownValue(Kind.OUTPUTS, items=(KnownValue(Kind.NODE),))
        if name in _TYPE_TESTS and call.args and isinstance(tested := call.args[0].value, cst.Name):
            self.store(tested, KnownValue(depends_on=first.depends_on))  # the code allows for several types
        if name in COUNTERS:
            is_once = len(arguments.positional) == 1 and first.integer in (0, 1)
            return KnownValue(Kind.STREAM, items=(_NUMBER,), is_counter=not is_once, source=call)
        if name in _NUMERIC:
            is_number = name in ("builtins.int", "builtins.float")
            changes_in = frozenset().union(*(value.changes_in for value in arguments.positional))
            return (_NUMBER if is_number else UNKNOWN).but(changes_in=changes_in)
        if first.kind is Kind.SEQUENCE and name == "builtins.enumerate":
            return first.but(items=tuple(KnownValue(Kind.SEQUENCE, items=(_NUMBER, item)) for item in first.items))
        if first.kind is Kind.STREAM:
            return self._call_on_stream(name, first, arguments)
        return library.function_result(name, arguments, call)

    def _call_on_stream(self, name: str, stream: KnownValue, arguments: Arguments) -> KnownValue:
        if name == "builtins.enumerate":
            return stream.but(items=(KnownValue(Kind.SEQUENCE, items=(_NUMBER, stream.items[0])),))
        if name == "builtins.zip" and not arguments.is_open:
            members = [one.items[0] if one.kind is Kind.STREAM else UNKNOWN for one in arguments.positional]
            return stream.but(items=(KnownValue(Kind.SEQUENCE, items=tuple(members)),))
        if name == "builtins.next" and len(arguments.positional) == 1:
            return self.member_of(stream)
        if name in ("builtins.list", "builtins.tuple"):
            self.member_of(stream)
        return stream if name in _WRAPPERS else UNKNOWN

    def _call_attribute(self, attribute: cst.Attribute, arguments: Arguments, call: cst.Call) -> KnownValue:
        owner, method = self.latest[attribute.value], attribute.attr.value
        if method == "next_epoch":
            is_likely = self._uses_dynamic and method not in self._own_methods and "batch_size" in arguments.named
            if owner.kind is Kind.READER or (owner.kind is Kind.UNKNOWN and is_likely):
                return self.history.next_epoch(owner, arguments, call, self.context, self.state)
        if owner.kind in (Kind.READER, Kind.CHECKPOINT):
            self.history.method(owner, method, arguments, call, self.state)
            return UNKNOWN
        self.may_change(attribute.value)
        result = library.method_result(owner, method, arguments, call)
        is_in_place = owner.kind is Kind.GPU_MODEL or isinstance(self.names.parents[call], cst.Expr)
        is_moved = method in ("cuda", "to", "cpu") and Kind.GPU_MODEL in (owner.kind, result.kind)
        if is_moved and is_in_place and isinstance(attribute.value, cst.Name):
            self.store(attribute.value, result)
        return result
