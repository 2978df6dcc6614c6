"""Talk to a policy, in plain phrases or in dialogue acts.

Examples:
  dialrl chat checkpoint=outputs/first
  dialrl chat checkpoint=outputs/first explain=true save=talks.jsonl
  echo "something cheap, but not in the north" | dialrl chat algo=handcrafted

Name any column or value of the table, with bounds ("under 100"), choices ("red or blue") and
exclusions ("no peanuts"). Then try "cheaper", "show three" or "how many?". An act looks like
inform(area=north, price<100). Type /explain to turn explanations on or off, /new to start again,
and bye or Ctrl-D to leave.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dialrl.acts import Record, format_act
from dialrl.assistant.loading import open_assistant
from dialrl.demos import jsonl
from dialrl.errors import UserError
from dialrl.terminal.arguments import parse
from dialrl.terminal.console import say
from dialrl.text import read_yaml, tidy

if TYPE_CHECKING:
    from dialrl.assistant.dialogue import Assistant, Dialogue, Reply

_HELP = "Type a phrase or an act such as inform(area=north). Commands: /explain, /new, /quit."
_BELIEFS_SHOWN = 3


def main(argv: list[str]) -> None:
    flagged = ["explain=true" if word == "--explain" else word for word in argv]
    arguments = parse("chat", __doc__, flagged, sweeps=False)
    config = arguments.config()
    save = config["save"] and _checked(Path(config["save"]))
    templates = config["templates"] and read_yaml(Path(config["templates"]), as_text=True)
    assistant = open_assistant(config)
    assistant = assistant.with_templates(templates) if config["templates"] else assistant
    chat = _Chat(assistant, config["seed"], config["explain"], save)
    try:
        chat.run()
    finally:
        chat.finish()
        if chat.saved:
            say(f"Added {chat.saved} dialogue{'s' * (chat.saved > 1)} to {save}.", style="dim")


def _checked(path: Path) -> Path:
    """Refused now, rather than when the talk would be lost. Nothing else is ever added to."""
    if path.suffix.lower() != ".jsonl":
        raise UserError(f"save={path} must name a .jsonl file.")
    if path.exists():
        for _ in jsonl.read(path):
            pass
    is_new = not path.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("ab").close()
    if is_new:
        path.unlink()
    return path


def _append(path: Path, record: Record) -> None:
    """Add a whole line or nothing, so that a full disk leaves a file that can still be read."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, 2)
        file.seek(max(size - 1, 0))
        rest = b"\n" * (file.read(1) not in (b"", b"\n")) + jsonl.to_line(record).encode()
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError as error:
            file.truncate(size)
            raise UserError(
                f"Cannot add the dialogue to {path}: {error.strerror}. The file is as it was."
            ) from None


class _Chat:
    """The lines of a terminal or a pipe, as one dialogue after another."""

    def __init__(self, assistant: "Assistant", seed: int, explain: bool, save: Path | None) -> None:
        self.assistant, self.seed, self.explain, self.save = assistant, seed, explain, save
        self.dialogue: Dialogue | None = None
        self.saved = 0

    def run(self) -> None:
        """At a terminal, a goodbye ends the program. In piped input it ends one dialogue."""
        # Compile now, so that the greeting means that it is ready.
        self.assistant.start(number=0).say("hello")
        if sys.stdin.isatty():
            say(_HELP, style="dim")
        self.begin()
        for line in _lines():
            if line == "/quit":
                return
            dialogue = self.dialogue or self.begin()
            if not sys.stdin.isatty():
                say(f"you> {line}")
            if line.startswith("/"):
                self.obey(line)
            else:
                self.answer(dialogue, line)
            if self.dialogue is None and sys.stdin.isatty():
                return

    def begin(self) -> "Dialogue":
        self.finish()
        self.dialogue = self.assistant.start(self.seed)
        say(f"system> {self.assistant.greeting}", style="cyan")
        return self.dialogue

    def finish(self) -> None:
        dialogue, self.dialogue = self.dialogue, None
        if dialogue:
            self.keep(dialogue.record())

    def keep(self, record: Record) -> None:
        if record.turns and self.save:
            _append(self.save, record)
            self.saved += 1

    def obey(self, command: str) -> None:
        if command == "/new":
            self.begin()
        elif command == "/explain":
            self.explain = not self.explain
            say(f"Explanations are {'on' if self.explain else 'off'}.", style="dim")
        else:
            say(_HELP, style="dim")

    def answer(self, dialogue: "Dialogue", line: str) -> None:
        before = dialogue.record()
        reply = dialogue.say(line)
        if self.explain and len(dialogue.turns) > len(before.turns):
            _explain(dialogue, reply)
        say(f"system> {reply.text}", style="cyan")
        if reply.kind == "bye":
            self.finish()
        elif not dialogue.turns:  # the user said "start over"
            self.keep(before)


def _lines() -> Iterator[str]:
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401 (gives `input` line editing and history)
    if hasattr(sys.stdin, "reconfigure"):
        sys.stdin.reconfigure(errors="replace")
    while True:
        try:
            line = tidy(input("you> " if sys.stdin.isatty() else ""))
        except EOFError:
            if sys.stdin.isatty():
                say()
            return
        if line:
            yield line


def _explain(dialogue: "Dialogue", reply: "Reply") -> None:
    heard = " | ".join(f"{format_act(act)} {p:.2f}" for act, p in dialogue.turns[-1].user)
    beliefs = [
        f"{slot}: " + ", ".join(f"{v} {p:.2f}" for v, p in list(values.items())[:_BELIEFS_SHOWN])
        for slot, values in dialogue.belief().items()
        if values
    ]
    for heading, text in (
        ("heard", heard),
        ("belief", "; ".join(beliefs) or "nothing yet"),
        ("wishes", "; ".join(dialogue.wishes()) or "none yet"),
        ("rows", f"{len(dialogue.matches()):,} match"),
        ("action", f"{reply.action}, as {reply}"),
    ):
        say(f"  {heading:<8}{tidy(text)}", style="dim")
