"""MultiWOZ as a `Simulator`: the order of a step, and what it pays."""

from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from dialrl.acts import Act, Heard, Record, format_act
from dialrl.backend.draws import Draws, Key
from dialrl.core import DomainSource, Outcome, Simulator, TimeStep, static
from dialrl.simulators.arrays import Flag, Index, first_true, table
from dialrl.simulators.multiwoz.acts import Acts, when
from dialrl.simulators.multiwoz.dice import Dice
from dialrl.simulators.multiwoz.domain import MultiWOZDomain
from dialrl.simulators.multiwoz.evaluator import Evaluator, Notes, Verdict
from dialrl.simulators.multiwoz.logs import MultiWOZLogCodec
from dialrl.simulators.multiwoz.noise import corrupt
from dialrl.simulators.multiwoz.ontology import Intent
from dialrl.simulators.multiwoz.source import DOMAINS
from dialrl.simulators.multiwoz.system.actions import SystemTurn
from dialrl.simulators.multiwoz.system.system import SUCCESS_REWARD, MultiWOZSystem
from dialrl.simulators.multiwoz.system.tracker import Tracker
from dialrl.simulators.multiwoz.user.agenda import room_for
from dialrl.simulators.multiwoz.user.goal import Goal
from dialrl.simulators.multiwoz.user.goal_model import GoalModel
from dialrl.simulators.multiwoz.user.reactions import react
from dialrl.simulators.multiwoz.user.user import User
from dialrl.simulators.multiwoz.words import Words, purpose

FAILURE_PENALTY, TURN_PENALTY = 40.0, 1.0

FAILURES = (
    "the user gave up on hearing nooffer or nobook",
    "time ran out before the user had every answer and booking",
    "a wanted slot was never told",
    "no booking was made",
    "the wrong venue or train was booked",
    "the answers fit no row that meets the goal",
    "a booking has the wrong day, time, stay or people",
)


class State(NamedTuple):
    """One dialogue."""

    goal: Goal
    noise: Float[Array, ""]
    user: User
    meant: Acts  # the user's last turn
    heard: Acts  # the same after noise
    tracker: Tracker
    notes: Notes
    steps: Index
    acts: Index  # of the system, so far
    done: Flag
    verdict: Verdict  # read only once the dialogue is done
    failure: Index


class Rewards(NamedTuple):
    """The last step pays `success` or costs `failure`. Each one before it costs `turn`."""

    success: Float[Array, ""]
    failure: Float[Array, ""]
    turn: Float[Array, ""]
    factor: Float[Array, ""]  # see `Simulator.reward_factor`


class MultiWOZ(Simulator):
    """ConvLab-3's agenda user, rule tracker and evaluator."""

    domain: MultiWOZDomain = static()
    system: MultiWOZSystem
    agenda_room: int = static()
    goal_model: GoalModel
    evaluator: Evaluator
    noise: Float[Array, "2"]  # the range of the error rate
    missed_share: Float[Array, ""]
    rewards: Rewards

    domains: ClassVar[DomainSource] = DOMAINS
    version: ClassVar[str] = "multiwoz-1"
    failures: ClassVar[tuple[str, ...]] = FAILURES

    @classmethod
    def build(
        cls,
        domain: MultiWOZDomain,
        *,
        noise: float,
        missed_share: float = 0.5,
        max_turns: int = 20,
        success_reward: float = SUCCESS_REWARD,
        failure_penalty: float = FAILURE_PENALTY,
        turn_penalty: float = TURN_PENALTY,
    ) -> Self:
        """conf/sim/multiwoz.yaml explains the keywords."""
        paid = np.array([success_reward, failure_penalty, turn_penalty])
        factor = 1 / (paid / [SUCCESS_REWARD, FAILURE_PENALTY, TURN_PENALTY]).max()
        return jax.device_put(
            cls(
                domain=domain,
                system=MultiWOZSystem.build(domain, max_turns),
                agenda_room=room_for(domain),
                goal_model=GoalModel.of(domain),
                evaluator=Evaluator.of(domain),
                noise=table([noise, noise], np.float32),
                missed_share=table(missed_share, np.float32),
                rewards=Rewards(*table([*paid, factor], np.float32)),
            )
        )

    @property
    def reward_factor(self) -> Float[Array, ""]:
        return self.rewards.factor

    def with_noise(self, lowest: float, highest: float) -> Self:
        return self.replace(noise=jnp.asarray(np.array([lowest, highest], np.float32)))

    def reset(self, key: Key) -> State:
        draws = Draws(key)
        goal = self.goal_model.draw(self.evaluator.database, draws.key())
        return self.begin(goal, Dice(draws.key()), draws.key())

    def begin(self, goal: Goal, dice: Dice, noise_key: Key) -> State:
        """`reset`, given the goal and the draws of the original."""
        draws = Draws(noise_key)
        noise = self.noise[0] + (self.noise[1] - self.noise[0]) * draws.uniform()
        user, meant = User.start(goal, self.agenda_room, dice).speak(dice)
        heard = self._heard(meant, noise, draws.key())
        return State(
            goal=goal,
            noise=noise,
            user=user,
            meant=meant,
            heard=heard,
            tracker=self.system.hear(self.system.blank(), heard),
            notes=Notes.blank(),
            steps=jnp.int32(0),
            acts=jnp.int32(0),
            done=jnp.bool_(False),
            verdict=Verdict.blank(),
            failure=jnp.int32(0),
        )

    def play(self, state: State, act: SystemTurn, key: Key) -> tuple[State, TimeStep]:
        draws = Draws(key)
        return self.proceed(state, act, Dice(draws.key()), draws.key())

    def proceed(
        self, state: State, turn: SystemTurn, dice: Dice, noise_key: Key
    ) -> tuple[State, TimeStep]:
        """`play`, given the draws of the original."""

        def step(state: State) -> State:
            goal, steps = state.goal, state.steps + 1
            tracker = self.system.say(state.tracker, turn)
            notes = self.evaluator.record(state.notes, goal, turn.acts, tracker)
            user = lax.cond(
                steps >= self.spec.max_steps,
                User.closing,
                lambda user: react(user, goal, turn.acts, self.evaluator.values, dice),
                state.user,
            )
            user, meant = user.speak(dice)
            heard = self._heard(meant, state.noise, noise_key)
            state = state._replace(
                user=user,
                meant=meant,
                heard=heard,
                tracker=self.system.hear(tracker, heard),
                notes=notes,
                steps=steps,
                acts=state.acts + turn.acts.size,
                done=meant.each.intent[0] == Intent.BYE,
            )
            verdict, failure = when(
                state.done, lambda _: self._judge(state), (state.verdict, state.failure)
            )
            return state._replace(verdict=verdict, failure=failure)

        after = when(~state.done, step, state)
        reward = jnp.where(after.done, self._final_reward(after), -self.rewards.turn)
        return after, TimeStep(jnp.where(state.done, 0, reward), after.done)

    def _heard(self, meant: Acts, noise: Float[Array, ""], key: Key) -> Acts:
        values = self.goal_model.values
        return when(
            noise > 0, lambda turn: corrupt(turn, noise, self.missed_share, values, key), meant
        )

    def _judge(self, state: State) -> tuple[Verdict, Index]:
        verdict = self.evaluator.judge(state.notes, state.goal)
        left_early = state.user.unfinished(state.goal).any() & ~verdict.complete
        causes = (
            left_early & (state.steps < self.spec.max_steps),
            left_early,
            verdict.fn > 0,
            ~verdict.complete,
            verdict.book_rate < 1,
            verdict.goal_match < 1,
        )
        return verdict, jnp.where(verdict.strict_success, -1, first_true(jnp.array(causes)))

    def outcome(self, state: State) -> Outcome:
        measures = {
            "complete": state.verdict.complete.astype(jnp.float32),
            "f1": state.verdict.f1,
            "book_rate": state.verdict.book_rate,
            "acts_per_step": state.acts / jnp.maximum(state.steps, 1),
        }
        reward = self._final_reward(state) - self.rewards.turn * (state.steps - 1)
        return Outcome(state.failure < 0, reward, state.steps, state.failure, measures)

    def _final_reward(self, state: State) -> Float[Array, ""]:
        return jnp.where(state.failure < 0, self.rewards.success, -self.rewards.failure)

    def meaning(self, view: str) -> list[str]:
        return [act.name for act in self.domain.user_acts]

    def heard_in_words(self, state: State) -> tuple[Heard, ...]:
        return (Heard(Words(self.domain).user_turn(state.heard)),)

    def act_in_words(self, act: SystemTurn) -> Act:
        return Words(self.domain).system_turn(act)

    def matches(self, tracker: Tracker) -> list[dict[str, str]]:
        return Words(self.domain).matches(tracker)

    def log_codec(self, records: list[Record], tally: Any) -> MultiWOZLogCodec:
        return MultiWOZLogCodec(self, records, tally)

    def describe_actions(self) -> dict[str, str]:
        return {each.name: text for each in self.domain.actions if (text := purpose(each))}

    def describe_belief(self, state: State) -> list[str]:
        return Words(self.domain).belief(state.tracker)

    def describe_goal(self, state: State) -> str:
        return Words(self.domain).goal(state.goal)

    def describe_user(self, state: State) -> tuple[str, str]:
        words = Words(self.domain)
        return format_act(words.user_turn(state.meant)), format_act(words.user_turn(state.heard))

    def describe_act(self, act: SystemTurn) -> str:
        return Words(self.domain).system_groups(act)
