import pytest
import torch

from oodlib import detectors, metrics


def svdd(**options):
    return detectors.DeepSVDD(**{"epochs": 1, "pretrain_epochs": 1, "width": 2} | options)


def random_images(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


def test_the_autoencoder_learns_digits_and_rejects_noise(train, digits, noise):
    detector = detectors.Autoencoder(epochs=8, batch_size=16).fit(train.inputs)
    x = digits.test.inputs[::10] / 255
    errors = (detector.model(x).view_as(x) - x).square().mean((1, 2, 3)).detach()
    assert torch.allclose(detector.score(x).float(), errors)
    assert errors.mean() < x.var() / 2
    assert metrics.auroc(errors, detector.score(noise)) == 1


def test_svdd_does_not_collapse_on_random_images():
    x = random_images(200, 3, 16, 16)
    detector = svdd(epochs=10).fit(x)
    scores = detector.score(x)
    assert len(scores.unique()) == 200 and scores.std() > 0.01 * scores.mean()
    assert scores.mean() < svdd().fit(x).score(x).mean()
    assert detector.centre.abs().min() >= 0.1
    assert all(p.ndim > 1 for p in detector.model.parameters())  # no bias, scale or shift


def test_a_collapsed_svdd_is_an_error():
    detector, x = svdd(), random_images(1, 3, 16, 16).repeat(20, 1, 1, 1)
    with pytest.raises(ValueError, match="collapsed"):
        detector.fit(x)
    with pytest.raises(ValueError, match="not been fitted"):
        detector.score(x)


def test_svdd_ignores_brightness_and_contrast(ready, letters):
    x = letters[:5] / 255
    assert torch.allclose(ready["svdd"].score(x), ready["svdd"].score(x / 2 + 0.2), rtol=1e-3)


@pytest.mark.parametrize("shape", [(1, 20, 45), (3, 224, 224)])
@pytest.mark.parametrize("make", [svdd, lambda seed: detectors.Autoencoder(epochs=1, seed=seed)])
def test_a_seed_fixes_the_fit_at_any_size(make, shape):
    x, state = random_images(3, *shape), torch.get_rng_state()
    first, again, other = (make(seed=seed).fit(x).score(x) for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)
