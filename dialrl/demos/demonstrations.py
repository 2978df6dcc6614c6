"""What a run does with its demonstrations: pre-training, and a supervised loss during RL."""

import hashlib
from dataclasses import dataclass
from typing import Any

import jax
from jaxtyping import PyTree

from dialrl.agents.parts import imitation
from dialrl.backend.draws import fold, seed_key
from dialrl.backend.programs import cached_jit
from dialrl.core import Agent, Simulator
from dialrl.demos.corpus import Corpus, load
from dialrl.demos.examples import Parts, split
from dialrl.demos.settings import Settings
from dialrl.errors import UserError
from dialrl.simulators.logs import table
from dialrl.training.streams import Stream

_score = cached_jit(imitation.score)


@dataclass(frozen=True)
class Demonstrations:
    """Each seed splits the corpus in its own way. No learner holds any of it."""

    settings: Settings
    plain_agent: Agent  # without the supervised loss
    corpus: Corpus

    @property
    def lines(self) -> list[str]:
        examples, source = self.corpus.examples, self.settings.path or "the handcrafted policy"
        drawn = self.settings.dialogues
        return [
            f"Demonstrations from {source}: kept {len(examples.action)} of {self.corpus.turns}"
            f" turns, in {len(examples.dialogues)} dialogues"
            f"{f', of which each seed draws {drawn}' if self.settings.path and drawn else ''}"
            f"{', split as its data_split says' if self.corpus.parts else ''}.",
            *(f"  {line}" for line in table(self.corpus.tally)),
        ]

    @property
    def counts(self) -> dict[str, Any]:
        """All that `lines` tells, uncut."""
        examples = self.corpus.examples
        return {
            "dialogues": len(examples.dialogues),
            "turns": self.corpus.turns,
            "turns_kept": len(examples.action),
            "tally": self.corpus.tally,
        }

    @property
    def digest(self) -> str:
        """Simulated dialogues follow from the config. Others are known by what is learned from."""
        if self.settings.path is None:
            return "simulated"
        digest = hashlib.sha256()
        for field in jax.tree.leaves(self.corpus.examples):
            digest.update(field.tobytes())
        digest.update(repr(self.corpus.parts).encode() if self.corpus.parts else b"")
        return digest.hexdigest()[:16]

    def _split(self, seed: int) -> Parts:
        return split(self.corpus.examples, seed, self.corpus.parts or (), self.settings.dialogues)

    def agent(self, seed: int) -> Agent:
        """The agent to train. Its learner and weights are those of the agent on its own."""
        settings = self.settings
        if settings.use == "pretrain":
            return self.plain_agent
        pool = self._split(seed).training
        loss = imitation.SupervisedLoss(
            pool, settings.weight, settings.l2_weight, settings.minibatch, settings.label_smoothing
        )
        return self.plain_agent.replace(extra_loss=loss)

    def pretrain(self, seed: int, weights: PyTree) -> tuple[PyTree, dict[str, float]]:
        """The weights that RL starts from, and how well they imitate."""
        settings = self.settings
        if settings.use == "replay":
            return weights, {}
        training, validation, test = self._split(seed)
        chosen = imitation.pretrain(
            self.plain_agent,
            weights,
            imitation.SupervisedLoss(
                training,
                1.0,
                settings.pretrain_l2_weight,
                settings.pretrain_minibatch,
                settings.label_smoothing,
            ),
            validation,
            imitation.Schedule(
                settings.pretrain_learning_rate, settings.pretrain_epochs, settings.pretrain_steps
            ),
            fold(fold(seed_key(seed), int(Stream.DEMONSTRATIONS)), -1),  # no dialogue has this key
        )
        accuracies = {
            f"{name}_accuracy": float(_score(self.plain_agent, chosen.weights, pool)["accuracy"])
            for name, pool in (("validation", validation), ("test", test))
        }
        return chosen.weights, accuracies | {"epoch": int(chosen.epoch)}


def prepare(settings: Settings, agent: Agent, simulator: Simulator) -> Demonstrations:
    """`settings.check` has made sure that the agent can take them."""
    corpus = load(settings, simulator, agent.views)
    if settings.path and (settings.dialogues or 0) > (held := len(corpus.examples.dialogues)):
        raise UserError(f"demos.dialogues={settings.dialogues} is more than the corpus's {held}.")
    return Demonstrations(settings, agent, corpus)
