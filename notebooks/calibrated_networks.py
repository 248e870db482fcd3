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
# **Instead of a class for outliers, can a network learn to be unsure about them, and does the
# choice of outliers still matter?**
#
# In this chapter you will turn confidence into a score, set a threshold on it, and measure a
# detector by AUROC and FPR. It assumes [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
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

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# A **score** gives each input one number, and in this book larger always means more OOD. The
# simplest comes from the network's confidence, its *maximum softmax probability* (MSP). We use
# $-\log \mathrm{MSP}$, which is 0 for a certain prediction and $\ln K$ for a blind guess among
# $K$ classes.
#
# A **calibrated network** is trained to guess blindly on outliers. It keeps its $K$ outputs, and
# its loss has a second term:
#
# $$L = \underset{\text{ID}}{\text{mean}}\ \big[-\log p_y(x)\big]
#   + w\ \underset{\text{outliers}}{\text{mean}}\ U(x)$$
#
# $$U(x) = -\frac{1}{K} \sum_{c=1}^{K} \log p_c(x)$$
#
# $U$ is smallest when every $p_c$ is $1/K$.
#
# ## Build it
#
# ### The loss
#
# The first term is the usual cross-entropy. For the second, `log_softmax` gives each outlier's $K$
# values of $\log p_c$, and minus their mean is $U$.

# %%
import torch
import torch.nn.functional as F


def calibrated_loss(network, id_inputs, labels, ood_inputs, weight):
    id_term = F.cross_entropy(network(id_inputs), labels)
    u = -network(ood_inputs).log_softmax(1).mean(1)  # one value for each outlier
    return id_term + weight * u.mean()


# %% [markdown]
# The library's objective for this loss is `training.Uniform`. We give both the vanilla network
# and one batch, with outliers from the first candidate. Images are stored as bytes, and a network
# takes them as floats in $[0, 1]$.

# %%
from oodlib import training


def as_floats(x):
    return x / 255 if x.dtype == torch.uint8 else x


vanilla = lab.vanilla()
candidates = {name: splits.train for name, splits in lab.candidates.items()}
first = next(iter(candidates))
uniform = training.Uniform(candidates[first], **lab.mix)  # the outliers' weight and ratio

few = lab.task.train.draw(32, seed=settings.seed)
batch = training.Batch(as_floats(few.inputs), few.labels, as_floats(candidates[first].inputs[:8]))
with torch.no_grad():
    our_loss = calibrated_loss(vanilla, batch.x, batch.y, batch.outliers, settings.outlier_weight)
    library_loss = uniform.loss(vanilla, batch)
torch.testing.assert_close(our_loss, library_loss, rtol=1e-4, atol=1e-4)

# %% tags=["hide-input"]
plots.say(f"Our loss is {our_loss:.4f}, and the library's is {library_loss:.4f}.")

# %% [markdown]
# Training on it takes the same loop as in [Two moons](two_moons.ipynb).

# %%
calibrated = lab.retrain(uniform)
networks = {"Vanilla": vanilla, "Calibrated": calibrated}

# %% [markdown]
# ### The score
#
# $-\log \mathrm{MSP}$ is minus the largest entry of `log_softmax`. We compute it in double
# precision: in single precision, all the very confident predictions would tie at 0. The library's
# `MaxSoftmax` detector has this number as its `distance`.

# %%
from oodlib import detectors, models


def score(network, x, device=settings.device):
    logits = models.logits(network, x, device=device)
    return -logits.double().log_softmax(1).amax(1)


our_scores = score(calibrated, batch.outliers, device="cpu")
library_scores = detectors.MaxSoftmax(calibrated, device="cpu").distance(batch.outliers)
torch.testing.assert_close(our_scores, library_scores, rtol=1e-4, atol=1e-4)

# %% tags=["hide-input"]
plots.say(
    f"The outliers of that batch have a mean score of {our_scores.mean():.4f} by our function, "
    f"and of {library_scores.mean():.4f} by the library's."
)

# %% [markdown]
# ### The threshold
#
# An input is *accepted* when its score is at most a **threshold** $\tau$. We want to accept 95% of
# the ID inputs: a **true positive rate** (TPR) of 95%. So we sort the scores of $n$ ID inputs, and
# take the $\lceil 0.95\, n \rceil$-th smallest.
#
# Those inputs come from the *validation* split. The network is too sure of its training data, and
# the test data must stay unseen if it is to tell us how the threshold will do in use.

# %%
import math

from oodlib import metrics


def threshold(id_scores, tpr):
    place = math.ceil(tpr * len(id_scores))
    return id_scores.sort().values[place - 1].item()  # Python counts from 0


validation_scores = {}
thresholds = {}
for label, model in networks.items():
    validation_scores[label] = score(model, lab.task.validation.inputs)
    thresholds[label] = threshold(validation_scores[label], tpr=0.95)

library_threshold = metrics.threshold(validation_scores["Calibrated"], tpr=0.95)
assert thresholds["Calibrated"] == library_threshold

# %% tags=["hide-input"]
plots.say(
    f"For the calibrated network, our threshold is {thresholds['Calibrated']:.4f} and the "
    f"library's is {library_threshold:.4f}."
)

# %% [markdown]
# ### How many ID samples does 95% need?
#
# That threshold accepts 95% of the samples that it was set on. Of *new* ID inputs it accepts a
# little more or a little less, by the luck of the draw. We can see how much. Only the order of the
# scores matters, so let them be uniform between 0 and 1. A threshold is then its own true TPR.
#
# To promise 95%, we must go further up the sorted scores. The $k$-th of them is high enough when
# fewer than $k$ of the $n$ fall below the true 95% point, and their number is binomial. With
# `confidence=0.9`, the library takes the smallest $k$ that is high enough nine times in ten.

# %%
import numpy as np

from oodlib.results import rows

generator = np.random.default_rng(settings.seed)
simulated = []
for count in (50, 100, 200, 400, 800):
    draws = generator.random((500, count))
    for rule, confidence in {"The papers' rule": None, "90% confidence": 0.9}.items():
        true_tprs = [metrics.threshold(draw, tpr=0.95, confidence=confidence) for draw in draws]
        low, middle, high = np.quantile(true_tprs, [0.1, 0.5, 0.9])
        outcome = rows.row("tpr", middle, count, (low, high))
        simulated.append({"rule": rule, "calibration samples": count} | outcome)

# %% tags=["hide-input"]
plots.show(
    plots.lines(rows.table(simulated), "tpr", x="calibration samples", by="rule", log=True),
    "The share of new ID inputs that a threshold accepts. Each line is the median of 500 "
    "calibrations, and its band holds eight in ten of them. The papers' rule falls short of 95% "
    "about half of the time, while the other band stays above it.",
)

# %% [markdown]
# The promise needs at least 45 samples. With fewer, even the largest score falls short more than
# once in ten times, as $0.95^{44} > 0.1$. Its price is a looser threshold, which lets in more OOD
# inputs, and that price shrinks as the samples grow. Every detector offers it, as
# `detector.calibrate(x, tpr=0.95, confidence=0.9)`.
#
# In place of a yes or a no, `detector.p_values(x)` gives the share of the calibration samples that
# look at least as odd as the input. Reject at 0.05 or less, and on average you lose at most 5% of
# the ID inputs. Both promises hold only while new ID inputs are drawn as the calibration ones were.
#
# ## Run it
#
# Now for the test data. We score the ID test split, and an OOD set other than the one that the
# network was calibrated on.

# %%
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
others = [name for name in ood_sets if name != first]
unseen = others[0] if others else first

scores = {}
for label, model in networks.items():
    scores[label] = {
        "ID": score(model, lab.task.test.inputs),
        unseen: score(model, ood_sets[unseen]),
    }

# %% tags=["hide-input"]
if unseen == first:
    plots.say(f"This run has no other OOD set, so these are held-out samples of {first} itself.")
plots.show(
    plots.histograms(scores, thresholds=thresholds, xlabel="Score, −log MSP"),
    f"Scores before and after calibrating on {first}. Inputs to the left of the dashed line are "
    "accepted, so the less of the OOD histogram lies there, the better.",
)

# %% [markdown]
# Two numbers describe such a detector.
#
# - The **false positive rate** (FPR) is the share of OOD inputs that are accepted too.
# - The **AUROC** needs no threshold. It is the chance that a random OOD input scores higher than
#   a random ID input: 100% is perfect, and 50% is a coin toss. It is also the area under the *ROC
#   curve*, which TPR and FPR trace as the threshold moves.
#
# Some libraries call OOD the positive class, and report another number under the name "FPR95".
# Both of our papers call ID positive, and so do we.


# %%
def accepted(test_scores, tau):
    return (test_scores <= tau).double().mean().item()


measured = {}
for label, by_set in scores.items():
    measured[label] = {
        "TPR": accepted(by_set["ID"], thresholds[label]),
        "FPR": accepted(by_set[unseen], thresholds[label]),
        "AUROC": metrics.auroc(by_set["ID"], by_set[unseen]),
    }

# %% tags=["hide-input"]
for label, values in measured.items():
    numbers = ", ".join(f"{metric} {value:.1%}" for metric, value in values.items())
    plots.say(f"{label}, against {unseen}: {numbers}.")
plots.show(
    plots.roc(scores),
    "ROC curves of the test data. Each dot is the FPR where 95% of the ID test data is accepted.",
)

# %% [markdown]
# The TPR on the test data need not be exactly 95%, because other inputs set the threshold.
#
# **The paper's Table 2 reports the dots instead**: it reads the FPR off the ROC curve of the test
# data. That compares all networks at one TPR, but with a threshold that has seen the ID test data,
# as that of a detector in use never could. `calibration_table` follows the paper, so that the
# numbers can be compared, and so do the recorded runs.
#
# We calibrate a network on each candidate. The table averages over the sets that are neither noise
# nor the one it trained on, so each row averages over a slightly different list.

# %%
from oodlib.experiments import abbasi

by_outliers = {"": vanilla}  # the vanilla network had none
for name, samples in candidates.items():
    by_outliers[name] = lab.retrain(training.Uniform(samples, **lab.mix))

results = abbasi.calibration_table(
    by_outliers, lab.task.test, ood_sets, resamples=settings.resamples, device=settings.device
)

# %% tags=["hide-input"]
plots.show(
    plots.bars(lab.labelled(results), ["unseen_auroc", "unseen_fpr"]),
    "Detection of unseen sets, by the set trained on. Orange lines are 95% bootstrap intervals.",
)
plots.table(lab.labelled(results), ["accuracy", "unseen_auroc", "unseen_fpr"])

# %% tags=["hide-input"]
plots.show(
    plots.matrix(lab.labelled(results), "fpr"),
    "The FPR behind those averages. Lighter is better. The top row has seen no outliers at all.",
)

# %% [markdown]
# Here is the function. You can paste it into a cell and change it, to try another score, say.

# %% tags=["source", "remove-input"]
plots.source(abbasi.calibration_table)

# %% [markdown]
# ## Against the paper
#
# Table 2 of [Abbasi et al.](https://arxiv.org/abs/1910.08650) trains VGG-16 on each natural
# candidate. Our recorded runs fine-tune a small network, on reduced copies of the sets (see
# [Data](../book/data.md)), and add the vanilla network and noise for comparison.

# %% tags=["hide-input"]
recorded = experiments.against_paper("calibration")
plots.describe_records(recorded)
plots.show(
    plots.bars(recorded, "unseen_fpr"),
    "FPR on unseen sets, by the set trained on, in the paper and in the recorded runs.",
)
plots.table(recorded, ["accuracy", "unseen_auroc", "unseen_fpr"])

# %% [markdown]
# ## What held
#
# Calibrating on a broad set lowers the FPR on unseen sets a great deal, and calibrating on a narrow
# one or on noise does next to nothing. That much is as in the paper. On CIFAR-10 the best set is
# C100\*, as it is there, but our metrics put it first on only one seed of three, so the claim is
# inconclusive. On the traffic signs every network is too near its ceiling to count.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="calibrated_networks"))

# %% [markdown]
# ## Break it
#
# The network was never told *why* the outliers are outliers. It may be reacting to their
# contrast or their background, and not to what they show. So let us fade the ID test images
# towards grey. They still belong to their classes, and should still be accepted.

# %%
id_test = lab.task.test.draw(1000, seed=settings.seed)

faded = {}
accuracy = {}
kept = {}
for contrast in [1, 0.6, 0.3]:
    faded[contrast] = 0.5 + contrast * (as_floats(id_test.inputs) - 0.5)
    predictions = models.logits(calibrated, faded[contrast], device=settings.device).argmax(1)
    accuracy[contrast] = (predictions == id_test.labels).double().mean()
    kept[contrast] = accepted(score(calibrated, faded[contrast]), thresholds["Calibrated"])

# %% tags=["hide-input"]
plots.show(
    plots.gallery({f"Contrast {contrast:.0%}": x for contrast, x in faded.items()}),
    "The same ID images at three contrasts.",
)
for contrast in faded:
    plots.say(
        f"Contrast {contrast:.0%}: {accuracy[contrast]:.0%} classified correctly, "
        f"{kept[contrast]:.0%} accepted."
    )

# %% [markdown]
# The promise of 95% holds only for ID data like the data that set the threshold. Compare the two
# shares: where fewer images are accepted than are classified correctly, right answers are being
# thrown away.
#
# ## Exercises
#
# **1. Predict, then run.** Keep 99% of the ID inputs instead of 95%. Which of FPR and AUROC
# changes, and in which direction?

# %% tags=["hide-cell", "solution"]
for tpr in [0.80, 0.95, 0.99]:
    tau = threshold(validation_scores["Calibrated"], tpr)
    fpr = accepted(scores["Calibrated"][unseen], tau)
    plots.say(f"Keeping {tpr:.0%} of the validation data, the FPR is {fpr:.1%}.")
plots.say("A looser threshold can only accept more. AUROC has no threshold, so it cannot change.")

# %% [markdown]
# **2. Change the code.** MSP looks at one probability. Score by the entropy of all $K$ instead,
# $-\sum_c p_c \log p_c$. Is it a better detector?


# %% tags=["hide-cell", "solution"]
def entropy(x):
    log_p = models.logits(calibrated, x, device=settings.device).double().log_softmax(1)
    return -(log_p.exp() * log_p).sum(1)


by_entropy = metrics.auroc(entropy(lab.task.test.inputs), entropy(ood_sets[unseen]))
by_msp = measured["Calibrated"]["AUROC"]
plots.say(f"AUROC by entropy: {by_entropy:.1%}. By MSP: {by_msp:.1%}.")

# %% [markdown]
# **3. An open question.** An ID image that is truly ambiguous between two classes also gets a low
# confidence. Can a calibrated network tell "one of these, but I do not know which" from "none of
# these"? Can an A-CNN?
