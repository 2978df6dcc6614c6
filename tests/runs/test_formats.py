"""Files that earlier releases wrote must keep opening, and keep their meaning.

Never write the files in stored/ again. When a format changes, raise its version, teach the reader
the old one, and add a run beside these. Each summary.json holds the command that made its run.
"""

from pathlib import Path

import pytest

from dialrl.analysis.results import group
from dialrl.config.compose import compose
from dialrl.runs.evaluate import score
from dialrl.runs.records import find_runs, read_run

STORED = Path(__file__).parent / "stored"
RUNS = [run for run in find_runs(STORED) if (run / "checkpoints").exists()]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_a_stored_checkpoint_still_earns_its_stored_score(run):
    then = read_run(run).summary
    now = score(compose("eval", {"checkpoint": run, "dialogues": then["test_dialogues"]}))
    assert then["success"] > 0.5  # which weights that had lost their meaning would not reach
    assert now["domain"] == then["domain"]
    # Another processor may round a close choice the other way.
    assert now["success"] == pytest.approx(then["success"], abs=0.03)
    assert now["turns"] == pytest.approx(then["turns"], rel=0.03)


def test_stored_results_still_reach_a_report():
    results = group([read_run(run) for run in RUNS])
    assert {result.settings["sim"] for result in results} == {"pydial", "tcbot"}
    for result in results:
        assert result.final("reward").mean == result.runs[0].summary["reward"]
