"""`circuit-review score`"""

import os
import sys

from ..arguments import Arguments, Parser
lazy from ..graph_report import print_report

_EXAMPLES = (
    "circuit-review score graph.json --format json\ncircuit-review score a.json b.json --compare"
)


def parser() -> Parser:
    parser = Parser("score", _EXAMPLES)
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a graph from circuit-tracer or Neuronpedia"
    )
    parser.add_argument(
        "--compare", action="store_true", help="say which features two graphs share"
    )
    parser.add_argument(
        "--public-prompt", action="store_true", help="also print the prompt and the top logit"
    )
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    if "numpy" not in sys.modules:
        # Scoring multiplies no matrices, and each thread that NumPy starts for that would spin while it waits.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    return print_report(arguments)
