"""Checks for custom operators, to call from pytest or a notebook. See docs/custom-operators.md."""

from stoker.testing._report import Report, ValidationError
from stoker.testing._validate import validate_operator

__all__ = ["Report", "ValidationError", "validate_operator"]
