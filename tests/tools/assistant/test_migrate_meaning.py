"""Where the modes differ, a pipeline either converts to the same results or is left alone with the reason."""

import itertools
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support.migration import converted, migrated, printed, with_photos  # noqa: F401

pytestmark = pytest.mark.usefixtures("with_photos")

PROGRAMS = Path(__file__).parents[1] / "programs"
RUN = "pipe = graph()\nfor _ in range(3):\n    print(pipe.run()[0].as_array().tolist())"
ITERATE = "loader = DALIGenericIterator(graph(), ['x'], reader_name='r')\n"


def program(body="return labels", use=RUN, options="", reader="", before=""):
    return "\n".join(
        [
            "import random",
            "import numpy as np",
            "from stoker import fn, pipeline_def, types",
            *["from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy"] * ("Iterator" in use),
            before,
            f"@pipeline_def(batch_size=4, {options})",
            "def graph(scale=2):",
            f"    jpegs, labels = fn.readers.file(file_root='photos', name='r', {reader})",
            textwrap.indent(body, "    "),
            use,
            "",
        ]
    )


LEFT_ALONE = [
    ("never calls it", "unused", {"body": "unused = fn.external_source([np.ones((4, 1))])\nreturn labels"}),
    ("only a pipeline has on_error", "on_error", {"options": "on_error='skip'"}),
    ("ran once", "random.random", {"body": "return labels * float(random.random())"}),
    ("ran once", "print('made')", {"body": "x = labels + 1\nif x is not None:\n    print('made')\nreturn x"}),
    ("parameter scale changes", "scale = labels", {"body": "scale = labels * scale\nreturn scale"}),
    (
        "would see the change",
        "GAIN = 3",
        {
            "body": "return gain(labels)",
            "before": "GAIN = 2\ndef gain(x): return x * GAIN",
            "use": RUN + "\n    GAIN = 3",
        },
    ),
    (
        "would see the change",
        "G[0] = 3",
        {"body": "return labels * G[0]", "before": "G = [2]", "use": RUN + "\n    G[0] = 3"},
    ),
    ("used up", "in steps", {"body": "steps = iter([1])\nfor n in steps:\n    labels = labels + 1\nreturn labels"}),
    ("not one batch", "fn.copy", {"body": "return fn.copy([labels, labels])"}),
    ("across samples", "fn.pad", {"body": "if labels[0]:\n    jpegs = fn.pad(jpegs)\nreturn jpegs"}),
    ("its own seed", "seed=1", {"body": "return [fn.random.uniform(seed=1) for _ in range(2)]"}),
    ("in an `if` statement", "if labels[0] else", {"body": "return labels if labels[0] else -labels"}),
    ("made in a loop", "fn.readers.numpy", {"body": "return [fn.readers.numpy() for _ in range(2)]"}),
    (
        "set among the",
        "if n",
        {"body": "n = 1\nlabels += n\nn = 0\nif n:\n    labels = fn.readers.numpy()\nreturn labels"},
    ),
    ("two things", "x[0]", {"body": "x = labels if scale else [1]\nreturn labels + x[0]"}),
    ("two things", "if x", {"body": "x = labels[0] if scale else 1\nif x:\n    labels = -labels\nreturn labels"}),
    ("in every branch", "if labels", {"body": "if labels[0]:\n    x = 1\nelse:\n    x = labels\nreturn x"}),
    ("given a node", "augment(", {"body": "return augment(labels)", "before": "from mine import augment"}),
    ("given a node", "scale.apply(", {"body": "return scale.apply(labels)"}),
    ("set again", "random.last", {"body": "random.last = labels\nreturn labels"}),
    (
        "more than once",
        "draw()",
        {"body": "draw = ops.random.Uniform(seed=1)\nreturn draw(), draw()", "before": "from stoker import ops"},
    ),
    (
        "may be a node",
        "read()",
        {"body": "x, y = read()\nreturn fn.copy(x), labels", "before": "from mine import read"},
    ),
    ("outside the graph", "ONE =", {"body": "return labels + ONE", "before": "ONE = types.Constant([1])"}),
    (
        "loop or choice",
        "dim()",
        {"body": "return fn.ones(shape=dim()) if scale else labels", "before": "from mine import dim"},
    ),
    ("fed from outside", "external_source", {"body": "return fn.external_source(name='x')"}),
    (
        "could hold any argument",
        "**extra",
        {"body": "return fn.copy(labels, **extra)", "before": "from mine import extra"},
    ),
    ("no counterpart of .source_info", "source_info", {"body": "return jpegs.source_info()"}),
    ("pipeline's .serialize", "serialize", {"use": "pipe = graph()\npipe.serialize()"}),
    ("works on a graph", "Loader(", {"use": "from stoker import Loader\nLoader(graph(), ['x'])"}),
    (
        "also used here",
        "f = twice",
        {"before": "def twice(x):\n    return fn.cat(x, x)\nf = twice", "body": "return twice(labels)"},
    ),
]


@pytest.mark.parametrize(("reason", "line", "parts"), LEFT_ALONE, ids=[f"{a}, {b}" for a, b, _ in LEFT_ALONE])
def test_what_could_change_its_meaning_is_left_alone(reason, line, parts):
    code = program(**parts)
    migration = migrated(code)
    assert migration.code == code
    (remark,) = migration.left
    assert reason in remark.message
    assert line in code.splitlines()[remark.line - 1]


@pytest.mark.parametrize(
    "parts",
    [
        {"options": "on_error='raise', exec_async=False"},
        {"reader": "num_shards=N", "before": "N = 1", "use": RUN.replace("\n", "\nN = 2\n", 1)},
        {"body": "mean = np.array([0.1])\nreturn labels * mean"},
        {"body": "return labels * GAIN", "before": "GAIN = 2", "use": RUN + "\n    GAIN = 3"},
        {"body": "return labels * G", "before": "G = np.array([0.1])", "use": RUN + "\n    G = 3"},
        {"body": "return 1, labels"},
        {"body": "return fn.constant(idata=[4]) + labels"},
        {
            "body": "op = ops.Resize(size=[4, 4]) if scale else ops.RandomResizedCrop(size=[4, 4])\n"
            "return op(fn.decoders.image(jpegs))[0]",
            "before": "from stoker import ops",
        },
        {"body": "return fn.ones(shape=next(SIZES))", "before": "SIZES = iter([2, 3])"},
        {"body": "return labels * types.Constant(scale) + types.Constant(3) + types.Constant([1], shape=[2])"},
        {"body": "views = {'a': jpegs}\nviews['b'] = labels\nreturn views['b'][0]"},
        {"body": "made = []\nmade += [labels]\nmade.extend([-labels])\nreturn fn.cat(*made)[1] + made[0][0]"},
        {"body": "x, n = pair(labels)\nreturn x[0] * n[1]", "before": "def pair(x):\n    return -x, [2, 3]"},
        {"body": "x = labels\nfor a, n in zip([x, x], [[1], [2]]):\n    x = x + a[0] * n[0]\nreturn x[0]"},
        {"body": "x = None\nif scale:\n    x = -labels\nif x is not None:\n    labels = x + 1\nreturn labels"},
        {"body": "assert scale > 0, f'{scale}'\nif scale > 2:\n    raise RuntimeError(labels)\nreturn labels"},
        {"use": "kept = []\nkept.append(graph().run()[0])\nprint(kept[0].as_array())"},
        {"use": "pipe = graph()\npipe.schedule_run()\nprint(pipe.share_outputs()[0].as_array())"},
        {"use": ITERATE + "for _ in range(3):\n    for batch in loader:\n        print(batch)\n        break"},
        {"body": "gain = float(random.Random(1).random())\nreturn labels * gain"},
        {"body": "mean = np.array([0.5], dtype=np.float32)\nreturn labels * mean"},
        {"body": "n = 1\nfirst = labels + n\nn = 10\nreturn first * n"},
        {"body": "total = 0\nfor n in range(3):\n    total += n\n    labels = labels + total\nreturn labels"},
        {"body": "return labels * batch_size", "before": "batch_size = 7"},
        {"body": "reader = 5\nrng = fn.random.uniform(values=[3])\nreturn labels * reader + rng", "options": "seed=1"},
        {"body": "return fn.full(3, shape=[2])"},
        {
            "body": "return labels, labels",
            "use": "for (b,) in DALIGenericIterator(graph(), ['x', 'y'], reader_name='r'):\n"
            "    print(b['x'].add_(9).tolist(), b['y'].tolist())",
        },
        {"body": "return fn.random.uniform(range=[0, 1], seed=3) == fn.random.uniform(range=[0, 1], seed=3)"},
        {"body": "def shift(x):\n    return x + fn.ones(shape=[1]) * scale\nreturn shift(shift(labels))"},
        {"body": "both = fn.element_extract(fn.stack(labels, -labels), element_map=[0, 1])\nreturn both[1][0]"},
        {"use": "x, = graph().run()\nx = x.as_array()\nprint(x[0], len(x), x.shape)"},
        {"use": "pipe = graph(); pipe.build(); print(pipe.run()[0].at(1))"},
        {"use": "pipe = graph()\nif pipe is not None:\n    pipe.build()\nprint(pipe.run()[0].at(1))"},
    ],
    ids=str,
)
def test_what_is_safe_gives_the_same_results(parts):
    code = program(**parts)
    assert printed(converted(code)) == printed(code)


@pytest.mark.parametrize(
    ("use", "is_rewritten"),
    [
        (RUN, True),
        ("x, = graph().run()\nprint(len(x), [np.array(each) for each in x], x[0].shape())", True),
        ("def show(x):\n    print(x.as_array())\nshow(graph().run()[0])", False),
        ("def take(pipe):\n    print(pipe.run()[0].as_array())\ntake(graph())", False),
        ("x, = graph().run()\nif not len(x):\n    x = None\nprint(x.as_array())", False),
        ("print(graph().run()[0].is_dense_tensor())", False),
    ],
)
def test_a_loop_is_rewritten_only_where_all_of_it_is_in_view(use, is_rewritten):
    code = converted(program(use=use))
    assert (".run()" not in code) == is_rewritten
    assert printed(code) == printed(program(use=use))


def test_a_definition_converts_with_none_of_its_users_in_the_file():
    library, user = program(use=""), program(use=ITERATE + "print(list(loader))").partition("return labels")[2]
    user = "from stoker.plugin.pytorch import DALIGenericIterator" + user
    assert printed(converted(library) + user) == printed(library + user)


def test_a_graph_that_another_module_builds_is_left_alone():
    code = "import mine, stoker\n@stoker.pipeline_def\ndef graph():\n    x = mine.build()\n    return x\n"
    assert "not in this file" in migrated(code).left[0].message


def test_readers_stay_in_step_after_a_failed_batch():
    body = "x = fn.python_function(labels, function=picky)\n_, y = fn.readers.file(file_root='photos')\nreturn x, y"
    picky = "calls = []\ndef picky(x):\n    calls.append(x)\n    assert len(calls) > 1\n    return x"
    use = "pipe = graph()\ntry:\n    pipe.run()\nexcept Exception:\n    print([x.as_array() for x in pipe.run()])"
    code = program(body, use, before=picky)
    assert printed(converted(code)) == printed(code) != ""


def test_classes_that_share_a_base_are_converted_together_or_not_at_all():
    code = (PROGRAMS / "ops_family.py").read_text().replace("self.input(name", "self.input(shard_id=0, name", 1)
    migration = migrated(code)
    assert (migration.code, len(migration.left)) == (code, 2)


def test_one_pipeline_is_converted_beside_another_that_is_not():
    code = program() + "@pipeline_def(batch_size=2, on_error='skip')\ndef other():\n"
    code += "    return fn.readers.file(file_root='photos')\nprint(other().run()[1].at(0))\n"
    migration = migrated(code)
    assert (len(migration.done), len(migration.left)) == (1, 1)
    assert printed(migration.code) == printed(code)


@pytest.mark.parametrize("policy", ["FILL", "PARTIAL", "DROP"])
@pytest.mark.parametrize("length", ["reader_name='r'", "size=7"])
@pytest.mark.parametrize(("is_sharded", "is_padded"), list(itertools.product([False, True], repeat=2)))
def test_epochs_end_where_the_iterators_did(policy, length, is_sharded, is_padded):
    pytest.importorskip("torch")
    code = f"""
        from stoker import fn, pipeline_def
        from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

        @pipeline_def(num_threads=1)
        def graph(count, shard, stick):
            files = ["photos/cats/0.jpg"] * count
            return fn.readers.file(
                files=files, name="r", pad_last_batch={is_padded}, stick_to_shard=stick,
                {"num_shards=3, shard_id=shard" * is_sharded}
            )[1]

        for count, size, shard, stick in [(13, 2, 0, False), (14, 4, 2, True), (12, 4, 1, False), (23, 5, 1, False)]:
            pipe = graph(count, shard, stick, batch_size=size)
            loader = DALIGenericIterator(pipe, ["x"], {length}, last_batch_policy=LastBatchPolicy.{policy})
            for epoch in range(5):
                print(len(loader), [batch[0]["x"].flatten().tolist() for batch in loader])
                loader.reset()
    """
    assert printed(converted(code)) == printed(code)


@pytest.mark.parametrize(
    "source",
    [
        "DATA",
        "DATA, cycle='raise'",
        "DATA, cycle=True",
        "each",
        "each, cycle='raise'",
        "each(), batch=False",
        "each, batch=False, cycle='raise'",
        "DATA, batch=False, cycle='quiet'",
        "lambda: DATA[1]",
        "numbered",
        "lambda info: numbered(info.iteration) + info.epoch_idx, batch_info=True",
    ],
)
@pytest.mark.parametrize("ending", ["pipe.reset()", "print('end')"])
def test_sources_end_and_restart_as_they_did(source, ending):
    code = f"""
        import numpy as np
        from stoker import fn, pipeline_def

        DATA = [np.int32([n, -n]) for n in range(5)]

        def each():
            yield from DATA

        def numbered(n):
            if n > 2:
                raise StopIteration
            return DATA[n]

        @pipeline_def(batch_size=2)
        def graph():
            return fn.external_source({source}) + fn.ones()

        pipe = graph()
        for _ in range(13):
            try:
                print(pipe.run()[0].as_array().tolist())
            except StopIteration:
                {ending}
    """
    assert printed(converted(code)) == printed(code)


@pytest.mark.parametrize(
    "change", ["gains[0] += 1", "gains.reverse()", "random.shuffle(gains)", "gains += [3]", "gains = [5, 6]"]
)
def test_an_argument_that_changes_in_place_is_not_read_late(change):
    code = f"""
        import random
        from stoker import fn, pipeline_def

        @pipeline_def(batch_size=2)
        def graph(values):
            return fn.ones() * float(values[0] + values[-1])

        gains = [1, 2]
        pipe = graph(gains)
        for _ in range(3):
            print(pipe.run()[0].as_array().tolist())
            {change}
    """
    if change == "gains = [5, 6]":
        assert printed(converted(code)) == printed(code)
    else:
        assert "gains changes here" in str(migrated(code).left)


@pytest.mark.parametrize(
    "body",
    [
        "data = fn.readers.numpy(file_root=ROOT)\nreturn data * 2",
        "return fn.readers.numpy(file_root=ROOT) + fn.readers.numpy(file_root=ROOT)",
    ],
)
def test_a_reader_with_one_output(tmp_path, body):
    for index in range(3):
        np.save(tmp_path / f"{index}.npy", [index])
    head = f"from stoker import fn, pipeline_def\nROOT = {str(tmp_path)!r}\n@pipeline_def(batch_size=2)\ndef graph():"
    code = "\n".join([head, textwrap.indent(body, "    "), RUN, ""])
    assert printed(converted(code)) == printed(code)
