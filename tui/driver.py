"""Textual's terminal driver, made to outlast a stray byte and to stop when the terminal goes away."""

import os
import select
import socket
from codecs import getincrementaldecoder
from contextlib import suppress
from copy import copy
from io import TextIOWrapper
from threading import Thread
from typing import Any

from textual.drivers.linux_driver import LinuxDriver

HANG_UP_STATUS = 129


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
        """Textual's own loop parses the keys, from a socket that carries only valid UTF-8."""
        receiver, sender = socket.socketpair()
        parsing = copy(self)  # `self.fileno` must stay the terminal, whose modes Textual sets
        parsing.fileno = receiver.fileno()
        parsing.process_message = self.process_message  # type: ignore[method-assign]
        relay = Thread(target=self._relay_keys, args=(sender,), daemon=True)
        relay.start()
        try:
            LinuxDriver.run_input_thread(parsing)
        finally:
            receiver.close()
            relay.join()
            sender.close()

    def _relay_keys(self, sender: socket.socket) -> None:
        decode = getincrementaldecoder("utf-8")("ignore").decode
        while True:
            readable, _, _ = select.select([self.fileno, sender], [], [])
            if sender in readable:  # the other end has closed
                return
            data = b""
            with suppress(OSError):
                data = os.read(self.fileno, 4096)
            if not data:
                self._app.call_later(self._app.exit, return_code=HANG_UP_STATUS)
                return
            with suppress(ConnectionError):
                sender.sendall(decode(data).encode())
