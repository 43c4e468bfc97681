"""`circuit-review verify`"""

import os
from functools import partial

from circuit_review.core.bundle.discover import find_bundles
from circuit_review.core.errors import RefusedError, ReviewError
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import redact, scrub, without_homes
from circuit_review.core.signoff.policy import POLICY_NAME, Policy
from circuit_review.core.signoff.progress import count_approvals
from circuit_review.core.signoff.types import Signoff
from circuit_review.core.signoff.verify import Verification, verify_bundle
from circuit_review.core.workers import map_paths

from ..arguments import Arguments, Parser, at_least_one, gate_options, signoff_store, team_policy
from ..output import say, write
from ..signoffs import how_it_ends, say_changes, say_signoff


def parser() -> Parser:
    parser = Parser(
        "verify", "circuit-review verify bundles/ --allowed-signers allowed_signers --approvals 2"
    )
    parser.add_argument(
        "bundles", nargs="+", metavar="BUNDLE", help="a bundle, or a folder of them"
    )
    parser.add_argument(
        "--approvals",
        type=at_least_one,
        default=1,
        metavar="N",
        help="how many are needed (default: the policy's, or 1)",
    )
    parser.add_format()
    parser.add_signoff_options("signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    policy = team_policy(arguments)
    if policy.allowed_signers is None:
        raise ReviewError(
            f"verify needs `allowed_signers` in {POLICY_NAME}, or --allowed-signers FILE: "
            "a file with a line `NAME ssh-ed25519 KEY` for each reviewer"
        )
    if arguments.signoffs is not None and not os.path.isdir(arguments.signoffs):
        raise RefusedError(f"{arguments.signoffs}: there is no such folder of sign-offs")
    options, store = gate_options(arguments), signoff_store(arguments)
    job = partial(verify_bundle, options=options, store=store, policy=policy)
    results = map_paths(job, list(find_bundles(arguments.bundles)))
    verified = not any(each.reasons for each in results)
    if arguments.format == "json":
        bundles = [_entry(result, policy) for result in results]
        write(dump({"verified": verified, "policy": _policy_entry(policy), "bundles": bundles}, 4))
    else:
        for result in results:
            _say_result(result)
        if policy.file:
            say(without_homes(f"Policy {policy.file}: {policy.demands(policy.allowed_signers)}"))
    return 0 if verified else 1


def _policy_entry(policy: Policy) -> Json:
    settings = policy._asdict().items()
    return {
        key: without_homes(value) if isinstance(value, str) else value for key, value in settings
    }


def _say_result(result: Verification) -> None:
    verdict = "NOT VERIFIED" if result.reasons else "VERIFIED"
    say(f"{verdict}  {result.path}  {result.review.summary}")
    for reason in result.reasons:
        say(f"  ✗ {reason}")
    for signoff in result.history.signoffs:
        say_signoff(signoff, result.history)
        if signoff.file in result.changed_claims:
            say_changes(signoff, result.changed_claims[signoff.file])
        if signoff.is_rejection and signoff.stands and signoff.counts:
            say(f"      {how_it_ends(signoff, result.history)}")
    for record in result.history.damaged:
        say(f"  · {record.headline}")


def _entry(result: Verification, policy: Policy) -> Json:
    damaged = [
        {"state": each.damage, "summary": each.headline, "key": None}
        for each in result.history.damaged
    ]
    return {
        "path": scrub(result.path),
        "verified": not result.reasons,
        "bundle_digest": result.review.bundle_digest,
        "level": result.review.level_text,
        "reasons": result.reasons,
        "approved_by": list(count_approvals(result.history, policy).names),
        "threads": [thread.to_json() for thread in result.history.threads],
        "signoffs": [*map(_signoff_entry, result.history.signoffs), *damaged],
    }


def _signoff_entry(signoff: Signoff) -> Json:
    return {
        "state": signoff.state,
        "summary": signoff.headline,
        "key": signoff.key,
        "id": signoff.id,
        "decision": signoff.said.decision,
        "stands": signoff.stands,
        "notes": signoff.notes,
        "untrusted_because": signoff.distrust.reason if signoff.distrust else None,
        "changes": {redact(path): change for path, change in signoff.changes.items()},
    }
