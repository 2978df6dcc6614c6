"""A run's files may come from anyone. Reading them gives a result or a plain message."""

import copy
import json
import os
import random
import shutil
import zlib

import msgpack
import pytest
import yaml
import zstandard
from flax import serialization

from dialrl.config.compose import compose
from dialrl.errors import UserError
from dialrl.runs import checkpoints
from dialrl.runs.evaluate import score
from dialrl.runs.records import read_run
from tests.runs.test_formats import STORED

ROUNDS = int(os.environ.get("DIALRL_FUZZ_ROUNDS", 1))  # more make a longer search
ESCAPE = "\x1b]0;owned\x07\x1b[2J"
JUNK = [
    None,
    True,
    -1,
    0,
    86.7,
    2**31,
    2**63 - 1,
    1e308,
    float("nan"),
    "",
    ESCAPE,
    "${oc.env:HOME}",
]
JUNK += [
    "../..",
    "/dev/zero",
    [],
    [[]],
    [ESCAPE],
    [-1, 2],
    {},
    {ESCAPE: 1},
    {"_target_": "os.abort"},
]
LAST = "checkpoints/seed0-last.msgpack"


@pytest.fixture
def run(small_run, tmp_path):
    return shutil.copytree(small_run, tmp_path / "run")


def mutated(tree, rng):
    """A copy with one value, at any depth, replaced by junk or removed."""
    tree = copy.deepcopy(tree)
    parent = tree
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.15:
            break
        parent = parent[key]
    if rng.random() < 0.15:
        del parent[key]
    else:
        parent[key] = rng.choice(JUNK)
    return tree


def repack(path, change):
    """Change a msgpack file's content, and give it the right checksum."""
    outer = msgpack.unpackb(path.read_bytes())
    body = msgpack.packb(change(msgpack.unpackb(outer["content"])))
    path.write_bytes(msgpack.packb(outer | {"content": body, "crc32": zlib.crc32(body)}))


def assert_plain(finished):
    assert "\x1b" not in finished.out + finished.err
    assert finished.status == 0 or 1 <= len(finished.err.splitlines()) <= 2, finished.err


@pytest.mark.parametrize("source", [None, "format1_ddqn", "format1_eval_repeated"])
def test_no_change_to_a_result_gives_a_traceback_or_an_escape(small_run, tmp_path, source):
    run = shutil.copytree(STORED / source if source else small_run, tmp_path / "run")
    rng, refused, tries = random.Random(0), 0, 60 * ROUNDS
    changes = {
        "summary.json": lambda text: json.dumps(mutated(json.loads(text), rng)),
        "config.yaml": lambda text: json.dumps(mutated(yaml.load(text, yaml.CSafeLoader), rng)),
        "metrics.csv": lambda text: ",".join(map(str, mutated(text.split(","), rng))),
    }
    for name, change in changes.items():
        whole = (run / name).read_text()
        for _ in range(tries):
            (run / name).write_text(change(whole))
            try:
                _, *content = read_run(run)
                assert "\\u001b" not in json.dumps(content, allow_nan=False)
                assert all(0 <= row["success"] <= 1 for row in content[1])
            except UserError as error:
                assert str(error).isprintable()  # noqa: PT017
                refused += 1
        (run / name).write_text(whole)
    assert tries < refused < 3 * tries


def test_no_change_to_a_checkpoint_gives_a_traceback_or_an_escape(dialrl, run):
    rng, whole, statuses = random.Random(0), (run / LAST).read_bytes(), set()
    for _ in range(25 * ROUNDS):
        repack(run / LAST, lambda content: mutated(content, rng))
        assert_plain(finished := dialrl("eval", f"checkpoint={run / LAST}", "dialogues=4"))
        statuses.add(finished.status)
        (run / LAST).write_bytes(whole)
    assert statuses == {0, 1}


@pytest.mark.parametrize("name", ["resume/setup.msgpack", "resume/seed1.msgpack"])
def test_no_change_to_a_resume_file_gives_a_traceback_or_an_escape(
    dialrl, small_run, tmp_path, name
):
    rng, refused = random.Random(0), 0
    for number in range(10 * ROUNDS):
        run = shutil.copytree(small_run, tmp_path / str(number))
        repack(run / name, lambda content: mutated(content, rng))
        assert_plain(finished := dialrl("train", f"resume={run}", "train.dialogues=210", "cores=1"))
        refused += finished.status
        shutil.rmtree(run)
    assert refused
    assert not any(tmp_path.iterdir())


def replace(name, old, new):
    return lambda run: (run / name).write_text((run / name).read_text().replace(old, new, 1))


def write(name, text):
    return lambda run: (run / name).write_text(text)


def pipe(name):
    return lambda run: [(run / name).unlink(), os.mkfifo(run / name)]


def last_success(value):
    def spoil(run):
        *lines, last = (run / "metrics.csv").read_text().splitlines()
        seed, dialogues, _, rest = last.split(",", 3)
        (run / "metrics.csv").write_text(
            "\n".join([*lines, f"{seed},{dialogues},{value},{rest}\n"])
        )

    return spoil


ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (last_success(86.7), "a success of 86.7 is not between 0 and 1"),
        (last_success(0.867), "seed 1 has success 0.867, and .* in summary.json"),
        (replace("metrics.csv", "\n1,200", "\n1,100"), "lacks the run's last test"),
        (replace("metrics.csv", "\n1,100", "\n1,0"), "holds a test twice"),
        (replace("metrics.csv", "\n1,100", "\n7,100"), "seed 7 is not among"),
        (replace("summary.json", '"turns": ', '"turns": 1'), "its turns is .*, but its tests give"),
        (replace("summary.json", '"wall_seconds"', '"wall_seconds": null, "x"'), "wall_seconds"),
        (write("summary.json", "[" * 100_000), "nested too deeply"),
        (write("config.yaml", "[" * 100_000), "nest"),
        (write("config.yaml", ALIASES), "too many values"),
        (replace("config.yaml", "algo:\n", "algo:\n  _target_: os.abort\n"), "_target_"),
        *((pipe(name), "not a plain file") for name in ("summary.json", "metrics.csv")),
        (pipe("config.yaml"), "not a plain file"),
    ],
)
def test_a_spoilt_result_is_refused_with_the_cause(run, spoil, cause):
    spoil(run)
    with pytest.raises(UserError, match=cause):
        read_run(run)


def false_array(dtype):
    header = msgpack.packb(((2**40,), dtype, b"1234"))
    return msgpack.packb({"kernel": msgpack.ExtType(1, header)})


@pytest.mark.parametrize(
    "weights",
    [b"junk", b"", b"\x91" * 900 + b"\x01", false_array("float32"), false_array("O")],
    ids=["junk", "empty", "deep", "huge", "objects"],
)
def test_junk_weights_with_a_right_checksum_are_refused(run, weights):
    repack(run / LAST, lambda content: content | {"weights": weights})
    with pytest.raises(UserError, match="weights cannot be read"):
        score(compose("eval", {"checkpoint": run / LAST}))


def test_no_change_to_the_weights_gives_a_traceback(dialrl, run):
    rng, checkpoint = random.Random(0), checkpoints.read(run / LAST)
    for _ in range(5 * ROUNDS):
        weights = mutated(serialization.msgpack_restore(checkpoint.weights), rng)
        packed = serialization.msgpack_serialize(weights)
        checkpoints.write(run / LAST, checkpoint._replace(weights=packed))
        assert_plain(finished := dialrl("eval", f"checkpoint={run / LAST}", "dialogues=4"))
        assert "weights" in finished.err


def test_a_checkpoint_that_is_a_pipe_is_refused(run):
    pipe(LAST)(run)
    with pytest.raises(UserError, match="not a plain file"):
        checkpoints.first(run)


def test_a_saved_state_is_never_unpacked_beyond_its_size(dialrl, run):
    packer = zstandard.ZstdCompressor(level=1).compressobj(size=2**29)
    bomb = b"".join(packer.compress(bytes(2**20)) for _ in range(2**9)) + packer.flush()
    repack(run / "resume/seed0.msgpack", lambda old: old | {"leaves": [bomb] * len(old["leaves"])})
    assert "does not fit this agent" in dialrl("train", f"resume={run}", "train.dialogues=210").err


@pytest.mark.parametrize("name", ["checkpoints", "resume", "tensorboard", ".lock", "metrics.csv"])
def test_resuming_writes_nothing_through_a_link(dialrl, run, tmp_path, name):
    outside = tmp_path / "outside"
    if (run / name).exists():
        (run / name).rename(outside)
    (run / name).symlink_to(outside)
    before = {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert "is a link" in dialrl("train", f"resume={run}", "train.dialogues=210").err
    assert {path: path.lstat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_inspecting_writes_nothing_through_a_link(dialrl, run, tmp_path):
    (tmp_path / "outside").mkdir()
    (run / "inspect").symlink_to(tmp_path / "outside")
    assert "is a link" in dialrl("inspect", f"checkpoint={run}").err
    assert not any((tmp_path / "outside").iterdir())


def test_a_checkpoint_holds_no_path_of_its_machine(run, tmp_path):
    checkpoint = checkpoints.read(run / LAST)
    config = checkpoint.config | {key: f"{tmp_path}/{key}" for key in ("domain", "init", "out")}
    config["sim"]["kb"] = config["demos"]["path"] = f"{tmp_path}/file"
    checkpoints.write(run / LAST, checkpoint._replace(config=config))
    for file in run.glob("checkpoints/*"):
        assert os.fsencode(tmp_path.parent) not in file.read_bytes()
