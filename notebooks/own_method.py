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
# **You have an idea for a detector, a loss or a network. Is it any good?**
#
# This chapter assumes [Six detectors](six_detectors.ipynb) and
# [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
attack_sets = None  # those of them to attack
outliers = None  # for a loss or a detector that trains on outliers
validation_sets = None  # the outliers that detectors are tuned on
methods = None  # names or module:Class, each with any options; None means this page's
objective = None  # your loss, as module:Class with options; None means this page's
network = None  # your network, likewise; it gets a row beside the profile's
recipe = None  # how every network is trained; "tiny-cnn" is AdamW, which suits any
retrain = None  # train even the networks that come with oodlib
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
severities = None  # of the corruptions, from 1 to 5
corruption_samples = None  # images to corrupt from each set
epsilon = None  # the attack's budget, for pixels in [0, 1]; 8/255 works too
steps = None  # of the attack, at each λ
attack_samples = None  # images to attack from each set

size = None  # the side of an image
resize = None  # how images are shrunk: "antialiased" or "aliased"
test_resizes = None  # the first of these, if any, for the test sets alone
paper_sound = None  # sounds at 44.1 kHz
validate_on_test = None  # cut the validation split from the test split
from_scratch = None  # train a loss with outliers from scratch, and not by fine-tuning
tuning_steps = None  # of fine-tuning
tuning_recipe = None  # likewise
tuning_rate = None  # likewise
equal_candidates = None  # cut the outlier sets to one size
outlier_samples = None  # from each outlier set
outlier_weight = None  # in the loss of a detector that trains on outliers
outlier_ratio = None  # likewise
objectosphere = None  # Agnostophobia's second loss
svdd_width = None  # of Deep SVDD
paper_detectors = None  # the authors' long schedules for it and the autoencoder
fit_samples = None  # to fit a detector on
tuning_samples = None  # to tune one on
test_samples = None  # from each OOD set
attack_lambdas = None  # the values of λ to try
resamples = None  # of the bootstrap

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# You will write one of each, in a few lines. You will get [one table](#the-table) that sets
# them beside a known method on clean, corrupted and attacked inputs, with intervals, and as LaTeX
# for your paper. Once your detector is in a file `mine.py`, one command makes that table:
#
# ```sh
# oodlib run own_method -p methods "msp, mine:NearestMean"
# ```
#
# Everything on this page runs live, and every method meets the same images. Sets of pure noise are
# left out of the means, as they are often so easy to detect that they would flatter them.

# %% tags=["hide-input", "setup"]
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
    f"Your method should accept {plots.title(lab.task_name)} and reject the other sets.",
)

# %% [markdown]
# ## Write a detector
#
# A detector turns the classifier's logits and features into a score, which is larger for OOD
# inputs. Here is an idea: the features $f$ of an ID input should point the same way as the mean
# features
# $m_c$ of some class.
#
# $$D(x) = -\max_c \cos(f, m_c).$$
#
# `learn` sees the training data, and `measure` scores a batch. The base class takes care of
# batching, devices and the threshold. Use only torch operations in `measure`, so that the attack
# can take its gradient.


# %% tags=["setup"]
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
# A network can lower the cross-entropy (CE) just by making its logits $z$ longer, which teaches it
# to be sure of everything. **LogitNorm** (Wei et al., 2022) scales them to the fixed length $1/T$,
# where $T$ is a temperature:
#
# $$L = \mathrm{CE}\Big(\frac{z}{T \, \lVert z \rVert}, \; y\Big).$$
#
# A loss is a class with one method. Its constructor's arguments can be set from the command line.


# %% tags=["setup"]
class LogitNorm(training.Objective):
    def __init__(self, temperature=0.04):
        self.temperature = temperature

    def loss(self, model, batch):
        logits, _ = batch.logits(model)  # those of the ID inputs, and of any outliers
        return F.cross_entropy(F.normalize(logits) / self.temperature, batch.y)


# %% [markdown]
# ## Write a network
#
# A network can be any module that takes images in [0, 1] and returns logits. The detectors read its
# features from the input of its last `nn.Linear`. If the class or function that builds it has an
# argument `num_classes`, oodlib fills that in from the task.


# %% tags=["setup"]
def small_net(num_classes, width=16):
    layers = []
    for inputs, outputs in [(3, width), (width, 2 * width)]:
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2), nn.BatchNorm2d(outputs), nn.ReLU()]
    head = nn.Linear(2 * width * 3 * 3, num_classes)
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(3), nn.Flatten(), head)


# %% [markdown]
# ## Give each a row
#
# A *system*, one row of our table, is a fitted detector with the classifier that it guards.
# `methods` lists the detectors: yours as a class, and the library's by name, such as `"knn k=10"`
# or the maximum softmax, `"msp"`. `objective` adds a classifier that is trained with your loss, and
# gets the same detectors. The page's parameters, if you set them, replace these choices.

# %% tags=["setup"]
trial = lab.replace(
    methods=settings.methods or ["msp", NearestMean],
    objective=settings.objective or LogitNorm,
    network=None,  # the profile's
)
systems = experiments.systems(trial)

other_network = trial.replace(network=network or small_net)
systems[f"msp + {other_network.settings.network}"] = experiments.pipeline(other_network, "msp")

# %% [markdown]
# ## Three tests
#
# **Clean inputs.** Every threshold accepts 95% of the ID validation data, and the
# [FPR](../book/glossary.md#fpr) is the share of OOD images that get past it. `lab.save` writes a
# table as a CSV.

# %% tags=["table:own-clean"]
clean = lab.save("own-clean", song.detection_table(systems, id_test, ood_sets, **options))

# %% [markdown]
# **Corrupted inputs.** We want one number for all the [corruptions](corrupted_inputs.ipynb), which
# shows how to add a measurement of your own. `rows.mean_share` gives a mean its interval, by
# resampling the images.

# %% tags=["table:own-corrupted"]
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
corrupted = lab.save("own-corrupted", rows.table(measured))

# %% [markdown]
# **Attacked inputs.** The attacker follows the gradient of your score. It tries several values of
# $\lambda$, the weight that it gives to the detector against the classifier.

# %% tags=["table:own-attacked"]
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
attacked = lab.save("own-attacked", attacked)

# %% [markdown]
# ## The table
#
# The table follows any edit to this page's code. *Worst FPR* is the share of OOD images that were
# accepted at any $\lambda$, or unchanged. *OW-TSR* is the share that were accepted and also given
# the attacker's class. Small figures are 95% intervals.

# %%
results = pd.concat([clean, corrupted, attacked])
columns = ["accuracy", "mean_fpr", "mean_corrupted_fpr", "mean_worst_fpr", "mean_ow_tsr"]
table = plots.table(results, columns, by="detector")
table

# %% [markdown]
# **Do not judge a method by the demo**, which shows only that your code runs. LogitNorm was
# proposed for large, overconfident networks, and we have not tuned it for this tiny one. Set
# `profile` to "laptop" or "thorough" to test on photographs.
#
# The intervals cover other test images, but not another training run: for that, sweep the seeds.
# And if your FPR stays low under attack, suspect the attack first.
#
# ## Into your paper
#
# `to_latex` writes the table for a document that loads `booktabs`. A figure saved as PDF embeds
# TrueType fonts, as publishers ask.

# %% tags=["table", "hide-output"]
with tempfile.TemporaryDirectory() as folder:  # to keep the files, name a folder of your own
    Path(folder, "table.tex").write_text(table.to_latex(), encoding="utf-8")
    plots.bars(results, "mean_fpr", by="detector").savefig(Path(folder, "figure.pdf"))

print(table.to_latex())

# %% [markdown]
# ## Sweep it
#
# A *sweep* repeats the run with other seeds or settings. Move your code into `mine.py`, in the
# folder where you work, and name it as `module:name` with any options. The other chapters on
# detectors accept such names too.
#
# ```sh
# oodlib run own_method -p profile laptop --only own-clean --only own-attacked \
#   -p methods "msp, knn k=10, mine:NearestMean" \
#   -p objective "mine:LogitNorm temperature=0.01, mine:LogitNorm temperature=0.1" \
#   -p network "mine:small_net width=32" \
#   --over seed 0 1 2 --csv sweep.csv
# ```
#
# That runs only the cells of those two tables, and puts their rows in one file. `plots.table` then
# takes the mean over the seeds:
#
# ```python
# sweep = pd.read_csv("sweep.csv").drop(columns="table")
# plots.table(sweep, ["mean_fpr", "mean_ow_tsr"], by="detector").to_latex()
# ```
#
# If you swept something else, such as `epsilon`, give each value its own section with
# `split="epsilon"`. Choose your options on sets that you do not report, or the table will flatter
# them. [Re-running](../book/rerunning.md) has all the rules, under *Your own code*.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** `NearestMean` uses the direction of the features, and ignores their
# length. Would the length alone make a detector? Decide whether OOD features should be longer or
# shorter than ID features.

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*


# %% tags=["result", "hide-output"]
class Shortness(detectors.Detector):
    def measure(self, logits, features):
        return -features.norm(dim=1)


by_length = {"Shortness": experiments.pipeline(trial, Shortness)}
lengths = song.detection_table(by_length, id_test, ood_sets, **options)
plots.say("An AUROC above 50 means that OOD features tend to be shorter, and below 50, longer.")
plots.table(lab.labelled(lengths), "auroc", by="detector", across="ood_set")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what makes a unit after a ReLU fire strongly.
# - It considers that the answer may differ from one OOD set to another.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# Training strengthens the units that respond to ID patterns, so an input that lacks those patterns
# often has shorter features. But nothing in training holds the response to other inputs down. A set
# with much more contrast or texture than the ID data can have longer features, and then this
# detector is worse than a guess.
#
# </details>

# %% [markdown]
# **2. Write the code.** A network that is sure of its answer puts one logit well above all the
# others. Write a detector that scores an input by the gap between its two largest logits. Replace
# each `...`, and run the check. How does it compare with MSP?


# %% tags=["stub"]
class Margin(detectors.Detector):
    """Scores by the gap between the top two logits. `logits` is (n, K), and the scores are (n,)."""

    def measure(self, logits, features):
        top_two = ...  # 1. the two largest logits of each row, with shape (n, 2)
        gap = ...  # 2. how far the largest is above the second
        return ...  # 3. the gap as a score, remembering that larger must mean more OOD


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_margin(Margin):
    detector = Margin(nn.Identity(), device="cpu")
    logits = torch.tensor([[1.0, 7.0, 4.0], [2.5, -3.0, 2.0]], requires_grad=True)
    scores = detector.measure(logits, features=None)
    exercises.expect(
        scores,
        [-3, -0.5],
        "the logits (1, 7, 4) and (2.5, -3, 2)",
        mistakes={
            "A wide gap means a sure network, so it must give a low score.": [3, 0.5],
            "That compares the largest logit with the smallest.": [-6, -5.5],
            "The largest logits can be in any column, not just the first two.": [6, -5.5],
        },
    )
    has_gradient = getattr(scores, "requires_grad", False)
    assert has_gradient, "The attack would get no gradient. Use only torch operations."


check_margin(Margin)


# %% tags=["solution", "hide-cell"]
class Margin(detectors.Detector):
    def measure(self, logits, features):
        top_two = logits.topk(2, dim=1).values
        gap = top_two[:, 0] - top_two[:, 1]
        return -gap


check_margin.require(Margin)

# %% tags=["result", "hide-output"]
if check_margin.passed:
    for name, method in {"Margin": Margin, "MSP": "msp"}.items():
        detector = experiments.pipeline(trial, method).detector
        fprs = [detector.accepts(x).double().mean() for x in natural_sets.values()]
        plots.say(f"{name} has a mean FPR of {sum(fprs) / len(fprs):.1%}.")

# %% [markdown]
# **3. An open question.** Suppose that your method wins one column of the table and loses another.
# Which would you put in the abstract, and what would a reader need to know to agree with you?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It names a use for the method, and says which kind of error costs most there.
# - It compares each gap with its interval, and with the spread over seeds.
# - It says when the measure was chosen, and how the lost column will be reported.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Your new detector has a much lower FPR under attack than any other. What should you do
# first?
#
# <details><summary>A. Report it as robust, with its interval</summary>
#
# **No.** The interval covers only the luck of the test images. It cannot show that the attack was
# too weak.
#
# </details>
# <details><summary>B. Check that the attack gets a useful gradient</summary>
#
# **Yes.** A step that is not differentiable, or a score that saturates, stops this attack without
# making the detector safe from a better one.
#
# </details>
# <details><summary>C. Train for longer, to widen the gap further</summary>
#
# **No.** Until you know why the attack fails, a wider gap would tell you nothing more.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Two losses have FPRs whose 95% intervals do not overlap, from one training run each. What
# is still unknown?
#
# <details><summary>A. Whether other images from the same test sets would show a gap</summary>
#
# **No.** That is just what the intervals measure, since they come from resampling the test images.
#
# </details>
# <details><summary>B. Whether the two thresholds aim at the same TPR</summary>
#
# **No.** Every threshold is set to accept 95% of the ID validation data, so the FPRs can be
# compared.
#
# </details>
# <details><summary>C. Whether another seed would show a gap</summary>
#
# **Yes.** The intervals hold each trained network fixed. To see how much training varies, you must
# train again.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** You try ten temperatures, and report the one with the lowest FPR on the test sets. What is
# wrong?
#
# <details><summary>A. The test sets have helped to choose the method</summary>
#
# **Yes.** The best of ten results is partly luck, and is fitted to those sets. Choose on separate
# validation outliers, and then test once.
#
# </details>
# <details><summary>B. Ten values are too few to find the best temperature</summary>
#
# **No.** Trying more values on the test sets would only flatter the result further.
#
# </details>
# <details><summary>C. Nothing, as no network was trained on the test sets</summary>
#
# **No.** Choosing a setting is also a way of learning from data, even though it takes no gradient.
#
# </details>
