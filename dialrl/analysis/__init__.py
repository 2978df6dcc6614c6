"""Reports, plots and probes of what a policy has learned."""
