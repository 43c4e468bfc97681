"""`circuit-review PATH…`: the console, or with `--check` the report."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module

from circuit_review.core import VERSION
from circuit_review.core.errors import ReviewError
from circuit_review.core.library.checking import check_all
from circuit_review.core.library.reporting import with_signoffs
from circuit_review.core.review.result import worst_status
from circuit_review.core.wording import counted

from ..arguments import Arguments, Parser, gate_options, path_suggestion, team_policy
from ..formats import FORMATS
from ..output import complain, write
from . import JOBS
lazy from ..console import (
    are_circuits,
    has_terminal,
    open_console,
    print_circuits,
    print_file,
    single_file,
)
lazy from ..demo import scratch_copy

_ABOUT = """Review claims about circuits in neural networks.

PATH is a bundle, a folder of bundles (default: this one), a circuit file (or
two, to compare), an attribution graph or an evidence table. --check exits 0
for a pass, 1 for a blocked bundle and 2 for one that cannot be read.
Each command below has its own --help.
"""


def _command_lines() -> Iterator[str]:
    for job, commands in JOBS.items():
        yield f"\n{job}:"
        for name, summary in commands.items():
            yield f"  {name:<12}{summary}"


def parser() -> Parser:
    parser = Parser(
        "",
        "circuit-review --demo\ncircuit-review bundles/\ncircuit-review --check bundles/ --format sarif > review.sarif",
        _ABOUT + "\n".join(_command_lines()),
        usage="circuit-review [--check] [PATH ...] [options]\n       circuit-review COMMAND ...",
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help="what to open or check")
    parser.add_argument(
        "--check", action="store_true", help="print a report, without opening the console"
    )
    parser.add_argument(
        "--demo", action="store_true", help="use a scratch copy of the example bundles"
    )
    parser.add_format(*FORMATS)
    parser.add_argument(
        "--out", metavar="DIR", help="write result.json, board.json and validation.json"
    )
    parser.add_argument(
        "--card", action="store_true", help="print JSON without rows, findings and inputs"
    )
    parser.add_argument("--no-cache", action="store_true", help="neither reuse nor keep a result")
    parser.add_argument("--ascii", action="store_true", help="draw with ASCII alone")
    parser.add_argument("--version", action="version", version=f"circuit-review {VERSION}")
    parser.add_gate_options()
    parser.add_signoff_options("key", "reviewer", "signers")
    parser.add_replay_options()
    return parser


def run(arguments: Arguments) -> int:
    if arguments.ascii:
        os.environ["CIRCUIT_REVIEW_ASCII"] = "1"
    if arguments.check and arguments.allowed_signers:
        raise ReviewError(
            "--check does not look at sign-offs; use `circuit-review verify` with --allowed-signers"
        )
    if "" in arguments.paths:
        raise ReviewError("one of the paths is empty")
    if not arguments.demo:
        return _open(arguments.paths or ["."], arguments)
    if arguments.paths:
        raise ReviewError("--demo opens the examples, so it takes no path")
    with scratch_copy() as folder:
        return _open([folder], arguments)


def _open(paths: list[str], arguments: Arguments) -> int:
    missing = [
        f"{path}: no such file or folder{path_suggestion(path)}"
        for path in paths
        if not os.path.lexists(path)
    ]
    if arguments.check or arguments.card or arguments.out or arguments.format != "text":
        for message in missing:
            complain(message)
        return _check(paths, arguments)
    if missing:
        raise ReviewError(missing[0])
    if has_terminal():
        return open_console(paths, arguments)
    if are_circuits(paths):
        complain("there is no terminal for the console, so here is the report")
        return print_circuits(paths)
    file = single_file(paths)
    complain(
        f"there is no terminal for the console, so here is the {'report' if file else 'report of --check'}"
    )
    return print_file(file) if file else _check(paths, arguments)


def _check(paths: list[str], arguments: Arguments) -> int:
    if arguments.card and arguments.format not in ("text", "json"):
        raise ReviewError("--card prints JSON, so it cannot go with another --format")
    results = check_all(paths, gate_options(arguments), not arguments.no_cache, arguments.out)
    report = import_module(
        "..formats." + ("json" if arguments.card else arguments.format), __package__
    )
    subjects = with_signoffs(results, arguments.signoffs, team_policy(arguments))
    write(report.render_cards(subjects) if arguments.card else report.render(subjects))
    # The log would otherwise show a failure and no cause.
    if arguments.format == "sarif" and not sys.stdout.isatty():
        findings = counted(sum(len(each.review.findings) for each in results), "finding")
        complain(f"{worst_status(results)}, with {findings}")
    return worst_status(results).exit_code
