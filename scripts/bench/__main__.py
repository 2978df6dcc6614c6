"""Time dialrl's commands, each in a process of its own, and print one table.

    python -m scripts.bench                            the headline groups
    python -m scripts.bench headline --against 237064c beside a git revision
    python -m scripts.bench tracer report --repeats 5  only these groups
    python -m scripts.bench all                        every group

Results are kept in outputs/bench, and the table shows every group that has been timed there.
"""

import argparse
import compileall
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

# A child's peak memory starts from its parent's, so this module imports nothing large.
from scripts.bench.cases import GROUPS, HEADLINE, Case, decisions

ROOT = Path(__file__).parents[2]
ORIGINALS = json.loads(Path(__file__).with_name("originals.json").read_text())

Result = dict[str, Any]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    said: str


def run(command: str, folder: Path, code: Path, status: int = 0) -> Cost:
    """A module and its words, with the package in `code` and only the caches of `folder`."""
    environment = {**os.environ, "DIALRL_CACHE": str(folder / "cache"), "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, (code, ROOT)))
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-m", *shlex.split(command)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        said = process.stdout.read()
        _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        sys.exit(f"{command} failed:\n{said[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, megabytes, said)


def time_case(case: Case, folder: Path, code: Path, repeats: int) -> Result:
    """Each repeat starts from the caches as the case found them."""
    for command in case.before:
        run(command.replace("OUT", uuid.uuid4().hex), folder, code)
    cache, found = folder / "cache", folder / uuid.uuid4().hex
    cache.mkdir(exist_ok=True)
    shutil.copytree(cache, found)
    costs: dict[str, list[Cost]] = {state: [] for state in case.caches}
    for repeat in range(repeats):
        shutil.rmtree(cache)
        shutil.copytree(found, cache)
        for state in case.caches:
            is_last = (repeat, state) == (repeats - 1, case.caches[-1])
            out = case.out if case.out and is_last else uuid.uuid4().hex
            command = f"{case.module} {case.command.replace('OUT', out)}"
            costs[state].append(last := run(command, folder, code, case.status))
    wall = median(cost.wall for cost in costs[case.caches[0]])
    result = {
        **{state: [cost.cpu for cost in each] for state, each in costs.items()},
        "megabytes": last.megabytes,
        "note": case.note.format(wall=wall, said=last.said.strip().rpartition("\n")[2]),
    }
    if case.original in ORIGINALS["decisions_per_cpu_second"]:
        summary = json.loads((folder / out / "summary.json").read_text())
        steps = decisions(summary["sim"], summary["turns"]) * summary["test_dialogues"]
        result["original"] = steps / ORIGINALS["decisions_per_cpu_second"][case.original]
    elif case.original:
        result["original"] = ORIGINALS["cpu_seconds"][case.original]
    return result


def time_group(cases: list[Case], other: Path | None, repeats: int) -> list[Result]:
    """Each case is timed on both revisions before the next, so that they meet the same load."""
    results = []
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for case in cases:
            results.append({"work": case.shown, **time_case(case, Path(ours), ROOT, repeats)})
            if other and case.compared:
                results[-1]["against"] = time_case(case, Path(theirs), other, repeats)
    return results


def check_out(revision: str, folder: Path) -> Path:
    """That revision's package. It runs on the libraries that are installed now."""
    archive = subprocess.run(
        ["git", "archive", revision, "dialrl", "conf"], cwd=ROOT, stdout=subprocess.PIPE
    )
    if archive.returncode:
        sys.exit(f"There is no revision {revision} to compare with.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    (folder / "conf").rename(folder / "dialrl" / "conf")
    return folder


def table_rows(result: Result) -> list[list[str]]:
    rows, against = [], result.get("against", {})
    for state in (state for state in ("cold", "warm") if state in result):
        ours, theirs = result[state], against.get(state)
        notes = [result["note"], against.get("note")] if not rows else []
        if state == "warm" and "original" in result:
            notes = [f"{result['original'] / median(ours):,.0f}x the original"]
        ratio = f"{median(theirs) / median(ours):.2f}" if theirs else ""
        megabytes, note = f"{result['megabytes']:.0f}", "; against ".join(_distinct(notes))
        rows.append(
            [result["work"], state, _seconds(ours), _seconds(theirs), ratio, megabytes, note]
        )
    return rows


def _distinct(notes: list[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, notes)))


def _seconds(times: list[float] | None) -> str:
    if not times:
        return ""
    return f"{median(times):.1f}" + f" ({min(times):.1f}-{max(times):.1f})" * (len(times) > 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sets = {"headline": list(HEADLINE), "all": list(GROUPS)}
    parser.add_argument("groups", nargs="*", help=", ".join((*sets, *GROUPS)))
    parser.add_argument("--against", metavar="REVISION", help="also time this git revision")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--results", type=Path, default=Path("outputs/bench"))
    options = parser.parse_args()
    chosen = [name for word in options.groups or ["headline"] for name in sets.get(word, [word])]
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    options.results.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        other = options.against and check_out(options.against, Path(folder))
        for code in filter(None, (ROOT, other)):  # as pip does when it installs
            compileall.compile_dir(code / "dialrl", quiet=1)
        for name in chosen:
            print(f"Timing {name}", file=sys.stderr)
            timed = time_group(GROUPS[name], other, options.repeats)
            (options.results / f"{name}.timed.json").write_text(json.dumps(timed, indent=1))

    rows = [["Work", "Cache", "Seconds", "Against", "Ratio", "MB", ""]]
    rows.append(["---", "---", *["--:"] * 4, "---"])
    for name in GROUPS:
        if (path := options.results / f"{name}.timed.json").exists():
            rows += [row for result in json.loads(path.read_text()) for row in table_rows(result)]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    print("\nTimes are CPU seconds of the whole process: the median, and the range of the repeats.")


if __name__ == "__main__":
    main()
