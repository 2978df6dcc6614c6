"""The calls and their guards, over real HTTP. conftest.py holds each answer to the description."""

import socket
from collections import Counter

import jsonschema
import pytest

from dialrl import api
from dialrl.demos.store import Store

LINES = ["something cheap in the north", "any food", "what is the phone number?", "bye"]
TOKEN = "a-token-of-20-letters"


def begin(client):
    return f"/dialogues/{client.post('/dialogues', json={}).json()['id']}"


def say(client, path, text, **more):
    return client.post(f"{path}/turns", json={"text": text, **more})


def stored(store):
    with Store(store) as opened:
        return list(opened.everything())


def test_a_dialogue_goes_as_in_python_and_is_stored_with_its_policy(serve, run, store):
    client, assistant = serve(), api.load(run)
    opening = client.post("/dialogues", json={}).json()
    path, dialogue = f"/dialogues/{opening['id']}", assistant.start(number=1)
    answers = [say(client, path, line).json() for line in LINES]
    client.post(f"{path}/rating", json={"success": True})

    replies = [dialogue.say(line) for line in LINES]
    assert opening["text"] == assistant.greeting
    assert [(a["text"], a["act"], a["rows"]) for a in answers] == [
        (r.text, str(r), r.rows) for r in replies
    ]
    assert any(answer["rows"] for answer in answers)
    assert [answer["done"] for answer in answers] == [False, False, False, True]
    turns = [
        {"user": {"text": line}, **answer} for line, answer in zip(LINES, answers, strict=True)
    ]
    assert client.get(path).json() == {**opening, "turns": turns, "success": True}
    [(kept, policy, turns)] = stored(store)
    assert (kept.rating, policy.digest) == (
        True,
        api.evaluate(checkpoint=run, dialogues=1)["per_seed"][0]["weights"],
    )
    assert turns[0].heard[0][0] in (
        "inform(pricerange=cheap, area=north)",
        "inform(area=north, pricerange=cheap)",
    )
    assert [turn.probability for turn in turns] == [1, 1, 1, 1]
    assert store.stat().st_mode & 0o077 == 0


def test_each_form_of_acts_is_heard_alike_and_fits_the_description(serve):
    client = serve()
    description, acts = client.get("/openapi.json").json(), set()
    schema = {"$ref": "#/components/schemas/UserTurn", "components": description["components"]}
    for entry in (
        "inform(area=north)",
        ["inform(area=north)", 1.0000001],  # as float32 can give it
        {"act": "inform", "slots": [["area", "north"]], "p": 1.0},
    ):
        jsonschema.validate(body := {"acts": [entry]}, schema)
        acts.add(client.post(f"{begin(client)}/turns", json=body).json()["act"])
    assert len(acts) == 1


def test_a_retry_is_answered_and_not_taken_again(serve):
    client = serve()
    path = begin(client)
    first, _, again = (say(client, path, LINES[n - 1], turn=n).json() for n in (1, 2, 1))
    assert again == first
    assert [say(client, path, "other words", turn=n).status_code for n in (2, 4)] == [409, 409]
    ratings = (client.post(f"{path}/rating", json={"success": s}) for s in (False, False, True))
    assert [response.status_code for response in ratings] == [200, 200, 409]
    assert say(client, path, "hello").status_code == 409
    assert len(client.get(path).json()["turns"]) == 2


def test_bad_bodies_are_refused_in_words_and_change_nothing(serve):
    client = serve(max_turns=2)
    path, headers = begin(client), {"content-type": "application/json"}
    for body, status in {
        b"{}": 422,
        b'{"text": "a", "acts": []}': 422,
        b'{"text": 3}': 422,
        b'{"text": "\\ud800"}': 422,
        b'{"txet": "a"}': 422,
        b'{"text": "a", "turn": 0}': 422,
        b'{"text": "%s"}' % (b"a" * 1001): 422,
        b'{"acts": ["inform(area=atlantis)"]}': 422,
        b'{"acts": [["hello()", NaN]]}': 422,
        b'{"acts": [{"act": "hello", "p": NaN}]}': 422,
        b'{"acts": [{"act": "inform", "slots": [["area", "\\ud800"]]}]}': 422,
        b'{"acts": [["hello()", 0.9], ["bye()", 0.9]]}': 422,
        b'{"acts": [{"act": "inform", "slots": [[["area"], {}]]}]}': 422,
        b'{"acts": [%s]}' % b",".join([b'["null()", 0]'] * 17): 422,
        b'{"text": ': 422,
        b"\xff\xfe\xfa": 400,
        b"[" * 5000: 400,
        b" " * 16_385: 413,
    }.items():
        response = client.post(f"{path}/turns", content=body, headers=headers)
        assert (body[:60], response.status_code) == (body[:60], status)
        assert len(response.json()["detail"]) < 200
    assert (
        client.post(f"{path}/turns", content=iter([b" " * 9000] * 2), headers=headers).status_code
        == 413
    )
    assert client.post(f"{path}/turns", content=b'{"text": "a"}').status_code == 415
    assert client.post(f"{path}/rating", json={"success": "no"}).status_code == 422
    assert client.get(path).json()["turns"] == []
    assert [say(client, path, "hello").json().get("done") for _ in range(3)] == [False, True, None]


def test_ids_are_long_and_nothing_lists_them_and_a_deleted_dialogue_leaves_no_bytes(serve, store):
    client = serve()
    path = begin(client)
    say(client, path, "my secret is xyzzyplugh")

    def is_on_disk():
        return any(b"xyzzyplugh" in file.read_bytes() for file in store.parent.iterdir())

    assert len(path.rpartition("/")[2]) == 32
    assert [client.get(p).status_code for p in ("/dialogues", "/dialogues/", "/dialogues/1")] == [
        405,
        404,
        404,
    ]
    assert is_on_disk()
    assert [client.delete(path).status_code, client.get(path).status_code] == [204, 404]
    assert not is_on_disk()


def test_other_sites_are_refused(serve):
    client = serve()
    for headers, status in (
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "other.example", "sec-fetch-site": "same-origin"}, 403),
        ({"origin": str(client.base_url).rstrip("/")}, 200),
    ):
        response = client.post("/dialogues", json={}, headers=headers)
        assert (headers, response.status_code) == (headers, status)
        assert "access-control-allow-origin" not in response.headers


def test_a_token_guards_every_call_and_a_rate_every_address(serve, monkeypatch):
    monkeypatch.setenv("DIALRL_TOKEN", TOKEN)
    client = serve()
    path = (
        "/dialogues/"
        + client.post("/dialogues", headers={"authorization": f"Bearer {TOKEN}"}).json()["id"]
    )
    for headers in ({}, {"authorization": f"Bearer {TOKEN[:-1]}"}):
        calls = (
            ("POST", "/dialogues"),
            ("GET", path),
            ("DELETE", path),
            ("POST", f"{path}/turns"),
            ("POST", f"{path}/rating"),
        )
        assert {client.request(*call, headers=headers).status_code for call in calls} == {401}

    client = serve(rate=1)
    assert any(client.get(path).status_code == 429 for _ in range(50))


def test_open_dialogues_go_on_after_a_restart_unless_their_policy_is_gone(serve, run, store):
    def acts(client, path, lines):
        return [say(client, path, line).json()["act"] for line in lines]

    client = serve(explore=1.0, store=store.with_name("other.db"))
    unbroken = acts(client, begin(client), LINES)
    client = serve(explore=1.0)
    path, other = begin(client), begin(client)
    before = acts(client, path, LINES[:2])
    assert before + acts(serve(), path, LINES[2:]) == unbroken

    client = serve(checkpoint=run / "checkpoints" / "seed1-last.msgpack")
    assert say(client, other, "hello").status_code == 410
    assert client.post(f"{other}/rating", json={"success": False}).status_code == 200


def test_stored_probabilities_are_the_frequencies_of_the_actions(serve, store):
    client = serve(explore=0.5)
    for _ in range(150):
        client.post(f"{begin(client)}/turns", json={"acts": [["inform(area=north)", 0.6]]})
    taken = Counter((turns[0].action, turns[0].probability) for _, _, turns in stored(store))
    assert len(taken) > 3
    assert sum(probability for _, probability in taken) == pytest.approx(1)
    assert all(abs(count / 150 - probability) < 0.1 for (_, probability), count in taken.items())


def test_mistakes_end_in_plain_lines_and_leave_no_store(dialrl, run, store, tmp_path, monkeypatch):
    monkeypatch.delenv("DIALRL_TOKEN", raising=False)
    (notes := tmp_path / "notes.txt").write_text("not a database, and not to be written over\n" * 9)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for setting, words in {
            "host=0.0.0.0": "needs a token",
            "token=short": "16 to 200",
            f"port={taken.getsockname()[1]}": "already in use",
            f"store={notes}": "is no store",
            f"checkpoint={run},{run}": "twice",
            f"checkpoint=[{run},{run}/checkpoints/seed0-last.msgpack]": "same weights",
            "noise=0.3": "real",
        }.items():
            given = {"checkpoint": run, "port": 0, "store": store} | dict([setting.split("=")])
            status, _, error = dialrl("serve", *(f"{key}={value}" for key, value in given.items()))
            assert (status, words in error, len(error.splitlines()) <= 2) == (1, True, True), error
    assert list(tmp_path.iterdir()) == [notes]
