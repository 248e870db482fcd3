"""A subclass of a built-in detector, as a notebook defines one."""

import pytest
import torch

from oodlib import attacks, detectors
from oodlib.detectors import methods

TUNED = {"epsilon": (0.001, 0.05), "tuning_samples": 20}


def unchanged(parent):
    class Own(parent):
        def measure(self, logits, features):
            return super().measure(logits, features)

    return Own


@pytest.fixture
def fit(train, digits, letters):
    def fitted(detector):
        detector.fit(train.inputs, train.labels, validation_outliers=letters[100:])
        return detector.calibrate(digits.validation.inputs[::4])

    return fitted


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("odin", TUNED | {"temperature": (10, 1000)}),
        ("mahalanobis", TUNED),
        ("knn", {"k": 3}),
        ("autoencoder", {"epochs": 1}),
    ],
)
def test_it_is_fitted_saved_and_attacked_as_its_parent_is(name, options, fit, classifier, letters):
    parent = methods.find(name).kind
    kind = unchanged(parent)
    networks = [] if methods.find(kind).standalone else [classifier]
    fit(kind(*networks, **options)).save("file")
    own = detectors.load("file", *networks, kind=kind)
    library = fit(parent(*networks, **options))

    def attacked(detector):
        x, targets = letters[:4], [0, 1, 2, 3]
        return attacks.open_world(detector, classifier, x, targets, steps=2, lambdas=[1]).inputs

    assert type(own) is kind and own.threshold == library.threshold
    assert torch.equal(attacked(own), attacked(library))


def test_odins_step_and_tuning_follow_its_measure():
    class FirstLogit(detectors.ODIN):
        def measure(self, logits, features):
            return (logits[:, 0] - self.temperature).abs()

    x = torch.tensor([[5.0, 9], [6, 9]])
    detector = FirstLogit(torch.nn.Identity(), temperature=(100, 4), epsilon=0.5)
    detector.fit(x, validation_inputs=x, validation_outliers=x + 50)
    assert detector.temperature == 4 and detector.score(x).tolist() == [0.5, 1.5]


def test_mahalanobis_takes_a_step_and_a_distance_of_ones_own(classifier, train, letters):
    class Doubled(detectors.Mahalanobis):
        def layer_distance(self, features, *gaussians):
            return 2 * super().layer_distance(features, *gaussians)

        def step(self, x, gradient, epsilon):
            return 1 - x

    own = Doubled(classifier, layers="block2", epsilon=0.1).fit(train.inputs, train.labels)
    library = detectors.Mahalanobis(classifier, layers="block2").fit(train.inputs, train.labels)
    assert torch.allclose(own.score(letters), 2 * library.score(255 - letters), rtol=1e-3)
