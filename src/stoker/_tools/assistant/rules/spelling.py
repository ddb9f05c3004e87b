"""Operators and arguments that do not exist."""

import difflib
import importlib
import inspect
import sys
from collections.abc import Iterator
from types import ModuleType

import libcst as cst

from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import suggest
from stoker._tools.assistant.analysis import declarations
from stoker._tools.assistant.names import DYNAMIC, FN, OPS, canonical, is_under
from stoker._tools.assistant.rules.program import Fix, Problem, Program, argument_of

_SHORT = {DYNAMIC: "ndd", FN: "fn", OPS: "ops"}
_DECLARE_NO_OPERATORS = {
    *sys.stdlib_module_names - {"importlib", "runpy", "ctypes"},
    *("stoker", "nvidia", "numpy", "scipy", "torch", "torchvision", "torchaudio", "torchdata", "jax", "tensorflow"),
    *("cupy", "numba", "PIL", "cv2", "matplotlib", "pandas", "tqdm", "pytest", "yaml", "lightning", "timm", "wandb"),
}
_DALI_INTERNALS = [
    f"{OPS}.{name}"
    for name in ("cpu_ops", "gpu_ops", "mixed_ops", "register_cpu_op", "register_gpu_op", "python_op_factory", "Reload")
]
_READER_ARGUMENTS = ("name", "batch_size", "max_batch_size", "enable_checkpointing", "num_inputs")


def check(program: Program) -> Iterator[Problem]:
    others = _OtherOperators(program)
    for call in program.every(cst.Call):
        name = program.names.resolve(call.func)
        if name is None or (root := declarations.root_of(name)) is None:
            continue
        dotted = name.removeprefix(f"{root}.")
        if found := declarations.find(f"{DYNAMIC}.decoders.image" if name == f"{DYNAMIC}.imread" else name):
            yield from _check_arguments(call, found, dotted)
        elif name in _DALI_INTERNALS or is_under(dotted, "pytorch") or _lookup(root, dotted) is not None:
            continue
        elif root == DYNAMIC and (problem := _reader_as_function(program, call, dotted)):
            yield problem
        elif not others.may_include(dotted):
            remedy = _closest(root, dotted, cutoff=0.85 if others.are_imported else 0.6)
            if remedy or not others.are_imported:
                remedy = f" Did you mean {_SHORT[root]}.{remedy}?" if remedy else ""
                yield Problem(call.func, "STK101", f"There is no operator {_SHORT[root]}.{dotted}.{remedy}")


def _lookup(root: str, dotted: str) -> object:
    found: object = importlib.import_module(root)
    for part in dotted.split("."):
        if not isinstance(found, ModuleType) or part.startswith("_"):
            break  # a class's or a function's own attribute
        found = getattr(found, part, None)
    return found


def _closest(root: str, dotted: str, cutoff: float) -> str | None:
    known = list(declarations.operator_names(root))
    parent, dot, last = dotted.rpartition(".")
    if isinstance(module := _lookup(root, parent) if parent else importlib.import_module(root), ModuleType):
        known += [parent + dot + name for name in dir(module) if name[0] != "_" and callable(getattr(module, name))]
    renamed = OLD_NAMES.get(dotted, dotted)
    for name in known:  # another case, or an old name
        if _plain(name) == _plain(renamed):
            return name
    moved = [name for name in known if _plain(name.rpartition(".")[2]) == _plain(last)]
    if moved and cutoff < 0.8:
        return min(moved, key=len)
    # Only the part that differs is compared, since a shared "decoders." would make anything look close.
    pool = {name.removeprefix(parent + dot): name for name in known if name.startswith(parent + dot)}
    wanted, pool = (last, pool) if pool else (dotted, {name: name for name in known})
    close = [pool[name] for name in difflib.get_close_matches(wanted, pool, 1, cutoff)]
    is_variant = close and cutoff > 0.8 and abs(len(close[0]) - len(dotted)) > 1  # such as a plugin's resize3d
    return close[0] if close and not is_variant else None


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _reader_as_function(program: Program, call: cst.Call, dotted: str) -> Problem | None:
    proper = class_name(OLD_NAMES.get(dotted, dotted))
    if not ((found := declarations.find(f"{DYNAMIC}.{proper}")) and found.is_reader):
        return None
    message = f"In dynamic mode a reader is a class. Make ndd.{proper}(...) once, and loop over its next_epoch(...)."
    # Where the result is unpacked as a pipeline's would be, a new name alone would not mend it.
    parent = program.names.parents[call]
    target = parent.targets[0].target if isinstance(parent, cst.Assign) else None
    users = [attribute.value for _, attribute in program.method_calls("next_epoch")]
    is_reader = any(user is call or (target and user.deep_equals(target)) for user in users)
    is_reader |= isinstance(target, cst.Name | cst.Attribute) and "reader" in program.text(target).lower()
    if isinstance(call.func, cst.Attribute) and dotted not in OLD_NAMES and is_reader:
        return Problem(call.func, "STK103", message, Fix(call.func.attr, cst.Name(proper.rpartition(".")[2])))
    return Problem(call.func, "STK103", message)


def accepted_arguments(found: declarations.Found, dotted: str) -> set[str]:
    declaration = found.declaration
    accepted = {*declaration.arguments, *declaration.renamed, "device", "seed"}
    if found.root != DYNAMIC:
        wrapper = _lookup(found.root, dotted)  # a few, such as fn.external_source, have parameters of their own
        parameters = inspect.signature(wrapper).parameters.values() if callable(wrapper) else ()
        return {*accepted, "name", *(one.name for one in parameters if one.kind is one.POSITIONAL_OR_KEYWORD)}
    if found.is_reader:
        return {*accepted, *_READER_ARGUMENTS}
    return accepted - {"seed"} | {"batch_size", "rng"} if declaration.is_random else {*accepted, "batch_size"}


def _check_arguments(call: cst.Call, found: declarations.Found, dotted: str) -> Iterator[Problem]:
    accepted = accepted_arguments(found, dotted)
    for keyword in (argument.keyword for argument in call.args):
        if keyword and keyword.value not in accepted:
            message = f"{_SHORT[found.root]}.{dotted} has no argument '{keyword.value}'."
            yield Problem(keyword, "STK102", message + _remedy(keyword.value, accepted, found))


def _remedy(name: str, accepted: set[str], found: declarations.Found) -> str:
    is_dynamic_call = found.root == DYNAMIC and not found.is_reader
    if is_dynamic_call and name == "seed":
        return " Pass rng=ndd.random.RNG(seed), made once, or call ndd.random.set_seed."
    if is_dynamic_call and name == "name":
        return " Only a pipeline's operators have names. Leave it out."
    if name in (declared.name for declared in found.declaration.inputs):
        return " It is an input, so pass it by position."
    return suggest(name, sorted(accepted - found.declaration.renamed.keys()))


class _OtherOperators:
    """Those that the program declares, loads or tests for."""

    def __init__(self, program: Program) -> None:
        names = program.names
        self.are_imported = any(name.partition(".")[0] not in _DECLARE_NO_OPERATORS for name in names.imported)
        hidden = " ".join(program.source.notebook.hidden) if program.source.notebook else ""
        self._is_open = any(word in hidden for word in ("%run", "PRELOAD_PLUGINS", "load_library"))
        self._names: set[str] = set()
        used = {names.resolve(call.func) for call in program.every(cst.Call)}
        strings = {text.raw_value for text in program.every(cst.SimpleString)}
        self._is_open |= "DALI_PRELOAD_PLUGINS" in strings or not used.isdisjoint(["builtins.exec", "builtins.setattr"])
        self._is_open |= any(is_under(name, "stoker.plugin_manager") for name in used)
        if any(is_under(canonical(name), "stoker.custom") for name in names.imported) or any(
            is_under(names.resolve(node), "stoker.custom") for node in program.every(cst.Attribute)
        ):
            self._names |= strings | {function.name.value for function in program.every(cst.FunctionDef)}
            given = [
                argument_of(call, "name")
                for call in program.every(cst.Call)
                if is_under(names.resolve(call.func), "stoker.custom")
            ]
            given += [one.value for definition in program.every(cst.ClassDef) for one in definition.keywords]
            self._is_open |= any(name and not isinstance(name, cst.SimpleString) for name in given)
            self._is_open |= any(  # custom.operator(function), of a function from anywhere
                names.resolve(call.func) == "stoker.custom.operator"
                and not isinstance(names.parents[call], cst.Decorator)
                for call in program.every(cst.Call)
            )
        if "builtins.hasattr" in used:
            self._names |= strings
        self._names |= {
            one.target.attr.value
            for one in program.every(cst.AssignTarget)
            if isinstance(one.target, cst.Attribute) and declarations.root_of(names.resolve(one.target))
        }
        self._names = set(map(_plain, self._names))

    def may_include(self, dotted: str) -> bool:
        return self._is_open or not self._names.isdisjoint(map(_plain, [dotted, *dotted.split(".")]))
