"""TC-Bot's acts in logs. Its system's values follow from the action, so a log's are not read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dialrl.acts import Act, Heard, Record
from dialrl.simulators.logs import UNKNOWN_ACTS, Coded, LogCodec, Spelling, Tally
from dialrl.simulators.tcbot.acts import SLOT, SPECIAL_VALUES, Label, action_name
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.knowledge import vocabulary_of
from dialrl.simulators.tcbot.system import UserAct

_LABELS = {label.name.lower(): label for label in Label}


class TCBotLogCodec(LogCodec):
    """TC-Bot hears one act a turn, so of an n-best list only the most confident."""

    def __init__(self, simulator: Any, records: list[Record], tally: Tally) -> None:
        super().__init__(simulator, records, tally)
        domain = simulator.domain
        self._vocabulary = vocabulary_of(domain)
        values: dict[str, Any] = {
            slot: [*SPECIAL_VALUES[1:], *domain.dictionary.get(slot, ())] for slot in SLOTS
        }
        for record in (*domain.rows, *(goal.constraints for goal in domain.goals)):
            for slot, text in record.items():
                values[slot].append(text)
        self.spelling = Spelling(SLOTS, values, tally)

    def encode(self, record: Record) -> Iterator[Coded]:
        for turn in record.turns:
            best = max(turn.user, key=lambda heard: heard.p, default=Heard(Act("not_sure")))
            heard, name = self._heard(self.spelling.spread((best,))[0].act), None
            if turn.system:
                slots = (self.spelling.slot(slot or "") for slot, _ in turn.system.slots)
                name = action_name(turn.system.kind, list(filter(None, slots)))
            yield Coded((heard, self.action(turn, name)))

    def _heard(self, act: Act) -> UserAct:
        if act.kind not in _LABELS:
            self.tally[UNKNOWN_ACTS][act.kind] += 1
        told, asked = {}, 0
        for written, value in act.slots:
            if not (slot := self.spelling.slot(written or "")):
                continue
            if value is None:
                asked |= 1 << SLOT[slot]
            elif (known := self.spelling.value(slot, value)) is not None:
                told[slot] = str(known)
        label = _LABELS.get(act.kind, Label.NOT_SURE)
        arrays: Any = np.int32(label), self._vocabulary.encode(told), np.uint32(asked)
        return UserAct(*arrays)
