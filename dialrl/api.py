"""dialrl from Python: train, evaluate, and put a policy to use.

    run = api.train({"train.dialogues": 1000}, algo="slotq", noise=0.15, domain="hotels.csv")
    dialogue = api.load(run.folder).start()
    reply = dialogue.respond([("inform(area=north)", 0.8), ("inform(area=south)", 0.1)])

Settings are the keys of the commands. Those with a dot in them go in the dict. A mistake raises
`UserError`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialrl.acts import Act, Condition
from dialrl.assistant.loading import open_assistant
from dialrl.config.compose import compose, resumed
from dialrl.errors import UserError
from dialrl.runs import evaluate as scoring
from dialrl.runs import train as training
from dialrl.runs.records import RunRecord, Summary

if TYPE_CHECKING:
    from dialrl.assistant.dialogue import Assistant

__all__ = ["Act", "Condition", "UserError", "evaluate", "load", "train"]


def train(settings: Mapping[str, Any] | None = None, /, **keys: Any) -> RunRecord:
    """`dialrl train`, silently. The run has `.folder`, `.config`, `.metrics` and `.summary`."""
    values = {**(settings or {}), **keys}
    if values.get("resume"):
        folder = Path(values["resume"]).expanduser().absolute()
        return training.resume(folder, resumed(folder, values))
    return training.train(compose("train", values))


def evaluate(settings: Mapping[str, Any] | None = None, /, **keys: Any) -> Summary:
    """`dialrl eval`, silently. The result is what its summary.json would hold."""
    return scoring.score(compose("eval", {**(settings or {}), **keys}))


def load(checkpoint: Path | str | None = None, **keys: Any) -> "Assistant":
    """A checkpoint, or a run's first seed. Or `algo="handcrafted"`, with a `domain`."""
    named = {} if checkpoint is None else {"checkpoint": checkpoint}
    refuse_simulated_user(keys)
    return open_assistant(compose("policy", {**named, **keys}))


def refuse_simulated_user(keys: Mapping[str, Any]) -> None:
    for key in {"noise", "sim.errors", "sim.user", "sim.max_turns"} & keys.keys():
        raise UserError(f"{key} is about simulated users, and here the user is real. Leave it out.")
