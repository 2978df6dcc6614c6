"""TC-Bot as a `Simulator`: the order of a step, what it pays, and its acts in words."""

import json
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from dialrl.acts import Act, Heard, Record, format_act, word
from dialrl.backend.draws import Draws, Key
from dialrl.backend.programs import cached_jit
from dialrl.core import DomainSource, Outcome, Simulator, Spec, TimeStep, static
from dialrl.errors import UserError
from dialrl.simulators.arrays import first_match, held_out, table
from dialrl.simulators.tcbot import user
from dialrl.simulators.tcbot.acts import (
    ACTION_NAMES,
    SLOT,
    Label,
    Slot,
    SystemAct,
    Values,
    action_name,
    slot_names,
)
from dialrl.simulators.tcbot.domain import DOMAINS, MovieDomain
from dialrl.simulators.tcbot.files import SLOTS
from dialrl.simulators.tcbot.knowledge import KnowledgeBase, vocabulary_of
from dialrl.simulators.tcbot.logs import TCBotLogCodec
from dialrl.simulators.tcbot.noise import SWAPPED_SHARE, ErrorModel, Errors
from dialrl.simulators.tcbot.system import TCBotSystem, Tracker, UserAct, views
from dialrl.simulators.tcbot.user import FAILURES, TIMED_OUT, Goal, User
from dialrl.text import suggestion

_PURPOSES = {
    "confirm_question": "ask whether that is right",
    "confirm_answer": "say okay, and let the user choose the next topic",
    "thanks": "end the dialogue; it succeeds only after a right booking and every answer",
    "deny": "say no",
    "inform_taskcomplete": "book the showing that has been agreed",
    "inform_ticket": "say whether a ticket is available",
}


class State(NamedTuple):
    """One dialogue."""

    goal_index: Int[Array, ""]
    slot_noise: Float[Array, ""]
    user: User
    meant: tuple[Int[Array, ""], Values]  # the user's label and values before noise
    tracker: Tracker
    done: Bool[Array, ""]
    failure: Int[Array, ""]  # read only once the dialogue is done


class Rewards(NamedTuple):
    """The last step pays `success` or costs `failure`. Each one before it costs `turn`."""

    success: Float[Array, ""]
    failure: Float[Array, ""]
    turn: Float[Array, ""]
    factor: Float[Array, ""]  # see `Simulator.reward_factor`


class GoalPool(NamedTuple):
    """The goals that users draw from: the first `size` of `indices`."""

    indices: Int[Array, "goals"]
    size: Int[Array, ""]


class TCBot(Simulator):
    """Movie booking by TC-Bot's rules (Li et al., 2016 and 2017)."""

    domain: MovieDomain = static()
    system: TCBotSystem
    max_turns: int = static()  # utterances of both sides
    goals: Goal  # with a leading axis
    pool: GoalPool
    training_pool: GoalPool
    errors: ErrorModel
    noise: Float[Array, "2"]  # the range of the slot error rate
    rewards: Rewards

    domains: ClassVar[DomainSource] = DOMAINS
    version: ClassVar[str] = "tcbot-1"
    failures: ClassVar[tuple[str, ...]] = FAILURES

    @classmethod
    def build(
        cls,
        domain: MovieDomain,
        *,
        noise: float,
        slot_error_mode: int = 0,
        swapped_share: float | None = None,
        intent_noise: float = 0.0,
        max_turns: int = 40,
        success_reward: float | None = None,
        failure_penalty: float | None = None,
        turn_penalty: float = 1.0,
        held_out_goals: float = 0.0,
    ) -> Self:
        """conf/sim/tcbot.yaml explains the keywords."""
        vocabulary = vocabulary_of(domain)
        goals = Goal(
            values=jnp.asarray(np.array([vocabulary.encode(g.constraints) for g in domain.goals])),
            constraints=_sets([tuple(goal.constraints) for goal in domain.goals]),
            wanted=_sets([(*goal.requests, "ticket") for goal in domain.goals]),
        )
        usual = np.array([2 * max_turns, max_turns, 1.0])
        given = success_reward, failure_penalty, turn_penalty
        paid = np.array(
            [own if new is None else new for new, own in zip(given, usual, strict=True)]
        )
        swapped = SWAPPED_SHARE[slot_error_mode] if swapped_share is None else swapped_share
        spec = Spec(ACTION_NAMES, views(max_turns), max_turns // 2 + 1, 2.0 * max_turns)
        pool, training_pool = _pools(domain, held_out_goals)
        return cls(
            domain=domain,
            max_turns=max_turns,
            system=TCBotSystem(spec, KnowledgeBase.build(domain, vocabulary)),
            goals=goals,
            pool=pool,
            training_pool=training_pool,
            errors=ErrorModel.build(domain, vocabulary, swapped, intent_noise),
            noise=jnp.asarray(np.full(2, noise, np.float32)),
            rewards=Rewards(
                *map(jnp.asarray, table([*paid, 1 / (paid / usual).max()], np.float32))
            ),
        )

    @property
    def reward_factor(self) -> Float[Array, ""]:
        return self.rewards.factor

    def for_training(self) -> Self:
        return self.replace(pool=self.training_pool)

    def with_noise(self, lowest: float, highest: float) -> Self:
        return self.replace(noise=jnp.asarray(np.array([lowest, highest], np.float32)))

    def goal(self, index: Int[Array, ""]) -> Goal:
        return jax.tree.map(lambda column: column[index], self.goals)

    def reset(self, key: Key) -> State:
        draws = Draws(key)
        index = self.pool.indices[draws.below(self.pool.size)]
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
            tracker=self.system.hear(self.system.blank(), _act_of(speaker)),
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
        spoken = self.system.say(state.tracker, act)
        timed_out = spoken.turn > self.max_turns
        done = timed_out | (act.label == Label.THANKS)
        meant = first_match(
            (timed_out, state.user._replace(label=jnp.int32(Label.CLOSING))),
            otherwise=user.respond(state.user, goal, act, topic, self.system.kb.folded),
        )
        heard = errors.corrupt(meant)
        listened = self.system.hear(spoken, _act_of(heard))
        after = state._replace(
            user=heard,
            meant=(meant.label, meant.said),
            tracker=first_match((done, spoken), otherwise=listened),
            done=done,
            failure=jnp.where(timed_out, TIMED_OUT, user.verdict(meant, goal)),
        )
        after = first_match((state.done, state), otherwise=after)
        reward = jnp.where(done, self._final_reward(after), -self.rewards.turn)
        return after, TimeStep(jnp.where(state.done, 0, reward), after.done)

    def outcome(self, state: State) -> Outcome:
        turns = state.tracker.turn
        reward = self._final_reward(state) - self.rewards.turn * (turns // 2 - 1)
        return Outcome(state.failure < 0, reward, turns, state.failure)

    def _final_reward(self, state: State) -> Float[Array, ""]:
        return jnp.where(state.failure < 0, self.rewards.success, -self.rewards.failure)

    def heard_in_words(self, state: State) -> tuple[Heard, ...]:
        speaker = state.user
        return (Heard(self._in_words(speaker.label, speaker.said, slot_names(speaker.open))),)

    def act_in_words(self, act: SystemAct) -> Act:
        asked = [SLOTS[int(act.slot)]] if int(act.label) == Label.REQUEST else []
        return self._in_words(act.label, act.informs, asked)

    def _in_words(self, label: ArrayLike, values: ArrayLike, asked: list[str]) -> Act:
        told = vocabulary_of(self.domain).decode(values).items()
        kind = Label(np.asarray(label).item()).name.lower()
        return Act(kind, (*((slot, None) for slot in asked), *told))

    def act_from_words(self, tracker: Tracker, act: Act) -> SystemAct:
        """As in TC-Bot, the knowledge base chooses the values, so others are refused."""
        name = action_name(word(act.kind), [word(slot or "") for slot, _ in act.slots])
        if name not in ACTION_NAMES:
            raise UserError(f"There is no action {name:.60}.{suggestion(name, ACTION_NAMES)}")
        filled = jax.device_get(_resolve(self.system, tracker, np.int32(ACTION_NAMES.index(name))))
        said = self.act_in_words(filled)
        values = {slot: word(str(value)) for slot, value in said.slots}
        for slot, value in act.slots:
            known = values.get(word(slot or ""))
            if known is None or (value is not None and word(str(value)) != known):
                raise UserError(f"The knowledge base fills in {name} as {format_act(said)}.")
        return filled

    def matches(self, tracker: Tracker) -> list[dict[str, str]]:
        return [dict(self.domain.rows[row]) for row in self.system.kb.matching_rows(tracker.belief)]

    def log_codec(self, records: list[Record], tally: Any) -> TCBotLogCodec:
        return TCBotLogCodec(self, records, tally)

    def describe_actions(self) -> dict[str, str]:
        verbs = {"inform": "tell the user the {} of a match", "request": "ask the user for the {}"}
        parts = {name: name.partition("_") for name in ACTION_NAMES}
        return {
            name: _PURPOSES.get(name) or verbs[kind].format(slot)
            for name, (kind, _, slot) in parts.items()
        }

    def describe_belief(self, state: State) -> list[str]:
        known = _pairs(vocabulary_of(self.domain).decode(state.tracker.belief))
        rows = self.system.kb.matching_rows(state.tracker.belief)
        return [known or "nothing known", f"matching showings: {len(rows)}"]

    def describe_goal(self, state: State) -> str:
        goal = self.domain.goals[int(state.goal_index)]
        return f"{_pairs(goal.constraints)}; wants {', '.join((*goal.requests, 'ticket'))}"

    def describe_user(self, state: State) -> tuple[str, str]:
        meant = self._in_words(*state.meant, slot_names(state.user.open))
        return format_act(meant), format_act(self.heard_in_words(state)[0].act)


def _act_of(speaker: User) -> UserAct:
    return UserAct(speaker.label, speaker.said, speaker.open)


@cached_jit
def _resolve(system: TCBotSystem, tracker: Tracker, action: Any) -> SystemAct:
    return system.resolve(tracker, action, jnp.zeros(2, jnp.uint32))


def _pools(domain: MovieDomain, share: float) -> list[GoalPool]:
    """For tests and for training. Goals that differ at most in case fall on one side."""
    texts = np.array([json.dumps(goal, sort_keys=True).lower() for goal in domain.goals])
    groups = np.unique(texts, return_inverse=True)[1]
    is_held = held_out(groups, share) if share else np.zeros(len(groups), bool)
    return [
        GoalPool(*jax.device_put((table(np.resize(side, len(groups))), table(len(side)))))
        for side in map(np.flatnonzero, (is_held | (not share), ~is_held))
    ]


def _pairs(values: dict[str, str]) -> str:
    return ", ".join(f"{slot}={text}" for slot, text in values.items())


def _sets(groups: list[tuple[str, ...]]) -> Array:
    words = [sum(1 << SLOT[slot] for slot in slots) for slots in groups]
    return jnp.asarray(np.array(words, np.uint32))
