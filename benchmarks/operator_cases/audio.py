"""Decoding sound, and speech features."""

import io
import wave

import numpy as np


def speech(rng):
    return rng.normal(0, 0.1, rng.integers(48_000, 160_000)).astype(np.float32), ""


def padded_speech(rng):
    return np.pad(speech(rng)[0], 8000), ""


def second(rng):
    return rng.normal(0, 0.1, 16384).astype(np.float32), ""


def wav(rng):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, 2, 22050, 0, "NONE", ""))
        writer.writeframes(rng.normal(0, 3000, (rng.integers(48_000, 160_000), 2)).astype("<i2").tobytes())
    return np.frombuffer(file.getvalue(), np.uint8), ""


def power(rng):
    return rng.random((257, rng.integers(300, 1000)), np.float32), "ft"


def power_by_frame(rng):
    return power(rng)[0].T, "tf"


def mel(rng):
    return rng.random((80, rng.integers(300, 1000)), np.float32), "ft"


def spectrogram(nfft, **options):
    return speech, lambda fn, types, x: fn.spectrogram(x, nfft=nfft, window_length=400, window_step=160, **options)


CASES = {
    "decoders.audio": (wav, lambda fn, types, x: fn.decoders.audio(x, downmix=True)),
    "decoders.audio, resampled": (wav, lambda fn, types, x: fn.decoders.audio(x, downmix=True, sample_rate=16000)),
    "audio_resample": (speech, lambda fn, types, x: fn.audio_resample(x, scale=1.1)),
    "audio_resample, 48 to 16 kHz": (speech, lambda fn, types, x: fn.audio_resample(x, in_rate=48000, out_rate=16000)),
    "preemphasis_filter": (speech, lambda fn, types, x: fn.preemphasis_filter(x)),
    "nonsilent_region": (padded_speech, lambda fn, types, x: fn.nonsilent_region(x)),
    "spectrogram": spectrogram(512),
    "spectrogram, time-major": spectrogram(512, layout="tf"),
    "spectrogram, 400 points": spectrogram(400),
    "spectrogram, 551 points": spectrogram(551),
    "power_spectrum": (second, lambda fn, types, x: fn.power_spectrum(x)),
    "mel_filter_bank": (power, lambda fn, types, x: fn.mel_filter_bank(x, nfilter=80, sample_rate=16000)),
    "mel_filter_bank, time-major": (
        power_by_frame,
        lambda fn, types, x: fn.mel_filter_bank(x, nfilter=80, sample_rate=16000),
    ),
    "to_decibels": (mel, lambda fn, types, x: fn.to_decibels(x, cutoff_db=-80)),
    "mfcc": (mel, lambda fn, types, x: fn.mfcc(x, n_mfcc=13)),
}
