"""The `dialrl` program: finds the command, and turns mistakes into plain lines."""

import gc
import importlib
import io
import os
import signal
import sys
import traceback
import warnings
from functools import cache
from typing import Any

from dialrl import __version__
from dialrl.backend.runtime import configure_jax, few_collections, telling_of_compiles
from dialrl.errors import Notice, UserError, explain, is_foreseen
from dialrl.text import printable, suggestion

# Each is the module dialrl.commands.NAME, with a function main(argv).
COMMANDS = {
    "train": "Train a policy, test it along the way and save it",
    "eval": "Score a checkpoint, or the handcrafted or random policy",
    "collect": "Record a policy's dialogues as demonstrations",
    "inspect": "Draw what a policy and its hidden states have learned",
    "report": "Make tables, plots and one HTML page from runs and sweeps",
    "chat": "Talk to a policy",
    "serve": "Let people talk to a policy over HTTP, and rate it",
    "domain": "Check and describe a table or another domain",
    "data": "Download the real benchmark data, with `dialrl data fetch`",
    "completion": "Print the shell code for tab completion",
}

_HELP = """\
dialrl trains task-oriented dialogue policies by reinforcement learning.

Usage: dialrl COMMAND [key=value ...]

Commands:
{commands}

Examples:
  dialrl train algo=tracer noise=0.15 out=outputs/first
  dialrl eval checkpoint=outputs/first noise=0.3 show=2

`dialrl COMMAND --help` explains a command."""


def program() -> int:
    """`main` in a process of its own, whose encoding, signals and garbage collector it may set."""
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:
        # Python could then not even name a file with an accent. The terminal still gets ASCII.
        os.environ.setdefault("PYTHONIOENCODING", "ascii:backslashreplace")
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Exiting by an exception lets a command remove a half-made folder.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with few_collections():
        status = main()
        gc.freeze()  # or Python would search every object again at exit
    return status


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a table's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    show_warning, warnings.showwarning = warnings.showwarning, _show_warning
    try:
        status = _dispatch(sys.argv[1:] if argv is None else argv) or 0
        print(end="", flush=True)
        return status
    except BrokenPipeError:  # the reader left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        words = explain(error) if is_foreseen(error) else traceback.format_exc().rstrip()
        print(printable(words), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        warnings.showwarning = show_warning


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    label = "Note" if category is Notice else category.__name__
    print(printable(f"{label}: {message}"), file=sys.stderr)


def _dispatch(words: list[str]) -> int | None:
    if words[:1] in (["-sc"], ["--shell-completion"]):  # how Hydra's users ask for it
        words = ["completion", *words[1:]]
    if words[:1] in (["-m"], ["--multirun"], ["help"]) and len(words) > 1:
        words = [words[1], "--help" if words[0] == "help" else words[0], *words[2:]]
    if not words or words[0] in ("-h", "--help", "help"):
        lines = (f"  {name:<12}{job}" for name, job in COMMANDS.items())
        print(_HELP.format(commands="\n".join(lines)))
        return 0
    if words[0] == "--version":
        print(f"dialrl {__version__}")
        return 0
    if words[0] not in COMMANDS:
        hint = suggestion(words[0], COMMANDS)
        raise UserError(f"There is no command {words[0]}.{hint}\nCommands: {', '.join(COMMANDS)}.")
    configure_jax()
    command = importlib.import_module(f"dialrl.commands.{words[0]}")
    if words[0] == "train" or not sys.stderr.isatty():  # train has a display of its own
        return command.main(words[1:])
    with telling_of_compiles(cache(lambda: print("Compiling...", file=sys.stderr))):
        return command.main(words[1:])
