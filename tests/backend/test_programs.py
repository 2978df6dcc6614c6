"""No cache changes a result, and each has a limit."""

import importlib
import os
import subprocess
import sys
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dialrl import registry
from dialrl.agents import losses
from dialrl.agents.registry import AGENTS
from dialrl.backend import draws, native, programs
from dialrl.backend.caches import Cache
from dialrl.backend.fingerprints import cache_key, outside_code
from dialrl.backend.programs import cached_jit
from dialrl.backend.runtime import configure_jax
from dialrl.config.compose import compose
from dialrl.core import PyTreeNode, static
from dialrl.domains.domain import Domain
from dialrl.training import loop
from dialrl.training.evaluate import evaluate

KEY = np.array([1, 2], np.uint32)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALRL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def traces(monkeypatch):
    """One entry for each program that is traced."""
    seen, compile_once = [], native.compile_once
    monkeypatch.setattr(native, "compile_once", lambda *a: (seen.append(1), compile_once(*a))[1])
    return seen


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a user's modules, and imports the first of them as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = set(sys.modules)

    def forget():
        for name in [name for name in set(sys.modules) - before if name.startswith("my_")]:
            del sys.modules[name]

    def write(**sources):
        forget()
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(next(iter(sources)))

    yield write
    forget()


def folded(number=3):
    """With nothing but what is on disk, as in a new process."""
    with mock.patch.object(programs, "_programs", {}):
        return cached_jit(draws.fold)(KEY, number).tolist()


def test_our_own_program_is_traced_once_for_each_type_of_argument(traces):
    assert folded() == folded() == draws.fold(KEY, 3).tolist() != folded(4)
    assert len(traces) == 1
    assert folded(np.int16(3)) == folded()
    assert len(traces) == 2


def test_a_users_program_is_traced_in_every_run_but_compiled_once(traces, compilations):
    double = cached_jit(lambda x: 2 * x)
    for _ in range(2):
        configure_jax()
        assert double(double(np.ones(3, np.float32))).tolist() == [4, 4, 4]
    assert (len(traces), len(compilations)) == (2, 1)


def test_programs_that_differ_only_in_what_they_ignore_are_kept_apart():
    assert cached_jit(lambda x, y: -x)(1, 2) == -1
    assert cached_jit(lambda x, y: -y)(1, 2) == -2
    assert cached_jit(lambda x, y: -y)([0, 1], 3) == -3


@pytest.mark.parametrize("sim", ["pydial", "tcbot"])
def test_built_in_parts_hold_no_outside_code(sim):
    config = compose("train", {"sim": sim, "algo": "dqn"})
    domain = registry.load_domain(config["sim"], config["domain"])
    simulator = registry.build_simulator(config["sim"], domain, 0.0)
    agents = [registry.agent_class({"name": name}) for name in AGENTS]
    assert cache_key(loop.advance, evaluate, simulator, agents)
    assert outside_code(type(simulator), *agents) == {}


HELPERS = {
    "function": "from my_helper import factor\ndef f(x): return x * factor()",
    "module": "import my_helper\ndef f(x): return x * my_helper.factor()",
    "constant": "from my_helper import FACTOR\ndef f(x): return x * FACTOR",
    "lazy": "def f(x):\n    from my_helper import factor\n    return x * factor()",
    "method": "import my_helper\ndef f(x): return x * my_helper.Factors().factor",
}
HELPER = """
FACTOR = {}
def factor(): return FACTOR
class Factors:
    @property
    def factor(self): return factor()
"""


@pytest.mark.parametrize("source", HELPERS.values(), ids=HELPERS)
def test_an_edited_helper_takes_effect_and_changes_the_digest(project, source):
    results, digests = [], []
    for helper in (HELPER.format(2), HELPER.format(5), f"# A comment.\n{HELPER.format(2)}"):
        function = project(my_agent=source, my_helper=helper).f
        digests.append(outside_code(function))
        results.append(int(cached_jit(function)(1)))
    assert results == [2, 5, 2]
    assert digests[0] == digests[2] != digests[1]


def test_an_edited_data_file_takes_effect_in_the_same_process(tmp_path):
    inner = jax.jit(lambda x: x * int((tmp_path / "factor").read_text()))
    program = cached_jit(lambda x: inner(x))
    for factor in (2, 5):
        (tmp_path / "factor").write_text(str(factor))
        configure_jax()
        assert program(1) == factor


@pytest.mark.parametrize(("name", "patch"), [("_GOLDEN_RATIO", 7), ("mix", lambda bits: bits)])
def test_a_patch_to_dialrl_takes_effect_and_leaves_no_trace(monkeypatch, name, patch):
    program = cached_jit(draws.fold)
    before = program(KEY, 3).tolist()
    with monkeypatch.context() as patched:
        patched.setattr(draws, name, patch)
        configure_jax()
        assert program(KEY, 3).tolist() == folded() == draws.fold(KEY, 3).tolist() != before
    configure_jax()
    assert program(KEY, 3).tolist() == folded() == before


def test_a_patch_to_a_library_is_a_users_code(monkeypatch):
    assert cache_key(losses.log_policy)
    assert outside_code(losses.log_policy) == {}
    monkeypatch.setattr(jax.nn, "log_softmax", lambda x: x)
    assert cache_key(losses.log_policy) is None
    assert list(outside_code(losses.log_policy)) == [__name__]


def test_any_object_of_a_users_has_a_steady_digest():
    class Touchy:
        def __getattr__(self, name):
            raise RuntimeError(name)

    def digest(word):
        held = Touchy(), np.array([[word]], object), np.random.default_rng()
        return outside_code(lambda: held)

    assert digest("a" * 99) == digest("".join("a" * 99)) != digest("b")


def test_a_partials_arguments_and_an_objects_attributes_are_in_its_digest():
    class Linear:
        def __init__(self, weight):
            self.weights = np.array([weight])

        def __call__(self, x, bias=0):
            return x * self.weights + bias

    for make in (Linear, lambda n: Linear(n).__call__, lambda n: partial(Linear(0), bias=n)):
        assert outside_code(make(1)) == outside_code(make(1)) != outside_code(make(2))


class Shop(PyTreeNode):
    domain: Domain = static()


def test_every_cell_of_a_static_domain_is_in_the_key():
    domains = [
        Domain("shop", "item", ("name",), {}, (), {"name": (*"x" * 5000, last)}) for last in "aba"
    ]
    assert cache_key(domains[0]) == cache_key(domains[2]) != cache_key(domains[1])
    assert cache_key(jax.tree.structure(Shop(domains[0]))) is None  # the class is a user's


@pytest.mark.parametrize("kind", ["traced", "compiled"])
@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + b"?", lambda b: b""])
def test_a_damaged_entry_is_replaced(cache, traces, kind, damage):
    expected = folded()
    (file,) = (cache / kind).iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert folded() == folded() == expected
    assert len(traces) == 2


def test_stored_code_that_calls_lapack_runs_in_a_process_that_never_lowered_it(tmp_path):
    lowered = jax.jit(jnp.linalg.inv).lower(np.eye(2, dtype=np.float32))
    (tmp_path / "code").write_bytes(native.compile_once(lowered, {}, lambda: None)[1])
    program = (
        "import jax, numpy; from dialrl.backend import native;"
        "invert = native.load(open('code', 'rb').read(), jax.devices()[0]);"
        "print(invert(numpy.float32([[2, 0], [0, 4]])).trace())"
    )
    said = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert float(said) == 0.75


def test_a_users_program_can_print(capsys):
    assert cached_jit(lambda x: (jax.debug.print("x is {}", x), x + 1)[1])(4) == 5
    assert capsys.readouterr().out == "x is 4\n"


def test_what_plain_jit_compiles_is_kept_in_the_same_store(cache, request):
    usual = jax.config.jax_compilation_cache_dir
    request.addfinalizer(lambda: jax.config.update("jax_compilation_cache_dir", usual))
    jax.config.update("jax_compilation_cache_dir", str(cache / "compiled"))

    def run():
        return jax.jit(lambda x: jnp.cos(x) + 17)(np.float32(0)).item()

    assert run() == 18
    (file,) = (cache / "compiled").iterdir()
    file.write_bytes(file.read_bytes()[:100])
    assert run() == 18
    assert native.COMPILED.get(file.name)


def test_an_unwritable_cache_costs_only_time(cache, traces):
    cache.touch()
    assert folded() == folded()
    assert len(traces) == 2


def test_the_least_recently_used_entries_make_room(cache):
    small = Cache("small", megabytes=1)
    for age, key in enumerate("abc"):
        small.put(key, bytes(300_000))
        os.utime(cache / "small" / key, (age, age))
    assert small.get("a")
    small.put("d", bytes(300_000))
    small.put("too large", bytes(2_000_000))
    assert [key for key in [*"abcd", "too large"] if small.get(key)] == ["a", "c", "d"]


def test_programs_keep_to_32_bits_where_jax_is_set_to_64():
    with jax.enable_x64(True):
        result = cached_jit(lambda x, y: x * y + jnp.ones(2))(np.ones(2), 2.0)
    assert (result.dtype, result.tolist()) == (np.float32, [3, 3])


def test_a_deeply_nested_value_has_a_key_that_tells_it_from_others():
    """Quoted afresh at each level, its description would have 2 ** 60 characters."""
    keys = set()
    for value in ("it's", "its"):
        for _ in range(60):
            value = (value, ())
        keys.add(cache_key(value))
    assert len(keys - {None}) == 2
