"""Figures of the probes."""

import numpy as np
from jaxtyping import Float
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dialrl.analysis.probes import HiddenStates, SlotProbe

_SHADES = "cividis_r"  # even in lightness, so it reads in grey and to the colour-blind


def actions_through_training(shares: dict[int, np.ndarray], actions: tuple[str, ...]) -> Figure:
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


def embedding(states: HiddenStates, places: Float[np.ndarray, "turns 2"]) -> Figure:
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


def importances(probes: list[SlotProbe]) -> Figure:
    figure = Figure(figsize=(10, 1.5 + 0.22 * len(probes)), layout="constrained")
    units, scores = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    table = np.stack([probe.importances for probe in probes])
    image = units.imshow(table, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    rows = range(len(probes))
    units.set_yticks(rows, [probe.slot for probe in probes])
    units.set(xlabel="Hidden unit", title="Which units tell that a slot is filled")
    figure.colorbar(image, label="Importance", pad=0.01)
    scores.plot([probe.accuracy for probe in probes], rows, "o", c="#0072B2", label="Forest")
    scores.plot([probe.majority for probe in probes], rows, "x", c="#D55E00", label="Majority")
    scores.set_xlabel("Held-out accuracy")
    scores.grid(True)
    scores.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, handletextpad=0, borderpad=0
    )
    return figure
