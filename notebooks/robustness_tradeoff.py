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
# # The robustness trade-off
#
# **Training against an attack blunts it. What does that cost on the days when nobody attacks?**
#
# In this chapter you will write a step of adversarial training, check that such training works, and
# draw its price in clean detection. It assumes [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, with options as in "knn k=10"
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
epsilon = None  # the budget, of the attack and of the training; 8/255 works too
steps = None  # of the attack, at each λ
attack_lambdas = None  # the values of λ to try
training_steps = None  # PGD steps on each training batch
training_shares = None  # the training budgets of the curve, as shares of epsilon

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    outliers=outliers,
    validation_sets=validation_sets,
    methods=methods,
    objective=objective,
    network=network,
    resize=resize,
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
# ## Build it
#
# The formula has an inner maximum and an outer minimum, and so does each step of training. We take
# one step by hand, from the natural network, on one small batch.

# %%
import copy

import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import attacks, data, experiments, models, training
from oodlib.experiments import beyond, song


def as_floats(x):
    """Images as a network takes them, in [0, 1]."""
    return x / 255 if x.dtype == torch.uint8 else x


natural_network = lab.vanilla()
batch = lab.task.train.draw(16, seed=settings.seed)
x, y = as_floats(batch.inputs), batch.labels

# %% [markdown]
# **The inner maximum** looks for the $\delta$ with the largest loss. On an image that the network
# is sure of, the cross-entropy rounds to zero, and its gradient is lost. So we climb the *margin*
# of the other classes' logits $z_c$ over the true one:
#
# $$m = \log \sum_{c \ne y} e^{z_c} - z_y, \qquad \mathrm{CE} = \log(1 + e^m).$$
#
# The two rise together, so their gradients have the same signs, and PGD uses nothing else.


# %%
def margin(logits, y):
    """m for each image: above 0, the true class has less than half of the probability."""
    true_class = y[:, None]
    others = logits.scatter(1, true_class, -torch.inf)
    return others.logsumexp(dim=1) - logits.gather(1, true_class)[:, 0]


# %% [markdown]
# The loop is that of [The end-to-end attack](end_to_end_attack.ipynb), but it goes uphill, and it
# starts at a random point within the budget. The fewer the steps, the longer each must be.


# %%
def worst_case(model, x, y):
    """x + δ, for the δ with the largest loss that PGD can find."""
    budget = settings.epsilon
    if budget == 0:
        return x
    step_size = budget * min(1.25, max(0.25, 2 / settings.training_steps))

    def clip(moved):
        return moved.clamp(0, 1).clamp(x - budget, x + budget)

    attacked = clip(x + torch.empty_like(x).uniform_(-budget, budget))
    for _ in range(settings.training_steps):
        attacked.requires_grad_()
        (gradient,) = torch.autograd.grad(margin(model(attacked), y).sum(), attacked)
        attacked = clip(attacked.detach() + step_size * gradient.sign())
    return attacked


# %% [markdown]
# **The outer minimum** is an ordinary training step on the attacked batch. The network is in
# evaluation mode while it is attacked, or its batch normalisation would learn from every image on
# the way.


# %%
def training_step(model, optimizer, x, y):
    """Update the weights θ once, and return the loss that the update follows."""
    model.eval()
    attacked = worst_case(model, x, y)

    model.train()
    loss = F.cross_entropy(model(attacked), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach()


# %% [markdown]
# In the library this is the objective `training.Adversarial`. From the same weights and the same
# random start it must give the same loss, and `assert_close` stops the notebook if it does not.
# Each side gets its own copy of the network, and `fork_rng` puts the random state back afterwards.

# %%
our_copy = copy.deepcopy(natural_network)
optimizer = torch.optim.SGD(our_copy.parameters(), lr=0.01)
with torch.random.fork_rng(devices=[]):
    torch.default_generator.manual_seed(settings.seed)
    loss_by_hand = training_step(our_copy, optimizer, x, y)

library_copy = copy.deepcopy(natural_network).train()
objective = training.Adversarial(epsilon=settings.epsilon, steps=settings.training_steps)
with torch.random.fork_rng(devices=[]):
    torch.default_generator.manual_seed(settings.seed)
    loss_by_library = objective.loss(library_copy, training.Batch(x, y, outliers=x[:0])).detach()

torch.testing.assert_close(loss_by_hand, loss_by_library)

clean_loss = F.cross_entropy(models.logits(natural_network, x, device="cpu"), y)

# %% tags=["hide-input"]
plots.say(
    f"With a budget of {255 * settings.epsilon:.3g}/255, the loss is {loss_by_hand:.4f} by hand, "
    f"and {loss_by_library:.4f} from the library. On the clean batch, in evaluation mode, it is "
    f"{clean_loss:.4f}."
)

# %% [markdown]
# ## Run it
#
# `retrain` repeats that step over many batches, and gives us a robust network. We measure the two
# accuracies of each network.

# %%
longer = lab.replace(tuning_steps=settings.robust_steps)
networks = {"natural": natural_network, "robust": longer.retrain(objective)}
test = lab.task.test.draw(settings.pgd_samples)  # the same images for every seed
seed_and_device = {"seed": settings.seed, "device": settings.device}


def accuracy(model, inputs):
    """The share of the test images, or of attacked copies of them, that the model gets right."""
    answers = models.logits(model, inputs, device=settings.device).argmax(dim=1)
    return (answers == test.labels).float().mean()


def pgd_accuracy(model, *, steps=20, budget=settings.epsilon):
    """The accuracy under an attack on this model: by default, PGD-20."""
    attacked = attacks.pgd(
        model, test.inputs, test.labels, epsilon=budget, steps=steps, **seed_and_device
    )
    return accuracy(model, attacked)


# %% tags=["hide-input"]
for name, model in networks.items():
    plots.say(
        f"The {name} network: {accuracy(model, test.inputs):.0%} clean, "
        f"{pgd_accuracy(model):.0%} under PGD-20."
    )

# %% [markdown]
# We can see what each network relies on. The gradient of its loss shows which pixels would change
# its mind.

# %%
images = as_floats(test.inputs[:10]).clone().requires_grad_()

gradients = {}
for name, model in networks.items():
    loss = F.cross_entropy(model(images), test.labels[:10])
    gradients[name] = torch.autograd.grad(loss, images)[0]

# %% tags=["hide-input"]
pictures = {"Input": images}
for name, gradient in gradients.items():
    largest = gradient.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30)
    pictures[name] = 0.5 + gradient / (2 * largest)
plots.show(
    plots.gallery(pictures),
    "Each network's input gradient, where grey is zero. Look at whether it follows the object, or "
    "is scattered like noise.",
)

# %% [markdown]
# ### The gain
#
# Given a `training_epsilon`, `experiments.systems` hardens each detector's own network, and fits
# the detector and its threshold again. Outliers stay clean in training. The detectors are the
# paper's six, unless the parameter `methods` names others.
#
# We attack them with `song.attack_table`, as in the last chapter. It is slow, so we wrap it in
# `experiments.cached`, which keeps each table on disk. If you ran that chapter with the same
# settings, the natural systems' table is there already.

# %%
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
training_budgets = {"natural": 0, "robust": settings.epsilon}
attack_sets = {name: samples.inputs for name, samples in lab.attack_sets.items()}
attack_table = experiments.cached(song.attack_table)

tables = []
for kind, budget in training_budgets.items():
    under_attack = attack_table(
        experiments.systems(lab, six, training_epsilon=budget),
        attack_sets,
        num_classes=len(lab.task.train.classes),
        epsilon=settings.epsilon,
        steps=settings.steps,
        lambdas=settings.attack_lambdas,
        resamples=settings.resamples,
        **seed_and_device,
    )
    tables.append(under_attack.assign(training=kind))
gain = pd.concat(tables)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(lab.labelled(gain), "ow_tsr", rows="detector", split="training"),
    "The end-to-end attack's success. The autoencoder and Deep SVDD are unchanged: only the "
    "classifier behind them is robust.",
)

# %% [markdown]
# ### The price
#
# Now the same systems with no attacker, in the `song.detection_table` of
# [Six detectors](six_detectors.ipynb). Only those that read the classifier can have changed.
# `song.pgd_accuracy_table` adds the check that each one's training worked. Its source is folded
# under the call, and can be pasted into a cell and changed.

# %%
with_classifier = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]
id_test = lab.task.test.draw(2 * settings.test_samples)
ood_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
detection_table = experiments.cached(song.detection_table)
pgd_accuracy_table = experiments.cached(song.pgd_accuracy_table)

tables = []
for kind, budget in training_budgets.items():
    systems = experiments.systems(lab, with_classifier, training_epsilon=budget)
    detection = detection_table(
        systems, id_test, ood_sets, resamples=settings.resamples, device=settings.device
    )
    robustness = pgd_accuracy_table(systems, test, epsilon=settings.epsilon, **seed_and_device)
    tables.append(pd.concat([detection, robustness]).assign(training=kind))
price = pd.concat(tables)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.pgd_accuracy_table)

# %% tags=["hide-input"]
results = lab.labelled(price)
plots.show(
    plots.matrix(results, "fpr", rows="detector", split="training"),
    "The FPR on clean OOD images, with no attacker.",
)
summary = ["accuracy", "pgd_accuracy", "mean_fpr"]
plots.table(results, summary, by="detector", split="training")

# %% [markdown]
# To see why, we can draw the features. **t-SNE** lays points out in the plane so that neighbours
# stay neighbours. It distorts everything else, so `song.mixing_table` also puts a number on it: how
# often a vote of the ten nearest points tells ID from OOD, where 50% is guessing. Its source is
# folded too, ready to be pasted and changed.

# %%
mixing_table = experiments.cached(song.mixing_table)

id_inputs = lab.task.test.draw(settings.test_samples).inputs
mixing = mixing_table(networks, id_inputs, ood_sets, **seed_and_device)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.mixing_table)

# %% tags=["hide-input"]
results = lab.labelled(mixing)
plots.show(plots.embedding(results), "Look at how far the black ID points mingle with the others.")
plots.table(results, "separability", by="training")

# %% [markdown]
# Do not expect the demo's features to mix: they may even move apart. A likely reason is that a
# digit is told from other images by bold strokes, which a robust network keeps. Photographs have
# faint patterns to lose, and the recorded runs below show the mixing on them.
#
# ### Everything in between
#
# The paper compares two networks. But the training budget is a dial, so we turn it, and keep the
# attacker's budget fixed. The detector is the maximum softmax, unless `methods` names others. We
# leave noise out of the attack, as it plays no part in the means.

# %%
systems_by_budget = {}
for share in sorted(settings.training_shares):
    budget = share * settings.epsilon
    systems_by_budget[budget] = experiments.systems(lab, ["msp"], training_epsilon=budget)

not_noise = {name: inputs for name, inputs in attack_sets.items() if data.is_natural(name)}
tradeoff_options = {
    "pgd_test": test,
    "attack_sets": not_noise or attack_sets,
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "resamples": settings.resamples,
    **seed_and_device,
}
tradeoff_table = experiments.cached(beyond.tradeoff_table)
curve = tradeoff_table(systems_by_budget, id_test, ood_sets, **tradeoff_options)

# %% [markdown]
# `beyond.tradeoff_table` only joins three tables that you have met. To change the experiment, paste
# it into a cell, edit it, and call your copy.

# %% tags=["source", "remove-input"]
plots.source(beyond.tradeoff_table)

# %% tags=["hide-input"]
results = lab.labelled(curve)
along_the_curve = {"by": "training_epsilon", "split": "detector"}
plots.show(
    plots.scatter(results, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "Each point is labelled with its training budget. The bottom left corner is best, and a line "
    "that runs down and to the right is a trade-off.",
)
plots.table(results, [*summary, "mean_ow_tsr"], **along_the_curve)

# %% [markdown]
# Do not expect a tidy curve from the demo: it may double back, along either axis. Each point is one
# small network, briefly trained on digits and attacked from a few images, so chance plays a large
# part. The recorded curve below is a mean over seeds, on photographs.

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
natural_records = experiments.against_paper("attack").assign(training="natural")
robust_records = experiments.against_paper("robust-attack").assign(training="robust")
attack_records = pd.concat([natural_records, robust_records])
plots.show(
    plots.matrix(attack_records, "ow_tsr", rows="detector", split="training"),
    "OW-TSR before and after adversarial training: Tables 3 and 4 beside the recorded runs.",
)

# %% [markdown]
# Table 4 also gives an FPR under attack that is often *below* the clean FPR of Table 5. That is no
# sign of robustness: leaving the image alone is a legal attack. Our worst FPR counts it.

# %% tags=["hide-input"]
rates = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(robust_records, rates, by="detector")

# %% tags=["hide-input"]
recorded = experiments.against_paper("mixing")
plots.show(plots.embedding(recorded), "Our version of the paper's Fig. 2, from the recorded runs.")
plots.table(recorded, "separability", by="training")

# %% tags=["hide-input"]
recorded = experiments.against_paper("tradeoff")
plots.show(
    plots.scatter(recorded, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "The recorded runs as the training budget grows. The paper has no such curve.",
)
plots.table(recorded, [*summary, "mean_ow_tsr"], **along_the_curve)

# %% [markdown]
# ## What held
#
# Our runs show the trade-off. Adversarial training cuts the attack's success for every detector,
# mixes the ID and OOD features, and makes the detectors that read the logits far worse on clean
# inputs. Mahalanobis loses least. No point of the curve is free: on every seed, each rise in the
# training budget lowers the attack's success and raises the clean FPR. One half of the paper's
# Table 4 is missing, though: our attacked images are still nearly all accepted, and fail only to
# reach their class.
#
# **The verdicts are inconclusive all the same.** Our robust network is much less accurate than our
# natural one, so these runs cannot say how much of the price is for robustness, and how much for
# that. And our Tiny-ImageNet classifier is weak: both of its detectors already accept nine in ten
# photographs, so their FPR has only a few points to rise.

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
#
# The library calls that system `"attacked-exposure"`. This comparison is about Outlier Exposure,
# whatever `methods` names.

# %%
natural_exposure = {"outlier-exposure": experiments.pipeline(lab, "outlier-exposure")}
robust_exposure = {
    method: experiments.pipeline(lab, method, training_epsilon=settings.epsilon)
    for method in ["outlier-exposure", "attacked-exposure"]
}
exposure_by_budget = {0.0: natural_exposure, settings.epsilon: robust_exposure}
remedies = tradeoff_table(exposure_by_budget, id_test, ood_sets, **tradeoff_options)

# %% tags=["hide-input"]
kinds = ["robust" if budget else "natural" for budget in remedies["training_epsilon"]]
results = lab.labelled(remedies.assign(training=kinds))
plots.table(results, [*summary, "mean_ow_tsr"], by="detector", split="training")

# %% [markdown]
# And in the recorded runs:

# %% tags=["hide-input"]
usual_records = pd.concat([experiments.against_paper("robust"), attack_records])
exposure_records = usual_records.query("detector == 'outlier-exposure'")
recorded = pd.concat([exposure_records, experiments.against_paper("attacked-outliers")])
recorded = recorded.query("source != 'Paper'")
plots.table(recorded, [*summary, "mean_ow_tsr"], by="detector", split="training")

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
compared = {"Trained on one step": hasty, "As above": networks["robust"]}

under_one_step = {name: pgd_accuracy(model, steps=1) for name, model in compared.items()}
under_twenty = {name: pgd_accuracy(model, steps=20) for name, model in compared.items()}

# %% tags=["hide-input"]
for name, model in compared.items():
    plots.say(
        f"{name}: {accuracy(model, test.inputs):.0%} clean, {under_one_step[name]:.0%} under one "
        f"step, {under_twenty[name]:.0%} under twenty."
    )

# %% [markdown]
# Whether it fails depends on the data, the budget and the length of training. The sign is a wide
# gap between the last two numbers.
#
# ## Exercises
#
# **1. Predict, then run.** Keep the natural network's threshold for the maximum softmax, and use
# it on the robust network's scores. How much ID data is accepted?

# %% tags=["hide-cell", "solution"]
from oodlib import detectors

natural_detector = detectors.MaxSoftmax(networks["natural"], device=settings.device)
robust_detector = detectors.MaxSoftmax(networks["robust"], device=settings.device)
natural_detector.calibrate(lab.task.validation.inputs)
kept = (robust_detector.score(test.inputs) <= natural_detector.threshold).float().mean()
plots.say(f"{kept:.0%}, where 95% was meant. A threshold belongs to one network.")

# %% [markdown]
# **2. Change the code.** Attack the robust network with twice the budget that it was trained
# for. How much of its robustness is left?

# %% tags=["hide-cell", "solution"]
at_budget = pgd_accuracy(networks["robust"])
at_twice = pgd_accuracy(networks["robust"], budget=min(1, 2 * settings.epsilon))
plots.say(f"Its accuracy is {at_budget:.0%} at the budget, and {at_twice:.0%} at twice that.")

# %% [markdown]
# **3. An open question.** Why not have both: a natural network to detect, and a robust one to
# classify? Which of the attacker's two goals does that make hard, and when would it be enough?
