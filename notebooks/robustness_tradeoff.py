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
# # The robustness trade-off
#
# **Training against an attack blunts it. What does that cost on the days when nobody attacks?**
#
# In this chapter you will train a network adversarially, check that it worked, and draw the price
# in clean detection. It assumes [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names, or package.module:Class
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
epsilon = None  # the budget, of the attack and of the training; 8/255 works too
steps = None  # of the attack, at each λ
attack_lambdas = None  # the values of λ to try
training_steps = None  # PGD steps on each training batch
training_shares = None  # the training budgets of the curve, as shares of epsilon

# %% tags=["hide-input"]
import pandas as pd
import torch

from oodlib import attacks, detectors, experiments, models, plots, training

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    outliers=outliers,
    validation_sets=validation_sets,
    methods=methods,
    seed=seed,
    device=device,
    epochs=epochs,
    epsilon=epsilon,
    steps=steps,
    attack_lambdas=attack_lambdas,
    training_steps=training_steps,
    training_shares=training_shares,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# **Adversarial training** ([Madry et al.](https://arxiv.org/abs/1706.06083)) attacks each batch
# with PGD, and trains on the result. The weights $\theta$ are fitted to the worst case within the
# budget:
#
# $$\min_\theta \; \underset{(x, y)}{\text{mean}} \;
#   \max_{\lVert \delta \rVert_\infty \le \varepsilon}
#   \mathrm{CE}\big(f_\theta(x + \delta), y\big).$$
#
# We call such a network **robust**, and an ordinary one **natural**. To judge it we need two
# numbers: its accuracy on clean images, and its **PGD-20 accuracy**, on images attacked for 20
# steps.
#
# A robust network learns to ignore faint patterns, because an attacker can forge them.
# [Song et al.](https://arxiv.org/abs/2007.04391) find that detection gets worse, as it would if
# those same patterns were what told ID from OOD.
#
# ## Run it

# %%
longer = lab.replace(tuning_steps=settings.robust_steps)
objective = training.Adversarial(epsilon=settings.epsilon, steps=settings.training_steps)
networks = {"Natural": lab.vanilla(), "Robust": longer.retrain(objective)}
test = lab.task.test.draw(200)


def accuracy(model, steps=0):
    x = test.inputs
    if steps:
        x = attacks.pgd(model, x, test.labels, epsilon=settings.epsilon, steps=steps)
    return (models.logits(model, x).argmax(1) == test.labels).float().mean()


for label, model in networks.items():
    plots.say(f"{label}: {accuracy(model):.0%} clean, {accuracy(model, 20):.0%} under PGD-20.")

# %% [markdown]
# We can see what each network relies on. The gradient of its loss shows which pixels would change
# its mind.

# %%
x = (test.inputs[:10] / (255 if test.inputs.max() > 1 else 1)).requires_grad_()
pictures = {"Input": x}
for label, model in networks.items():
    loss = torch.nn.functional.cross_entropy(model(x), test.labels[:10])
    gradient = torch.autograd.grad(loss, x)[0]
    pictures[label] = 0.5 + gradient / (2 * gradient.abs().amax((1, 2, 3), keepdim=True) + 1e-30)
plots.show(
    plots.gallery(pictures),
    "Each network's input gradient, where grey is zero. Look at whether it follows the object, or "
    "is scattered like noise.",
)

# %% [markdown]
# The experiment hardens each detector's own network, and fits the detector and its threshold
# again. Outliers stay clean in training.
#
# ### The gain


# %%
def both(source, *arguments):
    natural, robust = source("attack", *arguments), source("robust-attack", *arguments)
    return pd.concat([natural.assign(training="natural"), robust.assign(training="robust")])


plots.show(
    plots.matrix(both(experiments.run, lab), "ow_tsr", rows="detector", split="training"),
    "The end-to-end attack's success. The autoencoder and Deep SVDD are unchanged: only the "
    "classifier behind them is robust.",
)

# %% [markdown]
# ### The price

# %%
results = experiments.run("robust", lab)
plots.show(
    plots.matrix(results, "fpr", rows="detector", split="training"),
    "The FPR on clean OOD images, with no attacker.",
)
summary = ["accuracy", "pgd_accuracy", "mean_fpr"]
plots.table(results, summary, by="detector", split="training")

# %% [markdown]
# To see why, we can draw the features. **t-SNE** lays points out in the plane so that neighbours
# stay neighbours. It distorts everything else, so the table puts a number on it: how often a
# vote of the ten nearest points tells ID from OOD, where 50% is guessing.

# %%
mixing = experiments.run("mixing", lab)
plots.show(plots.embedding(mixing), "Look at how far the black ID points mingle with the others.")
plots.table(mixing, "separability", by="training")

# %% [markdown]
# ### Everything in between
#
# The paper compares two networks. But the training budget is a dial, so we turn it, and keep the
# attacker's budget fixed. The detector is the maximum softmax, unless `methods` names others.

# %%
curve = experiments.run("tradeoff", lab)
path = {"by": "training_epsilon", "split": "detector"}
plots.show(
    plots.scatter(curve, "mean_fpr", "mean_ow_tsr", **path, joined=True),
    "Each point is labelled with its training budget. The bottom left corner is best, and a line "
    "that runs down and to the right is a trade-off.",
)
plots.table(curve, [*summary, "mean_ow_tsr"], **path)

# %% [markdown]
# ## Against the paper
#
# The paper trains a WRN-28-10 against PGD from scratch. Our recorded runs fine-tune a small
# network briefly, against three steps of PGD, on reduced copies of the sets (see
# [Data](../book/data.md)). So read their accuracies before their detection rates.

# %% tags=["hide-input"]
recorded = experiments.against_paper("robust")
plots.describe_records(recorded)
plots.table(recorded, summary, by="detector", split="training")

# %% tags=["hide-input"]
plots.show(
    plots.matrix(recorded.query("training == 'robust'"), "fpr", rows="detector"),
    "Clean FPR after adversarial training: Tables 5 (top) and 7 (bottom) of the paper beside the "
    "recorded runs.",
)

# %% tags=["hide-input"]
attacked = both(experiments.against_paper)
plots.show(
    plots.matrix(attacked, "ow_tsr", rows="detector", split="training"),
    "OW-TSR before and after adversarial training: Tables 3 and 4 beside the recorded runs.",
)

# %% [markdown]
# Table 4 also gives an FPR under attack that is often *below* the clean FPR of Table 5. That is no
# sign of robustness: leaving the image alone is a legal attack. Our worst FPR counts it.

# %% tags=["hide-input"]
rates = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(attacked.query("training == 'robust'"), rates, by="detector")

# %% tags=["hide-input"]
recorded = experiments.against_paper("mixing")
plots.show(plots.embedding(recorded), "Our version of the paper's Fig. 2, from the recorded runs.")
plots.table(recorded, "separability", by="training")

# %% tags=["hide-input"]
recorded = experiments.against_paper("tradeoff")
plots.show(
    plots.scatter(recorded, "mean_fpr", "mean_ow_tsr", **path, joined=True),
    "The recorded runs as the training budget grows. The paper has no such curve.",
)
plots.table(recorded, [*summary, "mean_ow_tsr"], **path)

# %% [markdown]
# ## What held
#
# The trade-off held. Adversarial training cuts the attack's success for every detector, mixes the
# ID and OOD features, and makes the detectors that read the logits far worse on clean inputs.
# Mahalanobis loses least. No point of the curve is free: on every seed, each rise in the training
# budget lowers the attack's success and raises the clean FPR. But our robust network is also much
# less accurate than our natural one, and these runs cannot say how much of the price is for
# robustness, and how much for that.
#
# S14 says little. Our Tiny-ImageNet classifier is weak, and both of its detectors already accept
# nine in ten photographs, so their FPR has only a few points to rise. The claim leaves out MNIST;
# with it, the mean FPR of Mahalanobis falls.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="robustness_tradeoff"))

# %% [markdown]
# ## The two papers meet
#
# The first paper's remedy is to train on outliers, and the second's is to train on attacks. The
# robust Outlier Exposure above does both, but only its ID images are attacked, while the attacker
# starts from OOD ones. So let us attack the outliers in training too, towards the class that each
# is nearest to: `training.Adversarial(objective, attack_outliers=True)`. Does that ease the
# trade-off?


# %%
def remedies(source, *arguments):
    usual = pd.concat([source("robust", *arguments), both(source, *arguments)])
    usual = usual.query("detector == 'outlier-exposure'")
    table = pd.concat([usual, source("attacked-outliers", *arguments)])
    return plots.table(table, [*summary, "mean_ow_tsr"], by="detector", split="training")


remedies(experiments.run, lab)

# %% [markdown]
# And in the recorded runs:

# %%
remedies(lambda name: experiments.against_paper(name).query("source != 'Paper'"))

# %% [markdown]
# **It does not, at our scale.** The two robust networks are alike in clean FPR and in OW-TSR. They
# were fine-tuned only briefly, from a network that can barely tell clean outliers from ID data, so
# a longer training may come out otherwise.
#
# ## Break it
#
# One PGD step on each batch is far cheaper than several. But a network can learn to spoil that
# one gradient and nothing else, and its training loss will not say so. Always test with more
# steps than you trained on.

# %%
hasty = longer.retrain(training.Adversarial(epsilon=settings.epsilon, steps=1))
for label, model in [("Trained on one step", hasty), ("As above", networks["Robust"])]:
    found = [f"{accuracy(model, steps):.0%}" for steps in (0, 1, 20)]
    plots.say(f"{label}: {found[0]} clean, {found[1]} under one step, {found[2]} under twenty.")

# %% [markdown]
# Whether it fails depends on the data, the budget and the length of training. The sign is a wide
# gap between the last two numbers.
#
# ## Exercises
#
# **1. Predict, then run.** Keep the natural network's threshold, and use it on the robust
# network's scores. How much ID data is accepted?

# %% tags=["hide-cell", "solution"]
natural, robust = (detectors.MaxSoftmax(model) for model in networks.values())
old = natural.calibrate(lab.task.validation.inputs).threshold
kept = (robust.score(test.inputs) <= old).float().mean()
plots.say(f"{kept:.0%}, where 95% was meant. A threshold belongs to one network.")

# %% [markdown]
# **2. Change the code.** Attack the robust network with twice the budget that it was trained
# for. How much of its robustness is left?

# %% tags=["hide-cell", "solution"]
x = attacks.pgd(networks["Robust"], test.inputs, test.labels, epsilon=min(1, 2 * settings.epsilon))
left = (models.logits(networks["Robust"], x).argmax(1) == test.labels).float().mean()
plots.say(f"At the budget: {accuracy(networks['Robust'], 20):.0%}. At twice that: {left:.0%}.")

# %% [markdown]
# **3. An open question.** Why not have both: a natural network to detect, and a robust one to
# classify? Which of the attacker's two goals does that make hard, and when would it be enough?
