"""Agents by the name that configs and checkpoints use. Importing this does not import JAX."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from dialrl.errors import UserError

if TYPE_CHECKING:
    from dialrl.core import Agent, Spec

AGENTS = {
    "tracer": "actor_critic:ActorCritic",
    "a2c": "actor_critic:ActorCritic",
    "a2c_er": "actor_critic:ActorCritic",
    "enacer": "enacer:Enacer",
    "acer": "acer:Acer",
    "dqn": "dqn:DQN",
    "ddqn": "dqn:DQN",
    "gpsarsa": "gpsarsa:GPSarsa",
    "drqn": "drqn:DRQN",
    "hybrid": "hybrid:Hybrid",
    "slotq": "slotq:SlotQ",
}
FIXED_POLICIES = ("handcrafted", "random")


def build_agent(algo: dict[str, Any], spec: "Spec") -> "Agent":
    """`algo` is that section of a config."""
    name = algo["name"]
    if name not in AGENTS:
        raise UserError(f"No agent is registered as {name}. Upgrade dialrl, or register it.")
    keys = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in algo.items()
        if key != "name"
    }
    agent = resolve_name(f"dialrl.agents.{AGENTS[name]}")(spec=spec, **keys)
    offered = [view.name for view in spec.views]
    if missing := [view for view in agent.views if view not in offered]:
        raise UserError(
            f"algo={name} cannot run on this simulator: it reads the view {missing[0]}, and the "
            f"simulator offers only {', '.join(offered)}. Choose another algo= or sim=."
        )
    return agent
