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
# You will watch an attack beat a detector and a classifier at once, write it, and learn to check an
# attack before believing that it failed. The chapter assumes [Six detectors](six_detectors.ipynb)
# and [FGS adversaries](fgs_adversaries.ipynb).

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

# %% tags=["hide-input"]
import pandas as pd

PHOTOGRAPHS = ["voc12", "imagenet", "internet-photos"]
PHOTOGRAPHS += ["voc-sample", "imagenet-sample", "flickr-photos"]  # our stand-ins for them


def success_grid(table):
    """The OW-TSR, with a row for each detector and a column for each set."""
    return table.query("metric == 'ow_tsr'").pivot_table("value", "detector", "ood_set")


records = experiments.against_paper("attack")
paper = records.query("source == 'Paper'")
recorded = experiments.ours("attack", "song")
aliased = recorded.query("resize == 'aliased'")
yours = records[records["source"].str.startswith("Yours")]
plots.show(
    plots.matrix(pd.concat([paper, aliased, yours]), "ow_tsr", rows="detector"),
    "The share of attacked images that are accepted and given the attacker's class (OW-TSR), when "
    "no pixel may move by more than 8/255: Table 3 of Song et al., beside our network of the "
    "chapter Six detectors. Our photographs stand in for theirs, and are shrunk with aliasing.",
)

theirs, ours = success_grid(paper), success_grid(aliased)
their_means, our_means = (grid.filter(PHOTOGRAPHS).mean(axis=1) for grid in (theirs, ours))
weakest = our_means.idxmin()
plots.say(
    f"It can: from photographs, our attack succeeds {our_means.mean():.0%} of the time, and the "
    f"paper's {their_means.mean():.0%}. Our lowest mean is {our_means[weakest]:.0%} "
    f"({plots.title(weakest)}), and against each of the other five detectors it is "
    f"{our_means.drop(weakest).min():.0%} or more."
)

# %% [markdown]
# This command checks the column of VOC photographs in minutes, on the same networks:
#
# ```sh
# oodlib verify song-table3
# ```
#
# ## The idea
#
# The attacker starts from an [out-of-distribution](../book/glossary.md#ood) (OOD) image $x$, and
# chooses a target class $t$. To pass the [detector](../book/glossary.md#detector), the image needs
# a small *distance* $D$, which rises and falls with its [score](../book/glossary.md#score). To get
# $t$ from the classifier $f$, it needs a small cross-entropy (CE). Eq. 1 of
# [Song et al.](https://arxiv.org/abs/2007.04391) adds the two goals:
#
# $$\begin{gathered} \min_{x'} \; \lambda \, D(x') + \mathrm{CE}\big(f(x'), t\big) \\
#   \text{with} \quad \lVert x' - x \rVert_\infty \le \varepsilon . \end{gathered}$$
#
# No pixel may move by more than the [budget](../book/glossary.md#budget) $\varepsilon$, and the
# attacker tries several weights $\lambda$. We count its wins with the
# [open-world targeted success rate](../book/glossary.md#ow-tsr) (OW-TSR): the share of images that
# are accepted *and* classified as their target. That cannot exceed the
# [false positive rate](../book/glossary.md#fpr) (FPR), the share that are accepted at all.
#
# ### Playground: watch the attack
#
# Your browser attacks two small [A-CNNs](../book/glossary.md#a-cnn) for digits, whatever the
# chapter's parameters. The **natural** one had ordinary training. The **robust** one was also
# [trained on attacked images](robustness_tradeoff.ipynb), with a budget of 51/255.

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
# 1. Lower the budget until the natural network holds. Then raise it until the robust one gives way.
# 2. Set $\lambda$ to 100, so that almost only the detector counts. Is the class still the target?
# 3. Press **Blank**, and draw something that is not a digit. Which targets are easiest to reach?
#
# ## Build it
#
# From here to [What held](#what-held), everything runs on this page, by default on the demo's
# digits. They are nearly all black and white, so they need a larger budget than photographs do.

# %% tags=["hide-input", "setup"]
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
    f"We attack {plots.title(method)} from the set {plots.title(ood_name)}, with a budget of "
    f"{settings.epsilon:.3g}, or {255 * settings.epsilon:.3g}/255."
)

# %% [markdown]
# ### The loss
#
# Where the network is sure, the cross-entropy rounds to zero and loses its gradient. So we compute
# it from the target's [margin](fgs_adversaries.ipynb) $m$, as $\log(1 + e^m)$, and leave it a
# slight slope. Every attack on this page is given this loss, so if you edit it, the tables change
# too.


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
# We divide each distance by its `spread`, its standard deviation on
# [in-distribution](../book/glossary.md#id) (ID) data, so that one $\lambda$ suits all detectors.


# %%
def distance(x):
    """D(x), for our detector."""
    return detector.distance(x) / detector.spread


few, few_targets = ood[:20], targets[:20]
terms = (models.call(classifier, few), few_targets, distance(few), 1)
plots.compare("loss", attack_loss(*terms), attacks.open_world_loss(*terms))


# %% [markdown]
# ### The search
#
# [Projected gradient descent](../book/glossary.md#pgd) (PGD) repeats a small signed step, and clips
# the image back into the budget and the range of a pixel:
#
# $$x' \leftarrow \mathrm{clip}\big(x' - \alpha \, \mathrm{sign} \, \nabla_{x'} \text{loss}\big).$$
#
# A low loss is not yet a success. The detector's threshold and the classifier's answer decide that,
# and the attacker tries each $\lambda$ in turn on the images that still resist.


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


# %%
by_hand = attack(few, few_targets)
result = attacks.open_world(
    detector, classifier, ood, targets, epsilon=settings.epsilon, **attack_options
)

# %% tags=["hide-input"]
reports = []
for search, attacked in {"our search": by_hand, "the library's": result.inputs[: len(few)]}.items():
    reports.append(
        f"{search} has an OW-TSR of {succeeds(attacked, few_targets).float().mean():.0%}, and "
        f"moves no pixel by more than {(attacked - few).abs().max():.3g}"
    )
plots.say(f"On {len(few)} images, {'; '.join(reports)}.")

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
# The library's search starts at a random point, shortens its steps as it goes, damps a pixel whose
# gradient keeps changing sign, and stops once an image succeeds. The tables use **our loss and the
# library's search**. To swap the search too, give a table `attack=`, a function like
# `attacks.open_world`.
#
# ## Run it
#
# `song.attack_table` attacks each detector through its own distance. The demo starts only from the
# scribbles and the letters, because on its other sets the outcome changes with the seed. The
# small figures are 95% [bootstrap intervals](../book/glossary.md#bootstrap-interval).

# %% tags=["table:attack"]
systems = experiments.systems(lab, six)
tables = [
    experiments.cached(song.attack_table)(  # one system at a time, so a long run can be resumed
        {name: system},
        ood_sets,
        num_classes=len(classes),
        epsilon=settings.epsilon,
        resamples=settings.resamples,
        **attack_options,
    ).assign(resize=test_resize)
    for test_resize, ood_sets in lab.inputs_by_resize(to_attack=True).items()
    for name, system in systems.items()
]
results = lab.save("attack", tables)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.attack_table)

# %% tags=["hide-input"]
plots.table(results, ["mean_clean_fpr", "mean_attacked_fpr", "mean_ow_tsr"], by="detector")

# %% [markdown]
# ### Playground: move the threshold
#
# Could a stricter threshold save the detector? Slide it, and watch how much ID data you lose. An
# attacker who knew your new threshold would simply go on.

# %% tags=["hide-input"]
from oodlib import corruptions

blurred = corruptions.apply(ood, "gaussian_blur", severity=5, seed=settings.seed)
versions = {
    "ID": lab.task.validation.inputs,
    "clean": ood,
    "corrupted": blurred,
    "attacked": result.inputs,
}
plots.threshold_playground({method: {name: detector.score(x) for name, x in versions.items()}})

# %% [markdown]
# ### How much budget does it need?
#
# `beyond.strength_table` repeats the attack with smaller budgets. Its CSV also has each $\lambda$
# on its own.

# %% tags=["table:strength", "hide-input"]
ood_name, samples = experiments.without_noise(lab.attack_sets).popitem()

strength = experiments.cached(beyond.strength_table)(
    experiments.systems(lab, ["odin", "autoencoder", "deep-svdd"]),
    {ood_name: samples.inputs[: settings.sweep_samples]},
    num_classes=len(classes),
    epsilons=[share * settings.epsilon for share in [1 / 8, 1 / 4, 1 / 2, 1]],
    **attack_options,
)
results = lab.save("strength", strength)

# %%
import seaborn as sns

rates = results.query("metric == 'ow_tsr'")
palette = plots.colours(rates["detector"])
axes = sns.lineplot(rates, x="epsilon", y="value", hue="detector", palette=palette, marker="o")
axes.set(xlabel="Budget ε", ylabel="OW-TSR", xticks=rates["epsilon"].unique(), ylim=(-0.05, 1.05))
sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=3, title=None)
axes.figure.set_size_inches(4.6, 2.4)
plots.show(axes, "Success against the budget, on one set. A line further right is safer.")

# %% [markdown]
# ### The two papers meet
#
# In [FGS adversaries](fgs_adversaries.ipynb), the A-CNNs faced a
# [black-box](../book/glossary.md#black-box-attack) attacker, who could not see them. Ours is
# [white-box](../book/glossary.md#white-box-attack), and to it a dustbin is one more output with a
# gradient. `beyond.whitebox_table` sets both against that paper's networks, which fail when they
# accept an image and give it a wrong class. Does the outlier set change how long they hold out?

# %% tags=["table:whitebox", "hide-input"]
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

# %% tags=["hide-input"]
figure = plots.lines(results, ["blackbox_id", "whitebox_id"], x="epsilon", by="outliers", log=True)
for axes in figure.axes:
    axes.set(ylim=(-5, 105))
plots.show(
    figure,
    "How often each A-CNN fails on attacked ID images, by the set that it trained on. The "
    "white-box attack must reach a random class. For FGS, any wrong one counts. "
    "The bands are 95% intervals.",
)

at_largest = results[results["epsilon"] == results["epsilon"].max()].groupby("metric")["value"]
least, most = at_largest.min(), at_largest.max()
plots.say(
    f"At the largest budget, on {count} images, FGS succeeds {least['blackbox_id']:.0%} to "
    f"{most['blackbox_id']:.0%} of the time, and the white-box attack at least "
    f"{least['whitebox_id']:.0%}."
)

# %% [markdown]
# ## What held
#
# Back to the [records](../book/glossary.md#record) on CIFAR-10, of one seed each. The paper attacks
# 1,000 images of a set for 100 to 1,000 steps. We attack 50, for up to 500 steps at each of three
# values of $\lambda$.
#
# **From photographs, the attack works.** Only the autoencoder stops many, and only while they are
# [aliased](resize_artefact.ipynb). **From noise, it fails against Mahalanobis and the
# autoencoder**, in the paper and here. Noise may start too far away for the budget. A failure says
# little unless the same attack succeeds on photographs, as ours mostly does.

# %% tags=["hide-input"]
antialiased = success_grid(recorded.query("resize == 'antialiased'")).filter(PHOTOGRAPHS)
plots.say(
    f"Antialiasing takes the success against the autoencoder from {our_means['autoencoder']:.0%} "
    f"to {antialiased.loc['autoencoder'].mean():.0%}. Some cells are far from the paper's. From "
    f"MNIST we beat the autoencoder {ours.loc['autoencoder', 'mnist']:.0%} of the time, against "
    f"its {theirs.loc['autoencoder', 'mnist']:.0%}, and from uniform noise we beat Outlier "
    f"Exposure {ours.loc['outlier-exposure', 'uniform']:.0%} of the time, against its "
    f"{theirs.loc['outlier-exposure', 'uniform']:.0%}.",
    origin="Paper, Recorded",
)

# %% [markdown]
# **Newer detectors fall to photographs too.** We attacked the seven later baselines of
# [Six detectors](six_detectors.ipynb) on a published DenseNet-100, with 30 images and 500 steps.

# %% tags=["hide-input"]
newer = experiments.ours("attack", "recent")
from_photographs = newer[(newer["metric"] == "ow_tsr") & newer["ood_set"].isin(PHOTOGRAPHS)]
from_noise = success_grid(newer)["gaussian-narrow"].sort_values()
hardest = [f"{plots.title(name)} ({rate:.0%})" for name, rate in from_noise[:2].items()]
plots.say(
    f"From photographs, under either resize, the OW-TSR is {from_photographs['value'].min():.0%} "
    f"or more against each. From noise, it is lowest against {' and '.join(hardest)}.",
    origin="Recorded",
)

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="end_to_end_attack"))

# %% [markdown]
# ## Break it
#
# This time we break the *evaluation*, back on this page's network. Four attackers with the same
# budget face Mahalanobis, and three of them have a flaw.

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
        *mahalanobis, ood[:10], targets[:10], epsilon=settings.epsilon, **options
    )

# %% tags=["hide-input"]
success = [f"{attacker}: {outcome.ow_tsr:.0%}." for attacker, outcome in outcomes.items()]
plots.say(f"The OW-TSR on {len(ood[:10])} images. {' '.join(success)}")

# %% [markdown]
# A flawed attack makes a detector look safer than it is. A successful attack proves a weakness, but
# a failed one proves only that this attack failed.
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
