"""Print the shell code for tab completion of commands, keys, presets and paths.

Example (bash or zsh; add it to ~/.bashrc or ~/.zshrc to keep it):
  eval "$(dialrl completion)"
"""

import glob
import itertools
import os
from contextlib import suppress
from importlib.resources import files

from dialrl.cli import COMMANDS
from dialrl.errors import UserError

_SCRIPT = """\
if [ -n "$ZSH_VERSION" ]; then autoload -U +X compinit bashcompinit && compinit && bashcompinit; fi
_dialrl() {
  local IFS=$'\\n'
  COMPREPLY=($(COMP_LINE="${COMP_LINE:0:$COMP_POINT}" dialrl completion query 2>/dev/null))
  # Bash replaces only what follows the last equals sign.
  [ -n "$ZSH_VERSION" ] || case "${COMP_LINE:0:$COMP_POINT}" in
    *=*) local word="${COMP_LINE:0:$COMP_POINT}"
         case "${word##* }" in *=*) COMPREPLY=("${COMPREPLY[@]#*=}") ;; esac ;;
  esac
}
complete -o nospace -o default -F _dialrl dialrl"""


def main(argv: list[str]) -> None:
    if argv in ([], ["bash"], ["zsh"], ["install=bash"], ["install=zsh"]):
        print(_SCRIPT)
    elif argv[0].partition("=")[0] == "query":
        print("\n".join(completions(os.environ.get("COMP_LINE", ""))))
    elif argv[0] in ("-h", "--help"):
        print(__doc__)
    else:
        raise UserError('Completion works in bash and zsh: eval "$(dialrl completion)"')


def completions(line: str) -> list[str]:
    """Whole words that could finish `line`. Those that nothing can follow end in a space."""
    *before, word = line.split(" ")
    before = [each for each in before if each][1:]
    if not before:
        candidates = [f"{name} " for name in COMMANDS]
    elif files("dialrl.conf").joinpath(f"{before[0]}.yaml").is_file():
        candidates = _settings(before[0], before[1:], word)
    else:
        candidates = []
    return sorted(each for each in candidates if each.startswith(word) and each.isprintable())


def _settings(command: str, before: list[str], word: str) -> list[str]:
    from dialrl.config.presets import GROUPS, LABELS, Presets

    flags = dict(itertools.pairwise(before))
    presets = Presets(flags.get("--config-dir") or flags.get("-cd"))
    key, equals, value = word.partition("=")
    if equals:
        done, comma, last = value.rpartition(",")
        names = [f"{name} " for name in presets.options(key.lstrip("+"))] or [
            path + ("/" if os.path.isdir(path) else " ")
            for path in glob.glob(f"{glob.escape(last)}*")
        ]
        return [f"{key}={done}{comma}{name}" for name in names]

    typed = dict(each.lstrip("+").partition("=")[::2] for each in before)
    chosen = {group: typed[group].split(",")[0] for group in GROUPS if typed.get(group)}
    in_training = (*GROUPS, "setting", "+experiment", "hydra/launcher")
    groups = in_training if command == "train" else ("algo", "sim")
    with suppress(UserError):
        keys = [key for key in presets.defaults(command, chosen).values if key not in LABELS]
        return [f"{name}=" for name in (*groups, *keys)]
    return []
