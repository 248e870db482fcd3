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
# # Composing an outlier set
#
# **The first paper ranks five outlier sets by how well they cover the ID data. Does that ranking
# hold for dozens of sets? And can we do better still, by picking the outliers one by one?**
#
# In the first half of this chapter you will test the paper's metrics as *predictors*, against some
# cheaper rivals. In the second you will turn one of them into a rule for selecting outliers, and
# look at what it really chose. It assumes [Protection metrics](protection_metrics.ipynb),
# [Rejection](rejection.ipynb) and the [FPR](../book/glossary.md#fpr) of
# [Calibrated networks](calibrated_networks.ipynb). Nothing here is in either paper.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile; thorough also has predictors
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates that the pools come from: two or more names or paths
judge_sets = None  # OOD sets that are never in the pool
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the vanilla network
k = None  # neighbours of each outlier
composed_samples = None  # the size of a pool, and how many outliers each rule may choose
pool_breadths = None  # the number of steps from a narrow pool to a broad one
skip_share = None  # the most ID-like share of the pool, which the last rule skips

test_sets = None  # further OOD sets, never trained on
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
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
if len(lab.usable_outliers()) < 2:
    raise ValueError(f"Composing needs two or more outlier sets; got {lab.usable_outliers()}.")

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# ## Do the metrics predict?
#
# ### Five sets are too few
#
# The paper finds that the set with the best [SE](../book/glossary.md#se),
# [CR](../book/glossary.md#cr) and [CD](../book/glossary.md#cd) also trains the best
# [A-CNN](../book/glossary.md#a-cnn). But a blind guess picks the best of five sets one time in
# five. To judge a predictor we need many more sets, and we can make them by cutting up the few that
# we have.
#
# We call each such set a **pool**. All pools have the same size. A narrow one is drawn from a few
# classes of one source, and a broad one from all the classes of two. Here every second
# [natural](../book/glossary.md#natural-set) candidate is a source, and the others are kept for
# testing. The larger study further down, `predictors`, takes the whole of every candidate as a
# source, under both [resizes](../book/glossary.md#antialiasing).

# %% tags=["setup"]
from oodlib import data
from oodlib.experiments import beyond

natural = [name for name in lab.candidates if data.is_natural(name)] or list(lab.candidates)
if lab.study == "predictors":
    by_resize = {
        how: {name: lab.replace(resize=how).outliers(name).train for name in lab.candidates}
        for how in ["antialiased", "aliased"]
    }
    unrelated = lab.test_sets
else:
    by_resize = {settings.resize: {name: lab.candidates[name].train for name in natural[::2]}}
    unrelated = {name: lab.test_set(name) for name in natural[1::2]} | lab.judge_sets

sources = by_resize[settings.resize]
pool_size = min(settings.composed_samples, min(map(len, sources.values())) // 2)
pools = beyond.pools.draw(by_resize, size=pool_size, breadths=settings.pool_breadths)

# %% tags=["hide-input"]
examples = {}
for one in pools[:4]:
    classes = "1 class" if one.class_count == 1 else f"{one.class_count} classes"
    examples[f"{' + '.join(map(plots.title, one.sources))}, {classes}"] = one.inputs
plots.show(
    plots.gallery(examples),
    f"Some of this run's {len(pools)} pools, each of {pool_size:,} outliers."
    + (" A class of Glyphs is a whole script, such as Greek." if "glyphs" in sources else ""),
)

# %% [markdown]
# ### The predictors and their rivals
#
# A **predictor** is any number that we can work out from a pool without training on it. The paper's
# three metrics are predictors, and so is [P](../book/glossary.md#protection-score), which combines
# them. They need a search for nearest neighbours, so they ought to beat rivals that need less.
#
# | Rival | Why a larger value might protect better |
# |---|---|
# | Mean confidence | Outliers that fool the vanilla network have the most to teach it. |
# | Feature variance | Outliers that are spread out in feature space guard more of it. |
# | Number of classes | More classes mean more variety, and counting them needs no network. |

# %% [markdown]
# ### Train on every pool
#
# `pool_table` measures all seven predictors on each pool. Then it finds out the truth: it
# fine-tunes an A-CNN on the pool, and measures that network's FPR on sets that the pool was not
# drawn from. We compare at **equal ID rejection**, which means that every network's threshold keeps
# 95% of the ID validation data.
#
# That is many trainings, so we wrap the function in `experiments.cached`. This keeps its table on
# disk, and computes it again only when an argument, or the library's code, has changed.

# %% tags=["setup"]
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
options = {
    "k": settings.k,
    "outlier_weight": settings.outlier_weight,
    "outlier_ratio": settings.outlier_ratio,
    "test_samples": settings.test_samples,
    "seed": settings.seed,
    "device": settings.device,
}

# %% tags=["table:pools"]
vanilla, tuning = lab.replace(from_scratch=False).retraining()
judges = {name: samples.inputs for name, samples in (unrelated or lab.test_sets).items()}

pool_table = experiments.cached(beyond.pool_table)
table = pool_table(vanilla, lab.task, reference, pools, judges, recipe=tuning, **options)
measured = lab.save("pools", table)

# %% [markdown]
# With a row for each pool and a column for each measurement, seaborn can draw any predictor against
# the truth. Put others in `x_vars` to see them.

# %%
import seaborn as sns

of_pools = measured[measured["ood_set"] == ""]
by_pool = of_pools.pivot(index=["pool", "sources"], columns="metric", values="value")

grid = sns.pairplot(
    by_pool.reset_index(),
    x_vars=["protectiveness", "cd"],
    y_vars="mean_fpr",
    hue="sources",
    palette=plots.colours(of_pools["sources"]),
)
grid.axes[0, 0].set_ylabel("Mean FPR, 0 to 1")
plots.show(
    grid.figure,
    "Each point is one pool, and a lower mean FPR is better. If P (protectiveness) predicts well, "
    "its points fall from left to right. A small CD is meant to be good, so those should rise.",
)

# %% [markdown]
# ### Score a predictor
#
# We only want a predictor to put the pools in the right order. So we replace each value by its
# rank, and correlate the predictor's ranks with the ranks of protection. This is the
# [**rank correlation**](../book/glossary.md#rank-correlation). It is 1 for a perfect order, near 0
# for a useless one, and −1 for an order that is exactly backwards.


# %%
def rank_correlation(predictor, fpr):
    protection = -fpr  # a lower FPR is better
    return predictor.rank().corr(protection.rank())


our_correlation = rank_correlation(by_pool["protectiveness"], by_pool["mean_fpr"])

# %% tags=["hide-input"]
plots.say(f"Over these {len(pools)} pools, P has a rank correlation of {our_correlation:.2f}.")

# %% [markdown]
# A correlation does not say what a mistake costs. The [**regret**](../book/glossary.md#regret)
# does. Take any five pools, and let the predictor pick one. The regret is the FPR of its pick less
# that of the best of the five, averaged over every possible five.
#
# The library's `predictor_table` works out both figures for every predictor, and adds a row for
# picking by chance. A small distance is meant to be good, so it scores *minus* CD, which our tables
# call −CD. Its intervals come from resampling the pools.

# %%
scores = beyond.predictor_table(measured, resamples=settings.resamples, seed=settings.seed)

# %% tags=["hide-input"]
SIGNED = {"predictor": {"cd": "−CD"}}
plots.table(scores.replace(SIGNED), ["correlation", "regret"], by="predictor")

# %% [markdown]
# Look at the intervals before you look for a winner. With only a dozen pools they are wide, and
# mostly include 0. So the demo shows the method, but it cannot say that any predictor beats chance.
# That is the very weakness of the paper's five sets.

# %% [markdown]
# ### With 48 pools of real images
#
# The study `predictors` cuts 48 pools of 1,500 images from CIFAR-100, Tiny-ImageNet and the scenes,
# under both resizes. A pool from Tiny-ImageNet is never judged on a set that comes from ImageNet.
# The first task is CIFAR-10. The second is half of CIFAR-100's classes, with CIFAR-10 as a source.
# We [fixed the criteria](../book/departures.md#our-own-two-questions) before any run.
#
# ```sh
# oodlib reproduce --profile thorough --only predictors --seeds 3
# ```
#
# With several seeds, the table gains a row that "predicts" each pool's result by training on it
# with the other seeds. What that row cannot foretell is luck, so it is about the most that any
# predictor could reach. It is a slightly low ceiling, as the other seeds have luck of their own.

# %% tags=["hide-input"]
from IPython.display import display

recorded_pools = experiments.against_paper("pools")
plots.describe_records(recorded_pools)


for (source, task_name), rows in recorded_pools.groupby(["source", "task"], sort=False):
    plots.show(
        plots.pool_scatter(rows, ["protectiveness", "se", "cd", "feature_variance"]),
        f"{source}: the pools for {plots.title(task_name)}. A predictor that works as it is meant "
        "to has falling points, except for CD, whose points should rise.",
    )
    judged = beyond.predictor_table(rows).assign(source=source, task=task_name).replace(SIGNED)
    display(plots.table(judged, ["correlation", "lead_over_p", "regret"], by="predictor"))

# %% [markdown]
# The best of seven predictors looks better than it is, because it was also the luckiest. So we
# choose it on half of the first task's pools, and test it on pools that had no say in the choice.

# %% tags=["hide-input"]
for source, own in recorded_pools.groupby("source", sort=False):
    confirmed = beyond.confirmation_table(own).replace(SIGNED)
    plots.say(f"{source}: the best rule is {plots.title(confirmed['predictor'].iloc[0])}.")
    display(plots.table(confirmed, ["correlation", "lead_over_p", "regret"], by="pools"))

# %% [markdown]
# **On CIFAR-10, SE and CR predict protection, and CD does not.** If anything, it points the wrong
# way: −CD has a correlation of −0.25, so the more distant pools protect a little better. Only SE
# passes our bar for predicting *well*. Picking one of five pools by P removes about half of the
# regret of picking blindly. But the cheap rivals do about as well: the variance of a pool's
# features, and even its number of classes, cannot be told apart from P. The seeds agree with each
# other much better than any predictor agrees with them, so luck explains little of what the
# predictors miss.
#
# **On the second task, the order is reversed.** A small CD predicts very well there: −CD has a
# correlation of 0.80. Picking by SE, CR or P is *worse* than picking blindly. The pools from
# CIFAR-10 have a high SE and CR and protect least, while the scenes have the lowest SE and CR and
# protect most.
#
# That reversal comes mostly from the sources, and there are only three of them. Pools from one
# source are alike, so the intervals, which resample the pools, are narrower than our evidence
# deserves. We have shown that the metrics can mislead on a new task, but not how often they do.
#
# **The best rule, SE, beats P, but only just.** It has the highest correlation on the choosing
# half. On the confirming half that correlation is much smaller, but still ahead of P's. Its lead
# holds on the second task too, though the interval barely clears 0, and there it only means that SE
# misleads a little less.
#
# That meets our criterion, so `oodlib rank --by se` recommends by SE. Take the advice of either
# rule as a first guess, and train on more than one candidate if you can.

# %% [markdown]
# ## Choosing outliers one by one
#
# ### The idea
#
# If coverage is what protects, we need not take a pool as it comes. Pour all the candidates into
# one large pool, and keep only its most useful outliers. Each outlier $x$ covers $N_k(x)$, its $k$
# nearest ID samples. We may keep $M$ outliers, and want the highest coverage ratio:
#
# $$\max_{|S| = M} \; \Big| \bigcup_{x \in S} N_k(x) \Big| .$$
#
# Trying every $S$ is out of the question. **Greedy coverage** keeps taking the outlier that covers
# the most ID samples not covered yet, and is known to reach at least $1 - 1/e$, or 63%, of the
# best possible.

# %% [markdown]
# To be worth its cost, greedy coverage must beat simpler rules that keep as many outliers.
#
# | Rule | What it keeps |
# |---|---|
# | Best single set | The paper's answer: samples of the candidate with the highest $P$. |
# | Random mix | Samples from the whole pool, at random. |
# | Hardest outliers | Those that the vanilla network is most confident about. |
# | Greedy coverage | As above. When nothing is left to cover, it starts afresh. |
# | Greedy, after skipping | The same, once the hardest share of the pool is thrown away. |
#
# The last rule is a precaution. A pool can hold images that are ID in all but name, and a dustbin
# trained on those learns to reject ID data.

# %% [markdown]
# ### Build it
#
# We leave the first candidate out of the pool, to test on later. Each rule may keep $M$ = `count`
# outliers, which is no more than one candidate holds.

# %% tags=["setup"]
import torch

candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}

# %%
left_out, *pooled = candidates
pool = torch.cat([candidates[name] for name in pooled])
count = min(settings.composed_samples, len(pool) // len(pooled))

# %% [markdown]
# As in [Protection metrics](protection_metrics.ipynb), we look at the pool through the vanilla
# network's features. Row $x$ of `neighbours` is $N_k(x)$: the indices of $k$ ID samples.

# %%
from oodlib import coverage, models

id_features = models.features(vanilla, reference.inputs, device=settings.device)
features, predictions = models.embed(vanilla, pool, device=settings.device)


def measure(chosen):
    return coverage.measure(
        id_features,
        features[chosen],
        predictions[chosen],
        num_classes=len(reference.classes),
        k=settings.k,
        standardize=settings.standardize,
    )


neighbours = measure(torch.arange(len(pool))).neighbours

# %% [markdown]
# The greedy rule keeps one flag for each ID sample: is it in the union yet? An outlier's *gain* is
# the number of its neighbours that are not. We take the outlier with the largest gain, flag its
# neighbours, and repeat. `allowed` lists the outliers that are still on offer.
#
# A gain is a whole number from 0 to $k$, so ties are common, and `argmax` gives them to whichever
# outlier comes first. We shuffle the pool, or the first set in it would win them all.


# %% tags=["setup"]
def shuffled(total, seed):
    return torch.randperm(total, generator=torch.Generator().manual_seed(seed))


def greedy(neighbours, count, seed):
    allowed = shuffled(len(neighbours), seed)
    covered = torch.zeros(neighbours.max() + 1, dtype=torch.bool)
    chosen = []
    while len(allowed) and len(chosen) < count:
        gains = (~covered[neighbours[allowed]]).sum(1)
        if gains.max() == 0:  # nothing is left to cover, so start afresh
            covered[:] = False
            continue
        best = allowed[gains.argmax()]
        chosen.append(best)
        covered[neighbours[best]] = True
        allowed = allowed[allowed != best]
    return torch.stack(chosen)


# %% [markdown]
# The library's `greedy_coverage` is faster, as it measures a gain again only when that outlier
# could be the next choice. It shuffles in the same way, so with the same seed it should take the
# same outliers in the same order.

# %%
our_choice = greedy(neighbours, count, settings.seed)
library_choice = beyond.selection.greedy_coverage(neighbours, count, seed=settings.seed)
plots.compare("greedy rule", our_choice, library_choice, tolerance=0)

# %% [markdown]
# ### Run it
#
# Two of the simpler rules take a line each. The hardest outliers have the lowest maximum softmax
# scores, since a larger score means more OOD.

# %%
from oodlib import detectors

confidence = detectors.MaxSoftmax(vanilla, device=settings.device)
hardest_first = confidence.score(pool).argsort()
choices = {
    "random": shuffled(len(pool), settings.seed)[:count],
    "hardest": hardest_first[:count],
    "greedy": our_choice,
}
ratios = {rule: measure(chosen).cr for rule, chosen in choices.items()}

# %% tags=["hide-input"]
plots.show(
    plots.gallery({rule: pool[chosen] for rule, chosen in choices.items()}),
    "The first outliers that each rule takes. The greedy rule starts much as the random mix does: "
    "while little is covered, most gains tie, and the same shuffle decides.",
)
for rule, cr in ratios.items():
    plots.say(f"{rule.capitalize()}: CR {cr:.1%}.")

# %% [markdown]
# CR is what the greedy rule maximises, so its lead there proves nothing. The test is an A-CNN
# trained on the choice and shown a set that was not in the pool, again at equal ID rejection.

# %%
from oodlib import training

unseen = lab.test_set(left_out).inputs


def fpr(chosen):
    a_cnn = lab.retrain(training.Dustbin(pool[chosen], **lab.mix))
    detector = detectors.Dustbin(a_cnn, device=settings.device)
    detector.calibrate(lab.task.validation.inputs, tpr=0.95, rule="papers")
    return detector.accepts(unseen).float().mean()


greedy_fpr = fpr(choices["greedy"])

# %% tags=["hide-input"]
plots.say(f"After greedy coverage, the FPR on {left_out} is {greedy_fpr:.1%}.")

# %% [markdown]
# `composition_table` leaves out each natural candidate in turn, and tries all five rules. It also
# tests on the *judging sets*, which are never in the pool. Its two greedy rules call our `greedy`,
# and the other three are the library's. It puts the pool in another order, so the ties fall
# differently, and its FPR can differ from the one above.

# %% tags=["table:composition"]
start, retraining = lab.retraining()  # what lab.retrain starts from, and how it trains

table = experiments.cached(beyond.composition_table)(
    lab.vanilla(),
    lab.task,
    reference,
    candidates,
    left_out_sets={name: lab.test_set(name).inputs for name in natural},
    judge_sets={name: samples.inputs for name, samples in lab.judge_sets.items()},
    count=settings.composed_samples,
    greedy=greedy,
    skip_share=settings.skip_share,
    standardize=settings.standardize,
    start=start,
    recipe=retraining,
    resamples=settings.resamples,
    **options,
)
results = lab.save("composition", table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "left_out_fpr", rows="strategy", columns="left_out"),
    "Each cell is one A-CNN, tested on the set that its pool lacked. Lighter is better.",
)

# %% [markdown]
# Here are the means over those columns. *Passes for ID* is the share of the chosen outliers that
# the vanilla network's own confidence would accept.


# %% tags=["hide-input"]
def means(table):
    """Average over the sets left out. A table of several seeds then shows the seeds' range."""
    keys = [name for name in table if name not in ["left_out", "value", "n", "low", "high"]]
    table = table.groupby(keys, sort=False, as_index=False)["value"].mean()
    return table.assign(low=table["value"], high=table["value"])


summary = ["left_out_fpr", "judge_fpr", "accuracy", "cr", "id_like"]
plots.table(means(results), summary, by="strategy")

# %% [markdown] tags=["no-slide"]
# Here is the function, which you can paste into a cell and change. To try a rule of your own, edit
# `greedy` above, or put yours in the place of `selection.choose`.

# %% tags=["source", "remove-input"]
plots.source(beyond.composition_table)

# %% [markdown]
# ### On real images
#
# Our recorded runs are on a reduced copy of CIFAR-10 (see [Data](../book/data.md)). Each rule keeps
# 4,000 outliers, the last one skips a quarter of the pool, and the judging set is a collection of
# textures. Small figures give the range over seeds. Each seed picks its own best single set, so
# that row scores the rule, and not one set.

# %% tags=["hide-input"]
recorded = experiments.against_paper("composition")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "left_out_fpr", rows="strategy", columns="left_out"),
    "The FPR on the set left out, in the recorded runs.",
)

# %% tags=["hide-input"]
plots.table(means(recorded), summary, by="strategy")

# %% tags=["hide-input"]
plots.show(
    plots.matrix(means(recorded), "source_share", rows="strategy", columns="outliers"),
    "Where each rule found its outliers, averaged over the pools.",
)

# %% [markdown]
# ### What held
#
# **On real images, greedy coverage lost**, whatever it did on the easy digits. It reaches by far
# the highest CR, yet on average its A-CNN accepts the most OOD images, and on the textures it is
# far behind. The paper's best single set and a plain random mix are as good as any rule. So
# the rules in `beyond.selection` are there to repeat this experiment, and not to compose your set.
#
# The obvious suspect is that greedy coverage takes outliers which look like ID data. It does, but
# that is not why it loses. Skipping them hardly helps, and the hardest outliers, which all pass for
# ID, do better.
#
# The cause may be *where* it looks. Many OOD images excite the features only weakly, and so they
# crowd together at short feature vectors and share the same few neighbours. A handful of outliers
# covers those, and the rule then spends its budget on outliers with long vectors. But the crowd is
# where unseen OOD images land too. CR counts the ID samples that are guarded, and not how much OOD
# data comes their way.
#
# You can test that. Swap each greedy outlier for its *twin*: the sample of the pool whose feature
# vector is next in length, whatever it shows. If length is the cause, the twins will lose too. Here
# is that test on your own run. Read the lengths first: unless the greedy rule's are clearly longer
# than the random mix's, your task does not have this trap, and the greedy rule may well win.

# %%
lengths = features.norm(dim=1)
shortest_first = lengths.argsort()
places = shortest_first.argsort()  # where each outlier stands in that order
twin_places = (places[choices["greedy"]] - 1).clamp(min=0)
choices["twins"] = shortest_first[twin_places]

unseen_lengths = models.features(vanilla, unseen, device=settings.device).norm(dim=1)
fprs = {rule: fpr(choices[rule]) for rule in ["random", "greedy", "twins"]}

# %% tags=["hide-input"]
plots.say(f"Unseen {left_out}: mean feature length {unseen_lengths.mean():.1f}.")
for rule, rate in fprs.items():
    chosen = choices[rule]
    plots.say(
        f"{rule.capitalize()}: mean length {lengths[chosen].mean():.1f}, "
        f"CR {measure(chosen).cr:.1%}, FPR {rate:.1%}."
    )

# %% [markdown]
# ### Break it
#
# Let some ID images slip into this page's pool, as they do when it is scraped from the web. How
# many of them are among the hardest outliers?

# %%
strays = lab.task.test.draw(max(1, len(pool) // 20), seed=settings.seed).inputs
tainted = torch.cat([pool, strays])
is_stray = torch.arange(len(tainted)) >= len(pool)
hardest = confidence.score(tainted).argsort()[:count]

# %% tags=["hide-input"]
plots.say(
    f"ID images are {is_stray.float().mean():.0%} of the pool, and so of a random mix. "
    f"They are {is_stray[hardest].float().mean():.0%} of the hardest outliers."
)

# %% [markdown]
# A rule that seeks out the most ID-like outliers also seeks out the pool's mistakes.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Train on the *easiest* outliers: those that the vanilla network is
# least confident about. Where does their FPR fall among the others?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
easiest = hardest_first[-count:]
for rule, chosen in {"Easiest": easiest, "Random": choices["random"]}.items():
    plots.say(f"{rule}: CR {measure(chosen).cr:.1%}, FPR on {left_out} {fpr(chosen):.1%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says where the easiest outliers lie, compared with the ID data.
# - It asks what such an outlier can teach about where the dustbin's boundary should run.
# - It names a test set on which the easiest outliers could still do well.
#
# </details>

# %% [markdown]
# **2. Write the code.** Work out a predictor's regret for groups of `size` pools. In each group it
# picks the pool with the largest prediction. Replace each `...`, and run the check.

# %%
import itertools


# %% tags=["stub"]
def regret(predictions, fprs, size):
    """The mean regret. `predictions` and `fprs` are lists with one number for each pool."""
    losses = []
    for group in itertools.combinations(range(len(fprs)), size):
        group_fprs = [fprs[number] for number in group]
        pick = ...  # 1. the number in `group` whose prediction is the largest
        best_fpr = ...  # 2. the best of `group_fprs`
        losses.append(fprs[pick] - best_fpr)
    return ...  # 3. the mean of the losses


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_regret(regret):
    exercises.expect(
        regret([3, 2, 1], [0.4, 0.1, 0.7], 2),
        0.1,
        "three pools, of which the predictor puts one pair in the wrong order",
        mistakes={
            "That picks the pool with the smallest prediction.": 0.3,
            "That compares with the best of all the pools, not the best of the group.": 0.2,
            "That compares with the highest FPR. The best pool has the lowest.": -0.3,
        },
    )
    exercises.expect(regret([1, 2, 3, 4], [0.8, 0.6, 0.4, 0.2], 3), 0, "a perfect predictor")


check_regret(regret)


# %% tags=["solution", "hide-cell"]
def regret(predictions, fprs, size):
    losses = []
    for group in itertools.combinations(range(len(fprs)), size):
        group_fprs = [fprs[number] for number in group]
        pick = max(group, key=lambda number: predictions[number])
        best_fpr = min(group_fprs)
        losses.append(fprs[pick] - best_fpr)
    return sum(losses) / len(losses)


check_regret.require(regret)

# %% tags=["result", "hide-output"]
if check_regret.passed:
    for few in (2, min(5, len(pools))):
        lost = regret(list(by_pool["protectiveness"]), list(by_pool["mean_fpr"]), few)
        plots.say(f"Picking one of {few} pools by P costs {100 * lost:.1f} points of FPR.")

# %% [markdown]
# **3. An open question.** Suppose that CR ranks whole sets well. Nobody built those sets with CR in
# mind. Why might a number that ranks well stop being useful once we optimise it?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It tells a cause of protection from something that merely comes with it.
# - It says how the greedy rule can raise CR and leave the real cause behind.
# - It gives another measure in machine learning that this has happened to.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Why do we compare the A-CNNs at equal ID rejection?
#
# <details><summary>A. It makes the training faster</summary>
#
# **No.** The threshold is set after the training, and changes nothing about it.
#
# </details>
# <details><summary>B. A network could otherwise win by rejecting more of everything</summary>
#
# **Yes.** One that throws every input into the dustbin has an FPR of 0, and is of no use.
#
# </details>
# <details><summary>C. It gives every pool the same coverage ratio</summary>
#
# **No.** CR is measured on the vanilla network, before any A-CNN or threshold exists.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** A predictor has a rank correlation of only 0.3, but a regret of almost 0. How can that be?
#
# <details><summary>A. The pools that it confuses protect about equally well</summary>
#
# **Yes.** A rank counts every swap alike. The regret counts only the FPR that a swap costs.
#
# </details>
# <details><summary>B. It cannot be, since each follows from the other</summary>
#
# **No.** The correlation sees only the order of the FPRs, and the regret sees their sizes too.
#
# </details>
# <details><summary>C. It puts the pools in nearly the reverse order</summary>
#
# **No.** That would give a negative correlation, and the largest regret that there can be.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Greedy coverage reaches a higher CR than any other rule. What does that show?
#
# <details><summary>A. That its A-CNN will reject the most OOD inputs</summary>
#
# **No.** Only training and testing can show that, and on real images it rejected the fewest.
#
# </details>
# <details><summary>B. That it found the highest CR that is possible</summary>
#
# **No.** The greedy rule is only sure to reach 63% of the highest.
#
# </details>
# <details><summary>C. Only that the rule does what it was built to do</summary>
#
# **Yes.** A rule must be judged by something other than the number that it maximises.
#
# </details>
