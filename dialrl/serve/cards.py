"""Task cards: a simulated user's goal in words, and whether a dialogue has met it."""

from random import Random
from typing import Any

from dialrl.acts import Condition
from dialrl.assistant.columns import Wish
from dialrl.assistant.dialogue import Assistant, Reply
from dialrl.assistant.wording import joined
from dialrl.domains.domain import DONTCARE, NAME
from dialrl.domains.goals import sample_goals

_GOALS = 2000

Plain = dict[str, Any]


class Cards:
    """One domain's cards. A card, and the progress on it, are plain data for the store."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant, self._goals = assistant, sample_goals(assistant.domain, _GOALS)
        columns = assistant.columns
        self._askable = sorted(assistant.domain.columns.keys() - {NAME, *columns.asked_as})
        self._askable = [slot for slot in self._askable if columns.real(slot) == slot]

    def draw(self, random: Random) -> Plain:
        """Wishes that some row meets, and up to two things to ask, as simulated users have."""
        assistant, goal = self._assistant, random.choice(self._goals)
        card = {
            "wishes": {
                slot: value.to_plain() if isinstance(value, Condition) else value
                for slot, value in goal.items()
                if value != DONTCARE
            },
            "asks": random.sample(self._askable, min(random.randrange(3), len(self._askable))),
        }
        wishes = assistant.wording.with_wishes(self._wishes(card))
        text = f"Find any {assistant.domain.entity}{wishes}."
        if card["asks"]:
            text += (
                f" Ask for its {joined(list(map(assistant.columns.label, card['asks'])), 'and')}."
            )
        return {**card, "text": text}

    def _wishes(self, card: Plain) -> list[Wish]:
        items = (
            (slot, Condition.from_plain(value) if isinstance(value, dict) else value)
            for slot, value in card["wishes"].items()
        )
        return [wish for item in items for wish in self._assistant.hearing.wishes(item)]

    def after(
        self, card: Plain, before: Plain | None, reply: Reply, rows: tuple[int, ...]
    ) -> Plain:
        """A card is met once a row that meets its wishes has been named, with all that it asks."""
        columns, wording = self._assistant.columns, self._assistant.wording
        told = dict(before["told"] if before else {})
        meeting = columns.rows_of_all(self._wishes(card))
        for row in (row for row in rows if meeting[row]):
            said = {
                slot
                for slot in card["asks"]
                if slot in dict(reply.slots) or (wording.fact(slot, row) or "\0") in reply.text
            }
            told[str(row)] = sorted(said.union(told.get(str(row), ())))
        return {
            "met": any(len(slots) == len(card["asks"]) for slots in told.values()),
            "told": told,
        }
