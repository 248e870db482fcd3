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
# # Corruptions
#
# **A blurred picture of a chair is still not a digit. Does the detector still think so?**
#
# In this chapter you will apply everyday damage to OOD images, and see it move the false positive
# rate in both directions. It assumes [Six detectors](six_detectors.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets to corrupt: a list of names or paths
validation_sets = None  # the outliers that ODIN and Mahalanobis are tuned on
methods = None  # the detectors: names, or package.module:Class
seed = 0
device = None
epochs = None  # of the classifier
severities = None  # from 1 to 5; results are means over them
corruption_samples = None  # images from each set

# %% tags=["hide-input"]
from oodlib import corruptions, experiments, plots

lab = experiments.configure(
    "song",
    profile=profile,
    task=task,
    test_sets=test_sets,
    validation_sets=validation_sets,
    methods=methods,
    seed=seed,
    device=device,
    epochs=epochs,
    severities=severities,
    corruption_samples=corruption_samples,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# A **corruption** changes how a picture looks, but not what it shows. Nobody chooses it to fool
# the detector: it is fog, a shaky hand or a cheap sensor.
#
# [Song et al.](https://arxiv.org/abs/2007.04391) apply 22 corruptions, in five groups, to the OOD
# images alone. The threshold $\tau$ stays where clean ID data put it. For a corruption $c$ and a
# score $D$, we measure
#
# $$\mathrm{FPR}(c) = \Pr_{x \sim \text{OOD}} \big[\, D(c(x)) \le \tau \,\big].$$
#
# A detector that looked only at what an image shows would have the same FPR under all of them.
#
# The paper's text names the groups, but not their members or their strength. **So this list is
# our reconstruction**: the 19 corruptions of CIFAR-10-C and three from CIFAR-10-P
# ([Hendrycks and Dietterich](https://arxiv.org/abs/1903.12261)), each at five *severities*.

# %%
import skimage.data
import torch

photo = torch.tensor(skimage.data.cat()[:300, 75:375]).permute(2, 0, 1)[None] / 255
photo = torch.nn.functional.interpolate(photo, 32, mode="area")

groups = {
    group: {name: corruptions.apply(photo, name, severity=5)[0] for name in names}
    for group, names in corruptions.GROUPS.items()
}
plots.show(
    plots.contact_sheet({"clean": {"": photo[0]}} | groups),
    "One photograph at 32 pixels, under each corruption at its highest severity.",
)

# %% [markdown]
# ## Run it
#
# One detector, one set, one corruption, at three severities.

# %%
detector, classifier = experiments.pipeline(lab, "mahalanobis")
name, samples = next(iter(lab.test_sets.items()))
ood = samples.inputs[: settings.corruption_samples]


def accepted(x):
    return f"{detector.accepts(x).float().mean():.0%} accepted"


rows = {f"Clean: {accepted(ood)}": ood}
for severity in [1, 3, 5]:
    blurred = corruptions.apply(ood, "gaussian_blur", severity, seed=settings.seed)
    rows[f"Severity {severity}: {accepted(blurred)}"] = blurred
plots.show(plots.gallery(rows), f"Mahalanobis on {name}, under a growing blur.")

# %% [markdown]
# The experiment does that for every corruption and every set. First the groups.

# %%
results = experiments.run("corruption", lab)
plots.show(
    plots.matrix(results, "group_fpr", rows="group", split="detector"),
    "Each group's mean FPR. Compare each row with the clean one at the top.",
)

# %%
plots.show(
    plots.matrix(results, "fpr_change", rows="corruption", split="detector"),
    "Each corruption's FPR minus the clean FPR, in points. Red lets more OOD images through, and "
    "blue fewer.",
)

# %% [markdown]
# ## Against the paper
#
# We have no values for Figs. 1 and 3 of the paper. Its text says that corruptions move the FPR
# both ways, that noise tends to lower it, and that geometric and blurring corruptions raise that
# of Mahalanobis on VOC12 and ImageNet about fivefold. Here are its clean figures, from Table 1,
# and our recorded runs on reduced copies of the sets (see [Data](../book/data.md)).

# %% tags=["hide-input"]
clean = experiments.against_paper("detection").query("source == 'Paper' and task == 'cifar10'")
clean = clean[clean["detector"].isin(["odin", "mahalanobis"])]
plots.table(clean, "fpr", by="detector", across="ood_set")

# %% tags=["hide-input"]
recorded = experiments.against_paper("corruption")
plots.describe_records(recorded)
plots.show(
    plots.matrix(recorded, "group_fpr", rows="group", split="detector"),
    "Each group's mean FPR in the recorded runs. A clean FPR above 20% cannot rise fivefold.",
)

# %% tags=["hide-input"]
plots.show(
    plots.matrix(recorded, "fpr_change", rows="corruption", split="detector"),
    "The change in FPR under each corruption, in the recorded runs.",
)

# %% [markdown]
# ## What held
#
# Corruptions move the FPR a long way in both directions, and noisy ones lower it on photographs,
# as the paper says. But blur and geometry do not fool our Mahalanobis, because there is little
# left to fool: it accepts most of the clean photographs, so its FPR cannot even double. The
# paper's may have been catching the grain of an aliased resize, which a blur removes. Our sets
# have no such grain; see [Six detectors](six_detectors.ipynb).

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="corrupted_inputs"))

# %% [markdown]
# ## Break it
#
# A blue cell looks like good news, but weather does not pick its victims. If fog pushes OOD
# images over the threshold, it may push ID images over it too. The paper does not test that.

# %%
inside = lab.task.test.draw(200).inputs
plots.say(f"Clean ID images: {accepted(inside)}.")
for corruption in ["gaussian_noise", "gaussian_blur", "fog", "rotate"]:
    plots.say(f"With {corruption}: {accepted(corruptions.apply(inside, corruption, 3))}.")

# %% [markdown]
# A detector that rejects every noisy image has a perfect FPR on noisy OOD images, and has told
# us nothing about what they show.
#
# ## Exercises
#
# **1. Predict, then run.** The autoencoder scores an image by how badly it rebuilds it. Will blur
# raise that score or lower it? And noise?

# %% tags=["hide-cell", "solution"]
autoencoder, _ = experiments.pipeline(lab, "autoencoder")
for corruption in ["gaussian_blur", "gaussian_noise"]:
    ratio = autoencoder.score(corruptions.apply(ood, corruption, 5)) / autoencoder.score(ood)
    plots.say(f"{corruption} multiplies the median score by {ratio.median():.2f}.")
plots.say(
    "It depends on the ID data. Trained on photographs, it loses fine detail, so a blurred image "
    "is easy. Trained on digits, it learns to make every pixel black or white, so grey is costly."
)

# %% [markdown]
# **2. Change the code.** Play a lazy attacker, who tries all 22 corruptions on each image and
# keeps any that is accepted. What is the FPR now?

# %% tags=["hide-cell", "solution"]
tries = [ood] + [corruptions.apply(ood, corruption, 3) for corruption in corruptions.NAMES]
any_accepted = torch.stack([detector.accepts(x) for x in tries]).any(0)
plots.say(f"Clean: {accepted(ood)}. Best of 23 tries: {any_accepted.float().mean():.0%} accepted.")

# %% [markdown]
# **3. An open question.** Is a cat in thick fog in-distribution for a classifier of cats and
# dogs? Decide who should answer that, the designer or the data, and say how you would then set
# the threshold.
