"""Going away: use dialrl.domains.quantities."""

from dialrl.domains.quantities import read_amount

__all__ = ["read_amount"]
