"""Random draws, compiled programs and devices: every unstable call to JAX is here."""
