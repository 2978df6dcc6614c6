"""Going away: import these from dialrl.registry."""

from typing import Any

from dialrl.registry import build_simulator, domain_files, load_domain, restore_domain  # noqa: F401

DOMAIN_KEYS = ("kb", "goals")


def same_layout(sim: dict[str, Any], one: Any, other: Any) -> bool:
    def layout(domain: Any) -> Any:
        return list(domain.informable.items()), domain.search_slots, domain.requestable

    return sim["simulator"] == "tcbot" or layout(one) == layout(other)
