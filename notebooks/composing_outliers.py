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
# # Composing an outlier set
#
# **The first paper picks one whole set. If coverage is what protects, can we do better by picking
# the outliers one by one, so as to cover as much as possible?**
#
# In this chapter you will turn a metric into a selection rule, test it fairly against
# simpler rules, and look at what it really chose. It assumes
# [Protection metrics](protection_metrics.ipynb), [Rejection](rejection.ipynb) and the FPR of
# [Calibrated networks](calibrated_networks.ipynb). Nothing here is in either paper.

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidates that make up the pool: two or more names or paths
judge_sets = None  # OOD sets that are never in the pool
seed = 0
device = None
epochs = None  # of the vanilla network
k = None  # neighbours of each outlier
composed_samples = None  # how many outliers each rule may choose
skip_share = None  # the most ID-like share of the pool, which the last rule skips

# %% tags=["hide-input"]
import torch

from oodlib import coverage, detectors, experiments, models, plots, training

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    judge_sets=judge_sets,
    seed=seed,
    device=device,
    epochs=epochs,
    k=k,
    composed_samples=composed_samples,
    skip_share=skip_share,
)
settings = lab.settings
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
# ## Run it
#
# We leave the first candidate out of the pool, to test on later, and find each outlier's
# neighbours.

# %%
(left_out, _), *others = lab.candidates.items()
pool = torch.cat([splits.train.inputs for _, splits in others])
count = min(settings.composed_samples, len(pool) // len(others))

vanilla, reference = lab.vanilla(), lab.task.train.draw(settings.reference_samples)
id_features = models.features(vanilla, reference.inputs, device=settings.device)
features, predictions = models.embed(vanilla, pool, device=settings.device)


def measure(chosen):
    embedded = features[chosen], predictions[chosen]
    return coverage.measure(id_features, *embedded, len(reference.classes), k=settings.k)


neighbours = measure(torch.arange(len(pool))).neighbours

# %% [markdown]
# The greedy rule takes a few lines.


# %%
def greedy(allowed):
    covered, chosen = torch.zeros(len(reference), dtype=torch.bool), []
    while len(chosen) < count:
        gains = (~covered[neighbours[allowed]]).sum(1)
        if gains.max() == 0:
            covered[:] = False
            continue
        chosen.append(best := allowed[gains.argmax()])
        covered[neighbours[best]], allowed = True, allowed[allowed != best]
    return torch.stack(chosen)


shuffled = torch.randperm(len(pool), generator=torch.Generator().manual_seed(settings.seed))
scores = detectors.MaxSoftmax(vanilla, device=settings.device).score(pool)
choices = {
    "random": shuffled[:count],
    "hardest": scores.argsort()[:count],
    "greedy": greedy(shuffled),
}
plots.show(
    plots.gallery({rule: pool[chosen] for rule, chosen in choices.items()}),
    "The first outliers that each rule takes.",
)
for rule, chosen in choices.items():
    plots.say(f"{rule.capitalize()}: CR {measure(chosen).cr:.1%}.")

# %% [markdown]
# CR is what the greedy rule maximises, so it proves nothing. The test is an A-CNN trained on the
# choice and shown a set that was not in the pool. We compare at **equal ID rejection**: every
# network's threshold keeps 95% of the ID validation data.


# %%
def fpr(chosen):
    a_cnn = lab.retrain(training.Dustbin(pool[chosen], **lab.mix))
    guard = detectors.Dustbin(a_cnn, device=settings.device).calibrate(lab.task.validation.inputs)
    return guard.accepts(lab.test_sets[left_out].inputs).float().mean()


plots.say(f"After greedy coverage, the FPR on {left_out} is {fpr(choices['greedy']):.1%}.")

# %% [markdown]
# The experiment leaves out each natural candidate in turn, and tries all five rules. It also
# tests on the *judging sets*, which are never in the pool.

# %%
results = experiments.run("composition", lab)
plots.show(
    plots.matrix(results, "left_out_fpr", rows="strategy", columns="left_out"),
    "Each cell is one A-CNN, tested on the set that its pool lacked. Lighter is better.",
)

# %% [markdown]
# Here are the means over those columns. *Passes for ID* is the share of the chosen outliers that
# the vanilla network's own confidence would accept.


# %%
def means(table):
    keys = [name for name in table if name not in ["left_out", "value", "n", "low", "high"]]
    table = table.groupby(keys, sort=False, as_index=False)["value"].mean()
    return table.assign(low=table["value"], high=table["value"])


summary = ["left_out_fpr", "judge_fpr", "accuracy", "cr", "id_like"]
plots.table(means(results), summary, by="strategy")

# %% [markdown]
# ## On real images
#
# Our recorded runs are on a reduced copy of CIFAR-10 (see [Data](../book/data.md)). Each rule
# keeps 4,000 outliers, the last one skips a quarter of the pool, and the judging set is a
# collection of textures. Small figures give the range over seeds.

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
# `oodlib` exports no function for composing a set.
#
# The obvious suspect is that greedy coverage takes outliers which look like ID data. It does, but
# that is not why it loses. Skipping them hardly helps, and the hardest outliers, which all pass for
# ID, do better.
#
# The cause is *where* it looks. Many OOD images excite the network's features only weakly, so they
# crowd together at short feature vectors and share the same few neighbours. A handful of outliers
# covers those, and the rule then spends its budget on outliers with long vectors. But the crowd is
# where unseen OOD images land too. CR counts the ID samples that are guarded, and not how much OOD
# data comes their way.
#
# We can test that. Swap each greedy outlier for its *twin*: the sample of the pool whose feature
# vector is next in length, whatever it shows. If length is the cause, the twins will lose too. We
# ran this once on CIFAR-10, with seed 1 and without the Intel scenes. The twins had a CR close to
# the random mix's, and did as badly as greedy coverage, on the scenes and on the textures. Here is
# the same test on your own run.

# %%
lengths = features.norm(dim=1)
by_length = lengths.argsort()
choices["twins"] = by_length[by_length.argsort()[choices["greedy"]] - 1]

unseen = models.features(vanilla, lab.test_sets[left_out].inputs, device=settings.device)
plots.say(f"Unseen {left_out}: mean feature length {unseen.norm(dim=1).mean():.1f}.")
for rule in ["random", "greedy", "twins"]:
    chosen = choices[rule]
    plots.say(
        f"{rule.capitalize()}: mean length {lengths[chosen].mean():.1f}, "
        f"CR {measure(chosen).cr:.1%}, FPR {fpr(chosen):.1%}."
    )

# %% [markdown]
# ## Break it
#
# Let some ID images slip into the pool, as they do when it is scraped from the web. How many of
# them does each rule pick up?

# %%
strays = lab.task.test.inputs[: len(pool) // 20]
tainted = torch.cat([pool, strays])
hardest = detectors.MaxSoftmax(vanilla, device=settings.device).score(tainted).argsort()[:count]
plots.say(
    f"ID images are {len(strays) / len(tainted):.0%} of the pool, and so of a random mix. "
    f"They are {(hardest >= len(pool)).float().mean():.0%} of the hardest outliers."
)

# %% [markdown]
# A rule that seeks out the most ID-like outliers also seeks out the pool's mistakes.
#
# ## Exercises
#
# **1. Predict, then run.** Train on the *easiest* outliers: those that the vanilla network is
# least confident about. Where does their FPR fall among the others?

# %% tags=["hide-cell", "solution"]
for rule, chosen in {"Easiest": scores.argsort()[-count:], "Random": choices["random"]}.items():
    plots.say(f"{rule}: CR {measure(chosen).cr:.1%}, FPR on {left_out} {fpr(chosen):.1%}.")
plots.say("An outlier that is rejected already says little about where the boundary should run.")

# %% [markdown]
# **2. Change the code.** Give `greedy` only the easier half of the pool. What happens to CR, and
# to the FPR?

# %% tags=["hide-cell", "solution"]
easier = greedy(scores.argsort(descending=True)[: max(count, len(pool) // 2)])
for rule, chosen in {"The whole pool": choices["greedy"], "The easier half": easier}.items():
    plots.say(f"{rule}: CR {measure(chosen).cr:.1%}, FPR on {left_out} {fpr(chosen):.1%}.")

# %% [markdown]
# **3. An open question.** CR ranks whole sets, which nobody built with CR in mind. Why might a
# number that ranks well stop being useful once we optimise it? Think of another measure in
# machine learning that this has happened to.
