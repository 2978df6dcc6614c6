"""Every call into Hydra, whose loader, parser and launcher context are not a stable interface.

Hydra decides which files make up a config. They are merged as plain dicts in `presets.py`, since
merging them with OmegaConf takes a tenth of a second for each job of a sweep.
"""

import itertools
import json
import math
import os
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, RangeSweep
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf, open_dict, read_write
from omegaconf.errors import OmegaConfBaseException

from dialrl.errors import UserError
from dialrl.runs.records import Config, flattened
from dialrl.text import read_yaml

_MOST_LOADS = 40  # of one file for one config, which only a circle of inheritance reaches
_MOST_REPEATS = 10_000  # of a value, through interpolations that name each other
_PLUGINS = re.compile(r"(hydra_plugins|hydra\._internal\.core_plugins|optuna\.samplers)\.[\w.]+")
_CONFIG_ERRORS = (
    *(HydraException, OmegaConfBaseException, yaml.YAMLError),
    *(ValueError, LookupError, TypeError, AssertionError, AttributeError, RecursionError),
)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except _CONFIG_ERRORS as error:
        text = str(error).partition("Config search path")[0] or repr(error.__cause__ or error)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        raise UserError(f"The config cannot be composed: {' '.join(lines[:2])}") from error


class Layer(NamedTuple):
    """What one file adds to a config."""

    name: str  # such as algo/tracer
    package: str  # the section that its keys go into; empty for the top level
    content: Config
    file: Path | None  # None for one of Hydra's own


class _Repository(ConfigRepository):
    """Hydra's files, each checked before Hydra parses it."""

    def load_config(self, config_path: str) -> Any:
        for source in self.sources:
            file = Path(source.path, f"{config_path.removesuffix('.yaml')}.yaml")
            is_users = source.provider == "user" and file.is_file()
            if is_users and not isinstance(read_yaml(file) or {}, dict):
                raise UserError(f"{file} must hold lines of the form `key: value`.")
        return super().load_config(config_path)


class _CachingRepository(CachingConfigRepository):
    loads: Counter[str]

    def load_config(self, config_path: str) -> Any:
        self.loads[config_path] += 1
        if self.loads[config_path] > _MOST_LOADS:
            raise UserError(
                f"The preset {config_path} inherits from itself. Mend its `defaults:` list."
            )
        return super().load_config(config_path)


class ConfigLoader:
    """The packaged config files, and those in the users' folders."""

    def __init__(self, user_folders: Sequence[Path], packaged: Path) -> None:
        self._search_path = create_config_search_path(f"file://{packaged}")
        for folder in reversed(user_folders):
            self._search_path.prepend("user", f"file://{folder}")
        self._repository = _CachingRepository(_Repository(self._search_path))
        self.options = cache(self._options)
        self._content = cache(self._read)

    def _options(self, group: str) -> list[str]:
        """A file whose name starts with an underscore only serves to be inherited from."""
        if not re.fullmatch(r"\w+(/\w+)*", group):
            return []
        return [name for name in self._repository.get_group_options(group) if name[:1] != "_"]

    def layers(self, name: str, choices: dict[str, str]) -> tuple[list[Layer], set[str]]:
        """The files of a config in the order of merging, and the groups that were chosen."""
        self._repository.loads = Counter()
        # An experiment may choose a launcher, so Hydra's own groups must then be there to choose.
        with_hydra = any(group not in ("algo", "sim", "demos") for group in choices)
        with _plain_errors():
            words = [_override(_word(group, f"'{option}'")) for group, option in choices.items()]
            found = create_defaults_list(self._repository, name, words, with_hydra, False)
            if found.config_overrides:
                raise ValueError(f"{name} takes no {found.config_overrides[0].key_or_group}.")
            layers = [
                Layer(str(each.config_path), each.package or "", *self._content(each.config_path))
                for each in found.defaults
                if each.config_path != "hydra/config"
            ]
        return layers, set(found.overrides.override_choices)

    def _read(self, name: str) -> tuple[Any, Path | None]:
        loaded = self._repository.load_config(name)
        file = Path(loaded.path.removeprefix("file://"), f"{name.removesuffix('.yaml')}.yaml")
        return OmegaConf.to_container(loaded.config), file if file.is_file() else None

    def sweep_config(self, command: str, overrides: dict[str, str]) -> DictConfig:
        """Hydra's whole config, given its own keys and an experiment."""
        loader = ConfigLoaderImpl(self._search_path)
        loader.repository = _Repository(self._search_path)
        words = [_word(key, text) for key, text in overrides.items()]
        with _plain_errors():
            return loader.load_configuration(command, words, RunMode.MULTIRUN)


def _word(key: str, text: str) -> str:
    return key if key.startswith("~") else f"{'+' * (key == 'experiment')}{key}={text}"


@lru_cache(maxsize=20_000)
def _override(word: str) -> Override:
    return OverridesParser.create().parse_override(word)


def _parsed(text: str) -> Override | None:
    try:
        return _override(f"key={text}")
    except (HydraException, RecursionError):
        return None


def is_sweep(text: str) -> bool:
    parsed = _parsed(text)
    return parsed is not None and parsed.is_sweep_override()


def parse_value(text: str) -> Any:
    """One value in Hydra's grammar. What the grammar cannot read is text."""
    parsed = _parsed(text)
    return text if parsed is None else parsed.value()


def sweep_values(text: str, most: int) -> list[str] | None:
    """The first values of a sweep, as text. None for one that only a search can draw from."""
    parsed = _parsed(text)
    assert parsed is not None
    if not parsed.is_discrete_sweep() or text.startswith("glob("):
        return None
    sweep = parsed.value()
    if not isinstance(sweep, RangeSweep):
        return list(itertools.islice(parsed.sweep_string_iterator(), most))
    # Hydra steps in binary fractions, so that its range(0,0.4,0.1) reaches 0.4.
    bounds = sweep.start, sweep.stop, sweep.step
    start, stop, step = (Decimal(str(bound)) for bound in bounds)
    if not (step and all(each.is_finite() for each in (start, stop, step))):
        raise UserError(f"Cannot sweep {text}: its bounds must be finite, and its step not 0.")
    kind = int if all(isinstance(bound, int) for bound in bounds) else float
    count = min(math.ceil((stop - start) / step), most)
    return [str(kind(start + number * step)) for number in range(count)]


def middle_of(interval: str) -> str:
    """A value within a search's `interval(low,high)`."""
    sweep: Any = _override(f"key={interval}").value()
    if not hasattr(sweep, "end"):
        raise UserError(f"Cannot search {interval}. List the values, or give an interval.")
    return str(type(sweep.start)((sweep.start + sweep.end) / 2))


class Interpolation(str):
    """Text with a `${...}` that is to be resolved. Any other text is taken as it stands."""


@cache
def by_sim_table(text: str) -> Config | None:
    """The values by family, if the text is a `${by_sim:{...}}` and nothing else."""
    match = re.fullmatch(r"\$\{by_sim:(\{[^$]*\})\}", text)
    table = parse_value(match[1]) if match and not is_sweep(match[1]) else None
    return table if isinstance(table, dict) else None


def for_family(table: Config, family: str) -> Any:
    if family not in table and "paper" not in table:
        raise UserError(f"by_sim:{table} has no value for {family}. Add one, or one for paper.")
    return table[family if family in table else "paper"]


def resolved(config: Config) -> Config:
    """A nested config with its `Interpolation`s resolved."""
    repeats = (v.count("${") for v in _leaves(config) if isinstance(v, Interpolation))
    if math.prod(repeats) > _MOST_REPEATS:
        raise UserError("The config has too many ${...} interpolations. Write out the values.")
    setup_globals()
    OmegaConf.register_new_resolver(
        "by_sim", lambda table, _root_: for_family(table, _root_.sim.family), replace=True
    )
    with _plain_errors():
        plain: Any = OmegaConf.to_container(OmegaConf.create(_escaped(config)), resolve=True)
    return plain


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _escaped(value: Any) -> Any:
    """OmegaConf then reads a `${` in plain text as those two characters."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    if isinstance(value, Interpolation):
        return str(value)
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", lambda found: found[1] * 2 + r"\${", value)
    return value


class Launcher:
    """Hydra's launcher and sweeper, as a command line and its experiment set them."""

    def __init__(self, config: DictConfig) -> None:
        self._config, hydra = config, config.hydra
        setup_globals()
        with read_write(hydra), open_dict(hydra), _plain_errors():
            hydra.mode, hydra.hydra_logging = RunMode.MULTIRUN, {"root": None}
            hydra.job.name = hydra.job.name.replace("UNKNOWN_NAME", "dialrl")
            hydra.sweep.dir = "."
            plugins = {
                part: OmegaConf.to_container(hydra[part], resolve=True)
                for part in ("launcher", "sweeper")
            }
            for key, value in flattened(plugins | {"callbacks": bool(hydra.callbacks)}).items():
                is_ours = key.endswith("._target_") and _PLUGINS.fullmatch(str(value))
                is_code = re.search("_target_|custom_search_space|^callbacks", key)
                if value and not is_ours and (is_code or "_target_" in str(value)):
                    raise UserError(f"hydra.{key} would run code from a setting. Leave it out.")
            self.kind: str = hydra.launcher._target_.rpartition(".")[2]
            self.settings: Any = plugins["launcher"]
            self.searches = not hydra.sweeper._target_.endswith(".BasicSweeper")
            self.sweeper: Any = plugins["sweeper"]

    def set_default(self, key: str, value: Any, replacing: Any = None) -> None:
        """Set a key such as `launcher.max_num_timeout`, if it is there and still at `replacing`."""
        now = OmegaConf.select(self._config.hydra, key)
        if now is not None and replacing in (None, now):
            with read_write(self._config.hydra):
                OmegaConf.update(self._config.hydra, key, value)

    def launch(self, folder: Path, task: Callable[[int, list[str]], Any], jobs: list[str]) -> None:
        """Call `task(number, [job])` for each job, wherever the launcher puts it."""
        launcher = self._plugin(Plugins.instance().instantiate_launcher, folder, task)
        for result in launcher.launch([[job] for job in jobs], initial_job_idx=0):
            if isinstance(result._return_value, Exception):  # it could not record its own failure
                raise result._return_value

    def search(self, folder: Path, task: Callable[[int, list[str]], Any], words: list[str]) -> None:
        """Call `task(number, words)` for each trial that the sweeper chooses. It gives a score."""
        sweeper = self._plugin(Plugins.instance().instantiate_sweeper, folder, task)
        with _plain_errors():
            sweeper.sweep(arguments=words)

    def _plugin(self, instantiate: Callable[..., Any], folder: Path, task: Any) -> Any:
        hydra = self._config.hydra
        with read_write(hydra), _plain_errors():
            hydra.sweep.dir = _escaped(str(folder))
            if self.settings.get("submitit_folder") == "./.submitit/%j":
                # Submitit unpickles what it finds under a job's id, so the folder must be new.
                self.settings["submitit_folder"] = f"{folder}/.submitit/{uuid.uuid4().hex[:8]}/%j"
                hydra.launcher.submitit_folder = _escaped(self.settings["submitit_folder"])
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            loader: Any = _JobLoader(dict(hydra.job.env_set))
            return instantiate(
                hydra_context=HydraContext(loader, Callbacks()),
                task_function=partial(_call_task, task),
                config=self._config,
            )


class _JobLoader(NamedTuple):
    """Stands in for Hydra's loader in each job, whose config has been composed already."""

    environment: dict[str, str]

    def load_sweep_config(self, master_config: DictConfig, words: list[str]) -> DictConfig:
        hydra = HydraConf(defaults=[], job_logging={"root": None}, output_subdir=None)
        hydra.sweep.dir = hydra.sweep.subdir = "."  # each job makes its own folder
        hydra.job.name, hydra.job.chdir, hydra.job.env_set = "dialrl", False, self.environment
        # Bytes are never read as an interpolation.
        return OmegaConf.create({"hydra": hydra, "words": json.dumps(words).encode()})


def _call_task(task: Callable[[int, list[str]], Any], given: DictConfig) -> Any:
    return task(HydraConfig.get().job.num, json.loads(given.words))
