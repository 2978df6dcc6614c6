"""The real data sets: where each comes from, whom to credit, and where it is kept."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import platformdirs

from dialrl.errors import UserError
from dialrl.registry import SIMULATORS, domain_source


class DataSet(NamedTuple):
    """Files that `dialrl data fetch` downloads."""

    name: str  # also its folder
    about: str
    credit: str
    licence: str
    source: str  # the path on GitHub of a repository's folder at a pinned commit
    checksums: dict[str, str]  # by file name, its SHA-256, or else the id of its blob in git
    megabytes: float  # how much is downloaded
    built: tuple[str, ...] = ()  # files put together here from what is downloaded
    domains: tuple[str, ...] = ()  # the names that it adds to `domain=`
    corpus: str = ""  # the file that `demos=NAME` reads
    paths: Mapping[str, str] = {}  # of the files that are not directly under `source`
    extracts: Mapping[str, Callable[[bytes], bytes]] = {}  # a file, from what is at its path
    stand_ins: Mapping[str, tuple[str, str]] = {}  # a file that may serve instead, and its checksum

    @property
    def folder(self) -> Path:
        return data_folder() / self.name

    def serving(self, file: str) -> Path:
        """The file, or its stand-in if only that is here."""
        paths = [self.folder / name for name in (file, *self.stand_ins.get(file, ())[:1])]
        return next((path for path in paths if path.is_file()), paths[0])

    @property
    def is_present(self) -> bool:
        return all(self.serving(file).is_file() for file in (*self.checksums, *self.built))

    def corpus_path(self) -> Path:
        self.locate(f"The corpus {self.name}", self.corpus)
        return self.serving(self.corpus)

    def locate(self, what: str, *files: str) -> Path:
        """Its folder, which must hold `files`, or by default all of its files."""
        needed = files or [*self.checksums, *self.built]
        if missing := [file for file in needed if not self.serving(file).is_file()]:
            which = f" ({missing[0]} is missing)" * self.folder.is_dir()
            raise UserError(
                f"{what} is real data that is not in {data_folder()}{which}. Download it with "
                f"`dialrl data fetch {self.name}`, or set DIALRL_DATA to a folder that has it."
            )
        return self.folder


DSTC2_CALLS = "dstc2_train720.tar.xz"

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
    megabytes=182,  # less where the server compresses
    built=(DSTC2_CALLS,),
    corpus=DSTC2_CALLS,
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
    megabytes=0.3,
)


def data_sets(simulators: Iterable[str] = SIMULATORS) -> dict[str, DataSet]:
    """Those that simulators bring, then the corpora."""
    brought = (each for name in simulators for each in domain_source(name).data_sets)
    return {each.name: each for each in (*brought, DSTC2, CAMREST676)}


def table_domains() -> dict[str, DataSet]:
    """By name, the real domains that are a rules file and a table."""
    return {
        name: each
        for each in data_sets().values()
        for name in each.domains
        if f"{name}-rules.json" in each.checksums
    }


def data_folder() -> Path:
    chosen = os.environ.get("DIALRL_DATA")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("dialrl") / "data"


def locate(name: str) -> Path:
    """The rules file of one of `table_domains`, or the folder of a data set."""
    if data_set := table_domains().get(name):
        rules = f"{name}-rules.json"
        return data_set.locate(name, rules, f"{name}-dbase.db") / rules
    return next(s for s in data_sets().values() if name in (s.name, *s.domains)).locate(name)
