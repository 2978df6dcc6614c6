"""The layer that tracks a dialogue: an LSTM, a GRU, or a plain layer that remembers nothing.

The input's share of the gates, its `drive`, is computed apart from the recurrence, so that one
large product can serve many turns.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.nn import sigmoid
from jaxtyping import Array, Float, Int

from dialrl.agents.parts.networks import Network, dense, new_layer
from dialrl.agents.parts.packing import locate
from dialrl.backend.draws import Draws
from dialrl.core import Views

Memory = dict[str, Float[Array, "*batch units"]]  # `hidden`, and an LSTM's `cell`

_GATES = {"lstm": 4, "gru": 3, "current_slots": 1}
# Without a hidden state, the simulator's current slots carry the history.
VIEWS = {"lstm": ("turn",), "gru": ("turn",), "current_slots": ("turn", "current_slots")}


class Tracker(NamedTuple):
    """The shape of the layer. Its methods are given the weights."""

    kind: str
    units: int
    turn_scale: Float[Array, "features"]  # multiplies the view `turn`

    @property
    def remembers(self) -> bool:
        return self.kind != "current_slots"

    @property
    def views(self) -> tuple[str, ...]:
        return VIEWS[self.kind]

    @property
    def width(self) -> int:
        return _GATES[self.kind] * self.units

    def new_weights(self, draws: Draws, inputs: int) -> Network:
        weights = {"input": new_layer(draws, inputs, self.width)}
        if self.remembers:
            weights["recurrent"] = {"kernel": new_layer(draws, self.units, self.width)["kernel"]}
        return weights

    def blank(self, *batch: int) -> Memory:
        parts = ("hidden", "cell") if self.kind == "lstm" else ("hidden",)
        return {part: jnp.zeros((*batch, self.units)) for part in parts}

    def drive(self, weights: Network, views: Views) -> Float[Array, "*batch width"]:
        scaled = views | {"turn": views["turn"] * self.turn_scale}
        return dense(weights["input"], jnp.concatenate([scaled[name] for name in self.views], -1))

    def advance(
        self, weights: Network, memory: Memory, drive: Float[Array, "*batch width"]
    ) -> Memory:
        if not self.remembers:
            return {"hidden": jnp.tanh(drive)}
        echo = memory["hidden"] @ weights["recurrent"]["kernel"]
        if self.kind == "gru":
            (reset, keep, new), (reset_echo, keep_echo, new_echo) = (
                jnp.split(gates, 3, -1) for gates in (drive, echo)
            )
            new = jnp.tanh(new + sigmoid(reset + reset_echo) * new_echo)
            return {"hidden": new + sigmoid(keep + keep_echo) * (memory["hidden"] - new)}
        admit, keep, new, show = jnp.split(drive + echo, 4, -1)
        # The 1 makes a new network keep what it has heard (Jozefowicz et al., 2015).
        cell = sigmoid(keep + 1) * memory["cell"] + sigmoid(admit) * jnp.tanh(new)
        return {"hidden": sigmoid(show) * jnp.tanh(cell), "cell": cell}

    def unroll(self, weights: Network, memory: Memory, views: Views) -> Memory:
        """The memory after each step. Time is the first axis."""

        def step(memory: Memory, drive: Array) -> tuple[Memory, Memory]:
            memory = self.advance(weights, memory, drive)
            return memory, memory

        return jax.lax.scan(step, memory, self.drive(weights, views), unroll=4)[1]

    def burn_in(
        self,
        weights: Network,
        memory: Memory,
        ring: Views,
        first: Int[Array, "batch"],
        lengths: Int[Array, "batch"],
        longest: int,
    ) -> Memory:
        """The memory after `lengths` turns of a ring from row `first` on. It passes no gradient."""
        if not (self.remembers and longest):
            return memory
        weights, memory, turns = jax.lax.stop_gradient((weights, memory, ring["turn"]))
        # Most burn-ins are far shorter than the longest, so their turns are laid end to end.
        chunk = 2 * len(first)
        ends = jnp.cumsum(lengths)
        begins = ends - lengths

        def drive_chunk(index: Int[Array, ""], drives: Array) -> Array:
            window, step = locate(lengths, index * chunk + jnp.arange(chunk))
            rows = (first[window] + step) % len(turns)
            return drives.at[index].set(self.drive(weights, {"turn": turns[rows]}))

        drives = jax.lax.empty(((longest + 1) // 2, chunk, self.width), jnp.float32)
        drives = jax.lax.fori_loop(0, -(-ends[-1] // chunk), drive_chunk, drives)
        drives = jax.lax.collapse(drives, 0, 2)

        def read(memory: Memory, windows: Array | slice, start: Array | int, stop: Array) -> Memory:
            first_drives, steps = begins[windows], lengths[windows]

            def step(index: Int[Array, ""], part: Memory) -> Memory:
                drive = drives.at[first_drives + index].get(mode="clip")
                keep = partial(jnp.where, (index < steps)[:, None])
                return jax.tree.map(keep, self.advance(weights, part, drive), part)

            part = jax.lax.fori_loop(start, stop, step, jax.tree.map(lambda x: x[windows], memory))
            return jax.tree.map(lambda whole, new: whole.at[windows].set(new), memory, part)

        # For the same reason, only the longest quarter go on to the end.
        ranked, windows = jax.lax.top_k(lengths, len(first) // 4 + 1)
        memory = read(memory, slice(None), 0, ranked[-1])
        return read(memory, windows[:-1], ranked[-1], ranked[0]) if len(windows) > 1 else memory
