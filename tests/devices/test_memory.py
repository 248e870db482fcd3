"""Batches fit a GPU's memory, are halved when they do not, and no network needs over 14 GB."""

import copy
import weakref
from functools import cache

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from oodlib import attacks, data, detectors, models, training
from oodlib.detectors import layers
from oodlib.hardware import devices
from oodlib.models import inference
from oodlib.models.descriptions import build_network
from oodlib.training import batches
from oodlib.training.recipes import RECIPES

FULL = {
    "cuda": torch.OutOfMemoryError("CUDA out of memory."),
    "mps": RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)."),
    "cublas": RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`"),
    "driver": torch.AcceleratorError("CUDA error: out of memory"),
    "mps buffer": RuntimeError("Invalid buffer size: 19.45 GB"),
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
        assert sizes[-len(expected) :] == expected


@pytest.mark.parametrize("kind", FULL)
def test_each_way_of_running_out_of_memory_is_known(kind):
    model, x = models.build("mlp", 2), torch.rand(6, 2)
    assert torch.allclose(models.logits(cramped(model, 3, kind), x), model(x), atol=1e-5)


def test_out_of_memory_halves_the_batches_and_changes_no_answer(classifier, digits):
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
        found = list(answers(cramped(classifier, 7)))
    for halved, whole in zip(found, answers(classifier), strict=True):
        assert torch.isclose(halved, whole, rtol=1e-3, atol=1e-4).double().mean() > 0.99


def test_it_gives_up_when_one_input_does_not_fit(classifier, digits):
    with pytest.warns(UserWarning), pytest.raises(torch.OutOfMemoryError):
        models.logits(cramped(classifier, 0), digits.test.inputs[:4], device="cpu")


def test_a_training_never_cuts_its_batch_as_batch_norm_would_learn_otherwise():
    with pytest.raises(torch.OutOfMemoryError):
        training.train(cramped(models.build("mlp", 2), 50), data.moons(), device="cpu")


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


@pytest.mark.book
@pytest.mark.parametrize(
    "network, shape",
    [
        ("fastnet", (3, 32, 32)),
        ("audio-cnn", (1, 64, 128)),
        ("vgg16", (3, 32, 32)),
        ("salamon-cnn", (1, 128, 128)),
        ("densenet", (3, 32, 32)),
        ("wide-resnet", (3, 32, 32)),
        ("wide-resnet", (3, 64, 64)),
    ],
)
def test_every_network_fits_in_14_gb(network, shape, monkeypatch):
    """With ``-s`` it prints each peak."""
    monkeypatch.setattr(devices, "memory", lambda _: int(T4))
    ratio = 2 if shape == (3, 32, 32) else 0.2  # Outlier Exposure has two outliers for each input
    step = training_bytes(network, shape, RECIPES[network].batch_size, ratio)
    peaks = [batches.DATA_SHARE * T4 + step, attack_bytes(network, shape)]
    print(network, shape, [round(peak / 1e9, 1) for peak in peaks])
    assert max(peaks) < 14e9
