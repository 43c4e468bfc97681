"""`circuit-review compare`"""

from circuit_review.core.claims.circuit_files import load_circuit
from circuit_review.core.claims.comparison import Comparison, compare
from circuit_review.core.jsonio import dump
from circuit_review.core.privacy import scrub
lazy from circuit_review.tui.views.comparison import comparison_lists, comparison_overview

from ..arguments import Arguments, Parser
from ..output import page_width, say, show, write

_PRINTED_EDGES = 10


def parser() -> Parser:
    parser = Parser("compare", "circuit-review compare eap-ig.json acdc.gv --format json")
    parser.add_argument("a", metavar="A", help="a circuit file")
    parser.add_argument("b", metavar="B", help="another, for the same model")
    parser.add_format()
    return parser


def compare_files(a: str, b: str) -> Comparison:
    return compare(load_circuit(a), load_circuit(b), (scrub(a), scrub(b)))


def run(arguments: Arguments) -> int:
    comparison = compare_files(arguments.a, arguments.b)
    if arguments.format == "json":
        write(dump(comparison.to_json(), 3))
        return 0
    width = page_width()
    show(
        [
            *comparison_overview(comparison, width),
            *comparison_lists(comparison, width, _PRINTED_EDGES),
        ]
    )
    say("")
    say("--format json lists every node and edge.")
    return 0
