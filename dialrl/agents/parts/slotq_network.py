"""A Q-network that all slots share, so that its weights fit any number of them."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dialrl.agents.parts.networks import Layer, Network, dense, new_layer
from dialrl.backend.draws import Draws
from dialrl.core import Spec, Views

HEADS = ("slot_head", "slot_shortcut", "context_head", "context_shortcut")

_HEAD_SCALE = 0.02  # so that chance weights do not overrule the prior before training
_POOLED_SCALE = 0.45  # so that the many pooled units do not drown the dialogue's own features
# The network reads those of these views that its spec has, side by side.
_OF_SLOTS, _OF_DIALOGUE = ("slots", "goal_slots"), ("dialogue", "goal_dialogue")


def new_weights(draws: Draws, spec: Spec, slot_units: int, context_units: int) -> Network:
    verbs = len(spec.slot_actions[0])
    value_and_slotless = 1 + spec.actions - verbs * len(spec.slot_actions)
    of_slot, of_dialogue = (
        sum(view.shape[-1] for view in spec.only(names).views)
        for names in (_OF_SLOTS, _OF_DIALOGUE)
    )
    return {
        "slot": new_layer(draws, of_slot, slot_units),
        "context0": new_layer(draws, of_dialogue + 2 * slot_units, context_units),
        "context1": new_layer(draws, context_units, context_units),
        "from_slot": new_layer(draws, slot_units, slot_units),
        "from_context": new_layer(draws, context_units, slot_units),
        "slot_head": new_layer(draws, slot_units, verbs, scale=_HEAD_SCALE),
        "slot_shortcut": new_layer(draws, of_slot, verbs, scale=0.0),
        "context_head": new_layer(draws, context_units, value_and_slotless, scale=_HEAD_SCALE),
        "context_shortcut": new_layer(draws, of_dialogue, value_and_slotless, scale=0.0),
    }


def q_values(
    weights: Network, spec: Spec, views: Views, deep_scale: float, linear_scale: float
) -> Float[Array, "*turns actions"]:
    """Each slot is read alone, the slots are pooled into a context, and each is read again in it.

    Linear shortcuts learn the plain rules from a few dialogues. The hidden layers' part of each
    advantage is scaled down, so that it takes over only as evidence for it builds up.
    """
    of_slots, of_dialogue = (
        jnp.concatenate([views[view.name] for view in spec.only(names).views], -1)
        for names in (_OF_SLOTS, _OF_DIALOGUE)
    )
    slots = _activate(_per_slot(weights["slot"], of_slots))
    pooled = _POOLED_SCALE * jnp.concatenate([slots.mean(-2), slots.max(-2)], -1)
    context = jnp.concatenate([of_dialogue, pooled], -1)
    for layer in ("context0", "context1"):
        context = _activate(dense(weights[layer], context))
    slots = _activate(
        _per_slot(weights["from_slot"], slots)
        + dense(weights["from_context"], context)[..., None, :]
    )

    about_slots = deep_scale * _per_slot(weights["slot_head"], slots)
    about_slots += linear_scale * _per_slot(weights["slot_shortcut"], of_slots)
    deep = dense(weights["context_head"], context)
    linear = linear_scale * dense(weights["context_shortcut"], of_dialogue)
    value = deep[..., :1] + linear[..., :1]
    slotless = deep_scale * deep[..., 1:] + linear[..., 1:]
    advantages = jnp.concatenate([jax.lax.collapse(about_slots, -2), slotless], -1)
    return value + _in_action_order(advantages, spec)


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
