"""The `Checkpoint` class."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stoker._engine import checkpoint as envelope
from stoker._text import printable
from stoker.dynamic._numbered_files import NumberedFiles
from stoker.errors import InvalidType, InvalidValue, MissingFile, StokerError

_KIND = "dynamic-mode checkpoint"
_AUTOMATIC = "__op_"


class _Saved(NamedTuple):
    state: Any
    type_name: str | None


class Checkpoint:
    """The states of readers and RNGs, by name.

    To save, `register` them, and then `collect` and `save`. To resume, `load` and then `register` them; or `register`
    them, `load` and `restore`.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forgets every object and every state."""
        self._objects: dict[str, Any] = {}
        self._saved: dict[str, _Saved] = {}
        self._unapplied: set[str] = set()
        self._is_complete = self._is_loaded = False

    def __len__(self) -> int:
        """The number of registered objects."""
        return len(self._objects)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the registered objects."""
        return tuple(self._objects)

    @property
    def is_complete(self) -> bool:
        """Whether the states came from `collect`."""
        return self._is_complete

    @property
    def is_loaded(self) -> bool:
        """Whether the states came from `load` or `deserialize`."""
        return self._is_loaded

    def register(self, op: Any, name: str | None = None) -> str:
        """Adds an object that has `get_state` and `set_state`, applies a state that awaits it, and gives its name.

        Objects with no `name` are numbered, so they must be registered in the same order to resume.
        """
        if not (hasattr(op, "get_state") and hasattr(op, "set_state")):
            raise InvalidType(f"A {type(op).__name__} has no state to save. Register a reader or an RNG.")
        if name is None:
            automatic = f"{_AUTOMATIC}{sum(known.startswith(_AUTOMATIC) for known in self._objects)}"
            name = next((known for known, other in self._objects.items() if other is op), automatic)
        elif not isinstance(name, str) or name.startswith(_AUTOMATIC):
            raise InvalidValue(f"A name is a string that does not start with {_AUTOMATIC!r}, so not {name!r}.")
        if self._is_loaded and name not in self._saved:
            raise InvalidValue(
                f"The checkpoint has no state for {name!r}, only for {sorted(self._saved)}. "
                "Register the same objects as when it was saved."
            )
        if name in self._unapplied:
            self._apply(name, op)
            self._unapplied.remove(name)
        self._objects[name] = op
        return name

    def collect(self) -> None:
        """Takes the present state of every registered object."""
        self._refuse_unregistered()
        self._saved = {name: _Saved(op.get_state(), _type_name(type(op))) for name, op in self._objects.items()}
        self._unapplied, self._is_complete, self._is_loaded = set(), True, False

    def restore(self) -> None:
        """Applies the states that were loaded or set, and not yet applied. If one is refused, none is applied."""
        self._refuse_unregistered()
        if self._saved and (missing := sorted(self._objects.keys() - self._saved.keys())):
            raise StokerError(f"The checkpoint has no state for {missing}. Register only what was saved.")
        earlier = {}
        try:
            for name in sorted(self._unapplied):
                state = self._objects[name].get_state()
                self._apply(name, self._objects[name])
                earlier[name] = state
        except Exception:
            for name, state in earlier.items():
                self._objects[name].set_state(state)
            raise
        self._unapplied.clear()

    def get_state(self, name: str) -> Any:
        """The state that is stored under `name`."""
        if name not in self._saved:
            raise KeyError(f"The checkpoint has no state for {name!r}. Register it, and call collect or load.")
        return self._saved[name].state

    def set_state(self, name: str, value: Any, op_type: type | str | None = None) -> None:
        """Stores a state for `register` or `restore` to apply: only to an `op_type`, if that is given."""
        if self._is_complete and name not in self._objects:
            raise KeyError(f"The checkpoint is complete, and {name!r} is not registered. Register it first.")
        if not isinstance(op_type, type | str | None):
            raise InvalidType(f"'op_type' must be a class or its full name, not {type(op_type).__name__}.")
        self._saved[name] = _Saved(value, _type_name(op_type) if isinstance(op_type, type) else op_type)
        self._unapplied.add(name)

    def serialize(self) -> str:
        """The stored states, as JSON."""
        if not self._saved:
            raise StokerError("The checkpoint is empty. Register readers and RNGs, and call collect first.")
        states = {
            name: {"state": _for_json(name, saved.state), "type": saved.type_name}
            for name, saved in self._saved.items()
        }
        return envelope.dumps(_KIND, states)

    def deserialize(self, data: str | bytes) -> None:
        """Takes what `serialize` gave. `register` or `restore` then applies it."""
        self._saved = {name: _Saved(one["state"], one["type"]) for name, one in envelope.loads(data, _KIND).items()}
        self._unapplied, self._is_complete, self._is_loaded = set(self._saved), False, True

    def save(self, filename: str | os.PathLike[str]) -> str:
        """Writes a file atomically, and gives its path. `{seq}` in the name becomes one more than the highest yet."""
        text, path = self.serialize(), NumberedFiles(filename).following()
        with suppress(FileExistsError):
            Path(path).parent.mkdir(parents=True)
        envelope.write_atomically(path, text)
        return path

    def load(self, filename: str | os.PathLike[str]) -> str:
        """Reads a file, the one with the highest `{seq}` if the name has that, and gives its path."""
        path = NumberedFiles(filename).newest()
        if path is None:
            raise MissingFile(f"No checkpoint matches {os.fspath(filename)!r}. Check the name, or start without one.")
        try:
            self.deserialize(Path(path).read_bytes())
        except InvalidValue as error:
            raise InvalidValue(f"{printable(path)}: {error}") from None
        return path

    def _refuse_unregistered(self) -> None:
        if unknown := sorted(self._saved.keys() - self._objects.keys()):
            raise StokerError(f"The checkpoint has states for {unknown}, which are not registered. Register them.")

    def _apply(self, name: str, op: Any) -> None:
        state, type_name = self._saved[name]
        if type_name not in (None, _type_name(type(op))):
            raise InvalidType(
                f"The state for {name!r} belongs to a {type_name}, not a {_type_name(type(op))}. "
                "Register the same objects, in the same order, as when it was saved."
            )
        op.set_state(state)


def _type_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _for_json(name: str, state: Any) -> Any:
    """Refuses now what could not be restored later."""
    with suppress(TypeError, ValueError):
        if json.loads(json.dumps(state)) == state:
            return state
    is_array = isinstance(state, bytes | bytearray) or hasattr(state, "shape")
    if type(state).__str__ is not object.__str__ and not is_array:  # it has a text form of its own
        return str(state)
    raise InvalidType(
        f"The state of {name!r} is a {type(state).__name__} that JSON would not give back as it is. "
        "Let get_state give strings, numbers, lists and dictionaries, or save this object separately."
    )
