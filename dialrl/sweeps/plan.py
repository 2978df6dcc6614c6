"""A sweep's jobs, each with its checked config or the mistake that rules it out."""

import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from omegaconf import OmegaConf

from dialrl.config.compose import KEYLESS_PRESETS, compose
from dialrl.config.hydra import library
from dialrl.config.limits import BadKey, checked
from dialrl.config.overrides import Overrides, choices, expand, from_words, is_hydra_key
from dialrl.errors import UserError, explain
from dialrl.files import write_atomically
from dialrl.runs.folders import SWEEP
from dialrl.runs.records import Config
from dialrl.simulators.registry import domain_files, load_domain

_FORMAT = 1
_EXPERIMENT_LIMITS = {"title": "text", "sweeps": "texts"}


class Job(NamedTuple):
    folder: str  # within the sweep's
    settings: Overrides  # those that set it apart from the other jobs
    config: Config | None
    mistake: str | None = None

    @property
    def label(self) -> str:
        return " ".join(f"{key}={text}" for key, text in self.settings.items()) or self.folder


class Sweep(NamedTuple):
    command: str
    typed: str
    jobs: list[Job]
    launcher: Overrides  # Hydra's own keys
    title: str | None  # an experiment has one, and ends with a report


def plan(command: str, typed: str, overrides: Overrides, config_dir: str | None) -> Sweep:
    launcher = {key: text for key, text in overrides.items() if is_hydra_key(key)}
    own = {key: text for key, text in overrides.items() if key not in launcher}
    title, series = _experiment(command, own, config_dir)
    combinations = [job for line in series for job in expand(_merged(line, own))]
    combinations = list({json.dumps(job, sort_keys=True): job for job in combinations}.values())

    keys = dict.fromkeys(key for job in combinations for key in job)
    swept = [key for key in keys if len({job.get(key) for job in combinations}) > 1]
    jobs: list[Job] = []
    sound_domains: set[str] = set()
    for number, settings in enumerate(combinations):
        apart = {key: settings[key] for key in swept if key in settings}
        job = Job(job_folder(number, len(combinations), apart), apart, None)
        try:
            config = compose(command, settings, config_dir)
            _check_domain(config, sound_domains)
            jobs.append(job._replace(config=config))
        except (UserError, OSError) as error:
            if isinstance(error, BadKey) and _spoils_every_job(error.key, swept):
                raise
            jobs.append(job._replace(mistake=explain(error)))
    if all(job.mistake for job in jobs):
        raise UserError(
            jobs[0].mistake if jobs else "The sweep has no jobs. Give each key a value."
        )
    return Sweep(command, typed, jobs, launcher, title)


def _spoils_every_job(key: str, swept: list[str]) -> bool:
    return key not in swept and not key.startswith(("algo.", "sim.", "demos."))


def _check_domain(config: Config, sound: set[str]) -> None:
    source = json.dumps([config["domain"], config["sim"]["simulator"], domain_files(config["sim"])])
    if config["domain"] and source not in sound:
        load_domain(config["sim"], config["domain"])
        sound.add(source)


def _experiment(
    command: str, typed: Overrides, config_dir: str | None
) -> tuple[str | None, list[Overrides]]:
    """The title and the series of a preset. Without one, there is a single series."""
    if "experiment" not in typed:
        return None, [{}]
    if command != "train":
        raise UserError("An experiment trains its policies. Run it with `dialrl train`.")
    preset = library(config_dir).load(command, {"experiment": typed["experiment"]})
    if "experiment" not in preset:  # a user's preset may only set values
        return None, [{}]
    if not OmegaConf.is_dict(preset.experiment) or preset.experiment.keys() - _EXPERIMENT_LIMITS:
        raise UserError(
            f"The preset {typed['experiment']} must start with `# @package _global_`, and its "
            "section experiment may hold only title and sweeps."
        )
    section: Config = OmegaConf.to_container(preset.experiment)  # type: ignore[assignment]
    defaults = {"title": typed["experiment"], "sweeps": [""], "limits": _EXPERIMENT_LIMITS}
    section = checked(defaults | section, "experiment.")
    try:
        series = [from_words(shlex.split(line)) for line in section["sweeps"]]
    except ValueError as error:
        raise UserError(f"Cannot read the sweeps of {typed['experiment']}: {error}.") from error
    for key in typed:
        if series and all(_fixes(line, key) for line in series):
            raise UserError(f"The experiment fixes {key} in each of its series. Leave {key}= out.")
    return section["title"], series


def _fixes(series: Overrides, key: str) -> bool:
    """Whether a series is defined by its value of this key, or by a preset that has no keys."""
    if key in series:
        return len(choices(key, series[key])) == 1
    return series.get(key.partition(".")[0]) in KEYLESS_PRESETS


def _merged(series: Overrides, typed: Overrides) -> Overrides:
    """What is typed replaces what a series sweeps over, but not the values that define it."""
    return series | {key: text for key, text in typed.items() if not _fixes(series, key)}


def job_folder(number: int, count: int, settings: Overrides) -> str:
    """A name that sorts in order, and that needs no quotes in a shell."""
    parts = (f"{key.rpartition('.')[2]}-{Path(text).name}" for key, text in settings.items())
    name = "_".join([f"{number:0{len(str(count - 1))}d}", *parts])
    return re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[:100].rstrip("-.")


def write(folder: Path, sweep: Sweep) -> None:
    content = {"format": _FORMAT, **sweep._asdict(), "jobs": [job._asdict() for job in sweep.jobs]}
    write_atomically(folder / SWEEP, json.dumps(content, indent=1).encode())


def read(folder: Path) -> Sweep:
    try:
        content = json.loads((folder / SWEEP).read_bytes())
        if content.pop("format") > _FORMAT:
            raise UserError(f"{folder} comes from a later release of dialrl. Upgrade to resume it.")
        return Sweep(**{**content, "jobs": [Job(**job) for job in content["jobs"]]})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder / SWEEP} is damaged. Resume the jobs one at a time.") from error
