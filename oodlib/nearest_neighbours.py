"""Exact nearest neighbours in Euclidean distance."""

import importlib.util
import sys

import torch
from torch import Tensor

SPARE = 4  # extra candidates, so that float32 rounding cannot hide a near tie
FARTHEST = 1e15  # a coordinate whose square still fits in float32
BLOCK = 2**22  # numbers held at once


class Index:
    """N x D points on the CPU, prepared once for any number of searches.

    A fast search in float32 proposes candidates, whose distances are then measured in float64.
    """

    def __init__(self, points: Tensor) -> None:
        self.points = points
        # The search computes |p|² + |q|² - 2 p·q, which loses every digit when the points are far
        # from the origin. So it gets them centred, and at a scale that cannot overflow.
        self._centre = points.mean(0)
        self._scale = float(points.norm(torch.inf)) or 1.0
        self._centred_points = self._centred(points)

    def search(self, queries: Tensor, k: int, *, skip: int = 0) -> tuple[Tensor, Tensor]:
        """For each query, the float64 distances and indices of its k nearest points, in order.

        The first `skip` of them are left out, which saves measuring them.
        """
        propose = _search_faiss if _can_use_faiss() else _search_torch
        count = min(k + SPARE, len(self.points))
        first = max(0, skip - SPARE)
        wanted = slice(skip - first, k - first)
        distances, indices = [], []
        block_rows = max(1, BLOCK // ((count - first) * queries.shape[1]))
        for block in queries.split(block_rows):
            block = block.double()
            candidates = propose(self._centred_points, self._centred(block), count)
            candidates = candidates[:, first:].sort().values  # a tie goes to the earlier point
            exact, order = (self.points[candidates] - block[:, None]).norm(dim=2).sort(stable=True)
            distances.append(exact[:, wanted])
            indices.append(candidates.gather(1, order[:, wanted]))
        return torch.cat(distances), torch.cat(indices)

    def _centred(self, rows: Tensor) -> Tensor:
        scaled = (rows - self._centre).div_(self._scale).float()
        return scaled.clamp_(-FARTHEST, FARTHEST)


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`Index.search`, for points that are searched once."""
    if k > len(points):
        raise ValueError(f"k = {k} neighbours need at least {k} ID samples; got {len(points)}.")
    return Index(points).search(queries, k)


def _can_use_faiss() -> bool:
    # Elsewhere the wheels of faiss and torch can bring two OpenMP runtimes, reported to crash
    # together: on macOS, and on Windows before faiss 1.12. torch finds the same neighbours.
    return sys.platform == "linux" and importlib.util.find_spec("faiss") is not None


def _search_faiss(points: Tensor, queries: Tensor, k: int) -> Tensor:
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    _, indices = faiss.knn(queries.numpy(), points.numpy(), k)
    return torch.from_numpy(indices)


def _search_torch(points: Tensor, queries: Tensor, k: int) -> Tensor:
    parts = queries.split(max(1, BLOCK // len(points)))
    return torch.cat([torch.cdist(part, points).topk(k, largest=False).indices for part in parts])
