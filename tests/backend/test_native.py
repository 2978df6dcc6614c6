import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from dialrl.backend import native


def test_xla_makes_one_kernel_of_a_native_loop(tmp_path, monkeypatch):
    """Without the hint, simulators still run, but many times slower."""
    monkeypatch.setenv("DIALRL_CACHE", str(tmp_path / "cache"))

    def rule(row):
        for step in range(6):
            row = lax.cond(row[step] > 0, lambda x, n=step: x * n + x.max(), jnp.flip, row)
        return row

    def kernels(name, batched):
        lowered = jax.jit(batched).lower(np.zeros((8, 600), np.int32))
        native.compile_once(lowered, {"xla_dump_to": str(tmp_path / name)}, lambda: None)
        return len(list((tmp_path / name).glob("*.o")))

    assert 1 <= kernels("native", native.one_by_one(rule)) <= 2
    assert kernels("plain", jax.vmap(rule)) > 6  # which shows that the count can tell
