"""The calls in a step: of operators, of stoker's other functions, and of plain Python."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate import feeds, operators
from stoker._tools.assistant.migrate.building import expression, with_arguments
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.kinds import BATCH, PLAIN, SEVERAL, Kinds, is_policy, operands
from stoker._tools.assistant.migrate.plan import RANDOM_NOTE, Conversion, StepFrame
from stoker._tools.assistant.migrate.syntax import UNKNOWN, Unsafe, brief, keywords, literal, text
from stoker._tools.assistant.names import OPS, is_under

_TAKE_CONTAINERS = [f"builtins.{name}" for name in ("list", "tuple", "reversed", "zip", "enumerate", "len")]
_GIVE_NUMBERS = [f"builtins.{name}" for name in ("int", "float", "bool", "len", "range")]
_PURE_BUILTINS = "abs all any dict divmod getattr hasattr isinstance max min pow round sorted str sum"
_PURE = (*(f"builtins.{name}" for name in _PURE_BUILTINS.split()), "math", "numpy", "itertools", "os.path.join")
_PURE += (*_GIVE_NUMBERS, OPS, "stoker.types", "stoker.newaxis", "stoker.tfrecord")
_IMPURE = ("numpy.random", "numpy.load", "numpy.save", "numpy.fromfile", "numpy.genfromtxt", "numpy.empty")
_PURE_METHODS = "astype copy endswith flatten format get items keys lower ravel reshape startswith tolist upper values"
_ACROSS_SAMPLES = ("batch_permutation", "permute_batch", "pad", "mixup", "cutmix", "multi_paste", "normalize")


def convert_operator(
    plan: Conversion, kinds: Kinds, call: cst.Call, called: operators.Called, frame: StepFrame
) -> None:
    flow, declaration = plan.flow, called.declaration
    given = operators.all_keywords(flow, [*called.constructors, call])
    _convert_inputs(plan, kinds, call)
    is_of_batches = not flow.is_always(given.get("batch_processing"), False)
    if frame.per_sample and (declaration.operator_name in _ACROSS_SAMPLES or is_of_batches):
        raise Unsafe(call, "this operator works across samples, so it cannot take them one by one under an `if`.")
    if declaration.takes_turns:
        plan.notes.setdefault("this function is now called when its batch is taken, not ahead of that.", call)
    added = {}
    if all(each.star or PLAIN in kinds.of(each.value) for each in call.args):
        added["batch_size"] = plan.batch_size(frame)
    if declaration.is_random and (rng := _rng(plan, call, frame)):
        added["rng"] = rng
    for maker in called.constructors:
        own = {}
        if operators.declared(flow, maker).is_random and operators.has_seed(flow, maker):
            feeds.check_used_once(plan, call, maker, frame)
            own["rng"] = _generator_for(plan, keywords(maker)["seed"])
        operators.convert_call(plan, maker, own, is_constructor=True)
        plan.changed_helpers.add(maker)
    operators.convert_call(plan, call, {name: code for name, code in added.items() if code != "None"})


def convert_function(plan: Conversion, kinds: Kinds, call: cst.Call, frame: StepFrame) -> None:
    """One that is neither an operator nor in this file."""
    name = plan.flow.resolve(call.func) or ""
    if is_under(name, "stoker.math"):
        _convert_inputs(plan, kinds, call)
        plan.edits.template(call.func, f"{plan.ndd}.math.{name.rpartition('.')[2]}")
    elif is_policy(name):
        seed = _rng(plan, call, frame)
        plan.edits.set(call, seed, (lambda new: with_arguments(new, (), seed=seed)) if seed else None)
    elif name == "stoker.types.Constant" and BATCH in kinds.of(call):
        size = plan.batch_size(frame)
        plan.edits.template(call.func, f"{plan.ndd}.as_constant")
        plan.edits.set(call, size, lambda new: with_arguments(new, ["name"], batch_size=size))


def ran_once(flow: Flow, kinds: Kinds, call: Any, is_local: bool) -> bool:
    """Whether it is plain Python that may not give the same again. `is_local` is about a method's object."""
    name, method = flow.resolve(call.func) or "", getattr(call.func, "attr", call.func)
    if name in _TAKE_CONTAINERS or kinds.of(call) - {PLAIN} or (is_local and text(method) in ("append", "extend")):
        return False
    if kinds.of_any(each.value for each in call.args) - {PLAIN}:
        raise Unsafe(call, f"{brief(call.func)} is given a node, and what it does with it cannot be followed.")
    if name or method is call.func:
        return not any(is_under(name, root) for root in _PURE) or name.startswith(_IMPURE)
    return kinds.of(call.func.value) == {PLAIN} and method.value not in _PURE_METHODS.split()


def convert_method(plan: Conversion, kinds: Kinds, call: Any) -> None:
    name, receiver = call.func.attr.value, kinds.of(call.func.value)
    if (receiver, name) == ({BATCH}, "shape"):
        added, shapes = {} if "device" in keywords(call) else {"device": '"cpu"'}, f"{plan.ndd}.shapes(DATA)"

        def change(new: Any) -> Any:
            return with_arguments(expression(shapes, DATA=new.func.value), (), **keywords(new), **added)

        plan.edits.set(call, "shapes", change)
    elif receiver - {PLAIN} and name not in ("gpu", "cpu", "append", "extend", "values"):
        raise Unsafe(call, f"dynamic mode has no counterpart of .{name}() here.")


def keep_type(plan: Conversion, kinds: Kinds, node: Any) -> None:
    """For what an operator is given as data. A pipeline narrows 64-bit arrays, and dynamic mode does not."""
    is_constant = isinstance(node, cst.Call) and plan.flow.resolve(node.func) == "stoker.types.Constant"
    if PLAIN in kinds.of(node) and not is_constant and not _is_number(plan.flow, node, set()):
        plan.edits.wrapped[node] = f"{plan.ndd}.as_constant(THIS)"


def _is_number(flow: Flow, node: Any, seen: set[Any]) -> bool:
    """Whether it is certain to be made of Python's own numbers, which have one type in both modes."""
    for origin in flow.origins(node, seen):
        if isinstance(origin, cst.Param | cst.Call):
            maker = origin.func if isinstance(origin, cst.Call) else getattr(origin.annotation, "annotation", None)
            is_number = maker is not None and flow.resolve(maker) in _GIVE_NUMBERS
        elif parts := [getattr(flow.parents[origin], "iter", None)] if flow.is_target(origin) else operands(origin):
            is_number = all(part and _is_number(flow, part, seen) for part in parts)
        else:
            is_number = isinstance(origin, cst.BaseExpression) and literal(origin) is not UNKNOWN
        if not is_number:
            return False
    return True


def _convert_inputs(plan: Conversion, kinds: Kinds, call: cst.Call) -> None:
    for argument in (each for each in call.args if not each.keyword and not each.star):
        if kinds.of(argument.value) == {SEVERAL}:
            raise Unsafe(argument, f"{brief(argument.value)} is not one batch. Call the operator for each.")
        keep_type(plan, kinds, argument.value)
    for first in (each.value for each in call.args[:1] if not each.keyword and kinds.of(each.value) == {PLAIN}):
        for origin in plan.flow.origins(first):
            is_foreign = isinstance(origin, cst.Call) and not is_under(plan.flow.resolve(origin.func), "numpy")
            if (is_foreign or plan.flow.is_target(origin)) and not _is_number(plan.flow, first, set()):
                raise Unsafe(origin, f"{brief(first)} may be a node, made by code that cannot be followed.")


def _rng(plan: Conversion, call: Any, frame: StepFrame) -> str | None:
    """The generator for a call with a seed of its own. Others draw from the default one, which the adapter seeds."""
    plan.notes.setdefault(RANDOM_NOTE, call)
    if not operators.has_seed(plan.flow, call):
        return None
    if frame.function or frame.repeats or frame.per_sample:
        reason = "an operator with its own seed, in a function, a loop or a per-sample `if`, needs a generator for "
        raise Unsafe(call, reason + "each use. Draw at the top of the graph, and pass the result on.")
    # Operators with equal seeds draw alike, and so do generators.
    name, seed = plan.local(f"{getattr(call.func, 'attr', call.func).value}_rng", call), keywords(call)["seed"]
    feeds.hoist(plan, seed, name, _generator_for(plan, seed))
    return name


def _generator_for(plan: Conversion, seed: Any) -> str:
    """A template for the `rng` that stands for the seed VALUE."""
    if all(isinstance(value, int) and value >= 0 for value in plan.flow.values(seed)):
        return f"{plan.ndd}.random.RNG(VALUE)"
    return f"{plan.ndd}.rng_for(VALUE)"
