"""Many bundles, checked in worker processes and checked again when their files change."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple, Self

from .claims.levels import Level, level_rank
from .errors import ReviewError
from .gates.options import Options
from .review.cache import check_bundle
from .review.result import Finding, Review, RowReview, Status, Tone
from .signoff.history import read_history
from .signoff.policy import Policy
from .signoff.progress import Approvals, Turn, count_approvals, unreplayed, whose_turn
from .signoff.state import SignoffState, signoff_state
from .signoff.store import Store
from .signoff.types import Damage, DamagedRecord, History
from .watch import BUSY_SHARE, POLL_SECONDS, Lookout, fingerprint
from .workers import core_count, start_pool, stop_pool

CHECKING = "checking"
GONE = "gone"
_FINDINGS_KEPT = 5
_CLAIMS_KEPT = 5
_NO_POLICY = Policy()


class ClaimPreview(NamedTuple):
    id: str
    wording: str  # empty for a Plectis row, which states no claim
    model: str
    level_text: str
    doubt: str
    tone: Tone
    limits: str = ""
    path: tuple[str, ...] = ()  # the strongest one, which is what a Plectis row claims


class Entry(NamedTuple):
    """One bundle of a queue, under the team's policy and for one reviewer."""

    path: str
    status: str = CHECKING  # a `Status`, `CHECKING`, or `GONE` once it is no longer there
    summary: str = ""
    failing_gates: tuple[str, ...] = ()
    level: Level | None = None  # the lowest among the rows that have one
    level_text: str = ""  # the review's: from its weakest claim to its strongest
    signoff: SignoffState = SignoffState.UNKNOWN
    findings: tuple[Finding, ...] = ()  # the first few
    fingerprint: int = 0
    tone: Tone | None = None  # None until it is checked
    turn: Turn = Turn.UNKNOWN
    approvals: Approvals = Approvals()
    replays_owed: int = 0  # the claims that the policy still wants an approver to replay
    rejected_by: tuple[str, ...] = ()  # those whose rejections stand
    claims: tuple[ClaimPreview, ...] = ()  # the first few
    claim_count: int = 0

    @property
    def is_gone(self) -> bool:
        """A view should drop it."""
        return self.status == GONE

    @property
    def needs_me(self) -> bool:
        return self.turn is Turn.MINE

    @property
    def is_decided(self) -> bool:
        """It has been judged, and nothing is left for this reviewer to do."""
        return self.can_be_signed and not self.needs_me

    @property
    def needs_attention(self) -> bool:
        return self.status == Status.ERROR or self.needs_me

    @property
    def can_be_signed(self) -> bool:
        return self.status in (Status.PASS, Status.BLOCKED)

    @property
    def urgency(self) -> tuple[int, int, bool]:
        """The lowest needs this reviewer most."""
        severity = (Status.ERROR, Status.BLOCKED, Status.PASS, CHECKING, GONE).index(self.status)
        return list(Turn).index(self.turn), severity, self.signoff is SignoffState.NOT_SIGNED

    @property
    def has_problem(self) -> bool:
        """It is undecided for some other reason than that nobody has looked yet."""
        return self.needs_attention and (
            self.status != Status.PASS or self.signoff is not SignoffState.NOT_SIGNED
        )


def _history(path: str, review: Review, store: Store) -> History:
    if review.status == Status.ERROR:
        return History()
    try:
        return read_history(path, review, store)
    except ReviewError as error:
        return History(damaged=(DamagedRecord("sign-offs", Damage.UNREADABLE, str(error)),))


def _preview(row: RowReview) -> ClaimPreview:
    wording = row.claim.wording if row.claim else ""
    model = row.claim.scope.get("model", "") if row.claim else ""
    limits = row.claim.limits if row.claim else ""
    return ClaimPreview(
        row.replay_id,
        wording,
        model,
        row.level_text,
        row.doubt,
        row.tone,
        limits,
        row.strongest_path,
    )


def queue_entry(
    options: Options,
    store: Store,
    use_cache: bool,
    path: str,
    policy: Policy = _NO_POLICY,
    reviewer: str = "",
) -> Entry:
    stamp = fingerprint(path, store)
    review = check_bundle(path, options, use_cache).review
    history = _history(path, review, store)
    standing = [each for each in history.threads if each.stands and history.heeds(each.rejection)]
    return Entry(
        path=path,
        status=review.status,
        summary=review.summary,
        failing_gates=tuple(review.failing_gates),
        level=min((row.level for row in review.rows if row.level), key=level_rank, default=None),
        level_text=review.level_text,
        signoff=SignoffState.UNKNOWN if review.status == Status.ERROR else signoff_state(history),
        findings=review.findings[:_FINDINGS_KEPT],
        fingerprint=stamp,
        tone=review.tone,
        turn=whose_turn(review, history, policy, reviewer),
        approvals=count_approvals(history, policy),
        replays_owed=len(unreplayed(review, history)) if policy.require_replay else 0,
        rejected_by=tuple(dict.fromkeys(thread.reviewer for thread in standing)),
        claims=tuple(map(_preview, review.rows[:_CLAIMS_KEPT])),
        claim_count=len(review.rows),
    )


class Queue:
    """Enter it to start the work. `notify` is called from another thread whenever `take` has news."""

    def __init__(
        self,
        paths: list[str],
        options: Options,
        store: Store,
        use_cache: bool = True,
        policy: Policy = _NO_POLICY,
        reviewer: str = "",
    ) -> None:
        self.paths, self._store = paths, store
        self.notify: Callable[[], object] = lambda: None
        self.favourite: str | None = None  # looked at in every round, however long the queue is
        self._job = partial(
            queue_entry, options, store, use_cache, policy=policy, reviewer=reviewer
        )
        self._news: deque[Entry] = deque()
        self._seen: dict[str, int] = {}
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self._pool = start_pool(core_count(), niceness=10)
        for _ in range(core_count()):
            # Processes cannot be started safely once the console holds the terminal.
            self._pool.submit(int)
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        stop_pool(self._pool)

    def take(self) -> list[Entry]:
        """The news, oldest first: bundles that have appeared, been checked or gone."""
        return [self._news.popleft() for _ in range(len(self._news))]

    def check_now(self, path: str) -> Entry:
        entry = self._job(path)
        self._seen[path] = entry.fingerprint
        return entry

    def _publish(self, entry: Entry) -> None:
        self._seen[entry.path] = entry.fingerprint
        self._news.append(entry)
        self.notify()

    def _look_for_bundles(self, lookout: Lookout, known: list[str]) -> list[str]:
        """Announce and check the new ones, and return all that are there now."""
        bundles, new, missing = [], [], set(known)
        for path in lookout.search():
            bundles.append(path)
            if path not in missing:
                new.append(path)
                self._publish(Entry(path))
            missing.discard(path)
        for path in missing:
            self._publish(Entry(path, GONE))
        self._check(new)
        return bundles

    def _serve(self) -> None:
        lookout = Lookout(self.paths)
        bundles = self._look_for_bundles(lookout, [])
        turns = cycle(bundles)
        while not self._stopped.wait(POLL_SECONDS):
            found = self._look_for_bundles(lookout, bundles) if lookout.is_due else bundles
            if found != bundles:
                bundles, turns = found, cycle(found)
            favourites = [self.favourite] if self.favourite and self.favourite in bundles else []
            started, changed = time.thread_time(), []
            for path in chain(favourites, islice(turns, len(bundles))):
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
                            tone=Tone.REFUSED,
                            turn=Turn.MINE,
                        )
                    )
                else:
                    self._publish(done.result())
