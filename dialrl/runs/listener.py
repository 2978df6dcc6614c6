"""How a run tells whoever watches it what is happening."""

import shutil
from pathlib import Path
from typing import Any

from dialrl.errors import UserError
from dialrl.runs.folders import TENSORBOARD
from dialrl.runs.records import Config, Row, Summary


class Listener:
    """Hears nothing until a method is overridden. Calls come one at a time, from any thread."""

    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        """The folder is ready. `notes` are lines on the demonstrations and the initial weights."""

    def restored(self, rows: list[Row]) -> None:
        """These were measured before the run was resumed."""

    def advanced(self, seed: int, dialogues: int) -> None:
        """This seed has now been trained on so many dialogues."""

    def tested(self, row: Row) -> None:
        """This row has been added to the metrics."""

    def ended(self) -> None:
        """Nothing more will come, whether the run finished, stopped or failed."""


class Stopped(Exception):
    """Training was asked to stop. It has saved its state in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder


class NotFinite(UserError):
    """Training diverged. The run's folder is kept, with its last good checkpoint."""


class TensorBoardLog(Listener):
    """Writes the metrics as event files, in a folder for each seed."""

    def __init__(self, run: Path) -> None:
        self._folder = run / TENSORBOARD
        self._writers: dict[int, Any] = {}
        self._test_columns: set[str] = set()

    def restored(self, rows: list[Row]) -> None:
        """Start again from these rows, so that a resumed run shows no point twice."""
        for events in self._folder.glob("seed*/"):
            shutil.rmtree(events)
        for row in rows:
            self.tested(row)

    def tested(self, row: Row) -> None:
        from tensorboardX import SummaryWriter

        seed = row["seed"]
        if seed not in self._writers:
            self._writers[seed] = SummaryWriter(str(self._folder / f"seed{seed}"), flush_secs=5)
        if not row["dialogues"]:  # the first row has no statistics of training
            self._test_columns = set(row)
        for name in row.keys() - {"seed", "dialogues"}:
            section = "test" if name in self._test_columns else "train"
            self._writers[seed].add_scalar(f"{section}/{name}", row[name], row["dialogues"])

    def ended(self) -> None:
        for writer in self._writers.values():
            writer.close()
