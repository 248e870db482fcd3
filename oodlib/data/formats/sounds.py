"""Reading a sound file, and the one log-mel transform that every sound goes through."""

import math
import warnings
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import torch

from oodlib.arguments import validate

# libsndfile cannot decode .m4a. It is listed so that such a file is reported, not passed over.
SUFFIXES = frozenset(
    {".aif", ".aiff", ".au", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav"}
)
MAX_SECONDS = 600
DECIBELS = (-80.0, 30.0)  # these become 0 and 1; a full-scale sine wave reaches about 23


@dataclass(frozen=True, kw_only=True)
class SoundFormat:
    """How a sound becomes a patch of `bands` x `frames`. The default covers 3 s.

    Salamon and Bello, whom Abbasi et al. follow, have ``rate=44100, hop=1024, bands=128``.

    Attributes:
        rate: Samples a second; every sound is resampled to it.
        window: Samples in one frame.
        hop: Samples from one frame to the next.
        bands: Mel bands, from 0 Hz to half the rate.
        frames: Frames in a patch.
    """

    rate: int = 16_000
    window: int = 1024
    hop: int = 376
    bands: int = 64
    frames: int = 128

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            validate.whole(name, value, minimum=1000 if name == "rate" else 1)

    @property
    def length(self) -> int:
        """The number of samples behind one patch."""
        return self.window + (self.frames - 1) * self.hop


class Clip(NamedTuple):
    """A mono float32 waveform, and its samples a second."""

    wave: np.ndarray
    rate: int


def _read(file: Path | IO[bytes], seconds: float, name: str) -> Clip:
    """The middle `seconds` of a file, with its channels averaged."""
    import soundfile

    try:
        if isinstance(file, Path) and file.suffix.lower() == ".m4a":
            raise ValueError("it is M4A. Convert it to WAV or FLAC.")
        with soundfile.SoundFile(file) as opened:
            rate = opened.samplerate
            wanted = math.ceil(seconds * rate)
            if opened.frames > MAX_SECONDS * rate:
                raise ValueError(f"it is over the limit of {MAX_SECONDS} s. Cut it into clips.")
            start = max(0, (opened.frames - wanted) // 2)
            channels = opened.read(start + wanted, "float32", always_2d=True)
        wave = channels[start:].mean(1)
        if not len(wave) or not np.isfinite(wave).all():
            raise ValueError("it is empty, or contains NaN or infinity.")
    except (soundfile.SoundFileError, OSError, ValueError) as error:
        cause = getattr(error, "error_string", error)
        raise ValueError(f"Cannot read the sound {name}: {cause}") from error
    return Clip(wave, rate)


@lru_cache(16)
def _resampler(old: int, new: int) -> torch.nn.Module:
    from torchaudio.transforms import Resample

    # The filter grows with the terms of this fraction: 44,101 Hz, taken exactly, needs gigabytes.
    ratio = Fraction(new, old).limit_denominator(1000) or Fraction(1, 1000)
    return Resample(ratio.denominator, ratio.numerator)


def waveform(source: Path | IO[bytes] | Clip, sound: SoundFormat, name: str) -> np.ndarray:
    """The samples behind a sound's patch: the middle of a long clip, or a short one repeated."""
    seconds = sound.length / sound.rate
    wave, rate = source if isinstance(source, Clip) else _read(source, seconds, name)
    if rate != sound.rate:
        wave = _resampler(rate, sound.rate)(torch.from_numpy(wave)).numpy()
    start = max(0, (len(wave) - sound.length) // 2)
    wave = wave[start:]
    repeats = math.ceil(sound.length / len(wave))
    return np.tile(wave, repeats)[: sound.length]


@lru_cache(16)
def _mel_spectrogram(sound: SoundFormat) -> torch.nn.Module:
    from torchaudio.transforms import MelSpectrogram

    with warnings.catch_warnings(action="ignore"):  # of empty bands, which we refuse below
        transform = MelSpectrogram(
            sound.rate,
            sound.window,
            hop_length=sound.hop,
            n_mels=sound.bands,
            normalized=True,
            center=False,
            mel_scale="slaney",  # the other scale leaves a band empty in the paper's format
        )
    if not transform.mel_scale.fb.any(0).all():
        raise ValueError(f"{sound} has empty mel bands. Use fewer bands or a longer window.")
    return transform


def check(sound: SoundFormat) -> None:
    """Refuse a format that no sound can be brought to, before any file is blamed for it."""
    _mel_spectrogram(sound)


def log_mel(wave: np.ndarray, sound: SoundFormat) -> np.ndarray:
    """A bands x frames patch in [0, 1]. The range is fixed, so a quiet sound stays quiet."""
    low, high = DECIBELS
    decibels = 10 * _mel_spectrogram(sound)(torch.from_numpy(wave)).log10()
    return ((decibels - low) / (high - low)).clamp(0, 1).numpy()
