"""`circuit-review explain`"""

from circuit_review.core.codes import CODES, PREFIX
from circuit_review.core.errors import ReviewError
from circuit_review.core.wording import suggestion

from ..arguments import Arguments, Parser
from ..output import say, write


def parser() -> Parser:
    parser = Parser("explain", "circuit-review explain GRAPH_PATH_REQUIRED")
    parser.add_argument(
        "code",
        nargs="?",
        metavar="CODE",
        help="with or without its prefix (default: list them all)",
    )
    parser.add_format("text", "markdown")
    return parser


def run(arguments: Arguments) -> int:
    name = (arguments.code or "").strip().upper().replace("-", "_").removeprefix(PREFIX)
    if name and name not in CODES:
        raise ReviewError(
            f"there is no code {name}{suggestion(name, list(CODES)) or '; `explain` alone lists them'}"
        )
    chosen = {name: CODES[name]} if name else CODES
    if arguments.format == "markdown":
        rows = (
            f"| `{name}` | {code.gate} | {code.meaning} | {code.fix} |\n"
            for name, code in chosen.items()
        )
        write("| code | gate | meaning | fix |\n| --- | --- | --- | --- |\n" + "".join(rows))
    elif name:
        code = CODES[name]
        write(
            f"{PREFIX}{name}\n  gate     {code.gate}\n  meaning  {code.meaning}\n  fix      {code.fix}\n"
        )
    else:
        for name, code in CODES.items():
            say(f"{code.gate:<10} {name}: {code.meaning}")
    return 0
