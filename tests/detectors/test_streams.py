"""A Dataset or a DataLoader in the place of a tensor."""

import weakref
from functools import partial

import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, StackDataset, TensorDataset

from oodlib import attacks, detectors, models
from oodlib.data.streams import Stream

GENERATOR = torch.Generator().manual_seed(0)
X = torch.rand(90, 3, 4, 4, generator=GENERATOR)
Y = torch.tensor([7, 0, 3]).repeat_interleave(30)  # a class appears late, and numbers are missing
NEW = torch.rand(20, 3, 4, 4, generator=GENERATOR)


@pytest.fixture
def model():
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return nn.Sequential(nn.Conv2d(3, 4, 1), nn.Flatten(), nn.Linear(64, 6), nn.Linear(6, 3))


class Once(IterableDataset):
    """Items that can be read a single time."""

    def __init__(self, items):
        self.items = iter(items)

    def __iter__(self):
        return self.items


class Own(detectors.KNN):
    def learn(self, x, y):
        super().learn(x[y == 3], None)


@pytest.mark.parametrize(
    "kind",
    [
        *(detectors.KNN, detectors.Mahalanobis, detectors.RelativeMahalanobis, detectors.Energy),
        *(detectors.ViM, detectors.ReAct, detectors.SCALE, detectors.FDBD, partial(Own, k=2)),
    ],
)
def test_one_pass_gives_what_tensors_give(kind, model):
    expected = kind(model).fit(X, Y).calibrate(NEW)
    state = torch.get_rng_state()
    streamed = kind(model).fit(Once(zip(X, Y, strict=True))).calibrate(Once(NEW))
    assert torch.equal(torch.get_rng_state(), state)
    assert streamed.threshold == pytest.approx(expected.threshold, rel=1e-3)
    assert streamed.input_shape == (3, 4, 4)
    scores = streamed.score(DataLoader(TensorDataset(NEW), batch_size=7))
    assert torch.allclose(scores, expected.score(NEW), rtol=1e-3, atol=1e-4)


def test_a_shuffled_loader_of_dicts_keeps_inputs_and_labels_together(model):
    loader = DataLoader(StackDataset(pixel_values=X, labels=Y), batch_size=8, shuffle=True)
    for kind in (partial(detectors.Mahalanobis, layers="last"), detectors.RelativeMahalanobis):
        expected = kind(model).fit(X, Y).score(NEW)
        assert torch.allclose(kind(model).fit(loader).score(NEW), expected, atol=1e-3)


def test_tuning_and_the_other_calls_take_streams(model):
    tensors = {"validation_inputs": X[::4], "validation_outliers": NEW / 2}
    as_streams = {name: TensorDataset(x) for name, x in tensors.items()}
    expected = detectors.Mahalanobis(model, epsilon=0).fit(X, Y, **tensors)
    streamed = detectors.Mahalanobis(model, epsilon=0).fit(TensorDataset(X, Y), **as_streams)
    assert torch.allclose(streamed.distance(Once(NEW)), expected.distance(NEW), atol=1e-2)
    assert torch.allclose(models.logits(model, Once(X)), model(X), atol=1e-6)


def test_mahalanobis_holds_a_few_batches_however_long_the_stream(model, monkeypatch):
    alive, most, tuned_on = weakref.WeakSet(), [], []

    def batches():
        for _ in range(50):
            x = X.clone()
            alive.add(x.untyped_storage())  # which any view of the batch would keep alive
            most.append(len(alive))
            yield x, Y

    monkeypatch.setattr(detectors.Mahalanobis, "tune", lambda _, x, __: tuned_on.append(len(x)))
    detector = detectors.Mahalanobis(model, tuning_samples=40)
    detector.fit(DataLoader(Once(batches()), batch_size=None))
    assert len(most) == 50 and 2 <= max(most) <= 4 and tuned_on == [40]


def test_the_sample_comes_from_the_whole_stream():
    stream = Stream(TensorDataset(torch.arange(2000.0)[:, None]))
    stream.keep_sample(200)
    sample = stream.sample()
    assert len(sample.unique()) == 200 and sample.histc(4, 0, 2000).min() > 30


def test_mistakes(model, monkeypatch):
    fit, pairs = detectors.Mahalanobis(model).fit, TensorDataset(X, Y)
    late_nan = torch.cat([X, torch.full_like(X[:1], torch.nan)])
    monkeypatch.setenv("OODLIB_MAX_GB", "1e-6")
    for cause, call in {
        "is empty": lambda: fit(Once([])),
        "needs the classes": lambda: fit(TensorDataset(X)),
        "leave out y": lambda: fit(pairs, Y),
        "Do not normalise": lambda: fit(TensorDataset(X - 0.5, Y)),
        "NaN": lambda: models.logits(model, TensorDataset(late_nan)),
        "ToTensor": lambda: fit(Once([(Image.new("RGB", (4, 4)), 0)])),
        "goes on with": lambda: models.logits(model, DataLoader([X[0], X[0, :, :2]])),
        "Give validation_inputs": lambda: fit(pairs, validation_outliers=NEW),
        "all of x at once": lambda: detectors.Autoencoder().fit(pairs),
        "pass each batch": lambda: attacks.pgd(model, pairs, Y, epsilon=0.1),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
