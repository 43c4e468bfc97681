"""`circuit-review verify`"""

import os
from functools import partial

from circuit_review.core.bundle.discover import find_bundles
from circuit_review.core.errors import RefusedError, ReviewError
from circuit_review.core.jsonio import Json, dump
from circuit_review.core.privacy import scrub
from circuit_review.core.signoff.history import UNTRUSTED, headlines
from circuit_review.core.signoff.verify import Verification, verify_bundle
from circuit_review.core.workers import map_paths

from ..arguments import Arguments, Parser, at_least_one, gate_options, signoff_store
from ..output import say, write


def parser() -> Parser:
    parser = Parser("verify", "circuit-review verify bundles/ --allowed-signers allowed_signers --approvals 2")
    parser.add_argument("bundles", nargs="+", metavar="BUNDLE", help="a bundle, or a folder of them")
    parser.add_argument(
        "--approvals", type=at_least_one, default=1, metavar="N", help="how many are needed (default: 1)"
    )
    parser.add_format()
    parser.add_signoff_options("signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    if arguments.allowed_signers is None:
        raise ReviewError("verify needs --allowed-signers FILE, with a line `NAME ssh-ed25519 KEY` for each reviewer")
    if arguments.signoffs is not None and not os.path.isdir(arguments.signoffs):
        raise RefusedError(f"{arguments.signoffs}: there is no such folder of sign-offs")
    options, store = gate_options(arguments), signoff_store(arguments)
    job = partial(verify_bundle, options=options, store=store, approvals=arguments.approvals)
    results = map_paths(job, list(find_bundles(arguments.bundles)))
    verified = not any(each.reasons for each in results)
    if arguments.format == "json":
        write(dump({"verified": verified, "bundles": [*map(_entry, results)]}, 4))
        return int(not verified)
    for each in results:
        say(f"{'NOT VERIFIED' if each.reasons else 'VERIFIED'}  {each.path}  {each.review.summary}")
        for reason in each.reasons:
            say(f"  ✗ {reason}")
        for headline in headlines(each.signoffs):
            say(f"  · {headline}")
        if any(signoff.trust == UNTRUSTED for signoff in each.signoffs):
            say(f"  To be trusted, a reviewer needs a line `NAME ssh-ed25519 KEY` in {arguments.allowed_signers}.")
    return int(not verified)


def _entry(result: Verification) -> Json:
    return {
        "path": scrub(result.path),
        "verified": not result.reasons,
        "bundle_digest": result.review.bundle_digest,
        "reasons": result.reasons,
        "signoffs": [{"state": each.state, "summary": each.headline, "key": each.key} for each in result.signoffs],
    }
