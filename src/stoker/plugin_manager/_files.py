"""Tells what a file is from its bytes, since loading a library already runs its code."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from stoker.plugin_manager import _abi

ENTRY = f"stoker_plugin_abi_{_abi.VERSION}"
_ANY_ENTRY = rb"stoker_plugin_abi_(\d+)\0"
_NEEDS_DALI = rb"libdali(?:_core|_kernels|_operators)?\.so\0|_ZNK?4dali"
_DECLARES_OPERATORS = rb"\bstoker\.custom\b|\bfrom\s+stoker\s+import\s+(?:\([^)]*|[^\n]*)\bcustom\b"
_LIBRARY_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def why_not_loadable(path: Path) -> str | None:
    """The reason that a file is no native plugin for this version of stoker."""
    with path.open("rb") as file:
        header = file.read(64)
    if not header.startswith(_LIBRARY_STARTS) or len(header) < 64:
        return "it is neither a Python file (.py) nor a shared library."
    if header.startswith(b"\x7fELF\x02\x01"):
        sections, size, count = struct.unpack_from("<Q10xHH", header, 40)
        if sections + size * count > path.stat().st_size:  # the loader would crash on it
            return "it is cut short. Build or copy it again."
    if version := _find(path, _ANY_ENTRY):
        if (found := int(version[len("stoker_plugin_abi_") : -1])) == _abi.VERSION:
            return None
        return (
            f"it was built for plugin ABI version {found}, and this stoker has version {_abi.VERSION}. "
            "Build it again with the flags of stoker.sysconfig."
        )
    if _find(path, _NEEDS_DALI):
        return (
            "it was built for NVIDIA DALI, against C++ classes that stoker does not have. "
            "Port it to Python or to stoker_plugin.h: see docs/custom-operators.md."
        )
    return "it is a shared library, but no stoker plugin. Include stoker_plugin.h, and end with STOKER_PLUGIN(...)."


def plugins_under(folder: Path) -> Iterator[Path]:
    """Helper libraries, tests and build scripts may lie beside plugins, and are left alone."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        for name in sorted(names):
            path = Path(parent, name)
            if name.startswith(".") or not path.is_file():
                continue
            if path.suffix == ".py":
                if not name.startswith(("_", "test_", "conftest")) and _find(path, _DECLARES_OPERATORS):
                    yield path
            elif path.suffix in (".so", ".dylib") and (name.startswith("libdali_") or _find(path, _ANY_ENTRY)):
                yield path


def _find(path: Path, pattern: bytes) -> bytes | None:
    if not path.stat().st_size:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        match = re.search(pattern, contents)
        return match[0] if match else None
