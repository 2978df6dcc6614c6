"""A user trial and its report."""

import csv
import json
import re
from os.path import relpath

from tests.serve.test_calls import say, stored


def test_users_are_shared_out_unseen_and_the_report_counts_each_policy(serve, dialrl, run, store):
    files = [run / "checkpoints" / f"seed{seed}-last.msgpack" for seed in (0, 1)]
    client, seen, plans = serve(checkpoint=",".join(map(str, files)), cards="true"), [], []
    for number in range(36):
        opening = client.post("/dialogues").json()
        path, plan = (
            f"/dialogues/{opening['id']}",
            ("obeys", "forgets to ask", "leaves")[number % 3],
        )
        wishes, asks = re.fullmatch(
            r"Find any (.*?)\.(?: Ask for its (.*)\.)?", opening["card"]
        ).groups()
        lines = ["hello"] if plan == "leaves" else [f"show me a {wishes}"]
        lines += [f"what is its {asks}?"] * bool(asks and plan == "obeys")
        seen += [say(client, path, line).json() for line in lines]
        plans.append((plan, len(lines), plan == "obeys" or (plan != "leaves" and not asks)))
        seen.append(client.get(path).json())
    # Here the first policy's users are always content, and the second's never.
    dialogues = stored(store)
    for (dialogue, policy, _), (plan, *_) in zip(dialogues, plans, strict=True):
        if plan != "leaves":
            client.post(
                f"/dialogues/{dialogue.id}/rating", json={"success": "seed0" in policy.name}
            )
    status, out, _ = dialrl("report", store)

    assert [turns[-1].card["met"] for _, _, turns in dialogues] == [met for *_, met in plans]
    assert not any(
        policy.digest in (shown := json.dumps(seen)) or "seed0" in shown
        for _, policy, _ in dialogues
    )
    with (store.with_name("talks-report") / "table.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["policy"], float(row["rated_success"])) for row in rows] == [
        (relpath(files[0]), 1),
        (relpath(files[1]), 0),
    ]
    for row in rows:
        own = [
            plan
            for plan, (_, policy, _) in zip(plans, dialogues, strict=True)
            if policy.name == row["policy"]
        ]
        kinds, turns, met = zip(*own, strict=True)
        assert int(row["dialogues"]) == len(own) > 9
        assert int(row["abandoned"]) == len(own) - int(row["rated"]) == kinds.count("leaves")
        assert [float(row["turns"]), float(row["card_success"])] == [
            round(sum(x) / len(own), 6) for x in (turns, met)
        ]
    assert status == 0
    assert re.search(r"Rated success of \S+seed1\S+ against \S+: -1.000, a clear difference", out)
    assert re.search(r"Turns of .* may be chance", out)

    client = serve()  # the first policy again, but alone: these users were not shared out
    say(client, f"/dialogues/{client.post('/dialogues').json()['id']}", "hello")
    out = dialrl("report", store).out
    assert "only within a trial" in out
    assert out.count("Rated success of") == 1
