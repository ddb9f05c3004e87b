# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker.dynamic.io import file as file

def __getattr__(name: str) -> _Any: ...
