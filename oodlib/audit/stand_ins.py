"""The sets that an audit tries when the user has no OOD set. They need no download."""

import torch

from oodlib import data
from oodlib.audit.sets import has_images
from oodlib.data.samples import to_float

IMAGES = ("photos", "surfaces", "scribbles", "gaussian")
SOUNDS = ("synth-effects", "synth-voices", "white-noise")
HALF = 100  # the most samples in a half: more would only make a weak result look precise
BACKBONE_HALF = 20  # a backbone is slow to run


def for_task(task: data.Task, seed: int) -> dict:
    """Built-in sets of the task's kind. Inputs of any other shape get sets made from their own."""
    if task.sound or has_images(task):
        return {name: name for name in (SOUNDS if task.sound else IMAGES) if name != task.name}

    x = to_float(task.train.draw(20 * HALF, seed=seed).inputs).cpu()
    generator = torch.Generator().manual_seed(seed)
    shape = (2 * HALF, *x.shape[1:])
    shuffled = x.gather(0, torch.randint(len(x), shape, generator=generator))
    low, high = x.aminmax(dim=0)
    noise = low + (high - low) * torch.rand(shape, generator=generator)
    return {"Shuffled values": data.Samples(shuffled), "Random values": data.Samples(noise)}
