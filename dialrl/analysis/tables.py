"""The table of results, and its text in each format. Names stay text in all of them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dialrl.analysis.results import Estimate, Result
from dialrl.runs.records import SCORES, score_text

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after a row's end they would be its arguments
}


class Table(NamedTuple):
    """For people to read. The first `names` columns are text and the others are figures."""

    header: list[str]
    rows: list[list[str]]
    names: int
    caption: str


def title(result: Result) -> str:
    return result.method + ("" if result.finished else " (unfinished)")


def tabulate(results: list[Result], level: float) -> Table:
    columns = {"method": [title(result) for result in results]}
    if any(result.task for result in results):
        columns["task"] = [result.task for result in results]
    names = len(columns)
    if len({result.noise for result in results}) > 1:
        columns["noise"] = [f"{result.noise:g}" for result in results]
    figures = ["seeds", "dialogues", *SCORES, "worst", f"to {level:g}"]
    rows = [
        [" ".join(column[at].split()) for column in columns.values()] + _figures(result, level)
        for at, result in enumerate(results)
    ]
    caption = (
        "Means at the last test point, with 95% intervals over seeds. Worst: the lowest"
        f" success of a seed. To {level:g}: training dialogues until mean success reaches that."
    )
    if any("†" in cell for row in rows for cell in row[names:]):
        caption += " † One seed, so the interval is over its test dialogues."
    return Table([*columns, *figures], rows, names, caption)


def _figures(result: Result, level: float) -> list[str]:
    planned = len(set(result.seeds))
    if result.last is None:
        return [f"0 of {planned}", *["-"] * 6]
    successes = result.scores("success", result.last)
    reached = result.reaches(level)
    return [
        str(planned) if len(successes) == planned else f"{len(successes)} of {planned}",
        str(result.last),
        *(_interval(result.final(name), name, len(successes)) for name in SCORES),
        score_text("success", min(successes)),
        "-" if reached is None else str(reached),
    ]


def _interval(estimate: Estimate, name: str, seeds: int) -> str:
    mean, low, high = (None if value is None else score_text(name, value) for value in estimate)
    return f"{mean}" if low is None else f"{mean} [{low}, {high}]{'†' if seeds == 1 else ''}"


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """An apostrophe keeps a spreadsheet from taking a name for a formula."""

    def cell(value: object) -> object:
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return "'" + value
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _identity(result: Result) -> dict[str, object]:
    named = {key: result.settings[key] for key in ("domain", "domain.hash", "sim", "sim.version")}
    return {"method": result.method, **named, "noise": result.noise, "finished": result.finished}


def _columns(metric: str, estimate: Estimate) -> dict[str, object]:
    return dict(zip((metric, f"{metric}_low", f"{metric}_high"), estimate, strict=True))


def results_csv(results: list[Result], level: float) -> str:
    rows = []
    for result in results:
        row = _identity(result)
        if result.last is not None:
            successes = result.scores("success", result.last)
            row |= {"seeds": len(successes), "dialogues": result.last}
            for metric in SCORES:
                row |= _columns(metric, result.final(metric))
            row |= {
                "interval_over": "seeds" if len(successes) > 1 else "dialogues",
                "worst_seed_success": min(successes),
                "level": level,
                "dialogues_to_level": result.reaches(level),
            }
        rows.append(row)
    return csv_text(rows)


def curves_csv(results: list[Result]) -> str:
    """The figures behind the learning curves, for drawing them with other tools."""
    rows = []
    for result in results:
        for dialogues, seeds in result.points.items():
            rows.append(_identity(result) | {"seeds": len(seeds), "dialogues": dialogues})
            for metric in SCORES:
                rows[-1] |= _columns(metric, result.estimate(metric, dialogues))
    return csv_text(rows)


def markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    def escaped(name: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", name)

    rule = ["---"] * table.names + ["---:"] * (len(table.header) - table.names)
    rows = ([*map(escaped, row[: table.names]), *row[table.names :]] for row in table.rows)
    return "".join(map(line, (table.header, rule, *rows))) + f"\n{table.caption}\n"


def latex(table: Table) -> str:
    """Needs no package."""
    escapes = str.maketrans(_LATEX)

    def line(cells: list[str]) -> str:
        names = [cell.translate(escapes) for cell in cells[: table.names]]
        figures = [cell.translate(escapes).replace("-", "$-$") for cell in cells[table.names :]]
        return " & ".join(names + figures) + r" \\"

    columns = "l" * table.names + "r" * (len(table.header) - table.names)
    lines = [f"% {table.caption}", rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    lines += [line(table.header), r"\hline", *map(line, table.rows), r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
