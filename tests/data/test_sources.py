"""The table of downloads is whole and consistent. Nothing here opens a connection."""

import re
from urllib.parse import urlsplit

import pytest

from oodlib.data import loading
from oodlib.data.named import catalogue, downloads, inventory, layouts
from oodlib.data.named.sources import DOWNLOADS


def test_every_download_has_checksums_and_a_way_to_get_it():
    for download in DOWNLOADS.values():
        for file in download.files:
            assert re.fullmatch("md5:[0-9a-f]{32}|sha256:[0-9a-f]{64}", file.checksum)
            assert file.url.startswith("http") or file.name in download.by_hand


def test_every_archive_has_a_layout():
    with_a_layout = {layout.name for layout in layouts.LAYOUTS}
    for name, download in DOWNLOADS.items():
        if any(file.is_archive for file in download.files):
            assert name in with_a_layout


def test_the_tasks_archives_are_on_two_hosts():
    for name in ("cifar10", "cifar100", "tiny-imagenet", "mnist"):
        for file in DOWNLOADS[name].files:
            addresses = [urlsplit(url) for url in (file.url, *file.mirrors)]
            assert len({address.hostname for address in addresses}) == 2
            assert all(address.path.endswith(f"/{file.name}") for address in addresses)


def test_nothing_on_github_follows_a_branch():
    files = [file for download in DOWNLOADS.values() for file in download.files]
    on_github = [url for file in files for url in (file.url, *file.mirrors) if "github" in url]
    assert on_github and all(re.search("/[0-9a-f]{40}[/.]", url) for url in on_github)


def test_the_data_page_lists_every_set(root):
    page = (root / "book" / "data.md").read_text("utf-8")
    assert [name for name in inventory.NAMES if f"`{name}`" not in page] == []


@pytest.fixture
def new_user(monkeypatch):
    """Someone with an empty cache and no data folder."""
    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr("oodlib.data.named.downloads.fetch", pytest.fail)


def test_a_new_user_gets_the_papers_own_sets_or_small_public_ones(new_user):
    wanted = ["svhn", "lsun", "isun", "voc12", "imagenet", "internet-photos"]
    used = ["svhn", "lsun", "isun", "lsun", "imagenette", "isun"]
    assert list(map(loading.or_stand_in, wanted)) == used


def test_the_sets_in_repositories_are_used_only_once_they_are_fetched(new_user, picture):
    assert not any(map(loading.available, ["intel-scenes", "textures"]))
    picture(downloads.data_folder() / "imagenette" / "tench" / "1.png")
    assert loading.or_stand_in("imagenet") == "imagenette"
    picture(downloads.data_folder() / "imagenet-sample" / "tench" / "1.png")
    assert loading.or_stand_in("imagenet") == "imagenet-sample"


def test_the_image_chapters_download_under_two_gigabytes(new_user):
    wanted = [n for n, e in catalogue.ENTRIES.items() if e.needed_by and e.kind == "images"]
    used = {catalogue.entry(name).files_of or name for name in map(loading.or_stand_in, wanted)}
    assert all(map(loading.available, used))
    assert sum(DOWNLOADS[name].megabytes for name in used) < 2000
