"""The command and the Python that use an audit's saved detector."""

import shlex

from oodlib import models
from oodlib.audit.measuring import Audit
from oodlib.detectors import methods
from oodlib.models.hub import Pretrained


def _needs_model(audit: Audit) -> bool:
    """Whether the chosen detector reads a classifier that its file can neither hold nor name."""
    model = audit.subject.model
    return audit.fitted[audit.best].model is model and not isinstance(
        model, models.Network | Pretrained
    )


def _own_class(audit: Audit) -> type | None:
    """The chosen detector's class, if the user wrote it."""
    kind = type(audit.fitted[audit.best])
    bases = [methods.as_variant(choice).base for choice in audit.plan.detectors]
    return kind if kind in bases else None


def command(audit: Audit, detector_file: str) -> str | None:
    """The command that scores a folder, or None if the model or the class is only in memory."""
    words = ["oodlib", "score", detector_file, "FOLDER", "--out", "scores.csv"]
    if _needs_model(audit):
        factory = audit.subject.classifier.factory
        if factory is None:
            return None
        words += ["--model", factory]
    if kind := _own_class(audit):
        if kind.__module__ == "__main__":
            return None
        words += ["--kind", f"{kind.__module__}:{kind.__name__}"]
    return shlex.join(words)


def python(audit: Audit, detector_file: str) -> str:
    """The Python that does the same."""
    imports = ["from oodlib import audit, detectors"]
    arguments = [f'"{detector_file}"']
    factory = audit.subject.classifier.factory
    if _needs_model(audit) and factory:
        module, _, function = factory.rpartition(":")
        imports.append(f"from {module} import {function}")
        arguments.append(f"{function}()")
    elif _needs_model(audit):
        arguments.append("your_model")
    if kind := _own_class(audit):
        imports.append(f"from {kind.__module__} import {kind.__name__}")
        arguments.append(f"kind={kind.__name__}")
    lines = [
        *imports,
        "",
        f"detector = detectors.load({', '.join(arguments)})",
        'for verdict in audit.score(detector, "a file or a folder"):',
        '    print(verdict["file"], verdict["accepted"])',
    ]
    return "\n".join(lines)
