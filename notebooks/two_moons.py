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
# # Two moons
#
# **What does a classifier say about an input unlike anything that it was trained on, and can we
# teach it to answer "none of these"?**
#
# In this chapter you will see why an ordinary network is confident far from its data, add a
# class that means "reject", and paint that class's examples yourself to find where they should lie.
# It assumes that you have trained a classifier with cross-entropy before.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "moons"  # whose values in the profile
seed = 0
device = None  # here and below, None means the profile's value
epochs = None
noise = None  # the spread of the points about each moon
outlier_samples = None  # points in each outlier set
outlier_weight = None  # how much one outlier counts in the loss

task = None  # this study has only one
network = None  # a name that models.build knows
outlier_ratio = None  # outliers for each ID sample in a batch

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
# The data that a network was built for is [**in-distribution**](../book/glossary.md#id) (ID).
# Everything else is [**out-of-distribution**](../book/glossary.md#ood) (OOD). Here the ID data is
# two half circles in the plane, so we can draw the network's answer for *every* input. We train a
# small multilayer perceptron (MLP), and ask it about four *probes*, which are OOD points far from
# both moons. Here and in every chapter, `settings` holds the values of this run.

# %% tags=["setup"]
import functools

import torch

from oodlib import data, models, training

moons = data.moons(noise=settings.noise, seed=settings.seed)
probes = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])

untrained = models.build(settings.network, num_classes=2, seed=settings.seed)
options = {"epochs": settings.epochs, "seed": settings.seed, "device": settings.device}


@functools.cache  # so it is trained once, when it is first needed
def vanilla():
    return training.train(untrained, moons, **options)


# %% tags=["hide-input"]
plots.show(
    plots.regions({"Vanilla MLP": vanilla()}, moons, probes=probes),
    "Every point of the plane is given to one of the two classes. Each star is a probe, "
    "labelled with the network's confidence there.",
)

# %% [markdown]
# A network with $K$ outputs $f_1, \dots, f_K$, called [*logits*](../book/glossary.md#logits), turns
# them into probabilities with the softmax,
#
# $$p_c(x) = \frac{e^{f_c(x)}}{\sum_{j=1}^{K} e^{f_j(x)}}.$$
#
# Its [*confidence*](../book/glossary.md#confidence) is the largest of these probabilities. They
# always sum to 1, so an ordinary, or [**vanilla**](../book/glossary.md#vanilla-network), network
# has no way to say "neither". Worse, a network whose units compute $\max(0, z)$, called ReLUs, is
# linear along any line that runs far enough from its data. The gap between its logits therefore
# tends to grow with distance, and so does its confidence.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) study the simplest repair. Add one more output,
# the [**dustbin**](../book/glossary.md#dustbin), and train it on a set of
# [**outliers**](../book/glossary.md#outliers): examples known to be OOD. The loss is still
# cross-entropy, now over $K + 1$ classes. This *augmented* network **rejects** an input when the
# dustbin has the largest logit. We call it an A-MLP here, and an [A-CNN](../book/glossary.md#a-cnn)
# when it is a convolutional network for images.
#
# ## Build it
#
# ### A third output
#
# The moons have $K = 2$ classes, numbered 0 and 1. The dustbin is class 2. To add it, we give the
# last layer three outputs instead of two.

# %%
from torch import nn

with torch.random.fork_rng(devices=[]):  # the seed holds only inside this block
    torch.default_generator.manual_seed(settings.seed)
    augmented = nn.Sequential(
        nn.Linear(2, 64),
        nn.ReLU(),
        nn.Linear(64, 64),
        nn.ReLU(),
        nn.Linear(64, 3),  # upper moon, lower moon, dustbin
    )

# %% [markdown]
# ### Its loss
#
# An ID point with the label $y$ costs $-\log p_y(x)$, as usual. An outlier costs the same, with
# the dustbin as its label. We average over a batch of $N$ ID points and $M$ outliers, and let a
# weight $w$ say how much one outlier counts:
#
# $$L = \frac{1}{N + M} \Big( \sum_\text{ID} -\log p_y(x)
#   + w \sum_\text{outliers} -\log p_\text{dustbin}(x) \Big).$$
#
# With $w = 1$ this is plain cross-entropy over three classes. Each sum is one line of code.
#
# In the library, a loss together with its outliers is an *objective*. We extend the objective
# `training.Dustbin`, which holds the outliers and the weight, and write the loss ourselves. Every
# A-MLP that this notebook trains uses it, so if you edit it, the figures and the table will follow.

# %% tags=["setup"]
import torch.nn.functional as F

DUSTBIN = 2


class DustbinLoss(training.Dustbin):
    def loss(self, model, batch):
        id_logits, ood_logits = batch.logits(model)
        id_sum = F.cross_entropy(id_logits, batch.y, reduction="sum")
        ood_sum = -ood_logits.log_softmax(1)[:, DUSTBIN].sum()
        return (id_sum + self.weight * ood_sum) / (len(id_logits) + len(ood_logits))


# %% [markdown]
# Besides the `weight`, an objective takes a `ratio`, the number of outliers for each ID point in a
# batch. The set-up cell made an object called `lab`, and `lab.mix` holds this run's values of both.
# We scatter a fence of outliers around the moons, and give the same batch to our loss and to the
# library's own.

# %%
around = data.moon_outliers("surrounding", settings.outlier_samples, seed=settings.seed)
fence = around.draw(max(1, round(settings.outlier_ratio * len(moons))), seed=settings.seed)
batch = training.Batch(moons.inputs, moons.labels, fence.inputs)

objective = DustbinLoss(fence, **lab.mix)
library_loss = training.Dustbin(fence, **lab.mix).loss(augmented, batch)
plots.compare("loss", objective.loss(augmented, batch), library_loss)

# %% [markdown]
# ### The training loop
#
# Nothing else changes. Each step computes the loss, finds its gradient, and moves the weights a
# little way downhill. The points are so few that one batch holds them all, so a step is an epoch.

# %%
import copy


def fit(start, steps):
    model = copy.deepcopy(start)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(steps):
        loss = objective.loss(model, batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return model


by_hand = fit(augmented, steps=round(settings.epochs or 200))

# %% tags=["hide-input"]
title = "Our own A-MLP"
plots.show(
    plots.regions({title: by_hand}, moons, outliers={title: fence}, probes=probes),
    "The network that our loop trained. Grey is where its third output is the largest, and the "
    "crosses are the outliers that taught it so.",
)

# %% [markdown]
# `training.train` is this loop, with more options. A `Recipe` sets them, and the one below asks
# for ours: Adam at a constant rate, on one full batch. The library shuffles the points, which
# changes the rounding of the sums, and such differences grow with every step. So we compare the
# two networks' probabilities after ten steps.

# %%
recipe = training.Recipe(
    epochs=10,
    batch_size=len(moons),
    optimizer="adam",
    learning_rate=0.01,
    warmup=0,
    schedule="steps",  # the rate drops only where `drops` says, and we name no place
)
by_library = training.train(
    augmented, moons, objective=objective, recipe=recipe, seed=settings.seed, device="cpu"
)

our_probabilities = fit(augmented, steps=10)(moons.inputs).softmax(1)
library_probabilities = by_library(moons.inputs).softmax(1)

# %% tags=["hide-input"]
largest_difference = (our_probabilities - library_probabilities).abs().max().item()
plots.say(
    f"Our network gives the first point a probability of {our_probabilities[0, 0].item():.5f} "
    f"of being on the upper moon, and the library's {library_probabilities[0, 0].item():.5f}. "
    f"Over all points and classes, they differ by at most {largest_difference:.1e}."
)

# %% [markdown]
# ## Run it
#
# No outlier set can hold everything that is OOD. So which outliers should it hold?
#
# We try two sets of equal size. One is *collapsed* into a blob, and the other *surrounds* the
# moons. From here on the library's loop trains with our loss, and adds the third output by itself.
#
# The cell also tests each network on fresh points, with `moons_table`. `lab.save` writes that table
# to a CSV file in the folder `runs`, and we will read it further down.

# %% tags=["table:moons"]
from oodlib.experiments import abbasi

outlier_sets = {}
networks = {"": vanilla()}  # by the name of their outliers; the vanilla network has none
for layout in ["collapsed", "surrounding"]:
    outlier_sets[layout] = data.moon_outliers(layout, settings.outlier_samples, seed=settings.seed)
    dustbin = DustbinLoss(outlier_sets[layout], **lab.mix)
    networks[layout] = training.train(untrained, moons, objective=dustbin, **options)

fresh = data.moons(2000, noise=settings.noise, seed=settings.seed + 1)
results = lab.save("moons", abbasi.moons_table(networks, fresh, probes, device=settings.device))

# %% tags=["hide-input"]
plots.show(
    plots.regions(networks, moons, outliers=outlier_sets, probes=probes),
    "Grey is the dustbin. Look at whether the two coloured regions are closed, and at which "
    "probes fall in the grey.",
)

# %% [markdown]
# A set of outliers that closes the class regions is called
# [**protective**](../book/glossary.md#protective).
#
# ### Playground: paint the outliers
#
# The picture below is a smaller A-MLP, which your browser trains with a loop like the one above.
# Each time that you lift the brush, it is trained again from the same first weights. The crosses
# are the outliers, the stars are the probes, and grey is the dustbin.

# %% tags=["hide-input"]
layouts = {name: points.draw(80, seed=settings.seed) for name, points in outlier_sets.items()}
plots.moons_playground(moons.draw(200, seed=settings.seed), layouts, probes, seed=settings.seed)

# %% [markdown]
# Here are three things to try.
#
# 1. Paint outliers until the dustbin holds the whole edge of the picture. Does it help to paint
#    more of them on the blob?
# 2. Press **None**, and close both regions with as few single dabs as you can.
# 3. Drag some outliers onto a moon. What happens to the ID points there?
#
# ### The price of rejecting
#
# An ID point now has three possible fates: it is classified correctly, rejected, or classified
# wrongly. `moons_table` measured all three rates on fresh points. The small figures in the table
# are 95% intervals, which show how far a rate might move with another sample of points. An arrow in
# a heading says whether higher (↑) or lower (↓) is better.

# %% tags=["hide-input"]
shown = ["accuracy", "rejection", "error", "probes_rejected", "probe_confidence"]
plots.table(results, shown)

# %% [markdown]
# Every table in this book comes from one plain function, which returns a pandas DataFrame with a
# row for each measurement. Here is this one. You can paste it into a cell, and change it.

# %% tags=["source", "remove-input"]
plots.source(abbasi.moons_table)

# %% [markdown]
# ## Against the paper
#
# Fig. 1 of the paper prints each probe's class and confidence. The table sets those beside our
# [records](../book/glossary.md#record), which are runs that we made earlier and that do not change
# with this page's parameters. Each is named by its [profile](../book/glossary.md#profile), or size
# of run: `laptop` is the smaller, and `thorough` the larger.
#
# The paper gives no coordinates, so we placed the outliers and the probes by eye. An augmented
# network's confidence in a rejected probe is its confidence in the dustbin.

# %% tags=["hide-input"]
recorded = experiments.against_paper("moons")
plots.describe_records(recorded)
plots.table(recorded, ["probes_rejected", "probe_confidence"])

# %% [markdown]
# ## What held
#
# The paper's picture holds. The surrounding outliers close both class regions, while the collapsed
# ones guard only their own side and leave the vanilla network's confidence untouched elsewhere.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="two_moons"))

# %% [markdown]
# ## Break it
#
# A fence keeps out what lies beyond it, but it need not fit the data closely. We scatter points
# evenly over the area *inside* the surrounding outliers, and keep those that are well clear of both
# moons. These points are OOD, but the loss has never said anything about them.

# %%
grid = torch.cartesian_prod(torch.linspace(-1.7, 2.4, 60), torch.linspace(-1.5, 1.3, 60))
distance_to_moons = torch.cdist(grid, moons.inputs).amin(1)
clear = grid[distance_to_moons > 0.3]

predictions = models.logits(networks["surrounding"], clear, device=settings.device).argmax(1)
rejected = (predictions == DUSTBIN).float().mean()

# %% tags=["hide-input"]
plots.say(
    f"The A-MLP with the surrounding outliers accepts {1 - rejected:.0%} of these "
    f"{len(clear):,} OOD points."
)

# %% [markdown]
# In two dimensions we can mend this by looking: go back to the playground, and paint outliers close
# to the moons and between them. Images have thousands of dimensions, so the
# [next chapter](protection_metrics.ipynb) finds a way to tell, without looking, whether a set
# surrounds the data.
#
# ## Exercises
#
# **1. Predict, then run.** Move the probes ten times further from the origin. What happens to the
# vanilla network's confidence? Which probes does each A-MLP reject now?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
plots.show(
    plots.regions(networks, moons, probes=10 * probes, reach=35),
    "The same three networks, seen from ten times further away.",
)

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It uses what a network of ReLUs does far from its data.
# - It treats the two A-MLPs separately, and reasons from where their outliers lie.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# From far away each network is a few wedges, because its boundaries run on in straight lines. The
# gaps between the logits grow with distance, so every network is nearly certain of its answer. The
# collapsed outliers give the dustbin one wedge, and a probe outside that wedge is accepted however
# far away it is. With the surrounding outliers, the dustbin was already winning in every direction
# at the fence, and it usually goes on winning.
#
# </details>

# %% [markdown]
# **2. Write the code.** Could the vanilla network do without a dustbin, by rejecting whenever it is
# unsure? Write that rule: answer `DUSTBIN` where the confidence is below a threshold, and the
# likeliest class elsewhere. Replace each `...`, and run the check.


# %% tags=["stub"]
def answer_or_reject(logits, threshold):
    """A class or DUSTBIN for each row of `logits`, which is (n, 2). The result is (n,)."""
    probabilities = ...  # 1. the softmax of each row
    confidences, classes = probabilities.max(dim=1)
    return ...  # 2. DUSTBIN where the confidence is below the threshold; see torch.where


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_answer_or_reject(answer_or_reject):
    logits = torch.tensor([[9.0, 1.0], [30.0, 20.0], [0.1, 0.4]]).log()
    exercises.expect(
        answer_or_reject(logits, 0.7),
        [0, 2, 1],
        "confidences of 90%, 60% and 80%, and a threshold of 0.7",
        mistakes={
            "You reject the confident inputs. Turn the comparison round.": [2, 0, 2],
            "A logit is not a probability. Take the softmax first.": [0, 0, 2],
            "The softmax must run along each row, with dim=1.": [2, 1, 2],
        },
    )
    exercises.expect(answer_or_reject(logits, 0.85), [0, 2, 2], "the same, at a threshold of 0.85")
    exercises.expect(
        answer_or_reject(torch.zeros(1, 2), 0.5) == DUSTBIN,
        [False],
        "whether a confidence exactly at the threshold is rejected",
    )


check_answer_or_reject(answer_or_reject)


# %% tags=["solution", "hide-cell"]
def answer_or_reject(logits, threshold):
    probabilities = logits.softmax(dim=1)
    confidences, classes = probabilities.max(dim=1)
    return torch.where(confidences < threshold, DUSTBIN, classes)


check_answer_or_reject.require(answer_or_reject)

# %% tags=["result", "hide-output"]
if check_answer_or_reject.passed:
    for name, points in {"ID points": fresh.inputs, "probes": probes}.items():
        answers = answer_or_reject(models.logits(vanilla(), points, device=settings.device), 0.99)
        count = (answers == DUSTBIN).sum()
        plots.say(f"At a threshold of 0.99, it rejects {count} of the {len(points):,} {name}.")

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# A classifier is unsure near the boundary between its classes, and that boundary passes close to
# the ID data. So the rule rejects a narrow strip along the boundary, and leaves almost all the rest
# of the plane accepted.
#
# </details>

# %% [markdown]
# **3. Write the code.** Does a fence need hundreds of outliers? Space a few evenly on a circle,
# starting directly to the right of its centre and going anticlockwise. The last cell then trains an
# A-MLP on twelve of them. Try it with fewer.


# %% tags=["stub"]
def ring(centre, radius, count):
    """`count` points on a circle about `centre`, which is (2,). The result is (count, 2)."""
    angles = ...  # 1. `count` evenly spaced angles, from 0 up to but not including 2π
    directions = ...  # 2. a row (cos, sin) for each angle; see torch.stack
    return ...  # 3. scale the directions, and move them to the centre


# %% tags=["check", "hide-input"]
@exercises.check
def check_ring(ring):
    exercises.expect(
        ring(torch.tensor([1.0, 0.0]), 2, 4),
        [[3, 0], [1, 2], [-1, 0], [1, -2]],
        "four points at a distance of 2 from (1, 0)",
        mistakes={
            "The last angle is 2π, which repeats 0.": [[3, 0], [0, 1.732], [0, -1.732], [3, 0]],
            "The circle is still about the origin.": [[2, 0], [0, 2], [-2, 0], [0, -2]],
            "The cosine and the sine are swapped.": [[1, 2], [3, 0], [1, -2], [-1, 0]],
        },
    )
    exercises.expect(ring(torch.tensor([0.0, 5.0]), 1, 2), [[1, 5], [-1, 5]], "two about (0, 5)")


check_ring(ring)


# %% tags=["solution", "hide-cell"]
def ring(centre, radius, count):
    angles = 2 * torch.pi * torch.arange(count) / count
    directions = torch.stack([angles.cos(), angles.sin()], dim=1)
    return centre + radius * directions


check_ring.require(ring)

# %% tags=["result", "hide-output"]
if check_ring.passed:
    posts = data.Samples(ring(moons.inputs.mean(dim=0), radius=2, count=12))
    ringed = training.train(untrained, moons, objective=DustbinLoss(posts, **lab.mix), **options)
    plots.show(
        plots.regions({"A ring": ringed}, moons, outliers={"A ring": posts}, probes=probes),
        f"An A-MLP with only {len(posts)} outliers. Look at whether the dustbin fills the gaps.",
    )

# %% [markdown]
# **4. An open question.** A few outliers can surround a shape in the plane. How many would it take
# to surround one in 3,072 dimensions, those of a small colour image? Why might a few thousand
# photographs be enough all the same?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It estimates how the size of an evenly spaced fence grows with the number of dimensions.
# - It compares the space of all possible images with the images that a system really meets.
# - It names a kind of input that such a fence would still let through.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** How many outputs does an A-CNN for the ten digits have?
#
# <details><summary>A. Ten, with a threshold on the largest</summary>
#
# **No.** That is the rule of exercise 2. An augmented network learns to reject, with an output of
# its own for that answer.
#
# </details>
# <details><summary>B. Eleven</summary>
#
# **Yes.** It has one for each digit, and one dustbin that all the outliers share as their label.
#
# </details>
# <details><summary>C. Twenty: one to accept and one to reject each digit</summary>
#
# **No.** An outlier belongs to no digit, so one extra class serves for them all.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** A vanilla network is 99.9% confident about an input. What does that tell us?
#
# <details><summary>A. The input is close to the training data</summary>
#
# **No.** The probes are far from the data, and the confidence of a network of ReLUs tends to grow
# with distance.
#
# </details>
# <details><summary>B. The answer is right 999 times in 1,000, for any input</summary>
#
# **No.** That can hold at best for ID inputs. For an OOD input, none of the classes is right.
#
# </details>
# <details><summary>C. One of its logits is much larger than the others</summary>
#
# **Yes.** The softmax only compares the classes with each other. It does not measure whether the
# input is like any of them.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** An A-MLP with collapsed outliers accepts a probe on the far side of the moons. Which change
# is most likely to get it rejected?
#
# <details><summary>A. Moving some outliers to that side</summary>
#
# **Yes.** The loss only speaks about places where it has examples, so the dustbin needs some on
# every side.
#
# </details>
# <details><summary>B. Adding ten times as many outliers to the blob</summary>
#
# **No.** The dustbin already wins at the blob. More examples there say nothing about the far side.
#
# </details>
# <details><summary>C. Training for ten times as long</summary>
#
# **No.** The loss is already close to zero with the probe accepted, so further steps have no reason
# to reject it.
#
# </details>
