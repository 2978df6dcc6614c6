"""From run folders to the files of a report."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dialrl.analysis import plots, tables
from dialrl.analysis.figures import figure_files, house_style
from dialrl.analysis.page import page
from dialrl.analysis.results import Result, shared
from dialrl.files import write_atomically

PAGE = "report.html"

_OVER_SEEDS = "Lines are means over seeds, and bands are 95% intervals."


class Written(NamedTuple):
    table: tables.Table
    notes: list[str]
    page: Path


def write_report(
    results: list[Result], out: Path, title: str, level: float, notes: Sequence[str] = ()
) -> Written:
    table = tables.tabulate(results, level)
    texts = {
        "table.csv": tables.results_csv(results, level),
        "table.md": tables.markdown(table),
        "table.tex": tables.latex(table),
        "curves.csv": tables.curves_csv(results),
    }
    files = {name: text.encode() for name, text in texts.items()}
    notes = [*_notes(results), *notes]

    tested = [result for result in results if result.points]
    styles = plots.line_styles(tested)
    curves, by_noise = plots.curve_panels(tested), plots.noise_panels(tested)
    if max(len(curves), len(by_noise)) > plots.MOST_PANELS:
        notes.append(
            f"A figure shows its first {plots.MOST_PANELS} panels; the CSV files hold all."
        )
    wanted = [
        ("success", plots.learning_curves, curves, "success", f"Success. {_OVER_SEEDS}"),
        ("reward", plots.learning_curves, curves, "reward", f"Reward. {_OVER_SEEDS}"),
        ("noise", plots.against_noise, by_noise, "success", "Final success, with 95% intervals."),
    ]
    captions = {}
    with house_style(), warnings.catch_warnings(record=True) as complaints:
        warnings.filterwarnings("always", "Glyph")
        for name, draw, panels, metric, caption in wanted:
            if panels:
                files |= figure_files(name, draw(panels, styles, metric, title))
                captions[name] = caption
    if any(str(complaint.message).startswith("Glyph") for complaint in complaints):
        notes.append(
            "Some letters are in no font here, so the plots show boxes. Install Noto Sans."
        )
    html = page(title or "dialrl report", notes, table, results, captions, files, out)
    files[PAGE] = html.encode()

    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(out / name, content)
    return Written(table, notes, out / PAGE)


def _notes(results: list[Result]) -> list[str]:
    notes = []
    if common := shared(results):
        notes.append(f"In all runs: {' '.join(f'{key}={value}' for key, value in common.items())}")
    if not all(result.finished for result in results):
        notes.append("An unfinished result is the mean of the seeds that have come furthest.")
    notes += [
        f"{result.method}: several runs have the same seed, which counts once."
        for result in results
        if len(set(result.seeds)) < len(result.seeds)
    ]
    return notes
