"""Starting a run, and going on with one. JAX is imported only once the inputs have been read."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from dialrl.backend.runtime import configure_jax
from dialrl.errors import UserError
from dialrl.files import remove_partial_files
from dialrl.runs import checkpoints, manifests
from dialrl.runs.folders import claimed, locked, refuse_taken
from dialrl.runs.listener import Listener
from dialrl.runs.records import CONFIG, Config, RunRecord, read_config, read_summary
from dialrl.runs.summaries import Stopwatch, setting_of
from dialrl.simulators.registry import load_domain, restore_domain


def train(
    config: Config,
    *,
    command: str | None = None,
    listener: Listener | None = None,
    stop: Callable[[], bool] = lambda: False,
    cores: int | None = None,
) -> RunRecord:
    """Train every seed of a checked config. Once `stop()` is true, save and raise `Stopped`.

    `cores` applies where the config leaves them open.
    """
    if config["resume"]:
        raise UserError("resume= goes on with a run's own config. Call resume(folder) instead.")
    stopwatch = Stopwatch()
    refuse_taken(config["out"])
    _check_extras(config)
    domain = load_domain(config["sim"], config["domain"])
    initial = checkpoints.locate(Path(config["init"])) if config["init"] else []
    starts = [checkpoints.read(path) for path in initial[: config["seeds"]]]

    configure_jax()
    from dialrl.runs import weights
    from dialrl.runs.session import Run
    from dialrl.runs.task import RunParts

    task = RunParts.build(config, domain)
    if task.agent:
        for checkpoint in starts:
            weights.fitted(checkpoint, task.agent, task.simulator)
    with claimed(config["out"], config["algo"]["name"]) as folder:
        config = {**config, "out": str(folder)}
        setup = manifests.Manifest(
            config=config,
            command=command,
            versions=setting_of("train", command, config, task.simulator)["versions"],
            domain=domain.to_plain(),
            demos_digest=task.demos_digest,
            initial_weights=[checkpoint.weights for checkpoint in starts],
        )
        manifests.write(folder, setup)
        return Run(folder, config, setup, task, listener or Listener(), stopwatch).run(stop, cores)


def resume(
    folder: Path,
    config: Config | None = None,
    *,
    listener: Listener | None = None,
    stop: Callable[[], bool] = lambda: False,
    cores: int | None = None,
) -> RunRecord:
    """Go on with a run. `config` may differ from its own only in `setups.CHANGEABLE`."""
    stopwatch = Stopwatch()
    setup = manifests.read(folder)
    with locked(folder):
        config = {**(config or stored_config(folder)), "out": str(folder)}
        manifests.refuse_changes(folder, setup.config, config, "the config given")
        _check_extras(config)
        remove_partial_files(folder)
        with suppress(UserError):
            stopwatch.add(read_summary(folder))

        configure_jax()
        from dialrl.runs.session import Run
        from dialrl.runs.task import RunParts

        task = RunParts.build(config, restore_domain(config["sim"], setup.domain))
        versions = setting_of("train", None, config, task.simulator)["versions"]
        manifests.check_versions(folder, setup.versions, versions)
        if task.demos_digest != setup.demos_digest:
            raise UserError(
                f"Cannot resume {folder}: its demonstrations have changed since it began."
            )
        return Run(folder, config, setup, task, listener or Listener(), stopwatch).run(stop, cores)


def stored_config(folder: Path) -> Config:
    """A run's config, with any changes that resuming it has made."""
    started_with = manifests.read(folder).config
    return read_config(folder) if (folder / CONFIG).exists() else started_with


def _check_extras(config: Config) -> None:
    if config["tensorboard"] and not find_spec("tensorboardX"):
        raise UserError("tensorboard=true needs an extra: pip install '.[tensorboard]'")
