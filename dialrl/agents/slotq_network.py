"""A Q-network that all slots share, so that its weights fit any number of them."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dialrl.agents.networks import Layer, Network, dense, new_layer
from dialrl.core import Spec, Views
from dialrl.draws import Draws

_HEAD_SCALE = 0.1


def new_weights(draws: Draws, spec: Spec, slot_units: int, context_units: int) -> Network:
    verbs = len(spec.slot_actions[0])
    slotless = spec.actions - verbs * len(spec.slot_actions)
    (features,) = spec.view("dialogue").shape
    return {
        "slot": new_layer(draws, spec.view("slots").shape[1], slot_units),
        "context0": new_layer(draws, features + 2 * slot_units, context_units),
        "context1": new_layer(draws, context_units, context_units),
        "from_slot": new_layer(draws, slot_units, slot_units),
        "from_context": new_layer(draws, context_units, slot_units),
        "slot_advantages": new_layer(draws, slot_units, verbs, scale=_HEAD_SCALE),
        "value_and_advantages": new_layer(draws, context_units, 1 + slotless, scale=_HEAD_SCALE),
    }


def q_values(weights: Network, spec: Spec, views: Views) -> Float[Array, "*turns actions"]:
    """Each slot is read alone, the slots are pooled into a context, and each is read again in it."""
    slots = _activate(_per_slot(weights["slot"], views["slots"]))
    context = jnp.concatenate([views["dialogue"], slots.mean(-2), slots.max(-2)], -1)
    for layer in ("context0", "context1"):
        context = _activate(dense(weights[layer], context))
    slots = _activate(
        _per_slot(weights["from_slot"], slots)
        + dense(weights["from_context"], context)[..., None, :]
    )
    about_slots = jax.lax.collapse(_per_slot(weights["slot_advantages"], slots), -2)
    value, slotless = jnp.split(dense(weights["value_and_advantages"], context), [1], -1)
    return value + _in_action_order(jnp.concatenate([about_slots, slotless], -1), spec)


def _per_slot(layer: Layer, inputs: Float[Array, "*turns slots n"]) -> Float[Array, "..."]:
    """As one matrix product, whose gradient needs no transposed copy."""
    return dense(layer, inputs.reshape(-1, inputs.shape[-1])).reshape(*inputs.shape[:-1], -1)


def _activate(inputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
    return jax.nn.relu(jax.nn.standardize(inputs))


def _in_action_order(scores: Float[Array, "*turns actions"], spec: Spec) -> Float[Array, "..."]:
    """From the slots' actions followed by the rest."""
    about_slots = np.ravel(spec.slot_actions)
    order = np.append(about_slots, np.setdiff1d(np.arange(spec.actions), about_slots))
    return scores if (np.diff(order) == 1).all() else scores[..., np.argsort(order)]
