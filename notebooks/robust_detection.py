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
# # Robust and still detecting
#
# **In Song et al., every system that resists the attack is poor at ordinary detection. Can a system
# do both?**

# %% tags=["parameters", "hide-input"]
profile = "demo"  # demo, laptop, thorough, paper, or a TOML file
study = "song"  # whose values in the profile; thorough also has hardened
task = None  # a name or a path; here and below, None means the profile's value
test_sets = None  # the OOD sets: a list of names or paths
attack_sets = None  # those of them to attack
outliers = None  # the sets to train on
systems = None  # which of the five systems to compare, by name
network = None  # a name or module:Class with options, or a published one: "densenet100-cifar10"
resize = None  # how images are shrunk: "antialiased" or "aliased"
seed = 0
device = None
epochs = None  # of each network that is trained from scratch
epsilon = None  # the budget, of the attack and of the training; 8/255 works too
steps = None  # of the standard attack, at each λ
restarts = None  # of the longer attack
queries = None  # of the gradient-free attack
systems_to_break = None  # those that get every attack

attack_lambdas = None  # the values of λ to try
attack_samples = None  # images to attack from each set
sweep_samples = None  # images to attack in the slower experiments
pgd_samples = None  # ID images to attack
training_steps = None  # PGD steps on each training batch; 1 means N-FGSM
robust_steps = None  # the length of the classifier's adversarial fine-tuning
dustbin_steps = None  # that of the dustbin's, if it is to differ
robust_network = None  # a published network, to take the place of the robust classifier
validation_sets = None  # the outliers that detectors are tuned on
test_resizes = None  # measure under each of these resizes of the OOD sets
size = None  # the side of an image, in pixels
test_samples = None  # the most images from each OOD set
resamples = None  # of the bootstrap
recipe = None  # how the classifier is trained
retrain = None  # train even the networks that come with oodlib
from_scratch = None  # train each further network anew, and do not fine-tune it
tuning_recipe = None  # how a classifier is fine-tuned
tuning_steps = None  # the length of fine-tuning
tuning_rate = None  # its learning rate
outlier_samples = None  # the most outliers to train on, from each set
outlier_weight = None  # of the outliers' loss
equal_candidates = None  # cut the outlier sets to one size
validate_on_test = None  # take the validation split from the test split
paper_sound = None  # for a task on sounds, the spectrograms of Abbasi et al.

# %% tags=["hide-input", "setup"]
from oodlib import experiments

lab = experiments.configure_from(globals())
settings = lab.settings

# %% tags=["hide-input"]
import numpy as np

from oodlib import plots

AIM = {"mean_fpr": 45, "mean_worst_fpr": 60, "system_accuracy": 75}  # in percent
PHOTOGRAPHS = ["voc12", "imagenet", "internet-photos"]


def in_percent(rows, by="detector"):
    """The means of a table: a row for each value of `by`, and a column for each metric."""
    return 100 * rows.pivot_table("value", by, "metric", sort=False)


@plots.panels.themed
def draw_aim(means_by_source):
    """A panel for each source, with the aim shaded and a line from each name to its dot."""
    titles = [[plots.title(source)] for source in means_by_source]
    figure, grid = plots.panels.grid(titles, height=4)
    for axes, means in zip(grid, means_by_source.values(), strict=True):
        means = means.sort_values("mean_fpr")
        dots = means[["mean_worst_fpr", "mean_fpr"]].to_numpy()
        edge = max(dots[:, 0].min() - 22, 42)
        heights = np.linspace(51, 96, len(dots))  # in the dots' order, so that few lines cross
        line = {"arrowstyle": "-", "color": "0.55", "lw": 0.7, "relpos": (1, 0.5)}
        line["connectionstyle"] = "arc3,rad=0.2"  # so that it passes through no other dot
        text = {"ha": "right", "va": "center", "size": 8.5, "arrowprops": line}
        for name, dot, height in zip(means.index, dots, heights, strict=True):
            axes.annotate(plots.title(name), dot, (edge, height), **text)
        axes.scatter(*dots.T, s=28, edgecolor="white", linewidth=0.5, zorder=4)
        axes.fill_between([0, AIM["mean_worst_fpr"]], AIM["mean_fpr"], fc="seagreen", alpha=0.2)
        axes.text(3, 3, "Our aim")
        axes.set(xlabel="FPR under attack (%) ↓", xlim=(0, 104))
        axes.set(ylabel="Clean FPR (%) ↓", ylim=(0, 100))
    return figure


records = experiments.against_paper("frontier", study="hardened")
panels = {source: in_percent(rows) for source, rows in records.groupby("source", sort=False)}
table_4 = experiments.against_paper("robust-attack")
table_4 = table_4.query("source == 'Paper' and ood_set in @PHOTOGRAPHS")
panels["Paper"]["mean_worst_fpr"] = in_percent(table_4)["attacked_fpr"]
plots.show(
    draw_aim(panels),
    "The share of photographs that each CIFAR-10 system accepts, untouched and under attack at "
    "ε = 8/255: the paper's six robust systems, and five detectors of ours in front of a published "
    "robust ResNet-20. The paper's attack can cost an image its acceptance and ours cannot, which "
    "moves its dots left.",
)


frontier = experiments.ours("frontier", "hardened")
recorded = in_percent(frontier)
detects = recorded["mean_fpr"] <= AIM["mean_fpr"]
resists = recorded["mean_worst_fpr"] <= AIM["mean_worst_fpr"]
serves = recorded["system_accuracy"] >= AIM["system_accuracy"]
attempts = experiments.ours("breaking", "hardened")
best = in_percent(attempts, by="attack").loc["frontier"]
plots.say(
    f"Of our {len(recorded)} systems, {(detects & resists & serves).sum() or 'none'} meets the "
    f"aim. The best has a dustbin that was trained under attack: over {attempts['seed'].nunique()} "
    f"seeds, it accepts {best['mean_fpr']:.0f}% of the clean photographs and "
    f"{best['mean_worst_fpr']:.0f}% of the attacked ones.",
    origin="Recorded",
)

# %% [markdown]
# These commands train the systems again, in about an hour on one core with bfloat16:
#
# ```sh
# oodlib data fetch intel-scenes textures voc-sample imagenet-sample flickr-photos
# oodlib reproduce --profile thorough --only hardened
# oodlib reproduce --profile thorough --only breaking --seeds 3
# ```
#
# ## The idea
#
# This chapter goes beyond both papers, and assumes
# [The robustness trade-off](robustness_tradeoff.ipynb). A **system** is a
# [detector](../book/glossary.md#detector) in front of a classifier. With a threshold that accepts
# 95% of ID images, on [antialiased](resize_artefact.ipynb) photographs at ε = 8/255, **our aim**
# is:
#
# - a clean [FPR](../book/glossary.md#fpr) of at most 45%;
# - an FPR under attack of at most 60%, counting an image if any attempt gets it accepted;
# - at least 75% of ID images both accepted and classified rightly.
#
# We [fixed it before the runs](../book/departures.md#our-own-two-questions). It sets no limit on
# the [OW-TSR](../book/glossary.md#ow-tsr), the share of OOD images that an attacker gets accepted
# as a chosen class. *Break it* shows why.
#
# Every system has the same robust classifier. Only the detector in front of it changes.

# %% [markdown]
# ## Build it

# %% tags=["hide-input", "describe"]
plots.describe(lab)

# %% [markdown]
# ### Divide the work
#
# Nothing says that a detector has to read the classifier behind it. So let a natural network
# detect, trained with Outlier Exposure, while the robust one classifies. The attacker must then
# fool both with one image.

# %% tags=["hide-input", "setup"]
import torch

from oodlib import detectors, training
from oodlib.experiments import beyond

attack_options = {
    "epsilon": settings.epsilon,
    "steps": settings.steps,
    "lambdas": settings.attack_lambdas,
    "seed": settings.seed,
    "device": settings.device,
}

# %% tags=["setup"]
exposed = experiments.classifier(lab, "exposed")
robust = experiments.classifier(lab, "plain", settings.epsilon)

front = detectors.MaxSoftmax(exposed, device=settings.device)
front.calibrate(lab.task.validation.inputs, rule="papers")
divided = detectors.System(detector=front, classifier=robust)

# %% [markdown]
# ### Attack the outliers
#
# The paper's training attacks only ID images, but the attack that we fear starts from an OOD one.
# So we give a copy of the robust network a [dustbin](../book/glossary.md#dustbin), and train it on
# while **both sides** are attacked: ID images towards any wrong output, and outliers away from the
# dustbin. The objective is `training.Adversarial(training.Dustbin(...), attack_outliers=True)`.
#
# A cheaper way leaves the robust network frozen, and trains only a small **head** on its features,
# with half of the outliers attacked. It follows the idea of
# [Azizmalayeri et al.](https://arxiv.org/abs/2209.15246)
#
# ### Two gates
#
# A natural detector is sharp but easy to fool, and a robust one is blunt. Let an image pass only if
# both accept it. Their scores have different units, so `fit` finds each one's spread on ID data,
# and the score below which 97.5% of that data lies. `lab.use` gives our version to the tables.


# %% tags=["setup"]
class OurGates(beyond.gates.TwoGates):
    def measure(self, scores, features):  # a column of scores for each gate
        excess = (scores - self.gate_thresholds) / self.gate_spreads
        return excess.amax(dim=1)  # the more suspicious gate decides


lab.use(OurGates)

# %% tags=["hide-input"]
some = lab.task.validation.inputs[:100]
our_scores, library_scores = (
    kind(exposed, robust, device=settings.device).fit(some).score(some)
    for kind in (OurGates, beyond.gates.TwoGates)
)
plots.compare("score of two gates", our_scores, library_scores)

# %% [markdown]
# ## Run it
#
# The parameter `systems` chooses among these five. The demo leaves out the head.
#
# | Detector | Its name, and how it is made |
# |---|---|
# | Adversarial training | `robust` is the classifier's own confidence. |
# | Natural detector in front | `exposed-front` is the system that we built first. |
# | Head on frozen features | `head-front` trains only the small head. |
# | Robust dustbin | `dustbin-front` trains a whole network, with both sides attacked. |
# | Two gates | `two-gates` has the natural detector and the robust dustbin. |
#
# `frontier_table` measures each on clean images, and under the
# [end-to-end attack](end_to_end_attack.ipynb), which follows the gradients of all its networks.


# %% tags=["setup"]
def measure(systems):
    to_test = lab.replace(attack_samples=settings.test_samples).attack_sets
    return experiments.cached(beyond.frontier_table)(
        systems,
        lab.task.test.draw(2 * settings.test_samples),
        {name: samples.inputs for name, samples in experiments.without_noise(to_test).items()},
        attack_samples=settings.attack_samples,
        resamples=settings.resamples,
        **attack_options,
    )


# %% tags=["table:frontier"]
built = {name: experiments.hardened_system(lab, name) for name in settings.systems}
results = lab.save("frontier", measure(built))

# %% tags=["hide-input"]
plots.table(results, list(AIM), by="detector")

# %% [markdown]
# Compare the two FPRs in each row. Digits are far easier than photographs, so a system that does
# well here settles nothing.
#
# ### A failed attack proves little
#
# Many published defences had only [masked their gradients](../book/glossary.md#masked-gradients),
# and fell to a more careful attack. So `breaking_table` tries several that fail for different
# reasons: a **longer** one with restarts, a [transfer](../book/glossary.md#transfer-attack) from
# another system, and a
# [gradient-free](../book/glossary.md#gradient-free-attack) search. The **worst case** counts an
# image if any of them succeeds.
#
# It adds two checks. An attack with **no budget** must always succeed, or the attack is at fault.
# And an attacker may want **false alarms**, in which ID images are rejected.

# %% tags=["hide-input", "table:breaking"]
ood_sets = experiments.without_noise(lab.replace(attack_samples=settings.sweep_samples).attack_sets)

tables = []
for name in settings.systems_to_break:
    system = experiments.hardened_system(lab, name)
    tables.append(measure({name: system}).assign(attack="frontier"))
    surrogate = "exposed-front" if name == "robust" else "robust"
    table = experiments.cached(beyond.breaking_table)(
        system,
        [experiments.hardened_system(lab, surrogate)],
        lab.task.test.draw(settings.pgd_samples),
        {ood_set: samples.inputs for ood_set, samples in ood_sets.items()},
        restarts=settings.restarts,
        queries=settings.queries,
        resamples=settings.resamples,
        **attack_options,
    )
    tables.append(table.assign(detector=name))
broken = lab.save("breaking", tables)

# %% tags=["table", "remove-input", "hide-output"]
ATTACKED = ["mean_worst_fpr", "mean_ow_tsr"]
plots.table(broken.query("attack != 'frontier'"), ATTACKED, by="attack", split="detector")


# %% tags=["hide-input"]
def sum_up(rows, **origin):
    """A sentence for each system in a `breaking_table`."""
    for name, own in rows.groupby("detector", sort=False):
        means = in_percent(own, by="attack")
        accepted, alarms = means["mean_worst_fpr"], means.loc["false-alarms"]
        plots.say(
            f"{plots.title(name)}: the FPR is {accepted['standard']:.0f}% under the standard "
            f"attack, {accepted['worst-case']:.0f}% in the worst case, and "
            f"{accepted['unbounded']:.0f}% with no budget. False alarms cut the ID images accepted "
            f"from {alarms['tpr']:.0f}% to {alarms['attacked_tpr']:.0f}%.",
            **origin,
        )


sum_up(broken)

# %% [markdown]
# ## On real images
#
# Now we leave the demo for the [records](../book/glossary.md#record) behind the opening figure,
# which are of seed 0. The outliers are [C100\*](../book/glossary.md#c100), scenes and textures.
# The dustbin is trained for 2,000 steps against three steps of PGD. The photographs are
# [stand-ins](../book/data.md) for the paper's.

# %% tags=["hide-input"]
plots.table(frontier, list(AIM), by="detector")

# %% [markdown]
# **A natural detector is no obstacle.** It has the lowest clean FPR, but the attacker gets every
# photograph past it, just as past the robust network's own confidence. **Only training on attacked
# outliers helps**, and a whole network learns more from them than a head does. Two gates get most
# of the natural detector's clean FPR, and most of the dustbin's resistance. But that resistance is
# far short of the aim.
#
# Three more measures stand beside the aim. The attacker does better with the class that suits it
# than with random ones. And it can turn the attack round: a natural detector is easily made to
# reject ID images, even as one gate of two.

# %% tags=["hide-input"]
BESIDE = ["mean_ow_tsr", "mean_worst_target_ow_tsr", "attacked_tpr"]
plots.table(frontier, BESIDE, by="detector")

# %% [markdown]
# The robust dustbin comes nearest to the aim, so it got three seeds and every attack, on fewer
# images. Small figures span the seeds' 95% intervals.

# %% tags=["hide-input"]
plots.table(attempts.query("attack != 'frontier'"), ATTACKED, by="attack")

# %% tags=["hide-input"]
sum_up(attempts, origin="Recorded")

# %% [markdown]
# ## Break it
#
# Suppose that our aim were a low clean FPR and a low OW-TSR, as our first one was. The natural
# detector in front already gives the first. To get the second, we leave that detector alone, and
# teach the robust classifier to call every outlier its first class, even under attack.


# %% tags=["table:one-class"]
class OneClass(training.Objective):
    def __init__(self, outliers, hardening):
        self.outliers = outliers
        self.hardening = hardening

    def outlier_pool(self):
        return self.outliers, 0.5  # one outlier to two ID images

    def loss(self, model, batch):
        x = torch.cat([batch.x, batch.outliers])
        y = torch.cat([batch.y, batch.y.new_zeros(len(batch.outliers))])
        return self.hardening.loss(model, training.Batch(x, y, x[:0]))


hardening = training.Adversarial(epsilon=settings.epsilon, steps=settings.training_steps)
one_class = OneClass(next(iter(lab.candidates.values())).train, hardening)
gamed = detectors.System(front, lab.train(one_class, start=robust))
tricked = lab.save("one-class", measure({"exposed-front": divided, "one-class": gamed}))

# %% tags=["hide-input"]
shown = ["mean_ow_tsr", "mean_worst_target_ow_tsr", "mean_worst_fpr", "accuracy"]
plots.table(tricked, shown, by="detector")

# %% tags=["hide-input"]
plots.table(experiments.ours("one-class", "hardened"), shown, by="detector")

# %% [markdown]
# In the record the OW-TSR falls, and yet **the attacker gets just as many photographs accepted**.
# The OW-TSR averages over random targets, so a classifier that always gives OOD images the same
# class out of ten scores about 10%, whatever its detector does. An attacker who wants that class
# is better off than before, and on photographs the trick costs much accuracy too. So our aim limits
# the FPR under attack, which only a detector can lower. If you report an OW-TSR, report that FPR
# and the worst target beside it.

# %% [markdown]
# ## Exercises
#
# **1. Predict, then run.** A team has no robust classifier, so it puts the natural detector in
# front of a classifier that always answers with the first class. What are its OW-TSR and its FPR
# under attack? Which parts of our aim does it fail?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your prediction:*

# %% tags=["result", "hide-output"]
fpr = in_percent(tricked).loc["exposed-front", "mean_worst_fpr"]
ow_tsr = fpr / len(lab.task.train.classes)
plots.say(f"Its FPR under attack is {fpr:.0f}%, and its OW-TSR is about {ow_tsr:.0f}%.")

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which network each of the two figures depends on.
# - It works out the OW-TSR from the number of classes.
# - It names the two limits of our aim that this system fails.
#
# </details>

# %% [markdown]
# **2. Write the code.** Work out the worst case from the results of several attacks. Replace each
# `...`, and run the check.


# %% tags=["stub"]
def worst_case_rate(successes):
    """The share of images that some attack succeeds on. `successes` is attacks x images."""
    is_broken = ...  # 1. for each image, whether any attack succeeded
    return ...  # 2. the share of such images


# %% tags=["check", "hide-input"]
from oodlib import exercises


@exercises.check
def check_worst_case_rate(worst_case_rate):
    successes = torch.tensor([[1, 1, 1, 0, 0], [0, 0, 1, 1, 0]], dtype=torch.bool)
    exercises.expect(
        worst_case_rate(successes),
        0.8,
        "two attacks on five images, which succeed on three and on two, with one in common",
        mistakes={
            "That is the rate of the best attack. Each image may fall to a different one.": 0.6,
            "That is the mean of the attacks' rates.": 0.5,
            "That counts an image twice, or asks of each attack whether it ever works.": 1.0,
            "That needs every attack to succeed. One is enough.": 0.2,
            "That is a count. Divide it by the number of images.": 4,
        },
    )


check_worst_case_rate(worst_case_rate)


# %% tags=["solution", "hide-cell"]
def worst_case_rate(successes):
    is_broken = successes.any(dim=0)
    return is_broken.float().mean().item()


check_worst_case_rate.require(worst_case_rate)

# %% [markdown]
# **3. An open question.** Our aim says nothing about false alarms. How would you get two gates to
# resist those too, and what do you expect that to cost?

# %% [markdown] tags=["answer", "remove-cell"]
# *Your answer:*

# %% [markdown] tags=["rubric"]
# <details><summary>What a good answer does</summary>
#
# - It says which inputs the training would attack, and in which direction.
# - It asks how far apart ID and OOD images must lie, if both may be moved by ε.
# - It says on which data, clean or attacked, it would set the threshold.
#
# </details>

# %% [markdown]
# ## Quiz
#
# Choose an answer, and open it to see whether it is right and why.

# %% [markdown] tags=["quiz"]
# **1.** A gradient-free attack succeeds on more images than PGD does. What should you conclude?
#
# <details><summary>A. The system is more robust than it seemed</summary>
#
# **No.** Every further success of any attack shows that it is less robust.
#
# </details>
# <details><summary>B. The two figures should be averaged</summary>
#
# **No.** An attacker uses whatever works, so an image counts if either attack succeeds.
#
# </details>
# <details><summary>C. The gradient misleads PGD, whose figure flatters the system</summary>
#
# **Yes.** With a useful gradient, PGD is far stronger than a blind search.
#
# </details>

# %% [markdown] tags=["quiz"]
# **2.** Why do we attack with no budget at all?
#
# <details><summary>A. To test the attack, which must then succeed</summary>
#
# **Yes.** It may turn the image into a real one of the target class, which the system accepts.
#
# </details>
# <details><summary>B. To find the figure that we should report</summary>
#
# **No.** No useful system can resist it, so its figure says nothing about the defence.
#
# </details>
# <details><summary>C. To choose the detector's threshold</summary>
#
# **No.** The threshold is set on clean ID validation data, before any attack.
#
# </details>

# %% [markdown] tags=["quiz"]
# **3.** Why do two gates resist the attack a little less than their robust gate does alone?
#
# <details><summary>A. The natural gate hides the robust one's gradient</summary>
#
# **No.** Hidden gradients would make the attack look weaker, not stronger.
#
# </details>
# <details><summary>B. The gates must share the 5% of ID images that the system may reject</summary>
#
# **Yes.** Each gets a looser threshold than it has alone, and the natural gate stops no attack.
#
# </details>
# <details><summary>C. An image passes if either gate accepts it</summary>
#
# **No.** It must pass both, which is why their clean FPR is lower than the dustbin's.
#
# </details>
