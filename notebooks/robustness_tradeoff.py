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

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has robust, fastnet and harder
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
training_steps = None  # PGD steps on each training batch; 1 means N-FGSM
training_shares = None  # the training budgets of the curve, as shares of epsilon

attack_samples = None  # images to attack from each set
pgd_samples = None  # ID images to attack
robust_steps = None  # the length of adversarial fine-tuning
robust_network = None  # a published network, to take the place of that fine-tuning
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

# %% tags=["hide-input"]
import pandas as pd
import seaborn as sns

from oodlib import plots

READERS = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]  # of the classifier
PHOTOGRAPHS = ["voc12", "imagenet", "internet-photos"]
STAND_INS = ["voc-sample", "imagenet-sample", "flickr-photos"]

records = pd.concat(
    [
        experiments.against_paper("robust", study="robust"),
        experiments.against_paper("attack", study="robust").assign(training="natural"),
        experiments.against_paper("robust-attack", study="robust").assign(training="robust"),
    ],
    ignore_index=True,
).query("task == 'cifar10' and detector in @READERS")
ours = records[records["source"].str.startswith("Ours")]


def on_photographs(rows):
    """Means in percent: a row for each detector, and a column for each metric and training."""
    rows = rows[rows["ood_set"].isin(PHOTOGRAPHS + STAND_INS)]
    return 100 * rows.pivot_table("value", "detector", ["metric", "training"], sort=False)


@plots.panels.themed
def draw_arrows(rows):
    """A panel for each source, with an arrow from each natural system to its robust twin."""
    ends = pd.MultiIndex.from_product([["fpr", "ow_tsr"], ["natural", "robust"]])
    sources = rows["source"].unique()
    figure, grid = plots.panels.grid([[plots.title(source)] for source in sources], height=3.8)
    for axes, source in zip(grid, sources, strict=True):
        means = on_photographs(rows[rows["source"] == source]).reindex(columns=ends).dropna()
        for detector, (x0, x1, y0, y1) in means.iterrows():
            colour = plots.colours(READERS)[detector]
            axes.plot(x0, y0, "o", color=colour, label=plots.title(detector))
            arrow = {"arrowstyle": "-|>", "color": colour, "lw": 1.8, "shrinkB": 0}
            axes.annotate("", (x1, y1), (x0, y0), arrowprops=arrow)
        axes.set(xlabel="Clean FPR (%) ↓", ylabel="OW-TSR (%) ↓", xlim=(0, 100), ylim=(0, 105))
    plots.panels.legend(figure)
    return figure


plots.show(
    draw_arrows(records[records["resize"] != "antialiased"]),
    "CIFAR-10 against three sets of photographs. Each arrow runs from a natural system to its "
    "adversarially trained twin. Down is the gain: an attacker gets fewer photographs accepted as "
    "a chosen class (OW-TSR). Right is the price: more untouched ones are accepted (FPR).",
)

aliased = on_photographs(ours.query("resize == 'aliased'"))
antialiased = on_photographs(ours.query("resize == 'antialiased'"))["fpr"]
smooth = antialiased.mean()
here, paper = aliased.mean(), on_photographs(records.query("source == 'Paper'")).mean()
plots.say(
    f"The trade-off is real: over four detectors, adversarial training cuts the attack's success "
    f"from {here['ow_tsr', 'natural']:.0f}% to {here['ow_tsr', 'robust']:.0f}% (the paper: "
    f"{paper['ow_tsr', 'natural']:.0f}% to {paper['ow_tsr', 'robust']:.0f}%), and raises the "
    f"clean FPR from {here['fpr', 'natural']:.0f}% to {here['fpr', 'robust']:.0f}% "
    f"({paper['fpr', 'natural']:.0f}% to {paper['fpr', 'robust']:.0f}%). Lost accuracy is a part "
    f"of the cause: on antialiased photographs the FPR goes from {smooth['natural']:.0f}% to "
    f"{smooth['robust']:.0f}%, and natural networks that we trained less, to be about as "
    f"inaccurate, already have {smooth['matched']:.0f}%."
)

# %% [markdown]
# This command checks a part of each half in minutes:
#
# ```sh
# oodlib verify song-table4 song-table5
# ```
#
# We first build the method on the demo's digits, and then return to the
# [records](../book/glossary.md#record). The chapter assumes
# [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["hide-input", "describe"]
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# An attacker may change each pixel by at most a [budget](../book/glossary.md#budget)
# $\varepsilon$. [Projected gradient descent](../book/glossary.md#pgd) (PGD) searches within it for
# a change $\delta$ that makes the network wrong.

# %% tags=["hide-input", "setup"]
import copy

import pandas as pd
import torch

from oodlib import attacks, detectors, models, training
from oodlib.experiments import beyond, song

seed_and_device = {"seed": settings.seed, "device": settings.device}
test = lab.task.test.draw(settings.pgd_samples)  # the same images for every seed

# %% tags=["hide-input"]
natural_network = lab.vanilla()  # an ordinary classifier
batch = lab.task.train.draw(16, seed=settings.seed)
x = batch.inputs / 255 if batch.inputs.dtype == torch.uint8 else batch.inputs
y = batch.labels

fooling = attacks.pgd(natural_network, x, y, epsilon=settings.epsilon, steps=20, **seed_and_device)
answers = models.logits(natural_network, fooling, device=settings.device).argmax(dim=1)
plots.show(
    plots.gallery({"Clean": x, "Attacked": fooling}, under=[batch.classes[i] for i in answers]),
    f"Images before and after PGD at ε = {plots.title(settings.epsilon)}, with an ordinary "
    "classifier's answer to each attacked one. The paper uses ε = 8/255.",
)

# %% [markdown]
# [Adversarial training](../book/glossary.md#adversarial-training)
# ([Madry et al.](https://arxiv.org/abs/1706.06083)) attacks every training batch in this way. It
# fits the weights $\theta$ of the network $f$ to the worst case of the cross-entropy, CE:
#
# $$\min_\theta \; \underset{(x, y)}{\text{mean}} \;
#   \max_{\lVert \delta \rVert_\infty \le \varepsilon}
#   \mathrm{CE}\big(f_\theta(x + \delta), y\big).$$
#
# We call such a network [robust](../book/glossary.md#robust-network), and an ordinary one
# [natural](../book/glossary.md#natural-network). A robust network learns to ignore faint patterns,
# because an attacker can forge them. But those patterns may be what tells
# [in-distribution](../book/glossary.md#id) (ID) images from
# [out-of-distribution](../book/glossary.md#ood) (OOD) ones.
# [Song et al.](https://arxiv.org/abs/2007.04391) find that a
# [detector](../book/glossary.md#detector) which reads a robust network does get worse.

# %% [markdown]
# ## Build it
#
# ### The inner maximum
#
# On an image that the network is sure of, the cross-entropy rounds to zero and its gradient is
# lost. So we climb the *margin* $m$, by which the [logits](../book/glossary.md#logits) $z_c$ of the
# wrong classes lead that of the true class:
#
# $$m = \log \sum_{c \ne y} e^{z_c} - z_y.$$
#
# Since $\mathrm{CE} = \log(1 + e^m)$, their gradients have the same signs, and PGD uses no more.


# %% tags=["setup"]
def margin(logits, y):
    """m for each image: above 0, the true class has less than half of the probability."""
    true_class = y[:, None]
    others = logits.scatter(1, true_class, -torch.inf)
    return others.logsumexp(dim=1) - logits.gather(1, true_class)[:, 0]


# %% [markdown]
# The loop starts at a random point, and goes uphill. Training can afford only a few
# `training_steps`, so we make them long enough to cross the budget. `attacks.project` clips into
# the budget and into the range of a pixel.
#
# One step is cheapest, but a network can learn to defeat that step and nothing else. *N-FGSM*
# (de Jorge et al., 2022) tries to prevent that with twice the noise, never clipped to the budget.
# That is what `training_steps = 1` means. On CIFAR-10, [it failed our network](../book/speed.md).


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
# This is an ordinary training step on the attacked batch. We write it as the loss of
# `training.Adversarial`, and `lab.use` has every table below train with our class. The attack runs
# in evaluation mode, or batch normalisation would learn from every image that it tries. Any
# [outliers](../book/glossary.md#outliers) in the batch stay clean here;
# [Robust and still detecting](robust_detection.ipynb) attacks them too.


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


# %% tags=["hide-input"]
def loss_of(kind):
    """The loss that one class of objective gives the batch, always from the same random start."""
    objective = kind(epsilon=settings.epsilon, steps=settings.training_steps)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return objective.loss(copy.deepcopy(natural_network).train(), training.Batch(x, y, x[:0]))


plots.compare("loss", loss_of(WorstCaseLoss), loss_of(training.Adversarial))

# %% [markdown]
# ## Run it
#
# ### The gain and the price
#
# We [fine-tune](../book/glossary.md#fine-tuning) the classifier with that loss, and set the
# detector's [threshold](../book/glossary.md#threshold) again. The demo has time for one of the
# [six detectors](six_detectors.ipynb), and `laptop` for two. Other profiles run all, or those in
# `methods`.
#
# The gain is a lower [OW-TSR](../book/glossary.md#ow-tsr): the share of attacked OOD images that
# are accepted *and* get the attacker's class.

# %% tags=["hide-input", "setup"]
attacked = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
with_classifier = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]
if lab.profile == "demo":
    attacked = with_classifier = ["odin"]
elif lab.profile == "laptop":
    attacked = with_classifier = ["odin", "mahalanobis"]  # these need no further training

id_test = lab.task.test.draw(2 * settings.test_samples)
clean_sets = {name: samples.inputs for name, samples in lab.test_sets.items()}
attack_options = seed_and_device | {
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "resamples": settings.resamples,
}


def under_attack(systems):
    """The end-to-end attack's table for each resize and system, so a long run can be resumed."""
    attack_table = experiments.cached(song.attack_table)
    options = attack_options | {"num_classes": len(test.classes)}
    return [
        attack_table({name: system}, ood_sets, **options).assign(resize=test_resize)
        for test_resize, ood_sets in lab.inputs_by_resize(to_attack=True).items()
        for name, system in systems.items()
    ]


def with_no_attacker(systems, ood_sets):
    """Clean detection, and each classifier's PGD-20 accuracy."""
    detection = experiments.cached(song.detection_table)(
        systems, id_test, ood_sets, resamples=settings.resamples, device=settings.device
    )
    robustness = experiments.cached(song.pgd_accuracy_table)(
        systems, test, epsilon=settings.epsilon, **seed_and_device
    )
    return pd.concat([detection, robustness])


# %% tags=["table:natural-attack"]
natural_systems = experiments.systems(lab, attacked)
before = lab.save("natural-attack", under_attack(natural_systems))

# %% tags=["table:robust-attack"]
robust_systems = experiments.systems(lab, attacked, training_epsilon=settings.epsilon)
after = lab.save("robust-attack", under_attack(robust_systems))

# %% [markdown]
# The price is a higher [false positive rate](../book/glossary.md#fpr) (FPR): the share of untouched
# OOD images that are accepted. To check that the training worked, we also measure the **PGD-20
# accuracy**, on ID images after 20 steps of PGD.

# %% tags=["table:robust"]
trainings = {"natural": {}, "robust": {"training_epsilon": settings.epsilon}}
if settings.match_accuracy:
    trainings["matched"] = {"controls": True}

tables = []
for kind, how in trainings.items():
    systems = experiments.systems(lab, with_classifier, **how)
    for name, ood_sets in lab.inputs_by_resize().items():
        tables.append(with_no_attacker(systems, ood_sets).assign(training=kind, resize=name))
price = lab.save("robust", tables)

# %% tags=["hide-input"]
both = pd.concat([price, before.assign(training="natural"), after.assign(training="robust")])
summary = ["accuracy", "pgd_accuracy", "mean_fpr", "mean_ow_tsr"]
plots.table(both, summary, by="detector", split="training")

# %% [markdown]
# ### Everything in between
#
# The paper compares just two networks. We can train with any budget in between, while the
# attacker's stays fixed, and so trace gain against price. The detector here is the classifier's own
# confidence, and both rates come from the sets that we attack.

# %% tags=["table:tradeoff"]
budgets = sorted({share * settings.epsilon for share in settings.training_shares})
to_attack = experiments.without_noise({name: one.inputs for name, one in lab.attack_sets.items()})

curve = experiments.cached(beyond.tradeoff_table)(
    {budget: experiments.systems(lab, ["msp"], training_epsilon=budget) for budget in budgets},
    id_test,
    {name: inputs for name, inputs in clean_sets.items() if name in lab.attack_sets},
    pgd_test=test,
    attack_sets=to_attack,
    **attack_options,
)
curve = lab.save("tradeoff", curve)

# %% tags=["hide-input"]
along_the_curve = {"by": "training_epsilon", "split": "detector", "joined": True}
plots.show(
    plots.scatter(curve, "mean_fpr", "mean_ow_tsr", **along_the_curve),
    "One network for each training budget in the legend. Where the line runs down and to the "
    "right, robustness has a price.",
)

# %% [markdown]
# The demo attacks only drawings, which have the digits' black background, so do not expect the
# same of the surfaces and faces. Training asks nothing about those: their FPR swings from seed to
# seed, and an attack that starts from them can even become easier.

# %% [markdown]
# ### Where the price comes from
#
# The paper's explanation is that adversarial training mixes the
# [features](../book/glossary.md#features) of ID and OOD images. To put a number on that,
# `song.mixing_table` lets each image's ten nearest neighbours vote on whether it is OOD. If the two
# kinds were fully mixed, the vote would be right for 50%.

# %% tags=["hide-input", "table:mixing"]
classifiers = {
    "natural": lab.vanilla(),
    "robust": experiments.classifier(lab, "plain", settings.epsilon),
}
if settings.match_accuracy:
    classifiers["matched"] = experiments.matched(lab).vanilla()
id_inputs = lab.task.test.draw(settings.test_samples).inputs
points = min(80, max(2, settings.test_samples // 10))  # of each set, for a picture
mixing = experiments.cached(song.mixing_table)(
    classifiers, id_inputs, clean_sets, points=points, **seed_and_device
)
mixing = lab.save("mixing", mixing)

# %% tags=["hide-input"]
votes = mixing.query("metric == 'separability'").set_index("training")
if not votes.empty:  # too few images cannot vote
    if votes.loc["robust", "high"] < votes.loc["natural", "low"]:
        reading = "So the robust features are the more mixed."
    else:
        reading = "That is no clear sign of mixing. A digit may have few faint patterns to lose."
    plots.say(
        f"In this run the vote is right for {votes.loc['natural', 'value']:.0%} on the natural "
        f"network, and for {votes.loc['robust', 'value']:.0%} on the robust one. {reading}"
    )

# %% [markdown]
# ## Against the paper
#
# Now we leave the demo for the records. The paper trains a WRN-28-10 against PGD. We use a much
# smaller ResNet-20 that [another group trained](../book/networks.md#other-groups) in that way, and
# its natural twin. Our photographs are [stand-ins](../book/data.md) for the paper's,
# [shrunk in two ways](resize_artefact.ipynb).
#
# ### Is it robustness, or just lost accuracy?
#
# A robust network is less accurate, and that alone could harm detection. So we add a control that
# the paper lacks: a **matched** natural network, trained just long enough to be as accurate.

# %% tags=["hide-input"]
KINDS = ["natural", "matched", "robust"]


@plots.panels.themed
def draw_control(rows):
    """A panel for each resize, with a bar for each detector and training."""
    sources = rows["source"].unique()
    figure, grid = plots.panels.grid([[plots.title(source)] for source in sources], height=3.8)
    shades = sns.color_palette("Blues", len(KINDS))
    for axes, source in zip(grid, sources, strict=True):
        fpr = on_photographs(rows[rows["source"] == source])["fpr"].loc[READERS, KINDS]
        fpr = fpr.rename(index=lambda name: plots.panels.wrapped(plots.title(name), 13))
        fpr.rename(columns=plots.title).plot.barh(ax=axes, color=shades, width=0.8, legend=False)
        for bars in axes.containers:
            axes.bar_label(bars, fmt="%.0f", padding=2, size=8.5)
        axes.set(xlabel="Clean FPR (%) ↓", ylabel="", xlim=(0, 100))
        axes.invert_yaxis()
    plots.panels.legend(figure)
    return figure


plots.show(
    draw_control(ours),
    "Means over three sets of photographs, and over seeds. Only the gap from the middle bar to the "
    "darkest is the price of robustness itself. Mahalanobis catches the grain of aliasing on the "
    "matched network alone, so its aliased bars say little about robustness.",
)

odin = aliased.loc["odin", "fpr"]
gaps = antialiased["robust"] - antialiased["matched"]
plots.say(
    f"On aliased photographs ODIN's FPR rises from {odin['natural']:.0f}% to "
    f"{odin['robust']:.0f}%, but its control has {odin['matched']:.0f}%. On antialiased ones, the "
    f"four detectors are at most {gaps.abs().max():.0f} points from their controls."
)

accuracies = ours.query("metric == 'accuracy'").groupby(["detector", "training"])["value"].mean()
plots.say(
    f"The natural network is {accuracies['odin', 'natural']:.0%} accurate, the robust one "
    f"{accuracies['odin', 'robust']:.0%} and its match {accuracies['odin', 'matched']:.0%}. "
    "Fine-tuning for Agnostophobia takes the robust one to "
    f"{accuracies['agnostophobia', 'robust']:.0%}, so that has a control of its own, with "
    f"{accuracies['agnostophobia', 'matched']:.0%}, and so has Outlier Exposure. "
    "Another way of losing accuracy could divide the price differently."
)

# %% [markdown]
# ### The features do mix
#
# t-SNE lays features out in the plane so that neighbours stay neighbours. It distorts all else, so
# trust the vote more than the picture.

# %% tags=["hide-input"]
features = experiments.against_paper("mixing", study="robust")
plots.show(
    plots.embedding(features.query("training != 'matched'")),
    "Our version of the paper's Fig. 2. Each point is an image. Look at how "
    "far the black ID points mingle with the others.",
)

votes = experiments.ours("mixing", "robust").query("metric == 'separability'")
vote = votes.groupby("training")["value"].mean()
plots.say(
    f"With the photographs aliased, the vote is right for {vote['natural']:.0%} on the natural "
    f"network and {vote['matched']:.0%} on the matched one, but only {vote['robust']:.0%} on the "
    "robust one. So lost accuracy does not explain the mixing."
)

# %% [markdown]
# ### The detectors do not become robust

# %% tags=["hide-input"]
still_accepted = aliased["attacked_fpr", "robust"]
plots.say(
    "On the robust networks, the three detectors that read the logits still accept "
    f"{still_accepted.drop('mahalanobis').min():.0f}% or more of the attacked, aliased "
    f"photographs, and Mahalanobis {still_accepted['mahalanobis']:.0f}%. The paper's four accept "
    f"{paper['attacked_fpr', 'robust']:.0f}% on average. Our attack fails mainly because the "
    "images do not reach their class.",
    origin="Paper, Recorded",
)

# %% [markdown]
# The paper's FPR under attack even falls *below* its clean FPR, because aiming at a class can cost
# an image its acceptance. A real attacker would then keep the clean image, and ours does. The
# folded table also has the FPR without that fallback, as the paper counts it. It is hardly lower.

# %% tags=["table", "remove-input", "hide-output"]
rates = ["mean_fpr", "mean_attacked_fpr", "mean_perturbed_fpr", "mean_ow_tsr"]
plots.table(records.query("training == 'robust'"), rates, by="detector")

# %% [markdown]
# ## What held
#
# Half of S12 holds: the attack reaches its class far less often. But the detectors go on accepting
# its images, so the claim fails in our one run. S13 is judged against the controls. ODIN and
# Mahalanobis do worse than theirs, and Agnostophobia does not. Outlier Exposure is on the limit,
# and our two seeds fall on either side of it.
#
# S14 stays open, as our robust network for Tiny-ImageNet lost too much accuracy.

# %% tags=["hide-input"]
table_7 = experiments.against_paper("robust", study="harder").query("task == 'tiny-imagenet'")
table_7 = table_7.query("training == 'robust' and resize != 'antialiased'")
on_tiny = experiments.ours("robust", "harder").groupby(["metric", "training"])["value"].mean()
plots.show(
    plots.matrix(table_7, "fpr", rows="detector"),
    "Table 7 of Song et al. beside our one run, on aliased photographs. Adversarial training took "
    f"our network from {on_tiny['accuracy', 'natural']:.0%} to {on_tiny['accuracy', 'robust']:.0%} "
    f"accuracy, and it has only {on_tiny['pgd_accuracy', 'robust']:.0%} under PGD-20.",
)

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="robustness_tradeoff"))

# %% [markdown]
# ## Break it
#
# Back on this page's own networks, we try the cheapest training: one step. A network can learn to
# make that one gradient misleading, without becoming any harder to fool. This is
# [masking the gradients](../book/glossary.md#masked-gradients), and the training loss does not
# reveal it. The sign is a high accuracy under one step of attack, and almost none under twenty.
# Masking sets in as training goes on, so try more `tuning_steps` too.

# %%
hasty = lab.retrain(WorstCaseLoss(epsilon=settings.epsilon, steps=1))


def pgd_accuracy(model, *, steps=20, budget=settings.epsilon):
    """The share of the test images that the model gets right under attack."""
    moved = attacks.pgd(
        model, test.inputs, test.labels, epsilon=budget, steps=steps, **seed_and_device
    )
    answers = models.logits(model, moved, device=settings.device).argmax(dim=1)
    return (answers == test.labels).float().mean()


under_one, under_twenty = pgd_accuracy(hasty, steps=1), pgd_accuracy(hasty)

# %% tags=["hide-input"]
robust_model = classifiers["robust"]
if under_twenty < under_one / 4:
    reading = "Most of its apparent robustness is gone, so suspect masking."
else:
    reading = "So it has not collapsed, but only the longer attack could tell us that."
plots.say(
    f"The N-FGSM network gets {under_one:.0%} right after one step, and {under_twenty:.0%} after "
    f"twenty, where the robust network above gets {pgd_accuracy(robust_model):.0%}. {reading}"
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
for name, model in classifiers.items():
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
    left = pgd_accuracy(robust_model, budget=budget)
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
