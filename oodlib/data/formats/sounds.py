"""Reading a sound file, and the one log-mel transform that every sound goes through."""

import io
import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import NamedTuple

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
            validate.whole(name, value, minimum=2000 if name == "rate" else 1)

    @property
    def length(self) -> int:
        """The number of samples behind one patch."""
        return self.window + (self.frames - 1) * self.hop


class Clip(NamedTuple):
    """A mono float32 waveform, and its samples a second."""

    wave: np.ndarray
    rate: int


def waveform(content: Path | bytes | Clip, sound: SoundFormat) -> np.ndarray:
    """The samples behind a sound's patch: the middle of a long clip, or a short one repeated."""
    wave, rate = content if isinstance(content, Clip) else read(content)
    wave = _middle(wave, math.ceil(sound.length / sound.rate * rate))
    if rate != sound.rate:
        wave = _resampled(wave, rate, sound.rate)
    return np.resize(_middle(wave, sound.length), sound.length)


def log_mel(wave: np.ndarray, sound: SoundFormat) -> np.ndarray:
    """A bands x frames patch in [0, 1]. The range is fixed, so a quiet sound stays quiet."""
    window = torch.hann_window(sound.window)
    x = torch.from_numpy(wave)
    spectra = x.stft(sound.window, sound.hop, window=window, center=False, return_complex=True)
    power = (spectra / window.square().sum().sqrt()).abs().square()
    decibels = 10 * (power.T @ mel_filters(sound)).T.log10()
    low, high = DECIBELS
    return ((decibels - low) / (high - low)).clamp(0, 1).numpy()


@cache
def mel_filters(sound: SoundFormat) -> torch.Tensor:
    """Frequencies x bands: triangles, evenly spaced on Slaney's mel scale.

    That scale is linear up to 15 mel at 1 kHz, and logarithmic from there. HTK's would leave a
    band empty in the paper's format.
    """
    hertz_per_mel = 200 / 3
    growth = math.log(6.4) / 27
    top = sound.rate // 2
    top_mel = 15 + math.log(top / 1000) / growth
    mels = torch.linspace(0, top_mel, sound.bands + 2)
    corners = torch.where(mels < 15, mels * hertz_per_mel, 1000 * (growth * (mels - 15)).exp())

    frequencies = torch.linspace(0, top, sound.window // 2 + 1)[:, None]
    left, centre, right = corners.unfold(0, 3, 1).T
    rising = (frequencies - left) / (centre - left)
    falling = (right - frequencies) / (right - centre)
    filters = rising.minimum(falling).clamp(min=0)
    if not filters.any(0).all():
        raise ValueError(f"{sound} has empty mel bands. Use fewer bands or a longer window.")
    return filters


def read(content: Path | bytes) -> Clip:
    """A whole file, with its channels averaged."""
    import soundfile

    class Unseekable(soundfile.SoundFile):
        """soundfile seeks after each read, which fails at the end of a FLAC of unknown length."""

        def seekable(self) -> bool:
            return False

    with Unseekable(content if isinstance(content, Path) else io.BytesIO(content)) as file:
        rate = file.samplerate
        # A recorder that streams cannot give the length in the header, so we count what we read.
        channels = file.read(min(file.frames, MAX_SECONDS * rate + 1), "float32", always_2d=True)
    if len(channels) > MAX_SECONDS * rate:
        raise ValueError(f"it is over the limit of {MAX_SECONDS} s. Cut it into clips.")
    if not len(channels) or not np.isfinite(channels).all():
        raise ValueError("it is empty, or contains NaN or infinity.")
    return Clip(channels.mean(1), rate)


def _middle(wave: np.ndarray, length: int) -> np.ndarray:
    start = max(0, (len(wave) - length) // 2)
    return wave[start : start + length]


def _resampled(wave: np.ndarray, old: int, new: int) -> np.ndarray:
    """The wave at another rate, through a sinc filter with six zeros a side under a Hann window."""
    from scipy.signal import resample_poly

    # The filter grows with the terms of this fraction, so 44,101 Hz is not taken exactly.
    ratio = Fraction(new, old).limit_denominator(1000) or Fraction(1, 1000)
    up, down = ratio.as_integer_ratio()
    cutoff = 0.99 / max(up, down)
    reach = int(6 / cutoff)
    t = cutoff * np.arange(-reach, reach + 1)
    taps = cutoff * np.sinc(t) * np.cos(np.pi * t / 12) ** 2
    return resample_poly(wave, up, down, window=taps.astype(np.float32))
