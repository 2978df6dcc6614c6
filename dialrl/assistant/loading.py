"""From a config to an assistant. JAX is imported only once the files have been read."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from dialrl.domains.catalogue import load_domain, with_settings
from dialrl.domains.domain import Domain
from dialrl.domains.tables.settings import SETTINGS_SUFFIXES, beside
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.policies import LoadedPolicy, domain_for, load_policies
from dialrl.runs.records import CONFIG, Config, read_config

if TYPE_CHECKING:
    from dialrl.assistant.dialogue import Assistant
    from dialrl.simulators.pydial.simulator import PyDial


def open_assistant(config: Config) -> "Assistant":
    """From a checked config that inherits from policy.yaml."""
    return assistant_for(load_policy(config), config)


def load_policy(config: Config) -> LoadedPolicy:
    """A newer copy of a checkpoint's table keeps the slots and ranges that the policy learned."""
    if config["checkpoint"] and config["domain"]:
        stored = checkpoints.first(Path(config["checkpoint"]))
        trained = domain_for(config | {"domain": None}, stored)
        if isinstance(trained, Domain) and trained.goals != "pydial":
            return load_policies(config, domain=load_domain(config["domain"], like=trained))[0]
    return load_policies(config)[0]


def assistant_for(loaded: LoadedPolicy, config: Config) -> "Assistant":
    if not loaded.simulator.can_chat:
        raise UserError(
            f"This policy is for sim={config['sim']['name']}, which cannot be talked to: dialrl"
            " reads and writes text only for a domain that is one table.\n"
            "Watch it with `dialrl eval show=3`."
        )
    from dialrl.assistant.dialogue import Assistant
    from dialrl.assistant.tracking import Player

    simulator = cast("PyDial", loaded.simulator)
    domain, is_stored = simulator.domain, loaded.checkpoint and not config["domain"]
    if is_stored and (
        file := _settings_file(Path(config["checkpoint"]), str(loaded.config["domain"]))
    ):
        domain = with_settings(domain, file)
    return Assistant(domain, Player(simulator, loaded.policy))


def _settings_file(checkpoint: Path, table: str) -> Path | None:
    """The table's settings as they are now, so that new synonyms need no new training.

    A checkpoint holds no folder. Its run's config does, and failing that the table may be here.
    """
    runs = [
        folder for folder in (checkpoint, *checkpoint.parents[:3]) if (folder / CONFIG).is_file()
    ]
    tables = [Path(str(read_config(run).get("domain"))) for run in runs[:1]]
    for path in (*tables, Path(Path(table).name)):
        if path.name == Path(table).name and path.suffix:
            settings = path if path.name.endswith(SETTINGS_SUFFIXES) else beside(path)
            if settings.is_file():
                return settings
    return None
