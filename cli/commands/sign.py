"""`circuit-review sign`"""

import getpass
import re
import sys

from circuit_review.core.errors import ReviewError
from circuit_review.core.signoff.record import APPROVE, REJECT
from circuit_review.core.signoff.sign import Decision, sign_bundle
from circuit_review.core.signoff.ssh import PassphraseError, find_key

from ..arguments import Arguments, Parser, gate_options, signoff_store
from ..output import plain, say


def parser() -> Parser:
    parser = Parser("sign", "circuit-review sign my-bundle --decision approve --reviewer you@example.org")
    parser.add_argument("bundle", metavar="BUNDLE", help="the bundle's folder")
    parser.add_argument("--decision", required=True, choices=(APPROVE, REJECT), type=str.lower)
    parser.add_argument("--reviewer", required=True, metavar="NAME", help="your name in the allowed-signers file")
    parser.add_argument("--note", default="", metavar="TEXT", help="why; a rejection needs one")
    parser.add_argument("--digest", metavar="SHA", help="sign only if the bundle still has this digest")
    parser.add_signoff_options("key")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    seen = None if arguments.digest is None else "sha256:" + arguments.digest.strip().lower().removeprefix("sha256:")
    if seen and not re.fullmatch("sha256:[0-9a-f]{64}", seen):
        raise ReviewError("--digest needs the whole digest, as --check prints it")
    decision = Decision(arguments.decision, arguments.reviewer, arguments.note, seen_digest=seen)
    key = find_key(arguments.key)
    job = (arguments.bundle, decision, gate_options(arguments), signoff_store(arguments), key)
    try:
        path, review = sign_bundle(*job)
    except PassphraseError as error:
        if not (sys.stdin and sys.stdin.isatty()):
            raise ReviewError(f"{error}, and there is no terminal to ask on; load the key with ssh-add") from None
        try:
            path, review = sign_bundle(*job, getpass.getpass(f"{plain(str(error))}: "))
        except EOFError:
            raise ReviewError("no passphrase was given; nothing was signed") from None
    say(f"{'Approved' if decision.decision == APPROVE else 'Rejected'} {arguments.bundle}: {review.summary}")
    say(f"  digest  {review.bundle_digest}")
    say(f"  key     {key.name if key else 'none was found, so the record is unsigned and `verify` will not count it'}")
    say(f"  record  {path}")
    return 0
