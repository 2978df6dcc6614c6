"""Feed-forward networks as nested dicts: ReLU layers `hidden0`, `hidden1`, ... and named heads."""

import math
from itertools import count, pairwise

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.backend.draws import Draws

Layer = dict[str, Array]  # a `kernel` and a `bias`
Network = dict[str, Layer]


def new_layer(
    draws: Draws,
    inputs: int,
    outputs: int,
    initialiser: str = "glorot",
    scale: float = 1.0,
) -> Layer:
    """Glorot-uniform weights, or PyDial's `small` ones of deviation 0.01, and zero biases."""
    if initialiser == "small":
        kernel = 0.01 * jnp.clip(draws.normal((inputs, outputs)), -2, 2)
    else:
        kernel = math.sqrt(6 / (inputs + outputs)) * (2 * draws.uniform((inputs, outputs)) - 1)
    return {"kernel": scale * kernel, "bias": jnp.zeros(outputs)}


def new_network(
    draws: Draws, sizes: tuple[int, ...], heads: dict[str, int], initialiser: str, head_scale: float
) -> Network:
    """`sizes` are those of the input and of each hidden layer."""
    network = {
        f"hidden{depth}": new_layer(draws, below, above, initialiser)
        for depth, (below, above) in enumerate(pairwise(sizes))
    }
    for name, outputs in heads.items():
        network[name] = new_layer(draws, sizes[-1], outputs, initialiser, head_scale)
    return network


def dense(layer: Layer, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
    # With more than two axes, XLA would transpose the errors to get the kernel's gradient.
    rows = inputs.reshape(-1, inputs.shape[-1]) if inputs.ndim > 2 else inputs
    return (rows @ layer["kernel"] + layer["bias"]).reshape(*inputs.shape[:-1], -1)


def activations(
    network: Network, inputs: Float[Array, "*batch inputs"], first: int = 0
) -> list[Array]:
    """The inputs of hidden layer `first`, then the output of each hidden layer from there on."""
    found = [inputs]
    for depth in count(first):
        if f"hidden{depth}" not in network:
            break
        found.append(jax.nn.relu(dense(network[f"hidden{depth}"], found[-1])))
    return found


def features(
    network: Network, inputs: Float[Array, "*batch inputs"]
) -> Float[Array, "*batch features"]:
    """The last hidden layer, which the heads read."""
    return activations(network, inputs)[-1]


def backpropagate(
    network: Network, activations: list[Array], errors: dict[str, Array]
) -> tuple[dict[str, Float[Array, "turns inputs"]], dict[str, Float[Array, "turns terms outputs"]]]:
    """Each layer's inputs and errors, given the heads' errors for one or more terms at once."""
    inputs, errors, above = dict.fromkeys(errors, activations[-1]), dict(errors), list(errors)
    for depth in reversed(range(len(activations) - 1)):
        name, active = f"hidden{depth}", activations[depth + 1] > 0
        kernel = jnp.concatenate([network[layer]["kernel"] for layer in above], 1)
        error = jnp.concatenate([errors[layer] for layer in above], 2) @ kernel.T
        # XLA vectorises this mask only with the terms side by side, and not broadcast over them.
        masked = jnp.where(jnp.hstack([active] * error.shape[1]), jax.lax.collapse(error, 1), 0)
        inputs[name], errors[name], above = activations[depth], masked.reshape(error.shape), [name]
    return inputs, errors


def duelling(
    value: Float[Array, "*batch 1"], advantage: Float[Array, "*batch actions"]
) -> Float[Array, "*batch actions"]:
    """Q as a state's value plus centred advantages (Wang et al., 2016)."""
    return value + advantage - advantage.mean(-1, keepdims=True)


def clipped(optimiser: optax.GradientTransformation, norm: float) -> optax.GradientTransformation:
    """The optimiser, with longer gradients first scaled down to `norm`. 0 sets no limit."""
    return optax.chain(optax.clip_by_global_norm(norm), optimiser) if norm else optimiser
