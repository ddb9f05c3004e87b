"""Each case is a program, in which `#> CODE` marks the lines that must be reported, and no others may be."""

import inspect
import re
from pathlib import Path

import pytest

from stoker._tools.assistant.analysis import declarations
from stoker._tools.assistant.names import DYNAMIC, FN
from stoker._tools.assistant.review import findings_in
from stoker._tools.assistant.rules.spelling import accepted_arguments
from stoker._tools.assistant.sources import Source

ROOT = Path(__file__).parents[3]
CASES = {
    f"{path.stem}: {title}": code
    for path in sorted(Path(__file__).with_name("cases").glob("*.txt"))
    for title, code in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", path.read_text(), re.MULTILINE)
}
USUAL_IMPORTS = "import numpy as np, torch, stoker.dynamic as ndd; from stoker import fn, ops, pipeline_def, Pipeline\n"


def found_in(code):
    return findings_in(Source(Path("a.py"), code.encode()))


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_case(code):
    code = code if re.search(r"^ *(import|from) (stoker|nvidia)", code, re.MULTILINE) else USUAL_IMPORTS + code
    lines = code.splitlines()
    expected = [(line, mark) for line in lines for mark in line.partition("#> ")[2].split()]
    assert [(lines[finding.place.line - 1], finding.code) for finding in found_in(code)] == expected


def test_every_rule_has_a_case_and_is_documented():
    def codes(*paths):
        return set(re.findall(r"STK[1-9]\d\d", "".join(path.read_text() for path in paths)))

    rules = codes(*ROOT.glob("src/stoker/_tools/assistant/rules/*.py"))
    assert rules == codes(*Path(__file__).with_name("cases").iterdir())
    assert rules == codes(ROOT / "docs/assistant.md") == codes(ROOT / "skills/stoker-dynamic-mode/SKILL.md")


@pytest.mark.parametrize(
    ("call", "suggestion"),
    [
        ("ndd.resze(x)", "Did you mean ndd.resize?"),
        ("ndd.decoder.image(x)", "Did you mean ndd.decoders.image?"),
        ("ndd.image_decoder(x)", "Did you mean ndd.decoders.image?"),
        ("ndd.coin_flip()", "Did you mean ndd.random.coin_flip?"),
        ("ndd.external_source(x)", "Did you mean ndd.ExternalSource?"),
        ("ndd.readers.Coco()", "Did you mean ndd.readers.COCO?"),
        ("fn.readers.File()", "Did you mean fn.readers.file?"),
        ("ndd.resize(x, resize_xx=1)", "Did you mean 'resize_x'?"),
        ("ndd.random.uniform(seed=1)", "rng="),
    ],
)
def test_suggestions(call, suggestion):
    (finding,) = found_in(USUAL_IMPORTS + call)
    assert suggestion in finding.message


@pytest.mark.parametrize("root", [DYNAMIC, FN])
def test_whatever_dali_accepts_is_accepted(root):
    module = pytest.importorskip("nvidia.dali.fn" if root == FN else "nvidia.dali.experimental.dynamic")
    refused = []
    for name in declarations.operator_names(root):
        function = module
        for part in name.split("."):
            function = getattr(function, part, None)
        parameters = inspect.signature(function).parameters.values() if function else ()
        named = [one.name for one in parameters if one.kind in (one.KEYWORD_ONLY, one.POSITIONAL_OR_KEYWORD)]
        accepted = accepted_arguments(declarations.find(f"{root}.{name}"), name)
        refused += [f"{name}: {one}" for one in named if one not in accepted and not one.startswith("_")]
    assert refused == []
