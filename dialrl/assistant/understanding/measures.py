"""Which column each number of a line is about, if it is about one at all."""

import math
from collections.abc import Iterable
from datetime import date

from dialrl.assistant import english
from dialrl.assistant.columns import Wish
from dialrl.assistant.concepts import CONCEPTS
from dialrl.assistant.reading import Reading
from dialrl.assistant.understanding.bounds import Quantity, quantities_in
from dialrl.assistant.understanding.parts import ENTITY, Line, Part
from dialrl.assistant.understanding.units import Units
from dialrl.domains.quantities import CURRENCIES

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
        before, after = (
            part if part and not part.is_gone else None
            for part in (quantity.before, quantity.after)
        )
        early, late = (self._fitting(quantity, part) for part in (before, after))
        if after and late:
            # In "under 300 rating over 4", the column that follows 300 has a number of its own.
            rival = next((each for each in self.quantities if each.before is after), None)
            is_taken = rival and self._likely(rival, self._fitting(rival, after))
            is_likely = self._likely(quantity, late)
            is_one = quantity.part.word == "one" and quantity.is_bare
            if is_one and (is_taken or not is_likely or not self.scales[is_likely[0]].is_whole):
                return []
            is_held = early and self._likely(quantity, early) and not (before and before.lead)
            if (is_taken and (is_held or not is_likely)) or (early and not is_likely):
                late = {}
        if before and early and not late and not self._likely(quantity, early):
            # "A balcony under 900" bounds the price.
            is_cap = quantity.way < 0 or quantity.is_interval or quantity.manners
            is_year = quantity.numbers[0].is_year and self._likely(
                quantity, self.columns.concepts["time"]
            )
            if is_year or (is_cap and self.price and self._likely(quantity, [self.price])):
                return []
        named, slots = (after, late) if late else (before, early)
        if (
            not named
            or not slots
            or (self._is_word(quantity) and not self._likely(quantity, slots))
        ):
            return []
        if late and before and not before.columns.keys().isdisjoint(late):  # "rated 4 stars"
            quantity.part.absorb(before)
        quantity.part.absorb(named)
        slots = {slot: slots[slot] for slot in self._likely(quantity, slots) or slots}
        return [slot for slot, p in slots.items() if math.isclose(p, max(slots.values()))]

    def _is_word(self, quantity: Quantity) -> bool:
        """Whether it occurs as a word in some cells, as "4K" and "5G" may."""
        number, text = quantity.numbers[0], quantity.part.text
        is_single = len(quantity.numbers) == 1 and not (quantity.way or quantity.manners)
        is_coded = not (number.is_plain or number.days or number.unit in CURRENCIES)
        return is_single and is_coded and bool(self.line.lexicon.containing(text))

    def _by_unit(self, quantity: Quantity) -> list[str]:
        """The columns that its unit or its words point to, as "kg" and "before" do."""
        number = quantity.numbers[-1]
        concepts = ["age"] * (
            number.unit == "year" and "age" in quantity.concepts
        ) + quantity.concepts
        units = {"£", "lb"} if number.unit == "lb" else {number.unit}
        if number.unit == "m" and not any(
            scale.unit in ("m", "cm", "km") for scale in self.scales.values()
        ):
            units |= {"min", "$"}
        slots = []
        if number.unit and number.unit not in CURRENCIES:
            slots = [
                s
                for s, scale in self.scales.items()
                if scale.unit and self.units.spans(quantity, s)
            ]
        concepts += [
            n for n, concept in CONCEPTS.items() if units & {*english.listed(concept.units)}
        ]
        concepts += ["price", "salary", "sales"] * bool(
            units & {*CURRENCIES} or "budget" in quantity.manners
        )
        concepts += ["time"] * bool(number.days or number.unit == "year")
        ranked = [
            {slot: -rank for slot, rank in self.columns.concepts[concept].items()}
            for concept in concepts
        ]
        if number.days:
            ranked.append({slot: 0 for slot, scale in self.scales.items() if scale.is_year})
        for is_likely in (True, False)[: 2 - self._is_word(quantity)]:
            for ranks in (
                *([dict.fromkeys(slots, 0)] * (not quantity.concepts)),
                *ranked,
                dict.fromkeys(slots, 0),
            ):
                fitting = {
                    slot: float(rank)
                    for slot, rank in ranks.items()
                    if self.units.spans(quantity, slot)
                }
                kept = self._likely(quantity, fitting) if is_likely else list(fitting)
                if self.line.asked in kept:
                    return [self.line.asked]
                if kept := [
                    slot for slot in kept if fitting[slot] == max(map(fitting.__getitem__, kept))
                ]:
                    is_plain = kept[0] == self.price or number.days or number.is_year
                    return kept[:1] if is_plain else self._usual(quantity, kept)
        following = quantity.part.after  # "512 SSD"
        is_bare = number.is_plain and following.is_keyword and not following.lead
        worded = [slot for slot, _ in following.values if is_bare and slot in self.scales]
        return self._likely(quantity, worded)[:1]

    def _usual(self, quantity: Quantity, slots: list[str]) -> list[str]:
        """Of columns that share a unit, those where it is not extreme: 16 GB is no one's disk."""
        usual = [
            slot
            for slot in slots
            if self.scales[slot].usual[0]
            <= self.units.spans(quantity, slot)[0][0]
            <= self.scales[slot].usual[1]
        ]
        return usual or slots

    def _is_no_measure(self, quantity: Quantity) -> bool:
        """Reads "the second one", "show three" and "4K", and says whether it was one of these."""
        part, number, reading = quantity.part, quantity.numbers[0], self.reading
        if part.word == "one" and quantity.is_bare and not self._answers(quantity):
            part.after.lead = (*part.lead, ENTITY, *part.after.lead)
            part.remove()
            return True
        is_single = len(quantity.numbers) == 1 and not (quantity.way or quantity.manners)
        is_small = number.is_plain and number.value % 1 == 0 and 0 < number.value <= MOST_COUNTED
        if is_single and is_small and not self._answers(quantity):
            before, after = part.before, part.after
            if (
                number.is_ordinal and after.number and after.word != "one" and not after.lead
            ):  # "the first three"
                after.lead += ("show",)
                part.remove()
                return True
            if number.is_ordinal or part.lead[-1:] in (("number",), ("option",)):
                reading.place = int(number.value)
                part.remove()
                return True
            is_asked_for = before.has("show", "question", "reqalts") or "show" in part.lead
            is_asked_for |= bool(
                {"give", "suggest", "recommend", "see", "find", "pick"} & {*part.lead}
            )
            is_asked_for |= bool(
                before.degree and before.degree.form == "superlative" and not part.lead
            )
            is_plural = ENTITY in after.lead or after.has("reqalts", "all", "entity")
            is_plural |= bool(
                after.degree and after.degree.form != "plain" and "for" not in part.lead
            )
            is_kind = ENTITY in after.after.lead or after.text.endswith("s")  # "2 comedies"
            is_plural |= bool(after.values and is_kind and "for" not in part.lead)
            if is_plural or (is_asked_for and not after.is_unknown):
                reading.count = int(number.value)
                part.remove()
                return True
        if not part.values and part.lead[-1:] != ("for",) and self._is_word(quantity):
            part.values, part.is_keyword = self.line.lexicon.containing(part.text), True
        is_named = any(
            slot in part.before.columns or slot in part.after.columns for slot, _ in part.values
        )
        if (
            is_single
            and part.values
            and (is_named or not number.is_plain or not self._by_size(quantity))
        ):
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
            is_joined = first.after is last or (
                first.after.after is last and first.after.has("and", "but", "or", "comma")
            )
            ways = [each.way * (-1 if each.is_denied else 1) for each in (quantity, other)]
            if is_joined and ways[0] * ways[1] < 0 and (likely := self._likely(quantity, slots)):
                own, its = (self.units.spans(each, likely[0])[0][0] for each in (quantity, other))
                if (its - own) * ways[0] >= 0 or first.after.has("or"):
                    return likely
        return []

    def _by_size(self, quantity: Quantity) -> list[str]:
        """With nothing else to go by, the columns of which someone might state this number."""
        part, asked = quantity.part, self.line.asked
        numbers = quantity.numbers
        # It counts something else in "under 5 gears" and "at most 1 stop", or has no column's unit.
        after, last = part.after, numbers[-1]
        counts = not after.lead and (after.is_unknown or (after.columns and not quantity.after))
        counts = counts and not after.values and (not last.is_year or after.text.endswith("s"))
        counts = counts and not (
            after.columns.keys() & self.columns.flags.keys() or after.after.wishes
        )
        if last.unit or last.days or quantity.concepts or counts:
            return []
        likely = self._likely(
            quantity, {s: 1 for s, scale in self.scales.items() if not scale.is_levels}
        )
        if asked in likely or (
            asked and self._answers(quantity) and self.units.spans(quantity, asked) and not likely
        ):
            return [asked] if asked else []
        times = [slot for slot in (*self.columns.concepts["time"], *likely) if slot in likely]
        times = [slot for slot in times if self.scales[slot].is_year or self.scales[slot].is_date]
        is_round = all(number.value % 50 == 0 for number in numbers)
        is_sum = is_round or quantity.way < 0 or "for" in part.lead
        is_money = self.price in likely and is_sum and not {"from", "in"} & {*part.lead}
        if times and not is_money and all(number.is_year for number in numbers):
            return times[:1]
        if quantity.is_bare and not (
            {"for", "at", "from", "have", "got"} & {*part.lead} or self._is_alone(part)
        ):
            return []
        likely = [slot for slot in likely if slot not in times]
        if spelt := [slot for slot in likely if f"{part.text}+" in self.columns[slot].cells]:
            return spelt  # "18+"
        if (
            quantity.is_bare
            and self.price
            and numbers[0].value < min(10, self.scales[self.price].thirds[0] / 5)
        ):
            return []  # "for 2" is no budget
        rating = self.columns.of_concept("rating")
        if self.price in likely:
            return (
                [self.price, rating]
                if rating in likely and quantity.way > 0 and numbers[0].value <= 10
                else [self.price]
            )
        if rating in likely and quantity.way > 0 and numbers[0].value <= 10:
            return [rating]
        if self.price and not quantity.is_bare and (quantity.way < 0 or not likely):
            return [self.price]
        asked_about = [slot for slot in likely if slot in self.columns.asked_as]
        return [*asked_about, *(slot for slot in likely if slot not in asked_about)][:4]

    def _is_alone(self, part: Part) -> bool:
        return part.before.has("stop", "comma", "instead") and part.after.has("stop", "comma")

    def _fitting(self, quantity: Quantity, part: Part | None) -> dict[str, float]:
        named = part.columns if part else {}
        return {slot: p for slot, p in named.items() if self.units.spans(quantity, slot)}

    def _likely(self, quantity: Quantity, slots: Iterable[str]) -> list[str]:
        return [
            slot
            for slot in slots
            if any(
                self.scales[slot].is_plausible(span[0]) for span in self.units.spans(quantity, slot)
            )
        ]
