"""MultiWOZ's files: where they come from, and how ConvLab-3 spells what is in them."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dialrl.acts import reading
from dialrl.domains.datasets import DataSet
from dialrl.errors import UserError
from dialrl.simulators.data_files import read_bytes, read_data
from dialrl.simulators.multiwoz.domain import (
    MultiWOZDomain,
    parse_car_types,
    parse_goal_model,
    parse_table,
    parse_vocabulary,
)
from dialrl.simulators.multiwoz.ontology import BELIEF, TABLES, Domain, Slot

REAL = "MultiWOZ"

_GOAL_MODEL, _ACTIONS, _USER_ACTS = "new_goal_model.pkl", "sys_da_voc.txt", "user_da_voc.txt"
_CHECKSUMS = {
    "attraction_db.json": "ac2486936c373917fd9ed1aa46d0e63f7dc6fae4667c80e62b643ac6051e9848",
    "hospital_db.json": "6b1c867e54fa1ca92b58036945819168ec4ac981da28a09d9dec0ed9d6185937",
    "hotel_db.json": "972bbd65beada7c64f0b87322c694fd9173b46cf8e61ca3bbe951717ac1d1662",
    "police_db.json": "5282b151240e9e31682172c806722ee117da9e7a9fe701b00b77b98ae118bf6f",
    "restaurant_db.json": "7864b4e36027af0907d6afe9ed962fecd6c6966cd626b8ae9341708a04ea201a",
    "taxi_db.json": "4305d9410d8674313ea1e227c3f9bfa5f15ff0bb2a4976d9ab8d656aa558ee23",
    "train_db.json": "4818e735bae20690f6d0d06bb2ae8eec1981c0b680258a970dc01c9073f3fec9",
    _GOAL_MODEL: "ae8c398bcff6864a2d28c93e30a9cb17a84b6f4ef9f4c9dd101d1fd89e170fa2",
    _ACTIONS: "0ed26b15b65eae88464b0aba0be655bf5a26f42d29c69c76a177b1b25b066e9e",
    _USER_ACTS: "f1ff9bceda4b98ba8497870aef4857d79199c211e62637a1d01b11521d5c9764",
}

_CORPUS = "data.zip"
_DESCRIPTIONS = (
    "convlab/policy/vtrace_DPT/descriptions/semantic_information_descriptions_multiwoz21.json"
)


def _vocabulary_from(side: str, descriptions: bytes) -> bytes:
    """ConvLab-3 ships no vocabularies, but its authors described each line of them for DDPT."""
    keys = (key.partition("-") for key in json.loads(descriptions))
    lines = [name.split("_") for speaker, _, name in keys if speaker == side]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


DATA_SET = DataSet(
    name="multiwoz",
    about="the domain MultiWOZ, and its human dialogues for demos=multiwoz",
    credit="Budzianowski et al. (EMNLP 2018), Eric et al. (LREC 2020) and the crowd workers who "
    "played both sides; the ConvLab teams for the goal model; Zhu et al. (arXiv:2211.17148)",
    licence="Apache-2.0 (ConvLab-3) and MIT (MultiWOZ)",
    source="ConvLab/ConvLab-3/raw/2a168fc9843e54a468ddec71e001b7559c36aff4",
    checksums={**_CHECKSUMS, _CORPUS: "76cc8ad89331594230e0991c97c56ba2cc81a7b1"},
    megabytes=15,
    domains=(REAL,),
    corpus=_CORPUS,
    paths={
        **{file: f"data/multiwoz/db/{file}" for file in _CHECKSUMS if file.endswith("_db.json")},
        _GOAL_MODEL: f"data/multiwoz/goal/{_GOAL_MODEL}",
        **dict.fromkeys((_ACTIONS, _USER_ACTS), _DESCRIPTIONS),
        _CORPUS: f"data/unified_datasets/multiwoz21/{_CORPUS}",
    },
    extracts={
        _ACTIONS: partial(_vocabulary_from, "system"),
        _USER_ACTS: partial(_vocabulary_from, "user"),
    },
    stand_ins={
        _CORPUS: (
            "multiwoz21_val_test.zip",
            "5af5cd1bdceb98f0aa30da29e3aa6e433963255d1c99254c371a96a267a0da06",
        )
    },
)

_SPELLINGS = {
    "pricerange": "price range",
    "leaveAt": "leave at",
    "arriveBy": "arrive by",
    "trainID": "train id",
    "car type": "type",
    **{name: f"book {name}" for name in ("people", "stay", "time", "day")},
}
_FURTHER_COLUMNS = {  # beside the slots of the belief
    Domain.ATTRACTION: (Slot.ADDRESS, Slot.PHONE, Slot.POSTCODE, Slot.ENTRANCE_FEE),
    Domain.POLICE: (Slot.NAME, Slot.ADDRESS, Slot.PHONE, Slot.POSTCODE),
    Domain.TRAIN: (Slot.DURATION, Slot.PRICE, Slot.TRAIN_ID),
}


def _slot(domain: str, name: str) -> str:
    return name if (domain, name) == ("train", "day") else _SPELLINGS.get(name, name)


def _table(domain: Domain, rows: Any) -> dict[str, Any]:
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise ValueError("it is not a list of rows")
    further = _FURTHER_COLUMNS.get(domain, (Slot.ADDRESS, Slot.PHONE, Slot.POSTCODE))
    slots = [s.text for s in (*BELIEF.get(domain, ()), *further) if not s.text.startswith("book")]
    rows = [{_slot(domain.text, name): cell for name, cell in row.items()} for row in rows]
    plain = {"slots": slots, "rows": [[row.get(slot, "") for slot in slots] for row in rows]}
    parse_table(plain)
    if lacking := [slot for slot in slots if not any(row.get(slot) for row in rows)]:
        raise ValueError(f"no row has a {lacking[0]}, so it is not a database of {domain.text}")
    return plain


def _goal_model(tables: Any) -> dict[str, Any]:
    if not (isinstance(tables, tuple | list) and len(tables) == 6):
        raise ValueError("it is not a goal model, which is a tuple of six tables")
    chances, values, sequences, booking, _, slot_sets = tables

    def odds(domain: str) -> dict[str, Any]:
        def spelled(by_slot: dict[str, Any]) -> list[list]:
            return [[_slot(domain, name), each] for name, each in by_slot.items()]

        listed = values[domain].get("info", {}) | values[domain].get("book", {})
        return {
            "slot_sets": [
                [[_slot(domain, name) for name in names], count]
                for names, count in slot_sets[domain]["info"].items()
                if names or domain != "hospital"  # ConvLab starts again on drawing that
            ],
            "values": [[slot, list(map(list, each.items()))] for slot, each in spelled(listed)],
            "wanted": spelled(chances[domain]["reqt"]),
            "book": spelled(chances[domain].get("book", {})),
            "booking": booking[domain],
        }

    plain = {
        "sequences": [[list(names), weight] for names, weight in sequences.items() if names],
        "domains": {domain: odds(domain) for domain in chances},
    }
    parse_goal_model(plain)
    return plain


def _read_folder(folder: Path, name: str) -> MultiWOZDomain:
    def parsed(file: str, parse: Callable[[Any], Any]) -> Any:
        content = read_data(folder / file, counters=True)
        with reading(str(folder / file)):
            return parse(content)

    def vocabulary(file: str) -> list[list[str]]:
        content = read_bytes(folder / file)
        with reading(f"{folder / file} is cut off or damaged"):
            lines = [json.loads(line) for line in content.splitlines() if line.strip()]
            parse_vocabulary(lines)
        return lines

    plain = {
        "name": name,
        "tables": {
            table.text: parsed(f"{table.text}_db.json", lambda rows, t=table: _table(t, rows))  # type: ignore[misc]
            for table in TABLES
        },
        "car_types": parsed("taxi_db.json", lambda taxi: parse_car_types(taxi["taxi_types"])),
        "goal_model": parsed(_GOAL_MODEL, _goal_model),
        "actions": vocabulary(_ACTIONS),
        "user_acts": vocabulary(_USER_ACTS),
    }
    with reading(str(folder)):
        return MultiWOZDomain.from_plain(plain)


class MultiWOZSource:
    """The `DomainSource` of MultiWOZ: ConvLab-3's files, or a folder of others like them."""

    names: tuple[str, ...] = (REAL,)
    keys: tuple[str, ...] = ()
    data_sets: tuple[Any, ...] = (DATA_SET,)

    def load(self, name_or_path: str, **keys: Any) -> MultiWOZDomain:
        if name_or_path != REAL:
            if not (folder := Path(name_or_path).expanduser()).is_dir():
                raise UserError(
                    f"sim=multiwoz needs domain={REAL} or a folder with files like its own, and"
                    f" '{name_or_path}' is neither."
                )
            return _read_folder(folder, folder.resolve().name)
        folder = DATA_SET.locate(REAL, *_CHECKSUMS)
        domain = _read_folder(folder, REAL)
        for file, checksum in _CHECKSUMS.items():
            if hashlib.sha256(read_bytes(folder / file)).hexdigest() != checksum:
                raise UserError(
                    f"{folder / file} is cut off or altered: it is not the file of {REAL}. Run "
                    f"`dialrl data fetch multiwoz`, or use it as it is with domain={folder}."
                )
        return domain

    def restore(self, plain: dict[str, Any]) -> MultiWOZDomain:
        return MultiWOZDomain.from_plain(plain)


DOMAINS = MultiWOZSource()
