"""Rules about the source itself that no linter checks."""

import ast
from collections import defaultdict
from functools import cache
from pathlib import Path

import stoker

ROOT = Path(stoker.__file__).parent

OF_OTHER_LIBRARIES = {"_asdict", "_current_frames", "_exit", "_fields", "_getframe", "_make", "_replace"}
OF_OTHER_LIBRARIES |= {"_children", "_place", "_slice", "_utils", "_variant_tensor"}
MARKERS = {"_declaration"}  # put on the classes and functions that stand for an operator, and read by `declaration_of`
OF_DALIS_API = {"_DaliBaseIterator", "_to_jax_array"}

NAMED_BY_DALI = {
    **dict.fromkeys(["Batch", "Kind", "Reader", "Stream", "Tensor"], "dynamic/"),
    **dict.fromkeys(["DLTensorPythonFunction", "PythonFunction"], "ops/"),
    **dict.fromkeys(["DALIClassificationIterator", "DALIGenericIterator"], "plugin/"),
    **dict.fromkeys(["Compose", "GaussianBlur", "Normalize", "Pad", "RandomResizedCrop", "Resize"], "experimental/"),
    "ExternalSource": ("dynamic/", "ops/"),
    "Input": "plugin/tf/",
    "NumbaFunction": "plugin/numba/_class.py",
    "TorchPythonFunction": "plugin/pytorch/__init__.py",
}
"""Public classes, and where they are."""


@cache
def modules():
    """The syntax nodes of each source file."""
    return {
        path.relative_to(ROOT).as_posix(): list(ast.walk(ast.parse(path.read_bytes())))
        for path in sorted(ROOT.rglob("*.py"))
    }


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name != "_"


def is_own(node):
    """Whether `node` is `self`, `cls` or `super()`, whose members a class has or inherits."""
    return ast.unparse(node) in ("self", "cls", "super()", "type(self)")


def private_members_defined(nodes):
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and is_own(node.value):
            yield node.attr


def private_members_used(nodes):
    for node in nodes:
        match node:
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Call(
                    func=ast.Name(id="getattr" | "hasattr" | "setattr"),
                    args=[owner, ast.Constant(value=str(name)), *_],
                )
            ):
                if is_private(name) and not is_own(owner):
                    yield name, node.lineno
            case ast.ImportFrom(module=str(module), names=names):
                folder = ROOT.parent.joinpath(*module.split("."))
                for alias in names:
                    if is_private(alias.name) and not any(folder.glob(f"{alias.name}*")):
                        yield alias.name, node.lineno


def test_no_module_uses_the_private_members_of_another():
    reaches = []
    for path, nodes in modules().items():
        allowed = {*private_members_defined(nodes), *OF_OTHER_LIBRARIES, *OF_DALIS_API, *MARKERS, "_native"}
        used = private_members_used(nodes)
        reaches += [f"{path}:{line} {name}" for name, line in used if name not in allowed]
    assert not reaches


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path, nodes in modules().items():
        for node in nodes:
            if isinstance(node, ast.ClassDef) and not path.startswith(NAMED_BY_DALI.get(node.name, ())):
                places[node.name].append(path)
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}
