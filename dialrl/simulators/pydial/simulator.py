"""The dialogue loop: user, error model and system, turn by turn."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from dialrl import acts
from dialrl.backend.draws import Draws, Key
from dialrl.core import DomainSource, Outcome, Simulator, TimeStep, static
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Flag, Index, first_match, first_true, table
from dialrl.simulators.pydial import database
from dialrl.simulators.pydial.acts import EMPTY, Act, Kind, NBest, SystemAct
from dialrl.simulators.pydial.codec import Codec
from dialrl.simulators.pydial.logs import PyDialLogCodec
from dialrl.simulators.pydial.source import DOMAINS
from dialrl.simulators.pydial.system import goal_features, slot_features
from dialrl.simulators.pydial.system.summary_actions import described_actions
from dialrl.simulators.pydial.system.system import SUCCESS_REWARD, PyDialSystem
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.simulators.pydial.system.views import VALUE_VIEWS
from dialrl.simulators.pydial.user.errors import ErrorModel, hear_clearly
from dialrl.simulators.pydial.user.goal import GoalTable, Question, draw_requests, goal_of
from dialrl.simulators.pydial.user.habits import Habits, Range, ends, habit_ranges
from dialrl.simulators.pydial.user.reactions import on_hello, react
from dialrl.simulators.pydial.user.user import TurnContext, User, speak

_codec_of = lru_cache(maxsize=8)(lambda domain, _entity: Codec(domain))


class State(NamedTuple):
    """One dialogue, at a decision of the system."""

    user: User
    habits: Float[Array, "habits"]
    error_rate: Float[Array, ""]
    said: Act
    heard: NBest
    tracker: Tracker
    turns: Index  # decisions so far
    done: Flag
    failure: Index  # once done: EMPTY after a success


class PyDial(Simulator):
    """PyDial's agenda-based user and error model, talking to its focus tracker."""

    domain: Domain = static()
    system: PyDialSystem
    goals: GoalTable
    errors: ErrorModel
    habit_ranges: Float[Array, "2 habits"]
    noise: Float[Array, "2"]  # the lowest and highest error rate
    patience: Int[Array, "2"]  # the lowest and highest, both included
    success_reward: Float[Array, ""]
    turn_penalty: Float[Array, ""]

    domains: ClassVar[DomainSource] = DOMAINS
    can_chat: ClassVar[bool] = True
    version: ClassVar[str] = "pydial-1"
    test_batch: ClassVar[int] = 32
    failures: ClassVar[tuple[str, ...]] = (
        "the user lost patience with a repeated act",
        "the user gave up correcting the system",
        "the turn limit was reached",
        "the system said goodbye too early",
        "the user left with a question unanswered",
        "the offer did not meet the user's goal",
    )

    @classmethod
    def build(
        cls,
        domain: Domain,
        *,
        noise: float,
        errors: str = "set1",
        masks: bool = True,
        user: str = "sampled",
        max_turns: int = 20,
        success_reward: float = SUCCESS_REWARD,
        turn_penalty: float = 1.0,
        patience: Range = (4, 5),
        held_out_goals: float = 0.0,
        habits: Mapping[str, Range | None] | None = None,
        error_tables: Mapping[str, Sequence[float] | None] | None = None,
    ) -> Self:
        """The keywords are explained in conf/sim/pydial.yaml."""
        leaves = {
            "habit_ranges": habit_ranges(user, habits or {}),
            "errors": ErrorModel.of(domain, errors, error_tables or {}),
            "goals": GoalTable.of(domain, held_out_goals),
            "system": PyDialSystem.of(domain, masks, max_turns),
            "noise": table(ends(noise), np.float32),
            "patience": table(ends(patience)),
            "success_reward": table(success_reward, np.float32),
            "turn_penalty": table(turn_penalty, np.float32),
        }
        return cls(domain=domain, **jax.device_put(leaves))

    @property
    def reward_factor(self) -> Float[Array, ""]:
        """Neither a success nor a turn weighs more with a learner than in the benchmark."""
        return 1 / jnp.maximum(self.success_reward / SUCCESS_REWARD, self.turn_penalty)

    def for_training(self) -> Self:
        return self.replace(goals=self.goals.replace(reached=self.goals.reached_in_training))

    def for_views(self, views: tuple[str, ...]) -> Self:
        """Without the domain, a changed table of about the same size runs the same program."""
        domain = None if type(self) is PyDial else self.domain  # a subclass's rules may read it
        return self.replace(domain=domain, system=self.system.for_views(views))

    def with_noise(self, lowest: float, highest: float) -> Self:
        return self.replace(noise=jax.device_put(np.array([lowest, highest], np.float32)))

    def live_system(self) -> PyDialSystem:
        """The same system, with spare codes for a person's conditions. See its `bound`."""
        if self.system.ontology.has_wishes:
            return self.system
        masks = bool(self.system.masks)
        return jax.device_put(PyDialSystem.of(self.domain, masks, self.spec.max_steps, live=True))

    @property
    def codec(self) -> Codec:
        return _codec_of(self.domain, self.domain.entity)  # the digest leaves out the entity

    @jax.jit
    def reset(self, key: Key) -> State:
        draws, ontology = Draws(key), self.system.ontology
        constraints, wanted = self.goals.draw_constraints(draws), draw_requests(ontology, draws)
        question = Question.drawn(ontology, draws) if ontology.has_wishes else None
        if question is not None:
            constraints = jnp.where(question.is_all, EMPTY, constraints)
            wanted &= ~question.is_all
        goal = goal_of(constraints, wanted, ontology, self.spec.max_steps)
        least, most = self.patience
        user = User.new(goal, constraints, least + draws.below(most - least + 1), question)
        habits = _between(self.habit_ranges, draws)
        error_rate = _between(self.noise, draws)

        tracker = self.system.blank()
        user = on_hello(user, self._context(tracker.history.last_act, habits, draws.key()))
        user, said = speak(user, jnp.int32(Kind.HELLO), Habits(*habits), ontology, draws)
        heard, tracker = self._listen(tracker, said, error_rate, draws.key())
        not_done, undecided = jnp.bool_(False), jnp.int32(EMPTY)
        return State(
            user, habits, error_rate, said, heard, tracker, jnp.int32(0), not_done, undecided
        )

    @jax.jit
    def play(self, state: State, act: SystemAct, key: Key) -> tuple[State, TimeStep]:
        """The turn on which the user says bye is charged, though its decision has no effect."""
        is_goodbye = (state.said.kind == Kind.BYE) | (act.kind == Kind.BYE)
        after = lax.cond(
            state.done | is_goodbye, lambda: state, lambda: self._exchange(state, act, key)
        )
        turns = state.turns + ~state.done
        done = state.done | is_goodbye | (turns == self.spec.max_steps)
        ending = done & ~state.done
        failure = lax.cond(ending, lambda: self._judge(after, is_goodbye), lambda: state.failure)
        reward = self._reward(ending & (failure == EMPTY), ~state.done)
        return after._replace(turns=turns, done=done, failure=failure), TimeStep(reward, done)

    def _exchange(self, state: State, act: SystemAct, key: Key) -> State:
        draws = Draws(key)
        context = self._context(act, state.habits, draws.key())
        user = react(state.user, context, is_repeat=act.repeats(state.tracker.history.last_act))
        user, said = speak(user, act.kind, context.habits, context.ontology, draws)
        tracker = self.system.say(state.tracker, act)
        heard, tracker = self._listen(tracker, said, state.error_rate, draws.key())
        return state._replace(user=user, said=said, heard=heard, tracker=tracker)

    def _context(self, act: SystemAct, habits: Float[Array, "habits"], key: Key) -> TurnContext:
        return TurnContext(act, Habits(*habits), self.system.ontology, self.system.database, key)

    @jax.jit
    def _listen(
        self, tracker: Tracker, said: Act, error_rate: Float[Array, ""], key: Key
    ) -> tuple[NBest, Tracker]:
        heard = lax.cond(
            error_rate > 0,
            lambda: self.errors.mishear(said, error_rate, self.system.ontology, key),
            lambda: hear_clearly(said),
        )
        return heard, self.system.hear(tracker, heard)

    def _judge(self, state: State, is_goodbye: Flag) -> Index:
        """Success depends on the final goal alone; how the dialogue ended explains a failure."""
        user, goal = state.user, state.user.goal
        unanswered, is_met = goal.requests.unfilled.any(), goal.is_met_by_name(self.system.database)
        if user.question is not None:
            unanswered, is_met = unanswered | user.question.is_open, is_met | user.question.is_all
        success = ~unanswered & is_met
        cut_short = state.said.kind != Kind.BYE
        causes = [user.patience == 0, user.gave_up, ~is_goodbye, cut_short, unanswered]
        return first_match((success, jnp.int32(EMPTY)), otherwise=first_true(jnp.array(causes)))

    def outcome(self, state: State) -> Outcome:
        success = state.done & (state.failure == EMPTY)
        return Outcome(success, self._reward(success, state.turns), state.turns, state.failure)

    def _reward(self, success: Flag, turns: Index) -> Float[Array, ""]:
        return self.success_reward * success - self.turn_penalty * turns

    def meaning(self, view: str) -> Any:
        domain = self.domain
        if view in slot_features.VIEWS | goal_features.VIEWS:
            return None
        values = domain.informable if view in VALUE_VIEWS else {}
        return list(values.items()), domain.search_slots, domain.requestable

    def heard_in_words(self, state: State) -> tuple[acts.Heard, ...]:
        # Each confidence is the shortest decimal that gives the same float32 again.
        return tuple(
            acts.Heard(acts.Act(kind, tuple(pairs)), float(str(np.float32(p))))
            for kind, pairs, p in self.codec.read_nbest(state.heard)
        )

    def heard_from_words(self, heard: tuple[acts.Heard, ...]) -> NBest:
        return self.codec.nbest([(act.kind, act.slots, p) for act, p in heard])

    def act_in_words(self, act: SystemAct) -> acts.Act:
        kind, pairs, excluded = self.codec.read_system(act)
        return acts.Act(kind, tuple(pairs), tuple(excluded))

    def act_from_words(self, tracker: Tracker, act: acts.Act) -> SystemAct:
        return self.codec.checked_system_act(act, tracker)

    def matches(self, tracker: Tracker) -> list[dict[str, str]]:
        columns, rows = self.domain.cells.items(), database.unpack(tracker.now.rows)
        return [{slot: cells[row] for slot, cells in columns} for row in rows.tolist()]

    def log_codec(self, records: list[acts.Record], tally: Any) -> PyDialLogCodec:
        return PyDialLogCodec(self, records, tally)

    def describe_actions(self) -> Mapping[str, str]:
        return described_actions(self.domain.search_slots)

    def describe_belief(self, state: State) -> list[str]:
        return self.codec.write_belief(state.tracker)

    def describe_goal(self, state: State) -> str:
        return self.codec.write_goal(state.user.goal, state.user.question)

    def describe_user(self, state: State) -> tuple[str, str]:
        kind, pairs = self.codec.read_user(state.said)
        heard = (f"{acts.format_act(act)} {p:.2f}" for act, p in self.heard_in_words(state))
        return acts.format_act(acts.Act(kind, tuple(pairs))), " | ".join(heard)


def _between(limits: Float[Array, "2 *shape"], draws: Draws) -> Float[Array, "*shape"]:
    return limits[0] + (limits[1] - limits[0]) * draws.uniform(limits.shape[1:])
