"""`circuit-review experiment tokens`"""

from circuit_review.core.jsonio import dump
from circuit_review.core.library.measuring import preview_tokens

from ...arguments import Arguments, Parser
from ...output import say, write
from . import step_parser


def parser() -> Parser:
    parser = step_parser("tokens", "claims.toml")
    parser.add_argument("claims", metavar="CLAIMS", help="a claims.toml")
    parser.add_argument(
        "--all", action="store_true", help="every pair (default: one of each template and length)"
    )
    return parser


def run(arguments: Arguments) -> int:
    pairs = preview_tokens(arguments.claims, arguments.all)
    if arguments.format == "json":
        write(dump({"pairs": [pair._asdict() for pair in pairs]}))
    for pair in pairs if arguments.format == "text" else ():
        if pair.fault:
            say(f"Pair {pair.pair_id} cannot be used: {pair.fault}")
            continue
        say(f"Pair {pair.pair_id}: {'|'.join(pair.tokens)}  →  {'|'.join(pair.answers[:8])}")
        for name, indexes in pair.positions.items():
            say(
                f"  {name:<10}"
                + ", ".join(f'"{pair.tokens[index]}" ({index})' for index in indexes)
            )
    return int(any(pair.fault for pair in pairs))
