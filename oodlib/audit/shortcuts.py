"""Ways of telling an OOD set from the ID data that have nothing to do with its content."""

from dataclasses import dataclass

import torch
from scipy import ndimage
from torch import Tensor

from oodlib import detectors, metrics
from oodlib.data.samples import to_float

MOST = 200  # inputs of each set to look at
FEWEST = 20  # below this many, a difference may well be chance
UNRELATED = 0.1  # a correlation between neighbouring pixels that only noise stays under
DIFFERENT = 0.2  # of the AUROC of roughness from a half
BLURS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.75, 1, 1.5, 2, 3, 4, 6, 8)  # σ, in pixels


def roughness(images: Tensor) -> Tensor:
    """The mean size of each image's second differences, over that of its first differences.

    It is 0 for an even slope and 2 for a chessboard, at any contrast. Enlarging an image lowers
    it, and shrinking one without antialiasing raises it.
    """
    pixels = to_float(images)

    def mean_difference(order: int) -> Tensor:
        down = pixels.diff(n=order, dim=2).abs().mean((1, 2, 3))
        across = pixels.diff(n=order, dim=3).abs().mean((1, 2, 3))
        return down + across

    return mean_difference(2) / mean_difference(1).clamp(min=1e-12)


def is_noise(x: Tensor) -> bool:
    """Whether these are images or spectrograms whose neighbouring values are unrelated."""
    if x.ndim != 4:
        return False
    pixels = to_float(x[:MOST])
    centred = pixels - pixels.mean((2, 3), keepdim=True)
    covariance = (centred[..., 1:] * centred[..., :-1]).mean()
    return bool(covariance.abs() < UNRELATED * centred.square().mean())


def _plain_measures(x: Tensor) -> dict[str, Tensor]:
    values = to_float(x).flatten(1)
    if x.ndim == 2:
        return {"length": values.norm(dim=1)}
    if x.shape[1] != 3:
        return {"mean level": values.mean(1), "contrast": values.std(1)}
    colour = to_float(x.amax(1) - x.amin(1)).flatten(1).mean(1)
    return {"brightness": values.mean(1), "contrast": values.std(1), "colourfulness": colour}


def giveaway(id_inputs: Tensor, ood_inputs: Tensor) -> str | None:
    """A plain measure, such as brightness, in which nearly no OOD input is like an ID one."""
    if min(len(id_inputs), len(ood_inputs)) < FEWEST:
        return None
    of_ood = _plain_measures(ood_inputs[:MOST])
    for name, of_id in _plain_measures(id_inputs[:MOST]).items():
        is_outside = (of_ood[name] < of_id.quantile(0.01)) | (of_ood[name] > of_id.quantile(0.99))
        if is_outside.float().mean() >= 0.9:
            return name
    return None


def _blurred(images: Tensor, sigma: float) -> Tensor:
    pixels = ndimage.gaussian_filter(to_float(images).cpu().numpy(), sigma, axes=(2, 3))
    return (255 * torch.from_numpy(pixels)).round().byte()


def _as_smooth_as(images: Tensor, wanted: float) -> Tensor:
    """The images under the one blur that brings their median roughness nearest to `wanted`."""

    def miss(sigma: float) -> float:
        return abs(float(roughness(_blurred(images[:32], sigma)).median()) - wanted)

    return _blurred(images, min(BLURS, key=miss))


@dataclass(frozen=True, eq=False)
class Matched:
    """ID and OOD images, of which the rougher have been smoothed, as another resize would do."""

    id_inputs: Tensor
    ood_inputs: Tensor
    ood_is_rougher: bool

    def rates(self, detector: detectors.Detector) -> tuple[float, float]:
        """The detector's TPR and FPR on them."""
        tpr = detector.accepts(self.id_inputs).double().mean()
        fpr = detector.accepts(self.ood_inputs).double().mean()
        return float(tpr), float(fpr)


def matched(id_inputs: Tensor, ood_inputs: Tensor) -> Matched | None:
    """The two sets of images with the same roughness, or None if they have that already."""
    id_inputs, ood_inputs = id_inputs[:MOST], ood_inputs[:MOST]
    if min(len(id_inputs), len(ood_inputs)) < FEWEST:
        return None
    of_id, of_ood = roughness(id_inputs), roughness(ood_inputs)
    auroc = metrics.auroc(of_id, of_ood)
    if abs(auroc - 0.5) < DIFFERENT:
        return None
    if auroc > 0.5:
        smoothed = _as_smooth_as(ood_inputs, float(of_id.median()))
        return Matched(id_inputs, smoothed, ood_is_rougher=True)
    smoothed = _as_smooth_as(id_inputs, float(of_ood.median()))
    return Matched(smoothed, ood_inputs, ood_is_rougher=False)
