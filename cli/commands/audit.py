"""`circuit-review audit`"""

import argparse
import sys

from circuit_review.core.claims.claim import Baseline
from circuit_review.core.claims.metrics import Metric
from circuit_review.core.claims.prompts import Split
from circuit_review.core.library.checking import check
from circuit_review.core.library.measuring import audit
from circuit_review.tui.views.lines import heading
from circuit_review.tui.views.passport import verdict_lines

from ..arguments import Arguments, Parser, at_least_one
from ..output import complain, page_width, show
from ..progress import model_progress
from .passport import print_passport


def parser() -> Parser:
    parser = Parser(
        "audit",
        "circuit-review audit circuit.json --model openai-community/gpt2 --pairs prompts.csv",
    )
    parser.add_argument(
        "circuit",
        metavar="CIRCUIT",
        help="a file from EAP-IG, MIB, auto-circuit or ACDC, or a .toml of groups",
    )
    parser.add_argument("--model", required=True, metavar="NAME", help="a hub name, or a folder")
    parser.add_argument(
        "--pairs", required=True, metavar="FILE", help="the clean and corrupt prompts"
    )
    parser.add_argument(
        "--metric", default=Metric.LOGIT_DIFFERENCE.value, metavar="M", help=", ".join(Metric)
    )
    parser.add_argument(
        "--baseline", choices=[each.value for each in Baseline], help="(default: resample)"
    )
    parser.add_argument(
        "--holdout",
        action="store_true",
        help="the circuit was found without these prompts, if they have no `split`",
    )
    parser.add_argument(
        "--top", type=at_least_one, metavar="N", help="audit the file's N top-scored edges instead"
    )
    parser.add_argument(
        "--revision", default="", metavar="COMMIT", help="of a hub model (default: its latest)"
    )
    parser.add_argument("--behaviour", metavar="TEXT", help="the task, in your own words")
    parser.add_argument("--wording", metavar="TEXT", help="the claim, as the paper states it")
    parser.add_argument("--limits", metavar="TEXT", help="what the claim does not cover")
    parser.add_argument("--no-bos", action="store_true", help="prepend no beginning-of-text token")
    parser.add_argument(
        "--column",
        type=_mapping,
        action="append",
        default=[],
        metavar="OURS=THEIRS",
        help="such as corrupt=hard",
    )
    parser.add_argument("--out", metavar="BUNDLE", help="also pack a bundle there")
    parser.add_argument(
        "--pairs-public", action="store_true", help="put the prompts and their labels in the bundle"
    )
    parser.add_format()
    parser.add_measuring_options()
    return parser


def run(arguments: Arguments) -> int:
    scope = {
        key: getattr(arguments, key) for key in ("metric", "holdout", "revision", "pairs_public")
    }
    scope |= {"columns": dict(arguments.column), "prepend_bos": not arguments.no_bos}
    if arguments.behaviour:
        scope["behaviour"] = arguments.behaviour
    if not arguments.no_bos:
        complain(
            "a beginning-of-text token goes before each prompt, as in the tools that make these files"
        )
    with model_progress() as progress:
        measured = audit(
            arguments.circuit,
            arguments.model,
            arguments.pairs,
            baseline=arguments.baseline,
            top=arguments.top,
            wording=arguments.wording,
            limits=arguments.limits,
            out=arguments.out,
            resume=True,
            device=arguments.device,
            exclude_unusable=arguments.exclude_unusable,
            progress=progress,
            **scope,
        )
    if arguments.holdout and any(pair.split is Split.DISCOVERY for pair in measured.prompts.pairs):
        complain("--holdout is not applied to the pairs that the file marks as train or discovery")
    print_passport(measured.claim.id, measured.passport, arguments.format)
    if arguments.format == "text" and sys.stdout.isatty():  # its start has scrolled away
        width = page_width()
        show([heading("Verdict", width), *verdict_lines(measured.passport, width)])
    if arguments.out is None:
        return int(measured.passport.support.is_refuted)
    review = check(arguments.out, cache=False)
    withheld = (
        "" if arguments.pairs_public else "; its prompts are withheld, so a replay needs --pairs"
    )
    complain(f"packed {arguments.out}, whose check gives {review.status}{withheld}")
    return review.status.exit_code


def _mapping(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not ours or not theirs:
        raise argparse.ArgumentTypeError("write our name for the column, =, and the file's")
    return ours, theirs
