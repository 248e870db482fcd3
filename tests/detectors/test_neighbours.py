import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from oodlib import detectors, models


@pytest.mark.parametrize("layers", [None, ("block2", "hidden")])
def test_knn_matches_scikit_learn(layers, classifier, train, letters):
    points, queries = (
        normalize(models.features(classifier, x, layers=layers).double().numpy())
        for x in (train.inputs, letters)
    )
    expected = NearestNeighbors(n_neighbors=7).fit(points).kneighbors(queries)[0][:, -1]
    scores = detectors.KNN(classifier, k=7, layers=layers).fit(train.inputs).score(letters)
    assert scores.numpy() == pytest.approx(expected, abs=1e-6)
