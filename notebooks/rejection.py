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
# **If a network learns to reject one set of outliers, does it reject other sets too? And could the
# cheap metrics have told us which set to choose?**
#
# In this chapter you will train a rejecting network on each
# [candidate](../book/glossary.md#candidate) set, test every network on every set, and compare
# networks fairly when some reject more than others. It assumes
# [Protection metrics](protection_metrics.ipynb).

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
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
gap_weight = None  # λ in Eq. 8
k = None  # neighbours of each outlier, for the cheap metrics

standardize = None  # give CD in units of the ID features' spread
reference_samples = None  # the ID samples that outliers should cover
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
# An [**A-CNN**](../book/glossary.md#a-cnn), or augmented convolutional network, is an image
# classifier with one extra output. That output is the [dustbin](../book/glossary.md#dustbin) of Two
# moons, and means "none of these". The network trains on its
# [in-distribution](../book/glossary.md#id) (ID) classes and on one set of
# [outliers](../book/glossary.md#outliers), whose label is the dustbin.
#
# We expect it to reject more samples of that set. The real test is what it does with *unseen* sets:
# kinds of [out-of-distribution](../book/glossary.md#ood) (OOD) data that it has never trained on.

# %% tags=["setup"]
candidates = lab.candidates  # each has a training, a validation and a test split
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}  # test splits only

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | ood_sets),
    "We want a network that keeps the top row and rejects all the others, after training on only "
    "one of them.",
)

# %% [markdown]
# ### The best set, found the costly way
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) define the best outlier set as the one whose
# A-CNN *generalises* best: it should do as well on new data as on its training data. To find that
# set, train one A-CNN on each of the $B$ candidates, and measure two gaps for each.
#
# Write $e$ for an error rate. The first gap is the familiar measure of overfitting. For the network
# of candidate $b$, it compares the errors on ID training data and on ID validation data (Eq. 5 of
# the paper):
#
# $$G_\text{in}(b) = \left| e^\text{train}_\text{ID} - e^\text{val}_\text{ID} \right| .$$

# %% [markdown]
# ### The gap on OOD data
#
# On OOD data, the error is the share that is *not* rejected. The second gap compares the network's
# error on its own training outliers with its error on the validation data of each candidate $c$.
# Eq. 6 takes the worst of these differences. Eq. 7 adds them all up, and like the paper's
# experiments we take their mean:
#
# $$G_\text{out}(b) = \frac{1}{B} \sum_{c=1}^{B}
#   \left| e^\text{train}_b - e^\text{val}_c \right| .$$
#
# The best set is the one with the smallest **criterion**, $G_\text{in} + \lambda\, G_\text{out}$
# (Eq. 8), where $\lambda$ weighs one gap against the other. Finding it takes $B$ trainings. The
# cheap metrics of the last chapter are meant to find the same set without any.

# %% [markdown]
# ## Build it
#
# ### One A-CNN
#
# We begin with the first candidate. `training.Dustbin` adds the extra output and is the library's
# copy of the loss in [Two moons](two_moons.ipynb). `lab.retrain` trains with it. To save time, it
# [fine-tunes](../book/glossary.md#fine-tuning) unless `from_scratch` is set: it starts from the
# [vanilla network](../book/glossary.md#vanilla-network), our ordinary classifier, and trains a
# little further. `lab.mix` says how many outliers go into each batch, and how much each one counts.

# %% tags=["setup"]
from oodlib import training


def train_a_cnn(name):
    return lab.retrain(training.Dustbin(candidates[name].train, **lab.mix))


# %%
first = next(iter(candidates))
a_cnn = train_a_cnn(first)

# %% [markdown]
# ### The rule for rejecting
#
# The $K$ classes are numbered from 0, so the dustbin is number $K$. The network rejects an input
# when that output is the largest of its [logits](../book/glossary.md#logits).

# %%
import torch

from oodlib import metrics, models

K = len(lab.task.train.classes)


def predict(network, x):
    return models.logits(network, x, device=settings.device).argmax(1)


def share(hits):
    return hits.double().mean().item()


# %% [markdown]
# ### Three outcomes
#
# An ordinary classifier is right or wrong. An A-CNN has three outcomes on an ID input: it
# classifies it correctly, rejects it, or gives it a wrong class. We count them here, and the
# tables leave that to the library's `metrics.rates`.

# %%
predictions = predict(a_cnn, lab.task.test.inputs)
correct = predictions == lab.task.test.labels
rejected = predictions == K
wrong = ~correct & ~rejected

# %% tags=["hide-input"]
plots.say(
    f"Of the ID test data, the A-CNN trained on {plots.title(first)} gets {share(correct):.1%} "
    f"right, rejects {share(rejected):.1%} and gets {share(wrong):.1%} wrong."
)

# %% [markdown]
# ### The errors behind the gaps
#
# For the gaps, any answer but the label is an error on ID data, even a rejection. On OOD data, any
# answer but the dustbin is an error. We measure both on the data that the network trained on, and
# on validation data. The test splits take no part in choosing a set.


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
# ### The criterion
#
# `ood_validation` holds one error $e^\text{val}_c$ for each of the $B$ candidates, including the
# network's own. Each equation is now one line. `coverage.Gaps` only holds the four results, and we
# compare them with those of the library's `coverage.exhaustive_criterion`.

# %% tags=["setup"]
from oodlib import coverage


def criterion(id_train, id_validation, own_train, ood_validation, gap_weight):
    id_gap = abs(id_train - id_validation)  # Eq. 5
    ood_gaps = [abs(own_train - error) for error in ood_validation]
    worst_gap = max(ood_gaps)  # Eq. 6
    ood_gap = sum(ood_gaps) / len(ood_gaps)  # Eq. 7
    return coverage.Gaps(id_gap, worst_gap, ood_gap, id_gap + gap_weight * ood_gap)  # Eq. 8


# %%
from dataclasses import astuple

errors = (id_train, id_validation, own_train, ood_validation)
ours = criterion(*errors, settings.gap_weight)
library = coverage.exhaustive_criterion(*errors, gap_weight=settings.gap_weight)
plots.compare("criterion", astuple(ours), astuple(library))

# %% tags=["hide-input"]
plots.say(
    f"The ID gap is {ours.inside:.1%}. The OOD gap is {ours.outside:.1%} on average, and "
    f"{ours.worst:.1%} at worst. So the criterion is {ours.criterion:.2%}."
)

# %% [markdown]
# ### A fair comparison
#
# A network can reject more OOD data simply by rejecting more of everything. To compare two networks
# fairly, we first make them reject the same share of the ID data.
#
# Call the dustbin's logit minus the largest other logit its *lead*. So far we have rejected an
# input when the lead is above 0. We can use any other [threshold](../book/glossary.md#threshold) in
# the place of 0, and we choose the one that keeps 95% of the ID validation data. We call it the
# *matched* threshold. The share that is kept is called the
# [true positive rate](../book/glossary.md#tpr) (TPR). The library has the lead as the score of
# `detectors.Dustbin`.


# %% tags=["setup"]
def lead(logits):
    return logits[:, -1] - logits[:, :-1].amax(1)


# %%
from oodlib import detectors


def leads(x):
    return lead(models.logits(a_cnn, x, device=settings.device))


validation = lab.task.validation.inputs
validation_leads = leads(validation)
matched = metrics.threshold(validation_leads, rule="papers")  # 95% of the leads are at most this

library = detectors.Dustbin(a_cnn, device=settings.device)
plots.compare("lead", validation_leads, library.score(validation))

# %% tags=["hide-input"]
plots.say(
    f"A threshold of 0 rejects {share(validation_leads > 0):.1%} of the ID validation data. The "
    f"matched threshold is {matched:.2f}, and it rejects {share(validation_leads > matched):.1%}."
)

# %% [markdown]
# ## Run it
#
# ### Every network against every set
#
# Now we train an A-CNN on each of the other candidates. The library's `rejection_table` uses our
# `lead` to count what every network rejects of every OOD set, at both thresholds. We also give it
# the vanilla network, under an empty name because it had no outliers. `criterion_table` measures
# every A-CNN's errors, as we did for one, and hands them to our `criterion`.

# %% tags=["table:rejection"]
from oodlib.experiments import abbasi

a_cnns = {name: train_a_cnn(name) for name in candidates}  # the first is on disk

rates = abbasi.rejection_table(
    {"": lab.vanilla()} | a_cnns,
    lab.task.validation.inputs,
    lab.task.test,
    ood_sets,
    score=lead,
    resamples=settings.resamples,
    device=settings.device,
)
gaps = abbasi.criterion_table(
    a_cnns,
    lab.task,
    candidates,
    criterion=criterion,
    gap_weight=settings.gap_weight,
    train_samples=settings.test_samples,
    device=settings.device,
)
results = lab.save("rejection", [rates, gaps])

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "ood_rejection"),
    "The share of each set (column) that each A-CNN (row) rejects. On the diagonal, a network "
    "meets new samples of the set that it trained on. A protective set makes the rest of its row "
    "dark too.",
)

# %% [markdown]
# Look also for dark blocks. A network learns the simplest rule that separates its outliers from the
# ID data, and then rejects whatever else fits that rule. In the `demo` profile every digit has a
# black background, so training on noise is enough to reject photographs, and the other way round.
# Neither helps against the drawings, which have the same background as the digits.

# %% [markdown]
# ### What each network gains
#
# The next table sums up each row of the matrix in three ways. All of them leave out noise: its
# images are so alike that a network tends to reject all of them or none. The remaining sets are
# called [natural](../book/glossary.md#natural-set).
#
# - The first column is the paper's average, which includes the set that the network trained on.
# - The second averages over the unseen sets only.
# - The third does the same at the matched threshold, so it is the fair comparison.
#
# The small figures are 95% [bootstrap intervals](../book/glossary.md#bootstrap-interval), which
# show how much a number depends on the luck of the test samples.

# %% tags=["hide-input"]
ood_rates = ["mean_ood_rejection", "unseen_ood_rejection", "unseen_matched_rejection"]
plots.table(results, ood_rates)

# %% [markdown]
# In the demo, the scribbles, which the cheap metrics rank first, lead in the first column. In the
# fair comparison they lead on some [seeds](../book/glossary.md#seed), but not on all. Moving the
# threshold makes up much of the other networks' shortfall, and the luck of training can then decide
# which comes first.

# %% [markdown]
# ### What it costs
#
# These are the three outcomes on the ID test data, at the threshold of 0. Every ID input that a
# network rejects is one that it can no longer get right, or wrong.

# %% tags=["hide-input"]
id_rates = ["accuracy", "rejection", "error"]
plots.table(results, id_rates)

# %% [markdown] tags=["no-slide"]
# Here is the source of `rejection_table`, which you can paste into a cell and change.

# %% tags=["source", "remove-input"]
plots.source(abbasi.rejection_table)

# %% [markdown]
# ### Do the cheap metrics predict the costly criterion?
#
# We have the criterion of every A-CNN. The last chapter's `protection_table` gives each candidate's
# [protection score](../book/glossary.md#protection-score) $P$, without seeing any A-CNN.

# %% tags=["table:ranking"]
table = experiments.abbasi.protection_table(
    lab.vanilla(),
    lab.task.train.draw(settings.reference_samples, seed=settings.seed),
    {name: splits.train.inputs for name, splits in candidates.items()},
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)
protection = lab.save("ranking", table)

# %% tags=["hide-input"]
import pandas as pd

both = pd.concat([protection, results])
plots.show(
    plots.scatter(both, "protectiveness", "criterion"),
    "Each point is a candidate. A high P and a low criterion are both good, so if the cheap "
    "metrics work, the points fall from the top left to the bottom right.",
)

# %% [markdown]
# The table lists the candidates by the rank that the cheap metrics gave them, with the criterion
# and its parts.

# %% tags=["hide-input"]
plots.table(both, ["rank", "criterion", "id_gap", "ood_gap", "ood_validation_error"])

# %% tags=["remove-input"]
cheap_choice = protection["outliers"].iloc[0]
costly_choice = gaps.query("metric == 'criterion'").set_index("outliers")["value"].idxmin()
if cheap_choice == costly_choice:
    plots.say(
        f"In this run, the cheap metrics and the criterion both pick {plots.title(cheap_choice)}."
    )
else:
    plots.say(
        f"In this run they disagree: the cheap metrics pick {plots.title(cheap_choice)}, and the "
        f"criterion picks {plots.title(costly_choice)}. The metrics see only the vanilla network's "
        "features, which training on outliers then changes, so they can miss the winner."
    )

# %% [markdown] tags=["no-slide"]
# The source of `criterion_table` is folded below.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.criterion_table)

# %% [markdown]
# ## Against the paper
#
# The paper trains a large network, VGG-16, from scratch for each candidate. On CIFAR-10, our
# [recorded](../book/glossary.md#record) runs (thorough) do the same with a smaller network of about
# the same accuracy. They use the whole sets, and shrink the larger photographs without
# [antialiasing](../book/glossary.md#antialiasing), which leaves a fine grain like that of the
# paper's resized sets.
#
# In the place of the paper's house numbers, SVHN, we have ten kinds of traffic sign. As an ID task
# they are far easier, which leaves little room for one outlier set to beat another. Those runs
# (laptop) only fine-tune, on
# [reduced copies of the sets](../book/data.md#stand-ins-and-the-data-behind-our-results).
#
# We read the paper's values off the authors' bar charts. One cell has no value because they draw no
# bar there, which may mean either zero or that it was not measured.

# %% tags=["hide-input"]
recorded = experiments.against_paper("rejection", strongest=True)
plots.describe_records(recorded)
plots.show(plots.matrix(recorded, "ood_rejection"), "Fig. 4 of the paper beside the recorded runs.")

# %% [markdown]
# ### The averages
#
# The paper's Table 1 has the vanilla network, and the A-CNNs of its least and most protective sets.
# Our rows cover every candidate. A dash marks a value that the paper does not give, or that a
# network without a dustbin cannot have.

# %% tags=["hide-input", "no-slide"]
plots.table(recorded, [*ood_rates, "rejection", "accuracy"])

# %% tags=["hide-input"]
both = pd.concat([recorded, experiments.against_paper("protection", strongest=True)])
plots.show(
    plots.scatter(both, "protectiveness", "criterion"),
    "The cheap score P against the costly criterion in the recorded runs. The paper gives no "
    "values for its criterion.",
)

# %% [markdown]
# ## What held
#
# **The choice of outliers matters, as the paper says.** On CIFAR-10, the set that the metrics rank
# first, [C100\*](../book/glossary.md#c100), trains the only A-CNN whose dustbin takes most of every
# other natural set. That network gives up about two points of accuracy, and makes fewer errors than
# the vanilla one. Training on noise or on traffic signs gives a dustbin for that set and nothing
# else. The costly search picks C100\* too, but that is one choice among five sets.
# [Composing an outlier set](composing_outliers.ipynb) tries dozens, and there the metrics can
# mislead.
#
# **Even the best set promises nothing about noise.** With two seeds, the A-CNN of C100\* rejects
# all of the Gaussian noise, and with the third it rejects 1%. The figure shows their mean, which
# none of the three is near. Noise images are so alike that a network tends to treat them all in the
# same way, and nothing in its training says which way.
#
# **The two grainy sets protect mostly against each other.** The A-CNN of Tiny-ImageNet rejects
# nearly all of the outdoor scenes, and very little of C100\*, which was shrunk in the same way as
# CIFAR-10. The paper's matrix has the same pattern. Such a network may have learnt a shortcut, the
# grain, which [What the detector really saw](resize_artefact.ipynb) looks into.
#
# **Much of the gap is a matter of the threshold.** The dustbin of C100\* takes 80% of the unseen
# sets, and that of the scenes only 12%. But the first also turns away 4.06% of the ID images, and
# the second 0.03%. At the matched threshold the two reject 81% and 52%, and the A-CNN of
# Tiny-ImageNet comes close to the best, with 76%.
#
# This page fine-tunes its A-CNNs unless you set `from_scratch`. That can change the size of the
# gaps, perhaps because it leaves no time to learn a shortcut. So a verdict on fine-tuned A-CNNs is
# [inconclusive](../book/glossary.md#inconclusive), and so is one on the traffic signs as an ID
# task. The chapter [Sound](sound.ipynb) discusses the third task.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="rejection"))

# %% [markdown]
# ## Break it
#
# The criterion is made of gaps between errors, and not of the errors themselves. Imagine two
# networks with the ID errors of this page's first A-CNN. One rejects all of its training outliers
# and nine in ten of any others. The other never rejects anything. Which has the better criterion?


# %%
def imagined_criterion(own_error, other_error):
    imagined = criterion(id_train, id_validation, own_error, [other_error], settings.gap_weight)
    return imagined.criterion


rejects_most = imagined_criterion(own_error=0.0, other_error=0.1)
never_rejects = imagined_criterion(own_error=1.0, other_error=1.0)

# %% tags=["hide-input"]
plots.say(
    f"The network that rejects most outliers has a criterion of {rejects_most:.1%}. The one that "
    f"never rejects has {never_rejects:.1%}."
)

# %% [markdown]
# The useless network wins, because it is equally useless everywhere and so has no OOD gap. That is
# why our table of the criterion also shows the OOD validation error.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Suppose that we add a constant to an A-CNN's dustbin logit, and change
# nothing else. As the constant grows, what happens to the rejection of OOD data, and of ID data?
# What happens at the matched threshold? Have we made a better network?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
id_leads = leads(lab.task.test.inputs)
ood_leads = torch.cat([leads(x) for x in ood_sets.values()])
plots.say("Here all the OOD sets are pooled, including noise and the network's own outliers.")
for constant in [-3, 0, 3]:
    threshold = metrics.threshold(validation_leads + constant, rule="papers")
    plots.say(
        f"Adding {constant}: the dustbin takes {share(ood_leads + constant > 0):.1%} of the OOD "
        f"data and {share(id_leads + constant > 0):.1%} of the ID data. The matched threshold "
        f"rejects {share(ood_leads + constant > threshold):.1%} of the OOD data."
    )

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what the constant does to every input's lead, and to the order of the leads.
# - It follows what happens to the matched threshold itself.
# - It names the number by which it would judge "better".
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# Every lead grows by the same amount, so more OOD inputs and more ID inputs pass 0. The matched
# threshold grows by that amount too, and rejects exactly the same inputs as before. The network has
# learnt nothing. Giving the outliers more weight in the loss can act in much the same way, so judge
# any such change at a matched threshold.
#
# </details>

# %% [markdown]
# **2. Write the code.** We have trained $B$ networks, each with blind spots of its own. Instead of
# choosing one, let them vote: reject an input when at least `votes` of them put it in their
# dustbin. Replace each `...`, and run the check. How many votes would you ask for?


# %% tags=["stub"]
def voted_out(logits, votes):
    """Whether each of n inputs is rejected. `logits` is (B, n, K + 1), and the result (n,)."""
    dustbin = ...  # 1. the dustbin's number, from the shape of `logits`
    rejects = ...  # 2. for every network and every input, whether the dustbin wins
    counts = ...  # 3. for every input, how many networks reject it
    return ...  # 4. whether that is enough


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_voted_out(voted_out):
    # Three networks with two classes and a dustbin. They give the inputs 3, 1, 2 and 0 votes.
    logits = torch.tensor(
        [
            [[0.0, 0.0, 1.0], [2.0, 0.0, 1.0], [0.0, 0.0, 1.0], [0.0, 2.0, 1.0]],
            [[0.0, 0.0, 1.0], [0.0, 0.0, 9.0], [9.0, 0.0, 1.0], [0.0, 2.0, 1.0]],
            [[0.0, 0.0, 1.0], [0.0, 2.0, 1.0], [0.0, 0.0, 1.0], [2.0, 0.0, 1.0]],
        ]
    )
    exercises.expect(
        voted_out(logits, 2),
        [True, False, True, False],
        "four inputs that get 3, 1, 2 and 0 votes and need two",
        mistakes={
            "Exactly `votes` votes are enough too.": [True, False, False, False],
            "Nothing is rejected. The dustbin is the last output, counting from 0.": [False] * 4,
            "Let each network decide before you add up.": [True, True, False, False],
            "That counts by network. Add up along the other axis.": [True, True, False],
        },
    )
    exercises.expect(voted_out(logits, 1), [True, True, True, False], "a single vote")
    five_classes = torch.tensor([[[0.0, 0.0, 0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]]])
    exercises.expect(voted_out(five_classes, 1), [True, False], "one network with five classes")


check_voted_out(voted_out)


# %% tags=["solution", "hide-cell"]
def voted_out(logits, votes):
    dustbin = logits.shape[2] - 1
    rejects = logits.argmax(2) == dustbin
    counts = rejects.sum(0)
    return counts >= votes


check_voted_out.require(voted_out)

# %% tags=["result", "hide-output"]
if check_voted_out.passed:

    def all_logits(x):
        by_network = [models.logits(net, x, device=settings.device) for net in a_cnns.values()]
        return torch.stack(by_network)

    on_id = all_logits(lab.task.test.inputs[:500])
    on_unseen = []
    for name, x in ood_sets.items():
        may_vote = torch.tensor([trained_on != name for trained_on in a_cnns])
        on_unseen.append(all_logits(x[:100])[may_vote])

    plots.say("Each OOD set, noise included, is judged by the networks that did not train on it.")
    for votes in [1, 2, 3]:
        caught = torch.cat([voted_out(logits, votes) for logits in on_unseen])
        plots.say(
            f"With {votes} or more votes, {share(caught):.1%} of the OOD data and "
            f"{share(voted_out(on_id, votes)):.1%} of the ID data are rejected."
        )

# %% [markdown]
# **3. An open question.** The criterion judges a set against the other candidates, so its answer
# depends on which others you thought of. Choose a task of your own. What would you put on the list,
# and how would you know that the list was long enough?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It names sets that the system could really meet, some close to the ID data and some far from it.
# - It considers what several nearly identical candidates would do to the mean in $G_\text{out}$.
# - It proposes a test of the list, and says which data must stay out of the choice.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** An A-CNN rejects 99% of the test split of the outlier set that it trained on. What does
# that tell you about other OOD data?
#
# <details><summary>A. It will reject most of that too</summary>
#
# **No.** It may have learnt only what marks out that one set. A network trained on noise can reject
# all noise and hardly anything else.
#
# </details>
# <details><summary>B. Very little</summary>
#
# **Yes.** That is the diagonal of the matrix, which is high for nearly any set. Only the rest of
# the row shows whether the set is protective.
#
# </details>
# <details><summary>C. It has overfitted, and will reject none of it</summary>
#
# **No.** Success on a test split is not overfitting, and the best sets reach it too. It says little
# in either direction.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** One network rejects 90% of the unseen OOD data and 20% of the ID data. A second rejects 70%
# and 2%. Which separates OOD from ID better?
#
# <details><summary>A. The first, because it rejects more OOD data</summary>
#
# **No.** It may only be quicker to reject everything. Adding a constant to the second network's
# dustbin logit would raise both of that network's rates too.
#
# </details>
# <details><summary>B. The second, because it keeps more ID data</summary>
#
# **No.** It may only be slower to reject anything. A network that never rejects keeps all the ID
# data.
#
# </details>
# <details><summary>C. We cannot tell until their ID rejection is equal</summary>
#
# **Yes.** Move each threshold until both networks keep the same share of the ID validation data,
# and then compare what they reject.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A candidate's A-CNN has an OOD gap of zero. What must be true?
#
# <details><summary>A. Its error is the same on every candidate</summary>
#
# **Yes.** A gap is a difference between errors. They are all equal, but they could all be 0% or all
# be 100%.
#
# </details>
# <details><summary>B. It rejects every sample of every candidate</summary>
#
# **No.** That would give a gap of zero, but so would never rejecting anything. Read the validation
# error beside the gap.
#
# </details>
# <details><summary>C. It rejects no ID data</summary>
#
# **No.** The OOD gap does not look at ID data. A network that rejects every input has an OOD gap of
# zero too.
#
# </details>
