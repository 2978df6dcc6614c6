"""One small network that reads each domain in turn, for simulators that label their actions.

A weight belongs to a kind of entry or action, or to a kind and a slot, and never to a domain. So
what is learned of hotels holds for restaurants at once. The labels say only which things are alike:
every weight starts at random or at zero.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import count, pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from dialrl.agents.parts.networks import Network, new_layer
from dialrl.agents.parts.packing import Batch, Turns
from dialrl.agents.parts.sparse import Outputs, Terms
from dialrl.backend.draws import Draws
from dialrl.core import Label, Spec, Statistics
from dialrl.errors import UserError

# A link is one weight where the other path is many, so at one rate it would learn far more slowly.
_LINK_GAIN = 16


class Ties(NamedTuple):
    """Some labels as numbers, equal where the words are."""

    kind: Int[np.ndarray, "labels"]
    kind_and_slot: Int[np.ndarray, "labels"]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "Ties":
        return cls(_numbers([x.kind for x in labels]), _numbers([x[1:] for x in labels]))

    def new_tables(self, new: Callable[[int], Array]) -> dict[str, Array]:
        return {name: new(numbers.max() + 1) for name, numbers in self._asdict().items()}

    def rows(self, tables: dict[str, Array], members: np.ndarray) -> Float[Array, "... units"]:
        """The weights of these members. Padding takes those of the last label."""
        kind, both = (numbers.take(members, mode="clip") for numbers in self)
        return tables["kind"][kind] + tables["kind_and_slot"][both]


class Layout(NamedTuple):
    """Which weights meet which entries and actions. Rows are padded with an index past the end."""

    entries: Ties
    actions: Ties
    entries_of_domain: Int[np.ndarray, "domains most_entries"]
    actions_of_domain: Int[np.ndarray, "domains most_actions"]
    place: Int[np.ndarray, "actions"]  # of each action in the flattened `actions_of_domain`
    entries_of_action: Int[np.ndarray, "actions most"]  # those with its domain and slot


def check(spec: Spec, hidden: tuple[int, ...]) -> None:
    view, refusal = spec.view("belief"), "algo.share_weights=true will not do"
    if (len(view.labels), len(spec.action_labels)) != (*view.shape, spec.actions):
        raise UserError(
            f"{refusal}: this simulator does not label each action and each entry of its view."
            " Use algo.share_weights=false."
        )
    if not hidden:
        raise UserError(f"{refusal} with algo.hidden=[]: it needs a hidden layer.")


def layout_of(spec: Spec) -> Layout:
    return _layout(spec.view("belief").labels, spec.action_labels)


@cache
def _layout(entries: tuple[Label, ...], actions: tuple[Label, ...]) -> Layout:
    domains = dict.fromkeys([x.domain for x in actions] + [x.domain for x in entries if x.domain])
    of_domain = _members(actions, domains, lambda action, domain: action.domain == domain)
    return Layout(
        Ties.of(entries),
        Ties.of(actions),
        _members(entries, domains, lambda entry, domain: entry.domain in (domain, "")),
        of_domain,
        np.argsort(of_domain, axis=None)[: len(actions)],
        _members(entries, actions, lambda x, y: (x.domain, x.slot) == (y.domain, y.slot)),
    )


def _numbers(words: list[Hashable]) -> Int[np.ndarray, "labels"]:
    numbers = dict(zip(dict.fromkeys(words), count(), strict=False))
    return np.array([numbers[word] for word in words], np.int32)


def _members(labels: Sequence[Label], groups: Iterable, belongs: Callable) -> np.ndarray:
    rows = [[n for n, label in enumerate(labels) if belongs(label, group)] for group in groups]
    width = max(1, *map(len, rows))
    return np.array([row + [len(labels)] * (width - len(row)) for row in rows], np.int32)


def new_network(
    draws: Draws,
    spec: Spec,
    hidden: tuple[int, ...],
    heads: dict[str, int],
    initialiser: str,
    head_scale: float,
) -> Network:
    def kernel(inputs: int, outputs: int, scale: float = 1.0) -> Array:
        return new_layer(draws, inputs, outputs, initialiser, scale)["kernel"]

    layout = layout_of(spec)
    network = {"hidden0": layout.entries.new_tables(lambda rows: kernel(rows, hidden[0]))}
    network["hidden0"]["domain"] = kernel(len(layout.entries_of_domain), hidden[0], 0.3)
    for depth, sizes in enumerate(pairwise(hidden), 1):
        layer = new_layer(draws, *sizes, initialiser)
        network[f"hidden{depth}"] = layer | {"context": kernel(*sizes)}
    network["policy"] = layout.actions.new_tables(lambda rows: kernel(rows, hidden[-1], head_scale))
    kinds = layout.actions.kind.max() + 1, layout.entries.kind.max() + 1
    network["policy"] |= {"bias": jnp.zeros(len(layout.place)), "link": jnp.zeros(kinds)}
    if "critic" in heads:
        network["critic"] = new_layer(draws, hidden[-1], heads["critic"], initialiser, head_scale)
    return network


def outputs(network: Network, spec: Spec, view: Float[Array, "*turns entries"]) -> Outputs:
    """The heads' outputs. Inside, turns are the last axis, so that a look-up copies whole rows."""
    entries = jnp.pad(view.reshape(-1, view.shape[-1]).T, ((0, 1), (0, 0)))
    layout, first, policy = layout_of(spec), network["hidden0"], network["policy"]
    kernels = layout.entries.rows(first, layout.entries_of_domain)
    hidden = jnp.einsum("deh,det->dht", kernels, entries[layout.entries_of_domain])
    hidden = jax.nn.relu(hidden + first["domain"][..., None])
    for depth in count(1):
        if (layer := network.get(f"hidden{depth}")) is None:
            break
        context = layer["context"].T @ hidden.mean(0) + layer["bias"][:, None]
        kernels = jnp.broadcast_to(layer["kernel"], (len(hidden), *layer["kernel"].shape))
        hidden = jax.nn.relu(jnp.einsum("dgh,dgt->dht", kernels, hidden) + context)

    kernels = layout.actions.rows(policy, layout.actions_of_domain)
    logits = jax.lax.collapse(jnp.einsum("dah,dht->dat", kernels, hidden), 0, 2)[layout.place]
    # An action also reads its own slot's entries directly, by one weight for each pair of kinds.
    kinds = layout.entries.kind.take(layout.entries_of_action, mode="clip")
    links = _LINK_GAIN * policy["link"][layout.actions.kind[:, None], kinds]
    logits += jnp.einsum("ae,aet->at", links, entries[layout.entries_of_action])
    heads = {"policy": logits.T + policy["bias"]}
    if "critic" in network:
        heads["critic"] = hidden.sum(0).T @ network["critic"]["kernel"] + network["critic"]["bias"]
    return {name: head.reshape(*view.shape[:-1], -1) for name, head in heads.items()}


def summed_gradients(
    spec: Spec,
    terms: Callable[[Outputs, Outputs | None, Turns], tuple[Terms, Terms]],
    weights: Network,
    average: Network | None,
    batch: Batch,
) -> tuple[dict[str, Network], Statistics]:
    """As `sparse.summed_gradients` does for dense layers."""

    @jax.jit  # `zeros` and the loop then share one trace
    def of_chunk(turns: Turns) -> tuple[dict[str, Network], Statistics]:
        view = turns.views["belief"]

        def totals(weights: Network) -> tuple[Terms, Terms]:
            of_average = outputs(average, spec, view) if average else None
            each = terms(outputs(weights, spec, view), of_average, turns)
            return jax.tree.map(turns.timeline.total, each)

        sums, back, statistics = jax.vjp(totals, weights, has_aux=True)
        gradients = {
            name: back({other: jnp.float32(other == name) for other in sums})[0] for name in sums
        }
        return gradients, optax.tree.scale(1 / batch.lengths.sum(), statistics)

    return batch.fold(
        lambda total, turns: optax.tree.add(total, of_chunk(turns)), batch.zeros(of_chunk)
    )
