"""Hydra configs, installed as `dialrl.conf`."""
