"""The simulated user: goals, the agenda, and what is said in reply."""
