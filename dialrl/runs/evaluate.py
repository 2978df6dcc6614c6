"""Scoring a checkpoint, a fixed policy or a function, from a checked config of `dialrl eval`."""

import csv
import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl import registry
from dialrl.errors import UserError
from dialrl.files import spreadsheet_safe, write_atomically
from dialrl.runs import policies, records, summaries
from dialrl.runs.folders import claimed, refuse_taken
from dialrl.runs.policies import LoadedPolicy
from dialrl.runs.records import Config, Row, Summary
from dialrl.runs.resume import changed_modules
from dialrl.runs.summaries import Origin
from dialrl.text import some, tidy

if TYPE_CHECKING:
    from dialrl.core import Outcome, Simulator
    from dialrl.runs.transcripts import Line, Selection


class Test(NamedTuple):
    """One policy on one seed's test users."""

    identity: Row
    dialogues: int  # how many the policy was trained on
    outcome: "Outcome"


def score(
    config: Config, *, command: str | None = None, function: Callable[..., Any] | None = None
) -> Summary:
    """The summary, which is also written if the config names an `out`.

    `function` is the one that the config's `policy` names, if the caller has it already.
    """
    stopwatch = summaries.Stopwatch()
    refuse_taken(config["out"])
    _check_keys(config)
    player = _FunctionPlayer(config, function) if config["policy"] else _PolicyPlayer(config)
    from dialrl.runs.transcripts import Selection

    config, simulator, count = player.config, player.simulator, config["dialogues"]
    selection = Selection(simulator, config["show"], config["show_failures"], config["cause"])
    with claimed(config["out"], "eval") if config["out"] else nullcontext() as folder:
        tests, rows, failures = [], [], Counter[str]()
        for test in player.tests(selection):
            scores = policies.scores_of(test.outcome)
            rows.append({"seed": test.identity["seed"], "dialogues": test.dialogues, **scores})
            failures.update(policies.failures_of(test.outcome, simulator))
            tests.append(test)
        measures = [m for m in policies.measures_of(tests[0].outcome) if all(m in r for r in rows)]
        commands, played = [command] if command else [], count * len(rows)
        summary = {
            "finished": True,
            **summaries.scores_of(rows, [test.identity for test in tests], measures, count),
            "failures": {cause: n / played for cause, n in failures.most_common() if n},
            "seeds": [row["seed"] for row in rows],
            "test_dialogues": count,
            "checkpoint": config["checkpoint"],
            **summaries.setting_of("eval", commands, config, simulator, player.origin),
            **player.summary(),
        }
        if config["show"] or config["show_failures"]:
            summary["transcripts"] = player.transcripts
        if folder:
            write_atomically(folder / records.DIALOGUES, _dialogue_records(simulator, tests))
            records.write_config(folder, {**config, "out": str(folder)})
            records.MetricsFile(folder, rows)
        summary |= stopwatch.read()
        if folder:
            records.write_summary(folder, summary)
    return summary


def _check_keys(config: Config) -> None:
    if config["name"] and not config["policy"]:
        raise UserError("name= labels a function that policy= names. Leave it out, or add policy=.")
    if config["cause"] and not config["show_failures"]:
        raise UserError("cause= chooses among the failures that are shown. Add show_failures=3.")


class _PolicyPlayer:
    """Tests the policies of a checkpoint or a run, or a fixed one."""

    def __init__(self, config: Config) -> None:
        self._policies = policies.load_policies(config, whole_run=True)
        if len(self._policies) > 1 and config["seeds"] > 1:
            raise UserError(
                f"seeds= repeats the test of one policy, and this run has {len(self._policies)}, "
                "which are each tested anyway. Leave seeds= out."
            )
        first, self._learned = self._policies[0], not policies.is_fixed(config["algo"])
        self.config = {**config, "domain": config["domain"] or first.config["domain"]}
        self.simulator = first.simulator
        agent = registry.agent_class(config["algo"]) if self._learned else None
        self.origin = Origin.of(self.simulator, agent)
        self.transcripts: list[list[Line]] = []

    def tests(self, selection: "Selection") -> Iterator[Test]:
        from dialrl.runs.transcripts import replayed
        from dialrl.training.evaluate import evaluate

        config = self.config
        for test_seed, loaded in enumerate(self._policies * config["seeds"], config["seed"]):
            outcome = evaluate(self.simulator, loaded.policy, config["dialogues"], test_seed)
            self.transcripts += replayed(loaded, selection, outcome, test_seed)
            yield Test(self._identity(loaded, test_seed), loaded.dialogues, outcome)

    def _identity(self, loaded: LoadedPolicy, test_seed: int) -> Row:
        checkpoint = loaded.checkpoint
        seed = loaded.seed if checkpoint and self.config["seeds"] == 1 else test_seed
        if not (checkpoint and self._learned):
            return summaries.identity(seed, None, test_seed)
        start = checkpoint.origin.start
        return summaries.identity(seed, checkpoint.seed, test_seed, checkpoint.digest, start)

    def summary(self) -> Summary:
        if not (checkpoint := self._policies[0].checkpoint):
            return {**summaries.UNTRAINED, "notes": []}
        trained, origin = checkpoint.config, checkpoint.origin
        if self._learned and not origin.domain:  # version 1 holds the domain, but not its digest
            domain = policies.stored_domain(self.config["sim"], trained["sim"], checkpoint.domain)
            origin = origin._replace(domain=summaries.label_of(domain))
        finished = checkpoint.dialogues >= (planned := trained["train"]["dialogues"])
        notes = []
        if origin.chosen:
            notes.append(f"These weights are the best of many, by tests on seed={checkpoint.seed}.")
        elif not finished:
            notes.append(f"Its training has not finished here: {planned} dialogues were planned.")
        then, now = origin.code or {}, self.origin.code or {}
        if edited := [name for name in changed_modules(then, now) if name in then and name in now]:
            notes.append(f"The code of {some(edited)} has changed since training.")
        return {**summaries.training_of(trained, origin, finished), "notes": notes}


class _FunctionPlayer:
    """Tests a policy that is a Python function."""

    def __init__(self, config: Config, function: Callable[..., Any] | None) -> None:
        self._function = load_function(config["policy"]) if function is None else function
        name = tidy(config["name"] or "") or tidy(config["policy"].rpartition(":")[2])
        self.config = {**config, "algo": {"name": name}}
        self.simulator = policies.load_simulator(config, policies.domain_for(config, None))
        self.origin = Origin.of(self.simulator, self._function)
        self.transcripts: list[list[Line]] = []
        self._replies = Counter[str]()

    def tests(self, selection: "Selection") -> Iterator[Test]:
        from dialrl.runs.transcripts import written
        from dialrl.training.outside import play_function

        config = self.config
        for seed in range(config["seed"], config["seed"] + config["seeds"]):
            outcome, replies, kept = play_function(
                self.simulator, self._function, config["dialogues"], seed, keep=selection.keeper()
            )
            self._replies.update(replies)
            chosen = selection.take(outcome, among=kept)
            self.transcripts += [written(self.simulator, kept[c.number], c, seed) for c in chosen]
            yield Test(summaries.identity(seed, None, seed), 0, outcome)

    def summary(self) -> Summary:
        replies = {kind: int(count) for kind, count in self._replies.items()}
        known = {"policy": self.config["policy"], "replies": replies, "notes": []}
        return {**summaries.UNTRAINED, **known}


def load_function(name: str) -> Callable[..., Any]:
    """What `module:function` or `file.py:function` names. The working folder is searched too."""
    where, _, attribute = name.rpartition(":" if ":" in name else ".")
    module, folder = where, Path.cwd()
    if where.endswith(".py"):
        if not (file := Path(where).expanduser().absolute()).is_file():
            raise UserError(f"policy={name}: there is no file {where}.")
        module, folder = file.stem, file.parent
    if not all(map(str.isidentifier, (*module.split("."), attribute))) or attribute == "py":
        raise UserError(f"Cannot read policy={name}. Write it as my_module:my_function.")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    spec = find_spec(module) if (own_file := folder / f"{module}.py").is_file() else None
    if spec and Path(spec.origin or "").resolve() != own_file.resolve():
        raise UserError(f"policy={name}: Python has another module {module}. Rename {own_file}.")
    if not callable(function := registry.import_from(module, attribute, f"You gave policy={name}")):
        raise UserError(f"policy={name} is not a function. Name one that takes an observation.")
    return function


def _dialogue_records(simulator: "Simulator", tests: list[Test]) -> Iterator[bytes]:
    """The content of `dialogues.csv`, a few thousand rows at a time."""
    import numpy as np

    from dialrl.runs.transcripts import goals

    measures = sorted(tests[0].outcome.measures or ())
    header = ("seed", "test_seed", "dialogue", "goal", "success", "reward", "turns", "cause")
    yield ",".join((*header, *measures)).encode() + b"\n"
    safe = lru_cache(maxsize=100_000)(lambda text: spreadsheet_safe(tidy(text)))
    causes = np.array([*map(safe, simulator.failures), ""], object)

    def written(values: Any) -> Any:
        return np.where(np.isnan(values), np.array(None), values)

    for identity, _, outcome in tests:
        start, seeds = 0, [identity["seed"], identity["test_seed"]]
        success, measured = outcome.success.astype(bool), outcome.measures or {}
        columns: list[Any] = [
            success.astype(int),
            outcome.reward.astype(float).round(4),
            outcome.turns,
            causes[np.where(success, -1, outcome.failure)],
            *(written(measured[name].astype(float).round(6)) for name in measures),
        ]
        for block in goals(simulator, len(success), identity["test_seed"]):
            numbers, text = range(start, start := start + len(block)), io.StringIO()
            cells = (column[numbers.start : numbers.stop].tolist() for column in columns)
            rows = zip(numbers, map(safe, block), *cells, strict=True)
            csv.writer(text, lineterminator="\n").writerows((*seeds, *row) for row in rows)
            yield text.getvalue().encode()
