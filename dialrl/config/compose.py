"""A command's checked config, from its overrides."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dialrl.agents.registry import AGENTS, FIXED_POLICIES
from dialrl.config.hydra import ConfigLoader, library, resolved
from dialrl.config.limits import BadKey, anchored, checked, known_keys, suggestion
from dialrl.config.overrides import Overrides, from_values, value_of
from dialrl.demos import settings as demos
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.records import Config
from dialrl.simulators.registry import DOMAIN_KEYS

KEYLESS_PRESETS = ("none", *FIXED_POLICIES)  # of demos and algo
_SECTIONS = ("algo", "sim", "demos", "train")


def compose(command: str, values: Mapping[str, Any], config_dir: str | None = None) -> Config:
    """`values` maps keys as typed, such as `train.dialogues`, to strings or Python values."""
    overrides, files = from_values(values), library(config_dir)
    if command == "train" and "checkpoint" in overrides:
        raise UserError("train has no key checkpoint. Use init= for its weights, or resume=.")
    trained = _trained_config("checkpoint", overrides)
    presets = {}
    if trained:
        presets = {"algo": trained["algo"]["name"], "sim": trained["sim"]["simulator"]}
    elif "experiment" not in overrides and (start := _trained_config("init", overrides)):
        presets = {"algo": start["algo"]["name"]}
    config = resolved(files.load(command, presets | overrides))
    if command != "train":
        config.pop("train", None)  # a simulator's preset brings its protocol along
    _refuse_incomplete(config, overrides)
    _refuse_unread(command, config, overrides, files)
    config.pop("experiment", None)  # it describes a sweep, and no one job
    if trained:
        _inherit(config, trained, overrides)
    if "demos" in config:  # first, since it sets keys that an unsuitable algorithm lacks
        source = checked(config["demos"], "demos.")
        if found := demos.check(source, config["algo"]["name"], config["sim"]["family"]):
            config["demos"]["use"] = found.use
    config = checked(config)

    if "checkpoint" in config:
        _check_subject(config, trained)
    elif command == "train":
        _check_training(config)
    if (domain := config.get("domain")) and (os.sep in domain or Path(domain).suffix):
        config["domain"] = anchored(domain)
    return config


def _refuse_incomplete(config: Config, overrides: Overrides) -> None:
    """A user's preset gets its name, and the keys that it does not change, from a packaged one."""
    for group in overrides.keys() & config.keys() & {"algo", "sim", "demos"}:
        section = config[group] if isinstance(config[group], dict) else {}
        if "name" not in section or not ("limits" in section or section["name"] in KEYLESS_PRESETS):
            raise UserError(
                f"{group}={overrides[group]} is incomplete. Start its file with "
                f"`defaults: [NAME, _self_]`, where NAME is the {group} that it changes."
            )


def _refuse_unread(command: str, config: Config, overrides: Overrides, files: ConfigLoader) -> None:
    known = known_keys(config)
    for key in overrides:
        if key in known:
            continue
        if key.startswith("~"):
            raise UserError(f"{key} would remove a key that is needed. Give it a value instead.")
        if (key in config or key == "experiment") and files.is_group(key):
            continue
        section = key.partition(".")[0]
        if key in (section, f"{section}.name") and section in _SECTIONS and section in config:
            mend = f"{section}=NAME" if files.is_group(section) else f"{section}.KEY=VALUE"
            raise BadKey(key, f"{key} cannot be set. Write {mend}.")
        if "." in key and isinstance(config.get(section), dict) and "name" in config[section]:
            own = [name.partition(".")[2] for name in known if name.startswith(f"{section}.")]
            raise UserError(
                f"{section}={config[section]['name']} has no key {key}.{suggestion(key, known)}\n"
                f"Its keys: {', '.join(own) or 'none'}."
            )
        hint = suggestion(key, [*known, *(name for name in _SECTIONS if name in config)])
        raise BadKey(key, f"There is no key {key}.{hint} `dialrl {command} --help` lists the keys.")


def _trained_config(key: str, overrides: Overrides) -> Config | None:
    path = value_of(key, overrides.get(key, "null"))
    return checkpoints.first(path).config if path else None


def _inherit(config: Config, trained: Config, overrides: Overrides) -> None:
    """Take from a checkpoint's config whatever was not typed, or set by a preset that was."""
    if config["algo"]["name"] != trained["algo"]["name"]:
        raise UserError(
            f"The checkpoint holds algo={trained['algo']['name']}. Give checkpoint= or "
            f"algo={config['algo']['name']}, not both."
        )
    checkpoints.check_simulator(trained, config)
    for section in ("algo", "sim"):
        for key, value in trained[section].items():
            if section == "sim" and key in DOMAIN_KEYS:
                replaced = "domain" in overrides
            else:
                replaced = section == "sim" and "sim" in overrides
            if key in config[section] and not replaced and f"{section}.{key}" not in overrides:
                config[section][key] = value
    if not {"noise", "sim"} & overrides.keys():
        config["noise"] = trained["noise"]
    if "domain" not in overrides:
        config["domain"] = None


def _check_subject(config: Config, trained: Config | None) -> None:
    if trained:
        return
    if config.get("algo", {}).get("name") not in FIXED_POLICIES:
        raise UserError(
            "Name a policy: checkpoint=RUN for a trained one, or algo=handcrafted or algo=random."
        )
    if config["domain"] is None:
        raise UserError("domain=null will not do without a checkpoint. Name a domain.")


def _check_training(config: Config) -> None:
    name = config["algo"]["name"]
    if name not in (*AGENTS, *FIXED_POLICIES):
        raise UserError(f"No agent is registered as {name}.{suggestion(name, list(AGENTS))}")
    span = config["train"]["noise_range"]
    if span is not None and (len(span) != 2 or span[0] > span[1]):
        raise UserError(f"train.noise_range={span} will not do: it must be [lowest,highest].")
    if config["init"]:
        trained = checkpoints.first(config["init"]).config
        if name in FIXED_POLICIES or AGENTS.get(trained["algo"]["name"]) != AGENTS[name]:
            raise UserError(
                f"init= holds weights of algo={trained['algo']['name']}, which algo={name} "
                "cannot start from."
            )
        checkpoints.check_simulator(trained, config)
