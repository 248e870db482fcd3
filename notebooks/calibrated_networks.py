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
# # Calibrated networks
#
# **Instead of giving outliers a class of their own, can we teach a network to be unsure about them?
# And does the choice of outliers still matter?**
#
# This chapter assumes [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each network from the vanilla one
outlier_weight = None  # w, the weight of the outliers' term in the loss

tune_calibrated = None  # fine-tune calibrated networks, even with from_scratch
outlier_samples = None  # the most outliers to take from a candidate
equal_candidates = None  # cut all the candidates to the size of the smallest
test_samples = None  # the most samples to test on, from each set
resamples = None  # of the bootstrap
outlier_ratio = None  # outliers for each ID sample in a batch
tuning_steps = None  # of each fine-tuning
tuning_rate = None  # its learning rate
recipe = None  # how a network is trained from scratch, by name
retrain = None  # train even the networks that come with oodlib
tuning_recipe = None  # how one is fine-tuned, by name
size = None  # the side of an image, in pixels
paper_sound = None  # give sounds the paper's larger patches
validate_on_test = None  # cut the validation split from the test split
validation_sets = None  # sets whose samples are kept out of the test sets
test_resizes = None  # the first replaces resize for the test sets

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# ## The answer

# %% tags=["hide-input"]
recorded = experiments.against_paper("calibration").query("task == 'cifar10'")
plots.show(
    plots.bars(recorded.sort_values(["profile", "value"]), "unseen_fpr"),
    "Table 2 of Abbasi et al. beside our runs. Each bar is a network that was taught to doubt one "
    "outlier set. It shows the share of photographs from the other sets that the network still "
    "accepts (FPR), so shorter is better.",
)

# %% tags=["remove-input"]
our_runs = recorded.query("source == 'Ours (thorough)'")
recorded_fpr = our_runs.query("metric == 'unseen_fpr'").groupby("outliers")["value"].mean()
plots.say(
    f"It works: training on C100* lowers the FPR from {recorded_fpr['']:.1%} to "
    f"{recorded_fpr['cifar100-disjoint']:.1%}, and that is the best set, as in the paper. The "
    f"choice still matters: with traffic signs (GTSRB-10) it is {recorded_fpr['gtsrb10']:.1%}, and "
    f"with noise {recorded_fpr['gaussian']:.1%}."
)
plots.describe_records(recorded)

# %% [markdown]
# This command checks it. It needs [the real data](../book/paper_results.md), and trains for a
# quarter of an hour or more.
#
# ```sh
# oodlib reproduce --profile thorough --seeds 3 --only abbasi-table2
# ```
#
# ## The idea
#
# ### Score, threshold, TPR and FPR
#
# - A [**score**](../book/glossary.md#score) says how strange an input looks. In this book, a larger
#   score always means more likely [out-of-distribution](../book/glossary.md#ood) (OOD), and less
#   likely [in-distribution](../book/glossary.md#id) (ID).
# - A [**threshold**](../book/glossary.md#threshold) $\tau$ turns a score into a
#   [**detector**](../book/glossary.md#detector): an input whose score is at most $\tau$ is
#   *accepted*.
# - The [**true positive rate**](../book/glossary.md#tpr) (TPR) is the share of ID inputs that are
#   accepted. We choose $\tau$ to make that 95%.
# - The [**false positive rate**](../book/glossary.md#fpr) (FPR) is the share of OOD inputs that are
#   accepted, so lower is better.
#
# "Positive" means ID, as in both of our papers. Some libraries call OOD the positive class, and so
# report another number as "FPR95".

# %% [markdown]
# ### Teaching a network to doubt
#
# The simplest score comes from a network's [confidence](../book/glossary.md#confidence), or
# *maximum softmax probability* (MSP). It works only if the network is unsure about OOD inputs,
# which ordinary training never asks. A
# [**calibrated network**](../book/glossary.md#calibrated-network) keeps its $K$ outputs, and is
# trained to guess blindly on [outliers](../book/glossary.md#outliers):
#
# $$L = \underset{\text{ID}}{\text{mean}}\ \big[-\log p_y(x)\big]
#   + w\ \underset{\text{outliers}}{\text{mean}}\ U(x).$$
#
# Here $U = -\frac{1}{K} \sum_c \log p_c$, which is smallest when every class has the probability
# $p_c = 1/K$. The name "calibrated" is the paper's. Elsewhere it often means that confidence
# matches accuracy, which this loss does not promise.

# %% [markdown]
# ## Build it
#
# From here on the page computes its own results, which in the demo are on digits.
#
# ### The loss
#
# As in [Two moons](two_moons.ipynb), we extend one of the library's objectives and write its loss.

# %% tags=["setup"]
import torch.nn.functional as F

from oodlib import training


class CalibratedLoss(training.Uniform):
    def loss(self, model, batch):
        id_logits, ood_logits = batch.logits(model)
        mean_u = -ood_logits.log_softmax(1).mean()  # over the K classes, and over the outliers
        return F.cross_entropy(id_logits, batch.y) + self.weight * mean_u


def objective_for(name):
    return CalibratedLoss(lab.candidates[name].train, **lab.mix)


# %% [markdown]
# ### The detector
#
# Our score is $-\log \mathrm{MSP}$, which runs from 0 for a certain answer to $\log K$ for a blind
# guess. The threshold is the score in place $0.95\, n$, rounded up, among $n$ sorted ID scores.

# %% tags=["setup"]
import math

import numpy as np


def score(logits):
    # In single precision, all the very confident answers would tie at 0.
    return -logits.double().log_softmax(1).amax(1)


def threshold(id_scores, tpr):
    place = math.ceil(tpr * len(id_scores))
    return np.sort(id_scores)[place - 1]  # Python counts from 0


def accepted(test_scores, tau):  # the TPR of ID scores, or the FPR of OOD ones
    return np.mean(np.asarray(test_scores) <= tau)


# %% [markdown]
# We train on the first [candidate](../book/glossary.md#candidate) set, and set the threshold on the
# *validation* split. The network is too sure of its training data, and the test data must stay
# unseen.

# %%
from oodlib import models


def scores_of(model, x):
    return score(models.logits(model, x, device=settings.device))


first = next(iter(lab.candidates))
calibrated = lab.retrain(objective_for(first))
networks = {"Vanilla": lab.vanilla(), "Calibrated": calibrated}

validation_scores = {}
thresholds = {}
for label, model in networks.items():
    validation_scores[label] = scores_of(model, lab.task.validation.inputs)
    thresholds[label] = threshold(validation_scores[label], tpr=0.95)

# %% tags=["hide-input"]
import torch

from oodlib import detectors, metrics


def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


ours = objective_for(first)
few = lab.task.train.draw(32, seed=settings.seed)
batch = training.Batch(as_floats(few.inputs), few.labels, as_floats(ours.outliers.inputs[:8]))
library = training.Uniform(ours.outliers, **lab.mix)
plots.compare("loss", ours.loss(lab.vanilla(), batch), library.loss(lab.vanilla(), batch))

library = detectors.MaxSoftmax(calibrated, device=settings.device)
plots.compare("score", scores_of(calibrated, batch.outliers), library.distance(batch.outliers))

library = metrics.threshold(validation_scores["Calibrated"], tpr=0.95, rule="papers")
plots.compare("threshold", thresholds["Calibrated"], library)

# %% [markdown]
# ## Run it
#
# ### Scores before and after
#
# Each network scores the ID test split, and an *unseen* OOD set: one that it has not trained on.

# %% tags=["setup"]
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}

# %% tags=["hide-input"]
others = [name for name in ood_sets if name != first]
unseen = others[0] if others else first
if not others:
    plots.say("This run has no other OOD set, so these are held-out samples of the same set.")

scores = {}
outcomes = []
for label, model in networks.items():
    id_scores = scores_of(model, lab.task.test.inputs)
    ood_scores = scores_of(model, ood_sets[unseen])
    scores[label] = {"ID": id_scores, unseen: ood_scores}
    tau = thresholds[label]
    outcomes.append(
        f"{label}: TPR {accepted(id_scores, tau):.1%}, FPR {accepted(ood_scores, tau):.1%}."
    )

plots.show(
    plots.histograms(scores, thresholds=thresholds, xlabel="Score, −log MSP"),
    f"Scores before and after training on {plots.title(first)}. Inputs to the left of the dashed "
    "threshold are accepted. The last bar also holds the scores beyond it. " + " ".join(outcomes),
)

# %% [markdown]
# ### Every threshold at once
#
# Raising the threshold accepts more inputs of both kinds. The *ROC curve* plots the TPR against the
# FPR for every threshold. The area under it, the [**AUROC**](../book/glossary.md#auroc), is the
# chance that a random OOD input scores higher than a random ID input: 50% is a coin toss.

# %% tags=["hide-input"]
aurocs = {label: metrics.auroc(scores[label]["ID"], scores[label][unseen]) for label in networks}
plots.show(
    plots.roc(scores),
    "A better score bends nearer to the top left. The dots lie at a TPR of 95%. The AUROC is "
    f"{aurocs['Vanilla']:.1%} for the vanilla network, and {aurocs['Calibrated']:.1%} for the "
    "calibrated one.",
)

# %% [markdown]
# ### Does the choice of outliers matter?
#
# We train a network on each candidate. Like the paper, `calibration_table` reports the FPR at the
# dots of the ROC curves. That gives every network the same TPR, but with a threshold that has seen
# the ID test data, as a real detector's never could. So it differs from the FPR under the
# histograms.

# %% tags=["table:calibration"]
from oodlib.experiments import abbasi


def fpr_at_tpr(id_scores, ood_scores):
    return accepted(ood_scores, threshold(id_scores, tpr=0.95))


by_outliers = {"": lab.vanilla()}  # the vanilla network had none
for name in lab.candidates:
    by_outliers[name] = lab.retrain(objective_for(name))

table = abbasi.calibration_table(
    by_outliers,
    lab.task.test,
    ood_sets,
    score=score,
    fpr_at_tpr=fpr_at_tpr,
    resamples=settings.resamples,
    device=settings.device,
)
results = lab.save("calibration", table)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.calibration_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "fpr"),
    "The FPR of each network (row) on each OOD set (column), so lighter is better. Look for cells "
    "that are darker than in the top row: the loss asks for doubt only near its own outliers, and "
    "can make a network worse elsewhere.",
)

# %% [markdown]
# ### How many ID samples does a threshold need?
#
# Of *new* ID inputs, the papers' threshold accepts a little more or less than 95%, by luck, and on
# average slightly less. A detector's `calibrate` therefore takes the place $0.95\,(n + 1)$, which
# is enough on average.
#
# To be fairly sure, go further up the list. The number of our $n$ scores that fall below the ideal
# threshold is binomial, and the $j$-th score is high enough whenever that number is less than $j$.
# The *cautious rule* takes the smallest $j$ that is high enough nine times in ten. Only the order
# of the scores matters, so uniform numbers can simulate this rule and the papers'.

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns

generator = np.random.default_rng(settings.seed)
rules = {"The papers'": {"rule": "papers"}, "Cautious": {"confidence": 0.9}}
trials = []
for count in (50, 100, 200, 400, 800):
    sorted_scores = np.sort(generator.random((500, count)))  # 500 validation sets, one to a row
    for rule, options in rules.items():
        # Given the scores 0, 1, 2, ..., a rule returns the index that it picks.
        index = int(metrics.threshold(np.arange(count), **options))
        true_tprs = 100 * sorted_scores[:, index]  # a threshold of 0.93 accepts 93% of new inputs
        trials.append(pd.DataFrame({"Rule": rule, "n": count, "tpr": true_tprs}))

figure, [axes] = plots.panels.grid(1)
sns.lineplot(
    pd.concat(trials), x="n", y="tpr", hue="Rule", estimator="median", errorbar=("pi", 80), ax=axes
)
axes.axhline(95, color="black", linestyle="--", label="The aim, 95%")
axes.set(xlabel="ID validation samples", ylabel="New ID inputs accepted (%)")
axes.legend(loc="lower right")
plots.show(
    figure,
    "Each line is the median of 500 trials, and its band holds eight in ten. The papers' rule "
    "falls short of 95% about half of the time, and the cautious rule at most about once in ten.",
)

# %% [markdown]
# Every detector offers the cautious rule, as `detector.calibrate(x, tpr=0.95, confidence=0.9)`. It
# lets in more OOD inputs, and needs at least 45 samples, because $0.95^{44} > 0.1$. For more than a
# yes or a no, `detector.p_values(x)` gives the share of the validation samples that look at least
# as strange as each input.

# %% [markdown]
# ## What held
#
# In our [records](../book/glossary.md#record) on CIFAR-10, the best set,
# [C100\*](../book/glossary.md#c100), is the one that the cheap metrics put first, and
# Tiny-ImageNet is second by both. Each network's average leaves out noise and its own outliers, so
# each is over a slightly different list. [Abbasi et al.](https://arxiv.org/abs/1910.08650) train a
# VGG-16 on each set, and we [fine-tune](../book/glossary.md#fine-tuning) a small fastnet. The
# folded table adds the AUROC and the accuracy.

# %% tags=["table", "remove-input", "hide-output"]
plots.table(recorded, ["unseen_fpr", "unseen_auroc", "accuracy"])

# %% [markdown]
# The verdict also lists the paper's other tasks. We have not run SVHN.
# [Sound](sound.ipynb) discusses the third task.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="calibrated_networks"))

# %% [markdown]
# ## Break it
#
# A low confidence says that an input is unfamiliar, but not in what way. Back in this page's own
# run, we fade the ID test images towards grey. They keep their classes, so we want them accepted.

# %% tags=["hide-input"]
id_test = lab.task.test.draw(1000, seed=settings.seed)

faded = {}
for contrast in [1, 0.8, 0.6]:
    x = 0.5 + contrast * (as_floats(id_test.inputs) - 0.5)
    logits = models.logits(calibrated, x, device=settings.device)
    right = (logits.argmax(1) == id_test.labels).double().mean()
    kept = accepted(score(logits), thresholds["Calibrated"])
    faded[f"Contrast {contrast:.0%}: {right:.0%} classified correctly, {kept:.0%} accepted"] = x

plots.show(plots.gallery(faded), "The calibrated network on the same ID images at three contrasts.")

# %% [markdown]
# Wherever fewer images are accepted than are classified correctly, the detector is throwing right
# answers away. Every promise about the TPR, even the cautious rule's, holds only for ID data like
# the data that set the threshold.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Suppose that we keep 99% of the ID inputs instead of 95%. Which of FPR
# and AUROC changes, and in which direction?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
for tpr in [0.80, 0.95, 0.99]:
    tau = threshold(validation_scores["Calibrated"], tpr)
    fpr = accepted(scores["Calibrated"][unseen], tau)
    plots.say(f"Keeping {tpr:.0%} of the validation data, the FPR is {fpr:.1%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which way the threshold moves.
# - It asks of each measure whether its definition has a threshold in it.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# To keep more ID inputs the threshold must rise. A higher threshold can only accept more, so the
# FPR cannot fall. The AUROC already takes in every threshold, so it does not change: we have only
# moved along the same curve.
#
# </details>

# %% [markdown]
# **2. Write the code.** Compute the AUROC from its definition. Over all pairs of one OOD score and
# one ID score, find the share in which the OOD score is the higher, and count a tie as half.
# Replace each `...`, and run the check.


# %% tags=["stub"]
def auroc_by_pairs(id_scores, ood_scores):
    """The AUROC of scores with shapes (n,) and (m,), as one number from 0 to 1."""
    ood_column = ood_scores[:, None]  # comparing this with `id_scores` gives an m x n table
    wins = ...  # 1. the share of pairs in which the OOD score is higher
    ties = ...  # 2. the share in which the two are equal
    return ...  # 3. the AUROC


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_auroc_by_pairs(auroc_by_pairs):
    exercises.expect(
        auroc_by_pairs(torch.tensor([0.1, 0.4, 0.4, 0.9]), torch.tensor([0.4, 0.8, 1.5])),
        9 / 12,
        "12 pairs, of which the OOD score wins 8 and ties 2",
        mistakes={
            "That leaves the ties out. Each counts as half a win.": 8 / 12,
            "That counts a tie as a whole win.": 10 / 12,
            "The ties are counted twice. A win needs a strictly higher score.": 11 / 12,
            "That is the chance that the ID score is the higher.": 3 / 12,
            "That is a count. Divide it by the number of pairs.": 9,
        },
    )
    exercises.expect(auroc_by_pairs(torch.zeros(2), torch.zeros(5)), 0.5, "scores that all tie")


check_auroc_by_pairs(auroc_by_pairs)


# %% tags=["solution", "hide-cell"]
def auroc_by_pairs(id_scores, ood_scores):
    ood_column = ood_scores[:, None]
    wins = (ood_column > id_scores).double().mean()
    ties = (ood_column == id_scores).double().mean()
    return (wins + ties / 2).item()


check_auroc_by_pairs.require(auroc_by_pairs)

# %% tags=["result", "hide-output"]
if check_auroc_by_pairs.passed:
    id_scores = scores["Vanilla"]["ID"][:2000]
    ood_scores = scores["Vanilla"][unseen][:2000]
    by_pairs = auroc_by_pairs(id_scores, ood_scores)
    plots.say(
        f"For the vanilla network, counting pairs gives {by_pairs:.2%}, and the library gives "
        f"{metrics.auroc(id_scores, ood_scores):.2%}."
    )

# %% [markdown]
# **3. Write the code.** MSP looks at only one of the $K$ probabilities. Score by the entropy of
# them all instead, $-\sum_c p_c \log p_c$. Does that make a better detector?


# %% tags=["stub"]
def entropy(logits):
    """The entropy of each row's softmax. `logits` has shape (n, K), and the result (n,)."""
    log_p = ...  # 1. the log-probability of every class
    terms = ...  # 2. p log p, for every class
    return ...  # 3. minus their sum over the classes


# %% tags=["check", "hide-input"]
@exercises.check
def check_entropy(entropy):
    logits = torch.tensor([[0.0, 0.0, 0.0, 0.0], [5.0, 5.0, -50.0, -50.0]])
    exercises.expect(
        entropy(logits),
        [1.3863, 0.6931],  # ln 4 and ln 2
        "a blind guess among four classes and one between two",
        mistakes={
            "The sign is wrong: an entropy is never negative.": [-1.3863, -0.6931],
            "Those are bits. Use the natural logarithm.": [2.0, 1.0],
            "That is the mean over the classes. Take their sum.": [0.3466, 0.1733],
            "That adds up all the rows. Sum over the classes only.": 2.0794,
            "The softmax runs down the columns. Take it along each row.": [0.067, 0.0133],
        },
    )
    certain = entropy(torch.tensor([[1000.0, 0.0]]))
    assert certain.isfinite().all(), "A certain prediction gives NaN. Avoid taking the log of 0."


check_entropy(entropy)


# %% tags=["solution", "hide-cell"]
def entropy(logits):
    log_p = logits.log_softmax(1)
    terms = log_p.exp() * log_p
    return -terms.sum(1)


check_entropy.require(entropy)

# %% tags=["result", "hide-output"]
if check_entropy.passed:
    for label, model in networks.items():
        id_logits = models.logits(model, lab.task.test.inputs, device=settings.device).double()
        ood_logits = models.logits(model, ood_sets[unseen], device=settings.device).double()
        by_entropy = metrics.auroc(entropy(id_logits), entropy(ood_logits))
        plots.say(f"{label}: AUROC {by_entropy:.1%} by entropy, and {aurocs[label]:.1%} by MSP.")

# %% [markdown]
# **4. An open question.** An ID image that is truly ambiguous between two classes also gets a low
# confidence. Can a calibrated network tell "one of these, but I do not know which" from "none of
# these"? Can an [A-CNN](../book/glossary.md#a-cnn)?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It writes down the probabilities that each network would ideally give in each case.
# - It compares a task with ten classes to one with only two.
# - It proposes an experiment, and says where its ambiguous images would come from.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Which data should set a detector's threshold?
#
# <details><summary>A. The ID data that the network trained on</summary>
#
# **No.** The network is too sure of what it trained on. The threshold would be too low, and would
# turn away too many new ID inputs.
#
# </details>
# <details><summary>B. The OOD test set</summary>
#
# **No.** The threshold is a promise about ID inputs, and a test set must stay unseen.
#
# </details>
# <details><summary>C. ID validation data</summary>
#
# **Yes.** The network has not trained on it, so its scores are like those of new ID inputs, and the
# TPR carries over to them.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** A detector has an AUROC of 90%. What does that mean?
#
# <details><summary>A. An OOD input outscores an ID input in 90% of pairs</summary>
#
# **Yes.** The AUROC is about the order of the scores, so it needs no threshold.
#
# </details>
# <details><summary>B. It rejects 90% of the OOD inputs</summary>
#
# **No.** How many it rejects depends on the threshold. With this AUROC, the FPR at 95% TPR could
# still be over 50%.
#
# </details>
# <details><summary>C. It makes the right decision on 90% of all the inputs</summary>
#
# **No.** That would be an accuracy, which depends on the threshold and on how many of the inputs
# are OOD.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A calibrated network has ten classes. Which output does its loss favour for an outlier?
#
# <details><summary>A. A probability of 0 for every class</summary>
#
# **No.** A softmax always sums to 1, so it cannot turn down every class.
#
# </details>
# <details><summary>B. A probability of 0.1 for every class</summary>
#
# **Yes.** $U$ is smallest for an even guess, which also gives the highest score, $\log 10$.
#
# </details>
# <details><summary>C. A probability of 1 for an eleventh class</summary>
#
# **No.** That is what an A-CNN learns. A calibrated network keeps its ten outputs, and rejects by a
# threshold on its confidence.
#
# </details>
