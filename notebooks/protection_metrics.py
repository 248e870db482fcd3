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
# In this chapter you will compute three cheap numbers for a set of
# [outliers](../book/glossary.md#outliers), use them to rank several sets, and learn what they
# cannot see. It assumes [Two moons](two_moons.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile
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

reference_samples = None  # the ID samples that outliers should cover
outlier_samples = None  # the most outliers to take from a candidate
equal_candidates = None  # cut all the candidates to the size of the smallest
test_samples = None  # the most samples to test on, from each set
recipe = None  # how a network is trained from scratch, by name
retrain = None  # train even the networks that come with oodlib
size = None  # the side of an image, in pixels
paper_sound = None  # give sounds the paper's larger patches
validate_on_test = None  # cut the validation split from the test split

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
# In Two moons, the outliers that worked lay close to the [in-distribution](../book/glossary.md#id)
# (ID) data, on all sides of it. We called such a set [protective](../book/glossary.md#protective).
# We could recognise it by looking, but nobody can look at data in thousands of dimensions.
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) therefore measure it with three numbers.
#
# All three need only a [vanilla network](../book/glossary.md#vanilla-network): an ordinary
# classifier, which has seen no outliers. Say that it has $K$ classes, and that we have $N$ ID
# samples and $M$ outliers. We ask the network for the class of each outlier. We also draw a line,
# which we call a *join*, from each outlier to each of its $k$ nearest ID samples.

# %% [markdown]
# ### Joining outliers to their neighbours
#
# On the moons we can draw those joins, for a set that is collapsed into a blob and for one that
# surrounds the data. For now the library's `coverage.measure` finds them. We will write it
# ourselves in a moment.

# %%
from oodlib import coverage, data, models, training

moons = data.moons(seed=settings.seed)
untrained = models.build("mlp", num_classes=2, seed=settings.seed)
mlp = training.train(untrained, moons, epochs=40, seed=settings.seed, device=settings.device)

layouts = {}
on_moons = {}
for layout in ["collapsed", "surrounding"]:
    layouts[layout] = data.moon_outliers(layout, seed=settings.seed)
    points = layouts[layout].inputs
    predictions = models.logits(mlp, points, device=settings.device).argmax(1)
    on_moons[layout] = coverage.measure(
        moons.inputs,
        points,
        predictions,
        num_classes=2,
        k=settings.k,
        standardize=settings.standardize,
    )

# %% tags=["hide-input"]
plots.show(
    plots.neighbours(moons, layouts, on_moons),
    f"Grey lines join each outlier to its k = {settings.k} nearest ID points, which are red. The "
    "collapsed set keeps choosing the same few. The next sections explain the three numbers.",
)

# %% [markdown]
# ### Do the outliers visit every class?
#
# Suppose that the classifier gives a share $q_c$ of the outliers to class $c$. Their
# [**softmax-based entropy**](../book/glossary.md#se) (SE) is
#
# $$\mathrm{SE} = -\sum_{c=1}^{K} q_c \ln q_c .$$
#
# It is 0 when all the outliers land in one class, and it reaches its largest value, $\ln K$, when
# they spread evenly. Despite its name, SE is the entropy of the predicted classes over the whole
# set, and not that of any one softmax. With the natural logarithm, its unit is called the *nat*.

# %% [markdown]
# ### How much do they cover, and from how far?
#
# The [**coverage ratio**](../book/glossary.md#cr) (CR) is the share of the ID samples that are
# joined to at least one outlier. In the figure, it is the share of the points that are red.
#
# The [**coverage distance**](../book/glossary.md#cd) (CD) is the mean length of the $kM$ joins,
# divided by the standard deviation of the ID samples' coordinates. The division, which the authors'
# code also makes, frees CD from the scale of the data. It also means that you cannot read CD off
# the figure's axes. To get the plain mean length, set the parameter `standardize` to `False`.

# %% [markdown]
# ### One number to rank by
#
# The paper prefers the set with the highest SE and CR. Among sets that are nearly equal in both, it
# prefers the smaller CD. That rule cannot decide when one set has the higher SE and another the
# higher CR. So we rank by a [**protection score**](../book/glossary.md#protection-score) of our
# own,
#
# $$P = \mathrm{CR} \cdot \frac{\mathrm{SE}}{\ln K} ,$$
#
# which runs from 0 to 1. Among the sets whose $P$ is within 2% of the best, the smaller CD wins.

# %% [markdown]
# ### Try it
#
# The large dots below are outliers, each in the colour of the class that the network gives it. Drag
# them, or select one with the Tab key and move it with the arrow keys. Can you reach a high CR with
# an SE of 0? What does one distant outlier do to each number?
#
# This picture has fewer points than the figure above, so its numbers differ from the figure's.

# %% tags=["hide-input"]
starts = {layout: data.moon_outliers(layout, 24, seed=settings.seed) for layout in layouts}
plots.coverage_playground(mlp, moons.draw(200, seed=settings.seed), starts, k=settings.k)

# %% [markdown]
# ## Build it
#
# ### The entropy
#
# SE needs only the class that each outlier is given. We count the outliers in each class to get the
# shares $q_c$. A class with no outliers adds nothing to the sum, so we can leave it out, and we
# write $-\ln q$ as $\ln (1/q)$.

# %% tags=["setup"]
import torch


def softmax_entropy(predictions):
    _, counts = predictions.unique(return_counts=True)
    shares = counts.double() / len(predictions)
    return (shares * torch.log(1 / shares)).sum().item()


# %% [markdown]
# ### The ratio and the distance
#
# CR and CD need the joins. `torch.cdist` gives an $M \times N$ table of the distances from every
# outlier to every ID sample. The $k$ smallest entries in a row are that outlier's joins. CR counts
# the different ID samples at their ends, and CD averages their lengths. A large table would fill
# the memory, so we make it a thousand rows at a time.


# %% tags=["setup"]
def joins(id_points, ood_points, k):
    """The length of each join, and the index of the ID sample at its end. Both are M x k."""
    lengths, neighbours = [], []
    for block in ood_points.split(1000):
        nearest = torch.cdist(block.double(), id_points.double()).topk(k, largest=False)
        lengths.append(nearest.values)
        neighbours.append(nearest.indices)
    return torch.cat(lengths), torch.cat(neighbours)


# %% [markdown]
# ### All three together
#
# Our `measure` takes the same arguments as the library's, and returns its numbers in the same
# container, `coverage.Coverage`. From here on we use ours.

# %% tags=["setup"]
import math

from oodlib import coverage


def measure(id_points, ood_points, predictions, num_classes, k, standardize):
    lengths, neighbours = joins(id_points, ood_points, k)
    se = softmax_entropy(predictions)
    cr = len(neighbours.unique()) / len(id_points)
    cd = lengths.mean().item()
    if standardize:
        cd /= id_points.double().std(correction=0).item()
    return coverage.Coverage(se, cr, cd, cr * se / math.log(num_classes), neighbours)


options = {"k": settings.k, "standardize": settings.standardize}

# %% [markdown]
# ### A check against the library
#
# `points` and `predictions` are still those of the surrounding set, from the first figure.

# %%
ours = measure(moons.inputs, points, predictions, num_classes=2, **options)
library = on_moons["surrounding"]
plots.compare(
    "measure",
    [ours.se, ours.cr, ours.cd, ours.protectiveness],
    [library.se, library.cr, library.cd, library.protectiveness],
)

# %% [markdown]
# ## Run it
#
# ### The candidates
#
# Now we turn to images. The object `lab`, which the set-up cell made, supplies this run's data and
# networks. `lab.task` is the ID data, and `lab.candidates` holds the
# [candidates](../book/glossary.md#candidate): the outlier sets that we might train on, all cut to
# one size.
#
# In the `demo` [profile](../book/glossary.md#profile), the task is to read handwritten digits. One
# candidate is cut from real photographs, and the library draws the others.

# %% tags=["setup"]
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)  # the N samples

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.train.inputs} | candidates),
    "The ID data (top row) and the candidates. Which do you expect to protect it best?",
)

# %% [markdown]
# ### Distances between images
#
# The distance between two images' pixels says little about what they show: shift a digit sideways,
# and most of its ink has moved. So for images we measure distances between
# [**features**](../book/glossary.md#features), the numbers that the classifier's last layer
# receives. `models.embed` returns both the features of a set and its predicted classes.

# %%
vanilla = lab.vanilla()  # trained on the task once, and then kept on disk for the other chapters
num_classes = len(reference.classes)
id_features = models.features(vanilla, reference.inputs, device=settings.device)

first = next(iter(candidates))
ood_features, ood_predictions = models.embed(vanilla, candidates[first], device=settings.device)
of_first = measure(id_features, ood_features, ood_predictions, num_classes, **options)


# %% tags=["hide-input"]
def report(label, measured):
    plots.say(f"{label}: SE {measured.se:.2f}, CR {measured.cr:.1%}, CD {measured.cd:.2f}.")


report(f"The first candidate ({plots.title(first)})", of_first)

# %% [markdown]
# ### The ranking
#
# The library's `protection_table` applies our `measure` to every candidate, and ranks them. Expect
# a varied set that resembles the ID data to come first. A set whose samples are all alike, as those
# of noise are to a network, keeps reaching the same few ID samples and should come last.

# %% tags=["table:protection"]
table = experiments.abbasi.protection_table(
    lab.vanilla(), reference, candidates, measure=measure, device=settings.device, **options
)
results = lab.save("protection", table)

# %% tags=["hide-input"]
plots.show(
    plots.bubbles(results),
    "Each bubble is a candidate, and the more protective ones lie towards the top right. A "
    "bubble's size shows its CD, which is also given in brackets.",
)

# %% tags=["hide-input"]
plots.table(results, ["rank", "protectiveness", "se", "cr", "cd"])

# %% [markdown] tags=["no-slide"]
# Here is the source of `protection_table`. To rank by a rule of your own, paste it into a cell and
# change it.

# %% tags=["source", "remove-input"]
plots.source(experiments.abbasi.protection_table)

# %% [markdown]
# ### Does the choice of $k$ matter?
#
# With more neighbours, each outlier reaches more ID samples and reaches further, so neither CR nor
# CD can fall. That does no harm, because we use only the *order* of the sets. The question is
# whether the order changes. `sensitivity_table` repeats the measurements at several values of $k$.

# %% tags=["table:sensitivity"]
possible_k = [value for value in settings.k_values if value <= len(reference)]
table = experiments.abbasi.sensitivity_table(
    lab.vanilla(),
    reference,
    candidates,
    k_values=possible_k or [settings.k],
    measure=measure,
    device=settings.device,
    **options,
)
sweep = lab.save("sensitivity", table)

# %% [markdown]
# A table has one row for each measurement, which is the form that seaborn expects. So a figure
# takes only a few lines, and you can change them: try asking for `se` as well.

# %%
import seaborn as sns

curves = sweep.query("metric in ['cr', 'cd']")
grid = sns.catplot(
    curves.replace({"cr": "Coverage ratio, 0 to 1", "cd": "Coverage distance"}),
    x="k",
    y="value",
    hue="outliers",
    col="metric",
    kind="point",
    markersize=3,
    palette=plots.colours(curves["outliers"]),
    height=3,
    sharey=False,
)
grid.set_titles("{col_name}").set_axis_labels("Neighbours, k", "")
plots.show(
    grid.figure,
    "Coverage ratio and coverage distance as each outlier is given more neighbours. Two sets "
    "change places only where their lines cross. Values of k above the number of ID samples, "
    f"{len(reference):,}, are left out.",
)

# %% [markdown]
# The table compares the order at each $k$ with the order at the $k$ that we used above. It gives
# Spearman's [rank correlation](../book/glossary.md#rank-correlation), which is 1 for the same order
# and −1 for the reverse.

# %% tags=["hide-input"]
plots.table(sweep, ["cr_order", "cd_order"], by="k")

# %% [markdown]
# A correlation below 1 means that some sets have changed places. Where their lines nearly coincide
# in the figure, that takes very little and means very little. Our ranking uses CD only to break
# ties, so it is the order by CR that matters most.

# %% [markdown] tags=["no-slide"]
# The source of `sensitivity_table` is folded below.

# %% tags=["source", "remove-input", "hide-output"]
plots.source(experiments.abbasi.sensitivity_table)

# %% [markdown]
# ## Against the paper
#
# The results above were computed as this notebook ran. Those below were
# [recorded](../book/glossary.md#record) earlier, in longer runs on real data, and they do not
# change with the parameters of this page. [Departures from the papers](../book/departures.md) says
# how those runs differ from the paper's.
#
# Compare the order of the sets within each panel, and not their values across panels. CR depends on
# $N$ and $M$, and CD depends on the network.

# %% tags=["hide-input"]
recorded = experiments.against_paper("protection", strongest=True)
plots.describe_records(recorded)
plots.show(plots.bubbles(recorded), "Fig. 2 of the paper beside the recorded runs.")

# %% [markdown]
# ### The order as $k$ grows
#
# The paper's Fig. 3 claims that the order hardly depends on $k$. We do not have the values behind
# that figure, so only our own are shown.

# %% tags=["hide-input"]
recorded = experiments.against_paper("sensitivity", strongest=True)
plots.show(
    plots.lines(recorded, ["cr", "cd"], x="k", by="outliers", log=True),
    "Coverage ratio and coverage distance against k in the recorded runs.",
)

# %% [markdown]
# ## What held
#
# **The coarse order held.** Whatever $k$ is, varied photographs or sounds come first, narrow sets
# follow, and noise comes last. For CIFAR-10 the metrics put [C100\*](../book/glossary.md#c100)
# first and Tiny-ImageNet second, as the paper does.
#
# **The last place did not.** The paper's least protective natural set is SVHN, a set of house
# numbers. We have traffic signs in its place, and they rank just above the outdoor scenes. That
# verdict says more about our stand-ins than about the metrics.
#
# Our other image task, which has the traffic signs as its ID data, is too easy to count. The sound
# task has too few candidates to rank.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="protection_metrics"))

# %% [markdown]
# ## Break it
#
# The metrics reward a set for being near the ID data, and nothing in them checks that it is
# *outside* the ID data. So, back in this page's own run, let us enter ID test samples as a
# candidate, against the same number of outliers from the winning set.

# %%
winner = results["outliers"].iloc[0]  # the table lists the most protective set first
id_test = lab.task.test.draw(len(candidates[winner]), seed=settings.seed)
entrants = {
    f"The winner ({plots.title(winner)})": candidates[winner][: len(id_test)],
    "ID data itself": id_test.inputs,
}

contest = {}
for name, x in entrants.items():
    features, predictions = models.embed(vanilla, x, device=settings.device)
    contest[name] = measure(id_features, features, predictions, num_classes, **options)

# %% tags=["hide-input"]
for name, measured in contest.items():
    report(name, measured)

# %% [markdown]
# ID data spreads over all the classes and lies as close to itself as anything can, which is just
# what the metrics ask for. Yet a network that trained on it as outliers would learn to reject the
# very inputs that it should keep. Before you rank a set, remove the classes that it shares with the
# task. For the named sets, oodlib [does so for you](../book/data.md#overlap-between-sets).

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Suppose that we keep only a tenth of a candidate's samples. Which of SE,
# CR and CD changes most? What does that mean for comparing sets of different sizes?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
for count in [len(ood_features), max(1, len(ood_features) // 10)]:
    measured = measure(
        id_features, ood_features[:count], ood_predictions[:count], num_classes, **options
    )
    report(f"{count} outliers", measured)

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It asks of each metric whether it is an average over the outliers or a count.
# - It works out the largest CR that $M$ outliers can reach.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# SE is made of shares and CD is a mean, so a random tenth of the set gives nearly the same values.
# CR counts the ID samples that are reached, and $M$ outliers can reach at most $kM$ of the $N$. A
# large set would win by its size alone, which is why we cut all the candidates to one size.
#
# </details>

# %% [markdown]
# **2. Predict, then run.** Suppose that we measure distances between pixels instead of features.
# Which metrics can change? Will the same candidate come first?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
id_sample = reference.inputs[:1000]
by_features = {}
by_pixels = {}
for name, inputs in candidates.items():
    x = inputs[:300]
    features, predictions = models.embed(vanilla, x, device=settings.device)
    by_features[name] = measure(id_features[:1000], features, predictions, num_classes, **options)
    by_pixels[name] = measure(
        id_sample.flatten(1), x.flatten(1), predictions, num_classes, **options
    )
for space, measured in {"features": by_features, "pixels": by_pixels}.items():
    order = ", ".join(plots.title(name) for name in coverage.rank(measured))
    plots.say(f"By {space}, most protective first: {order}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which of the three metrics use distances at all.
# - It considers what makes two images close in their pixels, and whether the gallery's sets differ
#   in that.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# SE uses only the predicted classes, so it cannot change. CR and CD can. Images are close in their
# pixels when they have the same background and their ink lies in the same places. On small, centred
# drawings that may agree with the features. On photographs it mostly compares colour and
# brightness, whatever they show.
#
# </details>

# %% [markdown]
# **3. Write the code.** An outlier far from the data still has $k$ nearest neighbours, so it adds
# to CR although it guards nothing. Write a version of CR that counts only the joins whose length is
# at most `radius`. Replace each `...`, and run the check. Which candidates lose most of their
# coverage?


# %% tags=["stub"]
def near_ratio(id_points, ood_points, k, radius):
    """CR from the joins no longer than `radius`. The points have shapes (N, D) and (M, D)."""
    lengths, neighbours = joins(id_points, ood_points, k)  # both are M x k
    is_short = ...  # 1. for every join, whether it is short enough
    covered = ...  # 2. the ID samples at the ends of those joins, each counted once
    return ...  # 3. their share of all the ID samples


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_near_ratio(near_ratio):
    id_points = torch.tensor([[0.0], [1.0], [2.0], [3.0], [10.0], [11.0], [12.0], [13.0]])
    ood_points = torch.tensor([[0.4], [0.5], [0.6], [1.1], [30.0]])
    exercises.expect(
        near_ratio(id_points, ood_points, 2, 0.75),
        2 / 8,
        "eight ID points, of which two are at the end of a short join",
        mistakes={
            "That is the ordinary CR. Leave out the long joins.": 5 / 8,
            "That counts the joins. An ID point with several joins counts once.": 7 / 8,
            "That keeps the long joins instead of the short ones.": 3 / 8,
            "Divide by the number of ID points, not of outliers.": 2 / 5,
            "Give a share from 0 to 1, and not a percentage.": 25,
        },
    )
    exercises.expect(near_ratio(id_points, ood_points, 2, 100), 5 / 8, "a radius that keeps all")
    exercises.expect(near_ratio(id_points, ood_points, 2, 0.01), 0, "a radius that keeps none")
    tied = near_ratio(id_points, torch.tensor([[3.5]]), 1, 0.5)
    exercises.expect(tied, 1 / 8, "one join whose length is exactly the radius")


check_near_ratio(near_ratio)


# %% tags=["solution", "hide-cell"]
def near_ratio(id_points, ood_points, k, radius):
    lengths, neighbours = joins(id_points, ood_points, k)
    is_short = lengths <= radius
    covered = neighbours[is_short].unique()
    return len(covered) / len(id_points)


check_near_ratio.require(near_ratio)

# %% tags=["result", "hide-output"]
if check_near_ratio.passed:
    held_out = models.features(vanilla, id_test.inputs[:1000], device=settings.device)
    id_lengths, _ = joins(id_features, held_out, settings.k)
    radius = id_lengths.quantile(0.95).item()
    plots.say("The radius is chosen to keep 95% of the joins that new ID samples would make.")
    for name, x in candidates.items():
        features = models.features(vanilla, x[:1000], device=settings.device)
        ordinary = near_ratio(id_features, features, settings.k, torch.inf)
        near = near_ratio(id_features, features, settings.k, radius)
        plots.say(f"{plots.title(name)}: CR {ordinary:.1%}, and {near:.1%} within the radius.")

# %% [markdown]
# **4. An open question.** You are given a million unlabelled photographs from the web to use as
# outliers, and some of them show your ID classes. What would those do to SE, CR and CD? How could
# you find and remove them?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says in which direction such images move each metric, and why that misleads.
# - It proposes a test that needs no labels for the photographs, and says how to set its cut-off.
# - It considers which good outliers the test would throw away too.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** A classifier is completely sure of every outlier in a set, and it gives the same number of
# them to each of its $K$ classes. What is the set's SE?
#
# <details><summary>A. 0, because every softmax is certain</summary>
#
# **No.** SE is not the entropy of any one softmax. It looks only at which class each outlier is
# given.
#
# </details>
# <details><summary>B. It depends on how far away the outliers lie</summary>
#
# **No.** Distances enter CR and CD. SE is computed from the predicted classes alone.
#
# </details>
# <details><summary>C. Its largest value, ln K</summary>
#
# **Yes.** Each class gets a share of $1/K$, which is the most even spread possible. The network's
# confidence plays no part.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** A large set has 10,000 outliers and a CR of 40%. A small one has 1,000 outliers and a CR of
# 20%. Which kind of outlier covers the ID data better?
#
# <details><summary>A. We cannot tell yet</summary>
#
# **Yes.** CR grows with the number of outliers, so we must first cut the large set down to 1,000.
# It might then cover less than the small one does.
#
# </details>
# <details><summary>B. Those of the large set, because its CR is higher</summary>
#
# **No.** It has ten times as many joins, so its size alone could explain its lead.
#
# </details>
# <details><summary>C. Those of the small set, because each covers five times as much</summary>
#
# **No.** CR does not grow in proportion to size. Later outliers mostly reach ID samples that are
# covered already, so dividing by the size favours small sets.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A candidate has by far the highest SE and CR, and a CD near that of ID test data. What
# should you do before training on it?
#
# <details><summary>A. Nothing, as it is the best on every metric</summary>
#
# **No.** ID data itself would be the best on every metric too, and it is the worst possible outlier
# set.
#
# </details>
# <details><summary>B. Look for the task's own classes in it</summary>
#
# **Yes.** The metrics reward closeness, and never check that the samples are outside the task.
# Numbers this good may mean that they are not.
#
# </details>
# <details><summary>C. Raise k, to see whether it stays first</summary>
#
# **No.** That tests whether the order is stable. A set that holds ID images would stay first at
# every $k$.
#
# </details>
