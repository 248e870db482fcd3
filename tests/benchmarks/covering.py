"""SE, CR and CD of as many outliers as ID samples, on random features."""

import numpy as np

K, CLASSES = 4, 10


def features(count, width):
    rng = np.random.default_rng(0)
    inside, outside = rng.standard_normal((2, count, width), dtype=np.float32)
    return inside, outside, rng.integers(CLASSES, size=count)


def ours(count, width, folder):
    import faiss  # noqa: F401  (imports are off the clock, for the peer too)

    from oodlib import coverage

    arrays = features(count, width)

    def work():
        found = coverage.measure(*arrays, CLASSES, k=K)
        return (found.se, found.cr, found.cd), found.neighbours.numpy()

    return work


def scikit_learn(count, width, folder):
    from scipy.stats import entropy
    from sklearn.neighbors import NearestNeighbors

    inside, outside, predictions = features(count, width)

    def work():
        search = NearestNeighbors(n_neighbors=K, algorithm="brute").fit(inside)
        distances, neighbours = search.kneighbors(outside)
        cr, cd = len(np.unique(neighbours)) / count, distances.mean() / inside.std(dtype=float)
        return (entropy(np.bincount(predictions)), cr, cd), neighbours

    return work


def check(ours, theirs):
    differing = int((np.sort(ours[1]) != np.sort(theirs[1])).any(1).sum())
    same = np.allclose(ours[0], theirs[0], rtol=1e-6, atol=0)
    return same and not differing, f"{differing} outliers have other neighbours"


SIDES = {"oodlib": ours, "scikit-learn": scikit_learn}
