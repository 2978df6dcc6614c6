"""The command line of the commands that take `key=value` settings, and their help."""

import re
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from dialrl.config.compose import compose
from dialrl.config.limits import shown
from dialrl.config.overrides import Overrides, from_words
from dialrl.config.presets import GROUPS, Defaults, Presets
from dialrl.config.stored import resolve
from dialrl.errors import UserError
from dialrl.runs.records import Config, config_text
from dialrl.terminal.console import Parser, console, say

_FLAGS = {
    "--cfg job": "print every key with its value, and stop",
    "--config-dir DIR": "also take presets from DIR (default: $DIALRL_CONFIG)",
}
_SWEEP_FLAG = {"-m, --multirun": "run every combination of comma-separated values"}


class Arguments(NamedTuple):
    """A command line, split into its settings and its flags."""

    command: str
    overrides: Overrides
    multirun: bool
    config_dir: str | None
    only_print: bool
    typed: str

    def config(self) -> Config:
        config = compose(self.command, self.overrides, self.config_dir)
        if self.only_print:
            say(config_text(config).rstrip())
            raise SystemExit
        return config


def parse(command: str, about: str | None, argv: list[str], sweeps: bool = True) -> Arguments:
    parser = Parser(f"dialrl {command}", add_help=False, allow_abbrev=False)
    parser.set_defaults(multirun=False)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("--resolve", action="store_true")  # as in Hydra; --cfg always resolves
    parser.add_argument("-cd", "--config-dir")
    if sweeps:
        parser.add_argument("-m", "--multirun", action="store_true")
    given = parser.parse_intermixed_args(argv)
    overrides = from_words(given.settings)
    for alias in {"hydra.run.dir", "hydra.sweep.dir"} & overrides.keys():
        overrides.setdefault("out", overrides.pop(alias))
    if folders := overrides.pop("hydra.searchpath", None):  # Hydra's other name for --config-dir
        given.config_dir = folders.strip("[]'\"").removeprefix("file://")
    if "config_dir" in overrides:
        raise UserError("There is no key config_dir. Write --config-dir DIR.")
    console.config_dir = given.config_dir
    if given.help:
        entries = dict(_key_entries(command, overrides, Presets(given.config_dir)))
        say(f"{(about or '').strip()}\n\nKeys, with their defaults:\n{_listed(entries)}")
        say(f"\nFlags:\n{_listed(_SWEEP_FLAG | _FLAGS if sweeps else _FLAGS)}")
        raise SystemExit
    typed = shlex.join(["dialrl", command, *argv])
    return Arguments(command, overrides, given.multirun, given.config_dir, bool(given.cfg), typed)


def configure(command: str, about: str | None, argv: list[str]) -> Config:
    """The checked config of a command that does not sweep. `about` opens its help."""
    return parse(command, about, argv, sweeps=False).config()


def _key_entries(command: str, typed: Overrides, presets: Presets) -> Iterator[tuple[str, str]]:
    """The command's groups and keys, and the keys of each preset that is named beside --help."""
    groups = (*GROUPS, "setting") if command == "train" else GROUPS
    chosen = {group: typed[group] for group in groups if group in typed}
    defaults = presets.defaults(command, chosen)
    values, meanings = resolve(defaults.values), explanations(defaults)
    for group in GROUPS if command == "train" else ("algo", "sim"):
        yield f"{group}={values.get(f'{group}.name', '...')}", ", ".join(presets.options(group))
    if command == "train":
        yield f"setting={chosen.get('setting', 'defaults')}", "defaults, published (in its paper)"
    for key in sorted(values, key=lambda key: key.partition(".")[0] in GROUPS):
        section = key.partition(".")[0]
        if section in chosen if section in GROUPS else key in defaults.limits:
            limit = defaults.limits.get(key)
            allowed = f" ({limit.kind})" if limit and section in GROUPS else ""
            if limit or key in meanings:
                yield f"{key}={shown(values[key])}", meanings.get(key, "") + allowed


def explanations(defaults: Defaults) -> dict[str, str]:
    """Each key's comment: the first that a file has after its value, or on the lines above it."""
    found: dict[str, str] = {}
    for layer in defaults.layers:
        text = layer.file.read_text(encoding="utf-8") if layer.file else ""
        lines = text.split("\n")
        for key, name, value in _entries(yaml.compose(text, yaml.CSafeLoader), layer.package):
            after = lines[min(value.end_mark.line, len(lines) - 1)][value.end_mark.column :]
            above = re.search(r"\n((?: *#.*\n)+)\Z", text[: name.start_mark.index].rstrip(" "))
            comment = after if after.lstrip().startswith("#") else above[1] if above else ""
            if words := " ".join(re.sub(r"(?m)^\s*#", "", comment).split()):
                found.setdefault(key, words)
    return found


def _entries(node: Any, section: str) -> Iterator[tuple[str, Any, Any]]:
    for name, value in node.value if isinstance(node, yaml.MappingNode) else ():
        key = f"{section}.{name.value}".removeprefix(".")
        if not isinstance(value, yaml.MappingNode):
            yield key, name, value
        elif name.value != "limits":
            yield from _entries(value, key)


def _listed(entries: dict[str, str]) -> str:
    return "\n".join(
        textwrap.fill(meaning, 80, initial_indent=f"  {name:<24} ", subsequent_indent=" " * 27)
        or f"  {name}"
        for name, meaning in entries.items()
    )
