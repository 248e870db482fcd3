"""The seven recent baselines, fitted on 10,000 images and scoring 10,000 others."""

import torch
from detecting import BATCH, Encoder

from oodlib import models
from oodlib.models.fastnet import LOGIT_SCALE


def ours(folder):
    from oodlib.detectors import methods

    model, (x, y, test) = models.load(folder / "model"), torch.load(folder / "inputs")
    chosen = {name: method.kind(model) for name, method in methods.RECENT.items()}

    @models.shared_passes()
    def work():
        return {name: detector.fit(x, y).score(test) for name, detector in chosen.items()}

    return work


def pytorch_ood(folder):
    import pytorch_ood.detector as peer

    model, (x, y, test) = models.load(folder / "model"), torch.load(folder / "inputs")
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x / 255, y), BATCH)
    batches = (test / 255).split(BATCH)
    encoder = Encoder(model)
    weight = LOGIT_SCALE * model.body.head.weight.detach()
    classes, width = weight.shape
    head = torch.nn.Linear(width, classes)
    head.load_state_dict({"weight": weight, "bias": torch.zeros(classes)})
    as_maps = torch.nn.Sequential(encoder, torch.nn.Unflatten(1, (width, 1, 1)))
    from_maps = torch.nn.Sequential(torch.nn.Flatten(), head)

    @torch.no_grad()
    def work():
        chosen = {
            "max-logit": peer.MaxLogit(model),
            "gen": peer.GEN(model),
            "vim": peer.ViM(encoder, width // 2, head.weight, head.bias).fit(loader),
            "react": peer.ReAct(encoder, head).fit(loader),
            "scale": peer.SCALE(as_maps, from_maps, percentile=0.85),
            "fdbd": peer.fDBD(encoder, head).fit(loader),
            "relative-mahalanobis": peer.RMD(encoder).fit(loader),
        }
        return {name: torch.cat([d(batch) for batch in batches]) for name, d in chosen.items()}

    return work


SIDES = {"oodlib": ours, "pytorch-ood": pytorch_ood}
