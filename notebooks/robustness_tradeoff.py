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
# **Training a network against an attack blunts that attack. What does it cost on the days when
# nobody attacks?**
#
# In this chapter you will write one step of such training, and check that it works. Then you will
# measure what it gains under attack, and what it loses in ordinary detection. It assumes that you
# have read [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
attack_sets = None  # those of them to attack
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
    attack_sets=attack_sets,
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

# %%
import copy

import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import attacks, data, detectors, experiments, models, training
from oodlib.experiments import beyond, song


def as_floats(x):
    """Images as a network takes them, in [0, 1]."""
    return x / 255 if x.dtype == torch.uint8 else x


natural_network = lab.vanilla()  # an ordinary classifier
batch = lab.task.train.draw(16, seed=settings.seed)
x, y = as_floats(batch.inputs), batch.labels
seed_and_device = {"seed": settings.seed, "device": settings.device}

# %% tags=["hide-input"]
fooling = attacks.pgd(natural_network, x, y, epsilon=settings.epsilon, steps=20, **seed_and_device)
answers = models.logits(natural_network, fooling, device=settings.device).argmax(dim=1)
plots.show(
    plots.gallery({"Clean": x, "Attacked": fooling}, under=[batch.classes[i] for i in answers]),
    "Training images, before and after an attack. Under each is an ordinary classifier's answer "
    f"to the attacked one. No pixel has moved by more than ε = {settings.epsilon:.3g}, on a scale "
    "from 0 to 1. The paper uses photographs, and the much smaller ε = 8/255.",
)

# %% [markdown]
# ## The idea
#
# An attacker may change each pixel of an image by at most a [budget](../book/glossary.md#budget)
# $\varepsilon$. [Projected gradient descent](../book/glossary.md#pgd) (PGD) searches within that
# budget for a change $\delta$ that makes the network wrong.
#
# [Adversarial training](../book/glossary.md#adversarial-training)
# ([Madry et al.](https://arxiv.org/abs/1706.06083)) attacks every training batch in this way, and
# trains on the result. It fits the weights $\theta$ of the network $f$ to the worst case of the
# cross-entropy loss, CE:
#
# $$\min_\theta \; \underset{(x, y)}{\text{mean}} \;
#   \max_{\lVert \delta \rVert_\infty \le \varepsilon}
#   \mathrm{CE}\big(f_\theta(x + \delta), y\big).$$
#
# We call a network that is trained in this way [robust](../book/glossary.md#robust-network), and an
# ordinary one [natural](../book/glossary.md#natural-network).

# %% [markdown]
# ### Why it might harm detection
#
# A natural network uses every pattern that helps it to classify, however faint. A robust network
# learns to ignore the faint ones, because an attacker can forge them.
#
# But those patterns may also be what tells the [in-distribution](../book/glossary.md#id) (ID)
# images, which the network was built for, from [out-of-distribution](../book/glossary.md#ood) (OOD)
# ones. If so, a [detector](../book/glossary.md#detector) that reads a robust network has less to go
# on. [Song et al.](https://arxiv.org/abs/2007.04391) find that detection does get worse, and this
# chapter repeats their test.

# %% [markdown]
# ## Build it
#
# The formula has an inner maximum and an outer minimum, and so does each step of training. We take
# one such step by hand, starting from the natural network, on the small batch `x` with labels `y`.
#
# ### What the attack climbs
#
# The inner maximum looks for the $\delta$ with the largest loss. But on an image that the network
# is sure of, the cross-entropy rounds to zero, and its gradient is lost. So we climb the *margin*
# $m$ instead, by which the [logits](../book/glossary.md#logits) $z_c$ of the wrong classes lead
# that of the true class $y$:
#
# $$m = \log \sum_{c \ne y} e^{z_c} - z_y.$$
#
# Since $\mathrm{CE} = \log(1 + e^m)$, the two rise together. Their gradients have the same signs,
# and PGD uses only the signs.


# %%
def margin(logits, y):
    """m for each image: above 0, the true class has less than half of the probability."""
    true_class = y[:, None]
    others = logits.scatter(1, true_class, -torch.inf)
    return others.logsumexp(dim=1) - logits.gather(1, true_class)[:, 0]


# %% [markdown]
# ### The inner maximum
#
# The loop is that of [The end-to-end attack](end_to_end_attack.ipynb), with two changes: it goes
# uphill, and it starts at a random point within the budget. Training can afford only a few steps on
# each batch. We make them long enough to cross the budget from side to side, which is a distance of
# $2 \varepsilon$, but keep each one between $0.25 \, \varepsilon$ and $1.25 \, \varepsilon$.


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
# ### The outer minimum
#
# The outer minimum is an ordinary training step, taken on the attacked batch. We put the network in
# evaluation mode during the attack. Otherwise its batch normalisation would update its statistics
# on every image that the attack tries.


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
# ### Compare with the library
#
# In the library, this loss is `training.Adversarial`. From the same weights and the same random
# start it must equal ours, and `assert_close` stops the notebook if it does not. Each side gets its
# own copy of the network, and `fork_rng` puts the random state back afterwards.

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
    f"On the attacked batch, the loss is {loss_by_hand:.3f} by hand, and {loss_by_library:.3f} "
    f"from the library. On the clean batch, in evaluation mode, it is {clean_loss:.3f}."
)

# %% [markdown]
# ## Run it
#
# ### Did the training work?
#
# `retrain` starts from the natural network and repeats that step on `robust_steps` batches, which
# gives us a robust network. We judge each network by two numbers: its accuracy on clean test
# images, and its **PGD-20 accuracy**, on the same images after 20 steps of PGD.

# %%
longer = lab.replace(tuning_steps=settings.robust_steps)
networks = {"natural": natural_network, "robust": longer.retrain(objective)}
test = lab.task.test.draw(settings.pgd_samples)  # the same images for every seed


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


under_pgd_20 = {name: pgd_accuracy(model) for name, model in networks.items()}

# %% tags=["hide-input"]
for name, model in networks.items():
    plots.say(
        f"The {name} network gets {accuracy(model, test.inputs):.0%} of the clean images right, "
        f"and {under_pgd_20[name]:.0%} under PGD-20."
    )

# %% [markdown]
# ### What each network relies on
#
# The gradient of the loss with respect to an image shows which pixels would change the network's
# mind. We can draw it as a picture.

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
    "Each network's gradient, scaled to be visible, where grey is zero. Look at whether it "
    "gathers on the object, or is scattered over the whole image.",
)

# %% [markdown]
# ### The gain: fewer attacks succeed
#
# Now we put a detector in front of each classifier. We use the [six detectors](six_detectors.ipynb)
# of the paper, unless you name others in the parameter `methods`. Given a `training_epsilon`,
# `experiments.systems` trains each one's classifier adversarially, and then fits the detector and
# its [threshold](../book/glossary.md#threshold) again. Any [outliers](../book/glossary.md#outliers)
# in that training stay clean.
#
# We attack both kinds of system with `song.attack_table`, as in the last chapter. An attack
# succeeds if an OOD image is accepted *and* gets the class that the attacker chose. The share of
# such images is the [open-world targeted success rate](../book/glossary.md#ow-tsr) (OW-TSR).
#
# In the `demo` [profile](../book/glossary.md#profile), the attacker starts from drawings, which
# have the same black background as the digits. Do not expect the same gain from the surfaces or the
# faces. A network that trains on attacked digits sees nothing like them, and an attack that starts
# there can even become easier.

# %%
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
training_budgets = {"natural": 0, "robust": settings.epsilon}
to_attack = {name: samples.inputs for name, samples in lab.attack_sets.items()}
attack_table = experiments.cached(song.attack_table)  # it is slow, so keep its tables on disk

tables = []
for kind, budget in training_budgets.items():
    under_attack = attack_table(
        experiments.systems(lab, six, training_epsilon=budget),
        to_attack,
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
    "The attack's success, where lighter is better for the defender. The autoencoder and Deep "
    "SVDD are not retrained, so their gain comes from the robust classifier behind them.",
)

# %% [markdown]
# ### The price: more OOD images get through
#
# Next we take the attacker away, and measure the [false positive rate](../book/glossary.md#fpr)
# (FPR), the share of clean OOD images that are accepted. Only the four detectors that read the
# classifier can have changed. `song.pgd_accuracy_table` adds a check that each one's adversarial
# training worked.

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
    "The FPR on clean OOD images. Look for cells that are darker after adversarial training, "
    "and for a detector that hardly changes.",
)

# %% tags=["hide-input"]
summary = ["accuracy", "pgd_accuracy", "mean_fpr"]
plots.table(results, summary, by="detector", split="training")

# %% tags=["hide-input"]
mean_fprs = price.query("metric == 'mean_fpr'")
by_training = mean_fprs.pivot(index="detector", columns="training", values="value")
if not by_training.empty:  # sets of noise have no mean
    rises = by_training["robust"] > by_training["natural"]
    plots.say(
        f"In this run, adversarial training raises the mean FPR of {rises.sum()} of the "
        f"{len(rises)} detectors. Averaged over them all, it takes the FPR from "
        f"{by_training['natural'].mean():.0%} to {by_training['robust'].mean():.0%}."
    )

# %% [markdown]
# ### Where the price comes from
#
# The paper's explanation is that adversarial training mixes ID images with OOD ones inside the
# network. To test it, we draw the [features](../book/glossary.md#features) that each network
# computes for ID and OOD images. They have many dimensions, so we use **t-SNE**, a method that lays
# points out in the plane so that neighbours stay neighbours.
#
# It distorts everything else, so `song.mixing_table` also gives a number that does not depend on
# the picture. It lets each point's ten nearest neighbours vote on whether that point is ID or OOD,
# and counts how often they are right. If the two kinds were fully mixed, that would be 50%.

# %%
mixing_table = experiments.cached(song.mixing_table)

id_inputs = lab.task.test.draw(settings.test_samples).inputs
mixing = mixing_table(networks, id_inputs, ood_sets, points=40, **seed_and_device)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.mixing_table)

# %% tags=["hide-input"]
results = lab.labelled(mixing)
plots.show(
    plots.embedding(results),
    "Each point is one image. Look at how far the black ID points mingle with the others.",
)

# %% tags=["hide-input"]
separability = mixing.query("metric == 'separability'").set_index("training")
if not separability.empty:  # too few images cannot vote
    natural, robust = separability.loc["natural"], separability.loc["robust"]
    if robust["high"] < natural["low"]:
        reading = "So the robust features are the more mixed, as the paper leads us to expect."
    else:
        reading = "So this run gives no clear sign of the mixing that the paper describes."
    plots.say(
        f"The vote is right for {natural['value']:.1%} of the images on the natural network, and "
        f"for {robust['value']:.1%} on the robust one. {reading}"
    )

# %% [markdown]
# **The demo does not show the mixing.** The likely reason is that a digit has few faint patterns to
# lose. It is a bold white stroke on black, so the robust network can keep nearly all that the
# natural one used, and it stays nearly as accurate. Photographs are full of faint patterns, and the
# recorded runs below do show their features mixing.

# %% [markdown]
# ### Everything in between
#
# The paper compares just two networks, a natural one and a robust one. But we can train with any
# budget in between, while the attacker's budget stays fixed, and so trace a curve of gain against
# price.
#
# The detector here is Agnostophobia, unless `methods` names others. We measure the gain and the
# price on the same sets, those that we attacked above. The means leave out any set of noise, so we
# need not attack those again.

# %%
systems_by_budget = {}
for share in sorted(settings.training_shares):
    budget = share * settings.epsilon
    systems_by_budget[budget] = experiments.systems(lab, ["agnostophobia"], training_epsilon=budget)

not_noise = {name: inputs for name, inputs in to_attack.items() if data.is_natural(name)}
curve = experiments.cached(beyond.tradeoff_table)(
    systems_by_budget,
    id_test,
    {name: ood_sets[name] for name in to_attack},
    pgd_test=test,
    attack_sets=not_noise or to_attack,
    epsilon=settings.epsilon,
    steps=settings.steps,
    lambdas=settings.attack_lambdas,
    resamples=settings.resamples,
    **seed_and_device,
)

# %% [markdown] tags=["no-slide"]
# `beyond.tradeoff_table` only joins three tables that you have met. To change the experiment, paste
# it into a cell, edit it, and call your copy.

# %% tags=["source", "remove-input"]
plots.source(beyond.tradeoff_table)

# %% tags=["hide-input"]
results = lab.labelled(curve)
along_the_curve = {"by": "training_epsilon", "split": "detector"}
plots.show(
    plots.scatter(results, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "Each point is one network, labelled with its training budget. The bottom left corner is "
    "best, and a line that runs down and to the right is a trade-off.",
)

# %% tags=["hide-input"]
plots.table(results, [*summary, "mean_ow_tsr"], **along_the_curve)

# %% [markdown]
# In the demo, the first half of the budget buys most of the gain, and the second half brings most
# of the price. With another seed, the first half can be so cheap that the FPR does not rise at all.
#
# This curve covers only the drawings, so its FPRs differ from the means in the earlier table. On
# the surfaces and faces, the FPR can swing widely from one seed to the next, because this
# detector's training has asked nothing about them.

# %% [markdown]
# ## Against the paper
#
# The results below are [records](../book/glossary.md#record) of longer runs on real photographs.
# The paper trains a large network, WRN-28-10, against PGD from scratch. We
# [fine-tune](../book/glossary.md#fine-tuning) a small one against three steps of PGD, so read our
# accuracies before our detection rates. The `thorough` run trains on the whole of CIFAR-10, and
# tests on photographs that are [shrunk in two ways](resize_artefact.ipynb). The `laptop` runs train
# briefly, on reduced copies of the sets (see [Data](../book/data.md)).
#
# A robust network is less accurate than a natural one, and that alone could harm its detection. So
# the `thorough` run has a control, which the paper lacks. The **matched** network is a natural one,
# trained for just long enough to be as accurate as the robust one. The match holds for ODIN and
# Mahalanobis. The other two detectors fine-tune that network, which makes it more accurate again.

# %% tags=["hide-input"]
recorded = experiments.against_paper("robust", strongest=True)
plots.describe_records(recorded)
plots.table(recorded, summary, by="detector", split="training")

# %% [markdown]
# ### The recorded price
#
# The figure breaks the robust networks' mean FPRs down by set.

# %% tags=["hide-input"]
plots.show(
    plots.matrix(recorded.query("training == 'robust'"), "fpr", rows="detector"),
    "The clean FPR after adversarial training: Tables 5 (CIFAR-10) and 7 (Tiny-ImageNet) of the "
    "paper, beside the recorded runs.",
)

# %% [markdown]
# ### The recorded gain
#
# Here is the same attack as above, on the natural systems and then on the robust ones.

# %% tags=["hide-input"]
on_natural = experiments.against_paper("attack").assign(training="natural")
on_robust = experiments.against_paper("robust-attack").assign(training="robust")
all_attack_records = pd.concat([on_natural, on_robust])
same_runs = recorded[["source", "task"]].drop_duplicates()
attack_records = all_attack_records.merge(same_runs)
robust_records = attack_records.query("training == 'robust'")
plots.show(
    plots.matrix(attack_records, "ow_tsr", rows="detector", split="training"),
    "The OW-TSR before and after adversarial training: Tables 3 and 4 of the paper, beside the "
    "recorded runs.",
)

# %% [markdown]
# ### Can an attack lower the FPR?
#
# The paper's Table 4 also gives an FPR under attack, which is often *below* the clean FPR of its
# Table 5. That is no sign of robustness, because an attacker who only wants an image accepted can
# leave it alone. So we also report the *worst FPR*, which counts an image that was accepted with no
# change, or after any of the attacks. A dash marks a number that the paper's Tables 4 and 5 do not
# give.

# %% tags=["hide-input"]
table_5 = recorded.query("source == 'Paper' and task == 'cifar10' and training == 'robust'")
before_attack = table_5.query("metric == 'mean_fpr'").assign(metric="mean_clean_fpr")
rates = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(pd.concat([robust_records, before_attack]), rates, by="detector")

# %% [markdown]
# ### The recorded features
#
# The paper argues from a picture alone. The table beneath ours puts a number on the mixing, as it
# did above: the nearer to 50%, the more mixed the features are.

# %% tags=["hide-input"]
recorded = experiments.against_paper("mixing", strongest=True)
plots.show(plots.embedding(recorded), "Our version of the paper's Fig. 2, from the recorded runs.")

# %% tags=["hide-input"]
plots.table(recorded, "separability", by="training")

# %% [markdown]
# ### The recorded curve
#
# Each point on this curve is a network that was trained with a larger budget than the last. Here
# the detector scores by a plain classifier's confidence.

# %% tags=["hide-input"]
recorded = experiments.against_paper("tradeoff")
plots.show(
    plots.scatter(recorded, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "The recorded runs as the training budget grows. The paper has no such curve.",
)

# %% tags=["hide-input"]
plots.table(recorded, [*summary, "mean_ow_tsr"], **along_the_curve)

# %% [markdown]
# ## What held
#
# **The trade-off is real.** Adversarial training cuts the attack's success against every detector,
# to a mean of between 16% and 29%. It also mixes the ID and OOD features, and raises the clean FPR
# of all four detectors that read the classifier. Along the recorded curve, each rise in the
# training budget lowers the attack's success and raises the clean FPR.
#
# **Much of the price also comes without robustness.** On aliased photographs, ODIN's FPR rises from
# 29% to 87%, but the matched network already has 77%. Against that control, all four detectors
# still do worse with every seed, by 6 to 34 points. We had asked that three of them lose 10 points
# or more. Two seeds meet that limit and the third does not, so the paper's claim is
# [inconclusive](../book/glossary.md#inconclusive): the direction is clear, but the size is too
# close to call.
#
# On antialiased photographs only Outlier Exposure loses so much, and for Mahalanobis the seeds
# disagree even on the sign. Training briefly is only one way to lose accuracy, so another control
# could divide the price differently.
#
# **The detectors themselves do not become robust.** In the paper's Table 4, most reject about four
# in ten of the attacked images. Ours that read the logits still accept nearly all of them, and the
# attack fails only because the images do not reach their class. The claim about that table asks for
# both halves, and so it does not hold.
#
# The verdict on Tiny-ImageNet is inconclusive because our classifier is weak there. Both of its
# detectors already accept nine in ten photographs, so their FPR has little room to rise.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="robustness_tradeoff"))

# %% [markdown]
# ## The two papers meet
#
# The remedy of [Abbasi et al.](https://arxiv.org/abs/1910.08650) is to train on outliers, and that
# of Song et al. is to train on attacks. The robust Outlier Exposure above does both. But only its
# ID images are attacked in training, while the attacker starts from OOD ones. Would it ease the
# trade-off to attack the outliers too, each towards the class that it is nearest to?
#
# That loss is `training.Adversarial(objective, attack_outliers=True)`, and the table shows its
# recorded runs. To try it in every experiment on this page, set `methods` to
# `"outlier-exposure, attacked-exposure"`.

# %% tags=["hide-input"]
variant = experiments.against_paper("attacked-outliers")
usual = pd.concat([experiments.against_paper("robust"), all_attack_records])
is_comparable = (usual["detector"] == "outlier-exposure") & usual["source"].isin(variant["source"])
recorded = pd.concat([usual[is_comparable], variant])
plots.table(recorded, [*summary, "mean_ow_tsr"], by="detector", split="training")

# %% [markdown]
# **It does not help at our scale.** The two robust networks are alike in clean FPR and in OW-TSR.
# But they were fine-tuned only briefly, from a network that can barely tell clean outliers from ID
# data, so longer training may give another answer.

# %% [markdown]
# ## Break it
#
# One PGD step on each batch is far cheaper than several. But a network can learn to make that one
# gradient misleading, without becoming any harder to fool. This is called
# [masking the gradients](../book/glossary.md#masked-gradients), and the training loss does not
# reveal it. So always test with more steps than you trained on.
#
# We train a network on one step, and attack it with one and with twenty. Whether it masks its
# gradients depends on the data, the budget and the length of training. The sign is a high accuracy
# under one step, and almost none under twenty.

# %%
hasty = longer.retrain(training.Adversarial(epsilon=settings.epsilon, steps=1))
compared = {"one-step": hasty, "robust": networks["robust"]}

under_pgd_1 = {name: pgd_accuracy(model, steps=1) for name, model in compared.items()}
under_pgd_20["one-step"] = pgd_accuracy(hasty)

# %% tags=["hide-input"]
for name, model in compared.items():
    plots.say(
        f"The {name} network gets {accuracy(model, test.inputs):.0%} of the clean images right, "
        f"{under_pgd_1[name]:.0%} after one step of PGD, and {under_pgd_20[name]:.0%} after twenty."
    )
if under_pgd_20["one-step"] > under_pgd_1["one-step"] / 2:
    plots.say(
        "So this run shows no masking: the one-step network keeps most of its accuracy under the "
        "longer attack. Its training is brief and starts each attack at a random point, and both "
        "make masking less likely."
    )

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** A team replaces its natural classifier with a robust one, and forgets to
# calibrate its detector again. The detector scores by low confidence, and its threshold was set to
# accept 95% of ID images. Will it now accept more of them, or fewer?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
natural_detector = detectors.MaxSoftmax(networks["natural"], device=settings.device)
old_threshold = natural_detector.calibrate(lab.task.validation.inputs).threshold
for name, model in networks.items():
    scores = detectors.MaxSoftmax(model, device=settings.device).score(test.inputs)
    kept = (scores <= old_threshold).float().mean()
    plots.say(f"On the {name} network, the old threshold accepts {kept:.0%} of the ID images.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It compares the images that the two networks were trained on, and how sure each could afford to
#   be.
# - It follows that change through the score to the threshold.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# A robust network is trained on images that it often gets wrong, so it learns to be less sure, even
# of clean ones. Its scores are higher, and more ID images land above the old threshold. A threshold
# belongs to one network, and must be set again whenever that network changes.
#
# </details>

# %% [markdown]
# **2. Predict, then run.** Attack the robust network with half the budget that it was trained for,
# and with twice that budget. How much of its accuracy is left each time?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
for factor in [0.5, 1, 2]:
    budget = min(1, factor * settings.epsilon)
    left = pgd_accuracy(networks["robust"], budget=budget)
    plots.say(f"With a budget of {budget:.3g}, its PGD-20 accuracy is {left:.0%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which changes the training loss covers, and which it does not.
# - It asks what an attacker could do to any image with a budget of 0.5.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# Training covers every change within its budget, so a weaker attacker does worse. It promises
# nothing beyond that budget. At 0.5, an attacker can turn every image into the same flat grey, and
# then no classifier can do better than guess. "Robust" always means robust to one stated attacker.
#
# </details>

# %% [markdown]
# **3. Write the code.** For a linear classifier, the inner maximum needs no search. Let the labels
# $y$ be $+1$ and $-1$, and let the classifier be right when $y \, w^\top x > 0$. The attacker may
# move each feature by up to $\varepsilon$. Work out the move that lowers $y \, w^\top x$ the most,
# and replace each `...`.
#
# The cell after the check tries your attack on data with one bold feature, which is usually right,
# and a hundred faint ones. Which kind should a classifier trust?


# %% tags=["stub"]
def linear_worst_case(x, y, w, budget):
    """The worst inputs for the weights w. The shapes are x (n, d), y (n,) and w (d,)."""
    gradient = ...  # 1. of y w·x with respect to x, for each input, with shape (n, d)
    move = ...  # 2. the change of each feature, within the budget, that lowers y w·x the most
    return ...  # 3. the moved inputs; features are not pixels, so do not clip them


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_linear_worst_case(linear_worst_case):
    x = torch.tensor([[1.0, 1.0, 0.0], [1.0, 1.0, 0.0]])
    y = torch.tensor([1.0, -1.0])
    w = torch.tensor([2.0, -0.1, 1.0])
    exercises.expect(
        linear_worst_case(x, y, w, 0.5),
        [[0.5, 1.5, -0.5], [1.5, 0.5, 0.5]],
        "x = (1, 1, 0) with each label, w = (2, -0.1, 1) and a budget of 0.5",
        mistakes={
            "That move helps the classifier. Go the other way.": [
                [1.5, 0.5, 0.5],
                [0.5, 1.5, -0.5],
            ],
            "The worst direction depends on the label.": [[0.5, 1.5, -0.5], [0.5, 1.5, -0.5]],
            "Move each feature by the whole budget, whatever the size of its weight.": [
                [0.0, 1.05, -0.5],
                [2.0, 0.95, 0.5],
            ],
        },
    )


check_linear_worst_case(linear_worst_case)


# %% tags=["solution", "hide-cell"]
def linear_worst_case(x, y, w, budget):
    gradient = y[:, None] * w
    move = -budget * gradient.sign()
    return x + move


check_linear_worst_case.require(linear_worst_case)

# %% tags=["result", "hide-output"]
if check_linear_worst_case.passed:
    generator = torch.Generator().manual_seed(settings.seed)
    labels = torch.tensor([1.0, -1.0]).repeat(1000)
    bold = torch.where(torch.rand(2000, generator=generator) < 0.9, labels, -labels)
    faint = 0.25 * labels[:, None] + torch.randn(2000, 100, generator=generator)
    points = torch.column_stack([bold, faint])

    weights = {
        "every feature": torch.ones(101),
        "the bold feature alone": torch.cat([torch.ones(1), torch.zeros(100)]),
    }
    for name, w in weights.items():
        moved = linear_worst_case(points, labels, w, 0.5)
        clean = (labels * (points @ w) > 0).float().mean()
        attacked = (labels * (moved @ w) > 0).float().mean()
        plots.say(f"Trusting {name} gets {clean:.0%} right, and {attacked:.0%} under attack.")

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The attack lowers $y \, w^\top x$ by $\varepsilon \sum_i |w_i|$, so every feature that the
# classifier uses has a cost. Together, the faint features are more reliable than the bold one. But
# each is fainter than the budget, so the attacker can reverse them all. A robust classifier has to
# ignore them, and it pays for that on clean inputs.
#
# </details>

# %% [markdown]
# **4. An open question.** Why not have both: a natural network to detect, and a robust one to
# classify? Which of the attacker's two goals does that make hard, and when would that be enough?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It treats being accepted and reaching the target class separately, and says which network guards
#   each.
# - It says what happens to the clean FPR, and to the accuracy on ID images.
# - It gives one use in which any accepted OOD image does harm, and one in which only a chosen class
#   does.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** In adversarial training, when are the attacked images made?
#
# <details><summary>A. Once, against the natural network, before training begins</summary>
#
# **No.** The network would soon learn those particular images, and a fresh attack on its new
# weights would still succeed.
#
# </details>
# <details><summary>B. At every step, against the current weights</summary>
#
# **Yes.** The worst case depends on the weights, so it must be found again as they change. That is
# why this training is so slow.
#
# </details>
# <details><summary>C. At test time only, to measure the PGD-20 accuracy</summary>
#
# **No.** That attack only measures the result. A network that never trains on attacked images stays
# natural.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Adversarial training cuts a system's OW-TSR sharply. Does its detector now reject the
# attacked images?
#
# <details><summary>A. Perhaps not: they may be accepted, but with another class</summary>
#
# **Yes.** The OW-TSR counts only images that are accepted and reach the attacker's class. Read the
# FPR under attack to see whether the detector improved.
#
# </details>
# <details><summary>B. Yes, because the OW-TSR is the share that the detector accepts</summary>
#
# **No.** That share is the FPR under attack. The OW-TSR also requires the attacker's class, so it
# can be far lower.
#
# </details>
# <details><summary>C. Yes, because a robust network has learnt what OOD images look like</summary>
#
# **No.** Plain adversarial training uses only ID images. It teaches the network to keep its answer
# near them, and nothing about other inputs.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A network trained on one step of PGD is accurate under one step, and almost never right
# under twenty. What should you conclude?
#
# <details><summary>A. It is robust, and twenty steps give the attacker a larger budget</summary>
#
# **No.** More steps do not enlarge the budget. Every step is clipped back into the same limit, so
# they only search it better.
#
# </details>
# <details><summary>B. It is robust against one step, which is all that it needs</summary>
#
# **No.** The attacker chooses the number of steps. A defence is only as good as its result under
# the strongest attack within the budget.
#
# </details>
# <details><summary>C. It is not robust, and the one-step attack was too weak to show it</summary>
#
# **Yes.** Images that fool it exist within the budget. It has only learnt to hide them from a
# single gradient.
#
# </details>
