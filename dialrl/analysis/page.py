"""One HTML page that holds a whole report and loads nothing."""

import os
from base64 import b64encode
from hashlib import sha256
from html import escape
from pathlib import Path

from dialrl.analysis.markup import Table
from dialrl.analysis.results import Result

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 76rem; margin: 2rem auto;
       padding: 0 1rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid #ddd; text-align: right;
         white-space: nowrap; }
.name { text-align: left; white-space: normal; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid #0072b2; }
th[aria-sort=ascending] button::after { content: " ▲"; }
th[aria-sort=descending] button::after { content: " ▼"; }
.unfinished, :target { background: #fff3d6; }
figure { margin: 1.5rem 0; }
img { max-width: 100%; zoom: .8; }
figcaption, small { color: #555; }
pre { background: #f4f4f4; padding: .5rem; margin: .3rem 0 0; white-space: pre-wrap;
      overflow-wrap: anywhere; }
h3 { font-size: 1rem; margin: 1rem 0 0; }
a { color: #0b5394; }
"""

_SCRIPT = """
const headings = [...document.querySelectorAll("th")];
headings.forEach((heading, column) => heading.querySelector("button").onclick = () => {
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  headings.forEach(other => other.ariaSort = null);
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = row => row.cells[column].textContent;
  const compare = (a, b) => heading.className === "name"
    ? sign * a.localeCompare(b, "en", {numeric: true})
    : (a === "-") - (b === "-") || sign * (parseFloat(a) - parseFloat(b));
  const body = document.querySelector("tbody");
  body.append(...[...body.rows].sort((a, b) => compare(text(a), text(b))));
});
"""

_TYPES = {"png": "image/png", "pdf": "application/pdf"}


def page(
    title: str,
    notes: list[str],
    table: Table,
    results: list[Result],
    captions: dict[str, str],
    files: dict[str, bytes],
    out: Path,
) -> str:
    """`captions` names the figures, whose PNG and PDF are among `files`.

    Runs are named by their paths from `out`, so that a shared page gives away no home folder.
    """

    def address(name: str) -> str:
        kind = _TYPES.get(name.rpartition(".")[2], "text/plain")
        return f"data:{kind};base64,{b64encode(files[name]).decode()}"

    def link(name: str) -> str:
        return f'<a download="{name}" href="{address(name)}">{name}</a>'

    figures = (
        f'<figure><img alt="{escape(caption)}" src="{address(f"{name}.png")}">'
        f"<figcaption>{escape(caption)} {link(f'{name}.pdf')}</figcaption></figure>"
        for name, caption in captions.items()
    )
    downloads = (link(name) for name in files if name.rpartition(".")[2] not in _TYPES)
    script_hash = b64encode(sha256(_SCRIPT.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    policy += f"; script-src 'sha256-{script_hash}'"
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>",
            *(f"<p>{escape(note)}</p>" for note in notes),
            _table(table, results),
            f"<p><small>{escape(table.caption)}<br>{' '.join(downloads)}</small></p>",
            *figures,
            "<h2>The command behind each result</h2>" * bool(results),
            *(_origin(at, result, out) for at, result in enumerate(results)),
            f"<script>{_SCRIPT}</script></html>\n",
        ]
    )


def _table(table: Table, results: list[Result]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        opening = [f'<{tag} class="name">'] * table.names + [f"<{tag}>"] * len(cells)
        return "".join(
            f"{start}{cell}</{tag}>" for start, cell in zip(opening, cells, strict=False)
        )

    header = row("th", [f"<button>{escape(name)}</button>" for name in table.header])
    body = []
    for at, texts in enumerate(table.rows):
        cells = list(map(escape, texts))
        if results:  # a user trial has none
            cells[0] = f'<a href="#result-{at}">{cells[0]}</a>'
        marked = ' class="unfinished"' if results and not results[at].finished else ""
        body.append(f"<tr{marked}>{row('td', cells)}</tr>")
    return (
        f'<div class="scroll"><table><thead><tr>{header}</tr></thead>'
        f"<tbody>{''.join(body)}</tbody></table></div>"
    )


def _origin(at: int, result: Result, out: Path) -> str:
    settings = result.task_settings
    heading = f"{result.method} on {settings['domain']}, {result.summary['sim']}"
    parts = [f"<h3>{escape(heading)}</h3>"]
    for run in result.runs:
        summary = run.summary
        facts = [
            os.path.relpath(run.folder, out) if run.config else "shipped with dialrl",
            "finished" if summary["finished"] else "unfinished",
            "seeds " + " ".join(map(str, summary["seeds"])),
            f"domain hash {settings['domain.hash']}",
            *(f"{name} {version}" for name, version in summary["versions"].items()),
            *(f"{module} {digest}" for module, digest in (summary["code"] or {}).items()),
        ]
        commands = "\n".join(filter(None, summary["commands"]))
        command = commands or "Run from Python, with the settings in its config.yaml"
        parts.append(f"<pre>{escape(command)}</pre><small>{escape('; '.join(facts))}</small>")
    return f'<section id="result-{at}">{"".join(parts)}</section>'
