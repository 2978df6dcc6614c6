"""The assistant's sentences. Each comes from a template, which a user can replace."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from dialrl.acts import Bound, Condition
from dialrl.assistant.columns import AMONG_WORDS, Columns, Wish
from dialrl.assistant.reading import Reading
from dialrl.domains.column import YES_OR_NO, Rows
from dialrl.domains.domain import NAME
from dialrl.domains.quantities import CURRENCIES, day_number
from dialrl.errors import UserError
from dialrl.text import some, suggestion, tidy

EXAMPLES = 6

TEMPLATES = {
    "greeting": "Hello! What {entity} are you looking for? I can search by {columns}.",
    "request": "Which {column} would you like? ({values})",
    "request_yes_no": "Would you like {column}? (yes, no, or don't care)",
    "confirm": "You would like {wishes}, is that right?",
    "confirm_any": "So you do not mind about the {column}?",
    "select": "Would you like {wishes}?",
    "which_column": 'By "{typed}", do you mean {wishes}?',
    "offer": "How about {name}? {facts}",
    "price": "It costs {value}.",
    "facts": "It has {facts}.",
    "price_and_facts": "It costs {value}, and has {facts}.",
    "extreme": "Of the {count} that fit, it has the {extreme} {column}.",
    "list": "Here are {shown} of the {count} that fit: {rows}.",
    "whole_list": "These are all that fit: {rows}.",
    "listed": "{place}. {name}{facts}",
    "describe": "{name}: {facts}",
    "answer": "The {column} of {name} is {value}.",
    "answer_has": "{name} has {value}.",
    "answer_is": "{name} is {value}.",
    "answer_missing": "I do not know the {column} of {name}.",
    "name": "It is called {name}.",
    "yes": "Yes.",
    "no": "No.",
    "namesakes": "{count} more go by that name.",
    "breaks": "It does not meet your wish for {wishes}.",
    "count": "There are {count} {entities}{wishes}.",
    "count_one": "There is 1 {entity}{wishes}.",
    "values": "For {column} I know: {values}.",
    "columns": "I can search by {columns}.",
    "none": "Sorry, there is no {entity}{wishes}.",
    "no_other": "Sorry, there is no other {entity}{wishes}.",
    "no_name": "Sorry, I know of no {entity} called {name}.",
    "relax": 'Without {wishes}, {count} would fit. Change that, or say "any {column}".',
    "relax_several": "Change or drop more than one of these, or start over.",
    "nearest": "The nearest {column} is {value}.",
    "unlisted": "For {count} of them I do not know the {column}.",
    "dropped": "Nothing fits with {wishes} as well, so I have dropped that.",
    "widened": "None has exactly {wishes}, so I looked for those words.",
    "unmet": "None that fits has {wishes}.",
    "no_such_offer": "I have offered only {count} so far.",
    "no_offer": "I have not offered a {entity} yet.",
    "not_understood": 'Sorry, I did not understand "{typed}".',
    "unknown": 'I have no "{typed}", or did not understand it.',
    "go_on": "Shall I look for any {entity}{wishes}?",
    "rephrase": "Please say it in other words.",
    "unchecked": 'I could not check "{typed}".',
    "unsure": "I am not sure that you want {wishes}. Please say it again.",
    "misspelt": 'I take "{typed}" to mean {value}.',
    "by_words": "I go by the words alone: {wishes}.",
    "assumed_unit": "I take the {column} to be in {unit}.",
    "other_currency": "The {column} is in {unit}, and I do not convert currencies.",
    "reqmore": "Can I help with anything else?",
    "what_else": 'Ask me about it, change a wish, or say "another".',
    "bye": "Goodbye.",
}

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_OF_A_ROW = ("offer", "listed", "describe")  # these may also name a column, by its title
_LONGEST_FACT = 120  # characters of a cell that an offer quotes


class Wording:
    """Call it with the name of a template and its fields."""

    def __init__(self, columns: Columns, templates: Mapping[str, str] | None = None) -> None:
        self.columns, self.domain = columns, columns.domain
        self.price = columns.of_concept("price")
        self.templates = TEMPLATES | self._checked({} if templates is None else templates)

    def _checked(self, templates: Mapping[str, str]) -> dict[str, str]:
        if not isinstance(templates, Mapping):
            raise UserError("Templates are names with their text, such as `bye: See you!`.")
        checked = {}
        for key, text in templates.items():
            if key not in TEMPLATES:
                raise UserError(
                    f"There is no template {key!r:.40}.{suggestion(str(key), TEMPLATES)}"
                )
            if not isinstance(text, str):
                raise UserError(f"The template {key} must be text. Put it in quotes.")
            known = ["entity", "entities", *filter(None, _FIELD.findall(TEMPLATES[key]))]
            known += self.domain.row(0) if key in _OF_A_ROW else ()
            for found in _FIELD.finditer(text):
                if found[1] is not None and found[1] not in known:
                    fields = some([f"{{{each}}}" for each in dict.fromkeys(known)], 12)
                    raise UserError(
                        tidy(f"The template {key} has no field {found[0]:.40}, only {fields}.")
                    )
            checked[key] = text
        return checked

    def __call__(self, template: str, row: int | None = None, /, **fields: object) -> str:
        """A template, filled in. What fills it is never read as a template itself."""
        entity = self.domain.entity
        plural = re.sub("(?<=[^aeiou])y$", "ie", entity) + "e" * entity.endswith(
            ("ch", "sh", "x", "ss")
        )
        given = {"entity": entity, "entities": plural.removesuffix("s") + "s"}
        given |= {} if row is None else self.domain.row(row)
        given |= {key: f"{v:,}" if isinstance(v, int) else str(v) for key, v in fields.items()}
        filled = _FIELD.sub(
            lambda found: given[found[1]] if found[1] else found[0][0], self.templates[template]
        )
        return tidy(filled)

    def greeting(self) -> str:
        labels = [self.columns.label(slot) for slot in self.domain.search_slots]
        return self("greeting", columns=joined(labels, "or"))

    def question(self, slot: str, rows: Rows) -> str:
        label = self.columns.label(slot)
        if self.columns[slot].kind == "yesno":
            return self("request_yes_no", column=label)
        return self("request", column=label, values=self.examples(slot, rows))

    def examples(self, slot: str, rows: Rows, shown: int = EXAMPLES) -> str:
        """The values that these rows have: the commonest first, unless they can all be shown."""
        column, real = self.columns[slot], self.columns.real(slot)
        scale = self.columns.scales.get(real)
        slot = self.columns.asked_as.get(real, real)
        if slot in self.domain.search_slots and column.kind != "list":
            codes = self.domain.codes(slot)
            found, first, counts = np.unique(codes[rows], return_index=True, return_counts=True)
            order = np.argsort(-counts, kind="stable") if len(found) > shown else range(len(found))
            cells, at = self.domain.cells[slot], np.flatnonzero(rows)
            values = [cells[at[first[each]]] for each in order if found[each] >= 0]
        elif scale and scale.spans is None and not np.isnan(scale.numbers[rows]).all():
            ends = (scale.show(end(scale.numbers[rows])) for end in (np.nanmin, np.nanmax))
            values = [" to ".join(dict.fromkeys(ends))]
        else:
            held = {
                value
                for row in np.flatnonzero(rows)[:1000].tolist()
                for value in column.values_of(row)
            }
            held_first = sorted(held, key=lambda value: (-column.counts[value], value))
            values = [_cut(column.spelling(value)) for value in held_first]
        return some(values, shown) or "none"

    def hint(self, reading: Reading) -> str:
        """What the user might say instead: a column's values, or the columns and a near word."""
        columns = self.columns
        if slot := reading.topic:
            values = self.examples(slot, columns.rows_of_all([]), 12)
            return self("values", column=columns.label(slot), values=values)
        labels = [columns.label(slot) for slot in self.domain.columns]
        known = [
            value for slot in columns.asked_as for value in self.domain.informable.get(slot, ())
        ]
        near = suggestion(reading.unknown[0], [*labels, *known]) if reading.unknown else ""
        return self("columns", columns=some(labels, 20)) + near

    def name(self, row: int) -> str:
        return self.domain.cells[NAME][row]

    def cell(self, slot: str, row: int) -> str | None:
        """A cell as it was typed, with the unit that only its column's title gives."""
        column = self.columns[slot]
        if not column.known[row]:
            return None
        cell, unit = column.typed[row].strip(), column.unit
        if not (unit and re.fullmatch(r"[\d.,]+", cell)) or self._counts(slot):
            return cell
        return f"{unit}{cell}" if unit in CURRENCIES and not unit.isalpha() else f"{cell} {unit}"

    def _counts(self, slot: str) -> bool:
        """Whether a column's label can follow its number, as in "3 bedrooms"."""
        column, label = self.columns[slot], self.columns.label(slot)
        is_plural = re.search(r"[^sui]s$", label) and "sales" not in label and not column.is_money
        return column.kind == "number" and bool(is_plural)

    def fact(self, slot: str, row: int) -> str | None:
        """Such as `colour red` and `no parking`."""
        cell, label = self.cell(slot, row), self.columns.label(slot)
        if cell is not None and self.columns[slot].kind == "yesno":
            return self._flag(slot, self.columns[slot].values_of(row) == ("yes",))
        if cell and self._counts(slot) and re.fullmatch(r"[\d.,]+\+?", cell):
            return (
                f"{cell} {re.sub('ies$', 'y', label).removesuffix('s') if cell == '1' else label}"
            )
        return cell and f"{label} {_cut(cell)}"

    def _flag(self, slot: str, is_yes: bool) -> str:
        """A row has parking, but it does not have "vegan"."""
        label = self.columns.label(slot)
        if re.search(
            "^is |(free|ed|ble|ly|an|ic)$", self.columns.title(slot).removesuffix(" allowed")
        ):
            return f"{label}: {'yes' if is_yes else 'no'}"
        return label if is_yes else f"no {label}"

    def facts(self, row: int, slots: Iterable[str]) -> str:
        """The price, and these cells, as a sentence."""
        slots = dict.fromkeys(self.columns.real(slot) for slot in slots if slot != NAME)
        price = self.price and self.cell(self.price, row)
        is_cost: object = price and re.search(
            r"price(?! ?range)|cost", self.columns.label(str(self.price))
        )
        is_cost = (
            is_cost
            and re.search(r"\d", str(price))
            and " for " not in self.columns.label(str(self.price))
        )
        told = [
            slot
            for slot in dict.fromkeys([self.price, *slots])
            if slot and not (is_cost and slot == self.price)
        ]
        facts = joined([fact for slot in told if (fact := self.fact(slot, row))], "and")
        if is_cost:
            return (
                self("price_and_facts", value=price, facts=facts)
                if facts
                else self("price", value=price)
            )
        return self("facts", facts=facts) if facts else ""

    def listed(self, place: int, row: int, slots: Iterable[str]) -> str:
        told = dict.fromkeys(slot for slot in (self.price, *slots) if slot and slot != NAME)
        facts = ", ".join(fact for slot in told if (fact := self.fact(slot, row)))
        return self("listed", row, place=place, name=self.name(row), facts=facts and f" ({facts})")

    def answer(self, slot: str, row: int) -> str:
        name, column = self.name(row), self.columns.label(slot)
        if slot == NAME:
            return self("name", name=name)
        if (cell := self.cell(slot, row)) is None:
            return self("answer_missing", name=name, column=column)
        if self.columns[slot].kind == "yesno" and ": " in str(self.fact(slot, row)):
            denial = "not " * (self.columns[slot].values_of(row) != ("yes",))
            return self("answer_is", name=name, value=denial + column)
        if self.columns[slot].kind == "yesno" or self._counts(slot):
            return self("answer_has", name=name, value=self.fact(slot, row))
        return self("answer", name=name, column=column, value=cell.rstrip("."))

    def with_wishes(self, wishes: list[Wish]) -> str:
        """Such as ` with colour red and price under 300`, to follow a noun."""
        return f" with {self.wishes(wishes)}" if wishes else ""

    def wishes(self, wishes: Iterable[Wish], joint: str = "and") -> str:
        return joined([" or ".join(map(self._wish, wish.options)) for wish in wishes], joint)

    def _wish(self, wish: Wish) -> str:
        column, label, condition = (
            self.columns[wish.slot],
            self.columns.label(wish.slot),
            wish.condition,
        )
        if condition is None:
            return f"any {label}"
        if column.kind == "yesno" and len(condition.any_of) == 1:
            return self._flag(wish.slot, YES_OR_NO.get(condition.any_of[0]) == "yes")
        wanted, both, refused = (
            [self._value(wish.slot, value) for value in values if value + AMONG_WORDS not in values]
            for values in (condition.any_of, condition.all_of, condition.none_of)
        )
        parts = [joined(wanted, "or"), joined(both, "and"), self._bounds(wish.slot, condition)]
        said = " and ".join(filter(None, parts))
        if said.startswith('"') and not refused:
            return f"{said} in the {label}"
        if refused and not said and (column.kind in ("list", "text") or refused[0].startswith('"')):
            return f"no {joined(refused, 'or')} in the {label}"
        return " ".join(
            filter(None, (label, said, f"other than {joined(refused, 'or')}" * bool(refused)))
        )

    def _value(self, slot: str, value: str) -> str:
        column = self.columns[slot]
        if column.kind == "number" and (number := column.number(value)) is not None:
            return column.show(number)
        is_listed = (
            column.kind == "date"
            or value in column.counts
            or value in self.domain.informable.get(slot, ())
        )
        return _cut(column.spelling(value)) if is_listed else f'"{value.removesuffix(AMONG_WORDS)}"'

    def _bounds(self, slot: str, condition: Condition) -> str:
        low, high = condition.low, condition.high
        if not (low or high):
            return ""
        scale = self.columns.scales[slot]

        def shown(bound: Bound) -> str:
            if isinstance(bound.limit, float | int):
                return str(int(bound.limit)) if scale.is_date else scale.show(bound.limit)
            return scale.show(day_number(bound.limit)) if scale.is_date else str(bound.limit.year)

        if low and high and not (low.strict or high.strict):
            return shown(low) if low == high else f"from {shown(low)} to {shown(high)}"
        is_time = scale.is_date or scale.is_year or scale.unit == "clock"
        above = ("from", "after") if is_time else ("at least", "over")
        below = ("up to", "before") if is_time else ("at most", "under")
        ends = ((low, above), (high, below))
        return " and ".join(
            f"{signs[bound.strict]} {shown(bound)}" for bound, signs in ends if bound
        )


def joined(items: list[str], joint: str) -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_FACT else text[:_LONGEST_FACT].rpartition(" ")[0] + " ..."
