"""From a system act to a sentence."""

from collections import Counter

from dialrl.acts import Act
from dialrl.assistant import english
from dialrl.domains.domain import DONTCARE, NAME, NOT_AVAILABLE, Domain
from dialrl.text import some, tidy

EXAMPLES = 6

_PYDIAL_LABELS = {
    "addr": "address",
    "phone": "phone number",
    "pricerange": "price range",
    "openhours": "opening hours",
}


class Wording:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._spelling = {
            slot: {cell.lower(): cell for cell in domain.cells[slot]} for slot in domain.informable
        }

    def greeting(self) -> str:
        slots = _listed([self._label(slot) for slot in self.domain.search_slots], "or")
        return tidy(
            f"Hello! What {self.domain.entity} are you looking for? I can search by {slots}."
        )

    def not_understood(self, slot: str) -> str:
        return tidy(
            f"Sorry, I did not understand. For {self._label(slot)} I know: "
            f"{some(self._examples(slot), EXAMPLES)}."
        )

    def sentence(self, act: Act, action: str = "") -> str:
        items = [(slot or "", value or "") for slot, value in act.slots]
        match act.kind:
            case "request":
                text = self._question(items[0][0])
            case "confirm" if items[0][1] == DONTCARE:
                text = f"So you do not mind about the {self._label(items[0][0])}?"
            case "confirm":
                text = f"You would like {self._phrase(*items[0])}, is that right?"
            case "select":
                text = f"Would you like {_listed([self._phrase(*item) for item in items], 'or')}?"
            case "inform" if items[0] == (NAME, "none"):
                text = self._nothing(items[1:], bool(act.excluded))
            case "inform":
                text = self._about(dict(items), is_answer=action == "inform_byname")
            case "reqmore":
                text = "Can I help with anything else?"
            case "bye":
                text = "Goodbye."
            case _:
                text = self.greeting()
        return tidy(text)

    def _question(self, slot: str) -> str:
        if english.yes_and_no(self.domain.informable[slot]):
            return f"Would you like {self._label(slot)}? (yes, no, or don't care)"
        examples = some(self._examples(slot), EXAMPLES)
        return f"Which {self._label(slot)} would you like? ({examples})"

    def _nothing(self, items: list[tuple[str, str]], offered_all: bool) -> str:
        if name := dict(items).get(NAME):
            return f"Sorry, I know of no {self.domain.entity} called {name}."
        wanted = [self._phrase(slot, value) for slot, value in items if value != DONTCARE]
        kind = f" with {_listed(wanted, 'and')}" if wanted else ""
        firm = [slot for slot, value in items if value != DONTCARE]
        hint = f' Change something, or say "any {self._label(firm[-1])}".' if firm else ""
        return f"Sorry, there is no {'other ' * offered_all}{self.domain.entity}{kind}.{hint}"

    def _about(self, items: dict[str, str], is_answer: bool) -> str:
        name = self._spelt(NAME, items.pop(NAME))
        known = {slot: value for slot, value in items.items() if value not in ("", NOT_AVAILABLE)}
        if not is_answer:
            facts = _listed([self._phrase(slot, value) for slot, value in known.items()], "and")
            return f"How about {name}?" + (f" It has {facts}." if facts else "")
        answers = [self._answer(name, slot, value) for slot, value in known.items()]
        if unknown := [self._label(slot) for slot in items if slot not in known]:
            answers.append(f"I do not know the {_listed(unknown, 'or')} of {name}.")
        return " ".join(answers) or f"It is called {name}."

    def _answer(self, name: str, slot: str, value: str) -> str:
        if english.yes_and_no(self.domain.informable.get(slot, ())):
            return f"{name} has {self._phrase(slot, value)}."
        return f"The {self._label(slot)} of {name} is {self._spelt(slot, value).rstrip('.')}."

    def _phrase(self, slot: str, value: str) -> str:
        if value == DONTCARE:
            return f"any {self._label(slot)}"
        if pair := english.yes_and_no(self.domain.informable.get(slot, ())):
            return f"{'' if value == pair[0] else 'no '}{self._label(slot)}"
        if slot in self.domain.ranges:
            return f"{self._label(self.domain.ranges[slot].column)} {value}"
        return f"{self._label(slot)} {self._spelt(slot, value)}"

    def _label(self, slot: str) -> str:
        if english.yes_and_no(self.domain.informable.get(slot, ())):
            return english.core_of(slot)
        return _PYDIAL_LABELS.get(slot) or self.domain.label(slot)

    def _spelt(self, slot: str, value: str) -> str:
        return self._spelling.get(slot, {}).get(value, value)

    def _examples(self, slot: str) -> list[str]:
        """The values that rows have: the commonest first, unless they can all be shown."""
        values, counts = self.domain.informable[slot], Counter(self.domain.codes(slot).tolist())
        codes = [code for code, _ in counts.most_common() if code >= 0] or range(len(values))
        shown = sorted(codes) if len(codes) <= EXAMPLES else codes
        return [self._spelt(slot, values[code]) for code in shown]


def _listed(items: list[str], joint: str) -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)
