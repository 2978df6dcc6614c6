"""`dialrl train init=RUN logs=STORE`."""

import shutil

import numpy as np
import pytest

from dialrl import api
from dialrl.analysis.report import report
from dialrl.config.compose import compose
from dialrl.demos.ratings import read_rated
from dialrl.errors import UserError
from dialrl.runs.policies import load_policies
from tests.serve.test_calls import begin, stored
from tests.serve.test_store import FORMAT_1, sql

OPENING = [["inform(area=north)", 0.6], ["inform(area=south)", 0.3]]
QUICK = {"train.test_dialogues": 10, "cores": 1}


@pytest.mark.parametrize(
    "algo", ["slotq", *(pytest.param(a, marks=pytest.mark.slow) for a in ("tracer", "dqn"))]
)
def test_a_policy_comes_to_do_what_was_rated_well(serve, run, store, tmp_path, algo):
    """The users like one first question only. slotq talks to them, whichever agent then learns."""
    client, liked = serve(explore=1.0), ("confirm_area", "select_area")
    for _ in range(150):
        client.post(f"{begin(client)}/turns", json={"acts": OPENING})
    serve.stop()
    if algo != "slotq":
        run = api.train({**QUICK, "train.dialogues": 0}, algo=algo, out=tmp_path / "start").folder

    for action in liked:
        client = serve(store=(rated := shutil.copy(store, tmp_path / f"{action}.db")))
        for dialogue, _, turns in stored(store):
            client.post(
                f"/dialogues/{dialogue.id}/rating", json={"success": turns[0].action == action}
            )
        settings = {**QUICK, "offline.epochs": 100}
        learned = api.train(settings, init=run, logs=rated, out=tmp_path / action)

        client = serve(checkpoint=learned.folder, store=tmp_path / "later.db")
        act = client.post(f"{begin(client)}/turns", json={"acts": OPENING}).json()["act"]
        assert act.startswith(f"{action.partition('_')[0]}(area=")


def test_views_that_were_not_logged_are_worked_out_as_they_would_have_been(serve, run, store):
    client = serve(explore=0.5)
    for _ in range(5):
        path = begin(client)
        for turn in (OPENING, [["inform(food=greek)", 1]], [["confirm(pricerange=cheap)", 0.7]]):
            client.post(f"{path}/turns", json={"acts": turn})
        client.post(f"{path}/turns", json={"text": "start over"})
        client.post(f"{path}/turns", json={"acts": OPENING})
        client.post(f"{path}/rating", json={"success": True})
    serve.stop()
    config = compose("train", {"init": run, "logs": store})
    loaded = load_policies(compose("eval", {"checkpoint": run}))[0]

    def read():
        return read_rated(store, config, loaded.simulator, loaded.policy.views).turns.observation

    logged = read().views
    sql(store, "UPDATE policies SET layout = replace(layout, '\"goal_', '\"unknown_')")
    for name, replayed in read().views.items():
        assert len(replayed) == 20
        np.testing.assert_allclose(replayed, logged[name], atol=1e-4, err_msg=name)


def test_a_run_from_logs_says_so_and_only_its_ratings_and_start_decide_it(run, store, tmp_path):
    def learn(name, **more):
        return api.train({**QUICK, **more}, init=run, logs=store, out=tmp_path / "runs" / name)

    def weights(record):
        return record.summary["per_seed"][0]["weights"]

    shutil.copy(FORMAT_1, store)
    first, other_users = (
        learn("first"),
        learn("other", **{"sim.patience": 2, "train.test_every": 2}),
    )
    as_failed = learn("as_failed", **{"offline.unrated": "failed"})
    sql(store, "UPDATE dialogues SET rating = 0 WHERE rating IS NULL")
    failed = learn("failed")
    sql(store, "UPDATE dialogues SET rating = 1")
    happy = learn("happy")
    simulated = {**QUICK, "train.dialogues": 0}
    api.train(simulated, init=run, out=tmp_path / "runs" / "simulated")

    assert weights(first) == weights(other_users)
    assert weights(as_failed) == weights(failed)
    assert len(set(map(weights, (first, failed, happy)))) == 3
    assert first.summary["train_task"] is first.summary["train_noise"] is None
    tested = api.evaluate(checkpoint=first.folder, dialogues=10)
    assert tested["training"]["logs"]["name"] == first.summary["logs"]["digest"]
    names = [
        row[0]
        for row in report(
            *(tmp_path / "runs" / n for n in ("first", "happy", "simulated"))
        ).table.rows
    ]
    assert sorted("logs=" in name for name in set(names)) == [False, True, True]
    with pytest.raises(UserError, match="ratings in its logs= have changed"):
        api.train(resume=first.folder)
    assert weights(api.train(resume=happy.folder)) == weights(happy)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"init": None}, "Add init=RUN"),
        ({"logs": "absent.db"}, "no store at"),
        ({"algo.learning_rate": 0.1}, "keys of `offline`"),
        ({"train.noise_range": [0, 0.3]}, "would do nothing"),
        ({"logs": None, "offline.epochs": 3}, "would do nothing"),
    ],
)
def test_settings_that_cannot_work_are_refused(run, tmp_path, settings, words):
    with pytest.raises(UserError, match=words):
        api.train({"init": run, "logs": FORMAT_1, "out": tmp_path / "out", **settings})
    assert not any(tmp_path.iterdir())
