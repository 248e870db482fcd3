"""Tables 1, 2 and 6 of Song et al.: each detector on clean OOD inputs."""

from torch import Tensor

from oodlib.experiments import methods, pipelines, rows
from oodlib.experiments.lab import Lab, is_natural
from oodlib.experiments.rejection import id_outcomes

WITH_CLASSIFIER = [name for name, method in methods.SIX.items() if not method.standalone]


def shares(lab: Lab, metric: str, hits: dict[str, Tensor]) -> list[rows.Row]:
    """A share for each OOD set, and their mean over the sets that are not noise."""
    natural = [hits[name] for name in hits if is_natural(name)]
    mean = rows.mean_share(f"mean_{metric}", natural, lab.settings.resamples)
    each = [{"ood_set": name} | rows.share(metric, found) for name, found in hits.items()]
    return each + rows.about(mean, ood_set="")


def clean(lab: Lab, choice: methods.Choice, training_epsilon: float = 0) -> list[rows.Row]:
    """One detector's rates at the threshold that the ID validation data gave it."""
    s, sets = lab.settings, lab.test_sets
    detector, model = pipelines.pipeline(lab, choice, training_epsilon=training_epsilon)
    test, threshold = lab.task.test.draw(2 * s.test_samples), detector.threshold
    assert threshold is not None
    inside = detector.score(test.inputs)
    outside = {name: detector.score(samples.inputs) for name, samples in sets.items()}

    table = [id_outcomes(lab, model, test)[0], rows.share("tpr", inside <= threshold)]
    table += shares(lab, "fpr", {name: scores <= threshold for name, scores in outside.items()})
    for name, scores in outside.items():
        table.append({"ood_set": name} | rows.auroc(inside, scores, s.resamples))
    return pipelines.about(table, choice, ood_set="")


def architecture(lab: Lab, choice: methods.Choice) -> list[rows.Row]:
    """The same on the second network."""
    s = lab.settings
    return clean(lab.replace(network=s.second_network, epochs=s.second_epochs), choice)
