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
# # Rejection
#
# **Does a network trained on one outlier set reject the others, and did the cheap metrics see it
# coming?**
#
# In this chapter you will train a rejecting network on each candidate, read a rejection matrix,
# and compare networks fairly when they reject different amounts of ID data. It assumes
# [Protection metrics](protection_metrics.ipynb).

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
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
gap_weight = None  # λ in Eq. 8
k = None  # neighbours of each outlier, for the cheap metrics

# %% tags=["hide-input", "setup"]
import pandas as pd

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
    gap_weight=gap_weight,
    k=k,
)
settings = lab.settings
plots.describe(lab)

# %%
candidates = lab.candidates  # each has a train, a validation and a test split
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | ood_sets),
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
# ## Build it
#
# First one A-CNN, on the first candidate. The `Dustbin` objective adds the extra output, and has
# the loss that we wrote in [Two moons](two_moons.ipynb). `lab.retrain` hands it to
# `training.train`, and keeps the network on disk for the next time. Unless `from_scratch` is set,
# it starts from the vanilla network, which saves most of the training.

# %%
from oodlib import training

first = next(iter(candidates))
dustbin = training.Dustbin(candidates[first].train, **lab.mix)  # the outliers' weight and ratio
a_cnn = lab.retrain(dustbin)

# %% [markdown]
# ### The rule and its three rates
#
# The $K$ classes are numbered from 0, so the dustbin is number $K$. The network rejects an input
# when that output is the largest. An ID input therefore meets one of three fates: it is classified
# correctly, rejected, or given a wrong class.

# %%
import torch

from oodlib import metrics, models

K = len(lab.task.train.classes)


def predict(network, x):
    return models.logits(network, x, device=settings.device).argmax(1)


def share(hits):
    return hits.double().mean().item()


# %%
predictions = predict(a_cnn, lab.task.test.inputs)
correct = predictions == lab.task.test.labels
rejected = predictions == K
wrong = ~correct & ~rejected

rates = metrics.rates(predictions, lab.task.test.labels, num_classes=K)
torch.testing.assert_close(
    [share(correct), share(rejected), share(wrong)], [rates.accuracy, rates.rejection, rates.error]
)

# %% tags=["hide-input"]
plots.say(
    f"Of the ID test data, the A-CNN of {first} gets {share(correct):.1%} right, rejects "
    f"{share(rejected):.1%} and gets {share(wrong):.1%} wrong. The library counts "
    f"{rates.accuracy:.1%}, {rates.rejection:.1%} and {rates.error:.1%}."
)

# %% [markdown]
# ### The gaps
#
# Eq. 5 to 8 use two kinds of error. On ID data, any answer but the label is an error, and that
# includes a rejection. On OOD data, any answer but the dustbin is. We measure both on the data
# that the network trained on, and on validation data. The test splits take no part in choosing a
# set.


# %%
def id_error(network, samples):
    return share(predict(network, samples.inputs) != samples.labels)


def ood_error(network, samples):
    return share(predict(network, samples.inputs) != K)


id_train = id_error(a_cnn, lab.task.train.draw(settings.test_samples))
id_validation = id_error(a_cnn, lab.task.validation)
own_train = ood_error(a_cnn, candidates[first].train[: settings.test_samples])
ood_validation = [ood_error(a_cnn, splits.validation) for splits in candidates.values()]

# %% [markdown]
# `ood_validation` has one error $e^\text{val}_c$ for each of the $B$ candidates, the network's own
# among them. Each equation is then one line, and `coverage.exhaustive_criterion` must agree with
# all four.

# %%
from oodlib import coverage

id_gap = abs(id_train - id_validation)  # Eq. 5
ood_gaps = [abs(own_train - error) for error in ood_validation]
worst_gap = max(ood_gaps)  # Eq. 6
ood_gap = sum(ood_gaps) / len(ood_gaps)  # Eq. 7
criterion = id_gap + settings.gap_weight * ood_gap  # Eq. 8

library = coverage.exhaustive_criterion(
    id_train, id_validation, own_train, ood_validation, gap_weight=settings.gap_weight
)
torch.testing.assert_close(
    [id_gap, worst_gap, ood_gap, criterion],
    [library.inside, library.worst, library.outside, library.criterion],
)

# %% tags=["hide-input"]
plots.say(
    f"The ID gap is {id_gap:.1%}, and the OOD gap is {ood_gap:.1%} on average and "
    f"{worst_gap:.1%} at worst. Our criterion is {criterion:.2%}, and the library's is "
    f"{library.criterion:.2%}."
)

# %% [markdown]
# ## Run it
#
# Now every candidate against every set. We train an A-CNN on each, and `rejection_table` counts
# what they reject. The vanilla network goes in too, under an empty name, as it had no outliers.

# %%
from oodlib.experiments import abbasi

a_cnns = {}
for name, splits in candidates.items():
    a_cnns[name] = lab.retrain(training.Dustbin(splits.train, **lab.mix))

results = abbasi.rejection_table(
    {"": lab.vanilla()} | a_cnns,
    lab.task.validation.inputs,
    lab.task.test,
    ood_sets,
    resamples=settings.resamples,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(lab.labelled(results), "ood_rejection"),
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

# %% tags=["hide-input"]
id_rates = ["accuracy", "rejection", "error"]
ood_rates = ["mean_ood_rejection", "unseen_ood_rejection", "unseen_matched_rejection"]
plots.table(lab.labelled(results), id_rates + ood_rates)

# %% [markdown]
# Here is the function, which you can paste into a cell and change. It writes our rule in another
# way: the dustbin wins when its *lead* over the best other logit is above 0. That 0 is the
# threshold which the last column moves.

# %% tags=["source", "remove-input"]
plots.source(abbasi.rejection_table)

# %% [markdown]
# ### Do the cheap metrics predict the costly criterion?
#
# `criterion_table` works out the gaps of every A-CNN, as we did for one.

# %%
gaps = abbasi.criterion_table(
    a_cnns,
    lab.task,
    candidates,
    gap_weight=settings.gap_weight,
    train_samples=settings.test_samples,
    device=settings.device,
)

# %% [markdown]
# The cheap metrics come from the last chapter's `protection_table`, which sees no A-CNN at all.

# %%
protection = abbasi.protection_table(
    lab.vanilla(),
    lab.task.train.draw(settings.reference_samples, seed=settings.seed),
    {name: splits.train.inputs for name, splits in candidates.items()},
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

# %% tags=["hide-input"]
both = lab.labelled(pd.concat([gaps, protection]))
plots.show(
    plots.scatter(both, "protectiveness", "criterion"),
    "If the cheap metrics work, the points fall from the top left to the bottom right.",
)
plots.table(
    both, ["rank", "criterion", "id_gap", "ood_gap", "worst_ood_gap", "ood_validation_error"]
)

# %% [markdown]
# The source of `criterion_table` can be pasted and changed too.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.criterion_table)

# %% [markdown]
# ## Against the paper
#
# The paper trains each VGG-16 from scratch. Our recorded runs fine-tune a small network, on
# reduced copies of the sets (see [Data](../book/data.md)). The ten traffic signs that stand in for
# SVHN are a far easier task, and leave little room for one outlier set to beat another.
#
# We read the paper's values off the authors' bar charts. One cell is blank because they draw no bar
# there, which may mean zero or not measured.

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
# sets apart: use them to make a short list, not to pick the winner. Much of the gap between sets
# also comes from rejecting more ID data. At equal ID rejection it is far smaller.
#
# **Training from scratch keeps the order, but not the size of the gap.** The A-CNN of Tiny-ImageNet
# still beats that of the traffic signs, and at equal ID rejection it does as well as when
# fine-tuned. Left to its own dustbin, though, it now rejects its own set and little else; in the
# paper too, it lets C100\* and SVHN through. It may have found a shortcut, such as the fine grain
# of that set's pixels, which a brief fine-tuning has no time to learn. The metrics could not see
# one, as they only ever look through the vanilla network.
#
# Since fine-tuning changes so much, a verdict on fine-tuned A-CNNs is inconclusive. So is one on
# the traffic signs, which are so easy to tell from everything else that even the A-CNN of noise
# rejects most photographs. [Sound](sound.ipynb) discusses the sounds.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="rejection"))

# %% [markdown]
# ## Break it
#
# Eq. 8 is made of gaps, not errors. Compare two imaginary networks with the same ID errors: one
# rejects nine in ten of any outliers, and one never rejects anything.


# %%
def imagined_criterion(own_error, other_error):
    its_gaps = coverage.exhaustive_criterion(
        id_train, id_validation, own_error, [other_error], gap_weight=settings.gap_weight
    )
    return its_gaps.criterion


rejects_most = imagined_criterion(own_error=0.0, other_error=0.1)
never_rejects = imagined_criterion(own_error=1.0, other_error=1.0)

# %% tags=["hide-input"]
plots.say(f"Rejects most: criterion {rejects_most:.1%}.")
plots.say(f"Never rejects: criterion {never_rejects:.1%}.")

# %% [markdown]
# The useless network wins, because it is equally useless everywhere. That is why the table above
# shows the validation error beside the gaps.
#
# ## Exercises
#
# **1. Predict, then run.** Make each outlier count ten times as much in the loss. What happens to
# the rejection of OOD data, and of ID data? Is it a better network?

# %% tags=["hide-cell", "solution"]
heavy = training.Dustbin(
    candidates[first].train, weight=10 * settings.outlier_weight, ratio=settings.outlier_ratio
)
for label, model in {"As before": a_cnn, "Ten times the weight": lab.retrain(heavy)}.items():
    by_set = [share(predict(model, x) == K) for x in ood_sets.values()]
    on_ood = sum(by_set) / len(by_set)
    on_id = share(predict(model, lab.task.test.inputs) == K)
    plots.say(f"{label}: rejects {on_ood:.1%} of OOD data and {on_id:.1%} of ID data.")
plots.say("If both rose, the boundary has moved, and only a matched threshold can say it improved.")

# %% [markdown]
# **2. Change the code.** Train an A-CNN on an equal mix of all the candidates, with the same
# number of outliers in all. How does it compare with the best single set?

# %% tags=["hide-cell", "solution"]
from_each = max(1, len(candidates[first].train) // len(candidates))
mixture = torch.cat([splits.train.inputs[:from_each] for splits in candidates.values()])
mixed = lab.retrain(training.Dustbin(mixture, **lab.mix))
for name, x in ood_sets.items():
    plots.say(f"{name}: {share(predict(mixed, x) == K):.0%} rejected.")
plots.say("Take care: to this network, none of the candidates is unseen any more.")

# %% [markdown]
# **3. An open question.** Eq. 8 judges a set against the other candidates, so its answer depends
# on which others you thought of. What would you add to the list for a task of your own, and how
# would you know that the list was long enough?
