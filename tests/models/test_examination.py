"""Models that are not plain float32 logits, through a detector, an attack and a training."""

import copy
import threading

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import attacks, data, detectors, models, training

pytestmark = pytest.mark.filterwarnings("ignore:.*(torch.jit|weight_norm|LeafSpec)")
X = torch.randn(21, 4, generator=torch.Generator().manual_seed(0))
Y = (X[:, 0] > 0).long()
RECIPE = training.Recipe(epochs=1, batch_size=7, optimizer="sgd", learning_rate=0.1)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class ProbabilitiesUnlessTraining(nn.Module):
    def forward(self, x):
        return x if self.training else x.softmax(1)


def network(outputs=3):
    """Its weights are the same in every precision."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, outputs))
    return model.bfloat16().half().float()


def exported(model, rows, **options):
    return torch.export.export(model.eval(), (X[:rows],), **options).module()


def answers(model):
    yield detectors.Energy(model).score(X)
    yield detectors.Energy(model).score(X[:1])
    yield detectors.ODIN(model).score(X)
    yield detectors.Mahalanobis(model, layers="last").fit(X, Y).score(X[:1]).log()
    yield attacks.fgs(model, X, Y, epsilon=0.1)
    yield attacks.pgd(model, X, Y, epsilon=0.1, steps=2)
    knn = detectors.KNN(model, k=2).fit(X).calibrate(X)
    yield attacks.open_world(knn, model, X + 1, Y, epsilon=0.1, steps=2, lambdas=[1]).inputs


def trained(model):
    objective = training.Adversarial(training.Uniform(X + 1), epsilon=0.1, steps=1)
    return training.train(model, data.Samples(X, Y), objective=objective, recipe=RECIPE)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda model: model.append(nn.LogSoftmax(1)), id="log-softmax"),
        pytest.param(lambda model: model.append(nn.Softmax(1)), id="softmax"),
        pytest.param(lambda model: model.append(nn.Sigmoid()), id="sigmoid"),
        pytest.param(lambda model: model.append(Apply(lambda z: z.softmax(1).log())), id="log"),
        pytest.param(lambda model: model.append(ProbabilitiesUnlessTraining()), id="by mode"),
        pytest.param(lambda model: model.insert(2, Apply(torch.squeeze)), id="squeeze"),
        pytest.param(nn.Module.half, id="float16"),
        pytest.param(nn.Module.bfloat16, id="bfloat16"),
        pytest.param(nn.Module.double, id="float64"),
        pytest.param(lambda model: models.wrap(model.double(), mean=0, std=1), id="wrapped"),
        pytest.param(lambda model: exported(model.append(nn.Softmax(1)), 5), id="exported"),
        pytest.param(
            lambda model: exported(model, 2, dynamic_shapes=[{0: torch.export.Dim.AUTO}]),
            id="exported for any batch",
        ),
    ],
)
def test_it_gives_the_answers_of_the_plain_model(change):
    model = network()
    models.logits(model, X)  # what is found now must not outlive the change
    model = change(model)
    weights = copy.deepcopy(model.state_dict())
    for found, expected in zip(answers(model), answers(network()), strict=True):
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)
    student = trained(model)
    found, expected = (models.logits(one, X).float() for one in (student, trained(network())))
    torch.testing.assert_close(found, expected, rtol=0, atol=0.01)
    assert next(student.parameters()).dtype == next(model.parameters()).dtype
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)


def test_torchscript_and_lazy_layers_train():
    expected = models.logits(trained(network()), X)
    assert torch.allclose(models.logits(trained(torch.jit.trace(network(), X)), X), expected)
    assert models.logits(trained(nn.LazyLinear(2)), X).shape == (21, 2)


def test_one_probability_is_two_logits():
    with_sigmoid = models.wrap(network(1).append(nn.Sigmoid()), mean=0, std=1, binary=True)
    z = network(1)(X)
    assert torch.allclose(models.logits(with_sigmoid, X), torch.cat([-z, z], dim=1) / 2)


def test_logits_that_cannot_be_reached_are_refused():
    by_hand = network().append(Apply(lambda z: z - z.logsumexp(1, keepdim=True)))
    for model in (by_hand, torch.jit.trace(network().append(nn.Softmax(1)), X)):
        with pytest.raises(ValueError, match="returns probabilities"):
            detectors.Energy(model).score(X)
        with pytest.raises(ValueError, match="returns probabilities"):
            trained(model)


@pytest.mark.parametrize(
    "layer, cause",
    [
        (Apply(lambda x: F.dropout(x, 0.1)), "is random"),
        (nn.BatchNorm1d(16, track_running_stats=False), "depends on the others"),
    ],
)
def test_a_model_that_is_no_fixed_function_trains_but_gives_no_scores(layer, cause):
    model = network().insert(2, layer).append(nn.LogSoftmax(1))
    state = torch.get_rng_state()
    for one in (model, trained(model)):
        with pytest.raises(ValueError, match=cause):
            detectors.KNN(one, k=1).fit(X)
        with pytest.raises(ValueError, match=cause):
            attacks.pgd(one, X, Y, epsilon=0.1)
    assert torch.equal(torch.get_rng_state(), state) and model.training


def test_a_model_is_examined_once():
    model, passes = network(), []
    models.logits(model, X)
    model.register_forward_hook(lambda *_: passes.append(None))
    detectors.Energy(model).score(X[:1])
    assert len(passes) == 1


def test_a_model_that_deepcopy_refuses():
    model = network()
    nn.utils.weight_norm(model[0])
    assert not torch.equal(trained(model)[0].weight_v, model[0].weight_v)
    model.lock = threading.Lock()
    assert torch.allclose(models.logits(model, X, device="cpu"), network()(X), atol=1e-5)
    with pytest.raises(ValueError, match="deepcopy fails"):
        trained(model)
