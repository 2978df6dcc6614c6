"""Any simulator as a Gymnasium environment. Importing this module registers the ids."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Bool

from dialrl.acts import Act
from dialrl.backend.draws import seed_key
from dialrl.backend.workers import outside_fork
from dialrl.config.compose import compose
from dialrl.core import Spec
from dialrl.errors import UserError
from dialrl.runs.policies import domain_for, load_simulator
from dialrl.text import suggestion
from dialrl.training.lanes import Lanes, Order, layout_of
from dialrl.training.outside import (
    FORBIDDEN,
    UNREADABLE,
    Interpreter,
    Observation,
    Snapshot,
    is_names,
)
from dialrl.training.streams import Stream, dialogue_keys

try:
    import gymnasium
    from gymnasium.vector.utils import batch_space
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("dialrl.gym needs Gymnasium: pip install 'dialrl[gym]'") from error

Info = dict[str, Any]

_TEXT = "text"  # the view that is a prompt
_BOUND = 1e6  # of a view's entries: most are probabilities, but a few count rows or turns
_SCORES = {"success": "is_success", "reward": "dialogue_reward", "turns": "turns"}  # keys of info
_SETTINGS = ("sim", "noise", "domain", "config_dir")


class _Episodes:
    """Dialogues side by side. One that has ended gives way to the next at the following step."""

    def __init__(self, count: int, view: str, test: bool, settings: dict[str, Any]) -> None:
        if unread := [key for key in settings if key.partition(".")[0] not in _SETTINGS]:
            raise UserError(f"There is no setting {unread[0]}. Use sim, noise, domain or sim.KEY.")
        config = compose("eval", {**settings, "algo": "random"})
        self._for_tests = load_simulator(config, domain_for(config, None))
        offered = [*(each.name for each in self._for_tests.spec.views), _TEXT]
        if view not in offered:
            raise UserError(
                f"This simulator has no view {view}.{suggestion(str(view), offered)}"
                f" It has: {', '.join(offered)}."
            )
        self._count, self._view, self._test = count, view, test
        self._all_lanes: dict[bool, Lanes] = {}
        self._seed, self._started = 0, 0
        self._latest: list[Any] = []  # each lane's `Observation`

    @cached_property
    def measures(self) -> list[str]:
        report = layout_of(self._for_tests.for_views(())).shapes().report
        return sorted(report.outcome.measures or ())

    def simulator(self, test: bool | None = None) -> Any:
        is_test = self._test if test is None else test
        return self._for_tests if is_test else self._for_tests.for_training()

    def spec(self) -> Spec:
        return self._for_tests.spec

    def reset(self, seed: int | None, test_dialogue: tuple[int, int] | None = None) -> tuple:
        """With a seed, the dialogues start again from its first."""
        if seed is not None:
            self._seed, self._started = seed, 0
        if (test := self._test or bool(test_dialogue)) not in self._all_lanes:
            self._all_lanes[test] = Lanes(self.simulator(test), self._count, (self._view,))
        self._lanes = lanes = self._all_lanes[test]
        self._interpreter, self._latest = Interpreter(lanes), [None] * self._count
        self._steps, self._ended = np.zeros(self._count, int), np.ones(self._count, bool)
        if test_dialogue:
            seed, number = test_dialogue
            lanes.open(dialogue_keys(seed_key(seed), Stream.TESTS, np.array([number])))
        else:
            self._open_ended()
            lanes.step()
        return self._show(np.zeros(self._count, bool))

    def step(self, actions: Any) -> tuple:
        """Numbers or flags in an array, or else a list of replies in words."""
        lanes, legal, opens = self._lanes, self._snapshot.legal, self._ended
        if isinstance(actions, list):
            faults = np.array(self._interpreter.order([*zip(self._latest, actions, strict=True)]))
            info = {fault: (faults == fault) & ~opens for fault in (FORBIDDEN, UNREADABLE)}
        else:
            if actions.ndim > 1:
                forbidden, played = ((actions > 0) & ~legal).any(axis=1), (actions > 0) & legal
            else:
                forbidden = ~legal[np.arange(self._count), actions]
                played = np.where(forbidden, legal.argmax(axis=1), actions)
            lanes.orders[:], lanes.actions[:] = Order.RESOLVE, played
            info = {FORBIDDEN: forbidden & ~opens}
        if opens.any():
            self._open_ended()
        report = lanes.report(lanes.step())
        self._steps, outcome = np.where(opens, 0, self._steps + 1), report.outcome
        observations, shown = self._show(report.done)
        success = outcome.success.astype(bool)
        truncated = report.done & (self._steps == self.spec().max_steps)
        terminated = report.done & (success | ~truncated)
        final = {}
        if report.done.any():
            causes = np.array([*self._for_tests.failures, ""], object)
            final = {"is_success": success, "turns": outcome.turns, **(outcome.measures or {})}
            final["dialogue_reward"] = outcome.reward  # which no wrapper has scaled
            final["failure"] = causes[np.where(report.done & ~success, outcome.failure, -1)]
        return observations, report.reward, terminated, truncated, info | shown, final

    def _open_ended(self) -> None:
        numbers = self._started + np.arange(count := self._ended.sum())
        stream = Stream.TESTS if self._test else Stream.TRAINING
        self._lanes.keys[self._ended] = dialogue_keys(seed_key(self._seed), stream, numbers)
        self._lanes.orders[self._ended], self._started = Order.OPEN, self._started + count

    def _show(self, done: Bool[np.ndarray, "lanes"]) -> tuple[Any, Info]:
        is_text = self._view == _TEXT
        self._snapshot = snapshot = Snapshot(self._lanes, () if is_text else (self._view,))
        if is_text or self._count == 1:  # words cost time, so a batch of arrays goes without
            before = [None if self._ended[n] else each for n, each in enumerate(self._latest)]
            self._latest = [Observation(snapshot, n, n, each) for n, each in enumerate(before)]
        self._ended = done
        seen = self.texts() if is_text else np.array(snapshot.view(self._view), np.float32)
        return seen, {"action_mask": snapshot.legal.astype(np.int8)}

    def texts(self) -> tuple[str, ...]:
        return tuple(observation.text for observation in self._latest)

    def render(self) -> str:
        simulator = self._lanes.simulator
        lane = self._lanes.layout.unpack(self._snapshot.rows[0])
        lines = {
            "system": simulator.describe_act(lane.act) if lane.step else "",
            "heard": simulator.describe_user(lane.state)[1],
            "goal": simulator.describe_goal(lane.state) if lane.report.done else "",
        }
        return "".join(f"{name:<8}{words}\n" for name, words in lines.items() if words)


class _Prompts(gymnasium.spaces.Text):
    """Any text, since a table may hold any letters."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


def _spaces(spec: Spec, view: str) -> tuple[gymnasium.Space, gymnasium.Space]:
    spaces = gymnasium.spaces
    seen = _Prompts(2**16) if view == _TEXT else spaces.Box(-_BOUND, _BOUND, spec.view(view).shape)
    return seen, (spaces.MultiBinary if spec.action_shape else spaces.Discrete)(spec.actions)


def _checked(actions: Any, space: gymnasium.Space, spec: Spec, takes_words: bool) -> Any:
    """A batch of actions, as `_Episodes.step` takes them."""

    def is_words(reply: Any) -> bool:
        return isinstance(reply, str | Act) or (bool(spec.action_shape) and is_names(reply))

    if takes_words and all(map(is_words, actions)):
        if len(actions) == space.shape[0]:  # type: ignore[index]
            return list(actions)
    elif np.size(actions) == np.prod(space.shape):  # type: ignore[arg-type]
        numbers: Any = np.reshape(actions, space.shape or ())
        if spec.action_shape:  # Stable-Baselines3 gives its flags as floats
            if numbers.dtype.kind in "biuf" and ((numbers == 0) | (numbers == 1)).all():
                return numbers
        elif numbers.dtype.kind in "iu" and ((numbers >= 0) & (numbers < spec.actions)).all():
            return numbers
    shown = actions[0] if isinstance(actions, list) and len(actions) == 1 else actions
    kind = "0 or 1 for each action" if spec.action_shape else f"from 0 to {spec.actions - 1}"
    raise gymnasium.error.InvalidAction(
        f"{shown!r:.80} will not do. Each environment takes whole numbers, {kind}."
    )


class DialogueEnv(gymnasium.Env):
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
        self._episodes = outside_fork(_Episodes, 1, view, test, settings)
        self._spec = self._episodes.spec()
        self.observation_space, self.action_space = _spaces(self._spec, view)
        self._one_action = batch_space(self.action_space, 1)
        self.action_names, self.render_mode = self._spec.action_names, render_mode
        self._legal = np.ones(self._spec.actions, bool)
        self._is_seeded = self._is_open = self._has_begun = False

    @property
    def simulator(self) -> Any:
        return self._episodes.simulator()

    @property
    def measures(self) -> list[str]:
        """The names of the simulator's own, which the last `info` of an episode has."""
        return self._episodes.measures

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """The option `test_dialogue`, a seed and a number, plays that one out of turn."""
        super().reset(seed=seed)
        if seed is None and not self._is_seeded:
            seed = int(self.np_random.integers(2**32))
        seen, info = self._episodes.reset(seed, (options or {}).get("test_dialogue"))
        self._is_seeded = self._is_open = self._has_begun = True
        return seen[0], self._only(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """It takes an action's number or name, or a full act; for a set, its flags or names.

        A forbidden action is never played: the first allowed one takes its place, or in a set
        none. The turn limit truncates, since no view need show the time left.
        """
        if not self._is_open:
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and after each episode.")
        actions = _checked([action], self._one_action, self._spec, takes_words=True)
        seen, reward, terminated, truncated, info, final = self._episodes.step(actions)
        self._is_open = not final
        info = self._only(info | final)
        return seen[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), info

    def _only(self, info: Info) -> Info:
        self._legal = info["action_mask"][0].astype(bool)
        return {key: x[0] if x.ndim > 1 else x.tolist()[0] for key, x in info.items()}

    def action_masks(self) -> Bool[np.ndarray, "actions"]:
        """Under the name that sb3-contrib looks for."""
        return self._legal.copy()

    def text(self) -> str:
        """The prompt for this decision, whatever the view."""
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("Call reset() before text().")
        return self._episodes.texts()[0]

    def render(self) -> Any:
        """The latest exchange as the system knows it, and the goal once the dialogue has ended."""
        return self._episodes.render() if self.render_mode and self._has_begun else None


class DialogueVectorEnv(gymnasium.vector.VectorEnv):
    """`num_envs` of `DialogueEnv` in one program. They share out a seed's dialogues in order."""

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": [],
        "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self, num_envs: int = 1, view: str = "belief", test: bool = False, **settings: Any
    ) -> None:
        if settings.pop("render_mode", None) or not 1 <= num_envs <= 2**16:
            raise UserError(
                "make_vec takes 1 to 65536 environments, and renders only with "
                'vectorization_mode="sync".'
            )
        self._episodes = outside_fork(_Episodes, num_envs, view, test, settings)
        self._spec, self.num_envs, self._view = self._episodes.spec(), num_envs, view
        self.single_observation_space, self.single_action_space = _spaces(self._spec, view)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.action_names = self._spec.action_names
        self._legal: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if options or isinstance(seed, list):
            raise UserError('This takes one seed and no options. Use vectorization_mode="sync".')
        super().reset(seed=seed)
        if seed is None and self._legal is None:
            seed = int(self.np_random.integers(2**32))
        seen, info = self._episodes.reset(seed)
        return seen, self._flagged(info, {}, None)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        if self._legal is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        actions = _checked(actions, self.action_space, self._spec, self._view == _TEXT)
        seen, reward, terminated, truncated, info, final = self._episodes.step(actions)
        info = self._flagged(info, final, terminated | truncated)
        return seen, reward.astype(float), terminated, truncated, info

    def _flagged(self, info: Info, final: Info, ended: Any) -> Info:
        """Beside each key, Gymnasium has `_key` for the environments that it holds for."""
        self._legal = info["action_mask"].astype(bool)
        flags = {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return info | flags | final | {f"_{key}": ended.copy() for key in final}

    def action_masks(self) -> Bool[np.ndarray, "envs actions"]:
        everything = np.ones((self.num_envs, self._spec.actions), bool)
        return everything if self._legal is None else self._legal.copy()


def score(
    env: gymnasium.Env,
    choose: Callable[[Any, Bool[np.ndarray, "actions"]], Any],
    dialogues: int = 2000,
    seed: int = 0,
) -> dict[str, float]:
    """The mean scores and measures of `choose(observation, mask)`, on the test dialogues.

    `forbidden` and `unreadable` count the replies that were not played.
    """
    if not isinstance(env.unwrapped, DialogueEnv) or dialogues < 1:
        raise UserError("score takes one environment from gymnasium.make, and dialogues above 0.")
    scores = defaultdict[str, list[float]](list)
    faults = dict.fromkeys((FORBIDDEN, UNREADABLE), 0)
    for number in range(dialogues):
        observation, info = env.reset(options={"test_dialogue": (seed, number)})
        terminated = truncated = False
        while not (terminated or truncated):
            action = choose(observation, info["action_mask"].astype(bool))
            observation, _, terminated, truncated, info = env.step(action)
            faults = {fault: count + info.get(fault, 0) for fault, count in faults.items()}
        if "is_success" not in info:
            raise UserError(f"A wrapper cut dialogue {number} short. Use sim.max_turns instead.")
        keys = _SCORES | {name: name for name in env.unwrapped.measures}
        for name, key in keys.items():
            if not math.isnan(info[key]):  # a measure may not apply to this dialogue
                scores[name].append(info[key])
    return {name: sum(each) / len(each) for name, each in scores.items()} | faults


for _id in ("Dialogue", "PyDial", "TCBot", "MultiWOZ"):
    gymnasium.register(
        f"dialrl/{_id}-v0",
        "dialrl.gym:DialogueEnv",
        vector_entry_point="dialrl.gym:DialogueVectorEnv",
        kwargs={} if _id == "Dialogue" else {"sim": _id.lower()},
    )
