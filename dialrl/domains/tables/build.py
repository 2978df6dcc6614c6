"""From a table and its settings to a `Domain`, noting what is amiss on the way."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from dialrl.domains.column import YES_OR_NO, Column, Reading
from dialrl.domains.domain import (
    MAX_SEARCH_SLOTS,
    MAX_VALUES,
    NAME,
    NOT_AVAILABLE,
    Domain,
    Ranges,
    Source,
    refuse_over,
)
from dialrl.domains.readings import Judgement, habits_of, judge
from dialrl.domains.tables import naming
from dialrl.domains.tables.layout import Table, read_table
from dialrl.domains.tables.ranges import choose_edges, range_names
from dialrl.domains.tables.roles import (
    MOST_ASKED,
    Role,
    care_for,
    choose_roles,
    covered,
    wants_ranges,
)
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, suggestion, tidy, words


class Inference(NamedTuple):
    """A table's domain, with how it came about."""

    domain: Domain
    settings: TableSettings
    read_as: str
    naming: list[str]  # the titles of the columns that are joined into a name
    roles: dict[str, Role]  # by column title
    slots: dict[str, str]  # the slot that each column in use is searched or asked by
    problems: list[str]


def infer_domain(settings: TableSettings, like: Domain | None = None) -> Inference:
    """What the settings leave open follows `like`, the domain of an earlier form of the table."""
    table = read_table(settings)
    titles = [words(title) for title in table.columns]
    if like and any(words(like.column(slot).title) not in titles for slot in like.search_slots):
        like = None  # it is another table, and not a newer form of that one
    return _Builder(table, settings, like).build()


def find_column(wanted: str, key: str, columns: list[Column], where: str) -> Column:
    """The column that the setting `key` names, in any letter case."""
    by_title = {fold(column.title): column for column in columns}
    by_words = {tuple(words(column.title)): column for column in columns}
    if found := by_title.get(fold(tidy(wanted))) or by_words.get(tuple(words(wanted))):
        return found
    titles = [column.title for column in columns]
    mend = suggestion(wanted, titles) or f" It has {some(titles, 12)}."
    raise UserError(f"{key} names the column {wanted:.80}, which {where} lacks.{mend}")


def with_wording(domain: Domain, settings: TableSettings) -> Domain:
    """The domain with the settings that change only how chat words things."""
    slots = {column: slot for slot, column in domain.columns.items()}
    ranged = {exact: slot for slot, (exact, _) in domain.ranges.items()}
    synonyms: dict[str, dict[str, str]] = {}
    for title, phrases_by_value in settings.synonyms.items():
        column = find_column(title, "synonyms", list(slots), f"the domain {domain.name}")
        slot = slots[column]
        known = {fold(value): (slot, value) for value in column.values}
        if slot in ranged:
            known |= {fold(each): (ranged[slot], each) for each in domain.informable[ranged[slot]]}
        for value, phrases in phrases_by_value.items():
            key = YES_OR_NO.get(fold(value), "") if column.kind == "yesno" else fold(value)
            if key not in known and not column.rows_with(value).any():
                values = [each for _, each in known.values()]
                mend = suggestion(value, values) or f" It has {some(values, 8)}."
                raise UserError(f"synonyms names {value}, which is not a value of {title}.{mend}")
            of, meant = known.get(key, (slot, value.lower()))
            for phrase in phrases:
                if synonyms.setdefault(of, {}).setdefault(phrase, meant) != meant:
                    raise UserError(f"synonyms gives {phrase} two meanings in {title}. Keep one.")
    return replace(domain, entity=settings.entity or domain.entity, synonyms=synonyms)


class _Builder:
    """Reads a table's columns, gives each its role, and turns them into slots."""

    def __init__(self, table: Table, settings: TableSettings, like: Domain | None) -> None:
        self.table, self.settings, self.like, self.problems = table, settings, like, table.problems
        habits = habits_of(table.columns.values(), table.decimal)
        if settings.decimal:
            habits = habits._replace(decimal=settings.decimal, decimal_is_set=True)
        if settings.dates:
            habits = habits._replace(day_first=settings.dates == "day first", order_is_set=True)
        self.judged: dict[Column, Judgement] = {}
        for title, typed in table.columns.items():
            found = judge(title, typed, habits)
            self.judged[Column(title, tuple(typed), found.reading)] = found
        self.columns = list(self.judged)
        self.contacts = [column for column, found in self.judged.items() if found.is_contact]
        for key, kind in (("decimal", "number"), ("dates", "date")):
            if getattr(settings, key) and all(column.kind != kind for column in self.columns):
                raise UserError(f"{settings.file.name} holds no {kind}s. Remove the setting {key}.")

        self.cells: dict[str, tuple[str, ...]] = {}
        self.informable: dict[str, tuple[str, ...]] = {}
        self.labels: dict[str, str] = {}
        self.ranges: dict[str, Ranges] = {}
        self.sources: dict[str, Source] = {}  # by title, as are the next two
        self.slots: dict[str, str] = {}
        self.wanted_ranges: dict[str, int | tuple[str, ...]] = {}

    def build(self) -> Inference:
        settings, roles = self.settings, self._roles_as_set()
        stem = tidy(settings.file.stem)
        if settings.name is None:
            free = [c for c in self.columns if c not in roles or roles[c].use == "search"]
            named_by, why = naming.naming_columns(free, self.contacts, stem)
        else:
            named_by, why = [self._find(title, "name") for title in settings.name], "as set"
        names = naming.join_names(named_by) if named_by else []
        if not all(names):
            return _Builder(_named_rows(self.table, names), settings, self.like).build()

        used = [c for c in self.columns if c not in roles or roles[c].use != "ignore"]
        care = care_for(used)
        self._add_names(names, {c: care[c] for c in used if c not in named_by})
        # A brand or a job's title is part of a name, and something to search by as well.
        is_name = len(named_by) == 1 and roles.get(named_by[0], Role("ask", "")).use == "ask"
        if is_name and (fold(named_by[0].title) == NAME or 2 * len(named_by[0].cells) > len(names)):
            roles[named_by[0]] = Role("name", why)
        self._choose_roles(roles, care)
        # Slots are in alphabetical order, so that moving a column changes no score.
        for column in sorted(self.columns, key=lambda column: fold(column.title)):
            self._add(column, roles[column].use)

        search_slots = tuple(sorted(self.informable.keys() - {NAME}))
        refuse_over(MAX_SEARCH_SLOTS, len(search_slots), "search columns", stem, "List fewer.")
        domain = Domain(
            name=stem,
            entity=self.like.entity if self.like else naming.entity_of(stem, named_by, used),
            requestable=tuple(self.cells),
            informable=self.informable,
            search_slots=search_slots,
            cells=self.cells,
            goals="wishes",
            labels=self.labels,
            ranges=self.ranges,
            sources=tuple(self.sources[c.title] for c in self.columns if c.title in self.sources),
        )
        parts = [column for column in named_by if roles[column].use == "ask"]
        roles |= dict.fromkeys(parts, Role("name", why))
        return Inference(
            with_wording(domain, settings),
            settings,
            self.table.read_as,
            [column.title for column in named_by],
            {column.title: roles[column] for column in self.columns},
            self.slots,
            self.problems,
        )

    def _find(self, wanted: str, key: str) -> Column:
        column = find_column(wanted, key, self.columns, self.settings.file.name)
        if not column.cells and key in ("name", "search"):
            raise UserError(f"The column {column.title} is empty. Choose another one.")
        return column

    def _roles_as_set(self) -> dict[Column, Role]:
        settings = self.settings
        roles: dict[Column, Role] = {}
        for use in ("search", "ask", "ignore"):
            for wanted in getattr(settings, use) or ():
                column = self._find(wanted, use)
                if (earlier := roles.setdefault(column, Role(use, "as set")).use) != use:
                    raise UserError(f"{column.title} is listed under both {earlier} and {use}.")
        for wanted in settings.name or ():
            if roles.get(column := self._find(wanted, "name")) == Role("ignore", "as set"):
                raise UserError(f"{column.title} is listed under both name and ignore.")
        for wanted, ranges in settings.ranges.items():
            column = self._find(wanted, "ranges")
            if column.kind not in ("number", "date") and (ranges or not column.cell_numbers):
                raise UserError(f"ranges names {column.title}, which holds no numbers or dates.")
            default = Role("search" if settings.search is None else "ask", "as set")
            if roles.setdefault(column, default).use != "search":
                raise UserError(f"{column.title} has ranges. List it under search, or remove them.")
            if self.wanted_ranges.setdefault(column.title, ranges) != ranges:
                raise UserError(f"ranges names {column.title} twice. Keep one.")
        if empty := [column for column in self.columns if not column.cells]:
            roles |= dict.fromkeys(empty, Role("ignore", "empty"))
        return roles

    def _choose_roles(self, roles: dict[Column, Role], care: dict[Column, float]) -> None:
        if empty := [column.title for column in self.columns if not column.cells]:
            self.problems.append(f"Empty columns are left out: {some(empty)}.")
        marked = {column: self.judged[column].sentinels for column in care}
        for sentinel in sorted({each for sentinels in marked.values() for each in sentinels}):
            titles = [column.title for column in marked if sentinel in marked[column]]
            self.problems.append(f"{sentinel} is read as a missing value in {some(titles, 8)}.")
        free = [column for column in self.columns if column not in roles]
        for column in free:
            if naming.is_key(column) and naming.plain_title(column).startswith(
                ("column", "unnamed")
            ):
                roles[column] = Role("ignore", "it numbers the rows")
            elif self.judged[column].doubt and column.kind == "date":
                roles[column] = Role("ask", "its dates are unclear")
            elif self.settings.search is not None:
                roles[column] = Role("ask", "not listed under search")
            elif self.like:
                asked = self._earlier_slot(column) is not None
                roles[column] = Role("search" if asked else "ask", "as in training")
        free = [column for column in free if column not in roles]
        searched = sum(role.use == "search" for role in roles.values())
        roles |= choose_roles(free, self.contacts, care, MOST_ASKED - searched)
        if any(role.use == "search" for role in roles.values()):
            return
        varied = [c for c in free if 1 < len(c.values) <= MAX_VALUES and not naming.is_key(c)]
        if not varied:
            raise UserError(
                f"{self.settings.file} has no column to search by: one whose values repeat, such "
                "as an area or a kind, or one of numbers. "
                + self.settings.ask_for("search: [COLUMN]")
            )
        roles[min(varied, key=lambda c: len(c.values))] = Role("search", "no column suits better")

    def _earlier_slot(self, column: Column) -> str | None:
        """The search slot that this column had in `like`."""
        if like := self.like:
            same = (
                s for s in like.search_slots if words(like.column(s).title) == words(column.title)
            )
            return next(same, None)
        return None

    def _add_names(self, names: list[str], care: dict[Column, float]) -> None:
        if not names:
            names = [f"number {row}" for row in range(1, len(self.table.row_numbers) + 1)]
            self.problems.append(
                "No column names the rows, so they are numbered. Set `name` if one does."
            )
        care = {column: care[column] for column in care if column not in self.contacts}
        names, numbered = naming.tell_apart(names, care)
        if numbered:
            self.problems.append(f"Repeated names get #1, #2 and so on: {some(numbered, 3)}.")
        self.cells[NAME] = tuple(names)
        self.informable[NAME] = tuple(name.lower() for name in names)

    def _add(self, column: Column, use: str) -> None:
        if use == "ignore":
            return
        title, label = column.title, " ".join(column.title.replace("_", " ").lower().split())
        if use == "name":
            slot, column = NAME, Column(title, column.typed, Reading())
        else:
            column = self._settled(column, use)
            edges = self._edges(column) if use == "search" else ()
            cells = {cell: cell for cell in column.cells}
            if use == "search" and not edges and column.kind != "list":
                cells = {cell: spelt for cell, (spelt,) in column.spellings.items()}
            slot = self._add_slot(label, [cells.get(cell, NOT_AVAILABLE) for cell in column.typed])
        as_shown = tuple(cell or NOT_AVAILABLE for cell in column.typed) == self.cells[slot]
        typed = () if as_shown and NOT_AVAILABLE not in column.typed else tuple(column.typed)
        self.sources[title], self.slots[title] = Source(slot, title, column.reading, typed), slot
        if use == "search" and edges:
            self._add_ranges(column, label, edges)
        elif use == "search":
            self._add_values(column, slot)

    def _settled(self, column: Column, use: str) -> Column:
        """The column as it will be stored. No wish is ever judged by a guess."""
        found, title = self.judged[column], column.title
        if found.doubt:
            advice = f"{found.doubt} {self.settings.ask_for(found.setting)}"
            if use == "search":
                raise UserError(f"In {self.settings.file.name}, {advice}")
            self.problems.append(f"{title} cannot be compared, since {advice}")
            return Column(title, column.typed, column.reading._replace(kind="words"))
        if use == "ask" and naming.is_key(column):  # `under 300` is never about an identifier
            return Column(title, column.typed, Reading("text", column.reading.missing))
        if column.kind in ("number", "date") and (
            odd := [cell[:40] for cell in column.cells if cell not in column.cell_numbers]
        ):
            what = f"amounts in {column.unit}" if column.unit else f"{column.kind}s"
            self.problems.append(
                f"These cells of {title} are not {what}, so they meet no bound: {some(odd)}."
            )
        return column

    def _add_slot(self, label: str, cells: list[str]) -> str:
        stem = "_".join(words(label)) or "column"
        numbered = (f"{stem}_{count}" for count in range(2, len(self.cells) + 2))
        slot = next(name for name in (stem, *numbered) if name not in self.cells)
        self.cells[slot], self.labels[slot] = tuple(cells), label
        return slot

    def _add_values(self, column: Column, slot: str) -> None:
        if covered(column) < 0.8:
            where = f"The column {column.title}"
            refuse_over(MAX_VALUES, len(column.values), "values", where, "Move it to ask.")
        kept, numbers = set(column.values[:MAX_VALUES]), column.cell_numbers
        cells = sorted(column.cells, key=lambda cell: numbers.get(cell, np.inf))
        values = [each.lower() for cell in cells for each in column.spellings[cell]]
        if self.like and self.like.sources and (earlier := self._earlier_slot(column)) == slot:
            values[:0] = self.like.informable[earlier]
            kept |= {*self.like.informable[earlier]}
        self.informable[slot] = tuple(v for v in dict.fromkeys(values) if v in kept)[:MAX_VALUES]
        merged = [f"{c} as {s[0]}" for c, s in column.spellings.items() if s != (c,)]
        if merged and column.kind == "words":
            self.problems.append(f"{column.title} is spelt unevenly. Read: {some(merged)}.")

    def _edges(self, column: Column) -> tuple[float, ...]:
        """Where the column's ranges begin. There are none if it is searched by its values."""
        wanted = self.wanted_ranges.get(column.title)
        if isinstance(wanted, tuple):
            edges = {edge: column.number(edge) for edge in wanted}
            if odd := [edge for edge, number in edges.items() if number is None]:
                raise UserError(
                    f"ranges gives {odd[0]}, which is no {column.kind} of {column.title}."
                )
            return tuple(sorted({number for number in edges.values() if number is not None}))
        earlier = self._earlier_slot(column)
        if wanted is None and self.like and earlier and column.kind in ("number", "date"):
            return self.like.ranges[earlier].edges if earlier in self.like.ranges else ()
        ranged = wants_ranges(column) if wanted is None else wanted > 1
        return choose_edges(column, wanted) if ranged else ()

    def _add_ranges(self, column: Column, label: str, edges: tuple[float, ...]) -> None:
        names, earlier = range_names(column, edges), self._earlier_slot(column)
        if self.like and earlier in self.like.ranges and self.like.ranges[earlier].edges == edges:
            names = self.like.informable[earlier]
        if len(set(names)) < len(names):
            raise UserError(
                f"The ranges of {column.title} lie too close to tell apart. Set others."
            )
        codes = np.searchsorted(edges, column.numbers, side="right")
        codes[np.isnan(column.numbers)] = -1
        shown = (*names, NOT_AVAILABLE)
        slot = self._add_slot(f"{label} range", [shown[code] for code in codes.tolist()])
        self.informable[slot] = tuple(name.lower() for name in names)
        self.ranges[slot] = Ranges(self.slots[column.title], edges)
        self.slots[column.title] = slot


def _named_rows(table: Table, names: list[str]) -> Table:
    dropped = [
        str(number) for number, name in zip(table.row_numbers, names, strict=True) if not name
    ]
    return table._replace(
        columns={title: list(compress(cells, names)) for title, cells in table.columns.items()},
        row_numbers=list(compress(table.row_numbers, names)),
        problems=[*table.problems, f"Rows without a name are left out: {some(dropped)}."],
    )
