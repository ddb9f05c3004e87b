import json

import numpy as np
import pytest
from support.buckets import faulty_bucket
from support.check import DALI, HAS_DALI, Tolerance, assert_close
from support.pipelines import run, run_dali
from support.sounds import clips, wav

from stoker.errors import SampleError

LONG, SHORT = clips(8000, 1500, channels=2)
ENTRIES = [
    {"audio_filepath": "long.wav", "duration": 1.0, "text": "naïve café"},
    {"audio_filepath": "long.wav", "offset": 0.10007, "duration": 0.25007, "text": "part", "speaker": {"id": 3}},
    {"audio_filepath": "short.wav"},
    {"audio_filepath": "long.wav", "offset": 0.5, "duration": 9.0, "text": "to the end"},
]
LINES = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in ENTRIES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "long.wav").write_bytes(wav(LONG, 8000, "f4"))
    (tmp_path / "short.wav").write_bytes(wav(SHORT, 16000))
    (tmp_path / "all.json").write_text(LINES, "utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def reader(manifests="all.json", **options):
    return lambda api: tuple(api.fn.readers.nemo_asr(manifest_filepaths=manifests, read_idxs=True, **options))


def read(*manifests, **options):
    return run(reader(*manifests, **options), batch_size=4)


def test_entries_are_cut_out_of_their_files():
    audio, rates, texts, indices = read(downmix=False)
    for found, expected in zip(audio.samples, (LONG, LONG[800:2800], SHORT, LONG[4000:]), strict=True):
        np.testing.assert_allclose(found, expected, atol=2.0**-15)
    assert rates.samples == [8000, 8000, 16000, 8000]
    assert [text.tobytes().decode() for text in texts.samples] == ["naïve café", "part", "", "to the end"]
    assert np.array(indices.samples).tolist() == [[0], [1], [2], [3]]


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"downmix": False, "read_text": False},
        {"min_duration": 0.5, "max_duration": 1.0, "read_sample_rate": False},
        {"manifests": ["all.json", "all.json"], "num_shards": 3, "shard_id": 1},
    ],
    ids=str,
)
def test_against_dali(options):
    assert_close(read(**options), run_dali(reader(**options), batch_size=4), DALI)


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
def test_resampled_against_dali(folder):
    """In low tones that fade in and out, on which the two filters agree."""
    for name, rate in (("long.wav", 8000), ("short.wav", 16000)):
        (folder / name).write_bytes(wav(0.5 * np.sin(np.arange(900) / 3) * np.hanning(900), rate))
    (folder / "all.json").write_text("".join(LINES.splitlines(keepends=True)[::2]), "utf-8")
    options = {"sample_rate": 11025.0, "downmix": False}
    assert_close(read(**options), run_dali(reader(**options), batch_size=4), Tolerance(0, 1e-3))


def test_an_excerpt_of_a_compressed_file(folder):
    pytest.importorskip("soundfile").write("long.flac", LONG, 8000, "PCM_24")
    (folder / "flac.json").write_text(LINES.replace("long.wav", "long.flac"), "utf-8")
    assert_close(read("flac.json"), read(), Tolerance(0, 1e-6))


@pytest.mark.parametrize(
    "data",
    [
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.rstrip().encode(),
        json.dumps(ENTRIES, indent=2).encode(),
        LINES.replace("1.0", '"1.0"').replace('"short.wav"', '"short.wav", "text": null, "offset": null').encode(),
    ],
    ids=["windows", "utf-16", "no last newline", "array", "quoted numbers and nulls"],
)
def test_other_spellings(folder, data):
    (folder / "other.json").write_bytes(data)
    assert_close(read("other.json"), read())


def test_paths_may_start_beside_the_manifest(folder, monkeypatch):
    expected = read()
    monkeypatch.chdir(folder.parent)
    assert_close(read(folder / "all.json"), expected)


def test_a_path_that_could_mean_two_files_is_refused(folder):
    (folder / "dev").mkdir()
    for name in ("all.json", "long.wav"):
        (folder / "dev" / name).write_bytes((folder / name).read_bytes())
    assert_close(read("dev/all.json"), read())
    (folder / "dev" / "long.wav").write_bytes(wav(SHORT))
    with pytest.raises((RuntimeError, ValueError), match=r"may be .*long\.wav' or .*dev/long\.wav', and they differ"):
        read("dev/all.json")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"audio_filepath": "a.wav"', "it is not JSON"),
        (b'{"text": "hello"}', "each entry needs a path"),
        (b'"a.wav"', "an entry must be an object"),
        (b'{"audio_filepath": "a.wav", "duration": "1,5"}', "'duration' must be a number"),
        (b'{"audio_filepath": "a.wav", "offset": NaN}', "'offset' must be a number"),
        (b'{"audio_filepath": "a.wav", "offset": -1}', "'offset' must not be negative"),
        (b'{"audio_filepath": "a.wav", "text": 7}', "'text' must be a string"),
        (b'{"audio_filepath": "a.wav", "Text": "x"}', "the key 'Text' would be passed over"),
        (b'{"audio_filepath": "a.wav", "text": "x", "text": "y"}', "'text' is given twice"),
        (b'{"audio_filepath": "a.wav", "text": "caf\xe9"}', "it is not UTF-8"),
    ],
)
def test_a_bad_entry_is_named_by_its_line(folder, line, message):
    (folder / "bad.json").write_bytes(LINES.encode() + line)
    with pytest.raises((RuntimeError, ValueError), match=f"'bad.json', line 5: {message}"):
        read("bad.json")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"audio_filepath": "gone.wav"}, "no such file"),
        ({"audio_filepath": "long.wav", "offset": 1e300}, "no sound at"),
    ],
)
def test_a_bad_utterance_fails_alone(folder, entry, message):
    (folder / "bad.json").write_text("\n".join(map(json.dumps, [ENTRIES[0], entry, *ENTRIES])))
    with pytest.raises(SampleError, match=message) as caught:
        read("bad.json")
    assert [failure.sample for failure in caught.value.failures] == [1]


def test_filters_that_leave_nothing(folder):
    (folder / "one.json").write_text(json.dumps(ENTRIES[0]))
    with pytest.raises((RuntimeError, ValueError), match="none of the 1 entries"):
        read("one.json", min_duration=5)


def test_an_empty_manifest_is_refused_even_beside_another(folder):
    (folder / "empty.json").touch()
    with pytest.raises((RuntimeError, ValueError), match=r"'empty\.json' lists no audio"):
        read(["all.json", "empty.json"])


def test_from_a_bucket(folder, monkeypatch):
    expected = read()
    monkeypatch.chdir(folder.parent)
    with faulty_bucket("s3") as bucket:
        assert_close(read(f"{bucket.upload(folder)}/all.json"), expected)
