"""Write the files whose names begin with "a424b8b-", and the answers that go with them.

Run it with oodlib at commit a424b8b, as `make.py` describes. These are version 2 of each format.
They start from that script's networks and inputs, and include the detectors that it lacks.
"""

import json
import runpy
import shutil
from pathlib import Path

import safetensors.torch
import torch

import oodlib
from oodlib import detectors, models, training

HERE = Path(__file__).parent
EARLIER = runpy.run_path(str(HERE / "make.py"))
RELEASE = "a424b8b"


def make_detectors(model, inputs):
    unfitted = {
        "odin": detectors.ODIN(model, temperature=(2, 10), epsilon=(0.01, 0.02)),
        "mahalanobis": detectors.Mahalanobis(model, epsilon=(0.001, 0.002)),
        "max-logit": detectors.MaxLogit(model),
        "gen": detectors.GEN(model, gamma=0.2, top=2),
        "vim": detectors.ViM(model, dimensions=1),
        "react": detectors.ReAct(model),
        "scale": detectors.SCALE(model, percentile=0.5),
        "fdbd": detectors.FDBD(model),
        "relative": detectors.RelativeMahalanobis(model),
        "autoencoder": detectors.Autoencoder(epochs=2),
        "embeddings": detectors.KNN(None, k=3),
    }
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(60) % 3
    images = torch.randint(120, (60, 1, 8, 8), generator=generator) + 60 * y.view(-1, 1, 1, 1)
    points = torch.randn(60, 2, generator=generator)
    answers = {}
    for name, detector in unfitted.items():
        x, queries = (points, "far_points") if name == "embeddings" else (images.byte(), "queries")
        detector.fit(x[:40], y[:40], validation_inputs=x[40:], validation_outliers=x[:12] // 4)
        detector.calibrate(x[40:]).save(HERE / f"{RELEASE}-detector-{name}.safetensors")
        answers[name] = {
            "class": type(detector).__name__,
            "queries": queries,
            "scores": detector.score(inputs[queries]).tolist(),
            "distances": detector.distance(inputs[queries]).tolist(),
            "p_values": detector.p_values(inputs[queries]).tolist(),
            "attributes": {"threshold": detector.threshold, "spread": detector.spread},
        }
    return answers


def main():
    assert detectors.saving.VERSION == 2
    inputs = safetensors.torch.load((HERE / "inputs.safetensors").read_bytes())
    model = models.load(HERE / "model-cnn.safetensors")
    models.save(model, HERE / f"{RELEASE}-model-cnn.safetensors")

    training.checkpoints.PAUSE = 0  # save after every epoch, however short
    arguments = EARLIER["trainings"](inputs)["adversarial"]
    EARLIER["interrupt"](arguments, HERE / f"{RELEASE}-checkpoint-adversarial.pt")

    record = Path(oodlib.__file__).parents[1] / "book/results/laptop/moons-moons-seed0.csv"
    for suffix in (".csv", ".json"):
        shutil.copy(record.with_suffix(suffix), HERE / f"{RELEASE}-record{suffix}")

    answers = json.dumps({"detectors": make_detectors(model, inputs)}, indent=1)
    (HERE / f"{RELEASE}-answers.json").write_text(answers + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
