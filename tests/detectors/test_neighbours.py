import pytest
import torch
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


@pytest.mark.parametrize(("k", "expected"), [(1, 0), (2, 2**0.5), (3, 2)])
def test_knn_on_the_unit_circle_by_hand(k, expected):
    east_north_west = torch.tensor([[5.0, 0], [0, 2], [-3, 0]])
    detector = detectors.KNN(torch.nn.Linear(2, 2), k=k).fit(east_north_west)
    assert detector.score(torch.tensor([[9.0, 0]])).item() == pytest.approx(expected)


def test_knn_tells_close_points_apart_and_forgets_them_when_fitted_again():
    x = 1 + 1e-3 * torch.randn(300, 16, generator=torch.Generator().manual_seed(0))
    detector = detectors.KNN(None, k=20)
    for points in (x[:100], x[100:280]):
        unit_points = normalize(points.double().numpy())
        search = NearestNeighbors(n_neighbors=20, algorithm="kd_tree").fit(unit_points)
        expected = search.kneighbors(normalize(x[280:].double().numpy()))[0][:, -1]
        assert detector.fit(points).score(x[280:]).numpy() == pytest.approx(expected, rel=1e-4)
