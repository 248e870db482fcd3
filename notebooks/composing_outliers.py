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
# **The first paper picks one whole set. If coverage is what protects, can we do better by picking
# the outliers one by one, so as to cover as much as possible?**
#
# In this chapter you will turn a metric into a selection rule, test it fairly against
# simpler rules, and look at what it really chose. It assumes
# [Protection metrics](protection_metrics.ipynb), [Rejection](rejection.ipynb) and the FPR of
# [Calibrated networks](calibrated_networks.ipynb). Nothing here is in either paper.

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates that make up the pool: two or more names or paths
judge_sets = None  # OOD sets that are never in the pool
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the vanilla network
k = None  # neighbours of each outlier
composed_samples = None  # how many outliers each rule may choose
skip_share = None  # the most ID-like share of the pool, which the last rule skips

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    judge_sets=judge_sets,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    k=k,
    composed_samples=composed_samples,
    skip_share=skip_share,
)
settings = lab.settings
if len(lab.usable_outliers()) < 2:
    raise ValueError(f"Composing needs two or more outlier sets; got {lab.usable_outliers()}.")
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# Pour all the candidates into one **pool**. Each outlier $x$ in it covers $N_k(x)$, its $k$
# nearest ID samples. We may keep $M$ outliers, and want the highest coverage ratio:
#
# $$\max_{|S| = M} \; \Big| \bigcup_{x \in S} N_k(x) \Big| .$$
#
# Trying every $S$ is out of the question. **Greedy coverage** keeps taking the outlier that covers
# the most ID samples not covered yet, and is known to reach at least $1 - 1/e$, or 63%, of the
# best possible. To be worth its cost, it must beat simpler rules that keep as many outliers.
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
#
# ## Build it
#
# We leave the first candidate out of the pool, to test on later. Each rule may keep $M$ = `count`
# outliers, which is no more than one candidate holds.

# %%
import torch

candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
left_out, *pooled = candidates
pool = torch.cat([candidates[name] for name in pooled])
count = min(settings.composed_samples, len(pool) // len(pooled))

# %% [markdown]
# As in [Protection metrics](protection_metrics.ipynb), we look at the pool through the vanilla
# network's features. Row $x$ of `neighbours` is $N_k(x)$: the indices of $k$ ID samples.

# %%
from oodlib import coverage, models

vanilla = lab.vanilla()
reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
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


# %%
def greedy(allowed):
    covered = torch.zeros(len(reference), dtype=torch.bool)
    chosen = []
    while len(chosen) < count:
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
# A gain is a whole number from 0 to $k$, so ties are common, and `argmax` gives them to whichever
# outlier comes first. We shuffle the pool, or the first set in it would win them all.
#
# The library's `greedy_coverage` is faster, as it measures a gain again only when that outlier
# could be the next choice. It shuffles in the same way, so with the same seed it must take the
# same outliers in the same order.

# %%
from oodlib.experiments import beyond

generator = torch.Generator().manual_seed(settings.seed)
shuffled = torch.randperm(len(pool), generator=generator)

our_choice = greedy(shuffled)
library_choice = beyond.selection.greedy_coverage(neighbours, count, seed=settings.seed)
assert torch.equal(our_choice, library_choice)

# %% tags=["hide-input"]
plots.say(
    f"Our {count:,} outliers cover {len(neighbours[our_choice].unique()):,} of the "
    f"{len(reference):,} ID samples, and the library's cover "
    f"{len(neighbours[library_choice].unique()):,}."
)

# %% [markdown]
# ## Run it
#
# Two of the simpler rules take a line each. The hardest outliers have the lowest maximum softmax
# scores, since a larger score means more OOD.

# %%
from oodlib import detectors

confidence = detectors.MaxSoftmax(vanilla, device=settings.device)
hardest_first = confidence.score(pool).argsort()
choices = {
    "random": shuffled[:count],
    "hardest": hardest_first[:count],
    "greedy": our_choice,
}
ratios = {rule: measure(chosen).cr for rule, chosen in choices.items()}

# %% tags=["hide-input"]
plots.show(
    plots.gallery({rule: pool[chosen] for rule, chosen in choices.items()}),
    "The first outliers that each rule takes.",
)
for rule, cr in ratios.items():
    plots.say(f"{rule.capitalize()}: CR {cr:.1%}.")

# %% [markdown]
# CR is what the greedy rule maximises, so it proves nothing. The test is an A-CNN trained on the
# choice and shown a set that was not in the pool. We compare at **equal ID rejection**: every
# network's threshold keeps 95% of the ID validation data.

# %%
from oodlib import training

unseen = lab.test_set(left_out).inputs


def fpr(chosen):
    a_cnn = lab.retrain(training.Dustbin(pool[chosen], **lab.mix))
    detector = detectors.Dustbin(a_cnn, device=settings.device)
    detector.calibrate(lab.task.validation.inputs, tpr=0.95)
    return detector.accepts(unseen).float().mean()


greedy_fpr = fpr(choices["greedy"])

# %% tags=["hide-input"]
plots.say(f"After greedy coverage, the FPR on {left_out} is {greedy_fpr:.1%}.")

# %% [markdown]
# `composition_table` leaves out each natural candidate in turn, and tries all five rules. It also
# tests on the *judging sets*, which are never in the pool.
#
# That is many trainings, so we wrap the function in `experiments.cached`. This keeps its table on
# disk, and computes it again only when an argument, or the library's code, has changed.

# %%
from oodlib import data, experiments

natural = [name for name in candidates if data.is_natural(name)]
left_out_inputs = {name: lab.test_set(name).inputs for name in natural or candidates}
judge_inputs = {name: samples.inputs for name, samples in lab.judge_sets.items()}

start, recipe = lab.retraining()  # what lab.retrain starts from, and how it trains
cached_composition_table = experiments.cached(beyond.composition_table)

# %%
results = cached_composition_table(
    vanilla,
    lab.task,
    reference,
    candidates,
    left_out_inputs,
    judge_inputs,
    count=settings.composed_samples,
    skip_share=settings.skip_share,
    k=settings.k,
    standardize=settings.standardize,
    start=start,
    recipe=recipe,
    outlier_weight=settings.outlier_weight,
    outlier_ratio=settings.outlier_ratio,
    test_samples=settings.test_samples,
    resamples=settings.resamples,
    seed=settings.seed,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(lab.labelled(results), "left_out_fpr", rows="strategy", columns="left_out"),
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
plots.table(means(lab.labelled(results)), summary, by="strategy")

# %% [markdown]
# Here is the function, which you can paste into a cell and change. To try a rule of your own, put
# it in the place of `selection.choose`.

# %% tags=["source", "remove-input"]
plots.source(beyond.composition_table)

# %% [markdown]
# ## On real images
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
plots.table(means(recorded), summary, by="strategy")

# %% tags=["hide-input"]
plots.show(
    plots.matrix(means(recorded), "source_share", rows="strategy", columns="outliers"),
    "Where each rule found its outliers, averaged over the pools.",
)

# %% [markdown]
# ## What held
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
# is that test on your own run. Read the lengths first: unless the greedy rule's are longer than the
# random mix's, your task does not have this trap, and the greedy rule may well win.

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
# ## Break it
#
# Let some ID images slip into the pool, as they do when it is scraped from the web. How many of
# them does each rule pick up?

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
#
# ## Exercises
#
# **1. Predict, then run.** Train on the *easiest* outliers: those that the vanilla network is
# least confident about. Where does their FPR fall among the others?

# %% tags=["hide-cell", "solution"]
easiest = hardest_first[-count:]
for rule, chosen in {"Easiest": easiest, "Random": choices["random"]}.items():
    plots.say(f"{rule}: CR {measure(chosen).cr:.1%}, FPR on {left_out} {fpr(chosen):.1%}.")
plots.say("An outlier that is rejected already says little about where the boundary should run.")

# %% [markdown]
# **2. Change the code.** Give `greedy` only the easier half of the pool. What happens to CR, and
# to the FPR?

# %% tags=["hide-cell", "solution"]
easiest_first = hardest_first.flip(0)
easier = greedy(easiest_first[: max(count, len(pool) // 2)])
for rule, chosen in {"The whole pool": choices["greedy"], "The easier half": easier}.items():
    plots.say(f"{rule}: CR {measure(chosen).cr:.1%}, FPR on {left_out} {fpr(chosen):.1%}.")

# %% [markdown]
# **3. An open question.** CR ranks whole sets, which nobody built with CR in mind. Why might a
# number that ranks well stop being useful once we optimise it? Think of another measure in
# machine learning that this has happened to.
