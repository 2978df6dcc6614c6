"""From run folders to the files of a report."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from dialrl.analysis import baselines, markup, tables
from dialrl.analysis.naming import group, shared, split
from dialrl.analysis.options import Options, refuse_unknown
from dialrl.analysis.page import page
from dialrl.analysis.results import Result, cut_short, read_runs
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs.records import RunRecord
from dialrl.runs.summaries import replaced_replies

PAGE = "report.html"

Folders: TypeAlias = "Path | str | RunRecord | Iterable[Folders]"


class Report(NamedTuple):
    table: markup.Table
    results: list[tables.Record]  # the rows of table.csv
    comparisons: list[tables.Record]  # those of comparisons.csv
    statements: list[str]  # a sentence for each method that was compared
    notes: list[str]
    page: Path


def open_runs(*folders: Folders) -> list[tables.Record]:
    """A record for each seed of the runs at or under the folders, ready for a data frame."""
    runs, damaged = read_runs(_paths(folders))
    if damaged:
        raise damaged[0]
    return tables.seed_records(group(runs))


def report(*folders: Folders, out: Path | str | None = None, **options: Any) -> Report:
    """`dialrl report`, silently. It writes into `report/` in the first folder by default."""
    refuse_unknown("An option", options, list(Options.__dataclass_fields__))
    chosen = Options(**options)
    paths = _paths(folders)
    runs, damaged = read_runs(paths)
    results, references = _with_baselines(runs, chosen.baselines, chosen.until)
    results, methods = _as_chosen(results, chosen)
    references = [chosen.names.get(name, name) for name in references]
    notes = [*_notes(results, references), *(f"Left out: {error}" for error in damaged)]
    tested = (row["dialogues"] for run in runs for row in run.metrics)
    if chosen.until is not None and max(tested, default=0) > chosen.until:
        notes.append(f"Tests after {chosen.until} training dialogues are left out.")
    folder = Path(out).expanduser() if out else paths[0] / "report"

    comparisons, statements = [], []
    if references:
        from dialrl.analysis import comparisons as compared  # SciPy's statistics import slowly

        found = compared.compare(results, references)
        comparisons, statements = [row._asdict() for row in found], compared.statements(found)
    table = tables.overview(results, chosen.level)
    finals = tables.final_records(results, chosen.level)
    texts = {
        "table.csv": markup.csv_text(finals),
        "table.md": markup.markdown(table),
        "table.tex": markup.latex(table),
        "curves.csv": markup.csv_text(tables.curve_records(results)),
        **_paper_tables(results, comparisons, statements, references[0] if references else ""),
    }
    from dialrl.analysis.plots import draw_all  # and so does matplotlib

    figures = draw_all([result for result in results if result.points], methods, chosen)
    files = {name: text.encode() for name, text in texts.items()} | figures.files
    notes += figures.notes
    title, lines = chosen.title or "dialrl report", [*notes, *statements]
    files[PAGE] = page(title, lines, table, results, figures.captions, files, folder).encode()

    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return Report(table, finals, comparisons, statements, notes, folder / PAGE)


def _paths(folders: Folders) -> list[Path]:
    if isinstance(folders, RunRecord):
        return [folders.folder]
    if isinstance(folders, Path | str):
        return [Path(folders).expanduser()]
    return [path for each in folders for path in _paths(each)]


def _with_baselines(
    runs: list[RunRecord], wanted: Sequence[str], until: int | None
) -> tuple[list[Result], list[str]]:
    """The results, and the baselines' names among them. One of the user's own comes first."""

    def grouped(runs: list[RunRecord]) -> list[Result]:
        return group(runs if until is None else [cut_short(run, until) for run in runs])

    results = grouped(runs)
    methods = list(dict.fromkeys(result.method for result in results))
    names = [part for name in wanted for part in ([name] if name in methods else name.split(","))]
    references, shipped = [], []
    for name in dict.fromkeys(map(str.strip, names)):
        variants = list(dict.fromkeys(r.method for r in results if r.summary["algo"] == name))
        if name in methods or variants:
            if name not in methods and len(variants) > 1:
                raise UserError(f"baseline={name} could be any of these: {'; '.join(variants)}.")
            references.append(name if name in methods else variants[0])
            continue
        algo = name.removesuffix(baselines.SUFFIX)
        refuse_unknown("baseline", [algo], list(dict.fromkeys([*methods, *baselines.names()])))
        if not (found := baselines.runs_beside(algo, runs)):
            raise UserError(
                f"These runs hold no {algo}, and its shipped scores are only for the benchmark: "
                "sim=env1 to env6, unchanged, on CamRestaurants, SFRestaurants and Laptops11.\n"
                f"Train algo={algo} on your task, and report both."
            )
        shipped += found
        references.append(algo + baselines.SUFFIX)
    results = grouped([*runs, *shipped]) if shipped else results
    for name in references:
        tasks = {result.task for result in results if result.method == name and result.finished}
        if not any(r.task in tasks and r.finished and r.method not in references for r in results):
            raise UserError(
                f"No other method has a finished run on a task on which baseline={name} has one, "
                "so there is nothing to compare."
            )
    return results, references


def _as_chosen(results: list[Result], options: Options) -> tuple[list[Result], dict[str, str]]:
    """The results renamed and in order, and each method's own name by its new one, in order."""
    methods = list(dict.fromkeys(result.method for result in results))
    tasks = list(dict.fromkeys(result.task for result in results))
    refuse_unknown("names", options.names, methods + tasks)
    refuse_unknown("order", options.order, methods + tasks)
    refuse_unknown("colors", options.colors, methods)
    methods, tasks = (
        list(dict.fromkeys([*(name for name in options.order if name in known), *known]))
        for known in (methods, tasks)
    )
    renamed = {name: options.names.get(name, name) for name in methods + tasks}
    for known in (methods, tasks):
        if len({renamed[name] for name in known}) < len(known):
            raise UserError("names gives two methods or two tasks the same name. Change one.")
    results = sorted(results, key=lambda r: (tasks.index(r.task), methods.index(r.method)))
    for result in results:
        result.environment = options.names.get(result.environment, result.environment)
        result.method, result.task = renamed[result.method], renamed[result.task]
    return results, {renamed[name]: name for name in methods}


def _paper_tables(
    results: list[Result], comparisons: list[tables.Record], statements: list[str], baseline: str
) -> dict[str, str]:
    """A star marks a difference from `baseline`, which is the first that was named."""
    texts = {}
    if comparisons:
        texts["comparisons.csv"] = markup.csv_text(comparisons)
        texts["comparisons.tex"] = "\n\n".join(map(markup.latex_text, statements)) + "\n"
    first = [row for row in comparisons if row["baseline"] == baseline]
    for measure in ("success", "reward"):
        significant = {
            (row["method"], row["task"])
            for row in first
            if (row["measure"], row["statistic"]) == (measure, "mean")
            and row["significant"]
            and row["enough_seeds"]
        }
        named = {
            f"tasks_{measure}": tables.by_task(results, measure, significant),
            f"matrix_{measure}": tables.matrix(results, measure),
        }
        for name, table in named.items():
            if table:
                table = table._replace(caption=table.caption.replace("the baseline", baseline))
                texts |= {
                    f"{name}.md": markup.markdown(table),
                    f"{name}.tex": markup.booktabs(table),
                }
    return texts


def _notes(results: list[Result], references: list[str]) -> list[str]:
    notes = []
    if common := shared(results):
        notes.append(f"In all runs: {' '.join(f'{key}={value}' for key, value in common.items())}")
    if not all(result.finished for result in results):
        notes.append(
            "An unfinished result is the mean of the seeds that have come furthest, and is "
            "compared with nothing."
        )
    notes += [
        f"{result.method}: several runs hold the same test of the same seed, which counts once."
        for result in results
        if result.repeats
    ]
    for members in split(results, lambda result: result.method):
        notes += [f"{members[0].method}: {note}" for note in _method_notes(members)]
    for name in references:
        covered = {result.task for result in results if result.method == name}
        if missing := list(dict.fromkeys(r.task for r in results if r.task not in covered)):
            notes.append(f"{name} has no scores on: {'; '.join(missing)}.")
    return list(dict.fromkeys(notes))


def _method_notes(results: list[Result]) -> Iterator[str]:
    """What one method's scores on its tasks do not show."""
    if replaced := replaced_replies([run.summary for each in results for run in each.runs]):
        yield replaced
    codes = [result.summary["code"] or {} for result in results]
    simulators = {name for each in results for name in each.summary["test_task"]["code"] or ()}
    for module in sorted({name for code in codes for name in code} - simulators):
        if len({code.get(module) for code in codes} - {None}) > 1:
            yield f"the code of {module} differs between its tasks."
