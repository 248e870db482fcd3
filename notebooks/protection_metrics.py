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
# # Protection metrics
#
# **Can we tell which outlier set will protect a task best, without training on any of them?**
#
# In this chapter you will compute three cheap numbers for an outlier set, read a bubble chart,
# and learn what the numbers cannot see. It assumes [Two moons](two_moons.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the vanilla network
k = None  # neighbours of each outlier
k_values = None  # the values of k to compare
standardize = None  # give CD in units of the ID features' spread

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    k=k,
    k_values=k_values,
    standardize=standardize,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# A protective set lies close to the ID data, on all sides of it.
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) turn that into three numbers. Take a vanilla
# classifier with $K$ classes, $N$ ID samples and $M$ outliers, and join each outlier to its $k$
# nearest ID samples. On the moons we can draw those joins. `coverage.measure` finds them for now,
# and we will write it ourselves in a moment.

# %%
from oodlib import coverage, data, models, training

moons = data.moons(seed=settings.seed)
untrained = models.build("mlp", num_classes=2, seed=settings.seed)
mlp = training.train(untrained, moons, epochs=40, seed=settings.seed, device=settings.device)

options = {"k": settings.k, "standardize": settings.standardize}
layouts = {}
on_moons = {}
for layout in ["collapsed", "surrounding"]:
    layouts[layout] = data.moon_outliers(layout, seed=settings.seed)
    points = layouts[layout].inputs
    predictions = models.logits(mlp, points, device=settings.device).argmax(1)
    on_moons[layout] = coverage.measure(moons.inputs, points, predictions, num_classes=2, **options)

# %% tags=["hide-input"]
plots.show(
    plots.neighbours(moons, layouts, on_moons),
    f"Each outlier is joined to its k = {settings.k} nearest ID points. The collapsed set keeps "
    "choosing the same few.",
)

# %% [markdown]
# **Softmax-based entropy** (SE) asks whether the outliers visit every class. If the classifier
# gives a share $q_c$ of them to class $c$,
#
# $$\mathrm{SE} = -\sum_{c=1}^{K} q_c \ln q_c ,$$
#
# which is 0 when they all land in one class and $\ln K$ when they spread evenly. Despite the
# name, it is the entropy of the predicted classes, not of any one softmax.
#
# **Coverage ratio** (CR) is the share of the ID samples that are a neighbour of at least one
# outlier: the red points. **Coverage distance** (CD) is the mean length of the $kM$ grey lines.
# Like the authors' code, we *standardise* it, unless you set `standardize` to False: we divide it
# by the standard deviation of the ID samples' coordinates. So CD is not in the units of the axes.
#
# The paper prefers the set with the highest SE and CR and, among near-equals, the smaller CD.
# That does not order every pair of sets, so we rank by one number of our own,
#
# $$P = \mathrm{CR} \cdot \frac{\mathrm{SE}}{\ln K} ,$$
#
# and let CD decide among the sets within 2% of the best.
#
# ### Try it
#
# Drag the large dots, which are outliers, each in the colour of the class that it is given. Can
# you reach a high CR with an SE of 0? What does one outlier far away do to each number? Here
# CD is always standardised.

# %% tags=["hide-input"]
starts = {layout: data.moon_outliers(layout, 24, seed=settings.seed) for layout in layouts}
plots.coverage_playground(mlp, moons.draw(200, seed=settings.seed), starts, k=settings.k)

# %% [markdown]
# ## Build it
#
# SE needs only the classes that the outliers are given. Count them to get the shares $q_c$. A
# class that gets no outlier adds nothing to the sum, and $-\ln q$ is $\ln (1/q)$.

# %%
import torch


def softmax_entropy(predictions):
    _, counts = predictions.unique(return_counts=True)
    shares = counts.double() / len(predictions)
    return (shares * torch.log(1 / shares)).sum().item()


# %% [markdown]
# CR and CD need the joins. `cdist` gives the $M \times N$ table of distances from every outlier to
# every ID sample, and the $k$ smallest of a row are that outlier's joins. CR counts the different
# ID samples at their ends, and CD averages their lengths.


# %%
def ratio_and_distance(id_points, ood_points, k, standardize):
    distances = torch.cdist(ood_points.double(), id_points.double())
    lengths, neighbours = distances.topk(k, largest=False)  # both are M x k

    cr = len(neighbours.unique()) / len(id_points)
    cd = lengths.mean().item()
    if standardize:
        cd /= id_points.double().std(correction=0).item()
    return cr, cd


# %% [markdown]
# The library searches for neighbours without holding that whole table, but it must arrive at the
# same three numbers.

# %%
points = layouts["surrounding"].inputs
predictions = models.logits(mlp, points, device=settings.device).argmax(1)

se = softmax_entropy(predictions)
cr, cd = ratio_and_distance(moons.inputs, points, settings.k, settings.standardize)

library = on_moons["surrounding"]
torch.testing.assert_close([se, cr, cd], [library.se, library.cr, library.cd])

# %% tags=["hide-input"]
plots.say(
    f"For the surrounding set we get SE {se:.4f}, CR {cr:.1%} and CD {cd:.4f}. The library gets "
    f"SE {library.se:.4f}, CR {library.cr:.1%} and CD {library.cd:.4f}."
)

# %% [markdown]
# ## Run it
#
# The `lab` supplies this run's task and its candidate outlier sets, all cut to one size. Those of
# the `demo` profile need no download: apart from the digits and the photographs, we draw them
# ourselves.

# %%
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.train.inputs} | candidates),
    "The ID data (top) and the candidates. Which do you expect to protect it best?",
)

# %% [markdown]
# Distances between raw pixels say little. So for images we measure between **features**: the
# numbers that the classifier's last layer receives. One candidate takes three calls.

# %%
vanilla = lab.vanilla()  # training.train on the task, kept for the other chapters
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
num_classes = len(reference.classes)
first = next(iter(candidates.values()))

id_features = models.features(vanilla, reference.inputs, device=settings.device)
ood_features, ood_predictions = models.embed(vanilla, first, device=settings.device)
coverage.measure(id_features, ood_features, ood_predictions, num_classes, **options)

# %% [markdown]
# `protection_table` does that for every candidate, and ranks them.

# %%
from oodlib.experiments import abbasi

results = abbasi.protection_table(
    vanilla,
    reference,
    candidates,
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.bubbles(lab.labelled(results)),
    "More protective sets lie towards the top right. A bubble's size is its CD, in brackets.",
)
plots.table(lab.labelled(results), ["rank", "se", "cr", "cd", "protectiveness"])

# %% [markdown]
# Here is the function. You can paste it into a cell and change it, to rank by a rule of your own.

# %% tags=["source", "remove-input"]
plots.source(abbasi.protection_table)

# %% [markdown]
# ### Does the choice of $k$ matter?
#
# CR can only grow with $k$, and so can CD. What we use is the *order* of the sets, so look for
# lines that cross. The table gives the rank correlation of each order with that at the usual $k$:
# 1 means the same order.

# %%
possible_k = [value for value in settings.k_values if value <= len(reference)]
sweep = abbasi.sensitivity_table(
    vanilla,
    reference,
    candidates,
    k_values=possible_k or [settings.k],
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

# %% tags=["hide-input"]
if len(possible_k) < len(settings.k_values):
    plots.say(f"There are only {len(reference)} ID samples, so larger values of k are left out.")
plots.show(
    plots.lines(lab.labelled(sweep), ["cr", "cd"], x="k", by="outliers", log=True),
    "Coverage ratio and coverage distance as each outlier is given more neighbours.",
)
plots.table(lab.labelled(sweep), ["cr_order", "cd_order"], by="k")

# %% [markdown]
# The source of `sensitivity_table` can be pasted and changed too.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.sensitivity_table)

# %% [markdown]
# ## Against the paper
#
# Our recorded runs use reduced copies of real sets (see [Data](../book/data.md)) and a network
# much smaller than the paper's VGG-16. Compare the order within a panel, not the values between
# panels: CR depends on $N$ and $M$, and CD on the network.

# %% tags=["hide-input"]
recorded = experiments.against_paper("protection")
plots.describe_records(recorded)
plots.show(plots.bubbles(recorded), "Fig. 2 of the paper beside the recorded runs.")

# %% [markdown]
# We have no values for the paper's Fig. 3, which claims that the order hardly depends on $k$.
# These are ours.

# %% tags=["hide-input"]
recorded = experiments.against_paper("sensitivity")
plots.show(
    plots.lines(recorded, ["cr", "cd"], x="k", by="outliers", log=True),
    "Coverage ratio and coverage distance against k in the recorded runs.",
)

# %% [markdown]
# ## What held
#
# The coarse order held: varied photographs or sounds at the top, narrow sets below them, and noise
# last, whatever $k$ is. The fine order did not. For CIFAR-10, C100\* and Tiny-ImageNet are nearly
# equal on all three metrics, and change places from seed to seed. On average C100\* has the higher
# $P$, but by less than 2%. So CD decides, and picks Tiny-ImageNet.
#
# That toss-up leaves A2 inconclusive on CIFAR-10, and A9 too: each holds on one seed and fails on
# another, as the two sets are not equally good to train on. We keep the ranking rule that was fixed
# before the runs. The traffic signs are too easy to count, and two natural sets of sounds are too
# few to rank.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="protection_metrics"))

# %% [markdown]
# ## Break it
#
# The metrics reward a set for being near the ID data. Nothing in them checks that it is
# *outside* the ID data. So let us enter held-out ID samples as a candidate, against the same
# number of outliers from the winner.

# %%
winner = results["outliers"].iloc[0]  # the table lists the most protective set first
id_test = lab.task.test.draw(len(candidates[winner]), seed=settings.seed)
entrants = {"The winner": candidates[winner][: len(id_test)], "ID data itself": id_test.inputs}

contest = {}
for name, x in entrants.items():
    features, predictions = models.embed(vanilla, x, device=settings.device)
    contest[name] = coverage.measure(id_features, features, predictions, num_classes, **options)

# %% tags=["hide-input"]
for name, measured in contest.items():
    plots.say(f"{name}: SE {measured.se:.2f}, CR {measured.cr:.1%}, CD {measured.cd:.2f}.")

# %% [markdown]
# A dustbin trained on ID data would learn to reject the very inputs that it should keep. Before
# ranking a set, remove the classes that it shares with the task. For the named sets, `oodlib`
# does so for you.
#
# ## Exercises
#
# **1. Predict, then run.** Keep a tenth of a candidate's samples. Which of SE, CR and CD changes
# most? What does that mean for comparing sets of different sizes?

# %% tags=["hide-cell", "solution"]
for size in [len(first), max(1, len(first) // 10)]:
    measured = coverage.measure(
        id_features, ood_features[:size], ood_predictions[:size], num_classes, **options
    )
    plots.say(f"{size} outliers: SE {measured.se:.2f}, CR {measured.cr:.1%}, CD {measured.cd:.2f}.")
plots.say("SE and CD are averages over the outliers. CR is a count, and is at most kM/N.")

# %% [markdown]
# **2. Change the code.** Rank the candidates with flattened pixels in place of features. Does the
# order change?

# %% tags=["hide-cell", "solution"]
id_pixels = reference.inputs[:1000].flatten(1)
by_pixels = {}
for name, inputs in candidates.items():
    x = inputs[:500]
    predictions = models.logits(vanilla, x, device=settings.device).argmax(1)
    by_pixels[name] = coverage.measure(id_pixels, x.flatten(1), predictions, num_classes, **options)
plots.say(f"By pixels, most protective first: {', '.join(coverage.rank(by_pixels))}.")

# %% [markdown]
# **3. An open question.** An outlier very far from the data still has $k$ nearest neighbours, and
# still counts towards CR. Design a version of CR that ignores such outliers. What new setting
# does it need, and how would you choose it?
