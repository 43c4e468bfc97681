"""Textual's terminal driver, made to outlast a stray byte and to stop when the terminal goes away."""

import os
import select
from codecs import getincrementaldecoder
from contextlib import suppress
from io import TextIOWrapper
from typing import Any

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

HANG_UP_STATUS = 129
_BUSY_SECONDS, _IDLE_SECONDS = 0.03, 0.3


class _Output(TextIOWrapper):
    """If a write raised, Textual's writer would die, and the app would block on its full queue."""

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


class TerminalDriver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._file = _Output(os.fdopen(os.dup(1), "wb"), "utf-8", "replace")

    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), getincrementaldecoder("utf-8")("ignore").decode
        quiet_turns = 0
        while not self.exit_event.is_set():
            quiet_turns += 1
            if select.select([self.fileno], [], [], _BUSY_SECONDS if quiet_turns < 10 else _IDLE_SECONDS)[0]:
                data, quiet_turns = b"", 0
                with suppress(OSError):
                    data = os.read(self.fileno, 4096)
                if not data:
                    self._app.call_later(self._app.exit, return_code=HANG_UP_STATUS)
                    return
                for event in parser.feed(text) if (text := decode(data)) else ():
                    self.process_message(event)
            for event in parser.tick():
                self.process_message(event)
