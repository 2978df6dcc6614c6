"""Signals that ask a run to save and stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType


class Stop:
    """Call it to ask whether to stop. A flag file carries the request to a sweep's workers.

    Only the process that `leads` writes the flag, so a signal to one worker stops no other.
    """

    def __init__(self, flag: Path | None = None, *, leads: bool = True) -> None:
        self._flag, self._leads = flag, leads
        self.signals: list[int] = []

    def __call__(self) -> bool:
        return bool(self.signals) or (self._flag is not None and self._flag.exists())

    @property
    def exit_status(self) -> int:
        return 128 + (self.signals[0] if self.signals else signal.SIGINT)

    @contextmanager
    def on_signals(self, *others: int) -> Iterator["Stop"]:
        """Listen for Ctrl-C, SIGTERM and a closed terminal, unless `nohup` ignores that."""
        numbers = [signal.SIGINT, signal.SIGTERM, *others]
        numbers += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
        if threading.current_thread() is not threading.main_thread():
            numbers = []
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield self
        finally:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._leads and number == signal.SIGINT and number in self.signals:
            os._exit(128 + number)  # a second Ctrl-C; every file is whole at every moment
        self.signals.append(number)
        if self._leads and self._flag:
            with suppress(OSError):
                self._flag.touch()
