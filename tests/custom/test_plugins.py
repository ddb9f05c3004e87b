import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support.photos import write_photos
from support.pipelines import Data, run
from support.plugins import EXAMPLE, build_plugin
from support.programs import run_python

import stoker
import stoker.dynamic as ndd
from stoker import backend, fn, ops, sysconfig, types
from stoker._device import driver
from stoker.errors import StokerError
from stoker.plugin_manager import load_directory, load_library
from stoker.testing import validate_operator

IMAGES = [np.random.default_rng(0).integers(0, 256, shape, np.uint8) for shape in [(60, 50, 1), (0, 2, 1), (1, 1, 1)]]
PYTHON = "from stoker import custom\n@custom.operator\ndef {name}():\n    return {value}\n"
ANNOUNCE = '#include <stdio.h>\n__attribute__((constructor)) static void announce(void) { puts("ran"); fflush(0); }\n'
EVERYTHING = r"""
#include <stoker_plugin.h>
#include <string.h>
static const char* describe(const StokerSample* s) {
  s->outputs[0] = s->inputs[1];
  s->outputs[1].dtype = STOKER_FLOAT64, s->outputs[1].ndim = 1, s->outputs[1].shape[0] = 4;
  return NULL;
}
static const char* run(const StokerSample* s) {
  double* values = s->outputs[1].data;
  if (s->arguments[0].number < 0) return "too low.";
  memcpy(s->outputs[0].data, s->inputs[1].data, s->outputs[0].size);
  values[0] = s->arguments[0].number, values[1] = s->arguments[1].integer;
  values[2] = strlen(s->arguments[2].text), values[3] = s->seed;
  return NULL;
}
static const char* run_all(const StokerSample* samples, int64_t count, void* stream) { return "no luck."; }
static const StokerArgument arguments[] = {
    {"gain", "A gain.", STOKER_NUMBER, NULL}, {"flag", "", STOKER_FLAG, "1"}, {"word", "", STOKER_TEXT, "abc"}};
static const StokerOperator operators[] = {
    {"native.everything", "Does it all.", 2, 2, arguments, 3, 1, describe, run, run_all},
    {"SECOND", "", 2, 2, arguments, 3, 0, describe, run, NULL}};
STOKER_PLUGIN(operators)
"""


def histogram(image, n_bins):
    return np.bincount(image.ravel().astype(int) % n_bins, minlength=n_bins).astype(np.int32)


@pytest.mark.parametrize("kind", ["python", "cc", "c++", pytest.param("nvcc", marks=pytest.mark.gpu)])
def test_the_example(kind, tmp_path):
    path = EXAMPLE / "naive_histogram.py"
    load_library(path if kind == "python" else build_plugin(path.with_suffix(".c"), tmp_path / "a.so", compiler=kind))
    on_gpu = kind in ("python", "nvcc")
    report = validate_operator("naive_histogram", IMAGES, per_sample={"n_bins": [24, 1, 300]}, reference=histogram)
    assert ("the GPU agrees with the CPU" in report.passed) == on_gpu
    with pytest.raises(StokerError, match="sample 0: the image must be uint8"):
        ndd.naive_histogram(np.zeros(2)).evaluate()
    write_photos(tmp_path / "photos")

    @stoker.pipeline_def(batch_size=2, num_threads=2, device_id=0)
    def pipeline():
        files, _ = fn.readers.file(file_root=tmp_path / "photos")
        images = fn.decoders.image(files, device="mixed" if on_gpu else "cpu")
        gray = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)
        return fn.naive_histogram(gray, n_bins=24), gray

    out = pipeline().run()
    counts = out[0].as_cpu().as_array()
    assert (counts.shape, counts.dtype) == ((2, 24), np.int32)
    assert counts.sum(axis=1).tolist() == [np.prod(shape) for shape in out[1].shape()]


def test_the_examples_program_runs_the_nvcc_build_with_or_without_a_gpu(tmp_path):
    write_photos(tmp_path / "photos")
    build_plugin(EXAMPLE / "naive_histogram.c", tmp_path / "a.so", compiler="nvcc")
    native, python = (
        run_python(EXAMPLE / "run.py", plugin, "photos", cwd=tmp_path).stdout
        for plugin in ("a.so", EXAMPLE / "naive_histogram.py")
    )
    assert native == python and native.startswith("[[")


@pytest.mark.parametrize("device", [None, "gpu"])
def test_with_no_gpu_a_build_for_the_cpu_follows_a_mixed_decoder(tmp_path, monkeypatch, device):
    load_library(build_plugin(EXAMPLE / "naive_histogram.c", tmp_path / "a.so"))
    root = write_photos(tmp_path / "photos")

    @stoker.pipeline_def(batch_size=2, num_threads=2, device_id=0)
    def pipeline():
        images = fn.decoders.image(fn.readers.file(file_root=root)[0], device="mixed")
        gray = fn.color_space_conversion(images, image_type=types.RGB, output_type=types.GRAY)
        return fn.naive_histogram(gray, n_bins=24, device=device), gray

    with monkeypatch.context() as patch:
        patch.setattr(driver, "why_no_gpu", lambda: "there is none in this test")
        patch.setattr(driver, "_warned", True)
        patch.setenv("STOKER_REQUIRE_GPU", "0")
        saved = pipeline().serialize()
        for pipe in pipeline(), stoker.Pipeline.deserialize(saved):
            counts, gray = pipe.run()
            assert counts.as_cpu().as_array().tolist() == [histogram(gray.at(i), 24).tolist() for i in range(2)]
    for with_a_gpu in pipeline, lambda: stoker.Pipeline.deserialize(saved):
        with pytest.raises(StokerError, match=r"device must be 'cpu'|Call \.cpu\(\)"):
            with_a_gpu()


def test_with_no_gpu_the_examples_program_and_dynamic_mode_run_a_build_for_the_cpu(tmp_path):
    write_photos(tmp_path / "photos")
    build_plugin(EXAMPLE / "naive_histogram.c", tmp_path / "a.so")
    options = {"cwd": tmp_path, "CUDA_VISIBLE_DEVICES": "", "STOKER_REQUIRE_GPU": "0"}
    native, python = (
        run_python(EXAMPLE / "run.py", plugin, "photos", **options).stdout
        for plugin in ("a.so", EXAMPLE / "naive_histogram.py")
    )
    assert native == python and native.startswith("[[")
    program = """
import numpy as np, stoker.dynamic as ndd
for device in (None, "gpu"):
    print(np.array(ndd.naive_histogram(ndd.tensor(np.uint8([0, 3, 1])).gpu(), n_bins=2, device=device).cpu()))
"""
    assert run_python("-c", program, DALI_PRELOAD_PLUGINS="a.so", **options).stdout == "[1 2]\n" * 2


def test_all_that_the_header_offers(tmp_path):
    load_library(build_plugin(EVERYTHING, tmp_path / "a.so"))
    assert "Does it all." in ops.native.Everything.__doc__ and "A gain." in fn.native.everything.__doc__

    def apply(gains, **arguments):
        def graph(api, first, second, gain):
            return tuple(fn.native.everything(first, second, gain=gain, **arguments))

        return run(graph, np.zeros(3), Data(IMAGES, "HWC"), np.float32(gains))

    copies, values = apply([1, 2, 3.5], word="hello")
    assert copies.layout == "HWC" and all(map(np.array_equal, copies.samples, IMAGES))
    assert np.array(values.samples)[:, :3].tolist() == [[1, 1, 5], [2, 1, 5], [3.5, 1, 5]]
    assert len({sample[3] for sample in values.samples}) == 3
    with pytest.raises(StokerError, match="sample 1: too low"):
        apply([1, -1, -1])
    with pytest.raises(StokerError, match=r"fn\.native\.everything .*no luck"):
        apply([1, 1, 1], device="gpu")
    with pytest.raises(StokerError, match="'gain' is required"):
        ndd.SECOND(1, 2)
    with pytest.raises(StokerError, match="at most 8 dimensions"):
        ndd.SECOND(np.zeros([1] * 9), 2, gain=1)[0].evaluate()


def test_a_plugin_with_a_clash_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.py").write_text(PYTHON.format(name="fine", value=1) + PYTHON.format(name="resize", value=1))
    for path in (tmp_path / "a.py", build_plugin(EVERYTHING.replace("SECOND", "resize"), tmp_path / "a.so")):
        with pytest.raises(StokerError, match=f"{path.name}: An operator named 'resize' already exists"):
            load_library(path)
    assert not hasattr(fn, "fine") and not hasattr(getattr(fn, "native", None), "everything")
    load_library(EXAMPLE / "naive_histogram.py")
    with pytest.raises(StokerError, match=r"already exists, in .*naive_histogram\.py"):
        load_library(build_plugin(EXAMPLE / "naive_histogram.c", tmp_path / "b.so"))


def test_loading_again(tmp_path):
    for value in (1, 1, 2):
        (tmp_path / "a.py").write_text(PYTHON.format(name="edited", value=value))
        load_library(tmp_path / "a.py")
        assert ndd.edited().item() == value
    library = build_plugin(EVERYTHING, tmp_path / "a.so")
    load_library(library)
    load_library(str(library), global_symbols=True)
    build_plugin(EVERYTHING.replace("abc", "abd"), tmp_path / "b.so").replace(library)
    with pytest.raises(StokerError, match="Restart Python"):
        load_library(library)


def test_foreign_libraries_are_refused_before_their_code_runs(tmp_path, capfd):
    header = tmp_path / "stoker_plugin.h"
    shutil.copy(f"{sysconfig.get_include_dir()}/{header.name}", header)
    header.write_text(header.read_text().replace("ABI_VERSION 1", "ABI_VERSION 77"))
    newer = EVERYTHING.replace("<stoker_plugin.h>", '"stoker_plugin.h"')
    for_dali = "namespace dali { struct OpSchema { static void Add(); }; }\nvoid f() { dali::OpSchema::Add(); }"
    (tmp_path / "short.so").write_bytes(build_plugin(EVERYTHING, tmp_path / "a.so").read_bytes()[:5000])
    (tmp_path / "empty.so").touch()
    (tmp_path / "typo.py").write_text("def f(:")
    for path, message in [
        (build_plugin(ANNOUNCE + newer, tmp_path / "newer.so"), "ABI version 77, and this stoker has version 1"),
        (build_plugin(ANNOUNCE + for_dali, tmp_path / "dali.so", compiler="c++"), "built for NVIDIA DALI"),
        (build_plugin(ANNOUNCE, tmp_path / "plain.so"), "no stoker plugin"),
        (tmp_path / "short.so", "cut short"),
        (tmp_path / "empty.so", "neither a Python file"),
        (tmp_path / "typo.py", "SyntaxError"),
        (tmp_path / "missing.so", "no such file"),
        (tmp_path, "Use load_directory"),
    ]:
        with pytest.raises(RuntimeError, match=f"{path.name}: .*{message}"):
            load_library(path)
        with pytest.warns(UserWarning, match=message):
            backend.LoadLibrary(path, allow_fail=True)
    assert "ran" not in capfd.readouterr().out


def test_a_directory_gives_its_plugins_and_nothing_else(tmp_path):
    with pytest.warns(UserWarning, match="no plugins"):
        load_directory(tmp_path)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/one.py").write_text(PYTHON.format(name="one", value=1))
    (tmp_path / "setup.py").write_text("raise SystemExit")
    build_plugin(EVERYTHING, tmp_path / "sub/libanything.so")
    build_plugin("int helper;", tmp_path / "libhelper.so")
    load_directory(tmp_path)
    assert ndd.one().item() == 1 and hasattr(fn.native, "everything")
    with pytest.raises(FileNotFoundError, match="no such folder"):
        load_directory(tmp_path / "missing")


def test_the_variable_loads_plugins_at_start(tmp_path):
    (tmp_path / "one.py").write_text("import stoker.dynamic\n" + PYTHON.format(name="one", value=1))
    (tmp_path / "sub").mkdir()
    build_plugin(EVERYTHING, tmp_path / "sub/a.so")
    program = "import stoker.dynamic as ndd; print(ndd.one().item(), ndd.SECOND.__name__)"
    assert run_python("-c", program, cwd=tmp_path, DALI_PRELOAD_PLUGINS="one.py:sub").stdout == "1 SECOND\n"
    result = run_python("-c", "import stoker", cwd=tmp_path, status=1, DALI_PRELOAD_PLUGINS="gone.so")
    assert "DALI_PRELOAD_PLUGINS: Cannot load the plugin gone.so" in result.stderr


@pytest.mark.parametrize("script", [None, Path(sys.executable).with_name("stoker")], ids=["module", "script"])
def test_the_command_explains_a_plugin_that_is_missing_at_start(tmp_path, script):
    if script and not script.exists():
        pytest.skip("stoker is not installed")
    command = [str(script)] if script else ["-m", "stoker"]
    result = run_python(*command, "doctor", cwd=tmp_path, status=1, DALI_PRELOAD_PLUGINS="gone.so")
    assert result.stderr.startswith("DALI_PRELOAD_PLUGINS: Cannot load the plugin gone.so")


def test_entry_points_load_when_a_name_is_first_missed(tmp_path):
    (tmp_path / "installed.py").write_text(PYTHON.format(name="one", value=1))
    (tmp_path / "lazy.py").write_text("from stoker import custom\ndef load(): custom.operator(lambda: 2, name='two')\n")
    (info := tmp_path / "installed-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: installed\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[stoker.plugins]\na = absent\nb = installed\nc = lazy:load\n")
    program = """
import sys, stoker, stoker.dynamic as ndd
assert "installed" not in sys.modules
print(stoker.fn.one.__name__, ndd.two().item())
"""
    result = run_python("-c", program, cwd=tmp_path)
    assert result.stdout == "one 2\n" and "Cannot load the plugin a (absent)" in result.stderr
    run_python("-c", "import sys, stoker; stoker.backend.LoadDefaultPlugins(); sys.modules['installed']", cwd=tmp_path)


def test_a_python_plugin_imports_the_modules_beside_it(tmp_path):
    (tmp_path / "beside_the_plugin.py").write_text("VALUE = 5\n")
    source = "import beside_the_plugin\n" + PYTHON.format(name="helped", value="beside_the_plugin.VALUE")
    (tmp_path / "plugin.py").write_text(source)
    before = list(sys.path)
    load_directory(tmp_path)
    assert ndd.helped().item() == 5 and sys.path == before
