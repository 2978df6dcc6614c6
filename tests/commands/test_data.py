"""`dialrl data fetch`, always against a server on the loopback interface."""

import hashlib
import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dialrl.domains import datasets, downloads
from dialrl.domains.datasets import CAMREST676, DSTC2, DSTC2_CALLS, locate
from dialrl.simulators.multiwoz.source import DATA_SET as MULTIWOZ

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


@pytest.fixture
def multiwoz(server, monkeypatch):
    """A server with small files at the paths of MultiWOZ's."""
    described = {"system-hotel_inform_price range_1": "", "user-taxi_request_phone_?": "", "x": ""}
    kept = dict.fromkeys(MULTIWOZ.checksums, CONTENT) | {
        "sys_da_voc.txt": b'["hotel", "inform", "price range", "1"]\n',
        "user_da_voc.txt": b'["taxi", "request", "phone", "?"]\n',
    }
    for name, content in kept.items():
        monkeypatch.setitem(MULTIWOZ.checksums, name, hashlib.sha256(content).hexdigest())
        served = json.dumps(described).encode() if name.endswith(".txt") else content
        server.files[f"/{MULTIWOZ.source}/{MULTIWOZ.paths[name]}"] = served
    kept["data.zip"] = server.files[f"/{MULTIWOZ.source}/{MULTIWOZ.paths['data.zip']}"] = b"hello\n"
    # What `git hash-object` gives for it.
    monkeypatch.setitem(MULTIWOZ.checksums, "data.zip", "ce013625030ba8dba906f756967f9e9ca394464a")
    return kept


def test_multiwoz_is_gathered_from_its_folders_and_its_vocabularies_are_derived(dialrl, multiwoz):
    assert dialrl("data", "fetch", "multiwoz").status == 0
    assert {name: (MULTIWOZ.folder / name).read_bytes() for name in multiwoz} == multiwoz
    assert MULTIWOZ.corpus_path().name == "data.zip"


@pytest.mark.parametrize("name", ["sys_da_voc.txt", "data.zip"])
def test_a_wrong_file_of_multiwoz_is_not_kept(dialrl, server, multiwoz, name):
    server.files[f"/{MULTIWOZ.source}/{MULTIWOZ.paths[name]}"] = b"<html>"
    finished = dialrl("data", "fetch", "multiwoz")
    assert finished.status == 1
    assert "wrong checksum" in finished.err
    assert not (MULTIWOZ.folder / name).exists()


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


def test_only_the_chosen_calls_are_fetched_and_a_second_try_goes_on(dialrl, server, monkeypatch):
    calls = sorted(
        (f"S0/c{n}" for n in range(4)), key=lambda c: hashlib.sha256(c.encode()).digest()
    )
    files = {"dstc2_train.flist": "\n".join(["../../escape", *sorted(calls)])}
    for call, comment in zip(calls, ("me@example.org", None, "fine", None), strict=True):
        label = {"task-information": {"feedback": {"comments": comment}}}
        files |= {f"{call}/label.json": json.dumps(label), f"{call}/log.json": "{}"}
    kept = [f"{call}/{name}.json" for call in sorted(calls[1:3]) for name in ("label", "log")]
    served = {f"/{downloads.CORPUS}/{name}": text.encode() for name, text in files.items()}
    monkeypatch.setattr(datasets, "DSTC2", DSTC2._replace(checksums={}))
    monkeypatch.setattr(downloads, "CALLS_PER_CONDITION", 2)

    server.files = served
    assert "wrong checksum" in dialrl("data", "fetch", "dstc2").err
    assert files_in(DSTC2.folder) == []
    assert len(server.asked) == 6  # the list, a label that rules its call out, and two calls

    whole = "".join(f"data/{name}{files[name]}" for name in kept)
    monkeypatch.setattr(downloads, "CALLS_SHA256", hashlib.sha256(whole.encode()).hexdigest())
    last = f"/{downloads.CORPUS}/{calls[2]}/log.json"
    server.files = {path: content for path, content in served.items() if path != last}
    assert "404" in dialrl("data", "fetch", "dstc2").err
    server.files, server.asked = served, []
    finished = dialrl("data", "fetch", "dstc2")

    assert (finished.status, server.asked) == (0, [last])
    assert "182 MB" in finished.out
    assert "2 of 2 calls" in finished.out
    assert files_in(DSTC2.folder) == ["NOTICE.txt", DSTC2_CALLS]
    with tarfile.open(DSTC2.folder / DSTC2_CALLS) as tar:
        assert tar.getnames() == [f"data/{name}" for name in kept]


def test_the_checksums_are_those_of_the_real_data(dialrl, real_data, server, monkeypatch):
    monkeypatch.setenv("DIALRL_DATA", str(real_data))

    finished = dialrl("data", "fetch")

    assert (finished.status, server.asked) == (0, [])
    assert finished.out.count("already here") == 26
