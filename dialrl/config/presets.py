"""Presets, packaged and users' own: finding them, merging them, and registering their classes."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from dialrl import registry
from dialrl.config.hydra import ConfigLoader, Interpolation, Layer
from dialrl.config.limits import BadKey, Limits, anchored, parse_limit
from dialrl.errors import UserError, user_packages
from dialrl.runs.records import Config
from dialrl.text import read_yaml, suggestion

PACKAGED = Path(str(files("dialrl.conf")))
GROUPS = ("algo", "sim", "demos")
CODE_KEYS = {"algo": "algo.agent", "sim": "sim.simulator"}  # each names a registered class
LABELS = (*(f"{group}.name" for group in GROUPS), *CODE_KEYS.values())
NAME = re.compile(r"\w[\w .+-]{0,79}")  # of a preset, which also goes into a folder's name
_PUBLISHED = "setting/published"  # a preset, and the folder of the papers' values
_EXTRAS = {"submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray", "optuna": "optuna"}
# What a user's new simulator gets where its preset is silent.
_NEW_SIMULATOR = {
    **{"noise": 0.0, "domain": "none"},
    **{"train.dialogues": 4000, "train.test_every": 200, "train.test_dialogues": 600},
}


class Defaults(NamedTuple):
    """A command's config before anything typed is applied. All keys are dotted."""

    values: Config
    limits: Limits
    layers: list[Layer]
    chosen: set[str]  # the groups that the command line or its experiment chose
    setters: dict[str, str]  # the group whose file set each key last
    inherited: Config  # the earlier values of the keys that a user's preset changes
    open_sections: set[str]  # those of a user's class, whose keys need no limits
    refusals: Config  # by family of simulators, why the agent cannot learn there


class Presets:
    """The packaged presets, those in `config_dir`, and those of installed packages."""

    def __init__(self, config_dir: str | None = None) -> None:
        config_dir = config_dir or os.environ.get("DIALRL_CONFIG")
        self.config_dir = os.path.abspath(anchored(config_dir)) if config_dir else None
        self.folders = [Path(self.config_dir)] if self.config_dir else []
        self.folders += [folder for folder in _installed_folders() if folder not in self.folders]
        _check_folders(self.folders, self.config_dir)
        self.loader = ConfigLoader(self.folders, PACKAGED) if self.folders else _packaged_loader()
        self.options = self.loader.options
        self._merged = cache(self._merge)
        self.checkpoints: dict[str, Config] = {}  # their configs by path, which a sweep reads once

    def is_group(self, key: str) -> bool:
        return key == "experiment" or bool(self.options(key))

    def defaults(self, command: str, choices: dict[str, str]) -> Defaults:
        """`choices` names a preset for some groups. The result is shared: do not change it."""
        return self._merged(command, tuple(sorted(choices.items())))

    def named(self, group: str, name: str) -> str:
        """The preset with this `name`, which is usually that of its file."""
        for option in sorted(self.options(group), key=lambda option: option != name):
            try:
                values = self.defaults("train", {group: option}).values
            except UserError:
                if option == name:
                    raise
                continue  # a mistake in an unrelated preset does not matter here
            if values[f"{group}.name"] == name:
                return option
        raise UserError(
            f"This needs the preset {group}/{name[:80]}.yaml, which names its class.\nGive its "
            "folder with --config-dir or $DIALRL_CONFIG, or install the package that has it."
        )

    def register_all(self) -> None:
        """Register the class of every sound preset in the users' folders."""
        for group in CODE_KEYS:
            for file in (file for each in self.folders for file in each.glob(f"{group}/*.yaml")):
                with suppress(UserError):
                    self.defaults("train", {group: file.stem})

    def _merge(self, command: str, pairs: tuple[tuple[str, str], ...]) -> Defaults:
        for group, option in pairs:
            self._refuse_unknown(group, option)
        layers, chosen = self.loader.layers(command, dict(pairs))
        if command == "train" and self.options("pairs"):
            layers = self._with_pairs(layers)
        if any(layer.name == _PUBLISHED for layer in layers):
            layers = self._as_published(layers)
        merged = Defaults({}, {}, layers, chosen, {}, {}, set(), {})
        for layer in layers:
            self._add(merged, layer)
        for group in GROUPS:
            self._name(merged, group)
        for key in ("hydra", *(() if command == "train" else ("train",))):
            # A simulator's preset brings its training protocol to every command.
            for keyed in (merged.values, merged.limits, merged.inherited):
                for unread in [each for each in keyed if each.startswith(f"{key}.")]:
                    del keyed[unread]
        _refuse_unlimited(merged)
        return merged

    def _refuse_unknown(self, group: str, option: str) -> None:
        if option in (options := self.options(group)):
            return
        if group.startswith("hydra/") and option in _EXTRAS:
            raise UserError(f"{group}={option} needs an extra: pip install '.[{_EXTRAS[option]}]'")
        raise BadKey(
            group,
            f"There is no {group}={option}.{suggestion(option, options)}\n"
            f"Choose from: {', '.join(options)}."
            + ("" if self.config_dir else " For a preset of your own, add --config-dir."),
        )

    def _with_pairs(self, layers: list[Layer]) -> list[Layer]:
        """A file pairs/ALGO_SIM.yaml follows ALGO's own, so that ALGO's heirs can change it."""
        sims, paired = [_preset(layer) for layer in _lineage(layers, "sim")], []
        for layer in layers:
            paired.append(layer)
            for sim in sims if layer in _lineage(layers, "algo") else ():
                if (pair := f"{_preset(layer)}_{sim}") in self.options("pairs"):
                    paired += self.loader.layers(f"pairs/{pair}", {})[0]
        return paired

    def _as_published(self, layers: list[Layer]) -> list[Layer]:
        """A paper's values follow the packaged presets, so that a user's heirs can change them."""
        algo, sim, demos = (
            [layer for layer in _lineage(layers, group) if not _is_users(layer)] for group in GROUPS
        )
        files, after = self.options(_PUBLISHED), {}
        if algo and sim and (pair := f"{_preset(algo[-1])}_{_preset(sim[0])}") in files:
            tuned = [x for x in layers if x.name == f"pairs/{pair}" and not _is_users(x)]
            after[(tuned or algo)[-1].name] = pair
        elif (name := _preset(_lineage(layers, "algo")[-1])) not in registry.FIXED_POLICIES:
            pairs = [file.rpartition("_")[::2] for file in files if "_" in file]
            known = "; ".join(
                f"on any {each} task, {', '.join(agent for agent, on in pairs if on == each)}"
                for each in sorted({on for _, on in pairs})
            )
            raise UserError(
                f"Neither paper runs algo={name} on this simulator, so it needs setting=defaults."
                f"\nPublished: {known}."
            )
        if len(demos) > 1:  # `none` inherits nothing
            after[demos[-1].name] = "demos"
        published = []
        for layer in layers:
            published.append(layer)
            if layer.name in after:
                published += self.loader.layers(f"{_PUBLISHED}/{after[layer.name]}", {})[0]
        return published

    def _add(self, merged: Defaults, layer: Layer) -> None:
        values, limits = flat_layer(layer)
        is_users = _is_users(layer)
        for key, value in values.items():
            if key.startswith("algo.refuses"):
                merged.refusals[key.removeprefix("algo.refuses.")] = value
                continue
            if value == "???" and key in merged.values:
                continue
            if is_users and key in merged.values and key not in LABELS and "_target_" not in key:
                merged.inherited.setdefault(key, merged.values[key])
            elif not is_users:
                merged.inherited.pop(key, None)
            group = layer.name.partition("/")[0].replace("pairs", "algo")
            for_any_agent = group == "demos" or (group == "experiment" and not is_users)
            if for_any_agent and key.startswith("algo.") and key not in merged.values:
                continue  # such as the length of exploration, which not every agent has
            merged.values[key], merged.setters[key] = value, group
        merged.limits.update({key: parse_limit(key, str(text)) for key, text in limits.items()})

    def _name(self, merged: Defaults, group: str) -> None:
        """Give a section its preset's own name, and the name of the class that serves it."""
        values, key, code = merged.values, f"{group}.name", None
        lineage = _lineage(merged.layers, group)
        for layer in lineage if group in CODE_KEYS else ():
            own, preset = flat_layer(layer)[0], _preset(layer)
            name = own.get(key, preset)
            if not (isinstance(name, str) and NAME.fullmatch(name)):
                raise UserError(f"{layer.file} needs a `name:` of letters, digits and dashes.")
            values[key] = name = preset if name in self.options(group) else name
            if target := own.get(f"{group}._target_"):
                code = name
                self._register(group, name, str(target))
                merged.open_sections.add(group)
                if group == "algo" and not any(key.startswith("algo.refuses") for key in own):
                    merged.refusals.clear()  # they were measured with another class
            elif registry.is_registered(group, name) and group not in merged.open_sections:
                code = name
        if not lineage:
            return
        if group == "demos":  # they are named after the packaged preset that can read them
            packaged = [_preset(layer) for layer in lineage if not _is_users(layer)]
            values[key] = code = next((name for name in packaged[::-1] if name[0] != "_"), None)
        if code is None:
            raise UserError(
                f"{group}={_preset(lineage[-1])} is incomplete. Start its file with `defaults: "
                f"[NAME, _self_]`, where NAME is the {group} that it changes"
                + (", or name your class with `_target_:`." if group in CODE_KEYS else ".")
            )
        values.pop(f"{group}._target_", None)
        if group == "sim" or code != values[key]:
            values[CODE_KEYS[group]] = code
        elif group == "algo":
            values.pop(CODE_KEYS[group], None)
        if group == "sim" and group in merged.open_sections:
            for default, value in (_NEW_SIMULATOR | {"sim.family": code}).items():
                if values.get(default, "???") == "???":
                    values[default], merged.setters[default] = value, group
            merged.limits["sim.family"] = parse_limit("sim.family", "text")
        for label in LABELS:
            merged.limits.pop(label, None)

    def _register(self, group: str, name: str, target: str) -> None:
        package = re.split("[.:]", target)[0]
        places = (*(each for f in self.folders for each in (f, f.parent)), Path.cwd())
        for place in places if package.isidentifier() else ():
            if (place / f"{package}.py").is_file() or any((place / package).glob("*.py")):
                if str(place) not in sys.path:
                    sys.path.append(str(place))
                break
        if package != "dialrl":
            user_packages.add(package)
        registry.register(group, name, target)


@cache
def _packaged_loader() -> ConfigLoader:
    """Users' files are read again for each command, since a notebook may edit them in between."""
    return ConfigLoader([], PACKAGED)


def _installed_folders() -> list[Path]:
    folders = []
    for point in entry_points(group="dialrl.config"):
        user_packages.add(point.module.partition(".")[0])
        try:
            folders.append(Path(next(iter(point.load().__path__))))
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The entry point {point.name} = {point.value} must name a package that holds "
                f"presets, and gave: {error}.\nMend or uninstall the project that declares it."
            ) from None
    return folders


def _check_folders(folders: list[Path], config_dir: str | None) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise UserError(f"The config folder {folder} does not exist.")
    seen: dict[Path, Path] = {}
    for folder in (PACKAGED, *folders) if folders else ():
        for group in (".", *GROUPS, "algo/shared", "experiment", "setting", _PUBLISHED):
            for file in folder.glob(f"{group}/*.yaml"):
                first = seen.setdefault(file.relative_to(folder), file)
                if first.is_relative_to(PACKAGED) and first != file:
                    raise UserError(
                        f"{file} has the name of a packaged file, so one would hide the other.\n"
                        f"Rename it, and inherit with `defaults: [{file.stem}, _self_]`."
                    )
                # A project's folder may be named with --config-dir although it is installed.
                if first != file and not (config_dir and first.is_relative_to(config_dir)):
                    raise UserError(f"{first} would hide {file}. Rename one of them.")


def _is_users(layer: Layer) -> bool:
    return bool(layer.file and not layer.file.is_relative_to(PACKAGED))


def _preset(layer: Layer) -> str:
    return layer.name.rpartition("/")[2].removesuffix(".yaml")


def _lineage(layers: Iterable[Layer], group: str) -> list[Layer]:
    """The chosen preset of a group and those that it inherits from, oldest first."""
    return [layer for layer in layers if layer.name.rpartition("/")[0] == group]


def flat_layer(layer: Layer) -> tuple[Config, Config]:
    """A file's values and the texts of its limits, by dotted key."""
    values: Config = {}
    limits: Config = {}

    def add(section: Config, prefix: str) -> None:
        for key, value in section.items():
            if key == "limits" and isinstance(value, dict):
                limits.update({f"{prefix}{name}": text for name, text in value.items()})
            elif isinstance(value, dict) and value:
                add(value, f"{prefix}{key}.")
            else:
                values[f"{prefix}{key}"] = interpolating(value)

    add(layer.content, layer.package and f"{layer.package}.")
    return values, limits


def interpolating(value: Any) -> Any:
    """A value from a preset or a command line, where a `${...}` is meant to be resolved."""
    if isinstance(value, list):
        return [interpolating(item) for item in value]
    return Interpolation(value) if isinstance(value, str) and "${" in value else value


def _refuse_unlimited(merged: Defaults) -> None:
    for key, value in merged.values.items():
        section, _, name = key.partition(".")
        if "_target_" in key or (isinstance(value, list) and "_target_" in str(value)):
            raise UserError(f"{key} cannot name code. Only a whole algo or sim has a _target_.")
        if key in merged.limits or key in LABELS or (section in merged.open_sections and name):
            continue
        if section == "experiment":  # the planning of a sweep checks it
            continue
        if section in GROUPS and name in merged.limits:
            raise UserError(
                f"A preset sets {key}, since its keys lie under `{section}`.\nTo set {name}, "
                "start its file with the line `# @package _global_`."
            )
        raise UserError(
            f"The key {key} has no limit, so nothing is known to read it."
            f"{suggestion(key, merged.limits)}\nIf your own class reads it, name that with "
            f"`_target_:`, or add `{name or key}: RANGE` under `limits:`."
        )


@cache
def packaged_families() -> set[str]:
    sims = (read_yaml(file).get("sim", {}) for file in PACKAGED.glob("sim/*.yaml"))
    return {sim["family"] for sim in sims if "family" in sim}
