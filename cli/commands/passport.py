"""`circuit-review passport`"""

import os

from circuit_review.core.errors import InputError
from circuit_review.core.jsonio import dump
from circuit_review.core.library.grading import grade, reviewed_claims
from circuit_review.core.protocols.passport import Passport
from circuit_review.core.review.result import Review, RowReview, Status
lazy from circuit_review.tui.views.lines import heading
lazy from circuit_review.tui.views.passport import passport_lines

from ..arguments import Arguments, Parser
from ..output import complain, page_width, say, show, write


def parser() -> Parser:
    parser = Parser(
        "passport",
        "circuit-review passport results.csv\ncircuit-review passport my-bundle --row my-claim",
    )
    parser.add_argument(
        "file", metavar="FILE", help="a CSV or JSON Lines table, a JSON summary, or a bundle"
    )
    parser.add_argument("--row", metavar="ID", help="one row of a bundle (default: all)")
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    if os.path.isdir(arguments.file):
        return _bundle(arguments)
    if arguments.row or arguments.file.lower().endswith(".toml"):
        raise InputError(
            arguments.file,
            "is not a bundle; `pack` claims into one, and ask for that bundle's passport",
        )
    print_passport(os.path.basename(arguments.file), grade(arguments.file), arguments.format)
    return 0


def _bundle(arguments: Arguments) -> int:
    review = reviewed_claims(arguments.file, arguments.row)
    if arguments.format == "json":
        write(_json(review, is_one_row=bool(arguments.row)))
    else:
        if review.status is not Status.PASS:
            # A passport that is saved or piped must say so itself.
            say("BLOCKED  The bundle fails its check, whatever level is shown below.")
        _print_rows(review)
    if review.status is not Status.PASS:
        complain(f"{arguments.file} is blocked; `circuit-review --check` says why")
    return review.status.exit_code


def _json(review: Review, is_one_row: bool) -> str:
    passport = review.rows[0].passport if is_one_row else None
    if passport:
        return dump({"status": review.status, **passport.to_json()})
    return dump({"status": review.status, "rows": list(map(_entry, review.rows))}, 4)


def _print_rows(review: Review) -> None:
    for row in review.rows:
        if len(review.rows) > 1 or not row.passport:
            say(f"Row {row.replay_id}: {row.level_text}")
    for row in review.rows:
        if row.passport:
            print_passport(row.replay_id, row.passport, "text")


def _entry(row: RowReview) -> dict[str, object]:
    return {
        "replay_id": row.replay_id,
        "evidence": row.evidence,
        "passport": row.passport and row.passport.to_json(),
    }


def print_passport(name: str, passport: Passport, form: str) -> None:
    if form == "json":
        write(dump(passport.to_json()))
        return
    width = page_width()
    show([heading(name, width), *passport_lines(passport, width), []])
