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
# In this chapter you will answer those with two commands, read the report, and use a third to get
# a yes or a no for every new file. It assumes the FPR of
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
# All that the commands need is files. The ID data has a folder for each class, or a `labels.csv`.
# An OOD set needs no labels, so a flat folder will do. Sizes and formats may be mixed, and sounds
# work as images do; the [Data](../book/data.md) page has the other layouts.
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
# On a folder of photographs, this is all that you need to type:
#
# ```sh
# oodlib audit mine --ood strangers --model facebook/dinov2-small
# oodlib score audit/detector.safetensors new-photos --out scores.csv
# ```
#
# That model is a pretrained **backbone**: a network that turns an image into features, and has no
# classes. It needs no labels and no training. With no `--model`, the audit first trains a small
# classifier at 32 px, which takes thousands of photographs to do well. This page does that, as it
# downloads nothing, and compares the two further down.
#
# Here a small function, `oodlib`, prints each command as you would type it, runs it, and returns
# its `--json` output as a table.

# %% tags=["hide-input"]
import contextlib
import io
import json
import shlex

import pandas as pd

from oodlib import cli

# What makes the profile's images quick to run. Your own folder gets the commands' defaults.
training_flags = []
audit_flags = []
if not Path(lab.task_name).exists():
    audit_flags += ["--limit=100"]
    if not lab.task.sound:
        training_flags += [f"--network={settings.network}", f"--size={settings.size}"]
if audit_flags or epsilon is not None:
    audit_flags += [f"--epsilon={settings.epsilon:.6g}"]
if settings.epochs and (training_flags or epochs):
    training_flags += [f"--epochs={settings.epochs}"]
if training_flags or audit_flags:
    plots.say(
        f"For this page's images it also adds {shlex.join(training_flags + audit_flags)}. "
        "You need none of those for photographs."
    )


def oodlib(name, *words):
    """Run a command in the temporary folder. Show its warnings and its advice."""
    print(shlex.join(["oodlib", name, *words]))
    command = [name, *words, f"--device={settings.device}", "--json"]
    if name != "score":
        command += [*training_flags, f"--seed={settings.seed}"]
    if name == "audit":
        command += audit_flags

    output = io.StringIO()
    messages = io.StringIO()
    with (
        contextlib.chdir(here),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(messages),
    ):
        status = cli.main(command)

    if status != 0:
        raise ValueError(messages.getvalue().rpartition(f"oodlib {name}: ")[2])
    for line in messages.getvalue().splitlines():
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
out = Path("audit")
if task:
    out = out.resolve()  # the audit of your own task goes in the current folder, and is kept

ood_flags = [f"--ood={folder}" for folder in strangers]
audit = oodlib("audit", mine, *ood_flags, f"--out={out}")

# %% [markdown]
# The folder `audit` now holds the report (`index.html`), its numbers (`results.csv`) and the chosen
# detector. If you set `task`, it is in your current folder; otherwise it is temporary. This is the
# report that the command has just written. Read any cautions first, and scroll on to the worst
# accepted inputs.

# %% tags=["hide-input"]
from html import escape

from IPython.display import HTML

page = (here / out / "index.html").read_text(encoding="utf-8")
style = "width: 100%; height: 40em; border: 1px solid #888; background: Canvas"
frame = f'<iframe title="The audit\'s report" style="{style}" srcdoc="{escape(page)}"></iframe>'
HTML(f"<div>{frame}</div>")

# %% [markdown]
# ### Does it survive an attack?
#
# The audit tests each detector again, at the same threshold, on corrupted and on attacked inputs.

# %% tags=["hide-input"]
from oodlib import detectors

plots.show(
    plots.matrix(audit, "fpr", rows="detector", split="condition"),
    "The share of OOD inputs accepted, at one threshold throughout. Lighter is better.",
)
detector_file = out / "detector.safetensors"
threshold = detectors.load(here / detector_file).threshold
thresholds = audit.query("metric == 'threshold'").set_index("detector")["value"]
winner = thresholds.index[thresholds == threshold][0]
winners_fprs = audit[(audit["detector"] == winner) & (audit["metric"] == "fpr")]
by_condition = winners_fprs.groupby("condition", sort=False)["value"].mean()
shares = [f"{share:.0%} of the {condition}" for condition, share in by_condition.items()]
plots.say(f"On average over the sets, {winner} accepts {', '.join(shares)} OOD inputs.")

# %% [markdown]
# ### Yes or no, for every file
#
# The saved detector holds the network, the threshold and the preprocessing, so `score` needs only
# that and your files. To try it, we copy two files of each folder into a folder `new`, and add one
# that is broken.

# %% tags=["hide-input"]
import shutil

suffixes = (".png", ".jpg", ".jpeg", ".wav", ".flac", ".ogg")
new = here / "new"
new.mkdir()
(new / "broken.png").touch()
for source in [mine, *strangers]:
    folder = here / source
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in suffixes)
    for file in files[:1] + files[-1:]:
        shutil.copy(file, new / f"{folder.name}-{file.name}")

# %%
verdicts = oodlib("score", str(detector_file), "new", "--out=scores.csv")

# %% tags=["hide-input"]
columns = ["file", "score", "p_value", "accepted", "class", "error"]
shown = verdicts[columns].fillna({"accepted": "", "class": "", "error": ""})
table = shown.to_html(index=False, na_rep="", float_format="{:.3f}".format, border=0)
HTML(f'<div class="oodlib">{table}</div>')

# %% [markdown]
# A `p_value` is about the share of ID data that looks at least as strange as this file. The `class`
# is the classifier's answer, which you should trust only where the file is accepted.
#
# ### If you have no OOD set
#
# Leave out `--ood`. The threshold needs only ID data, so you still get a detector that keeps its
# promise about *your* files. The audit then tries built-in sets, and says that they show little.
# It says the same of noise, and warns when a set is told apart by how it was resized. The
# [reference](../book/commands.md) lists these cautions.
#
# ### What a pretrained backbone buys
#
# A recorded run gives the same few photographs of outdoor scenes to three networks. One is trained
# on them from scratch, at 32 px. The other two are used as they come, at their own size. Each gets
# the same detector: the distance from an image's features to those of the nearest training image,
# whose class also gives the accuracy. To run it again, install the extra `hub`, and type:
#
# ```sh
# oodlib data fetch intel-scenes imagenet-objects textures
# oodlib reproduce --profile thorough --only backbones
# ```

# %% tags=["hide-input"]
recorded = experiments.against_paper("backbones", study="pretrained")
plots.describe_records(recorded)
plots.table(recorded, ["accuracy", "tpr"], by="series")

# %% tags=["hide-input"]
plots.table(recorded, ["fpr", "auroc"], by="series", split="ood_set")

# %% [markdown]
# The intervals are wide, as the run is small, and it decides none of the papers' claims. What a
# backbone brings is the million or more photographs that it has already seen. Those include
# ImageNet, from which one of the OOD sets comes, so expect less on images unlike any of them, such
# as X-rays. Nor does a backbone make a detector safe from attack.
#
# ### With a model of your own
#
# `--model` takes a Hugging Face id, a [timm](https://github.com/huggingface/pytorch-image-models)
# name, a folder from `save_pretrained`, or a file from `oodlib train`. It also takes a function
# that returns any `nn.Module`. For weights of your own, put this in `my_model.py`:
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
# outputs must follow the class folders in sorted order. A model of timm or transformers says what
# size and normalisation it takes; for any other, give `--size`, `--mean` and `--std`. A big model
# is slow to attack, so the audit prints an estimate first and writes the clean results before the
# rest.
#
# ## Break it
#
# The threshold must come from ID data that the model has **not** trained on. That is what
# `--validation` is for. Here is a network from outside the library, trained on few images until
# it knows them by heart, with a threshold from each kind of data.

# %%
import torch

from oodlib import models, training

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
# **2. Change the code.** Turning away one good input in twenty may be too many. Audit the chosen
# detector again, with a `--tpr` that keeps 99% of the ID data. What does that cost?

# %% tags=["hide-cell", "solution"]
only_the_winner = [f"--detectors={winner}", "--conditions=clean"]
lenient = oodlib("audit", mine, *ood_flags, *only_the_winner, "--tpr=0.99", "--out=lenient")
lenient_fpr = lenient.query("metric == 'fpr'")["value"].mean()
plots.say(f"It lets through {lenient_fpr:.0%} of the OOD inputs, against {reported[winner]:.0%}.")

# %% [markdown]
# **3. An open question.** The audit knows only the OOD sets that you thought of. Once your system
# is running, how would you notice a kind of input that you had not?

# %% tags=["remove-cell"]
scratch.cleanup()
