"""Time dialrl's commands, each in a process of its own, and print one table.

    python -m scripts.bench                  every group; about 25 minutes
    python -m scripts.bench tracer report    only these groups

Results are kept in outputs/bench, and the table shows every group that has been timed there.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any, NamedTuple

# A child's peak memory starts from its parent's, so this module imports nothing large.
from scripts.bench.cases import GROUPS, Case, decisions

ROOT = Path(__file__).parents[2]
ORIGINALS = json.loads(Path(__file__).with_name("originals.json").read_text())
_IMPORTS = "import flax.struct, hydra, jax, optax; jax.devices()"

Result = dict[str, Any]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    said: str


def run(words: list[str], folder: Path, status: int = 0) -> Cost:
    """With the caches of `folder` and no others."""
    environment = {**os.environ, "DIALRL_CACHE": str(folder / "cache"), "PYTHONPATH": str(ROOT)}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, *words],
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
        sys.exit(f"{shlex.join(words)} failed:\n{said[-2000:]}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, megabytes, said)


def time_case(case: Case, folder: Path) -> Result:
    if case.needs:
        run(["-m", "scripts.bench.inputs", case.needs], folder)
    costs = {}
    for cache in case.caches:
        out = folder / (case.out if case.out and cache == case.caches[-1] else uuid.uuid4().hex)
        words = [word.replace("OUT", str(out)) for word in shlex.split(case.command)]
        costs[cache] = last = run(["-m", case.module, *words], folder, case.status)
    result = {
        "command": case.shown,
        **{cache: cost.cpu for cache, cost in costs.items()},
        "megabytes": last.megabytes,
        "original": case.original,
        "note": case.note.format(wall=last.wall) if case.module == "dialrl" else last.said.strip(),
    }
    if (path := out / "summary.json").exists():
        summary = json.loads(path.read_text())
        if summary["kind"] == "train":
            result["products"] = json.loads(
                run(["-m", "scripts.bench.floors", str(out)], folder).said
            )
        else:
            steps = decisions(summary["sim"], summary["turns"])
            result["decisions"] = steps * summary["test_dialogues"]
    return result


def table_row(result: Result, imports: float) -> list[str]:
    original = ORIGINALS["cpu_seconds"].get(result["original"])
    note = result["note"]
    if rate := ORIGINALS["decisions_per_cpu_second"].get(result["original"]):
        original = result["decisions"] / rate
        note = f"{result['decisions'] / result['warm']:,.0f} decisions a second"
    floor = result["products"] + imports if result.get("products") else None
    return [
        f"`{result['command']}`",
        *(_figure(result.get(key), ".1f") for key in ("cold", "warm")),
        _figure(result["megabytes"], ".0f"),
        _figure(floor, ".1f"),
        _figure(original, ",.0f"),
        _figure(original and original / result["warm"], ",.0f"),
        note,
    ]


def _figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    parser.add_argument("--results", type=Path, default=Path("outputs/bench"))
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    options.results.mkdir(parents=True, exist_ok=True)

    for name, cases in GROUPS.items():
        if name in (options.groups or GROUPS):
            print(f"Timing {name}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as folder:
                timed = [time_case(case, Path(folder)) for case in cases]
            (options.results / f"{name}.json").write_text(json.dumps(timed, indent=1))

    imports = min(run(["-c", _IMPORTS], options.results).cpu for _ in range(3))
    heads = ["dialrl ...", "Cold", "Warm", "MB", "Floor", "Original", "Ratio", ""]
    rows = [heads, ["---", *["--:"] * 6, "---"]]
    for name in GROUPS:
        if (path := options.results / f"{name}.json").exists():
            rows += [table_row(result, imports) for result in json.loads(path.read_text())]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    print(f"\nTimes are CPU seconds. Each floor holds {imports:.1f} s for importing the libraries.")


if __name__ == "__main__":
    main()
