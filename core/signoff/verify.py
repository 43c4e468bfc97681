"""The trust policy: do enough trusted reviewers approve these very bytes, while no rejection stands?"""

from typing import NamedTuple

from ..errors import RefusedError
from ..gates.options import Options
from ..review.check import inspect_bundle
from ..review.result import Review, Status
from ..wording import counted
from .history import read_history
from .store import Store
from .types import History


class Verification(NamedTuple):
    path: str
    review: Review
    history: History
    reasons: list[str]  # empty when the bundle is verified


def verify_bundle(bundle: str, options: Options, store: Store, approvals: int = 1) -> Verification:
    review = inspect_bundle(bundle, options).review
    reasons = []
    if review.status != Status.PASS:
        reasons.append(
            f"the check gives {counted(len(review.findings), 'finding')}; {review.findings[0].brief}"
        )
    try:
        history = read_history(bundle, review, store)
    except RefusedError as error:
        return Verification(bundle, review, History(), [*reasons, str(error)])
    return Verification(bundle, review, history, reasons + _objections(history, approvals))


def _objections(history: History, needed: int) -> list[str]:
    reasons = [
        f"{each.headline}, and may be a rejection"
        for each in history.damaged
        if each.may_hide_rejection
    ]
    reasons += [f"it was {each.headline}" for each in history.rejections if each.counts]
    keys = [each.key for each in history.approvals if each.counts]
    distinct = len(set(keys))
    if distinct < needed:
        remark = " (one key under several names counts once)" if len(keys) > distinct else ""
        reasons.append(
            f"it needs {counted(needed, 'trusted approval')} of these bytes, and has {distinct}{remark}"
        )
    return reasons
