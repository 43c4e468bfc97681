"""One job on another core, while this process gets on with something else."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from .workers import FORKS, core_count


@contextmanager
def head_start[Result](job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Yields a function that waits for the job's result. Enter it while there is one thread.

    A process pool would pickle all of a large result before any of it was read. Here it is read as it is written.
    """
    if not FORKS or core_count() < 2:
        yield job
        return
    source, sink = os.pipe()
    child = None
    with suppress(OSError):  # under a limit on processes, the pipe is simply empty
        child = os.fork()
    if child == 0:
        os.close(source)
        _answer(job, sink)
    os.close(sink)

    def result() -> Result:
        with open(source, "rb") as stream, suppress(EOFError, pickle.UnpicklingError):
            answer: Result = pickle.load(stream)
            return answer
        return job()  # the child failed or was killed; if it fails here too, the caller sees why

    try:
        yield result
    finally:
        if child:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _answer(job: Callable[[], object], sink: int) -> NoReturn:
    try:
        with open(sink, "wb") as stream:
            pickle.dump(job(), stream, pickle.HIGHEST_PROTOCOL)
    finally:
        os._exit(0)
