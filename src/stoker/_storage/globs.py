"""POSIX glob patterns, as DALI takes them. Python's fnmatch lacks `[^a]`, `[[:digit:]]` and backslash escapes."""

import re
import string
from collections.abc import Callable, Sequence

_NAMED_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": re.escape(string.punctuation),
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_TOKEN = re.compile(r"\[(?P<negated>[!^]?+)(?P<members>\]?+(?:\[:\w+:\]|\\.|[^\]])*)\]|\*+|\\.|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(?P<named>\w+):\]|\\?(?P<first>.)(?:-\\?(?P<last>.))?", re.DOTALL)


def compile_globs(argument: str, patterns: Sequence[str], case_sensitive: bool) -> Callable[[str], object]:
    """A test that is true for a name which matches any of the patterns. `argument` names them in errors."""
    if not patterns:
        raise ValueError(f"{argument} is empty, so nothing would match. Pass at least one pattern, or leave it out.")
    expressions = []
    for pattern in patterns:
        try:
            expressions.append(re.compile(_TOKEN.sub(_translate_token, pattern)).pattern)
        except (re.error, KeyError, TypeError):
            raise ValueError(
                f"{argument} has {pattern!r}, which is not a glob pattern. Use one like '*.jpg'."
            ) from None
    # Patterns such as "*.jpg" share their star, so a name is passed over once and not once for each.
    star = ".*" if all(expression.startswith(".*") for expression in expressions) else ""
    either = "|".join(expression.removeprefix(star) for expression in expressions)
    return re.compile(f"{star}(?:{either})", re.DOTALL | (0 if case_sensitive else re.IGNORECASE)).fullmatch


def _translate_token(token: re.Match[str]) -> str:
    if token["members"] is not None:
        return f"[{'^' if token['negated'] else ''}{_MEMBER.sub(_translate_member, token['members'])}]"
    return {"*": ".*", "?": "."}.get(token[0][0]) or re.escape(token[0][-1])


def _translate_member(member: re.Match[str]) -> str:
    if member["named"]:
        return _NAMED_CLASSES[member["named"]]
    return re.escape(member["first"]) + (f"-{re.escape(member['last'])}" if member["last"] else "")
