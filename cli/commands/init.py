"""`circuit-review init`"""

import os

from circuit_review.core import limits
from circuit_review.core.errors import InputError
from circuit_review.core.storage import PACKAGE_ROOT, read_file, write_atomic

from ..arguments import Arguments, Parser
from ..output import say


def parser() -> Parser:
    parser = Parser("init", "circuit-review init")
    parser.add_argument(
        "file",
        nargs="?",
        default=".",
        metavar="PATH",
        help="a .toml file or a folder (default: here)",
    )
    return parser


def run(arguments: Arguments) -> int:
    is_file = arguments.file.lower().endswith(".toml")
    path = os.path.normpath(
        arguments.file if is_file else os.path.join(arguments.file, "claims.toml")
    )
    if os.path.lexists(path):
        raise InputError(path, "exists already, and was left as it is")
    write_atomic(
        path, read_file(os.path.join(PACKAGE_ROOT, "core", "claims", "template.toml"), limits.MIB)
    )
    say(f"Wrote {path}. Fill it in, then run: circuit-review pack {path} --out BUNDLE")
    return 0
