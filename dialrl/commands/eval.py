"""Score a checkpoint, a fixed policy or a Python function, and explain failures.

Examples:
  dialrl eval checkpoint=outputs/first
  dialrl eval checkpoint=outputs/first noise=0.3 show_failures=2 cause=patience
  dialrl eval algo=handcrafted sim=env3 dialogues=10000
  dialrl eval policy=my_module:choose name=mine out=outputs/mine
  dialrl eval -m checkpoint=outputs/first,outputs/second noise=0,0.15,0.3

A run of several seeds gives the mean of their scores. Whatever is not named
here, such as sim.masks or noise, is as it was in training.
"""

import textwrap

from dialrl.runs.evaluate import score
from dialrl.runs.records import Config, Summary
from dialrl.terminal.arguments import parse

_STYLES = {
    **{"system": "cyan", "result": "bold"},
    **dict.fromkeys(("heard", "belief", "mask", "values", "action"), "dim"),
}


def main(argv: list[str]) -> int:
    arguments = parse("eval", __doc__, argv)
    if arguments.multirun:
        from dialrl.terminal import sweeps

        return sweeps.start(arguments)
    config = arguments.config()
    summary = score(config, command=arguments.typed)
    _say_transcripts(summary, config)
    _say_scores(summary)
    return 0


def _say_transcripts(summary: Summary, config: Config) -> None:
    from dialrl.terminal.console import console, say

    failures = 0
    for number, transcript in enumerate(summary.get("transcripts", ()), start=1):
        if is_failure := transcript[0][0] == "dialogue":
            failures += 1
        title = f"Failure {failures}: dialogue {transcript[0][1]}"
        say(title if is_failure else f"Dialogue {number}", style="bold")
        previous = ""
        for speaker, words in transcript[is_failure:]:
            if is_failure and previous == "system":
                say()
            width = max(console.width - 11, 20) if console.is_terminal else len(words) + 1
            for line in textwrap.wrap(words, width, break_on_hyphens=False):
                say(f"  {'' if speaker == previous else speaker:<9}{line}", _STYLES.get(speaker))
                previous = speaker
        say()
    if failures < config["show_failures"]:
        why = " for that cause" if config["cause"] else ""
        say(f"{f'Only {failures}' if failures else 'None'} of the dialogues failed{why}.\n")


def _say_scores(summary: Summary) -> None:
    from dialrl.terminal.console import say, say_result, scores_text, task_in_words

    tested, trained = task_in_words(summary["test_task"]), ""
    if summary["train_task"]:
        trained = f", trained on {summary['dialogues']} dialogues"
        if (elsewhere := task_in_words(summary["train_task"])) != tested:
            trained += f" of {elsewhere}"
        elif summary["train_task"]["domain"] != summary["domain"]:
            trained += " of another version of that domain"
    say(f"{summary['algo']} on {tested}{trained}:")
    say_result(summary)
    for note in summary["notes"]:
        say(f"  {note}")
    if len(summary["per_seed"]) > 1:
        kind = "seed" if summary["intervals"]["over"] == "seeds" else "test seed"
        for scores in summary["per_seed"]:
            shown = scores_text({**scores, "measures": summary["measures"]})
            say(f"  {kind} {scores[kind.replace(' ', '_')]}: {shown}")
    if replies := summary.get("replies"):
        say(
            f"Of {replies['turns']} replies, {replies['forbidden']} were forbidden and "
            f"{replies['unreadable']} unreadable."
        )
    if summary["failures"]:
        say("Why dialogues failed (share of all dialogues):")
        for cause, share in summary["failures"].items():
            say(f"  {share:>7.2%}  {cause}")
