"""A table as CSV, Markdown or LaTeX. Names stay text in all of them."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dialrl.files import spreadsheet_safe

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"},
        **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after a row's end they would be its arguments
    }
)
_MATH = str.maketrans({"±": r"\pm", "*": "^{*}", "†": r"^{\dagger}", "‡": r"^{\ddagger}"})
# The widest row, in characters, that fits a page of one column at each size.
_FONT_SIZES = {70: "", 80: r"\small", 95: r"\footnotesize", 115: r"\scriptsize"}


class Table(NamedTuple):
    """For people to read. The first `names` columns are text and the others are figures."""

    header: list[str]
    rows: list[list[str]]
    names: int
    caption: str
    best: frozenset[tuple[int, int]] = frozenset()  # the row and column of each cell in bold
    footer: int = 0  # rows at the end that sum up the others


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, str):
            return spreadsheet_safe(value)
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)

    def cell(row: int, column: int, text: str) -> str:
        text = escaped(text) if column < table.names else text.replace("*", r"\*")
        return f"**{text}**" if (row, column) in table.best else text

    rule = ["---"] * table.names + ["---:"] * (len(table.header) - table.names)
    rows = ([cell(at, *each) for each in enumerate(row)] for at, row in enumerate(table.rows))
    lines = (f"| {' | '.join(cells)} |\n" for cells in (map(escaped, table.header), rule, *rows))
    return "".join(lines) + f"\n{escaped(table.caption)}\n"


def latex_text(text: str) -> str:
    """A sentence, with proper minus signs."""
    escaped = text.translate(_LATEX).replace("‡", r"\ddag{}")
    return re.sub(r"(?<![\w.=])-(?=\d)", "$-$", escaped)


def latex(table: Table) -> str:
    """Needs no package."""
    header, *rows = (" & ".join(map(latex_text, row)) for row in (table.header, *table.rows))
    return _tabular(table, [r"\hline", header, r"\hline", *rows, r"\hline"])


def booktabs(table: Table) -> str:
    """For a paper: figures are set as mathematics."""

    def cell(row: int, column: int, text: str) -> str:
        if column < table.names or text == "-":
            return latex_text(text)
        mean, _, rest = text.partition(" ")
        mean = rf"\mathbf{{{mean}}}" if (row, column) in table.best else mean
        return rf"${mean} {{\scriptstyle {rest.translate(_MATH).replace('}^{', '')}}}$"

    rows = [
        " & ".join(cell(at, *each) for each in enumerate(row)) for at, row in enumerate(table.rows)
    ]
    if table.footer:
        rows.insert(-table.footer, r"\midrule")
    header = " & ".join(map(latex_text, table.header))
    body = _tabular(table, [r"\toprule", header, r"\midrule", *rows, r"\bottomrule"])
    return rf"% Needs \usepackage{{booktabs}}." f"\n{body}"


def _tabular(table: Table, lines: list[str]) -> str:
    """In a size that fits the page."""
    columns = "l" * table.names + "r" * (len(table.header) - table.names)
    rules = (r"\hline", r"\toprule", r"\midrule", r"\bottomrule")
    body = "".join(f"{line}\n" if line in rules else f"{line} \\\\\n" for line in lines)
    width = sum(max(map(len, column)) for column in zip(table.header, *table.rows, strict=True))
    size = next((size for widest, size in _FONT_SIZES.items() if width <= widest), r"\tiny")
    tabular = f"\\begin{{tabular}}{{{columns}}}\n{body}\\end{{tabular}}"
    return f"{{{size}\\tabcolsep=3pt\n% {latex_text(table.caption)}\n{tabular}\n}}\n"
