"""Which column each number of a line is about, if it is about one at all."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import date

from dialrl.assistant import english
from dialrl.assistant.columns import Wish
from dialrl.assistant.concepts import CONCEPTS
from dialrl.assistant.reading import Reading
from dialrl.assistant.understanding.bounds import Quantity, quantities_in
from dialrl.assistant.understanding.lexicon import key_of
from dialrl.assistant.understanding.parts import ENTITY, Line, Part
from dialrl.assistant.understanding.units import Units
from dialrl.domains.quantities import CURRENCIES

Scores = dict[str, float]  # columns, the likeliest with the highest

MOST_COUNTED = 100  # the largest number that may be a count of rows to show


class Measures:
    """Turns the numbers of one line into wishes, or into a count or a place in a list."""

    def __init__(self, line: Line, reading: Reading, today: date, bound: Wish | None) -> None:
        self.line, self.reading, self.units = line, reading, Units(line, reading, today)
        self.columns, self.scales = line.columns, line.columns.scales
        self.price = self.columns.of_concept("price")
        self.bound = bound
        self.quantities = quantities_in(line)

    def read(self) -> None:
        placed = {each: self._by_column(each) or self._by_unit(each) for each in self.quantities}
        for each in self.quantities:
            if not placed[each]:
                placed[each] = self._by_last_bound(each)
            if not placed[each] and not self._is_no_measure(each):
                placed[each] = self._by_neighbour(each, placed) or self._by_size(each)
            if slots := placed[each]:
                wishes = [self.units.wish(each, slot, len(slots) == 1) for slot in slots]
                if {self.units.end_of(each, slot) for slot in slots} == {"min", "max"}:
                    self.reading.wishes.append(wishes.pop())  # "for 5 players" bounds both
                each.part.become(wishes)
                self.bound = wishes[0] if each.way and len(wishes) == 1 else self.bound
            elif each.part.number:
                each.part.become([])

    def _by_last_bound(self, quantity: Quantity) -> list[str]:
        """After "under 100 minutes", "make it 90" is a bound of the same kind."""
        part, bound = quantity.part, self.bound
        is_change = part.before.has("instead") or part.after.has("instead")
        if not (bound and bound.condition and is_change and quantity.numbers[0].is_plain):
            return []
        low, high = bound.condition.low, bound.condition.high
        likely = self._likely(quantity, [bound.slot]) if part.word != "one" else []
        if likely and quantity.is_bare and (end := None if low and high else low or high):
            quantity.way, quantity.strict = 1 if low else -1, end.strict
        return likely

    def _by_column(self, quantity: Quantity) -> list[str]:
        """The columns that are named beside it, which are taken out of the line."""
        before, after = quantity.before, quantity.after
        early, late = self._fitting(quantity, before), self._fitting(quantity, after)
        if late and self._claims(quantity, early, late):
            named, slots = after, late
        elif early and not self._is_of_another(quantity, early):
            named, slots = before, early
        else:
            return []
        likely = self._likely(quantity, slots)
        if not named or (not likely and self._is_word(quantity)):
            return []
        if before and named is after and early.keys() & late.keys():  # "rated 4 stars"
            quantity.part.absorb(before)
        quantity.part.absorb(named)
        return _best({slot: slots[slot] for slot in likely or slots})

    def _claims(self, quantity: Quantity, early: Scores, late: Scores) -> bool:
        """Whether the column after it is its own, unlike that in "under 300 rating over 4"."""
        rival = next((each for each in self.quantities if each.before is quantity.after), None)
        is_taken = rival and self._likely(rival, self._fitting(rival, quantity.after))
        if not (likely := self._likely(quantity, late)):
            return not (is_taken or early or quantity.is_pronoun)
        if quantity.is_pronoun:
            return not is_taken and self.scales[likely[0]].is_whole
        has_own = quantity.before and not quantity.before.lead and self._likely(quantity, early)
        return not (is_taken and has_own)

    def _is_of_another(self, quantity: Quantity, early: Scores) -> bool:
        """ "A balcony under 900" bounds the price, and "the best rated of 2015" names a year."""
        is_cap = quantity.way < 0 or quantity.is_interval or quantity.manners
        others = [self.price] if is_cap and self.price else []
        others += self.columns.concepts["time"] if quantity.numbers[0].is_year else ()
        return not self._likely(quantity, early) and bool(self._likely(quantity, others))

    def _is_word(self, quantity: Quantity) -> bool:
        """Whether it occurs as a word in some cells, as "4K" and "5G" may."""
        number, text = quantity.numbers[0], quantity.part.text
        is_coded = not (number.is_plain or number.days or number.unit in CURRENCIES)
        return quantity.is_single and is_coded and bool(self.line.lexicon.containing(text))

    def _by_unit(self, quantity: Quantity) -> list[str]:
        """The columns that its unit or its words point to, as "kg" and "before" do."""
        number, following = quantity.numbers[-1], quantity.part.after
        candidates = list(self._candidates(quantity))
        passes = [self._likely] if self._is_word(quantity) else [self._likely, self._possible]
        for narrowed in passes:
            for scores in candidates:
                kept = narrowed(quantity, scores)
                if self.line.asked in kept:
                    return [self.line.asked]
                if kept := _best({slot: scores[slot] for slot in kept}):
                    is_plain = kept[0] == self.price or number.days or number.is_year
                    return kept[:1] if is_plain else self._usual(quantity, kept) or kept
        if number.is_plain and following.is_keyword and not following.lead:  # "512 SSD"
            return self._likely(quantity, [slot for slot, _ in following.values])[:1]
        return []

    def _candidates(self, quantity: Quantity) -> Iterator[Scores]:
        """Sets of columns, the likeliest first: those in its unit, then those of each concept."""
        number = quantity.numbers[-1]
        units = {number.unit, *{"lb": ["£"], "m": ["min", "$"]}.get(number.unit, ())}
        is_measured = number.unit and number.unit not in CURRENCIES
        in_unit = {slot: 0.0 for slot, scale in self.scales.items() if is_measured and scale.unit}
        concepts = ["age"] if number.unit == "year" and "age" in quantity.concepts else []
        concepts += quantity.concepts
        concepts += [name for name in CONCEPTS if units & {*english.listed(CONCEPTS[name].units)}]
        if units & {*CURRENCIES} or "budget" in quantity.manners:
            concepts += ["price", "salary", "sales"]
        if number.days or number.unit == "year":
            concepts.append("time")
        if is_measured:  # "calories" is a unit, and the title of one column among those in it
            lexicon, word = (
                self.line.lexicon,
                key_of(re.sub(r".*[\d ]", "", self.line.typed(quantity.part))),
            )
            titled = {slot: p for slot, p in lexicon.titles.get(word, {}).items() if p == 1}
            yield titled or ({} if self._possible(quantity, in_unit) else lexicon.shortened(word))
        if not quantity.concepts:
            yield in_unit
        for concept in concepts:
            yield {slot: -rank for slot, rank in self.columns.concepts[concept].items()}
        yield {slot: 0 for slot, scale in self.scales.items() if number.days and scale.is_year}
        yield in_unit

    def _usual(self, quantity: Quantity, slots: list[str]) -> list[str]:
        """The columns in which it is not extreme: 16 GB is no one's disk."""
        numbers = {slot: self.units.spans(quantity, slot)[0][0] for slot in slots}
        return [
            s for s in slots if self.scales[s].usual[0] <= numbers[s] <= self.scales[s].usual[1]
        ]

    def _is_no_measure(self, quantity: Quantity) -> bool:
        """Reads "the second one", "show three" and "4K", and says whether it was one of these."""
        part, number, after = quantity.part, quantity.numbers[0], quantity.part.after
        is_free = quantity.is_single and not self._answers(quantity)
        is_small = number.is_plain and number.value % 1 == 0 and 0 < number.value <= MOST_COUNTED
        if is_free and quantity.is_pronoun:
            after.lead = (*part.lead, ENTITY, *after.lead)
        elif number.is_ordinal and after.number and after.word != "one" and not after.lead:
            after.lead += ("show",)  # "the first three"
        elif (
            is_free and is_small and (number.is_ordinal or {"number", "option"} & {*part.lead[-1:]})
        ):
            self.reading.place = int(number.value)
        elif is_free and is_small and _counts_rows(part):
            self.reading.count = int(number.value)
        else:
            return self._is_value(quantity)
        part.remove()
        return True

    def _is_value(self, quantity: Quantity) -> bool:
        """Whether it is to be read as a value in words, such as `4K`."""
        part = quantity.part
        if not part.values and part.lead[-1:] != ("for",) and self._is_word(quantity):
            part.values, part.is_keyword = self.line.lexicon.containing(part.text), True
        is_named = any(slot in part.before.columns | part.after.columns for slot, _ in part.values)
        is_number = quantity.numbers[0].is_plain and not is_named and self._by_size(quantity)
        if quantity.is_single and part.values and not is_number:
            part.number = None
        return part.number is None

    def _answers(self, quantity: Quantity) -> bool:
        """Whether it answers the system's question, as "3" does "How many bedrooms?"."""
        part, asked = quantity.part, self.line.asked
        is_alone = part.before.has("stop", "comma", "yes", "no", "ack") and part.after.has(
            "stop", "comma"
        )
        is_alone = is_alone and not {"the", "that", "this", "number", "option"} & {*part.lead}
        return is_alone and asked in self.scales and ENTITY not in part.after.lead

    def _by_neighbour(self, quantity: Quantity, placed: dict[Quantity, list[str]]) -> list[str]:
        """In "over 100 pages but under 300", both bounds are on one column."""
        for other, slots in placed.items():
            first, last = sorted((quantity.part, other.part), key=lambda part: part.start)
            joint, ways = (
                first.after,
                [e.way * (-1 if e.is_denied else 1) for e in (quantity, other)],
            )
            is_joined = joint is last or (
                joint.after is last and joint.has("and", "but", "or", "comma")
            )
            if not (
                is_joined and ways[0] * ways[1] < 0 and (likely := self._likely(quantity, slots))
            ):
                continue
            own, its = (self.units.spans(each, likely[0])[0][0] for each in (quantity, other))
            if joint.has("but", "or") or self.price in likely:
                return likely if (its - own) * ways[0] >= 0 or joint.has("or") else []
            if (its - own) * ways[0] >= 0:  # "over 900 sq ft, under 3000" may well mean the price
                prices = self._likely(quantity, [self.price] if self.price else [])
                return [*(self._usual(quantity, likely) if prices else likely), *prices]
        return []

    def _by_size(self, quantity: Quantity) -> list[str]:
        """With nothing else to go by, the columns of which someone might state this number."""
        part, asked, number = quantity.part, self.line.asked, quantity.numbers[-1]
        if number.unit or number.days or quantity.concepts or self._counts_another(quantity):
            return []
        likely = self._likely(quantity, self.scales)
        if asked and (asked in likely or (self._answers(quantity) and not likely)):
            return self._possible(quantity, [asked])
        times = [slot for slot in (*self.columns.concepts["time"], *likely) if slot in likely]
        times = [slot for slot in times if self.scales[slot].is_year or self.scales[slot].is_date]
        is_round = all(each.value % 50 == 0 for each in quantity.numbers)
        is_sum = is_round or quantity.way < 0 or "for" in part.lead
        is_money = self.price in likely and is_sum and not {"from", "in"} & {*part.lead}
        if times and not is_money and all(each.is_year for each in quantity.numbers):
            return times[:1]
        is_alone = part.before.has("stop", "comma", "instead") and part.after.has("stop", "comma")
        is_led = {"for", "at", "from", "have", "got"} & {*part.lead}
        is_petty = self.price and number.value < min(10, self.scales[self.price].thirds[0] / 5)
        if quantity.is_bare and (is_petty or not (is_alone or is_led)):  # "for 2" is no budget
            return []
        return self._by_habit(quantity, [slot for slot in likely if slot not in times])

    def _by_habit(self, quantity: Quantity, likely: list[str]) -> list[str]:
        """People leave out the column of a price, of an age, and of a rating such as "above 8"."""
        if spelt := [s for s in likely if f"{quantity.part.text}+" in self.columns[s].cells]:
            return spelt  # "18+"
        is_score = quantity.way > 0 and quantity.numbers[0].value <= 10
        habitual = [self.price, self.columns.of_concept("age")]
        habitual += [self.columns.of_concept("rating")] * is_score
        if slots := [slot for slot in likely if slot in habitual]:
            return slots
        if self.price and not quantity.is_bare and (quantity.way < 0 or not likely):
            return self._possible(quantity, [self.price])
        return sorted(likely, key=lambda slot: slot not in self.columns.asked_as)[:4]

    def _counts_another(self, quantity: Quantity) -> bool:
        """Whether it counts what no column of numbers does, as in "under 5 gears"."""
        after = quantity.part.after
        is_title = after.columns and not (quantity.after or after.after.values)
        is_title = is_title and after.columns.keys().isdisjoint(self.columns.flags)
        is_noun = not (after.lead or after.values) and (after.is_unknown or is_title)
        return bool(is_noun) and (not quantity.numbers[-1].is_year or after.text.endswith("s"))

    def _fitting(self, quantity: Quantity, part: Part | None) -> Scores:
        named = part.columns if part and not part.is_gone else {}
        return {slot: named[slot] for slot in self._possible(quantity, named)}

    def _possible(self, quantity: Quantity, slots: Iterable[str]) -> list[str]:
        return [slot for slot in slots if self.units.spans(quantity, slot)]

    def _likely(self, quantity: Quantity, slots: Iterable[str]) -> list[str]:
        return [
            slot
            for slot in slots
            if any(
                self.scales[slot].is_plausible(span[0]) for span in self.units.spans(quantity, slot)
            )
        ]


def _best(scores: Scores) -> list[str]:
    return [slot for slot, score in scores.items() if math.isclose(score, max(scores.values()))]


def _counts_rows(part: Part) -> bool:
    """As in "show three", "the 3 cheapest" and "2 comedies"."""
    before, after = part.before, part.after
    is_ranked = before.degree and before.degree.form == "superlative" and not part.lead
    is_asked_for = {"show", "give", "suggest", "recommend", "see", "find", "pick"} & {*part.lead}
    if (
        is_ranked or is_asked_for or before.has("show", "question", "reqalts")
    ) and not after.is_unknown:
        return True
    is_kind = after.values and (ENTITY in after.after.lead or after.text.endswith("s"))
    is_plural = is_kind or (after.degree and after.degree.form != "plain")
    names_rows = ENTITY in after.lead or after.has("reqalts", "all", "entity")
    return names_rows or bool(is_plural and "for" not in part.lead)
