"""The settings of a run: their names, types, defaults and limits."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from oodlib.arguments.specs import Spec
from oodlib.data.formats.images import Resize
from oodlib.detectors.methods import Choice
from oodlib.models.descriptions import Description

#: The settings that name several data sets, and those that name one.
SET_LISTS = ("outliers", "test_sets", "validation_sets", "attack_sets", "judge_sets")
SINGLE_SETS = ("task", "resize_set")

#: The systems that try to be robust and still detect. `hardening.hardened_system` builds them.
SystemName = Literal["robust", "exposed-front", "head-front", "dustbin-front", "two-gates"]


def _number(default: Any, low: float, high: float = math.inf, *, above: bool = False) -> Any:
    """A setting whose numbers lie in [low, high], or in (low, high] with `above`."""
    return field(default=default, metadata={"low": low, "high": high, "above": above})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that a profile or a notebook parameter can set. See the book's Re-running page."""

    task: str = "moons"
    seed: int = _number(0, 0, 2**31)
    device: str = "auto"
    network: Description = "mlp"
    recipe: str = ""
    tuning_recipe: str = ""
    size: int = _number(32, 8)
    resize: Resize = "antialiased"
    paper_sound: bool = False
    validate_on_test: bool = False
    epochs: float | None = _number(None, 0, above=True)
    retrain: bool = False
    from_scratch: bool = False
    tuning_rate: float | None = _number(None, 0, above=True)
    tuning_steps: int = _number(120, 1)
    outliers: tuple[str, ...] = ()
    test_sets: tuple[str, ...] = ()
    outlier_weight: float = _number(1.0, 0)
    outlier_ratio: float = _number(0.2, 0, above=True)
    outlier_samples: int = _number(10_000, 1)
    test_samples: int = _number(10_000, 1)
    resamples: int = _number(500, 2)
    epsilon: float = _number(8 / 255, 0, 1)
    attack_samples: int = _number(1000, 1)

    # oodlib reproduce
    only: tuple[str, ...] = ()
    max_seeds: int | None = _number(None, 0)

    # Abbasi et al.
    noise: float = _number(0.1, 0)
    equal_candidates: bool = False
    tune_calibrated: bool = False
    reference_samples: int = _number(10_000, 1)
    k: int = _number(4, 1)
    k_values: tuple[int, ...] = _number((2, 4, 8, 16, 32, 64), 1)
    standardize: bool = True
    gap_weight: float = _number(1.0, 0, above=True)
    alpha_count: int = _number(10, 1)
    judge_sets: tuple[str, ...] = ()
    composed_samples: int = _number(4000, 1)
    skip_share: float = _number(0.25, 0, 1)
    pool_breadths: int = _number(2, 2)
    whitebox_epsilon: float = _number(8 / 255, 0, 1)

    # Song et al.
    methods: tuple[Choice, ...] = ()
    baselines: tuple[Choice, ...] = ()
    objective: tuple[Spec, ...] = ()
    validation_sets: tuple[str, ...] = ()
    test_resizes: tuple[Resize, ...] = ()
    fit_samples: int = _number(50_000, 2)
    tuning_samples: int = _number(1000, 6)
    objectosphere: bool = False
    svdd_width: int = _number(32, 1)
    paper_detectors: bool = False
    second_network: Description = "densenet"
    second_epochs: float | None = _number(None, 0, above=True)
    resize_set: str = ""
    resize_from: int = _number(224, 8)
    resize_samples: int = _number(500, 1)
    severities: tuple[int, ...] = _number((3,), 1, 5)
    corruption_samples: int = _number(1000, 1)
    attack_sets: tuple[str, ...] = ()
    steps: int = _number(100, 1)
    attack_lambdas: tuple[float, ...] = _number((0.0, 0.01, 0.1, 1.0, 10.0, 100.0), 0)
    sweep_samples: int = _number(1000, 1)
    training_steps: int = _number(10, 1)
    robust_steps: int = _number(600, 1)
    dustbin_steps: int | None = _number(None, 1)
    robust_network: str = ""
    match_accuracy: bool = False
    training_shares: tuple[float, ...] = _number((0.0, 0.25, 0.5, 1.0), 0, 4)
    pgd_samples: int = _number(1000, 1)
    backbones: tuple[str, ...] = ()
    systems: tuple[SystemName, ...] = get_args(SystemName)
    systems_to_break: tuple[SystemName, ...] = ("two-gates",)
    restarts: int = _number(2, 1)
    queries: int = _number(2000, 1)
