"""Agents and simulators by name: those built in, and those that presets add with `_target_`.

Only `register` ties a name to code, and only a preset calls for that. A config holds the name
alone, so a stored file never causes an import. Importing this module does not import JAX.
"""

import hashlib
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from dialrl.errors import UserError
from dialrl.text import some, suggestion, tidy

if TYPE_CHECKING:
    from dialrl.core import Agent, DomainSource, Simulator, Spec

Section = Mapping[str, Any]  # `algo` or `sim` of a config

FIXED_POLICIES = ("handcrafted", "random")
# Each class, and its `domains` apart, so that a mistake in a domain is reported without JAX.
SIMULATORS = {
    "pydial": ("pydial.simulator:PyDial", "pydial.source:DOMAINS"),
    "tcbot": ("tcbot.simulator:TCBot", "tcbot.domain:DOMAINS"),
    "multiwoz": ("multiwoz.simulator:MultiWOZ", "multiwoz.source:DOMAINS"),
}
_LABELS = {"algo": ("name", "agent"), "sim": ("name", "simulator", "family")}  # not for the class

_registered: dict[str, dict[str, str]] = {"algo": {}, "sim": {}}


def register(group: str, name: str, target: str) -> None:
    """Give a name in `algo` or `sim` to a class, such as `my_agents.PPO`. It imports nothing."""
    if name in _built_in(group):
        raise UserError(f"{group}={name} is built in. Give the preset of {target} another name.")
    _registered[group][name] = target


def _built_in(group: str) -> dict[str, str]:
    if group == "sim":
        return {name: f"dialrl.simulators.{path}" for name, (path, _) in SIMULATORS.items()}
    agents = resolve_name("dialrl.agents.registry:AGENTS")
    return {name: f"dialrl.agents.{path}" for name, path in agents.items()} | {
        name: f"dialrl.training.policies:{name.title()}" for name in FIXED_POLICIES
    }


def targets(group: str) -> dict[str, str]:
    """The path of every name's class."""
    return _built_in(group) | _registered[group]


def is_registered(group: str, name: str) -> bool:
    return name in targets(group)


def target_of(group: str, name: str) -> str:
    """The path of a name's class. A name that nothing defines is refused."""
    if is_registered(group, name):
        return targets(group)[name]
    shown, kind = tidy(name)[:80], "agent" if group == "algo" else "simulator"
    raise UserError(
        f"No {kind} is registered as {shown}.{suggestion(shown, targets(group))}\nIt needs a preset"
        f" {group}/{shown}.yaml with a _target_. Give its folder with --config-dir or"
        " $DIALRL_CONFIG, or install the package that has it."
    )


def agent_name(algo: Section) -> str:
    """The registered name. It is not the preset's own where that only changes settings."""
    return algo.get("agent", algo["name"])


def agent_class(algo: Section) -> "type[Agent]":
    return _class("algo", agent_name(algo), "Agent")


def _class(group: str, name: str, base: str) -> Any:
    target = target_of(group, name)
    module, _, attribute = target.replace(":", ".").rpartition(".")
    where = f"{group}={name} has _target_: {target}"
    if not all(map(str.isidentifier, (*module.split("."), attribute))):
        raise UserError(f"{where}. Write it as MODULE.CLASS, such as my_agents.PPO.")
    found = import_from(module, attribute, where)
    if not (isinstance(found, type) and issubclass(found, resolve_name(f"dialrl.core:{base}"))):
        raise UserError(f"{where}, which is not a subclass of dialrl.core.{base}.")
    return found


def import_from(module: str, attribute: str, where: str) -> Any:
    """What a user named in a module of theirs. `where` begins the message if it is missing."""
    try:
        imported = resolve_name(f"{module}:")
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the user's module was found, and one of its own imports failed
        raise UserError(
            f"{where}, but there is no module {error.name}. Install it, or put it in the"
            " working folder or beside the config folder."
        ) from None
    if (found := getattr(imported, attribute, None)) is None:
        hint = suggestion(attribute, dir(imported))
        raise UserError(f"{where}, but {module} has no {attribute}.{hint}")
    return found


def _call(function: Any, group: str, section: Section, *arguments: Any, **keys: Any) -> Any:
    """Call a constructor, once the preset's keys are known to be those that it takes."""
    try:
        inspect.signature(function).bind(*arguments, **keys)
    except TypeError as error:
        raise UserError(
            f"The keys of {group}={section['name']} are not those of {function.__qualname__}:"
            f" {tidy(str(error))}. Mend the preset or the class."
        ) from None
    return function(*arguments, **keys)


def _require(cls: type, base: type, *methods: str) -> None:
    if missing := [
        name for name in methods if inspect.getattr_static(cls, name) is vars(base)[name]
    ]:
        raise UserError(
            f"{cls.__name__} lacks {some(missing, 8)}. See dialrl.core.{base.__name__}."
        )


def _refuse_traced_text(part: Any, group: str, section: Section) -> None:
    from jax.tree import leaves_with_path
    from jax.tree_util import keystr

    for path, leaf in leaves_with_path(part):
        if isinstance(leaf, str):
            raise UserError(
                f"{group}={section['name']} has the text {tidy(leaf)[:80]!r} in the field"
                f" {type(part).__name__}{keystr(path)}, which is traced.\nGive a number, or"
                " declare the field with `= static()`."
            )


def build_agent(algo: Section, spec: "Spec") -> "Agent":
    """The agent, unless it cannot work on this simulator."""
    from dialrl.core import Agent

    name, cls = algo["name"], agent_class(algo)
    _require(cls, Agent, "init", "weights", "with_weights", "act", "explore", "learn")
    given = {key: value for key, value in algo.items() if key not in _LABELS["algo"]}
    keys = {key: tuple(value) if isinstance(value, list) else value for key, value in given.items()}
    refusal = f"algo={name} cannot run on this simulator"
    if spec.action_space not in cls.action_spaces:
        able = [
            other
            for other in _built_in("algo")
            if other not in FIXED_POLICIES
            and spec.action_space in agent_class({"name": other}).action_spaces
        ]
        raise UserError(
            f"{refusal}: it chooses {' or '.join(space.value for space in cls.action_spaces)}, and"
            f" the simulator needs {spec.action_space.value}.\nThese can: {', '.join(able)}."
        )
    agent = _call(cls, "algo", algo, spec=spec, **keys)
    _refuse_traced_text(agent, "algo", algo)
    if type(agent.update_every) is not int or agent.update_every < 1:
        raise UserError(f"algo.update_every={agent.update_every} will not do: give 1 or more.")
    offered = [view.name for view in spec.views]
    if missing := [view for view in agent.views if view not in offered]:
        raise UserError(
            f"{refusal}: it reads the view {missing[0]}, and the simulator offers only"
            f" {', '.join(offered)}. Choose another algo= or sim=."
        )
    agent.check()
    return agent


def domain_source(simulator: str) -> "DomainSource":
    if simulator in SIMULATORS:
        return resolve_name(f"dialrl.simulators.{SIMULATORS[simulator][1]}")
    return _class("sim", simulator, "Simulator").domains


def simulator_of(domain: str) -> str | None:
    """The built-in simulator that has a domain of this name."""
    return next((name for name in SIMULATORS if domain in domain_source(name).names), None)


def domain_files(sim: Section) -> dict[str, Any]:
    """The keys of `sim` that choose a domain's files."""
    return {key: sim[key] for key in domain_source(sim["simulator"]).keys if key in sim}


def load_domain(sim: Section, name_or_path: str) -> Any:
    source = domain_source(sim["simulator"])
    is_own = name_or_path in source.names or Path(name_or_path).exists()
    if not is_own and (other := simulator_of(name_or_path)):
        own = f", such as {source.names[0]}" if source.names else ""
        raise UserError(
            f"{name_or_path} is a domain of another simulator. Use sim={other}, or a domain of"
            f" sim={sim['name']}{own}."
        )
    return source.load(name_or_path, **domain_files(sim))


def restore_domain(sim: Section, plain: dict[str, Any]) -> Any:
    return domain_source(sim["simulator"]).restore(plain)


def build_simulator(sim: Section, domain: Any, noise: float) -> "Simulator":
    """The simulator for tests. `for_training` gives its other side."""
    from dialrl.core import Simulator, System

    cls = _class("sim", sim["simulator"], "Simulator")
    others = (*_LABELS["sim"], *domain_files(sim))
    _require(cls, Simulator, "build", "reset", "play", "outcome")
    keys = {key: value for key, value in sim.items() if key not in others}
    simulator = _call(cls.build, "sim", sim, domain, noise=noise, **keys)
    _require(type(simulator.system), System, "blank", "hear", "observe", "resolve", "say")
    _refuse_traced_text(simulator, "sim", sim)
    return simulator


def signature(agent: "Agent", simulator: "Simulator") -> dict[str, str]:
    """A digest of each thing that gives weights their meaning. They fit where all are equal."""
    spec = simulator.spec
    parts: dict[str, tuple] = {
        f"view {v}": (spec.view(v).blocks, simulator.meaning(v)) for v in agent.views
    }
    if agent.reads_labels:
        parts["labelling"] = (spec.action_labels, [spec.view(v).labels for v in agent.views])
    names = () if agent.fits_any_actions else spec.action_names
    return {
        part: hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
        for part, content in (parts | {"actions": (spec.action_space.name, names)}).items()
    }
