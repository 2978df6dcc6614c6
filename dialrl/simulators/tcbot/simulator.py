"""TC-Bot as a `Simulator`: the order of a step, and what it pays."""

from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from dialrl.backend.draws import Draws, Key
from dialrl.core import Outcome, Simulator, Spec, TimeStep, static
from dialrl.simulators.arrays import first_match
from dialrl.simulators.tcbot import tracker, user
from dialrl.simulators.tcbot.acts import (
    ACTION_NAMES,
    SLOT,
    Label,
    Slot,
    SystemAct,
    Values,
)
from dialrl.simulators.tcbot.domain import MovieDomain
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.knowledge import KnowledgeBase
from dialrl.simulators.tcbot.noise import ErrorModel, Errors
from dialrl.simulators.tcbot.sets import slot_names
from dialrl.simulators.tcbot.tracker import TCBotSystem, Tracker
from dialrl.simulators.tcbot.user import FAILURES, TIMED_OUT, Goal, User
from dialrl.simulators.tcbot.vocabulary import Vocabulary

vocabulary_of = lru_cache(maxsize=4)(Vocabulary)


class State(NamedTuple):
    goal_index: Int[Array, ""]
    slot_noise: Float[Array, ""]
    user: User
    meant: tuple[Int[Array, ""], Values]  # the user's label and values before noise
    tracker: Tracker
    done: Bool[Array, ""]
    failure: Int[Array, ""]  # read only once the dialogue is done


class TCBot(Simulator):
    domain: MovieDomain = static()
    system: TCBotSystem
    max_turns: int = static()  # utterances of both sides
    goals: Goal  # with a leading axis
    errors: ErrorModel
    noise: Float[Array, "2"]  # the range of the slot error rate

    version: ClassVar[str] = "tcbot-1"
    failures: ClassVar[tuple[str, ...]] = FAILURES

    @classmethod
    def build(
        cls,
        domain: MovieDomain,
        *,
        noise: float,
        slot_error_mode: int = 0,
        intent_noise: float = 0.0,
        max_turns: int = 40,
    ) -> Self:
        vocabulary = vocabulary_of(domain)
        goals = Goal(
            values=jnp.asarray(np.array([vocabulary.encode(g.constraints) for g in domain.goals])),
            constraints=_sets([tuple(goal.constraints) for goal in domain.goals]),
            wanted=_sets([(*goal.requests, "ticket") for goal in domain.goals]),
        )
        spec = Spec(ACTION_NAMES, tracker.views(max_turns), max_turns // 2 + 1, 2.0 * max_turns)
        return cls(
            domain=domain,
            max_turns=max_turns,
            system=TCBotSystem(spec, KnowledgeBase.build(domain, vocabulary)),
            goals=goals,
            errors=ErrorModel.build(domain, vocabulary, slot_error_mode, intent_noise),
            noise=jnp.asarray(np.full(2, noise, np.float32)),
        )

    def with_noise(self, lowest: float, highest: float) -> Self:
        return self.replace(noise=jnp.asarray(np.array([lowest, highest], np.float32)))

    def goal(self, index: Int[Array, ""]) -> Goal:
        return jax.tree.map(lambda column: column[index], self.goals)

    def reset(self, key: Key) -> State:
        draws = Draws(key)
        index = draws.below(len(self.domain.goals))
        told, asked = user.draw_opening(self.goal(index), draws)
        slot_noise = self.noise[0] + (self.noise[1] - self.noise[0]) * draws.uniform()
        return self.begin(index, told, asked, slot_noise)

    def begin(
        self, goal_index: Int[Array, ""], told: Slot, asked: Slot, slot_noise: Float[Array, ""]
    ) -> State:
        """`reset`, given its draws. The opening is never noisy."""
        speaker = user.opening(self.goal(goal_index), told, asked)
        return State(
            goal_index=goal_index,
            slot_noise=slot_noise,
            user=speaker,
            meant=(speaker.label, speaker.said),
            tracker=Tracker.blank().hear_user(speaker),
            done=jnp.bool_(False),
            failure=jnp.int32(TIMED_OUT),
        )

    def play(self, state: State, act: SystemAct, key: Key) -> tuple[State, TimeStep]:
        draws = Draws(key)
        topic = user.topics(state.user, act).draw(draws)
        return self.proceed(state, act, topic, self.errors.draw(state.slot_noise, draws))

    def proceed(
        self, state: State, act: SystemAct, topic: Slot, errors: Errors
    ) -> tuple[State, TimeStep]:
        """`play`, given its draws."""
        goal = self.goal(state.goal_index)
        spoken = state.tracker.hear_system(act)
        timed_out = spoken.turn > self.max_turns
        done = timed_out | (act.label == Label.THANKS)
        meant = first_match(
            (timed_out, state.user._replace(label=jnp.int32(Label.CLOSING))),
            otherwise=user.respond(state.user, goal, act, topic, self.system.kb.folded),
        )
        heard = errors.corrupt(meant)
        after = state._replace(
            user=heard,
            meant=(meant.label, meant.said),
            tracker=first_match((done, spoken), otherwise=spoken.hear_user(heard)),
            done=done,
            failure=jnp.where(timed_out, TIMED_OUT, user.verdict(meant, goal)),
        )
        after = first_match((state.done, state), otherwise=after)
        reward = jnp.where(state.done, 0, jnp.where(done, self._final_reward(after), -1))
        return after, TimeStep(reward.astype(jnp.float32), after.done)

    def outcome(self, state: State) -> Outcome:
        turns = state.tracker.turn
        reward = self._final_reward(state) - (turns // 2 - 1)
        return Outcome(state.failure < 0, reward.astype(jnp.float32), turns, state.failure)

    def _final_reward(self, state: State) -> Int[Array, ""]:
        return jnp.where(state.failure < 0, 2 * self.max_turns, -self.max_turns)

    def describe_goal(self, state: State) -> str:
        goal = self.domain.goals[int(state.goal_index)]
        return f"{_pairs(goal.constraints)}; wants {', '.join((*goal.requests, 'ticket'))}"

    def describe_user(self, state: State) -> tuple[str, str]:
        asked = slot_names(state.user.open)
        heard = self._describe(state.user.label, state.user.said, asked)
        return self._describe(*state.meant, asked), heard

    def describe_act(self, act: SystemAct) -> str:
        asked = [SLOTS[int(act.slot)]] if int(act.label) == Label.REQUEST else []
        return self._describe(act.label, act.informs, asked)

    def _describe(self, label: Int[Array, ""], values: ArrayLike, asked: list[str]) -> str:
        told = vocabulary_of(self.domain).decode(values)
        parts = [_pairs(told), f"asks {', '.join(asked)}" if asked else ""]
        return f"{Label(int(label)).name.lower()}({'; '.join(filter(None, parts))})"


def _pairs(values: dict[str, str]) -> str:
    return ", ".join(f"{slot}={text}" for slot, text in values.items())


def _sets(groups: list[tuple[str, ...]]) -> Array:
    words = [sum(1 << SLOT[slot] for slot in slots) for slots in groups]
    return jnp.asarray(np.array(words, np.uint32))
