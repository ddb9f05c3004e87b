"""What a migration gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from stoker._tools.assistant.names import Names


class Remark(NamedTuple):
    line: int
    column: int
    message: str


@dataclass
class Migration:
    code: str
    done: list[Remark] = field(default_factory=list)
    left: list[Remark] = field(default_factory=list)
    """What was not changed, and why."""
    notes: list[Remark] = field(default_factory=list)
    """Where the new code differs from the old."""


def remark(names: Names, node: cst.CSTNode, message: str) -> Remark:
    return Remark(*names.start(node), message)
