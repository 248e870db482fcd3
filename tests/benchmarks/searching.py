"""Nearest neighbours among random features: the protection metrics, and the kNN detector."""

import faiss
import numpy as np
import torch
from harness import Work
from scipy.stats import entropy
from sklearn.neighbors import NearestNeighbors

from oodlib import coverage, detectors

K, CLASSES, WIDTH = 4, 10, 256
STORED, NEIGHBOUR = 50_000, 50  # of kNN


def features(count, seed):
    return np.random.default_rng(seed).standard_normal((count, WIDTH), dtype=np.float32)


def sets(size):
    return features(size, 0), features(size, 1), np.arange(size) % CLASSES


def our_coverage(_, size):
    arrays = sets(size)

    def work():
        found = coverage.measure(*arrays, CLASSES, k=K)
        return found.se, found.cr, found.cd

    return work


def their_coverage(_, size):
    inside, outside, predictions = sets(size)

    def work():
        search = NearestNeighbors(n_neighbors=K, algorithm="brute").fit(inside)
        distances, neighbours = search.kneighbors(outside)
        cd = distances.mean() / inside.std(dtype=float)
        return entropy(np.bincount(predictions)), len(np.unique(neighbours)) / size, cd

    return work


def our_knn(_, size):
    detector = detectors.KNN(None, k=NEIGHBOUR).fit(features(STORED, 0))
    queries = torch.tensor(features(size, 1))
    detector.score(queries[:1])  # it prepares the stored points once
    return lambda: detector.score(queries).numpy()


def one_faiss_call(_, size):
    points, queries = features(STORED, 0), features(size, 1)
    faiss.normalize_L2(points)
    faiss.normalize_L2(queries)
    return lambda: np.sqrt(faiss.knn(queries, points, NEIGHBOUR)[0][:, -1])


def same_values(ours, theirs):
    difference = np.abs(np.divide(ours, theirs) - 1).max()
    return difference < 1e-5, f"equal to {difference:.0e}"


WORKS = {
    "coverage": Work(
        {"oodlib": our_coverage, "scikit-learn": their_coverage}, (2000, 20_000), same_values
    ),
    "knn search": Work(
        {"oodlib": our_knn, "faiss": one_faiss_call}, (1, 1000, 10_000), same_values
    ),
}
