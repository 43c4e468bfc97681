"""`circuit-review report`"""

import os

from circuit_review.core.errors import ReviewError
from circuit_review.core.library.reporting import write_report
from circuit_review.core.review.result import Status

from ..arguments import Arguments, Parser, gate_options, path_suggestion, signoff_store, team_policy
from ..output import say


def parser() -> Parser:
    parser = Parser(
        "report",
        "circuit-review report my-bundle --out review.html\n"
        "circuit-review report bundles/ --out review.md",
    )
    parser.add_argument(
        "bundles", nargs="+", metavar="BUNDLE", help="a bundle, or a folder of them"
    )
    parser.add_argument(
        "--out", required=True, metavar="FILE", help="the file to write: .html or .md"
    )
    parser.add_signoff_options("signers")
    parser.add_gate_options()
    return parser


def run(arguments: Arguments) -> int:
    for path in filter(None, (*arguments.bundles, arguments.signoffs)):
        if not os.path.lexists(path):
            raise ReviewError(f"{path}: no such file or folder{path_suggestion(path)}")
    options, store = gate_options(arguments), signoff_store(arguments)
    subjects = write_report(
        arguments.bundles, arguments.out, options, store.folder, team_policy(arguments)
    )
    for subject in subjects:
        say(f"{subject.review.status.upper()}  {subject.path}  {subject.review.summary}")
    say(f"Wrote {arguments.out}")
    return 2 if any(each.review.status is Status.ERROR for each in subjects) else 0
