"""A run: training and scoring from a checked config, and the folder that records it."""
