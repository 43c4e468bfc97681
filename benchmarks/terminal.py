"""A program on a real pseudo-terminal, with an emulator to read its screen. The tests use it too."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

import pyte

DOWN = b"\x1b[B"


class Terminal:
    def __init__(self, *command, columns=80, lines=24, environment=None):
        self.master, slave = os.openpty()
        self.resize(columns, lines)
        self.screen, self.received, self._fed = pyte.Screen(columns, lines), b"", 0
        self._stream = pyte.ByteStream(self.screen)
        inherited = {
            key: value
            for key, value in os.environ.items()
            if key not in ("COLUMNS", "LINES", "LC_ALL")
        }
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [*map(str, command)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=inherited | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | (environment or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def resize(self, columns, lines):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def send(self, keys):
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, seconds):
        """What arrives next, or nothing if the program stays silent for that long."""
        with suppress(OSError):
            if select.select([self.master], [], [], seconds)[0]:
                self.received += (data := os.read(self.master, 1 << 16))
                return data
        return b""

    @property
    def text(self):
        self._stream.feed(self.received[self._fed :])
        self._fed = len(self.received)
        return "\n".join(self.screen.display)

    def wait_for(self, text, seconds=30):
        """Returns when the bytes that completed `text` arrived.

        A screen comes in pieces, so the rest of it may not be there yet: wait for each text.
        """
        arrived, deadline = time.perf_counter(), time.monotonic() + seconds
        while text not in self.text:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} never appeared on:\n{self.text}")
            if self.read(0.05):
                arrived = time.perf_counter()
        return arrived

    def press(self, keys, quiet=0.08):
        """Seconds until the last byte of the answer, and its size."""
        size, pressed = 0, time.perf_counter()
        self.send(keys)
        answered = pressed
        while data := self.read(quiet if size else 2):
            size, answered = size + len(data), time.perf_counter()
        return answered - pressed, size

    def settle(self, seconds=1):
        """Read until the program has been silent for that long."""
        while self.read(seconds):
            pass

    def finish(self, seconds=30):
        """The exit status, once the program's last words have been read."""
        deadline = time.monotonic() + seconds
        while (
            self.master is not None and self.process.poll() is None and time.monotonic() < deadline
        ):
            self.read(0.05)
        status = self.process.wait(max(deadline - time.monotonic(), 0.1))
        if self.master is not None:
            self.settle()
        return status
