# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: -jupytext.text_representation.jupytext_version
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

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates to rank: a list of names or paths
test_sets = None  # the OOD sets of the audit
seed = 0
device = None
epochs = None  # of the classifier
epsilon = None  # the attack's budget, for pixels in [0, 1]; 8/255 works too

# %% tags=["hide-input"]
import contextlib
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import torch
from PIL import Image

from oodlib import cli, detectors, experiments, models, plots, training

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
# In place of your files, we write some of the profile's images into a temporary folder.

# %%
scratch = tempfile.TemporaryDirectory()
here = Path(scratch.name)


def as_folder(name, samples, classes=False):
    if Path(name).exists():
        return str(Path(name).resolve())  # it is your own already
    for index, image in enumerate(samples.inputs):
        folder = here / f"my-{name}" / (samples.classes[samples.labels[index]] if classes else "")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{index:04}.png")
    return f"my-{name}"


names = list(lab.test_sets) if test_sets else list(lab.test_sets)[:2]
ood = {name: lab.test_set(name).draw(200) for name in names}
mine = as_folder(lab.task_name, lab.task.train.draw(2000), classes=True)
candidates = [as_folder(name, splits.train.draw(300)) for name, splits in lab.candidates.items()]
strangers = [as_folder(name, samples) for name, samples in ood.items()]

plots.show(
    plots.gallery({mine: lab.task.train.inputs} | {n: s.inputs for n, s in ood.items()}),
    "The ID data (top), and the OOD sets that the audit will use.",
)

# %% [markdown]
# ## Run it
#
# You would type these commands in a terminal. Here a small function runs them, and reads their
# `--json` output. With no `--model`, they train a classifier first.


# %%
usual = [f"--seed={settings.seed}", f"--device={settings.device}"]


def oodlib(*words):
    if not lab.task.sound:
        words += ("--network", settings.network, "--size", settings.size)
    words += ("--epochs", settings.epochs) if settings.epochs else ()
    print("oodlib", *words)
    printed, errors = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(here),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(errors),
    ):
        failed = cli.main([*map(str, words), *usual, "--json"])
    if failed:
        raise ValueError(errors.getvalue().splitlines()[-1])
    for line in errors.getvalue().splitlines():
        if line.startswith("Warning"):
            plots.say(line)
    return pd.DataFrame(json.loads(printed.getvalue())).assign(task=mine, seed=settings.seed)


# %% [markdown]
# ### Which outliers should I train on?
#
# `rank` computes the [protection metrics](protection_metrics.ipynb) of each candidate. It warns if
# one holds copies of your ID data. `oodlib train mine --outliers WINNER --out FILE` then gives you
# an A-CNN.

# %%
ranking = oodlib("rank", mine, *[f"--candidate={name}" for name in candidates])
ranking = ranking.rename(columns={"set": "outliers"})
long = ranking.melt(["task", "seed", "outliers"], ["se", "cr", "cd"], var_name="metric")
plots.table(long, ["se", "cr", "cd"])

# %% [markdown]
# ### Which detector should I use?
#
# `audit` fits every detector that applies, and fixes each threshold on held-out ID data. If we
# chose the winner on the images that we then reported, its luck would look like skill. So one half
# of each OOD set chooses, and the other half gives the numbers.

# %%
out = Path("audit").resolve() if task else Path("audit")  # the audit of your own task is kept
sets = [f"--ood={name}" for name in strangers]
audit = oodlib(
    "audit", mine, *sets, f"--out={out}", "--limit=100", f"--epsilon={settings.epsilon:.6g}"
)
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
# that another program needs.

# %%
script = """
import sys
from oodlib import detectors

detector = detectors.load(sys.argv[1])
for file in sys.argv[2:]:
    print(file, "yes" if detector.accepts(detector.read(file)).item() else "no")
"""
kinds = (".png", ".jpg", ".jpeg", ".wav", ".flac", ".ogg")
with contextlib.chdir(here):
    found = [sorted(Path(folder).rglob("*")) for folder in [mine, *strangers]]
    files = [f for each in found for f in [f for f in each if f.suffix.lower() in kinds][:1]]
    print(
        subprocess.check_output(
            [sys.executable, "-c", script, out / "detector.safetensors", *files], text=True
        )
    )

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
few, test = lab.task.train.draw(200), lab.task.test.draw(1000)
torch.manual_seed(settings.seed)
foreign = torch.nn.Sequential(
    torch.nn.Flatten(),
    torch.nn.Linear(few.inputs[0].numel(), 64),
    torch.nn.ReLU(),
    torch.nn.Linear(64, len(few.classes)),
)
foreign = training.train(models.wrap(foreign, mean=0.5, std=0.5), few, epochs=100)

for label, samples in [("its training data", few), ("unseen data", lab.task.validation)]:
    kept = detectors.MaxSoftmax(foreign).calibrate(samples.inputs).accepts(test.inputs)
    plots.say(
        f"With a threshold from {label}, {kept.float().mean():.0%} of new ID data is accepted."
    )

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Will the detector that wins on the choosing halves have the same FPR on
# the reported halves? Which way would you expect it to move?

# %% tags=["hide-cell", "solution"]
choosing = audit.query("metric == 'choice_fpr'").set_index("detector")["value"]
reported = audit.query("metric == 'fpr' and condition == 'clean'").groupby("detector")["value"]
for name in choosing.nsmallest(3).index:
    plots.say(f"{name}: {choosing[name]:.1%} when choosing, {reported.mean()[name]:.1%} reported.")
plots.say("The lowest of several noisy numbers is usually lucky, so on average it rises.")

# %% [markdown]
# **2. Change the code.** Turning away one good input in twenty may be too many. Load the chosen
# detector and move its threshold to keep 99%. What does that cost?

# %% tags=["hide-cell", "solution"]
chosen = detectors.load(here / out / "detector.safetensors")
outside = next(iter(ood.values())).inputs
for tpr in [0.95, 0.99]:
    fpr = chosen.calibrate(test.inputs, tpr=tpr).accepts(outside).float().mean()
    plots.say(f"Keeping {tpr:.0%} of ID data lets through {fpr:.0%} of the first OOD set.")

# %% [markdown]
# **3. An open question.** The audit knows only the OOD sets that you thought of. Once your system
# is running, how would you notice a kind of input that you had not?

# %% tags=["remove-cell"]
scratch.cleanup()
