"""Dialogue acts as text, such as `inform(area=north, food="modern european")`."""

import json
import re

from dialrl.demos.records import Act, Item
from dialrl.errors import UserError

_ACT = re.compile(r"\s*([A-Za-z]+)\((.*)\)\s*", re.DOTALL)
_ITEM = re.compile(
    r"""(?P<slot>[^=,]*)
        (?:=\s*(?:(?P<json>"(?:[^"\\]|\\.)*")\s*|'(?P<quoted>[^']*)'\s*|(?P<bare>[^,]*)))?
        (?:,|\Z)""",
    re.VERBOSE,
)


def looks_like_act(text: str) -> bool:
    return bool(_ACT.fullmatch(text))


def parse_act(text: str) -> Act:
    """`request(phone)` has an item without a value, and `inform(=dontcare)` one without a slot."""
    if not (found := _ACT.fullmatch(text)):
        raise UserError(f"Cannot read {text!r:.60} as a dialogue act, such as inform(area=north).")
    items: list[Item] = []
    for item in _ITEM.finditer(found[2]):
        value = item["quoted"] if item["quoted"] is not None else item["bare"]
        if item["json"]:
            value = re.sub(r"\\(.)", r"\1", item["json"][1:-1])
        if item["slot"].strip() or value is not None:
            items.append((item["slot"].strip() or None, value))
    return Act(found[1], tuple(items))


def format_act(act: Act) -> str:
    items = [
        (slot or "") + ("" if value is None else f"={_quoted(value)}") for slot, value in act.slots
    ]
    items += [f"name!={_quoted(name)}" for name in act.excluded]
    return f"{act.kind}({', '.join(items)})"


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if re.search("[,\"'()=]", value) else value
