"""What a migration gives."""

from dataclasses import dataclass, field
from typing import NamedTuple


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
    producers: list[str] = field(default_factory=list)
    """The ends of the qualified names of the new functions that hand batches to the user's code."""
