"""Simulators by the name in a config's `sim.simulator`. Importing this does not import JAX."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from dialrl.core import Simulator

DOMAIN_KEYS = ("kb", "goals")  # keys of `sim` that choose a domain's files
_LABELS = ("name", "simulator", "family")


class _Entry(NamedTuple):
    simulator: str
    domain: str
    loader: str
    layout: Callable[[Any], object]  # the part of a domain that gives each input its meaning


_SIMULATORS = {
    "pydial": _Entry(
        "dialrl.simulators.pydial.simulator:PyDial",
        "dialrl.domains.domain:Domain",
        "dialrl.domains.catalogue:load_domain",
        lambda domain: (list(domain.informable.items()), domain.search_slots, domain.requestable),
    ),
    "tcbot": _Entry(
        "dialrl.simulators.tcbot.simulator:TCBot",
        "dialrl.simulators.tcbot.domain:MovieDomain",
        "dialrl.simulators.tcbot.domain:load_movies",
        lambda domain: None,  # TC-Bot's slots are fixed, and its inputs name no value
    ),
}


def domain_files(sim: dict[str, Any]) -> dict[str, str | None]:
    return {key: sim[key] for key in DOMAIN_KEYS if key in sim}


def load_domain(sim: dict[str, Any], name_or_path: str) -> Any:
    """`sim` is that section of a config, here and below."""
    return resolve_name(_SIMULATORS[sim["simulator"]].loader)(name_or_path, **domain_files(sim))


def restore_domain(sim: dict[str, Any], plain: dict[str, Any]) -> Any:
    return resolve_name(_SIMULATORS[sim["simulator"]].domain).from_plain(plain)


def same_layout(sim: dict[str, Any], one: Any, other: Any) -> bool:
    layout = _SIMULATORS[sim["simulator"]].layout
    return layout(one) == layout(other)


def build_simulator(sim: dict[str, Any], domain: Any, noise: float) -> "Simulator":
    keys = {key: value for key, value in sim.items() if key not in (*_LABELS, *DOMAIN_KEYS)}
    return resolve_name(_SIMULATORS[sim["simulator"]].simulator).build(domain, noise=noise, **keys)
