"""Fitting and scoring: each detector alone, and several on one network."""

from functools import partial

import torch
from harness import BATCH, Work, bare_passes
from scipy.stats import spearmanr

from oodlib import detectors, models
from oodlib.models.fastnet import LOGIT_SCALE
from oodlib.models.inference import forward

FIT = 2000  # images, unless the fit is what is timed
FIVE = {
    "odin": partial(detectors.ODIN, temperature=1000, epsilon=0.0014),
    "msp": detectors.MaxSoftmax,
    "energy": detectors.Energy,
    "mahalanobis-last": partial(detectors.Mahalanobis, layers="last", epsilon=0),
    "knn": detectors.KNN,
}
SEVEN = {
    "max-logit": detectors.MaxLogit,
    "gen": detectors.GEN,
    "vim": detectors.ViM,
    "react": detectors.ReAct,
    "scale": detectors.SCALE,
    "fdbd": detectors.FDBD,
    "relative-mahalanobis": detectors.RelativeMahalanobis,
}
#: pytorch-ood has none like these.
OTHERS = {
    "mahalanobis": detectors.Mahalanobis,
    "autoencoder": lambda _: detectors.Autoencoder(epochs=1),
    "deep-svdd": lambda _: detectors.DeepSVDD(epochs=1, pretrain_epochs=1),
}
FITTED = ["mahalanobis-last", "knn", "vim", "react", "fdbd", "relative-mahalanobis", *OTHERS]


class Encoder(torch.nn.Module):
    """The input of a model's last linear layer."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return forward(self.model, x)[1][0]


def our_detector(name, model, samples):
    return (FIVE | SEVEN | OTHERS)[name](model).fit(samples.inputs, samples.labels).score


@torch.no_grad()
def their_detector(name, model, samples):
    import pytorch_ood.detector as peer

    encoder = Encoder(model)
    weight = LOGIT_SCALE * model.body.head.weight.detach()
    classes, width = weight.shape
    head = torch.nn.Linear(width, classes)
    head.load_state_dict({"weight": weight, "bias": torch.zeros(classes)})
    as_maps = torch.nn.Sequential(encoder, torch.nn.Unflatten(1, (width, 1, 1)))
    from_maps = torch.nn.Sequential(torch.nn.Flatten(), head)
    detector = {
        "odin": partial(peer.ODIN, model, eps=0.0014, temperature=1000),
        "msp": partial(peer.MaxSoftmax, model),
        "energy": partial(peer.EnergyBased, model),
        "mahalanobis-last": partial(peer.Mahalanobis, encoder),
        "knn": partial(peer.KNN, encoder, k=50),
        "max-logit": partial(peer.MaxLogit, model),
        "gen": partial(peer.GEN, model),
        "vim": partial(peer.ViM, encoder, width // 2, head.weight, head.bias),
        "react": partial(peer.ReAct, encoder, head),
        "scale": partial(peer.SCALE, as_maps, from_maps, percentile=0.85),
        "fdbd": partial(peer.fDBD, encoder, head),
        "relative-mahalanobis": partial(peer.RMD, encoder),
    }[name]()
    if name in FITTED:
        pairs = torch.utils.data.TensorDataset(samples.inputs / 255, samples.labels)
        detector.fit(torch.utils.data.DataLoader(pairs, BATCH))
    return torch.no_grad()(lambda x: torch.cat([*map(detector, (x / 255).split(BATCH))]))


def fitting(make, name, inputs, size):
    return partial(make, name, inputs.model, inputs.train[:size])


def scoring(make, name, inputs, size):
    score = make(name, inputs.model, inputs.train[:FIT])
    return lambda: {name: score(inputs.outliers[:size])}


def together(make, names, inputs, size):
    """Fit on as many images as are scored."""

    def work():
        x = inputs.outliers[:size]
        return {name: make(name, inputs.model, inputs.train[:size])(x) for name in names}

    return models.shared_passes()(work) if make is our_detector else work


def one_pass(inputs, size):
    return bare_passes(inputs.model, inputs.outliers[:size])


def same_order(ours, theirs):
    """By rank, since the two libraries scale their scores differently."""
    lowest = min(spearmanr(ours[name], theirs[name].detach()).statistic for name in ours)
    return lowest > 0.999, f"rank correlation {lowest:.5f}"


def sides(timed, what):
    ours = {"oodlib": partial(timed, our_detector, what)}
    if what in list(OTHERS):
        return ours | {"a pass of the classifier": one_pass}
    return ours | {"pytorch-ood": partial(timed, their_detector, what)}


WORKS = {
    "five detectors": Work(sides(together, FIVE), (400, 4000), same_order),
    "seven baselines": Work(sides(together, SEVEN), (400, 4000), same_order),
    **{f"fit {name}": Work(sides(fitting, name), (200, 2000)) for name in FITTED},
    **{
        f"score {name}": Work(
            sides(scoring, name), (1, 100, 1000), None if name in OTHERS else same_order
        )
        for name in FIVE | SEVEN | OTHERS
    },
}
