"""Weights as bytes, and the checks that stored weights must pass before they are used."""

from typing import Any

import jax
import numpy as np
from flax import serialization
from jaxtyping import PyTree

from dialrl.backend.draws import seed_key
from dialrl.core import Agent, Simulator
from dialrl.errors import UserError
from dialrl.runs.checkpoints import Checkpoint
from dialrl.simulators.registry import restore_domain, same_layout

_VALUE_BLIND_VIEWS = {"slots", "dialogue", "actions", "progress"}  # the same in every domain


def to_bytes(weights: PyTree) -> bytes:
    return serialization.to_bytes(weights)


def from_bytes(packed: bytes, agent: Agent) -> PyTree:
    template = jax.eval_shape(lambda key: agent.weights(agent.init(key)), seed_key(0))
    stored = serialization.msgpack_restore(packed)
    expected, found = _shapes(serialization.to_state_dict(template)), _shapes(stored)
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise UserError(
                f"The checkpoint's weights have the wrong shape: {name} is "
                f"{found.get(name, 'absent')} there, and {expected.get(name, 'absent')} in this "
                "agent. Use the sizes that it was trained with."
            )
    if spoilt := first_not_finite(stored):
        raise UserError(f"The checkpoint is damaged: its weights {spoilt} are not finite.")
    return jax.device_put(serialization.from_state_dict(template, stored))


def fitted(checkpoint: Checkpoint, agent: Agent, simulator: Simulator) -> PyTree:
    """A checkpoint's weights, if they mean on this simulator's domain what they meant on theirs."""
    sim, domain = checkpoint.config["sim"], simulator.domain
    trained_on = restore_domain(sim, checkpoint.domain)
    if not (set(agent.views) <= _VALUE_BLIND_VIEWS or same_layout(sim, trained_on, domain)):
        raise UserError(
            f"algo={checkpoint.config['algo']['name']} has weights for the slots and values of "
            f"{trained_on.name} as it was in training, and those of {domain.name} differ.\n"
            "Train on that domain, or use algo=slotq, whose weights fit any domain."
        )
    return from_bytes(checkpoint.weights, agent)


def first_not_finite(tree: PyTree) -> str | None:
    return next((name for name, leaf in _named(tree).items() if not np.isfinite(leaf).all()), None)


def _named(tree: PyTree) -> dict[str, Any]:
    leaves = jax.tree_util.tree_leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _shapes(tree: PyTree) -> dict[str, str]:
    return {
        name: f"{getattr(leaf, 'dtype', '')}{list(np.shape(leaf))}"
        for name, leaf in _named(tree).items()
    }
