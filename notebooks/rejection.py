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
# # Rejection
#
# **Does a network trained on one outlier set reject the others, and did the cheap metrics see it
# coming?**
#
# In this chapter you will train a rejecting network on each candidate, read a rejection matrix,
# and compare networks fairly when they reject different amounts of ID data. It assumes
# [Protection metrics](protection_metrics.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
gap_weight = None  # λ in Eq. 8
k = None  # neighbours of each outlier, for the cheap metrics

# %% tags=["hide-input"]
import pandas as pd

from oodlib import coverage, experiments, metrics, models, plots, training

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
    gap_weight=gap_weight,
    k=k,
)
settings = lab.settings
plots.describe(lab)

# %%
test_inputs = {name: samples.inputs for name, samples in lab.test_sets.items()}
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | test_inputs),
    "We want to keep the top row and reject all the others, having trained on only one of them.",
)

# %% [markdown]
# ## The idea
#
# An **A-CNN** is a convolutional network with a dustbin class. It will learn to reject the set
# that it was trained on; the test is what it does with *unseen* sets.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) first define the best outlier set the costly
# way. Train one A-CNN on each of the $B$ candidates. For the network of candidate $b$, write $e$
# for an error rate, where the error on OOD data is the share *not* rejected. It has a gap between
# training and validation on ID data (Eq. 5), and a gap between its own outliers and each
# candidate $c$ (Eq. 6 takes the worst of these, and Eq. 7 all of them):
#
# $$G_\text{in}(b) = \left| e^\text{train}_\text{ID} - e^\text{val}_\text{ID} \right|$$
#
# $$G_\text{out}(b) = \frac{1}{B} \sum_{c=1}^{B} \left| e^\text{train}_b - e^\text{val}_c \right|$$
#
# The best set has the smallest $G_\text{in} + \lambda\, G_\text{out}$ (Eq. 8). That takes $B$
# trainings. SE, CR and CD are meant to find the same set with none.
#
# ## Run it
#
# First one A-CNN, on the first candidate. Starting from the vanilla network saves most of the
# training; the `Dustbin` objective adds the extra output.

# %%
name, splits = next(iter(lab.candidates.items()))
dustbin = training.Dustbin(splits.train, **lab.mix)  # the outliers' weight and number
a_cnn = lab.retrain(dustbin)  # training.train(vanilla, task.train, objective=dustbin), kept


def rates(model, inputs, labels=None):
    predictions = models.logits(model, inputs, device=settings.device).argmax(1)
    return metrics.rates(predictions, labels, num_classes=len(lab.task.train.classes))


on_id = rates(a_cnn, lab.task.test.inputs, lab.task.test.labels)
plots.say(
    f"Trained on {name}, it rejects {rates(a_cnn, splits.test.inputs).rejection:.1%} of that set's "
    f"test split and {on_id.rejection:.1%} of the ID test data, where its accuracy is "
    f"{on_id.accuracy:.1%}."
)

# %% [markdown]
# Now every candidate against every set.

# %%
results = experiments.run("rejection", lab)
plots.show(
    plots.matrix(results, "ood_rejection"),
    "Each row is one A-CNN. The diagonal is the set that it trained on; a protective set makes "
    "the rest of its row dark too.",
)

# %% [markdown]
# The table sums up each row, beside what it costs on ID data. *Natural* is the paper's average:
# every set but noise, the training set included. *Unseen* leaves the training set out.
#
# A network that rejects more of everything looks better on OOD data. So the last column levels
# the field: it moves each network's threshold until it keeps 95% of the ID validation data (a
# *true positive rate*, or TPR, of 95%). Small figures are 95% bootstrap intervals.

# %%
id_rates = ["accuracy", "rejection", "error"]
ood_rates = ["mean_ood_rejection", "unseen_ood_rejection", "unseen_matched_rejection"]
plots.table(results, id_rates + ood_rates)

# %% [markdown]
# ### Do the cheap metrics predict the costly criterion?

# %%
both = pd.concat([results, experiments.run("protection", lab)])
plots.show(
    plots.scatter(both, "protectiveness", "criterion"),
    "If the cheap metrics work, the points fall from the top left to the bottom right.",
)
plots.table(
    both, ["rank", "criterion", "id_gap", "ood_gap", "worst_ood_gap", "ood_validation_error"]
)

# %% [markdown]
# ## Against the paper
#
# The paper trains each VGG-16 from scratch. Our recorded runs fine-tune a small network, on
# reduced copies of the sets (see [Data](../book/data.md)). The ten traffic signs that stand in for
# SVHN are a far easier task, and leave little room for one outlier set to beat another.

# %% tags=["hide-input"]
recorded = experiments.against_paper("rejection")
plots.describe_records(recorded)
plots.show(plots.matrix(recorded, "ood_rejection"), "Fig. 4 of the paper beside the recorded runs.")

# %% [markdown]
# Table 1 of the paper has the vanilla network and the A-CNNs of its least and most protective
# sets. Ours has every candidate.

# %% tags=["hide-input"]
plots.table(recorded, id_rates + ood_rates)

# %% tags=["hide-input"]
both = pd.concat([recorded, experiments.against_paper("protection")])
plots.show(
    plots.scatter(both, "protectiveness", "criterion"),
    "The cheap score P against the costly criterion in the recorded runs. The paper gives no "
    "values for Eq. 8.",
)

# %% [markdown]
# ### Does fine-tuning change the answer?
#
# To find out, we trained the A-CNNs of the most and the least protective set from scratch too, as
# the paper does. That was done once, so both halves of this table are of seed 0.

# %% tags=["hide-input"]
scratch = experiments.against_paper("scratch").query("outliers != ''")
keys = ["source", "task", "seed", "outliers"]
tuned = recorded.merge(scratch[keys].drop_duplicates())
both = pd.concat([tuned.assign(training="fine-tuned"), scratch.assign(training="scratch")])
plots.table(both, id_rates + ood_rates, split="training")

# %% [markdown]
# ## What held
#
# The choice of outliers matters, as the paper says. On CIFAR-10, noise teaches a network to reject
# only noise, and the two sets that the metrics like best train by far the best A-CNNs. That of
# C100\* rejects more than that of Tiny-ImageNet on every seed, but the metrics cannot tell the two
# sets apart, so A6 and A12 fail: use them to make a short list, not to pick the winner. Much of the
# gap between sets also comes from rejecting more ID data. At equal ID rejection it is far smaller.
#
# **Training from scratch keeps the order, but not the size of the gap.** The A-CNN of Tiny-ImageNet
# still beats that of the traffic signs, and at equal ID rejection it does as well as when
# fine-tuned. Left to its own dustbin, though, it now rejects its own set and little else; in the
# paper too, it lets C100\* and SVHN through. It has found a shortcut: add faint noise to those
# outliers and it accepts most of them, so it was reading the fine grain of their pixels, and not
# what they show. A brief fine-tuning has no time to learn that. The metrics cannot see such a
# shortcut, as they only ever look through the vanilla network.
#
# The traffic signs are so easy to tell from everything else that even the A-CNN of noise rejects
# most photographs. Those of the natural sets all reject over 99%, so A12 agrees there on tenths of
# a point, and means little. [Sound](sound.ipynb) discusses the sounds.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="rejection"))

# %% [markdown]
# ## Break it
#
# Eq. 8 is made of gaps, not errors. Compare two imaginary networks with the same ID errors: one
# rejects nine in ten of any outliers, and one never rejects anything.

# %%
for network, own, others in [("Rejects most", 0.0, 0.1), ("Never rejects", 1.0, 1.0)]:
    gaps = coverage.exhaustive_criterion(0.01, 0.02, own, [others] * 5)
    plots.say(f"{network}: criterion {gaps.criterion:.2f}.")

# %% [markdown]
# The useless network wins, because it is equally useless everywhere. That is why the table above
# shows the validation error beside the gaps.
#
# ## Exercises
#
# **1. Predict, then run.** Make each outlier count ten times as much in the loss. What happens to
# the rejection of OOD data, and of ID data? Is it a better network?

# %% tags=["hide-cell", "solution"]
eager = lab.retrain(training.Dustbin(splits.train, weight=10 * settings.outlier_weight))
for label, model in [("As before", a_cnn), ("Ten times the weight", eager)]:
    ood = sum(rates(model, x).rejection for x in test_inputs.values()) / len(test_inputs)
    kept = rates(model, lab.task.test.inputs).rejection
    plots.say(f"{label}: rejects {ood:.1%} of OOD data and {kept:.1%} of ID data.")
plots.say("If both rose, the boundary has moved, and only a matched threshold can say it improved.")

# %% [markdown]
# **2. Change the code.** Train an A-CNN on an equal mix of all the candidates, with the same
# number of outliers in all. How does it compare with the best single set?

# %% tags=["hide-cell", "solution"]
import torch

share = max(1, len(splits.train) // len(lab.candidates))
mix = torch.cat([parts.train.inputs[:share] for parts in lab.candidates.values()])
mixed = lab.retrain(training.Dustbin(mix, **lab.mix))
plots.say(", ".join(f"{n}: {rates(mixed, x).rejection:.0%}" for n, x in test_inputs.items()))
plots.say("Take care: to this network, none of the candidates is unseen any more.")

# %% [markdown]
# **3. An open question.** Eq. 8 judges a set against the other candidates, so its answer depends
# on which others you thought of. What would you add to the list for a task of your own, and how
# would you know that the list was long enough?
