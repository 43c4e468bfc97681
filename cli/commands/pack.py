"""`circuit-review pack`"""

from circuit_review.core.cache import check_bundle
from circuit_review.core.pack.build import Builder
from circuit_review.core.pack.write import packed_files, write_bundle
from circuit_review.core.review import EXIT_CODES, Options

from ..arguments import Arguments, Parser
from ..formats.text import render
from ..output import say, write


def parser() -> Parser:
    parser = Parser(
        "pack", "circuit-review pack claims.toml --out my-bundle\ncircuit-review pack graph.json --out draft"
    )
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a claims.toml, or an attribution graph")
    parser.add_argument("--out", required=True, metavar="BUNDLE", help="a new folder, or one that `pack` made")
    parser.add_argument("--public-prompt", action="store_true", help="copy graphs whole, with prompts and labels")
    return parser


def run(arguments: Arguments) -> int:
    packed_files(arguments.out)
    builder = Builder(arguments.public_prompt)
    for path in arguments.inputs:
        builder.add_input(path)
    write_bundle(builder.finish(), arguments.out)
    return print_check(arguments.out)


def print_check(bundle: str) -> int:
    checked = check_bundle(bundle, Options())
    say(f"Packed {bundle}. Its check:")
    write(render([checked]))
    return EXIT_CODES[checked.review.status]
