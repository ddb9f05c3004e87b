from types import SimpleNamespace

import pytest

from stoker._device import nvrtc_choice
from stoker.errors import StokerError

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")


@pytest.fixture
def loaded(monkeypatch):
    """Both are installed, and the bindings take the newest that is loaded, or else 13."""
    majors, archs = [], {12: [50, 70, 90], 13: [75, 90]}
    file = SimpleNamespace(name="libnvrtc.so.12", locate=lambda: "12")
    monkeypatch.setattr(
        nvrtc_choice, "metadata", SimpleNamespace(files=lambda _: [file], PackageNotFoundError=KeyError)
    )
    monkeypatch.setattr(nvrtc_choice, "ctypes", SimpleNamespace(CDLL=lambda path: majors.append(int(path))))
    monkeypatch.setattr(nvrtc, "nvrtcVersion", lambda: (0, max(majors, default=13), 0))
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", lambda: (0, archs[max(majors, default=13)]))
    return majors


@pytest.mark.parametrize(("architecture", "driver", "major"), [(90, 13000, 13), (90, 12080, 12), (70, 13000, 12)])
def test_the_driver_and_the_gpu_choose(loaded, architecture, driver, major):
    assert nvrtc_choice.load_nvrtc(architecture, driver).nvrtcVersion()[1] == major


@pytest.mark.parametrize(("architecture", "driver", "cause"), [(90, 12080, "CUDA 12 driver"), (70, 13000, "sm_70")])
def test_one_that_is_in_the_way_is_named_for_removal(loaded, architecture, driver, cause):
    loaded.append(13)
    with pytest.raises(StokerError, match=f"{cause}.*pip uninstall nvidia-cuda-nvrtc,.*cuda12"):
        nvrtc_choice.load_nvrtc(architecture, driver)


@pytest.mark.parametrize(("driver", "extra"), [(12080, "cuda12"), (13010, "cuda13")])
def test_with_none_the_advice_follows_the_driver(loaded, monkeypatch, driver, extra):
    monkeypatch.setattr(nvrtc, "nvrtcVersion", None)
    with pytest.raises(StokerError, match=f"not found.*{extra}"):
        nvrtc_choice.load_nvrtc(90, driver)
