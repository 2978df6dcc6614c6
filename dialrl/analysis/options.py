"""What can be chosen about a report, checked before any work."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dialrl.errors import UserError
from dialrl.text import some, suggestion

Limits = Sequence[float] | None

_INCHES = 2, 30


@dataclass(frozen=True)
class Options:
    """A method is named as the table names it, before `names` applies."""

    baseline: str | Sequence[str] = ()
    title: str = ""
    level: float = 0.9
    until: int | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()
    colors: Mapping[str, str] = field(default_factory=dict)
    xlim: Limits = None
    ylim: Limits = None
    reward_ylim: Limits = None
    size: Limits = None

    def __post_init__(self) -> None:
        if not 0 <= self.level <= 1:
            raise UserError(f"level={self.level:g} is not a success rate between 0 and 1.")
        if self.until is not None and not (isinstance(self.until, int) and self.until >= 0):
            raise UserError(f"until={self.until} is not a number of training dialogues.")
        for key, example in (("names", "TRACER"), ("colors", "black")):
            given = getattr(self, key)
            if not isinstance(given, Mapping) or not _are_texts([*given, *given.values()]):
                raise UserError(f"{key} must map methods to text: '{key}={{tracer: {example}}}'.")
        for key, given in (("order", self.order), ("baseline", self.baselines)):
            if not isinstance(given, list | tuple) or not _are_texts(given):
                raise UserError(f"{key} must list methods, as in '{key}=[tracer, dqn]'.")
        for key in ("xlim", "ylim", "reward_ylim"):
            given = getattr(self, key)
            if given is not None and not (_is_pair(given) and given[0] < given[1]):
                raise UserError(f"{key}={given} will not do: it must be [lowest,highest].")
        if self.size is not None and not (
            _is_pair(self.size) and _INCHES[0] <= min(self.size) <= max(self.size) <= _INCHES[1]
        ):
            raise UserError(
                f"size={self.size} will not do: it must be [width,height], in inches from "
                f"{_INCHES[0]} to {_INCHES[1]}."
            )

    @property
    def baselines(self) -> Sequence[str]:
        return [self.baseline] if isinstance(self.baseline, str) else self.baseline


def refuse_unknown(key: str, given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise UserError(
                f"{key} names {name}, which is not in this report.{suggestion(name, known)}\n"
                f"Choose from: {some([repr(each) for each in known], 20)}."
            )


def _are_texts(values: Iterable[object]) -> bool:
    return all(isinstance(value, str) and value.strip() for value in values)


def _is_pair(given: object) -> bool:
    return (
        isinstance(given, list | tuple)
        and len(given) == 2
        and all(isinstance(end, int | float) and math.isfinite(end) for end in given)
    )
