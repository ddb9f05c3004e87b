"""Optional dependencies, imported when they are first needed."""

from typing import Any

from stoker._imports import import_on_use


def require_module(module: str, extra: str, purpose: str) -> Any:
    """`purpose` is the subject of a sentence, such as "Decoding audio"."""
    try:
        return import_on_use(module)
    except ImportError as error:
        remedy = f'In stoker\'s source folder, run pip install ".[{extra}]".'
        raise ImportError(f"{purpose} needs {module}, which cannot be imported ({error}). {remedy}") from error
