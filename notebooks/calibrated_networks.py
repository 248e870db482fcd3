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
# In this chapter you will turn a network's confidence into a score, set a threshold on that score,
# and measure how good a detector the two make. It assumes [Rejection](rejection.ipynb).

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
# ## The idea
#
# ### A classifier must give an answer
#
# Our ordinary classifier, the [vanilla network](../book/glossary.md#vanilla-network), names a class
# for anything that it is shown. Its one way to express doubt is a low
# [**confidence**](../book/glossary.md#confidence), the probability that it gives to that class.
# Here it meets the first of this run's [candidate](../book/glossary.md#candidate) outlier sets.

# %%
from oodlib import models

vanilla = lab.vanilla()
first = next(iter(lab.candidates))


# %% tags=["hide-input"]
def show_confidence(network, caption):
    x = lab.candidates[first].test.inputs[:8]
    confidences = models.logits(network, x, device=settings.device).softmax(1).amax(1)
    words = [f"{confidence:.0%}" for confidence in confidences]
    plots.show(plots.gallery({first: x}, under=words), caption)


show_confidence(
    vanilla,
    f"None of these inputs belongs to any of the {len(lab.task.train.classes)} classes. Below each "
    "is the vanilla network's confidence in the class that it names all the same.",
)

# %% [markdown]
# ### Confidence as a score
#
# A [**score**](../book/glossary.md#score) is one number for each input that says how strange it
# looks. In this book, a larger score always means that the input is more likely to be
# [out-of-distribution](../book/glossary.md#ood) (OOD), and less likely to be
# [in-distribution](../book/glossary.md#id) (ID).
#
# The simplest score comes from the confidence, which is also called the *maximum softmax
# probability* (MSP). We use $-\log \mathrm{MSP}$. It is 0 for a certain prediction, and it rises to
# $\log K$ for a blind guess among $K$ classes. All our logarithms are natural ones.

# %% [markdown]
# ### Teaching a network to doubt
#
# That score works only if the network is unsure about OOD inputs, and ordinary training never asks
# it to be. A [**calibrated network**](../book/glossary.md#calibrated-network) is trained to guess
# blindly on a set of [outliers](../book/glossary.md#outliers). It keeps its $K$ outputs, and its
# loss gains a second term with a weight $w$:
#
# $$L = \underset{\text{ID}}{\text{mean}}\ \big[-\log p_y(x)\big]
#   + w\ \underset{\text{outliers}}{\text{mean}}\ U(x),$$
#
# $$U(x) = -\frac{1}{K} \sum_{c=1}^{K} \log p_c(x).$$
#
# Here $p_c(x)$ is the probability of class $c$, and $y$ is the label. $U$ is smallest when every
# $p_c$ is $1/K$, which is the blind guess. The name "calibrated" is the paper's. Elsewhere it often
# means that a network's confidence matches its accuracy, which this loss does not promise.

# %% [markdown]
# ## Build it
#
# ### The loss
#
# The first term is the usual cross-entropy. For the second, `log_softmax` gives each outlier's $K$
# values of $\log p_c$, and minus their mean is $U$. As in Two moons, we extend one of the library's
# objectives, here `training.Uniform`, and write its loss ourselves.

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
# ### A check against the library
#
# To compare our loss with the library's own, we work out both on one batch of ID samples and
# outliers, for the vanilla network.

# %%
import torch


def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


ours = objective_for(first)
library = training.Uniform(ours.outliers, **lab.mix)

few = lab.task.train.draw(32, seed=settings.seed)
batch = training.Batch(as_floats(few.inputs), few.labels, as_floats(ours.outliers.inputs[:8]))
plots.compare("loss", ours.loss(vanilla, batch), library.loss(vanilla, batch))

# %% [markdown]
# ### Training
#
# We train with this loss just as we trained with the dustbin's in the last chapter.

# %%
calibrated = lab.retrain(ours)
networks = {"Vanilla": vanilla, "Calibrated": calibrated}

# %% tags=["hide-input"]
show_confidence(
    calibrated,
    "The calibrated network's confidence in the same inputs, which it has not trained on. A blind "
    f"guess would be {1 / len(lab.task.train.classes):.0%}.",
)

# %% [markdown]
# ### The score
#
# $-\log \mathrm{MSP}$ is minus the largest entry of `log_softmax`. We compute it in double
# precision, because in single precision all the very confident predictions would tie at 0. The
# library's `MaxSoftmax` detector calls this number its `distance`.


# %% tags=["setup"]
def score(logits):
    return -logits.double().log_softmax(1).amax(1)


# %%
from oodlib import detectors


def scores_of(model, x):
    return score(models.logits(model, x, device=settings.device))


library = detectors.MaxSoftmax(calibrated, device=settings.device)
plots.compare("score", scores_of(calibrated, batch.outliers), library.distance(batch.outliers))

# %% [markdown]
# ### The threshold
#
# A score becomes a [**detector**](../book/glossary.md#detector) once we add a
# [**threshold**](../book/glossary.md#threshold) $\tau$: an input is *accepted* when its score is at
# most $\tau$. We want to accept 95% of the ID inputs, which is called a
# [**true positive rate**](../book/glossary.md#tpr) (TPR) of 95%. So we sort the scores of $n$ ID
# inputs, and take the one in place $0.95\, n$, rounded up.
#
# Those inputs come from the *validation* split. The training data will not do, because the network
# is too sure of it. The test data must stay unseen, so that it can tell us how the threshold will
# do in use.

# %% tags=["setup"]
import math

import numpy as np


def threshold(id_scores, tpr):
    place = math.ceil(tpr * len(id_scores))
    return np.sort(id_scores)[place - 1]  # Python counts from 0


# %%
from oodlib import metrics

validation_scores = {}
thresholds = {}
for label, model in networks.items():
    validation_scores[label] = scores_of(model, lab.task.validation.inputs)
    thresholds[label] = threshold(validation_scores[label], tpr=0.95)

library_threshold = metrics.threshold(validation_scores["Calibrated"], tpr=0.95, rule="papers")
plots.compare("threshold", thresholds["Calibrated"], library_threshold)

# %% [markdown]
# ## Run it
#
# ### Scores before and after
#
# Now we turn to the test data. Each network scores the ID test split, and an *unseen* OOD set: one
# that it has not trained on.

# %% tags=["setup"]
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}

# %%
others = [name for name in ood_sets if name != first]
unseen = others[0] if others else first

scores = {}
for label, model in networks.items():
    scores[label] = {
        "ID": scores_of(model, lab.task.test.inputs),
        unseen: scores_of(model, ood_sets[unseen]),
    }

# %% tags=["hide-input"]
if unseen == first:
    plots.say("This run has no other OOD set, so these are held-out samples of the same set.")
plots.show(
    plots.histograms(scores, thresholds=thresholds, xlabel="Score, −log MSP"),
    f"Scores before and after training on {plots.title(first)}. Inputs to the left of the dashed "
    "threshold are accepted, so the less of the OOD histogram lies there, the better. The last bar "
    "also holds all the scores beyond it.",
)

# %% [markdown]
# ### The false positive rate
#
# The [**false positive rate**](../book/glossary.md#fpr) (FPR) is the share of OOD inputs that a
# detector accepts, so lower is better. The TPR is the same share for ID inputs, and one function
# computes both.
#
# "Positive" here means ID, as it does in both of our papers. Take care when you compare with other
# work: some libraries call OOD the positive class, and so report a different number under the name
# "FPR95".


# %% tags=["setup"]
def accepted(test_scores, tau):
    return np.mean(np.asarray(test_scores) <= tau)


# %%
tprs = {label: accepted(scores[label]["ID"], thresholds[label]) for label in networks}
fprs = {label: accepted(scores[label][unseen], thresholds[label]) for label in networks}

# %% tags=["hide-input"]
for label in networks:
    plots.say(
        f"{label}, against {plots.title(unseen)}: TPR {tprs[label]:.1%}, FPR {fprs[label]:.1%}."
    )

# %% [markdown]
# The TPR need not be exactly 95%, because the threshold was set on other samples than these. We
# will see below how far off it can be.

# %% [markdown]
# ### The ROC curve and its area
#
# Raising the threshold accepts more inputs of both kinds. If we plot the TPR against the FPR for
# every possible threshold, we get the *receiver operating characteristic*, or ROC curve.
#
# The area under that curve is the [**AUROC**](../book/glossary.md#auroc), which judges a score
# without choosing a threshold. It equals the chance that a random OOD input scores higher than a
# random ID input. So 100% is perfect, and 50% is no better than a coin toss.

# %%
aurocs = {label: metrics.auroc(scores[label]["ID"], scores[label][unseen]) for label in networks}

# %% tags=["hide-input"]
plots.show(
    plots.roc(scores),
    "ROC curves of the test data; a better score bends nearer to the top left corner. Each dot "
    f"marks a TPR of 95%. The AUROC is {aurocs['Vanilla']:.1%} for the vanilla network, and "
    f"{aurocs['Calibrated']:.1%} for the calibrated one.",
)

# %% [markdown]
# ### Does the choice of outliers matter?
#
# To find out, we train a calibrated network on each candidate. The library's `calibration_table`
# tests every network on every OOD set, with our score and our FPR. The AUROC is the library's.
#
# Like the paper's Table 2, it reports the FPR at the dots of the ROC curves. That compares all the
# networks at exactly the same TPR, but with a threshold that has seen the ID test data, as a real
# detector's never could. Its FPR is therefore higher than the one that we measured above if our TPR
# fell short of 95%, and lower if ours went over.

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

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "fpr"),
    "The FPR of each network (row) on each OOD set (column). Here lighter is better, unlike in "
    "the last chapter's matrix. The top row has seen no outliers at all.",
)

# %% [markdown]
# Compare each row with the top one, and look for cells that have become *darker*. Training on
# outliers can make a network worse on other sets, because the loss asks for doubt only on inputs
# like those outliers, and for confidence on the ID data. It says nothing about anything else.

# %% [markdown]
# ### The averages over unseen sets
#
# The table averages each network's results over the sets that are neither noise nor its own
# training set, so each row averages over a slightly different list. The small figures are 95%
# [bootstrap intervals](../book/glossary.md#bootstrap-interval).

# %% tags=["hide-input"]
plots.table(results, ["unseen_fpr", "unseen_auroc", "accuracy"])

# %% [markdown] tags=["no-slide"]
# Here is the source of `calibration_table`, which you can paste into a cell and change.

# %% tags=["source", "remove-input"]
plots.source(abbasi.calibration_table)

# %% [markdown]
# ### How many ID samples does a threshold need?
#
# A threshold accepts 95% of the samples that it was set on. Of *new* ID inputs it accepts a little
# more or a little less, by the luck of the draw, and on average slightly less. Ours is the papers'
# rule. The library by default takes the place $0.95\,(n + 1)$, which is enough on average.
#
# To be fairly sure of at least 95%, we must take a score further up the sorted list. Imagine the
# ideal threshold, which accepts exactly 95% of all possible ID inputs. Each of our $n$ scores falls
# below it with a probability of 0.95, so the number that do has a binomial distribution. The $j$-th
# score is high enough whenever that number is less than $j$.
#
# This gives a *cautious rule*: take the smallest $j$ that is high enough nine times in ten. The
# library follows it when you pass `confidence=0.9`, where the word has its statistical meaning.

# %% [markdown]
# ### A simulation
#
# We need no network to compare the cautious rule with the papers'. Only the order of the scores
# matters, so let them be uniform between 0 and 1. A threshold of 0.93 then accepts 93% of new
# inputs: each threshold is its own true TPR.

# %%
import pandas as pd

generator = np.random.default_rng(settings.seed)
rules = {"The papers'": {"rule": "papers"}, "Cautious": {"confidence": 0.9}}
trials = []
for count in (50, 100, 200, 400, 800):
    sorted_scores = np.sort(generator.random((500, count)))  # 500 validation sets, one to a row
    for rule, options in rules.items():
        # Given the scores 0, 1, 2, ..., a rule returns the index that it picks.
        index = int(metrics.threshold(np.arange(count), **options))
        trials.append(
            pd.DataFrame({"Rule": rule, "n": count, "tpr": 100 * sorted_scores[:, index]})
        )

# %%
import seaborn as sns

axes = sns.lineplot(
    pd.concat(trials), x="n", y="tpr", hue="Rule", estimator="median", errorbar=("pi", 80)
)
axes.axhline(95, color="grey", linestyle="--")
axes.set(xlabel="ID validation samples", ylabel="New ID inputs accepted (%)")
plots.show(
    axes.figure,
    "Each line is the median of 500 trials, and its band holds eight in ten of them. The papers' "
    "rule falls short of the dashed 95% about half of the time, while the band of the cautious "
    "rule stays at about 95% or above.",
)

# %% [markdown]
# ### The price of a promise
#
# The cautious rule needs at least 45 samples. With fewer, even the largest score falls short more
# than once in ten times, because $0.95^{44} > 0.1$. The rule also lets in more OOD inputs, since
# its threshold is higher, though less so the more samples it has. Every detector offers it, as
# `detector.calibrate(x, tpr=0.95, confidence=0.9)`.
#
# If you want more than a yes or a no, `detector.p_values(x)` gives the share of the validation
# samples that look at least as strange as each input. Reject at 0.05 or less, and on average you
# lose at most 5% of the ID inputs.

# %% [markdown]
# ## Against the paper
#
# For their Table 2, [Abbasi et al.](https://arxiv.org/abs/1910.08650) train a large network,
# VGG-16, on each candidate that is not noise. Our [recorded](../book/glossary.md#record) runs
# [fine-tune](../book/glossary.md#fine-tuning) a smaller one. They use the whole sets for CIFAR-10
# (thorough), and [reduced copies](../book/data.md#stand-ins-and-the-data-behind-our-results) for
# the traffic signs (laptop). For comparison, they add the vanilla network and one that is trained
# on noise.

# %% tags=["hide-input"]
recorded = experiments.against_paper("calibration", strongest=True)
plots.describe_records(recorded)
plots.show(
    plots.bars(recorded, "unseen_fpr"),
    "The FPR on unseen sets, by the set that was trained on, in the paper and in the recorded "
    "runs. Shorter bars are better.",
)

# %% tags=["hide-input", "no-slide"]
plots.table(recorded, ["unseen_fpr", "unseen_auroc", "accuracy"])

# %% [markdown]
# ## What held
#
# **Training on a broad set lowers the FPR on unseen sets a great deal,** while training on a narrow
# set or on noise does little or even harms. That agrees with the paper.
#
# On CIFAR-10 the best set is [C100\*](../book/glossary.md#c100), as it is in the paper, and it is
# the one that the cheap metrics put first. Its lead over Tiny-ImageNet is small. On the traffic
# signs every network is so nearly perfect that the result is
# [inconclusive](../book/glossary.md#inconclusive).

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="calibrated_networks"))

# %% [markdown]
# ## Break it
#
# A low confidence says that an input is unfamiliar, but not in what way. So, back in this page's
# own run, let us change the ID test images in a way that should not matter, by fading them towards
# grey. They still belong to their classes, and we would like them still to be accepted.

# %%
id_test = lab.task.test.draw(1000, seed=settings.seed)

faded = {}
accuracy = {}
kept = {}
for contrast in [1, 0.8, 0.6]:
    faded[contrast] = 0.5 + contrast * (as_floats(id_test.inputs) - 0.5)
    predictions = models.logits(calibrated, faded[contrast], device=settings.device).argmax(1)
    accuracy[contrast] = (predictions == id_test.labels).double().mean()
    kept[contrast] = accepted(scores_of(calibrated, faded[contrast]), thresholds["Calibrated"])

# %% tags=["hide-input"]
plots.show(
    plots.gallery({f"Contrast {contrast:.0%}": x for contrast, x in faded.items()}),
    "The same ID images at three contrasts.",
)
for contrast in faded:
    plots.say(
        f"At {contrast:.0%} contrast, {accuracy[contrast]:.0%} are classified correctly and "
        f"{kept[contrast]:.0%} are accepted."
    )

# %% [markdown]
# Compare the two shares. Wherever fewer images are accepted than are classified correctly, the
# detector is throwing right answers away. Every promise about the TPR, even the cautious rule's,
# holds only for ID data like the data that set the threshold.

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
