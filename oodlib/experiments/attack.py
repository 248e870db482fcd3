"""Table 3 of Song et al.: the end-to-end attack, and how its success depends on ε and λ."""

from typing import Any

import torch
from torch import Tensor

from oodlib import attacks
from oodlib.attacks.end_to_end import Result
from oodlib.experiments import methods, pipelines, rows
from oodlib.experiments.detection import shares
from oodlib.experiments.lab import Lab, is_natural

SHARES_OF_EPSILON = (1 / 8, 1 / 4, 1 / 2, 1)


def victims(lab: Lab) -> dict[str, Tensor]:
    """The OOD inputs to attack."""
    s, sets = lab.settings, lab.test_sets
    names = [name for name in lab.present(s.attack_sets) if name in sets] or sets
    return {name: sets[name].inputs[: s.attack_samples] for name in names}


def _attack(
    lab: Lab, choice: methods.Choice, x: Tensor, training_epsilon: float = 0, **options: Any
) -> Result:
    """Eq. 1 on `x`, with a random target for each input."""
    s, generator = lab.settings, torch.Generator().manual_seed(lab.settings.seed)
    targets = torch.randint(len(lab.task.train.classes), (len(x),), generator=generator)
    system = pipelines.pipeline(lab, choice, training_epsilon=training_epsilon)
    usual: dict = {"epsilon": s.epsilon, "steps": s.steps, "lambdas": s.attack_lambdas}
    return attacks.open_world(*system, x, targets, **usual | options, seed=s.seed, device=s.device)


def attacked(
    lab: Lab, choice: methods.Choice, sets: dict[str, Tensor], training_epsilon: float = 0
) -> list[rows.Row]:
    """One detector's FPR before and after the attack, and the attack's success."""
    results = {name: _attack(lab, choice, x, training_epsilon) for name, x in sets.items()}
    table = shares(lab, "clean_fpr", {name: r.clean.accepted for name, r in results.items()})
    table += shares(lab, "attacked_fpr", {name: r.accepted for name, r in results.items()})
    table += shares(lab, "worst_fpr", {name: r.ever_accepted for name, r in results.items()})
    table += shares(lab, "ow_tsr", {name: r.succeeded for name, r in results.items()})
    return pipelines.about(table, choice)


def attack(lab: Lab, choice: methods.Choice, training_epsilon: float = 0) -> list[rows.Row]:
    """One detector against every set."""
    return attacked(lab, choice, victims(lab), training_epsilon)


def strength(lab: Lab, choice: methods.Choice) -> list[rows.Row]:
    """On the last set that is not noise: OW-TSR as ε grows, and at each λ on its own."""
    s, sets, found = lab.settings, victims(lab), []
    name = (list(filter(is_natural, sets)) or list(sets))[-1]
    x = sets[name][: s.sweep_samples]
    for share in SHARES_OF_EPSILON if s.epsilon else (1,):
        epsilon = share * s.epsilon
        result = _attack(lab, choice, x, epsilon=epsilon, every_lambda=share == 1)
        found += rows.about([rows.share("ow_tsr", result.succeeded)], epsilon=epsilon)
    for weight, verdict in result.by_lambda.items():
        measured = [
            rows.share("lambda_ow_tsr", verdict.succeeded),
            rows.share("lambda_accepted", verdict.accepted),
            rows.share("lambda_on_target", verdict.on_target),
        ]
        found += rows.about(measured, epsilon=s.epsilon, attack_lambda=weight)
    return pipelines.about(found, choice, ood_set=name)
