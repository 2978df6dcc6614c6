"""Draw what a policy has learned: its actions and one dialogue through training, and its states.

A run is inspected through the checkpoints of its first seed. For another seed, name one of that
seed's checkpoint files.

Example:
  dialrl inspect checkpoint=outputs/hybrid
"""

from importlib.util import find_spec
from pathlib import Path

from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs import checkpoints
from dialrl.runs.folders import CHECKPOINTS, refuse_links
from dialrl.runs.policies import LoadedPolicy, load_policies
from dialrl.terminal.arguments import configure
from dialrl.terminal.console import say, short_path


def main(argv: list[str]) -> None:
    config = configure("inspect", __doc__, argv)
    if not config["checkpoint"]:
        raise UserError("inspect needs checkpoint=RUN, a folder that `dialrl train` wrote.")
    named = Path(config["checkpoint"])
    file = checkpoints.locate(named)[0]
    in_run = file.parent.name == CHECKPOINTS
    # A folder for each named file, so that one policy's figures never replace another's.
    own_folder = file.parents[in_run] / "inspect" / (file.stem if named.is_file() else "")
    out = Path(config["out"] or own_folder)
    if not config["out"]:
        refuse_links(file.parents[in_run], "inspect")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Name a folder with out=.")

    def opened(path: Path) -> LoadedPolicy:
        return load_policies({**config, "checkpoint": path})[0]

    final = opened(file)
    if final.policy.blank_memory() is not None and not find_spec("sklearn"):
        raise UserError("Probing hidden states needs an extra: pip install '.[inspect]'")
    snapshots = map(opened, checkpoints.snapshots(file.parent, final.seed) if in_run else ())
    stages = [*(stage for stage in snapshots if stage.dialogues < final.dialogues), final]
    say(f"{final.config['algo']['name']}, seed {final.seed}, after {final.dialogues} dialogues")
    from dialrl.analysis.inspection import inspect

    found = inspect(stages, config["dialogues"], config["seed"])
    out.mkdir(parents=True, exist_ok=True)
    for name, content in found.files.items():
        write_atomically(out / name, content)
    for line in found.lines:
        say(line)
    say(f"Wrote {', '.join(sorted(found.files))} to {short_path(out)}.")
