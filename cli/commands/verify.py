"""`circuit-review verify`"""

import os
from functools import partial

from circuit_review.core.bundle.discover import find_bundles
from circuit_review.core.errors import RefusedError, ReviewError
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import redact, scrub
from circuit_review.core.signoff.types import Signoff
from circuit_review.core.signoff.verify import Verification, verify_bundle
from circuit_review.core.workers import map_paths

from ..arguments import Arguments, Parser, at_least_one, gate_options, signoff_store, team_policy
from ..output import say, write
from ..signoffs import how_it_ends, say_signoff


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
        help="how many are needed (default: 1)",
    )
    parser.add_format()
    parser.add_signoff_options("signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    policy = team_policy(arguments)
    if policy.allowed_signers is None:
        raise ReviewError(
            "verify needs --allowed-signers FILE, with a line `NAME ssh-ed25519 KEY` for each reviewer"
        )
    if arguments.signoffs is not None and not os.path.isdir(arguments.signoffs):
        raise RefusedError(f"{arguments.signoffs}: there is no such folder of sign-offs")
    options, store = gate_options(arguments), signoff_store(arguments)
    job = partial(verify_bundle, options=options, store=store, policy=policy)
    results = map_paths(job, list(find_bundles(arguments.bundles)))
    verified = not any(each.reasons for each in results)
    if arguments.format == "json":
        write(dump({"verified": verified, "bundles": [*map(_entry, results)]}, 4))
    else:
        for result in results:
            _say_result(result)
    return 0 if verified else 1


def _say_result(result: Verification) -> None:
    say(
        f"{'NOT VERIFIED' if result.reasons else 'VERIFIED'}  {result.path}  {result.review.summary}"
    )
    for reason in result.reasons:
        say(f"  ✗ {reason}")
    heard = set()
    for signoff in result.history.signoffs:
        # What changed matters since a reviewer's last word, and only while something is amiss.
        is_last_word = (signoff.said.reviewer, signoff.key) not in heard
        heard.add((signoff.said.reviewer, signoff.key))
        say_signoff(signoff, with_changes=bool(result.reasons) and (is_last_word or signoff.stands))
        if signoff.is_rejection and signoff.stands and signoff.counts:
            say(f"      {how_it_ends(signoff)}")
    for record in result.history.damaged:
        say(f"  · {record.headline}")


def _entry(result: Verification) -> Json:
    damaged = [
        {"state": each.damage, "summary": each.headline, "key": None}
        for each in result.history.damaged
    ]
    return {
        "path": scrub(result.path),
        "verified": not result.reasons,
        "bundle_digest": result.review.bundle_digest,
        "reasons": result.reasons,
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
