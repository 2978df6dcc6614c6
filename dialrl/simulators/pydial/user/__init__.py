"""The agenda-based user, and the errors with which the system hears them."""
