"""Feed-forward networks as nested dicts: ReLU layers `hidden0`, `hidden1`, ... and named heads."""

import math
from itertools import count, pairwise

import jax
import jax.numpy as jnp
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
    draws: Draws,
    inputs: int,
    hidden: tuple[int, ...],
    heads: dict[str, int],
    initialiser: str = "glorot",
    head_scale: float = 1.0,
) -> Network:
    sizes = (inputs, *hidden)
    network = {
        f"hidden{depth}": new_layer(draws, below, above, initialiser)
        for depth, (below, above) in enumerate(pairwise(sizes))
    }
    for name, outputs in heads.items():
        network[name] = new_layer(draws, sizes[-1], outputs, initialiser, head_scale)
    return network


def dense(layer: Layer, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
    return inputs @ layer["kernel"] + layer["bias"]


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
    """What the heads read."""
    return activations(network, inputs)[-1]


def features_after(
    network: Network, product: Float[Array, "*batch units"]
) -> Float[Array, "*batch features"]:
    """`features`, given the inputs times the first kernel."""
    return activations(network, jax.nn.relu(product + network["hidden0"]["bias"]), first=1)[-1]


def duelling(
    value: Float[Array, "*batch 1"], advantage: Float[Array, "*batch actions"]
) -> Float[Array, "*batch actions"]:
    """Q as a state's value plus centred advantages (Wang et al., 2016)."""
    return value + advantage - advantage.mean(-1, keepdims=True)
