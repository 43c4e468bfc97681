"""One job over many paths, on every core."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
lazy import multiprocessing
lazy import signal
lazy import threading
lazy from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from .errors import ReviewError

FORKS = sys.platform == "linux"  # far quicker than starting afresh, but unsafe on macOS
_POOL_PAYS_FROM_SECONDS = 0.25


def core_count() -> int:
    return os.process_cpu_count() or 1


def in_threads(job: Callable[[str], None], paths: Sequence[str], threads: int) -> None:
    """For jobs that release the GIL. Importing `concurrent.futures` would take as long as scanning 3 MB."""
    waiting, failures, helpers = iter(paths), [], []

    def work() -> None:
        try:
            for path in waiting:
                job(path)
        except BaseException as error:  # noqa: BLE001 - raised below, in the caller's thread
            failures.append(error)
            deque(waiting, maxlen=0)

    for _ in range(threads - 1):
        with suppress(RuntimeError):  # under a limit on threads or memory, fewer do the work
            (helper := threading.Thread(target=work, daemon=True)).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]


def start_pool(workers: int, niceness: int = 0) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    return ProcessPoolExecutor(workers, context, _serve_parent, (niceness,))


def stop_pool(pool: ProcessPoolExecutor) -> None:
    """Stop at once, without waiting for the checks under way."""
    for child in multiprocessing.active_children():
        child.kill()
    pool.shutdown(wait=False)  # a worker killed in mid-answer would be waited on for ever


def _serve_parent(niceness: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.nice(niceness)
    threading.Thread(target=follow, daemon=True).start()


def map_paths[Result](job: Callable[[str], Result], paths: Sequence[str]) -> list[Result]:
    """Work in this process until the rest would take long enough to repay starting others."""
    results: list[Result] = []
    started = time.monotonic()
    for done, path in enumerate(paths):
        left = len(paths) - done
        workers = min(core_count(), left)
        if (
            done
            and workers > 1
            and (time.monotonic() - started) / done * left > _POOL_PAYS_FROM_SECONDS
        ):
            return results + _in_pool(job, paths[done:], workers)
        results.append(job(path))
    return results


def _in_pool[Result](
    job: Callable[[str], Result], paths: Sequence[str], workers: int
) -> list[Result]:
    pool = start_pool(workers)
    try:
        size = max(len(paths) // (workers * 8), 1)
        batches = [
            pool.submit(_batch, job, paths[start : start + size])
            for start in range(0, len(paths), size)
        ]
        return [result for batch in batches for result in batch.result()]
    except BrokenExecutor:
        raise ReviewError(
            "a worker process was killed, perhaps for lack of memory; give fewer paths at once"
        ) from None
    finally:
        stop_pool(pool)


def _batch[Result](job: Callable[[str], Result], paths: Sequence[str]) -> list[Result]:
    return [job(path) for path in paths]
