"""One turn through the tracker and the policy, which keeps the tracker and the wishes in step."""

from collections import defaultdict

from dialrl.acts import Act, Condition, Heard, Item, Value
from dialrl.assistant.answers import Answer
from dialrl.assistant.conversation import Conversation
from dialrl.assistant.reading import Reading
from dialrl.assistant.search import Search
from dialrl.assistant.tracking import Decision, Spare, Tracking
from dialrl.domains.column import Rows
from dialrl.domains.domain import DONTCARE, NAME

CERTAIN = 0.9999

_NOT_STATING = ("confirm", "deny")  # acts whose values are no wishes


class Turns:
    """Typed wishes lead and the tracker follows them. With acts it is the other way round."""

    def __init__(self, conversation: Conversation, tracking: Tracking) -> None:
        self.conversation, self.tracking = conversation, tracking
        self.hearing, self.columns = conversation.hearing, conversation.columns
        self.decision: Decision | None = None  # the policy's latest
        self._tracked: dict[str, tuple[Value, float]] = {}  # each search slot's value and belief

    def of_reading(self, reading: Reading) -> Answer:
        """A typed line. The policy chooses an offer, or a question that is worth asking."""
        conversation = self.conversation
        conversation.take(reading)
        allowed = [
            action.startswith("inform") or conversation.is_worth_asking(action)
            for action in self.tracking.player.actions
        ]
        decision = self.tracking.decide(self._changes(reading), self._untracked_rows(), allowed)
        return self._said(conversation.answer(reading, decision), decision)

    def of_acts(self, heard: tuple[Heard, ...]) -> Answer:
        """An n-best list. The policy answers as it does in a test."""
        likeliest = max(heard, key=lambda each: each.p)
        told, spares = [], dict[Spare, Rows]()
        for each in heard:
            told.append(Heard(self._for_tracker(each, spares), each.p))
        self.tracking.bind(spares)
        self._take_untracked(heard, likeliest)
        decision = self.tracking.decide(told, self._untracked_rows())
        self._follow_tracker()
        return self._said(self._worded(decision, likeliest), decision)

    def _said(self, answer: Answer, decision: Decision) -> Answer:
        self.decision = decision
        if answer.act is decision.act:
            self.tracking.said(decision.coded)
        else:
            self.tracking.said_instead(answer.act, answer.action)
        return answer

    def _changes(self, reading: Reading) -> list[Heard]:
        """The n-best list that brings the tracker up to the wishes."""
        search, items, confidence = self.conversation.search, list[Item](), 1.0
        for real, slot in self.columns.asked_as.items():
            if not (search.is_settled(real) or slot in self._tracked):
                continue
            wishes = [wish for wish in search.says_of(real) if wish in search.applied]
            value = self.hearing.item_of_all(wishes)[1] if wishes else DONTCARE
            belief = min((wish.p for wish in wishes), default=1.0)
            if self._tracked.get(slot) != (value, belief):
                if isinstance(value, Condition):
                    self.tracking.bind({(slot, value): self.columns.rows_of_all(wishes)})
                self._tracked[slot], confidence = (value, belief), min(confidence, belief)
                items.append((slot, value))
        sure = tuple(item for item in items if self._tracked[str(item[0])][1] == 1)
        if reading.searches and not items:  # the tracker must know that the user is searching
            items.append((NAME, Condition()))
        kind = reading.kind if reading.kind in ("bye", "reqalts", "thankyou", "ack") else "inform"
        return [Heard(Act(kind, tuple(items)), confidence), Heard(Act(kind, sure), 1 - confidence)]

    def _untracked_rows(self) -> Rows:
        """The rows that are left by the wishes which belong to no one search slot."""
        wishes, tracked = self.conversation.search.applied, self.columns.asked_as
        return self.columns.rows_of_all([w for w in wishes if w.otherwise or w.slot not in tracked])

    def _for_tracker(self, heard: Heard, spares: dict[Spare, Rows]) -> Act:
        """An act as the tracker can code it. Its conditions on search slots go into `spares`."""
        kind, items, search = heard.act.kind, list[Item](), self.conversation.search
        for slot, value in heard.act.slots:
            wishes, real = self.hearing.wishes((slot, value)), self.columns.real(str(slot))
            is_stated = wishes and value != DONTCARE and slot not in self.hearing.domain.informable
            if real in self.columns.asked_as and isinstance(value, Condition):
                # A rival to an unsure condition replaces it, where sure ones add up.
                beliefs = (heard.p, *(wish.p for wish in search.says_of(real)))
                if min(beliefs) >= CERTAIN and kind not in _NOT_STATING:
                    merged = search.after(Reading(wishes=wishes))[0].says_of(real)
                    if len(merged) > len(wishes) and not any(w.otherwise for w in wishes):
                        wishes, (slot, value) = merged, self.hearing.item_of_all(merged)
                if isinstance(value, Condition):
                    spares[self.columns.asked_as[real], value] = self.columns.rows_of_all(wishes)
            elif kind == "confirm" and (is_stated or isinstance(value, Condition)):
                # The tracker hears a check as a request only where it tracks the slot.
                asked = (
                    (s, v if s == NAME and isinstance(v, str) else None) for s, v in heard.act.slots
                )
                return Act("request", tuple(asked))
            elif is_stated:
                value = wishes[0].condition
            items.append((slot, value))
        return Act(kind, tuple(items))

    def _take_untracked(self, heard: tuple[Heard, ...], likeliest: Heard) -> None:
        """A wish that the tracker has no slot for counts once most of the confidence is on it."""
        conversation, support = self.conversation, defaultdict[Item, float](float)
        for (kind, items, _), p in heard:
            for slot, value in items if kind not in _NOT_STATING else ():
                is_tracked = self.columns.real(str(slot)) in self.columns.asked_as
                if not (is_tracked or (slot == NAME and isinstance(value, str))):
                    support[slot, value] += p
        reading, slots = Reading(orders=self.hearing.orders(likeliest.act)), set[str | None]()
        for (slot, value), p in sorted(support.items(), key=lambda each: -each[1]):
            # A benchmark's noise may inform such a slot, and in a test that narrows nothing.
            is_noisy = slot in self.hearing.domain.informable and isinstance(value, str)
            wishes = self.hearing.wishes((slot, value))
            if p > (CERTAIN if is_noisy else 0.5):
                reading.wishes += wishes
            elif wishes and p and slot not in slots:
                conversation.notes.append(
                    conversation.say("unsure", wishes=conversation.say.wishes(wishes))
                )
            slots.add(slot)
        conversation.search = conversation.search.after(reading)[0]

    def _follow_tracker(self) -> None:
        """After acts, a search slot's wish is whatever the tracker has accepted."""
        search, accepted = self.conversation.search, self.tracking.accepted()
        wishes = list(search.wishes)
        for real, slot in self.columns.asked_as.items():
            was, (now, belief) = self._tracked.get(slot, (None,))[0], accepted.get(slot, (None, 0))
            own = search.says_of(real)
            kept = own if was == now else self.hearing.wishes((slot, now))
            wishes = [w for w in wishes if w not in own] + [w._replace(p=belief) for w in kept]
        self._tracked = accepted
        self.conversation.search = Search(self.columns, tuple(wishes), search.orders)

    def _worded(self, decision: Decision, likeliest: Heard) -> Answer:
        """The policy's own act, with its sentence and its rows."""
        conversation, (act, action, row, *_) = self.conversation, decision
        say, search = conversation.say, conversation.search
        slots = [self.columns.real(str(slot)) for slot, _ in act.slots if slot != NAME]
        if act.kind in ("request", "confirm", "select"):
            return conversation.question(decision)
        if act.kind != "inform":
            return conversation.told(act, action, say("bye" if act.kind == "bye" else "reqmore"))
        if row is None and action == "inform_byname":
            return conversation.told(act, action, say("no_name", name=act.slots[-1][1]))
        if row is None:
            return (conversation.no_other if act.excluded else conversation.nothing)(act, action)
        if action == "inform_byname":
            checks = self.hearing.reading_of(likeliest).checks if likeliest.p > 0.5 else []
            return conversation.describe([row], Reading(checks=checks, requested=slots))._replace(
                act=act
            )
        seen = conversation.offered if action == "inform_alternatives" else None
        best = search.best(1, seen) if search.orders else []
        return conversation.offer(best or [row], slots, action, None if best else act)
