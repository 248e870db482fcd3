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
# This chapter assumes [Rejection](rejection.ipynb).

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "abbasi"  # whose values in the profile; thorough also has antialiased and vgg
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
# ## The answer

# %% tags=["hide-input"]
recorded = experiments.against_paper("fgs").query("task == 'cifar10'")
plots.show(
    plots.lines(recorded, "error", x="alpha", by="series"),
    "Fig. 5 of Abbasi et al. beside our runs: wrong answers under a growing attack, which was made "
    "on another network. A rejected image is not an error. The most protective set is C100* in "
    "both. The least is SVHN in the paper, and outdoor scenes in our own ranking.",
)

# %% tags=["remove-input"]
our_runs = recorded.query("source == 'Ours (thorough)'")
curves = our_runs.groupby(["metric", "series", "alpha"])["value"].mean()
best_errors = curves["error", "most"]
plots.say(
    "It catches the large attacks, as the paper says: at the largest, the A-CNN of C100* is wrong "
    f"on {best_errors.iloc[-1]:.1%} of the images, against "
    f"{curves['error', 'vanilla'].iloc[-1]:.0%} for the vanilla network. But a small attack still "
    f"fools it on {best_errors.max():.0%}, and our least protective set stops the large ones too, "
    "but only because of how we shrank it. And on VGG-16, with another best set, the dustbin fails."
)
plots.describe_records(recorded)

# %% [markdown]
# This command checks its first seed in minutes, on [our own networks](../book/networks.md):
#
# ```sh
# oodlib verify abbasi-figure5
# ```
#
# ## The idea
#
# Training changes a network's weights to lower the loss. An attacker changes the *image* to raise
# it, and so makes an [**adversarial example**](../book/glossary.md#adversarial-example). The
# [**fast gradient sign**](../book/glossary.md#fgs) attack (FGS) takes the gradient of a network
# $g$'s cross-entropy (CE), and moves every pixel by $\alpha$ in the direction that raises it:
#
# $$x' = \mathrm{clip}\big(x + \alpha \, \mathrm{sign}\, \nabla_x \mathrm{CE}(g(x), y)\big).$$
#
# The clip keeps the pixels between 0 and 1. The size $\alpha$ is the attack's
# [budget](../book/glossary.md#budget), which later chapters and the library call `epsilon`. In a
# [**black-box attack**](../book/glossary.md#black-box-attack), the attacker cannot take our
# network's gradient, and uses that of their own *surrogate*.
#
# [Abbasi et al.](https://arxiv.org/abs/1910.08650) argue that a growing $\alpha$ carries an image
# away from the [in-distribution](../book/glossary.md#id) (ID) data. An
# [A-CNN](../book/glossary.md#a-cnn) with [protective](../book/glossary.md#protective) outliers has
# surrounded that data with its [dustbin](../book/glossary.md#dustbin). So the image should land
# there, although the network has never seen an attack.

# %% [markdown]
# ## Build it
#
# From here on the page computes its own results, which in the demo are on digits.
#
# ### The attack
#
# `requires_grad_` asks for a gradient with respect to the *pixels*. Each image affects only its own
# loss, so one gradient of the summed losses serves the whole batch.

# %% tags=["setup"]
import torch
import torch.nn.functional as F


def fgs(network, x, labels, alpha, loss):
    x = x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(loss(network(x), labels).sum(), x)
    moved = x.detach() + alpha * gradient.sign()
    return moved.clamp(0, 1) if x.ndim == 4 else moved  # only images have a range to keep to


# %% [markdown]
# ### A trap in the loss
#
# The cross-entropy's gradient with respect to the true class's [logit](../book/glossary.md#logits)
# $f_y$ is $p_y - 1$. When the network is very sure, the probability $p_y$ rounds to 1. The attack
# then takes a wrong direction or none, and the network looks more robust than it is. So we raise
# the **margin** instead:
#
# $$m = \log \sum_{c \neq y} e^{f_c(x)} - f_y(x).$$
#
# Since $\mathrm{CE} = \log(1 + e^m)$, their exact gradients have the same signs. But the margin's
# gradient with respect to $f_y$ is always $-1$. `attack` runs FGS on the margin, in batches.

# %% tags=["setup"]
from oodlib import models
from oodlib.hardware import devices


def margin(logits, labels):
    is_true_class = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)
    others = logits.masked_fill(is_true_class, -torch.inf).logsumexp(1)
    return others - logits[is_true_class]


def as_floats(x):  # images are stored as bytes, and a network takes floats from 0 to 1
    return x / 255 if x.dtype == torch.uint8 else x


def attack(network, x, labels, epsilon, device=None):
    device = devices.choose(device)
    batches = zip(as_floats(x).to(device).split(100), labels.to(device).split(100), strict=True)
    with models.evaluating(network, device) as on_device:
        return torch.cat([fgs(on_device, *batch, epsilon, margin).cpu() for batch in batches])


# %% [markdown]
# ### What the attack looks like
#
# The surrogate is trained like our [vanilla network](../book/glossary.md#vanilla-network), but from
# another [seed](../book/glossary.md#seed). Like the paper, we attack training images. We keep
# others untouched, to measure distances to them.

# %% tags=["setup"]
count = min(settings.attack_samples, len(lab.task.train) // 2)
drawn = lab.task.train.draw(count + settings.reference_samples, seed=settings.seed)
clean = drawn[:count]
untouched = drawn[count:].inputs
other_seed = 0 if settings.seed else 1

# %%
vanilla = lab.vanilla()
surrogate = lab.train(seed=other_seed)

examples = {}
for share in [0, 0.2, 0.5, 1]:
    alpha = share * settings.epsilon
    examples[alpha] = attack(surrogate, clean.inputs, clean.labels, alpha, settings.device)

# %% tags=["hide-input"]
from oodlib import attacks, metrics


def rates(network, x):
    """The shares right, rejected and wrong, for a version of the first len(x) clean images."""
    predictions = models.logits(network, x, device=settings.device).argmax(1)
    return metrics.rates(predictions, clean.labels[: len(x)], num_classes=len(clean.classes))


labelled = {
    f"α = {alpha:.3g}\n{rates(vanilla, x).error:.0%} wrong": x for alpha, x in examples.items()
}
plots.show(
    plots.gallery(labelled),
    "The same images under a growing attack on the surrogate, with the share that our vanilla "
    "network gets wrong. At what size would you stop trusting your own answers?",
)

# Rounding can flip the sign of a tiny gradient, so about one pixel in a hundred may differ.
# A wrong gradient would get about half of them wrong.
few = clean[:32]
by_library = attacks.fgs(
    surrogate, few.inputs, few.labels, epsilon=settings.epsilon, device=settings.device
)
agreement = torch.isclose(examples[settings.epsilon][:32], by_library).double().mean()
plots.compare("attack", agreement, 1, tolerance=0.005)

# %% [markdown]
# ## Run it
#
# The paper compares the A-CNNs of the most protective outlier set, and of the least protective one
# that is not noise. The folded set-up finds them as [Protection metrics](protection_metrics.ipynb)
# does.

# %% tags=["setup", "hide-input"]
from oodlib import data, training
from oodlib.experiments import abbasi

candidates = {name: splits.train.inputs for name, splits in lab.candidates.items()}
options = {"k": settings.k, "standardize": settings.standardize, "device": settings.device}
last = settings.alpha_count
alphas = sorted({round(settings.epsilon * step / last, 9) for step in range(last + 1)})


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
# `fgs_table` shows our attack's images to both, and to the vanilla network. To test the paper's
# explanation, it also measures their [coverage distance](../book/glossary.md#cd) (CD) to the
# nearest ID samples, in the vanilla network's [features](../book/glossary.md#features).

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

# %% tags=["source", "remove-input", "hide-output"]
plots.source(abbasi.fgs_table)

# %% tags=["hide-input"]
errors = results[results["alpha"] == alphas[-1]].set_index(["metric", "series"])["value"]["error"]
plots.show(
    plots.lines(results, ["error", "cd"], x="alpha", by="series"),
    f"On {plots.title(lab.task_name)}, at the largest attack, the A-CNN of the most protective set "
    f"({plots.title(most)}) is wrong on {errors['most']:.0%}, that of the least "
    f"({plots.title(least)}) on {errors['least']:.0%}, and the vanilla network on "
    f"{errors['vanilla']:.0%}. If the paper's explanation is right, the examples' CD rises past "
    "the level line, which is that of the most protective outliers.",
)

# %% [markdown]
# Two sets may be a lucky pair, so `transfer_table` shows the same examples to the A-CNN of every
# candidate. The folded table has the largest attack. Does the most protective set do best?

# %% tags=["table:transfer", "hide-input"]
table = abbasi.transfer_table(
    {"": lab.vanilla()} | train_a_cnns(candidates),
    lab.train(seed=other_seed),
    clean,
    alphas=alphas,
    attack=attack,
    device=settings.device,
)
transfer = lab.save("transfer", table)

# %% tags=["table", "remove-input", "hide-output"]
OF_EXAMPLES = {"rejection": "fgs_rejection"}  # elsewhere, it is of clean ID data
largest = transfer[transfer["alpha"] == alphas[-1]]
plots.table(largest.replace(OF_EXAMPLES), ["fgs_rejection", "error"])

# %% [markdown]
# ## What held
#
# Now we leave this page's run, and return to our [records](../book/glossary.md#record) on CIFAR-10.
# Their networks are small fastnets, and one seed of the paper's VGG-16, each trained from scratch.
# We have not run the paper's other task, SVHN.
#
# **A grainy set stops this attack without being protective.** The scenes of the opening figure were
# shrunk in a way that leaves a [fine grain](resize_artefact.ipynb). FGS adds a grain too, so their
# A-CNN may just reject whatever is grainy. To find out, we trained it again on the same scenes
# without the grain. Then it fails, as the paper's least protective set does. The verdict on A10
# comes from those networks.

# %% tags=["remove-input"]
every_set = experiments.against_paper("transfer").query("task == 'cifar10'")
at_largest = every_set.query(
    "source == 'Ours (thorough)' and metric == 'error' and alpha == alpha.max()"
)


def by_seed(name):
    values = at_largest.loc[at_largest["outliers"] == name, "value"]
    return ", ".join(f"{value:.0%}" for value in values)


grainless = experiments.ours("transfer", "antialiased")
grainless = grainless.query("metric == 'error' and alpha == alpha.max()")
without_grain = grainless.groupby("outliers")["value"].mean()
plots.say(
    f"Seed by seed, the error under the largest attack is {by_seed('intel-scenes')} with the "
    f"grainy scenes, and {by_seed('cifar100-disjoint')} with C100*. With no grain it is "
    f"{without_grain['intel-scenes']:.0%} with the scenes, and {without_grain['gtsrb10']:.0%} with "
    "the traffic signs, our stand-in for SVHN. The folded figure has every set, with the grain.",
    origin="Recorded",
)

# %% tags=["figure", "remove-input", "hide-output"]
plots.show(
    plots.lines(every_set, "error", x="alpha", by="outliers"),
    "Error against α, by the set that a network trained on. A line is the mean over the seeds, and "
    "its band spans them all.",
)

# %% [markdown]
# **On VGG-16, the most protective set does not stop the attack.** There the metrics put
# Tiny-ImageNet, with no grain, just ahead of C100\*. We did not train a VGG-16 on C100\*, so either
# the set or the network may be the reason. A high rank alone does not protect against FGS.

# %% tags=["hide-input"]
on_vgg = experiments.against_paper("fgs", study="vgg").query("task == 'cifar10'")
plots.show(
    plots.lines(on_vgg, "error", x="alpha", by="series"),
    "Fig. 5 on the paper's own network. Neither of our A-CNNs errs much less than the vanilla one.",
)

# %% [markdown]
# **Nor do the examples move ever further from the data,** which is the paper's explanation. Only
# VGG-16 can test that: on fastnet, even clean ID images have a larger CD than the best outliers.

# %% tags=["hide-input"]
distances = experiments.ours("fgs", "vgg").query("metric == 'cd'").groupby("series")["value"]
start, peak, end = distances.first(), distances.max(), distances.last()
plots.show(
    plots.lines(on_vgg, "cd", x="alpha", by="series"),
    "In the paper, the examples' CD rises past that of the best outliers. Ours rises from "
    f"{start['fgs']:.2f} to {peak['fgs']:.2f}, against the outliers' "
    f"{peak['most-protective']:.2f}, and then falls back to {end['fgs']:.2f}.",
)

# %% tags=["figure", "remove-input", "hide-output"]
plots.show(
    plots.lines(recorded, "cd", x="alpha", by="series"),
    "The same on fastnet, where even the clean images, at α = 0, lie above the best outliers.",
)

# %% tags=["remove-input"]
plots.claims(experiments.verdicts(chapter="fgs_adversaries"))

# %% [markdown]
# ## Break it
#
# Suppose that the attacker gets hold of our A-CNN, and follows its own gradient. That is a
# [**white-box attack**](../book/glossary.md#white-box-attack). Back in this page's own run, we
# compare the two attackers at a fifth of the largest $\alpha$.

# %%
a_cnn = a_cnns[most]
pixels = as_floats(clean.inputs)
small_alpha = 0.2 * settings.epsilon
black_box = attack(surrogate, pixels, clean.labels, small_alpha, settings.device)
white_box = attack(a_cnn, pixels, clean.labels, small_alpha, settings.device)


# %% tags=["hide-input"]
def report(label, network, x):
    outcome = rates(network, x)
    plots.say(
        f"{label}: {outcome.accuracy:.0%} right, {outcome.rejection:.0%} rejected, "
        f"{outcome.error:.0%} wrong.",
        origin="Demo",
    )


report(f"Black-box at α = {small_alpha:.3g}", a_cnn, black_box)
report(f"White-box at α = {small_alpha:.3g}", a_cnn, white_box)

# %% [markdown]
# Even this attacker is content to land in the dustbin, and in exercise 3 you will write one who
# knows better. Stopping one attack is no evidence against another:
# [The end-to-end attack](end_to_end_attack.ipynb) brings a stronger one.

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
