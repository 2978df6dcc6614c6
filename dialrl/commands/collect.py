"""Record a policy's dialogues as JSON Lines, which `dialrl train demos=file` learns from.

Examples:
  dialrl collect algo=handcrafted noise=0.15 out=teacher.jsonl
  dialrl collect checkpoint=outputs/first dialogues=2000 out=first.jsonl.gz
"""

import gzip
import json
from pathlib import Path

from dialrl.demos.jsonl import to_line
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs.policies import load_policies
from dialrl.runs.records import flattened
from dialrl.terminal.arguments import configure
from dialrl.terminal.console import command_line, quoted, say, short_path


def main(argv: list[str]) -> None:
    config = configure("collect", __doc__, argv)
    out, count = Path(config["out"]), config["dialogues"]
    if out.exists():
        raise UserError(f"{out} exists already. Give out= the name of a new file, such as x.jsonl.")
    policies = load_policies(config)
    from dialrl.demos.playing import record

    lines, successes, turns = bytearray(), 0, 0
    for at, loaded in enumerate(policies):
        # The dialogues are for learning from, so they keep clear of any goals held out for tests.
        simulator, share = loaded.simulator.for_training(), len(range(at, count, len(policies)))
        for dialogue in record(simulator, loaded.policy, share, config["seed"] + at):
            lines += to_line(dialogue).encode()
            successes += bool(dialogue.success)
            turns += len(dialogue.turns)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, gzip.compress(lines, mtime=0) if out.suffix == ".gz" else bytes(lines))

    say(f"Wrote {count} dialogues with {turns} turns to {out}; success {successes / count:.3f}.")
    domain = short_path(config["domain"] or policies[0].config["domain"])
    values = flattened(config)
    changed = [key for key in config["changed"] if key.startswith("sim.")]
    words = [f"sim={config['sim']['name']}", f"domain={domain}"]
    words += [f"{key}={json.dumps(values[key], ensure_ascii=False)}" for key in changed]
    words += [f"noise={config['noise']:g}"] * bool(config["noise"])
    train = " ".join(["train", *map(quoted, words), "demos=file"])
    say(f"Learn from them: {command_line(train, 'demos.path', out)}")
