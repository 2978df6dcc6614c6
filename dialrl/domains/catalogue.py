"""From what a user writes after `domain=` to a checked `Domain`."""

from difflib import get_close_matches
from pathlib import Path

from dialrl.domains.datasets import PYDIAL_DOMAINS, locate
from dialrl.domains.domain import Domain
from dialrl.domains.goals import goal_set
from dialrl.domains.rules import RULES_SUFFIX, load_rules
from dialrl.errors import UserError

BUILT_IN = {"restaurants": Path(__file__).parent / "builtin" / f"restaurants{RULES_SUFFIX}"}


def load_domain(name_or_path: str | Path) -> Domain:
    domain = load_rules(find_domain(name_or_path))
    goal_set(domain)  # refuses a domain that allows no goal
    return domain


def find_domain(name_or_path: str | Path) -> Path:
    name = str(name_or_path)
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in PYDIAL_DOMAINS:
        return locate(name)
    path = Path(name).expanduser()
    if not path.exists():
        raise UserError(
            f"There is no domain or file called {name}. {get_close_matches(name, BUILT_IN)}"
        )
    return path
