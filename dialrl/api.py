"""dialrl from Python: train, evaluate, and put a policy to use.

    run = api.train({"train.dialogues": 1000}, algo="slotq", noise=0.15, domain="hotels.csv")
    dialogue = api.load(run.folder).start()
    reply = dialogue.respond([("inform(area=north)", 0.8), ("inform(area=south)", 0.1)])

Settings are the keys of the commands. Those with a dot in them go in the dict. A mistake raises
`UserError`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialrl.acts import Act, Condition
from dialrl.analysis.report import open_runs, report
from dialrl.assistant.loading import open_assistant
from dialrl.backend.runtime import few_collections
from dialrl.config.compose import compose, resumed
from dialrl.errors import UserError
from dialrl.runs import evaluate as scoring
from dialrl.runs import train as training
from dialrl.runs.listener import Listener
from dialrl.runs.records import Row, RunRecord, Summary

if TYPE_CHECKING:
    from dialrl.assistant.dialogue import Assistant

__all__ = [
    "Act",
    "Condition",
    "UserError",
    "batched",
    "evaluate",
    "load",
    "open_runs",
    "report",
    "train",
]

_LARGEST_BATCH = 4096


def train(
    settings: Mapping[str, Any] | None = None,
    /,
    *,
    callback: Callable[[dict[str, Any]], object] | None = None,
    **keys: Any,
) -> RunRecord:
    """`dialrl train`, silently. The run has `.folder`, `.config`, `.metrics` and `.summary`.

    `callback` gets each new row of metrics.csv as a dict, one call at a time, on a seed's thread.
    """
    if callback is not None and not callable(callback):
        raise UserError(f"callback={callback!r:.60} is not a function.")
    values, listener = {**(settings or {}), **keys}, _Callback(callback)
    with few_collections():
        if values.get("resume"):
            folder = Path(values["resume"]).expanduser().absolute()
            return training.resume(folder, resumed(folder, values), listener=listener)
        return training.train(compose("train", values), listener=listener)


class _Callback(Listener):
    def __init__(self, function: Callable[[dict[str, Any]], object] | None) -> None:
        self._function = function

    def tested(self, row: Row) -> None:
        if self._function is not None:
            self._function(dict(row))


def evaluate(settings: Mapping[str, Any] | None = None, /, **keys: Any) -> Summary:
    """`dialrl eval`, silently. The result is what its summary.json would hold.

    `policy` may be a function from an observation to an action's name or a full act.
    """
    values, function = {**(settings or {}), **keys}, None
    if callable(values.get("policy")):
        function = named = values["policy"]
        while not hasattr(named, "__name__"):
            named = named.func if isinstance(named, partial) else type(named)
        values["policy"] = f"{named.__module__}:{named.__name__.strip('<>')}"
    return scoring.score(compose("eval", values), function=function)


def batched(function: Callable[[list], Sequence], size: int = 256) -> Callable[[list], Sequence]:
    """Mark a policy that takes a list of up to `size` observations, and gives a reply for each."""
    if not callable(function) or not isinstance(size, int) or not 1 <= size <= _LARGEST_BATCH:
        raise UserError(f"batched takes a function, and a size from 1 to {_LARGEST_BATCH}.")
    marked: Any = update_wrapper(partial(function), function, updated=())
    marked.batch_size = size
    return marked


def load(checkpoint: Path | str | None = None, **keys: Any) -> "Assistant":
    """A checkpoint, or a run's first seed. Or `algo="handcrafted"`, with a `domain`."""
    named = {} if checkpoint is None else {"checkpoint": checkpoint}
    return open_assistant(compose("policy", {**named, **keys}))
