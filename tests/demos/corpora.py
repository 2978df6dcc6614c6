"""Small invented corpora about the built-in restaurants, in each format that can be read."""

import io
import json
import tarfile
from functools import cache
from pathlib import Path

import jax
import numpy as np

from dialrl.config.compose import compose
from dialrl.demos import corpus
from dialrl.runs.policies import load_fixed_policy

FORMAT_V1 = Path(__file__).with_name("format_v1.jsonl")


@cache
def loaded(sim="pydial", algo="handcrafted", noise=0.0, domain=None):
    chosen = {"sim": sim, "algo": algo, "noise": noise} | ({"domain": domain} if domain else {})
    return load_fixed_policy(compose("collect", chosen))


def load(path, kind="file", simulator=None):
    return corpus.read(kind, Path(path), simulator or loaded().simulator, ("belief",))


def assert_same(one, other):
    jax.tree.map(np.testing.assert_array_equal, one, other)


def actions(examples, dialogue=0):
    names = loaded().simulator.spec.action_names
    return [names[action] for action in examples.action[examples.dialogue == dialogue]]


def belief_in(examples, turn, slot):
    """The values of a slot that have any belief. None stands for nothing said."""
    simulator = loaded().simulator
    block = examples.views["belief"][turn, simulator.spec.view("belief").block(f"slot:{slot}")]
    values = (*simulator.domain.informable[slot], None, "dontcare")
    return {value: float(mass) for value, mass in zip(values, block, strict=True) if mass}


def line(user, system=None, **about):
    """A dialogue of one turn, in our own format."""
    system = system or {"act": "request", "slots": {"area": None}}
    turn = {"user": {"act": "inform", "slots": user}, "system": system}
    return json.dumps({"version": 1, **about, "turns": [turn]}, ensure_ascii=False) + "\n"


def _acts(*acts):
    return [{"act": kind, "slots": slots} for kind, *slots in acts]


_OFFER = ("offer", ["name", "the amber otter"])
_EXCHANGES = [
    ([("welcomemsg",)], {0.75: [("hello",), ("inform", ["food", "chinese"])], 0.25: []}),
    ([("confirm-domain",)], {1.0: [("affirm",)]}),
    ([("expl-conf", ["food", "chinese"])], {1.0: [("affirm",)]}),
    ([_OFFER], {1.0: [("ack",)]}),  # too early for the mask
    (
        [("impl-conf", ["food", "chinese"]), ("request", ["slot", "pricerange"])],
        {1.0: [("inform", ["this", "dontcare"]), ("inform", ["area", "west"])]},
    ),
    ([_OFFER, ("inform", ["area", "west"])], {1.0: [("request", ["slot", "addr"])]}),
    ([_OFFER, ("inform", ["addr", "1 mill row"])], {1.0: [("reqalts",)]}),
    (
        [("canthelp", ["food", "chinese"]), ("canthelp.exception", ["name", "the amber otter"])],
        {1.0: [("thankyou",), ("bye",)]},
    ),
]
CALL = json.dumps(
    {
        "turns": [
            {
                "output": {"dialog-acts": _acts(*said)},
                "input": {
                    "live": {
                        "slu-hyps": [{"score": p, "slu-hyp": _acts(*a)} for p, a in heard.items()]
                    }
                },
            }
            for said, heard in _EXCHANGES
        ]
    }
)


def calls(count=6):
    """The files of a corpus in DSTC2's layout."""
    return {
        f"data/Mar13_S0A0/voip-{number}/{name}": content
        for number in range(count)
        for name, content in (("label.json", "{}"), ("log.json", CALL))
    }


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def write_tar(path, files):
    with tarfile.open(path, "w" if path.suffix == ".tar" else f"w:{path.suffix[1:]}") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            tar.addfile(member, io.BytesIO(content.encode()))
    return path


def unified(speaker, *acts):
    named = [dict(zip(("intent", "slot", "value", "domain"), act, strict=False)) for act in acts]
    return {"speaker": speaker, "dialogue_acts": {"binary": [], "categorical": named}}


UNIFIED = {
    "dialogue_id": "lunch",
    "domains": ["restaurant"],
    "turns": [
        unified("user", ("inform", "food", "Chinese"), ("inform", "price range", "expensive")),
        unified("system", ("inform", "food", "Chinese"), ("request", "area")),
        unified("user", ("inform", "area", "west")),
        unified("system", ("recommend", "name", "The Amber Otter"), ("request", "area")),
        unified("user", ("request", "address")),
        unified("system", ("inform", "address", "1 Mill Row")),
        unified("user"),
        unified("system"),
    ],
}
