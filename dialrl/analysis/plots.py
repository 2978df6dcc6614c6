"""Learning curves, and success against error rate."""

import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dialrl.analysis.figures import MOST_LINES, Style, figure_files, house_style, line_styles
from dialrl.analysis.naming import split
from dialrl.analysis.options import Options
from dialrl.analysis.results import Result
from dialrl.errors import UserError

MOST_PANELS = 18

_LONGEST_RATIO = 10  # of two curves' lengths on a linear axis
_AXIS_LABELS = {"success": "Success rate", "reward": "Reward"}
_BACKGROUND = {"color": "0.75", "marker": "", "ls": "-", "linewidth": 0.6, "zorder": 1}
_OVER_SEEDS = "Lines are means over seeds, and bands are 95% intervals."

Panels = dict[str, list[Result]]
Curve = Float[np.ndarray, "points 3"]  # the mean, and the ends of its interval


class Figures(NamedTuple):
    files: dict[str, bytes]
    captions: dict[str, str]
    notes: list[str]


def draw_all(results: list[Result], methods: dict[str, str], options: Options) -> Figures:
    """`methods` gives each method's own name by the one that is shown, in the legend's order."""
    styles, drawn = styles_of(results, methods, options), Figures({}, {}, [])
    curves, by_noise = curve_panels(results), noise_panels(results)
    if max(len(curves), len(by_noise)) > MOST_PANELS:
        drawn.notes.append(
            f"A figure shows its first {MOST_PANELS} panels; the CSV files hold all."
        )
    wanted = [
        ("success", learning_curves, curves, "success", f"Success. {_OVER_SEEDS}"),
        ("reward", learning_curves, curves, "reward", f"Reward. {_OVER_SEEDS}"),
        ("noise", against_noise, by_noise, "success", "Final success, with 95% intervals."),
    ]
    with house_style(), warnings.catch_warnings(record=True) as complaints:
        warnings.filterwarnings("always", "Glyph")
        for name, draw, panels, measure, caption in wanted:
            if panels:
                drawn.files.update(figure_files(name, draw(panels, styles, measure, options)))
                drawn.captions[name] = caption
    if any(str(complaint.message).startswith("Glyph") for complaint in complaints):
        drawn.notes.append(
            "Some letters are in no font here, so the plots show boxes. Install Noto Sans."
        )
    return drawn


def curve_panels(results: list[Result]) -> Panels:
    """One for each task that has a curve."""
    return {
        members[0].task: members
        for members in split(results, lambda result: result.task)
        if any(len(result.points) > 1 for result in members)
    }


def noise_panels(results: list[Result]) -> Panels:
    """One for each environment in which a method was tested at several error rates."""
    return {
        members[0].environment: members
        for members in split(results, lambda result: result.environment)
        if len({result.method for result in members}) < len(members)
    }


def styles_of(results: list[Result], methods: dict[str, str], options: Options) -> dict[str, Style]:
    """A style for each method. If there are too many to tell apart, only the best have one."""
    rewards = {
        members[0].method: fmean(result.final("reward").mean for result in members)
        for members in split(results, lambda result: result.method)
    }
    best = sorted(rewards, key=lambda method: -rewards[method])[:MOST_LINES]
    styles = line_styles([methods[shown] for shown in methods if shown in best])
    for method, colour in options.colors.items():
        if not is_color_like(colour):
            raise UserError(f"colors: {colour} is not a colour. Write a name, or '#RRGGBB'.")
        styles.get(method, {})["color"] = colour
    return {shown: styles[own] for shown, own in methods.items() if shown in best}


def learning_curves(
    panels: Panels, styles: dict[str, Style], measure: str, options: Options
) -> Figure:
    def draw(axes: Axes, members: list[Result]) -> None:
        end, trained = max(result.last for result in members), []
        for result in members:
            x = list(result.points)
            curve = np.array([result.estimate(measure, at) for at in x])
            trained.append(curve[1:] if len(x) > 1 and x[0] == 0 else curve)
            if result.finished and len(x) == 1:  # it has one score, which is drawn as a level
                x, curve = [0, end], np.repeat(curve, 2, axis=0)
            _line(axes, x, curve, styles.get(result.method, _BACKGROUND), len(members))
        whole = [list(each.points) for each in members if each.finished and len(each.points) > 1]
        if not options.xlim and any(end > _LONGEST_RATIO * x[-1] for x in whole):
            step = min(x[1] for x in whole)  # the axis is linear up to the first test
            axes.set_xscale("symlog", linthresh=step, linscale=0.5)
            axes.set_xticks([0, *step * 10 ** np.arange(int(math.log10(end / step)) + 1)])
            axes.xaxis.set_major_formatter("{x:.0f}")
            axes.set_xlim(-step / 10, end * 1.1)
        else:
            axes.set_xlim(*(options.xlim or (-end / 50, end * 1.02)))
        _fit_to(axes, np.concatenate(trained))

    return _figure(panels, styles, draw, "Training dialogues", measure, options)


def against_noise(
    panels: Panels, styles: dict[str, Style], measure: str, options: Options
) -> Figure:
    def draw(axes: Axes, members: list[Result]) -> None:
        lines = split(sorted(members, key=lambda each: each.noise), lambda each: each.method)
        for series in lines:
            curve = np.array([result.final(measure) for result in series])
            style = styles.get(series[0].method, _BACKGROUND)
            _line(axes, [result.noise for result in series], curve, style, len(lines))
        _fit_to(axes, np.array([result.final(measure) for result in members]))

    return _figure(panels, styles, draw, "Error rate", measure, options)


def _line(axes: Axes, x: Sequence[float], curve: Curve, style: Style, lines: int) -> None:
    """Bands are paler the more there are, and keep thin edges that show where each one ends."""
    mean, low, high = curve.T
    axes.plot(x, mean, markevery=max(1, len(x) // 10), **style)
    if style is not _BACKGROUND:
        fill, edge = to_rgba(style["color"], min(0.18, 0.4 / lines)), to_rgba(style["color"], 0.4)
        axes.fill_between(x, low, high, facecolor=fill, edgecolor=edge, linewidth=0.4)


def _fit_to(axes: Axes, points: Curve) -> None:
    """Show every mean of these points, and their bands unless those would dwarf the means."""
    mean, low, high = points.T
    reach = max(np.ptp(mean) / 4, np.median(high - low))
    bottom, top = max(low.min(), mean.min() - reach), min(high.max(), mean.max() + reach)
    margin = (top - bottom) / 25
    axes.set_ylim(bottom - margin, top + margin)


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
    measure: str,
    options: Options,
) -> Figure:
    """Laid out by hand, in inches: matplotlib's layout engines take seconds for a large grid."""
    panels = dict(list(panels.items())[:MOST_PANELS])
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    width, row_height = {1: (6.4, 3.7), 2: (8.4, 3.2), 3: (10.0, 2.6)}[columns]
    width = options.size[0] if options.size else width

    legend = _legend(panels, styles, int(width * 12))
    longest = max(len(line) for label in legend for line in label.split("\n"))
    legend_columns = max(1, min(len(legend), int(width / (0.65 + 0.068 * longest))))
    tallest = max(label.count("\n") + 1 for label in legend)
    below = 0.6 + 0.19 * tallest * math.ceil(len(legend) / legend_columns)
    title = textwrap.fill(options.title, int(width * 11))
    lines = max(len(textwrap.wrap(name, int(12 * width / columns))) for name in panels)
    above = 0.13 + 0.16 * lines + 0.25 * len(title.splitlines())
    height = above + rows * row_height - 0.7 + below
    if options.size:
        row_height += (options.size[1] - height) / rows
        if row_height < 1.2:
            needed = options.size[1] + (1.2 - row_height) * rows
            raise UserError(f"size: these panels and names need a height of {needed + 0.05:.1f}.")
        height = options.size[1]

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
        if axes.get_xscale() == "linear":
            ticks = MaxNLocator(max(2, int(1.5 * width / columns)), steps=[1, 2, 5, 10])
            axes.xaxis.set_major_locator(ticks)
        if limits := options.ylim if measure == "success" else options.reward_ylim:
            axes.set_ylim(*limits)
        if at % columns == 0:
            axes.set_ylabel(_AXIS_LABELS[measure])
        if at >= len(panels) - columns:
            axes.set_xlabel(x_label)
    figure.suptitle(title, y=1 - 0.08 / height, fontsize=10.5)
    figure.legend(
        legend.values(),
        legend,
        loc="lower center",
        ncols=legend_columns,
        handlelength=2.6,
        columnspacing=1.2,
        borderaxespad=0.1,
    )
    return figure
