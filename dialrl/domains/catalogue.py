"""From what a user writes after `domain=` to a checked `Domain`."""

import logging
import os
from collections import Counter
from pathlib import Path

import numpy as np

from dialrl.domains.datasets import locate, table_domains
from dialrl.domains.domain import NAME, Domain
from dialrl.domains.goals import goal_set
from dialrl.domains.rules import RULES_SUFFIX, load_rules
from dialrl.domains.tables.build import infer_domain, with_wording
from dialrl.domains.tables.settings import TABLE_SUFFIXES, read_settings
from dialrl.errors import UserError
from dialrl.text import some, suggestion, tidy

BUILT_IN = {"restaurants": Path(__file__).parent / "builtin" / f"restaurants{RULES_SUFFIX}"}

_log = logging.getLogger(__name__)


def load_domain(name_or_path: str | Path, like: Domain | None = None) -> Domain:
    """A built-in or real domain by name, or a rules file, a table, a table's YAML or a folder.

    A table keeps the search slots and ranges of `like`, where its settings do not say otherwise.
    """
    path = find_domain(name_or_path)
    if is_rules(path):
        domain = load_rules(path)
        goal_set(domain)  # refuses a domain that allows no goal
        return domain
    inference = infer_domain(read_settings(path), like)
    for problem in inference.problems:
        _log.warning("%s", tidy(f"{path.name}: {problem}"))
    return inference.domain


def with_settings(domain: Domain, path: Path) -> Domain:
    """A stored domain, with the `entity` and `synonyms` that a table's YAML file has now."""
    return with_wording(domain, read_settings(path))


def is_rules(path: Path) -> bool:
    return path.name.lower().endswith(RULES_SUFFIX)


def find_domain(name_or_path: str | Path) -> Path:
    """The one file that defines a domain."""
    name = str(name_or_path)
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in table_domains():
        return locate(name)
    path = Path(os.path.expanduser(name))
    if not os.path.exists(path) or not name:
        known = (*BUILT_IN, *table_domains())
        mend = "" if path.suffix else suggestion(name, known)
        mend = mend or f" Give the path of a table or a rules file, or one of {', '.join(known)}."
        raise UserError(f"There is no domain or file called {tidy(name):.200}.{mend}")
    return _only_domain_in(path) if path.is_dir() else path


def _only_domain_in(folder: Path) -> Path:
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    found = (
        [path for path in files if is_rules(path)]
        or [path for path in files if path.name.lower().endswith(("domain.yaml", "domain.yml"))]
        or [path for path in files if path.suffix.lower() in TABLE_SUFFIXES]
    )
    if not found:
        raise UserError(f"The folder {folder} holds no rules file and no table.")
    if len(found) > 1:
        raise UserError(
            f"The folder {folder} holds several domains ({some([path.name for path in found])}). "
            f"Name one, as in domain={found[0]}."
        )
    return found[0]


def find_problems(domain: Domain) -> list[str]:
    """What may keep a dialogue from finding a row."""
    names = domain.cells[NAME]
    problems = []
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        problems.append(f"Questions about a repeated name get its first row: {some(repeated)}.")
    for slot, values in domain.informable.items():
        unused = [values[at] for at in np.setdiff1d(range(len(values)), domain.codes(slot))]
        if unused := [value for value in unused if not domain.meeting(slot, value).any()]:
            problems.append(f"No row has these values of {slot}: {some(unused)}.")

    codes = np.stack([domain.codes(slot) for slot in domain.search_slots], axis=1)
    if blank := [names[row] for row in np.flatnonzero((codes < 0).all(axis=1))]:
        problems.append(f"These rows have nothing to be searched by: {some(blank)}.")
    return problems
