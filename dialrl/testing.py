"""The contracts of `dialrl.core` as tests, for any agent or simulator.

    from dialrl.testing import check_agent, check_simulator

    check_agent("my_ppo", config_dir="conf")
    check_simulator("cafe", config_dir="conf")

Each raises an AssertionError that names the first broken rule.
"""

import json
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PyTree

from dialrl import registry
from dialrl.acts import Record, Turn
from dialrl.backend.draws import Draws, Key, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.backend.runtime import configure_jax
from dialrl.config.compose import compose
from dialrl.core import (
    Agent,
    Dialogues,
    Observation,
    Outcome,
    PyTreeNode,
    Simulator,
    Spec,
    Statistics,
    System,
    TimeStep,
    View,
)
from dialrl.demos import corpus, jsonl
from dialrl.training import loop
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.policies import Exploring, Learned, Random
from dialrl.training.rollout import Transcripts

PLACES, END = 4, -1
_HINTS = (  # all zero, so they hint nothing
    View.of("actions", dict.fromkeys(("senseless", "timely", "already_known"), 1))._replace(
        shape=(3, 3)
    ),
    View.of("progress", dict.fromkeys(("known", "unanswered", "repeats"), 1)),
)
SPEC = Spec(
    action_names=("left", "middle", "right"),
    views=(
        *(
            View(name, (PLACES,))
            for name in ("belief", "sorted_belief", "current_slots", "dialogue")
        ),
        View.of("turn", {"user_act": 2, "user_informs": 1, "user_requests": 1}),
        View("slots", (1, PLACES)),
        *_HINTS,
    ),
    max_steps=3,
    success_reward=20.0,
    slot_actions=((0,),),
)


def _require(holds: Any, rule: str) -> None:
    __tracebackhide__ = True
    if not np.all(holds):
        raise AssertionError(rule)


def _equal(one: PyTree, other: PyTree) -> bool:
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, one, other)))


def _at(tree: PyTree, index: Any) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def check_simulator(
    simulator: str | Simulator, config_dir: str | None = None, dialogues: int = 300, **settings: Any
) -> None:
    """Play a simulator, or the preset of that name with `settings` such as `noise=0.2`."""
    configure_jax()
    if isinstance(simulator, str):
        config = compose("eval", {"sim": simulator, "algo": "random", **settings}, config_dir)
        domain = registry.load_domain(config["sim"], config["domain"])
        simulator = registry.build_simulator(config["sim"], domain, config["noise"])
    restored = simulator.domains.restore(json.loads(json.dumps(simulator.domain.to_plain())))
    _require(restored.digest == simulator.domain.digest, "`restore` must undo `to_plain`.")
    views = tuple(view.name for view in simulator.spec.views)
    json.dumps([simulator.meaning(view) for view in views])
    for side in (simulator, simulator.for_training()):
        played = transcribe_tests(side, Random(), dialogues, 0, views)
        _check_views(side.spec, played.dialogues)
        _check_endings(side, played)
    played, again, other = (
        transcribe_tests(simulator, Random(), dialogues, s, views) for s in (0, 0, 1)
    )
    _require(_equal(played, again), "The key alone must decide a dialogue.")
    _require(not _equal(played.dialogues, other.dialogues), "Other keys must give other dialogues.")
    _require(
        _equal(evaluate(simulator, Random(), dialogues, 0), played.outcome),
        "A dialogue must not depend on those played beside it.",
    )
    if type(system := simulator.system).handcrafted is not System.handcrafted:
        tracker, key = _at(played.states.tracker, (0, 0)), seed_key(0)
        act = jax.eval_shape(system.handcrafted, tracker, key)
        _require(
            len({jax.tree.structure(act), jax.tree.structure(played.acts)}) == 1,
            "`handcrafted` must give the kind of act that `resolve` does.",
        )
    _check_words(simulator, played, views[0])


def _check_views(spec: Spec, dialogues: Dialogues) -> None:
    for view in spec.views:
        found, name = dialogues.views[view.name], f"The view {view.name}"
        _require(found.shape[2:] == view.shape, f"{name} is {found.shape[2:]}, not {view.shape}.")
        _require(found.dtype == np.float32, f"{name} must be float32, not {found.dtype}.")
        _require(np.isfinite(found), f"{name} must be finite, even after the dialogue's end.")
        edges = [0, *(block.stop for block in view.blocks)]
        tiles = [block.start for block in view.blocks] == edges[:-1]
        _require(tiles and edges[-1] in (0, view.shape[-1]), f"{name}'s blocks must fill it.")
    legal = dialogues.legal
    _require(
        legal.dtype == bool and legal.shape[2:] == (spec.actions,),
        "`legal` is a flag for each action.",
    )
    _require(legal.any(-1), "Some action must always be legal, even after the dialogue's end.")


def _check_endings(simulator: Simulator, played: Transcripts) -> None:
    dialogues, outcome, over = played.dialogues, played.outcome, ~played.dialogues.mask
    _require(~over[:, 0], "A dialogue must not be done before the first decision.")
    _require(played.final.done, "Every dialogue must end within `spec.max_steps` decisions.")
    _require(
        _equal(_at(played.states, over), _at(played.final, np.nonzero(over)[0])),
        "A finished dialogue must stay as it is.",
    )
    _require(dialogues.reward[over] == 0, "A finished dialogue must pay nothing.")
    _require(
        np.isclose(dialogues.reward.sum(axis=1), outcome.reward, rtol=1e-4, atol=1e-4),
        "The outcome's reward must be the sum of the steps' rewards.",
    )
    _require((outcome.failure == -1) == outcome.success, "`failure` is -1 just after a success.")
    causes = range(-1, len(simulator.failures))
    _require(np.isin(outcome.failure, causes), "`failure` must be an index into `failures`.")
    _require(outcome.turns > 0, "A dialogue has at least one turn.")
    for name, values in (outcome.measures or {}).items():
        _require(
            values.ndim == 1 and np.isfinite(values).all(), f"{name} must be one finite number."
        )


def _check_words(simulator: Simulator, played: Transcripts, view: str) -> None:
    """Every host-side method runs, and a log gives back the observations that were played."""
    records, names, is_set = [], simulator.spec.action_names, bool(simulator.spec.action_shape)
    for number, mask in enumerate(played.dialogues.mask[:20]):
        turns = []
        for step in range(mask.sum()):
            state, act = _at((played.states, played.acts), (number, step))
            texts = [simulator.describe_goal(state), simulator.describe_act(act)]
            texts += (*simulator.describe_user(state), *simulator.describe_belief(state))
            _require([isinstance(text, str) for text in texts], "`describe_*` must give text.")
            _require(
                [isinstance(row, dict) for row in simulator.matches(state.tracker)],
                "`matches` gives dicts.",
            )
            heard, said = simulator.heard_in_words(state), simulator.act_in_words(act)
            turns.append(Turn(heard, said, None if is_set else names[act.action]))
        records.append(Record(tuple(turns)))
    _require(simulator.describe_actions().keys() <= {*names}, "Only actions can be described.")
    cls = type(simulator)
    readers = cls.heard_from_words, cls.log_codec
    if is_set or readers == (Simulator.heard_from_words, Simulator.log_codec):
        return
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "log.jsonl")).write_text(
            "".join(map(jsonl.to_line, records)), "utf-8"
        )
        read = corpus.read("file", path, simulator, (view,)).examples.views[view]
    seen = played.dialogues.views[view][:20][played.dialogues.mask[:20]]
    _require(
        read.shape == seen.shape and np.allclose(read, seen, atol=1e-5),
        "A log must give back the views that were played. Check `heard_in_words` and its inverse.",
    )


class ProbeState(NamedTuple):
    """A walk through a `Probe`."""

    tracker: Int[Array, ""]  # the place
    steps: Int[Array, ""]
    earned: Float[Array, ""]
    done: Bool[Array, ""]


class _Act(NamedTuple):
    action: Int[Array, ""]


class ProbeSystem(System):
    """Every view shows the place, one-hot."""

    legal: Bool[Array, "places actions"]
    best: Int[Array, "places"]

    def observe(self, tracker: Int[Array, ""], views: tuple[str, ...]) -> Observation:
        place = jax.nn.one_hot(tracker, PLACES)
        shown = {
            view.name: jnp.zeros(view.shape) if view in _HINTS else place.reshape(view.shape)
            for view in map(self.spec.view, views)
        }
        return Observation(shown, self.legal[tracker])

    def resolve(self, tracker: Int[Array, ""], action: Int[Array, ""], key: Key) -> _Act:
        return _Act(action)

    def handcrafted(self, tracker: Int[Array, ""], key: Key) -> _Act:
        return _Act(self.best[tracker])


class Probe(Simulator):
    """A tiny task whose best policy is known. All have one shape, so an agent compiles once."""

    starts: Float[Array, "places"]  # the weight of each
    following: Int[Array, "places actions"]  # or END
    rewards: Float[Array, "places actions"]

    @classmethod
    def of(
        cls,
        moves: Mapping[tuple[int, int], tuple[int, float]],
        best: list[int],
        starts: tuple[int, ...] = (1, 0, 0, 0),
        illegal: tuple[tuple[int, int], ...] = (),
        spec: Spec = SPEC,
    ) -> "Probe":
        """`moves` maps a place and an action to the next place and a reward. Others end unpaid."""
        following = np.full((PLACES, spec.actions), END, np.int32)
        rewards, legal = np.zeros(following.shape, np.float32), np.ones(following.shape, bool)
        for move, (place, reward) in moves.items():
            following[move], rewards[move] = place, reward
        for move in illegal:
            legal[move] = False
        system = ProbeSystem(spec, jnp.asarray(legal), jnp.asarray(np.array(best, np.int32)))
        tables = np.array(starts, np.float32), following, rewards
        return cls(cls.domains.load("none"), system, *map(jnp.asarray, tables))

    def reset(self, key: Key) -> ProbeState:
        place = Draws(key).weighted(self.starts)
        return ProbeState(place, jnp.int32(0), jnp.float32(0), jnp.bool(False))

    def play(self, state: ProbeState, act: _Act, key: Key) -> tuple[ProbeState, TimeStep]:
        reward = jnp.where(state.done, 0, self.rewards[state.tracker, act.action])
        following = self.following[state.tracker, act.action]
        done = (following == END) | (state.steps + 1 == self.spec.max_steps)
        place = jnp.where(done, state.tracker, following)
        moved = ProbeState(place, state.steps + 1, state.earned + reward, done)
        state = optax.tree.where(state.done, state, moved)
        return state, TimeStep(reward, state.done)

    def outcome(self, state: ProbeState) -> Outcome:
        success = state.earned > self.spec.success_reward / 2
        return Outcome(success, state.earned, state.steps, jnp.where(success, -1, 0))


def probes(spec: Spec = SPEC) -> dict[str, tuple[Probe, float]]:
    """Each with the best return that it allows."""
    # Two places, each with its own paying action.
    bandit = {(0, 2): (END, 20), (1, 1): (END, 20)}
    # A little at once, or two costly steps and then the reward.
    delayed = {(0, 0): (END, 1), (0, 1): (1, -1), (1, 2): (2, -1), (2, 1): (END, 20)}
    delayed |= {(1, 0): (3, -1), (1, 1): (3, -1), (2, 0): (END, 8), (2, 2): (END, 8)}
    delayed |= {(3, action): (END, 6) for action in range(spec.actions)}
    # The action that pays most is forbidden, as is the prize down the other path.
    masked = {(0, 0): (END, 40), (0, 1): (1, 0), (0, 2): (END, 15), (1, 0): (END, 40)}
    return {
        "masked": (Probe.of(masked, [2, 1, 0, 0], illegal=((0, 0), (1, 0)), spec=spec), 15),
        "bandit": (Probe.of(bandit, [2, 1, 0, 0], starts=(1, 1, 0, 0), spec=spec), 20),
        "delayed": (Probe.of(delayed, [1, 2, 1, 0], spec=spec), 18),
    }


def train(agent: Agent, probe: Simulator, dialogues: int, seed: int = 0) -> PyTree:
    """The learner after so many dialogues."""
    state, statistics = loop.advance(agent, probe, loop.start(agent, probe, seed), dialogues)
    for name, value in statistics.items():
        _require(np.isfinite(value), f"The statistic {name} must be finite.")
    return state.learner


def mean_reward(agent: Agent, learner: PyTree, probe: Simulator) -> float:
    played = transcribe_tests(probe, Learned(agent, agent.weights(learner)), 200, 0, agent.views)
    return float(played.outcome.reward.mean())


def check_agent(
    agent: str | Callable[[Spec], Agent],
    config_dir: str | None = None,
    dialogues: int = 4000,
    views: tuple[str, ...] = (),
    **settings: Any,
) -> None:
    """Train an agent for `dialogues` on each of three tiny tasks whose best policy is known.

    `agent` is a preset's name, with `settings` such as `learning_rate=0.01`, or a function from a
    `Spec` to the agent. `views` names any that it reads beyond those of the built-in simulators.
    """
    configure_jax()
    spec = SPEC._replace(views=(*SPEC.views, *(View(name, (PLACES,)) for name in views)))
    if isinstance(agent, str):
        keys = {f"algo.{key}": value for key, value in settings.items()}
        built = registry.build_agent(
            compose("train", {"algo": agent, **keys}, config_dir)["algo"], spec
        )
    else:
        built = agent(spec)
    tasks = probes(spec)
    masked = tasks["masked"][0]
    fresh = loop.start(built, masked, 1).learner
    explored, tested = (
        transcribe_tests(masked, policy, 200, 0, built.views).dialogues
        for policy in (Exploring(built, fresh, jnp.int32(0)), Learned(built, built.weights(fresh)))
    )
    for method, played in (("explore", explored), ("act", tested)):
        _require(np.isin(played.action[played.mask], (1, 2)), f"`{method}` must obey the mask.")
    _check_options(built, fresh, explored)
    for name, (probe, best) in tasks.items():
        learner = train(built, probe, dialogues)
        _require(
            (earned := mean_reward(built, learner, probe)) > best - 0.5,
            f"On the {name} task it earns {earned:.1f} after {dialogues} dialogues, and the best is"
            f" {best}. If it is only slow, pass more dialogues or a higher learning rate.",
        )
    weights = built.weights(learner)
    _require(_is_nested_dicts(weights), "`weights` must be nested dicts of arrays, with text keys.")
    _require(
        mean_reward(built, _with_weights(built, fresh, weights), probe) > best - 0.5,
        "`with_weights` must carry the policy into a new learner.",
    )
    few = max(200, built.update_every)
    first, again, other = (built.weights(train(built, probe, few, seed)) for seed in (1, 1, 2))
    _require(_equal(first, again), "The keys alone must decide what it learns.")
    _require(not _equal(first, other), "Another seed must give other weights.")


@cached_jit
def _with_weights(agent: Agent, learner: PyTree, weights: PyTree) -> PyTree:
    return agent.with_weights(learner, weights)


def _is_nested_dicts(tree: Any) -> bool:
    if isinstance(tree, dict):
        return all(isinstance(key, str) and _is_nested_dicts(each) for key, each in tree.items())
    return tree is None or hasattr(tree, "dtype")


class _NoLoss(PyTreeNode):
    def gradient(self, agent: Agent, weights: PyTree, key: Key) -> tuple[PyTree, Statistics]:
        return optax.tree.zeros_like(weights), {"was_called": jnp.float32(1)}


def _check_options(agent: Agent, learner: PyTree, explored: Dialogues) -> None:
    """What it declares that it can do, by shapes alone."""
    weights, actions = agent.weights(learner), agent.spec.actions
    observation = _at(Observation(explored.views, explored.legal), (0, 0))
    values = jax.eval_shape(agent.action_values, weights, agent.blank_memory(), observation)
    _require(
        [each.shape == (actions,) for each in values.values()],
        "`action_values` has one for each action.",
    )
    if agent.demonstration_refusal("pretrain") is None:
        logits = jax.eval_shape(agent.logits, weights, explored.views)
        _require(logits.shape == explored.legal.shape, "`logits` must take any batch of turns.")
    if agent.demonstration_refusal("replay") is None:
        fresh = _at(explored, np.zeros(agent.update_every, int))
        learn = agent.replace(extra_loss=_NoLoss()).learn
        statistics = jax.eval_shape(learn, learner, fresh, jnp.int32(0), seed_key(0))[1]
        _require("was_called" in statistics, "`learn` must add `extra_loss` and its statistics.")
