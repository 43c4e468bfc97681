"""`circuit-review sign`"""

import getpass
import re
import sys
from collections.abc import Callable
from functools import partial

from circuit_review.core.errors import ReviewError
from circuit_review.core.gates.options import Options
from circuit_review.core.review.check import inspect_bundle
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.keys import find_key
from circuit_review.core.signoff.record import Decision
from circuit_review.core.signoff.sign import Request, Signed, approval_obstacle, sign_bundle
from circuit_review.core.signoff.ssh import LockedKeyError, Secret
from circuit_review.core.signoff.store import Store

from ..arguments import Arguments, Parser, gate_options, signoff_store
from ..output import plain, say
from ..signoffs import how_it_ends, say_signoff


def parser() -> Parser:
    parser = Parser(
        "sign", "circuit-review sign my-bundle --decision approve --reviewer you@example.org"
    )
    parser.add_argument("bundle", metavar="BUNDLE", help="the bundle's folder")
    parser.add_argument(
        "--decision", required=True, choices=[each.value for each in Decision], type=str.lower
    )
    parser.add_argument(
        "--reviewer", required=True, metavar="NAME", help="your name in the allowed-signers file"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="why; a rejection needs one")
    parser.add_argument(
        "--digest", metavar="SHA", help="sign only if the bundle still has this digest"
    )
    parser.add_argument(
        "--resolves",
        action="append",
        default=[],
        metavar="ID",
        help="end this rejection, whose note you have read",
    )
    parser.add_signoff_options("key", "signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    bundle, options, store = arguments.bundle, gate_options(arguments), signoff_store(arguments)
    request = Request(
        Decision(arguments.decision),
        arguments.reviewer,
        arguments.note,
        seen_digest=_seen_digest(arguments.digest),
        resolves=arguments.resolves,
    )
    key = find_key(bundle, arguments.key)
    if (
        request.decision is Decision.APPROVE
        and not request.resolves
        and _has_terminal()
        and sys.stdout.isatty()
    ):
        request = _ask_about_rejections(bundle, request, options, store)
    signed = _unlock_and_sign(partial(sign_bundle, bundle, request, options, store, key))

    say(f"{request.decision.past_tense.title()} {bundle}: {signed.review.summary}")
    say(f"  digest  {signed.review.bundle_digest}")
    say(
        f"  key     {key.name if key else 'none was found, so the record is unsigned and `verify` will not count it'}"
    )
    say(f"  record  {signed.path}")
    for rejection in signed.resolved:
        say(f"  ends    rejection {rejection.id}")
        for note in rejection.notes:
            say(f"          {note}")
    if request.decision is Decision.APPROVE:
        for rejection in signed.unresolved:
            say("This approval does not end another reviewer's rejection:")
            say_signoff(rejection)
            say(f"      {how_it_ends(rejection)}")
    return 0


def _seen_digest(typed: str | None) -> str | None:
    if typed is None:
        return None
    digits = typed.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise ReviewError("--digest needs the whole digest, as --check prints it")
    return f"sha256:{digits}"


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdout and sys.stdin.isatty())


def _ask_about_rejections(bundle: str, request: Request, options: Options, store: Store) -> Request:
    """Show each rejection that this approval could end, and ask whether it should."""
    inspection = inspect_bundle(bundle, options)
    if approval_obstacle(inspection):
        return request
    answered = []
    for rejection in read_history(bundle, inspection.review, store).rejections_by_others(
        request.reviewer
    ):
        if rejection.is_revised:
            say_signoff(rejection)
            say(
                "Do the changes answer this rejection? Type y to end it, or press Enter to let it stand."
            )
            sys.stdout.flush()
            if sys.stdin.readline().strip().lower() in ("y", "yes"):
                answered.append(rejection.id)
    return request._replace(
        resolves=answered, seen_digest=request.seen_digest or inspection.review.bundle_digest
    )


def _unlock_and_sign(sign: Callable[[dict[Secret, str]], Signed]) -> Signed:
    """A key may need a passphrase, a PIN or both. Each is asked for once."""
    secrets: dict[Secret, str] = {}
    while True:
        try:
            return sign(secrets)
        except LockedKeyError as error:
            if error.secret in secrets:
                raise
            secrets[error.secret] = _ask_for_secret(error)


def _ask_for_secret(error: LockedKeyError) -> str:
    if not _has_terminal():
        raise ReviewError(
            f"{error}, and there is no terminal to ask on; load the key with ssh-add"
        ) from None
    try:
        return getpass.getpass(f"{plain(str(error))}: ")
    except EOFError:
        raise ReviewError(f"no {error.secret} was given; nothing was signed") from None
