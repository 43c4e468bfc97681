"""`circuit-review sign`"""

import re
import sys
from functools import partial

from circuit_review.core.errors import ReviewError
from circuit_review.core.gates.options import Options
from circuit_review.core.review.check import inspect_bundle
from circuit_review.core.signoff.history import read_history
from circuit_review.core.signoff.keys import find_key
from circuit_review.core.signoff.record import Decision
from circuit_review.core.signoff.rereview import changes_since
from circuit_review.core.signoff.sign import Request, Signed, approval_obstacle, sign_bundle
from circuit_review.core.signoff.store import Store
from circuit_review.core.wording import counted

from ..arguments import Arguments, Parser, gate_options, signoff_store, team_policy
from ..output import say
from ..signing import can_ask, signer_name, unlock_and_sign
from ..signoffs import how_it_ends, say_changes, say_signoff


def parser() -> Parser:
    parser = Parser(
        "sign", "circuit-review sign my-bundle --decision approve --reviewer you@example.org"
    )
    parser.add_argument("bundle", metavar="BUNDLE", help="the bundle's folder")
    parser.add_argument(
        "--decision", required=True, choices=[each.value for each in Decision], type=str.lower
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="why; a rejection needs one")
    parser.add_argument(
        "--row-note",
        action="append",
        default=[],
        metavar="ID=TEXT",
        help="a note on one claim; it may be repeated",
    )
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
    parser.add_signoff_options("key", "reviewer", "signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    bundle, options, store = arguments.bundle, gate_options(arguments), signoff_store(arguments)
    key = find_key(bundle, arguments.key)
    request = Request(
        Decision(arguments.decision),
        signer_name(arguments.reviewer, "--reviewer", arguments.key, store),
        arguments.note,
        _row_notes(arguments.row_note),
        seen_digest=_seen_digest(arguments.digest),
        resolves=arguments.resolves,
        notes_must_match=True,
    )
    is_approval = request.decision is Decision.APPROVE
    if is_approval and not request.resolves and can_ask() and sys.stdout.isatty():
        request = _ask_about_rejections(bundle, request, options, store)
    signed = unlock_and_sign(partial(sign_bundle, bundle, request, options, store, key))

    review = signed.review
    no_key = "none was found, so the record is unsigned and `verify` will not count it"
    say(f"{request.decision.past_tense.title()} {bundle}: {review.summary}")
    say(f"  by      {request.reviewer}")
    say(f"  digest  {review.bundle_digest}")
    say(f"  key     {key.name if key else no_key}")
    say(f"  record  {signed.path}")
    if is_approval:
        _say_rejections(signed)
    if is_approval and signed.unreplayed and team_policy(arguments).require_replay:
        claims = counted(len(signed.unreplayed), "claim")
        say(
            f"The policy needs an approver to replay each claim, and you have not replayed {claims}."
        )
        say("Unless another approver does, run `experiment replay` and then approve again.")
    return 0


def _say_rejections(signed: Signed) -> None:
    for rejection in signed.resolved:
        say(f"  ends    rejection {rejection.id}")
        for note in rejection.notes:
            say(f"          {note}")
    for rejection in signed.unresolved:
        say("This approval does not end another reviewer's rejection:")
        say_signoff(rejection, signed.history)
        say_changes(rejection, [])
        say(f"      {how_it_ends(rejection, signed.history)}")


def _row_notes(typed: list[str]) -> dict[str, str]:
    notes: dict[str, str] = {}
    for each in typed:
        name, _, note = (part.strip() for part in each.partition("="))
        if not name or not note:
            raise ReviewError("--row-note needs a claim's id and a note, as ID=TEXT")
        notes[name] = f"{notes[name]}\n{note}" if name in notes else note
    return notes


def _seen_digest(typed: str | None) -> str | None:
    if typed is None:
        return None
    digits = typed.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise ReviewError("--digest needs the whole digest, as --check prints it")
    return f"sha256:{digits}"


def _ask_about_rejections(bundle: str, request: Request, options: Options, store: Store) -> Request:
    """Show each rejection that this approval could end, and ask whether it should."""
    inspection = inspect_bundle(bundle, options)
    if approval_obstacle(inspection):
        return request
    answered = []
    history = read_history(bundle, inspection.review, store)
    for rejection in history.rejections_by_others(request.reviewer):
        if rejection.is_revised:
            say_signoff(rejection, history)
            say_changes(rejection, changes_since(rejection, inspection))
            say(
                "Do the changes answer this rejection? Type y to end it, or press Enter to let it stand."
            )
            sys.stdout.flush()
            if sys.stdin.readline().strip().lower() in ("y", "yes"):
                answered.append(rejection.id)
    return request._replace(
        resolves=answered, seen_digest=request.seen_digest or inspection.review.bundle_digest
    )
