import ctypes
import threading

import pytest
from support import waiting

from stoker import _settings
from stoker._device.modules import Modules, await_kernels
from stoker.errors import StokerError


def function_in(handle):
    return ctypes.c_uint64.from_address(handle).value


def test_the_files_of_a_batch_compile_together_and_once(monkeypatch):
    monkeypatch.setattr(_settings, "usable_cores", lambda: 2)
    together, loaded = threading.Barrier(2, timeout=waiting.DEADLINE), []

    def load(source):
        together.wait()
        loaded.append(source)
        return len(source)

    modules = Modules(load, lambda module, name: 10 * module + len(name))
    kernels = [("a", "x"), ("a", "yy"), ("bb", "x")]
    handles = [modules.request(*kernel) for kernel in kernels]
    await_kernels()
    assert list(map(function_in, handles)) == [11, 12, 21] and sorted(loaded) == ["a", "bb"]
    assert [modules.request(*kernel) for kernel in kernels] == handles


def test_a_failure_reaches_whoever_asked_and_is_tried_again():
    errors = [StokerError("did not compile")]

    def load(source):
        if errors:
            raise errors.pop()

    modules = Modules(load, lambda module, name: 7)
    modules.request("a", "x")
    with pytest.raises(StokerError, match="did not compile"):
        await_kernels()
    await_kernels()
    handle = modules.request("a", "x")
    await_kernels()
    assert function_in(handle) == 7
