"""From checked configs to a running server. JAX is imported only once the files have been read."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn

from dialrl.demos.store import Store
from dialrl.errors import UserError
from dialrl.runs.policies import LoadedPolicy, fixed_policy, load_policies
from dialrl.runs.records import Config
from dialrl.serve.guard import is_loopback

_LOOPBACK_RATE, _OTHER_RATE = 2000, 50


class Server(NamedTuple):
    """It listens already, and answers once `run` is called."""

    url: str
    token: str | None
    uvicorn: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        """Until a signal comes, or `uvicorn.should_exit` is set."""
        self.uvicorn.run([self.listener])


@contextmanager
def open_server(configs: dict[str, Config]) -> Iterator[Server]:
    """`configs` has one for each policy, by its name. They agree on the server's own keys."""
    config = next(iter(configs.values()))
    host, token, path = config["host"], _token(config), Path(config["store"])
    if path.exists() and (path.is_dir() or path.stat().st_size):
        with Store(path):  # a wrong file is refused before the slow part
            pass
    with _listen(host, config["port"]) as listener:
        policies = _load(configs)
        from dialrl.serve.app import create_app
        from dialrl.serve.service import Arm, Service, check_arms

        arms = [Arm(name, *policies[name]) for name in configs]
        check_arms(arms, config["explore"])
        with Store(path, writing=True) as store:
            rate = config["rate"] or (_LOOPBACK_RATE if is_loopback(host) else _OTHER_RATE)
            settings = uvicorn.Config(
                create_app(Service(arms, store, config), token, rate),
                log_config=None,
                log_level="error",
                access_log=False,  # which would show ids
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_keep_alive=60,
                timeout_graceful_shutdown=2,
            )
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            yield Server(url, token, uvicorn.Server(settings), listener)


def _load(configs: dict[str, Config]) -> dict[str, tuple[LoadedPolicy, Config]]:
    """A fixed policy plays on the first trained one's table, and knows its synonyms."""
    found: dict[str, tuple[LoadedPolicy, Config]] = {}
    for name, config in sorted(configs.items(), key=lambda each: not each[1]["checkpoint"]):
        if config["checkpoint"] or not found:
            found[name] = load_policies(config)[0], config
        else:
            first, its_config = next(iter(found.values()))
            found[name] = first._replace(policy=fixed_policy(config["algo"])), its_config
    return found


def _token(config: Config) -> str | None:
    token = config["token"] or os.environ.get("DIALRL_TOKEN") or None
    making = "Make one with: export DIALRL_TOKEN=$(openssl rand -hex 16)"
    if not token and not is_loopback(config["host"]):
        raise UserError(
            f"Other machines can reach host={config['host']}, so it needs a token.\n{making}"
        )
    if token and not re.fullmatch(r"[\w.~+/=-]{16,200}", token, re.ASCII):
        raise UserError(f"A token has 16 to 200 letters, digits and signs out of -._~+/=\n{making}")
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise UserError(
            f"Cannot listen on {host}:{port}: {reason}. Give another port= or host=."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
