"""The dialogue loop: user, error model and system, turn by turn."""

from functools import cache
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from dialrl.backend.draws import Draws, Key
from dialrl.core import Outcome, Simulator, TimeStep, static
from dialrl.domains.domain import Domain
from dialrl.simulators.arrays import Flag, Index, first_match, first_true
from dialrl.simulators.pydial.acts import EMPTY, Act, Kind, NBest, SystemAct
from dialrl.simulators.pydial.codec import Codec, write_act
from dialrl.simulators.pydial.system.system import SUCCESS_REWARD, PyDialSystem
from dialrl.simulators.pydial.system.tracker import Tracker
from dialrl.simulators.pydial.user.context import TurnContext
from dialrl.simulators.pydial.user.errors import ErrorModel, hear_clearly
from dialrl.simulators.pydial.user.goal import GoalTable, draw_requests, goal_of
from dialrl.simulators.pydial.user.parameters import Habits, habit_ranges
from dialrl.simulators.pydial.user.reactions import on_hello, react
from dialrl.simulators.pydial.user.user import User, speak

LEAST_PATIENCE, PATIENCES = 4, 2

_codec_of = cache(Codec)


class State(NamedTuple):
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
    domain: Domain = static()
    system: PyDialSystem
    goals: GoalTable
    errors: ErrorModel
    habit_ranges: Float[Array, "2 habits"]
    noise: Float[Array, "2"]  # the lowest and highest error rate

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
    ) -> Self:
        system = PyDialSystem.of(domain, masks, max_turns)
        tables = system, GoalTable.of(domain), ErrorModel.of(domain, errors), habit_ranges(user)
        return cls(domain, *jax.device_put((*tables, np.full(2, noise, np.float32))))

    def with_noise(self, lowest: float, highest: float) -> Self:
        return self.replace(noise=jax.device_put(np.array([lowest, highest], np.float32)))

    @property
    def codec(self) -> Codec:
        return _codec_of(self.domain)

    @jax.jit
    def reset(self, key: Key) -> State:
        draws, ontology = Draws(key), self.system.ontology
        constraints = self.goals.draw_constraints(draws)
        goal = goal_of(constraints, draw_requests(ontology, draws), ontology, self.spec.max_steps)
        user = User.new(goal, constraints, LEAST_PATIENCE + draws.below(PATIENCES))
        habits = _between(self.habit_ranges, draws)
        error_rate = _between(self.noise, draws)

        tracker = self.system.blank()
        user = on_hello(user, self._scene(tracker.history.last_act, habits, draws.key()))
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
        ends = done & ~state.done
        failure = lax.cond(ends, lambda: self._judge(after, is_goodbye), lambda: state.failure)
        reward = SUCCESS_REWARD * (ends & (failure == EMPTY)) - (~state.done).astype(jnp.float32)
        return after._replace(turns=turns, done=done, failure=failure), TimeStep(reward, done)

    def _exchange(self, state: State, act: SystemAct, key: Key) -> State:
        draws = Draws(key)
        scene = self._scene(act, state.habits, draws.key())
        user = react(state.user, scene, is_repeat=act.repeats(state.tracker.history.last_act))
        user, said = speak(user, act.kind, scene.habits, scene.ontology, draws)
        tracker = self.system.say(state.tracker, act)
        heard, tracker = self._listen(tracker, said, state.error_rate, draws.key())
        return state._replace(user=user, said=said, heard=heard, tracker=tracker)

    def _scene(self, act: SystemAct, habits: Float[Array, "habits"], key: Key) -> TurnContext:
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
        unanswered = goal.requests.unfilled.any()
        success = ~unanswered & goal.is_met_by_name(self.system.database)
        cut_short = state.said.kind != Kind.BYE
        causes = [user.patience == 0, user.gave_up, ~is_goodbye, cut_short, unanswered]
        return first_match((success, jnp.int32(EMPTY)), otherwise=first_true(jnp.array(causes)))

    def outcome(self, state: State) -> Outcome:
        success = state.done & (state.failure == EMPTY)
        return Outcome(success, SUCCESS_REWARD * success - state.turns, state.turns, state.failure)

    def describe_goal(self, state: State) -> str:
        return self.codec.write_goal(state.user.goal)

    def describe_user(self, state: State) -> tuple[str, str]:
        heard = self.codec.read_nbest(state.heard)
        return (
            write_act(*self.codec.read_user(state.said)),
            " | ".join(f"{write_act(kind, pairs)} {p:.2f}" for kind, pairs, p in heard),
        )

    def describe_act(self, act: SystemAct) -> str:
        return write_act(*self.codec.read_system(act))


def _between(ends: Float[Array, "2 *shape"], draws: Draws) -> Float[Array, "*shape"]:
    return ends[0] + (ends[1] - ends[0]) * draws.uniform(ends.shape[1:])
