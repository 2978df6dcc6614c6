"""The `demos` part of a config, checked without JAX."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dialrl.domains.datasets import DSTC2, locate
from dialrl.errors import UserError

_ACTOR_CRITICS = ("a2c", "a2c_er", "tracer", "acer")


@dataclass(frozen=True)
class Settings:
    """The fields are explained in the YAML files under conf/demos."""

    name: str
    use: str
    pretrain_epochs: int
    pretrain_steps: int
    pretrain_minibatch: int
    pretrain_learning_rate: float
    pretrain_l2_weight: float
    minibatch: int
    weight: float
    l2_weight: float
    path: Path | None = None
    dialogues: int = 0
    noise: float | None = None


def check(demos: dict[str, Any], algo: str, family: str) -> Settings | None:
    """None without demonstrations. `family` is the simulator's."""
    if demos["name"] == "none":
        return None
    use = _use(demos["use"], algo)
    if family == "tcbot" and demos["name"] == "dstc2":
        raise UserError(
            "demos=dstc2 holds calls about restaurants, and sim=tcbot books movies."
            " Use demos=simulated, or sim=pydial domain=CamRestaurants."
        )
    return Settings(**{**demos, "use": use, "path": _path(demos)})


def _use(use: str | None, algo: str) -> str:
    if algo in _ACTOR_CRITICS:
        return use or "both"
    if algo != "enacer":
        raise UserError(
            f"algo={algo} cannot learn from demonstrations: it has no softmax policy to fit to"
            f" them. Use demos=none, or one of {', '.join(_ACTOR_CRITICS)} and enacer."
        )
    if use not in (None, "pretrain"):
        raise UserError(
            f"algo=enacer cannot take demos.use={use}: its update is a least-squares fit, to"
            " which no supervised loss can be added. Use demos.use=pretrain."
        )
    return "pretrain"


def _path(demos: dict[str, Any]) -> Path | None:
    if demos["name"] == "simulated":
        return None
    if demos["path"] is None:
        if demos["name"] == "file":
            raise UserError("demos=file needs demos.path=, such as a file from `dialrl collect`.")
        return locate(DSTC2.name) / DSTC2.built[0]
    path = Path(demos["path"]).expanduser()
    if not path.exists():
        raise UserError(f"demos.path: there is no file or folder {path}.")
    return path
