"""Batches fit a GPU's memory, are halved when they do not, and no profile needs over 14 GB."""

import copy
import weakref
from functools import cache

import pytest
import torch
from oodlib.experiments.running.bindings import find
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from oodlib import attacks, data, detectors, models, training
from oodlib.detectors import layers
from oodlib.experiments.running import estimates, jobs, pipelines
from oodlib.hardware import devices
from oodlib.models import inference, published
from oodlib.models.descriptions import build_network
from oodlib.training.recipes import RECIPES

FULL = {
    "cuda": torch.OutOfMemoryError("CUDA out of memory."),
    "mps": RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)."),
}
pytestmark = pytest.mark.filterwarnings("ignore:Out of memory")


def cramped(model, room, kind="cuda"):
    """A copy of the model that runs out of memory on more than `room` inputs."""

    def refuse(module, inputs):
        if len(inputs[0]) > room:
            raise copy.copy(FULL[kind])

    model = copy.deepcopy(model)
    model.register_forward_pre_hook(refuse)
    return model


def test_a_batch_is_sized_for_the_device_and_the_model(stand_in, monkeypatch):
    model, x, sizes = nn.Sequential(nn.Linear(10, 40), nn.ReLU()), torch.rand(100, 10), []
    model.register_forward_hook(lambda *call: sizes.append(len(call[2])))
    one_input = 4 * (10 + 40 + 40) * inference.PASSES_HELD
    for room, expected in [(60, [60, 40]), (100, [100])]:
        monkeypatch.setattr(devices, "memory", lambda _, room=room: room * one_input)
        sizes.clear()
        models.logits(model, x, device="mps")
        assert sizes[1:] == expected


@pytest.mark.parametrize("kind", FULL)
def test_out_of_memory_halves_the_batches_and_changes_no_answer(kind, classifier, digits):
    train, x, y = digits.train.draw(100), digits.test.inputs[:20], digits.test.labels[:20]

    def answers(model):
        yield models.features(model, x)
        yield attacks.fgs(model, x, y, epsilon=0.1)
        yield attacks.pgd(model, x, y, epsilon=0.1, steps=1)
        odin = detectors.ODIN(model, temperature=10, epsilon=(0, 0.01))
        yield odin.fit(x, validation_inputs=x, validation_outliers=255 - x).calibrate(x).score(x)
        yield attacks.open_world(odin, model, 255 - x, y, steps=1, lambdas=[1]).inputs
        last_layer = detectors.Mahalanobis(model, layers="block1")
        yield last_layer.fit(train.inputs, train.labels).score(x)

    with pytest.warns(UserWarning, match="Out of memory: going on with batches of 5"):
        found = list(answers(cramped(classifier, 7, kind)))
    for halved, whole in zip(found, answers(classifier), strict=True):
        assert torch.isclose(halved, whole, rtol=1e-3, atol=1e-4).double().mean() > 0.99


def test_it_gives_up_when_one_input_does_not_fit(classifier, digits):
    with pytest.warns(UserWarning), pytest.raises(torch.OutOfMemoryError):
        models.logits(cramped(classifier, 0), digits.test.inputs[:4], device="cpu")


def test_training_goes_on_in_pieces_to_the_same_weights():
    moons = data.moons()
    options = {"objective": training.Uniform(moons.inputs + 1, ratio=1), "device": "cpu"}
    options["recipe"] = training.Recipe(epochs=1, batch_size=16, optimizer="sgd", learning_rate=0.1)
    model = models.build("mlp", 2)
    with pytest.warns(UserWarning, match="in [24] pieces"):
        pieces = training.train(cramped(model, 10), moons, **options)
    whole = training.train(model, moons, **options)
    torch.testing.assert_close(pieces.state_dict(), whole.state_dict())
    with pytest.warns(UserWarning), pytest.raises(torch.OutOfMemoryError):
        training.train(cramped(model, 3), moons, **options)


def test_data_that_would_fill_the_device_stays_on_the_cpu(
    classifier, digits, stand_in, monkeypatch
):
    samples = digits.train.draw(16)
    options = {"recipe": training.Recipe(epochs=1, batch_size=4), "device": "mps"}
    roomy = training.train(classifier, samples, **options)
    transfers = stand_in.transfers
    monkeypatch.setattr(devices, "memory", lambda _: samples.inputs.nbytes)
    tight = training.train(classifier, samples, **options)
    assert stand_in.transfers - transfers > transfers
    torch.testing.assert_close(tight.state_dict(), roomy.state_dict())


# The profiles' networks run at full size on torch's "meta" device, whose tensors have no values.

META = torch.device("meta")
T4 = 15e9
#: The most samples that a task trains on.
TASK_SIZES = {"cifar10": 50_000, "cifar100": 50_000, "svhn": 73_257, "tiny-imagenet": 100_000}
TASK_SIZES |= {"cifar100-half": 25_000, "urbansound8k": 8_732}


class Peak(TorchDispatchMode):
    """The most bytes that the tensors made in the block have held at once."""

    def __init__(self):
        super().__init__()
        self.held, self.now, self.most = set(), 0, 0

    def free(self, key, size):
        self.held.remove(key)
        self.now -= size

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.is_meta:
                storage = tensor.untyped_storage()
                if id(storage) not in self.held:
                    self.held.add(id(storage))
                    self.now += storage.nbytes()
                    weakref.finalize(storage, self.free, id(storage), storage.nbytes())
        self.most = max(self.most, self.now)
        return result


def test_the_count_by_hand():
    with Peak() as peak:
        for _ in range(3):
            (torch.empty(1000, device=META).view(10, 100) * 2).relu_()
    assert (peak.most, peak.now) == (8000, 0)


@cache
def network_of(name):
    with META:
        return build_network(name, 200, 0)


@cache
def training_bytes(name, shape, batch_size, ratio):
    """One step in float16, as on a T4, with the weights, gradients and Adam's state in float32."""
    with Peak() as peak:
        model = copy.deepcopy(network_of(name)).half().train()
        x = torch.empty(round(batch_size * (1 + ratio)), *shape, dtype=torch.half, device=META)
        model(x).sum().backward()
    return peak.most + 4 * sum(weight.nbytes for weight in network_of(name).parameters())


@cache
def attack_bytes(name, shape):
    """The largest use of a batch: a step against Mahalanobis, with one more pass to classify."""
    x = torch.zeros(2, *shape)
    with Peak() as peak:
        model = copy.deepcopy(network_of(name))
        detector = detectors.Mahalanobis(model, epsilon=0.001, device="cpu")
        with torch.no_grad():
            widths = dict(layers.trace(model, x.to(META)))
        detector.layers, detector.runs = model.body.feature_layers, [1, 1, 1, 1]
        detector.gaussians = [
            (torch.eye(widths[layer]).double(), torch.zeros(200, widths[layer]).double())
            for layer in detector.layers
        ]
        detector.centre = detector.scale = detector.weights = torch.ones(4).double()
        detector.bias, detector.fitted, detector.device = 0.0, True, META

        size = detector._batch_size(x)
        state = [torch.empty(size, *shape, device=META) for _ in range(10)]  # of the search
        current = state[0].requires_grad_()
        with detector._assessing() as assess:
            loss = assess(current)[2].sum() + model(current).sum()
            torch.autograd.grad(loss, current)
    return peak.most


def peak_bytes(name, lab):
    """An experiment's largest training with its data, or its largest batch."""
    settings, shape = lab.settings, estimates._shape(lab)
    kinds = {part.network[1] for part in find(name).parts(lab)}
    ratio = 2 if kinds & set(pipelines.EXPOSED) else settings.outlier_ratio
    samples = TASK_SIZES[settings.task] + settings.outlier_samples * len(settings.outliers)
    resident = samples * torch.Size(shape).numel() * (4 if lab.study == "sound" else 1)

    networks = [settings.network]
    if name in ("architecture", "learnt-resize"):
        networks.append(settings.second_network)
    peaks = []
    for network in networks:
        if network in published.NETWORKS:
            peaks.append(attack_bytes(published.NETWORKS[network].architecture, shape))
        else:
            peaks.append(attack_bytes(network, shape))
            recipes = [settings.recipe or network.split()[0], settings.tuning_recipe]
            batch_size = max(RECIPES[recipe].batch_size for recipe in recipes if recipe)
            peaks.append(resident + training_bytes(network, shape, batch_size, ratio))
    return max(peaks)


@pytest.mark.book
@pytest.mark.parametrize("profile", ["thorough", "paper"])
def test_every_experiment_fits_in_14_gb(profile, monkeypatch):
    """With ``-s`` it prints the peak of each study and task."""
    monkeypatch.delenv("OODLIB_DATA")  # so that every set counts as present; none is loaded
    monkeypatch.setattr(devices, "memory", lambda _: int(T4))
    labs, peaks = jobs.Labs("cpu"), {}
    for job in jobs.plan(profile, [0], (), labs):
        if job.experiment == "backbones":  # it trains at 32 px, and attacks nothing
            continue
        if job.study != "moons":
            peak = peak_bytes(job.experiment, labs.of(job))
            peaks[job.study, job.task] = max(peak, peaks.get((job.study, job.task), 0))
    print({place: f"{peak / 1e9:.1f} GB" for place, peak in peaks.items()})
    assert 1e9 < max(peaks.values()) < 14e9
