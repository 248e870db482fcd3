"""The table of downloads is whole and consistent. Nothing here opens a connection."""

import re

import pytest

from oodlib.data import catalogue, layouts, loading
from oodlib.data.sources import DOWNLOADS


def test_every_download_has_checksums_a_name_and_a_reader():
    readable = {layout.name for layout in layouts.LAYOUTS}
    assert readable == {name for name, download in DOWNLOADS.items() if download.files}
    assert DOWNLOADS.keys() <= catalogue.ENTRIES.keys()
    for download in DOWNLOADS.values():
        for file in download.files:
            assert re.fullmatch("md5:[0-9a-f]{32}|sha256:[0-9a-f]{64}", file.checksum)
            assert file.url or file.name in download.by_hand


@pytest.fixture
def new_user(monkeypatch):
    """Someone with an empty cache and no data folder."""
    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr("oodlib.data.downloads.fetch", pytest.fail)


def test_a_new_user_gets_the_papers_own_sets_or_small_public_ones(new_user):
    wanted = ["svhn", "lsun", "isun", "voc12", "imagenet", "internet-photos"]
    used = ["svhn", "lsun", "isun", "lsun", "imagenette", "isun"]
    assert list(map(loading.or_stand_in, wanted)) == used


def test_the_image_chapters_download_under_two_gigabytes(new_user):
    wanted = [n for n, e in catalogue.ENTRIES.items() if e.needed_by and e.kind == "images"]
    used = {catalogue.entry(name).files_of or name for name in map(loading.or_stand_in, wanted)}
    assert all(map(loading.available, used))
    assert sum(DOWNLOADS[name].megabytes for name in used) < 2000
