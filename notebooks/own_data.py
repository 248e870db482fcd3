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
# In this chapter you will answer those questions with two commands, and use a third to get a yes or
# a no for every new file. It assumes the threshold, the true positive rate (TPR) and the false
# positive rate (FPR) of [Calibrated networks](calibrated_networks.ipynb). To follow it with your
# own folders, set the parameters `task`, `outliers` and `test_sets` to their paths.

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
# ## The idea
#
# The commands work on folders of files. Your in-distribution (ID) data, which the system should
# accept, has a subfolder for each class or a `labels.csv`. An out-of-distribution (OOD) set, which
# it should reject, needs no labels.
#
# ```text
# mine/cat/001.jpg
# mine/cat/002.jpg
# mine/dog/003.png
#
# strangers/a.png
# strangers/b.png
# ```
#
# Sizes and formats may be mixed, and sounds work as images do. The [Data](../book/data.md) page
# lists the other layouts.
#
# ### The folders on this page
#
# In place of your files, we write some of this run's images into a temporary folder. In the code
# below, `mine` is the folder of ID data, `candidates` lists the folders of outliers that we could
# train on, and `strangers` lists the OOD folders that we test on.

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


ood_names = list(lab.test_sets)[: None if test_sets else 2]  # two of the profile's sets are enough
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
# An **audit** tries several detectors on your data, saves the best one, and writes a report. On a
# folder of photographs, these lines run an audit and then apply its detector to new files:
#
# ```sh
# python -m pip install timm transformers  # once, for pretrained models
# oodlib audit mine --ood strangers --model facebook/dinov2-small
# oodlib score audit/detector.safetensors new-photos --out scores.csv
# ```
#
# That model is a pretrained **backbone**: a network that turns an image into features, and has no
# classes. It needs no labels and no training. Without `--model`, the audit first trains a small
# classifier at 32 px, which needs thousands of photographs to do well.

# %% [markdown] tags=["no-slide"]
# ### The same commands from a notebook
#
# This page downloads nothing, so it trains the small classifier. To run the commands here, we
# define a function `oodlib`. It prints a command as you would type it, runs it, and returns its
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
    audit_flags += ["--limit=100"]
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
# `rank` computes the three [protection metrics](protection_metrics.ipynb) of each candidate, and
# recommends one. You can then train a network that has an extra class for those outliers, an
# [A-CNN](rejection.ipynb), with `oodlib train mine --outliers WINNER --out FILE`. If your folder
# has no test split, the command warns you that it is holding some files out.

# %%
candidate_flags = [f"--candidate={folder}" for folder in candidates]
oodlib("rank", mine, *candidate_flags).round(2)

# %% [markdown]
# ### Which detector should I use?
#
# `audit` fits every detector that suits the model, and sets each threshold on ID data that was held
# out of training. It then splits each OOD set in two. One half chooses the winner, and the other
# half gives the numbers that are reported. If the same images did both jobs, the winner's luck
# would look like skill.

# %%
out = Path("audit")
if task:
    out = out.resolve()  # the audit of your own task goes in the current folder, and is kept

ood_flags = [f"--ood={folder}" for folder in strangers]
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
# The report shows both FPRs, and the second is the one to quote. Quote the share of ID inputs with
# it. The threshold aims at 95%, but one that is set on a few hundred inputs can miss by several
# points, and a detector whose threshold came out too strict is the more likely to win.

# %% [markdown]
# ### The report
#
# The folder `audit` now holds the report (`index.html`), its numbers (`results.csv`) and the chosen
# detector. If you set `task`, you will find it in your current folder; otherwise it is temporary.
# Here is the report. Read any cautions at its top first, and then scroll down to see the OOD inputs
# that were accepted.

# %% tags=["hide-input"]
from html import escape

from IPython.display import HTML

page = (here / out / "index.html").read_text(encoding="utf-8")
style = "width: 100%; height: 40em; border: 1px solid #888; background: Canvas"
frame = f'<iframe title="The audit\'s report" style="{style}" srcdoc="{escape(page)}"></iframe>'
blob = "new Blob([this.previousSibling.srcdoc], {type: 'text/html'})"
button = f'<button onclick="window.open(URL.createObjectURL({blob}))">Open it in a tab</button>'
HTML(f'<div class="oodlib">{frame}{button}</div>')

# %% [markdown]
# ### Does it survive an attack?
#
# The audit tests each detector twice more at the same threshold: on
# [corrupted](corrupted_inputs.ipynb) OOD inputs, and on [attacked](end_to_end_attack.ipynb) ones.
# We will say that a detector survives if it still rejects most of the attacked inputs. The attack
# aims at a class, so an audit of a backbone, which has none, leaves it out.

# %%
import seaborn as sns

fprs = audit.query("metric == 'fpr'")
grid = sns.catplot(
    fprs, x="value", y="detector", hue="condition", kind="bar", errorbar=None, palette="colorblind"
)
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
# The detector's file holds the network, the threshold and the preprocessing, so `score` needs only
# that file and your own. To try it, we copy two files from each folder into a folder called `new`,
# and add one broken file.

# %% tags=["hide-input"]
import shutil

new = here / "new"
new.mkdir()
(new / "broken.png").touch()
for source in [mine, *strangers]:
    folder = here / source
    files = sorted(filter(Path.is_file, folder.rglob("[!.]*")))
    for file in files[:1] + files[-1:]:
        shutil.copy(file, new / f"{folder.name}-{file.name}")

# %%
verdicts = oodlib("score", str(detector_file), "new", "--out=scores.csv")
verdicts.round(3).astype(object).fillna("")

# %% [markdown]
# The `p_value` is roughly the share of ID data that looks at least as strange as this file, so a
# small one is a reason to reject it. The `class` is the classifier's answer. Trust it only if the
# file is accepted.
#
# ### If you have no OOD set
#
# Leave out `--ood`. Setting a threshold takes only ID data, so you still get a detector that
# accepts the promised share of *your* files. What you lose is any evidence about what it rejects:
# the audit [tries built-in sets](../book/commands.md#with-no-ood-set) instead, and warns that they
# show little.
#
# ### What a pretrained backbone buys
#
# We recorded a run that gives the same few photographs of outdoor scenes to three networks. One is
# trained on them from scratch, at 32 px. The other two are pretrained, and are used unchanged at
# their own image size. Each gets the same detector, which scores an image by the distance from its
# features to those of the nearest training image. That neighbour's class is also the prediction,
# from which we get the accuracy.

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

# %% tags=["hide-input"]
if not settings.backbones:
    compared = experiments.against_paper("backbones", study="pretrained")
    plots.describe_records(compared.assign(note=""))  # here no set stands in for one of a paper's
plots.table(compared, ["accuracy", "tpr"], by="series")

# %% tags=["hide-input"]
plots.table(compared, ["fpr", "auroc"], by="series", split="ood_set")

# %% [markdown]
# The intervals are wide because the run is small. A backbone's advantage is the million or more
# photographs that it has already seen. Those include ImageNet, from which one of these OOD sets
# comes, so expect a smaller gain on images of another kind, such as X-rays. Nor does a backbone
# make a detector safe from attack.
#
# To compare other models, or on this page's task, set the parameter `backbones`: the tables are
# then your own. These two commands repeat the recorded run:
#
# ```sh
# oodlib data fetch intel-scenes imagenet-objects textures
# oodlib reproduce --profile thorough --only backbones
# ```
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
# oodlib audit mine --model my_model:build --validation unseen --ood strangers --out audit
# ```
#
# Here `unseen` is a folder of ID data that the model was not trained on. If you have a folder
# `mine/test`, it must be unseen too. The model's outputs must follow the class folders in sorted
# order. A big model is slow to attack, so the audit writes the clean results first. A model of
# timm says how its images are prepared. For any other, give `--size`, and `--mean` and `--std` if
# it needs them: see the [reference](../book/commands.md#the-model).
#
# ## Break it
#
# Why must the threshold come from ID data that the model has **not** trained on? To find out, we
# train a small network on a few images until it knows them by heart.

# %%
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

# %% [markdown]
# We set its threshold twice, once on those training images and once on unseen ones. Both thresholds
# are meant to accept 95% of ID data, and we test that on new images.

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
# A network is surer of the images that it has learnt than of new ones. A threshold that is set on
# them is therefore too strict, and turns away more good inputs than it promised to. That is why an
# audit of your own model asks for `--validation`.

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
# **3. Predict, then run.** Turning away one good input in twenty may be too many. We audit the
# chosen detector again, with a threshold that keeps 99% of the ID data. What will that cost?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
only_the_winner = [f"--detectors={winner}", "--conditions=clean"]
held_out = winners_rows.query("metric == 'threshold'")["n"].item()
highest = min(0.99, held_out / (held_out + 1))  # so many inputs can promise no more
lenient = oodlib("audit", mine, *ood_flags, *only_the_winner, f"--tpr={highest}", "--out=lenient")
lenient_fpr = lenient.query("metric == 'fpr'")["value"].mean()
plots.say(f"On the same images, its FPR goes from {fpr['clean']:.1%} to {lenient_fpr:.1%}.")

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
