"""Fig. 2 of Song et al."""

from collections.abc import Mapping

import pandas as pd
import torch
from torch import Tensor, nn

from oodlib import data, models
from oodlib.results import rows


def mixing_table(
    networks: Mapping[str, nn.Module],
    id_inputs: Tensor,
    ood_sets: Mapping[str, Tensor],
    *,
    neighbours: int = 10,
    points: int = 80,
    seed: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """Fig. 2 of Song et al.: how far each network's features keep ID and OOD inputs apart.

    "separability" is the cross-validated accuracy of a nearest-neighbour vote between equally many
    ID and natural OOD inputs, so 50% is guessing. "tsne_x" and "tsne_y" draw the features.

    Args:
        networks: Classifiers, by how each was trained.
        id_inputs: ID inputs that no network trained on.
        ood_sets: OOD inputs, by the name of their set.
        neighbours: How many take part in a vote.
        points: The most inputs of each set to draw.
        seed: Fixes the folds and the t-SNE.
        device: By default, the best one present.
    """
    from sklearn.manifold import TSNE  # scikit-learn is slow to import, and only this needs it
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier

    sets = {"ID": id_inputs, **ood_sets}
    natural = [name for name in ood_sets if data.is_natural(name)] or list(ood_sets)
    points = min(points, *(len(x) for x in sets.values()))
    table = []
    for training, network in networks.items():
        features = {name: models.features(network, x, device=device) for name, x in sets.items()}
        measured = []

        ood_features = torch.cat([features[name] for name in natural])
        count = min(len(id_inputs), len(ood_features))
        if count >= neighbours:
            order = torch.randperm(len(ood_features), generator=torch.Generator().manual_seed(seed))
            both = torch.cat([features["ID"][:count], ood_features[order[:count]]])
            is_ood = torch.arange(2 * count) >= count
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            voter = KNeighborsClassifier(neighbours)
            votes = cross_val_predict(voter, both.numpy(), is_ood.numpy(), cv=folds)
            separability = rows.share("separability", torch.from_numpy(votes) == is_ood)
            measured += rows.about([separability], ood_set="", point=0)

        drawn = torch.cat([features[name][:points] for name in sets])
        tsne = TSNE(perplexity=min(30, len(drawn) - 1), random_state=seed)
        plane = tsne.fit_transform(drawn.numpy()).reshape(len(sets), points, 2)
        for name, coordinates in zip(sets, plane, strict=True):
            for point, (x, y) in enumerate(coordinates):
                position = [rows.row("tsne_x", x, 1), rows.row("tsne_y", y, 1)]
                measured += rows.about(position, ood_set=name, point=point)

        table += rows.about(measured, training=training)
    return rows.table(table)
