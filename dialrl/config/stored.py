"""Configs that come from files: what a checkpoint hands down, and what a resumed run may change.

A stored config is data. Its values are never interpolated, and must pass today's limits.
"""

from pathlib import Path

from dialrl.config.hydra import Interpolation, by_sim_table, for_family, parse_value, resolved
from dialrl.config.limits import anchored, checked, shown
from dialrl.config.overrides import Overrides, text_of, value_of
from dialrl.config.presets import GROUPS, LABELS, NAME, PACKAGED, Defaults, Presets
from dialrl.errors import UserError
from dialrl.files import plain
from dialrl.registry import FIXED_POLICIES
from dialrl.runs import checkpoints
from dialrl.runs.records import CHANGEABLE, Config, flattened

# Beside the sim section, these say what a policy was trained and tested on.
_TASK_KEYS = ("noise", "domain", "train.noise_range", "train.test_every", "train.test_dialogues")


def resolve(values: Config) -> Config:
    """Values by dotted key, with their interpolations resolved."""
    values, is_plain = dict(values), True
    for key, value in values.items():
        if isinstance(value, Interpolation) and (table := by_sim_table(value)):
            values[key] = for_family(table, str(values.get("sim.family")))
        elif isinstance(value, Interpolation | list):
            is_plain &= isinstance(value, list) and "${" not in str(value)
    return values if is_plain else values | flattened(resolved(nested(values)))


def nested(values: Config) -> Config:
    """A config from its values by dotted key. It shares no list with them."""
    config: Config = {}
    for key, value in values.items():
        *sections, name = key.split(".")
        section = config
        for each in sections:
            if not isinstance(section.get(each), dict):
                section[each] = {}
            section = section[each]
        try:
            section[name] = plain(value)
        except ValueError as error:
            raise UserError(f"{key}={shown(value)} will not do: {error}.") from None
    return config


def agent_of(values: Config) -> str | None:
    return values.get("algo.agent", values.get("algo.name"))


def choices_of(values: Config, presets: Presets) -> dict[str, str]:
    """The presets that define a stored config's keys. Their classes are then registered."""
    labels = [agent_of(values), values.get("sim.simulator"), values.get("demos.name", "none")]
    names = [*labels, values.get("algo.name"), values.get("sim.name")]
    if not all(isinstance(name, str) and NAME.fullmatch(name) for name in names):
        raise UserError("The stored config is damaged: it does not name its algo, sim and demos.")
    algo, sim, demos = map(str, labels)
    if values["algo.name"] != algo and (PACKAGED / f"algo/{values['algo.name']}.yaml").exists():
        raise UserError(f"The stored config is damaged: it calls {algo} {values['algo.name']}.")
    choices = {"algo": presets.named("algo", algo), "sim": presets.named("sim", sim)}
    for group in choices:  # the preset that was typed may add limits, or a training protocol
        name = values[f"{group}.name"]
        if name != choices[group] and name in presets.options(group):
            own = presets.defaults("train", {group: name}).values
            if (own["sim.simulator"] == sim) if group == "sim" else (agent_of(own) == algo):
                choices[group] = name
    return choices | {"demos": demos}


def _completed(values: Config, presets: Presets) -> tuple[Config, Defaults]:
    """A stored training config, checked, with each key that has been added since it was written."""
    defaults = presets.defaults("train", choices_of(values, presets))
    for key in values.keys() - defaults.limits.keys() - {*LABELS, "changed"}:
        if key.partition(".")[0] not in defaults.open_sections or "_target_" in key:
            raise UserError(
                f"The stored config has the key {key[:80]}, which nothing here reads.\n"
                "It may come from a later release of dialrl, or from another version of a preset."
            )
    former = {
        key: parse_value(limit.formerly)
        for key, limit in defaults.limits.items()
        if limit.formerly is not None
    }
    whole = {key: value for key, value in defaults.values.items() if key != "algo.agent"}
    limits = defaults.limits | {"domain": defaults.limits["domain"]._replace(nullable=True)}
    try:
        return checked(resolve(whole | former | values), limits), defaults
    except UserError as error:
        raise UserError(f"The stored config is damaged. {error}") from None


def trained_config(path: object, presets: Presets) -> Config | None:
    """By dotted key, the config of the checkpoint at `path`, if there is a path."""
    if not isinstance(path, str) or not path:
        return None
    if path not in presets.checkpoints:
        values = flattened(checkpoints.first(path).config)
        # Nothing is taken from these, and the preset of the demonstrations may not be at hand.
        values = {key: value for key, value in values.items() if not key.startswith("demos.")}
        presets.checkpoints[path] = _completed(values, presets)[0]
    return presets.checkpoints[path]


def inherit(
    command: str, trained: Config, choices: dict[str, str], typed: set[str], presets: Presets
) -> tuple[Defaults, Config]:
    """The defaults with a checkpoint's presets in them, and the values that it hands down."""
    given = presets.defaults(command, choices)
    named = given.chosen & set(GROUPS) | {"experiment"}
    if "algo" in named and given.values["algo.name"] == trained["algo.name"]:
        named.remove("algo")
    own = choices_of(trained, presets)
    defaults = presets.defaults(command, choices | {g: own[g] for g in {"algo", "sim"} - named})
    _refuse_other_agent(command, trained, defaults, "algo" in named, presets)

    if "setting" in given.chosen:  # it gives all the agent's values
        named.add("algo")
    sections = tuple(f"{group}." for group in ("algo", "sim") if group not in named)
    handed_down = {
        key: value
        for key, value in trained.items()
        if (key.startswith(sections) or (key in _TASK_KEYS and key in defaults.values))
        and defaults.setters.get(key) not in named
    }
    if "sim" in named or "noise" in typed or "noise" not in handed_down:
        handed_down.pop("train.noise_range", None)

    # The keys of a simulator that hold paths choose its domain's files.
    paths = [k for k, v in defaults.limits.items() if k.startswith("sim.") and v.kind == "path"]
    wanted, stored = defaults.values["domain"], Path(trained["domain"] or "").name
    if "domain" in handed_down and "domain" not in typed:
        handed_down["domain"] = None
    elif "domain" not in typed and Path(str(wanted)).name.lower() == stored.lower():
        if all(defaults.values[key] == trained.get(key) for key in paths):
            handed_down["domain"] = None
    elif "domain" not in typed and command != "train":
        raise UserError(
            f"sim={defaults.values['sim.name']} comes with domain={wanted}, and the checkpoint was "
            f"trained on {stored}.\nAdd domain=null to keep the checkpoint's, or domain={wanted}."
        )
    else:
        handed_down = {k: v for k, v in handed_down.items() if k not in (*paths, "domain")}
    return defaults, handed_down


def _refuse_other_agent(
    command: str, trained: Config, defaults: Defaults, is_other: bool, presets: Presets
) -> None:
    old, new = trained["algo.name"], defaults.values["algo.name"]
    if command != "train":
        if is_other:
            raise UserError(
                f"The checkpoint holds algo={old}. Give checkpoint= or algo={new}, not both."
            )
        return
    # Built-in agents can share weights if their presets have an ancestor in common. A user's
    # class is judged by the shapes of the weights alone.
    both = defaults, presets.defaults("train", {"algo": choices_of(trained, presets)["algo"]})
    ancestors = [{each.name for each in one.layers if each.name[:5] == "algo/"} for one in both]
    related = any(name.count("/") == 1 for name in set.intersection(*ancestors))
    is_users = any("algo" in one.open_sections for one in both)
    if {agent_of(trained), agent_of(defaults.values)} & set(FIXED_POLICIES):
        related = is_users = False
    if not (related or is_users):
        raise UserError(f"init= holds weights of algo={old}, which algo={new} cannot start from.")


def changed_keys(values: Config, trained: Config | None, presets: Presets) -> list[str]:
    """The keys in which the task differs from the simulator's preset that it is named after."""
    name, changed = values["sim.name"], []
    if trained and trained["sim.name"] == name and name not in presets.options("sim"):
        usual, changed = trained, trained.get("changed", [])  # the user's preset is not at hand
    else:
        usual = resolve(presets.defaults("train", {"sim": presets.named("sim", name)}).values)
    # A simulator's own preset leaves the error rate open, and a benchmark built on it fixes that.
    keys = [key for key in values if key.startswith("sim.") and key not in (*LABELS, "sim.family")]
    keys += ["noise"] * (name != values["sim.simulator"])

    def differs(key: str) -> bool:
        was = usual.get(key)
        return values[key] != was and not (isinstance(was, str) and values[key] == anchored(was))

    return [key for key in keys if differs(key) or (isinstance(changed, list) and key in changed)]


def amended(stored: Config, overrides: Overrides, presets: Presets) -> Config:
    """A run's config with the changes that leave its scores alone. Others may only repeat it."""
    values, defaults = _completed(flattened(stored), presets)
    for written, text in overrides.items():
        key = written.lstrip("+")
        if key in CHANGEABLE and key in values:
            limit, path = defaults.limits[key], text_of(text)
            value = path and anchored(path) if limit.kind == "path" else value_of(key, text)
            values |= checked({key: value}, {key: limit})
        elif key != "resume":
            _refuse_change(key, text, values)
    return nested(values)


def _refuse_change(key: str, text: str, values: Config) -> None:
    if key not in values and f"{key}.name" not in values:
        raise UserError(f"Cannot resume with {key}={text}: the run has no such key.")
    before = values.get(key, values.get(f"{key}.name"))
    if isinstance(before, str):
        is_same = before in (text_of(text), anchored(str(text_of(text))))
    else:
        is_same = before == value_of(key, text)
    if not is_same:
        raise UserError(
            f"Cannot resume with {key}={text}: the run has {key}={shown(before)}.\n"
            "Only train.dialogues may change. To train on with other settings, use init=."
        )
