"""Fig. 5 of Abbasi et al.: black-box FGS examples of growing size α."""

from torch import Tensor, nn

from oodlib import coverage, data, models
from oodlib.attacks import gradient_sign
from oodlib.data.samples import labels_of
from oodlib.experiments import rows
from oodlib.experiments.lab import Lab
from oodlib.experiments.protection import extremes
from oodlib.experiments.rejection import a_cnn, id_outcomes


def surrogate(lab: Lab) -> nn.Module:
    """The attacker's own vanilla network: the same recipe and data, another seed."""
    return lab.train(seed=0 if lab.settings.seed else 1)  # a run of several seeds has it anyway


def fgs(lab: Lab) -> list[rows.Row]:
    """For each α: three networks' rates on the examples, and the examples' CD."""
    s, samples = lab.settings, lab.task.train
    most, least = extremes(lab)
    vanilla = lab.vanilla()
    victims = [
        ("vanilla", "", vanilla),
        ("most", most, a_cnn(lab, most)),
        ("least", least, a_cnn(lab, least)),
    ]
    # The attacked images are kept out of the reference: each would be its own nearest neighbour.
    count = min(s.attack_samples, len(samples) // 2)
    drawn = samples.draw(count + s.reference_samples, seed=s.seed)
    attacked, labels = drawn[:count].inputs, labels_of(drawn[:count])
    reference = models.features(vanilla, drawn[count:].inputs, device=s.device)

    def distance(metric: str, x: Tensor) -> list[rows.Row]:
        embedded = models.embed(vanilla, x, device=s.device)
        classes = len(samples.classes)
        measured = coverage.measure(reference, *embedded, classes, k=s.k, standardize=s.standardize)
        return [rows.row(metric, measured.cd, len(x))]

    signs = gradient_sign.loss_gradient_signs(surrogate(lab), attacked, labels, device=s.device)
    outlier_cd, table = distance("cd", lab.candidates[most].train.inputs), []
    for alpha in sorted(
        {round(s.epsilon * i / s.alpha_count, 9) for i in range(s.alpha_count + 1)}
    ):
        examples = data.Samples(gradient_sign.step(attacked, signs, alpha), labels, samples.classes)
        for series, name, model in victims:
            measured = id_outcomes(lab, model, examples)
            table += rows.about(measured, series=series, outliers=name, alpha=alpha)
        table += rows.about(distance("cd", examples.inputs), series="fgs", outliers="", alpha=alpha)
        table += rows.about(outlier_cd, series="most-protective", outliers=most, alpha=alpha)
    return table
