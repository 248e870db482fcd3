"""The arguments that a profile gives the tables of outlier sets: Abbasi et al., and ours."""

import warnings
from functools import partial

import torch
from torch import Tensor, nn

from oodlib import data, store, training
from oodlib.experiments import abbasi, beyond
from oodlib.experiments.running.bindings.experiment import Call, Part, inputs_of
from oodlib.experiments.running.lab import Lab
from oodlib.models.descriptions import build_network

# Read from the first two panels of the paper's Fig. 1. Its third has the last probe at (2, -2).
PROBES = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])
WHITEBOX_SHARES = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # of `whitebox_epsilon`


def each_candidate(lab: Lab) -> list[Part]:
    return [Part(outliers=name) for name in lab.usable_outliers()]


def vanilla_and_each_candidate(lab: Lab) -> list[Part]:
    return [Part(outliers=""), *each_candidate(lab)]


def most_and_least(lab: Lab) -> list[Part]:
    return [Part(columns={"series": "most"}), Part(columns={"series": "least"})]


def each_left_out(lab: Lab) -> list[Part]:
    names = lab.usable_outliers()
    if len(names) < 2:
        raise ValueError(f"Composing needs two or more outlier sets; there is only {names}.")
    natural = [name for name in names if data.is_natural(name)]
    return [Part(outliers=name) for name in natural or names]


def _reference(lab: Lab) -> data.Samples:
    return lab.task.train.draw(lab.settings.reference_samples, seed=lab.settings.seed)


def _candidate_inputs(lab: Lab) -> dict[str, Tensor]:
    return {name: splits.train.inputs for name, splits in lab.candidates.items()}


def _a_cnn(lab: Lab, candidate: str) -> nn.Module:
    return lab.retrain(training.Dustbin(lab.candidates[candidate].train, **lab.mix))


def _surrogate(lab: Lab) -> nn.Module:
    """The attacker's own vanilla network: the same recipe and data, but another seed."""
    return lab.train(seed=0 if lab.settings.seed else 1)  # a run of several seeds has it anyway


def _extremes(lab: Lab) -> dict[str, str]:
    """The "most" protective candidate, and the "least" protective one that is not noise."""
    [call] = protection(lab, Part())
    table = store.cached(call.func)(*call.args, **call.keywords)
    ranking = list(table["outliers"].unique())
    natural = [name for name in ranking if data.is_natural(name)]
    return {"most": ranking[0], "least": (natural or ranking)[-1]}


def moons(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    objectives: dict[str, training.Objective] = {"": training.Plain()}
    for layout in ("collapsed", "surrounding"):
        outliers = data.moon_outliers(layout, settings.outlier_samples, seed=settings.seed)
        objectives[layout] = training.Dustbin(outliers, **lab.mix)

    untrained = build_network(settings.network, num_classes=2, seed=settings.seed)
    points = data.moons(noise=settings.noise, seed=settings.seed)
    networks = {
        layout: training.train(
            untrained,
            points,
            objective=objective,
            epochs=settings.epochs,
            seed=settings.seed,
            device=settings.device,
        )
        for layout, objective in objectives.items()
    }
    id_test = data.moons(2000, noise=settings.noise, seed=settings.seed + 1)
    return [partial(abbasi.moons_table, networks, id_test, PROBES, device=settings.device)]


def protection(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    call = partial(
        abbasi.protection_table,
        lab.vanilla(),
        _reference(lab),
        _candidate_inputs(lab),
        k=settings.k,
        standardize=settings.standardize,
        device=settings.device,
    )
    return [call]


def sensitivity(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    reference = _reference(lab)
    possible = [k for k in settings.k_values if k <= len(reference)]
    if len(possible) < len(settings.k_values):
        warnings.warn(f"Leaving out k_values above the {len(reference)} ID samples.", stacklevel=1)
    call = partial(
        abbasi.sensitivity_table,
        lab.vanilla(),
        reference,
        _candidate_inputs(lab),
        k_values=possible or [settings.k],
        k=settings.k,
        standardize=settings.standardize,
        device=settings.device,
    )
    return [call]


def rejection(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    networks = {part.outliers: _a_cnn(lab, part.outliers) if part.outliers else lab.vanilla()}
    rates = partial(
        abbasi.rejection_table,
        networks,
        lab.task.validation.inputs,
        lab.task.test,
        inputs_of(lab.test_sets),
        resamples=settings.resamples,
        device=settings.device,
    )
    gaps = partial(
        abbasi.criterion_table,
        networks,
        lab.task,
        lab.candidates,
        gap_weight=settings.gap_weight,
        train_samples=settings.test_samples,
        device=settings.device,
    )
    return [rates, gaps] if part.outliers else [rates]


def scratch(lab: Lab, part: Part) -> list[Call]:
    """`rejection` for the most or the least protective set, with its A-CNN trained from scratch."""
    candidate = _extremes(lab)[part.columns["series"]]
    return rejection(lab.replace(from_scratch=True), Part(outliers=candidate))


def calibration(lab: Lab, part: Part) -> list[Call]:
    if part.outliers:
        network = lab.retrain(training.Uniform(lab.candidates[part.outliers].train, **lab.mix))
    else:
        network = lab.vanilla()
    call = partial(
        abbasi.calibration_table,
        {part.outliers: network},
        lab.task.test,
        inputs_of(lab.test_sets),
        resamples=lab.settings.resamples,
        device=lab.settings.device,
    )
    return [call]


def _fgs_samples(lab: Lab) -> tuple[data.Samples, Tensor]:
    """The training samples to attack, and other ones to measure CD to."""
    settings = lab.settings
    count = min(settings.attack_samples, len(lab.task.train) // 2)
    drawn = lab.task.train.draw(count + settings.reference_samples, seed=settings.seed)
    return drawn[:count], drawn[count:].inputs


def _alphas(lab: Lab) -> list[float]:
    steps = lab.settings.alpha_count
    return sorted({round(lab.settings.epsilon * step / steps, 9) for step in range(steps + 1)})


def transfer(lab: Lab, part: Part) -> list[Call]:
    """Black-box FGS against one candidate's A-CNN, or against the vanilla network."""
    call = partial(
        abbasi.transfer_table,
        {part.outliers: _a_cnn(lab, part.outliers) if part.outliers else lab.vanilla()},
        _surrogate(lab),
        _fgs_samples(lab)[0],
        alphas=_alphas(lab),
        device=lab.settings.device,
    )
    return [call]


def fgs(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    extremes = _extremes(lab)
    clean, reference = _fgs_samples(lab)
    call = partial(
        abbasi.fgs_table,
        lab.vanilla(),
        {name: _a_cnn(lab, name) for name in extremes.values()},
        _surrogate(lab),
        clean,
        reference,
        _candidate_inputs(lab)[extremes["most"]],
        most=extremes["most"],
        least=extremes["least"],
        alphas=_alphas(lab),
        k=settings.k,
        standardize=settings.standardize,
        device=settings.device,
    )
    return [call]


def composition(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    start, recipe = lab.retraining()
    call = partial(
        beyond.composition_table,
        lab.vanilla(),
        lab.task,
        _reference(lab),
        _candidate_inputs(lab),
        {part.outliers: lab.test_set(part.outliers).inputs},
        inputs_of(lab.judge_sets),
        count=settings.composed_samples,
        skip_share=settings.skip_share,
        k=settings.k,
        standardize=settings.standardize,
        start=start,
        recipe=recipe,
        outlier_weight=settings.outlier_weight,
        outlier_ratio=settings.outlier_ratio,
        test_samples=settings.test_samples,
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]


def whitebox(lab: Lab, part: Part) -> list[Call]:
    settings = lab.settings
    judge = next(iter(lab.judge_sets.values()), None)
    call = partial(
        beyond.whitebox_table,
        {part.outliers: _a_cnn(lab, part.outliers)},
        _surrogate(lab),
        lab.task.validation.inputs,
        lab.task.test.draw(settings.sweep_samples),
        None if judge is None else judge.inputs[: settings.sweep_samples],
        epsilons=[share * settings.whitebox_epsilon for share in WHITEBOX_SHARES],
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        seed=settings.seed,
        device=settings.device,
    )
    return [call]
