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
# In this chapter you will meet six ways to recognise an input that a classifier was not built for,
# and build two of them. Then you will test them, changing one thing at a time. It assumes that you
# have met scores and thresholds in [Calibrated networks](calibrated_networks.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has densenet and recent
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
second_task = None  # a task with more classes
resize_set = None  # large images, to shrink in two ways

baselines = None  # detectors to add to `methods` in the first table
second_epochs = None  # of the second network
resize_from = None  # the side of the large images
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

# %% tags=["setup"]
import pandas as pd
import torch

from oodlib import detectors, metrics, models
from oodlib.experiments import beyond, song


def inputs_of(sets):
    """The inputs of each set, without their labels."""
    return {name: samples.inputs for name, samples in sets.items()}


# %% tags=["hide-input"]
ood_sets = inputs_of(lab.test_sets)
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | ood_sets),
    "The classifier was built for images like those of the top row. A detector should accept "
    "them, and reject all the other rows without having been trained or tuned on any of them.",
)

# %% [markdown]
# ## The idea
#
# The inputs that a classifier was built for are [in-distribution](../book/glossary.md#id) (ID), and
# all others are [out-of-distribution](../book/glossary.md#ood) (OOD). A
# [detector](../book/glossary.md#detector) gives each input a [score](../book/glossary.md#score),
# which is larger the more OOD the input looks, and accepts the input if that score is at most a
# [threshold](../book/glossary.md#threshold).
#
# We set every threshold so that 95% of ID inputs are accepted. That share is the
# [true positive rate](../book/glossary.md#tpr) (TPR). We then judge a detector by its
# [false positive rate](../book/glossary.md#fpr) (FPR), the share of OOD inputs that it accepts too.
# Lower is better.
#
# [Song et al.](https://arxiv.org/abs/2007.04391) test six detectors, which fall into three families
# of two. The [Detector reference](../book/detectors.md) has every formula and setting, and the
# [Bibliography](../book/bibliography.md) lists the papers that they come from.

# %% [markdown]
# ### Read an ordinary classifier
#
# The first two detectors need no further training of the network.
#
# - **ODIN** (Liang et al., 2018) starts from the classifier's
#   [confidence](../book/glossary.md#confidence), its largest softmax probability. It nudges the
#   image in the direction that raises the confidence, which tends to help ID images more than OOD
#   ones. An image whose confidence is still low gets a high score.
# - **Mahalanobis** (Lee et al., 2018) looks at the classifier's
#   [features](../book/glossary.md#features), the numbers that a hidden layer computes for an image.
#   It scores an image by how far its features lie from those of the nearest class.

# %% [markdown]
# ### Train the classifier on outliers
#
# [Outliers](../book/glossary.md#outliers) are OOD examples that we collect for training. The next
# two detectors teach the classifier to give every class the same probability on them, which makes
# it a [calibrated network](../book/glossary.md#calibrated-network). Both then score by low
# confidence, and differ in how they train.
#
# - **Network Agnostophobia** (Dhamija et al., 2018), whose name means "fear of the unknown", uses
#   one set of outliers, and gives it as much weight as one class.
# - **Outlier Exposure** (Hendrycks et al., 2019) takes a trained classifier and
#   [fine-tunes](../book/glossary.md#fine-tuning) it on a broad pool of outliers, with two of them
#   for each ID image.

# %% [markdown]
# ### Use no classifier at all
#
# The last two detectors train a network of their own, on ID images without their labels.
#
# - A **denoising autoencoder** (Meng and Chen, 2017) learns to rebuild an ID image from a noisy
#   copy. It should be worse at rebuilding other images, so the score is its squared error.
# - **Deep SVDD** (Ruff et al., 2018), short for support vector data description, trains a network
#   to map all ID images close to one point. The score is the squared distance from that point.

# %% [markdown]
# ## Build it
#
# ODIN and Mahalanobis need no training of their own, so we can build both here. The tables of this
# chapter are made with the code that we write, so if you edit it, they change.
# `lab.vanilla()` gives us a [vanilla network](../book/glossary.md#vanilla-network), one that has
# seen no outliers. We try our code on `few`, a batch of eight images from the first OOD set.

# %%
classifier = lab.vanilla()
ood_name, ood = next(iter(ood_sets.items()))

few = ood[:8] / 255 if ood.dtype == torch.uint8 else ood[:8]  # a network takes floats in [0, 1]

# %% [markdown]
# ### ODIN: measure the uncertainty
#
# A classifier's outputs before the softmax are its [logits](../book/glossary.md#logits). ODIN first
# divides them by a *temperature* $T$; the higher that is, the more even the probabilities become.
# Let $z$ be the results, and $t$ the top class, so that the confidence $S$ is the softmax
# probability of $z_t$.
#
# We could score by $1 - S$, but $S$ often rounds to exactly 1, and then many inputs tie. The
# *log-odds* against the top class put inputs in the same order, and keep them apart:
#
# $$u(x) = \log \frac{1 - S}{S} = \log \sum_{c \ne t} e^{z_c} - z_t .$$


# %% tags=["setup"]
def uncertainty(z, top_class):
    """u: the log-odds against the top class."""
    top = top_class[:, None]
    others = z.scatter(1, top, -torch.inf)  # e to the -∞ adds nothing to the sum
    return others.logsumexp(dim=1) - z.gather(1, top)[:, 0]


# %% [markdown]
# ### ODIN: nudge the image
#
# In training, you take the gradient of a loss with respect to the weights. Here the weights stay as
# they are, and we take the gradient of $u$ with respect to the *image*. Every pixel then moves by a
# small step $\varepsilon$, in whichever direction lowers $u$. The score $D$ is the uncertainty that
# is left:
#
# $$\tilde x = x - \varepsilon \, \mathrm{sign} \, \nabla_x u(x),$$
#
# $$D(x) = u(\tilde x).$$
#
# We write these two formulas into a subclass of the library's detector. From its parent it gets the
# rest: the backward pass that finds the gradient, the batches, and the search for the best $T$ and
# $\varepsilon$.


# %% tags=["setup"]
class OurODIN(detectors.ODIN):
    def measure(self, logits, features):
        """u, at the temperature T."""
        return uncertainty(logits / self.temperature, self.top_class(logits))

    def step(self, x, gradient, epsilon):
        """The image after one signed step that lowers u."""
        return x - epsilon * gradient.sign()


# %% [markdown]
# ### ODIN: compare with the library
#
# That is all of ODIN. Here it is once, step by step. Each $u$ depends on its own image alone, so
# one backward pass through their sum gives every image its gradient. Given the same $T$ and
# $\varepsilon$, the library's detector should give the same scores as ours.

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
# ### Mahalanobis: describe each class
#
# Picture the feature vectors of the training images as a cloud of points for each class. We
# describe each cloud as a Gaussian with its own mean $m_c$. All the clouds share one *covariance*
# matrix $\Sigma$, which says how widely the points spread around their mean in each direction.
#
# We want to measure each direction in units of its own spread. The eigenvectors of $\Sigma$ are the
# cloud's axes, and its eigenvalues are the variances along them. Dividing each axis by its standard
# deviation gives a *whitening* matrix $W$, which makes the cloud round. A unit that never fires has
# no spread to divide by, so we leave out any axis whose variance is as small as a rounding error.


# %% tags=["setup"]
def whiten(means, covariance):
    """W, and the class means m_c W as they lie after whitening."""
    variances, axes = torch.linalg.eigh(covariance)
    rounding = 1e-10 * variances.max() + 1e-13 * means.square().mean()
    whitening = axes * torch.where(variances > rounding, variances.rsqrt(), 0)
    return whitening, means @ whitening


# %% [markdown]
# ### Mahalanobis: measure the distance
#
# For an image with features $f$, the score is the squared *Mahalanobis distance* to the nearest
# class:
#
# $$d = \min_c \, (f - m_c)^\top \Sigma^{-1} (f - m_c) = \min_c \, \lVert f W - m_c W \rVert^2 .$$
#
# The two forms are equal because $W W^\top = \Sigma^{-1}$. Without $W$, this would be the ordinary
# squared distance. With it, a small difference counts for much in a direction where ID features
# hardly vary.


# %% tags=["setup"]
def mahalanobis_distance(features, whitening, whitened_means):
    """d: the squared distance to the nearest class."""
    whitened = features @ whitening
    nearest_class = torch.cdist(whitened, whitened_means).argmin(dim=1)
    return (whitened - whitened_means[nearest_class]).square().sum(dim=1)


# %% [markdown]
# ### Mahalanobis: compare with the library
#
# Again we put our two functions into a subclass. Its parent gathers $m_c$ and $\Sigma$ from the
# training images, a batch at a time. `lab.use` makes the lab build our two detectors wherever it
# would have built the library's.


# %% tags=["setup"]
class OurMahalanobis(detectors.Mahalanobis):
    whiten = staticmethod(whiten)
    layer_distance = staticmethod(mahalanobis_distance)


lab.use(OurODIN, OurMahalanobis)

# %% [markdown]
# We fit our version and the library's on the same few hundred training images, with the features
# that enter the classifier's last layer.

# %%
some = lab.task.train.draw(500, seed=settings.seed)
ours, library = (
    kind(classifier, layers="last", epsilon=0).fit(some.inputs, some.labels).score(few)
    for kind in (OurMahalanobis, detectors.Mahalanobis)
)
plots.compare("Mahalanobis distance", ours, library)

# %% [markdown]
# The full detector adds two things. It nudges the image first, as ODIN does. And it measures $d$ at
# several layers, and adds them up with weights that a logistic regression chooses.

# %% [markdown]
# ## Run it
#
# ### Fit, calibrate, and ask
#
# Every detector is used in three steps. `fit` learns from the training data. `calibrate` sets the
# threshold, on ID data that the network has not trained on. After that, `score` and `accepts` judge
# new inputs. Here are the three steps for Mahalanobis.

# %%
train = lab.task.train.draw(settings.fit_samples, seed=settings.seed)

mahalanobis = OurMahalanobis(classifier, device=settings.device)
mahalanobis.fit(train.inputs, train.labels)
mahalanobis.calibrate(lab.task.validation.inputs)
fpr = mahalanobis.accepts(ood).float().mean()

# %% tags=["hide-input"]
plots.say(f"It accepts {fpr:.1%} of the set {title(ood_name)}. That is its FPR there.")

# %% [markdown]
# ### All six
#
# We gave that detector no outliers, so it weights its layers equally and takes no step.
# `experiments.systems` prepares each of the six as the paper does. It trains any network that the
# detector needs, and it tunes ODIN and Mahalanobis on a validation set of outliers, so their
# results may differ from the one above.
#
# A *system* is a detector together with the classifier that it guards. To try other detectors, name
# them in the parameter `methods`. We begin by looking at their scores on the first two OOD sets.

# %% tags=["setup"]
six = ["odin", "agnostophobia", "mahalanobis", "autoencoder", "deep-svdd", "outlier-exposure"]

# %%
systems = experiments.systems(lab, six)

id_test = lab.task.test.draw(2 * settings.test_samples)  # the same images for every seed
first_sets = {name: ood_sets[name] for name in list(ood_sets)[:2]}
scores = {}
for method, (detector, _) in systems.items():
    scores[method] = {"ID": detector.score(id_test.inputs)}
    for name, x in first_sets.items():
        scores[method][name] = detector.score(x)

# %% tags=["hide-input"]
thresholds = {method: system.detector.threshold for method, system in systems.items()}
plots.show(
    plots.histograms(scores, thresholds=thresholds),
    "Each detector accepts whatever lies to the left of its dashed line, so any colour on that "
    "side is an error. Scores beyond an axis are gathered in its end bin.",
)

# %% [markdown]
# ### Every threshold at once
#
# A *ROC curve* shows what would happen at other thresholds. As the threshold rises, more ID inputs
# are accepted, and so are more OOD inputs. The area under the curve is the
# [AUROC](../book/glossary.md#auroc), which is 100% for a perfect detector and 50% for one that
# guesses.

# %% tags=["hide-input"]
plots.show(
    plots.roc(scores),
    "The nearer a curve comes to the top left corner, the better. The dots mark a TPR of 95%.",
)

# %% [markdown]
# A curve that sags below the diagonal is worse than guessing. In the demo, that can happen to the
# autoencoder: it has learnt to draw white strokes on black, and may rebuild a printed letter better
# than a handwritten digit.
#
# ### Change the OOD set
#
# The paper's Table 1 tests every detector against every OOD set, and `song.detection_table` makes
# such a table. We will make several, so we wrap the call in `detect`. `experiments.cached` keeps a
# table on disk, and makes it again only when an argument or the code changes.


# %% tags=["setup"]
def detect(lab, systems, ood_sets):
    """The table of some systems on some OOD sets, with the ID test images of the lab's task."""
    table = experiments.cached(song.detection_table)(
        systems,
        lab.task.test.draw(2 * lab.settings.test_samples),
        ood_sets,
        resamples=lab.settings.resamples,
        device=lab.settings.device,
    )
    return lab.labelled(table)


others = ["msp", "energy", "knn", "mahalanobis-last", "mahalanobis-unit", "a-cnn"]

# %% [markdown]
# The `others` are six common baselines, which are introduced below. A profile may shrink the OOD
# images in more than one way, and the table then has rows for each. `lab.save` writes it as a CSV.

# %% tags=["table:detection"]
all_systems = experiments.systems(lab, six + others, baselines=True)
tables = [
    detect(lab, all_systems, sets).assign(resize=name)
    for name, sets in lab.inputs_by_resize().items()
]
detection = lab.save("detection", tables)

# %% [markdown] tags=["no-slide"]
# Here is the whole function. To change the experiment, paste it into a cell, edit it, and call your
# copy.

# %% tags=["source", "remove-input"]
plots.source(song.detection_table)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(detection.query("family == 'six'"), "fpr", rows="detector"),
    "The paper's six detectors, where lighter is better. Read along a row to see how much one "
    "detector's FPR depends on the OOD set.",
)

# %% tags=["hide-input"]
results = tables[0].drop(columns="resize")  # from here on, the first resize alone
fprs = results.query("metric == 'fpr' and detector in @systems")
by_set = fprs.pivot(index="detector", columns="ood_set", values="value")
most_varied = (by_set.max(axis=1) - by_set.min(axis=1)).idxmax()
row = by_set.loc[most_varied]
plots.say(
    f"In this run, the widest range is that of {title(most_varied)}. Its FPR is {row.min():.0%} "
    f"on {title(row.idxmin())}, and {row.max():.0%} on {title(row.idxmax())}."
)

# %% [markdown]
# ### Six baselines
#
# A new detector should at least beat the simple ones, which the paper leaves out.
#
# - **Maximum softmax** is ODIN with no temperature and no step.
# - **Energy** is $-\log \sum_c e^{z_c}$, which is high when all the logits are low.
# - **kNN** is the distance from an image's features to those of its $k$-th nearest training image.
# - **Two cheaper forms of Mahalanobis** read only the last layer, as ours did. One of them first
#   scales each feature vector to length 1.
# - The [A-CNN](../book/glossary.md#a-cnn) has an extra class for outliers, as in
#   [Rejection](rejection.ipynb).

# %% tags=["hide-input"]
plots.show(
    plots.matrix(detection.query("family == 'other'"), "fpr", rows="detector"),
    "The baselines, on the same sets. Compare each column with the same one in the last figure.",
)

# %% [markdown]
# Compare ODIN with maximum softmax in particular. ODIN's temperature and step were tuned on one
# validation set, so on a set of another kind it can do worse than the baseline that it refines.
#
# ### What tuning chose
#
# The paper does not give its tuned settings. Here are ours: ODIN's temperature, each detector's
# step, and the weight of each layer in the Mahalanobis score. A negative weight means that an image
# seems *more* ID the stranger it looks to that layer.

# %% tags=["table:tuning"]
tuned = experiments.systems(lab, ["odin", "mahalanobis"])
lab.save("tuning", song.tuning_table(tuned)).filter(["detector", "metric", "layer", "value"])

# %% [markdown]
# ### One number for each detector
#
# The mean FPR is taken over the [natural sets](../book/glossary.md#natural-set), which are those
# that are not noise. Beside it, check that the classifier is still accurate, and that about 95% of
# ID test images are accepted. It will not be exactly 95%, because the threshold was set on other
# images. The small figures are 95%
# [bootstrap intervals](../book/glossary.md#bootstrap-interval): they show how far a number might
# move with another sample of test images.

# %% tags=["hide-input"]
plots.table(results, ["accuracy", "tpr", "mean_fpr"], by="detector", split="family")

# %% [markdown]
# ### Change the network
#
# Next we keep the data and the detectors, and change only the classifier's architecture. In the
# `demo` [profile](../book/glossary.md#profile), a multilayer perceptron takes the place of the
# convolutional network. We test the four detectors that read the classifier. `lab.replace` makes a
# copy of our settings with some of them changed.

# %% tags=["table:architecture"]
readers = ["odin", "agnostophobia", "mahalanobis", "outlier-exposure"]
second = lab.replace(network=settings.second_network, epochs=settings.second_epochs)

table = detect(second, experiments.systems(second, readers), inputs_of(second.test_sets))
on_other_network = lab.save("architecture", table)

# %% [markdown]
# A table has one measurement to a row, which is the form that seaborn takes. So a figure is a few
# lines, and you can change them.

# %%
import seaborn as sns

same_rows = results[results["detector"].isin(on_other_network["detector"])]
both_networks = pd.concat([same_rows, on_other_network], ignore_index=True)

grid = sns.catplot(
    both_networks.query("metric == 'fpr'"),
    kind="bar",
    x="value",
    y="ood_set",
    hue="network",
    col="detector",
    col_wrap=2,
    height=2.6,
    palette="colorblind",
)
grid.set(xlabel="FPR", ylabel="OOD set", xlim=(0, 1)).set_titles("{col_name}")
plots.show(grid, "The same detectors and sets, on the two networks. No bar means an FPR of 0.")

# %% tags=["hide-input"]
plots.table(both_networks, ["accuracy", "mean_fpr"], by="detector", split="network")

# %% [markdown]
# ### Change the task
#
# A [task](../book/glossary.md#task) is an ID data set with its classes. On a harder task, a network
# is less sure even of its ID images, which leaves a detector less to go on. The paper finds that
# detection then becomes far worse.
#
# In the demo, the second task is to name 86 printed characters, many of which look alike, from only
# a few examples of each. The recorded runs below make the paper's own comparison, between CIFAR-10
# and Tiny-ImageNet.

# %% tags=["table:second-task"]
other_task = lab.replace(task=settings.second_task)

its_systems = experiments.systems(other_task, six + others)  # the profile may name fewer here
table = detect(other_task, its_systems, inputs_of(other_task.test_sets))
on_other_task = lab.save("second-task", table)

# %% tags=["hide-input"]
plots.describe(other_task)
plots.show(
    plots.matrix(on_other_task, "fpr", rows="detector"),
    "The second task. It has its own ID images, and so its own list of OOD sets.",
)

# %% tags=["hide-input"]
same_rows = results[results["detector"].isin(on_other_task["detector"])]
both_tasks = pd.concat([same_rows, on_other_task]).drop(columns="network")
plots.table(both_tasks, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# In the demo, look at the scribbles, which are the one set of drawings that both tasks are tested
# on. ODIN accepts far more of them on the harder task. Its mean FPR is a poorer guide, because its
# results on the surfaces and faces swing widely from one [seed](../book/glossary.md#seed) to the
# next.
#
# **Mahalanobis does not get worse on every seed.** It does not use the classifier's confidence, and
# asks only whether an image's features are like those of the training images. Printed characters
# can be hard to tell from each other, and yet easy to tell from other things.

# %% [markdown]
# ### Change the resize
#
# Even the way that an OOD image is shrunk to the task's size can matter. A careful resize averages
# over all the old pixels that a new one covers, which is called
# [antialiasing](../book/glossary.md#antialiasing). A quick one skips most of them, and leaves a
# false grain called [aliasing](../book/glossary.md#aliasing).
#
# `beyond.resizing_table` shows each detector the same images, shrunk in both ways. Expect little
# change in the demo, where the images look nothing like digits either way. When the ID images are
# photographs too, the change can be very large, and [What the detector really
# saw](resize_artefact.ipynb) is all about it.

# %% tags=["table:resizing"]
table = experiments.cached(beyond.resizing_table)(
    experiments.systems(lab, six + others),
    inputs_of(lab.large_sets),
    size=settings.size,
    resamples=settings.resamples,
)
resizing = lab.save("resizing", table)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(beyond.resizing_table)

# %% tags=["hide-input"]
if not lab.large_sets:
    plots.say(f"This run has no large images from {settings.resize_set} to shrink.")
plots.table(resizing, ["antialiased_fpr", "aliased_fpr", "fpr_change"], by="detector")

# %% [markdown]
# ## Against the paper
#
# Everything above ran as this page was made. The results below are
# [records](../book/glossary.md#record) of longer runs on real photographs.
#
# The paper uses a large network, WRN-28-10, trained for hours on a GPU. Our `thorough` run uses a
# smaller one that is about 93% accurate, and whole sets, with the photographs shrunk in
# [two ways](resize_artefact.ipynb). Our `laptop` runs use a smaller one still, and reduced copies
# of the sets (see [Data](../book/data.md)), with Tiny-ImageNet at 32 px. The paper does not say
# what it tuned its detectors on; we never tune on a test set.

# %% tags=["hide-input"]
recorded_detection = experiments.against_paper("detection")
plots.describe_records(recorded_detection)
plots.show(
    plots.matrix(recorded_detection.query("family == 'six'"), "fpr", rows="detector"),
    "Tables 1 (CIFAR-10) and 6 (Tiny-ImageNet) of the paper, beside the recorded runs.",
)

# %% tags=["hide-input", "no-slide"]
plots.table(recorded_detection, ["accuracy", "mean_fpr"], by="detector", split="family")

# %% [markdown]
# ### Another architecture
#
# The paper's Table 2 repeats the test on a DenseNet-100. For that table we also have a published
# network of the same kind, and whole sets, with the photographs shrunk in both ways.

# %% tags=["hide-input"]
recorded = experiments.against_paper("architecture").query("family == 'six'")
plots.show(
    plots.matrix(recorded, "fpr", rows="detector"),
    "Table 2 of the paper, beside a slim DenseNet (laptop) and the published DenseNet-100 "
    "(thorough). Noise is never resized, so the antialiased panel leaves it out.",
)

# %% tags=["hide-input"]
plots.table(recorded, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ## What held
#
# **On a network of the paper's strength, its Table 2 reproduces.** When the photographs are
# aliased, as they are by the code of Song's group, Mahalanobis rejects nearly all of them and beats
# ODIN. When the same photographs are antialiased it accepts most of them, just as the paper's
# Mahalanobis accepts most of the set Internet Photos.
#
# Our own network shows the same for Table 1, so this is no quirk of the DenseNet. The autoencoder
# and Deep SVDD trail the other four there, as they do in the paper, though the autoencoder only
# just does. We judge the two claims about Mahalanobis on the DenseNet, where ODIN is its only
# rival.
#
# **Training on outliers survives the resize.** Outlier Exposure is the best of the six on
# antialiased photographs, and does about as well on aliased ones. The outliers deserve the credit:
# a control that is fine-tuned for as long without them accepts about twice as many photographs.
#
# **But it promises nothing about noise.** Our Agnostophobia accepts most of the uniform noise,
# where the paper's accepts none. It was fine-tuned on photographs alone, and its loss says nothing
# about inputs far from them. This is one network, so it shows that the method can fail on noise,
# and not how often it does.
#
# **Tuning can turn a detector upside down.** Our analogue of the paper's harder task is CIFAR-100,
# on a second published DenseNet. ODIN gets about 30 points worse there, as the paper would expect.
# Mahalanobis accepts nearly everything, even noise, but the task is not the whole reason. We tuned
# it with CIFAR-10 as the outliers, and the fit gave its three early layers *negative* weights. So
# the stranger an image looks to those layers, the more ID it seems. A detector that is worse than
# chance cannot test the claim. Before you trust a tuned detector, try it on a set that is unlike
# the one that you tuned it on.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="six_detectors"))

# %% [markdown]
# ## Do newer detectors fare better?
#
# Many detectors have appeared since the paper. The library has seven that are often used as
# baselines, and none of them needs outliers or further training. MaxLogit and GEN read the logits.
# ReAct and SCALE adjust the features, and then take the energy. ViM, fDBD and relative Mahalanobis
# measure where the features lie.
#
# The [Detector reference](../book/detectors.md) gives the formula of each. The figure shows
# recorded runs on the published DenseNet. To run them on this page, name them in the parameter
# `methods`.

# %% tags=["hide-input"]
studies = [experiments.against_paper("detection", study=name) for name in ("densenet", "recent")]
recorded = pd.concat(studies).query("source != 'Paper' and task == 'cifar10'")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "fpr", rows="detector"),
    "Every detector on the published DenseNet-100, with the same images. Only ODIN and "
    "Mahalanobis are tuned.",
)

# %% [markdown]
# **None of them rejects the photographs under both resizes.** On aliased photographs, only ViM
# matches Mahalanobis. On antialiased ones most of them beat Mahalanobis, and do about as well as
# ODIN. fDBD is the best there, and it still accepts a third or more.
#
# ReAct accepts about three quarters of the photographs under either resize, which is worse than the
# plain energy. It clips the features at a ceiling that may be too low for this network, and we did
# not tune that. So this run shows nothing about whether ReAct depends on the resize.
#
# Noise divides them: ViM and fDBD reject all of it, while MaxLogit, GEN, ReAct and SCALE accept
# most of it.

# %% [markdown]
# ## Break it
#
# Mahalanobis assumes that OOD features lie *far* from every class. But a feature reports a pattern
# that the network has learnt, and an OOD image may simply contain few such patterns. Its feature
# vector is then *short*. It sits in the middle of all the classes, and can be nearer to a class's
# mean than that class's own members are.
#
# If we scale every feature vector to length 1, only its direction counts, and a short one can no
# longer hide in the middle. We measure the lengths, and then the AUROC of our last-layer score with
# and without the scaling.

# %%
id_features = models.features(classifier, id_test.inputs, device=settings.device).double()
ood_features = models.features(classifier, ood, device=settings.device).double()


def last_layer_auroc(*, unit_norm):
    """The AUROC of the Mahalanobis score that we built, on the first OOD set."""
    detector = OurMahalanobis(
        classifier, layers="last", epsilon=0, unit_norm=unit_norm, device=settings.device
    )
    detector.fit(train.inputs, train.labels)
    return metrics.auroc(detector.score(id_test.inputs), detector.score(ood))


plain_auroc = last_layer_auroc(unit_norm=False)
scaled_auroc = last_layer_auroc(unit_norm=True)

# %% tags=["hide-input"]
plots.say(
    f"The mean length of a feature vector is {id_features.norm(dim=1).mean():.1f} for ID images, "
    f"and {ood_features.norm(dim=1).mean():.1f} for the set {title(ood_name)}."
)
plots.say(
    f"The AUROC is {plain_auroc:.1%} with the features as they are, and {scaled_auroc:.1%} with "
    "the features scaled to length 1."
)

# %% [markdown]
# ### Short features in the recorded runs
#
# How much the short features hurt depends on the network. The table compares the three forms of
# Mahalanobis in the recorded runs on CIFAR-10. An AUROC below 50% means that the detector takes OOD
# images to be more normal than ID ones.

# %% tags=["hide-input"]
variants = recorded_detection[recorded_detection["detector"].str.startswith("mahalanobis")]
plots.table(variants.query("task == 'cifar10'"), "auroc", by="ood_set", across="detector")

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Show the six detectors two blank images, one black and one grey. Neither
# belongs to any class. Which detectors will accept them?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
blank = torch.stack([torch.full(ood.shape[1:], level) for level in (0.0, 0.5)])
for method, (detector, _) in systems.items():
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
# about the class count in both terms, and so cancel.
#
# Write it as a detector, with `fit_gaussians` below and this chapter's `mahalanobis_distance`. A
# subclass of `detectors.Detector` needs only `learn` and `measure`. It can then be calibrated, put
# in a table, or given as `methods` in the chapters that follow.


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
