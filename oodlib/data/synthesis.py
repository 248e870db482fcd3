"""Synthetic sounds for the demo: notes of six instruments, and outliers from broad to narrow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from oodlib.data.listing import Listing
from oodlib.data.sounds import Clip, SoundFormat

HARMONICS = np.arange(1, 25)
TABLE = np.sin(np.outer(HARMONICS, np.linspace(0, 2 * np.pi, 2048, endpoint=False)))


def _tone(pitch: np.ndarray, strengths: np.ndarray, rate: int) -> np.ndarray:
    """A periodic wave that follows `pitch` (in Hz), with harmonics of the given strengths."""
    period = (strengths * (HARMONICS * pitch.max() < rate / 2)) @ TABLE
    return period[(np.cumsum(pitch) * (len(period) / rate)).astype(int) % len(period)]


def _hiss(length: int, centre: float, octaves: float, rate: int, rng: Generator) -> np.ndarray:
    """Noise in a band around `centre` Hz."""
    padded = 1 << length.bit_length()  # a power of two makes the transform quick
    distance = np.log2((np.fft.rfftfreq(padded, 1 / rate) + 1) / centre) / octaves
    spectrum = rng.standard_normal(2 * len(distance)).view(complex) / (1 + distance**4)
    return np.fft.irfft(spectrum)[:length]


def _note(
    slope: float, even: float, attack: float, decay: float, vibrato: float,
    t: np.ndarray, rate: int, rng: Generator,
) -> np.ndarray:  # fmt: skip
    """One note. Every trait varies from note to note, so that the instruments overlap a little.

    Harmonic k has the strength k ** -slope, times `even` if k is even. The note rises for
    `attack` seconds and fades by `decay` a second, and its pitch wavers by the share `vibrato`.
    """
    slope, even, attack, decay, vibrato = rng.lognormal(0, 0.3, 5) * (
        slope, even, attack, decay, vibrato,
    )  # fmt: skip
    pitch = 150 * 2 ** rng.uniform(0, 2) * (1 + vibrato * np.sin(2 * np.pi * 6 * t))
    strengths = HARMONICS**-slope * np.where(HARMONICS % 2, 1, even)
    envelope = np.minimum(t / attack, 1) * np.exp(-decay * t)
    return _tone(pitch, strengths, rate) * envelope


def _vowel(formants: tuple[int, ...], t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A syllable: a gliding pitch whose harmonics are strong near the vowel's resonances."""
    pitch = rng.uniform(100, 260) * 2 ** (rng.uniform(-0.4, 0.4) * t)
    distances = (HARMONICS[:, None] * pitch.mean() - formants) / 120
    strengths = (1 / (1 + distances**2)).sum(1)
    return _tone(pitch, strengths, rate) * np.sin(np.pi * t / t[-1]) ** 2


def _beep(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    return np.sin(2 * np.pi * rng.uniform(1900, 2100) * t) * (t % 0.25 < 0.1)


def _sweep(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    pitch = 150 * 2 ** (rng.uniform(0, 3) + rng.uniform(-1.5, 1.5) * t)
    return _tone(pitch, HARMONICS ** -rng.uniform(0.5, 3), rate) * np.exp(-rng.uniform(0, 5) * t)


def _siren(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    swing = rng.uniform(0.1, 0.5) * np.sin(2 * np.pi * rng.uniform(1, 5) * t)
    return _tone(200 * 2 ** (rng.uniform(0, 2) + swing), HARMONICS ** -rng.uniform(0.5, 3), rate)


def _clang(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    partials = rng.uniform(150, 600) * np.cumsum(rng.uniform(0.5, 2, 5))
    waves = np.sin((2 * np.pi * np.outer(partials, t)).astype(np.float32))
    return rng.random(5) @ waves * np.exp(-rng.uniform(1, 8) * t)


def _buzz(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    pitch = np.full_like(t, 50 * 2 ** rng.uniform(0, 3))
    return _tone(pitch, rng.random(len(HARMONICS)) ** 4, rate) * (t * rng.uniform(1, 8) % 1 < 0.7)


def _gust(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    noise = _hiss(len(t), 200 * 2 ** rng.uniform(0, 4), rng.uniform(0.2, 1.5), rate, rng)
    return noise * np.exp(-rng.uniform(0, 10) * t)


@dataclass(frozen=True)
class Synthesizer:
    """A set of clips, given by one function for each class: (times, rate, generator) -> wave."""

    voices: dict[str, Callable[[np.ndarray, int, Generator], np.ndarray]]

    def __call__(self, split: str, sound: SoundFormat, rng: Generator) -> Listing:
        classes = list(self.voices)
        labels = [classes[i % len(classes)] for i in range(360 if split == "train" else 150)]
        clips = (self._clip(label, sound.rate, rng) for label in labels)
        return Listing("sounds", "a synthetic set", len(labels), clips, labels, classes)

    def _clip(self, label: str, rate: int, rng: Generator) -> Clip:
        """About a second. Every set has the same levels and background, which give no clue."""
        t = np.arange(int(rng.uniform(0.5, 1) * rate)) / rate
        wave = self.voices[label](t, rate, rng) * np.minimum((t[-1] - t) / 0.02, 1)
        wave *= rng.uniform(0.1, 0.6) / (np.abs(wave).max() + 1e-12)
        wave += 10 ** rng.uniform(-3.3, -2.3) * rng.standard_normal(len(t), np.float32)
        return Clip(wave.astype(np.float32), rate)


instruments = Synthesizer(
    {  # slope, even, attack, decay, vibrato
        "flute": partial(_note, 3.0, 1.0, 0.08, 0.3, 0.008),
        "clarinet": partial(_note, 1.4, 0.1, 0.04, 0.3, 0.0),
        "violin": partial(_note, 1.1, 1.0, 0.15, 0.2, 0.02),
        "trumpet": partial(_note, 0.6, 1.0, 0.03, 0.6, 0.002),
        "guitar": partial(_note, 1.4, 1.0, 0.004, 4.0, 0.0),
        "marimba": partial(_note, 2.8, 0.5, 0.003, 8.0, 0.0),
    }
)
effects = Synthesizer(
    {"sweep": _sweep, "siren": _siren, "clang": _clang, "buzz": _buzz, "gust": _gust}
)
voices = Synthesizer(
    {
        "ah": partial(_vowel, (730, 1090, 2440)),
        "ee": partial(_vowel, (270, 2290, 3010)),
        "oo": partial(_vowel, (300, 870, 2240)),
    }
)
beeps = Synthesizer({"beep": _beep})


def white_noise(split: str, sound: SoundFormat, rng: Generator) -> Listing:
    """Gaussian waveforms, made at the format's own rate so that they fill every band."""
    count = 1600 if split == "train" else 400
    waves = (0.1 * rng.standard_normal(sound.length, np.float32) for _ in range(count))
    return Listing("sounds", "white noise", count, (Clip(wave, sound.rate) for wave in waves))
