"""Check and describe a domain: what each column is used for and why, the problems found, some
users' goals, and how the handcrafted policy scores.

Examples:
  dialrl domain hotels.csv
  dialrl domain hotels.csv --write             writes hotels.domain.yaml, for you to edit
  dialrl domain stock.xlsx sheet=Laptops 'search=[brand, price]' --write
  dialrl domain CamRestaurants

A table is a .csv, .tsv, .xlsx, .json or .sqlite file. If hotels.domain.yaml lies beside
hotels.csv, every command reads it too. Its keys can be tried out here as key=value:
  entity, name, search, ask, ignore, ranges, synonyms
  sheet, table, encoding, separator, decimal, dates, header_row, last_row, rename
"""

import os
from argparse import RawDescriptionHelpFormatter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.padding import Padding
from rich.table import Table

from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.terminal.console import Parser, command_line, console, say, scores_text
from dialrl.text import parse_yaml, some, tidy

if TYPE_CHECKING:
    from dialrl.domains.domain import Domain
    from dialrl.domains.tables.build import Inference

NOISES = (0.0, 0.15)
DIALOGUES = 1000

_READING = (
    "sheet",
    "table",
    "encoding",
    "separator",
    "decimal",
    "dates",
    "header_row",
    "last_row",
    "rename",
)


def main(argv: list[str]) -> None:
    parser = Parser(
        "dialrl domain", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("path", metavar="PATH", help="a table, its YAML, a rules file, a folder or a domain's name")
    add("settings", nargs="*", metavar="key=value", help="a key of the table's YAML")
    add("--write", nargs="?", const="", metavar="FILE", help="write the YAML, beside the table")
    add("--no-score", action="store_true", help="skip the handcrafted policy, which takes longest")
    given = parser.parse_intermixed_args(argv)

    from dialrl import registry
    from dialrl.domains.catalogue import BUILT_IN, find_domain, is_rules, load_domain
    from dialrl.domains.datasets import table_domains
    from dialrl.domains.tables.build import infer_domain
    from dialrl.domains.tables.settings import read_settings

    named = given.path if os.path.exists(given.path) else given.path.removeprefix("domain=")
    sim = None if named in BUILT_IN or named in table_domains() else registry.simulator_of(named)
    if sim and (given.settings or given.write is not None):
        raise UserError(f"{named} is not a table. Settings and --write are only for tables.")
    if sim:
        own = registry.domain_source(sim).load(named)
        say(str(own), style="bold")
        if not given.no_score:
            _score(own, {"sim": sim})
        return say(f"\nTrain with: dialrl train sim={sim} domain={named}")
    path, inference, written = find_domain(named), None, None
    if not is_rules(path):
        inference = infer_domain(read_settings(path, dict(map(_setting, given.settings))))
        if given.write is not None:
            written = _write(inference, given.write)
    elif given.settings or given.write is not None:
        raise UserError(f"{named} has a rules file. Settings and --write are only for tables.")
    domain = inference.domain if inference else load_domain(path)

    _describe(domain, inference)
    if not given.no_score:
        _score(domain, {})
    say()
    if written:
        say(f"Wrote {written}. Edit it to change any of this.")
    if given.settings and not written:
        say("To keep these settings for training, add --write.")
    else:
        train = command_line("train algo=slotq noise=0.15", "domain", written or Path(named))
        say(f"Train with: {train}")


def _setting(word: str) -> tuple[str, Any]:
    key, equals, value = word.partition("=")
    if not equals:
        raise UserError(f"Cannot read '{word}'. Name one domain, then settings as key=value.")
    if key in ("name", "search", "ask", "ignore") and value and not value.startswith("["):
        return key, value.split(",")
    return key, parse_yaml(value, key, as_text=True) if value.startswith(("[", "{")) else value


def _write(inference: "Inference", wanted: str) -> Path:
    from dialrl.domains.tables.settings import beside

    path = Path(wanted).expanduser() if wanted else beside(inference.settings.file)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"--write takes the name of a new .yaml file, not {path}.")
    if path.exists():
        raise UserError(f"{path} exists. Edit it, or give --write another name.")
    write_atomically(path, settings_text(inference, path).encode())
    return path


def settings_text(inference: "Inference", path: Path) -> str:
    """What was inferred, as YAML to edit. Read back from `path`, it gives the same domain."""
    import yaml

    domain, settings = inference.domain, inference.settings

    def titles(use: str) -> list[str]:
        return [title for title, role in inference.roles.items() if role.use == use]

    def edges(slot: str) -> list[Any]:
        column, found = domain.column(slot), domain.ranges[slot].edges
        dates = column.kind == "date"
        return [column.show(edge) if dates else edge if edge % 1 else int(edge) for edge in found]

    ranges = {
        title: edges(slot) if slot in domain.ranges else []
        for title, slot in inference.slots.items()
        if slot in domain.search_slots and domain.column(slot).kind in ("number", "date")
    }
    given = {key: value for key in _READING if (value := getattr(settings, key))}
    sections: dict[str, dict[str, Any]] = {
        "The table, and how to read it. Delete any line below to have it inferred again.": {
            "file": os.path.relpath(settings.file, path.parent),
            **given,
        },
        "What a row is, as chat calls it.": {"entity": domain.entity},
        "The column that names a row. Several are joined; with none, rows are numbered.": {
            "name": inference.naming
        },
        "The assistant asks what users want of these.": {"search": titles("search")},
        "Users can search by these too, and ask about them.": {"ask": titles("ask")},
        "These are left out, of checkpoints too.": {"ignore": titles("ignore")},
        "Where each range begins, or how many ranges to make. [] keeps the exact numbers.": {
            "ranges": ranges
        },
        "Other words for a value in chat, such as {area: {centre: [downtown, city centre]}}.": {
            "synonyms": settings.synonyms
        },
    }
    blocks = []
    for comment, keys in sections.items():
        style = None if any(isinstance(value, list | dict) for value in keys.values()) else False
        lines = yaml.safe_dump(keys, default_flow_style=style, sort_keys=False, allow_unicode=True)
        blocks.append(f"# {comment}\n{lines}")
    return "\n".join(blocks)


def _describe(domain: "Domain", inference: "Inference | None") -> None:
    from dialrl.acts import format_item
    from dialrl.domains.catalogue import find_problems
    from dialrl.domains.goals import sample_goals

    say(tidy(f"{domain.name}: {domain.rows:,} rows, each one {domain.entity}"), style="bold")
    lines: list[tuple[str, str, str, str | None]]
    if inference:
        say(tidy(f"Read as {inference.read_as}."))
        lines = [
            (t, role.use, role.why, inference.slots.get(t)) for t, role in inference.roles.items()
        ]
    else:
        uses = {"name": "name", **dict.fromkeys(domain.search_slots, "search")}
        lines = [(slot, uses.get(slot, "ask"), "the rules", slot) for slot in domain.requestable]
    names = domain.cells["name"]
    say(tidy(f"Rows are called {'; '.join(name[:60] for name in names[:: len(names) // 3 + 1])}."))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Column", "Holds", "Use", "Why", "Values"):
        table.add_column(heading, overflow="fold")
    for title, use, why, slot in lines:
        holds, values = _content(domain, slot) if slot else ("", "")
        style = {"ask": None, "ignore": "dim"}.get(use, "cyan")
        table.add_row(tidy(title), holds, use, why, tidy(values), style=style)
    console.print(table)
    say("The assistant asks about the search columns. Users can search by the others too.\n")

    problems = [*(inference.problems if inference else ()), *find_problems(domain)]
    say("Problems" if problems else "No problems found.", style="bold")
    for problem in problems:
        console.print(Padding.indent(tidy(problem), 2))
    say("\nSome users' goals", style="bold")
    for goal in sample_goals(domain, 4):
        say("  " + tidy(", ".join(format_item(slot, value) for slot, value in goal.items())))


def _content(domain: "Domain", slot: str) -> tuple[str, str]:
    """A column's kind, and some of its values."""
    column = domain.column(slot)
    kind = {"yesno": "yes/no", "number": "numbers", "date": "dates", "list": "lists"}
    numbers = column.cell_numbers.values() if column.kind != "yesno" else ()
    if slot in domain.ranges or (numbers and slot in domain.search_slots):
        spelt = {cell.lower(): cell for cell in set(domain.cells[slot])}
        listed = some([spelt.get(value, value) for value in domain.informable[slot]], 6)
    elif numbers:
        listed = " to ".join(dict.fromkeys(map(column.show, (min(numbers), max(numbers)))))
    else:
        searched = slot in domain.search_slots
        shown = map(column.spelling, column.values) if column.kind != "text" else column.cells
        short = [value if len(value) <= 30 else f"{value[:27]}..." for value in shown]
        listed = some(short, 5 if searched else 2)
    missing = domain.rows - column.cells.total()
    return kind.get(column.kind, column.kind), listed + f" ({missing:,} missing)" * bool(missing)


def _score(domain: Any, settings: dict[str, str]) -> None:
    from dialrl.config.compose import compose
    from dialrl.runs.policies import load_fixed_policy

    say(f"\nThe handcrafted policy, over {DIALOGUES} dialogues", style="bold")
    config = compose("eval", {"algo": "handcrafted", **settings})
    for noise in NOISES:
        scores, _ = load_fixed_policy(config | {"noise": noise}, domain).test(
            DIALOGUES, config["seed"]
        )
        say(f"  noise={noise:<6g}{scores_text(scores)}")
