"""Agents with their shipped defaults, and made-up dialogues to give them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from dialrl.agents.parts.packing import Batch, Timeline
from dialrl.config.compose import compose
from dialrl.core import Dialogues, Spec, View
from dialrl.registry import build_agent

FEATURES, ACTIONS, STEPS = 6, 4, 20
SPEC = Spec(
    action_names=tuple("abcd"),
    views=(View("belief", (FEATURES,)), View("sorted_belief", (FEATURES,))),
    max_steps=STEPS,
    success_reward=20.0,
)


@functools.cache
def defaults(name, sim="pydial"):
    return compose("train", {"algo": name, "sim": sim})["algo"]


def make(name, spec=SPEC, sim="pydial", **changes):
    return build_agent(defaults(name, sim) | changes, spec)


def dialogues(lengths, seed=0, padding=0.0, view="belief"):
    """Random dialogues. `padding` fills the unplayed turns' views and extras."""
    random = np.random.default_rng(seed)
    shape = (len(lengths), STEPS)
    mask = np.arange(STEPS) < np.array(lengths)[:, None]
    action = random.integers(ACTIONS, size=shape, dtype=np.int32)
    legal = (random.random((*shape, ACTIONS)) < 0.7) | (action[..., None] == np.arange(ACTIONS))
    behaviour = (random.random(legal.shape) + 0.1) * legal
    behaviour /= behaviour.sum(-1, keepdims=True)
    return Dialogues(
        views={view: np.where(mask[..., None], random.random((*shape, FEATURES)), padding)},
        legal=legal & mask[..., None],
        action=action,
        reward=10 * random.normal(size=shape) * mask,
        mask=mask,
        extras=np.where(mask[..., None], behaviour, padding),
    )


def whole(store):
    store = jax.tree.map(jnp.asarray, store)
    return Batch(store, jnp.arange(len(store.action)))


def timeline(*lengths):
    step = np.concatenate([np.arange(length) for length in lengths])
    remaining = np.concatenate([np.arange(length, 0, -1) for length in lengths])
    return Timeline(jnp.asarray(step), jnp.asarray(remaining), max(lengths))


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)]).astype(float)
