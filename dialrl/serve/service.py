"""What each call does. The store is the truth, and memory only saves taking turns again."""

import hashlib
import secrets
from functools import cached_property
from http import HTTPStatus
from random import Random
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from dialrl.acts import format_act
from dialrl.assistant.dialogue import FORMAT, Assistant, Dialogue
from dialrl.assistant.loading import assistant_for
from dialrl.demos import ratings
from dialrl.demos.store import ServedPolicy, Store, StoredDialogue, StoredTurn
from dialrl.errors import UserError
from dialrl.runs.policies import LoadedPolicy
from dialrl.runs.records import Config
from dialrl.serve.cards import Cards
from dialrl.serve.guard import Refusal
from dialrl.serve.policy import LOGGED_VIEWS, Serving
from dialrl.training.policies import Handcrafted, Learned

_IN_MEMORY = 1000  # dialogues

Plain = dict[str, Any]


class Arm:
    """One of a trial's policies."""

    def __init__(self, name: str, loaded: LoadedPolicy, config: Config) -> None:
        self.name, self._loaded, self._config = name, loaded, config
        self.digest = type(loaded.policy).__name__.lower()
        if loaded.checkpoint and isinstance(loaded.policy, Learned):
            self.digest = loaded.checkpoint.digest
        if not loaded.simulator.can_chat:
            assistant_for(loaded, config)  # which says why not
        if config["explore"] and isinstance(loaded.policy, Handcrafted):
            raise UserError("The handcrafted policy cannot explore. Leave out explore=.")
        own = loaded.simulator.spec.on_request(loaded.policy.views)
        self.layout = ratings.layout_of(loaded.simulator, LOGGED_VIEWS + own)
        self._assistants: dict[float, Assistant] = {}

    def assistant(self, explore: float) -> Assistant:
        """A dialogue keeps the exploration that it began with, so that its turns come out again."""
        if explore not in self._assistants:
            column = self._loaded.simulator.spec.view("actions").block("senseless").start
            policy = Serving(self._loaded.policy, np.float32(explore), column)  # type: ignore[arg-type]
            self._assistants[explore] = assistant_for(
                self._loaded._replace(policy=policy), self._config
            )
        return self._assistants[explore]


class _Served(NamedTuple):
    arm: Arm
    explore: float


def check_arms(arms: list[Arm], explore: float) -> None:
    """Refuse an unfair trial. Compile now, so that no user waits for it."""
    if len({arm.digest for arm in arms}) < len(arms):
        raise UserError("checkpoint= names the same weights twice. Name each policy once.")
    if len({arm.assistant(explore).domain for arm in arms}) > 1:
        raise UserError("These policies were trained on different tables. Give one with domain=.")
    for arm in arms:
        dialogue = arm.assistant(explore).start()
        dialogue.respond("hello()")
        dialogue.say("hello")


class Service:
    """Call it from one thread."""

    def __init__(self, arms: list[Arm], store: Store, config: Config) -> None:
        self._store, self._config, explore = store, config, config["explore"]
        self._assistant = arms[0].assistant(explore)
        setting = sorted(arm.digest for arm in arms), explore, config["cards"]
        table = self._assistant.domain.digest[:8]
        trial = f"{table}-{hashlib.sha256(repr(setting).encode()).hexdigest()[:8]}"
        self._on_trial = [
            store.add_policy(ServedPolicy(trial, arm.digest, arm.name, explore, arm.layout))
            for arm in arms
        ]
        self._served = {
            number: _Served(arm, policy.explore)
            for number, policy in store.policies().items()
            for arm in arms
            if policy.digest == arm.digest and policy.trial.startswith(table)
        }
        self._live = LRUCache[str, tuple[Dialogue, int]](_IN_MEMORY)  # with its count of turns

    @cached_property
    def _cards(self) -> Cards:
        return Cards(self._assistant)

    def begin(self) -> Plain:
        number, seed = self._store.next_number(), self._config["seed"]
        random = Random(f"{seed} {number}")
        policy = random.choice(self._on_trial)
        card = self._cards.draw(random) if self._config["cards"] else None
        id, greeting = secrets.token_hex(16), self._assistant.greeting
        arm, explore = self._served[policy]
        dialogue = arm.assistant(explore).start(seed, number)
        date = dialogue.today.isoformat()
        self._store.add_dialogue(
            StoredDialogue(number, id, policy, seed, date, greeting, card, None)
        )
        self._live[id] = dialogue, 0
        return {"id": id, "text": greeting, "card": card and card["text"]}

    def take_turn(self, id: str, request: Plain, number: int | None) -> Plain:
        """`request` holds `text` or `acts`. A turn's `number` tells a retry from a repetition."""
        stored = self._find(id)
        last = next(iter(self._store.turns(stored.number, only_last=True)), None)
        taken = last.answer["turn"] if last else 0
        if number is not None and number <= taken:
            earlier = self._store.turns(stored.number)[number - 1]
            if earlier.request != request:
                raise Refusal(HTTPStatus.CONFLICT, f"Turn {number} was taken with other words.")
            return earlier.answer
        if number not in (None, taken + 1):
            raise Refusal(HTTPStatus.CONFLICT, f"The next turn is {taken + 1}.")
        if stored.rating is not None or (last and last.answer["done"]):
            raise Refusal(HTTPStatus.CONFLICT, "This dialogue has ended. Start a new one.")

        dialogue = self._resumed(stored, taken)
        try:
            reply = (
                dialogue.say(request["text"])
                if "text" in request
                else dialogue.respond(request["acts"])
            )
        except UserError as error:  # which leaves the dialogue as it was
            self._live[id] = dialogue, taken
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        done = reply.kind == "bye" or taken + 1 >= self._config["max_turns"]
        answer = {
            "turn": taken + 1,
            "text": reply.text,
            "act": str(reply),
            "rows": reply.rows,
            "done": done,
        }
        turn = StoredTurn(request, answer)
        if stored.card:
            progress = self._cards.after(stored.card, last and last.card, reply, dialogue.rows)
            turn = turn._replace(card=progress)
        if decision := dialogue.decision:
            turn = turn._replace(
                heard=[(format_act(act), p) for act, p in dialogue.turns[-1].user],
                action=decision.action,
                probability=float(decision.extras.probability),
                observation=ratings.pack(
                    decision.extras.observation, self._served[stored.policy].arm.layout
                ),
            )
        self._store.add_turn(stored.number, taken + 1, turn)
        if not done:
            self._live[id] = dialogue, taken + 1
        return answer

    def _resumed(self, stored: StoredDialogue, taken: int) -> Dialogue:
        """It leaves memory until its turn is stored, so a turn that fails leaves no trace."""
        dialogue, known = self._live.pop(stored.id, (None, None))
        if dialogue and known == taken:
            return dialogue
        gone = Refusal(HTTPStatus.GONE, "The assistant has been changed. Start a new dialogue.")
        if stored.policy not in self._served:
            raise gone
        arm, explore = self._served[stored.policy]
        turns = [{**t.request, "reply": t.answer["act"]} for t in self._store.turns(stored.number)]
        try:
            return arm.assistant(explore).restore(
                {**stored._asdict(), "format": FORMAT, "turns": turns}
            )
        except UserError:
            raise gone from None

    def rate(self, id: str, success: bool) -> None:
        stored = self._find(id)
        if stored.rating not in (None, success):
            raise Refusal(HTTPStatus.CONFLICT, "This dialogue has been rated otherwise already.")
        self._store.rate(stored.number, success)
        self._live.pop(id, None)

    def show(self, id: str) -> Plain:
        stored = self._find(id)
        turns = [{"user": turn.request, **turn.answer} for turn in self._store.turns(stored.number)]
        card = stored.card and stored.card["text"]
        return {
            "id": id,
            "text": stored.greeting,
            "card": card,
            "turns": turns,
            "success": stored.rating,
        }

    def delete(self, id: str) -> None:
        self._store.delete(self._find(id).number)
        self._live.pop(id, None)

    def _find(self, id: str) -> StoredDialogue:
        if not (stored := self._store.dialogue(id)):
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no such dialogue.")
        return stored
