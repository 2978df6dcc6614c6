"""The contracts of `dialrl.core` as tests, for any agent or simulator.

    from dialrl.testing import check_agent, check_simulator

    check_agent("my_ppo", config_dir="conf")
    check_simulator("cafe", config_dir="conf")

Each raises an AssertionError that names the first broken rule.
"""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import PyTree

from dialrl import registry
from dialrl.acts import Record
from dialrl.backend.draws import Key, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.backend.runtime import configure_jax
from dialrl.config.compose import compose
from dialrl.core import (
    ActionSpace,
    Agent,
    Dialogues,
    Observation,
    PyTreeNode,
    Simulator,
    Spec,
    Statistics,
    System,
    View,
)
from dialrl.demos import corpus, jsonl
from dialrl.demos.playing import logged_turn
from dialrl.training import loop
from dialrl.training.evaluate import evaluate, transcribe_tests
from dialrl.training.policies import Exploring, Learned, Random
from dialrl.training.probes import PLACES, SPEC, Probe, probes
from dialrl.training.rollout import Transcripts


def _require(holds: Any, rule: str) -> None:
    __tracebackhide__ = True
    if not np.all(holds):
        raise AssertionError(rule)


def _equal(one: PyTree, other: PyTree) -> bool:
    return all(jax.tree.leaves(jax.tree.map(partial(np.array_equal, equal_nan=True), one, other)))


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
            values.ndim == 1 and not np.isinf(values).any() and not np.isnan(values).all(),
            f"{name} must be one finite number, or NaN in a dialogue that it does not apply to.",
        )


def _check_words(simulator: Simulator, played: Transcripts, view: str) -> None:
    """Every host-side method runs, and a log gives back the observations that were played."""
    records, names = [], simulator.spec.action_names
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
            turns.append(logged_turn(simulator, state, act))
        records.append(Record(tuple(turns)))
    _require(simulator.describe_actions().keys() <= {*names}, "Only actions can be described.")
    cls = type(simulator)
    readers = cls.heard_from_words, cls.log_codec
    if readers == (Simulator.heard_from_words, Simulator.log_codec):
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
    action_space: ActionSpace | None = None,
    **settings: Any,
) -> None:
    """Train an agent for `dialogues` on each of some tiny tasks whose best policy is known.

    `agent` is a preset's name, with `settings` such as `learning_rate=0.01`, or a function from a
    `Spec` to the agent. `views` names any that it reads beyond those of the built-in simulators.
    It is tried in each of its `action_spaces`, or only in `action_space`.
    """
    configure_jax()
    spec = SPEC._replace(views=(*SPEC.views, *(View(name, (PLACES,)) for name in views)))
    if isinstance(agent, str):
        keys = {f"algo.{key}": value for key, value in settings.items()}
        algo = compose("train", {"algo": agent, **keys}, config_dir)["algo"]
        agent, declared = partial(registry.build_agent, algo), registry.agent_class(algo)
    else:
        declared = type(agent(spec._replace(action_space=action_space or ActionSpace.ONE)))
    for space in [action_space] if action_space else declared.action_spaces:
        given = spec._replace(action_space=space)
        _check_learning(agent(given), probes(given), dialogues)


def _check_learning(built: Agent, tasks: dict[str, tuple[Probe, float]], dialogues: int) -> None:
    masked = tasks["masked"][0]
    fresh = loop.start(built, masked, 1).learner
    explored, tested = (
        transcribe_tests(masked, policy, 200, 0, built.views).dialogues
        for policy in (Exploring(built, fresh, jnp.int32(0)), Learned(built, built.weights(fresh)))
    )
    for method, played in (("explore", explored), ("act", tested)):
        taken = played.action[played.mask]
        obeys = taken[:, 0] == 0 if built.spec.action_shape else np.isin(taken, (1, 2))
        _require(obeys, f"`{method}` must obey the mask.")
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
