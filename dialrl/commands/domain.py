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
  sheet, table, encoding, separator, decimal, header_row, last_row, rename
"""

from argparse import RawDescriptionHelpFormatter
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.padding import Padding
from rich.table import Table

from dialrl.errors import UserError
from dialrl.terminal.console import command_line, console, say, scores_text
from dialrl.terminal.flags import Parser

if TYPE_CHECKING:
    from dialrl.domains.domain import Domain
    from dialrl.domains.tables.build import Inference

NOISES = (0.0, 0.15)
DIALOGUES = 1000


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

    from dialrl.domains.catalogue import MOVIE_DOMAINS, find_domain, is_rules, load_domain
    from dialrl.domains.tables.build import infer_domain
    from dialrl.domains.tables.settings import read_settings

    named = given.path if Path(given.path).exists() else given.path.removeprefix("domain=")
    if named in MOVIE_DOMAINS and not given.settings and given.write is None:
        return _describe_movies(named, score=not given.no_score)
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
        _score(domain)
    say()
    if written:
        say(f"Wrote {written}. Edit it to change any of this.")
    if given.settings and not written:
        say("To keep these settings for training, add --write.")
    else:
        train = command_line("train algo=slotq noise=0.15", "domain", written or Path(named))
        say(f"Train with: {train}")


def _setting(word: str) -> tuple[str, Any]:
    from dialrl.domains.tables.settings import parse_yaml

    key, equals, value = word.partition("=")
    if not equals:
        raise UserError(f"Cannot read '{word}'. Name one domain, then settings as key=value.")
    if key in ("search", "ask", "ignore") and not value.startswith("["):
        return key, value.split(",")
    return key, parse_yaml(value, key) if value.startswith(("[", "{")) else value


def _write(inference: "Inference", wanted: str) -> Path:
    from dialrl.domains.tables.settings import beside
    from dialrl.domains.tables.template import choices_text

    path = Path(wanted).expanduser() if wanted else beside(inference.choices.file)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"--write takes the name of a new .yaml file, not {path}.")
    if path.exists():
        raise UserError(f"{path} exists. Edit it, or give --write another name.")
    with path.open("x", encoding="utf-8") as file:
        file.write(choices_text(inference, path))
    return path


def _describe(domain: "Domain", inference: "Inference | None") -> None:
    from dialrl.domains.checks import find_problems
    from dialrl.domains.goals import sample_goals
    from dialrl.text import tidy

    say(tidy(f"{domain.name}: {domain.rows:,} rows, each one {domain.entity}"), style="bold")
    lines: list[tuple[str, str, str, str | None]]
    if inference:
        say(tidy(f"Read as {inference.read_as}."))
        lines = [
            (title, role.use, role.why, inference.slots.get(title))
            for title, role in inference.roles.items()
        ]
    else:
        uses = {"name": "name", **dict.fromkeys(domain.search_slots, "search")}
        lines = [(slot, uses.get(slot, "ask"), "the rules", slot) for slot in domain.requestable]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Column", "Use", "Why", "Values"):
        table.add_column(heading, overflow="fold")
    for title, use, why, slot in lines:
        values = _values(domain, slot) if slot else ""
        style = {"ask": None, "ignore": "dim"}.get(use, "cyan")
        table.add_row(tidy(title), use, why, tidy(values), style=style)
    console.print(table)

    problems = [*(inference.problems if inference else ()), *find_problems(domain)]
    say("Problems" if problems else "No problems found.", style="bold")
    for problem in problems:
        console.print(Padding.indent(tidy(problem), 2))
    say("\nSome users' goals", style="bold")
    for goal in sample_goals(domain, 4):
        say("  " + tidy(", ".join(f"{slot}={value}" for slot, value in goal.items())))


def _describe_movies(name: str, score: bool) -> None:
    from dialrl.simulators.tcbot.domain import load_movies

    domain = load_movies(name)
    say(f"{name}: {len(domain.rows):,} showings and {len(domain.goals):,} goals", style="bold")
    if score:
        _score(domain, sim="tcbot")
    say(f"\nTrain with: dialrl train algo=dqn sim=tcbot domain={name}")


def _values(domain: "Domain", slot: str) -> str:
    from dialrl.domains.domain import NOT_AVAILABLE
    from dialrl.text import some

    counts = Counter(domain.cells[slot])
    missing = counts.pop(NOT_AVAILABLE, 0) + counts.pop("", 0)
    shown = list(domain.informable[slot] if slot in domain.ranges else counts)
    shown = shown if slot in domain.ranges or slot not in domain.search_slots else sorted(shown)
    short = [value if len(value) <= 40 else f"{value[:37]}..." for value in shown]
    listed = some(short, 6 if slot in domain.search_slots else 1)
    return listed + (f" ({missing:,} missing)" if missing else "")


def _score(domain: Any, sim: str = "pydial") -> None:
    from dialrl.config.compose import compose
    from dialrl.runs.policies import LoadedPolicy
    from dialrl.simulators.registry import build_simulator

    say(f"\nThe handcrafted policy, over {DIALOGUES} dialogues", style="bold")
    config = compose("eval", {"algo": "handcrafted", "sim": sim})
    for noise in NOISES:
        subject = LoadedPolicy(config, build_simulator(config["sim"], domain, noise), None, None)
        say(f"  noise={noise:<6g}{scores_text(subject.test(DIALOGUES, config['seed'])[0])}")
