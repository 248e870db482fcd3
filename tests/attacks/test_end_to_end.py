import copy

import pandas as pd
import pytest
import torch
from torch import nn

from oodlib import attacks, data, detectors, models
from oodlib.attacks import projected
from oodlib.attacks.victim import Result, Verdict, _try_each_lambda

TARGETS = torch.arange(30) % 10


@pytest.fixture(scope="module")
def x():
    return data.load("letters", "test", size=28).inputs[:30] / 255


@pytest.fixture(scope="module")
def msp(classifier, digits):
    return detectors.MaxSoftmax(classifier).calibrate(digits.validation.inputs)


@pytest.fixture(scope="module")
def mahalanobis(classifier, digits):
    detector = detectors.Mahalanobis(classifier).fit(digits.train.inputs, digits.train.labels)
    return detector.calibrate(digits.validation.inputs)


def attack(detector, x, classifier=None, **options):
    options = {"epsilon": 0.2, "steps": 20, "lambdas": (0.1,)} | options
    f = classifier or detector.model
    return attacks.open_world(detector, f, x, TARGETS[: len(x)], **options)


@pytest.mark.parametrize("name", ["msp", "mahalanobis"])
def test_success_grows_with_epsilon_and_is_judged_by_the_real_detector(name, x, request):
    detector, rates = request.getfixturevalue(name), []
    for epsilon in (0, 0.02, 0.1, 0.2, 1):
        effort = {"steps": 100, "lambdas": (0.1, 0.01, 1)} if epsilon == 1 else {}
        result = attack(detector, x, epsilon=epsilon, **effort)
        assert (result.inputs - x).abs().max() <= epsilon * 1.00001
        assert result.inputs.min() >= 0 and result.inputs.max() <= 1
        assert torch.equal(result.accepted, detector.accepts(result.inputs))
        predictions = models.logits(detector.model, result.inputs).argmax(1)
        assert torch.equal(result.on_target, predictions == TARGETS)
        assert (result.succeeded >= result.clean.succeeded).all()
        assert (result.accepted >= detector.accepts(x)).all()
        rates.append(result.ow_tsr)
    assert rates == sorted(rates) and rates[1] < rates[3] and rates[-1] >= 0.95


def test_the_rates_by_hand():
    def mask(*values):
        return torch.tensor(values, dtype=torch.bool)

    nobody = mask(0, 0, 0, 0, 0)
    result = Result(
        accepted=mask(1, 1, 0, 0, 0),
        on_target=mask(1, 0, 1, 0, 0),
        inputs=torch.zeros(5, 1),
        clean=Verdict(mask(0, 0, 1, 0, 0), nobody),
        by_lambda={1.0: Verdict(mask(0, 1, 0, 1, 0), nobody)},
    )
    assert (result.ow_tsr, result.fpr, result.worst_fpr) == (0.2, 0.4, 0.8)


def test_which_attempt_each_input_keeps():
    """An input is a row (accepted, on target, the λ that made it), so the judge just reads it."""
    clean = torch.tensor([[0, 0, 0], [0, 0, 0], [0, 0, 0], [1, 0, 0]])
    attempts = {
        1: torch.tensor([[1, 1, 1], [0, 0, 1], [0, 0, 1], [1, 0, 1]]),
        2: torch.tensor([[1, 1, 2], [1, 1, 2], [0, 1, 2], [0, 1, 2]]),  # the most successes
        3: torch.tensor([[0, 0, 3], [1, 1, 3], [1, 0, 3], [1, 0, 3]]),
    }
    result = _try_each_lambda(
        clean,
        torch.zeros(4),
        [1, 2, 3],
        attack=lambda weight, chosen: attempts[weight][chosen],
        judge=lambda inputs, _: Verdict(inputs[:, 0] == 1, inputs[:, 1] == 1),
        every_lambda=True,
    )
    # Two first successes; the best λ's failure; and the clean input, which that λ would lose.
    assert result.inputs[:, 2].tolist() == [1, 2, 2, 0]
    assert torch.equal(result.accepted, result.inputs[:, 0] == 1)
    assert torch.equal(result.on_target, result.inputs[:, 1] == 1)


def test_success_grows_with_steps(mahalanobis, x):
    few, some, many = (attack(mahalanobis, x, steps=steps).ow_tsr for steps in (1, 10, 40))
    assert few < some < many


def test_unbounded_it_turns_even_noise_into_id_data(mahalanobis):
    noise = torch.rand(10, 3, 28, 28, generator=torch.Generator().manual_seed(0))
    result = attack(mahalanobis, noise, epsilon=1, steps=200, lambdas=(1, 0.1, 10))
    assert result.clean.fpr == 0 and result.ow_tsr >= 0.9


def test_it_beats_as_many_tries_at_random(msp, x):
    generator, lucky = torch.Generator().manual_seed(0), torch.zeros(30, dtype=torch.bool)
    for _ in range(20):
        noisy = (x + 0.2 * torch.randn(x.shape, generator=generator).sign()).clamp(0, 1)
        lucky |= msp.accepts(noisy) & (models.logits(msp.model, noisy).argmax(1) == TARGETS)
    assert attack(msp, x).ow_tsr > lucky.double().mean() + 0.5


def test_an_input_that_already_succeeds_is_left_alone(msp, digits):
    x = digits.test.inputs[::50] / 255
    predictions = models.logits(msp.model, x).argmax(1)
    result = attacks.open_world(msp, msp.model, x, predictions, epsilon=0.2, steps=2)
    accepted = msp.accepts(x)
    assert accepted.any() and torch.equal(result.inputs[accepted], x[accepted])


def test_it_works_on_logits_times_1000(classifier, digits, msp, x):
    sharp = copy.deepcopy(classifier)
    for parameter in sharp.body.head.parameters():
        parameter.data *= 1000
    detector = detectors.MaxSoftmax(sharp).calibrate(digits.validation.inputs)
    assert attack(detector, x).ow_tsr >= attack(msp, x).ow_tsr - 0.1


def test_each_lambda_is_reported(mahalanobis, x):
    options = {"lambdas": (0.1, 0, 100), "steps": 10}
    every = attack(mahalanobis, x, every_lambda=True, **options)
    rates = {weight: verdict.ow_tsr for weight, verdict in every.by_lambda.items()}
    assert rates[0] < rates[0.1] > rates[100]
    assert rates[0] == attack(mahalanobis, x, lambdas=(0,), steps=10).ow_tsr
    assert every.worst_fpr >= every.by_lambda[100].fpr > every.by_lambda[0].fpr
    quick = attack(mahalanobis, x, **options)
    assert torch.equal(quick.succeeded, every.succeeded)
    assert quick.by_lambda[100].ow_tsr == quick.ow_tsr


def test_it_is_seeded_and_changes_nothing(msp, x):
    other, state = copy.deepcopy(msp.model).train(), torch.get_rng_state()
    first, reseeded = (attack(msp, x, steps=3, seed=seed) for seed in (0, 1))
    with torch.inference_mode():
        unshared = attack(msp, x, other, steps=3)
    assert torch.equal(first.inputs, attack(msp, x, steps=3).inputs)
    assert not torch.equal(first.inputs, reseeded.inputs)
    assert torch.equal(first.succeeded, unshared.succeeded)
    assert other.training and all(p.grad is None for p in other.parameters())
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(("epsilon", "expected"), [(1.4, 0), (1.6, 1)])
def test_vectors_by_hand(epsilon, expected):
    """Class 0 must rise from 3 below the dustbin, and each can move by ε."""
    model, x = nn.Identity(), torch.tensor([[-2.0, -9.0, 1.0]])
    result = attacks.open_world(detectors.Dustbin(model), model, x, [0], epsilon=epsilon, steps=10)
    assert result.ow_tsr == expected


def test_the_loss_is_equation_1():
    logits, targets = torch.tensor([[2.0, 1, -1], [0, 3, 5]]), torch.tensor([0, 1])
    distances = torch.tensor([0.5, 4])
    expected = 3 * distances + nn.functional.cross_entropy(logits, targets, reduction="none")
    assert torch.allclose(attacks.open_world_loss(logits, targets, distances, 3), expected)


def test_it_minimises_the_loss_that_it_is_given():
    def away_from_the_target(logits, targets, distances, weight):
        return logits[:, 0]

    model, x = nn.Identity(), torch.tensor([[-2.0, -9.0, 1.0]])
    system = (detectors.Dustbin(model), model)
    result = attacks.open_world(*system, x, [0], epsilon=2, steps=10, loss=away_from_the_target)
    assert result.inputs[0, 0] == -4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x": torch.full((30, 3, 28, 28), -2.0)}, r"\[0, 1\]"),
        ({"epsilon": 8}, "epsilon"),
        ({"steps": 0}, "steps"),
        ({"step_size": 0}, "step_size"),
        ({"lambdas": ()}, "lambdas"),
        ({"lambdas": (-1,)}, "λ"),
        ({"targets": TARGETS + 1}, "label 10"),
        ({"targets": TARGETS[:3]}, "one per input"),
        ({"loss": lambda *arguments: attacks.open_world_loss(*arguments).mean()}, "each input"),
        ({"detector": "msp"}, "must be a Detector"),
        ({"detector": detectors.Energy(nn.Flatten())}, "calibrate"),
    ],
)
def test_bad_arguments_are_refused(options, cause, msp, x):
    arguments = {"detector": msp, "classifier": msp.model, "x": x, "targets": TARGETS}
    with pytest.raises(ValueError, match=cause):
        attacks.open_world(**arguments | options)


@pytest.mark.parametrize("name", ["open_world", "gradient_free", "false_alarms"])
def test_a_data_frames_columns_are_read_by_name(name):
    moons = data.moons()
    frame = pd.DataFrame(moons.inputs.numpy(), columns=["a", "b"])
    model = models.build("mlp", 2)
    detector = detectors.KNN(None, k=2).fit(frame).calibrate(frame)

    def attacked(columns):
        x = frame[columns][:6]
        if name == "false_alarms":
            return attacks.false_alarms(detector, x, epsilon=0.1, steps=2)
        length = {"steps": 2} if name == "open_world" else {"queries": 2}
        return getattr(attacks, name)(detector, model, x, [1] * 6, epsilon=0.1, **length).inputs

    assert (attacked(["b", "a"]) - moons.inputs[:6]).abs().max() <= 0.1 + 1e-6
    assert torch.equal(attacked(["b", "a"]), attacked(["a", "b"]))


def test_a_success_that_only_bfloat16_sees_does_not_end_the_attack(monkeypatch):
    """The goal is to pass 0.9, but in bfloat16 every point seems to have."""
    monkeypatch.setattr("oodlib.hardware.devices.has_fast_bfloat16", lambda _: True)
    precisions = set()

    def goal(x, _):
        is_mixed = torch.is_autocast_enabled("cpu")
        precisions.add((is_mixed, torch.is_grad_enabled()))
        return -x[:, 0], (x[:, 0] > 0.9) | is_mixed

    x = torch.zeros(8, 1)
    search = projected.descent(x, 1, 20, None, 0, start_share=0.1, mixed=True)
    assert (search(goal, x, torch.zeros(8), torch.arange(8)) > 0.9).all()
    assert (True, True) in precisions and (True, False) not in precisions  # only for gradients
