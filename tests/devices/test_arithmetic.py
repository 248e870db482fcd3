"""Each device's own arithmetic: TF32, layouts, float16, and cards that torch has no code for."""

import copy
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import attacks, data, detectors, models, training
from oodlib.hardware import devices
from oodlib.models.layers import AdaptiveAvgPool2d
from oodlib.training import checkpoints

CUDA = torch.device("cuda")
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def settings():
    cudnn = torch.backends.cudnn
    precisions = cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision
    return *precisions, cudnn.deterministic, cudnn.benchmark


def test_every_pass_is_exact_and_the_callers_settings_come_back(digits, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    before, seen = settings(), {"forwards": set(), "backwards": set()}

    def watch(module, inputs, output):
        seen["forwards"].add(settings())
        if output.requires_grad:
            output.register_hook(lambda _: seen["backwards"].add(settings()))

    samples = digits.train.draw(8)
    x, y = samples.inputs, samples.labels
    model = training.train(models.build("tiny-cnn", 10), samples, epochs=1, device="cpu")
    model.register_forward_hook(watch)
    models.logits(model, x, device=device)
    attacks.fgs(model, x, y, epsilon=0.1, device=device)
    attacks.pgd(model, x, y, epsilon=0.1, steps=1, device=device)
    odin = detectors.ODIN(model, device=device).calibrate(x, tpr=0.5)
    attacks.open_world(odin, model, x, y, steps=1, lambdas=[1], device=device)
    training.train(model, samples, epochs=1, device=device)

    exact = {("ieee", "ieee", True, False)}
    assert seen == {"forwards": exact, "backwards": exact}
    assert settings() == before and torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize("precision", ["highest", "medium"])
def test_torchs_older_switches_can_be_read_inside_and_come_back(precision, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision(precision)
    with devices.exact(CUDA), torch.backends.cudnn.flags(enabled=False):  # as transformers does
        assert not torch.backends.cuda.matmul.allow_tf32
    with devices.exact(CUDA):
        assert not torch.backends.cudnn.allow_tf32
    assert torch.get_float32_matmul_precision() == precision and torch.backends.cudnn.allow_tf32


def test_an_rnn_is_evaluated_without_cudnn_which_would_give_no_gradient(device):
    with models.evaluating(nn.Sequential(nn.GRU(2, 2)), torch.device(device)):
        assert not torch.backends.cudnn.enabled
    with models.evaluating(nn.Linear(2, 2), torch.device(device)) as model:
        assert torch.backends.cudnn.enabled and model(torch.ones(2, device=device)).requires_grad


def test_an_attack_repeats_for_a_seed(classifier, digits, device):
    x, y = digits.test.inputs[:8], digits.test.labels[:8]
    first, second, reseeded = (
        attacks.pgd(classifier, x, y, epsilon=0.1, steps=2, seed=seed, device=device)
        for seed in (0, 0, 1)
    )
    assert torch.equal(first, second) and not torch.equal(first, reseeded)


def test_mps_never_sees_channels_last(classifier, digits, stand_in):
    x, y = digits.test.inputs[:4] / 255, digits.test.labels[:4]
    already_there = copy.deepcopy(classifier).to("mps")
    with pytest.raises(RuntimeError, match="channels-last"):
        already_there(x.to("mps")).sum().backward()
    expected = attacks.fgs(classifier, x, y, epsilon=0.1, device="cpu")
    for model in (classifier, already_there):
        found = attacks.fgs(model, x.to(memory_format=torch.channels_last), y, epsilon=0.1)
        assert (found == expected).double().mean() > 0.99

    grey = data.Samples(x[:, :1], y)  # shifting lays them out channels-last
    untrained = models.build("tiny-cnn", 10, channels=1)
    trained = training.train(untrained, grey, epochs=1, device="mps")
    assert not torch.equal(trained.body.head.weight, untrained.body.head.weight)


@pytest.mark.parametrize(("shape", "size"), [((6, 7), 4), ((3, 2), 4), ((8, 5), (4, 1))])
def test_pooling_takes_any_size(shape, size, device):
    x = torch.rand(2, 3, *shape)
    found = AdaptiveAvgPool2d(size)(x.to(device)).cpu()
    torch.testing.assert_close(found, F.adaptive_avg_pool2d(x, size))


@pytest.fixture
def card(monkeypatch):
    """Pretend to have a CUDA card of some compute capability. Nothing can run on it."""

    def insert(*capability, built_for=CUDA_13):
        answers = {"is_available": True, "device_count": 1, "get_device_name": "Old Card"}
        answers |= {"get_device_capability": capability, "get_arch_list": built_for}
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    return insert


@pytest.mark.parametrize("capability", [(6, 0), (7, 0)], ids=["P100", "V100"])
def test_a_card_that_torch_has_no_code_for_gets_a_clear_message(card, capability):
    card(*capability)
    with pytest.raises(ValueError, match=r"no code for the Old Card.*CUDA 12\.6"):
        devices.choose("cuda")
    with pytest.warns(UserWarning, match="Using the CPU.*Old Card"):
        assert devices.choose().type == "cpu"
    card(*capability, built_for=["sm_50", "sm_60", "sm_70", "sm_90a"])
    assert devices.choose() == CUDA


@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (13, 0)], ids=["T4", "L4", "by PTX"])
def test_other_cards_are_taken(card, capability):
    card(*capability)
    assert devices.choose() == CUDA


def test_a_t4_trains_in_float16(card, digits):
    card(8, 0)
    assert training.Recipe().dtype(digits.train, CUDA) == torch.bfloat16
    card(7, 5)
    assert training.Recipe().dtype(digits.train, CUDA) == torch.float16


class Scripted(training.Objective):
    """Cross-entropy times the next of some factors. When they run out, the training is killed."""

    def __init__(self, *factors):
        self.factors = iter(factors)

    def loss(self, model, batch):
        factor = next(self.factors, None)
        if factor is None:
            raise KeyboardInterrupt
        return factor * training.Plain().loss(model, batch)


@pytest.mark.parametrize("saved, resumed", [("bfloat16", "float16"), ("float16", "bfloat16")])
def test_a_checkpoint_goes_on_in_another_cards_precision(saved, resumed, digits, monkeypatch):
    monkeypatch.setattr(checkpoints, "PAUSE", 0)
    problem = models.build("tiny-cnn", 10, width=2), digits.train.draw(4)
    options = {"recipe": training.Recipe(epochs=3), "checkpoint": "run.pt", "device": "cpu"}
    monkeypatch.setattr(devices, "fast_dtype", lambda _: getattr(torch, saved))
    with pytest.raises(KeyboardInterrupt):
        training.train(*problem, objective=Scripted(1, 1), **options)
    monkeypatch.setattr(devices, "fast_dtype", lambda _: getattr(torch, resumed))
    last_step = Scripted(1, "unused")
    training.train(*problem, objective=last_step, **options)
    assert list(last_step.factors) == ["unused"]


def test_a_gradient_that_overflows_in_float16_moves_no_weight(device):
    samples = data.Samples(torch.eye(2), torch.arange(2))
    model = nn.Linear(2, 2)
    recipe = training.Recipe(optimizer="sgd", warmup=0, schedule="steps", precision="float16")

    def weights(*factors):
        options = {"recipe": replace(recipe, epochs=len(factors)), "device": device}
        return training.train(model, samples, objective=Scripted(*factors), **options).weight

    assert torch.equal(weights(1e36), model.weight)
    assert not torch.equal(weights(0.1), model.weight)
    torch.testing.assert_close(weights(1e36, 0.1), weights(0.1))
