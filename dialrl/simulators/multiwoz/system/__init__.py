"""The system: the tracker, its observation, and the acts that actions stand for."""
