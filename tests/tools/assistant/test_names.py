"""Expressions resolve to one name under every style of import, and to none when in doubt."""

import libcst as cst
import libcst.matchers as m
import pytest

from stoker._tools.assistant.names import Names

RESIZE = "stoker.dynamic.resize"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import stoker.dynamic as d\nprobe(d.resize)", RESIZE),
        ("import nvidia.dali.experimental.dynamic\nprobe(nvidia.dali.experimental.dynamic.resize)", RESIZE),
        ("from nvidia import dali\nprobe(dali.experimental.dynamic.resize)", RESIZE),
        ("from stoker.experimental.dynamic import resize as r\nprobe(r)", RESIZE),
        ("from stoker.dynamic import *\nprobe(resize)", RESIZE),
        ("from stoker.dynamic import *\nfrom other import *\nprobe(resize)", None),
        ("import stoker\nd = stoker.dynamic\nr = d.resize\ndef f():\n  probe(r)", RESIZE),
        ("import importlib\nd = importlib.import_module('stoker.dynamic')\nprobe(d.resize)", RESIZE),
        ("try:\n  import stoker.dynamic as d\nexcept ImportError:\n  d = None\nprobe(d.resize)", RESIZE),
        ("try:\n  from stoker import fn\nexcept ImportError:\n  from nvidia.dali import fn\nprobe(fn)", "stoker.fn"),
        ("from nvidia.dali.pipeline import Pipeline\nprobe(Pipeline)", "stoker.Pipeline"),
        ("from stoker import fn\nprobe(fn)\nfor fn in x: pass", "stoker.fn"),
        ("from stoker import fn\nfn = fn.resize\nprobe(fn)", None),
        ("from stoker import fn\nfor i in x:\n  probe(fn)\n  fn = i", None),
        ("from stoker import fn\ndef f(fn):\n  probe(fn)", None),
        ("from stoker import fn\n[probe(fn) for fn in x]", None),
        ("from stoker import fn\nclass A:\n  fn = 1\n  def f(self):\n    probe(fn)", "stoker.fn"),
        ("from .stoker import fn\nprobe(fn)", ".stoker.fn"),
        ("a = b\nb = a\ndef f():\n  probe(a)", None),
        ("probe(range)", "builtins.range"),
    ],
)
def test_resolve(code, expected):
    module = cst.parse_module(code)
    (call,) = m.findall(module, m.Call(m.Name("probe")))
    assert Names(module).resolve(call.args[0].value) == expected
