"""The sets that need no download are repeatable, and their splits do not share samples."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy.stats import norm

from oodlib import data
from oodlib.data.named import builtin, strokes


def contents(x):
    return {row.tobytes() for row in np.asarray(x)}


@pytest.mark.parametrize("name", [*builtin.PICTURES, *builtin.SPREADS])
def test_splits_differ_and_no_global_random_number_is_drawn(name):
    size = 4 if name in builtin.SPREADS else 28
    state = np.random.get_state()[1].copy(), np.random.get_state()[2], torch.get_rng_state()
    train, test = (data.load(name, split, size=size) for split in ("train", "test"))
    assert test.classes == train.classes
    assert test.inputs.shape[1:] == (3, size, size) and not train.mirror
    assert not contents(train.inputs) & contents(test.inputs)
    assert np.array_equal(state[0], np.random.get_state()[1])
    assert state[1] == np.random.get_state()[2] and torch.equal(state[2], torch.get_rng_state())


@pytest.mark.parametrize("name", builtin.SOUNDS)
def test_sounds_are_repeatable_and_splits_differ(name):
    train, test, again = (data.waveforms(name, s, 12) for s in ("train", "test", "test"))
    assert np.array_equal(test, again) and len(contents(train) | contents(test)) == 24
    assert np.abs(test).max(1).min() > 0.05


@pytest.mark.parametrize("name", ["digits", "letters", "scribbles", "photos", "crops"])
def test_pictures_are_the_same_when_they_are_made_again(name, tmp_path, monkeypatch):
    kept = builtin._picture_set(name, "test")
    monkeypatch.setenv("OODLIB_CACHE", str(tmp_path))
    again = builtin._picture_set.__wrapped__(name, "test")
    assert all(map(np.array_equal, kept.contents, again.contents)) and kept.labels == again.labels


def test_drawings_from_the_cache_folder_equal_fresh_ones(monkeypatch):
    monkeypatch.setitem(builtin.PICTURE_COUNTS, "test", 20)
    draw = partial(builtin._picture_set.__wrapped__, "letters", "test")
    fresh = draw()
    monkeypatch.setattr(strokes, "_framed", None)  # nothing can be drawn again
    assert np.array_equal(draw().contents, fresh.contents) and draw().labels == fresh.labels


def test_digits_are_balanced_and_labelled(digits):
    assert [len(digits.train), len(digits.validation), len(digits.test)] == [3600, 400, 1000]
    assert digits.test.labels.bincount().tolist() == [100] * 10
    x, y = digits.train.inputs[:, 0].flatten(1).float(), digits.train.labels
    means = torch.stack([x[y == digit].mean(0) for digit in range(10)])
    nearest = torch.cdist(digits.test.inputs[:, 0].flatten(1).float(), means).argmin(1)
    assert (nearest == digits.test.labels).float().mean() > 0.7


@pytest.mark.parametrize(
    ("name", "black"),
    [
        ("gaussian", norm.cdf(0.5, 127.5, 127.5)),
        ("gaussian-narrow", norm.cdf(0.5, 127.5, 50)),
        ("uniform", 1 / 256),
    ],
)
def test_noise_has_the_papers_spread(name, black):
    x = data.load(name, "test", size=8).inputs.float()
    assert x.mean() == pytest.approx(127.5, abs=0.5)
    assert (x == 0).float().mean() == pytest.approx(black, rel=0.1)


def test_beeps_are_loudest_at_two_kilohertz():
    beeps = data.load("synth-beeps", "test", sound=data.SoundFormat(frames=16))
    # 2 kHz is 25.1 on Slaney's mel scale, and band i peaks at 0.696 (i + 1).
    assert set(beeps.inputs[:, 0].mean(2).argmax(1).tolist()) <= {34, 35, 36}
