"""`circuit-review init`"""

import argparse
import json
import os
import re

from circuit_review.core import limits
from circuit_review.core.errors import InputError, ReviewError
from circuit_review.core.storage import PACKAGE_ROOT, read_file, write_atomic
from circuit_review.core.wording import counted
lazy from circuit_review.core.library.from_graph import draft_claims

from ..arguments import Arguments, Parser
from ..output import say

_EXAMPLES = """\
circuit-review init
circuit-review init --from-graph graph.json --position 2=subject"""


def parser() -> Parser:
    parser = Parser("init", _EXAMPLES)
    parser.add_argument(
        "file",
        nargs="?",
        default=".",
        metavar="PATH",
        help="a .toml file or a folder (default: here)",
    )
    group = parser.add_argument_group("a claim about a graph's pinned features")
    group.add_argument("--from-graph", metavar="GRAPH", help="the attribution graph")
    group.add_argument(
        "--position",
        action="append",
        type=_named_token,
        default=[],
        metavar="N=NAME",
        help="name the graph's token N, counted from 0",
    )
    group.add_argument("--model", default="", metavar="NAME", help="a hub name or a folder")
    group.add_argument("--transcoders", default="", metavar="NAME", help="a hub name or a folder")
    return parser


def _named_token(text: str) -> tuple[int, str]:
    match = re.fullmatch(r"([0-9]{1,6})=([^\W\d]\w*)", text)
    if match is None or match[2] in ("end", "changed", "all"):
        raise argparse.ArgumentTypeError("give a token's index and a new name, as 2=subject")
    return int(match[1]), match[2]


def run(arguments: Arguments) -> int:
    is_file = arguments.file.lower().endswith(".toml")
    path = os.path.normpath(
        arguments.file if is_file else os.path.join(arguments.file, "claims.toml")
    )
    if os.path.lexists(path):
        raise InputError(path, "exists already, and was left as it is")
    if arguments.from_graph:
        _write_from_graph(arguments, path)
        return 0
    if arguments.position or arguments.model or arguments.transcoders:
        raise ReviewError("--position, --model and --transcoders need --from-graph")
    write_atomic(
        path, read_file(os.path.join(PACKAGE_ROOT, "core", "claims", "template.toml"), limits.MIB)
    )
    say(f"Wrote {path}. Fill it in, then run: circuit-review pack {path} --out BUNDLE")
    return 0


def _write_from_graph(arguments: Arguments, path: str) -> None:
    draft = draft_claims(
        arguments.from_graph, path, dict(arguments.position), arguments.model, arguments.transcoders
    )
    write_atomic(path, draft.text.encode("utf-8", "replace"))
    candidate = counted(len(draft.route.candidate), "feature")
    receivers = counted(len(draft.route.receivers), "receiver")
    say(f"Wrote {path}: a candidate of {candidate}, and {receivers}.")
    say(f"Fill in {', '.join(draft.blanks)}, and write pairs.jsonl beside it.")
    if draft.tokens:
        say("Each pair must say where its positions are. For the graph's own prompt:")
        say(f'  "positions": {json.dumps(draft.tokens, ensure_ascii=False)}')
    say(f"Then run: circuit-review experiment run {path} --out BUNDLE")
