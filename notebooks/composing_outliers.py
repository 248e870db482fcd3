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
# **The first paper ranks five outlier sets by cheap metrics. Do those predict protection over
# dozens of sets? And can we do better by picking outliers one by one?**
#
# Both experiments are our own. They assume [Protection metrics](protection_metrics.ipynb) and
# [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile; thorough also has predictors and composing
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

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns

from oodlib.experiments.beyond import predictor_table

ours = experiments.ours("pools", "predictors")
our_source = ours["source"].iloc[0]  # this says whose record it is; `sources` is a pool's own
JUDGES = {"Near": ["voc-sample", "flickr-photos"], "Far": ["textures", "letters"]}

column = ours["metric"].mask(ours["metric"] == "fpr", ours["ood_set"])
by_pool = ours.pivot_table("value", ["task", "sources", "pool"], column, sort=False)
by_pool["protection"] = 100 * (1 - by_pool["mean_fpr"])

names = ours["sources"].unique()
styles = {
    name: {"color": colour, "marker": marker, "label": plots.title(name)}
    for name, colour, marker in zip(names, sns.color_palette("colorblind"), "os^DvPX", strict=False)
}
views = [(name, kind) for name in ours["task"].unique() for kind in JUDGES]
titles = [[f"{plots.title(name)}: {kind.lower()} OOD sets"] for name, kind in views]
figure, panels = plots.panels.grid(titles, height=3)
for axes, (task_name, kind) in zip(panels, views, strict=True):
    for name, own in by_pool.xs(task_name).groupby("sources", sort=False):
        rejected = 100 * (1 - own[JUDGES[kind]].mean(axis=1))
        sizes = {"scatter_kws": {"s": 22}, "line_kws": {"lw": 1}}
        sns.regplot(x=own["se"], y=rejected, ci=None, ax=axes, **styles[name], **sizes)
    axes.set(xlabel="SE (nats)", ylabel="OOD rejected (%) ↑")
plots.panels.legend(figure)
plots.show(
    figure,
    "Each point is an outlier set, or pool, and each line is fitted to the pools of one source. "
    "The near OOD sets are photographs, and the far ones are textures and letters. If SE predicts "
    "protection, the points further right lie higher.",
    origin="Recorded",
)


def scored(rows, **options):
    """The `predictor_table` of each task."""
    return pd.concat(
        predictor_table(own, **options).assign(source=our_source, task=name)
        for name, own in rows.groupby("task", sort=False)
    ).replace({"predictor": {"cd": "−CD"}})


scores = scored(ours)


def on_each_task(metric):
    values = scores.query("predictor == 'se' and metric == @metric")["value"]
    return " and ".join(f"{value:.2f}" for value in values).replace("-", "−")


plots.say(
    "Within a source, SE predicts protection: over all the OOD sets, the rank correlation is "
    f"{on_each_task('within')} on our two tasks. Between sources it is "
    f"{on_each_task('between')}, because the best source depends on the OOD set.",
    origin="Recorded",
)

# %% [markdown]
# These commands make the records again, in about two hours on one core with bfloat16:
#
# ```sh
# oodlib data fetch intel-scenes gtsrb10 voc-sample flickr-photos textures
# oodlib reproduce --profile thorough --only predictors --seeds 3
# ```
#
# ## Do the metrics predict?
#
# ### Make many sets, and train on each
#
# A blind guess picks the best of five sets one time in five. To judge a metric we need many more,
# so we cut them from the few that we have. Each such **pool** has the same size, and one
# **source**. A narrow pool holds a few of that source's classes, and a broad one all of them.
#
# `pool_table` measures each pool through the vanilla network. Then it finds out the truth: it
# fine-tunes an [A-CNN](../book/glossary.md#a-cnn) on the pool, and measures its
# [FPR](../book/glossary.md#fpr) on *judging sets* that no pool draws from. Every threshold keeps
# 95% of the ID validation data, so all are compared at **equal ID rejection**. `demo` and `laptop`
# make just four pools, unless you set `outliers`.

# %% tags=["hide-input", "setup"]
from oodlib import data
from oodlib.experiments import beyond

is_brief = lab.profile in ["demo", "laptop"] and outliers is None
natural = [name for name in lab.candidates if data.is_natural(name)] or list(lab.candidates)
source_names = natural[:1] if is_brief else natural
sources = {name: lab.outliers(name).train for name in source_names}
pool_size = min(settings.composed_samples, min(map(len, sources.values())) // 2)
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
by_resize = {settings.resize: sources}
pools = beyond.pools.draw(by_resize, size=pool_size, breadths=settings.pool_breadths)
vanilla, tuning = lab.replace(from_scratch=False).retraining()
unseen = lab.judge_sets | lab.test_sets
judges = {name: samples.inputs for name, samples in unseen.items() if name not in sources}

pool_table = experiments.cached(beyond.pool_table)  # keeps the table on disk
table = pool_table(vanilla, lab.task, reference, pools, judges, recipe=tuning, **options)
measured = lab.save("pools", table)

# %% tags=["hide-input"]
labels = measured["pool"].astype(str) + ": " + measured["sources"].map(plots.title)
plots.table(measured.assign(pool=labels), ["class_count", "se", "cr", "cd", "mean_fpr"], by="pool")

# %% [markdown]
# ### Within a source, and between sources
#
# Now back to the records. Each task has 36 pools of 600 images, a ResNet-20, and three seeds. Three
# sources are everyday photographs: the other CIFAR, Tiny-ImageNet and the scenes. The others are
# traffic signs, MNIST, and crops of a few photographs. Protection is the share of OOD images that
# are rejected, as a mean over the two near and the two far judging sets.
#
# A **predictor** is a number that is cheaper than the truth. We try the paper's metrics, our
# [P](../book/glossary.md#protection-score), and some rivals. A small CD is meant to be good, so we
# score **minus CD**, written −CD. For every predictor, then, larger should mean better.
#
# A predictor need only put the pools in order, so we correlate *ranks*: 1 is a perfect order, and
# −1 is exactly backwards. But the pools of one source are alike, and a correlation over all of them
# mixes two questions. Which source is best? For that we correlate the sources' means. And which
# pool of a source is best? For that we subtract those means.


# %%
def within_and_between(pools, predictor):
    by_source = pools[[predictor, "protection"]].groupby("sources")
    centred = pools[[predictor, "protection"]] - by_source.transform("mean")
    return [part.corr("spearman").iloc[0, 1] for part in (centred, by_source.mean())]


within, between = within_and_between(by_pool.xs("cifar10"), "se")

# %% tags=["hide-input"]
plots.say(
    f"For SE on CIFAR-10, that gives {within:.2f} and {between:.2f}. ".replace(" -", " −")
    + "There we averaged the seeds first. The tables correlate each seed, and then average.",
    origin="Recorded",
)
PAPERS = ["se", "cr", "−CD", "protectiveness"]
plots.table(scores.query("predictor in @PAPERS"), ["within", "between"], by="predictor")

# %% [markdown]
# **Within a source, SE predicts protection:** its interval lies above 0 on both tasks, which is
# [our criterion](../book/departures.md#our-own-two-questions). CR narrowly meets it too, and P
# narrowly misses it. CD fails, though only on CIFAR-10 does it mean distance: on the second task,
# unseen ID images have about the same CD as the pools. **Between sources, no metric predicts.**
# They even point the wrong way, as MNIST has almost no coverage and yet the best mean. With only
# six sources, those intervals are very wide.
#
# ### It depends on the judge
#
# So far, protection was a mean over the four judging sets. Here is SE against each one alone.

# %% tags=["hide-input"]
by_judge = pd.concat(
    scored(ours, ood_set=name).assign(ood_set=name) for name in JUDGES["Near"] + JUDGES["Far"]
)
plots.table(by_judge.query("predictor == 'se'"), ["within", "between"], by="ood_set")

# %% [markdown]
# **A source protects against what resembles it.** Against photographs, the sources with a high SE
# tend to be the better ones, as the paper says. But they teach a network little about letters,
# while MNIST teaches it to reject nearly all. That one gap is so large that it decides the mean.
# No number that is computed without the OOD set can be right for both.

# %% tags=["table", "remove-input", "hide-output"]
plots.say("Every predictor over all the pools, and then the paper's metrics on each judging set.")
plots.table(scores, ["within", "between", "regret", "gain"], by="predictor")

# %% tags=["table", "remove-input", "hide-output"]
of_papers = by_judge.query("predictor in @PAPERS")
plots.table(of_papers, ["within", "between"], by="predictor", split="ood_set")

# %% [markdown]
# ### What should `oodlib rank` go by?
#
# Let a predictor pick one of five pools. Its [**regret**](../book/glossary.md#regret) is the FPR of
# its pick less that of the best of the five, averaged over every possible five. Its **gain** is the
# FPR that it saves against a blind pick.
#
# The best of seven predictors would look good by luck alone. So half of the pools choose one, and
# the other half test it. Its rival is a **trial**: fine-tune on the pool for just 50 steps, and see
# how far that lowers the FPR on the other sources' pools. A trial never sees a judging set. We test
# both again among the three sources of everyday photographs, where the choice is harder.

# %% tags=["hide-input"]
EVERYDAY = ["cifar10", "cifar100-disjoint", "tiny-imagenet", "intel-scenes"]
everyday = scored(ours.query("half == 'confirming' and sources in @EVERYDAY"))
confirmed = beyond.confirmation_table(ours).assign(source=our_source)
confirmed = confirmed.replace({"predictor": {"cd": "−CD"}})
everyday = everyday[everyday["predictor"].isin(confirmed["predictor"])]
gains = pd.concat([confirmed.assign(among="Six sources"), everyday.assign(among="Photographs")])
plots.table(gains, "gain", by="predictor", across="among")

# %% [markdown]
# **Neither beats a blind pick:** over the six sources, every interval includes 0. A trial finds the
# pool that protects against its rivals, and they need not resemble the judges. So `oodlib rank`
# recommends a set only if you give it `--ood`, with some inputs like those that you expect. It then
# judges each trial on them.
#
# ## Choosing outliers one by one
#
# If coverage protects, why take a set as it comes? Pour all the candidates into one pool, and keep
# its $M$ most useful outliers. Each outlier $x$ covers $N_k(x)$, its $k$ nearest ID samples, and
# we want the highest coverage ratio:
#
# $$\max_{|S| = M} \; \Big| \bigcup_{x \in S} N_k(x) \Big| .$$
#
# **Greedy coverage** keeps taking the outlier with the most neighbours that are not covered yet. It
# is known to reach at least $1 - 1/e$, or 63%, of the best possible. Row $x$ of `neighbours` is
# $N_k(x)$. Those counts often tie, so we shuffle the pool, or its first set would win every tie.

# %% tags=["hide-input", "setup"]
import torch

candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}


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


# %% tags=["hide-input"]
from oodlib import detectors

left_out = natural[0]
pooled = {name: x for name, x in candidates.items() if name != left_out}
seen = beyond.selection.pool(vanilla, reference, pooled, k=settings.k, device=settings.device)
pool = seen.inputs
count = min(settings.composed_samples, len(pool) // len(pooled))

our_choice = greedy(seen.neighbours, count, settings.seed)
library_choice = beyond.selection.greedy_coverage(seen.neighbours, count, seed=settings.seed)
plots.compare("greedy rule", our_choice, library_choice, tolerance=0)

# %% [markdown]
# The rule maximises CR, so a lead in CR proves nothing. The test is an A-CNN that is trained on its
# choice, and then meets a candidate that was left out of the pool, and the judging sets. Four
# rivals keep as many outliers: the single set with the highest P, a random mix, the *hardest*
# outliers (those that the vanilla network is surest about, as in
# [outlier mining](../book/glossary.md#outlier-mining)), and greedy coverage after skipping the
# hardest `skip_share` of the pool, by default a quarter.
#
# `demo` and `laptop` leave out one candidate. Other profiles leave out each natural one in turn.

# %% tags=["hide-input", "table:composition"]
start, retraining = lab.retraining()  # what lab.retrain starts from, and how it trains
in_turn = natural[:1] if is_brief else natural

table = experiments.cached(beyond.composition_table)(
    lab.vanilla(),
    lab.task,
    reference,
    candidates,
    left_out_sets={name: lab.test_set(name).inputs for name in in_turn},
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
def summary(table):
    """Average over the sets left out. A table of several seeds then shows the seeds' range."""
    keys = [name for name in table if name not in ["left_out", "value", "n", "low", "high"]]
    means = table.groupby(keys, sort=False, as_index=False)["value"].mean()
    means = means.assign(low=means["value"], high=means["value"])
    return plots.table(means, ["cr", "left_out_fpr", "judge_fpr"], by="strategy")


summary(results)

# %% [markdown]
# Digits are easy. Our record on CIFAR-10 has one seed, 4,000 outliers, and textures as the judging
# set.

# %% tags=["hide-input"]
summary(experiments.against_paper("composition"))

# %% [markdown]
# **There, greedy coverage lost.** It has by far the highest CR, yet the best single set and a
# random mix both protect better. Outliers that look like ID data are not the cause, since skipping
# them hardly helps.
#
# We suspect *where* it looks. Many OOD images excite the features weakly, so they crowd together
# and share a few neighbours. A handful of outliers covers those, and the rule moves on. But unseen
# OOD images land in that crowd too. CR counts the ID samples that are guarded, and not how much OOD
# data comes their way.
#
# ## Break it
#
# Back in the demo, let some ID images slip into the pool, as they do when it is scraped from the
# web. A rule that seeks the most ID-like outliers will also seek the pool's mistakes.

# %%
strays = lab.task.test.draw(max(1, len(pool) // 20), seed=settings.seed).inputs
tainted = torch.cat([pool, strays])
is_stray = torch.arange(len(tainted)) >= len(pool)

confidence = detectors.MaxSoftmax(vanilla, device=settings.device)
hardest = confidence.score(tainted).argsort()[:count]  # a lower score is more ID-like

# %% tags=["hide-input"]
plots.say(
    f"ID images are {is_stray.float().mean():.0%} of the pool, and so of a random mix. "
    f"They are {is_stray[hardest].float().mean():.0%} of the hardest outliers."
)

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Train on the *easiest* outliers: those that the vanilla network is
# least confident about. Will they protect better or worse than a random mix?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
from oodlib import training

easiest = pool[seen.scores.argsort()[-count:]]
a_cnn = lab.retrain(training.Dustbin(easiest, **lab.mix))
detector = detectors.Dustbin(a_cnn, device=settings.device)
detector.calibrate(lab.task.validation.inputs, tpr=0.95, rule="papers")
fpr = detector.accepts(lab.test_set(left_out).inputs).float().mean()

of_rules = results.query("metric == 'left_out_fpr'").set_index(["left_out", "strategy"])["value"]
plots.say(
    f"The FPR on {plots.title(left_out)} is {fpr:.1%} with the easiest outliers, and "
    f"{of_rules[left_out, 'random']:.1%} with a random mix."
)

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
    for name, own in by_pool.groupby("task"):
        lost = regret(list(own["protectiveness"]), list(own["mean_fpr"]), 2)
        plots.say(f"{plots.title(name)}: P's recorded regret in pairs is {100 * lost:.1f} points.")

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
# **No.** Only training and testing can show that, and on photographs it rejected the fewest.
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
