"""Simulated users and trackers. They know nothing of agents."""
