"""What may be typed beside `resume=`."""

from dialrl.config.limits import anchored, checked
from dialrl.config.overrides import Overrides, value_of
from dialrl.errors import UserError
from dialrl.runs.records import Config
from dialrl.runs.setups import CHANGEABLE, flattened

_LIMITS = {
    "train.dialogues": "int [0, 1000000000]",
    "train.save_every": "float [0, inf)",
    "cores": "int [1, 4096] or null",
}


def amended(stored: Config, overrides: Overrides) -> Config:
    """A run's config with the changes that leave its scores alone. Others may only repeat it."""
    config = {**stored, "train": dict(stored["train"])}
    values = flattened(stored)
    for key, text in overrides.items():
        if key == "resume":
            continue
        value = value_of(key, text)
        if key in CHANGEABLE:
            section = config["train"] if key.startswith("train.") else config
            alone = {key: value, "limits": {key: _LIMITS[key]}}
            section[key.removeprefix("train.")] = checked(alone)[key]
            continue
        if key not in values and f"{key}.name" not in values:
            raise UserError(f"Cannot resume with {key}={text}: the run has no such key.")
        before = values.get(key, values.get(f"{key}.name"))
        if before not in (value, anchored(str(value))):
            raise UserError(
                f"Cannot resume with {key}={text}: the run has {key}={before}.\n"
                "Only train.dialogues may change. To train on with other settings, use init=."
            )
    return config
