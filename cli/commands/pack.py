"""`circuit-review pack`"""

from circuit_review.core.library.packing import pack
from circuit_review.core.report.subject import Subject
from circuit_review.core.review.result import Review

from ..arguments import Arguments, Parser
from ..formats import json, text
from ..output import say, write


def parser() -> Parser:
    parser = Parser(
        "pack",
        "circuit-review pack claims.toml --out my-bundle\ncircuit-review pack graph.json --out draft",
    )
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a claims.toml, or an attribution graph"
    )
    parser.add_argument(
        "--out", required=True, metavar="BUNDLE", help="a new folder, or one that `pack` made"
    )
    parser.add_argument(
        "--public-prompt", action="store_true", help="copy graphs whole, with prompts and labels"
    )
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    review = pack(arguments.inputs, arguments.out, public_prompt=arguments.public_prompt)
    return print_packed(arguments.out, review, arguments.format)


def print_packed(bundle: str, review: Review, form: str) -> int:
    subject = Subject(bundle, review)
    if form == "json":
        write(json.render([subject]))
    else:
        say(f"Packed {bundle}. Its check:")
        write(text.render([subject]))
        if review.findings:
            say("Make the changes in your claims.toml (`init` starts one), and run this again.")
    return review.status.exit_code
