"""`dialrl data fetch`, always against a server on the loopback interface."""

import hashlib
import io
import json
import socket
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dialrl.domains import downloads
from dialrl.domains.datasets import CAMREST676, DSTC2, DSTC2_CALLS, data_sets, locate

CONTENT = b"dialogues " * 1000
PATH = f"/{CAMREST676.source}/data.zip"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut_at = {}, [], None
        monkeypatch.setattr(downloads, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def small(server, monkeypatch):
    monkeypatch.setitem(CAMREST676.checksums, "data.zip", hashlib.sha256(CONTENT).hexdigest())
    server.files[PATH] = CONTENT


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_a_good_file_is_kept_with_its_credit_and_fetched_again_only_if_damaged(
    dialrl, server, small
):
    first, second = (dialrl("data", "fetch", "camrest676") for _ in range(2))

    assert (first.status, second.status, server.asked) == (0, 0, [PATH])
    assert "CC BY 4.0" in first.out
    assert "Qi Zhu" in (locate("camrest676") / "NOTICE.txt").read_text(encoding="utf-8")
    assert "already here" in second.out
    (locate("camrest676") / "data.zip").write_bytes(b"damaged")
    dialrl("data", "fetch", "camrest676")
    assert (locate("camrest676") / "data.zip").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("files", "cut_at", "cause"),
    [
        ({PATH: b"another file"}, None, "wrong checksum"),
        ({PATH: CONTENT}, 100, "cut off"),
        ({}, None, "404"),
    ],
)
def test_a_bad_download_leaves_nothing(dialrl, server, small, tmp_path, files, cut_at, cause):
    server.files, server.cut_at = files, cut_at

    finished = dialrl("data", "fetch", "camrest676")

    assert finished.status == 1
    assert cause in finished.err
    assert len(finished.err.splitlines()) == 1
    assert files_in(tmp_path) == []


def test_no_connection_is_one_plain_line(dialrl, server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        finished = dialrl("data", "fetch", "--mirror", f"http://127.0.0.1:{deaf.getsockname()[1]}")

    assert finished.status == 1
    assert finished.err.count("\n") == finished.err.count("no connection") == 1
    assert (files_in(tmp_path), server.asked) == ([], [])


def test_calls_are_chosen_by_hash_and_verified_by_content(dialrl, server, monkeypatch):
    calls = sorted(
        (f"S0/call{n}" for n in range(3)), key=lambda c: hashlib.sha256(c.encode()).digest()
    )
    labels = {
        call: json.dumps({"task-information": {"feedback": {"comments": comment}}})
        for call, comment in zip(calls, ("me@example.org", None, "fine"), strict=True)
    }
    corpus = io.BytesIO()
    with zipfile.ZipFile(corpus, "w") as archive:
        archive.writestr("top/rasa/data/file/dstc2_train.flist", "\n".join(sorted(calls)))
        for call, label in labels.items():
            archive.writestr(f"top/rasa/data/file/{call}/label.json", label)
            archive.writestr(f"top/rasa/data/file/{call}/log.json", "{}")
    server.files[f"/{downloads.CORPUS}"] = corpus.getvalue()
    monkeypatch.setitem(data_sets(), "dstc2", DSTC2._replace(checksums={}))
    monkeypatch.setattr(downloads, "CALLS_PER_CONDITION", 1)

    assert "wrong checksum" in dialrl("data", "fetch", "dstc2").err
    assert files_in(DSTC2.folder) == []

    kept = f"data/{calls[1]}/label.json{labels[calls[1]]}data/{calls[1]}/log.json{{}}"
    monkeypatch.setattr(downloads, "CALLS_SHA256", hashlib.sha256(kept.encode()).hexdigest())
    assert dialrl("data", "fetch", "dstc2").status == 0
    with tarfile.open(DSTC2.folder / DSTC2_CALLS) as tar:
        assert tar.getnames() == [f"data/{calls[1]}/label.json", f"data/{calls[1]}/log.json"]


def test_the_checksums_are_those_of_the_real_data(dialrl, real_data, server, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(real_data))

    finished = dialrl("data", "fetch")

    assert (finished.status, server.asked) == (0, [])
    assert finished.out.count("already here") == 15
