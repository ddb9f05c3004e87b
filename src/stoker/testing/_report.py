"""What a validation ends with."""

from dataclasses import dataclass, field
from typing import Literal

Fault = Literal["registration", "shape", "stream", "dtype", "inputs", "determinism", "devices", "values", "error"]

_TITLES: dict[Fault, str] = {
    "registration": "Missing registration",
    "shape": "Wrong declared shape",
    "stream": "Stream-ordering bug",
    "dtype": "Wrong dtype",
    "inputs": "Changed input",
    "determinism": "Non-determinism",
    "devices": "CPU and GPU disagree",
    "values": "Wrong values",
    "error": "The operator failed",
}


class ValidationError(AssertionError):
    """An operator has a fault.

    `fault` is "registration", "shape", "stream", "dtype", "inputs", "determinism", "devices", "values" or "error".
    """

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(fault, detail)
        self.fault = fault

    def __str__(self) -> str:
        return f"{_TITLES[self.fault]}: {self.args[1]}"


@dataclass(repr=False)
class Report:
    """The checks that an operator passed, and those that could not be made, with the reason."""

    operator: str
    passed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        lines = [*(f"  passed   {check}" for check in self.passed), *(f"  skipped  {check}" for check in self.skipped)]
        return "\n".join([f"{self.operator}: no fault found", *lines])
