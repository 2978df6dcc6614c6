"""The look that all figures share, and their files."""

import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

# Okabe and Ito's colours, without the yellow that fades in print. Markers and dashes differ too,
# so that no line is told apart by its colour alone.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#E69F00", "#CC79A7", "#56B4E9")
_MARKERS = "os^DvPX*<>ph"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
# For the scripts that matplotlib's own font lacks, whichever of these the machine has.
_FALLBACK_FONTS = {
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei"),
    *("Malgun Gothic", "Noto Sans Devanagari", "Noto Sans Thai"),
}

LINE_STYLES: list[dict[str, Any]] = [
    {"color": _COLOURS[at % len(_COLOURS)], "marker": marker, "ls": _DASHES[at % len(_DASHES)]}
    for at, marker in enumerate(_MARKERS)
]


def house_style() -> AbstractContextManager[None]:
    """Draw and save within this."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,  # a name with two dollar signs is not a formula
            "text.usetex": False,
            "pdf.fonttype": 42,  # publishers refuse the default, Type 3
            "font.family": ["DejaVu Sans", *sorted(_FALLBACK_FONTS.intersection(get_font_names()))],
            "font.size": 9,
            "axes.titlesize": 9,
            "axes.titley": 1.0,  # a fixed place spares a slow search for a free one
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.color": "0.9",
            "legend.frameon": False,
            "lines.linewidth": 1.4,
            "lines.markersize": 4.5,
            "savefig.dpi": 150,
        }
    )


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    files = {}
    for suffix in ("png", "pdf"):
        content = io.BytesIO()
        figure.savefig(content, format=suffix)
        files[f"{name}.{suffix}"] = content.getvalue()
    return files
