"""The list of experiments: for each, its function, its parts and the settings that it reads."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any

from oodlib import _checks, data
from oodlib.experiments import (
    attack,
    calibration,
    composition,
    corruption,
    detection,
    fgs,
    methods,
    moons,
    protection,
    rejection,
    resizing,
    robustness,
    rows,
    whitebox,
)
from oodlib.experiments.lab import Lab
from oodlib.experiments.pipelines import chosen

Parts = Callable[[Lab], Iterable[tuple]]


@dataclass(frozen=True)
class Experiment:
    """A table, made of the rows that ``function(lab, *part)`` gives for each of its parts.

    Attributes:
        function: Computes one part. No part needs another, so they can run on different machines.
        studies: Those that it belongs to.
        uses: The names of the settings that it reads.
        parts: Lists them, without loading any data.
        more_data: Any sets that it reads besides the lab's usual ones.
        shares_passes: Whether its parts run one network on the same inputs.
        once: Whether `reproduce` runs it for seed 0 alone.
    """

    function: Callable[..., list[rows.Row]]
    studies: tuple[str, ...]
    uses: str
    parts: Parts = lambda lab: [()]
    _: KW_ONLY
    more_data: Callable[[Lab], dict[str, data.Samples]] = lambda lab: {}
    shares_passes: bool = False
    once: bool = False

    def settings(self, lab: Lab) -> dict[str, Any]:
        """The values of the settings that the result depends on."""
        return {name: getattr(lab.settings, name) for name in ["seed", *self.uses.split()]}

    def fingerprints(self, lab: Lab) -> dict[str, list[str]]:
        """A hash of each split of each set that the result depends on."""
        found = lab.fingerprints()
        for name, samples in self.more_data(lab).items():
            found[name] = [*found.get(name, ()), samples.fingerprint()]
        return found


def _candidates(*first: str) -> Parts:
    return lambda lab: product([*first, *lab.usable_outliers()])


def _detectors(default: Iterable[str]) -> Parts:
    return lambda lab: product(chosen(lab, default))


_DATA = "network recipe size paper_sound epochs outliers test_sets outlier_samples test_samples"
_METRICS = f"{_DATA} reference_samples k standardize"
_RETRAIN = "from_scratch tuning_steps tuning_recipe tuning_rate outlier_weight outlier_ratio"
_DETECT = (
    f"{_DATA} {_RETRAIN} resamples methods validation_sets fit_samples tuning_samples "
    "objectosphere svdd_width paper_detectors"
)
_ATTACK = "attack_sets attack_samples epsilon steps attack_lambdas"
_ROBUST = "epsilon training_steps robust_steps"
BOTH, ABBASI, SONG = ("abbasi", "sound"), ("abbasi",), ("song",)

EXPERIMENTS = {
    "moons": Experiment(moons.moons, ("moons",), "noise epochs outlier_samples outlier_weight"),
    "protection": Experiment(protection.protection, BOTH, _METRICS),
    "sensitivity": Experiment(protection.sensitivity, BOTH, f"{_METRICS} k_values"),
    "rejection": Experiment(
        rejection.rejection, BOTH, f"{_DATA} {_RETRAIN} gap_weight resamples", _candidates("")
    ),
    "calibration": Experiment(
        calibration.calibration, BOTH, f"{_DATA} {_RETRAIN} resamples", _candidates("")
    ),
    "fgs": Experiment(fgs.fgs, ABBASI, f"{_METRICS} {_RETRAIN} epsilon alpha_count attack_samples"),
    "scratch": Experiment(
        rejection.scratch,
        ABBASI,
        f"{_METRICS} {_RETRAIN} gap_weight resamples",
        lambda lab: [("most",), ("least",)],
        once=True,
    ),
    "composition": Experiment(
        composition.composition,
        ABBASI,
        f"{_METRICS} {_RETRAIN} resamples judge_sets composed_samples skip_share",
        composition.parts,
        more_data=composition.judges,
    ),
    "whitebox": Experiment(
        whitebox.whitebox,
        ABBASI,
        f"{_DATA} {_RETRAIN} judge_sets whitebox_epsilon sweep_samples steps attack_lambdas",
        _candidates(),
        more_data=composition.judges,
    ),
    "detection": Experiment(
        detection.clean, SONG, _DETECT, _detectors(methods.METHODS), shares_passes=True
    ),
    "architecture": Experiment(
        detection.architecture,
        SONG,
        f"{_DETECT} second_network second_epochs",
        _detectors(detection.WITH_CLASSIFIER),
    ),
    "resizing": Experiment(
        resizing.resizing,
        SONG,
        f"{_DETECT} resize_set resize_from",
        _detectors(methods.METHODS),
        more_data=resizing.originals,
    ),
    "corruption": Experiment(
        corruption.corruption,
        SONG,
        f"{_DETECT} severities corruption_samples",
        _detectors(["odin", "mahalanobis"]),
    ),
    "attack": Experiment(attack.attack, SONG, f"{_DETECT} {_ATTACK}", _detectors(methods.SIX)),
    "strength": Experiment(
        attack.strength,
        SONG,
        f"{_DETECT} {_ATTACK} sweep_samples",
        _detectors(["odin", "autoencoder", "deep-svdd"]),
    ),
    "robust": Experiment(
        robustness.robust,
        SONG,
        f"{_DETECT} {_ROBUST} pgd_samples",
        lambda lab: product(["natural", "robust"], chosen(lab, detection.WITH_CLASSIFIER)),
    ),
    "robust-attack": Experiment(
        robustness.robust_attack, SONG, f"{_DETECT} {_ATTACK} {_ROBUST}", _detectors(methods.SIX)
    ),
    "tradeoff": Experiment(
        robustness.tradeoff,
        SONG,
        f"{_DETECT} {_ATTACK} {_ROBUST} pgd_samples training_shares",
        lambda lab: product(
            chosen(lab, ["msp"]),
            sorted(lab.settings.training_shares) if lab.settings.epsilon else [0],
        ),
    ),
    "attacked-outliers": Experiment(
        robustness.attacked_outliers, SONG, f"{_DETECT} {_ATTACK} {_ROBUST} pgd_samples"
    ),
    "mixing": Experiment(
        robustness.mixing, SONG, f"{_DATA} from_scratch tuning_recipe tuning_rate {_ROBUST}"
    ),
}


def find(name: str) -> Experiment:
    """The experiment of this name."""
    if name not in EXPERIMENTS:
        raise _checks.unknown("experiment", name, EXPERIMENTS)
    return EXPERIMENTS[name]
