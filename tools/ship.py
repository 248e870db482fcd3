"""Train one of the networks or detectors that come with oodlib, and put it into the package.

    python tools/ship.py NAME...

It needs the whole CIFAR-10. The weights are rounded to float16 before anything is measured. What a
file starts from, as the robust network starts from the natural one, is the shipped file.
"""

import argparse
import copy
import json
import tomllib
from functools import partial
from typing import Any

from torch import nn

from oodlib import detectors, experiments, models, training
from oodlib.experiments.lab import pipelines, shipping
from oodlib.models import shipped
from oodlib.models.saving import fingerprint

#: Each file's study in the thorough profile.
NETWORKS = {
    "fastnet-cifar10": "fastnet",
    "fastnet-wide-cifar10": "song",  # not shipped yet
    "fastnet-cifar10-robust": "robust",
}
DETECTORS = {f"{name}-cifar10": "fastnet" for name in ("mahalanobis", "autoencoder", "deep-svdd")}


def ship_network(name: str, lab: experiments.Lab) -> tuple[nn.Module, str]:
    """Write a classifier's file. Returns it as it is read back, and its training."""
    settings = lab.settings
    objective: training.Objective = training.Plain()
    start = None
    if name.endswith("-robust"):
        objective = training.Adversarial(epsilon=settings.epsilon, steps=settings.training_steps)
        start = models.load(shipped.path(name.removesuffix("-robust")))
        lab = pipelines._hardening(lab)
    models.save(lab.train(objective, start=start).half(), shipped.path(name))
    _, recipe = lab._plan(start, 0)
    return models.load(shipped.path(name)), shipping.of_network(lab, objective, recipe, start, 0)


def ship_detector(name: str, lab: experiments.Lab) -> tuple[nn.Module, str]:
    """Write a detector's file. Returns its network, and its training."""
    method = name.removesuffix("-cifar10")
    lab.vanilla = partial(models.pretrained, "fastnet-cifar10")  # type: ignore[method-assign]
    detector = experiments.pipeline(lab, method).detector
    detector.model = copy.deepcopy(detector.model).half().float()
    detector.calibrate(lab.task.validation.inputs)
    detector.model.half()
    detector.save(shipped.path(name))
    count = lab.settings.fit_samples
    options = pipelines._options(lab, method, count)
    description = shipping.of_detector(lab, type(detector), options, count)
    return detectors.load(shipped.path(name)).model, description


def add_to_index(section: str, name: str, entry: shipped.Shipped) -> None:
    """Put one entry into index.toml, in the place of any earlier one."""
    path = shipped.FOLDER / "index.toml"
    index: dict[str, Any] = tomllib.loads(path.read_text("utf-8"))
    index[section][name] = vars(entry)
    lines = ["# Written by tools/ship.py. The fields are those of `Shipped`."]
    for heading, entries in index.items():
        lines += ["", f"[{heading}]"]
        for own_name, fields in entries.items():
            lines += ["", f"[{heading}.{own_name}]"]
            lines += [f"{field} = {json.dumps(value)}" for field, value in fields.items()]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def ship(name: str) -> None:
    """Train one file's network, whether or not it is shipped already, and list it."""
    is_network = name in NETWORKS
    lab = experiments.configure((NETWORKS | DETECTORS)[name], profile="thorough", retrain=True)
    network, description = ship_network(name, lab) if is_network else ship_detector(name, lab)
    entry = shipped.Shipped(
        architecture=str(lab.settings.network) if is_network else name.removesuffix("-cifar10"),
        task=lab.task_name,
        size=lab.settings.size,
        trained_on=lab.task.train.fingerprint(),
        weights=fingerprint(network.state_dict()),
        training=description,
    )
    add_to_index("networks" if is_network else "detectors", name, entry)
    print(f"Wrote {shipped.path(name)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="+", choices=[*NETWORKS, *DETECTORS])
    for chosen in parser.parse_args().names:
        ship(chosen)
