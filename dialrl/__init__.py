"""Task-oriented dialogue policies, trained by reinforcement learning in one compiled program."""

__version__ = "0.2.0"
