"""What was inferred from a table, as a YAML file to edit."""

import os
from pathlib import Path
from typing import Any

import yaml

from dialrl.domains.tables.build import Inference
from dialrl.domains.tables.numbers import spell
from dialrl.text import fold

_READING = (
    "sheet",
    "table",
    "encoding",
    "separator",
    "decimal",
    "header_row",
    "last_row",
    "rename",
)


class _Dumper(yaml.SafeDumper):
    def represent_edge(self, edge: float) -> yaml.Node:
        kind = "int" if edge.is_integer() else "float"
        return self.represent_scalar(f"tag:yaml.org,2002:{kind}", spell(edge))


_Dumper.add_representer(float, _Dumper.represent_edge)


def choices_text(inference: Inference, path: Path) -> str:
    """Read back from `path`, it gives the same domain."""
    domain, choices = inference.domain, inference.choices

    def titles(use: str) -> list[str]:
        return [title for title, role in inference.roles.items() if role.use == use]

    unranged = {fold(title) for title, wanted in choices.ranges.items() if wanted in ((), 1)}
    ranges = {
        title: list(domain.ranges[slot].edges) if slot in domain.ranges else []
        for title, slot in inference.slots.items()
        if slot in domain.ranges or fold(title) in unranged
    }
    sections: list[tuple[str, dict[str, Any]]] = [
        (
            "The table, and how to read it. Delete any line below to have it inferred again.",
            {"file": os.path.relpath(choices.file, path.parent)}
            | {key: value for key in _READING if (value := getattr(choices, key))},
        ),
        ("What a row is, as chat calls it.", {"entity": domain.entity}),
        (
            "The column that names a row. Several are joined; with none, rows are numbered.",
            {"name": list(choices.name or titles("name"))},
        ),
        ("Users say what they want of these.", {"search": titles("search")}),
        ("Users can ask about these, once a row is offered.", {"ask": titles("ask")}),
        ("These are left out, of checkpoints too.", {"ignore": titles("ignore")}),
        (
            "Where each range begins, or how many ranges to make. [] keeps the exact numbers.",
            {"ranges": ranges},
        ),
        (
            "Other words for a value in chat, such as {area: {centre: [downtown, city centre]}}.",
            {"synonyms": choices.synonyms},
        ),
    ]
    return "\n".join(f"# {comment}\n{_lines(keys)}" for comment, keys in sections)


def _lines(keys: dict[str, Any]) -> str:
    nested = any(isinstance(value, list | dict) for value in keys.values())
    style = None if nested else False
    return yaml.dump(
        keys, Dumper=_Dumper, default_flow_style=style, sort_keys=False, allow_unicode=True
    )
