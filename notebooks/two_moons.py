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
# class that means "reject", and find that it matters where that class's examples lie. It assumes
# that you have trained a classifier with cross-entropy before.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
seed = 0
device = None  # here and below, None means the profile's value
epochs = None
noise = None  # the spread of the points about each moon
outlier_samples = None  # points in each outlier set
outlier_weight = None  # how much one outlier counts in the loss

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "moons",
    profile=profile,
    seed=seed,
    device=device,
    epochs=epochs,
    noise=noise,
    outlier_samples=outlier_samples,
    outlier_weight=outlier_weight,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# The data that a network was built for is **in-distribution** (ID). Everything else is
# **out-of-distribution** (OOD). Here the ID data is two half circles in the plane, so we can draw
# the network's answer for *every* input. We train a small multilayer perceptron (MLP), and ask it
# about four *probes* far from both moons. Here and in every chapter, `settings` holds the values
# of this run.

# %%
import torch

from oodlib import data, models, training

moons = data.moons(noise=settings.noise, seed=settings.seed)
probes = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])

untrained = models.build(settings.network, num_classes=2, seed=settings.seed)
options = {"epochs": settings.epochs, "seed": settings.seed, "device": settings.device}
vanilla = training.train(untrained, moons, **options)

# %% tags=["hide-input"]
plots.show(
    plots.regions({"Vanilla MLP": vanilla}, moons, probes=probes),
    "Every point of the plane is given to one of the two classes. Each star is a probe, "
    "labelled with the network's confidence there.",
)

# %% [markdown]
# A network with $K$ outputs $f_1, \dots, f_K$, called *logits*, turns them into probabilities
# with the softmax,
#
# $$p_c(x) = \frac{e^{f_c(x)}}{\sum_{j=1}^{K} e^{f_j(x)}}.$$
#
# Its *confidence* is the largest of them. They always sum to 1, so this ordinary, or **vanilla**,
# network has no way to say "neither". Worse, a ReLU network is linear far from its data: the gap
# between its logits grows with distance, and its confidence with it.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) study the simplest repair. Add one more
# output, the **dustbin**, and train it on a set of **outliers**: examples known to be OOD. The
# loss is still cross-entropy, now over $K + 1$ classes. This *augmented* network (an A-MLP here,
# an A-CNN for images) **rejects** an input when the dustbin has the largest logit.
#
# ## Build it
#
# ### A third output
#
# The moons have $K = 2$ classes, numbered 0 and 1. The dustbin is class 2, and all that it takes
# is a last layer with three outputs.

# %%
from torch import nn

DUSTBIN = 2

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

# %%
import torch.nn.functional as F


def dustbin_loss(network, id_points, labels, ood_points, weight):
    dustbin_labels = torch.full((len(ood_points),), DUSTBIN)
    id_sum = F.cross_entropy(network(id_points), labels, reduction="sum")
    ood_sum = F.cross_entropy(network(ood_points), dustbin_labels, reduction="sum")
    return (id_sum + weight * ood_sum) / (len(id_points) + len(ood_points))


# %% [markdown]
# In the library, a loss together with its outliers is an *objective*, and this one is
# `training.Dustbin`. Besides the `weight` it takes a `ratio`, the number of outliers for each ID
# point in a batch; `lab.mix` holds both. We scatter outliers around the moons, and give the two
# losses the same batch. `assert_close` stops the notebook if they differ.

# %%
around = data.moon_outliers("surrounding", settings.outlier_samples, seed=settings.seed)
fence = around.draw(max(1, round(settings.outlier_ratio * len(moons))), seed=settings.seed)
objective = training.Dustbin(fence, **lab.mix)

our_loss = dustbin_loss(augmented, moons.inputs, moons.labels, fence.inputs, objective.weight)
library_loss = objective.loss(augmented, training.Batch(moons.inputs, moons.labels, fence.inputs))
torch.testing.assert_close(our_loss, library_loss)

# %% tags=["hide-input"]
plots.say(
    f"Before training, our loss is {our_loss.item():.5f} and the library's is "
    f"{library_loss.item():.5f}."
)

# %% [markdown]
# ### The training loop
#
# Nothing else changes. Each step computes the loss, finds its gradient, and moves the weights a
# little way downhill. The points are so few that one batch holds them all, so a step is an epoch.

# %%
import copy


def fit(start, steps):
    network = copy.deepcopy(start)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(steps):
        loss = dustbin_loss(network, moons.inputs, moons.labels, fence.inputs, objective.weight)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return network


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
torch.testing.assert_close(our_probabilities, library_probabilities, rtol=0, atol=0.01)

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
# moons. From here on the library trains for us, and it adds the third output by itself.

# %%
outlier_sets = {}
networks = {"": vanilla}  # by the name of their outliers; the vanilla network has none
for layout in ["collapsed", "surrounding"]:
    outlier_sets[layout] = data.moon_outliers(layout, settings.outlier_samples, seed=settings.seed)
    dustbin = training.Dustbin(outlier_sets[layout], **lab.mix)
    networks[layout] = training.train(untrained, moons, objective=dustbin, **options)

# %% tags=["hide-input"]
plots.show(
    plots.regions(networks, moons, outliers=outlier_sets, probes=probes),
    "Grey is the dustbin. Look at whether the two coloured regions are closed, and at which "
    "probes fall in the grey.",
)

# %% [markdown]
# A set that closes the class regions is called **protective**. Rejecting has a price, though: an
# ID point can now be classified correctly, rejected, or classified wrongly. `moons_table` measures
# all three rates on fresh points. Small figures are 95% intervals.

# %%
from oodlib.experiments import abbasi

fresh = data.moons(2000, noise=settings.noise, seed=settings.seed + 1)
results = abbasi.moons_table(networks, fresh, probes, device=settings.device)

# %% tags=["hide-input"]
shown = ["accuracy", "rejection", "error", "probes_rejected", "probe_confidence"]
plots.table(lab.labelled(results), shown)

# %% [markdown]
# Every table in this book comes from one plain function, which returns a pandas DataFrame with a
# row for each measurement. Here is this one. You can paste it into a cell, and change it.

# %% tags=["source", "remove-input"]
plots.source(abbasi.moons_table)

# %% [markdown]
# ## Against the paper
#
# Fig. 1 of the paper prints each probe's class and confidence. It gives no coordinates, so we
# placed the outliers and the probes by eye. For an augmented network, the confidence may be
# confidence in the dustbin.

# %% tags=["hide-input"]
recorded = experiments.against_paper("moons")
plots.describe_records(recorded)
plots.table(recorded, ["probes_rejected", "probe_confidence"])

# %% [markdown]
# ## What held
#
# The picture held. The surrounding outliers close both class regions, while the collapsed ones
# guard only their own side and leave the vanilla network's confidence untouched elsewhere.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="two_moons"))

# %% [markdown]
# ## Break it
#
# A fence is not a close fit. Scatter points evenly over the area *inside* the surrounding
# outliers, and keep those that are well clear of both moons. They are OOD, but the loss has never
# said anything about them.

# %%
grid = torch.cartesian_prod(torch.linspace(-1.7, 2.4, 60), torch.linspace(-1.5, 1.3, 60))
distance_to_moons = torch.cdist(grid, moons.inputs).amin(1)
clear = grid[distance_to_moons > 0.3]

predictions = models.logits(networks["surrounding"], clear, device=settings.device).argmax(1)
rejected = (predictions == DUSTBIN).float().mean()

# %% tags=["hide-input"]
plots.say(f"The surrounded network rejects {rejected:.0%} of these {len(clear)} OOD points.")

# %% [markdown]
# In two dimensions we could mend this by looking. Images have thousands of dimensions, and the
# [next chapter](protection_metrics.ipynb) finds a way to tell, without looking, whether a set
# surrounds the data.
#
# ## Exercises
#
# **1. Predict, then run.** Move the probes ten times further from the origin. What happens to the
# vanilla network's confidence? Which probes does each A-MLP reject now?

# %% tags=["hide-cell", "solution"]
plots.show(
    plots.regions(networks, moons, probes=10 * probes, reach=35),
    "From far away each network is a few wedges: its edges run on in straight lines.",
)

# %% [markdown]
# **2. Change the code.** Use the points in `clear` as the outliers. How does the region that the
# network accepts change, and what happens at the four probes?

# %% tags=["hide-cell", "solution"]
close = training.Dustbin(data.Samples(clear), **lab.mix)
snug = training.train(untrained, moons, objective=close, **options)
plots.show(
    plots.regions({"Close outliers": snug}, moons, probes=probes),
    "Outliers that lie close to the data on every side put the boundary close to it too.",
)

# %% [markdown]
# **3. An open question.** Four strips surround a shape in the plane. How many outliers would it
# take to surround one in 3,072 dimensions, those of a small colour image? Why might a few
# thousand photographs be enough all the same?
