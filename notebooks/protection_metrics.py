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
# # Protection metrics
#
# **Can we tell which outlier set will protect a task best, without training on any of them?**
#
# In this chapter you will compute three cheap numbers for an outlier set, read a bubble chart,
# and learn what the numbers cannot see. It assumes [Two moons](two_moons.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
seed = 0
device = None
epochs = None  # of the vanilla network
k = None  # neighbours of each outlier
k_values = None  # the values of k to compare
standardize = None  # give CD in units of the ID features' spread

# %% tags=["hide-input"]
from oodlib import coverage, data, experiments, models, plots, training

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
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
# nearest ID samples. On the moons we can draw those joins.

# %%
moons = data.moons(seed=settings.seed)
mlp = training.train(models.build("mlp", num_classes=2), moons, epochs=40, seed=settings.seed)

blobs, on_moons = {}, {}
for layout in ["collapsed", "surrounding"]:
    blobs[layout] = data.moon_outliers(layout, seed=settings.seed)
    classes = models.logits(mlp, blobs[layout].inputs).argmax(1)
    on_moons[layout] = coverage.measure(moons.inputs, blobs[layout].inputs, classes, num_classes=2)

plots.show(
    plots.neighbours(moons, blobs, on_moons),
    "Each outlier is joined to its four nearest ID points. The collapsed set keeps choosing the "
    "same few, all of one class.",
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
# you reach a high CR with an SE of 0? What does one outlier far away do to each number?

# %% tags=["hide-input"]
starts = {layout: data.moon_outliers(layout, 24, seed=settings.seed) for layout in blobs}
plots.coverage_playground(mlp, moons.draw(200), starts)

# %% [markdown]
# ## Run it
#
# Here are the task and its candidate outlier sets. Those of the `demo` profile need no download:
# apart from the digits and the photographs, we draw them ourselves.

# %%
candidates = {name: splits.train for name, splits in lab.candidates.items()}
rows = {lab.task_name: lab.task.train} | candidates
plots.show(
    plots.gallery({name: samples.inputs for name, samples in rows.items()}),
    "The ID data (top) and the candidates. Which do you expect to protect it best?",
)

# %% [markdown]
# Distances between raw pixels say little. So for images we measure between **features**: the
# numbers that the classifier's last layer receives. One candidate takes three calls.

# %%
vanilla = lab.vanilla()  # training.train on the task, kept for the other chapters
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
first = next(iter(candidates.values()))

id_features = models.features(vanilla, reference.inputs, device=settings.device)
ood_features, predictions = models.embed(vanilla, first.inputs, device=settings.device)
options = {"num_classes": len(reference.classes), "k": settings.k}
coverage.measure(id_features, ood_features, predictions, **options)

# %% [markdown]
# The experiment does that for every candidate, with all of them cut to one size.

# %%
results = experiments.run("protection", lab)
plots.show(
    plots.bubbles(results),
    "More protective sets lie towards the top right. A bubble's size is its CD, in brackets.",
)
plots.table(results, ["rank", "se", "cr", "cd", "protectiveness"])

# %% [markdown]
# ### Does the choice of $k$ matter?
#
# CR can only grow with $k$, and so can CD. What we use is the *order* of the sets, so look for
# lines that cross. The table gives the rank correlation of each order with that at the usual $k$:
# 1 means the same order.

# %%
sweep = experiments.run("sensitivity", lab)
plots.show(
    plots.lines(sweep, ["cr", "cd"], x="k", by="outliers", log=True),
    "Coverage ratio and coverage distance as each outlier is given more neighbours.",
)
plots.table(sweep, ["cr_order", "cd_order"], by="k")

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
plots.show(
    plots.lines(
        experiments.against_paper("sensitivity"), ["cr", "cd"], x="k", by="outliers", log=True
    ),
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
# That one toss-up is why A2 fails on CIFAR-10, and in the next chapters A6, A9 and A12 too: the two
# sets are not equally good to train on. Ranked by $P$ alone, all four would agree there. We keep
# the rule that was fixed before the runs, as one chosen after seeing the results could not fail.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="protection_metrics"))

# %% [markdown]
# ## Break it
#
# The metrics reward a set for being near the ID data. Nothing in them checks that it is
# *outside* the ID data. So let us enter held-out ID samples as a candidate, against the same
# number of outliers from the winner.

# %%
winner = results.query("metric == 'rank' and value == 1")["outliers"].item()
count = min(len(lab.task.test), len(candidates[winner]))
entrants = {"The winner": candidates[winner], "ID data itself": lab.task.test}

for name, samples in entrants.items():
    embedded = models.embed(vanilla, samples.draw(count).inputs, device=settings.device)
    measured = coverage.measure(id_features, *embedded, **options)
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
    measured = coverage.measure(id_features, ood_features[:size], predictions[:size], **options)
    plots.say(f"{size} outliers: SE {measured.se:.2f}, CR {measured.cr:.1%}, CD {measured.cd:.2f}.")
plots.say("SE and CD are averages over the outliers. CR is a count, and is at most kM/N.")

# %% [markdown]
# **2. Change the code.** Rank the candidates with flattened pixels in place of features. Does the
# order change?

# %% tags=["hide-cell", "solution"]
pixels, by_pixels = reference.inputs[:1000].flatten(1), {}
for name, samples in candidates.items():
    x = samples.inputs[:500]
    classes = models.logits(vanilla, x, device=settings.device).argmax(1)
    by_pixels[name] = coverage.measure(pixels, x.flatten(1), classes, len(reference.classes))
plots.say(f"By pixels, most protective first: {', '.join(coverage.rank(by_pixels))}.")

# %% [markdown]
# **3. An open question.** An outlier very far from the data still has $k$ nearest neighbours, and
# still counts towards CR. Design a version of CR that ignores such outliers. What new setting
# does it need, and how would you choose it?
