"""The config files that Hydra composes: the packaged ones, and a user's own."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from dialrl.config.limits import BadKey, anchored, suggestion
from dialrl.config.overrides import (
    Overrides,
    is_hydra_key,
    is_literal,
    value_of,
    without_interpolation,
)
from dialrl.errors import UserError
from dialrl.runs.records import Config

_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}
_CONFIG_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, KeyError)


class ConfigLoader:
    def __init__(self, user_folder: str | None) -> None:
        search_path = create_config_search_path("pkg://dialrl.conf")
        if user_folder:
            search_path.prepend("user", f"file://{_checked_folder(user_folder)}")
        self.hydra = Hydra("dialrl", ConfigLoaderImpl(search_path))

    def options(self, group: str) -> list[str]:
        """A file whose name starts with an underscore only serves to be inherited from."""
        names = self.hydra.config_loader.get_group_options(group)
        return [name for name in names if not name.startswith("_")]

    def is_group(self, key: str) -> bool:
        return bool(self.options(key.lstrip("~")))

    def load(self, name: str, overrides: Overrides, mode: RunMode = RunMode.RUN) -> DictConfig:
        """The composed config, neither resolved nor checked."""
        literal = {key: text for key, text in overrides.items() if is_literal(key, text)}
        words = [
            self._word(key, text)
            for key, text in overrides.items()
            if key not in literal or self.is_group(key)
        ]
        try:
            config = self.hydra.config_loader.load_configuration(name, words, mode)
            with open_dict(config):
                for key, text in literal.items():
                    value = value_of(key, text)
                    OmegaConf.update(
                        config, key.lstrip("+"), value and without_interpolation(value)
                    )
        except _CONFIG_ERRORS as error:
            raise plain_error(error) from error
        return config

    def _word(self, key: str, text: str) -> str:
        if key.startswith("~"):
            return key
        value_of(key, text)  # refuses a sweep
        if not self.is_group(key):
            # Our own keys get in whatever they are, and are then refused in our own words.
            return f"{key}={text}" if is_hydra_key(key) else f"++{key}={text}"
        if text not in (options := self.options(key)):
            if key.startswith("hydra/") and text in _EXTRAS:
                raise UserError(f"{key}={text} needs an extra: pip install '.[{_EXTRAS[text]}]'")
            hint = suggestion(text, options)
            choices = ", ".join(options)
            raise BadKey(key, f"There is no {key}={text}.{hint}\nChoose from: {choices}.")
        return f"+{key}={text}" if key == "experiment" else f"{key}={text}"


def library(user_folder: str | None = None) -> ConfigLoader:
    return _library(user_folder or os.environ.get("DIALRL_CONFIG"))


_library = cache(ConfigLoader)


def resolved(config: DictConfig) -> Config:
    """The config as a plain dict, without Hydra's own section."""
    OmegaConf.register_new_resolver("by_sim", _by_sim, replace=True)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        plain: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    except _CONFIG_ERRORS as error:
        raise plain_error(error) from error
    return plain


def _by_sim(values: Config, *, _root_: DictConfig) -> Any:
    return values[_root_.sim.family if _root_.sim.family in values else "paper"]


def plain_error(error: Exception) -> UserError:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return UserError(f"The config cannot be composed: {' '.join(lines[:2])}")


def _checked_folder(folder: str) -> Path:
    path = Path(anchored(folder))
    if not path.is_dir():
        raise UserError(f"The config folder {folder} does not exist.")
    for file in path.rglob("*.yaml"):
        if files("dialrl.conf").joinpath(str(file.relative_to(path))).is_file():
            raise UserError(
                f"{file} has the name of a packaged file, so one would hide the other.\n"
                f"Rename it, and start it with `defaults: [{file.stem}, _self_]` to inherit."
            )
    return path
