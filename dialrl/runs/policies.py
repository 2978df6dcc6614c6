"""A policy on a simulator, ready to play: from a checkpoint, or the handcrafted or random one.

JAX is imported only once the files have been read, so that a mistake in one is reported quickly.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dialrl.agents.registry import FIXED_POLICIES, build_agent
from dialrl.backend.runtime import configure_jax
from dialrl.runs import checkpoints
from dialrl.runs.checkpoints import Checkpoint
from dialrl.runs.records import Config, Row
from dialrl.simulators.registry import build_simulator, domain_files, load_domain, restore_domain

if TYPE_CHECKING:
    from dialrl.core import Agent, Simulator
    from dialrl.training.policies import Policy


class LoadedPolicy(NamedTuple):
    config: Config  # that of its training, if it was trained
    simulator: "Simulator"
    agent: "Agent | None"  # None for the handcrafted and random policies
    weights: Any
    seed: int = 0
    dialogues: int = 0  # how many it was trained on

    @property
    def policy(self) -> "Policy":
        from dialrl.training.policies import Handcrafted, Learned, Random

        if self.agent:
            return Learned(self.agent, self.weights)
        return Handcrafted() if self.config["algo"]["name"] == "handcrafted" else Random()

    def test(self, dialogues: int, seed: int) -> tuple[Row, dict[str, int]]:
        """Its scores on a seed's test dialogues, and how many failed for each reason."""
        from dialrl.training.evaluate import evaluate

        outcome = evaluate(self.simulator, self.policy, dialogues, seed)
        scores = {
            "success": outcome.success.mean(dtype=float),
            "reward": outcome.reward.mean(dtype=float),
            "turns": outcome.turns.mean(dtype=float),
            "reward_sd": outcome.reward.std(dtype=float),
            "turns_sd": outcome.turns.std(dtype=float),
        }
        failures = {
            reason: int((outcome.failure == code).sum())
            for code, reason in enumerate(self.simulator.failures)
        }
        return {name: round(float(value), 6) for name, value in scores.items()}, failures


def load_policies(config: Config) -> list[LoadedPolicy]:
    """What a config that inherits from policy.yaml names: one subject, or one for each seed."""
    if not config["checkpoint"]:
        return [load_fixed_policy(config)]
    found = [checkpoints.read(path) for path in checkpoints.locate(Path(config["checkpoint"]))]
    trained, sim = found[0].config, config["sim"]
    if config["domain"] is None and domain_files(sim) == domain_files(trained["sim"]):
        domain = restore_domain(sim, found[0].domain)
    else:
        domain = load_domain(sim, config["domain"] or trained["domain"])
    simulator = _simulator(config, domain)
    return [_trained(checkpoint, config["algo"], simulator) for checkpoint in found]


def load_fixed_policy(config: Config) -> LoadedPolicy:
    simulator = _simulator(config, load_domain(config["sim"], config["domain"]))
    return LoadedPolicy(config, simulator, None, None, config["seed"])


def _simulator(config: Config, domain: Any) -> "Simulator":
    configure_jax()
    return build_simulator(config["sim"], domain, config["noise"])


def _trained(checkpoint: Checkpoint, algo: Config, simulator: "Simulator") -> LoadedPolicy:
    from dialrl.runs.weights import fitted

    agent = None if algo["name"] in FIXED_POLICIES else build_agent(algo, simulator.spec)
    weights = agent and fitted(checkpoint, agent, simulator)
    return LoadedPolicy(
        checkpoint.config, simulator, agent, weights, checkpoint.seed, checkpoint.dialogues
    )
