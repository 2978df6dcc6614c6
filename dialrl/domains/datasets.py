"""The real data sets: where each comes from, whom to credit, and where it is kept."""

# ruff: noqa: E501 (checksums)

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

from dialrl.errors import UserError


class DataSet(NamedTuple):
    name: str  # also its folder
    about: str
    credit: str
    licence: str
    source: str  # the path on GitHub of a repository's folder at a pinned commit
    checksums: dict[str, str]  # SHA-256 by file name
    built: tuple[str, ...] = ()  # files put together here from what is downloaded

    @property
    def folder(self) -> Path:
        return data_folder() / self.name

    @property
    def is_present(self) -> bool:
        return all((self.folder / file).is_file() for file in (*self.checksums, *self.built))


DSTC2_CALLS = "dstc2_train720.tar.xz"
PYDIAL_DOMAINS = ("CamRestaurants", "SFRestaurants", "Laptops11")

PYDIAL = DataSet(
    name="pydial",
    about="the domains CamRestaurants, SFRestaurants and Laptops11",
    credit="Cambridge University Engineering Department's Dialogue Systems Group: Ultes et al. "
    "(ACL 2017), and Casanueva et al. (arXiv:1711.11023) for the benchmark",
    licence="Apache-2.0",
    source="paulaWesselmann/testing_pydial/raw/bf4fd0c99242e49d67895d92c6cfc3dc31084182"
    "/ontology/ontologies",
    checksums={
        "CamRestaurants-dbase.db": "52a7508b3d2f5c50104da66a228a18b1a1f9b2a542a59c461e82838ee597a777",
        "CamRestaurants-rules.json": "f38672c5425f5c54e713e476fa53ed560230bfbddd4ca909c03dcd782da76f66",
        "Laptops11-dbase.db": "ffb3dd676b06176d0255c337e3cd0cc70536769bbbac3454a42443e49d2d5f06",
        "Laptops11-rules.json": "ffaf9f508504b4306a731ada7c2047ce21a15393eedc829a1b5661f24dfa716d",
        "SFRestaurants-dbase.db": "a3fcad362801a19c03d06cff9378a7d6f9e2e19046bf775dd8276f341b470b0d",
        "SFRestaurants-rules.json": "ff6faf0ecffcbc5c2fb0baaa8dece19ae60cbcdd039c712b40ed5ad801c0d1b5",
    },
)
TCBOT = DataSet(
    name="tcbot",
    about="the domain TCBotMovies",
    credit="Li, Chen, Li, Gao and Celikyilmaz (IJCNLP 2017), and Li, Lipton, Dhingra, Li, Gao and "
    "Chen (arXiv:1612.05688)",
    licence="MIT, copyright 2017 MiuLab and Microsoft Research",
    source="MiuLab/TC-Bot/raw/071a5a08dc85dc80adf51284d6f15f2b491098be/src/deep_dialog/data",
    checksums={
        "dia_acts.txt": "9e20e76381ad6fdaeda16cb2022ac5d7a8c546c355635e5ce12ae3dc185d0bdc",
        "dicts.v3.p": "dcfb95aeb4bc29222720d4027e139765e874d89d413f1525138452433c1aa0a8",
        "movie_kb.1k.json": "5f36236b54265b72dd796ee06409f76b776bbe95f93216378633b3c398af6cce",
        "movie_kb.1k.p": "caaca706bde2c4be0de4289e0429ebf395d9d86322db2f35477722d107c03c66",
        "slot_set.txt": "36b27ba2392b6a3fb3c6c22e400d7d1ac4187a6cd9294d42cbe7076e9fffe715",
        "user_goals_first_turn_template.part.movie.v1.p": "cb8e4bf552f3be399c0d4aa2cefc954e45ea6da57555c1235fbc063f990eb091",
    },
)
DSTC2 = DataSet(
    name="dstc2",
    about="720 calls of the second Dialog State Tracking Challenge, for demos=dstc2",
    credit="Henderson, Thomson and Williams (SIGDIAL 2014), and the Amazon Mechanical Turk workers "
    "who made, transcribed and labelled the calls",
    licence="GPL-3.0, the licence of github.com/matthen/dstc",
    source="naiqili/DSTC2/raw/d859fdc52e37cf3df4e804ee02f0ce375741d01a/scripts/config",
    checksums={
        "ontology_dstc2.json": "34b2d6fc3a4240e9494068fcbfd05b11b46b4f519ef6ae997861c588288da878",
    },
    built=(DSTC2_CALLS,),
)
CAMREST676 = DataSet(
    name="camrest676",
    about="676 typed dialogues in ConvLab-3's unified format, for demos=file",
    credit="Wen, Gašić, Mrkšić, Rojas-Barahona, Su, Ultes, Vandyke and Young (EMNLP 2016); the "
    "Amazon Mechanical Turk workers who wrote the dialogues; the ConvLab-2 team for the acts; "
    "Qi Zhu for the format",
    licence="CC BY 4.0",
    source="ConvLab/ConvLab-3/raw/2a168fc/data/unified_datasets/camrest",
    checksums={"data.zip": "0d565a75691510d2c853ac41e6c8e5fb7cae53757446c47fae313d13ca5a3c0c"},
)
DATA_SETS = {each.name: each for each in (PYDIAL, TCBOT, DSTC2, CAMREST676)}


def data_folder() -> Path:
    chosen = os.environ.get("DIALRL_DATA")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("dialrl") / "data"


def locate(name: str) -> Path:
    """The folder of a data set, or the rules file of one of the benchmark's domains."""
    if name in PYDIAL_DOMAINS:
        data_set, needed = PYDIAL, (f"{name}-rules.json", f"{name}-dbase.db")
        found = PYDIAL.folder / needed[0]
        present = all((PYDIAL.folder / file).is_file() for file in needed)
    else:
        data_set = TCBOT if name == "TCBotMovies" else DATA_SETS[name]
        found, present = data_set.folder, data_set.is_present
    if not present:
        raise UserError(
            f"{name} is real data that is not in {data_folder()}. Download it with "
            f"`dialrl data fetch {data_set.name}`, or set DIALRL_DATA to a folder that has it."
        )
    return found
