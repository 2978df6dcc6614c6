"""Simulated users who talk to a server on loopback, as any client would."""

import http.client
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import jax
import numpy as np

from dialrl.acts import format_act, parse_act
from dialrl.backend.draws import seed_key
from dialrl.commands.serve import configs_of
from dialrl.serve.server import open_server
from dialrl.terminal.arguments import parse
from dialrl.training.lanes import Lanes, Order
from dialrl.training.streams import Stream, dialogue_keys


@contextmanager
def serving(*settings: str) -> Iterator[str]:
    """The URL of `dialrl serve` on a free port and a thread of this process."""
    with open_server(configs_of(parse("serve", "", [*settings, "port=0"]))) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url
        finally:
            server.uvicorn.should_exit = True
            thread.join()


class Client:
    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        self._connection.request(
            "POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {answer}")
        return answer


def talk(url: str, simulator: Any, count: int, seed: int, width: int = 50) -> dict[str, bool]:
    """Each dialogue's id, and whether its user got what they wanted. None is a test dialogue."""
    client, lanes, successes = Client(url), Lanes(simulator, width), {}
    keys = dialogue_keys(seed_key(seed), Stream.DEMONSTRATIONS, np.arange(count))
    for batch in keys.reshape(-1, width, 2):
        ids = [client.post("/dialogues", {})["id"] for _ in batch]
        report = lanes.report(lanes.open(batch))
        while not report.done.all():
            states, replies = lanes.layout.unpack(lanes.rows()).state, {}
            leaves, structure = jax.tree.flatten(states)
            for lane in np.flatnonzero(~report.done):
                state = structure.unflatten(leaf[lane] for leaf in leaves)
                heard = [(format_act(act), p) for act, p in simulator.heard_in_words(state)]
                answer = client.post(f"/dialogues/{ids[lane]}/turns", {"acts": heard})
                replies[lane] = simulator.act_from_words(state.tracker, parse_act(answer["act"]))
            lanes.orders[:] = Order.RESOLVE  # which leaves a finished dialogue as it is
            lanes.say(replies)
            report = lanes.report(lanes.step())
        successes |= dict(zip(ids, report.outcome.success.tolist(), strict=True))
    return successes
