"""Score a checkpoint, or the handcrafted or random policy, and explain failures.

Examples:
  dialrl eval checkpoint=outputs/first
  dialrl eval checkpoint=outputs/first noise=0.3 show=2
  dialrl eval algo=handcrafted sim=env3 dialogues=10000
  dialrl eval -m checkpoint=outputs/first,outputs/second noise=0,0.15,0.3

A run of several seeds gives the mean of their scores. Whatever is not named
here, such as sim.masks or noise, is as it was in training.
"""

from contextlib import suppress
from pathlib import Path

from dialrl.errors import UserError
from dialrl.runs.evaluate import score
from dialrl.runs.records import Summary, read_summary
from dialrl.terminal.arguments import parse


def main(argv: list[str]) -> int:
    arguments = parse("eval", __doc__, argv)
    if arguments.multirun:
        from dialrl.sweeps import launch as sweeps

        return sweeps.start(arguments)
    _say(score(arguments.config(), command=arguments.typed))
    return 0


def _say(summary: Summary) -> None:
    from dialrl.terminal.console import say, say_result, scores_text

    for number, transcript in enumerate(summary.get("transcripts", ()), start=1):
        say(f"Dialogue {number}", style="bold")
        for speaker, words in transcript:
            say(f"  {speaker:<9}{words}", style={"system": "cyan", "heard": "dim"}.get(speaker))
        say()

    trained = f", trained on {summary['dialogues']} dialogues" if summary["checkpoint"] else ""
    say(
        f"{summary['algo']} on {summary['domain']['name']} "
        f"(sim={summary['sim']}, noise={summary['test_noise']:g}){trained}:"
    )
    say_result(summary)
    with suppress(UserError, OSError):  # the checkpoint may be a file, or have no run around it
        if summary["checkpoint"] and not read_summary(Path(summary["checkpoint"]))["finished"]:
            say("  The run has not finished: these are the latest weights of the seeds that began.")
    if len(summary["per_seed"]) > 1:
        for scores in summary["per_seed"]:
            say(f"  seed {scores['seed']}: {scores_text(scores)}")
    if summary["failures"]:
        say("Why dialogues failed (share of all dialogues):")
        for reason, share in summary["failures"].items():
            say(f"  {share:>7.2%}  {reason}")
