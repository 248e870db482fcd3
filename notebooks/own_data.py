# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your own data and model
#
# **I have a folder of examples, and perhaps a model. Which outliers should I train on, which
# detector should I use, and does it survive an attack?**
#
# In this chapter you will answer those with two commands, and end with a saved detector that says
# yes or no to a single file. It assumes the FPR of
# [Calibrated networks](calibrated_networks.ipynb). To follow it with your own folders, set `task`,
# `outliers` and `test_sets` to their paths.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates to rank: a list of names or paths
test_sets = None  # the OOD sets of the audit
seed = 0
device = None
epochs = None  # of the classifier
epsilon = None  # the attack's budget, for pixels in [0, 1]; 8/255 works too

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    seed=seed,
    device=device,
    epochs=epochs,
    epsilon=epsilon,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# All that the commands need is files. The ID data has a folder for each class. An OOD set needs no
# labels, so a flat folder will do. Sizes and formats may be mixed, and sounds work as images do;
# the [Data](../book/data.md) page has the other layouts.
#
# ```text
# mine/cat/001.jpg        strangers/a.png
# mine/cat/002.jpg        strangers/b.png
# mine/dog/003.png        ...
# ```
#
# In place of your files, we write some of the profile's images into a temporary folder. Below,
# `mine` is the folder of ID data, `candidates` are the folders of outliers to choose from, and
# `strangers` are those of the OOD sets.

# %% tags=["hide-input"]
import tempfile
from pathlib import Path

from PIL import Image

scratch = tempfile.TemporaryDirectory()
here = Path(scratch.name)


def as_folder(name, samples, *, by_class=False):
    """Write the samples as PNG files, unless `name` is already a path, and name their folder."""
    if Path(name).exists():
        return str(Path(name).resolve())
    for index, image in enumerate(samples.inputs):
        folder = here / f"my-{name}"
        if by_class:
            folder = folder / samples.classes[samples.labels[index]]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{index:04}.png")
    return f"my-{name}"


ood_names = list(lab.test_sets)
if not test_sets:
    ood_names = ood_names[:2]  # two of the profile's sets are enough
ood_sets = {name: lab.test_set(name).draw(200, seed=settings.seed) for name in ood_names}

mine = as_folder(lab.task_name, lab.task.train.draw(2000, seed=settings.seed), by_class=True)
candidates = [
    as_folder(name, splits.train.draw(300, seed=settings.seed))
    for name, splits in lab.candidates.items()
]
strangers = [as_folder(name, samples) for name, samples in ood_sets.items()]

pictures = {name: samples.inputs for name, samples in ood_sets.items()}
plots.show(
    plots.gallery({mine: lab.task.train.inputs} | pictures),
    "The ID data (top), and the OOD sets that the audit will use.",
)

# %% [markdown]
# ## Run it
#
# You would type these commands in a terminal. Here a small function, `oodlib`, prints each one,
# runs it, and returns its `--json` output as a table. With no `--model`, a command trains a
# classifier first.
#
# The function adds the profile's `--network` and `--size`, which in the demo suit small digits. On
# your own photographs, leave them out, and `--limit` and `--epsilon` too: the defaults suit them.

# %% tags=["hide-input"]
import contextlib
import io
import json

import pandas as pd

from oodlib import cli


def oodlib(*words):
    """Run a command in the temporary folder. Show its warnings and its advice."""
    command = list(words)
    if not lab.task.sound:
        command += ["--network", settings.network, "--size", str(settings.size)]
    if settings.epochs:
        command += ["--epochs", str(settings.epochs)]
    print("oodlib", *command)
    command += [f"--seed={settings.seed}", f"--device={settings.device}", "--json"]

    output = io.StringIO()
    messages = io.StringIO()
    with (
        contextlib.chdir(here),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(messages),
    ):
        status = cli.main(command)

    lines = messages.getvalue().splitlines()
    if status != 0:
        raise ValueError(lines[-1])
    for line in lines:
        if line.startswith(("Warning", "Train on ", "Use ")):
            plots.say(line)
    return pd.DataFrame(json.loads(output.getvalue())).assign(task=mine, seed=settings.seed)


# %% [markdown]
# ### Which outliers should I train on?
#
# `rank` computes the [protection metrics](protection_metrics.ipynb) of each candidate. It warns if
# one holds copies of your ID data. `oodlib train mine --outliers WINNER --out FILE` then gives you
# an A-CNN.

# %%
candidate_flags = [f"--candidate={folder}" for folder in candidates]
ranking = oodlib("rank", mine, *candidate_flags)

# %% tags=["hide-input"]
protection_metrics = ["se", "cr", "cd"]
by_candidate = ranking.rename(columns={"set": "outliers"})
results = by_candidate.melt(["task", "seed", "outliers"], protection_metrics, var_name="metric")
plots.table(results, protection_metrics)

# %% [markdown]
# ### Which detector should I use?
#
# `audit` fits every detector that applies, and fixes each threshold on held-out ID data. If we
# chose the winner on the images that we then reported, its luck would look like skill. So one half
# of each OOD set chooses, and the other half gives the numbers.

# %%
from pathlib import Path

out = Path("audit")
if task:
    out = out.resolve()  # the audit of your own task goes in the current folder, and is kept

ood_flags = [f"--ood={folder}" for folder in strangers]
audit = oodlib(
    "audit", mine, *ood_flags, f"--out={out}", "--limit=100", f"--epsilon={settings.epsilon:.6g}"
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(audit, "fpr", rows="detector", split="condition"),
    "The share of OOD inputs accepted, at one threshold throughout. Lighter is better.",
)

# %% [markdown]
# The folder `audit` now holds a report with intervals and the worst accepted inputs
# (`index.html`), the same numbers as `results.csv`, and the chosen detector. If you set `task`, it
# is in your current folder; otherwise it is temporary.
#
# ### Yes or no, in a fresh process
#
# The saved detector holds the network, the threshold and the preprocessing. This script is all
# that another program needs. We run it on the first file of each folder.

# %%
script = """
import sys
from oodlib import detectors

detector = detectors.load(sys.argv[1])
for file in sys.argv[2:]:
    is_accepted = detector.accepts(detector.read(file)).item()
    print(file, "yes" if is_accepted else "no")
"""

# %% tags=["hide-input"]
import subprocess
import sys

suffixes = (".png", ".jpg", ".jpeg", ".wav", ".flac", ".ogg")
with contextlib.chdir(here):
    first_files = []
    for folder in [mine, *strangers]:
        files = sorted(file for file in Path(folder).rglob("*") if file.suffix.lower() in suffixes)
        first_files += files[:1]
    command = [sys.executable, "-c", script, out / "detector.safetensors", *first_files]
    print(subprocess.check_output(command, text=True))

# %% [markdown]
# ### With a model of your own
#
# `--model` takes a file from `oodlib train`, or a function that returns any `nn.Module`. For a
# [timm](https://github.com/huggingface/pytorch-image-models) model, put this in `my_model.py`:
#
# ```python
# import timm
# from safetensors.torch import load_file
#
# def build():
#     model = timm.create_model("resnet18.a1_in1k", num_classes=6)
#     model.load_state_dict(load_file("my-weights.safetensors"))
#     return model
# ```
#
# ```sh
# oodlib audit mine --model my_model:build --validation unseen --ood strangers --out audit
# ```
#
# `unseen` is ID data that the model was not trained on, as `mine/test` should be too. The model's
# outputs must follow the class folders in sorted order. The input size and normalisation are
# read from a timm model; for any other, give `--size`, `--mean` and `--std`. A big model is slow to
# attack, so the audit prints an estimate first and writes the clean results before the rest.
#
# ## Break it
#
# The threshold must come from ID data that the model has **not** trained on. That is what
# `--validation` is for. Here is a network from outside the library, trained on few images until
# it knows them by heart, with a threshold from each kind of data.

# %%
import torch

from oodlib import detectors, models, training

few = lab.task.train.draw(200, seed=settings.seed)
with torch.random.fork_rng(devices=[]):  # seed the new weights, and nothing else
    torch.default_generator.manual_seed(settings.seed)
    layers = torch.nn.Sequential(
        torch.nn.Flatten(),
        torch.nn.Linear(few.inputs[0].numel(), 64),
        torch.nn.ReLU(),
        torch.nn.Linear(64, len(few.classes)),
    )
untrained = models.wrap(layers, mean=0.5, std=0.5)
foreign = training.train(untrained, few, epochs=100, seed=settings.seed, device=settings.device)

# %%
new_inputs = lab.task.test.draw(1000, seed=settings.seed).inputs
detector = detectors.MaxSoftmax(foreign, device=settings.device)

kept = {}
for source, samples in {"its training data": few, "unseen data": lab.task.validation}.items():
    detector.calibrate(samples.inputs)
    kept[source] = detector.accepts(new_inputs).float().mean()

# %% tags=["hide-input"]
for source, share in kept.items():
    plots.say(f"With a threshold from {source}, {share:.0%} of new ID data is accepted.")

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Will the detector that wins on the choosing halves have the same FPR on
# the reported halves? Which way would you expect it to move?

# %% tags=["hide-cell", "solution"]
choosing = audit.query("metric == 'choice_fpr'").set_index("detector")["value"]
clean_fprs = audit.query("metric == 'fpr' and condition == 'clean'")
reported = clean_fprs.groupby("detector")["value"].mean()
for name in choosing.nsmallest(3).index:
    plots.say(f"{name}: {choosing[name]:.1%} when choosing, {reported[name]:.1%} reported.")
plots.say("The lowest of several noisy numbers is usually lucky, so on average it rises.")

# %% [markdown]
# **2. Change the code.** Turning away one good input in twenty may be too many. Load the chosen
# detector and move its threshold to keep 99% of the validation data. What does that cost?

# %% tags=["hide-cell", "solution"]
chosen = detectors.load(here / out / "detector.safetensors", device=settings.device)
ood_name, ood = next(iter(ood_sets.items()))
for tpr in [0.95, 0.99]:
    chosen.calibrate(lab.task.validation.inputs, tpr=tpr)
    fpr = chosen.accepts(ood.inputs).float().mean()
    plots.say(f"Keeping {tpr:.0%} of ID data lets through {fpr:.0%} of {ood_name}.")
plots.say(
    "The first figure need not be the audit's. That came from one half of the set and, in the "
    "demo, from a threshold set on other and fewer ID images."
)

# %% [markdown]
# **3. An open question.** The audit knows only the OOD sets that you thought of. Once your system
# is running, how would you notice a kind of input that you had not?

# %% tags=["remove-cell"]
scratch.cleanup()
