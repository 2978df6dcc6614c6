"""Record a policy's dialogues as JSON Lines, which `dialrl train demos=file` learns from.

Examples:
  dialrl collect algo=handcrafted noise=0.15 out=teacher.jsonl
  dialrl collect checkpoint=outputs/first dialogues=2000 out=first.jsonl.gz
"""

import gzip
import shlex
from pathlib import Path

from dialrl.demos.jsonl import to_line
from dialrl.errors import UserError
from dialrl.files import write_atomically
from dialrl.runs.policies import load_policies
from dialrl.terminal.arguments import configure
from dialrl.terminal.console import say, short_path


def main(argv: list[str]) -> None:
    config = configure("collect", __doc__, argv)
    out, count = Path(config["out"]), config["dialogues"]
    if out.exists():
        raise UserError(f"{out} exists already. Give out= the name of a new file, such as x.jsonl.")
    subjects = load_policies(config)
    from dialrl.demos.playing import record

    out.parent.mkdir(parents=True, exist_ok=True)
    lines, successes, turns = bytearray(), 0, 0
    for at, subject in enumerate(subjects):
        share = len(range(at, count, len(subjects)))
        for dialogue in record(subject.simulator, subject.policy, share, config["seed"] + at):
            lines += to_line(dialogue).encode()
            successes += bool(dialogue.success)
            turns += len(dialogue.turns)
    write_atomically(out, gzip.compress(lines, mtime=0) if out.suffix == ".gz" else bytes(lines))

    say(f"Wrote {count} dialogues with {turns} turns to {out}; success {successes / count:.3f}.")
    domain = config["domain"] or subjects[0].config["domain"]
    settings = [f"sim={config['sim']['name']}", f"domain={short_path(domain)}", "demos=file"]
    say(f"Learn from them: dialrl train {shlex.join([*settings, f'demos.path={out}'])}")
