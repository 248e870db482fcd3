"""Five detectors, fitted on 10,000 images and scoring 10,000 others."""

import torch

from oodlib import models
from oodlib.models.inference import forward

BATCH = 128  # for the peer


def ours(folder):
    from oodlib import detectors

    model, (x, y, test) = models.load(folder / "model"), torch.load(folder / "inputs")
    chosen = {
        "ODIN": detectors.ODIN(model, temperature=1000, epsilon=0.0014),
        "MSP": detectors.MaxSoftmax(model),
        "energy": detectors.Energy(model),
        "Mahalanobis": detectors.Mahalanobis(model, layers="last", epsilon=0),
        "kNN": detectors.KNN(model, k=50),
    }

    @models.shared_passes()
    def work():
        return {name: detector.fit(x, y).score(test) for name, detector in chosen.items()}

    return work


class Encoder(torch.nn.Module):
    """The input of a model's last linear layer."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return forward(self.model, x)[1][0]


def pytorch_ood(folder):
    import pytorch_ood.detector as peer

    model, (x, y, test) = models.load(folder / "model"), torch.load(folder / "inputs")
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x / 255, y), BATCH)
    batches = (test / 255).split(BATCH)

    @torch.no_grad()
    def work():
        chosen = {
            "ODIN": peer.ODIN(model, eps=0.0014, temperature=1000),
            "MSP": peer.MaxSoftmax(model),
            "energy": peer.EnergyBased(model),
            "Mahalanobis": peer.Mahalanobis(Encoder(model)).fit(loader),
            "kNN": peer.KNN(Encoder(model), k=50).fit(loader),
        }
        return {name: torch.cat([d(batch) for batch in batches]) for name, d in chosen.items()}

    return work


def check(ours, theirs):
    """By rank, since the two libraries scale their scores differently."""
    from scipy.stats import spearmanr

    found = {name: spearmanr(ours[name], theirs[name].detach()).statistic for name in ours}
    listed = ", ".join(f"{name} {value:.6f}" for name, value in found.items())
    return min(found.values()) > 0.999, f"Spearman: {listed}"


SIDES = {"oodlib": ours, "pytorch-ood": pytorch_ood}
