"""`circuit-review pack`"""

from circuit_review.core.cache import check_bundle
from circuit_review.core.pack.build import Builder
from circuit_review.core.review import EXIT_CODES, Options

from ..arguments import Arguments, Parser
from ..formats import json, text
from ..output import say, write


def parser() -> Parser:
    parser = Parser(
        "pack", "circuit-review pack claims.toml --out my-bundle\ncircuit-review pack graph.json --out draft"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a claims.toml, or an attribution graph")
    parser.add_argument("--out", required=True, metavar="BUNDLE", help="a new folder, or one that `pack` made")
    parser.add_argument("--public-prompt", action="store_true", help="copy graphs whole, with prompts and labels")
    parser.add_format()
    return parser


def run(arguments: Arguments) -> int:
    builder = Builder(arguments.out, arguments.public_prompt)
    for path in arguments.inputs:
        builder.add_input(path)
    builder.write()
    return print_check(arguments.out, arguments.format)


def print_check(bundle: str, form: str) -> int:
    checked = check_bundle(bundle, Options())
    if form == "json":
        write(json.render([checked]))
    else:
        say(f"Packed {bundle}. Its check:")
        write(text.render([checked]))
        if checked.review.findings:
            say("Make the changes in your claims.toml (`circuit-review init` starts one), and pack again.")
    return EXIT_CODES[checked.review.status]
