"""Printing for people. Names and paths stay as they are, but can never steer the terminal."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from rich.console import Console
from rich.segment import Segment

from dialrl.errors import UserError
from dialrl.runs.records import SCORES, Summary, score_text
from dialrl.text import printable


class SafeConsole(Console):
    """All text passes through `render`, whether it is a line, a table or a live display."""

    config_dir: str | None = None  # as typed, for the commands that it suggests
    _outlives_reader = False

    def render(self, *arguments: Any, **keys: Any) -> Iterable[Segment]:
        for segment in super().render(*arguments, **keys):
            is_safe = segment.control or segment.text.isprintable()
            yield segment if is_safe else segment._replace(text=printable(segment.text))

    @contextmanager
    def outliving_its_reader(self) -> Iterator[None]:
        """Work that ends in files goes on when a pipe or a terminal closes."""
        before, self._outlives_reader = self._outlives_reader, True
        try:
            yield
        finally:
            self._outlives_reader = before

    def _check_buffer(self) -> None:
        try:
            super()._check_buffer()
        except OSError:  # a terminal that has closed, or a log on a full disk
            self.on_broken_pipe()

    def on_broken_pipe(self) -> None:
        if not self._outlives_reader:
            raise  # this is called while the error is being handled
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


console = SafeConsole(markup=False, highlight=False, emoji=False)


class Parser(argparse.ArgumentParser):
    """A parser of flags whose complaints are one plain line."""

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def say(line: str = "", style: str | None = None) -> None:
    """One line, never broken, so that a command in it can be copied."""
    console.print(printable(line), style=style, soft_wrap=True)


def complain(line: str) -> None:
    with suppress(OSError):
        print(printable(line), file=sys.stderr)


def short_path(path: Path | str) -> str:
    inside = Path(path).is_relative_to(Path.cwd())
    return os.path.relpath(path) if inside else str(path)


def quoted(word: str) -> str:
    """For a shell. What the terminal cannot show is written as bytes, which bash and zsh read."""
    if (
        word.isprintable()
        and word.encode(console.encoding, "ignore").decode(console.encoding) == word
    ):
        return shlex.quote(word)
    plain = set(range(32, 127)) - set(b"'\\")
    return "$'" + "".join(chr(b) if b in plain else f"\\x{b:02x}" for b in os.fsencode(word)) + "'"


def command_line(command: str, key: str, path: Path) -> str:
    flag = f" --config-dir {quoted(console.config_dir)}" if console.config_dir else ""
    return f"dialrl {command} {key}={quoted(short_path(path))}{flag}"


def measures_in(scores: dict[str, Any]) -> list[str]:
    """The simulator's own, in a summary or in a row of the metrics."""
    with_spread = [name for name in scores if f"{name}_sd" in scores and name not in SCORES]
    return scores.get("measures", with_spread)


def scores_text(scores: dict[str, Any], names: Sequence[str] = ()) -> str:
    """By default, the scores and then the measures."""
    names = names or (*SCORES, *measures_in(scores))
    return "  ".join(f"{name} {score_text(name, scores[name])}" for name in names)


def with_interval(summary: Summary, name: str) -> str:
    low, high = (score_text(name, end) for end in summary["intervals"][name])
    return f"{score_text(name, summary[name])} [{low}, {high}]"


def say_result(summary: Summary) -> None:
    names = (*SCORES, *summary.get("measures", ()))
    for name in names:
        say(f"  {name:<{max(8, *map(len, names))}} {with_interval(summary, name)}", style="bold")
    count, each = len(summary["seeds"]), f"{summary['test_dialogues']} test dialogues"
    over = {
        "seeds": f"{count} training seeds, of {each} each",
        "tests": f"{count} tests of one policy, of {each} each",
    }
    say(f"  Means and 95% intervals over {over.get(summary['intervals']['over'], each)}.", "dim")


def task_in_words(task: Summary, *more: str) -> str:
    noise = task["noise"]
    rate = f"noise={noise}" if isinstance(noise, list) else f"noise={noise:g}"
    settings = [f"sim={task['sim']}", *([] if "noise" in (task["changed"] or ()) else [rate])]
    return f"{task['domain']['name']} ({', '.join((*settings, *more))})"
