"""Draw every figure of both papers and test their claims, as published and with dialrl's defaults.

    python -m scripts.reproduce                                # all of scripts/papers.yaml
    python -m scripts.reproduce su_fig2 trust_region           # some of it, by name
    python -m scripts.reproduce su seeds=2 train.dialogues=400 # a quick look
    python -m scripts.reproduce hydra/launcher=joblib          # runs side by side

Figures and claims share their runs, and a short one reads the start of a longer run. Run again, it
goes on where it stopped.
"""

import argparse
import hashlib
import itertools
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dialrl import cli
from dialrl.analysis import bootstrap, comparisons, markup
from dialrl.analysis.bootstrap import Difference
from dialrl.analysis.naming import group
from dialrl.analysis.report import report
from dialrl.analysis.results import Result, cut_short, read_runs
from dialrl.config.overrides import Overrides, from_words, is_hydra_key
from dialrl.config.presets import Presets
from dialrl.errors import UserError, explain
from dialrl.runs.folders import SETUP, locked
from dialrl.runs.intervals import LEVEL
from dialrl.runs.records import Config
from dialrl.runs.resume import stored_config
from dialrl.sweeps import plan
from dialrl.sweeps.plan import Job, Sweep
from dialrl.text import read_yaml, suggestion

PAPERS = read_yaml(Path(__file__).with_name("papers.yaml"))
NAMES = PAPERS.pop("names")
SETTINGS = ("published", "defaults")
_SEEDS = "_seeds-"  # in the name of a run's folder, after that of its arm


class Study(NamedTuple):
    """A figure or a claim, in one setting."""

    name: str
    setting: str
    kind: str  # figures, inspections or claims
    options: dict[str, Any]  # of its report
    commands: list[Overrides]  # of `dialrl train`, each of which would make some of its runs
    jobs: list[Job]

    @property
    def dialogues(self) -> int:
        return max(_config(job)["train"]["dialogues"] for job in self.jobs)


class Verdict(NamedTuple):
    """A claim's method less its baseline, by measure."""

    about: dict[str, Any]
    differences: dict[str, Difference]

    @property
    def row(self) -> dict[str, Any]:
        return self.about | {
            name + suffix: value
            for name, difference in self.differences.items()
            for suffix, value in zip(("", "_low", "_high"), difference, strict=True)
        }

    def __str__(self) -> str:
        texts = self.about | {
            name: "{:+.3f} [{:+.3f}, {:+.3f}]".format(*difference)
            for name, difference in self.differences.items()
        }
        return "\n".join(f"{key:<17}{text}" for key, text in texts.items())


def _config(job: Job) -> Config:
    if job.config is None:
        raise UserError(f"{job.label} cannot run: {job.mistake}")
    return job.config


def studies_of(paper: str, typed: Overrides) -> Iterator[Study]:
    """What is typed beats an entry's words, but not those that define a series."""
    presets, domains = Presets(), {}
    for kind, entries in PAPERS[paper].items():
        for (name, entry), setting in itertools.product(entries.items(), SETTINGS):
            if (own := entry.get(setting, "")) is None:
                continue
            shared = from_words(f"{entry['words']} setting={setting} {own}".split()) | typed
            commands = [shared | from_words(each.split()) for each in entry.get("series", [""])]
            sweeps = [plan.plan("train", "", each, presets, domains) for each in commands]
            label = {"for": f"{name}_{setting}"}
            jobs = [
                job._replace(settings=label | {"algo": _config(job)["algo"]["name"]})
                for sweep in sweeps
                for job in sweep.jobs
            ]
            options = {"title": sweeps[0].title, **entry.get("report", {})}
            yield Study(name, setting, kind, options, commands, jobs)


def arm_of(job: Job) -> str:
    """A name that jobs share if they differ only in their seeds and in how long they train."""
    config = _config(job)
    trains = config["train"] | {"dialogues": config["train"]["dialogues"] > 0}
    same = json.dumps(config | {"seed": 0, "seeds": 0, "train": trains}, sort_keys=True)
    number = int(hashlib.sha256(same.encode()).hexdigest(), 16) % 10**10
    return f"{number:010d}_{config['algo']['name']}"


def _seeds(job: Job) -> range:
    config = _config(job)
    return range(config["seed"], config["seed"] + config["seeds"])


def shared_runs(jobs: list[Job]) -> dict[str, list[Job]]:
    """For each arm, runs that hold each seed once, and for as long as any job wants it."""
    arms, runs = defaultdict(list), defaultdict(list)
    for job in jobs:
        arms[arm_of(job)].append(job)
    for arm, wanted in arms.items():
        edges = sorted({edge for job in wanted for edge in (_seeds(job).start, _seeds(job).stop)})
        for first, stop in itertools.pairwise(edges):
            if users := [job for job in wanted if first in _seeds(job)]:
                longest = max(users, key=lambda job: _config(job)["train"]["dialogues"])
                config = deepcopy(_config(longest)) | {"seed": first, "seeds": stop - first}
                folder = f"{arm}{_SEEDS}{first}-{stop - 1}"
                settings = longest.settings | {"seeds": f"{first}-{stop - 1}"}
                runs[arm].append(longest._replace(folder=folder, settings=settings, config=config))
    return runs


def runs_for(jobs: list[Job], runs: dict[str, list[Job]]) -> list[Job]:
    found = (run for job in jobs for run in runs[arm_of(job)] if _seeds(run).start in _seeds(job))
    return list({run.folder: run for run in found}.values())


def train(folder: Path, jobs: list[Job], launcher: list[str]) -> None:
    """As a sweep that is resumed, which skips what is finished. No run is made shorter."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        for job in jobs:
            if (folder / job.folder / SETUP).exists():
                wanted, begun = _config(job)["train"], stored_config(folder / job.folder)["train"]
                wanted["dialogues"] = max(wanted["dialogues"], begun["dialogues"])
        plan.write(folder, Sweep("train", "make reproduce", jobs, {}, None))
    if status := cli.main(["train", f"resume={folder}", *launcher]):
        sys.exit(status)


def _results(study: Study, folders: list[Path]) -> list[Result]:
    runs, damaged = read_runs(folders)
    if damaged:
        raise damaged[0]
    lengths = {arm_of(job): _config(job)["train"]["dialogues"] for job in study.jobs}
    results = group([cut_short(run, lengths[run.folder.name.split(_SEEDS)[0]]) for run in runs])
    if len(results) != len(lengths):
        raise UserError(f"The code changed between the runs of {study.name}. Use a new folder.")
    return results


def draw(study: Study, folders: list[Path], out: Path) -> None:
    methods = {result.method for result in _results(study, folders)}
    names = {method: name for method, name in NAMES.items() if method in methods}
    report(*folders, out=out, until=study.dialogues, names=names, **study.options)
    inspection = ["inspect", f"checkpoint={folders[0]}", f"out={out}"]
    if study.kind == "inspections" and (status := cli.main(inspection)):
        sys.exit(status)
    print(f"Drew {out}")


def _swing(result: Result) -> np.ndarray:
    """The mean change of success from one test to the next, in the second half of training."""
    curves = [result.scores("success", at) for at in result.points if 2 * at >= result.last]
    return np.abs(np.diff(curves * 2 if len(curves) == 1 else curves, axis=0)).mean(0)


# What some claims are about, and a report does not compare. Each gives a score for each seed.
_FURTHER: dict[str, Callable[[Result], Any]] = {
    "turns": lambda result: result.scores("turns", result.last),
    "swing": _swing,
    "lowest": lambda result: np.min([result.scores("success", at) for at in result.points], 0),
}


def judge(study: Study, folders: list[Path]) -> Verdict:
    """The first four measures are those of `dialrl report`."""
    results = _results(study, folders)
    ours, theirs = sorted(results, key=lambda result: result.runs[0].folder != folders[0])
    rows = comparisons.compare(results, [theirs.method])
    found = {row.measure: Difference(row.difference, row.low, row.high) for row in rows}
    for name, measure in _FURTHER.items() if rows[0].seeds > 1 else ():
        a, b = ([bootstrap.Sample(np.array(measure(each)), "seeds")] for each in (ours, theirs))
        level = 1 - (1 - LEVEL) / len(rows)
        found[name] = bootstrap.difference(bootstrap.mean_difference, a, b, level)
    ends = (round(result.final("success").mean, 3) for result in (ours, theirs))
    words = (" ".join(f"{key}={text}" for key, text in each.items()) for each in study.commands)
    commands = (f"dialrl train +{each}" for each in words)  # each starts with its experiment
    about = {
        **{"claim": study.name, "setting": study.setting},
        **{"seeds": rows[0].seeds, "dialogues": study.dialogues},
        **dict(zip(("method", "baseline"), commands, strict=True)),
        **dict(zip(("method_success", "baseline_success"), ends, strict=True)),
    }
    return Verdict(about, found)


def reproduce(names: list[str], typed: Overrides, out: Path) -> None:
    launcher = [f"{key}={typed.pop(key)}" for key in list(typed) if is_hydra_key(key)]
    only = typed.pop("setting", None)
    held = {paper: [paper, *itertools.chain(*kinds.values())] for paper, kinds in PAPERS.items()}
    known = list(itertools.chain(*held.values()))
    for name in sorted(set(names) - set(known)):
        raise UserError(f"papers.yaml has no figure or claim {name}.{suggestion(name, known)}")
    if only not in (None, *SETTINGS):
        raise UserError(f"There is no setting={only}. Choose from: {', '.join(SETTINGS)}.")
    wanted = set(names or PAPERS)
    planned = {paper: list(studies_of(paper, typed)) for paper in PAPERS if wanted & {*held[paper]}}
    for paper, studies in planned.items():
        runs = shared_runs([job for study in studies for job in study.jobs])
        chosen = [s for s in studies if wanted & {paper, s.name} and only in (None, s.setting)]
        if not chosen:
            raise UserError(f"{' and '.join(names)} is not run with setting={only}.")
        folder, claims = out / f"{paper}_runs", []
        train(folder, runs_for([job for study in chosen for job in study.jobs], runs), launcher)
        for study in chosen:
            folders = [folder / run.folder for run in runs_for(study.jobs, runs)]
            if study.kind != "claims":
                draw(study, folders, out / "figures" / f"{study.name}_{study.setting}")
                continue
            verdict = judge(study, folders)
            print(f"\n{verdict}")
            claims.append(verdict.row)
        if claims and paper in wanted and not only:
            (out / f"{paper}_claims.csv").write_text(markup.csv_text(claims), encoding="utf-8")


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="papers, figures and claims; and key=value")
    parser.add_argument("--out", type=Path, default=Path("outputs/reproduce"))
    given = parser.parse_intermixed_args(argv)
    names = [word for word in given.words if "=" not in word]
    try:
        reproduce(names, from_words(word for word in given.words if "=" in word), given.out)
    except (UserError, OSError) as error:
        sys.exit(explain(error))


if __name__ == "__main__":
    main(sys.argv[1:])
