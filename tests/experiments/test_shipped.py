"""The networks that come with the package, and when a lab takes one instead of training."""

import pytest
import skimage.data
import torch
from torchvision.transforms.v2 import functional

from oodlib import attacks, data, detectors, experiments, models, store, training
from oodlib.data import loading
from oodlib.models import shipped
from oodlib.models.saving import fingerprint
from oodlib.publishing import cells


class Trains(Exception):
    pass


@pytest.fixture
def another_cifar(monkeypatch):
    """A stand-in with as many training images as CIFAR-10, on which nothing may be trained."""
    classes = models.pretrained("fastnet-cifar10").classes

    def samples(count, level):
        pixels = torch.full((1, 3, 32, 32), level, dtype=torch.uint8).expand(count, -1, -1, -1)
        return data.Samples(pixels, torch.arange(count) % 10, classes)

    def refuse(*_, **__):
        raise Trains

    task = data.Task(samples(48_000, 0), samples(20, 1), samples(40, 2), "cifar10", 32)
    monkeypatch.setattr(data, "task", lambda *_, **__: task)
    monkeypatch.setattr(loading, "available", lambda source: source == "cifar10")
    monkeypatch.setattr(data.Samples, "fingerprint", lambda _: "another")
    monkeypatch.setattr(store, "train", refuse)
    monkeypatch.setattr(store, "fit", refuse)


def weights(network):
    return fingerprint(network.state_dict())


def test_the_files_are_those_of_the_index_and_are_small():
    files = list(shipped.FOLDER.glob("*.safetensors"))
    assert {file.stem for file in files} == {*shipped.NETWORKS, *shipped.DETECTORS}
    assert sum(file.stat().st_size for file in files) <= 20e6
    for name, listed in shipped.NETWORKS.items():
        assert weights(models.pretrained(name)) == listed.weights
    for name, listed in shipped.DETECTORS.items():
        assert weights(detectors.pretrained(name).model) == listed.weights


def test_the_vanilla_network_knows_a_cat():
    cat = functional.to_image(skimage.data.cat())
    small = functional.resize(functional.center_crop(cat, [300]), [32])
    network = models.pretrained("fastnet-cifar10")
    assert network.classes[models.logits(network, small[None]).argmax()] == "cat"


def test_only_the_robust_network_keeps_some_answers_under_attack():
    x = data.load("crops", "test").draw(40).inputs

    def kept(name):
        network = models.pretrained(name)
        answers = models.logits(network, x).argmax(1)
        moved = attacks.pgd(network, x, answers, epsilon=8 / 255)
        return (models.logits(network, moved).argmax(1) == answers).double().mean()

    assert kept("fastnet-cifar10") < 0.05 and kept("fastnet-cifar10-robust") > 0.15


@pytest.mark.parametrize("name", shipped.DETECTORS)
def test_a_shipped_detector_is_calibrated_and_rejects_noise(name):
    detector = detectors.pretrained(name)
    assert 0.95 <= (detector.calibration_scores <= detector.threshold).double().mean() < 0.952
    noise = torch.rand(20, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    if name != "deep-svdd-cifar10":  # which accepts much noise, in the paper too
        assert not detector.accepts(noise).any()


@pytest.mark.parametrize("profile", ["laptop", "thorough"])
def test_the_profiles_find_them_and_calibrate_on_images_that_they_never_saw(profile, another_cifar):
    lab = experiments.configure("abbasi", profile=profile)
    assert weights(lab.vanilla()) == shipped.NETWORKS["fastnet-cifar10"].weights
    assert list(lab.log.networks.values()) == ["fastnet-cifar10: shipped"]
    assert lab.task.validation.inputs.unique().tolist() == [2]  # from the test split


@pytest.mark.parametrize("name", ["autoencoder", "deep-svdd"])
def test_a_detector_with_its_own_network_is_found_unless_an_option_differs(name, another_cifar):
    lab = experiments.configure("fastnet", profile="thorough")
    found = experiments.pipeline(lab, name).detector
    assert weights(found.model) == shipped.DETECTORS[f"{name}-cifar10"].weights
    with pytest.raises(Trains):
        experiments.pipeline(lab, f"{name} epochs=2")


@pytest.mark.parametrize(
    "change",
    [{"seed": 2}, {"epochs": 8}, {"retrain": True}, {"recipe": "fastnet-long"}, {"size": 28}],
    ids=str,
)
def test_any_other_training_is_run(change, another_cifar):
    with pytest.raises(Trains):
        experiments.configure("abbasi", profile="thorough", **change).vanilla()


def test_so_is_one_with_a_loss_of_the_users(another_cifar):
    class Own(training.Plain):
        pass

    with pytest.raises(Trains):
        experiments.configure("abbasi", profile="thorough").train(Own())


def test_the_pages_own_loss_finds_the_robust_network_until_it_is_edited(root, another_cifar):
    """After a change to the page's code that changes no result, update `shipping.UNEDITED`."""
    page = cells.read(root / "notebooks/robustness_tradeoff.py")
    names = ("def margin", "def worst_case", "class WorstCaseLoss")
    code = "\n".join(cell.source for cell in page if any(name in cell.source for name in names))
    imports = "import torch\nfrom oodlib import attacks, models, training\n"

    def robust_network(source):
        lab = experiments.configure("song", profile="laptop")
        own_cells = [cells.Cell("", ["parameters"]), cells.Cell(imports + source, [])]
        cells.execute(own_cells, {"lab": lab})
        return experiments.classifier(lab, "plain", 8 / 255)

    commented = code.replace("steps == 1:", "steps == 1:  # another comment")
    assert weights(robust_network(commented)) == shipped.NETWORKS["fastnet-cifar10-robust"].weights
    with pytest.raises(Trains):
        robust_network(code.replace("2 * budget", "3 * budget"))


def test_a_named_robust_network_takes_the_place_of_the_training(another_cifar):
    name = "fastnet-cifar10-robust"
    options = {"profile": "laptop", "robust_network": name, "robust_steps": 1}
    with pytest.raises(ValueError, match="Set validate_on_test too"):
        experiments.configure("song", **options)
    lab = experiments.configure("song", validate_on_test=True, **options)
    assert weights(experiments.classifier(lab, "plain", 8 / 255)) == shipped.NETWORKS[name].weights
    with pytest.raises(Trains):
        experiments.classifier(lab, "plain", 4 / 255)
    with pytest.raises(ValueError, match="Did you mean 'fastnet-cifar10-robust'"):
        lab.replace(robust_network="fastnet-cifar10-robst")
