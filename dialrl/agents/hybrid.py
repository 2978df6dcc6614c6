"""The hybrid model: DRQN whose tracker also learns to predict the user's next turn.

From "Hybrid Supervised Reinforced Model for Dialogue Systems". A supervised step and a Q-learning
step alternate, and both train the tracker.
"""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from dialrl.agents import losses
from dialrl.agents.drqn import DRQN, TRACKER_LAYERS, Objective
from dialrl.agents.parts.networks import Network, dense, new_layer
from dialrl.agents.parts.recurrent import Memory
from dialrl.agents.parts.replay import Windows
from dialrl.backend.draws import Draws
from dialrl.core import static
from dialrl.errors import UserError

_USER_BLOCKS = ("user_act", "user_informs", "user_requests")

# Most slots are absent from most turns. Heads that start at even odds saturate the hidden state to
# use it as a bias, and Q-learning then stalls.
_RARE = -4.0


class Hybrid(DRQN, kw_only=True):
    """DRQN with supervised heads. conf/algo/hybrid.yaml has its keys."""

    supervised_rate: float
    head_rate: float
    predict: str = static()
    predict_from_action: bool = static()

    @property
    def heads(self) -> dict[str, tuple[str, slice]]:
        """The view, and the part of it, that each supervised head predicts."""
        if self.predict == "current_slots":
            (size,) = self.spec.view("current_slots").shape
            return {"current_slots": ("current_slots", slice(0, size))}
        return {name: ("turn", self.spec.view("turn").block(name)) for name in _USER_BLOCKS}

    @property
    def views(self) -> tuple[str, ...]:
        predicted = "turn" if self.predict == "next_turn" else "current_slots"
        return tuple(dict.fromkeys((*super().views, predicted)))

    def check(self) -> None:
        super().check()
        blocks = [block.name for block in self.spec.view("turn").blocks]
        if self.predict == "next_turn" and not set(_USER_BLOCKS) <= set(blocks):
            raise UserError(
                f"algo=hybrid predicts the blocks {', '.join(_USER_BLOCKS)} of the view turn, and "
                "this simulator does not have them all. Use algo=drqn."
            )

    @property
    def objectives(self) -> dict[str, Objective]:
        rates = dict.fromkeys(TRACKER_LAYERS, self.supervised_rate)
        rates |= dict.fromkeys(self.heads, self.head_rate)
        return {"supervised_loss": Objective(self.supervised_loss, rates), **super().objectives}

    def new_weights(self, draws: Draws) -> Network:
        inputs = self.units + self.spec.actions * self.predict_from_action
        weights = super().new_weights(draws)
        for name, (_, part) in self.heads.items():
            head = new_layer(draws, inputs, part.stop - part.start, scale=0.1)
            weights[name] = head | {"bias": head["bias"] + _RARE}
        return weights

    def supervised_loss(
        self, weights: Network, memory: Memory, batch: Windows, next_q_target: Array
    ) -> Float[Array, ""]:
        """Cross-entropy with the next turn as heard, or with the slots that are filled now."""
        now = jax.tree.map(lambda view: view[:-1], batch.views)
        features = self.layer.unroll(weights, memory, now)["hidden"]
        if self.predict_from_action:
            action = jax.nn.one_hot(batch.action, self.spec.actions)
            features = jnp.concatenate([features, action], -1)

        ahead = self.predict == "next_turn"
        total = jnp.zeros(batch.action.shape)
        for name, (view, part) in self.heads.items():
            logits = dense(weights[name], features)
            truth = (batch.views[view][1:] if ahead else now[view])[..., part]
            if name == "user_act":
                total += optax.softmax_cross_entropy(logits, truth)
            else:
                total += (jax.nn.softplus(logits) - truth * logits).sum(-1)  # binary cross-entropy
        return losses.mean_where(batch.continued if ahead else batch.mask, total)
