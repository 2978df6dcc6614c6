"""Talk to a policy, in plain phrases or in dialogue acts.

Examples:
  dialrl chat checkpoint=outputs/first
  dialrl chat checkpoint=outputs/first explain=true save=talks.jsonl
  echo "something cheap in the north" | dialrl chat algo=handcrafted

Phrases are understood by matching the domain's own words, with typos allowed, and a few English
ones such as "anything else?". An act looks like inform(area=north) or request(phone).
Type /explain to turn explanations on or off, /new to start again, and bye or Ctrl-D to leave.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dialrl import api
from dialrl.assistant import english
from dialrl.demos import jsonl
from dialrl.errors import UserError
from dialrl.terminal.arguments import parse
from dialrl.terminal.console import say

if TYPE_CHECKING:
    from dialrl.assistant.dialogue import Assistant, Dialogue, Reply

_HELP = "Type a phrase or an act such as inform(area=north). Commands: /explain, /new, /quit."
_BELIEFS_SHOWN = 3


def main(argv: list[str]) -> None:
    flagged = ["explain=true" if word == "--explain" else word for word in argv]
    arguments = parse("chat", __doc__, flagged, sweeps=False)
    api.refuse_simulated_user(arguments.overrides)
    config = arguments.config()
    save = config["save"] and _checked(Path(config["save"]))
    talk = _Talk(api.open_assistant(config), config["seed"], config["explain"], save)
    try:
        talk.run()
    finally:
        talk.finish()
        if talk.saved:
            say(f"Added {talk.saved} dialogue{'s' * (talk.saved > 1)} to {save}.", style="dim")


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


class _Talk:
    def __init__(self, assistant: "Assistant", seed: int, explain: bool, save: Path | None) -> None:
        self.assistant, self.seed, self.explain, self.save = assistant, seed, explain, save
        self.dialogue: Dialogue | None = None
        self.last_sentence = ""
        self.saved = 0

    def run(self) -> None:
        """At a terminal, a goodbye ends the program. In piped input it ends one dialogue."""
        # Compile now, so that the greeting means that it is ready.
        self.assistant.start(number=0).respond("hello()")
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
            elif line.lower().rstrip(".!") in english.RESTARTS:
                self.begin()
            else:
                self.answer(dialogue, line)
            if self.dialogue is None and sys.stdin.isatty():
                return

    def begin(self) -> "Dialogue":
        self.finish()
        self.dialogue = self.assistant.start(self.seed)
        self.speak(self.assistant.wording.greeting())
        return self.dialogue

    def finish(self) -> None:
        if self.dialogue and self.dialogue.turns and self.save:
            is_unended = self.save.exists() and self.save.read_bytes()[-1:] not in (b"", b"\n")
            with self.save.open("a", encoding="utf-8") as file:
                file.write("\n" * is_unended + jsonl.to_line(self.dialogue.record()))
            self.saved += 1
        self.dialogue = None

    def obey(self, command: str) -> None:
        if command == "/new":
            self.begin()
        elif command == "/explain":
            self.explain = not self.explain
            say(f"Explanations are {'on' if self.explain else 'off'}.", style="dim")
        else:
            say(_HELP, style="dim")

    def answer(self, dialogue: "Dialogue", line: str) -> None:
        """What is not understood, and a plea to repeat, never reach the policy."""
        try:
            heard = dialogue.understand(line)
            if not heard:
                topic = self.assistant.understanding.topic(line, dialogue.last_act)
                say(f"system> {self.assistant.wording.not_understood(topic)}", style="cyan")
                return
            if heard[0].act.kind == "repeat":
                self.speak(self.last_sentence)
                return
            reply = dialogue.respond(heard)
        except UserError as error:
            say(f"system> {error}", style="cyan")
            return
        if self.explain:
            _explain(dialogue, reply)
        if "bye" in (heard[0].act.kind, reply.kind):
            self.speak("Goodbye.")
            self.finish()
        else:
            self.speak(reply.text)

    def speak(self, sentence: str) -> None:
        self.last_sentence = sentence
        say(f"system> {sentence}", style="cyan")


def _lines() -> Iterator[str]:
    from dialrl.text import tidy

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
    from dialrl.acts import format_act
    from dialrl.text import tidy

    heard = " | ".join(f"{format_act(act)} {p:.2f}" for act, p in dialogue.turns[-1].user)
    beliefs = [
        f"{slot}: " + ", ".join(f"{v} {p:.2f}" for v, p in list(values.items())[:_BELIEFS_SHOWN])
        for slot, values in dialogue.belief().items()
        if values
    ]
    for heading, text in (
        ("heard", heard),
        ("belief", "; ".join(beliefs) or "nothing yet"),
        ("rows", f"{len(dialogue.matches()):,} match"),
        ("action", f"{reply.action}, as {reply}"),
    ):
        say(f"  {heading:<8}{tidy(text)}", style="dim")
