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
# # FGS adversaries
#
# **A dustbin learns from natural outliers. Does it also catch images that were made to fool the
# network?**
#
# In this chapter you will make adversarial examples in one step, follow them as they leave the ID
# data, and see how much depends on what the attacker knows. It assumes
# [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
task = None  # a name or a path; here and below, None means the profile's value
outliers = None  # the candidate sets: a list of names or paths
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
from_scratch = None  # False fine-tunes each A-CNN from the vanilla network
outlier_weight = None  # how much one outlier counts in the loss
k = None  # neighbours of each example, for CD
epsilon = None  # the largest α, for pixels in [0, 1]; 8/255 works too

# %% tags=["hide-input", "setup"]
from oodlib import experiments, plots

lab = experiments.configure(
    "abbasi",
    profile=profile,
    task=task,
    outliers=outliers,
    network=network,
    resize=resize,
    seed=seed,
    device=device,
    epochs=epochs,
    from_scratch=from_scratch,
    outlier_weight=outlier_weight,
    k=k,
    epsilon=epsilon,
)
settings = lab.settings
plots.describe(lab)

# %% [markdown]
# ## The idea
#
# Training changes a network's weights to lower the loss. An attacker changes the *image* to raise
# it. The **fast gradient sign** (FGS) attack moves every pixel by $\alpha$, up or down as the
# gradient of the cross-entropy says:
#
# $$x' = \mathrm{clip}\big(x + \alpha \, \mathrm{sign}\, \nabla_x \mathrm{CE}(g(x), y)\big).$$
#
# In a **black-box** attack the attacker cannot see our network. They train a *surrogate* $g$ of
# their own, and hope that what fools it will fool ours.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) argue that a growing $\alpha$ carries an image
# away from the ID data. If a protective outlier set has closed the class regions, the image
# should then land in the dustbin and not in a wrong class, although the network has never seen
# an attack.
#
# ## Build it
#
# Our attacker's surrogate has the vanilla network's recipe and data, but another seed. We draw
# some training images to attack, and keep others to measure distances to later.

# %%
surrogate = lab.train(seed=0 if settings.seed else 1)

count = min(settings.attack_samples, len(lab.task.train) // 2)
drawn = lab.task.train.draw(count + settings.reference_samples, seed=settings.seed)
clean = drawn[:count]
untouched = drawn[count:]

# %% [markdown]
# The attack reads like its formula. `requires_grad_` asks for a gradient with respect to the
# *pixels*; the weights stay as they are. Each image affects only its own loss, so the gradient of
# the sum holds the gradient of every image.

# %%
import torch
import torch.nn.functional as F


def fgs(network, x, labels, alpha, loss):
    x = x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(loss(network(x), labels).sum(), x)
    moved = x.detach() + alpha * gradient.sign()
    return moved.clamp(0, 1) if x.ndim == 4 else moved  # only images have a range to keep to


def cross_entropy(logits, labels):
    return F.cross_entropy(logits, labels, reduction="none")


# %% [markdown]
# There is a trap in that loss. The gradient of the cross-entropy with respect to the true class's
# logit is $p_y - 1$. When the network is very sure, $p_y$ rounds to 1 and this term rounds to
# zero. The attack then takes a wrong direction or none, and the network looks more robust than it
# is.
#
# So the library climbs the **margin** instead, which says how far the other logits are ahead of
# the true one:
#
# $$m = \log \sum_{c \neq y} e^{f_c(x)} - f_y(x).$$
#
# Since $\mathrm{CE} = \log(1 + e^m)$, the two rise together, and in exact arithmetic their
# gradients have the same signs. But the margin's gradient with respect to $f_y$ is always $-1$.


# %%
def margin(logits, labels):
    is_true_class = F.one_hot(labels, logits.shape[1]).bool()
    others = logits.masked_fill(is_true_class, -torch.inf).logsumexp(1)
    return others - logits[is_true_class]


# %% [markdown]
# We attack a few images with each loss, and compare them with the library's, value by value. Where
# a gradient is almost zero, the order of a sum can flip its sign, so we allow one value in a
# hundred to differ. A wrong gradient would get about half of them wrong.

# %%
from oodlib import attacks

few = clean[:32]
pixels = few.inputs / 255 if few.inputs.dtype == torch.uint8 else few.inputs

by_library = attacks.fgs(surrogate, pixels, few.labels, epsilon=settings.epsilon, device="cpu")
by_margin = fgs(surrogate, pixels, few.labels, settings.epsilon, margin)
by_cross_entropy = fgs(surrogate, pixels, few.labels, settings.epsilon, cross_entropy)

margin_agreement = torch.isclose(by_margin, by_library).double().mean()
cross_entropy_agreement = torch.isclose(by_cross_entropy, by_library).double().mean()
assert margin_agreement > 0.99

# %% tags=["hide-input"]
plots.say(
    f"With the margin, {margin_agreement:.2%} of our {pixels.numel():,} values equal the "
    f"library's. With the cross-entropy, {cross_entropy_agreement:.2%} do."
)

# %% [markdown]
# The two losses part only on images that the surrogate is very sure of, and a small network may
# have few of those. From here on we use `attacks.fgs`, which also works in batches and on a GPU. It
# calls the size of the step `epsilon`.


# %%
def attack(network, alpha):
    return attacks.fgs(network, clean.inputs, clean.labels, epsilon=alpha, device=settings.device)


examples = {}
for share in [0, 0.2, 0.5, 1]:
    alpha = share * settings.epsilon
    examples[alpha] = attack(surrogate, alpha)

# %% tags=["hide-input"]
plots.show(
    plots.gallery({f"α = {alpha:.3g}": x for alpha, x in examples.items()}),
    "The same images under a growing attack, on pixels that run from 0 to 1. At what size would "
    "you stop calling them ID?",
)

# %% [markdown]
# ## Run it
#
# The paper compares the A-CNNs of two outlier sets: the most protective one, and the least
# protective one that is not noise. We find them as in
# [Protection metrics](protection_metrics.ipynb).

# %%
from oodlib import data
from oodlib.experiments import abbasi

vanilla = lab.vanilla()
candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
protection = abbasi.protection_table(
    vanilla,
    lab.task.train.draw(settings.reference_samples, seed=settings.seed),
    candidates,
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

ranking = list(protection["outliers"].unique())  # most protective first
natural = [name for name in ranking if data.is_natural(name)]
most = ranking[0]
least = natural[-1] if natural else ranking[-1]

# %% [markdown]
# We train their A-CNNs, and show the better one the largest attack. An **error** is a wrong ID
# class: a rejected example does no harm.

# %%
from oodlib import metrics, models, training

a_cnns = {}
for name in [most, least]:
    a_cnns[name] = lab.retrain(training.Dustbin(lab.candidates[name].train, **lab.mix))


def rates(network, x):
    predictions = models.logits(network, x, device=settings.device).argmax(1)
    return metrics.rates(predictions, clean.labels, num_classes=len(clean.classes))


on_vanilla = rates(vanilla, examples[settings.epsilon])
on_a_cnn = rates(a_cnns[most], examples[settings.epsilon])


# %% tags=["hide-input"]
def report(label, outcome):
    plots.say(
        f"{label}: {outcome.accuracy:.0%} right, {outcome.rejection:.0%} rejected, "
        f"{outcome.error:.0%} wrong."
    )


plots.say(f"Most protective: {most}. Least protective: {least}.")
report("Vanilla network", on_vanilla)
report(f"A-CNN trained on {most}", on_a_cnn)

# %% [markdown]
# `fgs_table` sweeps $\alpha$ for all three networks. It also measures the examples' coverage
# distance, CD: how far they are from their nearest ID samples in the vanilla network's features.

# %%
shares = [step / settings.alpha_count for step in range(settings.alpha_count + 1)]
alphas = sorted({round(share * settings.epsilon, 9) for share in shares})

results = abbasi.fgs_table(
    vanilla,
    a_cnns,
    surrogate,
    clean,
    reference=untouched.inputs,
    best_outliers=candidates[most],
    most=most,
    least=least,
    alphas=alphas,
    k=settings.k,
    standardize=settings.standardize,
    device=settings.device,
)

# %% tags=["hide-input"]
plots.show(
    plots.lines(lab.labelled(results), ["error", "cd"], x="alpha", by="series"),
    "Left: wrong answers, with 95% intervals. Right: the examples' distance from the ID data; "
    "the level line is that of the most protective outliers.",
)

# %% [markdown]
# Here is the function. You can paste it into a cell and change it, to use an attack of your own.

# %% tags=["source", "remove-input"]
plots.source(abbasi.fgs_table)

# %% [markdown]
# ## Against the paper
#
# Like the paper, we attack training images. Our recorded runs use a small, fine-tuned network on
# reduced copies of the sets (see [Data](../book/data.md)), and take "most" and "least" from their
# own ranking.
#
# That ranking can change with the seed. On CIFAR-10 the most protective set is Tiny-ImageNet on two
# seeds and C100\* on the third. An average over their A-CNNs would describe neither, so each set
# has a line of its own. The least protective set is the same on every seed, and on the traffic
# signs so is the most protective one.

# %% tags=["hide-input"]
recorded = experiments.against_paper("fgs")
plots.describe_records(recorded)
plots.show(
    plots.lines(recorded, "error", x="alpha", by="series"),
    "Error against α: Fig. 5a and 5c of the paper beside the recorded runs. A line averages only "
    "the seeds that chose the same outlier set.",
)

# %% tags=["hide-input"]
plots.show(
    plots.lines(recorded, "cd", x="alpha", by="series"),
    "Coverage distance against α: Fig. 5b and 5d. Compare shapes only, as CD depends on the "
    "network. There is a level line for each set that some seed found most protective.",
)

# %% [markdown]
# ## What held
#
# A protective set helps, but less than in the paper, where its A-CNN makes almost no errors under
# the largest attack. On CIFAR-10 ours makes fewer errors than the other two networks on every seed,
# and how many fewer depends on the set. That of C100\* makes few, though we have only one seed of
# it. Those of Tiny-ImageNet still make many. On the traffic signs the most protective set's A-CNN
# makes almost none, but on two seeds of three the same is true of the least protective set's.
#
# The paper's explanation holds on the traffic signs, where CD rises past that of the best outliers,
# though that task is too easy to count. It fails on CIFAR-10: there, on every seed, CD *falls* as
# $\alpha$ grows. The attack may wash out the patterns that our network looks for, so that an
# image's feature vector gets shorter, and moves in among the ID data instead of away from it. Short
# feature vectors trip up a detector in [Six detectors](six_detectors.ipynb).

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="fgs_adversaries"))

# %% [markdown]
# ## Break it
#
# The attacker above is generous: they know nothing of the dustbin, and push ever harder. A real
# one would pick whichever $\alpha$ does most harm and, given the chance, take the gradient of our
# own network. That is a **white-box** attack.

# %%
a_cnn = a_cnns[most]
small_alpha = 0.2 * settings.epsilon
black_box = rates(a_cnn, attack(surrogate, small_alpha))
white_box = rates(a_cnn, attack(a_cnn, small_alpha))

# %% tags=["hide-input"]
report(f"Black-box at α = {small_alpha:.3g}", black_box)
report(f"White-box at α = {small_alpha:.3g}", white_box)

# %% [markdown]
# Rejecting one attack shows only that: it is no evidence of robustness to another.
# [The end-to-end attack](end_to_end_attack.ipynb) returns to these networks with a stronger one.
#
# ## Exercises
#
# **1. Predict, then run.** Replace the gradient's signs with random ones, at the same $\alpha$.
# Does the vanilla network suffer as much? Does the A-CNN reject as much? What would that say
# about *why* it rejects?

# %% tags=["hide-cell", "solution"]
generator = torch.Generator().manual_seed(settings.seed)
random_signs = torch.randn(clean.inputs.shape, generator=generator).sign()
noisy = (examples[0] + settings.epsilon * random_signs).clamp(0, 1)
report("Vanilla network, random signs", rates(vanilla, noisy))
report("A-CNN, random signs", rates(a_cnn, noisy))
plots.say("If it rejects random signs as readily, it has noticed noise, and not an attack.")

# %% [markdown]
# **2. Change the code.** Reach the same total size in five small steps, taking a new gradient of
# the surrogate each time. Does the attack transfer better?

# %% tags=["hide-cell", "solution"]
x = clean.inputs
for _ in range(5):
    x = attacks.fgs(surrogate, x, clean.labels, epsilon=small_alpha / 5, device=settings.device)
report("A-CNN, one step", black_box)
report("A-CNN, five steps", rates(a_cnn, x))

# %% [markdown]
# **3. An open question.** A rejected example counts as a success for the defence. But an attacker
# who only wants to stop the system from working is happy with rejections. When is "reject" a safe
# answer, and when is it not?
