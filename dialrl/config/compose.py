"""A command's checked config: from presets, what a checkpoint hands down, and what was typed.

The command line beats a preset named there, which beats a checkpoint, which beats the default.
"""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dialrl.config import stored
from dialrl.config.hydra import by_sim_table
from dialrl.config.limits import BadKey, anchored, checked, shown, unmet_condition
from dialrl.config.overrides import Overrides, from_values, is_hydra_key, text_of, value_of
from dialrl.config.presets import (
    GROUPS,
    LABELS,
    Defaults,
    Presets,
    interpolating,
    packaged_families,
)
from dialrl.config.stored import nested, resolve
from dialrl.demos import settings as demos
from dialrl.errors import Notice, UserError
from dialrl.registry import FIXED_POLICIES
from dialrl.runs.records import Config, flattened
from dialrl.runs.resume import stored_config
from dialrl.text import suggestion

_ALL_LOGGED = 10**9  # a run from logs= ends where they do
_FOR_TRAINING = ("demos", "experiment", "setting")  # groups that no other command takes


class Composed(NamedTuple):
    config: Config
    # Each key that the user changed, with the reason why it does nothing here, if it does not.
    changes: dict[str, str | None]


def compose(command: str, values: Mapping[str, Any], config_dir: str | None = None) -> Config:
    """`values` maps keys as typed, such as `train.dialogues`, to strings or Python values.

    It may also hold `config_dir`.
    """
    overrides, presets = with_presets(values, config_dir)
    composed = compose_job(command, overrides, presets)
    refuse_idle([composed])
    return composed.config


def resumed(folder: Path, values: Mapping[str, Any], config_dir: str | None = None) -> Config:
    """The checked config with which a run goes on."""
    overrides, presets = with_presets(values, config_dir)
    return stored.amended(stored_config(folder), overrides, presets)


def with_presets(values: Mapping[str, Any], config_dir: str | None) -> tuple[Overrides, Presets]:
    overrides = from_values(values)
    return overrides, Presets(text_of(overrides.pop("config_dir", "null")) or config_dir)


def refuse_idle(jobs: list[Composed]) -> None:
    """Refuse a setting that does nothing in any of the jobs."""
    in_use = {key for job in jobs for key, reason in job.changes.items() if not reason}
    for job in jobs:
        for key, reason in job.changes.items():
            if reason and key not in in_use:
                raise BadKey(key, reason)


def compose_job(command: str, overrides: Overrides, presets: Presets) -> Composed:
    """One of a sweep's jobs, for which a setting may do nothing if it matters to another."""
    if command == "train" and "checkpoint" in overrides:
        raise UserError("train has no key checkpoint. Use init= for its weights, or resume=.")
    for key in filter(is_hydra_key, overrides):
        raise UserError(f"Only a sweep reads {key}. Add -m, or leave it out.")
    choices = {}
    for key, text in overrides.items():
        if presets.is_group(key) and (command == "train" or key not in _FOR_TRAINING):
            value_of(key, text)  # this refuses a sweep
            choices[key] = text_of(text) or text
    defaults = presets.defaults(command, choices)
    source = "init" if command == "train" else "checkpoint"
    path = text_of(overrides[source]) if source in overrides else defaults.values.get(source)

    handed_down: Config = {}
    if trained := stored.trained_config(path, presets):
        typed_keys = {key.lstrip("+") for key in overrides}
        defaults, handed_down = stored.inherit(command, trained, choices, typed_keys, presets)
    typed = _typed_values(command, overrides, choices, defaults)
    before = defaults.values | handed_down
    values = {k: v for k, v in (before | typed).items() if not k.startswith("experiment.")}
    limits = dict(defaults.limits)
    if values.get("logs") and "train.dialogues" not in typed:
        values["train.dialogues"] = _ALL_LOGGED
    if trained and values["domain"] is None:  # the domain that the checkpoint holds
        limits["domain"] = limits["domain"]._replace(nullable=True)
    values = checked(resolve(values), limits)

    for key, limit in limits.items():
        if values[key] and (key in typed or key not in handed_down):
            is_file = key == "domain" and (os.sep in values[key] or Path(values[key]).suffix)
            if is_file or limit.kind == "path":
                values[key] = anchored(values[key])
    config = nested(values)
    config["changed"] = stored.changed_keys(values, trained, presets)
    if command == "train":
        _check_training(config, defaults, presets)
    elif not trained:
        _check_policy(config)
    elif config.get("policy"):
        raise UserError("Give policy= or checkpoint=, not both.")
    return Composed(config, _changes(command, values, typed, before, defaults))


def _typed_values(
    command: str, overrides: Overrides, choices: dict[str, str], defaults: Defaults
) -> Config:
    typed = {}
    for written, text in overrides.items():
        key = written.lstrip("+")
        section = key.partition(".")[0]
        if key in choices:
            continue
        if key in defaults.limits:
            is_text = defaults.limits[key].kind in ("path", "text")
            typed[key] = text_of(text) if is_text else interpolating(value_of(key, text))
        elif key in LABELS or "_target_" in key + text:
            raise BadKey(key, f"{key} cannot be set here. Put it in a preset: {section}=NAME.")
        elif section in defaults.open_sections and (key in defaults.values or written != key):
            typed[key] = interpolating(value_of(key, text))
        else:
            raise _unknown_key(command, key, defaults)
    return typed


def _unknown_key(command: str, key: str, defaults: Defaults) -> UserError:
    known = [each for each in defaults.values if each not in LABELS]
    section = key.partition(".")[0]
    if key.startswith("~"):
        return UserError(f"{key} would remove a key that is needed. Give it a value instead.")
    if name := defaults.values.get(f"{section}.name"):
        own = [each.partition(".")[2] for each in known if each.startswith(f"{section}.")]
        adding = f" Add one with +{key}=." if section in defaults.open_sections else ""
        near = [each for each in known if each.startswith(f"{section}.") or "." not in each]
        return UserError(
            f"{section}={name} has no key {key}.{suggestion(key, near)}\n"
            f"Its keys: {', '.join(own) or 'none'}.{adding}"
        )
    if key in _FOR_TRAINING:
        return BadKey(key, f"{command} has no key {key}, which is for training. Leave it out.")
    hint = suggestion(key, [*known, *(g for g in GROUPS if command == "train" or g != "demos")])
    return BadKey(key, f"There is no key {key}.{hint} `dialrl {command} --help` lists the keys.")


def _changes(
    command: str, values: Config, typed: Config, before: Config, defaults: Defaults
) -> dict[str, str | None]:
    """Repeating the value that a key has anyway is no change, and so never a mistake."""
    in_presets = defaults.inherited if command == "train" else {}
    earlier = {key: before.get(key) for key in typed} | {
        key: value
        for key, value in in_presets.items()
        if key not in typed and before[key] is defaults.values[key]
    }
    changes: dict[str, str | None] = {}
    for key, value in earlier.items():
        if key not in defaults.limits or values[key] == resolve(values | {key: value})[key]:
            continue
        limit, setting = defaults.limits[key], f"{key}={shown(values[key])} would do nothing"
        changes[key] = None
        is_unused = command != "train" and not limit.when_acting and limit.kind != "path"
        if is_unused and key.startswith(("algo.", "sim.family")):
            changes[key] = f"{setting}: it matters only in training. Leave it out."
        elif is_unused and key.startswith(("sim.", "noise")) and "dialogues" not in values:
            changes[key] = f"{setting}: it is about simulated users, and here the user is real."
        elif values.get("logs") and key.startswith("algo.") and not limit.when_acting:
            changes[key] = f"{setting}: with logs=, the keys of `offline` say how to learn."
        elif condition := unmet_condition(key, values, limit):
            if key not in typed and not unmet_condition(key, resolve(before), limit):
                continue  # the preset is sound, and the command line turns a part of it off
            changes[key] = f"{setting}: it matters only if {condition}. Leave it out, or set that."
    return changes


def _check_policy(config: Config) -> None:
    """Without a checkpoint, the policy is a fixed one or the user's function."""
    name = config.get("algo", {}).get("name")
    if config.get("policy") and name:
        raise UserError(f"Give policy= or algo={name}, not both.")
    if not (config.get("policy") or stored.agent_of(flattened(config)) in FIXED_POLICIES):
        raise UserError(
            "Name a policy: checkpoint=RUN for a trained one, or algo=handcrafted or algo=random."
        )
    if config["domain"] is None:
        raise UserError("domain=null will not do without a checkpoint. Name a domain.")


def _check_training(config: Config, defaults: Defaults, presets: Presets) -> None:
    span = config["train"]["noise_range"]
    if span is not None and (len(span) != 2 or span[0] > span[1]):
        raise UserError(f"train.noise_range={shown(span)} will not do: give [lowest,highest].")
    if config["logs"] and not config["init"]:
        raise UserError("logs= needs a policy to go on from. Add init=RUN.")
    if config["logs"] and config["demos"]["name"] != "none":
        raise UserError("Give logs= or demos=, not both.")
    if config["logs"] and not config["train"]["dialogues"]:
        raise UserError("With train.dialogues=0, nothing of logs= would be learned. Leave it out.")
    if reason := defaults.refusals.get(config["sim"]["family"]):
        algo, sim = config["algo"]["name"], config["sim"]["name"]
        raise UserError(f"algo={algo} cannot learn on sim={sim}: {reason}")
    if presets.folders:
        _check_family(config, defaults)
    if found := demos.check(config["demos"], config["algo"], config["sim"]):
        config["demos"]["use"] = found.use


def _check_family(config: Config, defaults: Defaults) -> None:
    """An agent's defaults go by the simulator's family, and are those of `paper` for any other."""
    family, known = config["sim"]["family"], packaged_families()
    tables = [by_sim_table(text) for text in defaults.values.values() if isinstance(text, str)]
    listed = {str(name) for table in tables if table for name in table}
    for name in (listed | {family}) - known - {config["sim"]["simulator"]}:
        if hint := suggestion(name, known):
            raise UserError(f"There is no family of simulators called {name}.{hint}")
    if listed and family not in known | listed:
        warnings.warn(
            f"algo={config['algo']['name']} has no defaults for sim={config['sim']['name']}, so it "
            f"takes those of the family paper. To choose, put `family: NAME` in the simulator's "
            f"preset: {', '.join(sorted(known))}.",
            Notice,
            stacklevel=1,
        )


def memory_advice(config: Config, config_dir: str | None) -> str:
    """What to say when a run is out of memory: the sizes that are above their defaults."""
    values = flattened(config)
    presets = Presets(config_dir)
    defaults = presets.defaults("train", stored.choices_of(values, presets))
    usual, ratios = resolve(defaults.values), {}
    for key, limit in defaults.limits.items():
        is_size = limit.kind.startswith("int") and key not in ("seed", "train.dialogues")
        if is_size and values.get(key) and usual[key] and not key.endswith("_every"):
            now, then = (sum(v) if isinstance(v, list) else v for v in (values[key], usual[key]))
            ratios[key] = now / then
    enlarged = sorted((key for key in ratios if ratios[key] > 1), key=lambda key: -ratios[key])
    if not enlarged:
        return "Out of memory. Free some, or try cores=1 or a smaller domain."
    return f"Out of memory. Try a smaller {' or '.join(enlarged[:3])}."
