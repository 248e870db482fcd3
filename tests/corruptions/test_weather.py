import pytest
import torch
import torch.nn.functional as F
from scipy.stats import norm

from oodlib.corruptions import GROUPS, apply
from oodlib.corruptions.weather import spatter


def flat(value, count=8, channels=3, side=32):
    return torch.full((count, channels, side, side), value, dtype=torch.uint8)


def test_fog_spans_the_range_of_its_formula_in_each_image():
    # With a = 1, a flat image v becomes (v + F) v / (v + 1), which runs from v² / (v + 1) to v.
    result = apply(torch.cat([flat(255, 1), flat(102, 1), flat(0, 1)]), "fog", 4).flatten(1)
    assert result.amax(1).tolist() == [255, 102, 0]
    assert result.amin(1).tolist() == pytest.approx([127.5, 29.1, 0], abs=0.51)


def test_fog_is_smooth_in_both_directions():
    result = apply(flat(255, 32), "fog", 2).float()
    down, across = (result.diff(dim=dim).abs().mean().item() for dim in (2, 3))
    assert down == pytest.approx(across, rel=0.15)
    assert down < 0.3 * result.std()


def test_frost_adds_a_bluish_texture_to_the_dimmed_image():
    texture = apply(flat(0), "frost", 5).float()
    assert 0 < texture.min() < texture.max() <= 0.45 * 255 + 0.5
    assert (texture[:, 2] > texture[:, 0]).all()
    assert (apply(flat(100), "frost", 5) - texture - 75).abs().max() <= 1


def test_snow_is_a_veil_plus_symmetric_flakes():
    result = apply(flat(51, 64), "snow", 2) / 255
    veil = 0.9 * 0.2 + 0.1 * (1.5 * 0.2 + 0.5)
    flakes = 0.1 * norm.sf(2) + 0.2 * norm.pdf(2)  # E[L; L >= 0.5] for L ~ N(0.1, 0.2²)
    assert result.min().item() == pytest.approx(veil, abs=0.51 / 255)
    assert (result.mean() - result.min()).item() == pytest.approx(2 * flakes, rel=0.1)
    assert (result - result.flip(2, 3)).abs().max() < 1.01 / 255


def test_water_adds_its_colour_up_to_the_peak():
    result = apply(flat(0), "spatter", 3)
    peaks = torch.tensor([175, 238, 238]) * 0.5
    assert (result.amax((2, 3)) - peaks).abs().max() <= 0.5
    assert 0.3 < (result == 0).float().mean() < 0.8


def test_water_without_drops_changes_nothing():
    x = flat(100) / 255
    assert torch.equal(spatter(x, torch.Generator(), 0, 0.01, 1, 0.7, 0.5), x)


def test_mud_covers_a_pixel_by_four_fifths_or_not_at_all():
    red = apply(flat(255), "spatter", 5)[:, 0]
    assert ((red == 255) | (red <= 0.2 * 255 + 0.8 * 63 + 0.5)).all()
    assert red.min().item() == pytest.approx(63, abs=1)


@pytest.mark.parametrize("name", GROUPS["weather"])
def test_a_grey_image_gets_the_luma_of_the_colour_pattern(name):
    colour, grey = (apply(flat(40, channels=channels), name, 2).float() for channels in (3, 1))
    luma = 0.299 * colour[:, 0] + 0.587 * colour[:, 1] + 0.114 * colour[:, 2]
    assert (luma - grey[:, 0]).abs().max() <= 1.01


@pytest.mark.parametrize("name", GROUPS["weather"])
def test_a_large_image_gets_the_64_px_pattern_enlarged(name):
    small, large = (apply(flat(40, 1, side=side), name, 2).float() for side in (64, 192))
    assert (F.interpolate(small, 192, mode="bilinear") - large).abs().max() <= 1.01
