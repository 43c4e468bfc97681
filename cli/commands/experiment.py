"""`circuit-review experiment`"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from circuit_review.core.check import inspect_bundle
from circuit_review.core.codes import PREFIX
from circuit_review.core.errors import InputError, ReviewError
from circuit_review.core.experiment.outcomes import MISMATCH, Outcome
from circuit_review.core.experiment.recorded import recorded_claim, require_model_extra
from circuit_review.core.jsonio import dump
from circuit_review.core.pack.claims import Position, load_claims
from circuit_review.core.review import ERROR, Options, counted

from ..arguments import Arguments, Parser, at_least_one, suggestion
from ..output import complain, page_width, say, show, write

_ABOUT = """Measure claims on a real model. This needs the `model` extra.

  sweep CLAIMS    denoise every head on the discovery split, to find candidates
  run CLAIMS      freeze the claims, measure both splits and pack a bundle
  replay BUNDLE   measure again; exit 1 if a recorded value differs"""
_OWN_OPTIONS = {"sweep": ("position",), "run": ("out",), "replay": ("pairs", "model", "sample", "row")}


def parser() -> Parser:
    examples = ("sweep claims.toml", "run claims.toml --out my-bundle", "replay my-bundle --sample 8")
    parser = Parser("experiment", "\n".join(f"circuit-review experiment {each}" for each in examples), _ABOUT)
    parser.add_argument("step", choices=list(_OWN_OPTIONS), metavar="STEP", help="sweep, run or replay")
    parser.add_argument("path", metavar="PATH", help="the claims.toml, or for replay the bundle")
    parser.add_argument("--position", type=_position, help="sweep: an index, changed or all (default: -1)")
    parser.add_argument("--out", metavar="BUNDLE", help="run: a new folder, or one that an earlier run made")
    parser.add_argument("--sample", type=at_least_one, metavar="N", help="replay: only N pairs, drawn at random")
    parser.add_argument("--row", metavar="ID", help="replay: only this claim")
    parser.add_format()
    parser.add_model_options()
    return parser


def run(arguments: Arguments) -> int:
    for step, names in _OWN_OPTIONS.items():
        if step != arguments.step and (given := [name for name in names if getattr(arguments, name) is not None]):
            raise ReviewError(f"--{given[0]} belongs to `experiment {step}`, not to `experiment {arguments.step}`")
    require_model_extra()
    return {"sweep": _sweep, "run": _run, "replay": _replay}[arguments.step](arguments)


def _sweep(arguments: Arguments) -> int:
    from circuit_review.tui.views.sweep import sweep_lines

    claims = load_claims(arguments.path)
    with _progress() as progress:
        from circuit_review.core.experiment.author import sweep

        result = sweep(claims, -1 if arguments.position is None else arguments.position, arguments.device, progress)
    if arguments.format == "json":
        write(dump(result))
    else:
        show(sweep_lines(result, page_width()))
    return 0


def _run(arguments: Arguments) -> int:
    from .pack import print_check

    if not arguments.out:
        raise ReviewError("`experiment run` needs --out BUNDLE")
    claims = load_claims(arguments.path)
    with _progress() as progress:
        from circuit_review.core.experiment import author

        author.run(claims, arguments.out, arguments.device, progress)
    return print_check(arguments.out, arguments.format)


def _replay(arguments: Arguments) -> int:
    inspection = inspect_bundle(arguments.path, Options())
    if inspection.review.status == ERROR:
        raise InputError(arguments.path, inspection.review.findings[0].brief)
    rows = inspection.review.rows
    wanted = [number for number, row in enumerate(rows) if arguments.row in (None, row.replay_id)]
    if invalid := [rows[number].replay_id for number in wanted if rows[number].evidence == "invalid"]:
        raise InputError(arguments.path, f"the evidence of {invalid[0]} is invalid; --check says why")
    if not (graded := [number for number in wanted if rows[number].passport]):
        hint = "" if wanted else suggestion(arguments.row or "", [row.replay_id for row in rows])
        raise InputError(arguments.path, f"has no {'such ' * bool(arguments.row)}row with a table to replay{hint}")
    claims = [recorded_claim(inspection, number, arguments.pairs, arguments.model) for number in graded]
    for model in dict.fromkeys(claim.setup.model for claim in claims):
        complain(f"replaying on {model}")
    with _progress() as progress:
        from circuit_review.core.experiment.replay import replay

        outcomes = replay(inspection, claims, arguments.device, progress, arguments.sample)
    _report([(rows[number].replay_id, outcomes[number]) for number in graded], arguments.format)
    return int(any(outcome.status == MISMATCH for outcome in outcomes.values()))


def _report(outcomes: list[tuple[str, Outcome]], form: str) -> None:
    code = PREFIX + "MODEL_REPLAY_MISMATCH"
    if form == "json":
        claims = [
            {"claim": name, "error_code": code if outcome.differences else None, **msgspec.to_builtins(outcome)}
            for name, outcome in outcomes
        ]
        write(dump({"claims": claims}, 4))
        return
    for name, outcome in outcomes:
        checked = f"{outcome.pairs_checked} of {counted(outcome.pairs, 'pair')} measured again"
        say(f"{outcome.status.upper()}  {name}: {checked}, {counted(outcome.difference_count, 'difference')}")
        for difference in outcome.differences:
            say(f"  ✗ MODEL_REPLAY_MISMATCH: claim {name}, {difference}")
        if more := outcome.difference_count - len(outcome.differences):
            say(f"  and {more:,} more")


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """Bars on a terminal, and one line for each stage in a log."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    console = Console(stderr=True)
    bars = Progress(
        console=console, disable=not console.is_terminal, refresh_per_second=2, redirect_stdout=False, transient=True
    )
    stages: dict[str, TaskID] = {}

    def advance(stage: str, share: float) -> None:
        if stage not in stages:
            for finished in stages.values():
                bars.update(finished, completed=1)
            stages[stage] = bars.add_task(stage, total=1)
            if bars.disable:
                complain(stage)
        bars.update(stages[stage], completed=share)

    with bars:
        advance("checking the model and the prompts", 0)
        yield advance


def _position(text: str) -> Position:
    try:
        return "changed" if text == "changed" else "all" if text == "all" else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give a token's index, `changed` or `all`") from None
