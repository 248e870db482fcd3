"""Synthetic sounds for the demo: notes of six instruments, and outliers from broad to narrow."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle, islice

import numpy as np
from numpy.random import Generator

from oodlib.data.formats.listing import Listing
from oodlib.data.formats.sounds import Clip, SoundFormat
from oodlib.data.samples import Split

HARMONICS = np.arange(1, 25)
# One period of each harmonic, a row for each.
SINES = np.sin(np.outer(HARMONICS, np.linspace(0, 2 * np.pi, 2048, endpoint=False)))

Voice = Callable[[np.ndarray, int, Generator], np.ndarray]  # from times and the rate to a wave


def _tone(pitch: np.ndarray, strengths: np.ndarray, rate: int) -> np.ndarray:
    """A periodic wave that follows `pitch` (in Hz), with harmonics of the given strengths."""
    below_nyquist = HARMONICS * pitch.max() < rate / 2
    period = np.where(below_nyquist, strengths, 0) @ SINES
    position = np.cumsum(pitch) * (len(period) / rate)
    return period[position.astype(int) % len(period)]


def _note(traits: tuple[float, ...], t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """One note of an instrument. Every trait varies, so that instruments overlap a little.

    Harmonic k has the strength k ** -slope, times `even` if k is even. The note rises for `attack`
    seconds, fades by `decay` a second, and its pitch wavers by the share `vibrato`.
    """
    slope, even, attack, decay, vibrato = rng.lognormal(0, 0.3, 5) * traits
    pitch = 150 * 2 ** rng.uniform(0, 2) * (1 + vibrato * np.sin(2 * np.pi * 6 * t))
    strengths = HARMONICS**-slope * np.where(HARMONICS % 2 == 0, even, 1)
    envelope = np.minimum(t / attack, 1) * np.exp(-decay * t)
    return _tone(pitch, strengths, rate) * envelope


def _vowel(formants: tuple[int, ...], t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """A syllable: a gliding pitch whose harmonics are strong near the vowel's resonances."""
    pitch = rng.uniform(100, 260) * 2 ** (rng.uniform(-0.4, 0.4) * t)
    distances = (HARMONICS[:, None] * pitch.mean() - formants) / 120
    strengths = (1 / (1 + distances**2)).sum(1)
    return _tone(pitch, strengths, rate) * np.sin(np.pi * t / t[-1]) ** 2


def _beep(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    wave = np.sin(2 * np.pi * rng.uniform(1900, 2100) * t)
    is_on = t % 0.25 < 0.1
    return np.where(is_on, wave, 0)


def _sweep(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    pitch = 150 * 2 ** (rng.uniform(0, 3) + rng.uniform(-1.5, 1.5) * t)
    strengths = HARMONICS ** -rng.uniform(0.5, 3)
    envelope = np.exp(-rng.uniform(0, 5) * t)
    return _tone(pitch, strengths, rate) * envelope


def _siren(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    swing = rng.uniform(0.1, 0.5) * np.sin(2 * np.pi * rng.uniform(1, 5) * t)
    pitch = 200 * 2 ** (rng.uniform(0, 2) + swing)
    strengths = HARMONICS ** -rng.uniform(0.5, 3)
    return _tone(pitch, strengths, rate)


def _clang(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    partials = rng.uniform(150, 600) * np.cumsum(rng.uniform(0.5, 2, 5))
    waves = np.sin((2 * np.pi * np.outer(partials, t)).astype(np.float32))
    strengths = rng.random(5)
    envelope = np.exp(-rng.uniform(1, 8) * t)
    return (strengths @ waves) * envelope


def _buzz(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    pitch = np.full_like(t, 50 * 2 ** rng.uniform(0, 3))
    strengths = rng.random(len(HARMONICS)) ** 4
    is_on = (t * rng.uniform(1, 8)) % 1 < 0.7
    return np.where(is_on, _tone(pitch, strengths, rate), 0)


def _gust(t: np.ndarray, rate: int, rng: Generator) -> np.ndarray:
    """Fading noise, in a band of some `octaves` around `centre` Hz."""
    centre = 200 * 2 ** rng.uniform(0, 4)
    octaves = rng.uniform(0.2, 1.5)
    padded = 1 << len(t).bit_length()  # a power of two makes the transform quick
    distance = np.log2((np.fft.rfftfreq(padded, 1 / rate) + 1) / centre) / octaves
    spectrum = rng.standard_normal(2 * len(distance)).view(complex) / (1 + distance**4)
    noise = np.fft.irfft(spectrum)[: len(t)]
    return noise * np.exp(-rng.uniform(0, 10) * t)


INSTRUMENTS = {  # slope, even, attack, decay, vibrato
    "flute": partial(_note, (3.0, 1.0, 0.08, 0.3, 0.008)),
    "clarinet": partial(_note, (1.4, 0.1, 0.04, 0.3, 0.0)),
    "violin": partial(_note, (1.1, 1.0, 0.15, 0.2, 0.02)),
    "trumpet": partial(_note, (0.6, 1.0, 0.03, 0.6, 0.002)),
    "guitar": partial(_note, (1.4, 1.0, 0.004, 4.0, 0.0)),
    "marimba": partial(_note, (2.8, 0.5, 0.003, 8.0, 0.0)),
}
EFFECTS = {"sweep": _sweep, "siren": _siren, "clang": _clang, "buzz": _buzz, "gust": _gust}
VOWELS = {
    "ah": partial(_vowel, (730, 1090, 2440)),
    "ee": partial(_vowel, (270, 2290, 3010)),
    "oo": partial(_vowel, (300, 870, 2240)),
}
SETS: dict[str, Mapping[str, Voice]] = {
    "synth-instruments": INSTRUMENTS,
    "synth-effects": EFFECTS,
    "synth-voices": VOWELS,
    "synth-beeps": {"beep": _beep},
}


def clips(voices: Mapping[str, Voice], split: Split, sound: SoundFormat, rng: Generator) -> Listing:
    """A set of clips, given by the voice of each class."""
    labels = list(islice(cycle(voices), 360 if split == "train" else 150))
    made = (_clip(voices[label], sound.rate, rng) for label in labels)
    return Listing("sounds", len(labels), made, labels, list(voices))


def _clip(voice: Voice, rate: int, rng: Generator) -> Clip:
    """About a second. Every set has the same levels and background, which give no clue."""
    t = np.arange(int(rng.uniform(0.5, 1) * rate)) / rate
    fade_out = np.minimum((t[-1] - t) / 0.02, 1)
    wave = voice(t, rate, rng) * fade_out
    wave *= rng.uniform(0.1, 0.6) / (np.abs(wave).max() + 1e-12)
    wave += 10 ** rng.uniform(-3.3, -2.3) * rng.standard_normal(len(t), np.float32)
    return Clip(wave.astype(np.float32), rate)


def white_noise(split: Split, sound: SoundFormat, rng: Generator) -> Listing:
    """Gaussian waveforms, made at the format's own rate so that they fill every band."""
    count = 1600 if split == "train" else 400
    waves = (0.1 * rng.standard_normal(sound.length, np.float32) for _ in range(count))
    return Listing("sounds", count, (Clip(wave, sound.rate) for wave in waves))
