"""The tutorial's commands as written, then the API and chat on the policy that they train.

These share a file so that they share its compiled programs.
"""

import contextlib
import io
import json
import re
import resource
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import pytest

from dialrl import api, cli
from dialrl.acts import format_act
from dialrl.commands.chat import _append
from dialrl.config.compose import compose
from dialrl.demos import jsonl
from dialrl.runs.policies import load_policies
from dialrl.runs.records import read_summary
from dialrl.training.evaluate import transcribe_tests
from scripts.serve_users import Client, serving

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_shell(block):
    """A `dialrl` command a line; the last may be fed by a here-document."""
    commands, _, typed = block.partition(" <<EOF\n")
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as out:
        patch.setattr("sys.stdin", io.StringIO(typed.removesuffix("EOF\n")))
        for line in commands.splitlines():
            program, *words = shlex.split(line, comments=True)
            if program == "cp":
                shutil.copy(ROOT / words[0], words[1])
            else:
                assert (program, cli.main(words)) == ("dialrl", 0)
    return out.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("tutorial")):
        yield Path.cwd()


@pytest.fixture(scope="module")
def printed(folder):
    text = "".join(map(run_shell, blocks("tutorial.md", "sh")[:-2]))
    assert (folder / "hotels.csv").read_bytes() == (ROOT / "examples/hotels.csv").read_bytes()
    (folder / "hotels.csv").unlink()  # all that follows must work without the table
    return text


@pytest.fixture(scope="module")
def run(folder, printed):
    return folder / "outputs" / "hotels"


@pytest.fixture(scope="module")
def assistant(run):
    return api.load(run)


@pytest.fixture
def chat(dialrl, run, monkeypatch):
    def talk(typed, *settings):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))
        return dialrl("chat", f"checkpoint={run}", *settings)

    return talk


def test_the_tutorial_goes_from_a_table_to_a_good_policy_and_a_phone_number(printed, run):
    assert "under 60, 60 to 100" in printed
    assert re.search(r"noise=0.15 +success 0\.\d+", printed)
    assert json.loads((run / "summary.json").read_text())["success"] >= 0.9
    name, phone = re.search(r"The phone number of (.*) is (.*)\.", printed).groups()
    table = (ROOT / "examples/hotels.csv").read_text()
    assert re.search(rf"^{name},\w+,Centre,.*,yes,{phone},", table, re.MULTILINE)


@pytest.mark.slow
def test_the_tutorial_goes_on_to_serve_rate_and_learn(run):
    serve, learn = blocks("tutorial.md", "sh")[-2:]
    assert serve.startswith("dialrl serve ")
    with serving(*serve.split()[2:]) as url:
        post = Client(url).post
        path = f"/dialogues/{post('/dialogues', {})['id']}"
        for line in ("a guest house under 90", "show me one", "thanks, bye"):
            post(f"{path}/turns", {"text": line})
        post(f"{path}/rating", {"success": True})

    assert re.search(r"outputs/hotels, explore=0.2 +1 +1 +0 +1.000", run_shell(learn))
    before, after = (read_summary(each) for each in (run, run.with_name("hotels2")))
    assert (after["dialogues"], after["logs"]["successes"]) == (1, 1)
    assert after["success"] >= 0.9
    assert after["per_seed"][0]["weights"] != before["per_seed"][0]["weights"]


def test_given_the_same_user_acts_the_api_says_what_the_evaluator_said(run, assistant):
    subject, count = load_policies(compose("eval", {"checkpoint": run}))[0], 30
    codec = subject.simulator.codec
    played = transcribe_tests(subject.simulator, subject.policy, count, seed=7)
    dialogues = [assistant.start(seed=7, number=number) for number in range(count)]

    actions = set()
    for step, number in zip(*played.dialogues.mask.T.nonzero(), strict=True):  # interleaved
        heard, act = jax.tree.map(
            lambda leaf, at=(number, step): leaf[at], (played.states.heard, played.acts)
        )
        n_best = [(api.Act(kind, tuple(pairs)), p) for kind, pairs, p in codec.read_nbest(heard)]
        reply = dialogues[number].respond(n_best)

        assert reply.action == subject.simulator.spec.action_names[act.action]
        assert (reply.kind, list(reply.slots), list(reply.excluded)) == codec.read_system(act)
        actions.add(reply.action)
    assert len(actions) >= 6


def test_a_denied_condition_gives_way_to_its_correction(assistant):
    dialogue = assistant.start()
    dialogue.respond("inform(area!=north)")
    dialogue.respond("deny(area!=north, area=north)")
    assert dialogue.turns[-1].user[0].act.slots[-1] == ("area", "north")
    assert len(dialogue.turns[-1].user[0].act.slots) == 2


@pytest.mark.parametrize(
    "n_best",
    [
        [("inform(Area=OLD TOWN, price=80)", 0.75), ("inform(area=north)", 0.25)],
        [
            {"act": "inform", "slots": {"area": "old town", "price": 80}, "p": 0.75},
            {"act": "inform", "slots": [["area", "north"]], "p": 0.25},
        ],
        [("inform(area=old town, price_range=60 to 100)", 0.75), ("inform(area=north)", 0.25)],
    ],
)
def test_confidences_reach_the_tracker_in_every_form(assistant, n_best):
    dialogue = assistant.start()
    dialogue.respond(n_best)

    believed = {slot: values for slot, values in dialogue.belief().items() if values}
    assert believed == {
        "area": {"old town": 0.75, "north": 0.25},
        "price_range": {"60 to 100": 0.75},
    }
    cells = assistant.domain.cells
    rows = zip(cells["name"], cells["area"], map(float, cells["price"]), strict=True)
    assert dialogue.matches() == [n for n, a, p in rows if a == "Old Town" and 60 <= p < 100]


@pytest.mark.parametrize(
    ("n_best", "cause"),
    [
        ("inform(area=nrth)", "Did you mean north"),
        ("inform(colour=red)", "no slot 'colour'"),
        ("order(area=north)", "no act 'order'"),
        ("north", "Cannot read 'north'"),
        ([("ack()", 0.7), ("bye()", 0.7)], "add up to 1.4"),
        ([("ack()", float("nan"))], "between 0 and 1"),
        ([{"act": "ack", "score": 1}], "not score"),
        (None, "wrong form"),
    ],
)
def test_a_faulty_turn_is_refused_and_changes_nothing(assistant, n_best, cause):
    dialogue = assistant.start()
    with pytest.raises(api.UserError, match=cause):
        dialogue.respond(n_best)

    assert not dialogue.turns
    assert not any(dialogue.belief().values())


def test_unknown_words_can_be_skipped(assistant):
    dialogue = assistant.start()
    dialogue.respond("inform(area=mars, stars=4)", skip_unknown=True)

    assert (dialogue.belief()["area"], dialogue.belief()["stars"]) == ({}, {"4": 1})


def test_dialogues_on_many_threads_do_not_mix(assistant):
    def talk(area):
        dialogue = assistant.start()
        for act in (f"inform(area={area})", "inform(parking=yes)"):
            dialogue.respond(act)
        return dialogue.belief()["area"]

    areas = assistant.domain.informable["area"] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(talk, areas)) == [{area: 1} for area in areas]


def test_training_and_evaluation_can_be_called_from_python(run, folder, capsys):
    summary = api.evaluate(checkpoint=run, dialogues=600)
    assert summary["success"] == json.loads((run / "summary.json").read_text())["success"]

    table = ROOT / "examples/hotels.csv"
    short = api.train({"train.dialogues": 0}, algo="handcrafted", domain=table, out=folder / "h")
    longer = api.train({"train.dialogues": 200}, resume=short.folder)
    assert [row["dialogues"] for row in longer.metrics] == [0, 200]
    assert capsys.readouterr().out == ""
    with pytest.raises(api.UserError, match="about simulated users"):
        api.load(run, noise=0.3)


def test_chat_survives_empty_lines_nonsense_and_the_end_of_input(chat):
    typed = b"\n  \n\xff\xfe\x1b[2J\nfoo(\ninform(area=mars)\n/what\n" + b"north " * 5000 + b"\nhm"
    finished = chat(typed)

    assert (finished.status, finished.err) == (0, "")
    assert finished.out.count("did not understand") == 3
    assert "more than 5,000 characters" in finished.out
    assert "has no area 'mars'" in finished.out
    assert "\x1b" not in finished.out
    assert chat(b"").status == 0


def test_chat_explains_itself_and_adds_each_dialogue_to_a_file(chat, folder):
    typed = b"near the harbuor\nbye\ninform(stars=2)\n"
    finished = chat(typed, "explain=true", f"save={folder / 'mine.jsonl'}")

    assert "belief  area: harbour 0.86" in finished.out
    first, second = jsonl.read(folder / "mine.jsonl")
    assert [turn.user[0].act.kind for turn in first.turns] == ["inform", "bye"]
    assert f"action  {second.turns[0].action}, as {second.turns[0].system.kind}(" in finished.out


def test_chat_never_adds_to_a_file_of_another_kind(chat, folder):
    table = folder / "table.jsonl"
    table.write_text('{"name": "Inn"}\n')

    assert chat(b"north\n", f"save={table}").status == 1
    assert table.read_text() == '{"name": "Inn"}\n'


def test_chat_saves_conditions_and_a_full_disk_leaves_the_file_whole(chat, folder):
    path, typed = folder / "full.jsonl", b"under 90, not north\nstart over\n" * 2
    assert chat(typed, f"save={path}").status == 0
    whole, records = path.read_bytes(), list(jsonl.read(path))
    said = [format_act(record.turns[0].user[0].act) for record in records]
    assert said == ["inform(price<90, area!=north)"] * 2

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) + 20, limits[1]))
    try:
        with pytest.raises(api.UserError, match="The file is as it was"):
            _append(path, records[0])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == whole


def test_chat_takes_templates_and_synonyms_that_were_added_after_training(chat, folder):
    settings, templates = folder / "hotels.domain.yaml", folder / "words.yaml"
    before = settings.read_text()
    settings.write_text("synonyms: {Area: {Harbour: [quayside]}}")
    templates.write_text("offer: '{name} is in the {Area}.'")
    finished = chat(b"the cheapest quayside\n", f"templates={templates}")
    settings.write_text(before)

    assert "is in the Harbour." in finished.out


def test_a_trained_policy_answers_about_a_named_row_and_does_not_repeat_an_offer(assistant):
    dialogue = assistant.start()

    assert dialogue.say("what's the price of Gullwood Lodge?").text.endswith("is 178.50.")
    assert dialogue.say("show me a hostel").rows
    assert (dialogue.say("yes").kind, dialogue.say("thanks").rows) == ("reqmore", [])


@pytest.mark.parametrize(
    ("act", "fits"),
    [
        ("inform(area!=north)", lambda row: row["Area"] != "North"),
        ("inform(price>=70, price<83.5)", lambda row: 70 <= float(row["Price"]) < 83.5),
        ("inform(postcode=01041)", lambda row: row["Postcode"] == "01041"),
    ],
)
def test_acts_can_hold_conditions_on_any_column(assistant, act, fits):
    dialogue, rows = assistant.start(), list(map(assistant.domain.row, range(120)))
    reply = dialogue.respond(act)
    for _ in range(10):
        if reply.kind != "inform":
            reply = dialogue.respond("inform(=dontcare)" if reply.kind == "request" else "affirm()")

    assert list(map(fits, reply.rows)) == [True]
    assert dialogue.matches() == [row["Name"] for row in rows if fits(row)]
    restored = assistant.restore(json.loads(json.dumps(dialogue.to_plain())))
    assert restored.say("the cheapest") == dialogue.say("the cheapest")


def test_a_policy_works_on_an_updated_table(run, assistant, tmp_path):
    table = tmp_path / "newer.csv"
    added = "Zephyr Inn,hotel,Uplands,5,9.00,yes,01632 960999,01099\n"
    table.write_text((ROOT / "examples/hotels.csv").read_text() + added)
    newer = api.load(run, domain=table)

    assert newer.domain.ranges == assistant.domain.ranges
    assert newer.start().say("in the uplands").rows[0]["Name"] == "Zephyr Inn"


@pytest.mark.slow
def test_a_checkpoint_of_the_first_release_keeps_exact_wishes():
    dialogue = api.load(ROOT / "tests/runs/stored/format1_slotq_table").start()
    reply = dialogue.say("under 75, not in the north")
    for _ in range(5):
        reply = reply if reply.rows else dialogue.say("any")

    (row,) = reply.rows
    assert float(row["price"]) < 75
    assert row["area"] != "North"
