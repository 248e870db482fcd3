"""Exact nearest neighbours in Euclidean distance."""

import importlib.util
import sys

import torch
from torch import Tensor

SPARE = 4  # extra candidates, so that float32 rounding cannot hide a near tie
BLOCK = 2**22  # numbers held at once


def _search_faiss(points: Tensor, queries: Tensor, k: int) -> Tensor:
    import faiss

    faiss.omp_set_num_threads(torch.get_num_threads())
    return torch.from_numpy(faiss.knn(queries.numpy(), points.numpy(), k)[1])


def _search_torch(points: Tensor, queries: Tensor, k: int) -> Tensor:
    blocks = queries.split(max(1, BLOCK // len(points)))
    return torch.cat([torch.cdist(b, points).topk(k, largest=False).indices for b in blocks])


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """For each query, the float64 distances and indices of its k nearest points, nearest first."""
    if k > len(points):
        raise ValueError(f"k = {k} neighbours need at least {k} ID samples; got {len(points)}.")
    points, queries = points.detach().cpu().double(), queries.detach().cpu().double()
    # The search works in float32 on |p|² + |q|² - 2 p·q, which loses every digit when the points
    # are far from the origin. So centre first, and measure the distances it finds again.
    centre = points.mean(0)
    scale = float(max(points.abs().max(), queries.abs().max())) or 1.0
    near, wanted = ((t - centre).div_(scale).float().contiguous() for t in (points, queries))
    # On macOS the wheels of faiss and torch bring two OpenMP runtimes, reported to crash together.
    use_faiss = sys.platform != "darwin" and importlib.util.find_spec("faiss")
    search = _search_faiss if use_faiss else _search_torch
    found = search(near, wanted, min(k + SPARE, len(points))).sort().values

    rows = max(1, BLOCK // (found.shape[1] * points.shape[1]))
    blocks = zip(queries.split(rows), found.split(rows), strict=True)
    distances = torch.cat([(points[index] - q[:, None]).norm(dim=2) for q, index in blocks])
    distances, order = distances.sort(stable=True)
    return distances[:, :k], found.gather(1, order[:, :k])
