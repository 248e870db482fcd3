import pytest
from PIL import Image

from oodlib import data, models


def write(folder, samples, classes=False):
    for index, image in enumerate(samples.inputs):
        parent = folder / samples.classes[samples.labels[index]] if classes else folder
        parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(parent / f"{index}.png")


@pytest.fixture(scope="session")
def folders(tmp_path_factory, digits):
    """A user's files: digits in class folders, unseen ones, and two flat folders of others."""
    root = tmp_path_factory.mktemp("my files é")
    write(root / "digits" / "train", digits.train[:500], classes=True)
    write(root / "digits" / "test", digits.test[:150], classes=True)
    write(root / "unseen", digits.validation[:120])
    for name in ("scribbles", "dashes"):
        write(root / name, data.load(name, "test", size=28)[:120])
    return root


@pytest.fixture(scope="session")
def model_file(tmp_path_factory, classifier):
    path = tmp_path_factory.mktemp("model") / "digits.safetensors"
    models.save(classifier, path)
    return path
