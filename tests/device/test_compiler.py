import pytest
from support.pipelines import environment

from stoker._device import compiler

pytest.importorskip("cuda.bindings.nvrtc")
SOURCES = sorted(path.relative_to(compiler.PACKAGE).as_posix() for path in compiler.PACKAGE.rglob("*.cu"))


@pytest.mark.parametrize("source", SOURCES)
def test_every_kernel_compiles_for_the_oldest_gpu(source):
    assert compiler.compile_binary(source, 75).startswith(b"\x7fELF")


def test_a_gpu_newer_than_the_compiler_gets_ptx():
    assert b".entry color" in compiler.compile_binary("_operators/image/color.cu", 990)


def test_the_cache_is_used_and_mends_itself(tmp_path, monkeypatch):
    compiled = []
    monkeypatch.setattr(compiler, "compile_binary", lambda *arguments: compiled.append(arguments) or b"binary")
    with environment(STOKER_CACHE_DIR=tmp_path):
        assert [compiler.cached_binary(SOURCES[0], 90) for _ in range(2)] == [b"binary"] * 2
        assert len(compiled) == 1
        (file,) = (tmp_path / "kernels").iterdir()
        file.write_bytes(file.read_bytes()[:-1])
        assert compiler.cached_binary(SOURCES[0], 90) == b"binary"
        assert len(compiled) == 2
    with environment(STOKER_CACHE_DIR=file):  # not a folder, so nothing can be written
        assert compiler.cached_binary(SOURCES[0], 90) == b"binary"
