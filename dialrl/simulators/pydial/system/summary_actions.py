"""The numbering of summary actions."""

from dataclasses import dataclass

from jaxtyping import Array, Int

SLOT_ACTIONS = REQUEST, CONFIRM, SELECT = range(3)
_SLOT_VERBS = {
    "request": "ask which {} the user wants",
    "confirm": "check the likeliest {}",
    "select": "ask the user to choose between the two likeliest values of {}",
}
_GLOBAL = {
    "inform": "offer a match for what the user wants, or say that there is none",
    "inform_byname": "answer the user's question about the named or offered item",
    "inform_alternatives": "offer another match",
    "bye": "end the dialogue",
    "repeat": "never allowed",
    "reqmore": "ask whether the user needs anything else",
    "restart": "never allowed",
}


def described_actions(search_slots: tuple[str, ...]) -> dict[str, str]:
    """Each action's name and what it does, in order."""
    verbs = _SLOT_VERBS.items()
    return {
        f"{v}_{slot}": does.format(slot) for slot in search_slots for v, does in verbs
    } | _GLOBAL


@dataclass(frozen=True)
class Actions:
    """Request, confirm and select for each search slot, then the seven that have no slot."""

    search_slots: int

    @staticmethod
    def about(slot: Int[Array, ""], verb: Int[Array, ""] | int) -> Int[Array, ""]:
        return len(SLOT_ACTIONS) * slot + verb

    def _global(self, name: str) -> int:
        return len(SLOT_ACTIONS) * self.search_slots + list(_GLOBAL).index(name)

    @property
    def inform(self) -> int:
        return self._global("inform")

    @property
    def by_name(self) -> int:
        return self._global("inform_byname")

    @property
    def alternatives(self) -> int:
        return self._global("inform_alternatives")

    @property
    def bye(self) -> int:
        return self._global("bye")

    @property
    def reqmore(self) -> int:
        return self._global("reqmore")

    @property
    def count(self) -> int:
        return self.inform + len(_GLOBAL)
