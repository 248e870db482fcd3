"""Exact nearest neighbours in Euclidean distance."""

import importlib.util
import sys
from collections.abc import Iterator

import torch
from torch import Tensor

SPARE = 4  # extra candidates, so that float32 rounding cannot hide a near tie
BLOCK = 2**22  # numbers held at once


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """For each query, the float64 distances and indices of its k nearest points, nearest first.

    A fast search in float32 proposes candidates, whose distances are then measured in float64.
    """
    if k > len(points):
        raise ValueError(f"k = {k} neighbours need at least {k} ID samples; got {len(points)}.")
    points = points.detach().cpu()
    queries = queries.detach().cpu()

    # The search computes |p|² + |q|² - 2 p·q, which loses every digit when the points are far
    # from the origin. So it gets them centred, and at a scale that cannot overflow.
    centre = sum(block.sum(0) for block in blocks(points)) / len(points)
    extremes = (*points.aminmax(), *queries.aminmax())
    scale = max(abs(float(extreme)) for extreme in extremes) or 1.0

    def centred(block: Tensor) -> Tensor:
        return ((block - centre) / scale).float().contiguous()

    centred_points = torch.cat([centred(block) for block in blocks(points)])
    search = _search_faiss if _can_use_faiss() else _search_torch
    count = min(k + SPARE, len(points))

    distances = torch.empty(len(queries), k, dtype=torch.float64)
    indices = torch.empty(len(queries), k, dtype=torch.int64)
    start = 0
    for block in blocks(queries, count):
        candidates = search(centred_points, centred(block), count)
        candidates = candidates.sort().values  # so that a tie goes to the earlier point
        exact, order = (points[candidates] - block[:, None]).norm(dim=2).sort(stable=True)
        rows = slice(start, start + len(block))
        distances[rows] = exact[:, :k]
        indices[rows] = candidates.gather(1, order[:, :k])
        start += len(block)
    return distances, indices


def blocks(rows: Tensor, copies: int = 1) -> Iterator[Tensor]:
    """`rows` in float64, so few at a time that `copies` of them take little memory."""
    rows_per_block = max(1, BLOCK // (copies * rows.shape[1]))
    return (block.double() for block in rows.split(rows_per_block))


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
    indices = []
    for block in queries.split(max(1, BLOCK // len(points))):
        indices.append(torch.cdist(block, points).topk(k, largest=False).indices)
    return torch.cat(indices)
