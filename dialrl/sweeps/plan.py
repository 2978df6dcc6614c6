"""A sweep's jobs, each with its checked config or the mistake that rules it out, and their file."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from dialrl.config.compose import Composed, compose_job, refuse_idle
from dialrl.config.limits import BadKey, checked, parse_limit
from dialrl.config.overrides import (
    MOST_JOBS,
    Overrides,
    choices,
    expand,
    from_words,
    is_hydra_key,
    refuse_too_many,
    text_of,
)
from dialrl.config.presets import Presets
from dialrl.config.stored import amended
from dialrl.errors import UserError, explain
from dialrl.files import read_json, write_atomically
from dialrl.registry import FIXED_POLICIES, domain_files, load_domain
from dialrl.runs.folders import SWEEP
from dialrl.runs.records import CHANGEABLE, Config

_FORMAT = 2
_EXPERIMENT_LIMITS = {"experiment.title": "text", "experiment.sweeps": "texts"}
_SETTING = "experiment.setting"  # what a preset of `setting` adds to the title
_KEYLESS_PRESETS = ("none", *FIXED_POLICIES)  # of demos and algo

Domains = dict[str, Any]  # each that has been read, or its mistake, so that a file is read once


class Job(NamedTuple):
    """One run of a sweep."""

    folder: str  # within the sweep's
    settings: Overrides  # those that set it apart from the other jobs
    config: Config | None
    mistake: str | None = None
    domain_digest: str | None = None  # when it was planned; None if a checkpoint brings the domain

    @property
    def label(self) -> str:
        return " ".join(f"{key}={text}" for key, text in self.settings.items()) or self.folder


class Sweep(NamedTuple):
    """What sweep.json holds."""

    command: str
    typed: str
    jobs: list[Job]  # none for a search, which chooses them as it goes
    launcher: Overrides  # Hydra's own keys, and the experiment if that sets any
    title: str | None  # an experiment has one, and ends with a report


def plan(
    command: str, typed: str, overrides: Overrides, presets: Presets, known: Domains | None = None
) -> Sweep:
    launcher = {key: text for key, text in overrides.items() if is_hydra_key(key)}
    own = {key: text for key, text in overrides.items() if key not in (*launcher, "out")}
    title, series = _experiment(command, own, presets)
    combinations: list[Overrides] = []
    for line in series:
        merged = line | {key: text for key, text in own.items() if not _fixes(line, key)}
        combinations += expand(merged, text_keys(command, merged, presets))
        refuse_too_many(len(combinations))
    combinations = list({json.dumps(job, sort_keys=True): job for job in combinations}.values())

    keys = dict.fromkeys(key for job in combinations for key in job)
    swept = [key for key in keys if len({job.get(key) for job in combinations}) > 1]
    jobs: list[Job] = []
    composed: list[Composed] = []
    domains = {} if known is None else known
    for number, settings in enumerate(combinations):
        apart = {key.lstrip("+"): settings[key] for key in swept if key in settings}
        job = Job(job_folder(number, len(combinations), apart), apart, None)
        try:
            composed.append(compose_job(command, settings, presets))
            config = composed[-1].config
            jobs.append(job._replace(config=config, domain_digest=domain_digest(config, domains)))
        except (UserError, OSError) as error:
            if isinstance(error, BadKey) and _spoils_every_job(error.key, swept):
                raise
            jobs.append(job._replace(mistake=explain(error)))
    if all(job.mistake for job in jobs):
        raise UserError(
            jobs[0].mistake if jobs else "The sweep has no jobs. Give each key a value."
        )
    refuse_idle(composed)
    if "experiment" in own:
        layers = presets.defaults(command, {"experiment": own["experiment"]}).layers
        if any("launcher" in {*each.content.get("hydra", ())} for each in layers) or any(
            re.fullmatch("hydra/launcher/(?!basic$).*", each.name) for each in layers
        ):
            launcher["experiment"] = own["experiment"]
    return Sweep(command, typed, jobs, launcher, title)


def text_keys(command: str, overrides: Overrides, presets: Presets) -> set[str]:
    """The keys that hold a path or another text, under any of the presets that are swept."""
    groups = {key: text for key, text in overrides.items() if presets.is_group(key)}
    found = {"domain", "init", "checkpoint"}
    for chosen in expand(groups):
        try:
            limits = presets.defaults(command, chosen).limits
        except UserError:
            continue  # the jobs of this preset will each report it
        found |= {key for key, limit in limits.items() if limit.kind in ("path", "text")}
    return found


def _spoils_every_job(key: str, swept: list[str]) -> bool:
    return key not in swept and not key.startswith(("algo.", "sim.", "demos."))


def _domain_source(config: Config) -> str:
    return json.dumps([config["domain"], config["sim"]["simulator"], domain_files(config["sim"])])


def _domain(config: Config, known: Domains) -> Any:
    if not config["domain"]:
        return None
    if (source := _domain_source(config)) not in known:
        try:
            known[source] = load_domain(config["sim"], config["domain"])
        except (UserError, OSError) as error:
            known[source] = error
    if isinstance(domain := known[source], Exception):
        raise domain.with_traceback(None)
    return domain


def domain_digest(config: Config, known: Domains) -> str | None:
    return _domain(config, known).digest if config["domain"] else None


def unedited_domain(job: Job, known: Domains) -> Any:
    """The job's domain, if its files are as they were. None if a checkpoint brings it."""
    if job.config and job.domain_digest and domain_digest(job.config, known) != job.domain_digest:
        raise UserError(
            f"domain={job.config['domain']} has changed since the sweep began, so its jobs would "
            "not be comparable.\nRestore it, or start a new sweep."
        )
    return job.config and _domain(job.config, known)


def with_digests(jobs: list[Job], summaries: list[Any]) -> list[Job]:
    """Give the jobs of a first-format sweep the digests that those which have run recorded."""
    sources = [job.config and _domain_source(job.config) for job in jobs]
    seen = {s: each["domain"]["hash"] for s, each in zip(sources, summaries, strict=True) if each}
    return [
        job._replace(domain_digest=job.domain_digest or seen.get(source))
        for job, source in zip(jobs, sources, strict=True)
    ]


def _experiment(
    command: str, typed: Overrides, presets: Presets
) -> tuple[str | None, list[Overrides]]:
    """The title and the series of a preset. Without one, there is a single series."""
    if not (name := typed.get("experiment")):
        return None, [{}]
    if command != "train":
        raise UserError("An experiment trains its policies. Run it with `dialrl train`.")
    values = presets.defaults(command, {"experiment": name}).values
    section = {key: value for key, value in values.items() if key.startswith("experiment")}
    setting = section.pop(_SETTING, None)
    if not section:  # a user's preset may only set values
        return None, [{}]
    if section.keys() - _EXPERIMENT_LIMITS:
        raise UserError(
            f"The preset {name} must start with `# @package _global_`, and its section experiment "
            "may hold only title and sweeps."
        )
    limits = {key: parse_limit(key, text) for key, text in _EXPERIMENT_LIMITS.items()}
    section = checked({"experiment.title": name, "experiment.sweeps": [""]} | section, limits)
    try:
        series = [from_words(shlex.split(line)) for line in section["experiment.sweeps"]]
    except ValueError as error:
        raise UserError(f"Cannot read the sweeps of {name}: {error}.") from error
    for key in typed:
        if series and all(_fixes(line, key) for line in series):
            raise UserError(f"The experiment fixes {key} in each of its series. Leave {key}= out.")
    if "setting" in typed:
        chosen = (
            {"setting": text_of(each) or each} for each in choices("setting", typed["setting"])
        )
        labels = (presets.defaults(command, each).values.get(_SETTING) for each in chosen)
        setting = " and ".join(filter(None, labels))
    return ", ".join(filter(None, (section["experiment.title"], setting))), series


def _fixes(series: Overrides, key: str) -> bool:
    """Whether a series is defined by its value of this key, or by a preset that has no keys.

    What is typed replaces what a series sweeps over, but not the values that define it.
    """
    if (key := key.lstrip("+")) in series:
        return len(choices(key, series[key], ("domain", "init"))) == 1
    return series.get(key.partition(".")[0]) in _KEYLESS_PRESETS


def job_folder(number: int, count: int, settings: Overrides) -> str:
    """A name that sorts in order, and that needs no quotes in a shell."""
    parts = (f"{key.rpartition('.')[2]}-{Path(text).name}" for key, text in settings.items())
    name = "_".join([f"{number:0{len(str(count - 1))}d}", *parts])
    return re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[:100].rstrip("-.")


def amended_jobs(jobs: list[Job], overrides: Overrides, presets: Presets) -> list[Job]:
    """Stored jobs, checked again, with what was typed beside `resume=`.

    A job keeps a value that sets it apart, such as the 0 dialogues of a supervised baseline.
    """
    for key in overrides.keys() & CHANGEABLE:
        if all(key in job.settings for job in jobs):
            raise UserError(f"The sweep sets {key} for each job. Leave it out, or resume one job.")

    def amend(job: Job) -> Job:
        if job.config is None:
            return job
        kept = job.settings.keys() & CHANGEABLE
        planned = amended(job.config, {}, presets)
        config = amended(planned, {k: v for k, v in overrides.items() if k not in kept}, presets)
        wanted, before = (each["train"]["dialogues"] for each in (config, planned))
        if wanted < before:
            raise UserError(f"train.dialogues={wanted} is below the sweep's {before}. Raise it.")
        if config["resume"] or not (config["domain"] or config["init"]):
            raise UserError(f"The stored config of {job.folder} is damaged. Start a new sweep.")
        return job._replace(config=config)

    return list(map(amend, jobs))


def write(folder: Path, sweep: Sweep) -> None:
    content = {"format": _FORMAT, **sweep._asdict(), "jobs": [job._asdict() for job in sweep.jobs]}
    write_atomically(folder / SWEEP, json.dumps(content, indent=1).encode())


def read(folder: Path) -> Sweep:
    """A sweep whose file has the right form. `amended_jobs` checks the configs in it."""
    content = read_json(folder / SWEEP)
    try:
        if content.pop("format") > _FORMAT:
            raise UserError(f"{folder} comes from a later release of dialrl. Upgrade to resume it.")
        sweep = Sweep(**{**content, "jobs": [job_from(job) for job in content["jobs"]]})
        texts = [sweep.command, sweep.typed, *sweep.launcher.values()]
        if not all(isinstance(text, str) for text in texts) or not _is_text(sweep.title):
            raise ValueError("one of its texts is not text")
        if not len({job.folder for job in sweep.jobs}) == len(sweep.jobs) <= MOST_JOBS:
            raise ValueError("it has too many jobs, or two in one folder")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f": {error}" if isinstance(error, ValueError) else ""
        raise UserError(
            f"{folder / SWEEP} is damaged{cause}. Resume the jobs one at a time."
        ) from error
    return sweep


def job_from(stored: Any) -> Job:
    """A job from its JSON. One of the wrong form raises ValueError, TypeError or AttributeError."""
    job = Job(**stored)
    if not re.fullmatch(r"\d+(_[\w.-]{0,100})?", job.folder, re.ASCII):
        raise ValueError("a job's folder is not a numbered one within the sweep's")
    are_texts = all(isinstance(text, str) for text in job.settings.values())
    is_planned = isinstance(job.config, dict) if job.mistake is None else job.config is None
    if not (are_texts and is_planned and _is_text(job.mistake) and _is_text(job.domain_digest)):
        raise ValueError(f"the job {job.folder} is not as dialrl writes one")
    return job


def _is_text(value: Any) -> bool:
    return value is None or (isinstance(value, str) and bool(value.strip()))
