"""From what was typed to a checked config: a plain dict. Nothing here imports JAX."""
