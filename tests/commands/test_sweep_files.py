"""A sweep's folder is data, and its jobs answer signals one by one. Training is left out here."""

import json
import random
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from submitit.core import job_environment, utils

from dialrl.runs.listener import Stopped
from dialrl.sweeps import jobs, launch, plan

HOTELS = Path(__file__).parents[2] / "examples/hotels.csv"


@pytest.fixture
def trained(tmp_path, monkeypatch):
    """The configs that would have been trained."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "_free_memory", lambda *_: None)
    configs = []
    monkeypatch.setattr(jobs, "train", lambda config, **_: configs.append(config))
    return configs


@pytest.fixture
def stored(dialrl, trained):
    """What sweep/sweep.json holds, with both of its jobs still to run."""
    dialrl("train", "-m", "seed=0,1", "out=sweep")
    trained.clear()
    return json.loads(Path("sweep/sweep.json").read_text())


def resume(dialrl, content, *words):
    Path("sweep/sweep.json").write_text(json.dumps(content))
    return dialrl("train", "resume=sweep", *words)


@pytest.mark.parametrize(
    "setting",
    [
        {"+hydra.launcher.x": "{_target_:os.mkdir,_args_:[made]}"},
        {"hydra.launcher._target_": "os.mkdir"},
        {"hydra.launcher.n_jobs": "${oc.env:HOME}"},
        {"hydra.launcher.setup": "['mkdir made']"},
        {"hydra.launcher.submitit_folder": "made"},
        {"hydra.launcher.partition": "cpu\nmkdir made"},
        {"+hydra.job.env_set.PYTHONPATH": "made"},
    ],
)
def test_a_stored_launcher_setting_never_runs_code(dialrl, stored, trained, setting):
    status, _, err = resume(dialrl, stored | {"launcher": setting})
    assert (status, trained, "Type that setting yourself" in err) == (1, [], True)
    resume(dialrl, stored | {"launcher": setting}, "hydra/launcher=basic")
    assert len(trained) == 2
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "hydra",
    [
        "{launcher: {x: {_target_: os.mkdir, _args_: [made]}}}",
        "{launcher: {x: [{_target_: os.mkdir, _args_: [made]}]}}",
        "{callbacks: {x: {_target_: os.mkdir, _args_: [made]}}}",
    ],
)
def test_an_experiment_never_runs_code_through_hydra(dialrl, trained, hydra):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/odd.yaml").write_text(f"# @package _global_\nhydra: {hydra}")
    status, _, err = dialrl("train", "+experiment=odd", "--config-dir", "mine")
    assert (status, len(err.splitlines()), trained) == (1, 1, [])
    assert [path.name for path in Path().iterdir()] == ["mine"]


@pytest.mark.parametrize("folder", ["../escaped", "/tmp", "0_x/../..", ".", "1_seed-1", "0_link"])
def test_a_job_stays_within_its_own_folder(dialrl, stored, trained, folder):
    Path("sweep/0_link").symlink_to("..")
    stored["jobs"][0]["folder"] = folder
    assert (resume(dialrl, stored).status, trained) == (1, [])


def test_a_stored_job_is_checked_again(dialrl, stored, trained):
    stored["jobs"][1]["config"]["algo"]["hidden"] = [10**9]
    assert "algo.hidden" in resume(dialrl, stored).err
    assert not trained


def test_no_sweep_file_gives_a_traceback_or_an_escape(dialrl, stored, trained):
    draw = random.Random(0)
    junk = [None, [], {}, -1, 1e99, True, "", "\x1b[2J", "${x}", [[]], {"a": {"b": 1}}, "\udcff"]
    for _ in range(30):
        content = place = json.loads(json.dumps(stored))
        key = draw.choice([*place, *["jobs"] * 20])
        while isinstance(place[key], dict | list) and place[key] and draw.random() < 0.9:
            place = place[key]
            keys = list(place) if isinstance(place, dict) else range(len(place))
            key = draw.choice([*keys, *["config"] * 9 * ("config" in keys)])
        if draw.random() < 0.2:
            del place[key]
        else:
            place[key] = draw.choice(junk)
        _, out, err = resume(dialrl, content)
        assert "Traceback" not in err, content
        assert "\x1b" not in out + err


def test_a_damaged_trial_is_left_out(tmp_path):
    sound = plan.Job("1", {}, None, "A mistake.")
    contents = ["[", "[]", json.dumps(sound._replace(folder="../x")._asdict())]
    for number, content in enumerate([*contents, json.dumps(sound._asdict())]):
        (tmp_path / f"{number}.trial.json").write_text(content)
    assert launch.trials(tmp_path) == [sound]


def test_jobs_never_train_on_two_versions_of_a_table(dialrl, trained, monkeypatch):
    table = Path(shutil.copy(HOTELS, "hotels.csv"))

    def train_then_edit(config, **_):
        trained.append(config)
        table.write_text("".join(HOTELS.read_text().splitlines(keepends=True)[:-3]))

    monkeypatch.setattr(jobs, "train", train_then_edit)
    for words in (["-m", "seed=0,1", "domain=hotels.csv", "out=sweep"], ["resume=sweep"]):
        assert "hotels.csv has changed since the sweep began" in dialrl("train", *words).err
        assert len(trained) == 1


@pytest.mark.parametrize(
    ("signals", "saves", "requeues"),
    [
        ([signal.SIGUSR2], 1, 1),  # time is nearly up
        ([signal.SIGCONT, signal.SIGTERM, signal.SIGUSR2], 2, 1),  # pre-empted, with a grace time
        ([signal.SIGCONT, signal.SIGTERM], 1, 0),  # Slurm itself requeues it, or kills it
    ],
)
def test_slurms_signals_save_and_requeue_one_job_alone(
    stored, monkeypatch, signals, saves, requeues
):
    folder, to_send, events = Path("sweep").absolute(), list(signals), []

    def train(config, stop, **_):
        while to_send:
            signal.raise_signal(to_send.pop(0))
            if stop():
                events.append("save")
                raise Stopped(folder)
        events.append("finish")

    def submitted():
        worker = jobs.Worker("train", "", folder, "SlurmLauncher", None, None, str(Path.cwd()), 0)
        worker.run_sent(0, [json.dumps(stored["jobs"][0])])

    monkeypatch.setattr(jobs, "train", train)
    slurm = SimpleNamespace(global_rank=0, _requeue=lambda _: events.append("requeue"))
    slurm._usr_sig = job_environment.JobEnvironment._usr_sig
    submission = utils.DelayedSubmission(submitted)
    submission.set_timeout(60, 3)
    before = {n: signal.getsignal(n) for n in (signal.SIGCONT, signal.SIGTERM, signal.SIGUSR2)}
    job_environment.JobEnvironment._handle_signals(slurm, None, submission)
    try:
        submitted()
    except SystemExit:
        events.append("exit")
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    assert events == ["save"] * saves + (["requeue", "exit"] if requeues else ["finish"])
    assert not (folder / jobs.STOP_FLAG).exists()  # which would stop the other jobs


def test_a_cancelled_slurm_job_does_not_end_the_wait_for_the_others(dialrl, trained, monkeypatch):
    def submit(launcher, *_):
        for job in ("7_0", "7_1"):
            Path("ids", job).mkdir(parents=True)
            Path("ids", job, f"{job}_submitted.pkl").touch()
        raise utils.UncompletedJobError("Job 7_0 was cancelled.")

    awaited = []
    monkeypatch.setattr(launch.Launcher, "launch", submit)
    monkeypatch.setattr("submitit.SlurmJob.wait", lambda job: awaited.append(job.job_id))
    slurm = "hydra/launcher=submitit_slurm", "hydra.launcher.submitit_folder=ids/%j"
    assert "7_0 was cancelled" in dialrl("train", "-m", "seed=0,1", *slurm).err
    assert sorted(awaited) == ["7_0", "7_1"]


def test_a_job_that_times_out_on_slurm_may_be_requeued():
    launcher = launch.open_launcher("train", {"hydra/launcher": "submitit_slurm"}, plan.Presets())
    assert launcher._config.hydra.launcher.max_num_timeout == 100


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize(
    "words",
    ["train seed=0,1", "eval algo=random seed=0,1", "train hydra/sweeper=optuna seed=range(9)"],
)
def test_a_stopped_sweep_exits_with_its_signal(dialrl, trained, monkeypatch, words, number):
    for name in ("train", "score"):
        monkeypatch.setattr(jobs, name, lambda *_, **__: signal.raise_signal(number))
    assert dialrl(*words.split(), "-m").status == 128 + number
