"""Classes that an OOD set shares with a task are removed."""

import pytest
import torch

from oodlib import data
from oodlib.data.named import catalogue

# The eight superclasses of CIFAR-100 that Abbasi et al. remove.
SUPERCLASSES = """
    beaver dolphin otter seal whale
    bee beetle butterfly caterpillar cockroach
    bear leopard lion tiger wolf
    camel cattle chimpanzee elephant kangaroo
    fox porcupine possum raccoon skunk
    hamster mouse rabbit shrew squirrel
    bicycle bus motorcycle pickup_truck train
    lawn_mower rocket streetcar tank tractor
"""


def test_c100_star_is_abbasis():
    assert catalogue.overlapping_classes("cifar10", "cifar100") == set(SUPERCLASSES.split())


@pytest.mark.parametrize(
    ("task", "ood_set", "shared", "other"),
    [
        ("cifar10", "tiny-imagenet", "n01644900", "n01443537"),
        ("cifar10", "flickr-photos", "n01514859 hen, by another name", "n01440764 tench"),
        ("cifar10", "imagenette", "n02102040", "n01440764"),
        ("cifar10", "intel-scenes-large", "street", "glacier"),
        ("cifar100-half", "intel-scenes", "forest", "glacier"),
        ("cifar10", "voc12", "dog+person", "person+sofa"),
        ("urbansound8k", "esc50", "engine", "chainsaw"),
    ],
)
def test_only_shared_classes_go(task, ood_set, shared, other):
    samples = data.Samples(torch.eye(3), torch.tensor([0, 1, 0]), (shared, other))
    assert catalogue.without_overlap(samples, task, ood_set).inputs.tolist() == [[0, 1, 0]]
    assert len(catalogue.without_overlap(samples, "mnist", ood_set)) == 3


def test_entries_refer_only_to_entries_and_have_plain_names():
    for name, entry in catalogue.ENTRIES.items():
        others = {*entry.stand_ins, entry.files_of, entry.apart_from, entry.overlaps_as} - {""}
        assert others <= catalogue.ENTRIES.keys() - {name}
        assert name.replace("-", "").isalnum() and name.islower()
        assert entry.kind in ("images", "sounds") and entry.credit
