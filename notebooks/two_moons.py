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
# # Two moons
#
# **What does a classifier say about an input unlike anything that it was trained on, and can we
# teach it to answer "none of these"?**
#
# In this chapter you will see why an ordinary network is confident far from its data, add a
# class that means "reject", and find that it matters where that class's examples lie. It assumes
# that you have trained a classifier with cross-entropy before.

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
seed = 0
device = None  # here and below, None means the profile's value
epochs = None
noise = None  # the spread of the points about each moon
outlier_samples = None  # points in each outlier set
outlier_weight = None  # how much one outlier counts in the loss

# %% tags=["hide-input"]
from oodlib import data, experiments, metrics, models, plots, training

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
# about four *probes* far from both moons.

# %%
import torch

moons = data.moons(noise=settings.noise, seed=settings.seed)
probes = torch.tensor([[-1.7, 1.0], [-2.0, -1.0], [2.0, 1.5], [3.0, -2.0]])

untrained = models.build("mlp", num_classes=2, seed=settings.seed)
options = {"epochs": settings.epochs, "seed": settings.seed, "device": settings.device}
vanilla = training.train(untrained, moons, **options)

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
# No outlier set can hold everything that is OOD. So which outliers should it hold?
#
# ## Run it
#
# We try two sets of equal size. One is *collapsed* into a blob, and the other *surrounds* the
# moons.

# %%
networks, outliers = {"vanilla": vanilla}, {}
for layout in ["collapsed", "surrounding"]:
    outliers[layout] = data.moon_outliers(layout, settings.outlier_samples, seed=settings.seed)
    dustbin = training.Dustbin(outliers[layout], weight=settings.outlier_weight, ratio=0.4)
    networks[layout] = training.train(untrained, moons, objective=dustbin, **options)

plots.show(
    plots.regions(networks, moons, outliers=outliers, probes=probes),
    "Grey is the dustbin. Look at whether the two coloured regions are closed, and at which "
    "probes fall in the grey.",
)

# %% [markdown]
# A set that closes the class regions is called **protective**. Rejecting has a price, though: an
# ID point can now be classified correctly, rejected, or classified wrongly. The experiment below
# trains the same three networks and measures all three rates on fresh points. Small figures are
# 95% intervals.

# %%
results = experiments.run("moons", lab)
plots.table(results, ["accuracy", "rejection", "error", "probes_rejected", "probe_confidence"])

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
inside = torch.cartesian_prod(torch.linspace(-1.7, 2.4, 60), torch.linspace(-1.5, 1.3, 60))
clear = inside[torch.cdist(inside, moons.inputs).amin(1) > 0.3]

predictions = models.logits(networks["surrounding"], clear).argmax(1)
rejected = metrics.rates(predictions, None, num_classes=2).rejection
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
close = data.Samples(clear)
snug = training.train(untrained, moons, objective=training.Dustbin(close, ratio=1), **options)
plots.show(
    plots.regions({"Close outliers": snug}, moons, probes=probes),
    "Outliers that lie close to the data on every side put the boundary close to it too.",
)

# %% [markdown]
# **3. An open question.** Four strips surround a shape in the plane. How many outliers would it
# take to surround one in 3,072 dimensions, those of a small colour image? Why might a few
# thousand photographs be enough all the same?
