"""python -m scripts.bench.calls NAME: time a use of the Python API."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dialrl import api

TASK = {"sim": "env3", "domain": "SFRestaurants"}


def train() -> None:
    with tempfile.TemporaryDirectory() as folder:
        api.train(algo="tracer", noise=0.15, out=f"{folder}/run")


def _rate(work: Callable[[int], int], size: int) -> float:
    """A second, once its programs are loaded."""
    work(1)
    began = time.process_time()
    return work(size) / (time.process_time() - began)


def environments() -> None:
    import gymnasium

    import dialrl.gym  # noqa: F401

    one = gymnasium.make("dialrl/PyDial-v0", **TASK)
    many = gymnasium.make_vec("dialrl/PyDial-v0", num_envs=256, **TASK)

    def steps(env: gymnasium.Env, count: int) -> int:
        _, info = env.reset(seed=0)
        for _ in range(count):
            *_, terminated, truncated, info = env.step(info["action_mask"].argmax(axis=-1))
            if env is one and (terminated or truncated):
                _, info = env.reset()
        return count * getattr(env, "num_envs", 1)

    is_native = not hasattr(many, "envs")
    rates = _rate(partial(steps, one), 3000), _rate(partial(steps, many), 400 if is_native else 10)
    print("steps a second: {:,.0f} in one, {:,.0f} in 256".format(*rates))


def functions() -> None:
    def plain(observation: object) -> str:
        return (legal := observation.legal)[observation.turn % len(legal)]

    def turns(policy: Callable, dialogues: int) -> int:
        return api.evaluate(TASK, policy=policy, dialogues=dialogues)["replies"]["turns"]

    batched = api.batched(lambda observations: list(map(plain, observations)))
    rates = _rate(partial(turns, plain), 1500), _rate(partial(turns, batched), 15_000)
    print("turns a second: {:,.0f} plain, {:,.0f} batched".format(*rates))


def multiwoz() -> None:
    """Whole dialogues with their goals, and every observation and mask handed to the host."""
    from dialrl.backend.runtime import configure_jax
    from dialrl.simulators.multiwoz.simulator import MultiWOZ
    from dialrl.simulators.multiwoz.source import DOMAINS, REAL
    from dialrl.training.evaluate import play_tests
    from dialrl.training.lanes import WIDTH, Lanes, Player
    from dialrl.training.policies import Handcrafted

    configure_jax()
    lanes = Lanes(MultiWOZ.build(DOMAINS.load(REAL), noise=0.0), WIDTH)
    player = Player(lanes, Handcrafted(), views=("belief",))

    def steps(dialogues: int) -> int:
        return play_tests(lanes, lambda *_: player.decide(), dialogues, seed=0).turns.sum()

    originals = json.loads(Path(__file__).with_name("originals.json").read_text())
    rate, theirs = _rate(steps, 200_000), originals["decisions_per_cpu_second"]["multiwoz_rule"]
    print(f"steps a second: {rate:,.0f}, {rate / theirs:,.0f}x the original")


if __name__ == "__main__":
    {call.__name__: call for call in (train, environments, functions, multiwoz)}[sys.argv[1]]()
