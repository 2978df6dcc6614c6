"""The look that all figures share, and their files."""

import colorsys
import hashlib
import io
import re
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

# Okabe and Ito's colours go to the methods that most often share a figure.
_OWN_COLOURS = {
    **{"tracer": "#0072B2", "enacer": "#D55E00", "gpsarsa": "#009E73", "dqn": "#E69F00"},
    **{"slotq": "#CC79A7", "acer": "#56B4E9", "handcrafted": "#000000", "random": "#808080"},
    **{"a2c": "#882255", "a2c_er": "#332288", "ddqn": "#999933", "drqn": "#44AA99"},
    "hybrid": "#AA4499",
}
_MARKERS = "os^DvPX*<>ph"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MOST_LINES = len(_MARKERS)
# For the scripts that matplotlib's own font lacks, whichever of these the machine has.
_FALLBACK_FONTS = {
    *("Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei"),
    *("Malgun Gothic", "Noto Sans Devanagari", "Noto Sans Thai"),
}

Style = dict[str, Any]


def line_styles(methods: list[str]) -> dict[str, Style]:
    """A colour follows from the method's name alone, so it is the same in every report.

    No two markers are alike, so that no line is told apart by its colour alone.
    """
    styles: dict[str, Style] = {}
    free = list(_MARKERS)
    for method in sorted(methods, key=lambda name: name not in _OWN_COLOURS):
        name = re.sub(r" \(\w+\)$", "", method)  # as in "tracer (shipped)"
        hue, shade, shape = hashlib.sha256(name.encode()).digest()[:3]
        if name in _OWN_COLOURS:
            shape = list(_OWN_COLOURS).index(name)
        hashed = to_hex(colorsys.hls_to_rgb(hue / 256, 0.28 + 0.2 * shade / 256, 0.8))
        marker = _MARKERS[shape % MOST_LINES]
        free.remove(marker := marker if marker in free else free[-1])
        dash = _DASHES[_MARKERS.index(marker) % len(_DASHES)]
        styles[method] = {"color": _OWN_COLOURS.get(name, hashed), "marker": marker, "ls": dash}
    return styles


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
            "axes.axisbelow": True,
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
