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
# This chapter assumes [Two moons](two_moons.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile; thorough also has vgg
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
# ## The answer

# %% tags=["hide-input"]
recorded = experiments.against_paper("protection").query("task == 'cifar10'")
plots.show(
    plots.bubbles(recorded),
    "Fig. 2 of Abbasi et al. beside our runs. The further an outlier set lies towards the top "
    "right, the better it should protect CIFAR-10. Compare only the order within each panel. C100* "
    "is CIFAR-100 without the classes that are close to CIFAR-10's. Brackets and sizes give a "
    "third metric, CD, which on this network does not mean distance.",
)

# %% tags=["remove-input"]
our_runs = recorded.query("source == 'Ours (thorough)'")
order = our_runs.query("metric == 'rank'").groupby("outliers")["value"].mean().sort_values()
places = [plots.title(name) for name in order.index]
plots.say(
    f"The metrics put {places[0]} first, {places[1]} second and {places[-1]} last, as they do in "
    "the paper. Varied photographs spread over more of the classes (SE), and lie near more of the "
    "training images (CR), than narrow sets or noise do."
)
plots.describe_records(recorded)

# %% [markdown]
# This command checks its first seed in minutes, on [our own networks](../book/networks.md):
#
# ```sh
# oodlib verify abbasi-figure2
# ```
#
# ## The idea
#
# In Two moons, the [protective](../book/glossary.md#protective)
# [outliers](../book/glossary.md#outliers) lay close to the
# [in-distribution](../book/glossary.md#id) (ID) data, on all sides of it. Nobody can see that in
# thousands of dimensions, so [Abbasi et al.](https://arxiv.org/abs/1910.08650) measure it.
#
# Take a [vanilla network](../book/glossary.md#vanilla-network) with $K$ classes, $N$ ID samples and
# $M$ outliers. Ask the network for each outlier's class, and draw a line, or *join*, from each
# outlier to its $k$ nearest ID samples. From here on the page computes its own results, first on
# the moons.

# %% tags=["hide-input"]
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
        moons.inputs, points, predictions, 2, k=settings.k, standardize=settings.standardize
    )

plots.show(
    plots.neighbours(moons, layouts, on_moons),
    f"Grey lines join each outlier to its k = {settings.k} nearest ID points, which are red. The "
    "collapsed set keeps choosing the same few.",
)

# %% [markdown]
# - The [**softmax-based entropy**](../book/glossary.md#se) is $\mathrm{SE} = -\sum_c q_c \ln q_c$,
#   where $q_c$ is the share of the outliers that are given class $c$. It is 0 when all land in one
#   class, and $\ln K$ when they spread evenly. It is not the entropy of any one softmax.
# - The [**coverage ratio**](../book/glossary.md#cr) (CR) is the share of the ID samples that are
#   joined to at least one outlier: the red points.
# - The [**coverage distance**](../book/glossary.md#cd) (CD) is the mean length of a join. As in the
#   authors' code, it is divided by the standard deviation of the ID samples' coordinates, unless
#   you set `standardize` to `False`.
#
# The paper prefers a high SE and CR, and then a small CD. That cannot decide when one set has the
# higher SE and another the higher CR, so we rank by our own
# [**protection score**](../book/glossary.md#protection-score),
# $P = \mathrm{CR} \cdot \mathrm{SE} / \ln K$. Within 2% of the best $P$, the smaller CD wins.

# %% [markdown]
# ### Playground: the coverage ratio and its companions
#
# The large dots are outliers, in the colour of the class that they are given. Drag them, or use Tab
# and the arrow keys. Can you reach a high CR with an SE of 0? What does one distant outlier do?

# %% tags=["hide-input"]
starts = {layout: data.moon_outliers(layout, 24, seed=settings.seed) for layout in layouts}
plots.coverage_playground(mlp, moons.draw(200, seed=settings.seed), starts, k=settings.k)

# %% [markdown]
# ## Build it
#
# SE needs only each outlier's predicted class. For the joins, `torch.cdist` gives the distance from
# every outlier to every ID sample, and we keep the $k$ smallest in each row. We take a thousand
# rows at a time, to fit in memory. This search runs on the CPU, whatever the `device`.

# %% tags=["setup"]
import torch


def softmax_entropy(predictions):
    _, counts = predictions.unique(return_counts=True)
    shares = counts.double() / len(predictions)
    return (shares * torch.log(1 / shares)).sum().item()


def joins(id_points, ood_points, k):
    """The length of each join, and the index of the ID sample at its end. Both are M x k."""
    lengths, neighbours = [], []
    for block in ood_points.split(1000):
        nearest = torch.cdist(block.double(), id_points.double()).topk(k, largest=False)
        lengths.append(nearest.values)
        neighbours.append(nearest.indices)
    return torch.cat(lengths), torch.cat(neighbours)


# %% [markdown]
# CR counts the different ID samples at the ends of the joins, and CD averages their lengths. We
# check the result against the library's `coverage.measure`, on the surrounding set of the figure.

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

# %% tags=["hide-input"]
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
# Now we turn to images. `lab.task` is the ID data, which in the demo is handwritten digits.
# `lab.candidates` holds the [candidates](../book/glossary.md#candidate): the outlier sets that we
# might train on. In the demo they are all cut to one size.

# %% tags=["setup"]
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)  # the N samples

# %% tags=["hide-input"]
plots.show(
    plots.gallery({lab.task_name: lab.task.train.inputs} | candidates, count=14),
    "The ID data (top row) and the candidates. Which do you expect to protect it best?",
)

# %% [markdown]
# ### The ranking
#
# Pixels say little about what an image shows: shift a digit, and most of its ink has moved. So we
# measure between [**features**](../book/glossary.md#features), the numbers that the classifier's
# last layer receives. They mean something only if it has learnt the task, which we check first.

# %% tags=["table:accuracy"]
from oodlib import models
from oodlib.results import rows

logits = models.logits(lab.vanilla(), lab.task.test.inputs, device=settings.device)
is_right = logits.argmax(1) == lab.task.test.labels
accuracy = lab.save("accuracy", rows.table([rows.share("accuracy", is_right)]))

# %% tags=["remove-input"]
plots.say(f"The vanilla network is right on {accuracy['value'].iloc[0]:.1%} of the test samples.")

# %% [markdown]
# `protection_table` hands each set's features to our `measure`.

# %% tags=["table:protection"]
table = experiments.abbasi.protection_table(
    lab.vanilla(), reference, candidates, measure=measure, device=settings.device, **options
)
results = lab.save("protection", table)

# %% tags=["hide-input"]
plots.table(results, ["rank", "protectiveness", "se", "cr", "cd"])

# %% tags=["source", "remove-input", "hide-output"]
plots.source(experiments.abbasi.protection_table)

# %% [markdown]
# ### Does the choice of $k$ matter?
#
# With more neighbours, neither CR nor CD can fall. That does no harm as long as the *order* of the
# sets stays the same. `sensitivity_table` repeats the measurements for each of `k_values` up to
# $N$.

# %% tags=["table:sensitivity", "hide-input"]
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
# A table has a row for each measurement, which is the form that seaborn expects. So a figure takes
# a few lines, and you can change them: try `cd` or `se`.

# %%
import seaborn as sns

curves = sweep.query("metric == 'cr'")
palette = plots.colours(curves["outliers"])
grid = sns.catplot(
    curves, x="k", y="value", hue="outliers", kind="point", palette=palette, height=3
)
grid.set_axis_labels("Neighbours, k", "Coverage ratio, 0 to 1")
plots.show(grid, "Two sets change places only where their lines cross.")

# %% tags=["source", "remove-input", "hide-output"]
plots.source(experiments.abbasi.sensitivity_table)

# %% [markdown]
# ## What held
#
# These findings are about our [records](../book/glossary.md#record) on CIFAR-10. The opening figure
# is from a small network, fastnet, where the photographs were shrunk with a
# [fine grain](resize_artefact.ipynb). We also trained the paper's own network, VGG-16, and gave it
# the photographs with no grain.
#
# **On VGG-16 too, C100\* and Tiny-ImageNet lead by far, but first place is a near tie.**
# Tiny-ImageNet takes it on two seeds of three. The resize is enough to tip it: when we gave the
# first seed grainy photographs, by `-p resize aliased`, C100\* came first, as in the paper.

# %% tags=["hide-input"]
on_vgg = experiments.against_paper("protection", study="vgg").query("task == 'cifar10'")
accuracies = experiments.ours("accuracy", "vgg")["value"]
plots.show(
    plots.bubbles(on_vgg),
    f"Fig. 2 again, beside our {len(accuracies)} VGG-16s. They are {accuracies.min():.1%} to "
    f"{accuracies.max():.1%} accurate, just short of the paper's. Our first two sets overlap.",
)

# %% [markdown]
# **The order by CR does not depend on $k$, but that by CD can.** The sets' CDs lie so close
# together that a small shift swaps them. Two equal orders have a
# [rank correlation](../book/glossary.md#rank-correlation) of 1.

# %% tags=["remove-input"]
by_k = experiments.ours("sensitivity", "vgg")
lowest = by_k.groupby(["metric", "seed"])["value"].min()
plots.say(
    f"From k = {by_k['k'].min():.0f} to {by_k['k'].max():.0f}, the lowest rank correlation with "
    f"the usual order is {lowest['cr_order'].min():.2f} by CR. By CD it is "
    f"{lowest['cd_order'].min():.2f} to {lowest['cd_order'].max():.2f}, depending on the seed.",
    origin="Recorded",
)

# %% tags=["figure", "remove-input", "hide-output"]
import pandas as pd

on_fastnet = experiments.against_paper("sensitivity").query("task == 'cifar10'")
plots.show(
    plots.lines(pd.concat([by_k, on_fastnet]), ["cr", "cd"], x="k", by="outliers", log=True),
    "CR and CD against k. We do not have the values behind the paper's own Fig. 3.",
)

# %% [markdown]
# **On fastnet, CD does not mean distance from the data.** Even ID images have a larger CD there
# than the best outliers do, as [FGS adversaries](fgs_adversaries.ipynb) shows. Our ranking uses CD
# only to break ties, but the claim about $k$ includes it, so we judge that one on VGG-16.
#
# **We cannot test the paper's last place.** Its least protective
# [natural set](../book/glossary.md#natural-set) is SVHN, a set of house numbers that we lack. The
# traffic signs that stand in for it come last on VGG-16, and next to last on fastnet.
#
# **A high rank is no promise.** In [Composing an outlier set](composing_outliers.ipynb), the best
# source of outliers depends on what the network is then asked to reject.
#
# The verdicts also list the paper's other tasks. We have not run SVHN.
# [Sound](sound.ipynb) discusses the third task.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="protection_metrics"))

# %% [markdown]
# ## Break it
#
# The metrics reward a set for being near the ID data, and never check that it is *outside* it. So,
# back in this page's own run, we enter ID test samples against as many of the winning outliers.
# `models.embed` gives a set's features and its predicted classes.

# %%
vanilla = lab.vanilla()
num_classes = len(reference.classes)
id_features = models.features(vanilla, reference.inputs, device=settings.device)


def report(label, x):
    features, predictions = models.embed(vanilla, x, device=settings.device)
    measured = measure(id_features, features, predictions, num_classes, **options)
    plots.say(f"{label}: SE {measured.se:.2f}, CR {measured.cr:.1%}, CD {measured.cd:.2f}.")


winner = results["outliers"].iloc[0]  # the table lists the most protective set first
id_test = lab.task.test.draw(len(candidates[winner]), seed=settings.seed)
report(plots.title(winner), candidates[winner][: len(id_test)])
report("ID data itself", id_test.inputs)

# %% [markdown]
# ID data spreads over all the classes and covers itself, which is just what the metrics ask for.
# Yet as outliers it would teach a network to reject the very inputs that it should keep. Before you
# rank a set, remove the classes that it shares with the task. For the named sets, oodlib
# [does so for you](../book/data.md#overlap-between-sets).

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Suppose that we keep only a tenth of a candidate's samples. Which of SE,
# CR and CD changes most? What does that mean for comparing sets of different sizes?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
for count in [len(candidates[winner]), max(1, len(candidates[winner]) // 10)]:
    report(f"{count} outliers", candidates[winner][:count])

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
# **3.** A candidate has by far the highest SE and CR, close to those of ID test data. What
# should you do before training on it?
#
# <details><summary>A. Nothing, as it is the best on both metrics</summary>
#
# **No.** ID data itself does as well, and it is the worst possible outlier set.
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
