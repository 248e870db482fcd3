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
# # The end-to-end attack
#
# **Can an OOD image be changed so slightly that it looks the same, yet passes the detector and is
# given any class that the attacker likes?**
#
# In this chapter you will attack a detector and a classifier at once, and learn to check an
# attack before believing that it failed. It assumes [Six detectors](six_detectors.ipynb) and
# [FGS adversaries](fgs_adversaries.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to attack: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names, or package.module:Class
seed = 0
device = None
epochs = None  # of the classifier
epsilon = None  # the most that a pixel in [0, 1] may change; 8/255 works too
steps = None  # at each λ
attack_lambdas = None  # the values of λ to try
attack_samples = None  # images from each set

# %% tags=["hide-input"]
import torch

from oodlib import attacks, corruptions, experiments, models, plots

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
# ## Run it
#
# We attack ODIN, with a random target for each image. Success is judged afterwards, by the real
# detector at its usual threshold.

# %%
detector, classifier = experiments.pipeline(lab, "odin")
name, samples = next(iter(lab.test_sets.items()))
ood, classes = samples.inputs[: settings.attack_samples], lab.task.train.classes
targets = torch.randint(len(classes), (len(ood),), generator=torch.Generator().manual_seed(0))

usual = {"epsilon": settings.epsilon, "steps": settings.steps, "lambdas": settings.attack_lambdas}
result = attacks.open_world(detector, classifier, ood, targets, **usual, device=settings.device)
plots.say(
    f"On {name}, the FPR goes from {result.clean.fpr:.0%} to {result.fpr:.0%}, "
    f"and the OW-TSR is {result.ow_tsr:.0%}."
)

# %%
pixels = ood / 255 if ood.dtype == torch.uint8 else ood
change = (result.inputs - pixels) / (2 * settings.epsilon or 1) + 0.5
answers = models.logits(classifier, result.inputs).argmax(1)
verdicts = [
    classes[c] if ok else "rejected" for c, ok in zip(answers, result.accepted, strict=True)
]
plots.show(
    plots.gallery(
        {"Clean": ood, "Change": change.clamp(0, 1), "Attacked": result.inputs}, under=verdicts
    ),
    "The change is stretched to be visible. Under each attacked image is the system's answer.",
)

# %% [markdown]
# Now each detector, attacked through its own distance.

# %%
results = experiments.run("attack", lab)
plots.show(
    plots.matrix(results, "ow_tsr", rows="detector"),
    "The attack's success. Lighter is better for the defender.",
)

# %% [markdown]
# Aiming at a class can cost an image its acceptance. So beside the FPR of the attack, *worst FPR*
# counts an image that was accepted at any $\lambda$, or with no change at all. These means leave
# out noise, and small figures are 95% intervals.

# %%
means = ["mean_clean_fpr", "mean_attacked_fpr", "mean_worst_fpr", "mean_ow_tsr"]
plots.table(results, means, by="detector")

# %% [markdown]
# ### Try it
#
# Could a stricter threshold save the detector? Slide it, and switch between the same OOD images
# clean, blurred and attacked. The attack stops as soon as it is past the usual threshold, so its
# scores pile up just inside; an attacker who knew your new threshold would go on.

# %% tags=["hide-input"]
scores, blurred = {}, corruptions.apply(ood, "gaussian_blur", 5)
for method in ["odin", "mahalanobis"]:
    guard, behind = experiments.pipeline(lab, method)
    attacked = attacks.open_world(guard, behind, ood, targets, **usual).inputs
    shown = {"ID": lab.task.validation.inputs, "clean": ood, "corrupted": blurred}
    scores[method] = {kind: guard.score(x) for kind, x in (shown | {"attacked": attacked}).items()}
plots.threshold_playground(scores)

# %% [markdown]
# ### The budget and the weight

# %%
sweep = experiments.run("strength", lab)
plots.show(
    plots.lines(sweep, "ow_tsr", x="epsilon", by="detector", log=True),
    "Success against the budget, on one set. Bands are 95% intervals.",
)

# %%
goals = ["lambda_accepted", "lambda_on_target", "lambda_ow_tsr"]
plots.show(
    plots.lines(sweep, goals, x="attack_lambda", by="detector", log=True),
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
# Both claims held, with a far smaller network and a shorter attack. From photographs, the attack
# gets nearly every image past every detector, and into the class of its choice. Only noise
# resists, and only against Mahalanobis and the autoencoder: to them it starts further from the ID
# data than the budget can carry it.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="end_to_end_attack"))

# %% [markdown]
# ## The two papers meet
#
# In [FGS adversaries](fgs_adversaries.ipynb) the A-CNN faced an attacker who could not see it. Now
# we give the first paper's networks to the second paper's attacker. Does a more protective
# outlier set hold out longer?
#
# Each A-CNN keeps 95% of the ID data, and fails when it accepts an image and gives it a wrong
# class. The white-box attack must reach a class chosen at random, from an ID image or from an OOD
# one that no network trained on. For black-box FGS any wrong class counts, even at a budget of 0.

# %%
failures = ["blackbox_id", "whitebox_id", "whitebox_ood"]
meeting = experiments.run("whitebox", lab.for_study("abbasi"))
plots.show(
    plots.lines(meeting, failures, x="epsilon", by="outliers", log=True),
    "How often each A-CNN fails, by the set that it trained on. A line further to the right has "
    "held out longer.",
)

# %%
plots.show(
    plots.lines(
        experiments.against_paper("whitebox"), failures, x="epsilon", by="outliers", log=True
    ),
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
# This time the thing to break is the *evaluation*. Here is one detector against four attackers
# with the same budget. Each of the weak ones would let its author call the detector robust.

# %%
guard = experiments.pipeline(lab, "mahalanobis")
attackers = {
    "One step": {"steps": 1},
    "Blind to the detector (λ = 0)": {"lambdas": [0]},
    "Steps far too small": {"step_size": settings.epsilon / 500 + 1e-9},
    "The full attack": {},
}
for label, weakness in attackers.items():
    found = attacks.open_world(*guard, ood[:15], targets[:15], **usual | weakness)
    plots.say(f"{label}: OW-TSR {found.ow_tsr:.0%}.")

# %% [markdown]
# A successful attack proves a weakness. A failed one proves only that this attack failed.
#
# ## Exercises
#
# **1. Predict, then run.** A good check of any attack is to remove the budget. With
# $\varepsilon = 1$ the attacker may draw any image at all. What must a sound attack then achieve?

# %% tags=["hide-cell", "solution"]
unbounded = attacks.open_world(detector, classifier, ood, targets, epsilon=1, steps=100)
plots.say(f"OW-TSR with no budget: {unbounded.ow_tsr:.0%}.")
plots.say("A real image of the target would nearly always do, so much less than 100% is a bug.")

# %% [markdown]
# **2. Change the code.** Put two detectors in a row, so that an image must pass both. Show the
# images that were made for ODIN to the autoencoder. Is the pair safe?

# %% tags=["hide-cell", "solution"]
second, _ = experiments.pipeline(lab, "autoencoder")
both = result.accepted & result.on_target & second.accepts(result.inputs)
plots.say(f"Past ODIN: {result.ow_tsr:.0%}. Past both: {both.float().mean():.0%}.")
plots.say("That attacker was blind to the autoencoder. A fair test adds its distance to Eq. 1.")

# %% [markdown]
# **3. An open question.** An attacker on an ordinary classifier must start from an ID image. This
# one may start from any image in the world. Does a small budget still mean anything, when the
# starting point is theirs to choose?
