"""The function of a custom operator that keeps state."""

import functools
import threading
from collections.abc import Callable
from typing import Any

from stoker._engine import checkpoint as envelope
from stoker._engine.state import History, KeepsState, Revision, State, encode_state
from stoker._engine.values import decode
from stoker.dynamic._calls import call
from stoker.errors import InvalidValue

_KIND = "custom operator state"


def with_state(plain: Callable[..., Any], declaration: type[KeepsState], state: State) -> Callable[..., Any]:
    """All its calls share one state, whatever their lines and arguments. A `Checkpoint` can register it."""
    history, lock, name = History(state), threading.RLock(), declaration.operator_name
    sharing = type(declaration.__name__, (declaration,), {"shared_history": history})

    @functools.wraps(plain)
    def function(*inputs: Any, **arguments: Any) -> Any:
        with lock:
            return call(sharing, inputs, arguments, f"ndd.{name}")

    def get_state() -> str:
        """The state, as JSON."""
        return envelope.dumps(_KIND, {"operator": name, "state": encode_state(history.latest.read())})

    def set_state(text: str) -> None:
        """Goes on from what `get_state` gave."""
        saved = envelope.loads(text, _KIND)
        if saved["operator"] != name:
            raise InvalidValue(f"The state belongs to {saved['operator']}, not {name}. Register the same functions.")
        history.latest = Revision(decode(saved["state"]))

    def clone() -> Callable[..., Any]:
        """An independent function that goes on from the same state."""
        return with_state(plain, declaration, history.latest.read())

    vars(function).update(get_state=get_state, set_state=set_state, clone=clone)
    return function
