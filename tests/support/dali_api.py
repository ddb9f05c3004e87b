"""Walks DALI's public API, and names whatever stoker lacks, as in `pipeline.Pipeline.run(cuda_stream)`."""

import functools
import importlib
import inspect
import pkgutil
import re
import sys
from enum import EnumType
from types import ModuleType

from stoker._graph.operator import REGISTRY

THEIRS = "nvidia.dali"
PROTOCOLS = re.compile(
    r"__(len|iter|next|call|getitem|enter|exit|bool|int|float|index|array\w*|cuda_\w+|dlpack\w*|neg|pos|abs|invert"
    r"|eq|ne|lt|le|gt|ge|r?(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor|lshift|rshift|matmul))__"
)
_ABSENT = object()


def gaps(path=""):
    """Does not look inside a module that stoker lacks, so DALI's plugins need not be importable."""
    try:
        ours = importlib.import_module(_joined("stoker", path))
    except ModuleNotFoundError as error:
        if error.name.startswith("stoker"):  # and not a framework that is left to the second suite
            yield path
        return
    try:
        theirs = importlib.import_module(_joined(THEIRS, path))
    except ModuleNotFoundError as error:
        if error.name.startswith(THEIRS):
            raise
        return  # DALI's needs a package that stoker's can do without, as plugin.jax.clu does
    for name, value in list(vars(theirs).items()):
        if not name.startswith("_") and _is_dalis(value):
            yield from _member_gaps(_joined(path, name), value, getattr(ours, name, _ABSENT))
    for name in _submodules(theirs, _joined(THEIRS, path)):
        yield from gaps(_joined(path, name))


def _joined(*parts):
    return ".".join(filter(None, parts))


def _submodules(module, name):
    on_disk = {found.name for found in pkgutil.iter_modules(getattr(module, "__path__", None) or ())}
    generated = {loaded.rpartition(".")[2] for loaded in sys.modules if loaded.rpartition(".")[0] == name}
    # The `lib` files are shared libraries, and `hidden` holds operators that DALI does not document.
    return sorted(part for part in on_disk | generated if not part.startswith(("_", "lib")) and part != "hidden")


def _is_dalis(value):
    """Leaves out what a module only imported from Python or another library."""
    if isinstance(value, ModuleType):
        return False
    home = getattr(value, "__module__", None) or type(value).__module__
    home = getattr(home, "__name__", home)  # a few functions give the module itself
    return home.startswith(THEIRS) or isinstance(value, int | float | str | dict | list | tuple)


def _member_gaps(path, theirs, ours):
    if ours is _ABSENT:
        yield path
    elif isinstance(theirs, type):
        if not isinstance(ours, EnumType):
            yield from _parameter_gaps(path, theirs.__init__, ours.__init__ if _is_plain(ours) else ours, ours)
        for name in dir(theirs):
            inherited = getattr(theirs, name, None) is getattr(object, name, _ABSENT)
            is_protocol = PROTOCOLS.fullmatch(name) and not isinstance(theirs, EnumType)
            if (is_protocol or not name.startswith("_")) and not inherited:
                yield from _member_gaps(f"{path}.{name}", getattr(theirs, name, None), _attribute(ours, name))
    elif callable(theirs) and not path.endswith("__"):
        yield from _parameter_gaps(path, theirs, ours, ours)


def _is_plain(cls):
    return isinstance(cls, type) and "__signature__" not in dir(cls)


def _attribute(cls, name):
    """Attributes that a constructor sets count, since a program cannot tell them from properties."""
    if any(name in vars(base) for base in getattr(cls, "__mro__", ())):
        return getattr(cls, name, None)
    is_set = any(name in _names_set_by(base) for base in getattr(cls, "__mro__", ()))
    return None if is_set else _ABSENT


@functools.cache
def _names_set_by(cls):
    code = getattr(vars(cls).get("__init__"), "__code__", None)
    return {*getattr(code, "co_names", ()), *vars(cls).get("__annotations__", ())}


def _parameter_gaps(path, theirs, ours, owner):
    if not callable(ours):
        yield f"{path}()"
        return
    wanted, taken = _keywords(theirs), _keywords(ours)
    if declared := getattr(owner, "_declaration", None) or _declaration_at(path):
        taken += [*declared.arguments, *declared.renamed, "name", "device"]
    yield from (f"{path}({name})" for name in wanted if name not in taken)
    in_order, our_order = _by_position(theirs), _by_position(ours)
    for name, found in zip(in_order, our_order, strict=False):
        if name != found and name in taken:
            yield f"{path}({name})"


def _declaration_at(path):
    """An operator takes its old argument names, and `imread` the decoder's, without showing them in its signature."""
    name = path.removeprefix("experimental.dynamic.")
    return REGISTRY.get("decoders.image" if name == "imread" else name)


def _signature(function):
    try:
        return [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    except (TypeError, ValueError, AttributeError):
        return None


def _keywords(function):
    if (parameters := _signature(function)) is not None:
        names = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    else:  # a native function gives its signatures in its help text
        lines = re.findall(r"^(?:\d+\. )?\w+\((.*)\) ->", function.__doc__ or "", re.MULTILINE)
        names = re.findall(r"(?:^|, )(?!self|arg\d)(\w+): ", ", ".join(lines))
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _by_position(function):
    parameters = _signature(function) or ()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
