"""The figures and tables of `dialrl inspect`, from test dialogues played with checkpoints."""

from itertools import zip_longest
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dialrl.analysis import probes
from dialrl.analysis.figures import figure_files, house_style
from dialrl.analysis.markup import Table, csv_text, markdown
from dialrl.analysis.probes import HiddenStates, SlotProbe
from dialrl.core import View
from dialrl.runs.policies import LoadedPolicy
from dialrl.runs.transcripts import Chosen, Line, written
from dialrl.training.evaluate import transcribe_tests
from dialrl.training.rollout import Transcripts

_SLOTS = "current_slots"  # a view with a block for each slot, which a simulator may offer
_SHADES = "cividis_r"  # even in lightness, so it reads in grey and to the colour-blind


class Inspection(NamedTuple):
    """The files to write, by name, and the lines to print."""

    files: dict[str, bytes]
    lines: list[str]


def inspect(stages: list[LoadedPolicy], dialogues: int, seed: int) -> Inspection:
    """`stages` holds one policy at points of its training. Hidden states are those of the last."""
    final, shares, firsts = stages[-1], {}, {}
    slots = next((view for view in final.simulator.spec.views if view.name == _SLOTS), None)
    views = (_SLOTS,) if slots and final.policy.blank_memory() is not None else ()
    for stage in stages:
        played = transcribe_tests(stage.simulator, stage.policy, dialogues, seed, views)
        shares[stage.dialogues] = probes.action_shares(played.dialogues)
        first = jax.tree.map(lambda leaf: leaf[0], played)
        firsts[stage.dialogues] = written(stage.simulator, first, Chosen(0, False), seed)
    names, last = final.simulator.spec.action_names, shares[final.dialogues]
    commonest = (f"{names[at]} {last[at]:.0%}" for at in (-last).argsort()[:5] if last[at])
    rows = [{"dialogues": at, **dict(zip(names, row, strict=True))} for at, row in shares.items()]
    found = Inspection(
        {"actions.csv": csv_text(rows).encode(), "dialogues.md": _side_by_side(firsts).encode()},
        [
            f"Success {played.outcome.success.mean():.3f} in {dialogues} test dialogues.",
            f"Commonest actions: {', '.join(commonest)}.",
        ],
    )
    with house_style():
        found.files.update(figure_files("actions", _actions_figure(shares, names)))
        if played.memory is None:
            algo = final.config["algo"]["name"]
            found.lines.append(f"algo={algo} has no hidden state, so only its actions are drawn.")
        else:
            _add_hidden_states(found, slots, played, seed)
    return found


def _side_by_side(dialogues: dict[int, list[Line]]) -> str:
    """One user's dialogue with the policy after each number of training dialogues."""
    columns = ([f"{who}: {words}" for who, words in lines] for lines in dialogues.values())
    rows = list(map(list, zip_longest(*columns, fillvalue="")))
    caption = "The first test dialogue, after so many training dialogues."
    return markdown(Table(list(map(str, dialogues)), rows, len(dialogues), caption))


def _add_hidden_states(
    found: Inspection, view: View | None, played: Transcripts, seed: int
) -> None:
    states = probes.hidden_states(played, view)
    found.files.update(figure_files("tsne", _embedding_figure(*probes.embed(states, seed))))

    slots = [block.name for block in view.blocks] if view else []
    probed = probes.probe_slots(states, slots, seed)
    if probed:
        found.files.update(figure_files("importances", _importances_figure(probed)))
        rows = [
            {"slot": slot, "accuracy": accuracy, "majority": majority}
            | {f"unit{unit}": importance for unit, importance in enumerate(importances)}
            for slot, importances, accuracy, majority in probed
        ]
        found.files["importances.csv"] = csv_text(rows).encode()
        found.lines.append(
            "Telling from the hidden state that a slot is filled, held-out accuracy:"
        )
        width = max(len(probe.slot) for probe in probed)
        found.lines.extend(
            f"  {slot:<{width}}  forest {accuracy:.3f}  majority {majority:.3f}"
            for slot, _, accuracy, majority in probed
        )
    if constant := [slot for slot in slots if all(slot != probe.slot for probe in probed)]:
        found.lines.append(f"Always or never filled, so without a forest: {', '.join(constant)}.")


def _actions_figure(shares: dict[int, np.ndarray], actions: tuple[str, ...]) -> Figure:
    """`shares` holds each action's share of the turns, by training dialogues."""
    size = (max(5.0, 3.2 + 0.5 * len(shares)), 1.1 + 0.17 * len(actions))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot(xlabel="Training dialogues", title="Actions in test dialogues")
    table = np.stack(list(shares.values()), 1)
    roots = PowerNorm(0.5, vmin=0)  # an untrained policy's one action would wash out the rest
    image = axes.imshow(table, cmap="Blues", norm=roots, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(shares)), map(str, shares))
    axes.set_yticks(range(len(actions)), actions)
    figure.colorbar(image, label="Share of turns", shrink=min(1, 3 / size[1]))
    return figure


def _embedding_figure(states: HiddenStates, places: Float[np.ndarray, "turns 2"]) -> Figure:
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    by_turn, by_dialogue, by_ending = panels = figure.subplots(1, 3)
    for axes, name, values in (
        (by_turn, "Turn", states.turn),
        (by_dialogue, "Dialogue", states.dialogue + 1),
    ):
        dots = axes.scatter(*places.T, c=values, s=7, cmap=_SHADES, linewidths=0)
        figure.colorbar(dots, location="bottom", label=name, ticks=MaxNLocator(6, integer=True))
    by_ending.scatter(*places[~states.last].T, s=7, c="#E69F00", lw=0, label="Goes on")
    by_ending.scatter(*places[states.last].T, s=14, c="black", lw=0, marker="^", label="Last turn")
    by_ending.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, markerscale=2)
    for axes in panels:
        axes.set_axis_off()
    figure.suptitle("t-SNE of hidden states")
    return figure


def _importances_figure(probed: list[SlotProbe]) -> Figure:
    figure = Figure(figsize=(10, 1.5 + 0.22 * len(probed)), layout="constrained")
    units, scores = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    table = np.stack([probe.importances for probe in probed])
    image = units.imshow(table, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    rows = range(len(probed))
    units.set_yticks(rows, [probe.slot for probe in probed])
    units.set(xlabel="Hidden unit", title="Which units tell that a slot is filled")
    figure.colorbar(image, label="Importance", pad=0.01)
    scores.plot([probe.accuracy for probe in probed], rows, "o", c="#0072B2", label="Forest")
    scores.plot([probe.majority for probe in probed], rows, "x", c="#D55E00", label="Majority")
    scores.set_xlabel("Held-out accuracy")
    scores.grid(True)
    scores.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, handletextpad=0, borderpad=0
    )
    return figure
