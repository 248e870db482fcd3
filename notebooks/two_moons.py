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
# This chapter assumes that you have trained a classifier with cross-entropy before.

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
# ## The answer

# %% tags=["hide-input"]
recorded = experiments.against_paper("moons")
plots.show(
    plots.bars(recorded, "probes_rejected"),
    "Fig. 1 of Abbasi et al. beside our runs. Each network meets four probes, which are points far "
    "from its data. Two of the networks were also trained on outliers, as examples to reject.",
)

# %% tags=["remove-input"]
means = experiments.ours("moons", "moons").groupby(["metric", "outliers"])["value"].mean()
plots.say(
    f"An ordinary network rejects nothing, and is {means['probe_confidence', '']:.0%} confident "
    "at the probes, on average. As in the paper, it matters where the outliers lie: collapsed "
    f"in one spot they get {means['probes_rejected', 'collapsed']:.0f} of the four rejected, and "
    f"surrounding the data they get {means['probes_rejected', 'surrounding']:.0f}."
)

# %% [markdown]
# This command checks it, and needs no download:
#
# ```sh
# oodlib reproduce --profile thorough --seeds 3 --only abbasi-figure1
# ```
#
# ## The idea
#
# The figure above shows a [record](../book/glossary.md#record), a run that we made earlier. From
# here on the page computes its own results, and `settings` holds the values that it uses.
#
# The data that a network was built for is [**in-distribution**](../book/glossary.md#id) (ID), and
# everything else is [**out-of-distribution**](../book/glossary.md#ood) (OOD). Here the ID data is
# two half circles, so we can draw the answer of a small multilayer perceptron (MLP) for *every*
# input.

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
# The softmax turns a network's $K$ outputs $f_c$, or [*logits*](../book/glossary.md#logits), into
# probabilities $p_c = e^{f_c} / \sum_j e^{f_j}$. The largest is its
# [*confidence*](../book/glossary.md#confidence). They sum to 1, so an ordinary, or
# [**vanilla**](../book/glossary.md#vanilla-network), network cannot say "neither". Worse, a network
# of ReLUs, units that compute $\max(0, z)$, is linear along any line that runs far enough out. So
# the gap between its logits tends to grow with distance, and so does its confidence.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) study the simplest repair. Add one more output,
# the [**dustbin**](../book/glossary.md#dustbin), and train it on
# [**outliers**](../book/glossary.md#outliers): examples known to be OOD. This *augmented* network
# **rejects** an input when the dustbin has the largest logit. We call it an A-MLP here, and an
# [A-CNN](../book/glossary.md#a-cnn) when it is a convolutional network for images.

# %% [markdown]
# ## Build it
#
# The moons are classes 0 and 1, so the dustbin is class 2. An ID point with the label $y$ costs
# $\ell_y = -\log p_y$, as usual. An outlier costs the same, with the dustbin as its label. For a
# batch of $N$ ID points and $M$ outliers, each of which has the weight $w$, the loss is
#
# $$L = \frac{\sum_\text{ID} \ell_y + w \sum_\text{outliers} \ell_\text{dustbin}}{N + M}.$$
#
# In the library, a loss together with its outliers is an *objective*. We extend `training.Dustbin`
# and write the loss ourselves. Edit it, and this page's figures and table will follow.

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
# To check it, we give one batch and a network with three outputs to both our loss and the
# library's. `lab.mix` holds this run's `weight`, and its `ratio` of outliers to ID points.

# %%
augmented = models.build(settings.network, num_classes=3, seed=settings.seed)
fence = data.moon_outliers("surrounding", settings.outlier_samples, seed=settings.seed)
batch = training.Batch(moons.inputs, moons.labels, fence.inputs)

ours = DustbinLoss(fence, **lab.mix)
library = training.Dustbin(fence, **lab.mix)
plots.compare("loss", ours.loss(augmented, batch), library.loss(augmented, batch))

# %% [markdown]
# ## Run it
#
# No outlier set can hold everything that is OOD, so which outliers should it hold? We try two sets
# of equal size: one *collapsed* into a blob, and one *surrounding* the moons. `training.train` is
# an ordinary training loop, which adds the third output and minimises our loss. `moons_table` then
# tests each network on fresh points, and `lab.save` writes the result to a CSV file in `runs`.

# %% tags=["table:moons"]
from oodlib.experiments import abbasi

outlier_sets = {}
a_mlps = {}
for layout in ["collapsed", "surrounding"]:
    outlier_sets[layout] = data.moon_outliers(layout, settings.outlier_samples, seed=settings.seed)
    dustbin = DustbinLoss(outlier_sets[layout], **lab.mix)
    a_mlps[layout] = training.train(untrained, moons, objective=dustbin, **options)

networks = {"": vanilla()} | a_mlps  # by the name of their outliers; the vanilla one has none
fresh = data.moons(2000, noise=settings.noise, seed=settings.seed + 1)
results = lab.save("moons", abbasi.moons_table(networks, fresh, probes, device=settings.device))

# %% tags=["hide-input"]
plots.show(
    plots.regions(a_mlps, moons, outliers=outlier_sets, probes=probes),
    "Grey is the dustbin. Look at whether the two coloured regions are closed, and at which "
    "probes fall in the grey. A rejected probe's label is the confidence in the dustbin.",
)

# %% [markdown]
# A set of outliers that closes the class regions is called
# [**protective**](../book/glossary.md#protective).
#
# ### The price of rejecting
#
# An ID point now has three fates: it is classified correctly, rejected, or classified wrongly. In
# our tables, the small figures are 95% intervals, widened to span every seed if there are several.
# An arrow points towards the better values.

# %% tags=["hide-input"]
plots.table(results, ["accuracy", "rejection", "error"])

# %% [markdown] tags=["no-slide"]
# Every table in this book comes from a plain function, which you can paste into a cell and change.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.moons_table)

# %% [markdown]
# ### Playground: paint the outliers
#
# Each time that you lift the brush, your browser trains a smaller A-MLP from the same first
# weights.

# %% tags=["hide-input"]
layouts = {name: points.draw(80, seed=settings.seed) for name, points in outlier_sets.items()}
plots.moons_playground(moons.draw(200, seed=settings.seed), layouts, probes, seed=settings.seed)

# %% [markdown]
# 1. Paint outliers until the dustbin holds the whole edge. Does it help to paint more on the blob?
# 2. Press **None**, and close both regions with as few single dabs as you can.
# 3. Drag some outliers onto a moon. What happens to the ID points there?
#
# ## What held
#
# The verdict is on our records. The paper gives no coordinates, so we placed the outliers and the
# probes by eye from its figure.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="two_moons"))

# %% [markdown]
# ## Break it
#
# A fence keeps out what lies beyond it, but it need not fit the data closely. Back in this page's
# own run, we take points *inside* the surrounding outliers that are well clear of both moons. They
# are OOD, but the loss has never said anything about them.

# %%
grid = torch.cartesian_prod(torch.linspace(-1.7, 2.4, 60), torch.linspace(-1.5, 1.3, 60))
distance_to_moons = torch.cdist(grid, moons.inputs).amin(1)
clear = grid[distance_to_moons > 0.3]

predictions = models.logits(a_mlps["surrounding"], clear, device=settings.device).argmax(1)
accepted = (predictions != DUSTBIN).float().mean()
plots.say(f"The A-MLP accepts {accepted:.0%} of these {len(clear):,} OOD points.")

# %% [markdown]
# In the plane we can mend this by looking: in the playground, paint outliers between the moons.
# Images have thousands of dimensions, so the [next chapter](protection_metrics.ipynb) finds a way
# to tell, without looking, whether a set surrounds the data.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Move the probes ten times further from the origin. What happens to the
# vanilla network's confidence? Which probes does each A-MLP reject now?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
plots.show(
    plots.regions(networks, moons, probes=10 * probes, reach=35),
    "The three networks, seen from ten times further away.",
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
