"""How a run tells whoever watches it what is happening."""

from pathlib import Path

from dialrl.runs.records import Config, Row, Summary


class Listener:
    """Hears nothing until a method is overridden. Calls come one at a time, from any thread."""

    def started(self, folder: Path, config: Config, summary: Summary, notes: list[str]) -> None:
        """The folder is ready. `notes` are lines that describe the demonstrations."""

    def restored(self, rows: list[Row]) -> None:
        """These were measured before the run was resumed."""

    def advanced(self, seed: int, dialogues: int) -> None:
        """This seed has now been trained on so many dialogues."""

    def tested(self, row: Row) -> None:
        """This row has been added to the metrics."""


class Stopped(Exception):
    """Training was asked to stop. It has saved its state in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder
