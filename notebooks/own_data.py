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
# To follow this chapter with your own folders, set `task`, `outliers` and `test_sets` to their
# paths.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has pretrained
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates to rank: a list of names or paths
test_sets = None  # the OOD sets of the audit
seed = 0
device = None
epochs = None  # of the classifier
epsilon = None  # the attack's budget, for pixels in [0, 1]; 8/255 works too
backbones = None  # pretrained models to compare with training from scratch: a list of ids

network = None  # the classifier that is trained, as a name with any options
size = None  # the side of an image, in pixels
resize = None  # how images are shrunk: "antialiased" or "aliased"
test_resizes = None  # the first of these is used for the OOD sets
validation_sets = None  # their samples are kept out of the OOD sets
outlier_samples = None  # the most samples of each candidate
equal_candidates = None  # cut the candidates to one size
test_samples = None  # the most images from each test set
fit_samples = None  # the ID images that the backbones' detector is fitted on
resamples = None  # of the backbones' bootstrap
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# You will get a ranking of your outlier sets, a detector in one file with a report on how it fails,
# and a yes or a no for every new file. For photographs, the shortest way needs no labels and no
# training:
#
# ```sh
# python -m pip install timm transformers
# oodlib audit mine --ood strangers --model facebook/dinov2-small
# oodlib score audit/detector.safetensors new-photos --out scores.csv
# ```
#
# That model is a pretrained **backbone**: a network that turns an image into features, and has no
# classes. With few photographs, it is worth far more than a network trained from scratch:

# %% tags=["hide-input"]
recorded = experiments.against_paper("backbones", study="pretrained")
short_names = recorded["series"].str.rpartition("/")[2]
plots.show(
    plots.bars(recorded.assign(series=short_names, task=""), "fpr", by="series"),
    "The share of OOD images that get past a nearest-neighbour detector, fitted on 120 photographs "
    "of scenes. Shorter is better. It is one small run, and the lines are 95% intervals.",
)

# %% [markdown]
# A backbone has already seen a million or more photographs. Those include ImageNet, from which one
# of these OOD sets comes, so expect a smaller gain on images of another kind, such as X-rays. Nor
# does a backbone make a detector safe from attack. These commands repeat our run. To compare other
# models, set the parameter `backbones`: the folded tables are then your own.
#
# ```sh
# oodlib data fetch intel-scenes imagenet-objects textures
# oodlib reproduce --profile thorough --only backbones
# ```

# %% tags=["hide-input", "table:backbones"]
from oodlib import data, models
from oodlib.experiments import beyond

if settings.backbones:
    few_of_each = data.Splits(
        lab.task.train.draw(settings.fit_samples, seed=settings.seed),
        lab.task.validation.draw(settings.test_samples),
        lab.task.test.draw(settings.test_samples),
    )
    compared = experiments.cached(beyond.backbone_table)(
        models.build(settings.network, len(lab.task.train.classes), seed=settings.seed),
        {name: models.pretrained(name) for name in settings.backbones},
        few_of_each,
        {name: samples.inputs for name, samples in lab.test_sets.items()},
        size=min(32, settings.size),  # what an audit trains at when it is given no model
        resamples=settings.resamples,
        seed=settings.seed,
        device=settings.device,
    )
    compared = lab.save("backbones", compared)

# %% tags=["table", "remove-input", "hide-output"]
from IPython.display import display

shown = compared if settings.backbones else recorded
display(plots.table(shown, ["accuracy", "tpr"], by="series"))
display(plots.table(shown, ["fpr", "auroc"], by="series", split="ood_set"))

# %% [markdown]
# ## Your folders
#
# Your in-distribution (ID) data, which the system should accept, has a subfolder for each class, as
# in `mine/cat/001.jpg`. An out-of-distribution (OOD) set needs no labels. Sizes and formats may be
# mixed, and sounds work as images do; [Data](../book/data.md) lists the other layouts.
#
# The rest of this page runs live. In place of your files, the demo writes digits into `mine`,
# outliers that we could train on into `candidates`, and OOD sets to test on into `strangers`.

# %% tags=["hide-input"]
import tempfile
from pathlib import Path

from PIL import Image

scratch = tempfile.TemporaryDirectory()
here = Path(scratch.name)


def as_folder(name, place, samples, *, by_class=False):
    """Write the samples as PNG files in `place`, unless `name` is a path, and name their folder."""
    if Path(name).exists():
        return str(Path(name).resolve())
    for index, image in enumerate(samples.inputs):
        folder = here / place
        if by_class:
            folder = folder / samples.classes[samples.labels[index]]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{index:04}.png")
    return place


half = min(100, settings.test_samples)  # of each OOD set
id_samples = lab.task.train.draw(max(400, min(2000, settings.fit_samples)), seed=settings.seed)
ood_names = list(lab.test_sets)[: None if test_sets else 2]  # two of the profile's sets are enough
ood_sets = {name: lab.test_set(name).draw(2 * half, seed=settings.seed) for name in ood_names}

mine = as_folder(lab.task_name, "mine", id_samples, by_class=True)
candidates = [
    as_folder(name, f"candidates/{name}", splits.train.draw(2 * half, seed=settings.seed))
    for name, splits in lab.candidates.items()
]
strangers = [as_folder(name, f"strangers/{name}", ood_sets[name]) for name in ood_sets]

pictures = {name: samples.inputs for name, samples in ood_sets.items()}
plots.show(
    plots.gallery({mine: id_samples.inputs} | pictures),
    "The ID data, and the OOD sets that the audit will use.",
)

# %% [markdown]
# ## Run it
#
# Without `--model`, a command first trains a small classifier, which needs thousands of photographs
# to do well. Our function `oodlib` prints a command as you would type it, runs it, and returns its
# results as a table.

# %% tags=["hide-input", "no-slide"]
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
    audit_flags += [f"--limit={half}", "--detectors", "msp", "energy", "knn"]
    if not lab.task.sound:
        training_flags += [f"--network={settings.network}", f"--size={settings.size}"]
if audit_flags or epsilon is not None:
    audit_flags += [f"--epsilon={settings.epsilon:.6g}"]
if settings.epochs and (training_flags or epochs):
    training_flags += [f"--epochs={settings.epochs}"]
if training_flags or audit_flags:
    plots.say(
        f"To suit this page's images, it also adds {shlex.join(training_flags + audit_flags)}. "
        "Leave those options out for your own photographs."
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

    if status:
        raise ValueError(messages.getvalue().rpartition(f"oodlib {name}: ")[2])
    for line in messages.getvalue().splitlines():
        if line.startswith(("Warning", "Train on ", "Use ")):
            plots.say(line)
    return pd.DataFrame(json.loads(output.getvalue()))


# %% [markdown]
# ### Which outliers should I train on?
#
# The answer [depends on what you want to reject](composing_outliers.ipynb). So `rank` fine-tunes
# the classifier briefly on each candidate, and sees how far that lowers the FPR on your OOD sets.
# It prints the [protection metrics](protection_metrics.ipynb) beside that.
# `oodlib train mine --outliers FOLDER --out FILE` trains an [A-CNN](rejection.ipynb) on the winner.

# %%
candidate_flags = [f"--candidate={folder}" for folder in candidates]
ood_flags = [f"--ood={folder}" for folder in strangers]
ranking = oodlib("rank", mine, *candidate_flags, *ood_flags)
shown = ["trial_gain", "se", "cr", "cd"]
plots.table(ranking.melt("set", shown, "metric"), shown, by="set")

# %% [markdown]
# ### Which detector should I use?
#
# `audit` fits the detectors, and sets each threshold on ID data that was held out of training. One
# half of each OOD set chooses the winner, and the other half gives the reported
# [FPR](../book/glossary.md#fpr). If the same images did both jobs, luck would look like skill.

# %%
out = Path("audit")
if task:
    out = out.resolve()  # the audit of your own task goes in the current folder, and is kept

audit = oodlib("audit", mine, *ood_flags, f"--out={out}")

# %% tags=["hide-input"]
from oodlib import detectors

detector_file = out / "detector.safetensors"
threshold = detectors.load(here / detector_file).threshold
thresholds = audit.query("metric == 'threshold'").set_index("detector")["value"]
winner = thresholds.index[thresholds == threshold][0]

winners_rows = audit.query("detector == @winner")
choice_fpr, tpr = winners_rows.set_index("metric")["value"][["choice_fpr", "tpr"]]
fpr = winners_rows.query("metric == 'fpr'").groupby("condition", sort=False)["value"].mean()
plots.say(
    f"The winner, {plots.title(winner)}, has a mean FPR of {choice_fpr:.1%} on the halves that "
    f"chose it, and {fpr['clean']:.1%} on the others. It accepts {tpr:.1%} of the ID test inputs."
)

# %% [markdown]
# Quote the second FPR, with the share of ID inputs. The threshold aims at 95%, but one that is set
# on a few hundred inputs can miss by several points, and a detector whose threshold came out too
# strict is the more likely to win.
#
# The folder `audit` now holds the detector, its numbers and this run's report. It is kept, in your
# current folder, only if you set `task`. Read any cautions first.

# %% tags=["hide-input"]
from html import escape

from IPython.display import HTML

page = (here / out / "index.html").read_text(encoding="utf-8")
style = "width: 100%; height: 36em; border: 1px solid #888; background: Canvas"
frame = f'<iframe title="The audit\'s report" style="{style}" srcdoc="{escape(page)}"></iframe>'
blob = "new Blob([this.nextSibling.srcdoc], {type: 'text/html'})"
button = f'<button onclick="window.open(URL.createObjectURL({blob}))">Open it whole</button>'
plots.say("The audit's report.", origin="Demo")
HTML(f'<div class="oodlib">{button}{frame}</div>')

# %% [markdown]
# ### Does it survive an attack?
#
# The audit tests each detector twice more at the same threshold: on
# [corrupted](corrupted_inputs.ipynb) OOD inputs, and on [attacked](end_to_end_attack.ipynb) ones. A
# detector *survives* if it still rejects most of those attacked. The attack aims at a class, so an
# audit of a backbone leaves it out.

# %%
import seaborn as sns

fprs = audit.query("metric == 'fpr'")
bars = {"kind": "bar", "errorbar": None, "palette": "colorblind", "height": 2.8, "aspect": 1.5}
grid = sns.catplot(fprs, x="value", y="detector", hue="condition", **bars)
grid.set(xlabel="Share of OOD inputs accepted (FPR)", ylabel="", xlim=(0, 1))
plots.show(grid, "Each detector's FPR, as a mean over the sets. Shorter is better.")

# %% tags=["hide-input"]
if "attacked" in fpr:
    budget = settings.epsilon if audit_flags else 8 / 255  # the command's default
    outcome = "survives this attack" if fpr["attacked"] < 0.5 else "does not survive"
    plots.say(
        f"The winner {outcome}. It accepts {fpr['clean']:.1%} of the clean OOD inputs, and "
        f"{fpr['attacked']:.1%} once each pixel may move by {255 * budget:.3g}/255."
    )

# %% [markdown]
# ### Yes or no, for every file
#
# The detector's file holds the network, the threshold and the preprocessing, so `score` needs
# nothing else. The folder `new` has a file from each of ours, and a broken one.

# %% tags=["hide-input"]
import shutil

new = here / "new"
new.mkdir()
(new / "broken.png").touch()
for source in [mine, *strangers]:
    folder = here / source
    files = sorted(filter(Path.is_file, folder.rglob("[!.]*")))
    for file in files[:1]:
        shutil.copy(file, new / f"{folder.name}-{file.name}")

# %%
verdicts = oodlib("score", str(detector_file), "new", "--out=scores.csv")
for error in verdicts.pop("error").dropna():
    plots.say(error)
plots.say("The other files:", origin="Demo")
verdicts.dropna(subset="score").set_index("file").rename_axis(None).round(3)

# %% [markdown]
# The `p_value` is roughly the share of ID data that looks at least as strange as this file. The
# `class` is the classifier's answer, which means nothing for an OOD file, even an accepted one.
#
# ### With no OOD set
#
# Leave out `--ood`. A threshold takes only ID data, so you still get a detector that accepts the
# promised share of *your* files. You lose the evidence about what it rejects: the audit
# [tries built-in sets](../book/commands.md#with-no-ood-set) instead, which show little.
#
# ### With a model of your own
#
# `--model` takes a published model's name, a saved model, or a function that returns any
# `nn.Module`. To load weights of your own, put a function like this in `my_model.py`:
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
# oodlib audit mine --model my_model:build --validation unseen --ood strangers
# ```
#
# Here `unseen` is a folder of ID data that the model was not trained on, as any `mine/test` must
# be. The model's outputs must follow the class folders in sorted order. A model that is not from
# timm or transformers also needs [`--size`, and perhaps `--mean` and
# `--std`](../book/commands.md#the-model).
#
# ## Break it
#
# Why must that data be unseen? We train a small network on a few of the demo's images until it
# knows them by heart. Then we set its threshold twice, each time to accept 95%, and test it on new
# images.

# %% tags=["hide-input"]
import torch

from oodlib import training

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
# A network tends to be surer of the images that it has learnt than of new ones. A threshold that is
# set on them is then too strict, and turns away more good inputs than it promised to.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** How much can luck flatter a winner? Imagine nine detectors that each
# accept an OOD image with a chance of 30%, independently of one another. We choose the one with the
# lowest FPR on 100 images, and then test it on 100 more. What are its two FPRs, on average?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
import numpy as np

rng = np.random.default_rng(settings.seed)
first, second = rng.binomial(100, 0.3, size=(2, 1000, 9)) / 100  # halves, audits, detectors
audits = np.arange(1000)
chosen = first.argmin(axis=1)
plots.say(
    f"Over 1,000 such audits, the winner's mean FPR is {first[audits, chosen].mean():.1%} on the "
    f"images that chose it, and {second[audits, chosen].mean():.1%} on the others."
)

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It treats each FPR as an estimate from a limited number of images.
# - It asks what picking the lowest of several estimates does to that estimate.
# - It says whether the choice has any bearing on the second 100 images.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An FPR of 30% measured on 100 images has a standard deviation of 4.6 points, and the lowest of
# nine such estimates is about one and a half deviations too low. The luck does not carry over to
# new images. Real detectors differ in skill and make many of the same mistakes, so their bias is
# smaller, and in a single audit either half may give the higher FPR.
#
# </details>

# %% [markdown]
# **2. Write the code.** Once your system is running, somebody has to look at the files that it
# rejects. What share of those are really OOD? That depends on how common OOD inputs are, which no
# audit can tell you. Remember that the TPR is the share of ID inputs that are accepted, and the FPR
# is the share of OOD inputs that are accepted. Replace each `...`, and run the check.


# %% tags=["stub"]
def true_alarms(tpr, fpr, ood_share):
    """The share of the rejected inputs that are OOD, when `ood_share` of all inputs are."""
    caught = ...  # 1. the share of all inputs that are OOD and rejected
    turned_away = ...  # 2. the share of all inputs that are ID and rejected
    return ...  # 3. the caught ones, as a share of all that are rejected


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_true_alarms(true_alarms):
    exercises.expect(
        true_alarms(tpr=0.95, fpr=0.2, ood_share=0.1),
        0.64,  # worked by hand, by counting 1,000 inputs
        "a TPR of 0.95, an FPR of 0.2 and one OOD input in ten",
        mistakes={
            "The FPR counts the OOD inputs that are accepted, not those that are caught.": 0.3077,
            "The TPR counts the ID inputs that are accepted, not those turned away.": 0.0856,
            "Only ID inputs can be turned away wrongly, and not every input is ID.": 0.6154,
        },
    )
    exercises.expect(true_alarms(1.0, 0.7, 0.01), 1, "a detector that accepts every ID input")
    exercises.expect(true_alarms(0.5, 0.5, 0.3), 0.3, "a detector that tosses a coin")


check_true_alarms(true_alarms)


# %% tags=["solution", "hide-cell"]
def true_alarms(tpr, fpr, ood_share):
    caught = ood_share * (1 - fpr)
    turned_away = (1 - ood_share) * (1 - tpr)
    return caught / (caught + turned_away)


check_true_alarms.require(true_alarms)

# %% tags=["result", "hide-output"]
if check_true_alarms.passed:
    for ood_share in [0.5, 0.1, 0.01]:
        share = true_alarms(0.95, fpr["clean"], ood_share)
        plots.say(
            f"If {ood_share:.0%} of inputs are OOD, so are {share:.0%} of the winner's alarms."
        )

# %% [markdown]
# **3. Predict, then run.** Turning away one good input in twenty may be too many. Suppose that we
# keep 99% of the ID data, by rejecting a file only if its `p_value` is at most 0.01, as an audit
# with
# `--tpr 0.99` would. What will that do to the FPR?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
p_values = oodlib("score", str(detector_file), *strangers)["p_value"].dropna()
for level in [0.05, 0.01]:
    plots.say(f"Keeping {1 - level:.0%} of ID data, the FPR is {(p_values > level).mean():.1%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which way the threshold moves, and what that does to OOD inputs.
# - It says what the size of the change depends on.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The threshold rises, so the FPR cannot fall. It grows by the share of OOD inputs whose scores lie
# between the two thresholds. That share can be large, because the threshold must now reach far out
# into the tail of the ID scores.
#
# </details>

# %% [markdown]
# **4. An open question.** The audit knows only the OOD sets that you thought of. Once your system
# is running, how would you notice a kind of input that you had not thought of?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It names something that can be watched without labels, and says what its normal value is.
# - It considers new inputs that the detector accepts, as well as those that it rejects.
# - It says who looks at which files, and what is changed as a result.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** You have only ID photographs, and no OOD set. What can an audit still tell you reliably?
#
# <details><summary>A. Which of the detectors is best for your system</summary>
#
# **No.** Comparing detectors takes OOD inputs like those that your system will meet. Built-in sets
# give only a guess.
#
# </details>
# <details><summary>B. What share of strange inputs will get past</summary>
#
# **No.** That is the FPR, and it differs greatly from one kind of strange input to another.
#
# </details>
# <details><summary>C. What share of new ID inputs will be accepted</summary>
#
# **Yes.** That is the TPR. The threshold is set from held-out ID scores alone, so no OOD input is
# needed.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** By mistake, you set the threshold on the model's own training images. What should you
# expect once the system is running?
#
# <details><summary>A. More than 5% of the good inputs are turned away</summary>
#
# **Yes.** Training images get unusually low scores, so the threshold is too low for new ID inputs.
#
# </details>
# <details><summary>B. More OOD inputs get past than with the right threshold</summary>
#
# **No.** The threshold is too strict, so it accepts fewer inputs of every kind. The low FPR can
# even hide the mistake.
#
# </details>
# <details><summary>C. The detector has a lower AUROC</summary>
#
# **No.** The AUROC depends only on the order of the scores, and no threshold changes that.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A detector has an FPR of 2% on clean inputs in your audit. What may you conclude?
#
# <details><summary>A. About 2% of the files that it accepts will be OOD</summary>
#
# **No.** The FPR is a share of the OOD inputs. Their share of the accepted files also depends on
# how common they are.
#
# </details>
# <details><summary>B. It rejects about 98% of inputs like your OOD sets</summary>
#
# **Yes.** The number holds for inputs like those that you tested. It says nothing about other
# kinds, or about attacked ones.
#
# </details>
# <details><summary>C. An attacker will get past it about 2% of the time</summary>
#
# **No.** An attacker searches for inputs that are accepted, instead of drawing them at random. Read
# the attacked condition for that.
#
# </details>

# %% tags=["remove-cell"]
scratch.cleanup()
