"""Check that our detectors order inputs as pytorch-ood's do, on one trained network.

pytorch-ood is no dependency of ours, so install it apart:

    pip install --target peer --no-deps pytorch-ood
    PYTHONPATH=peer python tests/benchmarks/compare_pytorch_ood.py MODEL cifar10 imagenet-sample

Scores are compared by rank, since the two libraries scale them differently. The exit status is 1
if a correlation is below 0.99.
"""

import argparse

import pytorch_ood.detector as peer
import torch
from scipy.stats import spearmanr
from torch.utils.data import DataLoader, TensorDataset

from oodlib import data, detectors, models
from oodlib.models.inference import forward


class Features(torch.nn.Module):
    """The input of a model's last linear layer, which pytorch-ood takes as an encoder."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return forward(self.model, x)[1][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a file from models.save")
    parser.add_argument("task", help="the ID set")
    parser.add_argument("ood", help="an OOD set")
    parser.add_argument("--fit", type=int, default=2000, help="training images to fit on")
    parser.add_argument("--score", type=int, default=500, help="images of each set to score")
    args = parser.parse_args()

    model = models.load(args.model)
    task = data.task(args.task, size=model.input_shape[-1])
    train = task.train.draw(args.fit)
    x = torch.cat([s.draw(args.score).inputs for s in (task.test, task.test_set(args.ood))]) / 255
    loader = DataLoader(TensorDataset(train.inputs / 255, train.labels), batch_size=250)
    pairs = {
        "MSP": (detectors.MaxSoftmax(model), peer.MaxSoftmax(model)),
        "energy": (detectors.Energy(model), peer.EnergyBased(model)),
        "ODIN": (detectors.ODIN(model), peer.ODIN(model, eps=0.0014, temperature=1000)),
        "kNN": (detectors.KNN(model, k=50), peer.KNN(Features(model), k=50).fit(loader)),
        "last-layer Mahalanobis": (
            detectors.Mahalanobis(model, layers="last"),
            peer.Mahalanobis(Features(model)).fit(loader),
        ),
    }
    lowest = 1.0
    print(f"Spearman correlation over {len(x)} images")
    for name, (ours, theirs) in pairs.items():
        scores = ours.fit(train.inputs, train.labels).score(x)
        others = torch.cat([theirs(batch).detach() for batch in x.split(250)])
        correlation = spearmanr(scores, others).statistic
        lowest = min(lowest, correlation)
        print(f"{name:24}{correlation:.6f}")
    return int(lowest < 0.99)


if __name__ == "__main__":
    raise SystemExit(main())
