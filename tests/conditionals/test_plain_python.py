"""Rewritten functions behave as before wherever no DataNode is a condition."""

import difflib
import inspect
import textwrap
import types
from contextlib import suppress

import pytest

from stoker._graph.conditionals import runtime
from stoker._graph.conditionals.runtime import convert
from stoker._graph.conditionals.source import rewritten

COUNTER = 0


def loops(n):
    found = []
    for i in range(9):
        if i == n:
            break
        if i % 2:
            continue
        found.append(i)
    else:
        found.append("done")
    while n and not n > 20:
        n *= 3
    return found, n


def returns(n):
    if n == 0:
        return None
    if n > 1:
        if n > 5:
            return "large"
        with suppress(KeyError):
            if n == 3:
                return "three"
    try:
        if n == 2:
            raise ValueError
    except ValueError as error:
        return repr(error)
    return n and [n] or ()  # fmt: skip  # noqa: RUF021


def generator(n):
    def numbers():
        if n == 1:
            return
        for i in range(n):
            if i % 2:
                yield i if i > 1 else (yield -1)

    return list(numbers())


def recursion(n):
    return 1 if n < 2 else n * recursion(n - 1)


def scopes(n, /, scale=2, *rest, offset=1, **more):
    global COUNTER
    if n:
        COUNTER = n
    if n > 1 and (half := n // 2):
        scale += half
    squares = [i * i if i % 2 else (last := i) for i in range(n + 1) if not i % 3 or i == 1]

    class Local:
        value = n if n else -1

    return squares, last, scale + offset, Local.value, n and COUNTER, sorted(locals())


class Noisy:
    def __init__(self, log, value):
        self.log, self.value = log, value

    def __bool__(self):
        self.log.append(self.value)
        return bool(self.value)


def truth_is_asked_once(n):
    log = []
    if (Noisy(log, n) and Noisy(log, n - 1)) or not Noisy(log, 7):
        log.append("taken")
    return log, (Noisy(log, n) or Noisy(log, -1)).value


def lambdas(n):
    first, second = (lambda x: x + 1 if x else 0), (lambda x: x + 2 if x else 0)
    outer = lambda x: lambda x: x * 5 if x else -1  # noqa: E731
    return first(n), second(n), outer(0)(n)


def matching(n):
    match [n, n]:
        case [0, *others]:
            return others
        case [a, _] if a > 2 and a != 7:
            return a
    return eval("n + 1") if n else 0


@pytest.mark.parametrize(
    "function", [loops, returns, generator, recursion, scopes, truth_is_asked_once, lambdas, matching]
)
def test_results_are_unchanged(function):
    assert convert(function).__code__ is not function.__code__
    for n in (0, 1, 2, 3, 7, 12):
        assert convert(function)(n) == function(n)


def test_a_long_elif_chain(tmp_path):
    path = tmp_path / "long.py"
    path.write_text(
        "def pick(n):\n    if n == 0:\n        y = 0\n"
        + "".join(f"    elif n == {i}:\n        y = -{i}\n" for i in range(1, 60))
        + "    return y\n"
    )
    namespace = {}
    exec(compile(path.read_text(), str(path), "exec"), namespace)
    pick = convert(namespace["pick"])
    assert pick is not namespace["pick"]
    assert pick(59) == -59


def test_real_library_code_gives_the_same_results():
    def rewritten_class(original):
        methods = {
            name: rewritten(f, runtime) for name, f in vars(original).items() if isinstance(f, types.FunctionType)
        }
        assert all(method is not vars(original)[name] for name, method in methods.items())
        return type(original.__name__, (original,), methods)

    text = inspect.getsource(textwrap.TextWrapper)[:3000]
    assert rewritten_class(textwrap.TextWrapper)(31, max_lines=50).wrap(text) == textwrap.wrap(text, 31, max_lines=50)
    other = text.replace("e", "").swapcase()[:900] + text[900:]
    assert (
        rewritten_class(difflib.SequenceMatcher)(None, text, other).get_opcodes()
        == difflib.SequenceMatcher(None, text, other).get_opcodes()
    )
