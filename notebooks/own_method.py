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
# # Test your own method
#
# **You have an idea for a detector, or for a loss. Is it any good?**
#
# On this page you will write one of each, set them beside known methods on clean, corrupted and
# attacked inputs, and leave with a table and a figure for your paper. It assumes
# [Six detectors](six_detectors.ipynb) and [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
outliers = None  # for a loss or a detector that trains on outliers
validation_sets = None  # the outliers that detectors are tuned on
methods = None  # names or module:Class, with options as in "knn k=10"; None means this page's
objective = None  # your loss, as module:Class with options; None means this page's
network = None  # your network, likewise; it gets a row beside the profile's
recipe = None  # how every network is trained; "tiny-cnn" is AdamW, which suits any
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
severities = None  # of the corruptions, from 1 to 5
corruption_samples = None  # images to corrupt from each set
epsilon = None  # the attack's budget, for pixels in [0, 1]; 8/255 works too
steps = None  # of the attack, at each λ
attack_samples = None  # images to attack from each set

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    outliers=outliers,
    validation_sets=validation_sets,
    methods=methods,
    objective=objective,
    network=network,
    recipe=recipe,
    seed=seed,
    device=device,
    epochs=epochs,
    severities=severities,
    corruption_samples=corruption_samples,
    epsilon=epsilon,
    steps=steps,
    attack_samples=attack_samples,
)
settings = lab.settings
plots.describe(lab)

# %%
import functools
import tempfile
from pathlib import Path

import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import corruptions, data, detectors, models, training
from oodlib.experiments import song
from oodlib.results import rows

id_test = lab.task.test.draw(2 * settings.test_samples)
ood_sets = {name: lab.test_sets[name].inputs for name in lab.attack_sets}  # one list throughout
natural_sets = {name: x for name, x in ood_sets.items() if data.is_natural(name)}
if not natural_sets:
    raise ValueError("This page's means leave out noise, so test_sets needs some other set.")
options = {"resamples": settings.resamples, "device": settings.device}

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | ood_sets),
    "Your method should accept the top row and reject the others. Those are the test sets "
    "that this run attacks, and nothing is trained on them.",
)

# %% [markdown]
# ## Write a detector
#
# A detector turns the classifier's logits and features into a score, larger for more OOD. Here is
# an idea to test: the features $f$ of an ID input point the same way as the mean $m_c$ of some
# class. So we score by the angle to the nearest mean,
#
# $$D(x) = -\max_c \cos(f, m_c).$$
#
# `learn` sees the training data, and `measure` scores a batch. Batching, devices and the threshold
# come from the base class. Keep to torch operations, so that the attack gets a gradient.


# %%
class NearestMean(detectors.Detector):
    def learn(self, x, y):
        features = models.features(self.model, x, device=self.device).double()
        means = [features[y == label].mean(dim=0) for label in y.unique()]
        self.directions = F.normalize(torch.stack(means))

    def measure(self, logits, features):
        cosines = F.normalize(features) @ self.directions.T
        return -cosines.amax(dim=1)


# %% [markdown]
# ## Write a loss
#
# Cross-entropy keeps falling as the logits $z$ grow, which teaches a network to be sure of
# everything. **LogitNorm** (Wei et al., 2022) takes that reward away, by fixing their length:
#
# $$L = \mathrm{CE}\Big(\frac{z}{T \, \lVert z \rVert}, \; y\Big).$$
#
# An objective needs one method, `loss`. The arguments of its constructor are its *options*.


# %%
class LogitNorm(training.Objective):
    def __init__(self, temperature=0.04):
        self.temperature = temperature

    def loss(self, model, batch):
        logits, _ = batch.logits(model)  # those of the ID inputs, and of any outliers
        return F.cross_entropy(F.normalize(logits) / self.temperature, batch.y)


# %% [markdown]
# ## Write a network
#
# Any module will do that takes images in [0, 1] and returns logits. Its features are the input of
# its last `nn.Linear`. A class or a function that has an argument `num_classes` is given the
# task's.


# %%
def small_net(num_classes, width=16):
    layers = []
    for inputs, outputs in [(3, width), (width, 2 * width)]:
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2), nn.BatchNorm2d(outputs), nn.ReLU()]
    head = nn.Linear(2 * width * 3 * 3, num_classes)
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(3), nn.Flatten(), head)


# %% [markdown]
# ## Give each a row
#
# A *system* is a fitted detector with the classifier that it guards, and each system is one row.
# `methods` lists the detectors, ours by name and yours as a class. `objective` trains a second
# classifier, with the same recipe and seed but your loss, and fits the same detectors on it.
#
# The page's parameters, where you set them, take the place of what we wrote above.

# %%
trial = lab.replace(
    methods=settings.methods or ["msp", "knn k=10", NearestMean],
    objective=settings.objective or LogitNorm,
    network=None,  # the profile's
)
systems = experiments.systems(trial)

# %% [markdown]
# `network` changes the classifier of every detector in a lab. We take one of them, the maximum
# softmax, to set beside the first row.

# %%
other_network = trial.replace(network=network or small_net)
systems[f"msp + {other_network.settings.network}"] = experiments.pipeline(other_network, "msp")

# %% [markdown]
# ## Clean, corrupted, attacked
#
# **Clean.** Every threshold accepts 95% of the ID validation data, and the FPR is the share of OOD
# images that get past it. Each row also has its own classifier's accuracy: a loss that buys
# detection with accuracy should be seen to.

# %%
clean = song.detection_table(systems, id_test, ood_sets, **options)

# %% [markdown]
# **Corrupted.** `song.corruption_table` has a row for each [corruption](corrupted_inputs.ipynb).
# We want one number for them all, so we make that measurement ourselves. `rows.mean_share` gives
# it an interval, by resampling the images.

# %%
versions = {}  # for each set: its first images, under every corruption and severity
for name, x in natural_sets.items():
    versions[name] = [
        corruptions.apply(x[: settings.corruption_samples], kind, severity, seed=settings.seed)
        for kind in corruptions.NAMES
        for severity in settings.severities
    ]

measured = []
for method, (detector, _) in systems.items():
    shares = []  # for each image, the share of its versions that are accepted
    for batches in versions.values():
        accepted = torch.stack([detector.accepts(x) for x in batches])
        shares.append(accepted.double().mean(dim=0))
    mean = rows.mean_share("mean_corrupted_fpr", shares, settings.resamples)
    measured += rows.about(mean, detector=method, ood_set="")
corrupted = rows.table(measured)

# %% [markdown]
# **Attacked.** The attacker knows your detector, and follows its own score.

# %%
attacked = song.attack_table(
    systems,
    {name: x[: settings.attack_samples] for name, x in ood_sets.items()},
    num_classes=len(lab.task.train.classes),
    epsilon=settings.epsilon,
    steps=settings.steps,
    lambdas=settings.attack_lambdas,
    seed=settings.seed,
    **options,
)

# %% [markdown]
# ## The table
#
# The three have the same columns, so they join. *Worst FPR* counts an image that the attack got
# accepted at any $\lambda$, and *OW-TSR* one that also reached the attacker's class. These are
# means over the sets that are not noise, and small figures are 95% intervals.

# %%
results = lab.labelled(pd.concat([clean, corrupted, attacked]))
columns = ["accuracy", "mean_fpr", "mean_corrupted_fpr", "mean_worst_fpr", "mean_ow_tsr"]
table = plots.table(results, columns, by="detector")
table

# %%
figure = plots.bars(results, "mean_fpr", by="detector")
plots.show(
    figure,
    "Shorter is better. A gap between two bars means little unless it is wide beside their "
    "intervals.",
)

# %% [markdown]
# Do not judge a method by the demo, whose networks are tiny and briefly trained on digits: it only
# shows that your code runs. Set `profile` to "laptop" or "thorough" for photographs.
#
# The intervals show what other test images might give, but not what another training might. For
# that you need several seeds, as below. And a low FPR under attack is a reason to suspect the
# attack: see *Break it* in [The end-to-end attack](end_to_end_attack.ipynb).
#
# ## Into your paper
#
# `to_latex` gives the table with its intervals, for a document that loads `booktabs`. A PDF of any
# of our figures embeds TrueType fonts, as publishers ask.

# %%
with tempfile.TemporaryDirectory() as folder:  # to keep the files, name a folder of your own
    Path(folder, "table.tex").write_text(table.to_latex(), encoding="utf-8")
    figure.savefig(Path(folder, "figure.pdf"))

print(table.to_latex())

# %% [markdown]
# ## Sweep it
#
# Move your code into a file, say `mine.py`, in the folder where you work. A command can then name
# it as `module:name`, with any options after it. This works in the other chapters on detectors too.
#
# ```sh
# for seed in 0 1 2; do
#   oodlib run own_method -p profile laptop -p seed $seed \
#     -p methods "msp, knn k=10, mine:NearestMean" \
#     -p objective "mine:LogitNorm temperature=0.01, mine:LogitNorm temperature=0.1" \
#     -p network "mine:small_net width=32"
# done
# ```
#
# Each run leaves its table in `runs/` as a CSV, with its parameters as columns. Join them, and
# `plots.table` shows the mean over the seeds:
#
# ```python
# files = sorted(Path("runs").glob("own_method*.the-table.csv"))
# sweep = pd.concat([pd.read_csv(file) for file in files])
# plots.table(sweep, columns, by="detector").to_latex()
# ```
#
# If you swept something else, such as `epsilon`, give each value a section with `split="epsilon"`.
# Choose your options on other sets than those that you report, or the table flatters them.
# [Re-running](../book/rerunning.md) has all the rules, under *Your own code*.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** `NearestMean` ignores the length of the features. Would the length
# alone make a detector? Decide first whether OOD features should be longer or shorter.


# %% tags=["hide-cell", "solution"]
class Shortness(detectors.Detector):
    def measure(self, logits, features):
        return -features.norm(dim=1)


by_length = {"Shortness": experiments.pipeline(trial, Shortness)}
lengths = song.detection_table(by_length, id_test, ood_sets, **options)
plots.say("Above 50, the OOD features tend to be the shorter ones, and below 50 the longer.")
plots.table(lab.labelled(lengths), "auroc", by="detector", across="ood_set")

# %% [markdown]
# **2. Change the code.** Train with LogitNorm at a temperature of 1. In Python,
# `functools.partial` gives a class its options. What happens to the accuracy, and to the FPR?

# %% tags=["hide-cell", "solution"]
warmer = trial.replace(methods="msp", objective=functools.partial(LogitNorm, temperature=1))
at_one = song.detection_table(experiments.systems(warmer), id_test, ood_sets, **options)
plots.table(lab.labelled(at_one), ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# **3. An open question.** Your method wins one column of this table and loses another. Which
# would you put in the abstract, and what would a reader need to know to agree?
