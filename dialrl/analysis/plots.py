"""Learning curves, and success against error rate."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dialrl.analysis.figures import LINE_STYLES
from dialrl.analysis.results import Result

MOST_PANELS = 18

_AXIS_LABELS = {"success": "Success rate", "reward": "Reward", "turns": "Turns"}
_BACKGROUND = {"color": "0.75", "marker": "", "ls": "-", "linewidth": 0.6, "zorder": 1}

Panels = dict[str, list[Result]]
Style = dict[str, Any]


def curve_panels(results: list[Result]) -> Panels:
    """One for each task and error rate that has a curve."""
    panels = defaultdict(list)
    for result in results:
        task = result.task or result.settings["domain"]
        panels[f"{task}, noise {result.noise:g}"].append(result)
    return {
        title: members
        for title, members in panels.items()
        if any(len(result.points) > 1 for result in members)
    }


def noise_panels(results: list[Result]) -> Panels:
    """One for each task on which a method was tested at several error rates."""
    panels = defaultdict(list)
    for result in results:
        panels[result.task or result.settings["domain"]].append(result)
    return {
        title: members
        for title, members in panels.items()
        if len({result.method for result in members}) < len(members)
    }


def line_styles(results: list[Result]) -> dict[str, Style]:
    """A style for each method. If there are too many to tell apart, only the best have one."""
    rewards = defaultdict(list)
    for result in results:
        rewards[result.method].append(result.final("reward").mean)
    best = sorted(rewards, key=lambda method: -fmean(rewards[method]))[: len(LINE_STYLES)]
    return dict(zip((method for method in rewards if method in best), LINE_STYLES, strict=False))


def learning_curves(panels: Panels, styles: dict[str, Style], metric: str, title: str) -> Figure:
    def draw(axes: Axes, members: list[Result]) -> None:
        for result in members:
            style = styles.get(result.method, _BACKGROUND)
            x = list(result.points)
            mean, low, high = np.array([result.estimate(metric, at) for at in x], float).T
            if result.finished and len(x) == 1:  # a policy that does not learn
                x = [0, max(each.last or 0 for each in members)]
                mean, low, high = np.repeat([mean, low, high], 2, axis=1)
            axes.plot(x, mean, markevery=max(1, len(x) // 10), **style)
            if style is not _BACKGROUND:
                axes.fill_between(x, low, high, color=style["color"], alpha=0.14, linewidth=0)

    return _figure(panels, styles, draw, "Training dialogues", metric, title)


def against_noise(panels: Panels, styles: dict[str, Style], metric: str, title: str) -> Figure:
    def draw(axes: Axes, members: list[Result]) -> None:
        for method in dict.fromkeys(result.method for result in members):
            series = [result for result in members if result.method == method]
            style = styles.get(method, _BACKGROUND)
            x = [result.noise for result in series]
            mean, low, high = np.array([result.final(metric) for result in series], float).T
            axes.plot(x, mean, **style)
            axes.fill_between(x, low, high, color=style["color"], alpha=0.14, linewidth=0)

    return _figure(panels, styles, draw, "Error rate", metric, title)


def _legend(panels: Panels, styles: dict[str, Style], width: int) -> dict[str, Line2D]:
    drawn = [result for members in panels.values() for result in members]
    methods = {result.method for result in drawn}
    unfinished = {result.method for result in drawn if not result.finished}
    entries = {
        textwrap.fill(method + " (unfinished)" * (method in unfinished), width): style
        for method, style in styles.items()
        if method in methods
    }
    if others := len(methods - styles.keys()):
        entries[f"{others} more, of lower reward"] = _BACKGROUND
    return {label: Line2D([], [], **style) for label, style in entries.items()}


def _figure(
    panels: Panels,
    styles: dict[str, Style],
    draw: Callable[[Axes, list[Result]], None],
    x_label: str,
    metric: str,
    title: str,
) -> Figure:
    """Laid out by hand, in inches: matplotlib's layout engines take seconds for a large grid."""
    panels = dict(list(panels.items())[:MOST_PANELS])
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    width, row_height = {1: (6.4, 3.7), 2: (8.4, 3.2), 3: (10.0, 2.6)}[columns]

    legend = _legend(panels, styles, int(width * 12))
    longest = max(len(line) for label in legend for line in label.split("\n"))
    legend_columns = max(1, min(len(legend), int(width / (0.85 + 0.072 * longest))))
    tallest = max(label.count("\n") + 1 for label in legend)
    below = 0.65 + 0.19 * tallest * math.ceil(len(legend) / legend_columns)
    title = textwrap.fill(title, int(width * 11))
    above = 0.45 + 0.2 * len(title.splitlines())
    height = above + rows * row_height - 0.7 + below

    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=0.7 / width,
        right=1 - 0.2 / width,
        top=1 - above / height,
        bottom=below / height,
        hspace=0.7 / (row_height - 0.7),
    )
    for at, (name, members) in enumerate(panels.items()):
        axes = figure.add_subplot(grid[at])
        draw(axes, members)
        axes.set_title(textwrap.fill(name, int(12 * width / columns)))
        axes.grid(True)
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns + 2, steps=[1, 2, 5, 10]))
        if metric == "success":
            bottom, top = axes.get_ylim()
            axes.set_ylim(max(bottom, -0.03), min(top, 1 + (top - bottom) / 30))
        if at % columns == 0:
            axes.set_ylabel(_AXIS_LABELS[metric])
        if at >= len(panels) - columns:
            axes.set_xlabel(x_label)
    figure.suptitle(title, y=1 - 0.08 / height, fontsize=10.5)
    figure.legend(legend.values(), legend, loc="lower center", ncols=legend_columns, handlelength=3)
    return figure
