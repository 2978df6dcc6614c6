"""What goes into a report's tables."""

from collections.abc import Collection
from typing import Any

from dialrl.analysis.markup import Table
from dialrl.analysis.results import Estimate, Result, tests_of
from dialrl.runs.records import flattened, score_text

Record = dict[str, Any]

_MARKS = {"seeds": "", "tests": "‡", "dialogues": "†"}
_FOOTNOTES = {
    "†": " † One test of one policy, so the interval is over its dialogues.",
    "‡": " ‡ One policy, so the interval is over its tests and not over training seeds.",
    "*": " * Differs significantly from the baseline; see comparisons.csv.",
}


def _title(result: Result) -> str:
    training = result.summary["training"] or {}
    is_early = result.summary["kind"] == "eval" and training.get("finished") is False
    return " ".join(result.method.split()) + " (unfinished)" * (is_early or not result.finished)


def _with_footnotes(table: Table) -> Table:
    figures = "".join(cell for row in table.rows for cell in row[table.names :])
    notes = (note for mark, note in _FOOTNOTES.items() if mark in figures)
    return table._replace(caption=table.caption + "".join(notes))


def overview(results: list[Result], level: float) -> Table:
    """A row for each result."""
    columns = {"method": list(map(_title, results))}
    if len({result.environment for result in results}) > 1:
        columns["task"] = [result.task for result in results]
    names = len(columns)
    if len({result.noise for result in results}) > 1:
        columns["noise"] = [f"{result.noise:g}" for result in results]
    measures = list(dict.fromkeys(name for result in results for name in result.measures))
    header = [*columns, "seeds", "dialogues", *measures, "worst", f"to {level:g}"]
    rows = [
        [*(column[at] for column in columns.values()), *_figures(result, measures, level)]
        for at, result in enumerate(results)
    ]
    caption = (
        "Means at the last test point, with 95% intervals over training seeds. Worst: the lowest"
        f" success of a seed. To {level:g}: training dialogues until mean success reaches that."
    )
    return _with_footnotes(Table(header, rows, names, caption))


def _figures(result: Result, measures: list[str], level: float) -> list[str]:
    if not result.points:
        return [f"0 of {result.planned_seeds}", *["-"] * (len(measures) + 3)]
    successes, over = result.scores("success", result.last), result.over(result.last)
    seeds = str(len(successes))
    if len(successes) < result.planned_seeds:
        seeds += f" of {result.planned_seeds}"
    elif over == "tests":
        seeds += " tests"

    def interval(name: str) -> str:
        mean, low, high = (score_text(name, value) for value in result.final(name))
        return f"{mean} [{low}, {high}]{_MARKS[over]}"

    reached = result.reaches(level)
    return [
        seeds,
        str(result.last) if result.is_trained else "-",
        *(interval(name) if name in result.measures else "-" for name in measures),
        score_text("success", min(successes)),
        "-" if reached is None else str(reached),
    ]


def by_task(results: list[Result], measure: str, significant: Collection[tuple[str, str]]) -> Table:
    """Tasks by methods. `significant` holds the method and task of each cell to star."""
    tasks = list(dict.fromkeys(result.task for result in results))
    columns: dict[str, dict[str, Result]] = {result.method: {} for result in results}
    for result in results:
        columns[result.method][result.task] = result
    rows = {
        task: [_final(column.get(task), measure) for column in columns.values()] for task in tasks
    }
    if len(tasks) > 1:
        from dialrl.analysis.comparisons import mean_over_tasks

        means = [
            (Estimate(*mean_over_tasks(list(column.values()), measure)), "")
            if len(column) == len(tasks) and all(each.finished for each in column.values())
            else None
            for column in columns.values()
        ]
        rows |= {f"{len(tasks)} tasks": means} if any(means) else {}

    body, best = [], set()
    for at, (task, cells) in enumerate(rows.items()):
        shown = [float(score_text(measure, cell[0].mean)) if cell else None for cell in cells]
        highest = max((mean for mean in shown if mean is not None), default=0.0)
        best |= {(at, 1 + column) for column, mean in enumerate(shown) if mean == highest}
        stars = ("*" * ((method, task) in significant) for method in columns)
        texts = (_plus_minus(measure, *each) for each in zip(cells, stars, strict=True))
        body.append([task if at < len(tasks) else "Mean", *texts])
    caption = (
        f"{measure.capitalize()} at the last test point: the mean, and the longer half of its 95%"
        " interval over training seeds. The highest of each row is in bold."
    )
    footer = len(rows) - len(tasks)
    return _with_footnotes(Table(["Task", *columns], body, 1, caption, frozenset(best), footer))


def matrix(results: list[Result], measure: str) -> Table | None:
    """Where policies were trained by where they were tested, if those ever differ."""
    trained = [result for result in results if result.trained_on]
    moved = {result.method for result in trained if result.trained_on != result.task_settings}
    if not moved:
        return None
    table = by_task([result for result in trained if result.method in moved], measure, ())
    header, *rows = map(list, zip(table.header, *table.rows, strict=True))
    return Table(
        ["Policy, tested on", *header[1:]],
        rows,
        1,
        table.caption.replace("each row", "each column"),
        frozenset((column - 1, row + 1) for row, column in table.best),
    )


def _final(result: Result | None, measure: str) -> tuple[Estimate, str] | None:
    if result is None or not result.finished:
        return None
    return result.final(measure), _MARKS[result.over(result.last)]


def _plus_minus(measure: str, cell: tuple[Estimate, str] | None, star: str) -> str:
    if cell is None:
        return "-"
    (mean, low, high), mark = cell
    half = max(mean - low, high - mean, 0.001 if measure == "success" else 0.01)
    return f"{score_text(measure, mean)} ± {score_text(measure, half)}{mark}{star}"


def _identity(result: Result) -> Record:
    task = result.task_settings
    return {
        "method": result.method,
        **{key: task[key] for key in ("domain", "domain.hash")},
        "sim": result.summary["sim"],
        "sim.version": task["sim.version"],
        "noise": result.noise,
        "finished": result.finished,
        "task": result.task,
    }


def _point(result: Result, dialogues: int) -> Record:
    over = result.over(dialogues)
    seeds = len(result.replicates(dialogues)) if over == "seeds" else 1
    record = {"seeds": seeds, "tests": len(result.points[dialogues]), "dialogues": dialogues}
    for name in result.measures:
        columns = (name, f"{name}_low", f"{name}_high")
        record |= dict(zip(columns, result.estimate(name, dialogues), strict=True))  # type: ignore[arg-type]
    return {**record, "interval_over": over}


def final_records(results: list[Result], level: float) -> list[Record]:
    """The rows of table.csv."""
    records = list(map(_identity, results))
    for record, result in zip(records, results, strict=True):
        if result.points:
            record |= _point(result, result.last) | {
                "worst_seed_success": min(result.scores("success", result.last)),
                "level": level,
                "dialogues_to_level": result.reaches(level),
            }
    return records


def curve_records(results: list[Result]) -> list[Record]:
    """The rows of curves.csv."""
    return [_identity(result) | _point(result, at) for result in results for at in result.points]


def seed_records(results: list[Result]) -> list[Record]:
    """A record for each seed of each run: its latest scores, its settings and its whole curve."""
    records: dict[tuple, Record] = {}
    for result in results:
        for run in result.runs:
            for test, row in sorted(tests_of(run).items(), key=lambda item: item[0].dialogues):
                record = records.setdefault((result, *test[:2]), {"curve": {}})
                record["curve"][test.dialogues] = row
                record |= {
                    **flattened(run.config),
                    "algo": run.summary["algo"],
                    **_identity(result),
                    "folder": run.folder,
                    "seed": row["seed"],
                    "test_seed": test.test_seed,
                    **{name: row[name] for name in ("dialogues", *result.measures)},
                }
    return [{**record, "curve": list(record["curve"].values())} for record in records.values()]
