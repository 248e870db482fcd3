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
# # Six detectors
#
# **A detector was published with near-perfect results. Will it do as well on another OOD set,
# another network or another task?**
#
# In this chapter you will meet six ways to score an input, fit them through one interface, and
# change one thing at a time. It assumes the score, threshold and FPR of
# [Calibrated networks](calibrated_networks.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to report on: a list of names or paths
outliers = None  # Agnostophobia trains on the first of these, Outlier Exposure on all
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names, or package.module:Class
seed = 0
device = None
epochs = None  # of the classifier
objectosphere = None  # give Agnostophobia the Objectosphere loss
second_network = None  # the other architecture, as "densenet depth=22 growth=8"
second_task = None  # a task with more classes
resize_set = None  # large images, to shrink in two ways

# %% tags=["hide-input"]
from oodlib import detectors, experiments, metrics, models, plots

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
    objectosphere=objectosphere,
    second_network=second_network,
    second_task=second_task,
    resize_set=resize_set,
)
settings = lab.settings
plots.describe(lab)

# %%
inputs = {name: samples.inputs for name, samples in lab.test_sets.items()}
plots.show(
    plots.gallery({lab.task_name: lab.task.test.inputs} | inputs),
    "The ID data (top) and the OOD test sets. No detector is trained or tuned on any of them.",
)

# %% [markdown]
# ## The idea
#
# [Song et al.](https://arxiv.org/abs/2007.04391) test six detectors. Each gives a score, larger
# for more OOD, and they come in three families.
#
# **Read an ordinary classifier.**
#
# - **ODIN** divides the logits by a *temperature* $T$, moves the image a small step in the
#   direction that raises the confidence, and then scores low confidence as OOD. ID images tend to
#   gain more from that step.
# - **Mahalanobis** fits one Gaussian to each class's features $f$, with means $m_c$ and a shared
#   covariance $\Sigma$. It takes the distance to the nearest class at several layers, and a
#   logistic regression weights the layers:
#
# $$d(x) = \min_c \, \big(f(x) - m_c\big)^\top \Sigma^{-1} \big(f(x) - m_c\big).$$
#
# **Train the classifier on outliers.** Both of these are calibrated networks, scored by their
# confidence.
#
# - **Network Agnostophobia** gives one outlier set the weight of one class.
# - **Outlier Exposure** fine-tunes on a broad pool, with two outliers to each ID image.
#
# **Use no classifier at all.**
#
# - A **denoising autoencoder** learns to rebuild ID images, and scores by its squared error.
# - **Deep SVDD** learns a map $\varphi$ that takes ID images close to a point $c$, and scores by
#   $\lVert \varphi(x) - c \rVert^2$.
#
# The [Detector reference](../book/detectors.md) has every formula and setting.
#
# ## Run it
#
# Any detector takes three calls: `fit` on training data, `calibrate` on ID data that the network
# has not seen, and then `score` or `accepts`. The threshold keeps 95% of that ID data, and never
# moves again in this part of the book.

# %%
classifier, train = lab.vanilla(), lab.task.train.draw(settings.fit_samples)


def fitted(detector):
    return detector.fit(train.inputs, train.labels).calibrate(lab.task.validation.inputs)


mahalanobis = fitted(detectors.Mahalanobis(classifier, device=settings.device))

name, ood = next(iter(inputs.items()))
plots.say(f"It accepts {mahalanobis.accepts(ood).float().mean():.1%} of {name}: that is its FPR.")

# %% [markdown]
# That one had no outliers to tune on. `experiments.pipeline` returns each of the six as the
# paper uses it: with its own network, and tuned on validation outliers.

# %%
six = ["odin", "mahalanobis", "agnostophobia", "outlier-exposure", "autoencoder", "deep-svdd"]
chosen = {getattr(method, "__name__", method): method for method in settings.methods or six}
ready = {label: experiments.pipeline(lab, method)[0] for label, method in chosen.items()}

shown = {"ID": lab.task.test.draw(1000).inputs} | dict(list(inputs.items())[:4])
scores = {m: {s: detector.score(x) for s, x in shown.items()} for m, detector in ready.items()}
plots.show(
    plots.histograms(scores, thresholds={m: detector.threshold for m, detector in ready.items()}),
    "Whatever lies left of a dashed line is accepted, so look for OOD sets that overlap the grey "
    "ID data. Scores beyond an axis are gathered in its end bin.",
)

# %%
plots.show(
    plots.roc(scores),
    "The same scores at every threshold. A curve below the diagonal is worse than guessing.",
)

# %% [markdown]
# ### Change the OOD set

# %%
results = experiments.run("detection", lab)
plots.show(
    plots.matrix(results.query("family == 'six'"), "fpr", rows="detector"),
    "The paper's six. Lighter is better. Read along a row to see how much the set matters.",
)

# %% [markdown]
# The paper leaves out some detectors that are widely used. **Maximum softmax** is the plain
# network's confidence, and **energy** is $-\log \sum_c e^{f_c}$ over its logits. **kNN** is the
# distance to the $k$-th nearest training image. Two cheaper forms of Mahalanobis read only the
# last layer, and the **A-CNN** is the first paper's dustbin network.

# %%
plots.show(
    plots.matrix(results.query("family == 'other'"), "fpr", rows="detector"),
    "Detectors that are not in the paper, on the same sets.",
)

# %% [markdown]
# The mean FPR leaves out noise. Small figures are 95% intervals.

# %%
plots.table(results, ["accuracy", "tpr", "mean_fpr"], by="detector", split="family")

# %% [markdown]
# ### Change the network
#
# The data and the detectors stay the same, and only the architecture differs.

# %%
other = experiments.run("architecture", lab)
plots.show(
    plots.matrix(other, "fpr", rows="detector"),
    f"The detectors that use a classifier, on the {settings.second_network.split()[0]}. "
    "Compare cell by cell with the first matrix.",
)
plots.table(other, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ### Change the task
#
# With more classes, a network is less sure even of its ID data, which may leave a detector less to
# go on.

# %%
wider = lab.replace(task=settings.second_task)
plots.describe(wider)
other = experiments.run("detection", wider)
plots.show(plots.matrix(other, "fpr", rows="detector"), "A task with more classes.")
plots.table(other, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ## Against the paper
#
# The paper uses a WRN-28-10, trained for hours on a GPU. Our recorded runs use a small network
# and reduced copies of the sets (see [Data](../book/data.md)), with Tiny-ImageNet at 32 px. The
# paper does not say what it tuned on; we never tune on a test set.

# %% tags=["hide-input"]
recorded = experiments.against_paper("detection")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded.query("family == 'six'"), "fpr", rows="detector"),
    "Tables 1 (top) and 6 (bottom) of the paper beside the recorded runs.",
)

# %% tags=["hide-input"]
plots.table(recorded, ["accuracy", "mean_fpr"], by="detector", split="family")

# %% tags=["hide-input"]
recorded = experiments.against_paper("architecture")
plots.show(
    plots.matrix(recorded, "fpr", rows="detector"),
    "Table 2 of the paper, with DenseNet-100, beside the recorded runs with a slim DenseNet.",
)
plots.table(recorded, ["accuracy", "mean_fpr"], by="detector")

# %% [markdown]
# ## What held
#
# The paper's broad message held: a detector's FPR depends heavily on the OOD set and on the
# network, and the detectors that use the classifier beat those that do not. Its ranking did not.
# Mahalanobis, its best on photographs of objects, is the worst of those four for us; the next
# section finds a likely reason. Nor is noise always easy: our briefly fine-tuned Agnostophobia and
# Outlier Exposure accept much of it. Tiny-ImageNet makes both detectors worse, but Mahalanobis
# starts so high that it has little room to rise.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="six_detectors"))

# %% [markdown]
# ## Is it the meaning or the resize?
#
# The paper's most striking cell is Mahalanobis on Internet Photos, which it mostly accepts though
# it rejects other photographs with ease. We suspect the resize. Every OOD image has to be shrunk to
# the task's size, and the usual bilinear rule reads only the four old pixels nearest to each new
# one. Fine detail then turns into false, grainy detail: **aliasing**. *Antialiasing* averages over
# the whole area first. A detector that reacts to what an image shows should not care which we use.

# %% tags=["hide-input"]
import skimage.data
import torch

photos = [skimage.data.astronaut(), skimage.data.cat(), skimage.data.coffee()]
large = torch.stack([torch.tensor(p[:288, 100:388]).permute(2, 0, 1) / 255 for p in photos])
shrunk = {
    name: torch.nn.functional.interpolate(large, 32, mode="bilinear", antialias=antialias)
    for name, antialias in [("Antialiased", True), ("Not antialiased", False)]
}
plots.show(plots.gallery(shrunk), "The same photographs, shrunk to 32 pixels in two ways.")

# %% [markdown]
# The experiment scores one set both ways, with every detector. First comes this run, and then our
# records, which shrink Flickr photographs from 224 pixels for CIFAR-10. The change is measured on
# the same images, and its small figures are a 95% interval.

# %%
both_ways = ["antialiased_fpr", "aliased_fpr", "fpr_change"]
resized = experiments.run("resizing", lab)
plots.table(resized[resized["detector"].isin(ready)], both_ways, by="detector")

# %%
plots.table(experiments.against_paper("resizing"), both_ways, by="detector")

# %% [markdown]
# **For two detectors, it is largely the resize.** Mahalanobis and the autoencoder accept most of
# the photographs when they are antialiased, and far fewer when they are not. What they catch is the
# grain, and not the subject. The others move much less, and not all one way: Outlier Exposure
# accepts *more* of the grainy ones.
#
# So a gap like the paper's, between one set of photographs and another, can come from the resize
# alone. Its *good* results may be the artefact: our own sets are all antialiased, and on them
# Mahalanobis does as badly as the paper's does on Internet Photos. We cannot check that, as we do
# not have the paper's images.
#
# ## Break it
#
# Mahalanobis assumes that OOD features lie *far* from every class. But a feature reports a
# pattern that the network has learnt, and an OOD image may simply contain few of them. Its
# feature vector is then *short*: it sits in the middle of all the classes, and can be nearer to
# each than their own members are. Scaling the features to length 1 takes that away.

# %%
lengths = [models.features(classifier, x).norm(dim=1).mean() for x in (shown["ID"], ood)]
plots.say(f"Mean feature length: {lengths[0]:.1f} for ID data, {lengths[1]:.1f} for {name}.")

for unit_norm in [False, True]:
    last = fitted(detectors.Mahalanobis(classifier, layers="last", unit_norm=unit_norm))
    auroc = metrics.auroc(last.score(shown["ID"]), last.score(ood))
    plots.say(f"Last layer, unit_norm={unit_norm}: AUROC {auroc:.1%}.")

# %% [markdown]
# How much this hurts depends on the network. These are the recorded runs, where 50 is guessing.

# %%
recorded = experiments.against_paper("detection")
variants = recorded[recorded["detector"].str.startswith("mahalanobis")]
plots.table(variants, "auroc", by="detector", across="ood_set")

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Show the six detectors a plain grey image. Which will accept it? Think
# about what is easy to rebuild.

# %% tags=["hide-cell", "solution"]
grey = torch.full((1, *ood.shape[1:]), 0.5)
for method, detector in ready.items():
    plots.say(f"{method} {'accepts' if detector.accepts(grey) else 'rejects'} it.")
plots.say(
    "An autoencoder trained on photographs rebuilds grey with ease, however unusual it is. One "
    "trained on digits has learnt to draw only black and white."
)

# %% [markdown]
# **2. Change the code.** Add the *relative* Mahalanobis distance: the distance to the nearest
# class, minus the distance to one Gaussian fitted to all the classes together. Subclass
# `detectors.Detector`, write `learn` and `measure`, and put it in the table. The same class can
# be named in the corruption and attack experiments.


# %% tags=["hide-cell", "solution"]
class RelativeMahalanobis(detectors.Detector):
    def learn(self, x, y):
        f = models.features(self.model, x).double()
        classes, y = y.unique(return_inverse=True)
        self.means = torch.stack([f[y == c].mean(0) for c in range(len(classes))])
        self.within = torch.linalg.pinv((f - self.means[y]).T.cov(correction=0))
        self.mean, self.overall = f.mean(0), torch.linalg.pinv(f.T.cov(correction=0))

    def measure(self, logits, features):
        to_classes, to_all = features[:, None] - self.means, features - self.mean
        nearest = (to_classes @ self.within * to_classes).sum(2).amin(1)
        return nearest - (to_all @ self.overall * to_all).sum(1)


extended = lab.replace(methods=["mahalanobis-last", RelativeMahalanobis])
plots.table(experiments.run("detection", extended), "fpr", by="detector", across="ood_set")

# %% [markdown]
# **3. An open question.** With six detectors and six sets, some detector will win on some set by
# luck. If you could show a reader only one number for each detector, would it be the mean FPR,
# the worst, or something else? What would an author do to look good on it?
