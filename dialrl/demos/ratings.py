"""A store's dialogues as arrays of turns, with the users' ratings as their reward."""

import hashlib
import math
import zlib
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dialrl import registry
from dialrl.acts import Heard, Record, Turn, n_best, parse_act, reading
from dialrl.demos.store import ServedPolicy, Store, StoredDialogue, StoredTurn
from dialrl.errors import UserError

if TYPE_CHECKING:
    from dialrl.core import Observation, Simulator
    from dialrl.training.offline import LoggedTurns


class _Views(NamedTuple):
    """As much of an agent as a signature needs."""

    views: tuple[str, ...]
    fits_any_actions: bool = False
    reads_labels: bool = False


def layout_of(simulator: "Simulator", views: tuple[str, ...]) -> dict[str, Any]:
    """What the numbers in a packed observation mean."""
    return {
        "actions": list(simulator.spec.action_names),
        "views": {name: list(simulator.spec.view(name).shape) for name in views},
        "signature": registry.signature(_Views(views), simulator),  # type: ignore[arg-type]
    }


def pack(observation: "Observation", layout: dict[str, Any]) -> bytes:
    """The mask and then each view, as little-endian float32, deflated."""
    parts = [observation.legal, *(observation.views[name] for name in layout["views"])]
    return zlib.compress(np.concatenate(parts, axis=None, dtype="<f4").tobytes(), 1)


def _unpacked(turn: StoredTurn, layout: dict[str, Any], wanted: dict[str, Any]) -> list[np.ndarray]:
    """The mask, and the wanted views. Those that were not logged are blank."""
    shapes = {"": [len(layout["actions"])], **layout["views"]}
    *edges, size = accumulate(map(math.prod, shapes.values()))
    numbers = np.frombuffer(
        zlib.decompressobj().decompress(turn.observation or b"", 4 * size), "<f4"
    )
    if (
        len(numbers) != size
        or not np.isfinite(numbers).all()
        or not 0 < (turn.probability or 0) <= 1
    ):
        raise ValueError("a turn holds impossible numbers")
    parts = dict(zip(shapes, np.split(numbers, edges), strict=True))
    return [
        parts[name].reshape(shape).copy() if shapes.get(name) == shape else np.zeros(shape)
        for name, shape in {"": shapes[""], **wanted["views"]}.items()
    ]


def _records(dialogue: StoredDialogue, stored: list[StoredTurn], path: Path) -> list[Record]:
    """The turns that reached the policy, in acts. A user who starts over begins a new record."""
    parts: list[list[Turn]] = [[]]
    with reading(str(path)):
        for turn in stored:
            if turn.action is not None:
                heard = n_best([Heard(parse_act(act), p) for act, p in turn.heard or ()])
                parts[-1].append(Turn(heard, parse_act(turn.answer["act"])))
            elif turn.answer["text"] == dialogue.greeting:
                parts.append([])
    return [Record(tuple(turns), where=str(path)) for turns in parts]


class RatedDialogues(NamedTuple):
    """What a run learns from."""

    turns: "LoggedTurns"
    ends: list[int]  # how many turns lie in the first 0, 1, 2... dialogues
    digest: str  # of all that is learned from, ratings included
    counts: dict[str, int]
    notes: list[str]


def read_rated(
    path: Path, config: dict[str, Any], simulator: "Simulator", views: tuple[str, ...]
) -> RatedDialogues:
    """The oldest `train.dialogues` of them, or all if there are fewer."""
    from dialrl.core import Observation
    from dialrl.demos.corpus import views_of
    from dialrl.training.offline import LoggedTurns

    optional = simulator.spec.on_request(views)
    needed = layout_of(simulator, tuple(view for view in views if view not in optional))
    wanted, counts = layout_of(simulator, views), Counter[str]()
    records, unlogged = list[Record](), list[int]()
    cost = config["sim"]["turn_penalty"] / config["sim"]["success_reward"]
    rows, ends = list[tuple](), [0]
    with Store(path) as store:
        for dialogue, policy, stored in store.everything():
            turns = [turn for turn in stored if turn.action is not None]
            is_cut = dialogue.rating is None and config["offline"]["unrated"] == "cut"
            if len(ends) > config["train"]["dialogues"]:
                break
            if not _fits(policy, needed):
                counts["misfits"] += 1
                continue
            if len(turns) <= is_cut:
                continue
            if not _fits(policy, wanted):
                unlogged += range(len(rows), len(rows) + len(turns))
                records += _records(dialogue, stored, path)
            for left, turn in zip(reversed(range(len(turns))), turns, strict=True):
                try:
                    action = wanted["actions"].index(turn.action)
                    seen = _unpacked(turn, policy.layout, wanted)
                except (ValueError, zlib.error, OverflowError):
                    raise UserError(f"{path} is damaged: a turn cannot be read.") from None
                reward = bool(dialogue.rating and not left) - cost
                rows.append((action, turn.probability, reward, left, is_cut and not left, *seen))
            ends.append(len(rows))
            counts[{None: "unrated", True: "successes", False: "failures"}[dialogue.rating]] += 1
            counts["explored"] += policy.explore > 0

    misfits = counts.pop("misfits", 0)
    unfit = f"{misfits:,} dialogues in {path.name} are about other slots or values than this run's"
    if not counts["successes"] + counts["failures"]:
        if misfits:
            raise UserError(f"{unfit}. Give init= a run on the table that was served.")
        raise UserError(f"{path} holds no rated dialogue yet, so there is nothing to learn from.")
    kinds = (np.int32, np.float32, np.float32, np.int32, bool, bool, *[np.float32] * len(views))
    columns: list[Any] = list(map(np.array, zip(*rows, strict=True), kinds))
    if unlogged:  # the served policy did not read these views, so they are worked out now
        for view, values in views_of(records, simulator, optional).items():
            columns[6 + views.index(view)][unlogged] = values
    digest = hashlib.sha256()
    # A view that may be worked out here is left out, since its rounding depends on the machine.
    for view, column in zip([None] * 6 + [*views], columns, strict=True):
        if view not in optional:
            digest.update(column.tobytes())
    observation = Observation(dict(zip(views, columns[6:], strict=True)), columns[5])
    tally = {key: counts[key] for key in ("successes", "failures", "unrated", "explored")}
    notes = [*_notes(tally, config["offline"]["unrated"]), *[f"{unfit}: left out."] * bool(misfits)]
    turns_read = LoggedTurns(observation, *columns[:5])
    return RatedDialogues(turns_read, ends, digest.hexdigest()[:16], tally, notes)


def _fits(policy: ServedPolicy, wanted: dict[str, Any]) -> bool:
    layout = policy.layout
    parts = (wanted[part].items() <= layout[part].items() for part in ("views", "signature"))
    return all(parts) and layout["actions"] == wanted["actions"]


def _notes(counts: dict[str, int], unrated: str) -> list[str]:
    ending = "whose outcome is taken as unknown" if unrated == "cut" else "taken as failures"
    notes = [
        f"Learning from logged dialogues alone: {counts['successes']:,} rated successful, "
        f"{counts['failures']:,} rated failed, and {counts['unrated']:,} unrated, {ending}.",
        "The tests are with simulated users. To compare policies on real ones, serve both.",
    ]
    if not counts["explored"]:
        notes.append(
            "No other action was ever tried, so expect little change. Serve with explore=0.2."
        )
    return notes
