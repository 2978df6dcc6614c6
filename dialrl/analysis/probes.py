"""What a policy does, and what its hidden states hold. Only the latter needs scikit-learn."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from dialrl.core import Dialogues, View
from dialrl.training.rollout import Transcripts

MOST_EMBEDDED = 1500  # turns; more would hide each other, and t-SNE slows
MOST_FITTED = 5000  # turns for a forest to learn from


class HiddenStates(NamedTuple):
    """One row for each decision."""

    hidden: Float[np.ndarray, "turns units"]
    dialogue: Int[np.ndarray, "turns"]
    turn: Int[np.ndarray, "turns"]  # from 1
    last: Bool[np.ndarray, "turns"]
    filled: Bool[np.ndarray, "turns slots"]


class SlotProbe(NamedTuple):
    """How well a forest tells from the hidden state that a slot is filled."""

    slot: str
    importances: Float[np.ndarray, "units"]
    accuracy: float  # on held-out dialogues
    majority: float  # the accuracy there of always giving the commoner answer


def action_shares(dialogues: Dialogues) -> Float[np.ndarray, "actions"]:
    taken = np.asarray(dialogues.action[dialogues.mask])
    if taken.ndim > 1:  # each turn takes a set of actions
        return taken.mean(0)
    return np.bincount(taken, minlength=dialogues.legal.shape[-1]) / len(taken)


def hidden_states(transcripts: Transcripts, slots: View | None) -> HiddenStates:
    """The hidden state is the memory's entry `hidden`, or else the whole memory."""
    mask, memory = np.asarray(transcripts.dialogues.mask), transcripts.memory
    dialogue, step = np.nonzero(mask)
    last = step + 1 == mask.sum(1)[dialogue]
    parts = jax.tree.leaves(memory.get("hidden", memory) if isinstance(memory, dict) else memory)
    hidden = np.concatenate([part[mask].reshape(len(step), -1) for part in parts], 1)
    filled = np.zeros((len(step), 0), bool)
    if slots:
        current = np.asarray(transcripts.dialogues.views[slots.name])[mask]
        filled = np.stack([current[:, b.start : b.stop].max(1) > 0.5 for b in slots.blocks], 1)
    return HiddenStates(hidden, dialogue, step + 1, last, filled)


def embed(states: HiddenStates, seed: int) -> tuple[HiddenStates, Float[np.ndarray, "turns 2"]]:
    """The turns of the first dialogues, and their places by t-SNE."""
    from sklearn.manifold import TSNE

    shown = HiddenStates(*(field[:MOST_EMBEDDED] for field in states))
    perplexity = min(30, (len(shown.hidden) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init="random", max_iter=600, random_state=seed % 2**32)
    return shown, tsne.fit_transform(shown.hidden)


def probe_slots(states: HiddenStates, slots: list[str], seed: int) -> list[SlotProbe]:
    """A forest for each slot that is sometimes filled and sometimes not, against the rest.

    Every fourth dialogue is held out whole, since the turns of one dialogue are nearly alike.
    """
    from sklearn.ensemble import RandomForestClassifier

    held_out = states.dialogue % 4 == 3
    fitted = np.flatnonzero(~held_out)[:MOST_FITTED]
    probes = []
    for slot, filled in zip(slots, states.filled.T, strict=True):
        share = filled[fitted].mean()
        if not 0 < share < 1:
            continue
        forest = RandomForestClassifier(50, random_state=seed % 2**32)
        forest.fit(states.hidden[fitted], filled[fitted])
        accuracy = forest.score(states.hidden[held_out], filled[held_out])
        majority = np.mean(filled[held_out] == (share > 0.5))
        probes.append(SlotProbe(slot, forest.feature_importances_, accuracy, float(majority)))
    return probes
