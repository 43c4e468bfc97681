"""Chooses the console's first screen. Textual is imported only here, and only once it is sure to be needed."""

import os
import sys
from functools import partial

from circuit_review.core import limits
from circuit_review.core.bundle.discover import is_bundle
from circuit_review.core.bundle.folder import DOCUMENTS
from circuit_review.core.gates.options import Options
from circuit_review.core.privacy import scrub
from circuit_review.core.storage import open_regular
lazy from circuit_review.core.claims.circuit_files import load_circuit, looks_like_circuit
lazy from circuit_review.core.claims.comparison import Comparison
lazy from circuit_review.core.claims.formats.binary import refuse_binary
lazy from circuit_review.core.evidence.sniffing import looks_like_table
lazy from circuit_review.core.graph_file import GraphFile
lazy from circuit_review.core.head_start import head_start
lazy from circuit_review.core.library.grading import grade
lazy from circuit_review.core.queue import Queue
lazy from circuit_review.core.signoff.identity import own_name
lazy from circuit_review.core.signoff.store import Store
lazy from circuit_review.core.stamped import inspect_stamped
lazy from circuit_review.tui.app import run_console
lazy from circuit_review.tui.screens.bundle import BundleScreen
lazy from circuit_review.tui.screens.circuit import CircuitScreen, ComparisonScreen
lazy from circuit_review.tui.screens.explorer import ExplorerScreen
lazy from circuit_review.tui.screens.passport import PassportScreen
lazy from circuit_review.tui.screens.queue import QueueScreen
lazy from circuit_review.tui.settings import Settings
lazy from circuit_review.tui.views.circuit import circuit_report

from .arguments import Arguments, gate_options, signoff_store, team_policy
from .output import needs_ascii, page_width, show
lazy from .commands import compare, passport, score
lazy from .commands.compare import compare_files
lazy from .demo import TOUR


def has_terminal() -> bool:
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def single_file(paths: list[str]) -> str | None:
    """The graph or table that the paths name, if they name just that."""
    is_file = len(paths) == 1 and os.path.isfile(paths[0])
    return paths[0] if is_file and os.path.basename(paths[0]) not in DOCUMENTS else None


def are_circuits(paths: list[str]) -> bool:
    """Whether the paths name one circuit file, or two to compare. A binary file is refused here, by its kind."""
    if len(paths) > 2 or not all(single_file([path]) for path in paths):
        return False
    for path in paths:
        if path.lower().endswith(".json.gz"):  # an attribution graph
            continue
        if path.lower().endswith(".toml"):  # groups
            return True
        with open_regular(path, path) as file:
            head = file.read(limits.MIB)
        refuse_binary(head, path)
        if looks_like_circuit(head):
            return True
    return False


def print_circuits(paths: list[str]) -> int:
    if len(paths) == 2:
        return compare.run(compare.parser().parse_args(["--", *paths]))
    show(circuit_report(scrub(paths[0]), load_circuit(paths[0]), page_width()))
    return 0


def _open_circuits(paths: list[str]) -> int:
    opened = compare_files(*paths) if len(paths) == 2 else load_circuit(paths[0])
    if isinstance(opened, Comparison):
        return run_console(lambda: ComparisonScreen(opened), needs_ascii())
    return run_console(
        lambda: CircuitScreen(scrub(os.path.basename(paths[0])), opened), needs_ascii()
    )


def _is_table(path: str) -> bool:
    with open_regular(path, path) as file:
        return not path.lower().endswith((".json", ".json.gz")) or looks_like_table(
            file.read(limits.MIB)
        )


def print_file(path: str) -> int:
    command = passport if _is_table(path) else score
    return int(command.run(command.parser().parse_args(["--", path])))


def open_console(paths: list[str], arguments: Arguments) -> int:
    if are_circuits(paths):
        return _open_circuits(paths)
    if file := single_file(paths):
        return _open_file(file)
    options, store = gate_options(arguments), signoff_store(arguments)
    bundle = (os.path.dirname(paths[0]) or ".") if os.path.isfile(paths[0]) else paths[0]
    if len(paths) == 1 and is_bundle(bundle):
        return _open_bundle(bundle, arguments, options, store)
    return _open_queue(paths, arguments, _settings(arguments, options, store))


def _settings(arguments: Arguments, options: Options, store: Store) -> Settings:
    return Settings(
        options,
        store,
        arguments.key,
        arguments.device,
        arguments.pairs,
        arguments.model,
        team_policy(arguments),
        arguments.reviewer or own_name(arguments.key, store.allowed_signers),
        arguments.transcoders,
    )


def _open_queue(paths: list[str], arguments: Arguments, settings: Settings) -> int:
    # The workers start before Textual loads: they get a head start, and are forked while there is one thread.
    use_cache = not arguments.no_cache
    with Queue(
        paths, settings.options, settings.store, use_cache, settings.policy, settings.reviewer
    ) as queue:
        leading = TOUR if arguments.demo else ()
        return run_console(lambda: QueueScreen(queue, settings, leading), needs_ascii())


def _open_bundle(path: str, arguments: Arguments, options: Options, store: Store) -> int:
    # Loading Textual takes about as long as checking 5,000 rows, so the two go side by side.
    with head_start(partial(inspect_stamped, path, options, store)) as check:
        settings = _settings(arguments, options, store)
        return run_console(lambda: BundleScreen(path, settings, first_check=check), needs_ascii())


def _open_file(path: str) -> int:
    name = os.path.basename(path)
    if _is_table(path):
        graded = grade(path)
        return run_console(lambda: PassportScreen(name, graded), needs_ascii())
    graph = GraphFile.open(path)
    return run_console(lambda: ExplorerScreen(name, graph), needs_ascii())
