"""Real users talk to policies over HTTP, and rate them."""
