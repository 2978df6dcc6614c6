"""Both simulators as Gymnasium environments. Importing this module registers them."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl.backend.draws import Key, seed_key
from dialrl.config.compose import compose
from dialrl.core import Observation, Outcome, Simulator
from dialrl.errors import UserError
from dialrl.runs.policies import load_fixed_policy
from dialrl.training.policies import Choice, Policy, Random
from dialrl.training.rollout import Lanes, Turn, open_lanes, take_turn
from dialrl.training.streams import Stream, dialogue_keys

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("dialrl.gym needs Gymnasium: pip install 'dialrl[gym]'") from error

Seen = Float[np.ndarray, "..."]
Info = dict[str, Any]

_BOUND = 1e6  # of a view's entries: most are probabilities, but a few count rows or turns


class DialogueEnv(gymnasium.Env[Seen, int]):
    """An episode is a dialogue, and pays on the benchmark's own scale.

    `settings` are the keys of `dialrl eval` that choose a task: `sim`, `noise`, `domain` and
    `sim.KEY`. With `test`, a seed's episodes are the dialogues that `dialrl eval` scores.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 1}  # type: ignore[misc]

    def __init__(
        self,
        view: str = "belief",
        test: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if unread := [k for k in settings if k.partition(".")[0] not in ("sim", "noise", "domain")]:
            raise UserError(f"There is no setting {unread[0]}. Use sim, noise, domain or sim.KEY.")
        self.simulator = load_fixed_policy(
            compose("eval", {**settings, "algo": "random"})
        ).simulator
        spec = self.simulator.spec
        if view not in (offered := [each.name for each in spec.views]):
            raise UserError(f"This simulator has no view {view}. It has: {', '.join(offered)}.")
        self.observation_space = gymnasium.spaces.Box(-_BOUND, _BOUND, spec.view(view).shape)
        self.action_space = gymnasium.spaces.Discrete(spec.actions)  # type: ignore[assignment]
        self.action_names = spec.action_names
        self.render_mode = render_mode
        self._view, self._stream = view, Stream.TESTS if test else Stream.TRAINING
        self._root: Key | None = None
        self._lane: Lanes | None = None
        self._act = None
        self._episodes = 0
        self._legal = np.ones(spec.actions, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Seen, Info]:
        super().reset(seed=seed)
        if seed is not None or self._root is None:
            self._root = seed_key(int(self.np_random.integers(2**32)) if seed is None else seed)
            self._episodes = 0
        self._lane, seen = _open(
            self.simulator, self._root, self._episodes, self._stream, self._view
        )
        self._episodes, self._act = self._episodes + 1, None
        return self._show(seen)

    def step(self, action: int) -> tuple[Seen, float, bool, bool, Info]:
        """A forbidden action is never played: the first allowed one takes its place.

        The turn limit is part of the task, and success is judged at it, so it terminates.
        """
        if self._lane is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if not 0 <= int(action) < len(self.action_names):
            raise gymnasium.error.InvalidAction(f"{action} is not in {self.action_space}.")
        forbidden = not self._legal[int(action)]
        played = int(self._legal.argmax() if forbidden else action)
        self._lane, turn, seen, outcome = _step(self.simulator, self._lane, played, self._view)
        self._act, timestep = turn.act, turn.timestep
        observation, info = self._show(seen)
        info["forbidden"] = forbidden
        if done := bool(timestep.done):
            success = bool(outcome.success)
            failure = "" if success else self.simulator.failures[int(outcome.failure)]
            info |= {"is_success": success, "turns": int(outcome.turns), "failure": failure}
        return observation, float(timestep.reward), done, False, info

    def action_masks(self) -> Bool[np.ndarray, "actions"]:
        """Under the name that sb3-contrib looks for."""
        return self._legal.copy()

    def render(self) -> Any:
        """The latest exchange as text."""
        if self.render_mode is None or self._lane is None:
            return None
        state, act = _only(jax.device_get(self._lane.states)), jax.device_get(self._act)
        said, heard = self.simulator.describe_user(state)
        opening = (
            f"goal    {self.simulator.describe_goal(state)}"
            if act is None
            else f"system  {self.simulator.describe_act(act)}"
        )
        return f"{opening}\nuser    {said}\nheard   {heard}\n"

    def _show(self, seen: Observation) -> tuple[Seen, Info]:
        self._legal = np.array(seen.legal)
        return np.array(seen.views[self._view]), {"action_mask": self._legal.astype(np.int8)}


def score(
    env: gymnasium.Env,
    choose: Callable[[Seen, Bool[np.ndarray, "actions"]], int],
    dialogues: int = 2000,
    seed: int = 0,
) -> dict[str, float]:
    """The mean success, reward and turns of `choose(observation, mask)`."""
    totals = np.zeros(3)
    for number in range(dialogues):
        observation, info = env.reset(seed=None if number else seed)
        done = False
        while not done:
            action = choose(observation, info["action_mask"].astype(bool))
            observation, reward, done, _, info = env.step(action)
            totals[1] += float(reward)
        totals += (info["is_success"], 0, info["turns"])
    return dict(zip(("success", "reward", "turns"), (totals / dialogues).tolist(), strict=True))


class _Given(Policy):
    """The outside agent's choice, so that a step is the evaluator's own."""

    action: Int[Array, ""]

    def choose(self, memory: PyTree, seen: Observation, key: Key) -> Choice:
        return self.action, None, None


def _only(batch: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[0], batch)


@partial(jax.jit, static_argnames=("stream", "view"))
def _open(
    simulator: Simulator, root: Key, number: Int[Array, ""], stream: Stream, view: str
) -> tuple[Lanes, Observation]:
    lane = open_lanes(simulator, Random(), dialogue_keys(root, stream, number[None]))
    return lane, simulator.system.observe(_only(lane.states).tracker, (view,))


@partial(jax.jit, static_argnames="view")
def _step(
    simulator: Simulator, lane: Lanes, action: Int[Array, ""], view: str
) -> tuple[Lanes, Turn, Observation, Outcome]:
    lane, turn = take_turn(simulator, _Given(action), lane, ())
    state = _only(lane.states)
    return (
        lane,
        _only(turn),
        simulator.system.observe(state.tracker, (view,)),
        simulator.outcome(state),
    )


gymnasium.register("dialrl/PyDial-v0", "dialrl.gym:DialogueEnv", kwargs={"sim": "pydial"})
gymnasium.register("dialrl/TCBot-v0", "dialrl.gym:DialogueEnv", kwargs={"sim": "tcbot"})
