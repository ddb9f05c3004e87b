"""The calls in a graph's code: of operators, of the file's own functions, and of plain Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import libcst as cst

from stoker._tools.assistant.migrate import feeds, operators
from stoker._tools.assistant.migrate.kinds import (
    BATCH,
    EITHER,
    PLAIN,
    Closure,
    Frame,
    Kind,
    Many,
    is_plain,
    is_python_value,
    item_of,
    join,
    many,
)
from stoker._tools.assistant.migrate.plan import RANDOM_NOTE, unused
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    brief,
    expression,
    find,
    keywords,
    named_arguments,
    text,
    with_arguments,
    with_parameters,
)
from stoker._tools.assistant.names import OPS, is_under

if TYPE_CHECKING:
    from stoker._tools.assistant.migrate.graph import Tracer

_PURE_BUILTINS = "abs all any bool dict divmod float int isinstance len max min pow range round sorted str sum"
_PURE = (*(f"builtins.{name}" for name in _PURE_BUILTINS.split()), "math", "numpy", "itertools", "os.path.join")
_PURE += ("stoker.types", "stoker.newaxis", "stoker.tfrecord")
_IMPURE = ("numpy.random", "numpy.load", "numpy.save", "numpy.fromfile", "numpy.genfromtxt", "numpy.empty")
_PURE_METHODS = "astype copy endswith flatten format get items keys lower ravel reshape startswith tolist upper values"
_POLICIES = ("rand_augment", "auto_augment", "auto_augment_image_net", "trivial_augment_wide")
_ACROSS_SAMPLES = ("batch_permutation", "permute_batch", "pad", "mixup", "cutmix", "multi_paste", "normalize")
_DEEPEST = 16


class Calls:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.plan, self.flow = tracer, tracer.plan, tracer.flow
        self._depth = 0

    def kind(self, call: cst.Call, frame: Frame) -> Kind:
        self.plan.traced.add(call)
        called, name = operators.operator_called(self.flow, call), self.flow.names.resolve(call.func) or ""
        if called and called.is_feed:
            return feeds.convert_feed(self.plan, call, called)
        is_method = isinstance(call.func, cst.Attribute) and not (name or called or self.flow.callee(call))
        receiver = self.tracer.kind(call.func.value, frame) if is_method else None  # type: ignore[attr-defined]
        inputs = self.tracer.sequence([each for each in call.args if not each.keyword and each.star != "**"], frame)
        named = {
            text(each.keyword or each): self.tracer.kind(each.value, frame)
            for each in call.args
            if (each.keyword or each.star == "**") and not (called and text(each.keyword or each) == "function")
        }
        if called:
            return self._operator(call, called, inputs, named, frame)
        if function := self.flow.callee(call):
            return self._helper(call, function, inputs, named, frame)
        if is_method:
            return self._method(call, receiver, inputs, named, frame)
        if is_under(name, "stoker.math"):
            self._check_inputs(call, inputs)
            function_name = f"{self.plan.ndd}.math.{name.rpartition('.')[2]}"
            self.plan.edits.set(call, function_name, lambda new: new.with_changes(func=expression(function_name)))
            return BATCH
        if is_under(name, "stoker.auto_aug") and name.rpartition(".")[2] in _POLICIES:
            return self._policy(call, inputs, frame)
        if name == "stoker.types.Constant":
            return self._constant(call, frame)
        return self._plain(call, name, inputs, named)

    def _plain(self, call: cst.Call, name: str, inputs: Kind, named: dict[str, Kind]) -> Kind:
        builtin = name.removeprefix("builtins.")
        if isinstance(inputs, tuple) and inputs and all(isinstance(k, tuple | Many) or k == PLAIN for k in inputs):
            items = tuple(PLAIN if getattr(kind, "is_dict", False) else item_of(kind) for kind in inputs)
            if builtin in ("list", "tuple", "reversed", "zip", "enumerate", "len"):
                return many({"zip": items, "enumerate": (PLAIN, items[0]), "len": PLAIN}.get(builtin, items[0]))
        if not (is_plain(inputs) and all(map(is_plain, named.values()))):
            raise Unsafe(call, f"{brief(call.func)} is given a node, and what it does with it cannot be followed.")
        is_pure = any(is_under(name, root) for root in _PURE) and not name.startswith(_IMPURE)
        if not (is_pure or is_under(name, OPS)):
            raise _runs_again(call)
        return PLAIN

    def _method(self, call: Any, receiver: Kind, inputs: Kind, named: dict[str, Kind], frame: Frame) -> Kind:
        name, variable = call.func.attr.value, text(call.func.value)
        if receiver == BATCH and name in ("gpu", "cpu"):
            return BATCH
        if receiver == BATCH and name == "shape":
            added = {} if "device" in named else {"device": '"cpu"'}
            shapes = f"{self.plan.ndd}.shapes(DATA)"

            def change(new: Any) -> Any:
                return with_arguments(expression(shapes, DATA=new.func.value), (), **keywords(new), **added)

            self.plan.edits.set(call, "shapes", change)
            return BATCH
        if name in ("append", "extend") and variable in frame.own and isinstance(inputs, tuple) and len(inputs) == 1:
            item = inputs[0] if name == "append" else item_of(inputs[0])
            frame.variables[variable] = many(join(item, *[item_of(receiver)] * (receiver != ())))
            return PLAIN
        if isinstance(receiver, Many) and receiver.is_dict and name in ("values", "items"):
            return Many(receiver.item if name == "values" else (PLAIN, receiver.item))
        if not is_plain(receiver):
            raise Unsafe(call, f"dynamic mode has no counterpart of .{name}() here.")
        if name not in _PURE_METHODS.split() or not is_plain(inputs):
            raise _runs_again(call)
        return PLAIN

    def _check_inputs(self, call: cst.Call, inputs: Kind) -> None:
        given = [each for each in call.args if not each.keyword and each.star != "**"]
        is_exact = isinstance(inputs, tuple) and not any(each.star for each in given)
        for index, argument in enumerate(given):
            kind = inputs[index] if is_exact else item_of(inputs)
            if not is_plain(kind) and kind not in (BATCH, EITHER):
                raise Unsafe(argument, f"{brief(argument.value)} is not one batch. Call the operator for each.")
            self.tracer.require_same_type(argument.value, kind)

    def _operator(
        self, call: cst.Call, called: operators.Called, inputs: Kind, named: dict[str, Kind], frame: Frame
    ) -> Kind:
        plan, declaration = self.plan, called.declaration
        given = operators.all_keywords(self.flow, [*called.constructors, call])
        self._check_inputs(call, inputs)
        is_of_batches = not self.flow.is_always(given.get("batch_processing"), False)
        if frame.per_sample and (declaration.operator_name in _ACROSS_SAMPLES or is_of_batches):
            raise Unsafe(call, "this operator works across samples, so it cannot take them one by one under an `if`.")
        if "function" in given:
            plan.notes.setdefault("this function is now called in the loop, not ahead of it.", call)
        added = {}
        if BATCH not in (*(inputs if isinstance(inputs, tuple) else [item_of(inputs)]), *named.values()):
            added["batch_size"] = self.need("batch_size", call, frame)
        seeded = [operators.has_seed(self.flow, keywords(each)) for each in (*called.constructors, call)]
        if declaration.is_random:
            plan.notes.setdefault(RANDOM_NOTE, call)
            if not any(seeded):
                added |= {"rng": self.need("rng", call, frame)} if plan.is_seeded else {}
            elif seeded[-1]:
                added["rng"] = self._generator(call, frame)
            elif not all(seeded[:-1]):
                raise Unsafe(call, f"{brief(call.func)} has a seed of its own only sometimes.")
        for maker, has_seed in zip(called.constructors, seeded, strict=False):
            own = has_seed and declaration.is_random
            if own:
                self._check_drawn_once(call, frame)
                is_shared = not self.flow.is_inside(maker, plan.definition.node) or maker in plan.traced
                if is_shared or list(self.flow.destinations(maker)) != [call.func] or "checkpoint" in plan.wants:
                    raise Unsafe(maker, "this seeded operator cannot be given a generator of its own. Use fn.")
            operators.convert_call(plan, maker, {"rng": f"{plan.ndd}.random.RNG(SEED)"} if own else {}, True)
            plan.changed_helpers.add(maker)
        added = {name: code for name, code in added.items() if code != "None"}
        operators.convert_call(plan, call, added)
        return operators.outputs_of(self.flow, declaration, given, len(inputs) if isinstance(inputs, tuple) else None)

    def _check_drawn_once(self, call: cst.Call, frame: Frame) -> None:
        if frame.function or frame.repeats or frame.per_sample:
            reason = "an operator with its own seed, in a function, a loop or a per-sample `if`, needs a generator for "
            raise Unsafe(call, reason + "each use. Draw at the top of the graph, and pass the result on.")

    def _generator(self, call: cst.Call, frame: Frame) -> str:
        """Operators with equal seeds draw alike, and so do generators."""
        self._check_drawn_once(call, frame)
        name = self.plan.own(f"{text(call.func).rpartition('.')[2]}_rng", call)
        if name not in self.plan.generators:
            feeds.hoist(self.plan, keywords(call)["seed"], name, f"{self.plan.ndd}.random.RNG(VALUE)")
            self.plan.generators.append(name)
        return name

    def need(self, what: str, call: cst.Call, frame: Frame) -> str:
        """How the code of this frame spells the batch size or the generator."""
        if frame.is_helper:
            taken = {name.value for name in find(frame.function, cst.Name) if not self._is_keyword(name)}
            spelling = frame.needs.setdefault(what, unused(what, taken))
            return "None" if what == "batch_size" and frame.per_sample and frame.splits else spelling
        if what == "batch_size" and frame.per_sample:
            return "None"
        self.plan.wants.setdefault(what, call)
        if what == "batch_size" and self.plan.has_short_batches:
            if frame.function and self.flow.owner(frame.function):
                raise Unsafe(call, "the source decides each batch's size, which this method cannot see.")
            return self.plan.local("count")
        return self.plan.own(what)

    def _is_keyword(self, name: cst.Name) -> bool:
        parent = self.flow.parents[name]
        return name is getattr(parent, "keyword", None) or name is getattr(parent, "attr", None)

    def _policy(self, call: cst.Call, inputs: Kind, frame: Frame) -> Kind:
        if not isinstance(inputs, tuple) or inputs[:1] != (BATCH,) or len(inputs) > 3:
            raise Unsafe(call, "pass the images first, and the other arguments by name.")
        self.plan.notes.setdefault(RANDOM_NOTE, call)
        if self.flow.names.is_dali(call.func):
            self.plan.notes.setdefault("auto_aug takes dynamic batches in stoker. Start this with `stoker run`.", call)
        seed = None
        if operators.has_seed(self.flow, named_arguments(call, ())):
            seed = self._generator(call, frame)
        elif self.plan.is_seeded:
            seed = self.need("rng", call, frame)
        self.plan.edits.set(call, seed, (lambda new: with_arguments(new, (), seed=seed)) if seed else None)
        return BATCH

    def _constant(self, call: cst.Call, frame: Frame) -> Kind:
        given = named_arguments(call, ("value", "dtype", "shape", "layout", "device"))
        value, origins = given["value"], self.flow.origins(given["value"])
        is_array = all(
            isinstance(each, cst.List | cst.Tuple)
            or is_under(self.flow.names.resolve(getattr(each, "func", each)), "numpy.array")
            for each in origins
        )
        is_number = all(type(each) in (int, float, bool) for each in self.flow.values(value))
        if is_number and given.keys() <= {"value", "dtype"}:
            return PLAIN
        if not (is_array or is_number) or given.keys() - {"value", "dtype", "layout", "device"}:
            raise Unsafe(call, "only a constant that is written out, with no shape, is converted. Use fn.full.")
        if "dtype" not in given or not is_python_value(self.flow, value):
            self.tracer.require_same_type(value, PLAIN)
        size, ndd = self.need("batch_size", call, frame), self.plan.ndd
        if frame.is_helper and frame.per_sample:
            raise Unsafe(call, "this constant is made under a per-sample `if`. Make it before, and pass it on.")

        def change(new: cst.Call) -> Any:
            options = named_arguments(new, ("value", "dtype", "shape", "layout", "device"))
            tensor = with_arguments(expression(f"{ndd}.tensor(VALUE)", VALUE=options.pop("value")), (), **options)
            return tensor if size == "None" else expression(f"{ndd}.Batch.broadcast(ONE, {size})", ONE=tensor)

        self.plan.edits.set(call, size, change)
        return BATCH

    def _helper(
        self, call: cst.Call, function: cst.FunctionDef, inputs: Kind, named: dict[str, Kind], frame: Frame
    ) -> Kind:
        plan, flow = self.plan, self.flow
        bound = flow.bind(call, function)
        has_stars = isinstance(function.params.star_arg, cst.Param) or function.params.star_kwarg
        is_odd = function.decorators or flow.is_generator(function) or function.name.value == "__init__"
        if bound is None or has_stars or is_odd or self._depth > _DEEPEST:
            raise Unsafe(call, f"this call of {function.name.value} cannot be followed. Pass it plain arguments.")
        is_inner = any(flow.is_inside(function, line) for line in plan.step)
        is_method = plan.definition.is_class and flow.owner(function) is plan.definition.node
        if frame.per_sample and (is_inner or is_method):
            raise Unsafe(call, f"{function.name.value} sees whole batches, and is called under a per-sample `if`.")
        kinds = dict(zip((each.name.value for each in bound), inputs, strict=False)) | named
        variables = {each.name.value: kinds.get(each.name.value, PLAIN) for each in bound}
        is_closure = isinstance(frame.variables.get(function.name.value), Closure) or is_inner
        inner = Frame(
            (frame.variables if is_closure else {}) | variables,
            function,
            is_helper=not (is_inner or is_method),
            per_sample=frame.per_sample,
        )
        self._depth += 1
        self.tracer.run(function.body.body, inner)
        self._depth -= 1
        if not is_inner:
            plan.changed_helpers.add(function)
        needs = dict(sorted(inner.needs.items()))
        added = dict.fromkeys(needs.values())
        plan.edits.set(
            function,
            tuple(needs),
            (lambda new: new.with_changes(params=with_parameters(new.params, added))) if needs else None,
        )
        passed = {name: self.need(what, call, frame) for what, name in needs.items()}
        plan.edits.set(call, tuple(passed.items()), (lambda new: with_arguments(new, (), **passed)) if passed else None)
        return join(*(kind for _, kind in inner.returned)) if inner.returned else PLAIN


def _runs_again(call: cst.Call) -> Unsafe:
    return Unsafe(
        call,
        f"{brief(call)} ran once, and would run for each batch. "
        "Call it before the operators, and keep its result in a variable.",
    )
