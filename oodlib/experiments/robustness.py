"""Tables 4, 5 and 7 and Fig. 2 of Song et al.: what adversarial training gains and costs."""

import torch

from oodlib import attacks, models
from oodlib.data.samples import labels_of
from oodlib.experiments import attack, detection, methods, pipelines, rows
from oodlib.experiments.lab import Lab, is_natural

PGD_STEPS = 20
NEIGHBOURS, FOLDS = 10, 5
POINTS = 80  # of each set, in the t-SNE


def _pgd_accuracy(lab: Lab, choice: methods.Choice, training_epsilon: float) -> list[rows.Row]:
    """The share of ID test inputs that stay correct under untargeted PGD-20."""
    s, network = lab.settings, methods.find(choice).network

    def measure() -> rows.Row:
        model = pipelines.classifier(lab, network, training_epsilon)
        test = lab.task.test.draw(s.pgd_samples)
        options: dict = {"epsilon": s.epsilon, "steps": PGD_STEPS, "seed": s.seed}
        x = attacks.pgd(model, test.inputs, labels_of(test), **options, device=s.device)
        predictions = models.logits(model, x, device=s.device).argmax(1)
        return rows.share("pgd_accuracy", predictions == labels_of(test))

    measured = lab.once(("pgd", network, training_epsilon, s), measure)
    return pipelines.about([measured], choice, ood_set="")


def _clean(lab: Lab, choice: methods.Choice, training_epsilon: float) -> list[rows.Row]:
    found = detection.clean(lab, choice, training_epsilon)
    return found + _pgd_accuracy(lab, choice, training_epsilon)


def _both_sides(lab: Lab, choice: methods.Choice, training_epsilon: float) -> list[rows.Row]:
    """Clean detection, and the attack on the sets that are not noise."""
    sets = attack.victims(lab)
    sets = {name: x for name, x in sets.items() if is_natural(name)} or sets
    found = _clean(lab, choice, training_epsilon)
    return found + attack.attacked(lab, choice, sets, training_epsilon)


def robust(lab: Lab, training: str, choice: methods.Choice) -> list[rows.Row]:
    """Clean detection, with clean and PGD-20 accuracy, after "natural" or "robust" training."""
    epsilon = lab.settings.epsilon if training == "robust" else 0
    return rows.about(_clean(lab, choice, epsilon), training=training)


def robust_attack(lab: Lab, choice: methods.Choice) -> list[rows.Row]:
    """The end-to-end attack on an adversarially trained network."""
    return attack.attack(lab, choice, lab.settings.epsilon)


def tradeoff(lab: Lab, choice: methods.Choice, share: float) -> list[rows.Row]:
    """Clean FPR and OW-TSR after training at a share of ε. The attack's ε stays the same."""
    epsilon = share * lab.settings.epsilon
    return rows.about(_both_sides(lab, choice, epsilon), training_epsilon=epsilon)


def attacked_outliers(lab: Lab) -> list[rows.Row]:
    """Robust Outlier Exposure whose outliers are attacked in training too."""
    found = _both_sides(lab, "attacked-exposure", lab.settings.epsilon)
    return rows.about(found, training="robust")


def _separability(inside: torch.Tensor, outside: torch.Tensor, seed: int) -> list[rows.Row]:
    """The balanced accuracy of a cross-validated 10-NN classifier of ID against OOD."""
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.neighbors import KNeighborsClassifier

    count = min(len(inside), len(outside))  # with equal sides, plain accuracy is balanced
    if count < NEIGHBOURS:
        return []
    order = torch.randperm(len(outside), generator=torch.Generator().manual_seed(seed))
    x, y = torch.cat([inside[:count], outside[order[:count]]]), torch.arange(2 * count) >= count
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    guesses = cross_val_predict(KNeighborsClassifier(NEIGHBOURS), x.numpy(), y.numpy(), cv=folds)
    return [rows.share("separability", torch.from_numpy(guesses) == y)]


def mixing(lab: Lab) -> list[rows.Row]:
    """How well each network's features keep ID from OOD, and their t-SNE: a row a coordinate."""
    from sklearn.manifold import TSNE

    s, table = lab.settings, []
    sets = {"ID": lab.task.test.draw(s.test_samples)} | lab.test_sets
    count = min(POINTS, *map(len, sets.values()))
    for training, epsilon in (("natural", 0), ("robust", s.epsilon)):
        model = pipelines.classifier(lab, "plain", epsilon)
        features = {n: models.features(model, x.inputs, device=s.device) for n, x in sets.items()}
        points = torch.cat([f[:count] for f in features.values()]).numpy()
        plane = TSNE(perplexity=min(30, len(points) - 1), random_state=s.seed).fit_transform(points)
        inside = features.pop("ID")
        outside = [f for name, f in features.items() if is_natural(name)] or [*features.values()]
        found = rows.about(_separability(inside, torch.cat(outside), s.seed), ood_set="", point=0)
        for index, (x, y) in enumerate(plane):
            measured = [rows.row("tsne_x", x, 1), rows.row("tsne_y", y, 1)]
            found += rows.about(measured, ood_set=list(sets)[index // count], point=index % count)
        table += rows.about(found, training=training)
    return table
