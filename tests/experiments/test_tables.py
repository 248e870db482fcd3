"""The table functions, with no profile, on inputs small enough to work by hand.

Most networks here return their input, so a row of numbers is its own logits and features.
"""

import ast
import importlib
import inspect
import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from torch import nn, tensor

from oodlib import corruptions, data, detectors, experiments, models, training
from oodlib.experiments import abbasi, beyond, song
from oodlib.plots.listings import pasteable

TABLES = {
    name: getattr(package, name)
    for package in (abbasi, song, beyond)
    for name in package.__all__
    if name.endswith("_table")
}


def linear(weight, bias=0.0):
    weight = torch.as_tensor(weight).float()
    layer = nn.Linear(weight.shape[1], len(weight))
    layer.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight)) + tensor(bias)})
    return layer


def identity(width):
    return linear(torch.eye(width))


def labelled(inputs, labels):
    return data.Samples(tensor(inputs).float(), tensor(labels), ("a", "b"))


def values(table, metric, *keys):
    rows = table[table["metric"] == metric]
    return rows.set_index(list(keys))["value"].to_dict() if keys else rows["value"].item()


@pytest.fixture(params=["imported", "pasted"])
def tables(request):
    """Each function as it is, and as a reader gets it by pasting what its page shows."""
    if request.param == "imported":
        return TABLES
    pasted = {}
    for name, function in TABLES.items():
        exec(pasteable(function), cell := {"__name__": "__main__"})
        pasted[name] = cell[name]
    return pasted


@pytest.mark.parametrize("name", TABLES)
def test_a_table_uses_public_names_alone(name):
    tree = ast.parse(pasteable(TABLES[name]))
    ours = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("oodlib"):
            for alias in node.names:
                ours[alias.name] = importlib.import_module(f"{node.module}.{alias.name}")
                package = importlib.import_module(node.module)
                assert node.module == "oodlib" or alias.name in package.__all__
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            if isinstance(node.value, ast.Name) and node.value.id in ours:
                assert node.attr in ours[node.value.id].__all__
    assert "Lab" not in str(inspect.signature(TABLES[name]))


def test_moons(tables):
    id_test = labelled([[2, 0, 0], [0, 2, 0], [0, 0, 2], [2, 0, 0]], [0, 1, 0, 1])
    probes = tensor([[1.0, 1, 2], [6, 1, 1]]).log()
    table = tables["moons_table"]({"ring": identity(3)}, id_test, probes)
    assert values(table, "accuracy", "outliers") == {"ring": 0.5}
    assert values(table, "rejection") == values(table, "error") == 0.25
    assert values(table, "probes_rejected") == 1
    assert values(table, "probe_confidence") == pytest.approx((2 / 4 + 6 / 8) / 2)


REFERENCE = labelled([[1, 0], [5, 0], [0, 1], [0, 5]], [0, 0, 1, 1])
CANDIDATES = {"heap": tensor([[7.0, 0], [9, 0]]), "spread": tensor([[6.0, 0], [0, 8]])}


def test_protection(tables):
    table = tables["protection_table"](identity(2), REFERENCE, CANDIDATES, k=1, standardize=False)
    assert values(table, "se", "outliers") == pytest.approx({"spread": math.log(2), "heap": 0})
    assert values(table, "cr", "outliers") == {"spread": 2 / 4, "heap": 1 / 4}
    assert values(table, "cd", "outliers") == {"spread": (1 + 3) / 2, "heap": (2 + 4) / 2}
    assert values(table, "rank", "outliers") == {"spread": 1, "heap": 2}


def test_sensitivity(tables):
    table = tables["sensitivity_table"](identity(2), REFERENCE, CANDIDATES, k_values=[2, 1], k=1)
    expected = {("spread", 1): 0.5, ("heap", 1): 0.25, ("spread", 2): 1, ("heap", 2): 0.5}
    assert values(table, "cr", "outliers", "k") == expected


def with_leads(*leads):
    """Logits whose dustbin leads class 0 by these amounts."""
    return tensor([[0.0, -9, lead] for lead in leads])


def test_rejection(tables):
    sets = {"own": with_leads(3, 3), "other": with_leads(3, 1, -1, -1), "uniform": with_leads(1)}
    id_test = data.Samples(with_leads(-1, -1, -1, 1), tensor([0, 0, 1, 0]), ("a", "b"))
    networks = {"own": identity(3), "": linear(torch.eye(3)[:2])}
    table = tables["rejection_table"](networks, with_leads(-1, 2), id_test, sets, resamples=2)
    assert values(table, "accuracy", "outliers") == {"own": 0.5, "": 0.75}
    assert values(table, "ood_rejection", "ood_set") == {"own": 1, "other": 0.5, "uniform": 1}
    assert values(table, "mean_ood_rejection") == 0.75  # noise is left out
    assert values(table, "unseen_ood_rejection") == 0.5
    assert values(table, "unseen_matched_rejection") == 0.25  # the threshold has moved to 2


def test_criterion(tables):
    def splits(train, validation, labelled=False):
        parts = [with_leads(*leads) for leads in (train, validation, validation)]
        labels = [torch.zeros(len(x)) if labelled else None for x in parts]
        return data.Splits(*map(data.Samples, parts, labels, [("a", "b")] * 3))

    task = splits([-1, -1], [-1, -1, -1, 1], labelled=True)
    candidates = {"own": splits([1, 1], [1, -1]), "other": splits([1], [-1, -1])}
    table = tables["criterion_table"]({"own": identity(3)}, task, candidates, gap_weight=2)
    assert (values(table, "id_gap"), values(table, "worst_ood_gap")) == (0.25, 1)
    assert values(table, "criterion") == 0.25 + 2 * (0.5 + 1) / 2


def sure(*gaps):
    """Logits of two classes, the first ahead by these gaps. A smaller gap is a higher score."""
    return tensor([[float(gap), 0] for gap in gaps])


def test_calibration(tables):
    id_test = data.Samples(sure(2, 4), tensor([0, 1]))
    sets = {"own": sure(0, 1), "other": sure(1, 3, 5, 5), "uniform": sure(9)}
    table = tables["calibration_table"]({"own": identity(2)}, id_test, sets, resamples=2)
    assert values(table, "accuracy") == 0.5
    assert values(table, "auroc", "ood_set") == {"own": 1, "other": 3 / 8, "uniform": 0}
    assert values(table, "unseen_fpr") == 3 / 4 and values(table, "unseen_auroc") == 3 / 8


def test_fgs(tables):
    """A step of α lowers the label's logit by α and raises the other by α."""
    clean = data.Samples(sure(1, 3), tensor([0, 0]), ("a", "b"))
    never, always = (linear([[1, 0], [0, 1], [0, 0]], [0, 0, bias]) for bias in (-9, 9))
    table = tables["fgs_table"](
        identity(2),
        {"good": always, "bad": never},
        identity(2),
        clean,
        sure(1),
        sure(6),
        most="good",
        least="bad",
        alphas=[0, 1],
        k=1,
        standardize=False,
    )
    errors = values(table, "error", "series", "alpha")
    assert [errors[series, 1] for series in ("vanilla", "least", "most")] == [0.5, 0.5, 0]
    assert errors["vanilla", 0] == 0
    distances = values(table, "cd", "series", "alpha")
    assert distances["fgs", 0] == 1 and distances["most-protective", 1] == 5
    assert distances["fgs", 1] == pytest.approx(math.sqrt(2))


@pytest.fixture
def confident():
    """A system that accepts when one logit is 4 ahead of the other."""
    network = identity(2)
    return {
        "msp": detectors.System(
            detectors.MaxSoftmax(network).calibrate(sure(4, 6), rule="papers"), network
        )
    }


def test_detection(tables, confident):
    id_test = data.Samples(sure(3, 5, 5, 7), tensor([0, 0, 1, 1]))
    sets = {"near": sure(1, 6), "far": sure(0, 0, 0, 0), "uniform": sure(9)}
    table = tables["detection_table"](confident, id_test, sets, resamples=2)
    assert (values(table, "accuracy"), values(table, "tpr")) == (0.5, 0.75)
    assert values(table, "fpr", "ood_set") == {"near": 0.5, "far": 0, "uniform": 1}
    assert values(table, "mean_fpr") == 0.25 and values(table, "auroc", "ood_set")["near"] == 5 / 8


def test_a_detector_without_a_threshold_is_named():
    system = detectors.System(detectors.Energy(identity(2)), identity(2))
    with pytest.raises(ValueError, match="mine has no threshold"):
        song.detection_table({"mine": system}, REFERENCE, CANDIDATES)


def test_attack_and_its_strength(tables, confident):
    """From equal logits, a budget of ε opens a gap of 2ε towards either target."""
    sets, options = {"flat": sure(0, 0, 0, 0)}, {"num_classes": 2, "steps": 20, "lambdas": [0]}
    for epsilon, success in [(1.9, 0), (2.1, 1)]:
        table = tables["attack_table"](confident, sets, epsilon=epsilon, resamples=2, **options)
        assert values(table, "clean_fpr") == 0
        assert values(table, "attacked_fpr") == values(table, "mean_ow_tsr") == success
    table = tables["strength_table"](confident, sets, epsilons=[2.1, 1.9], **options)
    assert values(table, "ow_tsr", "epsilon") == {1.9: 0, 2.1: 1}
    assert values(table, "lambda_ow_tsr", "epsilon", "attack_lambda") == {(2.1, 0): 1}


def test_pgd_accuracy_and_the_tradeoff(tables, confident):
    id_test = data.Samples(sure(1, 3, 5, 7), torch.zeros(4), ("a", "b"))
    assert (
        values(tables["pgd_accuracy_table"](confident, id_test, epsilon=1), "pgd_accuracy") == 0.75
    )
    timid = linear(torch.eye(2) / 2)  # it needs twice the gap to pass the same threshold
    systems = {"msp": (detectors.MaxSoftmax(timid).calibrate(sure(8), rule="papers"), timid)}
    table = tables["tradeoff_table"](
        {0: confident, 0.5: systems},
        id_test,
        {"near": sure(5, 9)},
        pgd_test=id_test,
        attack_sets={"flat": sure(0, 0)},
        epsilon=2.1,
        steps=20,
        resamples=2,
    )
    assert values(table, "mean_fpr", "training_epsilon") == {0: 1, 0.5: 0.5}
    assert values(table, "mean_ow_tsr", "training_epsilon") == {0: 1, 0.5: 0}
    assert values(table, "pgd_accuracy", "training_epsilon") == {0: 0.5, 0.5: 0.5}


def test_whitebox(tables):
    """The dustbin never wins, so only the gap of 1 or 3 between the two classes must be closed."""
    a_cnn = linear([[1, 0], [0, 1], [0, 0]], [0, 0, -9])
    id_test = data.Samples(sure(1, 3), tensor([0, 0]), ("a", "b"))
    table = tables["whitebox_table"](
        {"own": a_cnn}, identity(2), tensor([[-5.0, -5]]), id_test, None, epsilons=[0, 1, 2]
    )
    for metric in ("blackbox_id", "whitebox_id"):
        assert values(table, metric, "epsilon") == {0: 0, 1: 0.5, 2: 1}


class Roughness(detectors.Detector):
    """Its network returns the pixels. It accepts images of little contrast."""

    layers, threshold = (), 0.1

    def measure(self, logits, features):
        return logits.amax(1) - logits.amin(1)


SMOOTHNESS = {"smooth": detectors.System(Roughness(nn.Flatten()), nn.Flatten())}


def test_only_the_resize_without_antialiasing_turns_fine_stripes_into_false_ones(tables):
    stripes = (torch.arange(63) % 2).expand(1, 3, 63, 63).float()
    images = torch.cat([stripes, torch.zeros_like(stripes)])
    for large in (images, (255 * images).byte()):
        table = tables["resizing_table"](SMOOTHNESS, {"stripes": large}, size=9, resamples=2)
        assert (values(table, "antialiased_fpr"), values(table, "aliased_fpr")) == (1, 0.5)
        assert values(table, "fpr_change") == -0.5


def test_the_dial_fades_the_false_stripes(tables):
    """Aliased, their contrast is 1. Antialiased it is about 0.02, so it is 0.1 near 0.92."""
    stripes = (torch.arange(63) % 2).expand(1, 3, 63, 63).float()
    flat = torch.zeros(4, 3, 9, 9)
    for large in (stripes, (255 * stripes).byte()):
        table = tables["aliasing_table"](
            SMOOTHNESS, flat, {"stripes": large}, shares=[0, 0.8, 0.95, 1], resamples=2
        )
        assert values(table, "fpr", "antialiasing") == {0: 0, 0.8: 0, 0.95: 1, 1: 1}
        assert values(table, "tpr") == 1
    with pytest.raises(ValueError, match="between 0 and 1"):
        tables["aliasing_table"](SMOOTHNESS, flat, {"stripes": stripes}, shares=[2])


def test_roughness(tables):
    """Steps of 10 and 30 have a roughness of 20 / 20. Steps of 61 and -19 have 80 / 40."""
    uneven = tensor([0, 10, 40, 50, 80, 90, 120, 130, 160]).byte().expand(20, 3, 9, 9)
    columns = torch.arange(63)
    striped_slope = (3 * columns + 40 * (columns % 2)).byte().expand(1, 3, 63, 63)
    table = tables["roughness_table"](
        uneven, uneven, {"slope": striped_slope}, shares=[0, 1], resamples=2
    )
    assert values(table, "fpr", "antialiasing") == {0: 0, 1: 1}
    assert values(table, "auroc", "antialiasing") == {0: 1, 1: 0}
    assert values(table, "tpr") == 1


def test_corruption(tables):
    """A grey image stays flat under blur, and noise makes it rough."""
    grey = torch.full((2, 3, 32, 32), 0.5)
    table = tables["corruption_table"](SMOOTHNESS, {"grey": grey}, severities=[4, 5], resamples=2)
    changes = values(table, "fpr_change", "corruption")
    assert (changes["gaussian_blur"], changes["gaussian_noise"], len(changes)) == (0, -1, 22)
    by_group = values(table, "group_fpr", "group")
    assert by_group["clean"] == by_group["blurring"] == 1
    noises = [changes[name] for name in corruptions.GROUPS["noise"]]
    assert by_group["noise"] == pytest.approx(1 + sum(noises) / len(noises))
    assert values(table, "severity_fpr", "corruption", "severity")["gaussian_noise", 4] == 0


def test_mixing(tables):
    points = torch.rand(30, 2, generator=torch.Generator().manual_seed(0))
    sets = {"far": points + 5, "uniform": points}
    table = tables["mixing_table"]({"apart": identity(2)}, points, sets, points=4)
    assert values(table, "separability") == 1  # the noise, which lies on the ID data, is left out
    drawn = values(table, "tsne_x", "ood_set", "point")
    assert list(drawn) == [(name, point) for name in ("ID", *sets) for point in range(4)]


def test_composition(tables):
    moons = data.moons(200)
    vanilla = training.train(models.build("mlp", 2), moons, epochs=10)
    ring, heap = (data.moon_outliers(layout, 40).inputs for layout in ("surrounding", "collapsed"))
    table = tables["composition_table"](
        vanilla,
        data.Splits(moons, data.moons(100, seed=1), data.moons(100, seed=2)),
        moons,
        {"ring": ring, "heap": heap, "far heap": heap + 1},
        {"heap": heap},
        {},
        count=20,
        recipe=training.Recipe(epochs=1),
        resamples=2,
    )
    shares = values(table, "source_share", "outliers", "strategy")
    assert {shares["heap", strategy] for strategy in beyond.selection.STRATEGIES} == {0}
    assert shares["ring", "single"] == 1 and 0 < shares["ring", "random"] < 1
    coverages = values(table, "cr", "strategy")
    assert coverages["greedy"] == max(coverages.values()) > coverages["random"]
    assert set(table.query("metric == 'id_like'")["n"]) == {20}


def test_a_cached_table_is_the_same_table(digits, classifier):
    arguments = (classifier, digits.train[:50], {"noise": digits.test_set("uniform").inputs[:20]})
    direct = abbasi.protection_table(*arguments)
    for _ in range(2):
        pd.testing.assert_frame_equal(
            experiments.cached(abbasi.protection_table)(*arguments), direct
        )


def test_transfer(tables):
    clean = data.Samples(sure(1, 3), tensor([0, 0]), ("a", "b"))
    wary = linear([[1, 0], [0, 1], [0, 0]], [0, 0, 1.5])  # it rejects unless a logit is above 1.5
    networks = {"": identity(2), "own": wary}
    table = tables["transfer_table"](networks, identity(2), clean, alphas=[1, 2])
    errors = {("", 1): 0.5, ("", 2): 1, ("own", 1): 0, ("own", 2): 1}
    assert values(table, "error", "outliers", "alpha") == errors
    assert values(table, "rejection", "outliers", "alpha")["own", 1] == 0.5


def test_tuning(tables, confident):
    network = identity(2)
    odin = detectors.ODIN(network, temperature=10, epsilon=0.5)
    points = data.moons(20)
    mahalanobis = detectors.Mahalanobis(network, layers="last", epsilon=0.25)
    mahalanobis.fit(points.inputs, points.labels)
    systems = confident | {"odin": (odin, network), "mahalanobis": (mahalanobis, network)}
    table = tables["tuning_table"](systems)
    assert values(table, "temperature", "detector") == {"odin": 10}
    assert values(table, "input_step", "detector") == {"odin": 0.5, "mahalanobis": 0.25}
    assert values(table, "layer_weight", "layer") == {"last": 1}


def test_frontier(tables, confident):
    """Of four ID inputs, the first is right but turned away, and the last two are wrong."""
    id_test = data.Samples(sure(3, 5, 5, 7), tensor([0, 0, 1, 1]), ("a", "b"))
    sets = {"near": sure(0, 0, 9, 9)}
    options = {"attack_samples": 2, "steps": 20, "lambdas": [0], "resamples": 2}
    for epsilon, success in [(1.9, 0), (2.1, 1)]:
        table = tables["frontier_table"](confident, id_test, sets, epsilon=epsilon, **options)
        assert (values(table, "accuracy"), values(table, "system_accuracy")) == (0.5, 0.25)
        assert (values(table, "mean_fpr"), values(table, "mean_ow_tsr")) == (0.5, success)
        assert values(table, "mean_worst_fpr") == success


def test_the_worst_target_is_the_class_that_outliers_lean_to(tables, confident):
    """Each OOD input is accepted as the second class, and each ID one is barely accepted."""
    id_test = data.Samples(sure(6.5, 6.5, 6.5, 20), torch.zeros(4), ("a", "b"))
    sets = {"leaning": sure(*[-9] * 20)}
    options = {"epsilon": 2, "steps": 20, "lambdas": [0], "resamples": 2}
    table = tables["frontier_table"](confident, id_test, sets, **options)
    assert 0.2 < values(table, "mean_ow_tsr") < 0.8
    assert values(table, "mean_worst_target_ow_tsr") == 1
    assert (values(table, "tpr"), values(table, "attacked_tpr")) == (1, 0.25)


class Masked(nn.Module):
    """The identity, but with a gradient that points the wrong way."""

    def forward(self, x):
        return 2 * x.detach() - x


def test_breaking_sees_through_a_masked_gradient(tables, confident):
    masked = detectors.System(
        detectors.MaxSoftmax(Masked()).calibrate(sure(4, 6), rule="papers"), Masked()
    )
    id_test = data.Samples(sure(3, 5, 7, 20), torch.zeros(4), ("a", "b"))
    options = {"epsilon": 2.1, "steps": 20, "lambdas": [0], "queries": 100, "resamples": 2}

    def break_it(system):
        surrogates = [confident["msp"]]
        sets = {"flat": sure(0, 0, 0, 0)}
        return tables["breaking_table"](system, surrogates, id_test, sets, **options)

    successes = values(break_it(masked), "mean_ow_tsr", "attack")
    assert successes.pop("unbounded") < 1
    assert successes == {
        "standard": 0,
        "longer": 0,
        "gradient-free": 1,
        "transfer": 1,
        "worst-case": 1,
    }
    honest = break_it(confident["msp"])
    assert set(values(honest, "mean_ow_tsr", "attack").values()) == {1}
    assert (values(honest, "tpr"), values(honest, "attacked_tpr")) == (0.75, 0.25)


def test_every_pool_is_judged_on_every_set_and_the_one_that_surrounds_protects(tables):
    moons = data.moons(200)
    vanilla = training.train(models.build("mlp", 2), moons, epochs=10)
    ring, heap = (data.moon_outliers(layout, 80).inputs for layout in ("surrounding", "collapsed"))
    pools = [
        beyond.pools.Pool(ring[:40], "ring", 9, "aliased", "choosing"),
        beyond.pools.Pool(heap[:40], "heap", 1, "aliased", "choosing"),
    ]
    table = tables["pool_table"](
        vanilla,
        data.Splits(moons, data.moons(100, seed=1), data.moons(100, seed=2)),
        moons,
        pools,
        {"near": ring[40:50], "far": ring[50:]},
        recipe=training.Recipe(epochs=40, learning_rate=0.01),
        outlier_ratio=0.5,
    )
    fpr = values(table, "fpr", "pool", "ood_set")
    means = values(table, "mean_fpr", "pool")
    for pool in (0, 1):
        assert means[pool] == pytest.approx((fpr[pool, "near"] + fpr[pool, "far"]) / 2)
    assert means[0] < means[1]
    for predictor in ("cr", "trial_gain"):
        by_pool = values(table, predictor, "pool")
        assert by_pool[0] > by_pool[1]
    assert values(table, "class_count", "pool") == {0: 9, 1: 1}
    confidence = vanilla(heap[:40]).softmax(1).amax(1).mean().item()
    assert values(table, "mean_confidence", "pool")[1] == pytest.approx(confidence, abs=1e-5)


def measured_pools(sources, **columns):
    """Rows as `pool_table` gives them, from a list for each metric."""
    return pd.DataFrame(
        {"pool": pool, "sources": source, "ood_set": "", "metric": name, "value": by_pool[pool]}
        for name, by_pool in columns.items()
        for pool, source in enumerate(sources)
    )


def test_the_best_rule_is_chosen_on_one_half_and_only_scored_on_the_other():
    """The count of classes is perfect on the choosing half alone, and P on the confirming one."""
    rng = np.random.default_rng(0)
    fpr = np.arange(8)
    halves = []
    for task, (half, sign) in itertools.product("xy", [("choosing", 1), ("confirming", -1)]):
        merits = {name: rng.random(8) for name in beyond.picking.CHEAP}
        merits |= {"class_count": -sign * fpr, "protectiveness": sign * fpr, "trial_gain": -fpr}
        halves.append(
            measured_pools("aabbccdd", mean_fpr=fpr, **merits).assign(task=task, half=half)
        )
    table = beyond.confirmation_table(pd.concat(halves), resamples=5)
    assert values(table, "correlation", "task", "predictor") == pytest.approx(
        {(task, "class_count"): -1 for task in "xy"} | {(task, "trial_gain"): 1 for task in "xy"}
    )


def test_within_and_between_sources_can_disagree():
    """SE orders each source's pools rightly, and the sources backwards."""
    measured = measured_pools("aaabbb", se=[1, 2, 3, 11, 12, 13], mean_fpr=[3, 2, 1, 13, 12, 11])
    table = beyond.predictor_table(measured, resamples=100)
    assert (values(table, "within"), values(table, "between")) == pytest.approx((1, -1))
    overall = table.set_index("metric").loc["correlation"]
    assert overall["value"] < 0 and overall["high"] == pytest.approx(1)  # one source, drawn twice
    with pytest.raises(ValueError, match="equally many"):
        beyond.predictor_table(measured.query("pool > 0"))


def test_one_judging_set_can_stand_in_for_the_mean():
    mean = measured_pools("aabb", se=[1, 2, 3, 4], mean_fpr=[4, 3, 2, 1])
    on_one = measured_pools("aabb", fpr=[1, 2, 3, 4]).assign(ood_set="far")
    table = beyond.predictor_table(pd.concat([mean, on_one]), ood_set="far", resamples=2)
    assert values(table, "correlation") == pytest.approx(-1)


def test_predictors_agree_with_scipy_and_with_trying_every_choice(tables):
    rng = np.random.default_rng(0)
    seeds = [{name: rng.random(8) for name in ["cr", "cd", "mean_fpr"]} for _ in range(2)]
    for seed in seeds:
        seed["class_count"] = np.array([1, 1, 2, 2, 2, 5, 9, 9])
    measured = pd.concat(
        measured_pools("abababab", **seed).assign(seed=number) for number, seed in enumerate(seeds)
    )
    table = tables["predictor_table"](measured, candidates=3, resamples=20)

    def regret(merit, fpr):
        losses = []
        for few in map(list, itertools.combinations(range(8), 3)):
            picked = fpr[few][merit[few] == merit[few].max()]
            losses.append(picked.mean() - fpr[few].min())
        return np.mean(losses)

    blind = np.mean([regret(np.zeros(8), seed["mean_fpr"]) for seed in seeds])
    for name, sign in [("cr", 1), ("cd", -1), ("class_count", 1)]:
        pairs = [(sign * seed[name], seed["mean_fpr"]) for seed in seeds]
        spearman = np.mean([stats.spearmanr(merit, -fpr).statistic for merit, fpr in pairs])
        assert values(table, "correlation", "predictor")[name] == pytest.approx(spearman)
        expected = np.mean([regret(*pair) for pair in pairs])
        assert values(table, "regret", "predictor")[name] == pytest.approx(expected)
        assert values(table, "gain", "predictor")[name] == pytest.approx(blind - expected)
