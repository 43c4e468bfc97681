"""`circuit-review experiment replay`"""

import msgspec

from circuit_review.core.codes import PREFIX
from circuit_review.core.jsonio import dump
from circuit_review.core.library.replaying import Replay, carry_out, plan_of_bundle
from circuit_review.core.wording import counted

from ...arguments import Arguments, Parser, at_least_one
from ...output import complain, say, write
from ...progress import model_progress
from . import step_parser

_DIFFERENCES_SHOWN = 10
_CODE = "MODEL_REPLAY_MISMATCH"


def parser() -> Parser:
    parser = step_parser("replay", "my-bundle --sample 8")
    parser.add_argument("bundle", metavar="BUNDLE", help="the bundle's folder")
    parser.add_argument(
        "--sample", type=at_least_one, metavar="N", help="only N pairs, drawn at random"
    )
    parser.add_argument("--row", metavar="ID", help="only this claim")
    parser.add_replay_options()
    return parser


def run(arguments: Arguments) -> int:
    plan = plan_of_bundle(
        arguments.bundle, arguments.row, arguments.pairs, arguments.model, arguments.transcoders
    )
    for model in plan.models:
        complain(f"replaying on {model}")
    with model_progress() as progress:
        replay = carry_out(plan, arguments.device, progress, arguments.sample)
    (_print_json if arguments.format == "json" else _print_text)(replay)
    return int(not replay.agrees)


def _print_json(replay: Replay) -> None:
    claims = [
        {
            "claim": name,
            "error_code": PREFIX + _CODE if outcome.differences else None,
            **msgspec.to_builtins(outcome),
        }
        for name, outcome in replay.claims
    ]
    write(dump({"claims": claims}, 4))


def _print_text(replay: Replay) -> None:
    for name, outcome in replay.claims:
        checked = f"{outcome.pairs_checked} of {counted(outcome.pairs, 'pair')} measured again"
        say(
            f"{outcome.status.upper()}  {name}: {checked}, {counted(outcome.difference_count, 'difference')}"
        )
        for difference in outcome.differences[:_DIFFERENCES_SHOWN]:
            say(f"  ✗ {_CODE}: claim {name}, {difference}")
        more = outcome.difference_count - _DIFFERENCES_SHOWN
        if more > 0:
            say(f"  and {more:,} more. All of them are in: {', '.join(outcome.columns)}")
