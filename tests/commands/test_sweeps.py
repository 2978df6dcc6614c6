import os
import re
import signal

import pytest
import submitit  # noqa: F401  (imported within a test, it would close pytest's stderr)
import yaml

from dialrl.analysis.naming import group
from dialrl.backend import programs
from dialrl.runs.folders import locked
from dialrl.runs.records import find_runs, read_run, read_summary
from dialrl.sweeps import jobs
from tests.runs import small


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_a_job_learns_exactly_what_it_would_alone(dialrl, small_run, tmp_path, launcher):
    out = tmp_path / "a b,é=c"
    words = small.words({"seeds": 1, "seed": "0,1", "hydra/launcher": launcher, "out": out})
    assert dialrl("train", *words, "-m").status == 0
    learned = [small.learned(run) for run in find_runs(out)]
    assert learned == [small.learned(small_run, seed) for seed in (0, 1)]
    assert list(tmp_path.iterdir()) == [out]


def test_failed_jobs_are_named_and_do_not_stop_the_rest(dialrl, tmp_path):
    words = small.words({"algo.learning_rate": "-1,1e30,0.001", "seeds": 1, "out": tmp_path})
    status, out, err = dialrl("train", "-m", *words)
    assert status == 1
    assert "Failed: algo.learning_rate=-1: " in err
    assert "no longer finite" in err
    assert len(re.findall(r"\bfailed\b", out)) == 4  # as each ends, and in the table
    assert [read_summary(run)["finished"] for run in find_runs(tmp_path)] == [False, True]


def test_an_interrupted_sweep_goes_on_without_repeating_a_job(
    dialrl, small_run, tmp_path, monkeypatch
):
    real, started = jobs.train, []

    def interrupt_the_second(config, **options):
        started.append(config["seed"])
        if len(started) == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return real(config, **options)

    monkeypatch.setattr(jobs, "train", interrupt_the_second)
    words = small.words({"seeds": 1, "seed": "0,1,2", "out": tmp_path})
    status, out, _ = dialrl("train", "-m", *words)
    assert (status, started) == (130, [0, 1])
    assert out.endswith(f"dialrl train resume={tmp_path}\n")
    untouched = read_summary(find_runs(tmp_path)[0])

    assert dialrl("train", f"resume={tmp_path}").status == 0
    first, second, _ = find_runs(tmp_path)
    assert (started, read_summary(first)) == ([0, 1, 2], untouched)
    assert small.learned(second) == small.learned(small_run, seed=1)


def test_programs_are_unloaded_only_before_a_job_that_cannot_use_them(
    dialrl, tmp_path, monkeypatch
):
    events = []
    monkeypatch.setattr(jobs, "train", lambda config, **_: events.append(config["noise"]))
    monkeypatch.setattr(programs, "unload_programs", lambda: events.append("unload"))
    dialrl("train", "-m", "algo=dqn,tracer", "noise=0,0.5", f"out={tmp_path}")
    assert events == [0, 0.5, "unload", 0, 0.5]


def test_the_workers_of_a_killed_sweep_let_go_of_their_runs(tmp_path):
    endless = {"seeds": 1, "seed": "0,1", "train.dialogues": 10**8, "train.test_every": 10**8}
    joblib = {"hydra/launcher": "joblib", "hydra.launcher.n_jobs": 2, "out": tmp_path}
    process = small.spawn("train", "-m", *small.words(endless | joblib))
    small.wait_for(process, tmp_path, "0_*/summary.json")
    process.kill()
    process.communicate(timeout=120)  # the workers share its output, which ends with the last
    with locked(tmp_path / "0_seed-0"):
        assert not read_summary(tmp_path / "0_seed-0")["finished"]


def test_eval_sweeps_over_checkpoints_and_error_rates(dialrl, small_run, tmp_path):
    files = ",".join(str(path) for path in sorted(small_run.glob("checkpoints/*-last*")))
    status, _, _ = dialrl("eval", "-m", f"checkpoint={files}", "noise=0,0.5", f"out={tmp_path}")
    scored = [(s["seeds"], s["test_noise"]) for s in map(read_summary, find_runs(tmp_path))]
    assert (status, scored) == (0, [([0], 0), ([0], 0.5), ([1], 0), ([1], 0.5)])
    results = group([read_run(run) for run in find_runs(tmp_path)])
    assert len(results) == 2  # the files are two seeds of one run, so each error rate pools them


def test_optuna_seeks_the_highest_reward(dialrl, tmp_path):
    search = {"hydra/sweeper": "optuna", "hydra.sweeper.n_trials": 3, "out": tmp_path}
    rates = {"algo.learning_rate": "tag(log,interval(0.0001,0.1))", "train.dialogues": 10}
    assert dialrl("train", "-m", *small.words(search | rates)).status == 0
    runs = [read_run(run) for run in find_runs(tmp_path)]
    best = yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())
    assert len({run.config["algo"]["learning_rate"] for run in runs}) == 3
    assert best["best_value"] == max(run.summary["reward"] for run in runs)


def test_an_experiment_runs_its_series_and_draws_them(dialrl, tmp_path):
    (tmp_path / "conf/experiment").mkdir(parents=True)
    (tmp_path / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\nexperiment: {title: Mine, sweeps: ['noise=0,0.1', noise=0.3]}"
    )
    words = small.words({"seeds": 1, "+experiment": "mine", "out": tmp_path / "out"})
    assert dialrl("train", *words, "--config-dir", tmp_path / "conf").status == 0
    assert [read_summary(run)["test_noise"] for run in find_runs(tmp_path / "out")] == [0, 0.1, 0.3]
    assert list(tmp_path.glob("out/report/*.png"))
