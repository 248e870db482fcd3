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
# # FGS adversaries
#
# **A dustbin learns from natural outliers. Does it also catch images that were made to fool the
# network?**
#
# In this chapter you will make adversarial examples in one step, follow them as they leave the ID
# data, and see how much depends on what the attacker knows. It assumes
# [Rejection](rejection.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
k = None  # neighbours of each example, for CD
epsilon = None  # the largest α, for pixels in [0, 1]; 8/255 works too

# %% tags=["hide-input"]
from oodlib import attacks, experiments, metrics, models, plots, training

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
    k=k,
    epsilon=epsilon,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# Training changes a network's weights to lower the loss. An attacker changes the *image* to raise
# it. The **fast gradient sign** (FGS) attack moves every pixel by $\alpha$, up or down as the
# gradient of the cross-entropy says:
#
# $$x' = \mathrm{clip}\big(x + \alpha \, \mathrm{sign}\, \nabla_x \mathrm{CE}(g(x), y)\big).$$
#
# In a **black-box** attack the attacker cannot see our network. They train a *surrogate* $g$ of
# their own, and hope that what fools it will fool ours.

# %%
surrogate = lab.train(seed=0 if settings.seed else 1)  # the same recipe and data, another seed
clean = lab.task.train.draw(300, seed=settings.seed)


def attack(model, alpha):
    return attacks.fgs(model, clean.inputs, clean.labels, epsilon=alpha, device=settings.device)


alphas = [share * settings.epsilon for share in [0, 0.2, 0.5, 1]]
examples = {alpha: attack(surrogate, alpha) for alpha in alphas}
plots.show(
    plots.gallery({f"α = {alpha:.3g}": x for alpha, x in examples.items()}),
    "The same images under a growing attack. At what size would you stop calling them ID?",
)

# %% [markdown]
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) argue that a growing $\alpha$ carries an image
# away from the ID data. If a protective outlier set has closed the class regions, the image
# should then land in the dustbin and not in a wrong class, although the network has never seen
# an attack.
#
# ## Run it
#
# We take the A-CNN of the most protective candidate and show it the largest attack. An **error**
# is a wrong ID class: a rejected example does no harm.

# %%
ranks = experiments.run("protection", lab).query("metric == 'rank'")
most = ranks.sort_values("value")["outliers"].iloc[0]
a_cnn = lab.retrain(training.Dustbin(lab.candidates[most].train, **lab.mix))


def report(label, model, x):
    predictions = models.logits(model, x, device=settings.device).argmax(1)
    r = metrics.rates(predictions, clean.labels, num_classes=len(clean.classes))
    plots.say(f"{label}: {r.accuracy:.0%} right, {r.rejection:.0%} rejected, {r.error:.0%} wrong.")


report("Vanilla network", lab.vanilla(), examples[settings.epsilon])
report(f"A-CNN trained on {most}", a_cnn, examples[settings.epsilon])

# %% [markdown]
# The experiment sweeps $\alpha$, and adds the A-CNN of the least protective natural set. It also
# measures the examples' coverage distance, CD: how far they are from their nearest ID samples in
# the vanilla network's features.

# %%
results = experiments.run("fgs", lab)
chosen = results.groupby("series")["outliers"].first()
plots.say(f"Most protective: {chosen['most']}. Least protective: {chosen['least']}.")
plots.show(
    plots.lines(results, ["error", "cd"], x="alpha", by="series"),
    "Left: wrong answers, with 95% intervals. Right: the examples' distance from the ID data; "
    "the level line is that of the most protective outliers.",
)

# %% [markdown]
# ## Against the paper
#
# Like the paper, we attack training images. Our recorded runs use a small, fine-tuned network on
# reduced copies of the sets (see [Data](../book/data.md)), and take "most" and "least" from their
# own ranking.

# %% tags=["hide-input"]
recorded = experiments.against_paper("fgs")
plots.describe_records(recorded)
plots.show(
    plots.lines(recorded, "error", x="alpha", by="series"),
    "Error against α: Fig. 5a and 5c of the paper beside the recorded runs.",
)

# %% tags=["hide-input"]
plots.show(
    plots.lines(recorded, "cd", x="alpha", by="series"),
    "Coverage distance against α: Fig. 5b and 5d. Compare shapes only, as CD depends on the "
    "network.",
)

# %% [markdown]
# ## What held
#
# A protective set helps, but far less than in the paper. On CIFAR-10 its A-CNN makes fewer errors
# than the other networks under a large attack, and still many. On the traffic signs it makes almost
# none, but on two seeds of three the same is true of the least protective set's A-CNN.
#
# The paper's explanation holds on the traffic signs, and fails on CIFAR-10: there, as $\alpha$
# grows, CD *falls*. That is not a fault in the measurement. The attack washes out the patterns that
# our network looks for, so an image's feature vector gets shorter, and moves in among the ID data
# instead of away from it. With every vector scaled to length 1, CD rises as the paper says. The
# same effect trips up a detector in [Six detectors](six_detectors.ipynb).

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="fgs_adversaries"))

# %% [markdown]
# ## Break it
#
# The attacker above is generous: they know nothing of the dustbin, and push ever harder. A real
# one would pick whichever $\alpha$ does most harm and, given the chance, take the gradient of our
# own network. That is a **white-box** attack.

# %%
alpha = 0.2 * settings.epsilon
report(f"Black-box at α = {alpha:.3g}", a_cnn, attack(surrogate, alpha))
report(f"White-box at α = {alpha:.3g}", a_cnn, attack(a_cnn, alpha))

# %% [markdown]
# Rejecting one attack shows only that: it is no evidence of robustness to another.
# [The end-to-end attack](end_to_end_attack.ipynb) returns to these networks with a stronger one.
#
# ## Exercises
#
# **1. Predict, then run.** Replace the gradient's signs with random ones, at the same $\alpha$.
# Does the vanilla network suffer as much? Does the A-CNN reject as much? What would that say
# about *why* it rejects?

# %% tags=["hide-cell", "solution"]
import torch

coins = torch.randint(2, clean.inputs.shape, generator=torch.Generator().manual_seed(0))
noisy = (examples[0] + settings.epsilon * (2 * coins - 1)).clamp(0, 1)
report("Vanilla network, random signs", lab.vanilla(), noisy)
report("A-CNN, random signs", a_cnn, noisy)
plots.say("If it rejects random signs as readily, it has noticed noise, and not an attack.")

# %% [markdown]
# **2. Change the code.** Reach the same total size in five small steps, taking a new gradient of
# the surrogate each time. Does the attack transfer better?

# %% tags=["hide-cell", "solution"]
x = clean.inputs
for _ in range(5):
    x = attacks.fgs(surrogate, x, clean.labels, epsilon=alpha / 5, device=settings.device)
report("A-CNN, one step", a_cnn, attack(surrogate, alpha))
report("A-CNN, five steps", a_cnn, x)

# %% [markdown]
# **3. An open question.** A rejected example counts as a success for the defence. But an attacker
# who only wants to stop the system from working is happy with rejections. When is "reject" a safe
# answer, and when is it not?
