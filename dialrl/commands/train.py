"""Train a policy, test it along the way, and save it in a run's folder.

Examples:
  dialrl train algo=tracer noise=0.15
  dialrl train algo=dqn sim=env3 domain=SFRestaurants seeds=5 out=outputs/dqn
  dialrl train -m algo=tracer,enacer noise=0,0.15,0.3 seeds=5
  dialrl train resume=outputs/dqn train.dialogues=8000
  dialrl train +experiment=su_fig2

Each algo, sim and demos has keys of its own, such as algo.learning_rate.
Add --cfg job to a command to see them.
"""

from pathlib import Path

from dialrl.config.limits import anchored
from dialrl.config.overrides import value_of
from dialrl.config.resuming import amended
from dialrl.errors import UserError
from dialrl.runs.folders import SWEEP, refuse_taken
from dialrl.runs.records import Config
from dialrl.runs.train import resume, stored_config, train
from dialrl.terminal.arguments import Arguments, parse


def main(argv: list[str]) -> int:
    arguments = parse("train", __doc__, argv)
    resumed = value_of("resume", arguments.overrides.get("resume", "null"))
    if resumed is not None:
        return _resume(arguments, Path(anchored(resumed)).absolute())
    if arguments.multirun or "experiment" in arguments.overrides:
        from dialrl.sweeps import launch as sweeps

        return sweeps.start(arguments)
    config = arguments.config()
    refuse_taken(config["out"])
    return _run(config, arguments.typed, None)


def _resume(arguments: Arguments, folder: Path) -> int:
    if arguments.only_print:
        raise UserError(f"--cfg shows a new run's config. This one's is written in {folder}.")
    if (folder / SWEEP).exists():
        from dialrl.sweeps import launch as sweeps

        return sweeps.resume(arguments, folder)
    return _run(amended(stored_config(folder), arguments.overrides), arguments.typed, folder)


def _run(config: Config, typed: str, resumed: Path | None) -> int:
    from dialrl.runs.listener import Stopped
    from dialrl.terminal.console import command_line, say, say_result
    from dialrl.terminal.display import run_display
    from dialrl.terminal.signals import Stop

    stop = Stop()
    try:
        with stop.on_signals(), run_display(stop) as listener:
            if resumed:
                run = resume(resumed, config, listener=listener, stop=stop)
            else:
                run = train(config, command=typed, listener=listener, stop=stop)
    except Stopped as stopped:
        return stop.say_how_to_resume(stopped.folder)
    if "test_accuracy" in (demos := run.summary.get("demos", {})):
        say(f"Pre-training: accuracy {demos['test_accuracy']:.3f} on the corpus's test part.")
    say(f"After {run.summary['dialogues']} training dialogues:")
    say_result(run.summary)
    say(f"Evaluate it with:\n  {command_line('eval', 'checkpoint', run.folder)}")
    return 0
