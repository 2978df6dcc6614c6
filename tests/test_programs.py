import os

import jax.numpy as jnp
import numpy as np
import pytest

from dialrl.backend import caches
from dialrl.backend.programs import cached_jit
from dialrl.core import PyTreeNode, static
from dialrl.domains.domain import Domain

traced = []


def scaled(pair, *, factor=2):
    traced.append(factor)
    return {"sum": factor * (pair[0] + pair[1])}


def in_new_process(size=3, **static):
    """A new `cached_jit` remembers nothing but what is on disk."""
    return cached_jit(scaled)((np.ones(size), 1.0), **static)["sum"].tolist()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "DIALRL_CACHE": str(tmp_path)})
    caches.note_sources()
    traced.clear()
    return tmp_path / "traced"


def test_a_program_is_traced_once_for_each_shape_and_static_value():
    for _ in range(2):
        assert in_new_process() == [4, 4, 4]
        assert in_new_process(size=1) == [4]
        assert in_new_process(factor=5) == [10, 10, 10]
    assert traced == [2, 2, 5]


class Shop(PyTreeNode):
    domain: Domain = static()


def last_cell_length(shop):
    return jnp.int32(len(shop.domain.cells["name"][-1]))


def test_every_cell_of_a_static_domain_names_the_trace():
    """Traces are named by `repr`, so a shorter one would let an edited table use a stale trace."""
    for last in ("a", "abc"):
        domain = Domain("shop", "item", ("name",), {}, (), {"name": (*"x" * 5000, last)})
        assert cached_jit(last_cell_length)(Shop(domain)) == len(last)


def test_changed_sources_are_traced_again(monkeypatch):
    in_new_process()
    monkeypatch.setattr(caches, "_digest_of_sources", lambda: "edited")
    caches.note_sources()
    in_new_process()
    assert len(traced) == 2


def test_nothing_is_kept_if_the_sources_change_under_a_process(folder, monkeypatch):
    monkeypatch.setattr(caches, "_digest_of_sources", lambda: "edited")
    assert in_new_process() == [4, 4, 4]
    assert not folder.exists()


def test_a_damaged_trace_is_made_again(folder):
    in_new_process()
    (file,) = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert in_new_process() == in_new_process() == [4, 4, 4]
    assert len(traced) == 2


def test_an_unwritable_cache_costs_only_time(folder):
    folder.touch()
    assert in_new_process() == in_new_process() == [4, 4, 4]
    assert len(traced) == 2


def test_arguments_from_the_host_and_from_a_program_share_one_compilation(compilations):
    double = cached_jit(lambda x: 2 * x)
    assert double(double(np.ones(3, np.float32))).tolist() == [4, 4, 4]
    assert len(compilations) == 1
