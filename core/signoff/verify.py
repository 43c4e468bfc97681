"""Do enough trusted reviewers approve these very bytes, while no rejection stands?"""

from collections.abc import Mapping
from typing import NamedTuple

from ..errors import RefusedError
from ..gates.options import Options
from ..review.check import Inspection, inspect_bundle
from ..review.diff import ClaimChange
from ..review.result import Review, RowReview, Status
from ..wording import counted
from .history import read_history
from .policy import Policy
from .progress import count_approvals, unreplayed
from .rereview import changes_since
from .store import Store
from .types import History

_MOST_NAMED = 5


class Verification(NamedTuple):
    path: str
    review: Review
    history: History
    reasons: list[str]  # empty when the bundle is verified
    # By record file: what has changed since each sign-off that a reader should catch up on.
    changed_claims: Mapping[str, list[ClaimChange]] = {}


def verify_bundle(bundle: str, options: Options, store: Store, policy: Policy) -> Verification:
    """`options` and `store` must already hold the policy's demands and its signers."""
    inspection = inspect_bundle(bundle, options)
    review = inspection.review
    try:
        history = read_history(bundle, review, store)
    except RefusedError as error:
        return Verification(bundle, review, History(), [*_failed_check(review), str(error)])
    reasons = reasons_against(review, history, policy)
    changed = _changed_claims(inspection, history) if reasons else {}
    return Verification(bundle, review, history, reasons, changed)


def reasons_against(review: Review, history: History, policy: Policy) -> list[str]:
    """Empty when the bundle is verified."""
    reasons = [*_failed_check(review), *_objections(history, policy)]
    if policy.require_replay:
        reasons += replay_objections(review, history)
    return reasons


def _failed_check(review: Review) -> list[str]:
    if review.status is Status.PASS:
        return []
    findings = review.findings
    return [f"the check gives {counted(len(findings), 'finding')}; {findings[0].brief}"]


def _changed_claims(inspection: Inspection, history: History) -> dict[str, list[ClaimChange]]:
    """Since each reviewer's last word, and since each rejection that stands."""
    heard, changed = set(), {}
    for signoff in history.signoffs:
        signer = (signoff.said.reviewer, signoff.key)
        if signer not in heard or signoff.stands:
            changed[signoff.file] = changes_since(signoff, inspection)
        heard.add(signer)
    return changed


def _objections(history: History, policy: Policy) -> list[str]:
    reasons = [
        f"{each.headline}, and may be a rejection"
        for each in history.damaged
        if each.may_hide_rejection
    ]
    reasons += [f"it was {each.headline}" for each in history.rejections if each.counts]
    has = len(count_approvals(history, policy).names) if history.knows_signers else 0
    if has < policy.approvals:
        shares_keys = sum(each.counts for each in history.approvals) > has
        remark = " (one key under several names counts once)" if shares_keys else ""
        needs = counted(policy.approvals, "trusted approval")
        reasons.append(f"it needs {needs} of its present files, and has {has}{remark}")
    return reasons


def replay_objections(review: Review, history: History) -> list[str]:
    """Why `require_replay` is not met. Leaving the evidence out must not be a way to meet it."""
    owed = unreplayed(review, history)
    causes = {
        "no approver has replayed {} in full": [row for row in owed if row.has_table],
        "there is no table to replay for {}": [row for row in owed if not row.has_table],
    }
    return [
        "the policy requires a replay, and " + cause.format(_named(rows))
        for cause, rows in causes.items()
        if rows
    ]


def _named(rows: list[RowReview]) -> str:
    names = ", ".join(row.replay_id for row in rows[:_MOST_NAMED])
    more = len(rows) - _MOST_NAMED
    return f"{names} and {counted(more, 'more claim')}" if more > 0 else names
