"""Many bundles, checked in worker processes and checked again when their files change."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple, Self

from .bundle.discover import find_bundles
from .claims.levels import Level, level_rank
from .errors import ReviewError
from .gates.options import Options
from .review.cache import check_bundle
from .review.result import Finding, Review, Status
from .signoff.history import read_history
from .signoff.record import Decision
from .signoff.state import SignoffState, signoff_state
from .signoff.store import Store
from .watch import BUSY_SHARE, POLL_SECONDS, fingerprint
from .workers import core_count, start_pool, stop_pool

CHECKING = "checking"
_FINDINGS_KEPT = 5


class Entry(NamedTuple):
    path: str
    status: str = CHECKING
    summary: str = ""
    failing_gates: tuple[str, ...] = ()
    level: Level | None = None  # the lowest among the rows that have one
    level_text: str = ""
    signoff: SignoffState = SignoffState.UNKNOWN
    findings: tuple[Finding, ...] = ()  # the first few
    fingerprint: int = 0

    @property
    def is_decided(self) -> bool:
        """A rejection settles any bundle, and an approval one that still passes."""
        if self.signoff.decision is Decision.APPROVE:
            return self.status == Status.PASS
        return self.signoff.decision is Decision.REJECT

    @property
    def needs_attention(self) -> bool:
        return self.status != CHECKING and not self.is_decided

    @property
    def can_be_signed(self) -> bool:
        return self.status in (Status.PASS, Status.BLOCKED)

    @property
    def urgency(self) -> tuple[bool, int, bool]:
        """The lowest needs a reviewer most."""
        severity = (Status.ERROR, Status.BLOCKED, Status.PASS, CHECKING).index(self.status)
        return self.is_decided, severity, self.signoff is SignoffState.NOT_SIGNED

    @property
    def has_problem(self) -> bool:
        """It is undecided for some other reason than that nobody has looked yet."""
        return self.needs_attention and (
            self.status != Status.PASS or self.signoff is not SignoffState.NOT_SIGNED
        )


def _signoff_state(path: str, review: Review, store: Store) -> SignoffState:
    if review.status == Status.ERROR:
        return SignoffState.UNKNOWN
    try:
        return signoff_state(read_history(path, review, store))
    except ReviewError:
        return SignoffState.UNREADABLE


def queue_entry(options: Options, store: Store, use_cache: bool, path: str) -> Entry:
    stamp = fingerprint(path, store)
    review = check_bundle(path, options, use_cache).review
    signoff = _signoff_state(path, review, store)
    level = min(filter(None, (row.level for row in review.rows)), key=level_rank, default=None)
    level_text = level or max((row.level_text for row in review.rows), default="no evidence")
    gates, findings = tuple(review.failing_gates), review.findings[:_FINDINGS_KEPT]
    return Entry(
        path, review.status, review.summary, gates, level, level_text, signoff, findings, stamp
    )


class Queue:
    """Enter it to start the work. `notify` is called from another thread whenever `take` has news."""

    def __init__(
        self, paths: list[str], options: Options, store: Store, use_cache: bool = True
    ) -> None:
        self.paths, self._store = paths, store
        self.notify: Callable[[], object] = lambda: None
        self.favourite: str | None = None  # looked at in every round, however long the queue is
        self._job = partial(queue_entry, options, store, use_cache)
        self._news: deque[Entry] = deque()
        self._seen: dict[str, int] = {}
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self._pool = start_pool(core_count(), niceness=10)
        for _ in range(core_count()):
            self._pool.submit(
                int
            )  # processes cannot be started safely once the console holds the terminal
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        stop_pool(self._pool)

    def take(self) -> list[Entry]:
        return [self._news.popleft() for _ in range(len(self._news))]

    def check_now(self, path: str) -> Entry:
        entry = self._job(path)
        self._seen[path] = entry.fingerprint
        return entry

    def _publish(self, entry: Entry) -> None:
        self._seen[entry.path] = entry.fingerprint
        self._news.append(entry)
        self.notify()

    def _serve(self) -> None:
        bundles = []
        for path in find_bundles(self.paths):
            bundles.append(path)
            self._publish(Entry(path))
        self._check(bundles)
        turns = cycle(bundles)
        while not self._stopped.wait(POLL_SECONDS):
            started, changed = time.thread_time(), []
            for path in chain(filter(None, [self.favourite]), islice(turns, len(bundles))):
                if path not in changed and fingerprint(path, self._store) != self._seen[path]:
                    changed.append(path)
                if (
                    path != self.favourite
                    and time.thread_time() - started > BUSY_SHARE * POLL_SECONDS
                ):
                    break
            rest = (time.thread_time() - started) / BUSY_SHARE - POLL_SECONDS
            self._check(changed)
            self._stopped.wait(rest)

    def _check(self, paths: list[str]) -> None:
        waiting: deque[str] = deque(paths)
        running: dict[Future[Entry], str] = {}
        while (waiting or running) and not self._stopped.is_set():
            try:
                while waiting and len(running) < 4 * core_count():
                    running[self._pool.submit(self._job, waiting[0])] = waiting[0]
                    waiting.popleft()
            except RuntimeError:  # the pool has lost a worker, or is shutting down
                self._publish(self._job(waiting.popleft()))
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                path = running.pop(done)
                if isinstance(done.exception(), BrokenExecutor):
                    stamp = fingerprint(path, self._store)
                    self._publish(
                        Entry(
                            path,
                            Status.ERROR,
                            "its worker was killed; open it to retry",
                            fingerprint=stamp,
                        )
                    )
                else:
                    self._publish(done.result())
