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
# # Calibrated networks
#
# **Instead of a class for outliers, can a network learn to be unsure about them, and does the
# choice of outliers still matter?**
#
# In this chapter you will turn confidence into a score, set a threshold on it, and measure a
# detector by AUROC and FPR. It assumes [Rejection](rejection.ipynb).

# %% tags=["parameters"]
profile = "demo"  # demo, laptop, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
test_sets = None  # further OOD sets, never trained on
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each network from the vanilla one
outlier_weight = None  # w, the weight of the outliers' term in the loss

# %% tags=["hide-input"]
from oodlib import experiments, metrics, models, plots, training

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    test_sets=test_sets,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# A **score** gives each input one number, and in this book larger always means more OOD. The
# simplest comes from the network's confidence, its *maximum softmax probability* (MSP). We use
# $-\log \mathrm{MSP}$, which is 0 for a certain prediction and $\ln K$ for a blind guess among
# $K$ classes.
#
# A **calibrated network** is trained to guess blindly on outliers. It keeps its $K$ outputs, and
# its loss has a second term:
#
# $$L = \underset{\text{ID}}{\text{mean}}\ \big[-\log p_y(x)\big]
#   + w\ \underset{\text{outliers}}{\text{mean}}\ U(x)$$
#
# $$U(x) = -\frac{1}{K} \sum_{c=1}^{K} \log p_c(x)$$
#
# $U$ is smallest when every $p_c$ is $1/K$. We train one such network on the first candidate, and
# score a different set, which it has never seen.

# %%
name, splits = next(iter(lab.candidates.items()))
unseen = next((other for other in lab.test_sets if other != name), name)

uniform = training.Uniform(splits.train, **lab.mix)
networks = {"Vanilla": lab.vanilla(), "Calibrated": lab.retrain(uniform)}


def score(model, inputs):
    logits = models.logits(model, inputs, device=settings.device)
    return -logits.double().log_softmax(1).amax(1)


inputs = {"ID": lab.task.test.inputs, unseen: lab.test_sets[unseen].inputs}
scores = {n: {s: score(model, x) for s, x in inputs.items()} for n, model in networks.items()}
thresholds = {n: metrics.threshold(scores[n]["ID"], tpr=0.95) for n in networks}

plots.show(
    plots.histograms(scores, thresholds=thresholds, xlabel="Score, −log MSP"),
    f"Scores before and after calibrating on {name}. Inputs to the left of the dashed line are "
    "accepted, so the less of the OOD histogram lies there, the better.",
)

# %% [markdown]
# The **threshold** $\tau$ is set so that 95% of the ID inputs have a score of at most $\tau$, and
# are *accepted*: a **true positive rate** (TPR) of 95%. Two numbers then describe the detector.
#
# - The **false positive rate** (FPR) is the share of OOD inputs that are accepted too.
# - The **AUROC** needs no threshold. It is the chance that a random OOD input scores higher than
#   a random ID input: 100% is perfect, and 50% is a coin toss. It is also the area under the *ROC
#   curve*, which TPR and FPR trace as the threshold moves.
#
# Some libraries call OOD the positive class, and report another number under the name "FPR95".
# Both of our papers call ID positive, and so do we.
#
# ## Run it

# %%
for network, found in scores.items():
    auroc = metrics.auroc(found["ID"], found[unseen])
    fpr = metrics.fpr_at_tpr(found["ID"], found[unseen], tpr=0.95)
    plots.say(f"{network}, on {unseen}: AUROC {auroc:.1%}, FPR {fpr:.1%}.")

plots.show(plots.roc(scores), "ROC curves. Each dot is the FPR at a TPR of 95%.")

# %% [markdown]
# The experiment trains a network on each candidate, and averages over the sets that are neither
# noise nor the one it trained on. Each row therefore averages over a slightly different list.

# %%
results = experiments.run("calibration", lab)
plots.show(
    plots.bars(results, ["unseen_auroc", "unseen_fpr"]),
    "Detection of unseen sets, by the set trained on. Orange lines are 95% bootstrap intervals.",
)
plots.table(results, ["accuracy", "unseen_auroc", "unseen_fpr"])

# %%
plots.show(
    plots.matrix(results, "fpr"),
    "The FPR behind those averages. Lighter is better. The top row has seen no outliers at all.",
)

# %% [markdown]
# ## Against the paper
#
# Table 2 of [Abbasi et al.](https://arxiv.org/abs/1910.08650) trains VGG-16 on each natural
# candidate. Our recorded runs fine-tune a small network, on reduced copies of the sets (see
# [Data](../book/data.md)), and add the vanilla network and noise for comparison.

# %% tags=["hide-input"]
recorded = experiments.against_paper("calibration")
plots.describe_records(recorded)
plots.show(
    plots.bars(recorded, "unseen_fpr"),
    "FPR on unseen sets, by the set trained on, in the paper and in the recorded runs.",
)
plots.table(recorded, ["accuracy", "unseen_auroc", "unseen_fpr"])

# %% [markdown]
# ## What held
#
# Calibrating on a broad set lowers the FPR on unseen sets a great deal, and calibrating on a
# narrow one or on noise does next to nothing. That much is as in the paper. On CIFAR-10 the best
# set is C100\*, as it is there, but our metrics had put Tiny-ImageNet just ahead of it, so the
# claim fails as it is worded. On the traffic signs every network is near its ceiling.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="calibrated_networks"))

# %% [markdown]
# ## Break it
#
# The network was never told *why* the outliers are outliers. It may be reacting to their
# contrast or their background, and not to what they show. So let us fade the ID test images
# towards grey. They still belong to their classes, and should still be accepted.

# %%
calibrated, test = networks["Calibrated"], lab.task.test.draw(1000)
pixels = test.inputs / 255 if test.inputs.max() > 1 else test.inputs
faded = {f"Contrast {c:.0%}": 0.5 + c * (pixels - 0.5) for c in [1, 0.6, 0.3]}
plots.show(plots.gallery(faded), "The same ID images at three contrasts.")

for label, x in faded.items():
    correct = models.logits(calibrated, x, device=settings.device).argmax(1) == test.labels
    accepted = score(calibrated, x) <= thresholds["Calibrated"]
    plots.say(
        f"{label}: {correct.float().mean():.0%} classified correctly, "
        f"{accepted.float().mean():.0%} accepted."
    )

# %% [markdown]
# The promise of 95% holds only for ID data like the data that set the threshold.
#
# ## Exercises
#
# **1. Predict, then run.** Keep 99% of the ID inputs instead of 95%. Which of FPR and AUROC
# changes, and in which direction?

# %% tags=["hide-cell", "solution"]
found = scores["Calibrated"]
for tpr in [0.80, 0.95, 0.99]:
    fpr = metrics.fpr_at_tpr(found["ID"], found[unseen], tpr=tpr)
    plots.say(f"At a TPR of {tpr:.0%}, the FPR is {fpr:.1%}.")
plots.say("A looser threshold can only accept more. AUROC has no threshold, so it cannot change.")

# %% [markdown]
# **2. Change the code.** MSP looks at one probability. Score by the entropy of all $K$ instead,
# $-\sum_c p_c \log p_c$. Is it a better detector?

# %% tags=["hide-cell", "solution"]
entropies = []
for x in inputs.values():
    log_p = models.logits(calibrated, x, device=settings.device).double().log_softmax(1)
    entropies.append(-(log_p.exp() * log_p).sum(1))
by_msp = metrics.auroc(found["ID"], found[unseen])
plots.say(f"AUROC by entropy: {metrics.auroc(*entropies):.1%}. By MSP: {by_msp:.1%}.")

# %% [markdown]
# **3. An open question.** An ID image that is truly ambiguous between two classes also gets a low
# confidence. Can a calibrated network tell "one of these, but I do not know which" from "none of
# these"? Can an A-CNN?
