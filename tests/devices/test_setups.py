"""Other set-ups: a Dask worker's environment, faiss on Windows, and a model from timm."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from oodlib import audit, data, detectors, nearest_neighbours

WORKER = """
import os, torch
from oodlib.experiments.running import cluster
cluster.recording.finish_part = lambda *_, force: print(torch.get_num_threads())
cluster._enter = lambda there: cluster.Labs("cpu")
cluster._compute(None, cluster.Job("moons", "demo", "moons", "moons", 0), None, False)
print(os.environ.get("MALLOC_TRIM_THRESHOLD_"))
"""


def test_a_dask_worker_takes_the_threads_that_the_user_asked_for(root):
    pytest.importorskip("distributed")
    import dask

    defaults = dask.config.get("distributed.nanny.pre-spawn-environ")
    env = os.environ | {name: str(value) for name, value in defaults.items()}
    env |= {"OMP_NUM_THREADS": "3", "PYTHONPATH": str(root)}
    output = subprocess.check_output([sys.executable, "-c", WORKER], env=env, text=True)
    threads, trim_threshold = output.split()
    assert threads == "3" and trim_threshold != env["MALLOC_TRIM_THRESHOLD_"]


def test_windows_never_loads_faiss(monkeypatch):
    monkeypatch.setattr(nearest_neighbours, "_search_faiss", lambda *_: pytest.fail("used faiss"))
    points = torch.tensor([[0.0], [1.0], [5.0]])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        _, indices = nearest_neighbours.nearest(points, torch.tensor([[4.0]]), 2)
    assert indices.tolist() == [[2, 1]]


def test_crop_is_a_resize_and_then_a_centre_crop():
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(90, 90, 3), dtype="uint8"))
    image.save("photo.png")
    steps = [transforms.Resize(32), transforms.CenterCrop(28), transforms.PILToTensor()]
    [found] = data.load("photo.png", size=28, crop=0.875).inputs
    assert torch.equal(found, transforms.Compose(steps)(image))
    with pytest.raises(ValueError, match="crop"):
        data.load("photo.png", crop=0)


def test_an_audit_crops_as_the_model_declares_and_so_does_its_detector(classifier, digits):
    for index, (x, y) in enumerate(zip(digits.test.inputs[:100], digits.test.labels, strict=False)):
        framed = np.pad(x[0].numpy(), 2, constant_values=255)  # the crop removes just the frame
        Path("framed", str(int(y))).mkdir(parents=True, exist_ok=True)
        Image.fromarray(framed).save(file := f"framed/{int(y)}/{index}.png")
    model = copy.deepcopy(classifier.body)
    model.pretrained_cfg = {"input_size": (3, 28, 28), "crop_pct": 0.875, "crop_mode": "squash"}
    options = {"mean": classifier.mean.item(), "std": classifier.std.item(), "limit": 20}
    with pytest.warns(UserWarning) as caught:
        report = audit.run(
            "framed", model, ood="uniform", conditions=["clean"], detectors=["msp"], **options
        )
    assert any("crop_mode 'squash'" in str(warning.message) for warning in caught)

    task = report._audit.subject.task
    assert task.test.inputs[:, :, 0].float().mean() < 10
    uniform = data.load("uniform", "test", size=32).inputs[:, :, 2:30, 2:30]
    assert torch.equal(task.test_set("uniform").inputs, uniform)
    report.detector.save("detector.safetensors")
    assert torch.equal(detectors.load("detector.safetensors", model).read(file), x[None])
    [verdict] = audit.score(report.detector, file)
    assert verdict["score"] == pytest.approx(float(report.detector.score(x[None])))
