"""Exact nearest neighbours in Euclidean distance."""

import importlib.util
import sys
from collections.abc import Iterator

import torch
from torch import Tensor

SPARE = 4  # extra candidates, so that float32 rounding cannot hide a near tie
BLOCK = 2**22  # numbers held at once


def blocks(rows: Tensor, copies: int = 1) -> Iterator[Tensor]:
    """`rows` in float64, so few at a time that `copies` of them take little memory."""
    return (block.double() for block in rows.split(max(1, BLOCK // (copies * rows.shape[1]))))


def _search_faiss(points: Tensor, queries: Tensor, k: int) -> Tensor:
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    return torch.from_numpy(faiss.knn(queries.numpy(), points.numpy(), k)[1])


def _search_torch(points: Tensor, queries: Tensor, k: int) -> Tensor:
    parts = queries.split(max(1, BLOCK // len(points)))
    return torch.cat([torch.cdist(q, points).topk(k, largest=False).indices for q in parts])


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """For each query, the float64 distances and indices of its k nearest points, nearest first."""
    if k > len(points):
        raise ValueError(f"k = {k} neighbours need at least {k} ID samples; got {len(points)}.")
    points, queries = points.detach().cpu(), queries.detach().cpu()
    # The search works in float32 on |p|² + |q|² - 2 p·q, which loses every digit when the points
    # are far from the origin. So centre first, and measure the distances it finds again.
    centre = sum(block.sum(0) for block in blocks(points)) / len(points)
    scale = max(abs(float(end)) for t in (points, queries) for end in t.aminmax()) or 1.0
    near = torch.cat([((block - centre) / scale).float() for block in blocks(points)]).contiguous()
    # On macOS the wheels of faiss and torch bring two OpenMP runtimes, reported to crash together.
    use_faiss = sys.platform != "darwin" and importlib.util.find_spec("faiss")
    search, count = _search_faiss if use_faiss else _search_torch, min(k + SPARE, len(points))

    distances = torch.empty(len(queries), k, dtype=torch.float64)
    indices, row = torch.empty(len(queries), k, dtype=torch.int64), 0
    for block in blocks(queries, count):
        found = search(near, ((block - centre) / scale).float().contiguous(), count).sort().values
        exact, order = (points[found] - block[:, None]).norm(dim=2).sort(stable=True)
        distances[row : row + len(block)] = exact[:, :k]
        indices[row : row + len(block)] = found.gather(1, order[:, :k])
        row += len(block)
    return distances, indices
