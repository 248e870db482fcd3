"""Write the files in this folder, and the answers that go with them.

Run it with oodlib at commit 96bafe4, and with no other. The files stand for those that people
already have, so a failing test is never a reason to write them again.

    git worktree add ../release 96bafe4
    PYTHONPATH=../release python tests/released/files/make.py

`test_files.py` borrows the definitions above `main`, which use public names alone.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import safetensors.torch
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from oodlib import data, detectors, experiments, models, training

HERE = Path(__file__).parent
NORMALIZATION = {"mean": [0.4], "std": [0.25]}
RECIPE = training.Recipe(epochs=3, batch_size=6, learning_rate=0.02)  # two steps an epoch
STEPS_BEFORE_THE_CHECKPOINT = 4


class ShiftedKNN(detectors.KNN):
    """A user's subclass of a built-in detector, with attributes of its own."""

    def learn(self, x, y):
        super().learn(x, y)
        self.shift = models.logits(self.model, x).double().mean(0)
        self.factors = [2.0, (0.5, torch.tensor(3.0))]

    def measure(self, logits, features):
        factor = self.factors[0] * self.factors[1][0] * self.factors[1][1]
        return factor * super().measure(logits, features) - (logits - self.shift).amax(1)


def foreign_model():
    """A classifier that is none of ours. Its weights are exact in binary, so equal everywhere."""
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 3, bias=False))
    model[1].weight.data = (torch.arange(192.0).view(3, 64) % 7 - 3) / 16
    return model


def trainings(inputs):
    """The arguments of `training.train`, by the name of the checkpoint that each left behind.

    They start from files, as a checkpoint fits only the very same starting weights.
    """
    outliers = data.Samples(inputs["far_points"])
    objectives = {
        "plain": training.Plain(),
        "dustbin": training.Dustbin(outliers, weight=2.0),
        "uniform": training.Uniform(outliers, ratio=0.5),
        "adversarial": training.Adversarial(training.Entropic(outliers), epsilon=0.05, steps=2),
    }
    arguments = {}
    for name, objective in objectives.items():
        start = "mlp-dustbin" if name == "dustbin" else "mlp"
        arguments[name] = {
            "model": models.load(HERE / f"model-{start}.safetensors"),
            "samples": data.Samples(inputs["points"], inputs["point_labels"]),
            "objective": objective,
            "recipe": RECIPE,
            "seed": 1,
            "device": "cpu",
        }
    return arguments


def layout(architecture):
    """A hash of the names and shapes under which an architecture's weights are stored."""
    with torch.device("meta"):
        weights = models.build(architecture, 3).state_dict()
    shapes = sorted((name, list(weight.shape)) for name, weight in weights.items())
    return hashlib.sha256(json.dumps(shapes).encode()).hexdigest()[:16]


def make_inputs():
    """Grey 8 px images whose class is their brightness, outliers, and points in the plane."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(60) % 3
    grain = torch.randint(120, (60, 1, 8, 8), generator=generator)
    images = (grain + 60 * labels.view(-1, 1, 1, 1)).byte()
    outliers = 255 * torch.randint(2, (14, 1, 8, 8), generator=generator).byte()
    point_labels = torch.arange(12) % 2
    training_inputs = {"images": images, "labels": labels, "outliers": outliers[:12]}
    kept_inputs = {
        "queries": torch.cat([images[:2], outliers[12:]]),
        "points": torch.randn(12, 2, generator=generator) + point_labels[:, None],
        "point_labels": point_labels,
        "far_points": 4 * torch.randn(6, 2, generator=generator),
    }
    safetensors.torch.save_file(kept_inputs, HERE / "inputs.safetensors")
    return training_inputs | kept_inputs


def make_models(inputs):
    images = data.Samples(inputs["images"][:48], inputs["labels"][:48], ("dark", "grey", "pâle"))
    points = data.Samples(inputs["points"], inputs["point_labels"])
    cnn = models.build("tiny-cnn", 3, channels=1, width=2)
    mlp = models.build("mlp", 2, width=4)
    jobs = {
        "cnn": (cnn, images, training.Plain(), "queries"),
        "cnn-dustbin": (cnn, images, training.Dustbin(inputs["outliers"]), "queries"),
        "mlp": (mlp, points, training.Plain(), "far_points"),
        "mlp-dustbin": (mlp, points, training.Dustbin(inputs["far_points"]), "far_points"),
    }
    answers = {}
    for name, (untrained, samples, objective, queries) in jobs.items():
        model = training.train(untrained, samples, objective=objective, epochs=20, device="cpu")
        models.save(model, HERE / f"model-{name}.safetensors")
        described = ("architecture", "options", "num_classes", "dustbin", "classes", "input_shape")
        answers[name] = {
            "queries": queries,
            "logits": models.logits(model, inputs[queries], device="cpu").tolist(),
            "attributes": {key: getattr(model, key) for key in (*described, "trained_on")},
        }
    return answers


def make_detectors(inputs):
    model = models.load(HERE / "model-cnn.safetensors")
    foreign = detectors.Energy(models.wrap(foreign_model(), **NORMALIZATION))
    foreign.preprocessing = {"normalization": NORMALIZATION}
    unfitted = {
        "max-softmax": detectors.MaxSoftmax(model),
        "energy": detectors.Energy(model),
        "odin": detectors.ODIN(model, temperature=(2, 10), epsilon=(0.01, 0.02)),
        "dustbin": detectors.Dustbin(models.load(HERE / "model-cnn-dustbin.safetensors")),
        "mahalanobis": detectors.Mahalanobis(model, epsilon=(0.001, 0.002)),
        "mahalanobis-last": detectors.Mahalanobis(model, layers="last", unit_norm=True, epsilon=0),
        "knn": detectors.KNN(model, k=3),
        "autoencoder": detectors.Autoencoder(epochs=2),
        "deep-svdd": detectors.DeepSVDD(epochs=1, pretrain_epochs=1, width=1),
        "foreign": foreign,
        "subclass": ShiftedKNN(model, k=2, layers="block2"),
    }
    x, y = inputs["images"], inputs["labels"]
    answers = {}
    for name, detector in unfitted.items():
        detector.fit(
            x[:48], y[:48], validation_inputs=x[48:], validation_outliers=inputs["outliers"]
        )
        detector.calibrate(x[48:])
        detector.save(HERE / f"detector-{name}.safetensors")
        documented = ("threshold", "spread", "layers", "input_shape", "preprocessing")
        documented += ("temperature", "epsilon")
        answers[name] = {
            "class": type(detector).__name__,
            "scores": detector.score(inputs["queries"]).tolist(),
            "distances": detector.distance(inputs["queries"]).tolist(),
            "attributes": {
                key: getattr(detector, key) for key in documented if hasattr(detector, key)
            },
        }
    return answers


def interrupt(arguments, checkpoint):
    """Train until the checkpoint has been written, and stop as Ctrl-C would."""
    steps = []

    def count(*_):
        if len(steps) == STEPS_BEFORE_THE_CHECKPOINT:
            raise KeyboardInterrupt
        steps.append(None)

    checkpoint.unlink(missing_ok=True)
    with register_optimizer_step_pre_hook(count), suppress(KeyboardInterrupt):
        training.train(**arguments, checkpoint=checkpoint)


def make_checkpoints(inputs):
    training.checkpoints.PAUSE = 0  # save after every epoch, however short
    answers = {}
    for name, arguments in trainings(inputs).items():
        interrupt(arguments, HERE / f"checkpoint-{name}.pt")
        weights = training.train(**arguments).state_dict()
        answers[name] = {key: weight.flatten().tolist() for key, weight in weights.items()}
    return answers


def make_record(records):
    lab = experiments.configure("moons", epochs=5, outlier_samples=20, device="cpu")
    table = experiments.run("moons", lab)
    path = records.write("moons", lab, table, 0.0, HERE)
    return {
        "path": path.relative_to(HERE).as_posix(),
        "columns": records.read(path).table.to_dict("list"),
    }


def main():
    from oodlib.experiments import records  # later commits have no such module, and stop here

    inputs = make_inputs()
    answers = {
        "layouts": {architecture: layout(architecture) for architecture in models.NAMES},
        "models": make_models(inputs),
        "detectors": make_detectors(inputs),
        "checkpoints": make_checkpoints(inputs),
        "record": make_record(records),
    }
    (HERE / "answers.json").write_text(json.dumps(answers, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
