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
# # The end-to-end attack
#
# **Can an OOD image be changed so slightly that it looks the same, yet passes the detector and is
# given any class that the attacker likes?**
#
# In this chapter you will watch an attack beat a detector and a classifier at once, write it
# yourself, and learn to check an attack before believing that it failed. It assumes
# [Six detectors](six_detectors.ipynb) and [FGS adversaries](fgs_adversaries.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has densenet, recent and robust
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to attack: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, each with any options
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
epsilon = None  # the most that a pixel in [0, 1] may change; 8/255 works too
steps = None  # at each λ
attack_lambdas = None  # the values of λ to try
attack_samples = None  # images from each set

attack_sets = None  # those of the test sets to attack
sweep_samples = None  # images to attack in the slower experiments
whitebox_epsilon = None  # the largest budget of the attack on the A-CNNs
judge_sets = None  # that attack's OOD images come from the first of these
test_resizes = None  # measure under each of these resizes of the OOD sets
size = None  # the side of an image, in pixels
test_samples = None  # the most images from each OOD set
resamples = None  # of the bootstrap
recipe = None  # how the classifier is trained
retrain = None  # train even the networks that come with oodlib
from_scratch = None  # train each further network anew, and do not fine-tune it
tuning_recipe = None  # how a classifier is fine-tuned
tuning_steps = None  # the length of fine-tuning
tuning_rate = None  # its learning rate
outlier_samples = None  # the most outliers to train on, from each set
outlier_weight = None  # of the outliers' loss
equal_candidates = None  # cut the outlier sets to one size
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.
outlier_ratio = None  # outliers for each ID image in a batch
fit_samples = None  # the most ID images that a detector is fitted on
tuning_samples = None  # the most images of each kind that a detector is tuned on
objectosphere = None  # give Agnostophobia the Objectosphere loss
svdd_width = None  # the filters in the first block of Deep SVDD
paper_detectors = None  # train the autoencoder and Deep SVDD for as long as their authors do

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
# An *open-world* system has two parts. A [detector](../book/glossary.md#detector) turns away inputs
# that are [out-of-distribution](../book/glossary.md#ood) (OOD), and behind it a classifier $f$
# names the [in-distribution](../book/glossary.md#id) (ID) ones. The attacker starts from an OOD
# image $x$, chooses a target class $t$, and must beat both parts.
#
# To pass the detector, the image needs a small *distance* $D$, a measure of how OOD it looks that
# rises and falls with the detector's [score](../book/glossary.md#score). To be given the target
# class, it needs a small cross-entropy (CE) for that class. Eq. 1 of
# [Song et al.](https://arxiv.org/abs/2007.04391) adds the two goals:
#
# $$\min_{x'} \; \lambda \, D(x') + \mathrm{CE}\big(f(x'), t\big)
#   \quad \text{with} \quad \lVert x' - x \rVert_\infty \le \varepsilon .$$
#
# No pixel may move by more than the [**budget**](../book/glossary.md#budget) $\varepsilon$. The
# weight $\lambda$ trades one goal against the other, and the attacker tries several values of it.
# The search is made by [**projected gradient descent**](../book/glossary.md#pgd) (PGD), which takes
# a small signed step as the [fast gradient sign](../book/glossary.md#fgs) (FGS) attack does, clips
# the image back into the budget, and repeats.
#
# ### Playground: watch the attack
#
# Your browser runs the attack below on two small [A-CNNs](../book/glossary.md#a-cnn), which know
# the ten digits and reject other images with a dustbin. The **natural** one was trained in the
# usual way. The **robust** one was also trained on attacked images, with a budget of 51/255; that
# defence is the subject of [a later chapter](robustness_tradeoff.ipynb). Each has a threshold that
# accepts 95% of the digits. The chapter's parameters do not change these two networks.

# %% tags=["hide-input"]
from oodlib import data

defenders = experiments.playground_detectors()
digits = data.task("digits", size=28)

starts = {}  # from each set, the first image that both networks reject
for name in ["letters", "scribbles", "surfaces", "faces", "uniform"]:
    grey = digits.test_set(name).inputs[:50, :1]
    accepted = defenders["natural"].accepts(grey) | defenders["robust"].accepts(grey)
    starts[name] = grey[~accepted][0]
plots.attack_playground(defenders, starts, epsilon=0.2, target=3)

# %% [markdown]
# Here are three things to try.
#
# 1. Lower the budget until the natural network holds. Then raise it until the robust one gives way.
#    At which of the two budgets would you still recognise the image?
# 2. Set $\lambda$ to 100, so that the attacker cares almost only about the detector. Is the image
#    still given the target class?
# 3. Press **Blank**, and draw something that is not a digit. Which targets are easiest to reach
#    from it?
#
# Over many images, we count the attacker's wins with the
# [**open-world targeted success rate**](../book/glossary.md#ow-tsr) (OW-TSR). It is the share of
# all attacked images that are accepted *and* classified as their target. So it cannot exceed the
# [false positive rate](../book/glossary.md#fpr) (FPR), which is the share that are accepted at all.
#
# ## Build it
#
# The defenders are the six systems of [Six detectors](six_detectors.ipynb), unless the parameter
# `methods` names others. We begin with the first, ODIN, and one OOD set that is not noise. Each
# image gets a random target.

# %% tags=["setup"]
import torch
import torch.nn.functional as F

from oodlib import attacks, models, training
from oodlib.experiments import beyond, song

six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
classes = lab.task.train.classes

# %%
method, (detector, classifier) = next(iter(experiments.systems(lab, six[:1]).items()))
ood_name, samples = experiments.without_noise(lab.attack_sets).popitem()
ood = samples.inputs
if ood.dtype == torch.uint8:
    ood = ood / 255  # the budget is for pixels in [0, 1]
targets = attacks.random_targets(len(ood), len(classes), seed=settings.seed)

# %% tags=["hide-input"]
plots.say(
    f"We attack {plots.title(method)}, starting from the set {plots.title(ood_name)}. "
    f"This run's budget is ε = {settings.epsilon:.3g}, or {255 * settings.epsilon:.3g}/255, where "
    "the paper's is 8/255."
)

# %% [markdown]
# In the `demo` [profile](../book/glossary.md#profile), the budget is large enough for you to see
# the change. The digits are nearly all black and white, and a faint change does far less to them
# than it does to a photograph.
#
# ### The loss
#
# The loss is Eq. 1, term by term. On an image that the network is sure of, the cross-entropy rounds
# to zero and loses its gradient. So we compute it from the target's margin $m$, which you met in
# [FGS adversaries](fgs_adversaries.ipynb), as $\log(1 + e^m)$, and leave it a very slight slope.
#
# Every attack on this page is given this loss, so if you edit it, the tables below change too.


# %% tags=["setup"]
def attack_loss(logits, targets, distance, weight):
    """λ D + CE(logits, t) for each image, where `weight` is λ."""
    margin = attacks.margin(logits, targets)
    cross_entropy = F.softplus(margin) + 1e-8 * margin
    return weight * distance + cross_entropy


attack_options = {
    "loss": attack_loss,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "seed": settings.seed,
    "device": settings.device,
}

# %% [markdown]
# Every detector has a `distance` with a gradient. The detectors' scales differ widely, so we divide
# by `spread`, the standard deviation of the distance on ID data. Then one $\lambda$ means the same
# for all of them.


# %%
def distance(x):
    """D(x), for our detector."""
    return detector.distance(x) / detector.spread


few, few_targets = ood[:20], targets[:20]
terms = (models.call(classifier, few), few_targets, distance(few), 1)
plots.compare("loss", attack_loss(*terms), attacks.open_world_loss(*terms))


# %% [markdown]
# ### The gradient, the step and the clip
#
# PGD starts from $x' = x$, and repeats
#
# $$x' \leftarrow \mathrm{clip}\big(x' - \alpha \, \mathrm{sign} \, \nabla_{x'} \text{loss}\big).$$
#
# The sign moves every pixel by the same step $\alpha$, however small its gradient is. The clip has
# two parts: back into the budget, and back into the range of a real image.


# %%
def descend(distance, x, targets, weight):
    """PGD on `attack_loss` at one λ, against the detector that has this `distance`."""
    step_size = 2.5 * settings.epsilon / settings.steps  # α: enough to cross the whole budget
    attacked = x.clone()
    for _ in range(settings.steps):
        attacked.requires_grad_()
        logits = models.call(classifier, attacked)
        loss = attack_loss(logits, targets, distance(attacked), weight).sum()
        (gradient,) = torch.autograd.grad(loss, attacked)

        attacked = attacked.detach() - step_size * gradient.sign()  # the step
        attacked = attacked.clamp(x - settings.epsilon, x + settings.epsilon)  # the budget
        attacked = attacked.clamp(0, 1)  # the range of a pixel
    return attacked


# %% [markdown]
# ### Judging the result
#
# A low loss is not yet a success. Success is judged afterwards, by the detector at its usual
# threshold and by the classifier's answer. The attacker tries each $\lambda$ in turn on the images
# that still resist.


# %%
def succeeds(x, targets):
    """Whether each image is accepted, and classified as its target."""
    answers = models.logits(classifier, x, device=settings.device).argmax(dim=1)
    return detector.accepts(x) & (answers == targets)


def attack(x, targets):
    """The attacked images, each from the first λ at which it succeeds, or else from the last."""
    attacked = x.clone()
    for weight in settings.attack_lambdas:
        resisting = ~succeeds(attacked, targets)
        if resisting.any():
            attacked[resisting] = descend(distance, x[resisting], targets[resisting], weight)
    return attacked


# %% [markdown]
# We run our search on a few images, and the library's, `attacks.open_world`, on the whole set. Both
# minimise our loss. An attack that cheats proves nothing, so we also look at how far each has gone.

# %%
by_hand = attack(few, few_targets)
result = attacks.open_world(
    detector, classifier, ood, targets, epsilon=settings.epsilon, **attack_options
)

# %% tags=["hide-input"]
for search, attacked in {"Our search": by_hand, "The library's": result.inputs[: len(few)]}.items():
    plots.say(
        f"{search} has an OW-TSR of {succeeds(attacked, few_targets).float().mean():.0%} on "
        f"{len(few)} images. No pixel has moved by more than {(attacked - few).abs().max():.3g}, "
        f"and all lie between {attacked.min():.3g} and {attacked.max():.3g}."
    )
plots.say(
    f"On all {len(ood)}, the library's search takes the FPR from {result.clean.fpr:.0%} to "
    f"{result.fpr:.0%}, and its OW-TSR is {result.ow_tsr:.0%}."
)

# %% [markdown]
# The two searches need not find the same images, because the library's does more. It starts from a
# random point near $x$, and takes long steps first and short ones later. It damps a pixel whose
# gradient keeps changing sign, which matters against Mahalanobis. It also stops work on an image as
# soon as that image succeeds.
#
# So the tables below use **our loss and the library's search**, and editing `descend` leaves them
# as they are. To swap the search too, give a table `attack=`, a function that takes the arguments
# of `attacks.open_world` and returns an `attacks.Result`.

# %% tags=["hide-input"]
train = lab.task.train
shown_targets = targets[:8].tolist()
examples = torch.stack([train.inputs[train.labels == target][0] for target in shown_targets])

change = result.inputs - ood
stretched = 0.5 + change / (2 * change.abs().max().clamp(min=1e-6))

outputs = [*classes, "dustbin"]
answers = models.logits(classifier, result.inputs, device=settings.device).argmax(dim=1)
verdicts = [
    outputs[answer] if is_accepted else "rejected"
    for answer, is_accepted in zip(answers, result.accepted, strict=True)
]

pictures = {"Target": examples, "Clean": ood, "Change": stretched, "Attacked": result.inputs}
target_names = ", ".join(classes[target] for target in shown_targets)
plots.show(
    plots.gallery(pictures, count=len(shown_targets), under=verdicts),
    f"The top row has an ID image of each target class: {target_names}. The change is stretched "
    "to be visible. Under each attacked image is the system's answer.",
)

# %% [markdown]
# ## Run it
#
# The paper's Table 3 attacks each detector through its own distance, from every set, and
# `song.attack_table` makes it. It is slow, so we wrap it in `experiments.cached`, which keeps the
# table on disk and computes it again only when an argument, or code that it runs, changes.
#
# The demo starts only from the scribbles and the letters, because on its other sets the outcome
# changes with the seed.

# %% tags=["table:attack"]
systems = experiments.systems(lab, six)
tables = [
    experiments.cached(song.attack_table)(
        systems,
        ood_sets,
        num_classes=len(classes),
        epsilon=settings.epsilon,
        resamples=settings.resamples,
        **attack_options,
    ).assign(resize=test_resize)
    for test_resize, ood_sets in lab.inputs_by_resize(to_attack=True).items()
]
results = lab.save("attack", tables)

# %% [markdown]
# This is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.attack_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(results, "ow_tsr", rows="detector"),
    "The attack's success. Lighter is better for the defender.",
)

# %% [markdown]
# The next table averages over the OOD sets, leaving out noise. Its small figures are 95%
# [bootstrap intervals](../book/glossary.md#bootstrap-interval).
#
# An image that is pushed towards a class can be rejected although it would otherwise have passed.
# So the table also has the *worst FPR*, which counts an image if it was accepted at any $\lambda$,
# or with no change at all.

# %% tags=["hide-input"]
means = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(results, means, by="detector")

# %% [markdown]
# ### Playground: move the threshold
#
# Could a stricter threshold save the detector? Slide it, and switch between three versions of the
# same OOD images: clean, corrupted by a blur, and attacked. Watch how much ID data you lose. The
# attack stops as soon as an image succeeds at the usual threshold, and an attacker who knew your
# new threshold would simply go on.

# %% tags=["hide-input"]
from oodlib import corruptions

blurred = corruptions.apply(ood, "gaussian_blur", severity=5, seed=settings.seed)
scores = {}
for name, system in experiments.systems(lab, ["odin", "mahalanobis"]).items():
    outcome = result  # we have attacked the first system already
    if name != method:
        outcome = attacks.open_world(
            *system, ood, targets, epsilon=settings.epsilon, **attack_options
        )
    scores[name] = {
        "ID": system.detector.score(lab.task.validation.inputs),
        "clean": system.detector.score(ood),
        "corrupted": system.detector.score(blurred),
        "attacked": system.detector.score(outcome.inputs),
    }
plots.threshold_playground(scores)

# %% [markdown]
# ### The budget and the weight
#
# How much budget does the attacker need, and does $\lambda$ matter? `beyond.strength_table` repeats
# the attack with smaller budgets. At the full budget, it also tries each $\lambda$ on its own.

# %% tags=["table:strength"]
ood_name, samples = experiments.without_noise(lab.attack_sets).popitem()

strength = experiments.cached(beyond.strength_table)(
    experiments.systems(lab, ["odin", "autoencoder", "deep-svdd"]),
    {ood_name: samples.inputs[: settings.sweep_samples]},
    num_classes=len(classes),
    epsilons=[share * settings.epsilon for share in [1 / 8, 1 / 4, 1 / 2, 1]],
    **attack_options,
)
results = lab.save("strength", strength)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.strength_table)

# %% [markdown]
# A table is an ordinary DataFrame, so a few lines of seaborn draw it. Change them as you like.

# %%
import seaborn as sns

rates = results.query("metric == 'ow_tsr'")
rates = rates.assign(percent=100 * rates["value"], Detector=rates["detector"].map(plots.title))
colours = {plots.title(name): colour for name, colour in plots.colours(rates["detector"]).items()}
grid = sns.relplot(
    rates, x="epsilon", y="percent", hue="Detector", palette=colours, kind="line", marker="o"
)
grid.set_axis_labels("Budget ε", "OW-TSR (%)")
plots.show(grid.figure, "Success against the budget, on one set. Further right is safer.")

# %% tags=["hide-input"]
goals = ["lambda_accepted", "lambda_on_target", "lambda_ow_tsr"]
plots.show(
    plots.lines(results, goals, x="attack_lambda", by="detector", log=True),
    "Each λ on its own. A larger one works harder on the detector, and less on the class.",
)

# %% [markdown]
# ## Against the paper
#
# The paper attacks 1,000 images of each set for 100 to 1,000 steps, at a budget of 8/255. Our
# [recorded](../book/glossary.md#record) runs attack 100 images of each set with the same budget, 40
# steps and three values of $\lambda$. A shorter attack can only understate the danger.
#
# The `thorough` run has a network that is about 93% accurate, and its photographs are
# [shrunk in two ways](resize_artefact.ipynb). The `laptop` runs have a smaller network, and reduced
# copies of the sets (see [Data](../book/data.md)).

# %% tags=["hide-input"]
all_recorded = experiments.against_paper("attack")
recorded = all_recorded.query("source == 'Paper' or study == 'song'")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "ow_tsr", rows="detector"),
    "OW-TSR in Table 3 of the paper, beside the recorded runs.",
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(recorded, "attacked_fpr", rows="detector"),
    "FPR under attack in Table 3, beside the recorded runs.",
)

# %% tags=["hide-input"]
plots.table(recorded, means, by="detector")

# %% tags=["hide-input"]
recorded = experiments.against_paper("strength")
plots.show(
    plots.lines(recorded, "ow_tsr", x="epsilon", by="detector", log=True),
    "Success against the budget in the recorded runs. The paper has only 8/255.",
)

# %% [markdown]
# ### On a published network
#
# We have also attacked a published DenseNet-100, with 50 images of each set and 30 steps. Here is
# the OW-TSR under both ways of [resizing the photographs](resize_artefact.ipynb). The paper's are
# aliased, and on its own network it finds 87 to 94% for Mahalanobis on VOC12 and ImageNet, and 0%
# on noise.

# %% tags=["hide-input"]
plots.table(all_recorded.query("study == 'densenet'"), "ow_tsr", by="detector", across="ood_set")

# %% [markdown]
# ## What held
#
# **The attack works, even though ours is shorter than the paper's.** From photographs, the attack
# gets nearly every image past five of the six detectors, and into the class of its choice. The
# autoencoder stops about a third of the aliased photographs, and hardly any of the antialiased
# ones.
#
# Noise resists too, but only against Mahalanobis and the autoencoder: to them it may start further
# from the ID data than the budget can carry it. One cell disagrees with the paper outright: our
# autoencoder lets attacked MNIST through, and the paper's stops all of it.
#
# For Mahalanobis and the autoencoder, the figures for noise match the paper's. Against our
# Agnostophobia and Outlier Exposure the attack on noise always succeeds, where the paper's often
# fails.
#
# The verdict on noise is still [inconclusive](../book/glossary.md#inconclusive). A failed attack on
# noise says something about noise only if the same attack works on photographs. Our bar for that is
# 80%, and against the autoencoder our attack falls short of it.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="end_to_end_attack"))

# %% [markdown]
# ## Do newer detectors hold out?
#
# The seven later baselines of [Six detectors](six_detectors.ipynb) can each be attacked through
# their own score. We did so on the published DenseNet, with 50 images of a set, at most 30 steps
# for each $\lambda$, and the photographs shrunk in both ways.

# %% tags=["hide-input"]
import pandas as pd

studies = [experiments.against_paper("attack", study=name) for name in ("densenet", "recent")]
recorded = pd.concat(studies).query("source != 'Paper'")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "ow_tsr", rows="detector"),
    "OW-TSR on the published DenseNet-100, at a budget of 8/255.",
)

# %% [markdown]
# **They do not.** From photographs, under either resize, the attack gets all or nearly all of the
# images past each of the seven, and into the class of its choice. Only noise resists: always
# against ViM, and about half of the time against fDBD. Of the seven, those two alone reject all of
# the clean noise.
#
# ## The two papers meet
#
# In [FGS adversaries](fgs_adversaries.ipynb) the A-CNN faced a
# [black-box](../book/glossary.md#black-box-attack) attacker, who could not see it. This chapter's
# attacker is [white-box](../book/glossary.md#white-box-attack), and has the network's gradients. So
# we now give the first paper's networks to the second paper's attacker. Does an A-CNN hold out
# longer when its outlier set is more [protective](../book/glossary.md#protective)?
#
# Each A-CNN has a threshold that keeps 95% of the ID data. It fails when it accepts an image and
# gives it a wrong class. We try three attacks:
#
# - **Black-box FGS** starts from an ID image, and uses the gradient of a *surrogate*, a plain
#   network from another seed. Any wrong class counts, so it can win even with no budget.
# - **White-box PGD from an ID image** must reach a wrong class that is chosen at random.
# - **White-box PGD from an OOD image** must do the same, from a set that no network trained on.
#
# The networks and their outlier sets are those of the first paper, whatever `methods` and
# `outliers` name. `beyond.whitebox_table` runs all three attacks at each budget.

# %% tags=["table:whitebox"]
abbasi_lab = lab.for_study("abbasi")
abbasi_settings = abbasi_lab.settings
count = abbasi_settings.sweep_samples

a_cnns = {
    name: abbasi_lab.retrain(training.Dustbin(splits.train, **abbasi_lab.mix))
    for name, splits in abbasi_lab.candidates.items()
}
surrogate = abbasi_lab.train(seed=1 if settings.seed == 0 else 0)
unseen_sets = list(abbasi_lab.judge_sets.values())  # no A-CNN has trained on these
shares = [0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]

whitebox = experiments.cached(beyond.whitebox_table)(
    a_cnns,
    surrogate,
    id_validation=abbasi_lab.task.validation.inputs,
    id_test=abbasi_lab.task.test.draw(count),
    ood_inputs=unseen_sets[0].inputs[:count] if unseen_sets else None,
    epsilons=[share * abbasi_settings.whitebox_epsilon for share in shares],
    **attack_options | {"steps": abbasi_settings.steps, "lambdas": abbasi_settings.attack_lambdas},
)
results = abbasi_lab.save("whitebox", whitebox)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.whitebox_table)

# %% tags=["hide-input"]
failures = ["blackbox_id", "whitebox_id", "whitebox_ood"]
plots.show(
    plots.lines(results, failures, x="epsilon", by="outliers", log=True),
    "How often each A-CNN fails, by the set that it trained on. A line further to the right has "
    "held out longer.",
)

# %% tags=["hide-input"]
recorded = experiments.against_paper("whitebox")
plots.show(
    plots.lines(recorded, failures, x="epsilon", by="outliers", log=True),
    "The same in the recorded runs, with 100 images and 20 steps. The OOD images are textures.",
)

# %% [markdown]
# In our records, **no set holds out longer for being more protective.** At 4/255, half the usual
# budget, the white-box attack beats every A-CNN nearly always, while each still withstands most of
# the black-box examples. If anything, the network trained on noise lasts longest. A dustbin is one
# more output with a gradient, and the attacker steers around it.
#
# ## Break it
#
# This time the thing to break is the *evaluation*. We set four attackers with the same budget
# against the Mahalanobis detector. Three of them have a flaw, and a flawed attack makes a detector
# look safer than it is.

# %%
mahalanobis = experiments.pipeline(lab, "mahalanobis")
weaknesses = {
    "One step": {"steps": 1},
    "Blind to the detector (λ = 0)": {"lambdas": [0]},
    "Steps far too small": {"step_size": max(settings.epsilon / 500, 1e-9)},
    "The full attack": {},
}

outcomes = {}
for attacker, weakness in weaknesses.items():
    options = attack_options | weakness
    outcomes[attacker] = attacks.open_world(
        *mahalanobis, ood[:15], targets[:15], epsilon=settings.epsilon, **options
    )

# %% tags=["hide-input"]
for attacker, outcome in outcomes.items():
    plots.say(f"{attacker}: OW-TSR {outcome.ow_tsr:.0%}.")

# %% [markdown]
# We attacked only 15 images, so one image is worth about 7 points, and the flawed attacks may well
# tie. Any one of them would have made the detector look much safer than it is. A successful attack
# proves a weakness, but a failed one proves only that this attack failed.
#
# ## Exercises
#
# **1. Predict, then run.** A good check of any attack is to remove the budget. With
# $\varepsilon = 1$ the attacker may draw any image at all. What OW-TSR must a working attack then
# reach, and what would you conclude if it fell short?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
patient = attack_options | {"steps": max(settings.steps, 100)}  # it has further to go
unbounded = attacks.open_world(detector, classifier, few, few_targets, epsilon=1, **patient)
plots.say(f"With no budget, the OW-TSR is {unbounded.ow_tsr:.0%}.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It names an image within this budget that is almost sure to succeed.
# - It says whether a low rate would be a finding about the detector or about the attack.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# A real ID image of the target class is now within the budget, and the system was built to accept
# such images and to classify them correctly. A successful image therefore exists for every start.
# If the rate is far below 100%, the attack is failing to find it, and its failures at smaller
# budgets cannot be trusted either.
#
# </details>

# %% [markdown]
# **2. Write the code.** Our budget limits each pixel separately. Another common budget limits the
# Euclidean length of the whole change, $\lVert x' - x \rVert_2 \le r$. Write the clip for that
# budget: shrink a change that is too long until its length is $r$, and leave a shorter one as it
# is. Replace each `...`, and run the check.


# %% tags=["stub"]
def clip_length(attacked, x, radius):
    """Bring each attacked image within `radius` of its own `x`. Both are (n, C, H, W)."""
    change = attacked - x
    lengths = ...  # 1. the length of each image's change, of shape (n,); see flatten and norm
    factors = ...  # 2. what to multiply each change by, which is never more than 1
    return x + factors.view(-1, 1, 1, 1) * change


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_clip_length(clip_length):
    x = torch.full((2, 1, 1, 2), 0.1)
    change = torch.tensor([[0.6, 0.8], [0.0, 0.2]]).view(2, 1, 1, 2)
    exercises.expect(
        (clip_length(x + change, x, 0.5) - x).flatten(),
        [0.3, 0.4, 0.0, 0.2],
        "what is left of the changes (0.6, 0.8) and (0, 0.2) at a radius of 0.5",
        mistakes={
            "The short change grew. Clamp the factors at 1.": [0.3, 0.4, 0.0, 0.5],
            "That is one length for the batch. Each image needs its own.": [0.294, 0.392, 0, 0.098],
        },
    )
    exercises.expect(clip_length(x, x, 0.5).flatten(), [0.1] * 4, "images that have not changed")
    ones = torch.ones(1, 4, 2, 2)
    exercises.expect(clip_length(ones, 0 * ones, 2).max(), 0.5, "a change of 1 in 16 values, r = 2")


check_clip_length(clip_length)


# %% tags=["solution", "hide-cell"]
def clip_length(attacked, x, radius):
    change = attacked - x
    lengths = change.flatten(1).norm(dim=1)
    factors = (radius / lengths).clamp(max=1)
    return x + factors.view(-1, 1, 1, 1) * change


check_clip_length.require(clip_length)

# %% tags=["result", "hide-output"]
if check_clip_length.passed:
    for radius in [1, 3, 10]:
        rate = succeeds(clip_length(by_hand, few, radius), few_targets).float().mean()
        plots.say(f"Shrunk to a length of at most {radius}, {rate:.0%} of our attacks succeed.")

# %% [markdown]
# **3. Write the code.** A defender puts the autoencoder behind the first detector, so that an image
# must pass both. Images that were made for the first detector alone are no fair test of that pair.
# Write the $D$ that a fair attacker would put in Eq. 1: the sum of all the detectors' distances,
# each in units of its own spread.


# %% tags=["stub"]
def joint_distance(guards, x):
    """One distance for each image of `x`, from a list of detectors. The result is (n,)."""
    distances = ...  # 1. a list of each detector's distances, on a scale that they all share
    return ...  # 2. their sum, for each image


# %% tags=["check", "hide-input"]
from types import SimpleNamespace


@exercises.check
def check_joint_distance(joint_distance):
    guards = [
        SimpleNamespace(distance=lambda x: x.flatten(), spread=0.5),
        SimpleNamespace(distance=lambda x: 300 * x.flatten(), spread=100),
    ]
    x = torch.tensor([0.2, 1.0]).view(2, 1, 1, 1).requires_grad_()
    distances = joint_distance(guards, x)
    exercises.expect(
        distances,
        [1.0, 5.0],
        "distances of (0.2, 1) with a spread of 0.5, and of (60, 300) with a spread of 100",
        mistakes={
            "The larger scale drowns the other. Divide each by its spread.": [60.2, 301.0],
            "That is the mean of the two. Add them.": [0.5, 2.5],
        },
    )
    assert distances.requires_grad, "PGD needs a gradient, so keep the distances as tensors."


check_joint_distance(joint_distance)


# %% tags=["solution", "hide-cell"]
def joint_distance(guards, x):
    distances = [guard.distance(x) / guard.spread for guard in guards]
    return sum(distances)


check_joint_distance.require(joint_distance)

# %% tags=["result", "hide-output"]
if check_joint_distance.passed:
    autoencoder = experiments.pipeline(lab, "autoencoder").detector

    def pair_distance(x):
        return joint_distance([detector, autoencoder], x)

    aware = descend(pair_distance, few, few_targets, weight=1)
    for attacker, images in {"Blind to the autoencoder": by_hand, "Aware of it": aware}.items():
        past_both = succeeds(images, few_targets) & autoencoder.accepts(images)
        plots.say(f"{attacker}: {past_both.float().mean():.0%} of the images beat the pair.")

# %% [markdown]
# **4. An open question.** An attacker on an ordinary classifier must start from an ID image. This
# one may start from any image in the world. Does a small budget still mean anything, when the
# starting point is theirs to choose?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says what the budget is meant to guarantee about the attacked image, and to whom.
# - It gives one case in which the attacker cannot choose the start, and one in which they can.
# - It says what a rate measured from one fixed OOD set does and does not tell a defender.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** After an attack, a detector's FPR is 60%. Which OW-TSR is impossible?
#
# <details><summary>A. 0%</summary>
#
# **No.** This is possible: every accepted image may have been given a class other than its target.
#
# </details>
# <details><summary>B. 60%</summary>
#
# **No.** This is possible: every accepted image may also have reached its target.
#
# </details>
# <details><summary>C. 80%</summary>
#
# **Yes.** An image succeeds only if it is accepted, so the OW-TSR cannot exceed the FPR.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** PGD takes 20 steps, each of 0.025, with a budget of 0.2. What is the most that one pixel
# can change?
#
# <details><summary>A. 0.025</summary>
#
# **No.** That is the size of one step. Steps in the same direction add up.
#
# </details>
# <details><summary>B. 0.2</summary>
#
# **Yes.** After every step, the clip brings each pixel back to within the budget of the clean
# image.
#
# </details>
# <details><summary>C. 0.5</summary>
#
# **No.** The steps add up to 0.5, but the clip is measured from the clean image, and not from the
# previous step.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** You attack a new detector with λ = 0, and no image gets past it. What have you shown?
#
# <details><summary>A. Only that this attack failed</summary>
#
# **Yes.** With λ = 0 the loss ignores the detector. A fair test attacks its distance too, at
# several values of λ.
#
# </details>
# <details><summary>B. That the detector is robust at this budget</summary>
#
# **No.** Robustness is a claim about every image within the budget, and this attack never searched
# for one that passes.
#
# </details>
# <details><summary>C. That the detector has no gradient</summary>
#
# **No.** At λ = 0 the attack never uses the detector's gradient, so it cannot tell whether there is
# one.
#
# </details>
