"""From what a user writes after `domain=` to a checked `Domain`."""

import logging
from difflib import get_close_matches
from pathlib import Path

from dialrl.domains.datasets import PYDIAL_DOMAINS, locate
from dialrl.domains.domain import Domain
from dialrl.domains.goals import goal_set
from dialrl.domains.rules import RULES_SUFFIX, load_rules
from dialrl.domains.tables.build import infer_domain
from dialrl.domains.tables.layout import TABLE_SUFFIXES
from dialrl.domains.tables.settings import read_settings
from dialrl.errors import UserError
from dialrl.text import some

BUILT_IN = {"restaurants": Path(__file__).parent / "builtin" / f"restaurants{RULES_SUFFIX}"}
MOVIE_DOMAINS = ("movies", "TCBotMovies")

_log = logging.getLogger(__name__)


def load_domain(name_or_path: str | Path) -> Domain:
    """A built-in or real domain by name, or a rules file, a table, a table's YAML or a folder."""
    path = find_domain(name_or_path)
    if is_rules(path):
        domain = load_rules(path)
    else:
        inference = infer_domain(read_settings(path))
        domain = inference.domain
        for problem in inference.problems:
            _log.warning("%s: %s", path.name, problem)
    goal_set(domain)  # refuses a domain that allows no goal
    return domain


def is_rules(path: Path) -> bool:
    return path.name.lower().endswith(RULES_SUFFIX)


def find_domain(name_or_path: str | Path) -> Path:
    """The one file that defines a domain."""
    name = str(name_or_path)
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in PYDIAL_DOMAINS:
        return locate(name)
    if name in MOVIE_DOMAINS:
        raise UserError(f"{name} is a domain of the movie-booking simulator. It needs sim=tcbot.")
    path = Path(name).expanduser()
    if not name or not path.exists():
        known = {each.lower(): each for each in (*BUILT_IN, *PYDIAL_DOMAINS)}
        near = get_close_matches(name.lower(), known, 1) if not path.suffix else []
        mend = (
            f"Did you mean {known[near[0]]}?"
            if near
            else f"Give the path of a table or a rules file, or one of {', '.join(known.values())}."
        )
        raise UserError(f"There is no domain or file called {name}. {mend}")
    return _only_domain_in(path) if path.is_dir() else path


def _only_domain_in(folder: Path) -> Path:
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    found = (
        [path for path in files if is_rules(path)]
        or [path for path in files if path.name.lower().endswith("domain.yaml")]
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
