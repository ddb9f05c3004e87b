"""`stoker run` and `compat.install`: which modules a program gets, and that nothing else about it changes."""

import os
import signal
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support.check import HAS_DALI
from support.programs import run_python

import stoker

RUN = ("-m", "stoker", "run")
IS_STOKER = "import nvidia.dali.fn; assert nvidia.dali.fn.__name__ == 'stoker.fn'"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def search_path(*folders):
    return os.pathsep.join(map(str, [*folders, Path(stoker.__file__).parents[1]]))


@pytest.mark.parametrize("start", [["a folder/train.py"], ["-m", "package.train"]], ids=["script", "module"])
def test_a_program_sees_what_it_sees_under_python(start, tmp_path):
    text = """
        import sys
        print(sys.argv, sys.path, __name__, __file__, __package__, sys.modules["__main__"].__dict__ is globals())
        print([name for name in ("numpy", "stoker", "typer") if name in sys.modules])
        raise ValueError("the program's own")
    """
    for name in ("a folder/train.py", "package/train.py"):
        write(tmp_path / name, text)
    arguments = ["--help", "-m", "--", "two words", "", "--version", "$HOME;*"]
    plain, ours = (run_python(*prefix, *start, *arguments, cwd=tmp_path, status=1) for prefix in ((), RUN))
    assert "two words" in plain.stdout and "the program's own" in plain.stderr
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


def test_exit_codes_and_signals_are_the_programs_own():
    run_python(*RUN, "-c", "raise SystemExit(7)", status=7)
    run_python(*RUN, "-c", "import signal; signal.raise_signal(signal.SIGTERM)", status=-signal.SIGTERM)
    assert "missing.py" in run_python(*RUN, "missing.py", status=2).stderr
    assert "SCRIPT" in run_python(*RUN, status=2).stderr


def test_every_way_to_import_gives_stokers_own_modules(tmp_path):
    text = """
        import importlib, importlib.util, pickle, sys

        assert importlib.util.find_spec("nvidia.dali") and "stoker" not in sys.modules
        from nvidia import dali
        import nvidia.dali.fn.readers as readers
        from nvidia.dali.backend_impl import TensorListCPU
        from nvidia.dali.external_source import ExternalSource
        from nvidia.dali.ops.decoders import Image
        import stoker

        assert dali is stoker and readers is stoker.fn.readers and dali.__version__ == "2.4.0"
        assert (TensorListCPU, ExternalSource) == (stoker.tensors.TensorListCPU, stoker.ops.ExternalSource)
        for path in "types", "fn.experimental.decoders", "pipeline.experimental", "experimental.dynamic.random":
            for _ in "before the import", "after it":
                assert importlib.util.find_spec(f"nvidia.dali.{path}")
                module = importlib.import_module(f"nvidia.dali.{path}")
            assert module is importlib.import_module(f"stoker.{path}") and module.__spec__.name.startswith("stoker.")
        assert importlib.util.find_spec("nvidia.dali.nothing") is None
        for value in dali.types.FLOAT, readers.file, dali.fn.coin_flip, Image, dali.ops.FileReader:
            assert pickle.loads(pickle.dumps(value)) is value
        assert pickle.loads(b"cnvidia.dali.types\\nSampleInfo\\n.") is stoker.types.SampleInfo
        from nvidia.dali.auto_aug import rand_augment
        print(rand_augment.__name__)
    """
    assert run_python(*RUN, write(tmp_path / "program.py", text)).stdout == "stoker.auto_aug.rand_augment\n"


def test_workers_and_child_interpreters_get_stoker_too(tmp_path):
    text = f"""
        import multiprocessing, os, subprocess, sys

        def describe(value):
            from nvidia.dali import types
            return types.__name__, value is types.FLOAT

        if __name__ == "__main__":
            import stoker
            stoker.compat.install()
            once = os.environ["PYTHONPATH"], len(sys.meta_path)
            stoker.compat.install()
            assert once == (os.environ["PYTHONPATH"], len(sys.meta_path))
            for method in "fork", "spawn", "forkserver":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.apply(describe, [stoker.types.FLOAT]) == ("stoker.types", True)
            subprocess.run([sys.executable, "-c", {IS_STOKER!r}], check=True, cwd="/")
    """
    run_python(write(tmp_path / "program.py", text))


@pytest.mark.parametrize("neighbour", ["none", "namespace", "package"])
def test_other_nvidia_packages_are_left_as_they_are(neighbour, tmp_path):
    """With -S, and NumPy alone on the path, nothing that this environment has under `nvidia` is seen."""
    for library in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / library.name).symlink_to(library)
    write(tmp_path / "later/nvidia/late/__init__.py", "")
    if neighbour != "none":
        write(tmp_path / "nvidia/cudnn/__init__.py", "")
        write(tmp_path / "nvidia/dali/__init__.py", "raise AssertionError('the real one')")
    if neighbour == "package":
        write(tmp_path / "nvidia/__init__.py", "OWN = 1")
    rest = {
        "none": "sys.path.append('later'); import nvidia.late",
        "namespace": "import nvidia.cudnn; sys.path.append('later'); import nvidia.late",
        "package": "import nvidia.cudnn; assert nvidia.OWN",
    }
    program = f"import sys, stoker; stoker.compat.install(); {IS_STOKER}; {rest[neighbour]}"
    extension = Path(stoker._native.__file__).parents[1]
    run_python("-S", "-c", program, cwd=tmp_path, PYTHONPATH=search_path(extension))


def test_the_users_sitecustomize_still_runs(tmp_path):
    write(tmp_path / "site/sitecustomize.py", "import builtins; builtins.RUNS = getattr(builtins, 'RUNS', 0) + 1")
    program = f"{IS_STOKER}; import sitecustomize; print(RUNS, sitecustomize.__file__)"
    result = run_python(*RUN, "-c", program, PYTHONPATH=search_path(tmp_path / "site"))
    assert (result.stdout, result.stderr) == (f"1 {tmp_path}/site/sitecustomize.py\n", "")


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
def test_installing_after_dali_was_imported_is_an_error():
    result = run_python("-c", "import nvidia.dali, stoker; stoker.compat.install()", status=1)
    assert "DALI has already been imported" in result.stderr
