"""`circuit-review experiment run`"""

from circuit_review.core.library.checking import check
from circuit_review.core.library.measuring import run_claims

from ...arguments import Arguments, Parser
from ...progress import model_progress
from ..pack import print_packed
from . import step_parser


def parser() -> Parser:
    parser = step_parser("run", "claims.toml --out my-bundle")
    parser.add_argument("claims", metavar="CLAIMS", help="a claims.toml")
    parser.add_argument(
        "--out",
        required=True,
        metavar="BUNDLE",
        help="a new folder, or one that an earlier run made",
    )
    parser.add_measuring_options()
    return parser


def run(arguments: Arguments) -> int:
    with model_progress() as progress:
        run_claims(
            arguments.claims, arguments.out, arguments.device, arguments.exclude_unusable, progress
        )
    return print_packed(arguments.out, check(arguments.out, cache=False), arguments.format)
