"""Figs. 1 and 3 of Song et al.: the FPR on corrupted OOD inputs, at the clean threshold."""

import torch
from torch import Tensor

from oodlib import corruptions
from oodlib.experiments import methods, pipelines, rows
from oodlib.experiments.lab import Lab


def _change(lab: Lab, metric: str, accepted: list[Tensor], clean: Tensor) -> list[rows.Row]:
    """The FPR over some corruptions of the same images, and how far it is from the clean one."""
    each = torch.stack(accepted).double().mean(0)  # so that intervals resample whole images
    resamples = lab.settings.resamples
    return [
        *rows.mean_share(metric, [each], resamples),
        *rows.mean_share(f"{metric}_change", [each - clean.double()], resamples),
    ]


def corruption(lab: Lab, choice: methods.Choice) -> list[rows.Row]:
    """For each OOD set: the clean FPR, then each corruption's and each group's.

    These are means over `severities`. Where there are several, each also has a "severity_fpr".
    """
    s, sets, table = lab.settings, lab.test_sets, []
    if lab.task.sound or lab.task.train.inputs.ndim != 4:
        raise ValueError(f"Corruptions are for images, and {lab.task_name} has none.")
    detector = pipelines.pipeline(lab, choice)[0]
    for ood_set, samples in sets.items():
        x = samples.inputs[: s.corruption_samples]
        corrupted = {
            (name, level): corruptions.apply(x, name, level, seed=s.seed)
            for name in corruptions.NAMES
            for level in s.severities
        }
        clean = detector.accepts(x)
        verdicts = detector.accepts(torch.cat(list(corrupted.values()))).split(len(x))
        accepted = dict(zip(corrupted, verdicts, strict=True))
        found = rows.about([rows.share("group_fpr", clean)], group="clean")
        for group, names in corruptions.GROUPS.items():
            for name in names:
                levels = [accepted[name, level] for level in s.severities]
                measured = _change(lab, "fpr", levels, clean)
                for level, hits in zip(s.severities, levels, strict=True):
                    if len(levels) > 1:
                        measured.append(rows.share("severity_fpr", hits) | {"severity": level})
                found += rows.about(measured, group=group, corruption=name)
            members = [hits for (name, _), hits in accepted.items() if name in names]
            found += rows.about(_change(lab, "group_fpr", members, clean), group=group)
        blank = {"group": "", "corruption": "", "severity": 0}
        table += pipelines.about(found, choice, ood_set=ood_set, **blank)
    return table
