"""What a pretrained backbone buys over a network that is trained from scratch."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib import data, detectors, models, training
from oodlib.experiments.beyond import grain
from oodlib.results import rows


def backbone_table(
    untrained: nn.Module,
    backbones: Mapping[str, nn.Module],
    splits: data.Splits,
    ood_sets: Mapping[str, Tensor],
    *,
    size: int = 32,
    resamples: int = 500,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """The same nearest-neighbour detector on the features of each network, with the same images.

    The accuracy is that of giving each test image the class of its nearest training image.

    Args:
        untrained: The network to train from scratch, on `splits.train` alone.
        backbones: Pretrained models by name, as from `models.pretrained`. They are not trained.
        splits: Labelled ID images, to fit on, to set the threshold on and to test on.
        ood_sets: The images to detect, by the name of their set.
        size: The side that images are shrunk to for the untrained network.
        resamples: Of the bootstrap.
        seed: Fixes the training.
        device: By default, the best one present.
    """
    if splits.train.inputs.shape[1:-2] != (3,):
        raise ValueError("The backbones are for colour images, not for sounds or vectors.")

    shrunk = partial(grain.dial, size=(size, size), share=1)
    small_train = replace(splits.train, inputs=shrunk(splits.train.inputs))
    trained = training.train(untrained, small_train, seed=seed, device=device)

    def embedded(network: nn.Module, images: Tensor) -> Tensor:
        x = shrunk(images) if network is trained else images
        return models.features(network, x, device=device)

    table = []
    for name, network in {"scratch": trained, **backbones}.items():
        train = embedded(network, splits.train.inputs)
        test = embedded(network, splits.test.inputs)
        detector = detectors.KNN(None, k=1, device=device).fit(train)
        detector.calibrate(embedded(network, splits.validation.inputs), rule="papers")

        nearest = (F.normalize(test) @ F.normalize(train).T).argmax(1)
        is_right = data.labels_of(splits.train)[nearest] == data.labels_of(splits.test)
        measured = [rows.share("accuracy", is_right), rows.share("tpr", detector.accepts(test))]
        for ood_set, images in ood_sets.items():
            ood = embedded(network, images)
            fpr = rows.share("fpr", detector.accepts(ood))
            auroc = rows.auroc(detector.score(test), detector.score(ood), resamples)
            measured += rows.about([fpr, auroc], ood_set=ood_set)
        table += rows.about(measured, series=name, ood_set="")
    return rows.table(table)
