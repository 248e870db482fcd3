import copy
import math
from itertools import islice

import pytest
import torch
from torch import nn

from oodlib import data, models, training
from oodlib.training import batches, muon
from oodlib.training.recipes import RECIPES


def accuracy(model, samples):
    return (models.logits(model, samples.inputs).argmax(1) == samples.labels).float().mean()


def test_the_tiny_cnn_learns_digits(classifier, digits):
    assert accuracy(classifier, digits.test) > 0.93


def test_fastnet_learns_with_muon():
    task = data.task("digits")
    recipe = training.Recipe(optimizer="muon", learning_rate=0.1, epochs=0.7, shift=0)
    model = training.train(
        models.build("fastnet", 10, widths=(24, 24, 32)), task.train, recipe=recipe
    )
    assert accuracy(model, task.test) > 0.85


def test_mixed_precision_does_not_change_how_fastnet_whitens_grey_images():
    x = torch.rand(64, 1, 32, 32, generator=torch.Generator().manual_seed(0)).expand(-1, 3, -1, -1)
    body = models.build("fastnet", 10).body.eval()
    body.fit_whitening(x)
    whitened = []
    body.stem.register_forward_pre_hook(lambda _, inputs: whitened.append(inputs[0].float()))
    body(x)
    with torch.autocast("cpu", torch.bfloat16):
        body(x)
    torch.testing.assert_close(*whitened)


def test_a_seed_fixes_the_result_and_nothing_else_changes():
    model, moons = nn.Sequential(nn.Linear(2, 8), nn.Dropout(), nn.Linear(8, 2)), data.moons()
    before, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    a, b, c = (training.train(model, moons, epochs=1, seed=s)[0].weight for s in (0, 0, 1))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert torch.equal(state, torch.get_rng_state())
    assert all(torch.equal(before[name], w) for name, w in model.state_dict().items())


def test_fine_tuning_teaches_a_dustbin_and_a_uniform_answer(classifier, digits):
    photos = digits.outliers("photos")
    a_cnn = training.train(classifier, digits.train, objective=training.Dustbin(photos.train))
    assert a_cnn.dustbin and not classifier.dustbin
    assert (models.logits(a_cnn, photos.test.inputs).argmax(1) == 10).float().mean() > 0.9
    unsure = training.train(classifier, digits.train, objective=training.Uniform(photos.train))
    assert models.logits(unsure, photos.test.inputs).softmax(1).amax(1).mean() < 0.25
    assert min(accuracy(a_cnn, digits.test), accuracy(unsure, digits.test)) > 0.9


def test_the_losses_by_hand():
    inside, outside = torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([[0.1, 0.1, 0.8]]).log()
    batch, ln = training.Batch(inside, torch.tensor([0]), outside), math.log
    expected = {
        training.Plain(): ln(2),
        training.Dustbin(outside, weight=3): (ln(2) - 3 * ln(0.8)) / 2,
        training.Uniform(outside, weight=3): ln(2) - ln(0.1 * 0.1 * 0.8),
    }
    for objective, loss in expected.items():
        assert objective.loss(nn.Identity(), batch).item() == pytest.approx(loss)


def test_two_steps_of_the_loop_by_hand():
    """The loss is w, so each step lowers w by the rate times the velocity."""

    class TheWeight(training.Objective):
        def loss(self, model, batch):
            return model.weight.sum()

    model = nn.Linear(1, 1, bias=False)
    nn.init.ones_(model.weight)
    recipe = training.Recipe(epochs=2, optimizer="sgd", learning_rate=0.1, warmup=0)
    samples = data.Samples(torch.zeros(2, 1), [0, 0])
    trained = training.train(model, samples, objective=TheWeight(), recipe=recipe)
    assert trained.weight.item() == pytest.approx(1 - 0.1 * 1 - 0.05 * (0.9 + 1))


def test_shifting_is_a_crop_of_the_reflected_image():
    x = torch.rand(40, 3, 6, 7)
    padded = nn.functional.pad(x, [1] * 4, mode="reflect")
    crops = torch.stack([padded[..., i : i + 6, j : j + 7] for i in range(3) for j in range(3)])
    offsets = torch.randint(-1, 2, (40, 2), generator=torch.Generator().manual_seed(0))
    matches = (crops == batches.shifted(x, offsets)).flatten(2).all(2)
    assert torch.equal(matches.byte().argmax(0), 3 * offsets[:, 0] + offsets[:, 1] + 4)
    assert matches.any(0).all()


@pytest.mark.parametrize("mirror", [False, True])
def test_two_passes_show_both_sides_only_if_the_task_allows(mirror):
    x = torch.tensor([0.0, 1.0]).expand(10, 3, 2, 2)
    stream = batches.stream(data.Samples(x), 10, torch.device("cpu"), shift=0, mirror=mirror)
    assert sum(next(stream)[0][:, 0, 0, 0].sum() for _ in range(2)) == 10 * mirror


def test_a_stream_can_start_anywhere():
    samples = data.Samples(torch.rand(11, 3, 5, 5), torch.arange(11))

    def taken(start):
        options = {"shift": 2, "mirror": True, "start": start}
        stream = batches.stream(samples, 3, torch.device("cpu"), **options)
        return torch.cat([x for x, _ in islice(stream, 10 - start)])

    assert all(torch.equal(taken(start), taken(0)[3 * start :]) for start in range(1, 10))


def test_the_schedules_by_hand():
    def rates(**options):
        return [training.Recipe(warmup=0, **options).rate_factor(step, 4) for step in range(4)]

    assert rates() == [1, 0.75, 0.5, 0.25] and rates(hold=0.5) == [1, 1, 1, 0.5]
    assert rates(schedule="cosine") == pytest.approx([1, 0.8536, 0.5, 0.1464], abs=1e-4)
    assert rates(schedule="steps", drops=(0.5, 0.75)) == pytest.approx([1, 1, 0.1, 0.01])
    song = [RECIPES["wide-resnet"].rate_factor(epoch, 250) for epoch in (99, 100, 150, 200)]
    assert song == pytest.approx([1, 0.1, 0.01, 0.001])


def test_a_small_start_shrinks_the_outliers_too_and_ends_at_full_size():
    sides = []

    class Watching(training.Uniform):
        def loss(self, model, batch):
            sides.append((batch.x.shape[-1], batch.outliers.shape[-1]))
            return super().loss(model, batch)

    samples = data.Samples(torch.rand(4, 3, 32, 32), torch.arange(4) % 2)
    recipe = training.Recipe(epochs=4, small_start=((0.25, 0.25), (0.75, 0.75)))
    objective = Watching(samples.inputs)
    model = training.train(models.build("fastnet", 2), samples, objective=objective, recipe=recipe)
    assert sides == [(16, 16), (24, 24), (24, 24), (32, 32)] and model.input_shape == (3, 32, 32)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_learns(precision):
    recipe = training.Recipe(epochs=30, learning_rate=0.02, precision=precision)
    model = training.train(models.build("mlp", 2), data.moons(), recipe=recipe, device="cpu")
    assert accuracy(model, data.moons(seed=1)) > 0.97


def test_muon_evens_out_singular_values():
    values = torch.linalg.svdvals(muon.orthogonalize(torch.diag(torch.tensor([10.0, 3, 1]))))
    assert values.max() / values.min() < 2


def test_mistakes_are_refused(digits):
    with pytest.raises(ValueError, match="3 outputs for 10 classes"):
        training.train(models.build("tiny-cnn", 3), digits.train)
    with pytest.raises(ValueError, match="outliers have shape"):
        objective = training.Dustbin(torch.rand(4, 3, 32, 32))
        training.train(models.build("tiny-cnn", 10), digits.train, objective=objective)
    with pytest.raises(ValueError, match="diverged"):
        recipe = training.Recipe(optimizer="sgd", learning_rate=1e30)
        training.train(models.build("mlp", 2), data.moons(), recipe=recipe)
