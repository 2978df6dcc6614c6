"""The built-in agents, by the name that configs and checkpoints use, as MODULE:CLASS."""

AGENTS = {
    "tracer": "tracer:TRACER",
    "a2c": "a2c:A2C",
    "a2c_er": "a2c:A2CER",
    "enacer": "enacer:ENACER",
    "acer": "acer:ACER",
    "ppo": "ppo:PPO",
    "dqn": "dqn:DQN",
    "ddqn": "dqn:DQN",
    "gpsarsa": "gpsarsa:GPSarsa",
    "drqn": "drqn:DRQN",
    "hybrid": "hybrid:Hybrid",
    "slotq": "slotq:SlotQ",
}
