"""Ctrl-C and SIGTERM ask a run to save and stop. A second Ctrl-C ends it at once."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType

from dialrl.terminal.console import command_line, say


class Stop:
    """Call it to ask whether to stop. A flag file passes the request on to other processes."""

    def __init__(self, flag: Path | None = None) -> None:
        self.flag, self.signal = flag, 0

    def __call__(self) -> bool:
        return bool(self.signal) or (self.flag is not None and self.flag.exists())

    @contextmanager
    def on_signals(self) -> Iterator["Stop"]:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield self
        finally:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self.signal == number == signal.SIGINT:
            os._exit(128 + number)  # every file is whole at every moment
        self.signal = number
        if self.flag:
            with suppress(OSError):
                self.flag.touch()

    def say_how_to_resume(self, folder: Path) -> int:
        """Returns the exit status."""
        say(f"Stopped and saved. Go on with:\n  {command_line('train', 'resume', folder)}")
        return 128 + (self.signal or signal.SIGINT)


@cache
def exit_with(parent: int) -> None:
    """End this worker if its parent is killed, so that it lets go of its run for `resume=`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
