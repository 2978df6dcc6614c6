"""The report of a user trial, from the store that `dialrl serve` wrote."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from dialrl.analysis import markup
from dialrl.analysis.page import page
from dialrl.analysis.report import PAGE, Report
from dialrl.demos.store import Store
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs.intervals import LEVEL, interval

_MEASURES = {"rated_success": "rated success", "card_success": "card success", "turns": "turns"}
_CAPTION = (
    "Means and 95% intervals over dialogues with at least one turn. Rated success is among those "
    "that were rated. An abandoned dialogue ended with neither a goodbye nor a rating, or is open."
)


class _Arm(NamedTuple):
    """One policy in one trial, with a value of each measure for each dialogue that has it."""

    trial: int
    policy: str
    digest: str
    explore: float
    values: dict[str, list[float]]


def report(path: Path, out: Path | str | None = None, title: str = "") -> Report:
    """It writes into a folder beside the store by default, and holds nothing that users typed."""
    arms = _read(path)
    records, comparisons = list(map(_record, arms)), _compared(arms)
    table, statements = _table(records), list(map(_statement, comparisons))
    notes = []
    if len({arm.trial for arm in arms}) > 1:
        notes.append("Users were shared out at random only within a trial, so only those compare.")
    texts = {"table.csv": markup.csv_text(records), "table.md": markup.markdown(table)}
    texts |= {"table.tex": markup.latex(table), "comparisons.csv": markup.csv_text(comparisons)}
    files = {name: text.encode() for name, text in texts.items()}
    folder = Path(out).expanduser() if out else path.with_name(f"{path.stem}-report")
    heading = title or f"User trial in {path.name}"
    files[PAGE] = page(heading, [*notes, *statements], table, [], {}, files, folder).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)
    return Report(table, records, comparisons, statements, notes, folder / PAGE)


def _read(path: Path) -> list[_Arm]:
    values: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with Store(path) as store:
        policies = store.policies()
        for dialogue, _, turns in store.everything():
            own, last = values[dialogue.policy], turns[-1]
            own["turns"].append(len(turns))
            own["abandoned"].append(dialogue.rating is None and not last.answer["done"])
            own["rated_success"] += [] if dialogue.rating is None else [dialogue.rating]
            own["card_success"] += [last.card["met"]] if last.card else []
    if not values:
        raise UserError(f"Nobody has said anything in {path} yet, so there is nothing to report.")
    trials = list(dict.fromkeys(policies[number].trial for number in sorted(values)))
    return [
        _Arm(1 + trials.index(each.trial), each.name, each.digest, each.explore, values[number])
        for number, each in policies.items()
        if each.trial in trials
    ]


def _record(arm: _Arm) -> dict[str, Any]:
    record = {key: value for key, value in arm._asdict().items() if key != "values"}
    record |= {"dialogues": len(arm.values["turns"]), "rated": len(arm.values["rated_success"])}
    record["abandoned"] = sum(arm.values["abandoned"])
    for measure in _MEASURES:
        if values := arm.values[measure]:
            name = "turns" if measure == "turns" else "success"
            row = {name: fmean(values), "turns_sd": pstdev(values)}
            low, high = interval(name, [row], len(values))
            record |= {measure: row[name], f"{measure}_low": max(low, 0), f"{measure}_high": high}
    return record


def _table(records: list[dict[str, Any]]) -> markup.Table:
    def figure(record: dict[str, Any], measure: str) -> str:
        if measure not in record:
            return "-"
        digits = 2 if measure == "turns" else 3
        mean, low, high = (f"{record[measure + end]:.{digits}f}" for end in ("", "_low", "_high"))
        return f"{mean} [{low}, {high}]"

    def name(record: dict[str, Any]) -> str:
        namesakes = {other["digest"] for other in records if other["policy"] == record["policy"]}
        digest = f" ({record['digest'][:6]})" * (len(namesakes) > 1)
        return (
            record["policy"] + digest + f", explore={record['explore']:g}" * bool(record["explore"])
        )

    counts = ["trial"] * (records[-1]["trial"] > 1) + ["dialogues", "rated", "abandoned"]
    measures = [measure for measure in _MEASURES if any(measure in record for record in records)]
    rows = [
        [
            name(record),
            *(str(record[key]) for key in counts),
            *(figure(record, m) for m in measures),
        ]
        for record in records
    ]
    return markup.Table(
        ["policy", *counts, *map(_MEASURES.__getitem__, measures)], rows, 1, _CAPTION
    )


def _compared(arms: list[_Arm]) -> list[dict[str, Any]]:
    """Each pair within a trial, on each measure. Bonferroni's rule corrects for their number."""
    found: list[dict[str, Any]] = [
        {
            **{
                "trial": one.trial,
                "policy": other.policy,
                "baseline": one.policy,
                "measure": measure,
            },
            "difference": fmean(other.values[measure]) - fmean(one.values[measure]),
            "p": _p_value(measure, one.values[measure], other.values[measure]),
        }
        for one, other in combinations(arms, 2)
        for measure in _MEASURES
        if one.trial == other.trial and min(len(arm.values[measure]) for arm in (one, other)) > 1
    ]
    return [row | {"corrected_p": min(1.0, row["p"] * len(found))} for row in found]


def _p_value(measure: str, one: list[float], other: list[float]) -> float:
    from scipy import stats

    if measure == "turns":
        return 1.0 if len({*one, *other}) == 1 else float(stats.mannwhitneyu(one, other).pvalue)
    return float(stats.fisher_exact([[sum(x), len(x) - sum(x)] for x in (one, other)]).pvalue)


def _statement(row: dict[str, Any]) -> str:
    verdict = "a clear difference" if row["corrected_p"] < 1 - LEVEL else "which may be chance"
    return (
        f"{_MEASURES[row['measure']].capitalize()} of {row['policy']} against {row['baseline']}: "
        f"{row['difference']:+.3f}, {verdict} (corrected p = {row['corrected_p']:.2g})."
    )
