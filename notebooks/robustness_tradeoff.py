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
study = "song"  # whose values in the profile; thorough also has robust
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
attack_sets = None  # those of them to attack
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, each with any options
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

attack_samples = None  # images to attack from each set
pgd_samples = None  # ID images to attack
robust_steps = None  # the length of adversarial fine-tuning
robust_recipe = None  # its recipe, if that is not the tuning_recipe
match_accuracy = None  # add a natural network that is only as accurate as the robust one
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

# %% tags=["setup"]
import copy

import pandas as pd
import torch
import torch.nn.functional as F

from oodlib import attacks, detectors, models, training
from oodlib.experiments import beyond, song

seed_and_device = {"seed": settings.seed, "device": settings.device}
test = lab.task.test.draw(settings.pgd_samples)  # the same images for every seed


# %%
def as_floats(x):
    """Images as a network takes them, in [0, 1]."""
    return x / 255 if x.dtype == torch.uint8 else x


natural_network = lab.vanilla()  # an ordinary classifier
batch = lab.task.train.draw(16, seed=settings.seed)
x, y = as_floats(batch.inputs), batch.labels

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
# The formula has an inner maximum and an outer minimum, and so does each step of training. We write
# both, and every robust network on this page is trained by that code.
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


# %% tags=["setup"]
def margin(logits, y):
    """m for each image: above 0, the true class has less than half of the probability."""
    true_class = y[:, None]
    others = logits.scatter(1, true_class, -torch.inf)
    return others.logsumexp(dim=1) - logits.gather(1, true_class)[:, 0]


# %% [markdown]
# ### The inner maximum
#
# The loop is that of [The end-to-end attack](end_to_end_attack.ipynb), with two changes: it goes
# uphill, and it starts at a random point. Training can afford only a few steps on each batch, so we
# make them long enough to cross the budget from side to side. `attacks.project` is that chapter's
# clip, into the budget and into the range of a pixel.
#
# One step is cheapest, but a network can learn to defeat that step and nothing else. *N-FGSM*
# (de Jorge et al., 2022) prevents that with twice the noise, which it never clips to the budget.


# %% tags=["setup"]
def worst_case(model, x, gain, budget, steps):
    """x + δ, for the δ with the largest `gain` of the logits that PGD can find."""
    step_size = budget * max(0.25, min(1, 2 / steps))
    noise = reach = budget
    if steps == 1:  # N-FGSM
        noise, reach = 2 * budget, torch.inf
    attacked = x + torch.empty_like(x).uniform_(-noise, noise)
    for _ in range(steps):
        attacked = attacks.project(attacked, x, reach).requires_grad_()
        logits = models.call(model, attacked).float()
        (gradient,) = torch.autograd.grad(gain(logits).sum(), attacked)
        attacked = attacked.detach() + step_size * gradient.sign()
    return attacks.project(attacked, x, reach)


# %% [markdown]
# ### The outer minimum
#
# The outer minimum is an ordinary training step, taken on the attacked batch. So we extend the
# library's `training.Adversarial`, which holds the budget, the steps and the ordinary objective,
# and write its loss. `lab.use` then has every table train with our class.
#
# The network is in evaluation mode during the attack. Otherwise its batch normalisation would
# update its statistics on every image that the attack tries. Any outliers in the batch stay clean,
# except in this chapter's last experiment.


# %% tags=["setup"]
class WorstCaseLoss(training.Adversarial):
    def loss(self, model, batch):
        def wrongness(logits):
            return margin(logits, batch.y)

        def confidence(logits):
            return -margin(logits, logits.argmax(dim=1))

        outliers = batch.outliers
        with models.evaluating(model, batch.x.device):
            x = worst_case(model, batch.x, wrongness, self.epsilon, self.steps)
            if self.attack_outliers:
                outliers = worst_case(model, outliers, confidence, self.epsilon, self.steps)
        return self.objective.loss(model, training.Batch(x, batch.y, outliers))


lab.use(WorstCaseLoss)

# %% [markdown]
# ### Compare with the library
#
# From the same weights and the same random start, our loss should equal the library's. We try both
# on the small batch `x` with labels `y`. Each gets its own copy of the natural network, and
# `fork_rng` puts the random state back afterwards.


# %%
def loss_of(kind):
    """The loss that one class of objective gives the batch."""
    objective = kind(epsilon=settings.epsilon, steps=settings.training_steps)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return objective.loss(copy.deepcopy(natural_network).train(), training.Batch(x, y, x[:0]))


plots.compare("loss", loss_of(WorstCaseLoss), loss_of(training.Adversarial))

# %% [markdown]
# ## Run it
#
# ### Did the training work?
#
# Given a budget, `experiments.classifier` starts from the natural network and takes that step on
# `robust_steps` batches, which gives us a robust network. We judge each network by two numbers: its
# accuracy on clean test images, and its **PGD-20 accuracy**, on the same images after 20 steps of
# PGD.

# %%
robust_network = experiments.classifier(lab, "plain", settings.epsilon)
networks = {"natural": natural_network, "robust": robust_network}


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
        f"The {name} network gets {accuracy(model, test.inputs):.0%} of the clean images right, "
        f"and {pgd_accuracy(model):.0%} under PGD-20."
    )

# %% [markdown]
# ### What each network relies on
#
# The gradient of the loss with respect to an image shows which pixels would change the network's
# mind. We can draw it as a picture.

# %%
images = as_floats(test.inputs[:10]).clone().requires_grad_()

pictures = {"Input": images}
for name, model in networks.items():
    loss = F.cross_entropy(models.call(model, images), test.labels[:10])
    (gradient,) = torch.autograd.grad(loss, images)
    largest = gradient.abs().amax(dim=(1, 2, 3), keepdim=True).clamp(min=1e-30)
    pictures[name] = 0.5 + gradient / (2 * largest)  # zero becomes grey

# %% tags=["hide-input"]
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


# %% tags=["setup"]
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
attack_options = seed_and_device | {
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "resamples": settings.resamples,
}


def under_attack(systems, ood_sets):
    """The attack's table. It is slow, so we keep it on disk."""
    return experiments.cached(song.attack_table)(
        systems, ood_sets, num_classes=len(test.classes), **attack_options
    )


def attack_the_six(training_epsilon):
    """That table for the six systems, under each resize of the OOD sets."""
    systems = experiments.systems(lab, six, training_epsilon=training_epsilon)
    by_resize = lab.inputs_by_resize(to_attack=True)
    return [under_attack(systems, sets).assign(resize=name) for name, sets in by_resize.items()]


# %% tags=["table:natural-attack"]
before = lab.save("natural-attack", attack_the_six(0))

# %% tags=["table:robust-attack"]
after = lab.save("robust-attack", attack_the_six(settings.epsilon))

# %% tags=["hide-input"]
gain = pd.concat([before.assign(training="natural"), after.assign(training="robust")])
plots.show(
    plots.matrix(gain, "ow_tsr", rows="detector", split="training"),
    "The attack's success, where lighter is better for the defender. The autoencoder and Deep "
    "SVDD are not retrained, so their gain comes from the robust classifier behind them.",
)

# %% [markdown]
# ### The price: more OOD images get through
#
# Next we take the attacker away, and measure the [false positive rate](../book/glossary.md#fpr)
# (FPR), the share of clean OOD images that are accepted. Only the four detectors that read the
# classifier can have changed. `song.pgd_accuracy_table` adds a check that each one's adversarial
# training worked. With `match_accuracy` there is a third kind of training, a control that we
# explain below, with the records.

# %% tags=["setup"]
id_test = lab.task.test.draw(2 * settings.test_samples)
clean_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
to_attack = experiments.without_noise({name: one.inputs for name, one in lab.attack_sets.items()})


def trainings():
    """The lab and the training budget of each kind of network."""
    kinds = {"natural": (lab, 0), "robust": (lab, settings.epsilon)}
    if settings.match_accuracy:
        kinds["matched"] = (experiments.matched(lab), 0)
    return kinds


def with_no_attacker(systems, ood_sets):
    """Clean detection, and the check on each classifier."""
    detection = experiments.cached(song.detection_table)(
        systems, id_test, ood_sets, resamples=settings.resamples, device=settings.device
    )
    robustness = experiments.cached(song.pgd_accuracy_table)(
        systems, test, epsilon=settings.epsilon, **seed_and_device
    )
    return pd.concat([detection, robustness])


# %% tags=["table:robust"]
with_classifier = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]

tables = []
for kind, (own_lab, budget) in trainings().items():
    systems = experiments.systems(own_lab, with_classifier, training_epsilon=budget)
    for name, ood_sets in lab.inputs_by_resize().items():
        tables.append(with_no_attacker(systems, ood_sets).assign(training=kind, resize=name))
price = lab.save("robust", tables)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.pgd_accuracy_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(price, "fpr", rows="detector", split="training"),
    "The FPR on clean OOD images. Look for cells that are darker after adversarial training, "
    "and for a detector that hardly changes.",
)

# %% tags=["hide-input"]
summary = ["accuracy", "pgd_accuracy", "mean_fpr"]
with_success = [*summary, "mean_ow_tsr"]
plots.table(price, summary, by="detector", split="training")

# %% tags=["hide-input"]
mean_fprs = price.query("metric == 'mean_fpr'")
by_training = mean_fprs.pivot_table(index="detector", columns="training", values="value")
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

# %% tags=["table:mixing"]
classifiers = {
    kind: experiments.classifier(own_lab, "plain", budget)
    for kind, (own_lab, budget) in trainings().items()
}
id_inputs = lab.task.test.draw(settings.test_samples).inputs
mixing = experiments.cached(song.mixing_table)(
    classifiers, id_inputs, clean_sets, **seed_and_device
)
results = lab.save("mixing", mixing)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.mixing_table)

# %% tags=["hide-input"]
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
# The detector here is the classifier's own confidence, unless `methods` names others. The means
# leave out any set of noise, so we need not attack those again.

# %% tags=["table:tradeoff"]
budgets = sorted({share * settings.epsilon for share in settings.training_shares})

curve = experiments.cached(beyond.tradeoff_table)(
    {budget: experiments.systems(lab, ["msp"], training_epsilon=budget) for budget in budgets},
    id_test,
    clean_sets,
    pgd_test=test,
    attack_sets=to_attack,
    **attack_options,
)
results = lab.save("tradeoff", curve)

# %% [markdown] tags=["no-slide"]
# `beyond.tradeoff_table` only joins three tables that you have met. To change the experiment, paste
# it into a cell, edit it, and call your copy.

# %% tags=["source", "remove-input"]
plots.source(beyond.tradeoff_table)

# %% tags=["hide-input"]
along_the_curve = {"by": "training_epsilon", "split": "detector"}
plots.show(
    plots.scatter(results, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "Each point is one network, with its own training budget. The bottom left corner is "
    "best, and a line that runs down and to the right is a trade-off.",
)

# %% tags=["hide-input"]
plots.table(results, with_success, **along_the_curve)

# %% [markdown]
# Read the table a row at a time: how far does the OW-TSR fall at each rise in the budget, and what
# happens to the clean FPR? In the demo, the OW-TSR is from the drawings alone, while the FPR covers
# the surfaces and faces too. On those it can swing widely from one seed to the next, because the
# classifier's training has asked nothing about them. So the line may double back.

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
# Each point on this curve is a network that was trained with a larger budget than the last. It is
# the experiment above, on CIFAR-10.

# %% tags=["hide-input"]
recorded = experiments.against_paper("tradeoff")
plots.show(
    plots.scatter(recorded, "mean_fpr", "mean_ow_tsr", **along_the_curve, joined=True),
    "The recorded runs as the training budget grows. The paper has no such curve.",
)

# %% tags=["hide-input"]
plots.table(recorded, with_success, **along_the_curve)

# %% [markdown]
# ## What held
#
# **The trade-off is real.** Adversarial training cuts the attack's success against every detector,
# to a mean of between 16% and 29%. It also mixes the ID and OOD features, and raises the clean FPR
# of all four detectors that read the classifier. Along the recorded curve, each rise in the
# training budget lowers the attack's success and raises the clean FPR.
#
# **Much of the price also comes without robustness.** On aliased photographs, ODIN's FPR rises from
# 31% to 84%, but the matched network has 84% too, so ODIN loses nothing to robustness itself. The
# other three detectors do worse than that control with every seed, by 6 to 46 points.
#
# The claim is judged on means that include MNIST, as the tables above do. There we ask that three
# of the four detectors lose 10 points or more against the control. Two seeds meet that limit and
# the third does not, so the paper's claim is [inconclusive](../book/glossary.md#inconclusive).
#
# On antialiased photographs only Outlier Exposure loses so much, and ODIN does slightly better than
# its control. Training briefly is only one way to lose accuracy, so another control could divide
# the price differently.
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
# That is our loss with `attack_outliers=True`, which trains the detector `attacked-exposure`. The
# first table shows it in this run. The second has the recorded runs, beside Outlier Exposure.

# %% tags=["table:attacked-outliers"]
name = "attacked-exposure"
systems = {name: experiments.pipeline(lab, name, training_epsilon=settings.epsilon)}
table = pd.concat([with_no_attacker(systems, clean_sets), under_attack(systems, to_attack)])
results = lab.save("attacked-outliers", table.assign(training="robust"))

# %% tags=["hide-input"]
plots.table(results, with_success, by="detector")

# %% tags=["hide-input"]
variant = experiments.against_paper("attacked-outliers")
usual = pd.concat([experiments.against_paper("robust"), all_attack_records])
is_comparable = (usual["detector"] == "outlier-exposure") & usual["source"].isin(variant["source"])
recorded = pd.concat([usual[is_comparable], variant])
plots.table(recorded, with_success, by="detector", split="training")

# %% [markdown]
# **In the records, it is no help.** The two robust networks are alike in clean FPR and in OW-TSR.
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
longer = lab.replace(tuning_steps=settings.robust_steps)
hasty = longer.retrain(WorstCaseLoss(epsilon=settings.epsilon, steps=1))
compared = {"one-step": hasty, "robust": robust_network}

under_pgd_1 = {name: pgd_accuracy(model, steps=1) for name, model in compared.items()}
under_pgd_20 = {name: pgd_accuracy(model) for name, model in compared.items()}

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
natural_detector = detectors.MaxSoftmax(natural_network, device=settings.device)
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
    left = pgd_accuracy(robust_network, budget=budget)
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
