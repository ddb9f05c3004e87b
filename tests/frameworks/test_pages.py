"""The examples in the docs that import a heavy framework, after the page's other examples."""

from importlib.util import find_spec

import pytest
from support.pages import PAGES, framework_sets, program_of, run_examples

CASES = [
    pytest.param(page, needed, id="-".join([page.name, *needed])) for page in PAGES for needed in framework_sets(page)
]


@pytest.mark.parametrize(("page", "frameworks"), CASES)
def test_the_examples_run(page, frameworks, tmp_path, request):
    if missing := [name for name in frameworks if find_spec(name) is None]:
        pytest.skip(f"needs {missing}")
    if "ray" in frameworks:
        request.getfixturevalue("ray_cluster")
    run_examples(page, program_of(page, frameworks), tmp_path)
