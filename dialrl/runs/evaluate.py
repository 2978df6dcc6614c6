"""Scoring a policy from a checked config of `dialrl eval`."""

from collections import Counter

from dialrl.errors import UserError
from dialrl.runs.folders import claimed, refuse_taken
from dialrl.runs.policies import load_policies
from dialrl.runs.records import Config, MetricsFile, Summary, write_config, write_summary
from dialrl.runs.summaries import Stopwatch, scores_of, setting_of, training_noise


def score(config: Config, *, command: str | None = None) -> Summary:
    """The summary, which is also written if the config names an `out`."""
    stopwatch = Stopwatch()
    refuse_taken(config["out"])
    subjects = load_policies(config)
    if len(subjects) > 1 and config["seeds"] > 1:
        raise UserError(
            f"seeds= repeats the test of one policy, and this run has {len(subjects)}, which are "
            "each tested anyway. Leave seeds= out."
        )

    rows, failures = [], Counter[str]()
    for number, subject in enumerate(subjects * config["seeds"]):
        stream = config["seed"] + number
        scores, failed = subject.test(config["dialogues"], stream)
        seed = subject.seed if config["checkpoint"] and config["seeds"] == 1 else stream
        rows.append({"seed": seed, "dialogues": subject.dialogues, **scores})
        failures.update(failed)

    first, played = subjects[0], config["dialogues"] * len(rows)
    summary = {
        "finished": True,
        **scores_of(rows, config["dialogues"]),
        "failures": {reason: count / played for reason, count in failures.most_common() if count},
        "seeds": [row["seed"] for row in rows],
        "test_dialogues": config["dialogues"],
        "checkpoint": config["checkpoint"],
        "train_noise": training_noise(first.config) if config["checkpoint"] else None,
        **setting_of("eval", command, config, first.simulator),
    }
    if config["show"]:
        from dialrl.runs.transcripts import transcripts

        count = min(config["show"], config["dialogues"])
        summary["transcripts"] = transcripts(first, count, config["seed"])
    summary |= stopwatch.read()
    if config["out"]:
        with claimed(config["out"], "eval") as folder:
            domain = config["domain"] or first.config["domain"]
            write_config(folder, {**config, "domain": domain, "out": str(folder)})
            MetricsFile(folder, rows)
            write_summary(folder, summary)
    return summary
