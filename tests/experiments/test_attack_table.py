"""What the attack's table makes of a result, worked by hand."""

import torch

from oodlib import attacks
from oodlib.attacks.victim import Verdict
from oodlib.experiments import song


def verdict(accepted, on_target):
    return Verdict(torch.tensor(accepted).bool(), torch.tensor(on_target).bool())


def test_perturbed_fpr_is_that_of_the_best_lambda_with_no_fallback():
    clean = verdict([1, 1, 1, 0], [0, 0, 0, 0])
    by_lambda = {0: verdict([1, 0, 0, 0], [1, 1, 0, 0]), 1: verdict([1, 1, 1, 1], [0, 0, 0, 0])}
    kept = verdict([1, 1, 1, 0], [1, 0, 0, 0])

    def attack(detector, classifier, x, targets, **options):
        return attacks.Result(kept.accepted, kept.on_target, x, clean, by_lambda)

    table = song.attack_table(
        {"any": (None, None)}, {"mnist": torch.zeros(4, 2)}, num_classes=2, attack=attack
    )
    assert dict(table.query("ood_set == 'mnist'")[["metric", "value"]].to_numpy()) == {
        "clean_fpr": 0.75,
        "attacked_fpr": 0.75,
        "perturbed_fpr": 0.25,
        "worst_fpr": 1,
        "ow_tsr": 0.25,
    }
