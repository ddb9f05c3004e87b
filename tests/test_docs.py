"""The README and the docs: their examples run, their links lead somewhere, and no setting is left out."""

import re
import textwrap
from pathlib import Path

import pytest
from support.photos import write_photos
from support.programs import run_python

from stoker import _settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def program_of(page):
    """The page's Python blocks, each on the lines that it has in the page."""
    text, program = page.read_text(), ""
    for block in _BLOCK.finditer(text):
        program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n")) + textwrap.dedent(block[2])
    return program


@pytest.mark.parametrize("page", list(filter(program_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    """In a process of their own, since the emulated GPU is too slow for them and torch cannot see it."""
    write_photos(tmp_path / "photos")
    script = tmp_path / f"{page.stem}_examples.py"
    script.write_text(program_of(page))
    run_python(script, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_has_every_variable():
    declared = {value.name for value in vars(_settings).values() if isinstance(value, _settings.Setting)}
    assert set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)) == declared
