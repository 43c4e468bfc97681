"""The trust policy: do enough trusted reviewers approve these very bytes?"""

from typing import NamedTuple

from ..check import inspect_bundle
from ..errors import RefusedError
from ..review import PASS, Options, Review, counted
from .history import TRUSTED, Signoff, Store, read_signoffs, standing
from .record import REJECT


class Verification(NamedTuple):
    path: str
    review: Review
    signoffs: list[Signoff]
    reasons: list[str]  # empty when the bundle is verified


def verify_bundle(bundle: str, options: Options, store: Store, approvals: int = 1) -> Verification:
    review = inspect_bundle(bundle, options).review
    reasons = []
    if review.status != PASS:
        first = review.findings[0]
        reasons.append(f"the check gives {counted(len(review.findings), 'finding')}; {first.brief}")
    try:
        signoffs = read_signoffs(bundle, review.bundle_digest, store)
    except RefusedError as error:
        return Verification(bundle, review, [], [*reasons, str(error)])
    reasons += [f"{each.headline}, and may be a rejection" for each in signoffs if each.may_hide_rejection]
    approvers = []
    for each in standing(signoffs):
        if each.trust == TRUSTED and each.predicate:
            if each.predicate.decision == REJECT:
                reasons.append(f"it stands {each.headline}")
            else:
                approvers.append(each.key)
    if len({*approvers}) < approvals:
        shared = " (one key under several names counts once)" if len(approvers) > len({*approvers}) else ""
        reasons.append(
            f"it needs {counted(approvals, 'trusted approval')} of these bytes, and has {len({*approvers})}{shared}"
        )
    return Verification(bundle, review, signoffs, reasons)
