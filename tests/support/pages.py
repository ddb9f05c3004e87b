"""The Python blocks of the README and the docs, as programs."""

import re
import textwrap
from pathlib import Path

from support.photos import write_photos
from support.programs import run_python

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
HEAVY_FRAMEWORKS = ("lightning", "paddle", "ray", "tensorflow", "torchvision")
_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def frameworks_in(code):
    """The heavy ones that it imports, directly or through a plugin."""
    imports = " ".join(re.findall(r"^ *((?:import|from) .*)", code, re.MULTILINE)).replace("plugin.tf", "tensorflow")
    return {name for name in HEAVY_FRAMEWORKS if re.search(rf"\b{name}\b", imports)}


def program_of(page, frameworks=()):
    """The blocks that need no heavy framework but these, each on the lines that it has in the page."""
    text, program = page.read_text(), ""
    for block in _BLOCK.finditer(text):
        if frameworks_in(block[2]) <= set(frameworks):
            program += "\n" * (text.count("\n", 0, block.start(2)) - program.count("\n")) + textwrap.dedent(block[2])
    return program


def framework_sets(page):
    """Each combination of heavy frameworks that one of the page's blocks needs."""
    return sorted({tuple(sorted(frameworks_in(block[2]))) for block in _BLOCK.finditer(page.read_text())} - {()})


def run_examples(page, program, folder):
    """In a process of their own, since the emulated GPU is too slow for them and torch cannot see it."""
    write_photos(folder / "photos")
    script = folder / f"{page.stem}_examples.py"
    script.write_text(program)
    run_python(script, cwd=folder)
