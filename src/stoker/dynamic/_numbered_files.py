"""File names with a place for a number, such as "ckpt_{seq:04d}.json"."""

import glob
import os
import re
import string
from contextlib import suppress

from stoker.errors import InvalidValue


class NumberedFiles:
    def __init__(self, pattern: str | os.PathLike[str]) -> None:
        self._pattern = os.fspath(pattern)
        try:
            self._parts = [(text, field) for text, field, _, _ in string.Formatter().parse(self._pattern)]
            is_valid = all(field in (None, "seq") for _, field in self._parts) and bool(self._name(0))
        except (ValueError, KeyError, IndexError):
            is_valid = False
        if not is_valid:
            raise InvalidValue(
                f"{self._pattern!r} is not a file name whose only field is 'seq', as in 'ckpt_{{seq:04d}}.json'. "
                "Double any other brace."
            )
        self._is_numbered = any(field for _, field in self._parts)

    def newest(self) -> str | None:
        """The file with the highest number."""
        if not self._is_numbered:
            return self._name(0) if os.path.exists(self._name(0)) else None
        numbers = self._numbers()
        return self._name(max(numbers)) if numbers else None

    def following(self) -> str:
        return self._name(max(self._numbers(), default=-1) + 1 if self._is_numbered else 0)

    def _name(self, number: int) -> str:
        return self._pattern.format(seq=number)

    def _numbers(self) -> list[int]:
        wildcards = "".join(glob.escape(text) + "*" * bool(field) for text, field in self._parts)
        # Normalised, since glob does not give every path back as it was spelled.
        shape = "".join(text + "\0" * bool(field) for text, field in self._parts)
        expression = re.escape(os.path.normpath(shape)).replace("\0", "(.+?)")
        numbers = []
        for path in map(os.path.normpath, glob.glob(wildcards)):
            found = re.fullmatch(expression, path)
            for base in (10, 16, 8, 2) if found else ():
                with suppress(ValueError):
                    if found and os.path.normpath(self._name(number := int(found[1], base))) == path:
                        numbers.append(number)
        return numbers
