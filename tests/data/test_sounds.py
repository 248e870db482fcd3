"""Any sound file gives a finite log-mel patch of one shape, whatever its rate and depth."""

import numpy as np
import pytest
import soundfile
import torch

from oodlib import data

PAPER = data.SoundFormat(rate=44_100, hop=1024, bands=128)


def loudest_band(file):
    return int(data.load(file).inputs[0, 0].mean(1).argmax())


def test_silence_is_zero(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(8000), 8000)
    assert torch.equal(data.load(tmp_path).inputs, torch.zeros(1, 1, 64, 128))


@pytest.mark.parametrize(("length", "rate"), [(1, 44_100), (100, 44_100), (100, 44_101), (99, 50)])
def test_very_short_clips_and_odd_rates_fill_the_usual_patch(tmp_path, length, rate):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, length), rate)
    x = data.load(tmp_path).inputs
    assert x.shape == (1, 1, 64, 128)
    loudest_in_each_frame = x[0, 0].amax(0)
    assert loudest_in_each_frame.min() > 0.3  # padding with silence would give 0


def test_a_pitch_falls_in_the_same_band_in_every_format(tmp_path, tone):
    files = [
        tone(tmp_path / "a.wav", rate=8000, seconds=1, subtype="PCM_16"),
        tone(tmp_path / "b.WAV", rate=44_100, seconds=4, channels=2, subtype="PCM_24"),
        tone(tmp_path / "c.flac", rate=48_000, seconds=1),
        tone(tmp_path / "d.ogg", seconds=1),
    ]
    # On Slaney's scale 440 Hz is 6.6 mel and 8 kHz is 45.25, so band i peaks at 0.696 (i + 1).
    # 440 Hz lies almost midway between the peaks of bands 8 and 9.
    bands = {loudest_band(file) for file in files}
    assert bands in ({8}, {9})
    assert loudest_band(tone(tmp_path / "e.wav", 928, seconds=1)) == 19  # 13.92 mel


@pytest.mark.parametrize("sound", [data.SoundFormat(), PAPER])
def test_no_band_is_empty_on_white_noise(tmp_path, sound):
    wave = np.random.default_rng(0).normal(0, 0.1, sound.length)
    soundfile.write(tmp_path / "a.wav", wave, sound.rate)
    patch = data.load(tmp_path, sound=sound).inputs[0, 0]
    assert patch.shape == (sound.bands, 128) and patch.mean(1).min() > 0.3


def test_a_tenth_of_the_amplitude_is_twenty_decibels_less(tmp_path):
    wave = np.random.default_rng(0).normal(0, 0.2, 16_000)
    soundfile.write(tmp_path / "a.wav", wave, 16_000, "FLOAT")
    soundfile.write(tmp_path / "b.wav", wave / 10, 16_000, "FLOAT")
    loud, quiet = data.load(tmp_path).inputs
    assert (loud - quiet).median() == pytest.approx(20 / 110, abs=1e-4)


def test_a_long_clip_gives_its_middle_and_a_short_one_repeats(tmp_path):
    length = data.SoundFormat().length
    ramp = np.linspace(-1, 1, length + 2000, dtype=np.float32)
    soundfile.write(tmp_path / "a.wav", ramp, 16_000, "FLOAT")
    soundfile.write(tmp_path / "b.wav", ramp[:300], 16_000, "FLOAT")
    long, short = data.waveforms(tmp_path, None, 5)
    assert np.array_equal(long, ramp[1000:-1000])
    assert np.array_equal(short, np.resize(ramp[:300], length))


@pytest.mark.parametrize(
    ("wave", "cause"),
    [([], "empty"), ([0.1, np.nan], "NaN"), ([0.0] * 60_100, "limit of 600 s"), (None, "Format")],
)
def test_an_unusable_file_is_named(tmp_path, wave, cause):
    (tmp_path / "bad.wav").write_text("not a sound")
    if wave is not None:
        soundfile.write(tmp_path / "bad.wav", np.array(wave), 100, "FLOAT")
    with pytest.raises(ValueError, match=rf"bad\.wav.*{cause}"):
        data.load(tmp_path)


def test_bad_formats_are_refused(tmp_path, tone):
    with pytest.raises(ValueError, match="hop must be"):
        data.SoundFormat(hop=0)
    with pytest.raises(ValueError, match="empty mel bands"):
        data.load(tone(tmp_path / "a.wav"), sound=data.SoundFormat(window=64))


def test_a_flac_with_no_length_in_its_header_is_read(tmp_path, tone):
    file = tone(tmp_path / "a.flac", seconds=1)
    expected = data.load(file).inputs
    content = bytearray(file.read_bytes())
    content[22:26] = bytes(4)  # the count of samples, which a recorder that streams leaves at 0
    file.write_bytes(content)
    assert torch.equal(data.load(file).inputs, expected)


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_resampling_keeps_a_tone_and_drops_what_the_new_rate_cannot_hold(tmp_path, tone, rate):
    [wave] = data.waveforms(tone(tmp_path / "a.wav", rate=rate, seconds=1), None, 1)
    expected = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16_000) / 16_000)
    assert np.abs(wave[:16_000] - expected)[50:-50].max() < 2e-3
    [wave] = data.waveforms(tone(tmp_path / "b.wav", 12_000, rate=48_000, seconds=1), None, 1)
    assert np.abs(wave[50:15_950]).max() < 5e-3
