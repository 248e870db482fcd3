"""Time ``oodlib train`` beside one plain float32 VGG-16 epoch, on an otherwise idle machine.

    python tests/benchmarks/training.py cifar10

The VGG-16 epoch is extrapolated from 30 steps of SGD at batch 64, timed before and after. Our time
is that of the whole command, loading and testing included. Start from an empty store.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from oodlib import _devices, models

STEPS, BATCH, IMAGES = 30, 64, 50_000


def vgg_epoch():
    model = models.build("vgg16", 10).train()
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=1e-4)
    x, y = torch.rand(BATCH, 3, 32, 32), torch.randint(10, (BATCH,))
    for step in range(-2, STEPS):  # two steps to warm up
        if step == 0:
            started = time.perf_counter()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    return (time.perf_counter() - started) / STEPS * IMAGES / BATCH


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task")
    task = parser.parse_args().task
    before = vgg_epoch()
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("oodlib"), "train", task, "--device", "cpu"]
        started = time.perf_counter()
        printed = subprocess.check_output([*command, "--json", "--out", Path(folder, "model")])
        seconds = time.perf_counter() - started
    after = vgg_epoch()
    bfloat16 = _devices.has_fast_bfloat16(torch.device("cpu"))
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, bfloat16: {bfloat16}")
    print(f"One VGG-16 epoch: {before:.0f} s before, {after:.0f} s after")
    print(f"oodlib train: {json.loads(printed)[0]['accuracy']:.2%} in {seconds:.0f} s")
    print(f"Ratio to the faster epoch: {seconds / min(before, after):.2f}")


if __name__ == "__main__":
    main()
