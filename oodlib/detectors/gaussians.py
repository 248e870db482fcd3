"""A Gaussian for each class, all with one covariance Σ, and the distance to the nearest."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlib.data.formats.listing import check_memory

MATRICES_HELD = 4  # the sums of products, the covariance, its eigenvectors, and room to find them


def check_width(width: int) -> None:
    """Refuse features whose covariance would not fit in memory, before any of it is asked for."""
    check_memory(
        MATRICES_HELD * 8 * width**2, f"A covariance of {width:,} features (KNN needs none)"
    )


def whiten(means: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """W, such that W Wᵀ is the pseudo-inverse of Σ, and the class means times W."""
    variances, directions = torch.linalg.eigh(covariance)
    # A direction whose variance is no more than rounding error is left out.
    rounding = 1e-10 * variances.max() + 1e-13 * means.square().mean()
    whitening = directions * torch.where(variances > rounding, variances.rsqrt(), 0)
    return whitening.contiguous(), means @ whitening


def distance_to_nearest(features: Tensor, whitening: Tensor, whitened_means: Tensor) -> Tensor:
    """d = min over c of (f - m_c)ᵀ Σ⁻¹ (f - m_c), which is ‖f W - m_c W‖² as Σ⁻¹ = W Wᵀ."""
    whitened = features @ whitening
    nearest_class = torch.cdist(whitened.detach(), whitened_means).argmin(1)
    return (whitened - whitened_means[nearest_class]).square().sum(1)


class Moments:
    """Running sums that give class means and a pooled covariance, without keeping the features."""

    def __init__(self) -> None:
        self.row_of: dict[int, int] = {}  # by label, in the order in which the classes appear
        self.rows: list[int] = []  # of every sample

    def add(self, features: Tensor, y: Tensor) -> Self:
        if not self.rows:
            width = features.shape[1]
            check_width(width)
            self.origin = features.mean(0)  # sums of squares about a far origin would lose digits
            self.class_sums = features.new_zeros(0, width)
            self.products = features.new_zeros(width, width)
        rows = [self.row_of.setdefault(label, len(self.row_of)) for label in y.tolist()]
        self.rows += rows
        new_classes = len(self.row_of) - len(self.class_sums)
        features = features - self.origin
        self.class_sums = F.pad(self.class_sums, (0, 0, 0, new_classes))
        self.class_sums.index_add_(0, torch.tensor(rows), features)
        self.products += features.T @ features
        return self

    def estimate(self) -> tuple[Tensor, Tensor]:
        """The class means m_c, and Σ."""
        by_label = [self.row_of[label] for label in sorted(self.row_of)]
        sums = self.class_sums[by_label]
        means = sums / torch.tensor(self.rows).bincount()[by_label, None]
        covariance = (self.products - means.T @ sums) / len(self.rows)
        if not covariance.isfinite().all():
            raise ValueError("The model's features contain NaN or infinity.")
        return means + self.origin, covariance
