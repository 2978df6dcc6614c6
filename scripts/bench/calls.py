"""python -m scripts.bench.calls NAME: time a use of the Python API."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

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


if __name__ == "__main__":
    {"train": train, "environments": environments, "functions": functions}[sys.argv[1]]()
