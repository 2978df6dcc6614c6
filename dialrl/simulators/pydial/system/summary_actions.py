"""The numbering of summary actions."""

from dataclasses import dataclass

from jaxtyping import Array, Int

SLOT_ACTIONS = REQUEST, CONFIRM, SELECT = range(3)
_SLOT_VERBS = ("request", "confirm", "select")
_GLOBAL = ("inform", "inform_byname", "inform_alternatives", "bye", "repeat", "reqmore", "restart")


def action_names(search_slots: tuple[str, ...]) -> tuple[str, ...]:
    return (*(f"{verb}_{slot}" for slot in search_slots for verb in _SLOT_VERBS), *_GLOBAL)


@dataclass(frozen=True)
class Actions:
    """Request, confirm and select for each search slot, then the seven that have no slot."""

    search_slots: int

    @staticmethod
    def about(slot: Int[Array, ""], verb: Int[Array, ""] | int) -> Int[Array, ""]:
        return len(SLOT_ACTIONS) * slot + verb

    def _global(self, name: str) -> int:
        return len(SLOT_ACTIONS) * self.search_slots + _GLOBAL.index(name)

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
