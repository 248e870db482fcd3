"""Train one of the networks or detectors that come with oodlib, and put it into the package.

    python tools/ship.py NAME...

It needs the whole image sets. The weights are rounded to float16 before anything is measured. What
a file starts from, as the robust network starts from the natural one, is the shipped file.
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

A_CNN_SETS = ("cifar100-disjoint", "gtsrb10", "tiny-imagenet", "intel-scenes", "gaussian")
#: Each file's study in the thorough profile.
NETWORKS = {
    "fastnet-cifar10": "abbasi",
    "fastnet-cifar10-surrogate": "abbasi",
    **{f"fastnet-cifar10-dustbin-{name}": "abbasi" for name in A_CNN_SETS},
    "fastnet-cifar10-robust": "fastnet",
    "fastnet-wide-cifar10": "song",
    "fastnet-wide-cifar10-agnostophobia": "song",
    "fastnet-wide-cifar10-exposed": "song",
}
DETECTORS = {f"{name}-cifar10": "fastnet" for name in ("mahalanobis", "autoencoder", "deep-svdd")}


def objective_of(kind: str, lab: experiments.Lab) -> training.Objective:
    """The loss of the network whose name ends in `kind`."""
    if kind.startswith("dustbin-"):
        return training.Dustbin(lab.candidates[kind.removeprefix("dustbin-")].train, **lab.mix)
    if kind == "robust":
        return training.Adversarial(epsilon=lab.settings.epsilon, steps=lab.settings.training_steps)
    kinds: dict[str, Any] = {"agnostophobia": "entropic", "exposed": "exposed"}
    return pipelines._objective(lab, kinds.get(kind, "plain"))


def ship_network(name: str, lab: experiments.Lab) -> tuple[nn.Module, str]:
    """Write a classifier's file. Returns it as it is read back, and its training."""
    base, _, kind = name.partition("-cifar10-")
    objective = objective_of(kind, lab)
    start = models.pretrained(f"{base}-cifar10") if kind in ("robust", "exposed") else None
    seed = 1 if kind == "surrogate" else 0
    if kind == "robust":
        lab = pipelines._hardening(lab)
    models.save(lab.train(objective, start=start, seed=seed).half(), shipped.path(name))
    _, recipe = lab._plan(start, seed)
    description = shipping.of_network(lab, objective, recipe, start, seed)
    return models.load(shipped.path(name)), description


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
