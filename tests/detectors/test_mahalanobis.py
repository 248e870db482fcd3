import numpy as np
import pytest
import torch
from sklearn.covariance import EmpiricalCovariance
from sklearn.preprocessing import normalize
from torch import nn
from torchvision.models import ResNet, VisionTransformer, resnet

from oodlib import detectors, metrics, models
from oodlib.hardware import devices

X, Y = torch.tensor([[-1.0], [1], [9], [11]]), torch.tensor([0, 0, 1, 1])
VIT_LAYERS = ("dropout", "layers.encoder_layer_1", "layers.encoder_layer_3", "ln")


@pytest.mark.parametrize(("repeats", "offset"), [(1, 0), (3, 0), (1, 10_000)])
def test_the_covariance_is_pooled_and_divided_by_n(repeats, offset):
    x, y = X.repeat(repeats, 1) + offset, Y.repeat(repeats) * 7
    detector = detectors.Mahalanobis(nn.Linear(1, 2)).fit(x, y)
    assert float(detector.score(torch.tensor([[3.0 + offset]]))) == pytest.approx(9)


def test_the_input_step_goes_towards_the_nearest_class():
    detector = detectors.Mahalanobis(nn.Linear(1, 2), epsilon=0.5).fit(X, Y)
    x = torch.tensor([[3.0], [8.0]], requires_grad=True)
    distances = detector.distance(x)
    assert distances.tolist() == pytest.approx([2.5**2, 1.5**2])
    assert torch.autograd.grad(distances.sum(), x)[0][:, 0].tolist() == pytest.approx([5, -3])


def test_a_direction_with_no_variance_is_ignored():
    """The points lie on the diagonal, each √2 from its class's mean, so the variance there is 2."""
    x = X.repeat(1, 2)
    detector = detectors.Mahalanobis(nn.Linear(2, 2)).fit(x, Y)
    scores = detector.score(torch.tensor([[3.0, 3], [8, -2], [5, -5]]))
    assert scores.tolist() == pytest.approx([18 / 2, 18 / 2, 0])
    with pytest.raises(ValueError, match="do not vary"):
        detectors.Mahalanobis(nn.Linear(2, 2)).fit(x[:2], [0, 1])


def reference(model, train, x, layer, scale=lambda f: f):
    f, queries = (
        scale(models.features(model, t, layers=layer).double().numpy()) for t in (train.inputs, x)
    )
    y = train.labels.numpy()
    means = np.stack([f[y == c].mean(0) for c in range(10)])
    covariance = EmpiricalCovariance(assume_centered=True).fit(f - means[y])
    return np.min([covariance.mahalanobis(queries - mean) for mean in means], axis=0)


def test_unit_norm_features_match_scikit_learn(classifier, digits, letters):
    train = digits.train.draw(700)  # three batches
    detector = detectors.Mahalanobis(classifier, layers="block3", unit_norm=True)
    scores = detector.fit(train.inputs, train.labels).score(letters)
    expected = reference(classifier, train, letters, "block3", normalize)
    assert scores.numpy() == pytest.approx(expected, rel=1e-4)


def test_without_outliers_layers_are_standardised_and_averaged(classifier, digits, train, letters):
    layers, held = ("block2", "block3"), digits.validation.inputs[::4]
    detector = detectors.Mahalanobis(classifier, layers=layers)
    detector.fit(train.inputs, train.labels, validation_inputs=held)
    expected = 0
    for layer in layers:
        inside, outside = (reference(classifier, train, x, layer) for x in (held, letters))
        expected += (outside - inside.mean()) / inside.std() / 2
    assert detector.epsilon == 0
    assert detector.score(letters).numpy() == pytest.approx(expected, abs=1e-3)


def test_each_layer_takes_its_own_step(classifier, train, letters):
    def fitted(layers, epsilon):
        detector = detectors.Mahalanobis(classifier, layers=layers, epsilon=epsilon)
        return detector.fit(train.inputs, train.labels)

    both, x = fitted(("block2", "block3"), 0.01), (letters[:10] / 510 + 0.25).requires_grad_()
    columns = []
    for layer in both.layers:
        plain = fitted(layer, 0)
        signs = torch.autograd.grad(plain.distance(x).sum(), x)[0].sign()
        columns.append(plain.score(x - 0.01 * signs))
    expected = ((torch.stack(columns, 1) - both.centre) / both.scale).mean(1)
    assert torch.allclose(both.score(x), expected, rtol=1e-3)


class TwoHalves(nn.Module):
    """Layer `a` reads the first two inputs, and `b` the other two."""

    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Identity(), nn.Identity()

    def forward(self, x):
        return self.a(x[:, :2]) + self.b(x[:, 2:])


def test_the_regression_finds_the_layer_that_matters():
    x = torch.randn(1400, 4, generator=torch.Generator().manual_seed(0))
    inside, outside = x[:1000], x[1000:] + torch.tensor([0, 0, 3, 3])
    detector = detectors.Mahalanobis(TwoHalves(), layers=("a", "b"), epsilon=(2, 0))
    detector.fit(inside[:800], [0] * 800, validation_outliers=outside[:200])
    assert detector.epsilon == 0 and detector.weights[1] > 5 * detector.weights[0].abs()
    scores = detector.score(inside[800:]), detector.score(outside[200:])
    assert metrics.auroc(*scores) > 0.97 and scores[0].median() < 0 < scores[1].median()
    with pytest.raises(ValueError, match="at least 6"):
        detector.fit(inside, [0] * 1000, validation_outliers=outside[:2])


def test_with_positive_weights_a_stranger_input_never_seems_more_id():
    x = torch.randn(1200, 4, generator=torch.Generator().manual_seed(0))
    inside = x[:1000]
    outside = x[1000:] * torch.tensor([0.2, 0.2, 1, 1]) + torch.tensor([0, 0, 1, 1])
    near_and_far_at_a = torch.tensor([[0.0, 0, 3, 3], [30, 30, 3, 3]])
    accepted = {}
    for positive in (False, True):
        detector = detectors.Mahalanobis(
            TwoHalves(), layers=("a", "b"), epsilon=0, positive=positive
        )
        detector.fit(inside[:800], [0] * 800, validation_outliers=outside).calibrate(inside[800:])
        accepted[positive] = detector.accepts(near_and_far_at_a).tolist()
    assert accepted == {False: [False, True], True: [False, False]}
    assert detector.weights[0] == 0 and detector.weights[1] > 0


def small_resnet():
    return ResNet(resnet.BasicBlock, [1, 1, 1, 1], num_classes=2)


def shared_activation():
    relu = nn.ReLU()
    return nn.Sequential(nn.Flatten(), nn.Linear(3072, 4), relu, nn.Linear(4, 4), relu)


@pytest.mark.parametrize(
    ("build", "asked", "layers"),
    [
        (lambda: models.build("tiny-cnn", 2), None, ("block1", "block2", "block3", "hidden")),
        (lambda: models.build("mlp", 2, inputs=3072), None, ("body.2", "body.4")),
        (
            lambda: models.wrap(small_resnet(), mean=0.5, std=0.2),
            None,
            ("maxpool", "layer1", "layer3", "avgpool"),
        ),
        (
            lambda: VisionTransformer(32, 8, 6, 2, 8, 16, num_classes=2),
            None,
            tuple(f"encoder.{name}" for name in VIT_LAYERS),
        ),
        (shared_activation, "2", ("2",)),
    ],
)
def test_the_layers_of_any_model(build, asked, layers):
    with devices.seeded(0):
        model, x = build(), torch.rand(12, 3, 32, 32)
    stepping, plain = (
        detectors.Mahalanobis(model, layers=asked, epsilon=epsilon).fit(x[:8], [0, 1] * 4)
        for epsilon in (1e-9, 0)
    )
    assert plain.layers == layers
    assert torch.allclose(stepping.score(x[8:]), plain.score(x[8:]), rtol=0.01, atol=0.01)
