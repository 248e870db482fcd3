"""Detectors with no model, whose inputs are the features."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist

from oodlib import detectors, metrics

RNG = np.random.default_rng(0)
Y = np.arange(80) % 2
X = RNG.normal(size=(80, 3)) + 8 * np.eye(3)[Y]
NEW = RNG.normal(size=(10, 3)) + [4, 4, 0]


def test_knn_against_scipy():
    expected = np.sqrt(2 * np.sort(cdist(NEW, X, "cosine"))[:, 2])
    assert detectors.KNN(None, k=3).fit(X).score(NEW).numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("y", [Y, None])
def test_mahalanobis_against_scipy(y):
    classes = 0 * Y if y is None else y
    means = np.stack([X[classes == label].mean(0) for label in np.unique(classes)])
    inverse = np.linalg.inv(np.cov((X - means[classes]).T, bias=True))
    expected = cdist(NEW, means, "mahalanobis", VI=inverse).min(1) ** 2
    scores = detectors.Mahalanobis(None).fit(X, y).score(NEW)
    assert scores.numpy() == pytest.approx(expected, rel=1e-4)


def test_relative_mahalanobis_finds_classes_where_there_are_no_labels():
    found = detectors.RelativeMahalanobis(None, clusters=2).fit(X)
    given = detectors.RelativeMahalanobis(None).fit(X, Y)
    assert torch.allclose(found.score(NEW), given.score(NEW))
    assert metrics.auroc(found.score(X), found.score(NEW)) > 0.99


@pytest.mark.parametrize(
    "kind", [detectors.KNN, detectors.Mahalanobis, detectors.RelativeMahalanobis]
)
def test_it_is_saved_without_a_model_and_takes_no_images(kind):
    detector = kind(None).fit(X).calibrate(X)
    detector.save("file")
    assert torch.equal(detectors.load("file").p_values(NEW), detector.p_values(NEW))
    with pytest.raises(ValueError, match="N x D embeddings"):
        kind(None).fit(torch.rand(60, 3, 4, 4))


def test_logits_cannot_be_had_from_embeddings():
    class Own(detectors.Detector):
        def measure(self, logits, features):
            return -logits.amax(1)

    with pytest.raises(ValueError, match="logits, but there is no model"):
        detectors.MaxSoftmax(None)
    with pytest.raises(ValueError, match="has no logits"):
        Own(None).score(X)


def test_columns_are_read_by_name_also_after_saving():
    expected = detectors.Mahalanobis(None).fit(X, Y).score(NEW)
    frame, new = (pd.DataFrame(x, columns=["a", "b", 3]) for x in (X, NEW))
    detector = detectors.Mahalanobis(None).fit(frame, Y).calibrate(frame[[3, "a", "b"]])
    detector.save("file")
    for one in (detector, detectors.load("file")):
        assert torch.equal(one.score(new[["b", 3, "a"]]), expected)
        assert torch.equal(one.score(NEW), expected)
        with pytest.raises(ValueError, match="has the columns"):
            one.score(new.rename(columns={"b": "c"}))
    assert detector.fit(X, Y).columns is None


def test_a_detector_that_is_not_fitted_takes_its_columns_when_calibrated():
    frame = pd.DataFrame(X, columns=["a", "b", "dustbin"])
    detector = detectors.Dustbin(torch.nn.Identity()).calibrate(frame)
    assert torch.equal(detector.score(frame[["dustbin", "b", "a"]]), detector.score(X))


@pytest.mark.parametrize(
    "make",
    [
        lambda model: detectors.Mahalanobis(None),
        detectors.RelativeMahalanobis,
        lambda model: detectors.ViM(model, dimensions=2),
    ],
)
def test_a_covariance_too_large_for_memory_is_refused(make):
    with pytest.raises(ValueError, match="40,000 features"):
        make(torch.nn.Linear(40_000, 2)).fit(torch.eye(8, 40_000), Y[:8])
