import pickle

import jax
import msgpack
import pytest

from dialrl.backend.draws import seed_key
from dialrl.config.compose import compose
from dialrl.domains.catalogue import load_domain
from dialrl.domains.domain import Domain
from dialrl.errors import UserError
from dialrl.registry import build_agent
from dialrl.runs import checkpoints
from dialrl.runs.policies import load_policies, load_simulator


def open_checkpoint(path):
    return load_policies(compose("eval", {"checkpoint": path}))[0]


def later_version(content):
    return msgpack.packb(msgpack.unpackb(content) | {"version": 99})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[: len(content) // 2], "cut short or damaged"),
        (lambda content: content[:5], "cut short or damaged"),
        (lambda content: b"", "cut short or damaged"),
        (lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:], "damaged"),
        (lambda content: pickle.dumps({"weights": 1}), "not a dialrl checkpoint"),
        (lambda content: msgpack.packb({"params": [1.0]}), "not a dialrl checkpoint"),
        (later_version, "later release"),
    ],
)
def test_a_spoilt_file_is_refused_with_the_cause(small_run, tmp_path, spoil, cause):
    (tmp_path / "file").write_bytes(spoil(checkpoints.locate(small_run)[0].read_bytes()))
    with pytest.raises(UserError, match=cause):
        open_checkpoint(tmp_path / "file")


def test_weights_of_the_wrong_shape_are_refused(small_run, tmp_path):
    checkpoint = checkpoints.first(small_run)
    checkpoint.config["algo"]["hidden"] = [9]
    checkpoints.write(tmp_path / "file", checkpoint)
    with pytest.raises(UserError, match=r"wrong shape.*\b8\b.* there.*\b9\b"):
        open_checkpoint(tmp_path / "file")


def test_snapshots_come_in_training_order_and_end_with_the_last(small_run):
    found = [checkpoints.read(path) for path in checkpoints.snapshots(small_run, seed=1)]
    assert [(each.seed, each.dialogues) for each in found] == [(1, 0), (1, 100), (1, 200)]


@pytest.mark.parametrize("domain", ["restaurants", None])
def test_a_checkpoint_is_refused_by_the_other_simulator(small_run, domain):
    with pytest.raises(UserError, match="trained on sim=tcbot"):
        load_policies(compose("eval", {"checkpoint": small_run, "sim": "pydial", "domain": domain}))


def untrained(algo, domain, path):
    """A checkpoint that claims to come from `domain`, which has the sizes of the built-in one."""
    config = compose("train", {"algo": algo})
    agent = build_agent(config["algo"], load_simulator(config, domain).spec)
    shapes = jax.eval_shape(lambda: agent.weights(agent.init(seed_key(0))))
    zeros = checkpoints.pack_weights(
        jax.tree.map(lambda x: jax.numpy.zeros(x.shape, x.dtype), shapes)
    )
    checkpoints.write(path, checkpoints.Checkpoint(config, domain.to_plain(), 0, 0, zeros))
    return compose("eval", {"checkpoint": path, "domain": "restaurants"})


def test_only_value_blind_weights_carry_over_to_a_domain_of_the_same_sizes(tmp_path):
    plain = load_domain("restaurants").to_plain()
    plain["informable"]["food"].reverse()
    other = Domain.from_plain(plain)
    with pytest.raises(UserError, match="algo=dqn has weights for the slots and values"):
        load_policies(untrained("dqn", other, tmp_path / "dqn"))
    (loaded,) = load_policies(untrained("slotq", other, tmp_path / "slotq"))
    assert loaded.simulator.domain == load_domain("restaurants")
