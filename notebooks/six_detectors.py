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
# # Six detectors
#
# **A detector was published with near-perfect results. Will it do as well on another set of images,
# with another network, or on another task?**
#
# You will meet six ways to recognise an input that a classifier was not built for, and build two.
# The chapter assumes [Calibrated networks](calibrated_networks.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has densenet, tuned, recent and harder
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to report on: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, each with any options
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
objectosphere = None  # give Agnostophobia the Objectosphere loss
second_network = None  # the other architecture: a name, with any options

baselines = None  # detectors to add to `methods` in the first table
second_epochs = None  # of the second network
test_resizes = None  # measure under each of these resizes of the OOD sets
size = None  # the side of an image, in pixels
test_samples = None  # the most images from each OOD set
fit_samples = None  # the most ID images that a detector is fitted on
tuning_samples = None  # the most images of each kind that a detector is tuned on
resamples = None  # of the bootstrap
recipe = None  # how the classifier is trained
retrain = None  # train even the networks that come with oodlib
from_scratch = None  # train Agnostophobia and the A-CNN anew, and do not fine-tune them
tuning_recipe = None  # how a classifier is fine-tuned
tuning_steps = None  # the length of fine-tuning
tuning_rate = None  # its learning rate
outlier_samples = None  # the most outliers to train on, from each set
outlier_weight = None  # of the outliers' loss
outlier_ratio = None  # outliers for each ID image in a batch
equal_candidates = None  # cut the outlier sets to one size
svdd_width = None  # the filters in the first block of Deep SVDD
paper_detectors = None  # train the autoencoder and Deep SVDD for as long as their authors do
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots
from oodlib.plots import title

plots.describe(lab)

# %% tags=["hide-input"]
import pandas as pd

#: Each set of photographs in the paper, and the set of ours that stands in for it.
STAND_INS = {
    "voc12": "voc-sample",
    "imagenet": "imagenet-sample",
    "internet-photos": "flickr-photos",
}


def fpr_grid(table):
    """The FPRs of the paper's six detectors, with a column for each set."""
    return table.query("family == 'six' and metric == 'fpr'").pivot_table(
        "value", "detector", "ood_set"
    )


def like_the_paper(rows):
    """Each set under one resize: Flickr antialiased, and the others aliased."""
    set_order = list(rows["ood_set"].unique())
    rows = rows[(rows["ood_set"] == "flickr-photos") == (rows["resize"] == "antialiased")]
    rows = rows.sort_values("ood_set", key=lambda sets: sets.map(set_order.index), kind="stable")
    return rows.assign(source=rows["source"].str.replace(r", (anti)?aliased", "", regex=True))


records = experiments.against_paper("detection")
paper = records.query("source == 'Paper' and task == 'cifar10'")
recorded = experiments.ours("detection", "song")
yours = records[records["source"].str.startswith("Yours")]
paired = like_the_paper(recorded)

side_by_side = pd.concat([paper, paired, yours]).query("family == 'six'")
our_accuracy = recorded.query("detector == 'odin' and metric == 'accuracy'")["value"].mean()
plots.show(
    plots.matrix(side_by_side, "fpr", rows="detector"),
    "The share of each set's foreign images that a detector accepts (FPR): Table 1 of Song et al., "
    f"beside our network, which is {our_accuracy:.0%} accurate. Our photographs stand in for "
    "theirs. VOC and ImageNet are shrunk with aliasing, and the Flickr set without, which fits "
    "the paper better.",
)

theirs, ours = fpr_grid(paper).rename(columns=STAND_INS), fpr_grid(paired)
plots.say(
    f"It need not: Mahalanobis accepts {theirs.loc['mahalanobis', 'imagenet-sample']:.0%} of one "
    f"set of photographs in the paper and {theirs.loc['mahalanobis', 'flickr-photos']:.0%} of "
    f"another, and ours accepts {ours.loc['mahalanobis', 'imagenet-sample']:.0%} and "
    f"{ours.loc['mahalanobis', 'flickr-photos']:.0%}. Over the whole table we are "
    f"{100 * (ours - theirs).abs().mean(axis=None):.0f} points from the paper on average."
)

# %% [markdown]
# Ours are means over seeds. This checks the first seed, whose networks come with oodlib:
#
# ```sh
# oodlib verify song-table1
# ```
#
# ## The idea
#
# The inputs that a classifier was built for are [in-distribution](../book/glossary.md#id) (ID), and
# all others are [out-of-distribution](../book/glossary.md#ood) (OOD). A
# [detector](../book/glossary.md#detector) accepts an input whose [score](../book/glossary.md#score)
# is at most a [threshold](../book/glossary.md#threshold), set so that 95% of ID inputs pass. Its
# [false positive rate](../book/glossary.md#fpr) (FPR) is the share of OOD inputs that pass too.
#
# [Song et al.](https://arxiv.org/abs/2007.04391) test three families of two. The
# [Detector reference](../book/detectors.md) has every formula.
#
# - **Read an ordinary classifier.** *ODIN* (Liang et al., 2018) reads its
#   [confidence](../book/glossary.md#confidence), and *Mahalanobis* (Lee et al., 2018) its hidden
#   [features](../book/glossary.md#features).
# - **Train the classifier to be unsure of [outliers](../book/glossary.md#outliers)**, and score by
#   low confidence. *Network Agnostophobia* (Dhamija et al., 2018) uses one set of them, weighted as
#   one class. *Outlier Exposure* (Hendrycks et al., 2019) fine-tunes on a broad pool.
# - **Use no classifier.** A denoising *autoencoder* (Meng and Chen, 2017) learns to rebuild ID
#   images, and scores by its error. *Deep SVDD* (Ruff et al., 2018) learns to map them close to one
#   point, and scores by the distance from it.
#
# ## Build it
#
# From here to [What held](#what-held), everything runs on this page, by default on the demo's
# digits. Its tables are made with the code that we write, so if you edit it, they change.

# %% tags=["hide-input", "setup"]
import torch

from oodlib import detectors, metrics, models
from oodlib.experiments import song


def inputs_of(sets):
    """The inputs of each set, without their labels."""
    return {name: samples.inputs for name, samples in sets.items()}


# %% tags=["hide-input"]
ood_sets = inputs_of(lab.test_sets)
every_set = {lab.task_name: lab.task.test.inputs} | ood_sets
one_of_each = torch.stack([x[0] for x in every_set.values()])
plots.show(
    plots.gallery({"The task, and each OOD set": one_of_each}, under=list(every_set)),
    "A detector should accept images like the first, and reject the others.",
)

# %%
classifier = lab.vanilla()  # an ordinary network, which has seen no outliers
ood_name, ood = next(iter(ood_sets.items()))
few = ood[:8] / 255 if ood.dtype == torch.uint8 else ood[:8]  # a network takes floats in [0, 1]

# %% [markdown]
# ### ODIN
#
# ODIN divides the classifier's [logits](../book/glossary.md#logits) by a *temperature* $T$. Let $z$
# be the results, $t$ the top class, and $S$ its softmax probability. $S$ often rounds to exactly 1,
# so we measure uncertainty by the *log-odds* against $t$, which keep such inputs apart:
#
# $$u(x) = \log \frac{1 - S}{S} = \log \sum_{c \ne t} e^{z_c} - z_t .$$
#
# It then moves every pixel by a small step $\varepsilon$ that lowers $u$, which tends to help ID
# images more than OOD ones. The score $D$ is the uncertainty that is left:
#
# $$D(x) = u\big(x - \varepsilon \, \mathrm{sign} \, \nabla_x u(x)\big).$$
#
# We write both formulas into a subclass. Its parent finds the gradient, and searches for the best
# $T$ and $\varepsilon$.


# %% tags=["setup"]
def uncertainty(z, top_class):
    """u: the log-odds against the top class."""
    top = top_class[:, None]
    others = z.scatter(1, top, -torch.inf)  # e to the -∞ adds nothing to the sum
    return others.logsumexp(dim=1) - z.gather(1, top)[:, 0]


class OurODIN(detectors.ODIN):
    def measure(self, logits, features):
        """u, at the temperature T."""
        return uncertainty(logits / self.temperature, self.top_class(logits))

    def step(self, x, gradient, epsilon):
        """The image after one signed step that lowers u."""
        return x - epsilon * gradient.sign()


# %% [markdown]
# Here it is once, step by step. The gradient is with respect to the *image*, and not the weights.

# %%
options = {"temperature": 10, "epsilon": 0.01, "device": "cpu"}
odin = OurODIN(classifier, **options)

x = few.clone().requires_grad_()
before = odin.measure(classifier(x), None)
(gradient,) = torch.autograd.grad(before.sum(), x)
after = odin.measure(classifier(odin.step(few, gradient, odin.epsilon)), None)

plots.say(f"The step takes the mean score from {before.mean():.3f} to {after.mean():.3f}.")
plots.compare("ODIN", odin.score(few), detectors.ODIN(classifier, **options).score(few))

# %% [markdown]
# ### Mahalanobis
#
# Picture each class's training features as a Gaussian cloud with mean $m_c$. All the clouds share
# one *covariance* $\Sigma$. For an image with features $f$, the score is the squared distance to
# the nearest class, with each direction in units of its own spread:
#
# $$\begin{aligned} d &= \min_c \, (f - m_c)^\top \Sigma^{-1} (f - m_c) \\
#   &= \min_c \, \lVert f W - m_c W \rVert^2 . \end{aligned}$$
#
# The *whitening* matrix $W$ makes the clouds round: it divides each eigenvector of $\Sigma$ by the
# standard deviation along it. A unit that never fires has no spread to divide by, so we leave out
# any axis whose variance is a rounding error.


# %% tags=["setup"]
def whiten(means, covariance):
    """W, and the class means m_c W as they lie after whitening."""
    variances, axes = torch.linalg.eigh(covariance)
    rounding = 1e-10 * variances.max() + 1e-13 * means.square().mean()
    whitening = axes * torch.where(variances > rounding, variances.rsqrt(), 0)
    return whitening, means @ whitening


def mahalanobis_distance(features, whitening, whitened_means):
    """d: the squared distance to the nearest class."""
    whitened = features @ whitening
    nearest_class = torch.cdist(whitened, whitened_means).argmin(dim=1)
    return (whitened - whitened_means[nearest_class]).square().sum(dim=1)


class OurMahalanobis(detectors.Mahalanobis):
    whiten = staticmethod(whiten)
    layer_distance = staticmethod(mahalanobis_distance)


lab.use(OurODIN, OurMahalanobis)  # the lab now builds these in place of the library's

# %% tags=["hide-input"]
some = lab.task.train.draw(500, seed=settings.seed)
ours, library = (
    kind(classifier, layers="last", epsilon=0).fit(some.inputs, some.labels).score(few)
    for kind in (OurMahalanobis, detectors.Mahalanobis)
)
plots.compare("Mahalanobis distance", ours, library)

# %% [markdown]
# The full detector also nudges the image, as ODIN does, and adds up $d$ over several layers, with
# weights that a logistic regression chooses.
#
# ## Run it
#
# Every detector is used in three steps: `fit` it, `calibrate` its threshold on held-out ID data,
# and ask what it `accepts`.

# %%
train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)

mahalanobis = OurMahalanobis(classifier, device=settings.device)
mahalanobis.fit(train.inputs, train.labels)
mahalanobis.calibrate(lab.task.validation.inputs)
fpr = mahalanobis.accepts(ood).float().mean()
plots.say(f"It accepts {fpr:.1%} of the set {title(ood_name)}. That is its FPR there.")

# %% [markdown]
# ### Change the OOD set
#
# `experiments.systems` trains, fits and calibrates any detectors, and tunes ODIN and Mahalanobis.
# To the paper's six we add six [baselines](../book/detectors.md), which a new detector should at
# least beat. `song.detection_table` tests each on every set, and `experiments.cached` keeps the
# result.

# %% tags=["setup"]
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]
others = ["msp", "energy", "knn", "mahalanobis-last", "mahalanobis-unit", "a-cnn"]


def detect(lab, systems, ood_sets):
    """The table of some systems on some OOD sets, with the ID test images of the lab's task."""
    table = experiments.cached(song.detection_table)(
        systems,
        lab.task.test.draw(2 * lab.settings.test_samples),
        ood_sets,
        accuracy_test=lab.task.test.draw(10 * lab.settings.test_samples),
        resamples=lab.settings.resamples,
        device=lab.settings.device,
    )
    return lab.labelled(table)


# %% tags=["table:detection"]
all_systems = experiments.systems(lab, six + others, baselines=True)
tables = [
    detect(lab, all_systems, sets).assign(resize=name)
    for name, sets in lab.inputs_by_resize().items()
]
detection = lab.save("detection", tables)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.detection_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(detection, "fpr", rows="detector"),
    "Lighter is better. Read along a row to see how much one detector's FPR depends on the set.",
)

results = tables[0].drop(columns="resize")  # from here on, the first resize alone
by_set = results.query("metric == 'fpr'").pivot_table("value", "detector", "ood_set")
most_varied = (by_set.max(axis=1) - by_set.min(axis=1)).idxmax()
row = by_set.loc[most_varied]
plots.say(
    f"The widest range is that of {title(most_varied)}: from {row.min():.0%} on "
    f"{title(row.idxmin())} to {row.max():.0%} on {title(row.idxmax())}."
)

# %% [markdown]
# Compare ODIN with maximum softmax, which is ODIN with no temperature and no step. ODIN and
# Mahalanobis are tuned on one validation set of outliers, never on a test set, so on a set of
# another kind the tuning can hurt. The paper does not give its tuned settings. These are ours:

# %% tags=["table:tuning", "table", "hide-output"]
tuned = experiments.systems(lab, ["odin", "mahalanobis"])
lab.save("tuning", song.tuning_table(tuned)).filter(["detector", "metric", "layer", "value"])

# %% [markdown]
# ### Change the network
#
# Now we change only the architecture, which in the demo becomes a multilayer perceptron. To change
# the task instead, set the parameter `task`: the demo also has `"characters"`.

# %% tags=["table:architecture"]
readers = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]
second = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

table = detect(second, experiments.systems(second, readers), inputs_of(second.test_sets))
on_other_network = lab.save("architecture", table)

# %%
import seaborn as sns

both = pd.concat([results, on_other_network], ignore_index=True)
means = both[(both["metric"] == "mean_fpr") & both["detector"].isin(on_other_network["detector"])]

axes = sns.barplot(means, x="value", y=means["detector"].map(title), hue="network")
axes.set(xlabel="Mean FPR on the sets that are not noise", ylabel="Detector", xlim=(0, 1))
axes.figure.set_size_inches(4, 2.2)
sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), title=None)
plots.show(axes, "The same detectors and sets, on two networks.")

# %% [markdown]
# ## What held
#
# These results are [records](../book/glossary.md#record) on CIFAR-10. In place of the paper's
# WRN-28-10 we use the smaller network of the opening figure, with three seeds. For its second
# architecture, in Table 2, we use a published DenseNet-100.
#
# **The resize decides which detector is best.** Shrinking a photograph with
# [aliasing](../book/glossary.md#aliasing), as the code of Song's group does, leaves a false grain,
# and [Mahalanobis sees that grain](resize_artefact.ipynb). We do not know how the paper's Internet
# Photos were shrunk: we paired them with antialiased ones because the numbers fit.

# %% tags=["hide-input"]
table_2 = experiments.against_paper("architecture").query("task == 'cifar10' and family == 'six'")
in_table_2 = fpr_grid(table_2.query("source == 'Paper'")).loc["mahalanobis"]
on_densenet = experiments.ours("detection", "densenet").query("task == 'cifar10'")


def on_photographs(table, metric="fpr"):
    """Each detector's mean over the three sets of photographs, with a column for each resize."""
    rows = table[(table["metric"] == metric) & table["ood_set"].isin(STAND_INS.values())]
    return rows.pivot_table("value", "detector", "resize")


own, dense = on_photographs(recorded), on_photographs(on_densenet)
six_aliased, six_antialiased = own.loc[six, "aliased"], own.loc[six, "antialiased"]
plots.say(
    f"On our network, the best of the six is {title(six_aliased.idxmin())} on aliased photographs "
    f"(FPR {six_aliased.min():.0%}), and {title(six_antialiased.idxmin())} on the same ones "
    f"antialiased ({six_antialiased.min():.0%}, against {six_antialiased['mahalanobis']:.0%} for "
    f"Mahalanobis). On the DenseNet, Mahalanobis goes from "
    f"{dense.loc['mahalanobis', 'aliased']:.0%} to {dense.loc['mahalanobis', 'antialiased']:.0%}, "
    f"where Table 2 has {in_table_2['imagenet']:.0%} on ImageNet and "
    f"{in_table_2['internet-photos']:.0%} on Internet Photos.",
    origin="Paper, Recorded",
)

# %% [markdown]
# **Training on outliers survives the resize, but promises nothing about noise.** The loss says
# nothing about inputs far from those outliers.


# %% tags=["hide-input"]
def by_seed(detector):
    """A detector's recorded FPRs on uniform noise, in words."""
    fprs = recorded.query("metric == 'fpr' and ood_set == 'uniform' and detector == @detector")
    return ", ".join(f"{fpr:.0%}" for fpr in fprs["value"])


plots.say(
    f"Outlier Exposure accepts {six_aliased['outlier-exposure']:.0%} of aliased photographs and "
    f"{six_antialiased['outlier-exposure']:.0%} of antialiased ones. A control that is "
    f"fine-tuned without outliers accepts {own.loc['msp-tuned', 'aliased']:.0%} and "
    f"{own.loc['msp-tuned', 'antialiased']:.0%}. Seed by seed, Outlier Exposure accepts "
    f"{by_seed('outlier-exposure')} of the uniform noise, against the paper's "
    f"{fpr_grid(paper).loc['outlier-exposure', 'uniform']:.0%}. ODIN accepts {by_seed('odin')}, so "
    "one network says little about noise.",
    origin="Paper, Recorded",
)

# %% tags=["hide-input"]
is_ours = table_2["source"].str.startswith("Ours")
both_tables = pd.concat([table_2[~is_ours], like_the_paper(table_2[is_ours].query("seed == 0"))])
plots.show(
    plots.matrix(both_tables, "fpr", rows="detector"),
    "Table 2 of Song et al. beside our first seed. On the DenseNet, Outlier Exposure accepts most "
    "noise in both. Our Agnostophobia is only fine-tuned, and lets much more noise in than theirs.",
)

# %% [markdown]
# **On a harder task, both detectors accept most photographs.** For Table 6 we trained the same
# architecture on Tiny-ImageNet, which has 200 classes, at 64 px.

# %% tags=["hide-input"]
table_6 = experiments.against_paper("detection", study="harder").query("task == 'tiny-imagenet'")
plots.show(
    plots.matrix(table_6.query("resize != 'antialiased'"), "fpr", rows="detector"),
    "Table 6 of Song et al. beside our one run, on aliased photographs. ImageNet objects stand in "
    "for VOC12. The text below explains the last row.",
)

harder = experiments.ours("detection", "harder")
of_objects = harder.query("metric == 'fpr' and ood_set in ['imagenet-objects', 'flickr-photos']")
by_task = of_objects.pivot_table("value", ["resize", "detector"], "task")
rise = by_task.apply(lambda row: f"from {row['cifar10']:.0%} to {row['tiny-imagenet']:.0%}", axis=1)
plots.say(
    f"The harder task takes ODIN {rise['aliased', 'odin']}, and Mahalanobis "
    f"{rise['aliased', 'mahalanobis']}. On antialiased photographs ODIN goes "
    f"{rise['antialiased', 'odin']}, but Mahalanobis {rise['antialiased', 'mahalanobis']}. So what "
    "Mahalanobis loses on the harder task is the lead that the grain had given it.",
    origin="Recorded",
)

# %% [markdown]
# **Tuning can turn a detector upside down.** Our Mahalanobis accepts most Gaussian noise there, and
# the paper's none. Tuning gave two of its layers *negative* weights, so the stranger an image looks
# to them, the more ID it seems. With `positive=True` it leaves such layers out, and rejects the
# noise. Try a tuned detector on a set unlike the one that it was tuned on.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="six_detectors"))

# %% [markdown]
# ### Do newer detectors fare better?
#
# The library has [seven later ones](../book/detectors.md), which need no outliers and no training.
# To run one on this page, name it in `methods`.

# %% tags=["hide-input"]
newer = experiments.ours("detection", "recent")
fprs = pd.concat([on_densenet.query("family == 'six'"), newer]).query("metric == 'fpr'")
fprs = fprs[fprs["ood_set"] != "mnist"]
kinds = (fprs["resize"] + " photos").str.capitalize()
fprs = fprs.assign(ood_set=kinds.where(fprs["ood_set"].isin(STAND_INS.values()), "Noise"))
by_kind = fprs.groupby(["ood_set", "detector", "metric"], as_index=False)["value"].mean()
by_kind = by_kind.sort_values(["ood_set", "value"])
plots.show(
    plots.matrix(by_kind.assign(source="Ours (thorough, DenseNet)"), "fpr", rows="detector"),
    "Means over three sets of photographs, and two of noise. Only ODIN and Mahalanobis are tuned.",
)

# %% [markdown]
# **Each accepts over a third of the antialiased photographs.** ReAct accepts most under either
# resize. We did not tune the ceiling at which it clips the features, so its row shows nothing about
# the resize.
#
# ## Break it
#
# Mahalanobis assumes that OOD features lie *far* from every class. But an OOD image may contain few
# of the patterns that the network has learnt. Its feature vector is then *short*, and sits in the
# middle of all the classes. If we scale every vector to length 1, only its direction counts.
#
# Back on this page's network, we compare the two by their [AUROC](../book/glossary.md#auroc), which
# is 100% for a perfect detector and 50% for one that guesses.

# %%
id_test = lab.task.test.draw(2 * settings.test_samples)

aurocs = {}
for unit_norm in (False, True):
    detector = OurMahalanobis(
        classifier, layers="last", epsilon=0, unit_norm=unit_norm, device=settings.device
    )
    detector.fit(train.inputs, train.labels)
    aurocs[unit_norm] = metrics.auroc(detector.score(id_test.inputs), detector.score(ood))

# %% tags=["hide-input"]
id_features = models.features(classifier, id_test.inputs, device=settings.device).double()
ood_features = models.features(classifier, ood, device=settings.device).double()
plots.say(
    f"Here the mean length is {id_features.norm(dim=1).mean():.1f} for ID images, and "
    f"{ood_features.norm(dim=1).mean():.1f} for the set {title(ood_name)}. Scaling takes the AUROC "
    f"from {aurocs[False]:.1%} to {aurocs[True]:.1%}."
)

recorded_aurocs = on_photographs(recorded, "auroc")["aliased"]
plots.say(
    "It depends on the network. In our CIFAR-10 record, on aliased photographs, "
    f"scaling takes it from {recorded_aurocs['mahalanobis-last']:.0%} to "
    f"{recorded_aurocs['mahalanobis-unit']:.0%}. Below 50%, OOD images seem more ID than ID ones.",
    origin="Recorded",
)

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Show the six detectors two blank images, one black and one grey. Neither
# belongs to any class. Which detectors will accept them?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
blank = torch.stack([torch.full(ood.shape[1:], level) for level in (0.0, 0.5)])
for method, (detector, _) in list(all_systems.items())[:6]:
    black, grey = ("accepts" if accepted else "rejects" for accepted in detector.accepts(blank))
    plots.say(f"{title(method)} {black} the black image, and {grey} the grey one.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It reasons from each detector's score, one family at a time.
# - It asks whether "easy to rebuild" and "like the training data" are the same thing.
# - It takes into account what the background of the ID images looks like.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An autoencoder's score measures how hard an image is to rebuild, and not how unusual it is. One
# that was trained on digits draws a black background with ease, but has never had to draw grey. One
# that was trained on photographs can rebuild both.
#
# The detectors that use confidence accept a blank image only if one class happens to stand out on
# it. Nothing in training decides that, unless the outliers included something similar.
#
# </details>

# %% [markdown]
# **2. Write the code.** Mahalanobis assumes that each class is a Gaussian cloud. The kNN detector
# assumes no shape at all. It scales every feature vector to length 1, and scores an input by the
# distance to its $k$-th nearest training vector. Replace each `...`, and run the check.
# `torch.cdist` and `Tensor.kthvalue` will help.


# %% tags=["stub"]
def knn_score(features, train_features, k):
    """The score of each input. The features have shapes (n, d) and (m, d), and the result (n,)."""
    queries = ...  # 1. each row of `features`, scaled to length 1
    known = ...  # 2. the same for `train_features`
    distances = ...  # 3. from every query to every known vector, with shape (n, m)
    return ...  # 4. the k-th smallest in each row, where k = 1 is the nearest


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_knn_score(knn_score):
    east_north_west = torch.tensor([[2.0, 0.0], [0.0, 3.0], [-1.0, 0.0]])
    queries = torch.tensor([[5.0, 0.0], [3.0, 4.0]])
    exercises.expect(
        knn_score(queries, east_north_west, 2),
        [1.4142, 0.8944],  # √2 from east to north, and √0.8 from (0.6, 0.8) to east
        "the distances from (5, 0) and (3, 4) to their second neighbours",
        mistakes={
            "Scale both sets of vectors to length 1 first.": [5.8310, 4.1231],
            "Those are the nearest neighbours. Take the k-th nearest.": [0.0, 0.6325],
            "Those are the third neighbours. Here k counts from 1.": [2.0, 1.7889],
            "Divide each row by its own length, and not by that of the matrix.": [0.9744, 0.5763],
            "Search along each query's row, which is dim=1.": [0.8944, 1.4142, 2.0],
            "kthvalue also gives the indices. Keep its .values.": [[1.4142, 0.8944], [1, 0]],
        },
    )
    exercises.expect(
        knn_score(queries, east_north_west, 1), [0.0, 0.6325], "the same two inputs with k = 1"
    )


check_knn_score(knn_score)


# %% tags=["solution", "hide-cell"]
def knn_score(features, train_features, k):
    queries = features / features.norm(dim=1, keepdim=True).clamp(min=1e-12)
    known = train_features / train_features.norm(dim=1, keepdim=True).clamp(min=1e-12)
    distances = torch.cdist(queries, known)
    return distances.kthvalue(k, dim=1).values


check_knn_score.require(knn_score)

# %% tags=["result", "hide-output"]
if check_knn_score.passed:
    train_features = models.features(classifier, some.inputs, device=settings.device).double()
    for k in [1, 10, len(train_features) // 2]:
        id_scores = knn_score(id_features, train_features, k)
        ood_scores = knn_score(ood_features, train_features, k)
        plots.say(f"With k = {k}, the AUROC is {metrics.auroc(id_scores, ood_scores):.1%}.")

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# A small $k$ asks whether *any* training image is like the input, and a moderate one asks whether
# several are. Once $k$ is larger than a class, the $k$-th neighbour of even a typical ID image
# belongs to another class, and the score loses its meaning.
#
# </details>

# %% [markdown]
# **3. Write the code.** The *relative* Mahalanobis distance is the distance to the nearest class,
# minus the distance to one Gaussian fitted to all the classes together. Directions that say nothing
# about the class count in both terms, and so cancel. Write it as a detector, with `fit_gaussians`
# and `mahalanobis_distance`. A subclass of `detectors.Detector` needs only `learn` and `measure`.


# %%
def fit_gaussians(features, labels):
    """Estimate the class means m_c and the shared covariance Σ, and `whiten` them."""
    classes, class_index = labels.unique(return_inverse=True)
    means = torch.stack([features[labels == c].mean(dim=0) for c in classes])
    deviations = features - means[class_index]
    return whiten(means, deviations.T @ deviations / len(features))


# %% tags=["stub"]
class RelativeMahalanobis(detectors.Detector):
    """The distance to the nearest class, minus the distance to all the ID data."""

    def learn(self, x, y):
        """Keep what `measure` needs to know about the n training inputs x and their labels y."""
        features = models.features(self.model, x, device=self.device).double()
        self.class_gaussians = fit_gaussians(features, y)
        self.one_gaussian = ...  # 1. the same, as if every input had the same label

    def measure(self, logits, features):
        """The scores of a batch. `features` has shape (n, d), and the result (n,)."""
        to_nearest_class = ...  # 2. the distance under `self.class_gaussians`
        to_all_the_data = ...  # 3. the distance under `self.one_gaussian`
        return ...  # 4. the score


# %% tags=["check", "hide-input"]
@exercises.check
def check_relative_mahalanobis(kind):
    # The classes have means -3 and 3, and variance 1. Together they have mean 0, and variance 10.
    points = torch.tensor([[-4.0], [-2.0], [2.0], [4.0]])
    detector = kind(None, device="cpu")  # with no model, the inputs are the features
    detector.fit(points, torch.tensor([0, 0, 1, 1]))
    exercises.expect(
        detector.score(torch.tensor([[3.0], [0.0], [5.0]])),
        [-0.9, 9.0, 1.5],
        "the scores at 3, 0 and 5, when the classes are {-4, -2} and {2, 4}",
        mistakes={
            "The sign is wrong: a point far from every class must score high.": [0.9, -9.0, -1.5],
            "That is the distance to the nearest class alone.": [0.0, 9.0, 4.0],
            "Your two terms are equal. Fit the second with one label for all.": [0.0, 0.0, 0.0],
        },
    )


check_relative_mahalanobis(RelativeMahalanobis)


# %% tags=["solution", "hide-cell"]
class RelativeMahalanobis(detectors.Detector):
    def learn(self, x, y):
        features = models.features(self.model, x, device=self.device).double()
        self.class_gaussians = fit_gaussians(features, y)
        self.one_gaussian = fit_gaussians(features, torch.zeros_like(y))

    def measure(self, logits, features):
        to_nearest_class = mahalanobis_distance(features, *self.class_gaussians)
        to_all_the_data = mahalanobis_distance(features, *self.one_gaussian)
        return to_nearest_class - to_all_the_data


check_relative_mahalanobis.require(RelativeMahalanobis)

# %% tags=["result", "hide-output"]
if check_relative_mahalanobis.passed:
    from IPython.display import display

    compared = {
        "mahalanobis-last": experiments.pipeline(lab, "mahalanobis-last"),
        "Yours": experiments.pipeline(lab, RelativeMahalanobis),
    }
    display(plots.table(detect(lab, compared, ood_sets), "fpr", by="ood_set", across="detector"))

# %% [markdown]
# **4. An open question.** With six detectors and six sets, some detector will win on some set by
# luck. If you could show a reader only one number for each detector, would it be the mean FPR, the
# worst FPR, or something else? What would an author do to look good on it?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It names a use of the detector, and says what an accepted OOD input costs there.
# - It asks what happens to its number when an easy set, or a hard one, is added to the list.
# - It describes one way to improve the number without improving the detector, and a rule that would
#   prevent it.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** ODIN takes a gradient step each time that it scores an image. What does the step change?
#
# <details><summary>A. The weights, so that the network fits the image better</summary>
#
# **No.** The classifier is never changed. If it were, each image's score would depend on the images
# that came before it.
#
# </details>
# <details><summary>B. The pixels, so that the network is surer of its answer</summary>
#
# **Yes.** The step raises the confidence in whichever class is already on top. ID images tend to
# gain more from it than OOD images do.
#
# </details>
# <details><summary>C. The pixels, so that the network gives the true label</summary>
#
# **No.** An OOD image has no true label, and the detector is never told one. The step follows the
# network's own prediction.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Two feature vectors are equally far from a class's mean, by ordinary distance. Which has
# the larger Mahalanobis distance?
#
# <details><summary>A. The one that differs in a direction where ID features vary widely</summary>
#
# **No.** A difference in that direction is common among ID images, so the inverse covariance makes
# it count for little.
#
# </details>
# <details><summary>B. Neither, because the two distances always agree on the order</summary>
#
# **No.** They agree only if the features spread equally in all directions, and a network's features
# almost never do.
#
# </details>
# <details><summary>C. The one that differs in a direction where ID features hardly vary</summary>
#
# **Yes.** Each direction is measured in units of its own spread, so even a small difference there
# is many standard deviations.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A detector has an FPR of 1% on one OOD set. What can you say about its FPR on another?
#
# <details><summary>A. Very little, until you have measured it</summary>
#
# **Yes.** The FPR belongs to a detector, a network, a task and an OOD set together. Changing any
# one of them can change it greatly.
#
# </details>
# <details><summary>B. It is at most 5%, because the threshold was set at 95%</summary>
#
# **No.** The threshold promises that about 95% of ID inputs are accepted. It was set without
# looking at any OOD input, and promises nothing about them.
#
# </details>
# <details><summary>C. It probably lies within the first set's 95% interval</summary>
#
# **No.** That interval allows for another sample from the same set. It says nothing about a
# different kind of image.
#
# </details>
