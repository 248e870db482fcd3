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
# This chapter assumes [Protection metrics](protection_metrics.ipynb).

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
# ## The answer

# %% tags=["hide-input"]
recorded = experiments.against_paper("rejection").query("task == 'cifar10'")
plots.show(
    plots.matrix(recorded, "ood_rejection"),
    "Fig. 4 of Abbasi et al. beside our runs. Each row is a network that was trained to reject one "
    "outlier set, and each cell is the share of a set that it rejects. The paper draws no bar for "
    "the grey cell.",
)

# %% tags=["remove-input"]
our_runs = recorded.query("source == 'Ours (thorough)'")
means = our_runs.groupby(["outliers", "metric"])["value"].mean()
best = means["cifar100-disjoint"]
plots.say(
    "As in the paper, only the network of C100*, which the cheap metrics rank first, rejects most "
    "of every set of photographs. With the networks set to reject equally much of CIFAR-10, it "
    f"rejects {best['unseen_matched_rejection']:.0%} of the unseen sets, against "
    f"{means['intel-scenes', 'unseen_matched_rejection']:.0%} for the network of the scenes, which "
    "the metrics rank last among the photographs."
)
plots.describe_records(recorded)

# %% [markdown]
# This command checks its first seed in minutes, on [our own networks](../book/networks.md):
#
# ```sh
# oodlib verify abbasi-figure4
# ```
#
# ## The idea
#
# An [**A-CNN**](../book/glossary.md#a-cnn) is an image classifier with the
# [dustbin](../book/glossary.md#dustbin) of [Two moons](two_moons.ipynb). It trains on its
# [in-distribution](../book/glossary.md#id) (ID) classes and on one set of
# [outliers](../book/glossary.md#outliers). The real test is what it does with *unseen* sets: kinds
# of [out-of-distribution](../book/glossary.md#ood) (OOD) data that it has never trained on.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) define the best outlier set as the one whose
# A-CNN generalises best. To find it, train an A-CNN on each of the $B$
# [candidates](../book/glossary.md#candidate). The cheap metrics are meant to find the same set with
# no training.

# %% [markdown]
# ## Build it
#
# From here on the page computes its own results. The demo uses the digits and the candidates that
# [the last chapter](protection_metrics.ipynb) shows, and one set for testing only, Surfaces.
#
# ### One A-CNN
#
# `training.Dustbin` is the loss of Two moons. Unless `from_scratch` is set, `lab.retrain` saves
# time by [fine-tuning](../book/glossary.md#fine-tuning) the
# [vanilla network](../book/glossary.md#vanilla-network) with it.

# %% tags=["setup"]
from oodlib import training

candidates = lab.candidates  # each has a training, a validation and a test split
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}  # test splits only


def train_a_cnn(name):
    return lab.retrain(training.Dustbin(candidates[name].train, **lab.mix))


# %% [markdown]
# ### The rule for rejecting
#
# Call the dustbin's [logit](../book/glossary.md#logits) minus the largest other logit its *lead*.
# The paper rejects an input when the lead is above 0.


# %% tags=["setup"]
def lead(logits):
    return logits[:, -1] - logits[:, :-1].amax(1)


# %% [markdown]
# But a network can reject more OOD data simply by rejecting more of everything. To compare networks
# fairly, we replace 0 with the *matched* [threshold](../book/glossary.md#threshold), at which each
# keeps 95% of the ID validation data. The share that is kept is the
# [true positive rate](../book/glossary.md#tpr) (TPR).

# %%
import torch

from oodlib import detectors, metrics, models

first = next(iter(candidates))
a_cnn = train_a_cnn(first)


def leads(x):
    return lead(models.logits(a_cnn, x, device=settings.device))


validation = lab.task.validation.inputs
validation_leads = leads(validation)
matched = metrics.threshold(validation_leads, tpr=0.95, rule="papers")


# %% tags=["hide-input"]
def share(hits):
    return hits.double().mean().item()


plots.say(
    f"At a threshold of 0, the A-CNN of {plots.title(first)} rejects "
    f"{share(validation_leads > 0):.1%} of the ID validation data. Its matched threshold is "
    f"{matched:.2f}, which rejects {share(validation_leads > matched):.1%}."
)
library = detectors.Dustbin(a_cnn, device=settings.device)
plots.compare("lead", validation_leads, library.score(validation))

# %% [markdown]
# ### The costly criterion
#
# Write $e$ for an error rate. On ID data, any answer but the label is an error, even a rejection.
# On OOD data, any answer but the dustbin is. The A-CNN of candidate $b$ has two *gaps* between its
# errors on training data and on validation data:
#
# $$G_\text{in} = \left| e^\text{train}_\text{ID} - e^\text{val}_\text{ID} \right| ,$$
#
# $$G_\text{out} = \frac{1}{B} \sum_{c=1}^{B} \left| e^\text{train}_b - e^\text{val}_c \right| .$$
#
# The best set has the smallest **criterion**, $G_\text{in} + \lambda\, G_\text{out}$, where
# $\lambda$ is `gap_weight`. The paper's Eq. 6 takes the worst candidate $c$, and its Eq. 7 their
# sum. Like its experiments, we take the mean.

# %% tags=["setup"]
from oodlib import coverage


def criterion(id_train, id_validation, own_train, ood_validation, gap_weight):
    id_gap = abs(id_train - id_validation)  # Eq. 5
    ood_gaps = [abs(own_train - error) for error in ood_validation]
    worst_gap = max(ood_gaps)  # Eq. 6
    ood_gap = sum(ood_gaps) / len(ood_gaps)  # Eq. 7
    return coverage.Gaps(id_gap, worst_gap, ood_gap, id_gap + gap_weight * ood_gap)  # Eq. 8


# %% tags=["hide-input"]
from dataclasses import astuple

made_up_errors = (0.02, 0.05, 0.1, [0.0, 0.3, 0.8])
ours = criterion(*made_up_errors, settings.gap_weight)
library = coverage.exhaustive_criterion(*made_up_errors, gap_weight=settings.gap_weight)
plots.compare("criterion", astuple(ours), astuple(library))

# %% [markdown]
# ## Run it
#
# ### Every network against every set
#
# `rejection_table` uses our `lead` to count what each network rejects, at both thresholds.
# `criterion_table` measures the errors, with no test data, and hands them to our `criterion`.

# %% tags=["table:rejection"]
from oodlib.experiments import abbasi

a_cnns = {name: train_a_cnn(name) for name in candidates}

rates = abbasi.rejection_table(
    {"": lab.vanilla()} | a_cnns,  # the vanilla network had no outliers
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

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.rejection_table)
plots.source(abbasi.criterion_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "ood_rejection"),
    "The share of each set (column) that each A-CNN (row) rejects, at the threshold of 0. On the "
    "diagonal it meets new samples of its own set. A protective set darkens the rest of its row.",
)

# %% [markdown]
# Look also for dark blocks. A network learns the simplest rule that separates its outliers from the
# ID data, and rejects whatever else fits that rule. In the demo, every digit has a black
# background: which sets share it, and which do not?
#
# The folded table averages each row over the unseen sets, and gives the cost on ID data. It leaves
# out noise, whose images are so alike that a network tends to reject all of them or none. The other
# sets are called [natural](../book/glossary.md#natural-set). Does the same network win at both
# thresholds? In the demo, that depends on the [seed](../book/glossary.md#seed).

# %% tags=["table", "remove-input", "hide-output"]
plots.table(results, ["unseen_ood_rejection", "unseen_matched_rejection", "rejection", "error"])

# %% [markdown]
# ### Do the cheap metrics predict the costly criterion?
#
# The last chapter's [protection score](../book/glossary.md#protection-score) $P$ sees only the
# vanilla network's features, which training on outliers then changes. So it can miss the winner.

# %% tags=["table:ranking", "hide-input"]
table = experiments.abbasi.protection_table(
    lab.vanilla(),
    lab.task.train.draw(settings.reference_samples, seed=settings.seed),
    {name: splits.train.inputs for name, splits in candidates.items()},
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)
protection = lab.save("ranking", table)

# %% tags=["remove-input"]
import pandas as pd

cheap_choice = protection["outliers"].iloc[0]
costly_choice = gaps.query("metric == 'criterion'").set_index("outliers")["value"].idxmin()
plots.show(
    plots.scatter(pd.concat([protection, results]), "protectiveness", "criterion"),
    "If the cheap metrics work, the candidates fall from the top left to the bottom right. Here "
    f"they pick {plots.title(cheap_choice)}, and the criterion picks {plots.title(costly_choice)}.",
)

# %% [markdown]
# ## What held
#
# These findings are about our [records](../book/glossary.md#record) on CIFAR-10. Like the paper, we
# trained each A-CNN from scratch, but ours is a small fastnet, about as accurate as its VGG-16.
#
# **Much of the best set's advantage comes from the threshold.** At the threshold of 0, the A-CNN of
# [C100\*](../book/glossary.md#c100) rejects far more than the others, but it also turns away far
# more ID images. At equal ID rejection, in the last column, it leads by much less.

# %% tags=["hide-input"]
a_cnn_rows = our_runs.query("outliers != ''")
plots.table(a_cnn_rows, ["unseen_ood_rejection", "rejection", "unseen_matched_rejection"])

# %% tags=["remove-input"]
on_noise = our_runs.query(
    "outliers == 'cifar100-disjoint' and ood_set == 'gaussian' and metric == 'ood_rejection'"
)
by_seed = ", ".join(f"{value:.0%}" for value in on_noise["value"])
vanilla_means = means[""]
plots.say(
    f"With C100*, accuracy falls from {vanilla_means['accuracy']:.1%} to {best['accuracy']:.1%}, "
    f"but errors fall too, from {vanilla_means['error']:.1%} to {best['error']:.1%}. Even this set "
    f"promises nothing about noise: seed by seed, its A-CNN rejects {by_seed} of it. The opening "
    "figure shows their mean. The paper's Table 1 is folded below, beside ours.",
    origin="Recorded",
)

# %% tags=["table", "remove-input", "hide-output"]
plots.table(recorded, ["mean_ood_rejection", "accuracy", "rejection", "error"])

# %% [markdown]
# **The two grainy sets protect mostly against each other.** We shrank Tiny-ImageNet and the scenes
# without [antialiasing](../book/glossary.md#antialiasing), which leaves a fine grain like that of
# the paper's resized sets. In the opening figure, the A-CNN of Tiny-ImageNet rejects nearly all of
# the scenes and little of C100\*. It may have learnt the grain:
# [What the detector really saw](resize_artefact.ipynb) looks into that.
#
# **The costly search picks C100\* too,** but that is one choice among five sets.
# [Composing an outlier set](composing_outliers.ipynb) tries dozens, and there the best source
# depends on the OOD set that judges it.
#
# The verdicts need A-CNNs that were trained from scratch, as fine-tuning can change the gaps. They
# also list the paper's other tasks. We have not run SVHN.
# [Sound](sound.ipynb) discusses the third task.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="rejection"))

# %% [markdown]
# ## Break it
#
# The criterion is made of gaps between errors, and not of the errors themselves. Imagine two
# networks that make no ID errors. One rejects all of its training outliers and nine in ten of any
# others. The other never rejects anything. Which has the better criterion?

# %%
useful = criterion(0, 0, own_train=0.0, ood_validation=[0.1], gap_weight=1)
useless = criterion(0, 0, own_train=1.0, ood_validation=[1.0], gap_weight=1)
plots.say(f"The first has {useful.criterion:.0%}, and the second {useless.criterion:.0%}.")

# %% [markdown]
# The useless network wins, because it is equally useless everywhere. So `criterion_table` also
# gives the `ood_validation_error`: read it beside the gap.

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
