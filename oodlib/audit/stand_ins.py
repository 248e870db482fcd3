"""The sets that an audit tries when the user has no OOD set. They need no download."""

import torch

from oodlib import data
from oodlib.audit.sets import OodSet
from oodlib.data.samples import to_float

IMAGES = ("photos", "surfaces", "scribbles", "gaussian")
SOUNDS = ("synth-effects", "synth-voices", "white-noise")
MOST = 200  # samples of each set: more would only make a weak result look precise
FEW = 40  # for a backbone, which is slow to run


def load(task: data.Task, *, few: bool = False, seed: int) -> dict[str, OodSet]:
    """Built-in sets of the task's kind. Inputs of any other shape get sets made from their own."""
    if task.sound:
        names: tuple[str, ...] = SOUNDS
    elif task.train.inputs.shape[1:] == (3, task.size, task.size):
        names = IMAGES
    else:
        return _made_from(task.train, seed)
    return {
        name: OodSet(task.test_set(name).draw(FEW if few else MOST, seed=seed), name)
        for name in names
        if name != task.name
    }


def _made_from(samples: data.Samples, seed: int) -> dict[str, OodSet]:
    """Inputs that take each value from a different sample, and noise over the values' ranges."""
    generator = torch.Generator().manual_seed(seed)
    x = to_float(samples.draw(10 * MOST, seed=seed).inputs).cpu()
    shape = (MOST, *x.shape[1:])
    mixed = x.gather(0, torch.randint(len(x), shape, generator=generator))
    low, high = x.aminmax(dim=0)
    noise = low + (high - low) * torch.rand(shape, generator=generator)
    return {
        "Shuffled values": OodSet(data.Samples(mixed)),
        "Random values": OodSet(data.Samples(noise)),
    }
