"""The README and the docs: their examples run, their links lead somewhere, and no setting is left out."""

import re

import pytest
from support.pages import PAGES, ROOT, program_of, run_examples

from stoker import _settings


@pytest.mark.parametrize("page", list(filter(program_of, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    """Those that import a heavy framework are left to tests/frameworks/test_pages.py."""
    run_examples(page, program_of(page), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_has_every_variable():
    declared = {value.name for value in vars(_settings).values() if isinstance(value, _settings.Setting)}
    assert set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)) == declared
