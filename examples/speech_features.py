"""Speech recognition features: normalised log-mel spectrograms with SpecAugment, from a NeMo manifest.

python examples/speech_features.py                 # on generated sounds
python examples/speech_features.py MANIFEST.json
"""

import argparse
import json
import tempfile
import wave
from pathlib import Path

import numpy as np

from stoker import fn, pipeline_def

RATE, BANDS = 16000, 80


def log_mel(audio):
    power = fn.spectrogram(fn.preemphasis_filter(audio), nfft=512, window_length=400, window_step=160)
    mel = fn.mel_filter_bank(power, sample_rate=RATE, nfilter=BANDS)
    return fn.normalize(fn.to_decibels(mel, cutoff_db=-80), axis_names="t")


def mask(features, axis, count, widest):
    """Sets `count` stripes to 0, the mean. Each covers up to the share `widest` of the axis."""
    widths = fn.random.uniform(range=[0, widest], shape=[count])
    starts = fn.random.uniform(range=[0, 1], shape=[count]) * (1 - widths)
    return fn.erase(features, anchor=starts, shape=widths, axis_names=axis, normalized=True)


@pipeline_def
def speech_pipeline(manifest, device="cpu", augment=True):
    audio, text = fn.readers.nemo_asr(
        manifest_filepaths=manifest, sample_rate=RATE, read_sample_rate=False, random_shuffle=True, seed=1, name="clips"
    )
    start, length = fn.nonsilent_region(audio, cutoff_db=-50)
    audio = fn.slice(audio.gpu() if device == "gpu" else audio, start=start, shape=length, axes=[0])
    features = log_mel(audio)
    frames = features.shape()[1]
    if augment:
        features = mask(mask(features, "f", count=2, widest=27 / BANDS), "t", count=4, widest=0.05)
    return fn.pad(features, axes=[1]), frames, fn.pad(text)


def generate(folder, count=16):
    """Rising whistles in noise, between stretches of silence, at two rates."""
    rng, lines = np.random.default_rng(0), []
    for index in range(count):
        rate, seconds = (16000, 22050)[index % 2], rng.uniform(0.8, 2)
        time = np.arange(int(rate * seconds)) / rate
        sound = 0.5 * np.sin(2 * np.pi * (300 + 500 * time) * time) + rng.normal(0, 0.02, len(time))
        with wave.open(str(folder / f"{index}.wav"), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((np.pad(sound, rate // 2) * 32767).astype("<i2").tobytes())
        lines.append(json.dumps({"audio_filepath": str(folder / f"{index}.wav"), "text": f"{seconds:.2f} seconds"}))
    (folder / "manifest.json").write_text("\n".join(lines))
    return folder / "manifest.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", nargs="?")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        manifest = options.manifest or generate(Path(scratch))
        with speech_pipeline(manifest, options.device, batch_size=8, num_threads=2, seed=1) as pipe:
            for step in range(2):
                features, frames, texts = (output.as_cpu().as_array() for output in pipe.run())
                text = texts[0].tobytes().rstrip(b"\0").decode()
                print(f"step {step}: features {features.shape}; the first has {frames[0]} frames and says {text!r}")


if __name__ == "__main__":
    main()
