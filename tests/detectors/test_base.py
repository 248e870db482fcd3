import copy
import math

import pytest
import torch
from torch import nn

from oodlib import attacks, detectors, models


def test_the_threshold_accepts_its_own_sample(detector, digits):
    x = digits.validation.inputs[::4]
    scores = detector.score(x)
    assert scores.dtype == torch.float64 and not scores.requires_grad
    assert len(x) == 100 and detector.threshold == scores.sort().values[95]
    assert detector.accepts(x).sum() == 96


def test_the_threshold_and_the_spread_by_hand():
    x = -torch.tensor([[2.0], [4], [4], [4], [5], [5], [7], [9]])  # one logit's energy is -logit
    detector = detectors.Energy(nn.Identity()).calibrate(x, tpr=0.75)
    assert (detector.threshold, detector.spread) == (7, 2)  # the 7th of 8; √(32 / 8)
    assert detector.calibrate(x[1:4], tpr=0.5).spread == 1


def test_the_spread_is_that_of_the_distance_not_of_the_score():
    probabilities = torch.tensor([[0.5, 0.5], [0.8, 0.2]])
    detector = detectors.MaxSoftmax(nn.Identity()).calibrate(probabilities.log(), tpr=0.5)
    assert detector.spread == pytest.approx(math.log(0.8 / 0.5) / 2)


@pytest.mark.parametrize(("wanted", "held_out"), [(3, 3), (100, 4)])
def test_tuning_inputs_are_set_aside_and_not_learnt_from(wanted, held_out):
    class Watching(detectors.Detector):
        tuning_samples = wanted

        def learn(self, x, y):
            self.learnt_from = x.flatten().tolist()

        def tune(self, inputs, outliers):
            self.tuned_on = inputs.flatten().tolist()

    x = torch.arange(20.0)[:, None]
    detector = Watching(nn.Identity()).fit(x, validation_outliers=-x)
    assert len(detector.tuned_on) == held_out
    assert sorted(detector.learnt_from + detector.tuned_on) == list(range(20))


def test_distance_rises_with_the_score_and_reaches_only_the_input(detector, letters):
    x = (letters[:8] / 255).requires_grad_()
    distances = detector.distance(x)
    assert torch.equal(distances.argsort(), detector.score(x).argsort())
    distances.sum().backward()
    assert x.grad.isfinite().all() and x.grad.flatten(1).any(1).all()
    assert all(p.grad is None for p in detector.model.parameters())


def test_inputs_may_be_bytes_floats_or_arrays_in_any_grad_mode(detector, letters):
    x = letters[:4]
    expected = detector.score(x)
    assert torch.equal(detector.score(x.numpy()), expected)
    with torch.inference_mode():
        assert torch.equal(detector.score(x / 255), expected)


def test_every_detector_can_be_attacked(detector, classifier, letters):
    f = detector.model if isinstance(detector, detectors.Dustbin) else classifier
    x, targets = letters[:8], torch.arange(8)
    result = attacks.open_world(detector, f, x, targets, epsilon=1, steps=40, lambdas=(1, 0.1))
    assert result.ow_tsr == 1
    assert detector.accepts(result.inputs).all()
    assert torch.equal(models.logits(f, result.inputs).argmax(1), targets)


@pytest.mark.parametrize("kind", ["MaxSoftmax", "Energy", "ODIN", "Mahalanobis", "KNN"])
def test_a_model_in_training_mode_is_read_in_evaluation_mode(kind, classifier, train, noise):
    model = copy.deepcopy(classifier).train()
    model.body.head.bias.requires_grad_(False)
    model.body.head.weight.grad = torch.ones_like(model.body.head.weight)
    before, random_state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    detector = getattr(detectors, kind)(model).fit(train.inputs, train.labels)
    image = train.inputs[:1] / 255
    among_noise = detector.score(torch.cat([image, noise[:63]]))[:1]
    assert torch.allclose(detector.score(image), among_noise, atol=1e-4)
    assert all(module.training for module in model.modules())
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    assert [n for n, p in model.named_parameters() if not p.requires_grad] == ["body.head.bias"]
    assert [n for n, p in model.named_parameters() if p.grad is not None] == ["body.head.weight"]
    assert (model.body.head.weight.grad == 1).all()
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize("name", ["odin", "mahalanobis"])
def test_scoring_a_test_set_tunes_nothing(name, ready, letters, noise):
    detector = ready[name]
    state = repr(vars(detector))
    first = detector.score(letters[:20])
    detector.accepts(noise)
    assert repr(vars(detector)) == state and torch.equal(detector.score(letters[:20]), first)


def test_steps_out_of_order_are_refused(classifier, train):
    x, y = train.inputs, train.labels
    unfitted = [detectors.Mahalanobis(classifier), detectors.KNN(classifier)]
    for detector in (*unfitted, detectors.Autoencoder(), detectors.DeepSVDD()):
        for method in (detector.score, detector.distance, detector.calibrate):
            with pytest.raises(ValueError, match="not been fitted"):
                method(x)
    detector = detectors.KNN(classifier).fit(x).calibrate(x[:20]).fit(x, y)
    with pytest.raises(ValueError, match="call calibrate"):
        detector.accepts(x)
    with pytest.raises(ValueError, match="at least 50"):
        detector.fit(x[:10])
    with pytest.raises(ValueError, match="not been fitted"):
        detector.score(x)


def test_bad_inputs_are_refused(detector):
    for x, cause in [
        (torch.zeros(2, 3, 32, 32), "shape"),
        (torch.zeros(3, 28, 28), "N x C x H x W"),
        (torch.zeros(0, 3, 28, 28), "empty"),
        (torch.full((2, 3, 28, 28), 255.0), r"\[0, 1\]"),
        (torch.full((2, 3, 28, 28), torch.nan), "NaN"),
    ]:
        with pytest.raises(ValueError, match=cause):
            detector.score(x)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda m, x: detectors.Energy("model"), "nn.Module"),
        (lambda m, x: detectors.Energy(m).calibrate(x, tpr=95), "tpr"),
        (lambda m, x: detectors.KNN(m, k=0), "k must"),
        (lambda m, x: detectors.ODIN(m, temperature=0), "temperature"),
        (lambda m, x: detectors.ODIN(m, epsilon=()), "epsilon is empty"),
        (lambda m, x: detectors.ODIN(m, epsilon="0.1"), "'0.1'"),
        (lambda m, x: detectors.ODIN(m).fit(x, validation_outliers=x[..., :9]), "_outliers"),
        (lambda m, x: detectors.Dustbin(m), "no dustbin"),
        (lambda m, x: detectors.Mahalanobis(m).fit(x), "classes"),
        (lambda m, x: detectors.Mahalanobis(m, layers=[]), "layers must"),
        (lambda m, x: detectors.Mahalanobis(m, layers="blok1").fit(x, [0] * 9), "'block1'"),
        (lambda m, x: detectors.Autoencoder(epochs=0).fit(x), "epochs"),
        (lambda m, x: detectors.DeepSVDD().fit(torch.ones(9, 2)), "images"),
    ],
)
def test_bad_options_are_refused(make, cause, classifier, train):
    with pytest.raises(ValueError, match=cause):
        make(classifier, train.inputs[:9])


def test_a_broken_model_is_an_error_not_a_rejection():
    model = nn.Linear(2, 3)
    nn.init.constant_(model.weight, torch.nan)
    with pytest.raises(ValueError, match="NaN"):
        detectors.Energy(model).score(torch.ones(1, 2))


class RelativeMahalanobis(detectors.Detector):
    """A user's detector, with something to learn."""

    def learn(self, x, y):
        f = models.features(self.model, x).double()
        self.means = torch.stack([f[y == c].mean(0) for c in range(y.max() + 1)])
        self.within = torch.linalg.pinv((f - self.means[y]).T.cov(correction=0))
        self.mean, self.overall = f.mean(0), torch.linalg.pinv(f.T.cov(correction=0))

    def measure(self, logits, features):
        to_classes, to_all = features[:, None] - self.means, features - self.mean
        nearest = (to_classes @ self.within * to_classes).sum(2).amin(1)
        return nearest - (to_all @ self.overall * to_all).sum(1)


def test_a_short_subclass_is_a_whole_detector(classifier, digits, train, letters, tmp_path):
    detector = RelativeMahalanobis(classifier).fit(train.inputs, train.labels)
    detector.calibrate(digits.validation.inputs)
    x = letters[:20]
    result = attacks.open_world(detector, classifier, x, torch.arange(20) % 10, epsilon=1, steps=20)
    assert result.clean.fpr < result.ow_tsr == 1

    detector.save(tmp_path / "own")
    with pytest.raises(ValueError, match="RelativeMahalanobis.*kind="):
        detectors.load(tmp_path / "own")
    loaded = detectors.load(tmp_path / "own", kind=RelativeMahalanobis)
    assert torch.allclose(loaded.score(x), detector.score(x))


@pytest.mark.parametrize("kind", ["ODIN", "Mahalanobis", "KNN"])
def test_spectrograms_have_one_channel_and_are_not_square(kind):
    model = models.build("tiny-cnn", 2, channels=1)
    x = torch.rand(70, 1, 16, 40, generator=torch.Generator().manual_seed(0))
    detector = getattr(detectors, kind)(model).fit(x[:50], [0, 1] * 25)
    assert detector.calibrate(x[50:], tpr=0.9).accepts(x[50:]).sum() == 19
