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
# **A dustbin learns from ordinary outliers. Does it also catch images that were made to fool the
# network?**
#
# In this chapter you will make such images with a one-step attack, measure how far they move from
# the data, and see how much depends on what the attacker knows. It assumes
# [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile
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

attack_samples = None  # how many images are attacked
alpha_count = None  # the number of steps from 0 to the largest α
standardize = None  # give CD in units of the ID features' spread
reference_samples = None  # the ID samples that outliers should cover
outlier_samples = None  # the most outliers to take from a candidate
equal_candidates = None  # cut all the candidates to the size of the smallest
test_samples = None  # the most samples to test on, from each set
outlier_ratio = None  # outliers for each ID sample in a batch
tuning_steps = None  # of each fine-tuning
tuning_rate = None  # its learning rate
recipe = None  # how a network is trained from scratch, by name
retrain = None  # train even the networks that come with oodlib
tuning_recipe = None  # how one is fine-tuned, by name
size = None  # the side of an image, in pixels
paper_sound = None  # give sounds the paper's larger patches
validate_on_test = None  # cut the validation split from the test split

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input", "describe"]
from oodlib import plots

plots.describe(lab)

# %% [markdown]
# ## The idea
#
# ### An attack in one step
#
# Training changes a network's weights to lower the loss. An attacker changes the *image* to raise
# it, and the result is called an
# [**adversarial example**](../book/glossary.md#adversarial-example).
#
# The simplest such attack is the [**fast gradient sign**](../book/glossary.md#fgs) (FGS). Take an
# image $x$ with the label $y$, and a network $g$. Find the gradient of the cross-entropy (CE) with
# respect to the pixels, and move every pixel by $\alpha$ in the direction that raises the loss:
#
# $$x' = \mathrm{clip}\big(x + \alpha \, \mathrm{sign}\, \nabla_x \mathrm{CE}(g(x), y)\big).$$
#
# The clip keeps the pixels between 0 and 1. The size $\alpha$ is the attack's
# [budget](../book/glossary.md#budget), which later chapters and the library call `epsilon`.

# %% [markdown]
# ### An attacker who cannot see our network
#
# In a [**black-box attack**](../book/glossary.md#black-box-attack), the attacker cannot take our
# network's gradient. So they train a network $g$ of their own, the *surrogate*, and hope that
# whatever fools it will fool ours too.
#
# Our attacker's surrogate is trained just like our own ordinary classifier, the
# [vanilla network](../book/glossary.md#vanilla-network), but from another random
# [seed](../book/glossary.md#seed). Like the paper, we attack training images. We keep other
# training images untouched, so that we can later measure distances to them.

# %% tags=["setup"]
count = min(settings.attack_samples, len(lab.task.train) // 2)
drawn = lab.task.train.draw(count + settings.reference_samples, seed=settings.seed)
clean = drawn[:count]
untouched = drawn[count:].inputs
other_seed = 0 if settings.seed else 1

# %%
vanilla = lab.vanilla()
surrogate = lab.train(seed=other_seed)

# %% [markdown]
# ### What the attack looks like
#
# For now the library's `attacks.fgs` makes the examples, and we will write it ourselves in a
# moment. `settings.epsilon` is the largest $\alpha$ that this run tries.

# %%
from oodlib import attacks, metrics, models


def rates(network, x):
    """The shares right, rejected and wrong, for a version of the first len(x) clean images."""
    predictions = models.logits(network, x, device=settings.device).argmax(1)
    return metrics.rates(predictions, clean.labels[: len(x)], num_classes=len(clean.classes))


examples = {}
for share in [0, 0.2, 0.5, 1]:
    alpha = share * settings.epsilon
    examples[alpha] = attacks.fgs(
        surrogate, clean.inputs, clean.labels, epsilon=alpha, device=settings.device
    )

# %% tags=["hide-input"]
labelled = {
    f"α = {alpha:.3g}\n{rates(vanilla, x).error:.0%} wrong": x for alpha, x in examples.items()
}
plots.show(
    plots.gallery(labelled),
    "The same images under a growing attack on the surrogate, with the share of all such images "
    "that our vanilla network gets wrong. The largest attack moves a pixel by "
    f"{settings.epsilon:.0%} of the way from black to white, or {255 * settings.epsilon:.0f} of "
    "255 levels. At what size would you stop trusting your own answers?",
)

# %% [markdown]
# ### Why a dustbin might help
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) argue that a growing $\alpha$ carries an image
# away from the [in-distribution](../book/glossary.md#id) (ID) data. An
# [A-CNN](../book/glossary.md#a-cnn) that has trained on a
# [protective](../book/glossary.md#protective) outlier set has surrounded that data with its
# [dustbin](../book/glossary.md#dustbin). The image should then land in the dustbin instead of a
# wrong class, although the network has never seen an attack.

# %% [markdown]
# ## Build it
#
# ### The attack
#
# The code follows the formula. `requires_grad_` asks for a gradient with respect to the *pixels*,
# and the weights stay as they are. Each image affects only its own loss, so one gradient of the
# summed losses serves every image in the batch.

# %% tags=["setup"]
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
# ### A trap in the loss
#
# The gradient of the cross-entropy with respect to the true class's
# [logit](../book/glossary.md#logits) is $p_y - 1$, where $p_y$ is that class's probability. When
# the network is very sure, the computer rounds $p_y$ to 1, and this term becomes 0. The attack then
# takes a wrong direction or none at all, and the network looks more robust than it is.
#
# So we raise the **margin** instead. It says how far the other logits $f_c$ are ahead of the true
# one:
#
# $$m = \log \sum_{c \neq y} e^{f_c(x)} - f_y(x).$$
#
# Since $\mathrm{CE} = \log(1 + e^m)$, the two rise together, and in exact arithmetic their
# gradients have the same signs. But the margin's gradient with respect to $f_y$ is always $-1$, so
# it never rounds to 0.


# %% tags=["setup"]
def margin(logits, labels):
    is_true_class = F.one_hot(labels, logits.shape[1]).bool()
    others = logits.masked_fill(is_true_class, -torch.inf).logsumexp(1)
    return others - logits[is_true_class]


# %% [markdown]
# ### Many images
#
# A gradient takes a lot of memory, so we attack a large set in batches. This function has the
# arguments of the library's `attacks.fgs`, and makes the examples for all the tables below.


# %% tags=["setup"]
def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


def attack(network, x, labels, epsilon, device=None):  # ours always runs on the CPU
    batches = zip(as_floats(x).split(100), labels.split(100), strict=True)
    return torch.cat([fgs(network, *batch, epsilon, margin) for batch in batches])


# %% [markdown]
# ### A check against the library
#
# The library's attack uses the margin too. We attack a few images with each loss, and find the
# share of the pixels that equal the library's. Where a gradient is almost zero, rounding can flip
# its sign, so we allow about one value in a hundred to differ. A wrong gradient would get about
# half of the signs wrong.

# %%
pixels = as_floats(clean.inputs)
few = (surrogate, pixels[:32], clean.labels[:32])
by_library = attacks.fgs(*few, epsilon=settings.epsilon, device="cpu")


def agreement(x):
    return torch.isclose(x, by_library).double().mean()


plots.compare("attack", agreement(attack(*few, settings.epsilon)), 1, tolerance=0.005)
with_cross_entropy = agreement(fgs(*few, settings.epsilon, cross_entropy))

# %% tags=["hide-input"]
plots.say(
    f"With the cross-entropy, {with_cross_entropy:.2%} of the values equal the library's. The two "
    "losses differ only on images that the surrogate is very sure of, and a small network may "
    "have few of those."
)

# %% [markdown]
# ## Run it
#
# ### Two outlier sets
#
# The paper compares the A-CNNs of two outlier sets: the most protective one, and the least
# protective one that is not noise. We find them as we did in
# [Protection metrics](protection_metrics.ipynb).

# %% tags=["setup"]
from oodlib import data, training
from oodlib.experiments import abbasi

candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
options = {"k": settings.k, "standardize": settings.standardize, "device": settings.device}


def extremes():
    reference = lab.task.train.draw(settings.reference_samples, seed=settings.seed)
    protection = abbasi.protection_table(lab.vanilla(), reference, candidates, **options)
    ranking = list(protection["outliers"].unique())  # most protective first
    natural = [name for name in ranking if data.is_natural(name)]  # all but noise
    return ranking[0], (natural or ranking)[-1]


def train_a_cnns(names):
    return {
        name: lab.retrain(training.Dustbin(lab.candidates[name].train, **lab.mix)) for name in names
    }


# %% [markdown]
# ### Every size of attack
#
# We train an A-CNN on each of the two sets. The library's `fgs_table` shows our attack's images to
# both, and to the vanilla network, at a range of sizes. Only a wrong ID class counts as an
# **error** here, because a rejected image does not deceive anyone.
#
# To test the paper's explanation, the table also has the attacked images'
# [coverage distance](../book/glossary.md#cd) (CD): how far they lie from their nearest ID samples,
# in the vanilla network's [features](../book/glossary.md#features).

# %% tags=["setup"]
last = settings.alpha_count
alphas = sorted({round(settings.epsilon * step / last, 9) for step in range(last + 1)})

# %% tags=["table:fgs"]
most, least = extremes()
a_cnns = train_a_cnns([most, least])

table = abbasi.fgs_table(
    lab.vanilla(),
    a_cnns,
    lab.train(seed=other_seed),
    clean,
    reference=untouched,
    best_outliers=candidates[most],
    most=most,
    least=least,
    alphas=alphas,
    attack=attack,
    **options,
)
results = lab.save("fgs", table)

# %% tags=["hide-input"]
plots.show(
    plots.lines(results, ["error", "cd"], x="alpha", by="series"),
    "The first panel shows each network's wrong answers, with 95% intervals. The second shows the "
    "attacked images' distance from the ID data. If the paper's explanation is right, it rises "
    "past the level line, which is the distance of the most protective outliers.",
)

# %% tags=["remove-input"]
at_largest = results[results["alpha"] == alphas[-1]].set_index(["metric", "series"])["value"]
errors = at_largest["error"]
plots.say(
    f"In this run, the most protective set is {plots.title(most)}, and the least is "
    f"{plots.title(least)}. At the largest attack, the first's A-CNN is wrong on "
    f"{errors['most']:.0%} of the images, the second's on {errors['least']:.0%}, and the vanilla "
    f"network on {errors['vanilla']:.0%}."
)
if errors["most"] > 0.1:
    plots.say(
        "This run's best A-CNN makes many more errors than the paper's, or than those of our "
        "recorded runs below. It has never seen an attacked image, and rejects one only if that "
        "happens to resemble its outliers."
    )
if at_largest["cd", "fgs"] > at_largest["cd", "most-protective"]:
    plots.say("The images end up further from the ID data than those outliers lie.")
else:
    plots.say(
        "Contrary to the paper's explanation, the images end up no further from the ID data than "
        "those outliers lie. CD counts the distance to any ID class, so an image that has moved "
        "towards a wrong class can still be close."
    )

# %% [markdown] tags=["no-slide"]
# Here is the source of `fgs_table`, which you can paste into a cell and change.

# %% tags=["source", "remove-input"]
plots.source(abbasi.fgs_table)

# %% [markdown]
# ### Every outlier set
#
# Two sets may be a lucky pair. `transfer_table` shows the same examples to the A-CNN of every
# candidate. The table below is for the largest attack.

# %% tags=["table:transfer"]
table = abbasi.transfer_table(
    {"": lab.vanilla()} | train_a_cnns(candidates),
    lab.train(seed=other_seed),
    clean,
    alphas=alphas,
    attack=attack,
    device=settings.device,
)
transfer = lab.save("transfer", table)

# %% tags=["hide-input"]
OF_EXAMPLES = {"rejection": "fgs_rejection"}  # elsewhere, it is of clean ID data
largest = transfer[transfer["alpha"] == alphas[-1]]
plots.table(largest.replace(OF_EXAMPLES), ["fgs_rejection", "error"])

# %% [markdown]
# ## Against the paper
#
# The paper attacks three networks for each task: the vanilla one, and the A-CNNs of the most and
# the least protective set.

# %% tags=["hide-input"]
recorded = experiments.against_paper("fgs", strongest=True)
plots.show(
    plots.lines(recorded, "error", x="alpha", by="series"),
    "Error against α: Fig. 5a and 5c of the paper, beside the recorded runs. In ours, the most "
    "and the least protective set are those of our own ranking.",
)

# %% [markdown]
# Our [recorded](../book/glossary.md#record) runs on CIFAR-10 attack the A-CNN of every candidate.
# Each was trained from scratch, on the whole sets.

# %% tags=["hide-input"]
transfer = experiments.against_paper("transfer").replace(OF_EXAMPLES)
plots.describe_records(transfer)
plots.show(
    plots.lines(transfer, ["error", "fgs_rejection"], x="alpha", by="outliers"),
    "Error and rejection against α in the recorded runs, by the set that a network trained on.",
)

# %% tags=["hide-input"]
plots.show(
    plots.lines(recorded, "cd", x="alpha", by="series"),
    "Coverage distance against α: Fig. 5b and 5d beside the recorded runs. Compare only the "
    "shapes, as CD depends on the network. The level line is the most protective set's.",
)

# %% [markdown]
# ## What held
#
# **The most protective set does stop the large attacks.** At the largest $\alpha$, the vanilla
# network gets nearly nine in ten examples wrong. The A-CNN of [C100\*](../book/glossary.md#c100)
# gets none wrong with two seeds, and 12% with the third. On average that is 3.8%, against 88%.
#
# **A narrow set leaves it to luck.** The traffic signs stand in for the paper's least protective
# set. With two seeds their A-CNN fails as the paper's does, on over 80% of those examples. With the
# other it fails on 2%, so its mean curve describes no network that we trained.
#
# **Yet a set need not be protective to stop them.** Our own ranking puts the outdoor scenes last,
# and their A-CNN rejects the examples as well as any. The verdict below also asks that the least
# protective set should fail, and that is the only check which our averages miss: the main effect
# holds. The cause may be in our set-up. Those scenes were shrunk in a way that leaves a
# [fine grain](resize_artefact.ipynb), and FGS adds a grain too, so that network may simply reject
# whatever is grainy.
#
# **The paper's explanation does not show in our network.** On CIFAR-10, CD at first *falls* as
# $\alpha$ grows, and it never regains its clean value. The attack may wash out the patterns that
# our network looks for, so that an image's feature vector gets shorter and moves in among the ID
# data instead of away from it. Short feature vectors also trip up a detector in
# [Six detectors](six_detectors.ipynb). But CD depends on the network, and ours is not the paper's
# VGG-16, so this does not refute the paper. On the traffic signs, CD does rise past that of the
# best outliers, but that task is too easy to count.

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="fgs_adversaries"))

# %% [markdown]
# ## Break it
#
# So far our attacker has had to guess, and has needed changes that anyone can see. Suppose instead
# that they get hold of our A-CNN, and follow its own gradient. That is called a
# [**white-box attack**](../book/glossary.md#white-box-attack). Back in this page's own run, we
# compare the two attackers at a fifth of the largest $\alpha$.

# %%
a_cnn = a_cnns[most]
small_alpha = 0.2 * settings.epsilon
black_box = attack(surrogate, pixels, clean.labels, small_alpha)
white_box = attack(a_cnn, pixels, clean.labels, small_alpha)


# %% tags=["hide-input"]
def report(label, network, x):
    outcome = rates(network, x)
    plots.say(
        f"{label}: {outcome.accuracy:.0%} right, {outcome.rejection:.0%} rejected, "
        f"{outcome.error:.0%} wrong."
    )


report(f"Black-box at α = {small_alpha:.3g}", a_cnn, black_box)
report(f"White-box at α = {small_alpha:.3g}", a_cnn, white_box)

# %% [markdown]
# Even this attacker only tries to leave the true class, and is content to land in the dustbin. In
# the exercises you will write one who knows better. Stopping one attack is no evidence that a
# network can stop another, and [The end-to-end attack](end_to_end_attack.ipynb) returns to these
# networks with a stronger one.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** Suppose that we replace the gradient's signs with random ones, at the
# largest $\alpha$. Does the vanilla network suffer as much? Does the A-CNN reject as much? What
# would that tell us about *why* it rejects?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
generator = torch.Generator().manual_seed(settings.seed)
random_signs = torch.randn(pixels.shape, generator=generator).sign()
noisy = (pixels + settings.epsilon * random_signs).clamp(0, 1)
for label, x in {"FGS": examples[settings.epsilon], "random signs": noisy}.items():
    report(f"Vanilla network, {label}", vanilla, x)
    report(f"A-CNN, {label}", a_cnn, x)

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It considers how many small changes add up when their signs are chosen, and when they are
#   random.
# - It names two things that the A-CNN might be noticing, and says what each predicts here.
#
# </details>

# %% [markdown] tags=["solution"]
# <details><summary>Show the explanation</summary>
#
# With the gradient's signs, every pixel pushes the loss in the same direction. With random signs,
# the pushes mostly cancel, so noise of the same size usually does less harm. If the A-CNN
# nevertheless rejects the noisy images about as often, then it has noticed that an image is grainy,
# and not that it is under attack.
#
# </details>

# %% [markdown]
# **2. Write the code.** A gradient describes the loss only near the point where it was taken, so
# one long step can overshoot. Reach the same total size in several short steps, with a new gradient
# for each. Use our `fgs` and `margin` from above. Replace each `...`, and run the check. Does the
# attack get stronger?


# %% tags=["stub"]
def in_steps(network, x, labels, alpha, steps):
    """Attack `x` in `steps` equal FGS steps that add up to `alpha`. The result has its shape."""
    step_size = ...  # 1. the size of one step
    for _ in range(steps):
        x = ...  # 2. one FGS step from where the last one ended
    return x


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_in_steps(in_steps):
    def toy(x):  # it takes an image of one pixel, and is least sure of class 0 at the value 0.6
        distance = (x.flatten(1) - 0.6).abs()
        return torch.cat([distance, torch.zeros_like(distance)], dim=1)

    x = torch.tensor([[[[0.25]]]])
    exercises.expect(
        in_steps(toy, x, torch.tensor([0]), 0.8, 4).flatten(),
        [0.65],
        "a pixel that should go from 0.25 to 0.45, 0.65, 0.45 and 0.65",
        mistakes={
            "The pixel never turned back. Take a new gradient at each step.": [1.0],
            "Each step has the whole size. Share `alpha` out among the steps.": [0.2],
            "Only one step counts. Start each step from the result of the last.": [0.45],
            "`fgs` returns the moved image, so do not add it to `x`.": [3.2],
        },
    )
    exercises.expect(in_steps(toy, x, torch.tensor([0]), 0.3, 2).flatten(), [0.55], "two steps")


check_in_steps(in_steps)


# %% tags=["solution", "hide-cell"]
def in_steps(network, x, labels, alpha, steps):
    step_size = alpha / steps
    for _ in range(steps):
        x = fgs(network, x, labels, step_size, margin)
    return x


check_in_steps.require(in_steps)

# %% tags=["result", "hide-output"]
if check_in_steps.passed:
    for steps in [1, 5]:
        moved = in_steps(vanilla, pixels[:100], clean.labels[:100], small_alpha, steps)
        report(f"Vanilla network, white-box, steps = {steps}", vanilla, moved)

# %% [markdown]
# **3. Write the code.** The margin counts the dustbin as one more wrong class, so the attack may
# steer an image straight into it. Write the loss of an attacker who wants a wrong answer that is
# *accepted*. With $W$ the wrong ID classes, it sets them against the two outputs that are safe for
# us:
#
# $$\log \sum_{c \in W} e^{f_c(x)} - \log \big( e^{f_y(x)} + e^{f_\text{dustbin}(x)} \big).$$


# %% tags=["stub"]
def evading_margin(logits, labels):
    """That loss for each input. `logits` is (n, K + 1) with the dustbin last; the result (n,)."""
    is_safe = F.one_hot(labels, logits.shape[1]).bool()  # so far, only the true class
    ...  # 1. mark the dustbin as safe too
    wrong = ...  # 2. the logsumexp of the logits that are not safe, as in `margin`
    safe = ...  # 3. the logsumexp of those that are
    return wrong - safe


# %% tags=["check", "hide-input"]
@exercises.check
def check_evading_margin(evading_margin):
    logits = torch.tensor([[1.0, 2.0, 3.0, 4.0], [6.0, 1.0, 1.0, 2.0]]).log().requires_grad_()
    losses = evading_margin(logits, torch.tensor([1, 0]))
    exercises.expect(
        losses,
        [-0.4055, -1.3863],  # ln (4 / 6) and ln (2 / 8)
        "two inputs whose wrong classes have 40% and 20% of the probability",
        mistakes={
            "That is the ordinary margin: the dustbin still counts as wrong.": [1.3863, -0.4055],
            "The dustbin is left out of both sums. It is a safe output.": [0.6931, -1.0986],
            "The two sums are swapped. `masked_fill` removes what is marked.": [0.4055, 1.3863],
            "The last row is marked. The dustbin is the last column.": [1.3863, -torch.inf],
            "A logit of 0 still adds 1 to the sum. Mask with `-torch.inf`.": [-0.2877, -0.9163],
        },
    )
    assert losses.requires_grad, "The attack needs a gradient, so keep the result a tensor."


check_evading_margin(evading_margin)


# %% tags=["solution", "hide-cell"]
def evading_margin(logits, labels):
    is_safe = F.one_hot(labels, logits.shape[1]).bool()
    is_safe[:, -1] = True
    wrong = logits.masked_fill(is_safe, -torch.inf).logsumexp(1)
    safe = logits.masked_fill(~is_safe, -torch.inf).logsumexp(1)
    return wrong - safe


check_evading_margin.require(evading_margin)

# %% tags=["result", "hide-output"]
if check_evading_margin.passed:
    for label, loss in {"The ordinary margin": margin, "The new loss": evading_margin}.items():
        moved = fgs(a_cnn, pixels[:200], clean.labels[:200], small_alpha, loss)
        report(f"{label}, white-box on {len(moved)} images", a_cnn, moved)

# %% [markdown]
# **4. An open question.** We have counted every rejected image as a success for the defence. But an
# attacker who only wants to stop a system from working is happy with rejections. When is "reject" a
# safe answer, and when is it not?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It gives one system of each kind, and says what happens there after a rejection.
# - It weighs the cost of a rejection against that of a wrong answer.
# - It says which rate it would report for each system, besides the error.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** FGS computes a gradient of the loss. With respect to what?
#
# <details><summary>A. The network's weights</summary>
#
# **No.** That is the gradient which training uses. An attacker cannot change our weights, only what
# we are shown.
#
# </details>
# <details><summary>B. The image's pixels</summary>
#
# **Yes.** The weights stay fixed, and every pixel moves by $\alpha$ in the direction that raises
# the loss.
#
# </details>
# <details><summary>C. The size of the step, α</summary>
#
# **No.** The attacker chooses $\alpha$ beforehand. The gradient gives only the direction in which
# each pixel moves.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Under a very large attack, an A-CNN's error is 0%. What do we know about its accuracy?
#
# <details><summary>A. It is 100%</summary>
#
# **No.** That would follow for an ordinary classifier. An A-CNN has a third outcome, rejection,
# which is neither right nor an error.
#
# </details>
# <details><summary>B. It is the same as on clean images</summary>
#
# **No.** The attack can turn right answers into rejections, which lowers the accuracy and adds no
# errors.
#
# </details>
# <details><summary>C. Nothing: it could be 0%</summary>
#
# **Yes.** The network may be rejecting every image. The three rates sum to 100%, so the error alone
# does not fix the other two.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** An A-CNN rejects nearly all the black-box FGS examples at the largest $\alpha$. What have
# we shown?
#
# <details><summary>A. That it stops this attack at this size</summary>
#
# **Yes.** A smaller step, several steps, or an attacker who knows about the dustbin may all do
# better. Each needs a test of its own.
#
# </details>
# <details><summary>B. That it stops all smaller attacks as well</summary>
#
# **No.** A large attack is the easiest to notice. A smaller one may be enough to change the class
# without waking the dustbin.
#
# </details>
# <details><summary>C. That it is safe while its weights stay secret</summary>
#
# **No.** A black-box attacker can give their surrogate a dustbin too, and then steer around it. We
# have not tested that.
#
# </details>
