"""What cannot be traced fails, with the user's line and a remedy."""

import runpy
import traceback

import numpy as np
import pytest
from support.pipelines import Data, feed, run

import stoker
from stoker import fn
from stoker.pipeline import do_not_convert

XS = Data([np.int32([1, 2]), np.int32([3])], "W")
KEYS = [np.int32(0), np.int32(1)]


def define(program):
    return stoker.pipeline_def(lambda: program(feed(XS), feed(KEYS)), batch_size=2, enable_conditionals=True)()


def one_sided_variable(x, k):
    if k:
        y = x
    return y


def one_sided_append(x, k):
    outputs = [k]
    if k:
        outputs.append(x)
    return outputs


def one_sided_key(x, k):
    options = {}
    if k:
        options.update(fill_value=1)
    return fn.pad(x, **options)


def differing_strings(x, k):
    layout = "A"
    if k:
        layout = "B"
    return fn.reshape(x, layout=layout)


def none_on_one_side(x, k):
    extra = None
    if k:
        extra = x
    return x if extra is None else extra


def array_in_place(x, k):
    gains = np.ones(1)
    if k:
        gains[0] = 2
    return x * gains


def set_in_place(x, k):
    steps = set()
    if k:
        steps.add("flip")
    return x


def smuggled(x, k):
    import queue

    hidden = queue.SimpleQueue()
    if k:
        hidden.put(x + 1)
    return hidden.get(), k


def breaking(x, k):
    for _ in range(2):
        if k:
            break
    return x


def returning_from_a_loop(x, k):
    for _ in range(2):
        if k:
            return x
    return x + 1


def returning_nothing(x, k):
    if k:
        return x
    return None


def caught(x, k):
    try:
        if k:
            raise KeyError
    except KeyError:
        pass
    return x


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (one_sided_variable, "y is set in only one branch"),
        (one_sided_append, r"outputs has 2 item\(s\) where the condition holds and 1"),
        (one_sided_key, r"options\['fill_value'\] is set in only one branch"),
        (differing_strings, "layout is 'B' where the condition holds and 'A'"),
        (none_on_one_side, "and None where it does not"),
        (array_in_place, "gains is changed in place"),
        (set_in_place, "steps is changed in place"),
        (smuggled, "only some samples have"),
        (breaking, "`break` cannot depend on a DataNode"),
        (returning_from_a_loop, "`return` inside a loop"),
        (returning_nothing, "the returned value is .* and None"),
        (caught, "an exception left one of its branches"),
    ],
)
def test_refused_when_defined(program, message):
    with pytest.raises(RuntimeError, match=rf"\(test_refusals.py:\d+\): .*{message}"):
        define(program)
    assert define(lambda x, k: x + 1).run()[0].at(1).tolist() == [4], "the next pipeline is not affected"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x * 0.5, "1-D float32 with the layout 'W' where the condition holds, and 1-D int32"),
        (lambda x: x[0], "0-D int32 with no layout where"),
        (lambda x: fn.reshape(x, layout="T"), "the layout 'T' where"),
    ],
)
@pytest.mark.parametrize("batch_size", [1, 2])
def test_branches_must_agree(change, message, batch_size):
    def graph(api, x, k):
        if k:
            x = change(x)
        return x

    with pytest.raises(RuntimeError, match=rf"x after `if` \(test_refusals.py:\d+\): it is .*{message}"):
        run(graph, XS, KEYS, batch_size=batch_size, batches=2, enable_conditionals=True)


def test_a_condition_must_be_one_value():
    with pytest.raises(RuntimeError, match=r"one value for each sample.*sample 0 has 2"):
        define(lambda x, k: x if x > 1 else -x).run()


def looping(x, k):
    while k:
        pass


@pytest.mark.parametrize("program", [looping, lambda x, k: 0 < k < 2, do_not_convert(lambda x, k: x if k else -x)])
def test_other_uses_of_truth(program):
    with pytest.raises(TypeError, match="no truth value"):
        define(program)


def test_without_source_only_branching_on_a_node_fails():
    namespace = {}
    exec("def program(x, k):\n    return x + 1 if k else x", namespace)
    assert define(lambda x, k: namespace["program"](x, True)).run()[0].at(1).tolist() == [4]
    with pytest.raises(TypeError, match="whose source can be read"):
        define(namespace["program"])


def test_a_file_edited_after_its_import_is_not_believed(tmp_path, monkeypatch):
    path = tmp_path / "edited_later.py"
    path.write_text("def program(x, k):\n    return x + 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    program = __import__("edited_later").program
    path.write_text("def program(x, k):\n    return x + 1000\n")
    assert define(program).run()[0].at(1).tolist() == [4]


@pytest.mark.parametrize("imports", ["import stoker", "from stoker import fn"])
def test_an_installed_package_that_uses_stoker_is_converted(tmp_path, monkeypatch, imports):
    name = f"installed_{len(imports)}"
    (package := tmp_path / "site-packages" / name).mkdir(parents=True)
    (package / "__init__.py").write_text(f"{imports}\nfrom .steps import program\n")
    (package / "steps.py").write_text("def program(x, k):\n    return -x if k else x\n")
    monkeypatch.syspath_prepend(package.parent)
    assert define(__import__(name).program).run()[0].at(1).tolist() == [-3]


def test_tracebacks_keep_the_users_lines(tmp_path):
    path = tmp_path / "script.py"
    path.write_text("def program(x, k):\n    if k:\n        x = x + 1\n        x = {}['missing']\n    return x\n")
    with pytest.raises(KeyError) as caught_error:
        define(runpy.run_path(str(path))["program"])
    frame = traceback.extract_tb(caught_error.tb)[-1]
    assert (frame.filename, frame.name, frame.lineno, frame.line) == (str(path), "program", 4, "x = {}['missing']")


def test_a_library_can_pass_a_node_to_code_that_branches_but_cannot_branch_itself(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "chaining.py").write_text(
        "def chain(steps, sample):\n    for step in steps:\n        sample = step(sample)\n    return sample\n"
        "def negate(x, k):\n    return -x if k else x\n"
    )
    monkeypatch.syspath_prepend(folder)
    library = __import__("chaining")

    def step(sample):
        if sample["k"]:
            sample["x"] = sample["x"] * 2
        return sample

    (doubled,) = define(lambda x, k: library.chain([step, step], {"x": x, "k": k})["x"]).run()
    assert [doubled.at(0).tolist(), doubled.at(1).tolist()] == [[1, 2], [12]]
    with pytest.raises(TypeError, match="no truth value"):
        define(library.negate)


def test_torch_modules_can_branch():
    torch = pytest.importorskip("torch")

    class Double(torch.nn.Module):
        def forward(self, x):
            if x[0] > 1:
                x = x * 2
            return x

    (doubled,) = define(lambda x, k: torch.nn.Sequential(Double(), Double())(x)).run()
    assert [doubled.at(0).tolist(), doubled.at(1).tolist()] == [[1, 2], [12]]

    class Logged(torch.nn.Module):
        def forward(self, x):
            seen.append(x)
            return x

    seen, logged = [], Logged()
    with pytest.raises(ValueError, match="seen"):
        define(lambda x, k: logged(x) if k else x)
