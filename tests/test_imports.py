"""Importing stoker stays light, and whatever is imported on first use works whichever comes first."""

import pytest
from support.programs import run_python

from stoker._graph import operator
from stoker._graph.registry import Registry


def test_importing_stoker_loads_only_the_array_libraries():
    program = """
import sys
before = set(sys.modules)
from stoker import *
import stoker.dynamic
dir(fn)
print(*{name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""
    loaded = {name for name in run_python("-c", program).stdout.split() if not name.startswith("_")}
    assert loaded - {"ml_dtypes", "cython_runtime"} == {"stoker", "numpy"}


def test_a_program_imports_only_the_operators_that_it_uses():
    program = """
import sys, stoker
assert "stoker._engine" not in sys.modules and {"fn", "Pipeline", "pipeline"} <= set(dir(stoker))
from stoker.fn.decoders import audio
import stoker.dynamic as ndd
stoker.ops.MFCC, stoker.fn.coin_flip, ndd.readers.TFRecord
assert "stoker._operators.audio.decoder" in sys.modules and "stoker._operators.geometry" not in sys.modules
from stoker.fn import *
from stoker.ops.readers import *
assert rotate is stoker.fn.rotate and COCO is stoker.ops.readers.COCO and "Caffe2" in dir(ndd.readers)
"""
    run_python("-c", program)


def test_each_part_can_be_the_first_to_be_used():
    program = """
import os, stoker
from stoker._operators._modules import OPERATORS_BY_MODULE

def fails(use):
    if os.fork() == 0:
        use()
        os._exit(0)
    return os.wait()[1]

print(*[name for name in sorted(stoker._MODULES) if fails(lambda: getattr(stoker, name))])
import stoker._device.kernels, stoker._device.lane, stoker._storage
print(*[module for module, names in OPERATORS_BY_MODULE.items() if fails(lambda: stoker._operators.REGISTRY[names[0]])])
"""
    result = run_python("-c", program)
    assert result.stdout.split() == [], result.stderr


def test_an_operator_that_is_not_yet_imported_keeps_its_names():
    program = """
import warnings, pytest
from stoker import custom, fn, ops
with pytest.raises(ValueError, match="built in"):
    custom.operator(name="rotate")(lambda x: x)
with pytest.warns(UserWarning, match="ops.Water is something else"):
    custom.operator(name="Water")(lambda x: x)
assert ops.Water._declaration.operator_name == "water"
"""
    run_python("-c", program)


def test_an_import_that_was_interrupted_is_made_again(tmp_path, monkeypatch):
    (tmp_path / "interrupted_home.py").write_text(
        "import os\nfrom stoker._graph.operator import Operator\n"
        "class Late(Operator, name='late'):\n    __module__ = 'stoker.late'\n"
        "if os.environ.pop('INTERRUPT', None):\n    raise KeyboardInterrupt\n"
        "Late.is_whole = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("INTERRUPT", "1")
    monkeypatch.setattr(operator, "REGISTRY", registry := Registry())
    registry.modules = {"late": "interrupted_home"}
    with pytest.raises(KeyboardInterrupt):
        registry["late"]
    assert registry["late"].is_whole


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("stoker._operators.image.flip", "stoker.fn.flip"),
        ("stoker.loader._dealing", "stoker.Loader"),
        ("imagecodecs._png", "library.find_codec('png_decode')"),
    ],
)
def test_a_child_can_use_what_another_thread_was_importing(module, use):
    """The import is held up until the fork has been asked for."""
    program = f"""
import os, signal, sys, threading, stoker
from stoker._codecs import library
began, forking = threading.Event(), threading.Event()
def hold(event, arguments):
    if event == "import" and arguments[0] == "{module}" or event == "exec" and "{module}" in sys.modules:
        began.set()
        forking.wait()
stoker._imports._LONGEST_WAIT = 200
sys.addaudithook(hold)
os.register_at_fork(before=forking.set)
threading.Thread(target=lambda: ({use}, began.set())).start()
began.wait()
if os.fork() == 0:
    signal.alarm(200)
    {use}
    os._exit(0)
assert os.wait()[1] == 0
"""
    run_python("-c", program)
