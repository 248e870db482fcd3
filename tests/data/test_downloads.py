"""The downloader, against a server on loopback. No real address is known to it in these tests."""

import hashlib
import io
import json
import os
import socket
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from PIL import Image

from oodlib import data
from oodlib.data import loading
from oodlib.data.named import catalogue, downloads, layouts, transfer
from oodlib.data.named.sources import DOWNLOADS, Download, File

Image.new("L", (8, 8), 7).save(_encoded := io.BytesIO(), "PNG")
PICTURE = {"LSUN_resize/LSUN_resize/0.jpg": _encoded.getvalue()}


def tarred(members, links=()):
    with tarfile.open(mode="w:gz", fileobj=(packed := io.BytesIO())) as tar:
        for name, target in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, str(target)
            tar.addfile(link)
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


ARCHIVE = tarred(PICTURE)
REAL_DOWNLOADS = DOWNLOADS.copy()


def kept(folder):
    files = (p for p in folder.rglob("*") if p.suffix != ".lock" and not p.is_dir())
    return sorted(file.relative_to(folder).as_posix() for file in files)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path[1:])
        self.server.on_request()
        status, body, length = self.server.answers[self.path[1:]]
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.answers, self.on_request = [], {}, lambda: None

    def answer(self, name, body, status=200, length=None):
        self.answers[name] = status, body, length or len(body)

    def offer(self, name, files, *, algorithm="md5", port=None, **options):
        """Serve `files`, and make them the download of the set `name`."""
        entries = []
        for file, body in files.items():
            self.answer(file, body)
            checksum = f"{algorithm}:{hashlib.new(algorithm, body).hexdigest()}"
            url = f"http://127.0.0.1:{port or self.server_port}/{file}"
            entries.append(File(file, checksum, url, **options))
        DOWNLOADS[name] = Download(30, "for tests only", tuple(entries))


@pytest.fixture(autouse=True)
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(transfer, "PAUSES", ())  # test_transfer.py tests the retries
    DOWNLOADS.clear()
    with Server() as serving:
        threading.Thread(target=serving.serve_forever, args=(0.005,), daemon=True).start()
        yield serving
        serving.shutdown()
    DOWNLOADS.clear()
    DOWNLOADS.update(REAL_DOWNLOADS)


@pytest.mark.parametrize(
    ("name", "archive", "algorithm"),
    [("a.tar.gz", ARCHIVE, "md5"), ("a.zip", zipped(PICTURE), "sha256")],
    ids=["tar", "zip"],
)
def test_a_set_is_announced_then_fetched_once(server, home, capsys, seen, name, archive, algorithm):
    server.offer("lsun", {name: archive}, algorithm=algorithm)
    before = []
    server.on_request = lambda: before.append(capsys.readouterr().err)
    assert downloads.fetch("lsun") == downloads.fetch("lsun") == home / "lsun/unpacked/LSUN_resize"
    assert server.requests == [name]
    assert "about 30 MB" in before[0] and "for tests only" in before[0]
    assert "Yu et al. 2015" in before[0]
    assert kept(home) == ["lsun/unpacked/LSUN_resize/LSUN_resize/0.jpg"]
    assert seen(data.load("lsun")) == {7: None}


def test_first_use_downloads_into_the_cache_but_never_into_a_named_folder(server, monkeypatch):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    with pytest.raises(ValueError, match=r"oodlib data fetch lsun` \(about 30 MB\)"):
        data.load("lsun")
    monkeypatch.delenv("OODLIB_DATA")
    assert loading.available("lsun") and not server.requests
    assert len(data.load("lsun")) == 1
    assert Path(os.environ["OODLIB_CACHE"], "data", "lsun").is_dir()


@pytest.mark.parametrize(
    "answer",
    [
        {"body": ARCHIVE[:50]},
        {"body": ARCHIVE[:50], "length": len(ARCHIVE)},
        {"body": b"<html>Too many requests</html>"},
        {"body": b"", "status": 404},
    ],
    ids=["truncated", "connection dropped", "error page with status 200", "not found"],
)
def test_a_broken_download_is_not_taken_for_the_set_and_can_be_repeated(server, home, answer):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    server.answer("a.tar.gz", **answer)
    with pytest.raises(ValueError, match=r"Could not download a\.tar\.gz") as error:
        downloads.fetch("lsun")
    assert str(home / "lsun" / "a.tar.gz") in str(error.value)
    assert set(kept(home)) <= {"lsun/.a.tar.gz.partial"} and not loading.available("lsun")
    server.answer("a.tar.gz", ARCHIVE)
    downloads.fetch("lsun")
    assert len(data.load("lsun")) == 1


def test_without_a_connection_the_advice_works(server, home):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))  # ours, but not listening
        server.offer("lsun", {"a.tar.gz": ARCHIVE}, port=unanswered.getsockname()[1])
        with pytest.raises(ValueError, match=r"save it as .*a\.tar\.gz and run"):
            downloads.fetch("lsun")
        (home / "lsun" / "a.tar.gz").write_bytes(ARCHIVE[:50])
        with pytest.raises(ValueError, match=r"a\.tar\.gz does not have the checksum"):
            downloads.fetch("lsun")
        (home / "lsun" / "a.tar.gz").write_bytes(ARCHIVE)
        downloads.fetch("lsun")
    assert len(data.load("lsun")) == 1
    assert (home / "lsun" / "a.tar.gz").exists()  # the user's own file is not ours to delete


def test_a_set_comes_from_its_mirror_and_the_advice_names_both(server):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    [file] = DOWNLOADS["lsun"].files
    DOWNLOADS["lsun"] = Download(30, "", (replace(file, mirrors=(file.url + ".copy",)),))
    server.answer("a.tar.gz", b"", 403)
    server.answer("a.tar.gz.copy", b"", 404)
    with pytest.raises(ValueError, match=f"403.*404.* from {file.url} or {file.url}.copy, save"):
        downloads.fetch("lsun")
    server.answer("a.tar.gz.copy", ARCHIVE)
    downloads.fetch("lsun")
    assert len(data.load("lsun")) == 1


def test_an_archive_in_the_cache_needs_neither_pooch_nor_platformdirs(
    server, monkeypatch, tmp_path
):
    for name in ("pooch", "platformdirs"):
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("OODLIB_DATA", "OODLIB_CACHE"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    (tmp_path / "oodlib/data").mkdir(parents=True)
    (tmp_path / "oodlib/data/a.tar.gz").write_bytes(ARCHIVE)
    assert len(data.load("lsun")) == 1 and server.requests == []


def test_a_zip_with_the_right_names_and_other_content_is_refused(server):
    [real] = REAL_DOWNLOADS["esc50"].files
    top = f"ESC-50-{Path(real.url).stem}"
    members = {f"{top}/meta/esc50.csv": b"", f"{top}/audio/1-2-A-0.wav": b"a dog"}
    server.offer("esc50", {real.name: zipped(members)})
    genuine = server.answers[real.name]
    server.answer(real.name, zipped(dict.fromkeys(members, b"")))
    with pytest.raises(ValueError, match="wrong checksum"):
        downloads.fetch("esc50")
    server.answers[real.name] = genuine
    assert downloads.fetch("esc50").name == top


def test_an_interrupted_set_is_absent_and_resumes_at_the_next_file(server, home):
    server.offer("svhn", {"train_32x32.mat": b"one", "test_32x32.mat": b"two"})
    server.answer("test_32x32.mat", b"", 503)
    with pytest.raises(ValueError, match="test_32x32"):
        downloads.fetch("svhn")
    assert not loading.available("svhn")
    server.answer("test_32x32.mat", b"two")
    assert downloads.fetch("svhn") == home / "svhn"
    assert server.requests == ["train_32x32.mat", "test_32x32.mat", "test_32x32.mat"]


def test_what_earlier_fetches_left_is_cleared_away(server, home):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    for leftover in ("lsun/.unpacked/half", "lsun/unpacked/README"):
        (home / leftover).parent.mkdir(parents=True)
        (home / leftover).touch()
    downloads.fetch("lsun")
    assert kept(home) == ["lsun/unpacked/LSUN_resize/LSUN_resize/0.jpg"]


def test_two_fetches_at_once_download_once(server):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(downloads.fetch, ["lsun", "lsun"]))) == 1
    assert server.requests == ["a.tar.gz"]


def test_a_set_that_arrives_while_it_is_looked_for_has_one_path(server, home, monkeypatch):
    server.offer("lsun", {"a.tar.gz": ARCHIVE})
    find = layouts.find

    def overtaken(*arguments):
        monkeypatch.setattr(layouts, "find", find)
        found = find(*arguments)
        downloads.fetch("lsun")
        return found

    monkeypatch.setattr(layouts, "find", overtaken)
    assert downloads.fetch("lsun") == home / "lsun/unpacked/LSUN_resize"


@pytest.mark.parametrize("way", ["path", "link", "zip"])
def test_an_archive_cannot_write_outside_its_folder(server, home, way):
    archives = {
        "path": {"a.tar.gz": tarred(PICTURE | {"../../escaped": b"x"})},
        "link": {"a.tar.gz": tarred(PICTURE | {"door/escaped": b"x"}, links=[("door", home)])},
        "zip": {"a.zip": zipped(PICTURE | {"../../escaped": b"x"})},
    }
    server.offer("lsun", archives[way])
    with suppress(ValueError):
        downloads.fetch("lsun")
    assert all(file.startswith("lsun/") for file in kept(home))
    assert loading.available("lsun") == (way == "zip")  # of which such a name is only skipped


def test_an_archive_of_something_else_is_not_installed(server):
    server.offer("isun", {"a.tar.gz": ARCHIVE})
    with pytest.raises(ValueError, match="does not hold isun"):
        downloads.fetch("isun")
    assert not loading.available("isun")


def test_a_new_set_of_class_folders_needs_no_reader_of_its_own(server, monkeypatch, seen):
    layout = layouts.Layout("pets", "train/cat", ("pets-v1",))
    monkeypatch.setattr(layouts, "LAYOUTS", (layout,))
    monkeypatch.setitem(catalogue.ENTRIES, "pets", catalogue.Entry("Pets"))
    members = {"pets-v1/train/cat/1.png": grey(6), "pets-v1/test/dog/1.png": grey(7)}
    server.offer("pets", {"pets.zip": zipped(members)})
    downloads.fetch("pets")
    assert seen(data.load("pets", "train")) == {6: "cat"}
    assert seen(data.load("pets", "test")) == {7: "dog"}


def grey(value):
    Image.new("L", (8, 8), value).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def of_a_commit(files, top="repository-0123abc"):
    return zipped({f"{top}/": b""} | {f"{top}/{name}": body for name, body in files.items()})


def offer_repository(server, name, used, unused=None, gallery=b""):
    """Serve a small repository in place of the set's own; only `used` is in its checksum."""
    lines = [f"{hashlib.sha256(used[path]).hexdigest()}  {path}\n" for path in sorted(used)]
    files = []
    for file in REAL_DOWNLOADS[name].files:
        hashed = "".join(lines).encode() if file.members else gallery
        server.answer(file.name, of_a_commit(used | (unused or {})) if file.members else gallery)
        url = f"http://127.0.0.1:{server.server_port}/{file.name}"
        checksum = f"sha256:{hashlib.sha256(hashed).hexdigest()}"
        files.append(replace(file, url=url, checksum=checksum))
    DOWNLOADS[name] = replace(REAL_DOWNLOADS[name], files=tuple(files))
    return files[-1].name


TEXTURES = {"images/banded/a.jpg": grey(1), "images/bumpy/b.jpg": grey(2)}


def test_a_commit_may_be_packed_in_any_way_and_only_checked_files_are_kept(server, home, seen):
    archive = offer_repository(server, "textures", TEXTURES)
    repacked = {"index.html": b"", "logo.png": grey(3)} | dict(reversed(TEXTURES.items()))
    server.answer(archive, of_a_commit(repacked, top="renamed"))
    assert kept(downloads.fetch("textures")) == list(TEXTURES) and len(kept(home)) == 2
    assert seen(data.load("textures", "test")) == {1: "banded", 2: "bumpy"}


@pytest.mark.parametrize(
    "served",
    [
        of_a_commit(TEXTURES | {"images/bumpy/b.jpg": grey(3)}),
        of_a_commit(TEXTURES | {"images/bumpy/c.jpg": grey(3)}),
        of_a_commit({"images/banded/a.jpg": grey(1)}),
        of_a_commit({"images/banded/a.jpg": grey(1), "images/banded/b.jpg": grey(2)}),
        b"<html>Too many requests</html>",
    ],
    ids=["changed", "added", "removed", "moved to another class", "no zip"],
)
def test_a_commit_with_other_content_is_refused(server, home, served):
    server.answer(offer_repository(server, "textures", TEXTURES), served)
    with pytest.raises(ValueError, match="wrong checksum"):
        downloads.fetch("textures")
    assert kept(home) == []


def test_the_scenes_lose_their_duplicates(server, seen):
    used = {f"datasets/seg_train/sea/{value}.jpg": grey(value) for value in range(1, 6)}
    used["datasets/seg_train/street/again.jpg"] = grey(1)
    used["datasets/seg_train/street/tested.jpg"] = grey(9)
    used["datasets/seg_test/sea/8.jpg"] = grey(8)
    used["datasets/seg_test/street/9.jpg"] = grey(9)
    offer_repository(server, "intel-scenes", used, {"datasets/seg_pred/7.jpg": grey(7)})
    downloads.fetch("intel-scenes")
    train = data.load("intel-scenes", "train")
    assert sorted(train.inputs[:, 0, 0, 0].tolist()) == [1, 2, 3, 4, 5]
    assert train.labels.tolist() == [0] * 5 and train.classes == ("sea", "street")
    assert seen(data.load("intel-scenes", "test")) == {8: "sea", 9: "street"}


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("imagenet-sample", ["n01440764_tench.JPEG", "n03992509_potter's_wheel.JPEG"]),
        (
            "imagenet-objects",
            ["imagen/n01440764_7_tench.jpg", "imagen/n03992509_12_potter's_wheel.jpg"],
        ),
    ],
)
def test_imagenets_photographs_are_labelled_by_their_names(server, seen, name, paths):
    offer_repository(server, name, {paths[0]: grey(1), paths[1]: grey(2)}, {"README.md": b""})
    downloads.fetch(name)
    assert seen(data.load(name, "test")) == {1: "n01440764 tench", 2: "n03992509 potter's_wheel"}


def test_the_flickr_photographs_count_imagenets_classes_from_one(server, home, seen):
    used = {
        "dataset/images.csv": b'ImageId,Author,TrueLabel\nab,"Doe, J.",3\ncd,Roe,1\n',
        "dataset/images/ab.png": grey(1),
        "dataset/images/cd.png": grey(2),
    }
    links = ["n01440764_tench", "n01443537_goldfish", "n01484850_great_white_shark"]
    gallery = " | ".join(f"![a picture]({link}.JPEG) **name (0)**" for link in links).encode()
    offer_repository(server, "flickr-photos", used, gallery=gallery)
    downloads.fetch("flickr-photos")
    for source in ("flickr-photos", home / "flickr-photos"):
        samples = data.load(source, "test")
        assert seen(samples) == {1: "n01484850 great_white_shark", 2: "n01440764 tench"}
        assert sorted(samples.labels.tolist()) == [0, 2]


def test_the_frames_of_one_traffic_sign_are_one_group(server, seen):
    train, test = "GTSRB/Final_Training/Images", "GTSRB/Final_Test/Images"
    used = {
        f"{train}/30_kmh/00000_00000.ppm": grey(1),
        f"{train}/30_kmh/00000_00001.ppm": grey(2),
        f"{train}/baustelle/00000_00000.ppm": grey(3),
        f"{train}/stopp/00000_00000.ppm": grey(4),
        f"{test}/vorfahrsstrasse/00001.ppm": grey(5),
    }
    offer_repository(server, "gtsrb10", used, {})
    downloads.fetch("gtsrb10")
    signs = data.load("gtsrb10", "train")
    assert seen(signs) == {1: "speed_limit_30", 2: "speed_limit_30", 3: "road_works"}
    group_of = dict(zip(signs.inputs[:, 0, 0, 0].tolist(), signs.groups.tolist(), strict=True))
    assert group_of[1] == group_of[2] != group_of[3]
    assert seen(data.load("gtsrb10", "test")) == {5: "priority_road"}


def test_the_voc_sample_has_no_marked_object_of_cifar10(server, seen):
    used = {}
    for value, objects in {1: ["sofa"], 2: ["sofa", "cat"], 3: []}.items():
        marks = {"objects": [{"classTitle": name} for name in objects]}
        used[f"project/trainval/img/{value}.jpg"] = grey(value)
        used[f"project/trainval/ann/{value}.jpg.json"] = json.dumps(marks).encode()
    offer_repository(server, "voc-sample", used, {})
    downloads.fetch("voc-sample")
    assert seen(data.load("voc-sample")) == {1: "photograph"}
