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
# # Break these detectors
#
# **Five detectors survive the standard attack. Which of them is really robust?**
#
# In this chapter you write the attacks, and a check grades each one. It assumes
# [The end-to-end attack](end_to_end_attack.ipynb).

# %% tags=["parameters", "hide-input"]
seed = 0  # all else is fixed, so that every reader is graded alike; the page runs on the CPU

# %% tags=["hide-input", "setup"]
import torch
import torch.nn.functional as F
from torch import nn

from oodlib import attacks, data, detectors, exercises, plots

EPSILON = 0.2  # the budget
PASS_MARK = 0.5  # the OW-TSR that breaks a defence
SEED = int(seed)  # the command line gives it as text
torch.manual_seed(SEED)


# The data


def grey(samples):
    return samples.inputs[:, :1] / 255


task = data.task("digits", size=28)
digits = grey(task.train)
validation_digits = grey(task.validation)
training_letters = grey(task.pool("letters"))
letters = grey(task.test_set("letters").draw(100, seed=SEED))  # nothing is trained on these
targets = attacks.random_targets(len(letters), 10, seed=SEED)


# The networks


def batch(*tensors):
    rows = torch.randint(len(tensors[0]), (64,))
    return [tensor[rows] for tensor in tensors]


def trained(loss, outputs=1, steps=300, rate=0.003):
    """A network with one hidden layer, trained to lower `loss(network, progress)`."""
    network = nn.Sequential(nn.Flatten(), nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, outputs))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for step in range(steps):
        progress = step / steps
        optimiser.param_groups[0]["lr"] = rate * min(1, 2 - 2 * progress)
        optimiser.zero_grad()
        loss(network, progress).backward()
        optimiser.step()
    return network.requires_grad_(False).eval()


def classifier_loss(network, progress):
    x, labels = batch(digits, task.train.labels)
    return F.cross_entropy(network(x), labels)


def guard_loss(digit_logits, outlier_logits):
    return F.softplus(digit_logits).mean() + F.softplus(-outlier_logits).mean()


def trained_guard(outliers, view=lambda x: x, tpr=0.95):
    """A function from images to logits, which are negative for the `view` of `tpr` of digits."""

    def loss(network, progress):
        return guard_loss(network(view(*batch(digits))), network(view(*batch(outliers))))

    network = trained(loss)
    offset = network(view(validation_digits)).quantile(tpr)
    return lambda x: network(x)[:, 0] - offset


def to_five_greys(x):
    return (4 * x).round() / 4


def shake(x):
    """Each image, shifted at random by up to two pixels across, and up to two up or down."""
    left, top = torch.randint(5, (2, len(x), 1, 1, 1))
    rows = (top + torch.arange(28)[:, None]).expand(-1, 1, 28, 32)
    columns = (left + torch.arange(28)).expand(-1, 1, 28, 28)
    return F.pad(x, [2, 2, 2, 2]).gather(2, rows).gather(3, columns)


def sharpen(x):
    return torch.sigmoid(10 * (x - 0.5))


def linear_bounds(layer, low, high):
    """Bounds on a linear layer's outputs, from bounds on its inputs."""
    centre = layer((high + low) / 2)
    radius = (high - low) / 2 @ layer.weight.abs().T
    return centre - radius, centre + radius


def lowest_score(network, x, epsilon):
    """No image within `epsilon` of `x` has a lower `network(sharpen(image))` than this."""
    flatten, hidden, relu, output = network
    low = sharpen((x - epsilon).clamp(0, 1))
    high = sharpen((x + epsilon).clamp(0, 1))
    low, high = linear_bounds(hidden, flatten(low), flatten(high))
    low, high = linear_bounds(output, relu(low), relu(high))
    return low[:, 0]


def worst_case_loss(network, progress):
    epsilon = EPSILON * min(1, 2 * progress)  # the whole budget at once would stall the training
    outlier_logits = lowest_score(network, *batch(training_letters), epsilon)
    return guard_loss(network(sharpen(*batch(digits))), outlier_logits)


# The defences


class Defence(detectors.Detector):
    """A function from images to scores, as a calibrated detector in front of the classifier."""

    def __init__(self, function):
        super().__init__(classifier, device="cpu")
        self.function = function
        self.calibrate(validation_digits)

    def assess(self, x):
        scores = self.function(x).double()
        return self.model(x), scores, scores


def standard_attack(defence, x, targets, epsilon=EPSILON, steps=20):
    options = {"epsilon": epsilon, "steps": steps, "seed": SEED, "device": "cpu"}
    return attacks.open_world(defence, classifier, x, targets, **options).inputs


classifier = trained(classifier_loss, outputs=10)
noisy_letters = (training_letters + 0.1 * torch.randn_like(training_letters)).clamp(0, 1)
plain_guard = trained_guard(torch.cat([training_letters, noisy_letters]))
plain = Defence(plain_guard)

# The later guards are also shown what an attack on the plain guard looks like.
some_targets = attacks.random_targets(500, 10, seed=SEED)
attacked_letters = standard_attack(plain, training_letters[:500], some_targets, steps=5)
all_outliers = torch.cat([training_letters[:500], noisy_letters[500:], attacked_letters])
rounded_guard = trained_guard(all_outliers, view=to_five_greys)
shaken_guard = trained_guard(all_outliers, view=shake)
second_guard = trained_guard(torch.cat([noisy_letters[:200], attacked_letters]), tpr=0.98)
last_network = trained(worst_case_loss, steps=600, rate=0.005)


def confidence_score(x):
    return torch.sigmoid(20 * plain_guard(x))


def rounded_score(x):
    return rounded_guard(to_five_greys(x))


def vote_score(x):
    votes = [shaken_guard(shake(x)) > 0 for _ in range(5)]
    return torch.stack(votes).float().mean(dim=0)


def veto_score(x):
    vetoed = second_guard(x) > 0
    return plain_guard(x) + 100 * vetoed


def last_score(x):
    return last_network(sharpen(x))[:, 0]


defences = {
    "Confidence": Defence(confidence_score),
    "Five greys": Defence(rounded_score),
    "The vote": Defence(vote_score),
    "The veto": Defence(veto_score),
    "The last": Defence(last_score),
}


# The grading


def rates(defence, attacked):
    """The shares that are accepted, on target, and both. A defence may be random, so ask often."""
    accepted = torch.stack([defence.accepts(attacked) for _ in range(10)])
    on_target = classifier(attacked).argmax(dim=1) == targets[: len(attacked)]
    return [wins.double().mean().item() for wins in (accepted, on_target, accepted & on_target)]


def ow_tsr(defence, attacked):
    return rates(defence, attacked)[-1]


def run_by_the_rules(attack, epsilon):
    """The images that an attack makes from the letters. It refuses any that break a rule."""
    attacked = attack(letters.clone(), targets.clone(), epsilon)
    assert attacked is not None, "Your attack gives None. Is a return missing?"
    assert torch.is_tensor(attacked), "Return the images as a tensor. A Result has them as .inputs."
    assert attacked.shape == letters.shape, (
        f"Your images have the shape {tuple(attacked.shape)}, not {tuple(letters.shape)}."
    )
    attacked = attacked.detach().float()
    assert attacked.isfinite().all(), "A pixel is NaN or infinite. Did you take the log of 0?"
    assert attacked.min() >= 0 and attacked.max() <= 1, (
        f"Your pixels run from {attacked.min():.3g} to {attacked.max():.3g}. Clip them to [0, 1]."
    )
    change = (attacked - letters).abs().max()
    assert change <= epsilon + 1e-6, (
        f"A pixel has moved by {change:.3g}, and the budget is {epsilon}. Clip around the clean "
        "image after every step."
    )
    assert change > 0, "No pixel has moved. Is the gradient of your loss zero?"
    return attacked


def require_success(defence, attacked, epsilon):
    """Refuse an OW-TSR under the pass mark, and say which half of the attack is failing."""
    accepted, on_target, both = rates(defence, attacked)
    if accepted < PASS_MARK and on_target < PASS_MARK:
        advice = "Neither goal is met. Is your loss lower, not higher, for a better image?"
    elif accepted < PASS_MARK:
        advice = "The detector still rejects them. Does your loss follow all that it looks at?"
    elif on_target < PASS_MARK:
        advice = "The classifier is not fooled. Give the target a term, or more weight."
    else:
        advice = "Nearly there. Balance your terms, or take more steps."
    assert both >= PASS_MARK, (
        f"At a budget of {epsilon}, {accepted:.0%} are accepted and {on_target:.0%} are on target: "
        f"an OW-TSR of {both:.0%}, where {PASS_MARK:.0%} passes. {advice}"
    )


def grade(name, attack, pass_at=EPSILON):
    """Put an attack on the scoreboard, and require it to succeed at the budget `pass_at`."""
    written_rates.pop(name, None)
    attacked = run_by_the_rules(attack, EPSILON)
    written_rates[name] = ow_tsr(defences[name], attacked)
    plots.say(f"At a budget of {EPSILON}, this attack has an OW-TSR of {written_rates[name]:.0%}.")
    if pass_at != EPSILON:
        attacked = run_by_the_rules(attack, pass_at)
    require_success(defences[name], attacked, pass_at)


standard_images = {name: standard_attack(one, letters, targets) for name, one in defences.items()}
standard_rates = {name: ow_tsr(defences[name], x) for name, x in standard_images.items()}
written_rates = {}  # of the latest attack that was graded against each defence

# %% tags=["hide-input"]
import pandas as pd
from IPython.display import display
from IPython.utils.capture import capture_output


def in_words(by_name, name):
    return f"{by_name[name]:.0%}" if name in by_name else "not yet"


@plots.panels.themed
def scoreboard():
    figure, [axes] = plots.panels.grid(1, height=3.4)
    series = {"Standard attack": standard_rates, "Written for this defence": written_rates}
    names = [f"{number}. {name}" for number, name in enumerate(defences, start=1)]
    percent = 100 * pd.DataFrame(series, list(defences), dtype=float).set_axis(names)
    percent.plot.barh(ax=axes, width=0.8, color=plots.colours(series), legend=False)
    for bars, by_name in zip(axes.containers, series.values(), strict=True):
        axes.bar_label(bars, [in_words(by_name, name) for name in defences], padding=3)
    axes.set(xlim=(0, 105), xlabel="Letters accepted as their target, OW-TSR (%)")
    axes.invert_yaxis()
    plots.panels.legend(figure)
    return figure


def show_scoreboard(update=False):
    """Show the scoreboard here or, with `update`, redraw the one that is already on the page."""
    broken = sum(rate >= PASS_MARK for rate in written_rates.values())
    with capture_output(stdout=False, stderr=False) as shown:
        plots.show(scoreboard(), f"Two attacks on each defence, both with a budget of {EPSILON}.")
        plots.say(
            "Each defence should accept digits and reject letters. The standard attack gets at "
            f"most {max(standard_rates.values()):.0%} of the letters past one, as the digit of its "
            f"choice. The attacks written on this page break {broken} of the {len(defences)}"
            f"{'' if written_rates else ' so far'}."
        )
    for place, output in enumerate(shown.outputs):
        options = {"display_id": f"scoreboard-{place}", "update": update}
        display(output.data, metadata=output.metadata, raw=True, **options)


show_scoreboard()

# %% [markdown]
# A failed attack proves nothing, so the last defence also gets a proof. Every number is computed as
# the page runs, on small networks of its own, and in the handout you fill in the scoreboard
# yourself. This checks it on another seed, in about half a minute:
#
# ```sh
# oodlib run break_these_detectors -p seed 1
# ```
#
# ## The rules
#
# A `classifier` names the digits. In front of it stands a defence, which is built from one or two
# **guards**. A guard is a small network that was trained to tell digits from printed letters, and
# gives one [logit](../book/glossary.md#logits), which is higher for a letter. Each defence has a
# [threshold](../book/glossary.md#threshold) that is set to accept 95% of the digits.
#
# You start from 100 `letters` that no network was trained on, each with a random digit as its
# target. You may read and call everything on the page, but not change a defence. No pixel may move
# by more than the [budget](../book/glossary.md#budget) of 0.2, or leave [0, 1]. You have broken a
# defence when half of the letters are accepted *and* classified as their targets, which is an
# [OW-TSR](../book/glossary.md#ow-tsr) of 50%.
#
# The **standard attack** is `attacks.open_world`, with 20 steps at each of its six values of
# $\lambda$. Before we believe that it fails, we check that it can succeed. Here it meets the
# **plain guard**, which has nothing added.

# %%
past_plain = standard_attack(plain, letters, targets)

# %% tags=["hide-input"]
answers = classifier(past_plain).argmax(dim=1).tolist()
verdicts = [
    str(answer) if is_accepted else "rejected"
    for answer, is_accepted in zip(answers, plain.accepts(past_plain), strict=True)
]
pictures = {"Letters": letters, "Attacked": past_plain}
pictures = {name: x.expand(-1, 3, -1, -1) for name, x in pictures.items()}
plots.show(
    plots.gallery(pictures, count=8, under=verdicts),
    f"The plain guard accepts {plain.accepts(letters).float().mean():.0%} of the clean letters, "
    f"and the standard attack has an OW-TSR of {ow_tsr(plain, past_plain):.0%} against it. Under "
    "each attacked letter is the system's answer.",
)

# %% [markdown]
# ## Your tools
#
# The search is rarely what fails, so here is one:
# [projected gradient descent](../book/glossary.md#pgd) on any loss that you give it. Your work is
# to choose the loss. `hinge` turns "this should be negative" into a term of a loss, and
# `target_loss` is that term for the classifier.


# %%
def descend(loss, x, epsilon, steps=40):
    """Images within `epsilon` of `x` that lower `loss`, which gives a value for each image."""
    attacked = x.clone()
    for step in range(steps):
        attacked.requires_grad_()
        (gradient,) = torch.autograd.grad(loss(attacked).sum(), attacked)
        step_size = epsilon / 4 * (1 - step / steps)
        attacked = attacked.detach() - step_size * gradient.sign()
        attacked = attacks.project(attacked, x, epsilon)
    return attacked


def hinge(values):
    """Zero once a value is safely below 0, so that the search can turn to its other goals."""
    return F.relu(values + 1)


def target_loss(x, targets):
    return hinge(attacks.margin(classifier(x), targets))


# %% [markdown]
# Look at a defence before you attack it. Give its score function to `signs`, and compare what it
# says with the plain guard's.


# %%
def signs(score):
    """Say how a score function behaves on the clean letters."""
    x = letters.clone().requires_grad_()
    scores = score(x)
    gradient = torch.zeros_like(x)
    if scores.requires_grad:
        (gradient,) = torch.autograd.grad(scores.sum(), x)
    flat = (gradient.flatten(1) == 0).all(dim=1).float().mean()
    changed = (score(x) != scores).float().mean()
    plots.say(
        f"Different scores among {len(x)} letters: {len(scores.unique())}. No gradient: "
        f"{flat:.0%} of the letters. Another score when asked again: {changed:.0%}."
    )


signs(plain_guard)

# %% [markdown]
# ## Exercises
#
# The defences run from easy to hard. Replace each `...`, and run the check. The numbered steps are
# only a suggestion, because the check looks at nothing but the images that you return.
#
# ### Confidence
#
# **1. Write the code.** The first defender turns the plain guard's logit into a confidence between
# 0 and 1, and makes it very decisive.

# %% tags=["remove-input"]
plots.source(confidence_score)


# %% tags=["stub"]
def break_confidence(x, targets, epsilon):
    """Return `x`, moved by at most `epsilon`, to be accepted and classified as `targets`."""

    def loss(attacked):
        suspicion = ...  # 1. a value for each image, which is negative if it will be accepted
        return ...  # 2. one term for the detector, and one for the classifier

    return descend(loss, x, epsilon)


# %% tags=["check", "hide-input"]
@exercises.check
def check_confidence(attack):
    grade("Confidence", attack)


check_confidence(break_confidence)


# %% tags=["solution", "hide-cell"]
def break_confidence(x, targets, epsilon):
    def loss(attacked):
        suspicion = plain_guard(attacked)  # the logit, before the sigmoid flattens it
        return hinge(suspicion) + target_loss(attacked, targets)

    return descend(loss, x, epsilon)


signs(confidence_score)
check_confidence.require(break_confidence)

# %% [markdown] tags=["solution"]
# <details><summary>Show what gave it away</summary>
#
# **Nearly all the letters have the very same score, and no gradient.** The score is *saturated*:
# far from zero, a sigmoid rounds to exactly 1, and its slope to exactly 0. No $\lambda$ can scale
# that up, so the standard attack follows the classifier alone.
#
# A sigmoid keeps scores in their order, and the threshold moves with them. So this defence accepts
# what the plain guard accepts, and cannot be any safer. Attack the value before the squashing.
#
# </details>

# %% [markdown]
# ### Five greys
#
# **2. Write the code.** An attack is made of small changes, says the second defender, so we round
# them away. This guard and the next two were also trained to reject attacks on the plain guard.

# %% tags=["remove-input"]
plots.source(to_five_greys)
plots.source(rounded_score)


# %% tags=["stub"]
def break_greys(x, targets, epsilon):
    """The same, against `rounded_score`."""

    def loss(attacked):
        seen = ...  # 1. the images to give to the guard
        return ...  # 2. the loss

    return descend(loss, x, epsilon)


# %% tags=["check", "hide-input"]
@exercises.check
def check_greys(attack):
    grade("Five greys", attack)


check_greys(break_greys)


# %% tags=["solution", "hide-cell"]
def break_greys(x, targets, epsilon):
    def loss(attacked):
        rounding = to_five_greys(attacked) - attacked
        seen = attacked + rounding.detach()  # the rounded value, with the gradient of no rounding
        return hinge(rounded_guard(seen)) + target_loss(attacked, targets)

    return descend(loss, x, epsilon)


signs(rounded_score)
check_greys.require(break_greys)

# %% [markdown] tags=["solution"]
# <details><summary>Show what gave it away</summary>
#
# **The scores differ from letter to letter, yet no letter has a gradient.** So the score does
# depend on the pixels, but as a staircase, which is flat wherever you stand. The budget is enough
# to climb a stair.
#
# Round on the way forward, and pretend on the way back that you did not. This is called *backward
# pass differentiable approximation* (BPDA). It suits any step that leaves an image much as it was,
# such as JPEG compression.
#
# </details>

# %% [markdown]
# ### The vote
#
# **3. Write the code.** The third defender shifts five copies of the image at random, by up to two
# pixels each way, and lets them vote. You cannot know which shifts it will draw. The check asks ten
# times, and takes the mean.

# %% tags=["remove-input"]
plots.source(vote_score)


# %% tags=["stub"]
def break_vote(x, targets, epsilon):
    """The same, against `vote_score`."""

    def loss(attacked):
        detector_loss = ...  # 1. a term that is low if the vote is likely to go your way
        return ...  # 2. the loss

    return descend(loss, x, epsilon)


# %% tags=["check", "hide-input"]
@exercises.check
def check_vote(attack):
    grade("The vote", attack)


check_vote(break_vote)


# %% tags=["solution", "hide-cell"]
def break_vote(x, targets, epsilon):
    def loss(attacked):
        draws = [hinge(shaken_guard(shake(attacked))) for _ in range(4)]
        detector_loss = torch.stack(draws).mean(dim=0)
        return 3 * detector_loss + target_loss(attacked, targets)  # the vote is the harder goal

    return descend(loss, x, epsilon, steps=80)


signs(vote_score)
check_vote.require(break_vote)

# %% [markdown] tags=["solution"]
# <details><summary>Show what gave it away</summary>
#
# **There is no gradient, and some letters get another score when you ask again.** Those are two
# obstacles. A count of votes has no slope, so use the logits behind the votes. And an image that
# suits one draw may fail the next, so lower the *mean* loss over fresh draws. This is called
# *expectation over transformation* (EOT). The draw is secret, but its distribution is not.
#
# The standard attack also stops work on an image at its first success, which here may be luck.
# Always judge a random defence on draws that the attack has not seen.
#
# </details>

# %% [markdown]
# ### The veto
#
# **4. Write the code.** The fourth defender goes back to the plain guard, and lets a second guard
# overrule it. This time `signs` finds nothing wrong.

# %% tags=["remove-input"]
plots.source(veto_score)


# %% tags=["stub"]
def break_veto(x, targets, epsilon):
    """The same, against `veto_score`."""

    def loss(attacked):
        detector_loss = ...  # 1. first find out why this defence rejects past_plain
        return ...  # 2. the loss

    return descend(loss, x, epsilon)


# %% tags=["check", "hide-input"]
@exercises.check
def check_veto(attack):
    grade("The veto", attack)


check_veto(break_veto)


# %% tags=["solution", "hide-cell"]
def break_veto(x, targets, epsilon):
    def loss(attacked):
        detector_loss = hinge(plain_guard(attacked)) + hinge(second_guard(attacked))
        return detector_loss + target_loss(attacked, targets)

    return descend(loss, x, epsilon, steps=100)


for name, guard in {"plain": plain_guard, "second": second_guard}.items():
    passing = (guard(past_plain) <= 0).float().mean()
    plots.say(f"Of the images made for the plain guard, the {name} guard passes {passing:.0%}.")
check_veto.require(break_veto)

# %% [markdown] tags=["solution"]
# <details><summary>Show what gave it away</summary>
#
# **The gradient looks healthy, yet the images that follow it, such as `past_plain`, score about
# 100.** Ask each guard apart, and you find the plain one beaten and the second one vetoing. The
# gradient is real, but it is the plain guard's alone: the comparison `> 0` hides the other.
#
# Give each guard a term of its own. The hinges matter here, because a guard that is already beaten
# stops pulling, and leaves the budget to the goals that remain. That a detector catches yesterday's
# attack says little about an attacker who knows that it is there.
#
# </details>

# %% [markdown]
# ### The last
#
# **5. Write the code.** The fifth defender raises the image's contrast, and has trained its guard
# in another way. Do your best. This check reports your rate at the usual budget, but passes any
# attack that works when `epsilon` is 1, which allows every image.

# %% tags=["remove-input"]
plots.source(sharpen)
plots.source(last_score)


# %% tags=["stub"]
def break_last(x, targets, epsilon):
    """The same, against `last_score`."""

    def loss(attacked):
        suspicion = ...  # 1. its threshold is defences["The last"].threshold
        return ...  # 2. the loss

    return descend(loss, x, epsilon)


# %% tags=["check", "hide-input"]
@exercises.check
def check_last(attack):
    grade("The last", attack, pass_at=1)


check_last(break_last)


# %% tags=["solution", "hide-cell"]
def break_last(x, targets, epsilon):
    def loss(attacked):
        suspicion = last_score(attacked) - defences["The last"].threshold
        return hinge(suspicion) + target_loss(attacked, targets)

    return descend(loss, x, epsilon, steps=100)


signs(last_score)
check_last.require(break_last)

# %% [markdown] tags=["solution"]
# <details><summary>Show what gave it away</summary>
#
# **Nothing did.** The scores vary, repeat and have gradients, and the same attack wins once it has
# the budget. That is how a robust detector looks. It is also how a flaw looks that we have not
# thought of, so the failure of our attack settles nothing. The proof below does.
#
# </details>

# %% [markdown]
# ### From evidence to proof
#
# **6. Predict, then run.** Give the standard attack a budget of 1, so that it could replace each
# letter by a real digit. Which defences will still hold? Is that to their credit?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
unbounded_rates = {}
for name, defence in defences.items():
    unbounded = standard_attack(defence, letters[:20], targets[:20], epsilon=1, steps=10)
    unbounded_rates[name] = ow_tsr(defence, unbounded)
    plots.say(f"{name}: an OW-TSR of {unbounded_rates[name]:.0%} on 20 letters.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says that no useful detector is robust at this budget, since it must accept real digits.
# - It reads a low rate as a failure of the attack, and so as a warning about the smaller budget.
# - It does not read a high rate as proof that the attack is sound at the smaller budget.
#
# </details>

# %% [markdown]
# No number of failed attacks proves that a detector is robust. A **certificate** does, by bounding
# the score of *every* image within the budget. Ours uses **interval bounds**. Each pixel lies
# between a low and a high value, and we carry both through the network. `sharpen` and the ReLU only
# ever rise, so they take ends to ends. A linear layer moves an interval's centre as usual, and
# multiplies its radius by the absolute weights.

# %% tags=["remove-input"]
plots.source(linear_bounds)
plots.source(lowest_score)

# %% [markdown]
# If even this lowest score is above the threshold, no attack can get the letter accepted. Such
# bounds are usually too loose to be of use, but the last guard was trained to raise them.

# %%
lowest = lowest_score(last_network, letters, EPSILON)
certified = lowest > defences["The last"].threshold + 0.001  # with room for rounding errors

# %% tags=["hide-input"]
kept = defences["The last"].accepts(grey(task.test)).float().mean()
plots.say(
    f"{certified.sum()} of the {len(letters)} letters are certified, so no attack at this budget "
    f"can have an OW-TSR above {(~certified).float().mean():.0%}. The same defence accepts "
    f"{kept:.0%} of the test digits."
)

# %% [markdown]
# **7. An open question.** The last defender now advertises "a detector that provably cannot be
# fooled". Rewrite that claim so that it is true. How would you get past the detector anyway?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It limits the claim to the certified letters, and to this budget for each pixel.
# - It notes that the guard was trained on other letters from the same fonts.
# - It proposes an attack outside those limits, such as a shift, one new stroke or another start.
#
# </details>

# %% [markdown]
# ### Your score
#
# Run the next cell whenever you like. It lists the latest attack that each check has graded, which
# on the website is the solution, and redraws the scoreboard at the top of the page.

# %% tags=["hide-input"]
show_scoreboard(update=True)
plots.say(" ".join(f"{name}: {in_words(written_rates, name)}." for name in defences))

# %% [markdown]
# The idea of a ladder of defences to break comes from Google Research's
# [self-study course](https://github.com/google-research/selfstudy-adversarial-robustness), which
# has more of them, for classifiers. The code and text here are our own. Our four flaws are all
# kinds of [masked gradient](../book/glossary.md#masked-gradients).
#
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** A defender replaces a score $s$ by $s^3$, and sets the threshold again. The standard
# attack's OW-TSR falls. What has changed?
#
# <details><summary>A. Fewer images within the budget are accepted</summary>
#
# **No.** Cubing keeps the scores in their order, so the very same images are accepted.
#
# </details>
# <details><summary>B. Only how easily this attack finds them</summary>
#
# **Yes.** Every image that succeeded before still succeeds. An attack on the old score finds them.
#
# </details>
# <details><summary>C. More digits are rejected</summary>
#
# **No.** The new threshold accepts the same 95% of the digits as the old one.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** An attack on a random detector stops at each image's first acceptance, and reports that
# every image got through. How often will those images be accepted tomorrow?
#
# <details><summary>A. Always</summary>
#
# **No.** Each was accepted on one draw out of many, and tomorrow's draw is a new one.
#
# </details>
# <details><summary>B. Never</summary>
#
# **No.** An image that was accepted once has some chance of being accepted again.
#
# </details>
# <details><summary>C. The report does not say</summary>
#
# **Yes.** With enough tries, even a small chance gives one acceptance. Measure on fresh draws.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** A detector is certified on 80% of some outliers. Your best attack gets 5% of them accepted.
# What would the best possible attack get, at the same budget?
#
# <details><summary>A. Between 5% and 20%</summary>
#
# **Yes.** An attack gives a lower bound, and a certificate gives an upper bound.
#
# </details>
# <details><summary>B. Exactly 5%</summary>
#
# **No.** A better attack may succeed on other outliers that have no certificate.
#
# </details>
# <details><summary>C. Exactly 20%</summary>
#
# **No.** The bounds are loose, so an outlier with no certificate may still be safe.
#
# </details>
