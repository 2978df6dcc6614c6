"""Train a policy, test it along the way, and save it in a run's folder.

Examples:
  dialrl train algo=tracer noise=0.15
  dialrl train algo=dqn sim=env3 domain=SFRestaurants seeds=5 out=outputs/dqn
  dialrl train -m algo=tracer,enacer noise=0,0.15,0.3 seeds=5
  dialrl train resume=outputs/dqn train.dialogues=8000
  dialrl train +experiment=su_fig2 setting=published

Each algo, sim and demos has keys of its own, such as algo.learning_rate.
`dialrl train algo=dqn --help` explains those of dqn.
"""

from pathlib import Path

from dialrl.config.compose import memory_advice, resumed
from dialrl.config.limits import anchored
from dialrl.config.overrides import text_of
from dialrl.errors import UserError, is_out_of_memory
from dialrl.runs.folders import SWEEP, refuse_taken
from dialrl.runs.listener import Stopped
from dialrl.runs.records import Config
from dialrl.runs.train import resume, train
from dialrl.signals import Stop
from dialrl.terminal.arguments import Arguments, parse
from dialrl.terminal.console import command_line, console, say, say_result


def main(argv: list[str]) -> int:
    arguments = parse("train", __doc__, argv)
    if (path := text_of(arguments.overrides.get("resume", "null"))) is not None:
        return _resume(arguments, Path(anchored(path)).absolute())
    if arguments.multirun or "experiment" in arguments.overrides:
        from dialrl.terminal import sweeps

        return sweeps.start(arguments, _report)
    config = arguments.config()
    refuse_taken(config["out"])
    return _run(config, arguments, None)


def _resume(arguments: Arguments, folder: Path) -> int:
    if arguments.only_print:
        raise UserError(f"--cfg shows a new run's config. This one's is written in {folder}.")
    if (folder / SWEEP).exists():
        from dialrl.terminal import sweeps

        return sweeps.resume(arguments, folder, _report)
    return _run(resumed(folder, arguments.overrides, arguments.config_dir), arguments, folder)


def _report(folder: Path, title: str) -> None:
    from dialrl.commands.report import report

    report(folder, title=title)


@console.outliving_its_reader()
def _run(config: Config, arguments: Arguments, folder: Path | None) -> int:
    from dialrl.terminal.display import run_display, say_stopped

    stop = Stop()
    try:
        with stop.on_signals(), run_display(stop) as listener:
            if folder:
                run = resume(folder, config, command=arguments.typed, listener=listener, stop=stop)
            else:
                run = train(config, command=arguments.typed, listener=listener, stop=stop)
    except Stopped as stopped:
        return say_stopped(stop, stopped.folder)
    except Exception as error:
        if is_out_of_memory(error):
            raise UserError(memory_advice(config, arguments.config_dir)) from error
        raise
    if "test_accuracy" in (demos := run.summary.get("demos", {})):
        say(f"Pre-training: accuracy {demos['test_accuracy']:.3f} on the corpus's test part.")
    say(f"After {run.summary['dialogues']} training dialogues:")
    say_result(run.summary)
    say(f"Evaluate it with:\n  {command_line('eval', 'checkpoint', run.folder)}")
    return 0
