"""Loading plugins, whole or not at all."""

import ctypes
import hashlib
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from stoker import _settings
from stoker._caller import user_frame
from stoker._graph import namespace
from stoker._graph.operator import REGISTRY, declaration_of, is_built_in, origin_of
from stoker._text import printable
from stoker.errors import MissingFile, StokerError
from stoker.plugin_manager import _files

AnyPath = str | bytes | os.PathLike[str]

_loaded: dict[Path, bytes] = {}  # digests
_opened: dict[Path, bytes] = {}  # likewise, of the libraries that the process holds, even if they were refused


def LoadLibrary(lib_path: AnyPath, global_symbols: bool = False, allow_fail: bool = False) -> None:
    """As `plugin_manager.load_library`. With `allow_fail`, a failure is only a warning."""
    with _failing(allow_fail), namespace.locked():
        path = Path(os.fsdecode(lib_path)).expanduser()
        if path.is_dir():
            raise StokerError(f"Cannot load the plugin {printable(str(path))}: it is a folder. Use load_directory.")
        if not path.is_file():
            raise MissingFile(
                f"Cannot load the plugin {printable(str(path))}: there is no such file. Check the path, or build it."
            )
        try:
            _load(path.resolve(), global_symbols)
        except Exception as error:
            is_ours = isinstance(error, ValueError | TypeError | OSError | StokerError)
            cause = str(error) if is_ours else f"{type(error).__name__}: {error}"
            raise StokerError(f"Cannot load the plugin {printable(str(path))}: {printable(cause)}") from error


def LoadDirectory(dir_path: AnyPath, global_symbols: bool = False, allow_fail: bool = False) -> None:
    """As `plugin_manager.load_directory`. With `allow_fail`, a failure is only a warning."""
    folder = Path(os.fsdecode(dir_path)).expanduser()
    with _failing(allow_fail):
        if not folder.is_dir():
            raise MissingFile(
                f"Cannot load plugins from {printable(str(folder))}: there is no such folder. Check the path."
            )
        paths = list(_files.plugins_under(folder))
        if not paths:
            warnings.warn(f"There are no plugins under {printable(str(folder))}.", stacklevel=user_frame()[1])
        for path in paths:
            LoadLibrary(path, global_symbols, allow_fail)


def LoadDefaultPlugins() -> None:
    """Loads the plugins of installed packages now. Otherwise that waits until a name is missed."""
    namespace.search()


def start() -> None:
    """Looking for entry points reads a file of every installed package, so it waits until a name is missed."""
    namespace.FINDERS.append(_load_entry_points)
    for path in _settings.PRELOAD_PLUGINS.get():
        try:
            if path == "default":  # DALI's word for the plugins that are installed
                LoadDefaultPlugins()
            else:
                (LoadDirectory if os.path.isdir(path) else LoadLibrary)(path)
        except StokerError as error:
            message = f"{_settings.PRELOAD_PLUGINS.name}: {error}"
            if _is_the_command():
                raise SystemExit(message) from None
            raise type(error)(message) from error.__cause__


def _is_the_command() -> bool:
    """`stoker` and `python -m stoker` import the package before any code of theirs could catch its error."""
    program = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else "".join(sys.argv[:1])
    return os.path.basename(program) == "stoker"


def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry_point in entry_points(group="stoker.plugins"):
        try:
            found = entry_point.load()  # a module or an operator has now done its work
            if callable(found) and not (isinstance(found, type) or declaration_of(found)):
                found()
        except Exception as error:  # one broken package must not stop programs that do not use it
            message = (
                f"Cannot load the plugin {entry_point.name} ({entry_point.value}): {type(error).__name__}: {error}"
            )
            warnings.warn(printable(message), stacklevel=user_frame()[1])


def _load(path: Path, global_symbols: bool) -> None:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    if _loaded.get(path) == digest:
        return
    before, _loaded[path] = REGISTRY.added(), digest
    try:
        if path.suffix == ".py":
            _run_python(path)
        else:
            _open_native(path, digest, global_symbols)
    except BaseException:
        del _loaded[path]
        _withdraw(path)  # what it imported stays imported, and so stays declared
        REGISTRY.update(before)
        raise
    finally:
        namespace.refresh()


def _withdraw(path: Path) -> None:
    for name, declaration in REGISTRY.added().items():
        if not is_built_in(declaration) and origin_of(declaration) == str(path):
            del REGISTRY[name]


def _module_name(path: Path) -> str:
    """The same in every process, so that its functions can be unpickled wherever the plugin is loaded."""
    return f"{path.stem.replace('.', '_')}_{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"


def _run_python(path: Path) -> None:
    _withdraw(path)
    module = sys.modules[_module_name(path)] = ModuleType(_module_name(path))
    module.__file__ = str(path)
    folder = str(path.parent)
    is_lent = folder not in sys.path
    sys.path += [folder] * is_lent  # for the modules beside it: last, so that they hide no others
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))  # not imported: cached bytecode can miss an edit
    finally:
        if is_lent and folder in sys.path:
            sys.path.remove(folder)


def _open_native(path: Path, digest: bytes, global_symbols: bool) -> None:
    from stoker.plugin_manager import _abi, _operator

    if _opened.get(path, digest) != digest:
        raise StokerError("it has changed since this process loaded it. Restart Python, or give it a new file name.")
    if reason := _files.why_not_loadable(path):
        raise StokerError(reason)
    library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL if global_symbols else ctypes.RTLD_LOCAL)
    _opened[path] = digest
    plugin, fill = _abi.Plugin(), library[_files.ENTRY]
    fill.restype = None
    fill(ctypes.byref(plugin))
    for index in range(plugin.count):
        _operator.declare(plugin, plugin.operators[index], str(path))


@contextmanager
def _failing(allow_fail: bool) -> Iterator[None]:
    try:
        yield
    except StokerError as error:
        if not allow_fail:
            raise
        warnings.warn(str(error), stacklevel=user_frame()[1])
