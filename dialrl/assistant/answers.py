"""The kinds of thing that the assistant says, and its memory of the rows that it has offered."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from dialrl.acts import Act, Item
from dialrl.assistant.columns import Order, Wish
from dialrl.assistant.hearing import Hearing
from dialrl.assistant.reading import Context, Reading
from dialrl.assistant.search import Search
from dialrl.assistant.tracking import Decision
from dialrl.assistant.wording import Wording
from dialrl.domains.domain import DONTCARE, NAME

MOST_DESCRIBED = 3  # of the rows that share a name


class Answer(NamedTuple):
    act: Act
    action: str
    text: str
    rows: tuple[int, ...] = ()


class Answers:
    """Each kind of answer, with the rows that "it" and "the first one" mean afterwards."""

    def __init__(self, hearing: Hearing, wording: Wording) -> None:
        self.hearing, self.say = hearing, wording
        self.columns, self.domain = hearing.columns, hearing.domain
        self.search, self.context = Search(self.columns), Context()
        self.offered: list[int] = []  # every row so far, in order
        self.listed: list[int] = []  # the last list, while "the second one" means one of those
        self.focus: list[int] = []  # what "it" means
        self.notes: list[str] = []  # sentences that open the next reply
        self._unchecked: list[str] = []  # phrases that the next offer must own up to
        self._asks = Counter[str]()
        self._dead_end: list[Wish] = []  # the wishes after a step that leaves no row

    def describe(self, rows: list[int], reading: Reading) -> Answer:
        say, shown = self.say, rows[: max(MOST_DESCRIBED, len(self.focus) * (rows is self.focus))]
        slots = list(
            dict.fromkeys(
                [*(o.slot for w in reading.checks for o in w.options), *reading.requested]
            )
        )
        sentences = []
        for row in shown:
            is_known = all(self.columns[wish.slot].known[row] for wish in reading.checks)
            if reading.checks and is_known:
                sentences.append(
                    say("yes" if self.columns.rows_of_all(reading.checks)[row] else "no")
                )
            sentences += [say.answer(slot, row) for slot in slots]
            if not slots:
                told = (
                    self.domain.columns
                    if reading.has("details")
                    else self._of_interest(self.columns.asked_as)
                )
                sentences.append(
                    say("describe", row, name=say.name(row), facts=say.facts(row, told))
                )
            broken = [wish for wish in self.search.firm if not self.columns.rows(wish)[row]]
            if broken and (not slots or reading.searches or rows is not self.focus):
                sentences.append(say("breaks", wishes=say.wishes(broken)))
        if len(rows) > len(shown):
            sentences.append(say("namesakes", count=len(rows) - len(shown)))
        self.focus = shown
        return self.told(self._inform(shown, slots), "inform_byname", *sentences, rows=shown)

    def nothing(self, act: Act | None = None, action: str = "inform") -> Answer:
        """No row fits. It says which wish stands in the way."""
        say, wishes = self.say, self._dead_end or self.search.firm
        sentences = [say("none", wishes=say.with_wishes(wishes))]
        if not self._dead_end and (found := self.search.to_relax()):
            wish, rows = found
            label, scale = self.columns.label(wish.slot), self.columns.scales.get(wish.slot)
            if (nearest := self._nearest(wish, rows)) is not None and scale:
                sentences.append(say("nearest", column=label, value=scale.show(nearest)))
            sentences.append(
                say("relax", wishes=say.wishes([wish]), count=int(rows.sum()), column=label)
            )
            unlisted = (
                np.isnan(scale.numbers)
                if scale and nearest is not None
                else ~self.columns[wish.slot].known
            )
            if count := int((rows & unlisted).sum()):
                sentences.append(say("unlisted", count=count, column=label))
        elif not self._dead_end:
            sentences.append(say("relax_several"))
        return self.told(
            act or Act("inform", ((NAME, "none"), *self._items(wishes))), action, *sentences
        )

    def _nearest(self, wish: Wish, rows: np.ndarray) -> float | None:
        scale, condition = self.columns.scales.get(wish.slot), wish.condition
        if not scale or scale.is_levels or not condition or wish.otherwise:
            return None
        limits = [scale.number(bound.limit) for bound in (condition.low, condition.high) if bound]
        limits += [n for value in condition.any_of if (n := scale.column.number(value)) is not None]
        numbers = scale.numbers[rows & ~np.isnan(scale.numbers)]
        if not (limits and len(numbers)):
            return None
        return float(numbers[abs(numbers[:, None] - limits).min(axis=1).argmin()])

    def choices(self, slot: str) -> Answer:
        """The values of a column that the other wishes leave."""
        others = self.search.without(self.search.says_of(slot))
        rows = others.rows if others.count else self.columns.rows_of_all([])
        text = self.say(
            "values", column=self.columns.label(slot), values=self.say.examples(slot, rows, 12)
        )
        asked = self.columns.asked_as.get(slot, slot)
        return self.told(Act("request", ((asked, None),)), "values", text)

    def offer(
        self,
        rows: list[int],
        asked: list[str],
        action: str,
        act: Act | None = None,
        extra: list[str] | None = None,
    ) -> Answer:
        say, search, slots = self.say, self.search, self._of_interest(asked)
        unmet = [
            w for w in search.wishes if w.soft and w not in search.applied and not w.is_leaning
        ]
        self.notes += [say("unmet", wishes=say.wishes(unmet))] * bool(unmet and action == "inform")
        if len(rows) == 1:
            text = say("offer", rows[0], name=say.name(rows[0]), facts=say.facts(rows[0], slots))
        else:
            listed = "; ".join(say.listed(place, row, slots) for place, row in enumerate(rows, 1))
            is_all = len(rows) == search.count
            text = (
                say("whole_list", rows=listed)
                if is_all
                else say("list", shown=len(rows), count=search.count, rows=listed)
            )
        unchecked = [say("unchecked", typed=phrase) for phrase in dict.fromkeys(self._unchecked)]
        self.offered += [row for row in rows if row not in self.offered]
        self.focus, self.listed, self._unchecked = rows, rows * (len(rows) > 1), []
        return self.told(
            act or self._inform(rows, slots), action, text, *(extra or ()), *unchecked, rows=rows
        )

    def no_other(self, act: Act | None = None, action: str = "inform_alternatives") -> Answer:
        say, wishes = self.say, self.search.applied
        names = tuple(say.name(row).lower() for row in self.offered if self.search.rows[row])
        act = act or Act("inform", ((NAME, "none"), *self._items(wishes)), names)
        return self.told(act, action, say("no_other", wishes=say.with_wishes(wishes)))

    def _extreme(self, order: Order, row: int) -> str:
        scale = self.columns.scales[order.slot]
        if self.search.count == 1 or np.isnan(scale.numbers[row]):
            return "" if self.search.count == 1 else self.say.answer(order.slot, row)
        ends = ("earliest", "latest") if scale.is_date or scale.is_year else ("lowest", "highest")
        label = self.columns.label(order.slot)
        return self.say(
            "extreme", count=self.search.count, extreme=ends[order.target > 0], column=label
        )

    def question(self, decision: Decision) -> Answer:
        """The policy's request, confirm or select."""
        say, (kind, items, _) = self.say, decision.act
        slot = self.columns.real(str(items[0][0]))
        options = [wish for item in items for wish in self.hearing.wishes(item)]
        self._asks[decision.action] += 1
        if kind == "request":
            rows = self.search.without(self.search.says_of(slot))
            text = say.question(slot, rows.rows if rows.count else self.columns.rows_of_all([]))
        elif kind == "confirm" and items[0][1] == DONTCARE:
            text = say("confirm_any", column=self.columns.label(slot))
        else:
            text = say(kind, wishes=say.wishes(options, "or" if kind == "select" else "and"))
        answer = self.told(decision.act, decision.action, text)
        self.context = self.context._replace(options=tuple(options))
        return answer

    def _ask_on(self, text: str) -> Answer:
        return self.told(Act("reqmore"), "reqmore", text)

    def told(self, act: Act, action: str, *sentences: str, rows: list[int] | None = None) -> Answer:
        """An answer, after any notes. The next line is read in its light."""
        asks = act.kind in ("request", "confirm", "select") and action != "go_on"
        asked = self.columns.real(str(act.slots[0][0])) if asks else None
        bounds = (
            w
            for w in self.search.firm[::-1]
            if w.condition and (w.condition.low or w.condition.high)
        )
        self.context = Context(act.kind, asked, (), bool(self.focus), None, next(bounds, None))
        text = " ".join(filter(None, (*self.notes, *sentences)))
        self.notes, self._dead_end = [], []
        return Answer(act, action, text, tuple(rows or ()))

    def _of_interest(self, asked: list[str] | dict[str, str]) -> list[str]:
        """The columns that a reply tells of: those wished for, sorted by or asked about."""
        wished = [
            each.slot for wish in self.search.wishes if wish.condition for each in wish.options
        ]
        slots = [*wished, *(order.slot for order in self.search.orders)]
        slots = [slot for slot in slots if self.columns[slot].kind != "text"]
        return list(dict.fromkeys([*slots, *asked]))

    def _inform(self, rows: list[int], slots: list[str]) -> Act:
        cells, listed = self.domain.cells, self.domain.informable
        items = [(NAME, row) for row in rows] + [
            (slot, rows[0]) for slot in slots if len(rows) == 1 and slot != NAME
        ]
        return Act(
            "inform",
            tuple((s, cells[s][row].lower() if s in listed else cells[s][row]) for s, row in items),
        )

    def _items(self, wishes: list[Wish]) -> tuple[Item, ...]:
        return tuple(
            self.hearing.item_of_all([option]) for wish in wishes for option in wish.options
        )
