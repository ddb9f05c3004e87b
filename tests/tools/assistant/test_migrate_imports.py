"""`stoker migrate --to stoker`."""

import pytest
from support.migration import migrated

from stoker._tools.assistant.migrate.renaming import to_stoker


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import nvidia.dali as dali  # noqa", "import stoker as dali  # noqa"),
        ("import os, nvidia.dali.fn as fn", "import os, stoker.fn as fn"),
        ("import nvidia.dali.fn\nnvidia.dali.fn.flip", "import stoker.fn\nstoker.fn.flip"),
        (
            "import nvidia.dali\ndef f():\n\treturn nvidia.dali.types.RGB",
            "import stoker\ndef f():\n\treturn stoker.types.RGB",
        ),
        (
            "from nvidia.dali import (\n    fn,  # all\n    types,\n)",
            "from stoker import (\n    fn,  # all\n    types,\n)",
        ),
        ("from nvidia.dali.plugin.pytorch import *", "from stoker.plugin.pytorch import *"),
        ("from nvidia.dali.fn.readers import file", "from stoker.fn.readers import file"),
        ("import nvidia.dali.experimental.dynamic as ndd", "import stoker.experimental.dynamic as ndd"),
        ("from nvidia import dali", "import stoker as dali"),
        ("from nvidia import cudnn, dali as d", "from nvidia import cudnn; import stoker as d"),
        (
            "try: import nvidia.dali as d\nexcept ImportError: d = None",
            "try: import stoker as d\nexcept ImportError: d = None",
        ),
        (
            "import nvidia.cudnn, nvidia.dali\nnvidia.cudnn, nvidia.dali",
            "import nvidia.cudnn, stoker\nnvidia.cudnn, stoker",
        ),
        ("import nvidia.dali_tf\nfrom .nvidia import dali", "import nvidia.dali_tf\nfrom .nvidia import dali"),
        ('"""Uses nvidia.dali."""\n# nvidia.dali', '"""Uses nvidia.dali."""\n# nvidia.dali'),
    ],
)
def test_every_form_of_import(old, new):
    migration = migrated(old + "\n", to_stoker)
    assert (migration.code, migration.left) == (new + "\n", [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import importlib\nimportlib.import_module('nvidia.dali.fn')", "string names DALI"),
        ("name = 'fn'\n__import__(f'nvidia.dali.{name}')", "string names DALI"),
        ("import nvidia.dali.fn as fn\nfrom nvidia.dali.plugin import no_such_framework", "does not have"),
        ("stoker = 1\nimport nvidia.dali", "uses the name stoker"),
        ("import nvidia.dali\nnvidia.__path__", "needs the name nvidia"),
    ],
)
def test_what_cannot_be_renamed_is_reported(code, reason):
    migration = migrated(code, to_stoker)
    assert migration.code == code
    assert [(remark.line, reason in remark.message) for remark in migration.left] == [(2, True)]
