"""Files that earlier releases wrote must keep opening, and keep their meaning.

Never write the files in stored/ again. When a format changes, raise its version, teach the reader
the old one, and add a run beside these. Each summary.json holds the command that made its run.
"""

import json
import shutil
from pathlib import Path

import pytest
from jax import lax

from dialrl.config.compose import compose
from dialrl.runs import checkpoints
from dialrl.runs.evaluate import score
from dialrl.runs.policies import load_policies, scores_of
from dialrl.runs.records import SCORES, find_runs, read_run
from dialrl.training.evaluate import evaluate
from dialrl.training.policies import Learned, Policy

STORED = Path(__file__).parent / "stored"
RUNS = find_runs(STORED)
TRAINED = [run for run in RUNS if (run / "checkpoints").exists()]


def name(run):
    return run.name


@pytest.mark.parametrize("run", RUNS, ids=name)
def test_a_stored_result_opens_in_todays_layout_with_all_that_it_held(run, small_run):
    then, now = json.loads((run / "summary.json").read_text()), read_run(run).summary
    assert read_run(small_run).summary.keys() - {"progress"} <= now.keys()
    for key in then.keys() - {"format", "intervals", "per_seed"}:
        assert now[key] == then[key], key
    for old, new in zip(then["per_seed"], now["per_seed"], strict=True):
        assert old.items() <= new.items()
        assert new["weights"] == old.get("weights")
    assert now["code"] == then.get("code")


def test_stored_tests_of_one_policy_are_known_for_what_they_are():
    once, twice = (read_run(STORED / f"format1_eval{end}").summary for end in ("", "_repeated"))
    assert [(e["train_seed"], e["test_seed"]) for e in once["per_seed"]] == [(0, 0)]
    assert [(e["train_seed"], e["test_seed"]) for e in twice["per_seed"]] == [(None, 0), (None, 1)]
    assert twice["intervals"]["over"] == "tests"
    assert read_run(STORED / "format1_ddqn").summary["intervals"]["over"] == "seeds"


def test_a_stored_run_on_a_changed_benchmark_is_not_labelled_as_the_benchmark(tmp_path):
    run = shutil.copytree(STORED / "format1_handcrafted", tmp_path / "run")
    config = (run / "config.yaml").read_text().replace("name: pydial", "name: env3")
    (run / "config.yaml").write_text(config)
    assert read_run(run).summary["sim"] == "env3[max_turns=20]"
    (run / "config.yaml").write_text(config.replace("max_turns: 20", "max_turns: 25"))
    assert read_run(run).summary["sim"] == "env3"


def test_a_stored_checkpoint_does_not_pass_on_the_paths_of_its_machine():
    config = checkpoints.first(STORED / "format1_slotq_table").config
    assert (config["domain"], config["out"]) == ("hotels.csv", None)


class OneOf(Policy):
    """Plays as one of several agents, so that the simulator is compiled once for them all."""

    policies: tuple[Learned, ...]
    which: int

    @property
    def views(self):
        return tuple(sorted({view for policy in self.policies for view in policy.views}))

    def blank_memory(self):
        return tuple(policy.blank_memory() for policy in self.policies)

    def choose(self, memories, observation, key):
        def branch(at, policy):
            def choose():
                action, memory, _ = policy.choose(memories[at], observation, key)
                return action, (*memories[:at], memory, *memories[at + 1 :]), None

            return choose

        return lax.switch(self.which, [branch(*each) for each in enumerate(self.policies)])


def assert_scores_alike(now, then):
    assert then["success"] > 0.5  # which weights that had lost their meaning would not reach
    # Another processor may round a close choice the other way.
    assert now["success"] == pytest.approx(then["success"], abs=0.03)
    assert now["turns"] == pytest.approx(then["turns"], rel=0.03)


@pytest.mark.parametrize(
    ("domain", "count"),
    [
        ("restaurants", 12),
        pytest.param("movies", 2, marks=pytest.mark.slow),
        pytest.param("hotels", 1, marks=pytest.mark.slow),
    ],
)
def test_the_stored_weights_of_every_agent_still_earn_their_stored_scores(domain, count):
    found = []
    for run in map(read_run, TRAINED):
        if run.summary["domain"]["name"] == domain and run.summary["training"]:
            loaded = load_policies(compose("eval", {"checkpoint": run.folder}), whole_run=True)
            assert loaded[0].simulator.domain.digest == run.summary["domain"]["hash"]
            found += [(run, *pair) for pair in zip(loaded, run.summary["per_seed"], strict=True)]
    assert len(found) == count
    policies = tuple(loaded.policy for _, loaded, _ in found)
    for which, (run, loaded, then) in enumerate(found):
        dialogues, seed = run.summary["test_dialogues"], then["test_seed"]
        outcome = evaluate(loaded.simulator, OneOf(policies, which), dialogues, seed)
        assert_scores_alike(scores_of(outcome), then)


def test_a_stored_checkpoint_of_a_fixed_policy_scores_exactly_as_it_did():
    run = STORED / "format1_sweep" / "1_noise-0.15"
    now, then = score(compose("eval", {"checkpoint": run, "dialogues": 300})), read_run(run).summary
    assert [now[name] for name in SCORES] == [then[name] for name in SCORES]


@pytest.mark.slow
def test_a_stored_eval_can_be_repeated_and_now_tells_where_its_policy_came_from():
    run = STORED / "format1_tracer"
    now = score(compose("eval", {"checkpoint": run, "noise": 0.3, "dialogues": 300}))
    assert_scores_alike(now, read_run(STORED / "format1_eval").summary)
    assert (now["train_task"]["noise"], now["test_task"]["noise"]) == (0.15, 0.3)
    assert now["training"] == read_run(run).summary["training"]
    assert now["train_task"]["domain"] == now["domain"]
