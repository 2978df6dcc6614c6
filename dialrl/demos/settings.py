"""The `demos` part of a config, checked before any corpus is read."""

from dataclasses import dataclass
from pathlib import Path

from dialrl.domains.datasets import data_sets
from dialrl.errors import UserError
from dialrl.registry import (
    FIXED_POLICIES,
    SIMULATORS,
    Section,
    agent_class,
    agent_name,
    domain_source,
)

DSTC2_DOMAIN = "CamRestaurants"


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
    label_smoothing: float
    path: Path | None = None
    dialogues: int | None = None
    noise: float | None = None


def check(demos: Section, algo: Section, sim: Section) -> Settings | None:
    """None without demonstrations. The arguments are those sections of a config."""
    if demos["name"] == "none":
        return None
    if demos["name"] == "dstc2" and DSTC2_DOMAIN not in domain_source(sim["simulator"]).names:
        raise UserError(
            f"demos=dstc2 holds calls about restaurants, and sim={sim['name']} has no domain"
            f" {DSTC2_DOMAIN}. Use demos=simulated, or another sim=."
        )
    path = _path(demos, sim)
    return Settings(**{**demos, "use": _use(demos["use"], algo), "path": path})


def _use(use: str | None, algo: Section) -> str:
    """By default, all that the agent can take."""
    name = algo["name"]
    if agent_name(algo) in FIXED_POLICIES:
        raise UserError(f"algo={name} learns nothing, so it takes no demonstrations.")
    refusal = agent_class(algo).demonstration_refusal
    reasons = {each: refusal(each) for each in ("pretrain", "replay")}
    if not (possible := [each for each, reason in reasons.items() if reason is None]):
        raise UserError(
            f"algo={name} cannot learn from demonstrations: {reasons['pretrain']}."
            " Use demos=none, or an agent that can, such as tracer."
        )
    if len(possible) == 1 and use not in (None, *possible):
        raise UserError(
            f"algo={name} cannot take demos.use={use}: {reasons['replay'] or reasons['pretrain']}."
            f" Use demos.use={possible[0]}."
        )
    return use or (possible[0] if len(possible) == 1 else "both")


def _path(demos: Section, sim: Section) -> Path | None:
    if demos["name"] == "simulated":
        return None
    name, own = demos["name"], data_sets([sim["simulator"]])
    for other in () if name in own else SIMULATORS:
        if name in data_sets([other]):
            raise UserError(
                f"demos={name} holds dialogues for sim={other}, and not for sim={sim['name']}."
                f" Add sim={other}, or use demos=simulated."
            )
    if demos["path"] is None:
        if name not in own:
            raise UserError(
                f"demos={name} needs demos.path=, such as a file from `dialrl collect`."
            )
        return own[name].corpus_path()
    path = Path(demos["path"]).expanduser()
    if not path.exists():
        raise UserError(f"demos.path: there is no file or folder {path}.")
    return path
