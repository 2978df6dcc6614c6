"""The built-in agents, by the name that configs and checkpoints use, as MODULE:CLASS."""

from dialrl.registry import FIXED_POLICIES, build_agent  # noqa: F401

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
