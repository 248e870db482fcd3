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
# In this chapter you will write an attack on a detector and a classifier at once, and learn to
# check an attack before believing that it failed. It assumes [Six detectors](six_detectors.ipynb)
# and [FGS adversaries](fgs_adversaries.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to attack: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, with options as in "knn k=10"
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
    attack_samples=attack_samples,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# An *open-world* system has two parts: a detector with a distance $D$, and behind it a classifier
# $f$. The attacker starts from an OOD image $x$, chooses a target class $t$, and must beat both.
# Eq. 1 of [Song et al.](https://arxiv.org/abs/2007.04391) adds the two goals:
#
# $$\min_{x'} \; \lambda \, D(x') + \mathrm{CE}\big(f(x'), t\big)
#   \quad \text{with} \quad \lVert x' - x \rVert_\infty \le \varepsilon .$$
#
# No pixel may move by more than the **budget** $\varepsilon$. The weight $\lambda$ trades one
# goal against the other, and the attacker tries several. The solver is **projected gradient
# descent** (PGD): take a small signed step as in FGS, clip back into the budget, and repeat.
#
# The **open-world targeted success rate** (OW-TSR) is the share of all attacked images that are
# accepted *and* classified as their target. It cannot exceed the FPR.
#
# ## Build it
#
# The defenders are the six systems of [Six detectors](six_detectors.ipynb), unless the parameter
# `methods` names others. We begin with the first, ODIN, and one OOD set that is not noise. Each
# image gets a random target.

# %%
import torch
import torch.nn.functional as F

from oodlib import attacks, data, experiments, models, training
from oodlib.experiments import beyond, song

six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
systems = experiments.systems(lab, six)
method, (detector, classifier) = next(iter(systems.items()))

ood_sets = {name: samples.inputs for name, samples in lab.attack_sets.items()}
not_noise = [name for name in ood_sets if data.is_natural(name)] or list(ood_sets)
ood_name = not_noise[-1]
ood = ood_sets[ood_name]
if ood.dtype == torch.uint8:
    ood = ood / 255  # the budget is for pixels in [0, 1]

classes = lab.task.train.classes
generator = torch.Generator().manual_seed(settings.seed)
targets = torch.randint(len(classes), (len(ood),), generator=generator)

# %% tags=["hide-input"]
plots.say(
    f"We attack {method} from {ood_name}. This run's budget is ε = {settings.epsilon:.3g}, or "
    f"{255 * settings.epsilon:.3g}/255, where the paper's is 8/255."
)

# %% [markdown]
# The demo's budget is large enough to see. Its digits are nearly all black and white, and a faint
# change does far less to them than it does to a photograph.
#
# The loss is Eq. 1, term by term. Every detector has a `distance` that rises with its score and has
# a gradient. Their scales differ widely, so we divide by `spread`, the standard deviation of the
# distance on ID data. Then one $\lambda$ means the same for all of them.


# %%
def attack_loss(x, targets, weight):
    """λ D(x) + CE(f(x), t) for each image, where `weight` is λ."""
    distance = detector.distance(x) / detector.spread
    cross_entropy = F.cross_entropy(classifier(x), targets, reduction="none")
    return weight * distance + cross_entropy


# %% [markdown]
# PGD starts from $x' = x$, and repeats
#
# $$x' \leftarrow \mathrm{clip}\big(x' - \alpha \, \mathrm{sign} \, \nabla_{x'} \text{loss}\big).$$
#
# The sign moves every pixel by the same step $\alpha$, however small its gradient is. The clip has
# two parts: back into the budget, and back into the range of a real image.


# %%
def descend(x, targets, weight):
    """PGD on Eq. 1, at one λ."""
    step_size = 2.5 * settings.epsilon / settings.steps  # α: enough to cross the whole budget
    attacked = x.clone()
    for _ in range(settings.steps):
        attacked.requires_grad_()
        loss = attack_loss(attacked, targets, weight).sum()
        (gradient,) = torch.autograd.grad(loss, attacked)

        attacked = attacked.detach() - step_size * gradient.sign()
        attacked = attacked.clamp(x - settings.epsilon, x + settings.epsilon)
        attacked = attacked.clamp(0, 1)
    return attacked


# %% [markdown]
# A low loss is not yet a success. That is judged afterwards, by the real detector at its usual
# threshold, and by the classifier's answer. The attacker tries each $\lambda$ on the images that
# still resist.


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
            attacked[resisting] = descend(x[resisting], targets[resisting], weight)
    return attacked


# %% [markdown]
# We run ours on a few images, and the library's `attacks.open_world` on the whole set. An attack
# that cheats proves nothing, so we assert that both keep to the budget and to the range.

# %%
few, few_targets = ood[:20], targets[:20]
by_hand = attack(few, few_targets)

attack_options = {
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "seed": settings.seed,
    "device": settings.device,
}
result = attacks.open_world(
    detector, classifier, ood, targets, epsilon=settings.epsilon, **attack_options
)
by_library = result.inputs[: len(few)]

rounding = 1e-4
for attacked in [by_hand, by_library]:
    assert (attacked - few).abs().max() <= settings.epsilon + rounding
    assert attacked.min() >= -rounding and attacked.max() <= 1 + rounding

ow_tsr_by_hand = succeeds(by_hand, few_targets).float().mean()
ow_tsr_by_library = succeeds(by_library, few_targets).float().mean()

# %% tags=["hide-input"]
plots.say(
    f"On the same {len(few)} images, the OW-TSR is {ow_tsr_by_hand:.0%} by hand, and "
    f"{ow_tsr_by_library:.0%} with the library."
)
plots.say(
    f"On all {len(ood)}, the library's attack takes the FPR from {result.clean.fpr:.0%} to "
    f"{result.fpr:.0%}, and its OW-TSR is {result.ow_tsr:.0%}."
)

# %% [markdown]
# The two need not find the same images, because the library does more. It starts from a random
# point near $x$, and takes long steps first and short ones later. It damps a pixel whose gradient
# keeps changing sign, which matters against Mahalanobis. And it stops work on an image as soon as
# that succeeds. From here on we use the library's.

# %% tags=["hide-input"]
train = lab.task.train
shown_targets = targets[:10].tolist()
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
    plots.gallery(pictures, under=verdicts),
    f"The top row has an ID image of each target class: {target_names}. The change is stretched "
    "to be visible. Under each attacked image is the system's answer.",
)

# %% [markdown]
# ## Run it
#
# The paper's Table 3 attacks each detector through its own distance, from every set, and
# `song.attack_table` makes it. It is slow, so we wrap it in `experiments.cached`, which keeps the
# table on disk and computes it again only when an argument or the library's code changes.

# %%
attack_table = experiments.cached(song.attack_table)

under_attack = attack_table(
    systems,
    ood_sets,
    num_classes=len(classes),
    epsilon=settings.epsilon,
    steps=settings.steps,
    lambdas=settings.attack_lambdas,
    resamples=settings.resamples,
    seed=settings.seed,
    device=settings.device,
)

# %% [markdown]
# This is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.attack_table)

# %% tags=["hide-input"]
results = lab.labelled(under_attack)
plots.show(
    plots.matrix(results, "ow_tsr", rows="detector"),
    "The attack's success. Lighter is better for the defender.",
)

# %% [markdown]
# Aiming at a class can cost an image its acceptance. So beside the FPR of the attack, *worst FPR*
# counts an image that was accepted at any $\lambda$, or with no change at all. These means leave
# out noise, and small figures are 95% intervals.

# %% tags=["hide-input"]
means = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(results, means, by="detector")

# %% [markdown]
# ### Try it
#
# Could a stricter threshold save the detector? Slide it, and switch between the same OOD images
# clean, blurred and attacked. The attack stops as soon as it is past the usual threshold, so its
# scores pile up just inside; an attacker who knew your new threshold would go on.

# %% tags=["hide-input"]
from oodlib import corruptions

blurred = corruptions.apply(ood, "gaussian_blur", severity=5, seed=settings.seed)
scores = {}
for name, system in experiments.systems(lab, ["odin", "mahalanobis"]).items():
    outcome = attacks.open_world(*system, ood, targets, epsilon=settings.epsilon, **attack_options)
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
# `beyond.strength_table` repeats the attack with smaller budgets and, at the full one, with each
# $\lambda$ on its own. Its source is folded under the call, and can be pasted into a cell and
# changed like the first.

# %%
strength_table = experiments.cached(beyond.strength_table)

strength = strength_table(
    experiments.systems(lab, ["odin", "autoencoder", "deep-svdd"]),
    {ood_name: ood[: settings.sweep_samples]},
    num_classes=len(classes),
    epsilons=[share * settings.epsilon for share in [1 / 8, 1 / 4, 1 / 2, 1]],
    **attack_options,
)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.strength_table)

# %% tags=["hide-input"]
results = lab.labelled(strength)
plots.show(
    plots.lines(results, "ow_tsr", x="epsilon", by="detector", log=True),
    "Success against the budget, on one set. Bands are 95% intervals.",
)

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
# recorded runs have the same budget, 100 images, 40 steps, three values of $\lambda$ and a small
# network, on reduced copies of the sets (see [Data](../book/data.md)). A shorter attack can only
# understate the danger.

# %% tags=["hide-input"]
recorded = experiments.against_paper("attack")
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
plots.table(recorded, means, by="detector")

# %% tags=["hide-input"]
recorded = experiments.against_paper("strength")
plots.show(
    plots.lines(recorded, "ow_tsr", x="epsilon", by="detector", log=True),
    "Success against the budget in the recorded runs. The paper has only 8/255.",
)

# %% [markdown]
# ## What held
#
# Both criteria are met, with a far smaller network and a shorter attack. From photographs, the
# attack gets nearly every image past every detector, and into the class of its choice. Only noise
# resists, and only against Mahalanobis and the autoencoder: to them it may start further from the
# ID data than the budget can carry it. One cell disagrees with the paper outright: our autoencoder
# lets attacked MNIST through, and the paper's stops all of it.
#
# Beating a weak network is no surprise, though. So the verdicts stay inconclusive until the attack
# on all six has been recorded with a network of the paper's strength.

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
# In [FGS adversaries](fgs_adversaries.ipynb) the A-CNN faced an attacker who could not see it. Now
# we give the first paper's networks to the second paper's attacker. Does a more protective
# outlier set hold out longer?
#
# Each A-CNN keeps 95% of the ID data, and fails when it accepts an image and gives it a wrong
# class. The white-box attack must reach a class chosen at random, from an ID image or from an OOD
# one that no network trained on. For black-box FGS any wrong class counts, even at a budget of 0.
#
# The networks and their outlier sets are those of the first paper, whatever `methods` and
# `outliers` name. The black-box attacker has a *surrogate*: a plain network from another seed.

# %%
abbasi_lab = lab.for_study("abbasi")
abbasi_settings = abbasi_lab.settings

a_cnns = {
    name: abbasi_lab.retrain(training.Dustbin(splits.train, **abbasi_lab.mix))
    for name, splits in abbasi_lab.candidates.items()
}
surrogate = abbasi_lab.train(seed=1 if settings.seed == 0 else 0)

unseen_sets = list(abbasi_lab.judge_sets.values())  # no A-CNN has trained on these
unseen = unseen_sets[0].inputs[: abbasi_settings.sweep_samples] if unseen_sets else None

# %% [markdown]
# `beyond.whitebox_table` runs both attacks at each budget. Its source is folded under the call,
# ready to be pasted and changed.

# %%
whitebox_table = experiments.cached(beyond.whitebox_table)
shares = [0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1]

whitebox = whitebox_table(
    a_cnns,
    surrogate,
    id_validation=abbasi_lab.task.validation.inputs,
    id_test=abbasi_lab.task.test.draw(abbasi_settings.sweep_samples),
    ood_inputs=unseen,
    epsilons=[share * abbasi_settings.whitebox_epsilon for share in shares],
    steps=abbasi_settings.steps,
    lambdas=abbasi_settings.attack_lambdas,
    seed=settings.seed,
    device=settings.device,
)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.whitebox_table)

# %% tags=["hide-input"]
failures = ["blackbox_id", "whitebox_id", "whitebox_ood"]
results = abbasi_lab.labelled(whitebox)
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
# This time the thing to break is the *evaluation*. Here is one detector, Mahalanobis whatever
# `methods` names, against four attackers with the same budget. Each of the weak ones would let its
# author call the detector robust.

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
# A successful attack proves a weakness. A failed one proves only that this attack failed.
#
# ## Exercises
#
# **1. Predict, then run.** A good check of any attack is to remove the budget. With
# $\varepsilon = 1$ the attacker may draw any image at all. What must a sound attack then achieve?

# %% tags=["hide-cell", "solution"]
patient = attack_options | {"steps": max(settings.steps, 100)}  # it has further to go
unbounded = attacks.open_world(detector, classifier, ood, targets, epsilon=1, **patient)
plots.say(f"OW-TSR with no budget: {unbounded.ow_tsr:.0%}.")
plots.say("A real image of the target would nearly always do, so much less than 100% is a bug.")

# %% [markdown]
# **2. Change the code.** Put two detectors in a row, so that an image must pass both. Show the
# images that were made for the first detector to the autoencoder. Is the pair safe?

# %% tags=["hide-cell", "solution"]
autoencoder = experiments.pipeline(lab, "autoencoder").detector
past_both = result.succeeded & autoencoder.accepts(result.inputs)
plots.say(f"Past {method}: {result.ow_tsr:.0%}. Past both: {past_both.float().mean():.0%}.")
plots.say("That attacker was blind to the autoencoder. A fair test adds its distance to Eq. 1.")

# %% [markdown]
# **3. An open question.** An attacker on an ordinary classifier must start from an ID image. This
# one may start from any image in the world. Does a small budget still mean anything, when the
# starting point is theirs to choose?
