"""A policy in use: a caller's text or acts in, and a reply out."""

import itertools
from collections.abc import Mapping
from copy import copy
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from dialrl import acts
from dialrl.acts import Act, Condition, Heard, Item, Record, Turn
from dialrl.assistant.answers import Answer
from dialrl.assistant.columns import Columns, Wish
from dialrl.assistant.conversation import Conversation
from dialrl.assistant.hearing import Hearing, NBestList
from dialrl.assistant.reading import Reading
from dialrl.assistant.tracking import Decision, Player
from dialrl.assistant.turns import Turns
from dialrl.assistant.understanding.reader import Understanding
from dialrl.assistant.wording import Wording
from dialrl.domains.domain import DONTCARE, NAME, Domain
from dialrl.errors import UserError
from dialrl.text import tidy

FORMAT = 1  # of a saved dialogue


class Reply(NamedTuple):
    """The system's turn. `str` gives it as an act, such as `request(area)`."""

    kind: str  # request, confirm, select, inform, reqmore or bye
    slots: tuple[Item, ...]  # name=none says that nothing fits
    excluded: tuple[str, ...]  # after name=none: the names that fit, all of them offered already
    action: str  # the summary action, or the assistant's own, such as `count`
    text: str
    rows: list[dict[str, str]]  # those offered or described: their cells as typed, by title
    unknown: tuple[str, ...] = ()  # the parts of the line that were not understood

    @property
    def act(self) -> Act:
        return Act(self.kind, self.slots, self.excluded)

    def __str__(self) -> str:
        return acts.format_act(self.act)


class Assistant:
    """A policy with its domain. It keeps nothing of any dialogue, and threads can share it."""

    def __init__(self, domain: Domain, player: Player) -> None:
        self.domain, self.player = domain, player
        self.columns = Columns(self.domain)
        self.hearing, self.wording = Hearing(self.columns), Wording(self.columns)
        self._numbers = itertools.count()

    @cached_property
    def understanding(self) -> Understanding:
        return Understanding(self.columns)

    @property
    def greeting(self) -> str:
        return self.wording.greeting()

    def with_templates(self, templates: Mapping[str, str]) -> "Assistant":
        """The same assistant, with these sentences in place of its own."""
        other = copy(self)
        other.wording = Wording(self.columns, templates)
        return other

    def start(self, seed: int = 0, number: int | None = None) -> "Dialogue":
        """A new dialogue, in which the user speaks first.

        Its few random choices are those of test dialogue `number` of `dialrl eval seed=SEED`.
        """
        return Dialogue(self, seed, (next(self._numbers) if number is None else number) % 2**32)

    def restore(self, plain: Mapping[str, Any]) -> "Dialogue":
        """A dialogue from `Dialogue.to_plain`, ready for its next turn.

        Its turns are taken again. If a reply comes out differently, as it may with another table
        or policy, the dialogue is refused rather than continued from what was never said.
        """
        with acts.reading("The saved dialogue"):
            if plain["format"] != FORMAT:
                raise ValueError(f"this dialrl does not read format {plain['format']!r:.20}")
            dialogue = self.start(int(plain["seed"]) % 2**63, int(plain["number"]))
            dialogue.today = date.fromisoformat(plain["date"])
            for turn in plain["turns"]:
                reply = (
                    dialogue.say(turn["text"]) if "text" in turn else dialogue.respond(turn["acts"])
                )
                if str(reply) != turn["reply"]:
                    raise ValueError("it was held with another table or policy. Start a new one")
        return dialogue


class Dialogue:
    """One user's dialogue. Give it one turn at a time, in words or in acts."""

    def __init__(self, assistant: Assistant, seed: int, number: int) -> None:
        self.assistant, self.seed, self.number, self.today = assistant, seed, number, date.today()
        self.rows: tuple[int, ...] = ()  # the numbers of the latest reply's rows
        self.decision: Decision | None = None  # None if the latest turn did not reach the policy
        self._log: list[dict[str, Any]] = []
        self._begin()

    def _begin(self) -> None:
        assistant = self.assistant
        self.turns: list[Turn] = []
        self._conversation = Conversation(assistant.hearing, assistant.wording)
        self._turns = Turns(self._conversation, assistant.player.track(self.seed, self.number))
        self._last = Answer(Act("reqmore"), "greeting", assistant.greeting)

    def say(self, text: str) -> Reply:
        """A whole turn, as in chat. Whatever the text, the result is a reply and not an error."""
        if not isinstance(text, str):
            raise UserError(f"say takes text, and not {type(text).__name__}. Give acts to respond.")
        unknown, self.decision = list[str](), None
        try:
            reading = self._read(text)
        except UserError as error:
            answer = self._instead(tidy(str(error)))
        else:
            answer = self._answer(reading, tidy(text))
            unknown = [*reading.unknown, *reading.asides]
        return self._reply({"text": text}, answer, tuple(unknown))

    def _read(self, text: str) -> Reading:
        assistant, context = self.assistant, self._conversation.context
        if not acts.looks_like_act(text):
            return assistant.understanding.read(text, context, self.today)
        (heard,) = assistant.hearing.check(text)
        reading = assistant.hearing.reading_of(heard)
        if context.asked and (None, DONTCARE) in heard.act.slots:
            reading.wishes.append(Wish(context.asked, None))
        return reading

    def _answer(self, reading: Reading, text: str) -> Answer:
        conversation, say = self._conversation, self.assistant.wording
        if reading.kind == "restart":
            self._begin()
        if reading.kind in ("restart", "repeat"):
            return self._last
        if reading.kind is None:  # it never reaches the policy
            if reading.topic and not reading.unknown:
                return conversation.choices(reading.topic)
            conversation.hold(reading)
            lost = '", "'.join(reading.unknown or reading.asides) or text
            slot = (
                reading.topic or conversation.context.asked or self.assistant.domain.search_slots[0]
            )
            values = say.examples(slot, self.assistant.columns.rows_of_all([]))
            known = say("values", column=self.assistant.columns.label(slot), values=values)
            return self._instead(f"{say('not_understood', typed=lost[:200])} {known}")
        heard = self.assistant.hearing.n_best_of(reading)
        answer = self._turns.of_reading(reading)
        self._keep(heard, answer)
        return answer

    def _instead(self, text: str) -> Answer:
        """A turn that changes nothing. A question that was open stays open."""
        is_open = self._last.act.kind in ("request", "confirm", "select")
        return Answer(self._last.act if is_open else Act("reqmore"), "not_understood", text)

    def respond(self, n_best: NBestList, *, skip_unknown: bool = False) -> Reply:
        """The policy's answer to one act, or to a list of acts with their confidences.

        A slot or value that the domain lacks raises `UserError` and leaves the dialogue as it was,
        unless `skip_unknown` has it left out.
        """
        heard = self.assistant.hearing.check(n_best, skip_unknown)
        answer = self._turns.of_acts(heard)
        self._keep(heard, answer)
        return self._reply({"acts": [_plain(each) for each in heard]}, answer)

    def _keep(self, heard: tuple[Heard, ...], answer: Answer) -> None:
        action = answer.action if answer.action in self.assistant.player.actions else None
        self.turns.append(Turn(heard, answer.act, action))
        self._last, self.decision = answer, self._turns.decision

    def _reply(self, turn: dict[str, Any], answer: Answer, unknown: tuple[str, ...] = ()) -> Reply:
        self.rows, rows = answer.rows, [self.assistant.domain.row(row) for row in answer.rows]
        reply = Reply(*answer.act, answer.action, answer.text, rows, unknown)
        self._log.append({**turn, "reply": str(reply)})
        return reply

    def understand(self, text: str) -> tuple[Heard, ...]:
        """The n-best list for a phrase or a typed act; empty if no word is known."""
        if acts.looks_like_act(text):
            return self.assistant.hearing.check(text)
        return self.assistant.hearing.n_best_of(self._read(text))

    def belief(self) -> dict[str, dict[str, float]]:
        """For each informable slot, the values with any belief, the likeliest first."""
        real = self.assistant.columns.real
        return {
            slot: {
                v if isinstance(v, str) else acts.format_item(real(slot), v): p
                for v, p in values.items()
            }
            for slot, values in self._turns.tracking.beliefs().items()
        }

    def wishes(self) -> list[str]:
        """What the user wants so far, in words."""
        return [self.assistant.wording.wishes([wish]) for wish in self._conversation.search.applied]

    def matches(self) -> list[str]:
        """The names of the rows that meet every wish that has been accepted."""
        names = self.assistant.domain.cells[NAME]
        return [names[row] for row in self._conversation.search.rows.nonzero()[0].tolist()]

    def record(self, success: bool | None = None) -> Record:
        """The dialogue so far, as `dialrl.demos.jsonl.to_line` writes it."""
        return Record(tuple(self.turns), domain=self.assistant.domain.name, success=success)

    def to_plain(self) -> dict[str, Any]:
        """Only dicts, lists, strings and numbers, for `Assistant.restore`."""
        about = {"seed": self.seed, "number": self.number, "date": self.today.isoformat()}
        return {"format": FORMAT, **about, "turns": [dict(turn) for turn in self._log]}


def _plain(heard: Heard) -> dict[str, Any]:
    slots = [
        [
            slot,
            value.to_plain() if isinstance(value, Condition) else getattr(value, "number", value),
        ]
        for slot, value in heard.act.slots
    ]
    return {"act": heard.act.kind, "slots": slots, "p": heard.p}
