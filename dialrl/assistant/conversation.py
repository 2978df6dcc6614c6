"""What the assistant says next. The policy chooses when to ask and what, and this keeps the rule:

No offered row breaks a wish, "there is none" is true, and nothing is dropped without a word.
"""

import math

import numpy as np

from dialrl.acts import Act, Condition
from dialrl.assistant.answers import Answer, Answers
from dialrl.assistant.columns import AMONG_WORDS, Order, Wish
from dialrl.assistant.hearing import Hearing
from dialrl.assistant.reading import Doubt, Reading, Step, values_of
from dialrl.assistant.search import Search
from dialrl.assistant.tracking import Decision
from dialrl.assistant.wording import Wording
from dialrl.domains.domain import NAME

MOST_LISTED = 25  # rows in one reply
MOST_ASKS = 2  # of one question, before the assistant goes on without its answer


class Conversation(Answers):
    """One dialogue's wishes, and the choice of each answer."""

    def __init__(self, hearing: Hearing, wording: Wording) -> None:
        super().__init__(hearing, wording)
        self._doubts: list[Doubt] = []
        self._held: Reading | None = None  # the line whose offer waits for the user's leave
        self._is_leave_asked = False
        self._wanted = False  # the user asked to see rows, and was first asked which column

    def take(self, reading: Reading) -> None:
        """Change the wishes as a line says."""
        context, say = self.context, self.say
        self.notes = [say(note.template, **note.fields) for note in reading.notes]
        self.notes += [say("unchecked", typed=phrase) for phrase in reading.asides]
        if reading.kind == "affirm" and context.kind == "confirm":
            reading.wishes[:0] = [wish._replace(p=1.0) for wish in context.options]
        if context.doubt and context.doubt in self._doubts:
            self._settle(context.doubt, reading)
        self._doubts += reading.doubts
        self.search, dropped = self.search.after(reading)
        self.notes += [say("dropped", wishes=say.wishes(dropped))] * bool(dropped)
        for step in reading.steps:
            self._take_step(step)
        if not self.search.count:
            self._widen()
        if not self.search.count and (rest := self.search.without(list(reading.guesses))).count:
            self.search = rest  # "a Python repo" may not be about the word "repo" at all
            reading.unknown += reading.guesses.values()
        if worded := [
            w for w in reading.wishes if w in self.search.firm and self._goes_by_words(w)
        ]:
            self.notes.append(say("by_words", wishes=say.wishes(worded)))
        self.notes += [say("unknown", typed=phrase) for phrase in reading.unknown]
        is_wish = any(wish.condition for wish in reading.wishes) or reading.graded
        if is_wish and not context.doubt:
            self._held = None  # the user has put it in other words
        self.hold(reading)

    def hold(self, reading: Reading) -> None:
        """A line with unknown words stops all offers, until the user mends it or says to go on."""
        if reading.unknown:
            self._held = reading
            self._unchecked += reading.unknown * bool(reading.kind)

    def _goes_by_words(self, wish: Wish) -> bool:
        """Whether an offer would not show how it was read: a plot without "violent" may be so."""
        refused = wish.condition.none_of if wish.condition and wish.slot == NAME else ()
        in_text = any(self.columns[option.slot].kind == "text" for option in wish.options)
        is_word = any(value not in self.columns[NAME].counts for value in refused)
        return is_word or bool(in_text and wish.condition)

    def _settle(self, doubt: Doubt, reading: Reading) -> None:
        """A doubt ends with a wish on one of its columns, or is given up and owned up to."""
        wished = {option.slot for wish in reading.wishes for option in wish.options}
        is_settled = any(wish.slot in wished for wish in doubt.wishes)
        if is_settled or reading.kind == "negate" or self._asks["doubt"] >= MOST_ASKS:
            self._doubts.remove(doubt)
            self._asks["doubt"] = 0
            reading.unknown += [doubt.phrase] * (not is_settled)

    def _take_step(self, step: Step) -> None:
        scale, rows = self.columns.scales[step.slot], self.focus if step.row is None else [step.row]
        row = max(rows, key=lambda row: np.nan_to_num(step.way * scale.numbers[row], nan=-math.inf))
        if not (wish := self.search.beyond(step.slot, step.way, row)):
            self.notes.append(self.say.answer(step.slot, row))
            orders = [Order(step.slot, step.way * math.inf)]
            self.search = self.search.after(Reading(orders=orders))[0]
            return
        stepped = self.search.after(Reading(wishes=[wish]))[0]
        earlier = [each for each in self.search.firm if each.slot == step.slot]
        if not stepped.count:  # "cheaper" is a change of mind about an earlier "over 600"
            stepped = self.search.without(earlier).after(Reading(wishes=[wish]))[0]
            nearest = Order(step.slot, scale.numbers[row], firm=False)
            stepped = stepped.after(Reading(orders=[nearest]))[0]
            if stepped.count:
                self.notes.append(self.say("dropped", wishes=self.say.wishes(earlier)))
        if stepped.count:
            self.search = stepped
        else:
            self._dead_end = [*self.search.without(earlier).firm, wish]

    def _widen(self) -> None:
        """Where no row has just `rice` or `blue`, the user meant `basmati rice` and `Deep Blue`."""
        loose = {}
        for wish in self.search.firm:
            values = values_of(wish)
            if values and wish.slot != NAME and self.columns.is_varied(wish.slot):
                is_place = self.columns.is_concept(wish.slot, "place")  # New York is not in York
                others = ("non", "not", *("new", "west", "north", "south") * is_place)
                opposites = tuple(f"{other} {value}" for value in values for other in others)
                opposites = tuple(
                    each for each in opposites if self.columns[wish.slot].rows_with(each).any()
                )
                wider = wish._replace(
                    condition=Condition(tuple(v + AMONG_WORDS for v in values), (), opposites)
                )
                if (self.columns.rows(wider) & ~self.columns.rows(wish)).any():
                    loose[wish] = wider
        for chosen in (*([wish] for wish in loose), list(loose)):
            wishes = tuple(loose[wish] if wish in chosen else wish for wish in self.search.wishes)
            if (search := Search(self.columns, wishes, self.search.orders)).count:
                self.notes.append(self.say("widened", wishes=self.say.wishes(chosen)))
                self.search = search
                return

    def is_worth_asking(self, action: str) -> bool:
        """A question is idle if its answer was typed clearly, or could not narrow the rows."""
        verb, _, slot = action.partition("_")
        if verb not in ("request", "confirm", "select") or self._asks[action] >= MOST_ASKS:
            return False
        real, search = self.columns.real(slot), self.search
        if verb != "request":
            return any(wish.p < 1 for wish in search.says_of(real))
        codes = self.domain.codes(slot)[search.rows] if not search.is_settled(real) else np.empty(0)
        return bool((codes != codes[:1]).any())

    def answer(self, reading: Reading, decision: Decision) -> Answer:
        held = self._held if self._is_leave_asked and not reading.unknown else None
        self._is_leave_asked = False
        if held and reading.kind == "negate":
            return self._ask_on(self.say("rephrase"))
        if held and (reading.kind in ("affirm", "ack") or reading.has("show")):
            self._unchecked += held.unknown
            reading, self._held = reading if reading.wants_rows else held, None
            reading.unknown, reading.topic = [], None
        elif self.context.doubt and not reading.orders and self._wanted:
            reading.cues |= {"show"}
        if reading.kind == "bye":
            return self.told(Act("bye"), "bye", self.say("bye"))
        if self._doubts:
            self._wanted |= reading.wants_rows
            return self._ask_which_column(self._doubts[0])
        self._wanted = False
        if (subject := self._subject(reading)) is not None:
            return (
                self.describe(subject, reading)
                if subject
                else self._ask_on(self.say("no_such_offer", count=len(self.listed or self.offered)))
            )
        if self._dead_end or not self.search.count:
            return self.nothing()
        return self._about_the_search(reading) or self._offer_or_ask(reading, decision)

    def _subject(self, reading: Reading) -> list[int] | None:
        """The rows that a line asks about. None if it is about the search."""
        shown = self.listed or self.offered
        if reading.named:
            return list(dict.fromkeys(reading.named))
        if reading.place and shown and not reading.searches:
            return [shown[-1]] if reading.place < 0 else shown[reading.place - 1 : reading.place]
        if reading.has("back") and self.focus and not reading.searches:
            at = (
                self.offered.index(self.focus[0])
                if self.focus[0] in self.offered
                else len(self.offered)
            )
            return self.offered[max(at - 1, 0) : max(at, 1)]
        asks = reading.requested or reading.has("details")
        return (
            self.focus
            if self.focus and (reading.checks or (asks and not reading.searches))
            else None
        )

    def _about_the_search(self, reading: Reading) -> Answer | None:
        """Counts, the values of a column, and turns that say nothing new."""
        say, search = self.say, self.search
        if reading.has("count"):
            template = "count" if search.count > 1 else "count_one"
            text = say(template, count=search.count, wishes=say.with_wishes(search.applied))
            return self.told(Act("inform", (("count", str(search.count)),)), "count", text)
        if reading.topic and not reading.unknown:
            return self.choices(reading.topic)
        is_idle = not (
            reading.searches or reading.requested or reading.count or reading.has("show", "all")
        )
        is_polite = is_idle and reading.kind in ("affirm", "ack", "thankyou", "null")
        if is_polite and self.context.kind in ("inform", "reqmore") and self.focus:
            wants_more = self.context.kind == "reqmore" and reading.kind == "affirm"
            return self._ask_on(say("what_else" if wants_more else "reqmore"))
        if reading.has("help"):
            return self._ask_on(say.greeting())
        return None

    def _offer_or_ask(self, reading: Reading, decision: Decision) -> Answer:
        if self._held:
            return self._ask_leave(self._held, reading)
        wants_others = reading.kind == "reqalts" and bool(self.offered)
        is_sorted = any(order.firm for order in reading.orders)
        is_open = self.search.count > 1 or any(wish.p < 1 for wish in self.search.wishes)
        may_ask = is_open and not (wants_others or reading.wants_rows)
        if reading.requested and not reading.searches:
            self.notes.append(self.say("no_offer"))
        if may_ask and self.is_worth_asking(decision.action):
            return self.question(decision)
        count = (
            reading.count
            or (MOST_LISTED if reading.has("all") else len(self.listed) * wants_others)
            or 1
        )
        rows = self.search.best(min(count, MOST_LISTED), self.offered if wants_others else None)
        if is_sorted and reading.place and reading.place > 0:  # "the second cheapest"
            rows = self.search.best(reading.place)[reading.place - 1 :]
        action = "inform_alternatives" if wants_others else "inform"
        if not rows:
            return self.no_other(action=action)
        extreme = [self._extreme(order, rows[0]) for order in reading.orders[:1] if order.firm]
        is_first = len(rows) == 1 and not wants_others and (reading.place or 1) == 1
        return self.offer(rows, reading.requested, action, extra=extreme * is_first)

    def _ask_leave(self, held: Reading, reading: Reading) -> Answer:
        """An offer might break the wish that was not understood."""
        say, wishes, self._is_leave_asked = self.say, self.search.firm, True
        if held is not reading:
            self.notes += [say("unknown", typed=phrase) for phrase in held.unknown]
        question = say("go_on", wishes=say.with_wishes(wishes))
        return self.told(Act("confirm", self._items(wishes)), "go_on", say.hint(held), question)

    def _ask_which_column(self, doubt: Doubt) -> Answer:
        self._asks["doubt"] += 1
        text = self.say(
            "which_column", typed=doubt.phrase, wishes=self.say.wishes(doubt.wishes, "or")
        )
        answer = self.told(Act("select", self._items(doubt.wishes)), "which_column", text)
        self.context = self.context._replace(asked=None, doubt=doubt)
        return answer
