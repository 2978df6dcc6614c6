"""Nothing answered is lost, and a store of format 1 stays readable."""

import csv
import re
import resource
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from dialrl import api
from dialrl.demos.store import Store
from dialrl.errors import UserError
from tests.runs.small import spawn
from tests.serve.test_calls import LINES, begin, say

FORMAT_1 = Path(__file__).with_name("format_1.db")  # never write it again


@contextmanager
def server_process(run, store):
    with spawn("serve", f"checkpoint={run}", f"store={store}", "port=0") as process:
        try:
            url = next(
                found[0] for line in process.stdout if (found := re.search(r"http://\S+", line))
            )
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield process, client
        finally:
            process.kill()


def sql(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_and_then_a_kill_under_load_lose_nothing_that_was_answered(serve, run, store):
    answers, rated = {}, set()

    def user(_):
        with suppress(httpx.TransportError):
            for _ in range(30):
                answers[path := begin(client)] = []
                for number, line in enumerate(LINES, 1):
                    answers[path].append(say(client, path, line, turn=number).json())
                    if len(rated) >= 20:
                        process.kill()
                client.post(f"{path}/rating", json={"success": True}).raise_for_status()
                rated.add(path)

    with server_process(run, store) as (process, client):
        path = begin(client)
        answers[path] = [say(client, path, LINES[0]).json()]
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        room = Path(f"{store}-wal").stat().st_size + 100  # so that a write breaks off halfway
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
        assert say(client, path, "something expensive in the south").status_code == 507
        assert client.post(f"{path}/rating", json={"success": False}).status_code == 507
        assert client.post("/dialogues").status_code == 507
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        answers[path].append(say(client, path, LINES[1]).json())
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(user, range(8)))

    client, whole = serve(), answers[min(rated)]
    assert sql(store, "PRAGMA integrity_check") == [("ok",)]
    assert sum(0 < len(own) < len(LINES) for own in answers.values()) > 1
    for path, own in answers.items():
        shown = client.get(path).json()
        assert [{**turn, "user": 0} for turn in shown["turns"][: len(own)]] == [
            {**a, "user": 0} for a in own
        ]
        assert shown["success"] is True or path not in rated
        assert [say(client, path, line, turn=n).json() for n, line in enumerate(LINES, 1)] == whole


def test_a_store_of_format_1_is_reported_learned_from_and_added_to(dialrl, serve, run, store):
    shutil.copy(FORMAT_1, store)
    assert dialrl("report", store).status == 0
    with (store.with_name("talks-report") / "table.csv").open() as file:
        rows = [
            (row["dialogues"], row["rated"], row["rated_success"]) for row in csv.DictReader(file)
        ]
    assert rows == [("4", "3", "0.666667")]
    learned = api.train(
        {"train.test_dialogues": 10}, init=run, logs=store, out=store.with_name("out")
    )
    assert learned.summary["logs"] == {
        "digest": "eb395be99b6641e7",
        "successes": 2,
        "failures": 1,
        "unrated": 1,
        "explored": 4,
    }
    assert store.read_bytes() == FORMAT_1.read_bytes()

    client, (id, turns) = (
        serve(),
        sql(
            store,
            "SELECT id, count(*) FROM dialogues JOIN turns ON dialogue = number AND number = 1",
        )[0],
    )
    assert len(client.get(f"/dialogues/{id}").json()["turns"]) == turns
    assert say(client, begin(client), "hello").status_code == 200


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("PRAGMA user_version = 2", "later release"),
        ("PRAGMA application_id = 0", "not a store"),
        ("ALTER TABLE turns DROP COLUMN heard", "altered"),
        ("UPDATE turns SET answer = '{'", "damaged"),
        ("UPDATE turns SET answer = '[]'", "damaged"),
        ("UPDATE turns SET probability = 0 WHERE action NOT NULL", "damaged"),
        ("UPDATE turns SET observation = x'00' WHERE action NOT NULL", "damaged"),
        ("UPDATE policies SET layout = '{}'", "damaged"),
        ("DELETE FROM policies", "damaged"),
        ("UPDATE dialogues SET rating = NULL", "no rated dialogue"),
        (
            "UPDATE policies SET layout = replace(layout, 'request_area', 'request_size')",
            "other slots",
        ),
    ],
)
def test_a_store_that_will_not_do_is_refused_in_words(run, store, change, words):
    shutil.copy(FORMAT_1, store)
    sql(store, change)
    with pytest.raises(UserError, match=words):
        api.train(init=run, logs=store, out=store.with_name("out"))
    assert not store.with_name("out").exists()


def test_a_store_that_is_cut_short_is_refused(store):
    store.write_bytes(FORMAT_1.read_bytes()[:-5000])
    with pytest.raises(UserError, match="damaged"), Store(store) as opened:
        list(opened.everything())
