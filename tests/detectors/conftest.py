import pytest
import torch

from oodlib import data, detectors, training


@pytest.fixture(scope="session")
def letters():
    return data.load("letters", "test", size=28).inputs[:200]


@pytest.fixture(scope="session")
def train(digits):
    return digits.train.draw(300)


@pytest.fixture(scope="session")
def noise():
    return torch.rand(64, 3, 28, 28, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="session")
def ready(classifier, digits, train, letters):
    """One of every detector, fitted and calibrated. Tests share them, so must not change them."""
    dustbin = training.Dustbin(letters[100:])
    augmented = training.train(classifier, train, objective=dustbin, epochs=2, device="cpu")
    tuned = {"epsilon": (0.001, 0.002), "tuning_samples": 20}
    made = {
        "msp": detectors.MaxSoftmax(classifier),
        "energy": detectors.Energy(classifier),
        "odin": detectors.ODIN(classifier, temperature=(10, 1000), **tuned),
        "dustbin": detectors.Dustbin(augmented),
        "mahalanobis": detectors.Mahalanobis(classifier, **tuned),
        "last-layer": detectors.Mahalanobis(classifier, layers="last", unit_norm=True, **tuned),
        "knn": detectors.KNN(classifier, k=3),
        "max-logit": detectors.MaxLogit(classifier),
        "gen": detectors.GEN(classifier),
        "vim": detectors.ViM(classifier),
        "react": detectors.ReAct(classifier),
        "scale": detectors.SCALE(classifier),
        "fdbd": detectors.FDBD(classifier),
        "relative": detectors.RelativeMahalanobis(classifier, unit_norm=True),
        "autoencoder": detectors.Autoencoder(epochs=1),
        "svdd": detectors.DeepSVDD(epochs=1, pretrain_epochs=1, width=2),
    }
    for detector in made.values():
        detector.fit(train.inputs, train.labels, validation_outliers=letters[100:])
        detector.calibrate(digits.validation.inputs[::4])
    return made


@pytest.fixture(
    params=[
        *("msp", "energy", "odin", "dustbin", "mahalanobis", "last-layer", "knn"),
        *("max-logit", "gen", "vim", "react", "scale", "fdbd", "relative"),
        *("autoencoder", "svdd"),
    ]
)
def detector(request, ready):
    return ready[request.param]
