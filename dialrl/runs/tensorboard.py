"""A run's metrics as TensorBoard event files, a folder for each seed."""

import shutil
from pathlib import Path
from typing import Any

from dialrl.runs.records import SCORES, Row


class TensorBoardLog:
    """It starts as exactly the rows given, so that a resumed run shows no point twice."""

    def __init__(self, run: Path, rows: list[Row]) -> None:
        self._folder = run / "tensorboard"
        self._writers: dict[int, Any] = {}
        for events in self._folder.glob("seed*"):
            shutil.rmtree(events)
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        from tensorboardX import SummaryWriter

        seed = row["seed"]
        if seed not in self._writers:
            self._writers[seed] = SummaryWriter(str(self._folder / f"seed{seed}"), flush_secs=5)
        for name in row.keys() - {"seed", "dialogues"}:
            section = "test" if name.removesuffix("_sd") in SCORES else "train"
            self._writers[seed].add_scalar(f"{section}/{name}", row[name], row["dialogues"])

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()
