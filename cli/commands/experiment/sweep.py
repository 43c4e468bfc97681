"""`circuit-review experiment sweep`"""

from circuit_review.core.claims.claim import Direction
from circuit_review.core.claims.components import parse_position
from circuit_review.core.jsonio import dump
from circuit_review.core.library.measuring import sweep
from circuit_review.tui.views.sweep import sweep_lines

from ...arguments import Arguments, Parser
from ...output import page_width, show, write
from ...progress import model_progress
from . import step_parser


def parser() -> Parser:
    parser = step_parser("sweep", "claims.toml --direction noise")
    parser.add_argument(
        "claims", metavar="CLAIMS", help="a claims.toml, with `model` and `pairs` under [scope]"
    )
    parser.add_argument(
        "--position",
        default="-1",
        help="of the heads: a name, an index, changed or all (default: -1)",
    )
    parser.add_argument(
        "--direction", choices=[each.value for each in Direction], default="denoise"
    )
    parser.add_argument(
        "--every-position",
        action="store_true",
        help="patch blocks and layers at every token (default: the named, the changed and the last)",
    )
    parser.add_measuring_options()
    return parser


def run(arguments: Arguments) -> int:
    with model_progress() as progress:
        result = sweep(
            arguments.claims,
            parse_position(arguments.position),
            Direction(arguments.direction),
            arguments.every_position,
            arguments.exclude_unusable,
            arguments.device,
            progress,
        )
    if arguments.format == "json":
        write(dump(result.to_json()))
    else:
        show(sweep_lines(result, page_width()))
    return 0
