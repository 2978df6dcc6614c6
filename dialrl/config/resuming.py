"""What may be typed beside `resume=`."""

from dialrl.config.limits import anchored, checked
from dialrl.config.overrides import Overrides, value_of
from dialrl.errors import UserError
from dialrl.runs.manifests import CHANGEABLE, flattened
from dialrl.runs.records import Config
from dialrl.sweeps.plan import Job

_LIMITS = {
    "train.dialogues": "int [0, 1000000000]",
    "train.save_every": "float [0, inf)",
    "cores": "int [1, 4096] or null",
}


def amended(stored: Config, overrides: Overrides) -> Config:
    """A run's config with the changes that leave its scores alone. Others may only repeat it."""
    config = {**stored, "train": dict(stored["train"])}
    values = flattened(stored)
    for key, text in overrides.items():
        if key == "resume":
            continue
        value = value_of(key, text)
        if key in CHANGEABLE:
            section = config["train"] if key.startswith("train.") else config
            alone = {key: value, "limits": {key: _LIMITS[key]}}
            section[key.removeprefix("train.")] = checked(alone)[key]
            continue
        if key not in values and f"{key}.name" not in values:
            raise UserError(f"Cannot resume with {key}={text}: the run has no such key.")
        before = values.get(key, values.get(f"{key}.name"))
        if before not in (value, anchored(str(value))):
            raise UserError(
                f"Cannot resume with {key}={text}: the run has {key}={before}.\n"
                "Only train.dialogues may change. To train on with other settings, use init=."
            )
    return config


def amended_jobs(jobs: list[Job], overrides: Overrides) -> list[Job]:
    """A job keeps a value that sets it apart, such as the 0 dialogues of a supervised baseline."""
    for key in overrides.keys() & CHANGEABLE:
        if all(key in job.settings for job in jobs):
            raise UserError(f"The sweep sets {key} for each job. Leave it out, or resume one job.")
    return [_amended_job(job, overrides) for job in jobs]


def _amended_job(job: Job, overrides: Overrides) -> Job:
    if not job.config:
        return job
    kept = job.settings.keys() & CHANGEABLE
    config = amended(job.config, {key: text for key, text in overrides.items() if key not in kept})
    wanted, planned = (each["train"]["dialogues"] for each in (config, job.config))
    if wanted < planned:
        raise UserError(f"train.dialogues={wanted} is below the sweep's {planned}. Raise it.")
    return job._replace(config=config)
