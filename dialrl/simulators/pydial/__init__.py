"""PyDial's benchmark environment (Ultes et al., 2017; Casanueva et al., 2017)."""
