"""Let people talk to a policy over HTTP, and keep their dialogues and ratings.

Examples:
  dialrl serve checkpoint=outputs/first store=talks.db explore=0.2
  dialrl serve checkpoint=outputs/first,outputs/second,handcrafted cards=true store=trial.db

The chat page is at /, and the calls are described at /docs. Ctrl-C stops the server.
`dialrl report talks.db` compares the policies, and `dialrl train init=RUN logs=talks.db` learns.
"""

import gc
import os
from importlib.util import find_spec

from dialrl.config.overrides import choices, text_of
from dialrl.errors import UserError
from dialrl.registry import FIXED_POLICIES
from dialrl.runs.records import Config
from dialrl.terminal.arguments import Arguments, parse
from dialrl.terminal.console import quoted, say, short_path


def main(argv: list[str]) -> None:
    arguments = parse("serve", __doc__, argv, sweeps=False)
    configs = configs_of(arguments)
    if not all(map(find_spec, ("cachetools", "fastapi", "fastapi_offline", "uvicorn"))):
        raise UserError("dialrl serve needs an extra: pip install '.[serve]'")
    from dialrl.serve.server import open_server

    with open_server(configs) as server:
        gc.collect()
        gc.freeze()  # a search of all that JAX has imported would hold up every user
        gc.set_threshold(10_000)
        store = quoted(short_path(next(iter(configs.values()))["store"]))
        link = server.url + (f"/#token={server.token}" if server.token else "")
        say(f"Serving {', '.join(configs)} at {link}", style="bold")
        say(f"Dialogues are kept in {store}. The calls are at {server.url}/docs. Ctrl-C stops it.")
        server.run()


def configs_of(arguments: Arguments) -> dict[str, Config]:
    """One for each policy that checkpoint= lists, by its name."""
    others = dict(arguments.overrides)
    typed = others.pop("checkpoint", "null")
    if typed.startswith("[") and typed.endswith("]") and not os.path.exists(typed):
        typed = typed[1:-1].replace(", ", ",")
    configs = {}
    for text in choices("checkpoint", typed, ["checkpoint"]):
        path = text_of(text)
        key = "algo" if path in FIXED_POLICIES and not os.path.exists(str(path)) else "checkpoint"
        config = arguments._replace(overrides={**others, key: text}).config()
        checkpoint = config["checkpoint"]
        name = os.path.relpath(checkpoint) if checkpoint else config["algo"]["name"]
        if name in configs:
            raise UserError(f"checkpoint= names {name} twice. Name each policy once.")
        configs[name] = config
    return configs
