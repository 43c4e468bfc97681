"""`circuit-review freeze`"""

from circuit_review.core.library.packing import freeze

from ..arguments import Arguments, Parser
from ..output import say


def parser() -> Parser:
    parser = Parser("freeze", "circuit-review freeze claims.toml")
    parser.add_argument("claims", metavar="CLAIMS", help="a claims.toml")
    return parser


def run(arguments: Arguments) -> int:
    for line in freeze(arguments.claims):
        say(line)
    return 0
