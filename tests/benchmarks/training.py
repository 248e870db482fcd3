"""Training on CIFAR-10, beside one plain float32 VGG-16 epoch and the machine's matrix products."""

import statistics
import time
from dataclasses import replace

import torch
from torch.utils.flop_counter import FlopCounterMode

from oodlib import data, models, store, training
from oodlib.hardware import devices
from oodlib.models.descriptions import build_network
from oodlib.training.batches import shrunk
from oodlib.training.recipes import RECIPES

STEPS, BATCH, IMAGES = 30, 64, 50_000
HAS_BFLOAT16 = devices.has_fast_bfloat16(torch.device("cpu"))
# The network, its recipe and the seeds.
TARGETS = {
    "train-88": ("fastnet", "fastnet", (0, 1, 2)),
    "train-92": ("fastnet widths=(64,192,256)", "fastnet-long", (0,)),
}


def trained(task, seed=0, network="fastnet", recipe=RECIPES["fastnet"]):
    """Through the benchmarks' own store, so that the other works can use the network."""
    options = {"objective": training.Plain(), "recipe": recipe, "seed": seed, "device": "cpu"}
    return store.train(build_network(network, 10, seed), task.train, **options)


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


def matrix_rate(dtype):
    """Operations a second in a large matrix product, at its best."""
    matrix, times = torch.rand(2048, 2048).to(dtype), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(times)


def operations(network, recipe, count):
    """Those of a whole training's convolutions and linear layers, forwards and backwards."""
    steps, model, total = recipe.steps(count), build_network(network, 10, 0), 0
    scales = [recipe.image_scale(step, steps) for step in range(steps)]
    for scale in set(scales):
        with FlopCounterMode(display=False) as counter:
            model(shrunk(torch.rand(1, 3, 32, 32), scale)).sum().backward()
        total += counter.get_total_flops() * recipe.batch_size * scales.count(scale)
    return total


def compare(name):
    network, recipe_name, seeds = TARGETS[name]
    task = data.task("cifar10")
    for precision in ("float32", "bfloat16")[: 1 + HAS_BFLOAT16]:
        by_default = (precision == "bfloat16") == HAS_BFLOAT16
        recipe = replace(RECIPES[recipe_name], precision="auto" if by_default else precision)
        epochs, seconds, accuracies = [vgg_epoch() for _ in range(3 - min(len(seeds), 2))], [], []
        for seed in seeds:
            started = time.perf_counter()
            model = trained(task, seed, network, recipe)
            seconds.append(time.perf_counter() - started)
            predictions = models.logits(model, task.test.inputs, device="cpu").argmax(1)
            accuracies.append(float((predictions == task.test.labels).float().mean()))
            epochs.append(vgg_epoch())
        ours, epoch = statistics.median(seconds), statistics.median(epochs)
        rate = operations(network, recipe, len(task.train)) / ours
        peak = matrix_rate(getattr(torch, precision))
        print(f"\n{name}, {precision}")
        print(f"  accuracy  {statistics.mean(accuracies):.2%}", *(f"{a:.2%}" for a in accuracies))
        print(f"  seconds   {ours:.0f}", [round(s) for s in seconds])
        print(f"  VGG epoch {epoch:.0f}", [round(s) for s in epochs])
        print(f"  ratio     {ours / epoch:.3f}")
        print(f"  GFLOP/s   {rate / 1e9:.0f}, {rate / peak:.0%} of {peak / 1e9:.0f}", flush=True)
