"""A domain's slots, numbered.

The search slots come first, in alphabetical order, then `name`, then any other informable slots,
then those that can only be asked about.
"""

from jaxtyping import Array, Int

from dialrl.backend.draws import Draws
from dialrl.core import PyTreeNode, static
from dialrl.domains.domain import NAME, Domain
from dialrl.simulators.arrays import table
from dialrl.simulators.pydial.acts import BARE, EMPTY
from dialrl.simulators.pydial.hash_order import python2_order


def slot_names(domain: Domain) -> tuple[str, ...]:
    ordered = (*domain.search_slots, NAME, *domain.informable, *domain.requestable)
    return tuple(dict.fromkeys(ordered))


def system_act_width(search_slots: int) -> int:
    """The most items in a system act: a no-match gives every search slot, other acts at most 6."""
    return max(8, search_slots + 1)


class Ontology(PyTreeNode):
    search_slots: int = static()
    sizes: tuple[int, ...] = static()  # the number of values of each informable slot
    belief_order: tuple[int, ...] = static()  # informable slots, as the belief vector has them
    file_order: tuple[int, ...] = static()  # all slots, as the rules file has them
    near: int = static()  # the search slot with a rule of its own, or EMPTY
    value_counts: Int[Array, "slots"]  # 0 for a slot that is not informable
    request_order: Int[Array, "slots"]  # the order in which slots are asked and answered
    tie_rank: Int[Array, "search"]  # the order of equally believed slots

    @classmethod
    def of(cls, domain: Domain) -> "Ontology":
        names = slot_names(domain)
        number = {name: slot for slot, name in enumerate(names)}
        belief_order = [number[name] for name in python2_order(domain.informable)]
        counts = [len(domain.informable.get(name, ())) for name in names]
        search = len(domain.search_slots)
        has_near = domain.goals == "pydial" and "near" in domain.search_slots
        return cls(
            search_slots=search,
            sizes=tuple(counts[: len(belief_order)]),
            belief_order=tuple(belief_order),
            file_order=tuple(number[name] for name in domain.requestable),
            near=number["near"] if has_near else EMPTY,
            value_counts=table(counts),
            request_order=table([number[name] for name in python2_order(domain.requestable)]),
            tie_rank=table([belief_order.index(slot) for slot in range(search)]),
        )

    @property
    def name(self) -> int:
        return self.search_slots

    @property
    def informable_slots(self) -> int:
        return len(self.sizes)

    @property
    def slots(self) -> int:
        return len(self.file_order)

    def random_values(self, slots: Int[Array, "*items"], draws: Draws) -> Int[Array, "*items"]:
        """For each slot one of its values or dontcare; no value if it is not informable."""
        counts = self.value_counts[slots]
        return draws.below(counts + 1) + BARE * (counts == 0)
