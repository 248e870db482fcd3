"""A published network, played by a file with other layer names, on a server of our own."""

import dataclasses
import hashlib
import os
import pickle
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch

from oodlib import experiments, models, training
from oodlib.models import published
from oodlib.system import filesystem

MEAN, STD = [0.1, 0.2, 0.3], [0.5, 0.25, 0.125]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serve something as the file of a network called "theirs", for the digits."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def serve(content):
            torch.save(content, path := tmp_path / "weights.pth.tar")
            entry = published.Published(
                architecture="tiny-cnn",
                task="digits",
                credit="the tests",
                url=f"http://127.0.0.1:{server.server_port}/{path.name}",
                sha256=hashlib.sha256(path.read_bytes()).hexdigest(),
                size=28,
                mean=MEAN,
                std=STD,
                classes=list("0123456789"),
            )
            monkeypatch.setitem(published.NETWORKS, "theirs", entry)
            return path

        yield serve
        server.shutdown()


@pytest.fixture
def file(publish, classifier):
    weights = classifier.body.state_dict().items()
    kept = {f"their.{name}": w for name, w in weights if "num_batches" not in name}
    return publish({"epoch": 100, "state_dict": kept})


@pytest.fixture
def online(monkeypatch):
    monkeypatch.delenv("OODLIB_DATA")


def test_it_is_downloaded_once_and_normalises_each_channel(
    file, online, classifier, digits, capsys
):
    network = models.pretrained("theirs")
    assert "Credit: the tests" in capsys.readouterr().err
    x = digits.test.inputs[:5] / 255
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))
    torch.testing.assert_close(models.logits(network, x), classifier.body((x - mean) / std))

    file.unlink()
    models.save(models.pretrained("theirs"), "copy.safetensors")
    torch.testing.assert_close(models.load("copy.safetensors")(x), network(x))


def test_another_file_or_a_dead_link_is_refused_and_nothing_is_kept(file, online, monkeypatch):
    monkeypatch.setattr("oodlib.data.named.transfer.PAUSES", ())
    file.write_bytes(b"something else")
    with pytest.raises(ValueError, match="Could not download theirs .*wrong checksum"):
        models.pretrained("theirs")
    file.unlink()
    with pytest.raises(ValueError, match="Could not download theirs .*404.*save it as"):
        models.pretrained("theirs")
    assert not list(filesystem.cache_folder().rglob("*.tar"))


def test_a_named_data_folder_is_the_only_source(file):
    with pytest.raises(ValueError, match="not in the data folder"):
        models.pretrained("theirs")
    copy = Path(os.environ["OODLIB_DATA"], "weights", "theirs.pth.tar")
    copy.parent.mkdir()
    copy.write_bytes(file.read_bytes())
    assert models.pretrained("theirs").classes == tuple("0123456789")
    copy.write_bytes(file.read_bytes() + b"\0")
    with pytest.raises(ValueError, match="does not have the checksum"):
        models.pretrained("theirs")


def test_a_file_that_holds_more_than_tensors_is_not_unpickled(publish, online):
    publish({"state_dict": Path("an object")})
    with pytest.raises(pickle.UnpicklingError):
        models.pretrained("theirs")


def test_a_lab_uses_it_untrained_and_validates_on_data_that_it_never_saw(file, online, digits):
    lab = experiments.configure("song", network="theirs", tuning_steps=1)
    assert torch.equal(lab.vanilla().body.head.weight, models.pretrained("theirs").body.head.weight)
    splits = [lab.task.validation.inputs, lab.task.test.inputs]
    assert [len(x) for x in splits] == [500, 500]
    assert torch.equal(torch.cat(splits).unique(dim=0), digits.test.inputs.unique(dim=0))
    a_cnn = lab.retrain(training.Dustbin(digits.test_set("faces")))
    assert a_cnn.dustbin and a_cnn.mean.tolist() == pytest.approx(MEAN)
    with pytest.warns(UserWarning, match="For letters, the profile's network is trained"):
        assert lab.replace(task="letters").settings.network == "tiny-cnn"


def test_a_lab_refuses_it_for_another_task_or_order_of_classes(file, online, monkeypatch):
    with pytest.raises(ValueError, match="theirs was trained on digits at 28 px"):
        experiments.configure("song", network="theirs", task="letters")
    other = dataclasses.replace(published.NETWORKS["theirs"], classes=list("9876543210"))
    monkeypatch.setitem(published.NETWORKS, "theirs", other)
    with pytest.raises(ValueError, match="not those of theirs"):
        experiments.configure("song", network="theirs").vanilla()
