"""What an audit will run: the detectors and conditions that were asked for, or that suit."""

from collections.abc import Sequence
from dataclasses import dataclass

from oodlib import metrics
from oodlib.arguments import specs, validate
from oodlib.audit import classifiers, sets
from oodlib.audit.subject import Subject
from oodlib.detectors import methods

CONDITIONS = ("clean", "corrupted", "attacked")


@dataclass(frozen=True)
class Plan:
    """The arguments of `run` that say what to measure. With none named, all that suit will run."""

    detectors: Sequence[methods.Choice]
    conditions: Sequence[str]
    tpr: float
    confidence: float | None
    limit: int
    epsilon: float | None
    has_ood: bool

    def __post_init__(self) -> None:
        validate.all_known("condition", self.conditions, CONDITIONS)
        validate.number("--tpr", self.tpr, 0, 1, above=True)
        validate.whole("--limit", self.limit)
        specs.check_names_differ("detector", list(map(methods.name_of, self.detectors)))
        for choice in self.detectors:
            if methods.find(choice).network not in ("plain", "dustbin"):
                raise ValueError(
                    f"{methods.name_of(choice)} retrains the classifier. To audit a network that "
                    "was trained in that way, name msp."
                )

    @property
    def budget(self) -> float:
        """The attack's ε."""
        return 8 / 255 if self.epsilon is None else self.epsilon

    def position(self, count: int) -> int:
        """Which of `count` sorted scores is the threshold, counting from 1."""
        try:
            index = metrics.threshold(
                range(count), tpr=self.tpr, confidence=self.confidence, rule="new"
            )
            return 1 + int(index)
        except ValueError as error:
            raise ValueError(f"{error} See --tpr, --confidence and --validation.") from error

    def later_conditions(self, subject: Subject) -> list[str]:
        """The conditions to run after the clean one."""
        are_vectors = subject.task.train.inputs.ndim == 2
        if self.conditions:
            wanted = {name: name in self.conditions for name in CONDITIONS[1:]}
        else:
            # Stand-ins show too little to be worth a long wait, and a backbone is slow.
            runs_all = self.has_ood and not subject.is_backbone
            wanted = {
                "corrupted": runs_all and sets.has_images(subject.task),
                "attacked": (runs_all and not are_vectors) or self.epsilon is not None,
            }
        if wanted["attacked"] and subject.is_backbone:
            raise ValueError("The attack aims at a class, and a backbone has none.")
        if not are_vectors:
            validate.number("--epsilon", self.budget, 0, 1)
        elif wanted["attacked"] and self.epsilon is None:
            raise ValueError("Vectors have no usual range, so an attack needs --epsilon.")
        return [name for name in wanted if wanted[name]]


def suited_detectors(subject: Subject) -> list[str]:
    """The detectors that run if none is named."""
    train = subject.task.train
    if not subject.is_backbone:
        networks = ("plain", "dustbin" if subject.has_dustbin else None)
        return [
            name
            for name, method in methods.METHODS.items()
            if method.network in networks and (train.inputs.ndim == 4 or not method.standalone)
        ]
    if len(train) < 2 * classifiers.width(subject.model, subject.task):  # too few for a covariance
        return ["knn"]
    on_named_layers = ["mahalanobis"] if subject.options.layers else []
    return [*on_named_layers, "knn", "mahalanobis-last", "mahalanobis-unit"]
