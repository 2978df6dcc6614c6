"""Random draws that are cheap enough to take on every turn.

`jax.random` runs its cipher as a loop on the CPU, which costs more than a whole simulated turn.
These draws hash a counter instead, so the compiler fuses them with the rule that uses them.
"""

import math
from typing import Any, cast

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, UInt32

from dialrl.backend.native import is_traced

Key = UInt32[Array, "2"]

_GOLDEN_RATIO = 0x9E3779B9
_LARGEST_CONSTANT = 256  # more counters than this are computed, not stored in the program


def mix(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """A bijective 32-bit hash, with the constants that Wellons's hash prospector found."""
    for shift, factor in ((16, 0x21F0AAAD), (15, 0x735A2D97)):
        bits = (bits ^ (bits >> np.uint32(shift))) * np.uint32(factor)
    return bits ^ (bits >> np.uint32(15))


def fold(key: Key, number: Int[ArrayLike, "*shape"]) -> UInt32[Array, "*shape 2"]:
    """The key of the `number`th independent stream under `key`. The host computes it in NumPy."""
    xp: Any = jnp if is_traced(key, number) else np
    key, number = xp.asarray(key), xp.asarray(number).astype(np.uint32)
    with np.errstate(over="ignore"):
        low = mix(key[0] + mix(number + np.uint32(_GOLDEN_RATIO)))
        high = mix(key[1] ^ low)
        return xp.stack([mix(low + high), high], axis=-1)


def seed_key(seed: int) -> Key:
    """The root key of a seed, which must be under 2**32."""
    return cast(Key, np.random.SeedSequence(seed).generate_state(2))


class Draws:
    """A stream of independent draws from one key.

    The count advances while a function is traced, so the body of a loop needs a key of its own
    for each pass: `Draws(fold(key, index))`.
    """

    def __init__(self, key: Key) -> None:
        self._low, self._high = jnp.asarray(key)
        self._taken = 0

    def _bits(self, shape: tuple[int, ...]) -> UInt32[Array, "..."]:
        first, self._taken = self._taken + 1, self._taken + math.prod(shape)
        xp: Any = np if self._taken - first < _LARGEST_CONSTANT else jnp
        counters = xp.arange(math.prod(shape), dtype=np.uint32) + np.uint32(first)
        counters = counters * np.uint32(_GOLDEN_RATIO)
        return mix(mix(self._low + counters.reshape(shape)) ^ self._high)

    def key(self) -> Key:
        """A fresh key, which `jax.random` accepts too."""
        return self._bits((2,))

    def uniform(self, shape: tuple[int, ...] = ()) -> Float[Array, "..."]:
        """Strictly between 0 and 1."""
        steps = (self._bits(shape) >> np.uint32(9)).astype(jnp.int32)
        return (steps.astype(jnp.float32) + 0.5) * 2.0**-23

    def normal(self, shape: tuple[int, ...] = ()) -> Float[Array, "..."]:
        return math.sqrt(2) * lax.erf_inv(2 * self.uniform(shape) - 1)

    def chance(self, probability: Float[ArrayLike, "*shape"]) -> Bool[Array, "*shape"]:
        return self.uniform(jnp.shape(probability)) < probability

    def below(self, count: Int[ArrayLike, "*shape"]) -> Int[Array, "*shape"]:
        """Uniform over 0 to `count` - 1."""
        return (self.uniform(jnp.shape(count)) * count).astype(jnp.int32)

    def weighted(self, weights: Float[ArrayLike, "options"]) -> Int[Array, ""]:
        """An index drawn in proportion to its weight: of a mask, a uniform member."""
        weights = jnp.asarray(weights, jnp.float32)
        # A long running sum is rounded in blocks, so it may rise even at a weight of 0.
        reached = jnp.where(weights > 0, jnp.cumsum(weights), 0)
        # As integers, since `one_by_one` cannot compile a long maximum of floats.
        is_short = reached < self.uniform() * reached.view(jnp.int32).max().view(jnp.float32)
        return jnp.where(is_short, len(weights), jnp.arange(len(weights), dtype=jnp.int32)).min()
