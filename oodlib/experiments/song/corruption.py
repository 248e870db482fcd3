"""Figs. 1 and 3 of Song et al."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor

from oodlib import corruptions, detectors, models
from oodlib.results import rows


def corruption_table(
    systems: Mapping[str, detectors.System],
    ood_sets: Mapping[str, Tensor],
    *,
    severities: Sequence[int] = (3,),
    corrupt: Callable[..., Tensor] = corruptions.apply,
    resamples: int = 500,
    seed: int = 0,
) -> pd.DataFrame:
    """Figs. 1 and 3 of Song et al.: the FPR on corrupted OOD images, at the clean threshold.

    Each corruption gets an "fpr" and each group a "group_fpr", with its change from the clean FPR.
    These are means over `severities`. Where there are several, each gets a "severity_fpr" too.

    Args:
        systems: Calibrated detectors with their classifiers, by name.
        ood_sets: The images to corrupt, by the name of their set.
        severities: From 1 to 5.
        corrupt: Called as `corruptions.apply` is, on floats. Its result is stored in 8 bits.
        resamples: Of the bootstrap.
        seed: Fixes the random corruptions.
    """

    def fpr_and_change(metric: str, accepted: list[Tensor], clean: Tensor) -> list[dict]:
        by_image = torch.stack(accepted).double().mean(0)  # so that intervals resample images
        fpr = rows.mean_share(metric, [by_image], resamples)
        return fpr + rows.mean_share(f"{metric}_change", [by_image - clean.double()], resamples)

    kinds = [(corruption, severity) for corruption in corruptions.NAMES for severity in severities]
    table = []
    for ood_set, x in ood_sets.items():
        floats = (x / 255 if x.dtype == torch.uint8 else x).contiguous()
        levels = (255 * corrupt(floats, *kind, seed=seed).clamp(0, 1) for kind in kinds)
        corrupted = torch.cat([images.round().byte() for images in levels])
        with models.shared_passes():
            verdicts = {
                name: (detector.accepts(x), detector.accepts(corrupted).split(len(x)))
                for name, (detector, _) in systems.items()
            }
        for name, (clean, by_kind) in verdicts.items():
            accepted = dict(zip(kinds, by_kind, strict=True))
            measured = [{"group": "clean"} | rows.share("group_fpr", clean)]
            for group, members in corruptions.GROUPS.items():
                in_group = []
                for corruption in members:
                    by_severity = [accepted[corruption, severity] for severity in severities]
                    own = fpr_and_change("fpr", by_severity, clean)
                    if len(severities) > 1:
                        for severity, hits in zip(severities, by_severity, strict=True):
                            own.append({"severity": severity} | rows.share("severity_fpr", hits))
                    measured += rows.about(own, group=group, corruption=corruption)
                    in_group += by_severity
                measured += rows.about(fpr_and_change("group_fpr", in_group, clean), group=group)

            table += rows.about(
                measured, detector=name, ood_set=ood_set, group="", corruption="", severity=0
            )
    return rows.table(table)
