"""`circuit-review passport`"""

import os

from circuit_review.core.errors import InputError
from circuit_review.core.jsonio import dump
from circuit_review.core.passport.types import Passport
from circuit_review.core.review import ERROR, EXIT_CODES, PASS, Options

from ..arguments import Arguments, Parser, suggestion
from ..output import complain, page_width, say, show, write


def parser() -> Parser:
    parser = Parser("passport", "circuit-review passport results.csv\ncircuit-review passport my-bundle --row my-claim")
    parser.add_argument("file", metavar="FILE", help="a CSV or JSON Lines table, a JSON summary, or a bundle")
    parser.add_argument("--row", metavar="ID", help="one row of a bundle (default: all)")
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    if os.path.isdir(arguments.file):
        return _bundle(arguments)
    if arguments.row or arguments.file.lower().endswith(".toml"):
        raise InputError(arguments.file, "is not a bundle; `pack` claims into one, and ask for that bundle's passport")
    from circuit_review.core.passport.passport import file_passport

    _print(os.path.basename(arguments.file), file_passport(arguments.file), arguments.format)
    return 0


def _bundle(arguments: Arguments) -> int:
    from circuit_review.core.check import inspect_bundle
    from circuit_review.core.experiment.outcomes import replay_outcomes, with_replay

    inspection = inspect_bundle(arguments.file, Options())
    review, outcomes = inspection.review, replay_outcomes(inspection)
    if review.status == ERROR:
        raise InputError(arguments.file, review.findings[0].brief)
    rows = [
        (row, row.passport and with_replay(row.passport, outcomes.get(number)))
        for number, row in enumerate(review.rows)
        if arguments.row in (None, row.replay_id)
    ]
    if arguments.row and not rows:
        hint = suggestion(arguments.row, [row.replay_id for row in review.rows])
        raise InputError(arguments.file, f"has no row called {arguments.row}{hint}")
    if arguments.format == "json" and not (arguments.row and rows[0][1]):
        entries = [{"replay_id": row.replay_id, "evidence": row.evidence, "passport": each} for row, each in rows]
        write(dump({"status": review.status, "rows": entries}, 4))
    else:
        for row, passport in rows:
            if len(rows) > 1 or not passport:
                say(f"Row {row.replay_id}: {row.level_text}")
        for row, passport in rows:
            if passport:
                _print(row.replay_id, passport, arguments.format)
    if review.status != PASS:
        complain(f"{arguments.file} is blocked; `circuit-review --check` says why")
    return EXIT_CODES[review.status]


def _print(name: str, passport: Passport, form: str) -> None:
    if form == "json":
        write(dump(passport))
        return
    from circuit_review.tui.views.lines import heading
    from circuit_review.tui.views.passport import passport_lines

    width = page_width()
    show([heading(name, width), *passport_lines(passport, width), []])
