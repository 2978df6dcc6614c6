"""Printing for people. Markup is off, so that names and paths stay as they are."""

import os
import re
import shlex
from pathlib import Path

from rich.console import Console

from dialrl.runs.records import SCORES, Summary, score_text

console = Console(markup=False, highlight=False, emoji=False)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # in a name, they would steer the terminal


def say(line: str = "", style: str | None = None) -> None:
    """One line, never broken, so that a command in it can be copied."""
    console.print(_CONTROLS.sub("?", line), style=style, soft_wrap=True)


def short_path(path: Path | str) -> str:
    inside = Path(path).is_relative_to(Path.cwd())
    return os.path.relpath(path) if inside else str(path)


def command_line(command: str, key: str, path: Path) -> str:
    return f"dialrl {command} {key}={shlex.quote(short_path(path))}"


def scores_text(scores: dict[str, float]) -> str:
    return "  ".join(f"{name} {score_text(name, scores[name])}" for name in SCORES)


def with_interval(summary: Summary, name: str) -> str:
    low, high = (score_text(name, end) for end in summary["intervals"][name])
    return f"{score_text(name, summary[name])} [{low}, {high}]"


def say_result(summary: Summary) -> None:
    for name in SCORES:
        say(f"  {name:<8} {with_interval(summary, name)}", style="bold")
    seeds, each = len(summary["seeds"]), summary["test_dialogues"]
    over = (
        f"{seeds} seeds, of {each} test dialogues each" if seeds > 1 else f"{each} test dialogues"
    )
    say(f"  Means and 95% intervals over {over}.", style="dim")
