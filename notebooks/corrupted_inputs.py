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
# # Corruptions
#
# **A blurred picture of a chair is still not a cat or a ship. Does the detector still reject it?**
#
# You will write one kind of everyday damage to an image, and measure how 22 kinds change what a
# detector accepts. The chapter assumes ODIN and Mahalanobis from
# [Six detectors](six_detectors.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has densenet
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to corrupt: a list of names or paths
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names or module:Class, each with any options
objective = None  # a loss of your own, as module:Class; it gets rows of its own
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of the classifier
severities = None  # from 1 to 5; results are means over them
corruption_samples = None  # images from each set

outliers = None  # for those of the `methods` that train on outliers
objectosphere = None  # give Agnostophobia the Objectosphere loss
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

PHOTOGRAPHS = ["voc-sample", "imagenet-sample", "flickr-photos"]
PAPERS_FACTOR = 5  # its text says that these two groups raise the FPR about fivefold

recorded = experiments.ours("corruption", "song").query("ood_set in @PHOTOGRAPHS")
aliased = recorded.query("detector == 'mahalanobis' and resize == 'aliased'")
by_group = aliased.query("metric == 'group_fpr'").groupby("group", sort=False)["value"].mean()
by_corruption = aliased.query("metric == 'fpr'").groupby("corruption")["value"].mean()

paper = experiments.against_paper("detection").query(
    "source == 'Paper' and task == 'cifar10' and detector == 'mahalanobis' and metric == 'fpr'"
)
papers_clean = paper.loc[paper["ood_set"].isin(["voc12", "imagenet"]), "value"].mean()
raised = PAPERS_FACTOR * papers_clean
in_paper = {"clean": papers_clean, "blurring": raised, "geometric": raised}


@plots.panels.themed
def draw_groups():
    titles = [["Paper: CIFAR-10"], ["Recorded (thorough): CIFAR-10"]]
    figure, (left, right) = plots.panels.grid(titles, height=2.5)
    names = [title(group) for group in by_group.index]
    percent = 100 * pd.Series(in_paper).reindex(by_group.index)
    words = percent.map(" about {:.0f}".format).where(percent.notna(), " not known")
    left.bar_label(left.barh(names, percent.fillna(0)), words)
    right.bar_label(right.barh(names, 100 * by_group), fmt=" %.0f")
    for axes in (left, right):
        axes.set(xlabel="Photographs accepted, FPR (%) ↓", ylabel="Corruptions", xlim=(0, 100))
        axes.invert_yaxis()
    return figure


plots.show(
    draw_groups(),
    "The foreign photographs that Mahalanobis accepts, under each group of corruptions. We lack "
    "the exact values of Song et al., so their long bars are five times their clean FPR, as their "
    "text says. Ours start lower. Our photographs stand in for theirs, and are aliased.",
)
plots.say(
    f"Often it does not: our Mahalanobis accepts {by_group['clean']:.0%} of clean photographs, "
    f"{by_group['blurring']:.0%} of blurred ones and {by_group['geometric']:.0%} of warped ones. "
    f"The worst corruption is {title(by_corruption.idxmax())}, which gets "
    f"{by_corruption.max():.0%} of them past it."
)

# %% [markdown]
# This command checks the Flickr photographs in minutes, on the same network:
#
# ```sh
# oodlib verify song-figure1
# ```
#
# ## The idea
#
# A [corruption](../book/glossary.md#corruption) changes how a picture looks, but not what it shows.
# Fog, a shaky hand and a cheap sensor all cause them, and nobody chooses them to fool a network.

# %% tags=["hide-input"]
from functools import partial

import skimage.data
import torch
import torch.nn.functional as F

from oodlib import corruptions

square = torch.tensor(skimage.data.cat()[:300, 75:375])  # height x width x channels, 0 to 255
photo = square.permute(2, 0, 1)[None] / 255  # a batch of one image, in [0, 1]
photo = F.interpolate(photo, 32, mode="area").contiguous()

damaged = partial(corruptions.apply, seed=settings.seed)

sheet = {"clean": {"": photo[0]}}
for group, names in corruptions.GROUPS.items():
    sheet[group] = {name: damaged(photo, name, 5)[0] for name in names}
plots.show(
    plots.contact_sheet(sheet),
    "One photograph of 32 × 32 pixels, under each corruption at its strongest. Every one of these "
    "is still a picture of a cat.",
)

# %% [markdown]
# A corrupted [out-of-distribution](../book/glossary.md#ood) (OOD) image is still OOD, so a
# [detector](../book/glossary.md#detector) should reject it just as often.
# [Song et al.](https://arxiv.org/abs/2007.04391) leave the
# [threshold](../book/glossary.md#threshold) $\tau$ where clean
# [in-distribution](../book/glossary.md#id) (ID) images put it. For each corruption $c$, they
# measure the [false positive rate](../book/glossary.md#fpr) (FPR), the share of OOD images $x$
# whose [score](../book/glossary.md#score) $D$ passes:
#
# $$\mathrm{FPR}(c) = \Pr_x \big[\, D(c(x)) \le \tau \,\big].$$
#
# The paper names five groups, but not their 22 members or their strength, so **the list in the
# figure is our reconstruction**. It has the 19 corruptions of CIFAR-10-C and three from CIFAR-10-P,
# by [Hendrycks and Dietterich](https://arxiv.org/abs/1903.12261).
#
# ## Build it
#
# Most corruptions take only a few lines. The one called *contrast* pulls every pixel towards the
# mean $m$ of its colour channel, and keeps only a share $a$ of the difference:
#
# $$c(x) = m + a \, (x - m).$$
#
# A camera would store the result in 8 bits, so we round it to the nearest of 256 levels.


# %% tags=["setup"]
def lower_contrast(x, share):
    """c(x), for a batch of N x C x H x W images in [0, 1]."""
    mean = x.mean(dim=(2, 3), keepdim=True)  # one m for each image and channel
    faded = mean + share * (x - mean)
    return (255 * faded).round() / 255


# %% [markdown]
# Each corruption has five *severities*. For contrast they are five values of $a$, those of
# CIFAR-10-C or, for larger images, of Tiny-ImageNet-C. The table below calls `corrupt`, so it
# follows any edit that you make.

# %% tags=["setup"]
from oodlib import corruptions
from oodlib.experiments import song


def corrupt(x, name, severity, *, seed=0):
    """Images in [0, 1], under one corruption at a severity from 1 to 5."""
    if name != "contrast":
        return corruptions.apply(x, name, severity, seed=seed)
    is_small = min(x.shape[2:]) < 48
    shares = [0.75, 0.5, 0.4, 0.3, 0.15] if is_small else [0.4, 0.3, 0.2, 0.1, 0.05]
    return lower_contrast(x, shares[severity - 1])


# %%
levels = range(1, 6)
by_hand = torch.cat([corrupt(photo, "contrast", severity) for severity in levels])
by_library = torch.cat([corruptions.apply(photo, "contrast", severity) for severity in levels])
plots.compare("contrast", by_hand, by_library)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({"By hand": by_hand}, under=[f"Severity {severity}" for severity in levels]),
    "The photograph fades as the severity rises.",
)

# %% [markdown]
# ## Run it
#
# The next numbers are computed here, by default on the demo's digits. `song.corruption_table`
# measures ODIN and Mahalanobis, or the detectors in `methods`, on every set under every corruption.

# %% tags=["table:corruption"]
if lab.task.sound:
    raise ValueError("Corruptions are for images, and this task is on sounds.")

tables = [
    experiments.cached(song.corruption_table)(
        experiments.systems(lab, ["odin", "mahalanobis"]),
        {name: x[: settings.corruption_samples] for name, x in sets.items()},
        severities=settings.severities,
        corrupt=corrupt,
        resamples=settings.resamples,
        seed=settings.seed,
    ).assign(resize=shrunk)
    for shrunk, sets in lab.inputs_by_resize().items()
]
results = lab.save("corruption", tables)

# %% tags=["source", "remove-input", "hide-output"]
plots.source(song.corruption_table)

# %% tags=["hide-input"]
ood_sets = {
    name: samples.inputs[: settings.corruption_samples] for name, samples in lab.test_sets.items()
}
ood = next(iter(ood_sets.values()))  # the exercises use these

at_severity = "at severity " + " and ".join(map(str, settings.severities))
plots.show(
    plots.matrix(results, "group_fpr", rows="group", split="detector"),
    f"Each group's mean FPR, {at_severity}. Compare each row with the clean one at the top.",
)

changes = results.query("metric == 'fpr_change'").reset_index()
for name, rows in changes.groupby("detector", sort=False):
    extremes = rows.loc[[rows["value"].idxmin(), rows["value"].idxmax()]]
    lowest, highest = (
        f"{100 * row.value:+z.0f} points ({title(row.corruption)}, on {title(row.ood_set)})"
        if row.value
        else "no change"
        for row in extremes.itertuples()
    )
    plots.say(f"For {title(name)}, single corruptions range from {lowest} to {highest}.")

# %% [markdown]
# An average can hide changes that cancel, and a clean FPR of 0 has no room to fall. If Mahalanobis
# is hard to fool on digits, a likely reason is that most corruptions spoil their plain black
# background. We have not tested that.
#
# ## What held
#
# Back to the [records](../book/glossary.md#record) on CIFAR-10, which have the network of
# [Six detectors](six_detectors.ipynb), one seed, and severity 3. Each photograph is shrunk in two
# ways: [aliased](../book/glossary.md#aliasing), which leaves it grainy, and antialiased.


# %% tags=["hide-input"]
@plots.panels.themed
def draw_corruptions():
    rows = recorded.query("metric == 'fpr_change'")
    points = 100 * rows.pivot_table("value", "corruption", ["detector", "resize"])
    order = by_corruption.sort_values(ascending=False).index
    points = points.loc[order].rename(index=title)
    colours = plots.colours(rows["resize"])
    names = ["mahalanobis", "odin"]
    figure, grid = plots.panels.grid([[f"Recorded: {title(one)}"] for one in names], height=5)
    for axes, one in zip(grid, names, strict=True):
        for kind, marker in [("aliased", "o"), ("antialiased", "s")]:
            axes.plot(points[one, kind], points.index, marker, c=colours[kind], label=title(kind))
        axes.axvline(0, color="black", linewidth=0.8)
        axes.grid(axis="y", color="0.9")
        axes.set(xlabel="Change in FPR (points) ↓", xlim=(-90, 90), ylim=(len(order), -1))
    plots.panels.legend(figure)
    return figure


plots.show(
    draw_corruptions(),
    "Each corruption's FPR minus the clean one, as the mean over three sets of photographs. Right "
    "of the line, more get through. The record uses only the first "
    f"{aliased['n'].max():.0f} images of a set, so its clean FPRs differ from the last chapter's.",
)

# %% [markdown]
# **Blur and geometry fool Mahalanobis when the photographs are aliased.** Antialiased, it already
# accepts most of them, and a blur adds little. So these corruptions may work by wiping out the
# grain that it had been catching. [What the detector really saw](resize_artefact.ipynb) tests that
# idea.
#
# **Corruptions move the FPR both ways, and noise lowers it** on photographs, where it has room to
# fall. The verdicts on those two claims count the Flickr photographs antialiased, and the others
# aliased. That on blur and geometry comes from another network, a published DenseNet-100.

# %% tags=["hide-input"]
dense = experiments.ours("corruption", "densenet").query("ood_set in @PHOTOGRAPHS")
dense = dense.query("detector == 'mahalanobis' and resize == 'aliased' and metric == 'group_fpr'")
dense_groups = dense.groupby("group")["value"].mean()
plots.say(
    f"There Mahalanobis accepts {dense_groups['clean']:.0%} of aliased photographs, and "
    f"{dense_groups['blurring']:.0%} once they are blurred.",
    origin="Recorded",
)

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="corrupted_inputs"))

# %% [markdown]
# ## Break it
#
# A lower FPR looks like good news. But if a cheap sensor's noise pushes OOD images over the
# threshold, it may push ID images over it too. The paper does not test that, so we do, back on this
# page's network. We measure the [true positive rate](../book/glossary.md#tpr) (TPR), the share of
# ID images that is accepted, which the threshold was set to keep at 95%. `damaged` is
# `corruptions.apply` with this run's seed.

# %%
import seaborn as sns

systems = experiments.systems(lab, ["odin", "mahalanobis"])
method = list(systems)[-1]
detector = systems[method].detector
id_images = lab.task.test.draw(200, seed=settings.seed).inputs

by_image = {"Clean": detector.accepts(id_images).double()}
for corruption in ["gaussian_noise", "gaussian_blur", "fog", "rotate"]:
    versions = [damaged(id_images, corruption, severity) for severity in settings.severities]
    verdicts = [detector.accepts(images) for images in versions]
    by_image[title(corruption)] = torch.stack(verdicts).double().mean(dim=0)

axes = sns.barplot(by_image, orient="y", color="C0", seed=0)
axes.set(xlabel="TPR", xlim=(0, 1))
axes.figure.set_size_inches(4.6, 2)
plots.show(axes, f"{title(method)} on corrupted ID images, {at_severity}. No bar means 0.")

# %% [markdown]
# Wherever that share falls, the detector is reacting to the corruption itself. One that rejects
# every noisy image has a perfect FPR on noisy OOD images, and yet has told us nothing about what
# they show. An FPR means something only beside the TPR under the same conditions.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** The autoencoder of [Six detectors](six_detectors.ipynb) scores an image
# by how badly it rebuilds it. Will a severe blur raise the scores of OOD images, or lower them?
# What will severe noise do?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
autoencoder = experiments.pipeline(lab, "autoencoder").detector
for name, x in ood_sets.items():
    by_blur = autoencoder.score(damaged(x, "gaussian_blur", 5)) / autoencoder.score(x)
    by_noise = autoencoder.score(damaged(x, "gaussian_noise", 5)) / autoencoder.score(x)
    plots.say(
        f"{title(name)}: blur multiplies a typical image's score by {by_blur.median():.2f}, "
        f"and noise multiplies it by {by_noise.median():.2f}."
    )

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which parts of an image an autoencoder rebuilds well, and which it loses.
# - It treats blur and noise separately, and turns each change of score into a change of FPR.
# - It asks whether the answer depends on the ID data.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# An autoencoder rebuilds the broad shapes of an image, and loses the fine detail. Noise is all fine
# detail, so it adds to the error, and the FPR falls.
#
# A blur removes the detail that the autoencoder would have lost, which tends to lower the error and
# raise the FPR. But an autoencoder that was trained on digits has learnt to draw sharp white
# strokes on black. It rebuilds a sharp letter well, and a blurred one badly, so on such images the
# blur raises the score too.
#
# </details>

# %% [markdown]
# **2. Write the code.** Write a corruption of your own. A *mosaic* cuts the image into square
# blocks, and replaces every pixel by the mean of its block. Replace each `...`, and run the check.
# `F.avg_pool2d` and `Tensor.repeat_interleave` will help. How coarse must the mosaic be before the
# detector changes its mind?


# %% tags=["stub"]
def mosaic(x, block):
    """N x C x H x W images in [0, 1], in squares of `block` pixels, which divides H and W."""
    means = ...  # 1. the mean of each square, with shape (N, C, H / block, W / block)
    taller = ...  # 2. each row of those, repeated `block` times
    return ...  # 3. each column of that, repeated `block` times


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_mosaic(mosaic):
    image = torch.tensor([[[[0.0, 0.2, 1.0, 0.6], [0.4, 0.2, 0.8, 0.8]]]])
    exercises.expect(
        mosaic(image, 2),
        [[[[0.2, 0.2, 0.8, 0.8]] * 2]],
        "an image of 2 x 4 pixels, in two blocks",
        mistakes={
            "Repeat each value in place, and not the whole row.": [[[[0.2, 0.8, 0.2, 0.8]] * 2]],
            "Those are the means. Now repeat them, down and across.": [[[[0.2, 0.8]]]],
            "That is each block's first pixel. Take its mean.": [[[[0.0, 0.0, 1.0, 1.0]] * 2]],
            "That is each block's largest pixel. Take its mean.": [[[[0.4, 0.4, 1.0, 1.0]] * 2]],
        },
    )
    exercises.expect(
        mosaic(image.mT, 2),
        [[[[0.2, 0.2], [0.2, 0.2], [0.8, 0.8], [0.8, 0.8]]]],
        "the same image on its side",
    )
    exercises.expect(mosaic(image, 1), image, "blocks of one pixel")


check_mosaic(mosaic)


# %% tags=["solution", "hide-cell"]
def mosaic(x, block):
    means = F.avg_pool2d(x, block)
    taller = means.repeat_interleave(block, dim=2)
    return taller.repeat_interleave(block, dim=3)


check_mosaic.require(mosaic)

# %% tags=["result", "hide-output"]
if check_mosaic.passed:
    blocks = [block for block in (1, 2, 4) if ood.shape[2] % block == ood.shape[3] % block == 0]
    mosaics = {block: mosaic(ood / 255, block) for block in blocks}
    accepted = {block: detector.accepts(x).float().mean() for block, x in mosaics.items()}
    plots.show(
        plots.gallery({f"Blocks of {b}\n{accepted[b]:.0%} accepted": mosaics[b] for b in blocks}),
        "The same OOD images, as ever coarser mosaics.",
    )

# %% [markdown]
# **3. Write the code.** So far, each corruption was an accident. Now play an attacker who cannot
# see inside the detector, but can try every corruption on an image, and send the version with the
# lowest score. Write the function that picks those versions. How high does the FPR go?


# %% tags=["stub"]
def best_tries(tries, scores):
    """The try that looks most ID, for each of n images.

    `tries` has shape (t, n, ...), with t versions of each image, and `scores` has shape (t, n).
    The result has shape (n, ...).
    """
    best = ...  # 1. for each image, the number of its best try, with shape (n,)
    images = torch.arange(scores.shape[1])
    return ...  # 2. try best[i] of image i, for every i


# %% tags=["check", "hide-input"]
@exercises.check
def check_best_tries(best_tries):
    tries = torch.tensor([[10.0, 11.0], [20.0, 21.0], [30.0, 31.0]])  # three tries at two "images"
    scores = torch.tensor([[5.0, 1.0], [3.0, 4.0], [2.0, 9.0]])
    exercises.expect(
        best_tries(tries, scores),
        [30.0, 11.0],
        "two images whose tries score (5, 3, 2) and (1, 4, 9)",
        mistakes={
            "Those score highest. A detector accepts low scores.": [10.0, 31.0],
            "That is one try for both images. Let each image have its own.": [10.0, 11.0],
            "Those are the scores. Return the tries that have them.": [2.0, 1.0],
            "Index by the try and by the image together.": [[30.0, 31.0], [10.0, 11.0]],
        },
    )


check_best_tries(best_tries)


# %% tags=["solution", "hide-cell"]
def best_tries(tries, scores):
    best = scores.argmin(dim=0)
    images = torch.arange(scores.shape[1])
    return tries[best, images]


check_best_tries.require(best_tries)

# %% tags=["result", "hide-output"]
if check_best_tries.passed:
    tries = [ood] + [damaged(ood, name, 5) for name in corruptions.NAMES]  # doing nothing is a try
    for name, (victim, _) in systems.items():
        scores = victim.score(torch.cat(tries)).view(len(tries), len(ood))
        chosen = best_tries(torch.stack(tries), scores)
        before = victim.accepts(ood).float().mean()
        after = victim.accepts(chosen).float().mean()
        plots.say(
            f"{title(name)} accepts {before:.0%} of the clean images, and {after:.0%} with "
            f"the best of {len(tries)} tries at each."
        )

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# The attacker's FPR is at least as high as that of the worst single corruption, because each image
# may use a different one. An average over corruptions tells you about accidents, and says little
# about an opponent. [The end-to-end attack](end_to_end_attack.ipynb) replaces these few tries with
# a search.
#
# </details>

# %% [markdown]
# **4. An open question.** Is a cat in thick fog in-distribution for a classifier of cats and dogs?
# Decide who should answer that, the designer or the data, and say how you would then set the
# threshold.

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It separates a change in what a picture shows from a change in how it looks.
# - It asks whether the classifier is still right in fog, and what a wrong answer and a refusal each
#   cost.
# - It says which images it would calibrate on, and what that does to the FPR on clean OOD images.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** Adding noise to the OOD images lowers a detector's FPR to 0. What should you measure next?
#
# <details><summary>A. The FPR under stronger noise</summary>
#
# **No.** It will probably stay at 0, and you still will not know whether the detector sees the
# subject or the noise.
#
# </details>
# <details><summary>B. The classifier's accuracy on the noisy OOD images</summary>
#
# **No.** An OOD image belongs to none of the classes, so there is no accuracy to measure.
#
# </details>
# <details><summary>C. The share of noisy ID images that it accepts</summary>
#
# **Yes.** If it rejects those too, it has become a detector of noise. The low FPR then says nothing
# about what the images show.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** In the paper's test, what happens to the threshold when the corruption changes?
#
# <details><summary>A. It stays where clean ID images put it</summary>
#
# **Yes.** A detector in use does not know which corruption is coming. Only the OOD scores move, so
# they alone explain a change in the FPR.
#
# </details>
# <details><summary>B. It is set again, on ID images with that corruption</summary>
#
# **No.** That would be a reasonable test of a detector built for bad weather. But the paper never
# corrupts the ID images.
#
# </details>
# <details><summary>C. It is set again, so that the FPR stays at 5%</summary>
#
# **No.** The threshold fixes the share of ID images that is accepted. The FPR is what we then
# measure.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Averaged over all corruptions, a detector's FPR equals its clean FPR. Is it unaffected by
# them?
#
# <details><summary>A. Yes, because the rises and falls are only sampling error</summary>
#
# **No.** They may be real and large. Check each corruption's own change, and its interval, before
# you call it chance.
#
# </details>
# <details><summary>B. Not necessarily, because rises and falls can cancel</summary>
#
# **Yes.** Blur may let many more images through while noise lets fewer. A camera that only ever
# blurs gets no help from the noise.
#
# </details>
# <details><summary>C. Yes, provided that the average includes all five severities</summary>
#
# **No.** More severities make a broader average, but opposite changes can cancel in it just the
# same.
#
# </details>
