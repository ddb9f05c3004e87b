"""Runs the rules over files: finding the files, `# noqa`, and fixes."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import libcst as cst
import libcst.matchers as m

from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.names import Names
from stoker._tools.assistant.rules import handover, indexing, modes, randomness, readers, spelling
from stoker._tools.assistant.rules.program import Problem, Program
from stoker._tools.assistant.sources import Place, Source, SourceError, read_source

_RULES = (spelling, modes, indexing, readers, randomness, handover)
_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*(?P<codes>[A-Z]+[0-9]+(?:[,\s]+[A-Z]+[0-9]+)*))?", re.IGNORECASE)
_SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")
_EXPECTS_ERROR = re.compile(r"raises|assertRaises\w*|assert_raises")
_NEEDED_WORDS = (re.compile(r"\b(stoker|dali)\b"), re.compile(r"\b(fn|ops|dynamic)\b"))
_ONE_LINE_ATTEMPT = m.Try(
    body=m.IndentedBlock([m.SimpleStatementLine()]),
    handlers=[m.ExceptHandler(type=m.Name("TypeError") | m.Name("AttributeError")), m.ZeroOrMore()],
)
_RAISE_AT_ONCE = ("STK101", "STK102", "STK103", "STK201")
_MOST_FIX_ROUNDS = 10


class Finding(NamedTuple):
    place: Place
    code: str
    message: str
    is_fixable: bool


class Review(NamedTuple):
    findings: list[Finding]
    fixed: int = 0
    error: SourceError | None = None


def files_under(paths: Iterable[Path]) -> Iterator[Path]:
    """A path that is named is always given. In folders, hidden ones and environments are passed over."""
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        unlistable: list[OSError] = []
        for folder, inner, names in os.walk(path, onerror=unlistable.append):
            inner[:] = sorted(name for name in inner if not _is_skipped(Path(folder, name)))
            files = [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
            yield from (file for file in files if file.suffix.lower() in (".py", ".ipynb") and not _is_special(file))
        yield from (Path(error.filename) for error in unlistable)


def _is_skipped(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")
    return folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS or is_environment


def _is_special(file: Path) -> bool:
    return os.path.exists(file) and not os.path.isfile(file)  # reading a pipe would never end


def review_file(path: Path, fix: bool = False) -> Review:
    findings: list[Finding] = []
    try:
        source = read_source(path)
        findings = findings_in(source)
        if not (fix and any(finding.is_fixable for finding in findings)):
            return Review(findings)
        mended, count = _mended(source)
        source.write(mended.code)
        return Review(findings_in(read_source(path)), count)
    except SourceError as error:
        return Review(findings, error=error)
    except RecursionError:
        return Review([], error=SourceError(path, "its expressions are nested too deeply to check."))


def findings_in(source: Source) -> list[Finding]:
    return [Finding(place, one.code, one.message, one.fix is not None) for place, one in _problems(source)]


def _problems(source: Source) -> list[tuple[Place, Problem]]:
    if not all(words.search(source.text) for words in _NEEDED_WORDS):
        return []  # libcst is slow, and most of a project's files are about other things
    program = Program(source)
    problems = [problem for rule in _RULES for problem in rule.check(program)]
    if not problems:
        return []  # and no node's position need be worked out
    comments = {program.names.start(comment)[0]: comment.value for comment in program.every(cst.Comment)}
    found: dict[tuple[tuple[int, int], str], Problem] = {}
    for problem in problems:
        lines = _lines_for_noqa(program, problem.node)
        is_silenced = any(_silences(comments.get(line, ""), problem.code) for line in lines)
        if not is_silenced and not _is_meant(program, problem):
            found.setdefault((program.names.start(problem.node), problem.code), problem)
    return [(source.place(*start), found[start, code]) for start, code in sorted(found)]


def _lines_for_noqa(program: Program, node: cst.CSTNode) -> set[int]:
    """Its own first and last lines and those of its statement, since formatters move comments between them."""
    statement = program.names.enclosing(node, cst.BaseSmallStatement)
    spans = [program.names.positions[one] for one in (node, statement or node)]
    return {line for span in spans for line in (span.start.line, span.end.line)}


def _silences(comment: str, code: str) -> bool:
    return any(
        not match["codes"] or code in re.split(r"[,\s]+", match["codes"].upper()) for match in _NOQA.finditer(comment)
    )


def _is_meant(program: Program, problem: Problem) -> bool:
    """A test or a lesson that expects the error is correct code."""
    attempt = program.names.enclosing(problem.node, cst.Try)
    if isinstance(attempt, cst.Try) and m.matches(attempt, _ONE_LINE_ATTEMPT) and problem.code in _RAISE_AT_ONCE:
        return program.names.enclosing(problem.node, cst.BaseSuite) is attempt.body
    blocks = [node for node in program.names.ancestors(problem.node) if isinstance(node, cst.With)]
    functions = [item.item.func for block in blocks for item in block.items if isinstance(item.item, cst.Call)]
    return any(_EXPECTS_ERROR.fullmatch(program.text(getattr(function, "attr", function))) for function in functions)


def _mended(source: Source) -> tuple[Source, int]:
    """Fixes replace nodes, so they cannot overlap. One may reveal another, so they are made until none is left."""
    count = 0
    for _ in range(_MOST_FIX_ROUNDS):
        fixes = {problem.fix.old: problem.fix.new for _, problem in _problems(source) if problem.fix}
        if not fixes:
            break
        edits = Edits(Names(source.module))
        edits.whole = {old: lambda new=new: new for old, new in fixes.items()}  # type: ignore[misc]
        source = Source(source.path, source.encode(edits.apply().code))
        # A fix inside a node that is replaced waits for the next round.
        count += sum(fixes.keys().isdisjoint(edits.names.ancestors(old)) for old in fixes)
    return source, count
