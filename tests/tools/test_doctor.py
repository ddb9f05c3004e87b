import re

from support.pipelines import environment
from typer.testing import CliRunner

from stoker import _native, _settings
from stoker._device import driver
from stoker._tools import checkup
from stoker._tools.cli import app


def doctor(**variables):
    with environment(**variables):
        result = CliRunner().invoke(app, ["doctor"], catch_exceptions=False)
    return result.exit_code, result.output


def test_it_shows_the_devices_codecs_and_every_setting():
    status, text = doctor(DALI_BUFFER_GROWTH_FACTOR=2)
    assert status == 0 and driver.get_gpu(0).name in text and "libjpeg-turbo" in text and "WebP" in text
    assert all(setting.name in text for setting in _settings.every())
    assert re.search(r"DALI_BUFFER_GROWTH_FACTOR +2.0 \(set\)", text) and re.search(
        r"HOST_BUFFER_GROWTH_FACTOR +2.0\n", text
    )


def test_it_says_what_to_do_about_what_is_slow_or_missing(monkeypatch, tmp_path):
    monkeypatch.setattr(_native, "HAS_LIBJPEG", False)
    monkeypatch.setattr(driver, "why_no_gpu", lambda: "no NVIDIA driver was found")
    monkeypatch.setattr(checkup, "_version", lambda name: None)
    (tmp_path / "file").touch()
    status, text = doctor(DALI_OPTIMIZE_GRAPH=0, STOKER_CACHE_DIR=tmp_path / "file/cache")
    advice = text.partition("What to do")[2]
    assert status == 0
    for remedy in ("libjpeg-dev", ".[cuda13]", ".[audio]", "Unset DALI_OPTIMIZE_GRAPH", "STOKER_CACHE_DIR"):
        assert remedy in advice


def test_bad_settings_fail_it_and_passwords_are_hidden():
    status, text = doctor(DALI_MAX_JPEG_SCANS="many", AWS_ENDPOINT_URL="http://me:secret@127.0.0.1:9")
    assert status == 1 and "DALI_MAX_JPEG_SCANS is set to 'many'" in text and "secret" not in text
