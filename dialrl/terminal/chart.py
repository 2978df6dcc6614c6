"""A curve drawn in a terminal with Braille dots, which give each cell 2 x 4 points."""

import itertools

from rich.text import Text

_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))
_BRAILLE = 0x2800
_LABEL_WIDTH = 5


def chart(
    curve: dict[int, float], end: int, levels: dict[str, float], width: int, height: int
) -> Text:
    """Values from 0 to 1 against 0 to `end`. `levels` maps a colour to a dotted line's height."""
    columns = max(width - _LABEL_WIDTH, 10)
    dots = [[0] * columns for _ in range(height)]
    styles = [[""] * columns for _ in range(height)]

    def plot(x: int, y: int, style: str) -> None:
        row, column = y // 4, x // 2
        if styles[row][column] != style:
            dots[row][column], styles[row][column] = 0, style
        dots[row][column] |= _DOTS[y % 4][x % 2]

    def down(value: float) -> int:
        return round((1 - value) * (4 * height - 1))

    for style, level in levels.items():
        for x in range(0, 2 * columns, 2):
            plot(x, down(level), style)
    points = [
        (round(at / max(end, 1) * (2 * columns - 1)), down(curve[at])) for at in sorted(curve)
    ]
    for (x0, y0), (x1, y1) in itertools.pairwise(points[:1] + points):
        steps = max(abs(x1 - x0), abs(y1 - y0), 1)
        for step in range(steps + 1):
            plot(round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps), "cyan")

    text = Text(no_wrap=True)
    for row in range(height):
        label = {0: "1.0 ┤", height // 2: "0.5 ┤", height - 1: "0.0 ┤"}.get(row, "│")
        text.append(label.rjust(_LABEL_WIDTH), "dim")
        for cell, style in zip(dots[row], styles[row], strict=True):
            text.append(chr(_BRAILLE + cell) if cell else " ", style)
        text.append("\n")
    text.append(f"{'0':>{_LABEL_WIDTH + 1}}{f'{end} dialogues':>{columns - 1}}", "dim")
    return text
