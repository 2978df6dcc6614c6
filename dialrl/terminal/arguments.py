"""The command line of the commands that take `key=value` settings."""

import re
import shlex
import textwrap
from importlib.resources import files
from typing import NamedTuple

from dialrl.config.compose import compose
from dialrl.config.hydra import library
from dialrl.config.overrides import Overrides, from_words, is_hydra_key
from dialrl.errors import UserError
from dialrl.runs.records import Config, config_text
from dialrl.terminal.flags import Parser

_FLAGS = {
    "--cfg job": "print every key with its value, and stop",
    "--config-dir DIR": "also take presets from DIR (default: $DIALRL_CONFIG)",
}
_SWEEP_FLAG = {"-m, --multirun": "run every combination of comma-separated values"}


class Arguments(NamedTuple):
    command: str
    overrides: Overrides
    multirun: bool
    config_dir: str | None
    only_print: bool
    typed: str

    def config(self) -> Config:
        for key in self.overrides:
            if is_hydra_key(key):
                raise UserError(f"Only a sweep reads {key}. Add -m, or leave it out.")
        config = compose(self.command, self.overrides, self.config_dir)
        if self.only_print:
            print(config_text(config), end="")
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
    if given.help:
        keys = "\n".join(_key_lines(command))
        print(f"{(about or '').strip()}\n\nKeys, with their defaults:\n{keys}\n\nFlags:")
        for flag, meaning in (_SWEEP_FLAG | _FLAGS if sweeps else _FLAGS).items():
            print(_entry(flag, meaning))
        raise SystemExit
    overrides = from_words(given.settings)
    for alias in {"hydra.run.dir", "hydra.sweep.dir"} & overrides.keys():
        overrides.setdefault("out", overrides.pop(alias))
    if folders := overrides.pop("hydra.searchpath", None):  # Hydra's other name for --config-dir
        given.config_dir = folders.strip("[]'\"").removeprefix("file://")
    typed = shlex.join(["dialrl", command, *argv])
    return Arguments(command, overrides, given.multirun, given.config_dir, bool(given.cfg), typed)


def configure(command: str, about: str | None, argv: list[str]) -> Config:
    """The checked config of a command that does not sweep. `about` opens its help."""
    return parse(command, about, argv, sweeps=False).config()


def _key_lines(name: str) -> list[str]:
    """A line for each group and each commented key of a config file and of those it inherits."""
    conf, lines, section = files("dialrl.conf"), [], ""
    for line in conf.joinpath(f"{name}.yaml").read_text(encoding="utf-8").splitlines():
        if inherited := re.match(r"(?:  - |defaults: \[)([a-z]\w*)(,|$)", line):
            lines += _key_lines(inherited[1])
        elif group := re.fullmatch(r"  - (?:optional )?(\w+): (\w+)", line):
            options = ", ".join(library().options(group[1]))
            lines.append(_entry(f"{group[1]}={group[2]}", options))
        elif key := re.fullmatch(r"( *)(\w+): (.*?) +# (.*)", line):
            setting = f"{section if key[1] else ''}{key[2]}={key[3].replace('???', '...')}"
            lines.append(_entry(setting, key[4]))
        elif re.fullmatch(r"\w+:", line):
            section = f"{line[:-1]}."
    return lines


def _entry(name: str, meaning: str) -> str:
    return textwrap.fill(meaning, 80, initial_indent=f"  {name:<24} ", subsequent_indent=" " * 27)
